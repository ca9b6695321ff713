#' @rdname baselines
#' @export
pc_graph <- function(x, test = "fisher_z", alpha = 0.05, max_conditions = 30, time = NULL, trial = NULL,
                     threads = NULL, variables = NULL, step = NULL, missing = NULL) {
  run_pc("PC", x, 0L, 1L, test, alpha, max_conditions, time, trial, threads, variables, step, missing)
}

#' @rdname baselines
#' @export
tpc_graph <- function(x, tau = 1, test = "fisher_z", alpha = 0.05, max_conditions = 30, time = NULL, trial = NULL,
                      threads = NULL, variables = NULL, step = NULL, missing = NULL) {
  tau <- check_count(tau)
  run_pc(
    "Time-Aware PC", x, tau, 2 * (tau + 1), test, alpha, max_conditions, time, trial, threads, variables, step, missing
  )
}

max_pc_nodes <- 2000
least_pc_windows <- 10

run_pc <- function(method, x, tau, stride, test, alpha, max_conditions, time, trial, threads, variables, step,
                   missing) {
  test <- read_test(test, alone = TRUE)
  settings <- baseline_settings(test$test, alpha)
  max_conditions <- check_count(max_conditions, least = 0)
  threads <- thread_count(threads)
  series <- as_series(
    x, time, trial,
    threads = threads, symbols = test_table[[settings$test, "symbols"]],
    variables = variables, step = step, missing = missing
  )
  count <- length(series$active)
  check_nodes(count * (tau + 1), max_pc_nodes)
  check_test_size(length(series$age), count, settings$test)
  found <- run_core(
    "pc",
    series = series, tau = tau, stride = stride, least_windows = least_pc_windows, test = settings$test,
    user_test = test$user_test, alpha = settings$alpha,
    max_conditions = max_conditions, threads = threads
  )
  check_complete_windows(found$windows, least_pc_windows, series)
  if (found$refused[1] > 0) {
    abort(
      "limit", "The graph is too dense: sets of {found$refused[1]} need up to {with_commas(found$refused[2])} tests.",
      i = "Use a smaller {.arg alpha}, or {.code max_conditions = {found$refused[1] - 1}}."
    )
  }
  rolled <- roll_window(found, count, tau)
  candidates <- pair_candidates(series, 0:tau, rolled$statistic, rolled$p_value, without_self = TRUE)
  cells <- which(pair_array(rolled$arrow, series) & !is.na(candidates$statistic))
  edges <- describe_edges(candidates, cells, candidates$p_value[cells])
  names <- series$variables[series$usable]
  sets <- list2DF(lapply(c(one = 1, other = 2, variable = 3), function(row) names[found$separators[row, ]]))
  baseline_graph(
    method, series, tau, edges, settings, candidates, found$windows, threads,
    separation = if (tau == 0) pair_sets(sets)
  )
}

# A window holds an edge at several places. The [from, lag, to] arrays take the strongest of them.
roll_window <- function(found, count, tau) {
  size <- count * (tau + 1)
  rolled <- list(arrow = array(FALSE, c(count, tau + 1, count)))
  rolled$statistic <- rolled$p_value <- array(NA_real_, dim(rolled$arrow))
  # `end` is the lag of the target within the window, which leaves room for `tau - end` lags before it.
  for (end in 0:tau) {
    within <- slice.index(rolled$arrow, 2) <= tau + 1 - end
    cells <- c(outer(seq(count * end + 1, size), size * (count * end + seq_len(count) - 1), "+"))
    better <- !is.na(found$p_value[cells]) & !(found$p_value[cells] >= rolled$p_value[within]) %in% TRUE
    rolled$arrow[within] <- rolled$arrow[within] | found$arrow[cells]
    for (name in c("statistic", "p_value")) rolled[[name]][within][better] <- found[[name]][cells][better]
  }
  rolled
}
