#' Baselines to compare CITS with
#'
#' Textbook methods, on the same input and with the same result class as [cits()], but without its
#' nuisance terms, hidden drivers and calibration.
#'
#' `granger_graph()` makes one F test per pair, on all `tau` lags of the source. The `"multivariate"`
#' test is given every variable's past, and the `"pairwise"` one the target's own, so it has no self
#' edges. An edge is listed once, at the lag with the largest standardised coefficient.
#'
#' `pc_graph()` ignores time, and treats rows as independent. Its edges have lag 0, and one that it
#' cannot orient is two rows with `directed = FALSE`. The result does not depend on the columns' order:
#' the skeleton is PC-stable's, colliders follow each pair's most separating set, and Meek's rules are
#' applied in rounds. A p-value is the largest that the pair met. Where a pair has over 20,000 sets
#' of one size and a bound shows that no set can separate it, the p-value is that bound.
#'
#' `tpc_graph()`, Time-Aware PC, runs the same search on windows of `tau + 1` steps that start
#' `2 * (tau + 1)` apart, points edges forward in time, and rolls them up. It does not resample.
#'
#' `partial_cor_graph()` joins the variables that correlate given all others, at lag 0. It is
#' undirected, and its weights are the partial correlations.
#'
#' All but pairwise Granger use only the windows in which nothing is missing. They take up to 4,000
#' nodes (variables times lags), and PC 2,000. PC stops with an error before a size of set that needs over
#' 500 million tests by Fisher's z, which take a few seconds, or about a minute of another test.
#'
#' @inheritParams cits
#' @inheritParams cits_input
#' @param tau (integer) The longest lag.
#' @param test (string or function) `"fisher_z"`, `"hsic"`, `"g2"` or your own: see [ci_test()].
#' @param type (string) `"multivariate"` or `"pairwise"`.
#' @param alpha (number) The level of each test, or the false discovery rate with `adjust = "BH"`.
#' @param adjust (string) How to adjust p-values, as in [stats::p.adjust()].
#' @param max_conditions (integer) The largest conditioning set that PC tries. More than 30 counts as 30.
#' @return A [cits_graph].
#' @examples
#' series <- simulate_series("linear_2")
#' granger_graph(series, tau = 1)
#' tpc_graph(series, tau = 1)
#' pc_graph(series)
#' partial_cor_graph(series)
#' @name baselines
NULL

max_baseline_nodes <- 4000

#' @rdname baselines
#' @export
granger_graph <- function(x, tau = 1, type = c("multivariate", "pairwise"), alpha = 0.05, adjust = "none",
                          time = NULL, trial = NULL, threads = NULL, variables = NULL, step = NULL, missing = NULL) {
  type <- check_choice(type, c("multivariate", "pairwise"))
  tau <- check_count(tau)
  settings <- baseline_settings("f", alpha, adjust)
  threads <- thread_count(threads)
  series <- as_series(x, time, trial, threads = threads, variables = variables, step = step, missing = missing)
  check_enough_rows(series, tau)
  count <- length(series$active)
  check_nodes(as.double(count) * tau, max_baseline_nodes)
  pairwise <- type == "pairwise"
  if (!pairwise) check_complete_windows(window_count(series, tau), count * tau + 2, series)
  found <- run_core("granger", series = series, tau = tau, pairwise = pairwise, threads = threads)
  if (!pairwise) check_complete_windows(found$windows, count * tau + 2, series)
  p_value <- stats::pf(found$statistic, tau, pmax(found$df, 1), lower.tail = FALSE)
  candidates <- pair_candidates(series, 1L, found$statistic, p_value, without_self = pairwise)
  candidates$chosen_lag <- chosen_lags(found$lag, series)
  edges <- select_edges(candidates, settings)
  name <- if (pairwise) "Pairwise Granger" else "Multivariate Granger"
  baseline_graph(name, series, tau, edges, settings, candidates, found$windows, threads)
}

