#' A causal graph
#'
#' Every method returns a `cits_graph`, a plain list that [saveRDS()] stores whole. The unrolled
#' graph has an edge per source, target and lag. The rolled graph joins two variables if any lag
#' does.
#'
#' An edge's weight is its coefficient in the least-squares regression of the target on its parents
#' (and any covariates), over all complete windows of `tau + 1` steps. A rolled weight is the mean
#' over the edge's lags.
#'
#' @param x,object (`cits_graph`) A graph.
#' @param all (logical) Also list the candidates that are not edges, with a `status` column:
#'   `"edge"`, `"rejected"`, `"pruned"`, `"forbidden"` or `"untestable"`. An untestable candidate has no
#'   p-value, and nothing is known about it.
#' @param weighted (logical) Give mean weights in place of 0 and 1.
#' @param row.names,optional,... Unused, except that `tidy()` passes `all` on.
#' @return
#' * `as.data.frame()` and `tidy()`: one row per edge, with `from`, `to`, `lag`, `weight`,
#'   `statistic`, `p_value` and `p_adjusted`.
#' * `as.matrix()`: the rolled graph as a `[from, to]` matrix.
#' * `coef()`: the weights as a `[from, to, lag]` array. It starts at lag 0 for the methods that
#'   have such edges.
#' * `nobs()`: the windows used. Where gaps make that differ between targets, their mean.
#' * `glance()`: one row with the settings and counts.
#' * `summary()`: the same with each variable's degrees and the guards applied, for printing.
#' @seealso [plot.cits_graph()], [as.igraph.cits_graph()], [separating_set()]
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' summary(fit)
#' as.data.frame(fit)
#' as.matrix(fit, weighted = TRUE)
#' glance(fit)
#' @name cits_graph
NULL

edge_measures <- c("weight", "statistic", "p_value", "p_adjusted")

# `edges` holds `from` and `to` as positions. docs/architecture.md lists the stored fields.
new_graph <- function(method, variables, tau, edges, ...) {
  sorted <- order(edges$from, edges$to, edges$lag)
  table <- list(
    from = variables[edges$from[sorted]], to = variables[edges$to[sorted]],
    lag = as.integer(edges$lag[sorted])
  )
  for (name in edge_measures) {
    table[[name]] <- as.double(edges[[name]][sorted] %||% rep(NA, length(sorted)))
  }
  table$frequency <- edges$frequency[sorted]
  graph <- list(
    format = 1L, method = method, variables = variables, tau = as.integer(tau),
    edges = list2DF(table), ...
  )
  structure(graph, class = "cits_graph")
}

graph_lags <- function(graph) seq(min(graph$candidates$lags, graph$edges$lag, graph$tau, 1), graph$tau)

# An edge within one time step that is listed in both directions.
is_undirected <- function(edges, variables, concurrent = edges$lag == 0) {
  from <- match(edges$from, variables)
  to <- match(edges$to, variables)
  concurrent & from != to & paste(to, from) %in% paste(from, to)[concurrent]
}

check_graph <- function(fit, name = deparse(substitute(fit))) {
  if (!inherits(fit, "cits_graph")) abort_argument(name, "a cits_graph", fit)
}

# A graph that the user wrote down.
as_graph <- function(graph, name) {
  if (inherits(graph, "cits_graph")) {
    return(graph)
  }
  if (is.array(graph) && !is.character(graph)) {
    return(graph_from_array(graph, name))
  }
  table <- as_edge_table(graph, name)
  ends <- lapply(table[c("from", "to")], as.character)
  variables <- unique(c(levels(table$from), levels(table$to), rbind(ends$from, ends$to)))
  if (length(variables) == 0 || anyNA(variables)) abort_argument(name, "a table of edges", graph)
  table[c("from", "to")] <- ends
  edges <- read_edge_list(table[!duplicated(table), , drop = FALSE], variables, name)
  edges$lag[is.na(edges$lag)] <- 1L
  new_graph("Given", variables, max(edges$lag, 1), lapply(edges, as.integer))
}

graph_from_array <- function(graph, name) {
  size <- c(dim(graph), 1)
  is_square <- length(size) %in% 3:4 && size[1] == size[2] && length(graph) > 0
  if (!is_square || !is_plain_number(graph) || anyNA(graph)) {
    abort_argument(name, "a [from, to] matrix or a [from, to, lag] array of numbers", graph)
  }
  cells <- which(graph != 0)
  place <- arrayInd(cells, size[1:3])
  edges <- list(from = place[, 1], to = place[, 2], lag = place[, 3], weight = graph[cells])
  new_graph("Given", column_names(colnames(graph) %||% rownames(graph), size[1]), size[3], edges)
}

# One row per pair of variables, with its lags as text, its mean weight and its least p-value.
rolled_edges <- function(graph) {
  edges <- graph$edges
  pair <- match(edges$from, graph$variables) * length(graph$variables) + match(edges$to, graph$variables)
  pair <- factor(pair, unique(pair))
  per_pair <- function(values, f, type) unname(vapply(split(values, pair), f, type))
  first <- !duplicated(pair)
  list2DF(list(
    from = edges$from[first], to = edges$to[first],
    lags = per_pair(edges$lag, function(lags) paste(lags, collapse = ","), ""),
    weight = per_pair(edges$weight, sum, 0) / tabulate(pair, nlevels(pair)),
    p_adjusted = per_pair(edges$p_adjusted, min, 0)
  ))
}
