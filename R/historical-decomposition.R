#' Each source's contribution at each time
#'
#' Splits every value of a variable into what each source has added to it so far, along every path of the model. The
#' contributions sum to the data.
#'
#' | Source | Is the effect of |
#' |---|---|
#' | A variable | Its own shocks |
#' | A hidden driver | Its estimated course |
#' | `"(shared)"` | What correlated shocks have in common: see [variance_decomposition()] |
#' | `"(nonlinear)"` | What curves, products and links add to the linearised equations |
#' | A covariate | Its distance from its mean in the fit's data. A factor is one source. |
#' | `"(baseline)"` | The mean and the nuisance terms: trends, cycles, steps, seasons and trial baselines |
#' | `"(start)"` | The first values of a trial or after a gap in time, and shocks that missing values hide |
#'
#' `"(start)"` is `NA` where the variable is.
#'
#' @inheritSection variance_decomposition Nonlinear fits
#' @param newdata (data frame, matrix, `ts` or `NULL`) One recording to explain in place of the fit's data, as in
#'   [predict.cits_graph()].
#' @param variables (character, integer or `NULL`) The variables to explain. `NULL` means the fit's `targets`, and in a
#'   plot the first 6. The result has a row per time, variable and source, and at most 20 million.
#' @param level (number or `NULL`) The coverage of intervals for the error of the weights, by the delta method. They
#'   take the drivers' courses as known. `NULL` gives none, which is at least 16 times as fast.
#' @param x,object (`cits_history`) A result.
#' @inheritParams variance_decomposition
#' @return A data frame of class `cits_history`, with `time`, `variable`, `source` and `contribution`. Without an index,
#'   `time` counts rows. Several trials add `trial`, and `level` adds `std_error`, `conf_low` and `conf_high`. A model
#'   that explodes within the data is an error. `plot()` stacks the contributions under the data, both less the baseline
#'   and the start, with trials side by side. `tidy()` gives a plain table with broom's names.
#' @seealso [variance_decomposition()], [root_causes()], `vignette("sources")`
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' lake <- historical_decomposition(fit, variables = "lake", level = 0.95)
#' subset(lake, time == max(time))
#' plot(subset(lake, time > max(time) - 90))
#' @export
historical_decomposition <- function(fit, newdata = NULL, variables = NULL, level = NULL) {
  fit <- check_model(fit)
  if (!is.null(level)) level <- check_level(level)
  targets <- asked_targets(fit, variables)
  fit <- with_linear_model(fit)
  rows <- explained_rows(fit, newdata)
  sources <- history_sources(fit)
  steps <- length(rows$time)
  size <- as.double(steps) * length(sources) * length(targets)
  if (size > most_history_rows) {
    abort(
      "limit", "That is {with_commas(size)} rows. The limit is {with_commas(most_history_rows)}.",
      i = "Name fewer {.arg variables}, or pass fewer rows as {.arg newdata}."
    )
  }
  check_growth(fit$linear, max(rows$series$age) + 1, "nrow(newdata)")
  found <- run_history(fit, rows, targets, if (is.null(level)) 0L else perturbation_count(fit$linear))
  copies <- length(targets) * length(sources)
  columns <- list(
    time = rep(rows$time, copies), variable = rep(rep(fit$model$variables[targets], each = steps), length(sources)),
    source = rep(sources, each = steps * length(targets)), contribution = found$estimate
  )
  if (max(rows$series$trial) > 1) columns <- c(list(trial = rep(rows$series$trial, copies)), columns)
  if (!is.null(level)) {
    columns <- c(columns, t_interval(found$estimate, found$error, perturbation_quantile(fit$linear, level))[-1])
  }
  source_table(columns, "cits_history", note = fit$note, expected = utils::tail(sources, 2))
}

# The table takes 32 bytes a row, and 56 with intervals.
most_history_rows <- 2e7

