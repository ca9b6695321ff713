#' The impact of an intervention at a known time
#'
#' Fits the time before `start`, and gives each target's course without the intervention, and the effect: the data less
#' that course.
#'
#' Every variable that is no target is a *control*, unless the graph of the time before shows that a target drives it
#' at a lag, directly or through others. So are the trials that never start. A target is regressed on its controls,
#' your `covariates` and its calendar, and what they leave may drift. The weights start from the controls' mean and
#' leave it as far as the data asks, so there may be more controls than rows, as in a synthetic control.
#'
#' The intervals allow for later shocks and drift, for the error of the weights, and for a control's gaps, which are
#' estimated. They widen further if the same analysis errs by more than it should at false dates, or on the controls
#' themselves. A value before `start`, or a control's, that stands far out from its neighbours counts as missing.
#'
#' This assumes that the intervention acts on the targets alone, and that nothing else changed at that time. Name every
#' variable that it may act on within a step among the `targets`, or leave it out of `x`.
#'
#' @section Staggered starts:
#' With `start` named by trial, each trial has its own, and `NA` or no entry means never. Several trials that start
#' share one model, and are taken to run parallel to the others' mean, as in a difference in differences. If all start,
#' the last to do so serve as controls, and their course from then on is a gap.
#'
#' @section Limits:
#' It needs 12 rows before `start`. Beyond the 48 controls that are most like a target, the rest count through their
#' mean. A gap in a target is left out of the means and sums. Without a control, a short history cannot rule out a
#' trend that turns, and the intervals are wide. Targets must be numbers or counts.
#'
#' @inheritParams cits
#' @param start (Date, POSIXct, string or number) The first time under the intervention, or one for each trial, by name.
#'   Without an index it is a row number, which with several trials counts from each trial's first row. Trials that end
#'   before it help the fit, and those that begin after it are left out.
#' @param targets (character or integer) The variables that the intervention may act on.
#' @param ... Passed to [cits()], such as `time`, `trial` or `covariates`. The choices of a search, such as `hidden` or
#'   `order`, shape only the graph that picks the controls. For the methods, nothing.
#' @param level (number) The intervals' coverage.
#' @param false_dates (integer) At how many false dates, in the later half of the time before, the analysis is repeated
#'   for `summary()`. Up to 1,000. It changes no interval.
#' @param end (as `start`, or `NULL`) The last time that counts. `NULL` is the end of the data.
#' @param object (`cits_impact`) A result. So is `x` in `plot()`.
#' @param by (string) `"target"`, or `"since"` for a row per target and step since the start.
#' @return A data frame of class `cits_impact`, with a row per target and row of the data from `start` on. It has
#'   `variable`, `time`, with several trials `trial` and the steps `since` its start, the `observed` value and the
#'   `expected` one without the intervention. The effect is `estimate`, with `std_error`, `conf_low` and `conf_high`.
#'   Its sum so far is `total`, from `total_low` to `total_high`.
#'
#'   `attr(, "controls")` names the controls. `attr(, "weights")` has a row per `variable` and `control`, whose `weight`
#'   is what a unit more of the control adds to the course. `attr(, "left_out")` has each other `column`, and the
#'   `reason`.
#'
#'   `summary()` gives a row per target, over all that time and all trials: the means of the same columns, the whole
#'   `total`, the effect in `percent` of the course with its limits (if the target is never negative), a `p_value`, the
#'   number of `false_dates` that could be fitted, and the share that showed `as_large` an effect. False dates overlap,
#'   so that share is no p-value. `plot()` draws the data with the fit before `start` and the expected course, the
#'   effect and its sum.
#' @seealso [change_points()] for a change at an unknown date, `vignette("changes")`
#' @examples
#' belts <- Seatbelts[, c("front", "rear", "kms", "PetrolPrice")]
#' impact <- causal_impact(belts, start = 1983 + 1 / 12, targets = "front")
#' summary(impact)
#' attr(impact, "weights")
#' plot(impact)
#' @export
causal_impact <- function(x, start, targets, ..., tau = NULL, level = 0.95, false_dates = 20, end = NULL) {
  if (missing(start) || missing(targets) || is.null(targets)) {
    abort("argument", "{.fn causal_impact} needs the {.arg start} of the intervention, and its {.arg targets}.")
  }
  level <- check_level(level)
  false_dates <- check_count(false_dates, 0, 1000)
  if (!is.null(tau)) tau <- check_count(tau)
  plan <- plan_fit(x, ..., tau = 1L)
  whole <- plan$series
  positions <- unique(match_variables(targets, whole$variables))
  targets <- whole$variables[positions]
  period <- read_period(start, end, whole)
  series <- treated_series(whole, period)
  fit <- graph_before(series, plan, tau, positions)
  check_units(fit$model)
  reasons <- reasons_left_out(fit, targets)
  others <- names(reasons)[is.na(reasons)]
  studies <- lapply(targets, function(target) {
    columns <- study_columns(series, target, others, spare_trials(whole, target, period))
    columns$left_out <- c(reasons[!is.na(reasons)], columns$left_out)
    c(columns, run_study(series, columns, fit, false_dates, thread_count(plan$threads)))
  })
  impact_result(stats::setNames(studies, targets), series, period, level)
}