#' @rdname baselines
#' @export
partial_cor_graph <- function(x, alpha = 0.05, adjust = "none", time = NULL, trial = NULL, threads = NULL,
                              variables = NULL, step = NULL, missing = NULL) {
  settings <- baseline_settings("fisher_z", alpha, adjust)
  threads <- thread_count(threads)
  series <- as_series(x, time, trial, threads = threads, variables = variables, step = step, missing = missing)
  count <- length(series$active)
  check_nodes(count, max_baseline_nodes)
  check_complete_windows(length(series$age), count + 2, series)
  found <- run_core("partial_correlations", series = series, tau = 0L, threads = threads)
  check_complete_windows(found$windows, count + 2, series)
  root_df <- sqrt(found$windows - count - 1)
  statistic <- root_df * atanh(pmax(pmin(found$correlation, 1 - 1e-11), 1e-11 - 1))
  candidates <- pair_candidates(series, 0L, statistic, 2 * stats::pnorm(-abs(statistic)), without_self = TRUE)
  edges <- select_edges(candidates, settings)
  edges$weight <- tanh(edges$statistic / root_df)
  baseline_graph("Partial correlation", series, 0L, edges, settings, candidates, found$windows, threads)
}

baseline_settings <- function(test, alpha, adjust = "none") {
  list(test = test, alpha = check_level(alpha), adjust = check_choice(adjust, adjustments), threshold = NA_real_)
}

check_nodes <- function(nodes, most) {
  if (nodes > most) {
    abort("limit", "That is {with_commas(nodes)} nodes (variables times lags). The limit is {with_commas(most)}.")
  }
}

check_complete_windows <- function(windows, needed, series) {
  if (windows < needed) {
    abort(
      "rows", "This method needs {needed} complete windows, and {.arg x} has {windows}.",
      i = gap_advice(series) %||% "Use more data, or {.fn cits}, which needs fewer."
    )
  }
}

# Values for the usable pairs, as a [from, lag, to] array over all of them.
pair_array <- function(values, series) {
  count <- length(series$active)
  over_variables(list(array(values, c(count, length(values) / count^2, count))), series$usable)[[1]]
}

chosen_lags <- function(lags, series) {
  lags <- pair_array(lags, series)
  replace(lags, is.na(lags), 1L)
}

# `without_self` forbids the self edges at the first of the `lags`.
pair_candidates <- function(series, lags, statistic, p_value, without_self) {
  count <- length(series$variables)
  arrange <- function(values) pair_array(replace(values, is.na(statistic), NA), series)
  candidates <- list(lags = lags, targets = seq_len(count), statistic = arrange(statistic), p_value = arrange(p_value))
  if (without_self) {
    own <- cbind(seq_len(count), 1, seq_len(count))
    candidates$rules <- replace(array(as.raw(0), dim(candidates$p_value)), own, rule_codes[["forbidden"]])
    candidates$statistic[own] <- candidates$p_value[own] <- NA
  }
  candidates
}

baseline_graph <- function(method, series, tau, edges, settings, candidates, windows, threads, ...) {
  if (is.null(edges$weight)) edges <- weigh_edges(series, tau, edges, threads)
  warn_untestable(length(untestable_cells(candidates, series$usable)))
  new_graph(
    method, series$variables, tau, edges,
    settings = stored_settings(settings), candidates = candidates, sample = describe_sample(series, windows), ...
  )
}

# Each usable variable's least-squares regression on its parents.
regress_on_edges <- function(series, tau, edges, threads) {
  run_core("weights", series = series, lags = 0:tau, edges = among_usable(edges, series$usable), threads = threads)
}

weigh_edges <- function(series, tau, edges, threads) {
  model <- new_model(list(model = regress_on_edges(series, tau, edges, threads)), series)
  rows <- edge_terms(model, series$variables[edges$from], series$variables[edges$to], edges$lag)
  edges$weight <- model$terms$estimate[rows]
  edges$std_error <- sqrt(unlist(lapply(model$covariance, diag))[rows])
  standardise_edges(edges, series, model$spread)
}
