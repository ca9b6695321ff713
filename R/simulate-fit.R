#' Draw new series from a fit
#'
#' Runs a fit's model with new shocks.
#'
#' A [cits()] fit keeps its trials, covariates, trends and seasons, and each trial starts from the state of its first
#' rows. Hidden drivers take new courses. The shocks of a linear fit to measurements are normal. Otherwise they are
#' resampled from the residuals, without those of glitches. Counts stay counts and categories keep their levels. Beyond
#' the data's rows the last trial goes on, and the covariates repeat.
#'
#' A [tensor_graph()] draws symbols from its tensors. A context that the data never showed loses its weakest inputs
#' until it is one that did occur.
#'
#' @param object (`cits_graph`) A result of [cits()] or [tensor_graph()].
#' @param nsim (integer) How many data sets to simulate.
#' @param seed (integer or `NULL`) Passed to [set.seed()].
#' @param n (integer) Rows per data set.
#' @param ... Nothing.
#' @return A data frame without missing values, or a list of them if `nsim` is above 1. It has a column per variable
#'   that varies, and a column `trial` if a [cits()] fit had several. A model that explodes within `n` rows is an error.
#' @examples
#' fit <- cits(simulate_series("linear_2"), tau = 1)
#' drawn <- simulate(fit, seed = 1)
#' head(drawn)
#' update(fit, x = drawn)
#' @importFrom stats simulate
#' @export
simulate.cits_graph <- function(object, nsim = 1, seed = NULL, n = object$sample$rows, ...) {
  object <- check_graph(object)
  if (is.null(object$mechanisms)) object <- runnable(check_model(object), draws = TRUE)
  check_no_more("simulate", ...)
  nsim <- check_count(nsim)
  n <- check_count(n)
  if (!is.null(seed)) set.seed(check_count(seed, -2e9, 2e9))
  draws <- if (is.null(object$mechanisms)) {
    draw_from_model(object, nsim, n)
  } else {
    draw <- tensor_sampler(object, nsim, n)
    replicate(nsim, draw(), simplify = FALSE)
  }
  if (nsim == 1) draws[[1]] else draws
}

# The first `n` rows of the fit's series, which goes on where it is shorter.
stretched_series <- function(fit, n) {
  rows <- seq_len(n)
  cycled <- (rows - 1) %% length(fit$data$time) + 1
  series <- extend_series(fit$data, max(n - length(fit$data$time), 1))
  with_ages(list(
    values = fit$data$values[cycled, , drop = FALSE], trial = series$trial[rows], time = series$time[rows],
    covariates = if (length(fit$model$covariates)) fill_covariates(fit$data$covariates[cycled, , drop = FALSE], fit),
    clock = lapply(series$clock, `[`, rows), origin = series$origin[rows],
    courses = fit$model$drivers$courses[cycled, , drop = FALSE]
  ))
}

draw_from_model <- function(fit, nsim, n) {
  model <- fit$model
  names <- model$variables
  check_output_size(as.double(n) * nsim, length(names))
  check_output_size(as.double(n), 8 * length(names))
  check_units(model)
  series <- stretched_series(fit, n)
  check_growth(model, max(tabulate(series$trial)), "n")
  is_normal <- is_linear(model) && all(model$families$family == "normal")
  drawn <- run_system(
    C_draw, model, series,
    courses = series$courses, count = nsim, seed = sample.int(.Machine$integer.max, 1),
    residuals = if (!is_normal) usual_residuals(fit)
  )
  is_nominal <- fit$data$nominal[fit$data$usable]
  lapply(seq_len(nsim), function(draw) {
    columns <- lapply(seq_along(names), function(j) {
      as_variable(drawn[, j, draw], model$families$levels[[j]], level_labels(fit, j), is_nominal[j])
    })
    if (max(series$trial) > 1) columns <- c(columns, list(series$trial))
    list2DF(stats::setNames(columns, make.unique(c(names, "trial"))[seq_along(columns)]))
  })
}

as_variable <- function(values, levels, labels, is_nominal) {
  if (is.null(labels)) values else factor(values, levels, labels, ordered = length(labels) > 2 && !is_nominal)
}
