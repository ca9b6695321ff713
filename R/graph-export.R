#' Convert a graph to igraph
#'
#' Keeps every variable as a vertex, isolated ones too. `tidygraph::as_tbl_graph()` uses the same
#' conversion.
#'
#' The edge attribute `weight` is signed. Some of igraph's algorithms need positive weights: pass
#' them `weights = igraph::E(graph)$strength`, the absolute value, or `weights = NA`.
#'
#' @param x (`cits_graph`) A graph.
#' @param rolled (logical) One edge per pair of variables, with its `lags` as text. `FALSE` gives
#'   one edge per lag, with the columns of [as.data.frame.cits_graph()].
#' @param ... Unused.
#' @return An igraph object.
#' @examplesIf requireNamespace("igraph", quietly = TRUE)
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' igraph::as.igraph(fit)
#' @exportS3Method igraph::as.igraph
as.igraph.cits_graph <- function(x, rolled = TRUE, ...) { # nolint: object_name_linter.
  edges <- if (check_flag(rolled)) rolled_edges(x) else x$edges
  if (anyNA(edges$weight)) edges$weight <- NULL else edges$strength <- abs(edges$weight)
  igraph::graph_from_data_frame(edges, vertices = data.frame(name = x$variables))
}
