# Effects that an outside instrument identifies, as in a proxy SVAR. docs/answers.md has the formulas.

# A covariate's news is what so many of its own lags leave.
instrument_lags <- 4

# What spanned_effects() gives, for one move along the shocks that go with the instrument, and its `strength`.
instrumented_effects <- function(fit, query, instrument, level) {
  column <- check_instrument(instrument, fit, query)
  fit <- with_linear_model(fit)
  model <- fit$linear
  check_growth(model, query$steps - 1, "horizon")
  from <- query$moves$column
  count <- length(model$variables)
  at_once <- matrix(unit_responses(model, seq_len(count), 1L), count)
  moments <- instrument_moments(fit, column, at_once)
  watched <- c(from, query$outcomes$variable)
  paths <- proxy_paths(unit_responses(model, watched, query$steps), moments$mean, at_once[from, ], query)
  query$moves[c("before", "after")] <- list(NA_real_, 1)
  request <- replace(query, c("sustained", "impulse", "windows"), list(FALSE, paths$impulse, mean(model$df)))
  dynamics <- do.call(run_system, c(list("effects", model), request))$variance
  found <- anderson_rubin(paths$gradient, at_once[from, ], moments, dynamics, t_quantile(moments$rows - 1, level))
  times <- query$moves$times
  found <- map_interval(replace(found, "std_error", list(abs(times) * found$std_error)), `*`, times)
  if (times < 0) found[c("conf_low", "conf_high")] <- found[c("conf_high", "conf_low")]
  name <- c(model$variables, model$covariates)[column]
  note <- c(fit$note, note_strength(name, query$moves$name, found$strength, all(is.finite(found$conf_low))))
  c(found, list(if_first = found$estimate, if_last = found$estimate, note = note))
}

check_instrument <- function(instrument, fit, query) {
  column <- source_positions(instrument, fit, "instrument")
  moved <- query$moves$column
  numbers <- which(!fit$model$variables %in% names(fit$data$levels))
  if (length(moved) != 1 || !moved %in% numbers) {
    abort("argument", "With an {.arg instrument}, {.arg from} must name one variable that is a number.")
  }
  if (length(column) != 1 || column %in% c(moved, query$outcomes$variable)) {
    abort("argument", "{.arg instrument} must name one variable or covariate, other than {.arg from} and {.arg to}.")
  }
  if (length(query$via) || query$ratio || any(query$outcomes$level > 0)) {
    abort("argument", "An {.arg instrument} gives no {.arg via}, no {.arg ratio} and no effect on a category.")
  }
  column
}

# [step and watched variable, shock]: the responses to a shock of 1 in each equation.
unit_responses <- function(model, watched, steps) {
  count <- length(model$variables)
  found <- run_system(
    "effects", model,
    moves = list(column = seq_len(count), before = rep(NA_real_, count), after = rep(1, count)),
    outcomes = list(variable = watched, level = integer(length(watched))), via = integer(), steps = steps,
    sustained = FALSE, cumulative = FALSE, ratio = FALSE, windows = mean(model$df), skips_variance = TRUE
  )
  matrix(found$last, ncol = count)
}

# The `mean` of the instrument's news times each equation's shock, with its sandwich `covariance`. `at_once` turns
# shocks into the variables' news. The instrument itself stays on its course.
instrument_moments <- function(fit, column, at_once) {
  model <- fit$linear
  count <- length(model$variables)
  shocks <- without_glitches(
    fit$data$values[, fit$data$active, drop = FALSE] - model_values(model, fit$data, 0 * model$drivers$courses), model
  )
  if (column > count) {
    news <- covariate_news(fit$data, column - count)
    now <- which(weight_keys(model) == weight_key(model, column, model$terms$target, 0))
    shocks <- shocks + outer(news, replace(numeric(count), model$terms$target[now], model$terms$estimate[now]))
  }
  surprises <- tcrossprod(shocks, at_once)
  if (column <= count) {
    news <- surprises[, column]
    surprises[, column] <- 0
  }
  rows <- which(stats::complete.cases(surprises, news))
  if (length(rows) < 10) abort("model", "Fewer than 10 rows have the {.arg instrument} and every variable's shock.")
  centred <- scale(surprises[rows, , drop = FALSE], scale = FALSE)
  products <- (news[rows] - mean(news[rows])) * t(solve(at_once, t(centred)))
  list(mean = colMeans(products), covariance = stats::cov(products) / length(rows), rows = length(rows))
}

