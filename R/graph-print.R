#' @rdname cits_graph
#' @param n (integer) The most edges to print. The strongest are shown.
#' @export
print.cits_graph <- function(x, n = 20, ...) {
  if (!identical(n, Inf)) n <- check_count(n, least = 0)
  graph <- check_graph(x)
  cat(c(describe_graph(graph), plain_failures(graph)), sep = "\n")
  edges <- graph$edges[is_listed_once(graph$edges, graph$variables), ]
  # Cross edges are what users came for.
  shown <- utils::head(order(edges$from == edges$to, -abs(edges$statistic)), n)
  if (length(shown)) cat("", format_edges(edges[shown, ], graph), sep = "\n")
  if (length(shown) < nrow(edges)) {
    cat("... and", with_commas(nrow(edges) - length(shown)), "more: see as.data.frame()\n")
  }
  invisible(x)
}

describe_graph <- function(graph) {
  own <- sum(graph$edges$from == graph$edges$to)
  open <- sum(!graph$edges$directed & is_listed_once(graph$edges, graph$variables))
  untestable <- length(untestable_cells(graph$candidates, !graph$variables %in% graph$data$totals))
  driven <- driver_edges(graph, strongest = TRUE)
  c(
    paste0(
      graph$method, " graph: ", counted(length(graph$variables), "variable"), ", ",
      counted(sum(graph$edges$directed) - own, "cross edge"), ", ",
      if (open > 0) paste0(counted(open, "open link"), ", "), counted(own, "self edge"), ", tau = ", graph$tau
    ),
    describe_settings(graph$settings),
    describe_windows(graph),
    printable(graph$sample$notes),
    if (isTRUE(graph$model$is_counted)) "The counts share a drive, to which coincidences within a step are put down.",
    if (isTRUE(graph$model$weighs_trials)) "The weights differ between trials, so the rows of long trials count less.",
    unlist(lapply(driver_nodes(driven), function(driver) {
      reached <- intersect(graph$variables, driven$to[driven$from == driver])
      paste0("Hidden driver ", printable(driver), " acts on ", name_some(reached))
    })),
    describe_sensor_noise(graph),
    describe_doubts(graph),
    if (NROW(graph$pruned) > 0) paste(counted(nrow(graph$pruned), "indirect edge"), "pruned: see $pruned"),
    if (untestable > 0) paste(counted(untestable, "candidate"), "could not be tested")
  )
}

describe_settings <- function(settings) {
  if (is.null(settings)) {
    return(NULL)
  }
  search <- if (!is.null(settings$search)) paste(settings$search, "search")
  if (settings$test == "oracle") {
    return(toString(c("d-separation oracle", search)))
  }
  rule <- if (!is.na(settings$threshold)) {
    paste("threshold", format(settings$threshold))
  } else if (settings$adjust == "none") {
    paste("alpha =", format(settings$alpha))
  } else {
    method <- if (settings$adjust == "local") "BH and local FDR" else paste0(settings$adjust, "-adjusted")
    paste0("alpha = ", format(settings$alpha), " (", method, ")")
  }
  toString(c(paste(test_table[[settings$test, "label"]], "test"), search, rule))
}

describe_windows <- function(graph) {
  sample <- graph$sample
  if (length(sample$windows) == 0) {
    return(NULL)
  }
  used <- paste(with_commas(unique(range(sample$windows))), collapse = " to ")
  toString(c(
    paste(used, "windows from", counted(sample$rows, "row")),
    if (sample$trials > 1) counted(sample$trials, "trial"),
    if (sample$segments > sample$trials) counted(sample$segments, "segment"),
    if (!is.null(graph$tests)) counted(graph$tests, "test")
  ))
}

# What directed each same-step edge, in the user's words.
orientation_words <- function(edges, graph) {
  reason <- graph$oriented$by[match(paste(edge_labels(edges), edges$lag), paste(edge_labels(graph$oriented), 0))]
  tier <- function(names) graph$rules$order[match(names, graph$variables)]
  replace(reason, intersect(which(!is.na(reason)), which(tier(edges$from) < tier(edges$to))), "order")
}

# A source may act by its shock. Where it acts by a curve or a product, its weight is only the mean slope.
source_words <- function(edges, graph) {
  is_shock <- paste(edge_labels(edges), edges$lag) %in% paste(edge_labels(graph$by_shock), graph$by_shock$lag)
  terms <- graph$model$terms
  names <- graph$model$variables
  rows <- which(terms$kind %in% c("bend", "product"))
  factors <- rows[terms$kind[rows] == "product"]
  curved <- paste(
    names[c(terms$index[rows], terms$other[factors])], names[terms$target[c(rows, factors)]],
    c(terms$lag[rows], terms$other_lag[factors])
  )
  is_curve <- paste(edges$from, edges$to, edges$lag) %in% curved
  paste0(printable(edges$from), ifelse(is_shock, " (shock)", ifelse(is_curve, " (curve)", "")))
}

