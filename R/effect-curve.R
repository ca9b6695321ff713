#' An exposure-response curve
#'
#' The effect of setting `from` to each value for one step, in place of `reference`, summed over that step and the
#' `horizon` after it. It is a line unless the fit has found a clear curve. An exposure such as the weather is best
#' fitted as a covariate.
#'
#' The intervals are those of [causal_effect()]. Beyond the values that `from` took, a variable's curve keeps its mean
#' slope and a covariate's its last, which the data cannot check. Such rows are marked `outside`, and a message says so.
#'
#' @inheritParams causal_effect
#' @param from (string or integer) The exposure: one variable or covariate that is a number.
#' @param to (character, integer or `NULL`) The responses. `NULL` means the fit's other `targets`.
#' @param at (numeric or `NULL`) Up to 1,000 values of `from`. `NULL` means 25 over its range.
#' @param reference (number or `NULL`) The value that they are compared with. `NULL` means the median.
#' @param horizon (integer) The last step of the sum, up to 1,000.
#' @param ratio (logical) Give the ratio of the two sums, as for a relative risk. `to` may not be negative, and
#'   `std_error` is that of the logarithm.
#' @param sustained (logical) Hold `from` at each value throughout, and give the effect at step `horizon`. With `ratio`,
#'   that is the cumulative relative risk of a distributed lag model.
#' @param x,object (`cits_curve`) A result.
#' @return A data frame of class `cits_curve`, with `from`, `to`, `value`, `estimate`, `std_error`, `conf_low`,
#'   `conf_high` and `outside`. `plot()` draws each curve with its band.
#' @examples
#' fit <- cits(simulate_series("nonlinear_1"), tau = 1)
#' plot(effect_curve(fit, "X1", "X3", horizon = 1))
#' @export
effect_curve <- function(fit, from, to = NULL, at = NULL, reference = NULL, horizon = 0, ratio = FALSE, level = 0.95,
                         sustained = FALSE) {
  fit <- runnable(check_model(fit))
  ends <- effect_ends(fit, from, to, NULL)
  name <- c(fit$model$variables, fit$model$covariates)[ends$from]
  if (length(name) != 1 || name %in% names(fit$data$levels)) {
    abort("argument", "{.arg from} must name one number.", i = "For a category, use {.fn causal_effect}.")
  }
  seen <- stats::na.omit(cbind(fit$data$values[, fit$data$active], fit$data$covariates)[, ends$from])
  families <- fit$model$families
  if (ends$from <= length(families$low)) {
    seen <- seen[seen >= families$low[ends$from] & seen <= families$high[ends$from]]
  }
  at <- exposures(at, seen)
  reference <- reference %||% stats::median(seen)
  if (!is_number(reference)) abort_argument("reference", "a number", reference)
  is_line <- is_linear(fit$model) && !check_flag(ratio)
  moves <- if (is_line) list(NA_real_, 1, at - reference) else list(as.double(reference), at, 1)
  query <- list(
    moves = data.frame(column = ends$from, before = moves[[1]], after = moves[[2]], times = moves[[3]]),
    outcomes = outcomes(fit, if (is.null(to)) setdiff(ends$to, ends$from) else ends$to), via = integer(),
    steps = check_count(horizon, 0, 1000) + 1L, sustained = check_flag(sustained), cumulative = !sustained,
    ratio = check_flag(ratio)
  )
  if (nrow(query$outcomes) == 0) abort("argument", "The fit has no other target for {.arg to}.")
  found <- spanned_effects(fit, query, check_level(level))
  last <- query$steps * c(t(matrix(seq_len(nrow(query$outcomes) * length(at)), ncol = length(at))))
  is_outside <- at < min(seen) | at > max(seen) | reference < min(seen) | reference > max(seen)
  structure(
    data.frame(
      from = name, to = rep(query$outcomes$name, each = length(at)), value = at,
      lapply(found[interval_columns], `[`, last), outside = is_outside
    ),
    class = c("cits_curve", "data.frame"), note = c(found$note, if (any(is_outside)) note_outside(name, seen)),
    about = describe_curve(query, reference, level), range = range(seen), ratio = if (ratio) TRUE
  )
}

exposures <- function(at, seen) {
  if (is.null(at)) {
    return(if (length(unique(seen)) <= 25) sort(unique(seen)) else seq(min(seen), max(seen), length.out = 25))
  }
  if (!is.numeric(at) || !length(at) %in% 1:1000 || !all(is.finite(at))) abort_argument("at", "up to 1,000 numbers", at)
  as.double(at)
}

note_outside <- function(name, seen) {
  note_result(
    "range", paste(name, "only ran from", signif(min(seen), 4), "to", signif(max(seen), 4), "in the data."),
    "Beyond that the curve goes on as a line, and its interval does not allow for a bend."
  )
}

describe_curve <- function(query, reference, level) {
  span <- if (query$sustained) ", held from step 0 to" else ", summed over steps 0 to"
  paste0(
    if (query$ratio) "Ratio to " else "Against ", format(reference, digits = 4),
    if (query$steps > 1) paste(span, query$steps - 1), "; ", 100 * level, "% intervals"
  )
}

#' @export
print.cits_curve <- function(x, ...) print_with_note(x, ...)
