#' The evidence for each lag
#'
#' Runs the search of [cits()] over all lags up to `max_tau`, and gives the deepest with clear evidence of an edge.
#' Unlike an information criterion, it sees one edge among many variables. A default fit needs no such choice.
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
                       missing = NULL, periods = NULL) {
  settings <- search_settings(test, concurrent = concurrent, hidden = hidden, nuisance = nuisance, periods = periods)
  if (!is.null(max_tau)) max_tau <- check_count(max_tau)
  threads <- thread_count(threads)
  series <- as_series(
    x, time, trial, covariates, threads,
    symbols = test_table[[settings$test, "symbols"]], variables = variables, step = step, missing = missing
  )
  tau_evidence(series, max_tau, settings, seq_along(series$variables), threads)
}

clear_evidence <- 0.01

tau_evidence <- function(series, max_tau, settings, targets, threads) {
  settings$test <- lag_test(settings$test)
  settings$lags_fade <- TRUE
  short <- max_tau %||% default_max_tau(series, settings$test)
  check_enough_rows(series, short)
  reach <- if (is.null(max_tau)) delay_reach(series, short) else short
  found <- run_search(series, seq_len(short), settings, targets, NULL, thread_count(threads), reach)
  evidence <- lag_evidence(found, series, short, reach)
  clear <- evidence$lag[evidence$edges > 0]
  lags <- c(seq_len(max(1L, clear[clear <= short])), clear[clear > short])
  structure(list(tau = max(lags), lags = lags, reach = as.integer(reach), evidence = evidence), class = "cits_tau")
}

# A lag is one of `short` that could have shown an edge, and a long delay one of `reach`.
lag_evidence <- function(found, series, short, reach) {
  candidates <- found$candidates
  lags <- setdiff(candidates$lags, 0L)
  cells <- which(candidates$p_value <= clear_evidence)
  ends <- candidate_ends(candidates, cells)
  terms <- found$model$terms
  kind <- term_kinds[terms$kind]
  is_deep <- kind == "weak" & terms$index == terms$target & terms$lag > short | kind == "running mean"
  outlasts <- which(series$usable)[terms$target[which(is_deep & abs(term_scores(found$model)) > 3)]]
  counts <- ends$from != ends$to | ends$lag <= short & !ends$to %in% outlasts
  per_lag <- length(series$variables) * length(candidates$targets)
  adjusted <- lapply(lags, function(lag) {
    p <- candidates$p_value[cells[counts & ends$lag == lag]]
    pmin(1, (if (lag > short) reach else short) * stats::p.adjust(p, "BH", per_lag))
  })
  list2DF(list(
    lag = lags, edges = vapply(adjusted, function(p) sum(p < clear_evidence), 0L), p_value = vapply(adjusted, min, 0, 1)
  ))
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
