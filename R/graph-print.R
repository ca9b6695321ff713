#' @rdname cits_graph
#' @param n (integer) The most edges to print. The strongest are shown.
#' @export
print.cits_graph <- function(x, n = 20, ...) {
  if (!identical(n, Inf)) n <- check_count(n, least = 0)
  cat(describe_graph(x), sep = "\n")
  edges <- x$edges
  # Cross edges are what users came for.
  shown <- utils::head(order(edges$from == edges$to, -abs(edges$statistic)), n)
  if (length(shown)) cat("", format_edges(edges[shown, ]), sep = "\n")
  if (length(shown) < nrow(edges)) {
    cat("... and", with_commas(nrow(edges) - length(shown)), "more: see as.data.frame()\n")
  }
  invisible(x)
}

describe_graph <- function(graph) {
  own <- sum(graph$edges$from == graph$edges$to)
  untestable <- untestable_count(graph)
  c(
    paste0(
      graph$method, " graph: ", counted(length(graph$variables), "variable"), ", ",
      counted(nrow(graph$edges) - own, "cross edge"), ", ", counted(own, "self edge"),
      ", tau = ", graph$tau
    ),
    describe_settings(graph$settings),
    describe_windows(graph),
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
    paste0("alpha = ", format(settings$alpha), " (", settings$adjust, "-adjusted)")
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

format_edges <- function(edges) {
  column <- function(title, values, justify = "right") format(c(title, values), justify = justify)
  measure <- function(name, as_text) if (!all(is.na(edges[[name]]))) column(name, as_text(edges[[name]]))
  digits <- function(values) formatC(values, digits = 3, format = "g")
  columns <- list(
    column("from", printable(edges$from), "left"), column("", rep("->", nrow(edges))),
    column("to", printable(edges$to), "left"), column("lag", edges$lag),
    measure("frequency", digits), measure("weight", digits), measure("statistic", digits),
    measure("p_adjusted", function(p) ifelse(p < 1e-16 & !is.na(p), "<1e-16", formatC(p, digits = 2, format = "g")))
  )
  paste0(" ", do.call(paste, c(Filter(length, columns), sep = "  ")))
}

# A line break in a name would break the table.
printable <- function(names) gsub("[[:cntrl:]]", " ", names)

#' @rdname cits_graph
#' @export
summary.cits_graph <- function(object, ...) {
  edges <- rolled_edges(object)
  cross <- edges$from != edges$to
  degree <- function(ends) tabulate(match(ends[cross], object$variables), length(object$variables))
  own_lags <- edges$lags[!cross][match(object$variables, edges$from[!cross])]
  nodes <- list2DF(list(
    variable = object$variables, parents = degree(edges$to), children = degree(edges$from),
    own_lags = replace(own_lags, is.na(own_lags), "")
  ))
  structure(
    list(graph = object, nodes = nodes, adjustments = describe_adjustments(object)),
    class = "summary.cits_graph"
  )
}

name_some <- function(names, most = 6) {
  rest <- length(names) - most
  paste0(toString(printable(utils::head(names, most))), if (rest > 0) paste(" and", rest, "more"))
}

describe_adjustments <- function(graph) {
  own <- graph$guards$own_past
  line <- function(what, names) if (length(names)) paste0(what, ": ", name_some(names))
  c(
    line("covariates", graph$sample$covariates),
    if (!is.null(own)) "own lags, a linear trend, persistence and heavy tails (always)",
    line("own past of", paste0(names(graph$history), " (", graph$history, ")", recycle0 = TRUE)),
    if (isTRUE(
      graph$guards$population
    )) "common drive: each edge also had to hold given the population's recent activity",
    if (isTRUE(graph$guards$baselines)) "baselines that may differ between short trials",
    line("means removed by", graph$guards$cycles),
    line("own past beyond tau", own$variable[own$order > graph$tau]),
    line("slow swings or drift", own$variable[own$slow]),
    line("a dominant episode, left out of the tests", own$variable[own$masked > 0])
  )
}

#' @export
print.summary.cits_graph <- function(x, n = 20, ...) {
  print(x$graph, n = n)
  busiest <- utils::head(order(-x$nodes$parents - x$nodes$children), n)
  cat(if (length(busiest) < nrow(x$nodes)) "\nBest-connected variables:\n" else "\nVariables:\n")
  print(x$nodes[sort(busiest), ], row.names = FALSE)
  if (length(x$adjustments)) cat("\nAdjusted for:", paste("-", x$adjustments), sep = "\n")
  invisible(x)
}