covariate_news <- function(series, covariate) {
  values <- series$covariates[, covariate]
  past <- outer(seq_along(values), seq_len(instrument_lags), function(row, lag) values[row - pmin(lag, series$age)])
  past[is.na(past)] <- mean(values, na.rm = TRUE)
  known <- series$age > 0 & !is.na(values)
  replace(values * NA, known, stats::lm.fit(cbind(1, past[known, ]), values[known])$residuals)
}

# Each effect is its row of `gradient` times the moments, over `first_stage` times the moments. The first steps of
# `responses` are the source's own. `impulse` has the [variable, step] shocks that make the move.
proxy_paths <- function(responses, moments, first_stage, query) {
  steps <- query$steps
  own <- responses[seq_len(steps), , drop = FALSE]
  impact <- moments / sum(first_stage * moments)
  over_time <- function(path) stats::toeplitz(c(path)) * lower.tri(diag(steps), diag = TRUE)
  own_path <- over_time(own %*% impact)
  pushes <- if (query$sustained) forwardsolve(own_path, rep(1, steps)) else seq_len(steps) == 1
  pushed <- over_time(pushes)
  # Other moments would take other pushes to hold the source.
  other_pushes <- if (query$sustained) forwardsolve(own_path, own)
  summed <- if (query$cumulative) over_time(rep(1, steps))
  gradients <- lapply(seq_len(nrow(responses) / steps - 1), function(outcome) {
    gradient <- pushed %*% responses[outcome * steps + seq_len(steps), , drop = FALSE]
    if (query$sustained) {
      effect <- gradient %*% impact
      gradient <- gradient - over_time(effect) %*% other_pushes + effect %*% first_stage
    }
    if (query$cumulative) summed %*% gradient else gradient
  })
  list(gradient = do.call(rbind, gradients), impulse = outer(impact, pushes))
}

# The effects that a test of `numerator = effect * denominator` keeps. `dynamics` is the variance that the lagged
# weights add. Where the denominator may be 0, that is every number, or nearly.
anderson_rubin <- function(gradient, first_stage, moments, dynamics, quantile) {
  denominator <- sum(first_stage * moments$mean)
  estimate <- c(gradient %*% moments$mean) / denominator
  error <- (gradient - outer(estimate, first_stage)) / denominator
  weighted <- error %*% moments$covariance
  variance <- pmax(rowSums(weighted * error), 0) + dynamics
  strength <- denominator^2 / c(first_stage %*% moments$covariance %*% first_stage)
  curvature <- 1 - quantile^2 / strength
  tilt <- quantile^2 * c(weighted %*% first_stage) / denominator
  is_bounded <- isTRUE(curvature > 0)
  reach <- if (is_bounded) sqrt(tilt^2 + curvature * quantile^2 * variance) / curvature else Inf
  centre <- if (is_bounded) estimate - tilt / curvature else numeric(length(estimate))
  list(
    estimate = estimate, std_error = sqrt(variance), conf_low = centre - reach, conf_high = centre + reach,
    strength = strength
  )
}

note_strength <- function(instrument, from, strength, is_bounded) {
  sentence <- paste0("Identified by ", instrument, ", whose first-stage F for ", from, " is ", signif(strength, 3), ".")
  if (is_bounded) sentence else note_result("instrument", paste(sentence, "That is too weak to bound the effect."))
}
