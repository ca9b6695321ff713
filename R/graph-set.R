#' Several graphs
#'
#' [cits_by()] and [cits_rolling()] return such a set, and `graph_set()` makes one from any graphs. They may lack some
#' of each other's variables.
#'
#' A set is a named list of graphs. `[`, `c()`, `rev()` and `split()` give sets, which keep their grouping columns.
#'
#' @param ... For `graph_set()`, graphs, sets or one list of graphs. `tidy()` passes them to each graph's `tidy()`.
#' @param x,object (`cits_graph_set`) A set. `consensus_graph()` also takes a result of [cits_bootstrap()].
#' @param all (logical) Also list the candidates that are not edges, as for a [cits_graph].
#' @param row.names,optional Unused.
#' @param n (integer) The most graphs to print.
#' @param share (number) Keep the edges found in at least this share of the graphs that have both their ends.
#' @param columns (integer or `NULL`) Panels per row.
#' @param edges (integer) How many of the commonest cross edges a rolling plot shows.
#' @param type (string) `"matrix"` draws a heat map per graph, and `"time"` a rolling fit's weights over time. For the
#'   other views of [plot.cits_graph()], take one graph or the consensus.
#' @inheritParams plot.cits_graph
#' @return
#' * `as.data.frame()`, `tidy()` and `glance()` stack the graphs' tables. First come the graph's name as `group` and the
#'   columns that `by` named, or else `window`, `start` and `end`.
#' * `consensus_graph()` gives a [cits_graph] whose edges have a `frequency`, and their mean weight where found. A
#'   same-step link counts whichever way it points. It has a direction where most of the graphs that hold it give it
#'   that one, and is open otherwise.
#' * `compare_graphs()` gives a row per pair of graphs: the rolled cross edges that they share, those that only one
#'   has, and the Jaccard index, on the variables that both have. An open link counts once, and matches either arrow.
#'   These counts are no test: see [edge_differences()].
#' * `plot()` draws a heat map per graph, as in figure 5 of the CITS paper. For a rolling fit it draws each
#'   edge's weight over time.
#' @seealso [group_graph()]
#' @examples
#' series <- simulate_series("linear_2")
#' graphs <- graph_set(cits = cits(series, 1), granger = granger_graph(series))
#' consensus_graph(graphs)
#' compare_graphs(graphs)
#' glance(graphs)
#' plot(graphs)
#' @export
graph_set <- function(...) {
  parts <- list(...)
  if (length(parts) == 1 && is.list(parts[[1]]) && !inherits(parts[[1]], c("cits_graph", "cits_graph_set"))) {
    parts <- as.list(parts[[1]])
  }
  is_set <- vapply(parts, inherits, NA, "cits_graph_set")
  graphs <- do.call(c, Map(function(part, is_set) if (is_set) bare_list(part) else list(part), parts, is_set))
  if (length(graphs) == 0) abort("argument", "A set needs at least one graph.")
  labels <- names(graphs) %||% character(length(graphs))
  labels[!nzchar(labels)] <- which(!nzchar(labels))
  set <- structure(lapply(graphs, check_graph, "..."), names = make.unique(labels), class = "cits_graph_set")
  variables <- lapply(bare_list(set), `[[`, "variables")
  is_shared <- function(names, repeated) any(names %in% repeated)
  apart <- which(!vapply(variables, is_shared, NA, unlist(variables)[duplicated(unlist(variables))]))
  if (length(set) > 1 && length(apart)) {
    abort("argument", "Graph {apart[1]} and the others have different variables, and none in common.")
  }
  if (all(is_set)) with_joint_labels(set, parts) else set
}

check_set <- function(x, name = "x") {
  if (!inherits(x, "cits_graph_set")) abort_argument(name, "a set of graphs", x)
  if (length(x) == 0) abort("argument", "{.arg {name}} holds no graph.")
}

set_variables <- function(x) unique(unlist(lapply(bare_list(x), `[[`, "variables"), use.names = FALSE))

