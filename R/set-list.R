# A set as a list. Its attribute `groups` or `windows` has a row per graph, and follows the graphs.

# The graphs as they are stored.
bare_list <- function(x) `attributes<-`(unclass(x), list(names = names(x)))

take_rows <- function(table, rows) if (!is.null(table)) list2DF(lapply(table, `[`, rows))

# Graphs in place of those of `x` at `rows`.
like_set <- function(graphs, x, rows) {
  structure(
    graphs,
    failures = attr(x, "failures"), groups = take_rows(attr(x, "groups"), rows),
    windows = take_rows(attr(x, "windows"), rows), class = class(x)
  )
}

# Sets that are joined keep the labels that all of them have.
with_joint_labels <- function(set, parts) {
  for (kind in c("groups", "windows")) {
    tables <- lapply(parts, attr, kind)
    shapes <- lapply(tables, function(table) lapply(table, function(column) if (!is.numeric(column)) class(column)))
    if (length(tables[[1]]) && length(unique(shapes)) == 1) attr(set, kind) <- stack_tables(tables)
  }
  if (!is.null(attr(set, "windows"))) class(set) <- class(parts[[1]])
  structure(set, failures = unlist(lapply(unname(parts), attr, "failures")))
}

#' @export
`[.cits_graph_set` <- function(x, i) {
  rows <- stats::setNames(seq_along(x), names(x))[i]
  if (anyNA(rows)) abort("argument", "The set has no such graph.", i = "Its graphs are {.val {names(x)}}.")
  like_set(bare_list(x)[rows], x, rows)
}

#' @export
`[[.cits_graph_set` <- function(x, ...) with_own_data(NextMethod())

#' @export
`$.cits_graph_set` <- function(x, name) with_own_data(NextMethod())

#' @export
as.list.cits_graph_set <- function(x, ...) lapply(bare_list(x), with_own_data)

#' @export
c.cits_graph_set <- function(...) graph_set(Filter(Negate(is.null), list(...)))

#' @export
`[<-.cits_graph_set` <- function(x, i, value) {
  if (inherits(value, "cits_graph")) value <- list(value)
  rows <- as.list(stats::setNames(seq_along(x), names(x)))
  graphs <- bare_list(x)
  if (is.null(value)) {
    rows[i] <- graphs[i] <- NULL
    return(like_set(graphs, x, unlist(rows)))
  }
  graphs[i] <- lapply(value, check_graph, "value")
  # A further graph has no labels.
  if (length(graphs) > length(x)) graph_set(graphs) else like_set(graphs, x, unlist(rows))
}

#' @export
`[[<-.cits_graph_set` <- function(x, i, value) `[<-`(x, i, value = if (!is.null(value)) list(value))

#' @export
`$<-.cits_graph_set` <- function(x, name, value) `[[<-`(x, name, value = value) # nolint: object_name_linter.

# Overlapping windows hold a handle on one series in place of their rows. The methods above hand out plain graphs, but
# a `for` loop calls none of them, so a window can also find its rows itself.
share_series <- function(graphs, series, parts) {
  handle <- run_core("handle", store = list2env(list(series = stored_series(series)), parent = emptyenv()))
  Map(function(graph, rows) {
    graph$data <- list(handle = handle, rows = range(rows), usable = graph$data$usable)
    structure(graph, class = c("cits_window", class(graph)))
  }, graphs, parts)
}

with_own_data <- function(graph) {
  if (!inherits(graph, "cits_window")) {
    return(graph)
  }
  class(graph) <- setdiff(class(graph), "cits_window")
  graph$data <- window_series(graph$data)
  graph
}

window_series <- function(data) {
  if (is.null(data$handle)) {
    return(data)
  }
  series <- run_core("handled", handle = data$handle)$series
  part <- series_part(series, data$rows[1]:data$rows[2])
  stored_series(keep_variables(part, data$usable[series$usable]))
}

#' @export
`$.cits_window` <- function(x, name) if (identical(name, "data")) window_series(NextMethod()) else NextMethod()

#' @export
`[[.cits_window` <- function(x, i, ...) if (identical(i, "data")) window_series(NextMethod()) else NextMethod()
