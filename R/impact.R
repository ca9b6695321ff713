#' The impact of an intervention at a known time
#'
#' Fits the time before `start`, and gives each target's course without the intervention, and the effect: the data less
#' that course.
#'
#' The graph of the time before decides which other variables may be read afterwards. One that a target can reach, by
#' any path of edges or open links, may have been changed too, so it is forecast along with the targets. Of the rest,
#' the sources of those variables, and those that share a hidden driver with them, are the *controls*. A second fit
#' takes them as covariates, and runs on from `start` with their recorded values. The intervals allow for later shocks
#' and for the error of the weights.
#'
#' This assumes that the intervention acts on the targets alone, and that nothing else changed at that time. Name every
#' variable that it may act on directly among the `targets`, or leave it out of `x`. Your own `covariates` are always
#' read.
#'
#' As a check, the second fit is repeated at false dates in the later half of the time before. Their share with as large
#' a mean effect should be small. They overlap, so it is no p-value.
#'
#' @section Limits:
#' It needs 30 windows before `start`, or more for many lags and covariates, and runs up to 10,000 steps on. There is at
#' most one control for each `10 * (tau + 1)` windows, those that correlate most with a target. A gap in a control takes
#' its last value, and a gap in a target is left out of the means and sums. The intervals take the fit's trends and
#' cycles as right, which matters more the longer the time after `start`. They are too narrow for a target that wanders
#' like a random walk, unless a control wanders with it: look at the false dates. Targets must be numbers or counts.
#'
#' @inheritParams cits
#' @param start (Date, POSIXct, string or number) The first time under the intervention. Without an index it is a row
#'   number, which with several trials counts from each trial's first row. Trials that end before it help the fit, and
#'   those that begin after it are left out.
#' @param targets (character or integer) The variables that the intervention may act on.
#' @param ... Passed to [cits()], such as `time`, `trial` or `covariates`. For the methods, nothing.
#' @param level (number) The intervals' coverage.
#' @param false_dates (integer) How many false dates to try, up to 1,000. Each costs a fit.
#' @param object (`cits_impact`) A result. So is `x` in `plot()`.
#' @return A data frame of class `cits_impact`, with a row per target and row of the data from `start` on. It has
#'   `variable`, `time`, any `trial`, the `observed` value and the `expected` one without the intervention. The effect
#'   is `estimate`, with `std_error`, `conf_low` and `conf_high`. Its sum so far is `total`, from `total_low` to
#'   `total_high`. `attr(, "controls")` names the controls.
#'
#'   `summary()` gives a row per target, over all that time and all trials: the means of the same columns, the whole
#'   `total`, a `p_value`, the number of `false_dates` that could be fitted, and the share that showed `as_large` an
#'   effect. `plot()` draws the data with the expected course, the effect and its sum.
#' @seealso [change_points()] for a change at an unknown date, `vignette("changes")`
#' @examples
#' belts <- Seatbelts[, c("front", "kms", "PetrolPrice")]
#' impact <- causal_impact(belts, start = 1983 + 1 / 12, targets = "front")
#' summary(impact)
#' plot(impact)
#' @export
causal_impact <- function(x, start, targets, ..., tau = NULL, level = 0.95, false_dates = 20) {
  if (missing(start) || missing(targets) || is.null(targets)) {
    abort("argument", "{.fn causal_impact} needs the {.arg start} of the intervention, and its {.arg targets}.")
  }
  level <- check_level(level)
  false_dates <- check_count(false_dates, 0, 1000)
  plan <- plan_fit(x, ..., tau = tau %||% 1L)
  series <- plan$series
  targets <- unique(match_variables(targets, series$variables))
  clock <- as.double(impact_times(series))
  is_after <- clock >= read_start(start, series, clock)
  plan$series <- series_before(series, is_after, max(plan$lags), targets)
  # A step's date is a row, and the rows after one trial's end are the next trial's.
  if (max(series$trial) > 1) plan$settings$nuisance <- setdiff(plan$settings$nuisance, "steps")
  if (is.null(tau)) plan <- with_lags(plan, NULL)
  roles <- impact_roles(fit_series(plan$series, plan), targets)
  series <- with_controls(series, roles)
  names <- series$variables[targets]

  table <- run_without(series, is_after, plan, names, level, has_sums = TRUE)
  false_effects <- false_date_effects(series, clock, is_after, plan, names, false_dates)
  controls <- series$variables[roles$controls]
  columns <- c(
    table[c("variable", "time", if (max(series$trial) > 1) "trial", "observed", "expected", interval_columns)],
    total_columns(table$total, table$total_error, table$df, level)
  )
  structure(
    take_rows(columns, order(match(table$variable, names))),
    class = c("cits_impact", "data.frame"), controls = controls, history = impact_history(series, is_after, names),
    summary = summarise_impact(table, false_effects, level), about = paste0(100 * level, "% intervals"),
    note = describe_roles(controls, series$variables[setdiff(roles$reached, targets)])
  )
}