# A [variable, graph] matrix.
has_variables <- function(x, variables) {
  do.call(cbind, lapply(bare_list(x), function(graph) variables %in% graph$variables))
}

# The graphs' tables, after each one's position as `graph`. A column that only some have is NA in the others.
stack_graphs <- function(x, get = function(graph) graph$edges) {
  tables <- lapply(bare_list(x), function(graph) get(check_graph(graph)))
  columns <- unique(unlist(lapply(tables, names)))
  filled <- lapply(tables, function(table) {
    replace(as.list(table), setdiff(columns, names(table)), list(rep(NA, nrow(table))))
  })
  list2DF(c(list(graph = rep(seq_along(tables), vapply(tables, nrow, 0L))), if (length(x)) stack_tables(filled)))
}

# What tells the graphs apart, a row each. A `by` that had no column name adds nothing to `group`.
set_labels <- function(x) {
  groups <- as.list(attr(x, "groups"))
  if (identical(names(groups), "by")) groups <- NULL
  attr(x, "windows") %||% list2DF(c(if (!"group" %in% names(groups)) list(group = names(x)), groups))
}

labelled_table <- function(x, get) {
  table <- stack_graphs(x, get)
  labels <- take_rows(set_labels(x), table$graph)
  names(labels) <- utils::tail(make.unique(c(names(table)[-1], names(labels))), length(labels))
  list2DF(c(labels, table[-1]))
}

#' @rdname graph_set
#' @export
as.data.frame.cits_graph_set <- function(x, row.names = NULL, # nolint: object_name_linter.
                                         optional = FALSE, all = FALSE, ...) {
  # data.frame() and write.csv() pass these to every method.
  check_no_more("as.data.frame", ..., known = c("stringsAsFactors", "check.names"))
  labelled_table(x, function(graph) as.data.frame(graph, all = all))
}

#' @rdname graph_set
#' @method tidy cits_graph_set
#' @export
tidy.cits_graph_set <- function(x, ...) labelled_table(x, function(graph) tidy(graph, ...))

#' @rdname graph_set
#' @method glance cits_graph_set
#' @export
glance.cits_graph_set <- function(x, ...) {
  check_no_more("glance", ...)
  labelled_table(x, glance)
}

#' @rdname graph_set
#' @export
print.cits_graph_set <- function(x, n = 20, ...) {
  if (!identical(n, Inf)) n <- check_count(n, least = 0)
  cat(counted(length(x), "graph"), "on", counted(length(set_variables(x)), "variable"), "\n\n")
  shown <- x[seq_len(min(n, length(x)))]
  if (length(shown)) {
    labels <- set_labels(shown)
    if (length(labels) > 1 && !is.null(attr(x, "groups"))) labels <- attr(shown, "groups")
    labels[] <- lapply(labels, function(label) if (is.character(label)) printable(label) else label)
    print(cbind(labels, stack_graphs(shown, glance)[c("tau", "nobs", "cross_edges")]), row.names = FALSE, ...)
  }
  if (length(x) > n) cat("... and", length(x) - n, "more\n")
  if (length(attr(x, "failures"))) cat("Failed:", name_some(names(attr(x, "failures"))), "\n")
  invisible(x)
}

# Each distinct edge, with its share of `count` graphs and its mean weight.
edge_frequencies <- function(edges, variables, count) {
  key <- paste(match(edges$from, variables), match(edges$to, variables), edges$lag)
  first <- !duplicated(key)
  times <- tabulate(match(key, key[first]), sum(first))
  list2DF(list(
    from = edges$from[first], to = edges$to[first], lag = edges$lag[first],
    weight = c(rowsum(edges$weight, key, reorder = FALSE)) / times, frequency = times / count
  ))
}