format_edges <- function(edges, graph = NULL) {
  reason <- orientation_words(edges, graph)
  column <- function(title, values, justify = "right") format(c(title, values), justify = justify)
  measure <- function(name, as_text) if (!all(is.na(edges[[name]]))) column(name, as_text(edges[[name]]))
  digits <- function(values) formatC(values, digits = 3, format = "g")
  columns <- list(
    column("from", source_words(edges, graph), "left"),
    column("", ifelse(edges$directed, "->", "--")),
    column("to", printable(edges$to), "left"), column("lag", edges$lag),
    measure("frequency", digits), measure("weight", digits), measure("statistic", digits),
    measure("p_adjusted", function(p) ifelse(p < 1e-16 & !is.na(p), "<1e-16", formatC(p, digits = 2, format = "g"))),
    if (!all(is.na(reason))) column("oriented by", replace(reason, is.na(reason), ""), "left")
  )
  paste0(" ", do.call(paste, c(Filter(length, columns), sep = "  ")))
}

# A line break in a name would break the table.
printable <- function(names) gsub("[[:cntrl:]]", " ", names)

#' @rdname cits_graph
#' @export
summary.cits_graph <- function(object, ...) {
  check_no_more("summary", ...)
  object <- check_graph(object)
  edges <- rolled_edges(object)
  cross <- edges$from != edges$to
  degree <- function(ends) tabulate(match(ends[cross], object$variables), length(object$variables))
  own_lags <- edges$lags[!cross][match(object$variables, edges$from[!cross])]
  nodes <- list2DF(list(
    variable = object$variables, parents = degree(edges$to), children = degree(edges$from),
    own_lags = replace(own_lags, is.na(own_lags), ""),
    terms = unname(vapply(model_terms_of(object)[object$variables], toString, ""))
  ))
  structure(
    list(
      graph = object, nodes = nodes, adjustments = describe_adjustments(object),
      covariates = if (has_covariates(object)) covariate_weights(object)[names(object$edges)]
    ),
    class = "summary.cits_graph"
  )
}

name_some <- function(names, most = 6) {
  rest <- length(names) - most
  paste0(toString(printable(utils::head(names, most))), if (rest > 0) paste(" and", rest, "more"))
}

named_line <- function(what, names) if (length(names)) paste0(what, ": ", name_some(names))

# By variable, the terms of its model besides its own recent lags and its parents.
model_terms_of <- function(graph) {
  if (is.null(graph$model) || isTRUE(graph$model$is_stand_in)) {
    return(list())
  }
  describe_terms(graph$model, graph$candidates$lags, graph$data)
}

describe_glitches <- function(graph) {
  rows <- graph$model$glitches
  if (is.null(graph$data$index)) {
    named_line("glitches, which count less, at rows", as.character(row_times(graph$data, rows)))
  } else {
    named_line("glitches, which count less, at", name_rows(graph$data, rows))
  }
}

describe_adjustments <- function(graph) {
  terms <- model_terms_of(graph)
  holders <- split(rep(as.character(names(terms)), lengths(terms)), factor(unlist(terms), unique(unlist(terms))))
  holders[lengths(holders) == length(graph$variables)] <- "every variable"
  c(
    if (length(terms) == 0) named_line("covariates", graph$sample$covariates), graph$adjustments,
    describe_glitches(graph),
    named_line("own past of", paste0(names(graph$history), " (", graph$history, ")", recycle0 = TRUE)),
    unlist(Map(named_line, printable(names(holders)), holders), use.names = FALSE)
  )
}

#' @export
print.summary.cits_graph <- function(x, n = 20, ...) {
  print(x$graph, n = n)
  busiest <- utils::head(order(-x$nodes$parents - x$nodes$children), n)
  cat(if (length(busiest) < nrow(x$nodes)) "\nBest-connected variables:\n" else "\nVariables:\n")
  print(x$nodes[sort(busiest), names(x$nodes) != "terms"], row.names = FALSE)
  if (NROW(x$covariates) > 0) {
    strongest <- utils::head(order(-abs(x$covariates$statistic)), n)
    cat("\nCovariates:", format_edges(x$covariates[strongest, ]), sep = "\n")
  }
  if (length(x$adjustments)) cat("\nAdjusted for:", paste("-", utils::head(x$adjustments, n)), sep = "\n")
  invisible(x)
}