# Fewer windows tell too little of the shocks' spread for an interval.
least_impact_windows <- 30
# Every step is run on thousands of paths.
longest_impact <- 1e4
# The usual ten rows for each weight of a regression.
windows_per_weight <- 10

impact_times <- function(series) {
  series$index %||% if (max(series$trial) > 1) series$time + 1 else row_times(series, seq_along(series$time))
}

# A single `value` as a number on the scale of `times`, or NA if it is of another kind.
on_scale_of <- function(value, times) {
  is_date <- inherits(value, c("Date", "POSIXt"))
  if (!inherits(times, c("Date", "POSIXt"))) {
    return(if (!is_date && !is.factor(value) && is.numeric(unclass(value))) as.double(value) else NA)
  }
  if (!is_date && !is.character(value)) {
    return(NA)
  }
  read <- function() {
    if (inherits(times, "Date")) {
      return(as.Date(format(value)))
    }
    as.POSIXct(if (inherits(value, "POSIXt")) value else sub("T", " ", format(value)), attr(times, "tzone")[1] %||% "")
  }
  tryCatch(as.double(read()), error = function(error) NA)
}

# `start` on the clock. It lies a little early, so that rounding cannot move it past its own row.
read_start <- function(given, series, clock) {
  times <- impact_times(series)
  start <- on_scale_of(given, times)
  if (!is_number(start)) {
    kind <- if (inherits(times, c("Date", "POSIXt"))) "date" else if (is.null(series$index)) "row number" else "number"
    abort_argument("start", paste0("one ", kind, ", like the times of the data"), given)
  }
  start <- start - min(diff(sort(unique(clock))), 1) / 100
  if (start <= min(clock) || start > max(clock)) {
    span <- name_times(times[c(which.min(clock), which.max(clock))], series)
    abort("time", "{.arg start} must lie inside the data, after {span[1]} and up to {span[2]}, not at {format(given)}.")
  }
  start
}

series_before <- function(series, is_after, tau, targets) {
  found <- sum(series$age[!is_after] >= tau)
  needed <- max(least_impact_windows, windows_needed(series, tau))
  if (found < needed) {
    abort("rows", "There is too little data before {.arg start}: {found} of the {needed} windows that a fit needs.")
  }
  before <- without_constants(series_part(series, which(!is_after)))
  names <- series$variables[targets]
  unfit <- names[!before$usable[targets] | names %in% names(series$levels)]
  if (length(unfit)) abort("column", "Target{?s} {.field {unfit}} must hold numbers that vary before {.arg start}.")
  before
}

# Positions among the variables: those that the targets have `reached`, themselves included, and the `controls`.
impact_roles <- function(fit, targets) {
  ends <- lapply(fit$edges[c("from", "to")], match, fit$variables)
  reached <- reachable(targets, ends$from, ends$to)
  driven <- driver_reach(fit)
  shares_driver <- rowSums(driven[, colSums(driven[reached, , drop = FALSE]) > 0, drop = FALSE]) > 0
  series <- fit$data
  linked <- setdiff(c(ends$from[ends$to %in% reached], which(shares_driver)), reached)
  linked <- linked[series$usable[linked] & !series$nominal[linked]]
  room <- window_count(series, fit$tau) %/% (windows_per_weight * (fit$tau + 1))
  if (length(linked) > room) {
    values <- function(columns) variable_values(series, series$variables[columns])
    strength <- suppressWarnings(abs(stats::cor(values(linked), values(targets), use = "pairwise.complete.obs")))
    linked <- linked[utils::head(order(-apply(strength, 1, max)), room)]
  }
  list(reached = sort(reached[series$usable[reached]]), controls = sort(linked))
}

