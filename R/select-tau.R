#' Choose the lags
#'
#' Runs the stepwise search over all lags up to `max_tau`, and picks the deepest lag with clear evidence of an edge.
#' Unlike an information criterion, it sees one edge among many variables. This first search has no hidden drivers,
#' shocks or same-step edges. Where the whole search of the proposed lags has a driver or a shock, its evidence counts.
#'
#' A lag's p-value combines those of its candidates by Simes' method, and is multiplied by the number of lags. Below
#' 0.01 is clear evidence. The self edges of a variable whose own memory outlasts `max_tau` do not count, because
#' [cits()] conditions on such a memory at any `tau`.
#'
#' Without `max_tau`, it also looks for long delays between two variables, in the cross-correlations of the residuals.
#' It reaches a fifth of the rows, or of a trial's, up to 1,000 steps. A fit then searches the short lags and up to 8
#' such delays, but not the lags between them, so the short ones keep their power. Past two billion rows times pairs of
#' variables, this step is left out. To search those lags, leave `tau = NULL` in [cits()]: a number there means every
#' lag up to it.
#'
#' With your own test function, Fisher's z makes the choice.
#'
#' @inheritParams cits
#' @inheritParams cits_input
#' @param max_tau (integer or `NULL`) The deepest lag to try. `NULL` tries 10 (5 with HSIC), or fewer where the
#'   series or its trials are short, or where there are over 300 variables.
#' @return A list of class `cits_tau`: the chosen `lags` and the deepest of them, `tau`; the `reach` of the whole
#'   search; and `evidence`, a data frame with each `lag` that was tried, its number of clear `edges` and its `p_value`.
#' @seealso [plot.cits_tau()]
#' @examples
#' select_tau(read.csv(system.file("extdata", "catchment.csv", package = "cits")))
#' @export
select_tau <- function(x, max_tau = NULL, test = "auto", time = NULL, trial = NULL, covariates = NULL, threads = NULL,
                       concurrent = TRUE, hidden = NULL, nuisance = "auto", variables = NULL, step = NULL,
                       missing = NULL) {
  settings <- search_settings(test, concurrent = concurrent, hidden = hidden, nuisance = nuisance)
  if (!is.null(max_tau)) max_tau <- check_count(max_tau)
  threads <- thread_count(threads)
  series <- as_series(
    x, time, trial, covariates, threads,
    symbols = test_table[[settings$test, "symbols"]], variables = variables, step = step, missing = missing
  )
  tau_evidence(series, max_tau, settings, seq_along(series$variables), threads)
}

clear_evidence <- 0.01
longest_delay <- 1000
max_delay_cells <- 2e9
max_long_delays <- 8

default_max_tau <- function(series, test) {
  variables <- length(series$active)
  most <- min(test_table[[test, "short_lags"]], max(3, 3000 %/% variables), max_candidates %/% variables^2)
  lags <- seq_len(max(1, most))
  windows <- vapply(lags, window_count, 0, series = series)
  affordable <- windows >= windows[1] / 2 & windows >= pmax(15 * lags, windows_needed(series, lags))
  max(1L, lags[affordable])
}

# A quick search proposes lags, and the whole search confirms them. With `keeps`, the result holds that search as
# `found`, if a fit would run the same.
tau_evidence <- function(series, max_tau, settings, targets, threads, rules = NULL, keeps = FALSE) {
  test <- test_table[[settings$test, "chooses_tau"]]
  is_same_search <- c(
    test == settings$test, settings$search == "stepwise", is.na(settings$threshold),
    is.null(rules$forbidden), is.null(rules$required)
  )
  keeps <- keeps && all(is_same_search)
  if (!keeps) {
    settings[c("test", "search", "alpha", "adjust", "threshold")] <- list(test, "stepwise", 0.05, "BH", NA_real_)
    rules <- rules["order"]
  }
  short <- max_tau %||% default_max_tau(series, test)
  check_enough_rows(series, short)
  reach <- if (is.null(max_tau)) delay_reach(series, short) else short
  proposal <- propose_lags(series, short, reach, settings, targets, threads)
  evidence <- proposal$evidence
  proposed <- clear_lags(evidence, short)
  search <- function(series) run_search(series, proposed, settings, targets, rules, threads, is_final = keeps)
  found <- if (length(proposed) > 1 && needs_whole_search(series, max(proposed), proposal$test, search)) search(series)
  if (length(found) && (!is.null(series$group) || has_stand_ins(found))) {
    evidence[match(proposed, evidence$lag), ] <- lag_evidence(found, series, proposed, short, reach)
  }
  lags <- clear_lags(evidence, short)
  choice <- list(tau = max(lags), lags = lags, reach = as.integer(reach), evidence = evidence)
  if (keeps && identical(lags, proposed)) choice$found <- found
  structure(choice, class = "cits_tau")
}

# Whether a search has found a driver or a shock, for which the quick search's lags may stand in.
has_stand_ins <- function(found) {
  terms <- found$model$terms
  !is.null(found$drivers) || any(term_kinds[terms$kind] == "shock" & terms$lag > 0)
}

# Groups are fitted apart, and one of them is much quicker to search than all. They need no more, unless that one has a
# driver, or curves that the quick search's `test` did not see.
needs_whole_search <- function(series, tau, test, search) {
  part <- largest_group(series, tau)
  if (is.null(part)) {
    return(TRUE)
  }
  found <- search(part)
  !is.null(found$drivers) || found$test == "hsic" && test != "hsic"
}