# The errors at so many false dates, and in so many controls, may widen the intervals. The model's own errors count as
# half as many.
calibrating_placebos <- 8
# In standard errors. One control that has a break of its own must not decide the width.
largest_placebo_score <- 10
# With fewer controls, the analysis of one of them would be too different.
least_untouched <- 3

# An analysis of a column that starts some steps `earlier`, and lasts so many `steps`.
placebo_table <- function(target, earlier, steps) {
  count <- if (length(target) && length(earlier)) max(length(target), length(earlier)) else 0
  list2DF(lapply(
    list(target = target, earlier = earlier, steps = steps), function(own) rep_len(as.integer(own), count)
  ))
}

# They last as long as the true period, or a quarter of a usual trial's time before it.
false_starts <- function(lead, count) {
  before <- -2 * stats::median(lead[lead < 0])
  steps <- max(min(max(lead) + 1, before %/% 4), 1)
  placebo_table(1, spread_over(seq(steps, max(before %/% 2, steps)), count), steps)
}

# src/impact/sums.h describes the sums that come back.
run_study <- function(series, columns, fit, false_dates, threads) {
  names <- colnames(columns$values)
  has_units <- length(names) > least_untouched && !columns$is_parallel
  units <- if (has_units) 1 + seq_len(min(length(names) - 1, calibrating_placebos))
  shown <- false_starts(series$lead, false_dates)
  calibrating <- list(false_starts(series$lead, calibrating_placebos), placebo_table(units, 0, max(series$lead) + 1))
  edges <- fit$edges[fit$edges$to == names[1] & fit$edges$from %in% names[-1], ]
  terms <- fit$model$terms
  is_pattern <- terms$kind %in% c("cosine", "sine", "step") & fit$model$variables[terms$target] == names[1]
  series[c("values", "active")] <- list(columns$values, seq_along(names))
  request <- c(clock_request(series, fit$settings$nuisance, fit$model$periods), list(
    lead = series$lead, dates = list(as_grouping(series$date)), placebos = stack_tables(c(list(shown), calibrating)),
    parents = list(from = match(edges$from, names), lag = edges$lag), covariate_lags = max(fit$tau, 1L),
    patterns = replace(terms, "index", 1L)[is_pattern, ], is_parallel = columns$is_parallel,
    has_curves = is_nonlinear(fit$model)[fit$model$variables == names[1]]
  ))
  # What the trials share at one time says nothing of a later one.
  request$cycles[c("shared date", "time in trial")] <- NULL
  found <- run_core("impact", arguments = request, threads = threads)
  if (!isTRUE(found$df >= 1)) {
    abort("rows", "Too few rows before {.arg start} record {.field {names[1]}} beside its controls and covariates.")
  }
  if (!any(found$is_summed)) abort("rows", "Target {.field {names[1]}} has no value from {.arg start} on.")
  is_shown <- seq_along(found$effects) <= nrow(shown)
  scores <- pmin(abs(stats::na.omit((found$effects / found$errors)[!is_shown])), largest_placebo_score)
  own <- calibrating_placebos / 2
  c(found, list(
    false_effects = stats::na.omit(found$effects[is_shown]),
    widening = sqrt(max((own + sum(scores^2)) / (own + length(scores)), 1))
  ))
}
