#' Infer a graph with causal tensors
#'
#' The eight steps of Sigtermans (2020): encode the series, find each pair's best delay by transfer entropy, keep the
#' significant directions, prune the indirect edges, and fit each variable's interaction tensor.
#'
#' @section Significance:
#' A pair's largest transfer entropy is compared with a scaled chi-squared distribution that matches the mean and
#' variance of evenly spread circular shifts. Its p-value is multiplied by `max_delay`, and false discoveries are
#' controlled over the pairs. Both directions of a pair can be kept. No random numbers are drawn.
#'
#' @section Pruning:
#' Bins hide detail, so in binned data each target is first regressed on its longer past, a smooth trend and its
#' sources around their delays. An edge stays if it is significant there and adds `indirect_share` of its information.
#'
#' From the strongest of the other edges down, each is tested by the product rule (see [classify_triple()]) given what
#' else could carry it: another parent of its target, or the regression's forecast from all of them. It goes if it is
#' no longer significant, or if less than `indirect_share` of its information is left (a fifth of that for the target's
#' own past). The reason is `"chain"` or `"fork"` where the three delays add up within one step, and otherwise
#' `"other parents"` or `"own past"`.
#'
#' In binned data, a weak direct link beside a strong indirect one can be pruned too. Symbols count as binned if the
#' criterion gives some target a history above 2.
#'
#' @section Limits:
#' Up to 2,000 variables with 16 symbols each, and delays up to 1,000. Each pair has at most one edge. A variable's own
#' past is always conditioned on, and not listed as an edge.
#'
#' @inheritParams cits
#' @inheritParams cits_input
#' @param x (data frame, matrix, `ts`, list or array) The series: see [cits_input]. Categories, and numbers with up to 8
#'   distinct values, are symbols as they stand.
#' @param max_delay (integer) The longest delay.
#' @param symbols (integer or `NULL`) How many quantiles other columns are cut into. `NULL` means 4, or
#'   fewer below 1,000 rows.
#' @param target_history (integer or `NULL`) `NULL` chooses each target's by the Bayesian information criterion.
#' @param surrogates (integer) The most shifts per pair, at least 20. A pair whose verdict is clear gets fewer.
#' @inheritParams classify_triple
#' @param fit (`cits_graph`) A result of `tensor_graph()`.
#' @return `tensor_graph()` gives a [cits_graph] whose weights are transfer entropies in bits, and whose statistic is G.
#'   Its element `pruned` lists each pruned edge with the `reason`, what it ran `via`, and the `share` left. Its element
#'   `history` gives each target's history.
#'
#'   `hyperedges()` gives the [interaction_tensor()] of every variable with several parents, in a named list.
#'
#'   [simulate()][simulate.cits_graph] draws new symbol series from the fitted tensors.
#' @inherit transfer_entropy references
#' @examples
#' fit <- tensor_graph(simulate_series("linear_1", 5000), max_delay = 5)
#' fit
#' fit$pruned
#' names(hyperedges(fit))
#' head(simulate(fit, n = 100))
#' @export
tensor_graph <- function(x, max_delay = 10, alpha = 0.05, adjust = "BH", symbols = NULL, target_history = NULL,
                         surrogates = 199, indirect_share = NULL, time = NULL, trial = NULL, threads = NULL,
                         variables = NULL, step = NULL, missing = NULL) {
  max_delay <- check_count(max_delay, 1, max_history)
  settings <- baseline_settings("transfer_entropy", alpha, adjust)
  history <- if (is.null(target_history)) c(1L, 8L) else rep(check_count(target_history, 0, max_history), 2)
  check_count(surrogates, 20, max_surrogates)
  threads <- thread_count(threads)
  series <- as_series(
    x, time, trial,
    threads = threads, symbols = "any", variables = variables, step = step, missing = missing
  )
  check_nodes(length(series$active), max_pc_nodes)
  check_enough_rows(series, max(max_delay, history[1]))
  set <- encode_variables(series, symbols)

  pairs <- run_core(
    "scan_pairs",
    symbols = set$symbols, age = series$age, depth = max_delay, history = history, alpha = settings$alpha,
    shifts = even_shifts(length(series$age), surrogates), threads = threads
  )
  # A symbol that needs a long history hides a state, as a bin does.
  hides_state <- set$is_cut || is.null(target_history) && any(pairs$history > 2)
  settings$indirect_share <- resolve_indirect_share(indirect_share, set, hides_state)
  statistic <- replace(2 * log(2) * pairs$windows * pairs$bits, pairs$windows == 0, NA)
  p_value <- pmin(1, max_delay * matched_tail(statistic, pairs))
  candidates <- pair_candidates(series, 1L, statistic, p_value, without_self = TRUE)
  candidates$chosen_lag <- chosen_lags(pairs$delay, series)
  edges <- list2DF(select_edges(candidates, settings))
  place <- cumsum(series$usable)
  links <- list2DF(list(from = place[edges$from], to = place[edges$to], lag = edges$lag))
  edges$weight <- links$bits <- pairs$bits[links$from + length(set$symbols) * (links$to - 1)]

  verdict <- prune_links(links, set, pairs$history, settings, max_delay)
  kept <- is.na(verdict$reason)
  pruned <- c(
    list(from = series$variables[edges$from], to = series$variables[edges$to]), edges[c("lag", "weight")], verdict
  )
  baseline_graph(
    "Causal tensor", series, max_delay, edges[kept, ], settings, candidates, as.integer(max(pairs$windows)), threads,
    pruned = list2DF(lapply(pruned, `[`, !kept)), history = stats::setNames(pairs$history, names(set$symbols)),
    mechanisms = fit_mechanisms(set, links[kept, ], pairs$history), levels = set$levels
  )
}

