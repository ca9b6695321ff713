#' A causal graph
#'
#' Every method returns a `cits_graph`, a plain list that [saveRDS()] stores whole. The unrolled
#' graph has an edge per source, target and lag. The rolled graph joins two variables if any lag
#' does.
#'
#' An edge's `weight` is its coefficient in the target's equation (see [cits_model]), with its `std_error`.
#' `standardised` is the weight in standard deviations of the two variables. A rolled weight is the running sum of an
#' edge's weights over its lags, at its largest.
#'
#' An edge at lag 0 acts within one time step. Unless a rule or a learned order gives it a
#' direction, it is an open link: two mirrored rows with `directed = FALSE`. Each has the slope of the one shock on the
#' other. The link is in no equation, so a pair that also has lagged edges takes its rolled weight from those alone.
#'
#' A [cits()] fit may have these further tables:
#'
#' | Element | Lists |
#' |---|---|
#' | `oriented` | What gave each same-step edge its direction |
#' | `by_shock` | The edges whose source acts by its shock, which is what the past leaves of it, and not by its value |
#' | `doubts` | The edges that another `reading` would remove, which fits about as well |
#'
#' @param x,object (`cits_graph`) A graph.
#' @param all (logical) Also list the candidates that are not edges, with a `status` column:
#'   `"edge"`, `"rejected"`, `"pruned"`, `"forbidden"` or `"untestable"`. An untestable candidate has no
#'   p-value, and nothing is known about it. In a [cits()] fit the others have their shrunk weight, and a same-step
#'   pair the one that it would get on joining the model. A same-step pair without a link is listed once.
#' @param rolled (logical) Give a row per pair of variables, with the test of that pair over all its lags.
#' @param weighted (logical or string) Give rolled weights in place of 0 and 1. `"mean"` gives the CITS paper's mean
#'   over an edge's lags.
#' @param lag (integer or `NULL`) The lags to give. `lag = 0` gives the same-step weights.
#' @param row.names,optional Unused.
#' @param ... Unused.
#' @return
#' * `as.data.frame()`: one row per edge, with `from`, `to`, `lag`, `weight`,
#'   `statistic`, `p_value`, `p_adjusted`, `std_error`, `standardised` and `directed`. With `rolled`, it has `from`,
#'   `to`, the `lags` as text, `weight`, `standardised`, `p_value`, `p_adjusted` and `directed`.
#' * `tidy()`: the same under broom's names: `term`, `from`, `to`, `lag`, `estimate`, `std.error`, `statistic`,
#'   `p.value`, `adj.p.value`, with `conf.int` also `conf.low` and `conf.high`, then `standardised` and `directed`. The
#'   covariates' weights follow the edges.
#' * `as.matrix()`: the rolled graph as a `[from, to]` matrix.
#' * `coef()`: the weights as a `[from, to, lag]` array, or a `[from, to]` matrix for one `lag`. It starts at lag 1,
#'   or at lag 0 for [pc_graph()], [tpc_graph()] and [partial_cor_graph()].
#' * `nobs()`: the windows used. Where gaps make that differ between targets, their mean.
#' * `glance()`: one row with the settings and counts.
#' * `summary()`: the same with each variable's degrees and its model's other terms, for printing.
#' @seealso [plot.cits_graph()], [as.igraph.cits_graph()], [separating_set()]
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' summary(fit)
#' as.data.frame(fit)
#' as.matrix(fit, weighted = TRUE)
#' coef(fit, lag = 1)
#' glance(fit)
#' @name cits_graph
NULL

edge_measures <- c("weight", "statistic", "p_value", "p_adjusted", "std_error", "standardised")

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
  table$directed <- (edges$directed %||% has_direction(edges$from, edges$to, edges$lag))[sorted]
  table$frequency <- edges$frequency[sorted]
  graph <- list(
    format = graph_format, method = method, variables = variables, tau = as.integer(tau),
    edges = list2DF(table), ...
  )
  reason <- edges$oriented_by[sorted]
  if (!all(is.na(reason))) {
    graph$oriented <- list2DF(lapply(c(table[c("from", "to")], list(by = reason)), `[`, !is.na(reason)))
  }
  structure(graph, class = "cits_graph")
}

graph_lags <- function(graph) seq(min(graph$candidates$lags, graph$edges$lag, graph$tau, 1), graph$tau)

# A graph that the user wrote down.
as_graph <- function(graph, name) {
  if (inherits(graph, "cits_graph")) {
    return(check_graph(graph))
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
  new_graph("Given", variables, max(edges$lag, length(edges$lag) == 0), lapply(edges, as.integer))
}

graph_from_array <- function(graph, name) {
  size <- c(dim(graph), 1)
  is_square <- length(size) %in% 3:4 && size[1] == size[2] && length(graph) > 0
  if (!is_square || !is_plain_number(graph) || anyNA(graph)) {
    abort_argument(name, "a [from, to] matrix or a [from, to, lag] array of numbers", graph)
  }
  variables <- column_names(colnames(graph) %||% rownames(graph), size[1])
  sources <- if (setequal(rownames(graph), variables)) match(rownames(graph), variables) else seq_along(variables)
  cells <- which(graph != 0)
  place <- arrayInd(cells, size[1:3])
  # coef() names its lags, which may start at 0.
  lags <- if (length(size) == 4 && all(grepl("^[0-9]{1,6}$", dimnames(graph)[[3]] %||% ""))) dimnames(graph)[[3]]
  lags <- as.integer(lags %||% seq_len(size[3]))
  edges <- list(from = sources[place[, 1]], to = place[, 2], lag = lags[place[, 3]], weight = graph[cells])
  new_graph("Given", variables, max(lags), edges)
}

# The running sum of an edge's weights over its lags, at its largest: the most that holding the source changes.
rolled_weight <- function(weights) {
  sums <- cumsum(weights)
  if (anyNA(sums)) NA_real_ else sums[which.max(abs(sums))]
}

# One row per pair of variables, with its lags as text, its rolled weight and its least p-value. It has a direction
# unless it is an open link alone. An open link is in no equation, so it adds nothing to the weight of lagged edges.
rolled_edges <- function(graph, roll = rolled_weight) {
  edges <- graph$edges
  pair <- match(edges$from, graph$variables) * length(graph$variables) + match(edges$to, graph$variables)
  first <- !duplicated(pair)
  several <- which(pair %in% pair[!first])
  groups <- factor(pair[several], unique(pair[several]))
  per_pair <- function(values, f, alone = values) {
    replace(alone[first], match(unique(pair[several]), pair[first]), unlist(lapply(split(values[several], groups), f)))
  }
  is_counted <- edges$directed | !pair %in% pair[edges$directed]
  rolled <- function(weights) per_pair(seq_along(pair), function(rows) roll(weights[rows[is_counted[rows]]]), weights)
  list2DF(list(
    from = edges$from[first], to = edges$to[first],
    lags = per_pair(edges$lag, function(lags) paste(lags, collapse = ","), as.character(edges$lag)),
    weight = rolled(edges$weight), standardised = rolled(edges$standardised),
    p_adjusted = per_pair(edges$p_adjusted, min), directed = per_pair(edges$directed, any)
  ))
}

# A same-step link has one key, whichever way it is listed.
edge_key <- function(from, to, lag) ifelse(lag == 0, paste(pmin(from, to), pmax(from, to), 0), paste(from, to, lag))
