#' Run CITS with perfect knowledge
#'
#' Algorithm 1 of the paper: the search, with d-separation in a known graph in place of a test. It
#' returns the graph it was given, with a separating set for each absent edge.
#'
#' With `p` variables, the exhaustive search unrolls the graph over `(p + 2) * tau` steps, so that its small sets
#' also block long paths. The stepwise search takes up
#' to 300 nodes (`p * tau`), and the exhaustive search windows of up to 24 (`p * (2 * tau + 1)`).
#'
#' @param graph (`cits_graph`, data frame, matrix or array) The true edges: a table with columns
#'   `from`, `to` and `lag`, a `[from, to, lag]` array, or a `[from, to]` matrix of edges at lag 1.
#' @inheritParams cits
#' @return A [cits_graph] without weights or statistics.
#' @examples
#' chain <- data.frame(from = c("a", "b"), to = c("b", "c"), lag = 1:2)
#' fit <- cits_oracle(chain)
#' separating_set(fit, "a", "c", lag = 2)
#' @export
cits_oracle <- function(graph, search = "stepwise") {
  settings <- search_settings("fisher_z", search = search, adjust = "none")
  settings$test <- "oracle"
  graph <- as_graph(graph, "graph")
  variables <- graph$variables
  count <- length(variables)
  if (any(graph$edges$lag < 1)) abort("argument", "Every edge of {.arg graph} needs a lag of 1 or more.")
  if (as.double(count) * graph$tau > max_oracle_nodes) {
    abort("limit", "{.arg graph} has {count * graph$tau} lagged nodes. The limit is {max_oracle_nodes}.")
  }
  truth <- list(
    variables = count, depth = (2L + if (settings$search == "exhaustive") count else 0L) * graph$tau,
    lag = graph$edges$lag,
    from = match(graph$edges$from, variables), to = match(graph$edges$to, variables)
  )
  series <- list(variables = variables, usable = rep(TRUE, count))
  found <- run_search(series, graph$tau, settings, seq_len(count), NULL, thread_count(NULL), truth)
  new_graph(
    "CITS", variables, graph$tau, select_edges(found, settings)[c("from", "to", "lag")],
    settings = settings, candidates = found$candidates, separation = found$separation,
    tests = found$tests
  )
}

max_oracle_nodes <- 300