# The series of the variables that are reached, with the controls as covariates.
with_controls <- function(series, roles) {
  if (length(roles$controls)) {
    names <- series$variables[roles$controls]
    series$covariates <- cbind(series$covariates, `colnames<-`(variable_values(series, names), names))
  }
  keep_variables(series, which(series$usable) %in% roles$reached)
}

describe_roles <- function(controls, reached) {
  c(
    if (length(controls)) paste0("Controls: ", name_some(controls, 12), ".") else "No variable serves as a control.",
    if (length(reached)) paste0("Not read, since the targets can reach them: ", name_some(reached, 12), ".")
  )
}

# Fits the rows that are not after, and runs each trial on. Gives the effects in the rows that are shown.
run_without <- function(series, is_after, plan, names, level, has_sums = FALSE, is_shown = is_after) {
  before <- series_before(series, is_after, max(plan$lags, 1L), match(names, series$variables))
  fit <- quietly(fit_series(before, plan))
  check_units(fit$model)
  fitted <- unique(series$trial[!is_after])
  trials <- intersect(fitted, series$trial[is_shown])
  if (length(trials) == 0) abort("time", "No trial has rows both before and after {.arg start}.")
  stack_tables(lapply(trials, function(trial) {
    rows <- which(is_shown & series$trial == trial)
    steps <- series$time[rows] - max(series$time[!is_after & series$trial == trial])
    start <- impact_start(fit, match(trial, fitted), series$covariates[rows, , drop = FALSE], steps)
    observed <- variable_values(series, names, rows)
    effects <- trial_effects(fit, start, names, steps, observed, level, has_sums, length(trials) > 1)
    c(effects, list(time = rep(impact_times(series)[rows], length(names)), trial = rep(trial, length(observed))))
  }))
}

# Where the forecast of one of the fit's trials starts, given the `covariates` at some `steps` ahead.
impact_start <- function(fit, trial, covariates, steps) {
  horizon <- max(steps)
  if (horizon > longest_impact) {
    abort("limit", "At most {with_commas(longest_impact)} steps may follow {.arg start}, not {with_commas(horizon)}.")
  }
  check_growth(fit$model, horizon, "the steps after start")
  recent <- last_recording(fit$data, fit$model, trial)
  if (!is.null(recent$calendar$last)) recent$calendar$last <- recent$index[length(recent$index)]
  set <- coded_columns(list(), fit, horizon, "x")
  if (length(fit$model$covariates)) set$covariates[steps, ] <- covariates
  quietly(forecast_start(fit, recent, set))
}

# `observed` is [step, target]. In `is_one_of_many` trials, the weights' part of the sums' errors is told apart.
trial_effects <- function(fit, start, names, steps, observed, level, has_sums, is_one_of_many) {
  model <- fit$model
  targets <- match(names, model$variables)
  as_numbers <- function(variables) list2DF(list(variable = variables, level = integer(length(variables))))
  horizon <- length(start$index)
  cells <- c(outer(steps, horizon * (seq_along(targets) - 1), "+"))
  courses <- run_forecast(fit, start, as_numbers(seq_along(model$variables)), level)
  course <- lapply(courses, function(values) c(matrix(values, horizon)[steps, targets]))
  effect <- c(observed) - course$estimate
  found <- list(
    variable = rep(names, each = length(steps)), observed = c(observed), expected = course$estimate, estimate = effect,
    std_error = course$std_error, conf_low = c(observed) - course$conf_high, conf_high = c(observed) - course$conf_low
  )
  if (!has_sums) {
    return(found)
  }
  sum_variance <- function(model) {
    run_system(
      C_run_on, model, start$series,
      groups = start$groups, start = start$start, known = start$known, outcomes = as_numbers(targets), level = level,
      windows = mean(model$df), residuals = usual_residuals(fit),
      summed = seq_len(horizon * length(targets)) %in% cells[!is.na(effect)]
    )$sum_variance[cells]
  }
  whole <- sum_variance(model)
  model$covariance <- lapply(model$covariance, `*`, 0)
  c(found, list(
    total = stats::ave(replace(effect, is.na(effect), 0), found$variable, FUN = cumsum), total_error = sqrt(whole),
    shared_error = sqrt(if (is_one_of_many) pmax(whole - sum_variance(model), 0) else whole),
    df = rep(model$df[targets], each = length(steps))
  ))
}