# The `evidence` for the `short` lags, and for long delays up to `reach`, with the `test` that gave it.
propose_lags <- function(series, short, reach, settings, targets, threads) {
  settings[c("quick", "concurrent")] <- list(TRUE, FALSE)
  search <- function(lags) run_search(series, lags, settings, targets, NULL, threads, is_final = FALSE)
  found <- search(seq_len(short))
  evidence <- lag_evidence(found, series, seq_len(short), short, reach)
  long <- if (reach > short) long_delays(series, found, short, reach, threads)
  if (length(long)) {
    beyond <- lag_evidence(search(c(clear_lags(evidence, short), long)), series, long, short, reach)
    evidence <- stack_tables(list(evidence, beyond))
  }
  list(evidence = evidence, test = found$test)
}

# NULL without groups, or where that one could not be fitted.
largest_group <- function(series, tau) {
  if (!is.null(series$group)) {
    part <- series_part(series, which(as.integer(series$group) == which.max(tabulate(series$group))))
    tryCatch(
      {
        check_enough_rows(part, tau)
        quietly(without_constants(part))
      },
      cits_error = function(error) NULL
    )
  }
}

clear_lags <- function(evidence, short) {
  clear <- evidence$lag[evidence$edges > 0]
  c(seq_len(max(1L, clear[clear <= short])), clear[clear > short])
}

# A lag is one of `short` that could have shown an edge, and a long delay one of `reach`.
lag_evidence <- function(found, series, lags, short, reach) {
  candidates <- found$candidates
  cells <- which(candidates$p_value <= clear_evidence)
  ends <- candidate_ends(candidates, cells)
  terms <- found$model$terms
  # An order can overshoot by a lag or two by chance.
  kind <- term_kinds[terms$kind]
  outlasts <- kind == "measured" & terms$index == terms$target & terms$lag > short + 2 | kind == "running mean"
  counts <- ends$from != ends$to | ends$lag <= short & !ends$to %in% which(series$usable)[terms$target[outlasts]]
  # The lags of a block act together, so its last has the evidence of the pair.
  depth <- over_pairs(found$pair_depth, series$usable, candidates$targets)
  blocks <- which(depth > 0 & candidates$pair_p <= clear_evidence)
  per_lag <- length(series$variables) * length(candidates$targets)
  adjusted <- lapply(lags, function(lag) {
    tried <- if (lag > short) reach else short
    p <- c(candidates$p_value[cells[counts & ends$lag == lag]], candidates$pair_p[blocks[depth[blocks] == lag]] / tried)
    pmin(1, tried * stats::p.adjust(p, "BH", max(per_lag, length(p))))
  })
  list2DF(list(
    lag = lags, edges = vapply(adjusted, function(p) sum(p < clear_evidence), 0L), p_value = vapply(adjusted, min, 0, 1)
  ))
}

# A delay costs each segment that many windows.
delay_reach <- function(series, short) {
  if (length(series$active) < 2 || as.double(length(series$age)) * length(series$active)^2 > max_delay_cells) {
    return(short)
  }
  max(short, min(longest_delay, floor(stats::quantile(series$age, 0.2, names = FALSE))))
}

# The lags beyond `short` at which some residual follows another's, as proposals for a search.
long_delays <- function(series, found, short, reach, threads) {
  shocks <- series$values[, series$active, drop = FALSE] - model_values(new_model(found, series), series)
  count <- ncol(shocks)
  white <- c(series[c("age", "trial", "time")], list(values = shocks, active = seq_len(count)))
  peaks <- run_core(C_long_delays, series = white, shortest = short + 1, reach = reach, threads = threads)
  # The screen loses some of a correlation, so it asks for less than the search will.
  least <- stats::qnorm(10 * clear_evidence / 2 / count^2 / reach, lower.tail = FALSE)
  recorded <- colMeans(!is.na(shocks))
  score <- peaks$correlation * sqrt(nrow(shocks) / outer(recorded, recorded)) * (1 - diag(count))
  clear <- which(score > least & peaks$lag > short)
  sort(utils::head(unique(peaks$lag[clear[order(-score[clear])]]), max_long_delays))
}

# Gives the plan its `lags`. With `keeps`, it may also get what a search of them `found`.
with_chosen_lags <- function(plan, keeps = FALSE) {
  rules <- plan$rules
  choice <- tau_evidence(plan$series, NULL, plan$settings, plan$targets, thread_count(plan$threads), rules, keeps)
  lags <- plan$lags <- sort(unique(c(choice$lags, rules$required$lag[which(rules$required$lag > 0)])))
  plan$found <- choice$found
  tau <- max(lags)
  short <- default_max_tau(plan$series, test_table[[plan$settings$test, "chooses_tau"]])
  # No markup here: cli takes longer to style it than a small fit takes.
  inform(
    "tau", sprintf("Using `tau = %d`, chosen from lags up to %d. `select_tau()` shows why.", tau, choice$reach),
    i = if (length(lags) < tau) "Only lag{?s} {as.character(lags)} {?is/are} searched.",
    i = if (short %in% choice$lags) sprintf("Every lag up to %d was needed: a larger `tau` may find more.", short)
  )
  plan
}

#' @export
print.cits_tau <- function(x, ...) {
  has_holes <- length(x$lags) %in% seq_len(x$tau - 1)
  cat("Chosen tau: ", x$tau, if (has_holes) c(" (lags ", toString(x$lags), ")"), "\n", sep = "")
  print(x$evidence, row.names = FALSE, digits = 3)
  invisible(x)
}

#' @export
as.data.frame.cits_tau <- function(x, ...) x$evidence
