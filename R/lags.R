# Which lags a fit searches.

longest_delay <- 1000
max_delay_cells <- 2e9

# Without a `tau`, the lags fade, and each series gets as many as it can afford. A search that is too slow for that, or
# that has no shares to give them, takes those that select_tau() shows.
with_lags <- function(plan, tau) {
  settings <- plan$settings
  needs_choice <- settings$search == "exhaustive" || !is.na(settings$threshold) || !settings$shrink ||
    !is.na(test_table[[settings$test, "chooses_tau"]])
  plan$settings$lags_fade <- is.null(tau) && !needs_choice
  plan["lags"] <- list(if (!is.null(tau)) seq_len(tau) else if (needs_choice) selected_lags(plan))
  plan
}

selected_lags <- function(plan) {
  settings <- search_settings(lag_test(plan$settings$test), periods = plan$settings$periods)
  choice <- tau_evidence(plan$series, NULL, settings, plan$targets, plan$threads)
  lags <- with_required_lags(choice$lags, plan$rules)
  inform(
    "tau", "Using {.code tau = {max(lags)}}, chosen from lags up to {choice$reach}. {.fn select_tau} shows why.",
    i = if (length(lags) < max(lags)) "Only lag{?s} {as.character(lags)} {?is/are} searched."
  )
  lags
}

with_required_lags <- function(lags, rules) sort(union(lags, rules$required$lag[which(rules$required$lag > 0)]))

search_series <- function(series, plan) {
  settings <- plan$settings
  short <- if (is.null(plan$lags)) default_max_tau(series, settings$test)
  lags <- plan$lags %||% with_required_lags(seq_len(short), plan$rules)
  check_enough_rows(series, if (isTRUE(settings$lags_fade)) 1L else max(lags))
  reach <- if (is.null(short)) 0L else delay_reach(series, short)
  run_search(series, lags, settings, plan$targets, plan$rules, thread_count(plan$threads), reach)
}

default_max_tau <- function(series, test) {
  variables <- length(series$active)
  most <- min(test_table[[test, "short_lags"]], max(3, 3000 %/% variables), max_candidates %/% variables^2)
  lags <- seq_len(max(1, most))
  windows <- vapply(lags, window_count, 0, series = series)
  affordable <- windows >= windows[1] / 2 & windows >= pmax(15 * lags, windows_needed(series, lags))
  max(1L, lags[affordable])
}

# A delay costs each segment that many windows.
delay_reach <- function(series, short) {
  if (length(series$active) < 2 || as.double(length(series$age)) * length(series$active)^2 > max_delay_cells) {
    return(short)
  }
  max(short, min(longest_delay, floor(stats::quantile(series$age, 0.2, names = FALSE))))
}