total_columns <- function(total, std_error, df, level) {
  limits <- t_interval(total, std_error, t_quantile(df, level))
  list(total = total, total_low = limits$conf_low, total_high = limits$conf_high)
}

# [target, false date]: the mean effects over as many times as follow the true date, or a quarter of those before it.
false_date_effects <- function(series, clock, is_after, plan, names, count) {
  times <- sort(unique(clock[!is_after]))
  span <- max(min(length(unique(clock[is_after])), length(times) %/% 4), 1)
  firsts <- spread_over((length(times) %/% 2 + 1):(length(times) - span + 1), count)
  inputs <- list(series = series, clock = clock, plan = plan[names(plan) != "series"], names = names)
  spans <- lapply(firsts, function(first) times[first + c(0, span - 1)])
  effects <- if (count > 0) map_jobs(spans, false_date_effect, inputs, label = "False dates")
  matrix(as.double(unlist(effects)), length(names))
}

false_date_effect <- function(span, inputs) {
  is_after <- inputs$clock >= span[1]
  is_shown <- is_after & inputs$clock <= span[2]
  tryCatch(
    {
      table <- run_without(inputs$series, is_after, inputs$plan, inputs$names, 0.95, FALSE, is_shown)
      c(tapply(table$estimate, factor(table$variable, inputs$names), mean, na.rm = TRUE))
    },
    cits_error = function(error) rep(NA_real_, length(inputs$names))
  )
}

# The trials' shocks are independent, but all trials share the error of the weights.
summarise_impact <- function(table, false_effects, level) {
  names <- unique(table$variable)
  stack_tables(lapply(seq_along(names), function(i) {
    own <- table[table$variable == names[i], ]
    last <- own[!duplicated(own$trial, fromLast = TRUE), ]
    own <- own[!is.na(own$estimate), ]
    if (nrow(own) == 0) abort("rows", "Target {.field {names[i]}} has no value from {.arg start} on.")
    std_error <- sqrt(sum(last$total_error^2 - last$shared_error^2) + sum(last$shared_error)^2)
    total <- sum(last$total)
    false <- stats::na.omit(false_effects[i, ])
    c(
      list(variable = names[i], observed = mean(own$observed), expected = mean(own$expected)),
      t_interval(total / nrow(own), std_error / nrow(own), t_quantile(last$df[1], level)),
      total_columns(total, std_error, last$df[1], level),
      list(
        p_value = 2 * stats::pt(-abs(total) / max(std_error, .Machine$double.xmin), max(last$df[1], 1)),
        false_dates = length(false), as_large = if (length(false)) mean(abs(false) >= abs(total / nrow(own))) else NA
      )
    )
  }))
}

# The targets before the start, for the plot.
impact_history <- function(series, is_after, names) {
  rows <- which(!is_after & series$trial %in% series$trial[is_after])
  values <- variable_values(series, names, rows)
  list2DF(list(
    variable = rep(names, each = length(rows)), time = rep(impact_times(series)[rows], length(names)),
    observed = c(values)
  ))
}

#' @export
print.cits_impact <- function(x, ...) print_with_note(x, ...)

#' @rdname causal_impact
#' @export
summary.cits_impact <- function(object, ...) {
  check_no_more("summary", ...)
  if (is.null(attr(object, "summary"))) abort("argument", "{.arg object} must come whole from {.fn causal_impact}.")
  structure(attr(object, "summary"), note = attr(object, "note"), class = c("cits_impact_summary", "data.frame"))
}

#' @export
print.cits_impact_summary <- function(x, ...) print_with_note(x, ...)
