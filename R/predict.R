#' Forecast from a fit
#'
#' Runs a fit's model on from the end of its data, or of `newdata`. Trends, cycles, seasons and hidden drivers are
#' carried on, and so is the time index. Of several trials, the last is continued. A value that stands far out from its
#' neighbours, as a typo does, counts as missing, with a message.
#'
#' The intervals allow for later shocks at their recent size, for a trend that wanders on, for the error of the weights,
#' and for what is unknown about hidden drivers and missing recent values. A nonlinear fit, or one with categories, is
#' forecast by simulating 4,096 paths, with the same result at every call. A category's rows give probabilities.
#'
#' @section Bounds:
#' Forecasts and draws keep to what the data plainly does. A variable that was never negative stays so. A floor or
#' ceiling that it keeps returning to holds, and so does 1 or 100 if it comes close but never beyond. Where it is
#' always at its least at some time of a cycle, as a shop's sales on Sundays, it stays there. A barely explosive model
#' is damped until a disturbance grows at most fivefold within the horizon.
#'
#' @param object (`cits_graph`) A result of [cits()]. For `autoplot()`, a forecast.
#' @param newdata (data frame, matrix, `ts` or `NULL`) One recording to forecast from, with the fit's variables and
#'   covariates. Its times place it on the fit's clock. Without any, it starts where its first rows occur in the fit's
#'   data, or else follows that data. After a fit to several trials it is a new trial.
#' @param horizon (integer) How many steps to forecast, up to 100,000.
#' @param intervene (named list, data frame or `NULL`) The values that some variables are set to: one for all steps, or
#'   one per step. `NA` leaves a step to the model. Give the covariates' later values here too: without them, each
#'   stays at its last. Where an open same-step link changes the result, it spans both directions.
#' @param level (number) The intervals' coverage.
#' @param x (`cits_forecast`) A forecast.
#' @param variables (character or `NULL`) The variables to plot. `NULL` means the first 12.
#' @param actual (data frame, matrix or `NULL`) What then happened, with a row per step, to be drawn as points.
#' @param ... For `predict()`, nothing. `plot()` passes them to `autoplot()`.
#' @return A data frame of class `cits_forecast`, with `variable`, `step`, `time`, `estimate`, `std_error`, `conf_low`
#'   and `conf_high`. Without an index, `time` counts rows. Constant columns are left out. A model that clearly explodes
#'   within the horizon is an error. `plot()` draws the forecast after the latest data.
#' @seealso [causal_effect()], [simulate.cits_graph()], and [fitted.cits_graph()] for predictions within the data
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' predict(fit, horizon = 2)
#' plot(predict(fit, horizon = 14, intervene = list(rain = 0)))
#' @importFrom stats predict
#' @export
predict.cits_graph <- function(object, newdata = NULL, horizon = 1, intervene = NULL, level = 0.95, ...) {
  fit <- runnable(check_model(object))
  check_no_more("predict", ...)
  horizon <- check_count(horizon, 1, 1e5)
  level <- check_level(level)
  check_output_size(30 * length(fit$model$variables), horizon, i = "Use a shorter {.arg horizon}.")
  series <- if (is.null(newdata)) fit$data else read_newdata(newdata, fit, max(fit$model$depth))
  recent <- without_typos(last_recording(series, fit$model), fit, is_new = !is.null(newdata))
  model <- without_slight_growth(fit$model, fit$data, allowed_growth^(1 / horizon), utils::tail(recent$values, 12))
  fit$model <- model
  set <- read_interventions(intervene, fit, horizon)
  check_growth(model, horizon, "horizon", which(colSums(is.na(set$values)) == 0))

  start <- forecast_start(fit, recent, set)
  shown <- outcomes(fit)
  found <- run_forecast(fit, start, shown, level)
  moved <- model$variables[colSums(!is.na(set$values)) > 0]
  sensed <- unlist(model$sensor_groups)
  free <- if (length(moved)) free_pairs(fit)
  if (!is.null(free)) {
    free[model$variables %in% sensed, ] <- FALSE
    found <- span_readings(found, run_forecast(fit, start, shown, level, free))
  }
  if (any(moved %in% sensed)) found <- with_true_effects(found, fit, recent, set, shown)
  step <- rep(seq_len(horizon), nrow(shown))
  columns <- list(variable = rep(shown$name, each = horizon), step = step, time = start$index[step])
  structure(
    list2DF(c(columns, found[interval_columns])),
    class = c("cits_forecast", "data.frame"),
    note = c(recent$note, if (any(found$differs)) note_open_links(fit, moved)),
    about = paste0(100 * level, "% intervals"), history = recent_outcomes(fit, recent, shown, horizon)
  )
}