# The `series` to explain, with each row's `time` and its steps `beyond` the fit's, the drivers' `courses` if they are
# known, and the `fitted` values. The first `leading` rows are the fit's.
explained_rows <- function(fit, newdata, may_continue = FALSE) {
  model <- fit$model
  series <- fit$data
  if (!is.null(newdata)) series <- with_ages(read_newdata(newdata, fit, min(model$depth) + 1, may_continue))
  rows <- list(
    series = series, time = series$index %||% series$source_row %||% seq_along(series$time),
    beyond = pmax(series$time - max(fit$data$time), 0), leading = series$leading %||% 0,
    courses = if (is.null(newdata)) model$drivers$courses
  )
  groups_of <- if (is.null(newdata)) function(model, series) NULL else groups_of_new_rows
  rows$groups <- groups_of(fit$linear, series)
  fitted_by <- function(model, groups) run_system("fitted", model, series, courses = rows$courses, groups = groups)
  rows$fitted <- fitted_by(model, groups_of(model, series))
  if (!is_linear(model)) rows$nonlinear <- rows$fitted - fitted_by(fit$linear, rows$groups)
  rows
}

has_shared_shocks <- function(model) any(model$shocks[lower.tri(model$shocks)] != 0)

# In the order of src/system/sources.h.
history_sources <- function(fit) {
  c(
    fit$model$variables, driver_names(fit),
    other_sources(fit, c("shared", "nonlinear")[c(has_shared_shocks(fit$linear), !is_linear(fit$model))]),
    unique(covariate_names(fit$model$covariates)), other_sources(fit, c("baseline", "start"))
  )
}

# The `estimate` and its `error`, as [row, target, source].
run_history <- function(fit, rows, targets, draws = 0L) {
  found <- model_history(fit$linear, fit, rows, targets, draws)
  sensed <- match(unlist(fit$model$sensor_groups), fit$model$variables)
  if (any(targets %in% sensed)) through_sensors(found, fit, rows, targets, sensed, draws) else found
}

# Behind noisy sensors, what all shocks add to the readings is shared out again by the true values' equations. What that
# leaves goes to the start.
through_sensors <- function(found, fit, rows, targets, sensed, draws) {
  steps <- length(rows$time)
  sources <- length(found$estimate) / steps / length(targets)
  is_shock <- seq_len(sources) <= length(fit$model$variables) + has_shared_shocks(fit$linear)
  moves <- array(model_history(fit$linear, fit, rows, sensed)$estimate, c(steps, length(sensed), sources))
  rows$series$values[, sensed] <- rowSums(moves[, , is_shock, drop = FALSE], dims = 2) +
    rep(fit$model$centre[sensed], each = steps)
  true <- quietly(with_linear_model(replace(fit, "model", list(true_model(fit$model)))))$linear
  true$shocks <- fit$linear$shocks
  rows$groups <- rows$groups %||% if (!is.null(true$groups)) group_values(true, rows$series)
  if (!is.null(rows$groups)) rows$groups[, sensed] <- 0
  again <- model_history(true, fit, rows, targets, draws)
  is_replaced <- rep(outer(targets %in% sensed, is_shock, "&"), each = steps)
  whole <- rowSums(matrix(found$estimate, ncol = sources))
  found <- Map(function(old, new) if (length(old)) ifelse(is_replaced, new, old), found, again)
  parts <- matrix(found$estimate, ncol = sources)
  replace(found, "estimate", list(c(parts[, -sources], whole - rowSums(parts[, -sources, drop = FALSE]))))
}

model_history <- function(model, fit, rows, targets, draws = 0L) {
  inputs <- covariate_names(model$covariates)
  found <- run_perturbed(
    "history", model, rows$series,
    groups = rows$groups, courses = rows$courses, nonlinear = rows$nonlinear, targets = targets, draws = draws,
    own_part = if (has_shared_shocks(model)) split_shocks(model$shocks)$own_part,
    inputs = length(unique(inputs)), input = match(inputs, unique(inputs)),
    covariate_means = if (length(inputs)) colMeans(fit$data$covariates, na.rm = TRUE) else numeric()
  )
  lapply(found, function(values) if (anyNA(values)) replace(values, is.na(values), NA) else values)
}

#' @rdname historical_decomposition
#' @export
print.cits_history <- function(x, n = 30, ...) print_sources(x, n, ...)

#' @rdname historical_decomposition
#' @method tidy cits_history
#' @export
tidy.cits_history <- function(x, ...) tidy_sources(x, ...)