# From 10% to 90% of the rows. Steps of the golden ratio keep the first few even too, for a pair that stops early.
even_shifts <- function(rows, count) as.integer(rows * (0.1 + 0.8 * (seq_len(count) * (sqrt(5) - 1) / 2) %% 1))

encode_variables <- function(series, symbols) {
  rows <- length(series$age)
  symbols <- symbols %||% (2 + (rows >= 400) + (rows >= 1000))
  check_count(symbols, 2, max_whole_symbols)
  names <- series$variables[series$usable]
  values <- lapply(stats::setNames(series$active, names), function(column) series$values[, column])
  is_cut <- !names %in% names(series$levels) & !vapply(values, has_few_values, NA, most = 8)
  values[is_cut] <- Map(encode_values, values[is_cut], names[is_cut], rep(symbols, sum(is_cut)))
  set <- dense_symbols(list(symbols = values, age = if (max(series$age) < rows - 1) series$age, is_cut = any(is_cut)))
  for (name in intersect(names, names(series$levels))) {
    if (length(series$levels[[name]]) > max_whole_symbols) {
      abort("limit", "Column {.field {name}} has more than {max_whole_symbols} categories.", i = "Merge the rare ones.")
    }
    set$levels[[name]] <- factor(series$levels[[name]], series$levels[[name]])[set$levels[[name]]]
  }
  set$series <- series
  set
}

# The surrogates can only widen the G test's null. Their variance is raised by two of its standard errors, because
# the far tail is sensitive to it.
matched_tail <- function(statistic, pairs) {
  scale <- 2 * log(2) * pairs$windows
  df <- pmax(pairs$df, 1)
  mean <- pmax(scale * pairs$mean, df, na.rm = TRUE)
  variance <- pmax(scale^2 * pairs$variance * (1 + 2 * sqrt(2 / pairs$shifts)), 2 * mean^2 / df, na.rm = TRUE)
  stats::pchisq(statistic * 2 * mean / variance, 2 * mean^2 / variance, lower.tail = FALSE)
}