# Behind noisy sensors the readings' equations give the best forecast, and the true values' what a move adds to it.
with_true_effects <- function(found, fit, recent, set, shown) {
  forecast <- function(model, values) {
    fit$model <- model
    start <- quietly(forecast_start(fit, recent, replace(set, "values", list(values))))
    start$low[] <- -Inf
    start$high[] <- Inf
    run_forecast(fit, start, shown, 0.5)$estimate
  }
  unmoved <- forecast(fit$model, NA * set$values)
  is_number <- shown$level == 0
  courses <- NA * set$values
  courses[, shown$variable[is_number]] <- matrix(unmoved, nrow(courses))[, is_number]
  true <- true_model(fit$model)
  shift <- unmoved + forecast(true, set$values) - forecast(true, courses + 0 * set$values) - found$estimate
  is_sensed <- true$variables[shown$variable] %in% unlist(fit$model$sensor_groups)
  map_interval(found, `+`, shift * rep(is_sensed, each = nrow(courses)))
}

# The `values` and `covariates` that are set, a row per step, and NA elsewhere.
read_interventions <- function(intervene, fit, horizon) {
  model <- fit$model
  columns <- as.list(if (is.matrix(intervene)) as.data.frame(intervene) else if (!is.function(intervene)) intervene)
  names <- names(columns)
  if (length(intervene) && (is.null(names) || !all(nzchar(names)) || anyDuplicated(names))) {
    abort_argument("intervene", "a list with one name per variable", intervene)
  }
  variables <- setdiff(names, c(model$covariates, covariate_names(model$covariates)))
  if (length(variables)) model_positions(variables, fit, "intervene")
  for (name in names) {
    if (!is.atomic(columns[[name]]) || !length(columns[[name]]) %in% c(1, horizon)) {
      expected <- paste("one value, or one for each of", counted(horizon, "step"))
      abort_argument(paste0("intervene$", name), expected, columns[[name]])
    }
  }
  coded_columns(lapply(columns, rep, length.out = horizon), fit, horizon, "intervene")
}

# Each outcome's steps in turn. With `free`, the variables that are set move those that share their shocks.
run_forecast <- function(fit, start, shown, level, free = NULL) {
  model <- fit$model
  check_units(model)
  found <- run_system(
    "run_on", model, start$series,
    groups = start$groups, start = start$start, known = start$known, outcomes = shown, level = level, free = free,
    windows = mean(model$df), residuals = if (!is_linear(model)) usual_residuals(fit), low = start$low,
    high = start$high
  )
  horizon <- length(start$index)
  ahead <- function(values) c(values[start$known + seq_len(horizon), shown$variable])
  if (is_linear(model)) {
    found <- t_interval(found$mean, sqrt(found$variance), rep(t_quantile(model$df, level), each = horizon))
  } else {
    found <- list(estimate = found$mean, std_error = sqrt(found$variance), conf_low = found$low, conf_high = found$high)
  }
  is_number <- is.na(ahead(start$series$values)) & rep(shown$level == 0, each = horizon)
  low <- ifelse(is_number, ahead(start$low), -Inf)
  high <- ifelse(is_number, ahead(start$high), Inf)
  scale <- c(start$scale[, shown$variable]) * (low < high)
  found$std_error <- scale * found$std_error
  map_interval(found, function(values) pmin(pmax(found$estimate + scale * (values - found$estimate), low), high))
}

# The data that a plot shows before the forecast.
recent_outcomes <- function(fit, recent, shown, horizon) {
  rows <- utils::tail(seq_along(recent$time), max(40, 3 * horizon))
  values <- Map(function(j, level) {
    column <- recent$values[rows, j]
    if (level == 0) column else as.double(column == fit$model$families$levels[[j]][level])
  }, shown$variable, shown$level)
  time <- (recent$index %||% recent$row)[rep(rows, nrow(shown))]
  list2DF(list(variable = rep(shown$name, each = length(rows)), time = time, estimate = unlist(values)))
}

#' @export
print.cits_forecast <- function(x, ...) print_with_note(x, ...)
