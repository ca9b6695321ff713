#' Run CITS with perfect knowledge
#'
#' Algorithm 1 of the paper: the search, with d-separation in a known graph in place of a test. It
#' returns the graph it was given, with a separating set for each absent edge. An edge at lag 0 loses
#' its direction where the other one gives the same independences. Among more than 7 variables that are linked within
#' a step, the search for their order can stick, and leave extra links.
#'
#' With `p` variables, the exhaustive search unrolls the graph over `(p + 2) * tau` steps, so that its small sets
#' also block long paths. It takes no edges at lag 0. The stepwise search takes up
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
  graph <- as_graph(graph, "graph")
  variables <- graph$variables
  count <- length(variables)
  edges <- c(lapply(graph$edges[c("from", "to")], match, variables), list(lag = graph$edges$lag))
  settings <- search_settings("fisher_z", search = search, adjust = "none", concurrent = any(edges$lag == 0))
  settings$test <- "oracle"
  if (any(edges$lag == 0) && !settings$concurrent) abort("argument", "The exhaustive search takes no edges at lag 0.")
  check_acyclic(edges, variables, "graph")
  tau <- max(graph$tau, 1L)
  check_nodes(as.double(count) * tau, max_oracle_nodes)
  depth <- (2L + if (settings$search == "exhaustive") count else 0L) * tau
  series <- list(variables = variables, usable = rep(TRUE, count))
  truth <- c(edges, list(variables = count, depth = depth))
  found <- run_search(series, seq_len(tau), settings, seq_len(count), NULL, thread_count(NULL), graph = truth)
  new_graph(
    "CITS", variables, tau, found$edges[c("from", "to", "lag", "directed", "oriented_by")],
    settings = settings, candidates = found$candidates, separation = found$separation, tests = found$tests
  )
}

max_oracle_nodes <- 300
