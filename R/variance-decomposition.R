#' Each source's share of a forecast error
#'
#' Splits the variance of a variable's forecast error among the shocks that cause it: its own, those of the other
#' variables, and those of hidden drivers. A source's share counts every path from it, direct or not. Step 1 is the
#' error of a forecast one step ahead. Covariates, trends and the drivers' past count as known, and have no share.
#'
#' @section Shared shocks:
#' A same-step edge with a direction passes its source's shock on. Where shocks correlate and nothing says why, as
#' across an open link, each is split into a part of its own and a part that goes to the source `"(shared)"`. Two shocks
#' with a correlation of `r` each share `abs(r)` of their variance, as if they had a common cause. The order of the
#' columns plays no part. To give that share to the variables, say which comes first with `order` in [cits()]. With
#' every edge required and a full `order`, the shares are those of a recursive VAR, under the fit's row weights if it
#' has any.
#'
#' @section Nonlinear fits:
#' They are linearised, and a message names the equations: each source acts by its mean slope over the data. A category
#' counts as the number of its level. One with more than two levels and no order has no slope, and is an error.
#'
#' @section Intervals:
#' The weights and the shocks' variances are perturbed by their errors, from 200 times for three variables to 16 times
#' for 40 or more. The result is the same at every call. Intervals are symmetric about the estimate's square root.
#'
#' @param fit (`cits_graph`) A result of [cits()].
#' @param horizon (integer) The last step, up to 1,000.
#' @param to (character, integer or `NULL`) The variables to explain. `NULL` means the fit's `targets`.
#' @param level (number) The intervals' coverage.
#' @param x,object (`cits_variance`) A result.
#' @param variables (character or `NULL`) The variables to plot. `NULL` means the first 12.
#' @param n (integer) The most rows to print.
#' @param ... `plot()` passes them to `autoplot()`, and `print()` to that of a data frame.
#' @return A data frame of class `cits_variance`, with `from`, `to`, `step`, `estimate`, `std_error`, `conf_low` and
#'   `conf_high`. A target's shares at a step sum to 1. A model that explodes within the horizon is an error. `plot()`
#'   stacks the shares, with the smallest of many sources as one. `tidy()` gives a plain table with broom's names.
#' @seealso [historical_decomposition()], [causal_effect()], `vignette("sources")`
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' subset(variance_decomposition(fit, to = "lake"), step == 10)
#' plot(variance_decomposition(fit))
#' @export
variance_decomposition <- function(fit, horizon = 10, to = NULL, level = 0.95) {
  fit <- check_model(fit)
  steps <- check_count(horizon, 1, 1000)
  level <- check_level(level)
  targets <- asked_targets(fit, to)
  fit <- with_linear_model(replace(fit, "model", list(true_model(fit$model))))
  model <- fit$linear
  sources <- c(model$variables, driver_names(fit))
  check_output_size(7 * steps * length(sources), length(targets), i = "Name fewer variables in {.arg to}.")
  check_growth(model, steps, "horizon")
  covariance <- diag(0, length(sources))
  is_variable <- seq_along(sources) <= length(model$variables)
  covariance[is_variable, is_variable] <- model$shocks
  covariance[!is_variable, !is_variable] <- as.double(model$drivers$innovation)
  parts <- split_shocks(covariance)
  if (ncol(parts$shared)) sources <- c(sources, other_sources(fit, "shared"))
  found <- run_perturbed(
    "variance_shares", model,
    own = parts$own, shared = parts$shared, steps = steps, targets = targets
  )
  labels <- list(
    from = rep(sources, each = steps * length(targets)),
    to = rep(rep(model$variables[targets], each = steps), length(sources)),
    step = rep_len(seq_len(steps), length(found$estimate))
  )
  source_table(
    c(labels, square_interval(found$estimate, found$error, perturbation_quantile(model, level), 1)), "cits_variance",
    note = fit$note, about = paste0("Shares of the forecast error's variance; ", 100 * level, "% intervals")
  )
}

#' @rdname variance_decomposition
#' @export
print.cits_variance <- function(x, n = 30, ...) print_sources(x, n, ...)

#' @rdname variance_decomposition
#' @method tidy cits_variance
#' @export
tidy.cits_variance <- function(x, ...) tidy_sources(x, ...)
