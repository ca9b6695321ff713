#' @rdname cits_graph
#' @export
as.data.frame.cits_graph <- function(x, row.names = NULL, # nolint: object_name_linter.
                                     optional = FALSE, all = FALSE, ...) {
  if (!check_flag(all)) {
    return(x$edges)
  }
  candidates <- x$candidates
  if (is.null(candidates)) {
    return(cbind(x$edges, status = rep("edge", nrow(x$edges))))
  }
  cells <- seq_along(candidates$p_value)
  ends <- candidate_ends(candidates, cells)
  edges <- candidate_cells(x, x$edges$from, x$edges$to, x$edges$lag)
  status <- c("rejected", "untestable")[1 + is.na(candidates$statistic)]
  status[candidates$rules == rule_codes[["forbidden"]]] <- "forbidden"
  status[edges] <- "edge"
  status[candidate_cells(x, x$pruned$from, x$pruned$to, x$pruned$lag)] <- "pruned"
  table <- list(
    from = x$variables[ends$from], to = x$variables[ends$to], lag = ends$lag,
    weight = replace(numeric(length(cells)), edges, x$edges$weight),
    statistic = candidates$statistic, p_value = candidates$p_value,
    p_adjusted = adjusted_p(candidates, cells, x$settings$adjust), status = status
  )
  sorted <- order(ends$from, ends$to, ends$lag)
  list2DF(lapply(table, `[`, sorted))
}

candidate_cells <- function(graph, from, to, lag) {
  size <- dim(graph$candidates$p_value)
  target <- match(to, graph$variables[graph$candidates$targets])
  layer <- if (is.null(graph$candidates$chosen_lag)) match(lag, graph$candidates$lags) else 1
  match(from, graph$variables) + size[1] * (layer - 1 + size[2] * (target - 1))
}

#' @rdname cits_graph
#' @export
as.matrix.cits_graph <- function(x, weighted = FALSE, ...) {
  count <- length(x$variables)
  adjacency <- matrix(0, count, count, dimnames = list(from = x$variables, to = x$variables))
  edges <- if (check_flag(weighted)) rolled_edges(x) else x$edges
  cells <- cbind(match(edges$from, x$variables), match(edges$to, x$variables))
  adjacency[cells] <- if (weighted) edges$weight else 1
  adjacency
}

#' @rdname cits_graph
#' @importFrom stats coef
#' @export
coef.cits_graph <- function(object, ...) {
  edges <- object$edges
  names <- list(from = object$variables, to = object$variables, lag = graph_lags(object))
  weights <- array(0, unname(lengths(names)), names)
  weights[cbind(match(edges$from, names$from), match(edges$to, names$to), match(edges$lag, names$lag))] <- edges$weight
  weights
}

#' @rdname cits_graph
#' @importFrom stats nobs
#' @export
nobs.cits_graph <- function(object, ...) {
  windows <- object$sample$windows
  if (length(windows)) as.integer(mean(windows)) else NA_integer_
}

#' @importFrom generics tidy
#' @export
generics::tidy

#' @rdname cits_graph
#' @method tidy cits_graph
#' @export
tidy.cits_graph <- function(x, ...) as.data.frame(x, ...)

#' @importFrom generics glance
#' @export
generics::glance

#' @rdname cits_graph
#' @method glance cits_graph
#' @export
glance.cits_graph <- function(x, ...) {
  list2DF(list(
    method = x$method, test = x$settings$test %||% NA_character_,
    search = x$settings$search %||% NA_character_, tau = x$tau,
    alpha = x$settings$alpha %||% NA_real_, adjust = x$settings$adjust %||% NA_character_,
    variables = length(x$variables), edges = nrow(x$edges),
    cross_edges = sum(x$edges$from != x$edges$to), untestable = untestable_count(x),
    trials = x$sample$trials %||% NA_integer_, nobs = nobs(x)
  ))
}

untestable_count <- function(graph) {
  sum(is.na(graph$candidates$statistic)) - sum(graph$candidates$rules == rule_codes[["forbidden"]])
}