#' @rdname graph_set
#' @export
consensus_graph <- function(x, share = 0.5) {
  check_share(share)
  if (inherits(x, "cits_bootstrap")) {
    variables <- x$fit$variables
    tau <- x$fit$tau
    edges <- resampled_consensus(x, variables)
  } else {
    check_set(x)
    variables <- set_variables(x)
    tau <- vapply(bare_list(x), `[[`, 0, "tau")
    edges <- set_consensus(x, variables)
  }
  edges <- edges[edges$frequency >= share, ]
  edges[c("from", "to")] <- lapply(edges[c("from", "to")], match, variables)
  new_graph("Consensus", variables, max(tau, edges$lag), edges)
}

# Each row's mirror image within a step, or NA.
twin_rows <- function(edges, variables) {
  ends <- lapply(edges[c("from", "to")], match, variables)
  key <- function(from, to) ifelse(edges$lag == 0, from * length(variables) + to, NA)
  match(key(ends$to, ends$from), key(ends$from, ends$to), incomparables = NA)
}

# `listed` is how often each row was found. An open link lists both of a pair's rows, so a row's arrows are the
# `links` that do not list its twin.
settle_links <- function(edges, twin, listed, links) {
  arrows <- links - replace(listed[twin], is.na(twin), 0)
  edges$directed <- arrows > links / 2
  edges$frequency <- links
  edges[!edges$directed[twin] %in% TRUE, ]
}

set_consensus <- function(x, variables) {
  stacked <- stack_graphs(x)
  edges <- edge_frequencies(stacked, variables, 1)
  # Each of an open link's rows is half a link.
  stacked$weight <- (1 + stacked$directed) / 2
  own <- round(2 * edge_frequencies(stacked, variables, 1)$weight * edges$frequency) / 2
  twin <- twin_rows(edges, variables)
  edges <- settle_links(edges, twin, edges$frequency, own + replace(own[twin], is.na(twin), 0))
  has <- has_variables(x, variables)
  ends <- lapply(edges[c("from", "to")], function(end) has[match(end, variables), , drop = FALSE])
  edges$frequency <- edges$frequency / rowSums(ends$from & ends$to)
  edges
}

# A bootstrap keeps only each row's frequency, so a link's is taken as that of its commoner row.
resampled_consensus <- function(x, variables) {
  twin <- twin_rows(x$edges, variables)
  listed <- x$edges$frequency
  edges <- settle_links(x$edges, twin, listed, pmax(listed, listed[twin], na.rm = TRUE))
  edges$directed <- is.na(twin_rows(edges, variables))
  edges
}

#' @rdname graph_set
#' @export
compare_graphs <- function(x) {
  check_set(x)
  check_output_size(length(x)^2, 3)
  variables <- set_variables(x)
  edges <- stack_graphs(x)
  edges <- edges[edges$from != edges$to, ]
  ends <- lapply(edges[c("from", "to")], match, variables)
  low <- pmin(ends$from, ends$to)
  high <- pmax(ends$from, ends$to)
  pair <- low * length(variables) + high
  first <- !duplicated(pair)
  holds <- function(rows) {
    cells <- cbind(match(pair[rows], pair[first]), edges$graph[rows])
    replace(matrix(0, sum(first), length(x)), cells, 1)
  }
  up <- holds(edges$directed & ends$from == low)
  down <- holds(edges$directed & ends$from == high)
  # As in a rolled graph, an arrow takes the place of its pair's open link.
  arrow <- pmax(up, down)
  open <- holds(!edges$directed) * (1 - arrow)
  both <- crossprod(up) + crossprod(down) + crossprod(open, open + arrow) + crossprod(arrow, open)
  has <- has_variables(x, variables)
  # Entry [i, j] counts graph i's edges among graph j's variables.
  counts <- crossprod(up + down + open, has[low[first], , drop = FALSE] & has[high[first], , drop = FALSE])
  cells <- which(lower.tri(both), arr.ind = TRUE)
  shared <- both[cells]
  only_first <- t(counts)[cells] - shared
  only_second <- counts[cells] - shared
  either <- shared + only_first + only_second
  list2DF(list(
    first = names(x)[cells[, 2]], second = names(x)[cells[, 1]], shared = shared, only_first = only_first,
    only_second = only_second, jaccard = replace(shared / either, either == 0, 1)
  ))
}
