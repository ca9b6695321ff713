# The checked choices of a search.

adjustments <- c("BH", "BY", "holm", "hochberg", "bonferroni", "fdr", "none")
nuisance_kinds <- c("trend", "cycles", "steps", "baselines", "memory")

search_settings <- function(test, alpha = 0.05, search = "stepwise", adjust = "local", threshold = NULL,
                            concurrent = TRUE, hidden = NULL, nuisance = "auto", periods = NULL, shrink = TRUE) {
  search <- check_choice(search, c("stepwise", "exhaustive"))
  settings <- c(read_test(test, alone = search == "exhaustive"), list(
    search = search, alpha = check_level(alpha), adjust = check_choice(adjust, c("local", adjustments)),
    threshold = if (is.null(threshold)) NA_real_ else check_positive(threshold),
    concurrent = read_concurrent(concurrent), periods = read_periods(periods),
    hidden = if (is.null(hidden)) NA_integer_ else check_count(hidden, 0, core$max_drivers),
    nuisance = read_nuisance(nuisance), shrink = check_flag(shrink)
  ))
  if (search == "exhaustive") {
    if (isTRUE(settings$hidden > 0)) abort("argument", "The exhaustive search has no {.arg hidden} drivers.")
    settings[c("adjust", "concurrent", "hidden", "nuisance")] <- list("none", FALSE, 0L, character())
  }
  if (is.null(threshold)) settings else with_threshold(settings)
}

with_threshold <- function(settings) {
  settings$test <- test_table[[settings$test, "thresholded"]]
  if (is.na(settings$test)) {
    abort("argument", "{.arg threshold} works with Fisher's z and HSIC only. Use {.arg alpha}.")
  }
  settings$adjust <- "none"
  settings
}

read_concurrent <- function(concurrent) {
  if (!isTRUE(concurrent) && !isFALSE(concurrent) && !identical(concurrent, "directed")) {
    abort_argument("concurrent", 'TRUE, FALSE or "directed"', concurrent)
  }
  unname(concurrent)
}

read_nuisance <- function(nuisance) {
  if (identical(nuisance, "auto")) {
    return(nuisance_kinds)
  }
  if (!identical(nuisance, "none") && (!is.character(nuisance) || !all(nuisance %in% nuisance_kinds))) {
    abort_argument("nuisance", paste('"auto", "none" or some of', toString(dQuote(nuisance_kinds, FALSE))), nuisance)
  }
  intersect(nuisance_kinds, nuisance)
}

stored_settings <- function(settings) settings[!names(settings) %in% c("user_test", "noisy")]
