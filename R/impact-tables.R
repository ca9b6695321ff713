# The tables that causal_impact() returns, from each target's study.

# The effect in some of a study's sums, given the same sums of the data.
sum_effects <- function(study, sums, observed, level) {
  t_interval(observed - sums$mean, study$widening * sqrt(sums$variance), t_quantile(study$df, level))
}

# The means of `count` rows each. The course and its limits stay within the target's bounds.
mean_effects <- function(study, sums, observed, count, level) {
  found <- t_interval(sums$mean / count, study$widening * sqrt(sums$variance) / count, t_quantile(study$df, level))
  course <- map_interval(found, function(values) pmin(pmax(values, study$bounds[1]), study$bounds[2]))
  observed <- observed / count
  list(
    observed = observed, expected = course$estimate, estimate = observed - course$estimate,
    std_error = course$std_error, conf_low = observed - course$conf_high, conf_high = observed - course$conf_low
  )
}

total_columns <- function(found) list(total = found$estimate, total_low = found$conf_low, total_high = found$conf_high)

summed_values <- function(study) replace(study$values[, 1], !study$is_summed, 0)

row_effects <- function(study, series, level) {
  running <- stats::ave(summed_values(study), series$trial, FUN = cumsum)
  columns <- c(
    list(time = series$times), series$keys, mean_effects(study, study$rows, study$values[, 1], 1, level),
    total_columns(sum_effects(study, study$running, running, level))
  )
  take_rows(columns, which(series$lead >= 0))
}

step_effects <- function(study, series, level) {
  since <- seq_along(study$by_step$mean) - 1L
  by_step <- function(values) c(tapply(values, factor(series$lead, since), sum, default = 0), use.names = FALSE)
  trials <- by_step(+study$is_summed)
  found <- mean_effects(study, study$by_step, by_step(summed_values(study)), trials, level)
  take_rows(c(list(since = since, trials = trials), found), which(trials > 0))
}

overall_effect <- function(study, level) {
  rows <- sum(study$is_summed)
  found <- mean_effects(study, study$total, sum(summed_values(study)), rows, level)
  has_size <- study$bounds[1] >= 0 && found$expected > 0
  percent <- function(effect) if (has_size) 100 * effect / max(found$observed - effect, 0) else NA_real_
  false <- study$false_effects
  c(found, total_columns(map_interval(found, `*`, rows)), list(
    percent = percent(found$estimate), percent_low = percent(found$conf_low), percent_high = percent(found$conf_high),
    p_value = 2 * stats::pt(-abs(found$estimate) / max(found$std_error, .Machine$double.xmin), study$df),
    false_dates = length(false), as_large = if (length(false)) mean(abs(false) >= abs(found$estimate)) else NA
  ))
}

# The data before the start, with each row's forecast from the controls and the rows before it.
impact_history <- function(study, series) {
  rows <- which(series$lead < 0 & series$trial %in% series$trial[series$lead >= 0])
  take_rows(
    list(time = series$times, since = series$lead, observed = study$values[, 1], expected = study$rows$mean), rows
  )
}

control_weights <- function(study) {
  names <- colnames(study$values)[-1]
  list(control = names, weight = study$weights[seq_along(names)])
}

impact_result <- function(studies, series, period, level) {
  studies <- lapply(studies, function(study) c(study, list(bounds = plain_bounds(study$values[, 1]))))
  stacked <- function(table_of, ...) {
    stack_tables(Map(function(study, name) {
      table <- table_of(study, ...)
      c(list(variable = rep(name, length(table[[1]]))), table)
    }, studies, names(studies)))
  }
  weights <- stacked(control_weights)
  left_out <- unlist(unname(lapply(studies, `[[`, "left_out")))
  left_out <- unique(list2DF(list(column = as.character(names(left_out)), reason = as.character(left_out))))
  structure(
    stacked(row_effects, series, level),
    class = c("cits_impact", "data.frame"), controls = unique(weights$control), weights = weights, left_out = left_out,
    history = stacked(impact_history, series), summary = stacked(overall_effect, level),
    by_step = stacked(step_effects, series, level), is_staggered = period$is_staggered,
    about = paste0(100 * level, "% intervals"),
    note = c(describe_controls(weights, left_out, series, period), unique(unlist(lapply(studies, `[[`, "note"))))
  )
}

describe_controls <- function(weights, left_out, series, period) {
  covariates <- unique(covariate_names(setdiff(colnames(series$covariates), left_out$column)))
  names <- weights$control
  if (!anyDuplicated(names)) names <- paste0(names, " (", signif(weights$weight, 2), ")", recycle0 = TRUE)
  columns <- split(left_out$column, left_out$reason)
  lines <- c(
    named_line("Controls", unique(names[order(-abs(weights$weight))])), named_line("Covariates", covariates),
    if (!length(c(names, covariates))) "There is no control, so the course follows from the past alone",
    unlist(Map(named_line, paste("Left out, as", names(columns), recycle0 = TRUE), columns), use.names = FALSE),
    named_line("Trials that start last, and serve as controls until then", period$late),
    named_line("Trials without a row before their start", period$without_past)
  )
  paste0(lines, ".")
}

#' @export
print.cits_impact <- function(x, ...) print_with_note(x, ...)

#' @rdname causal_impact
#' @export
summary.cits_impact <- function(object, ..., by = "target") {
  check_no_more("summary", ...)
  table <- attr(object, c(target = "summary", since = "by_step")[[check_choice(by, c("target", "since"))]])
  if (is.null(table)) abort("argument", "{.arg object} must come whole from {.fn causal_impact}.")
  structure(table, note = attr(object, "note"), class = c("cits_impact_summary", "data.frame"))
}

#' @export
print.cits_impact_summary <- function(x, ...) print_with_note(x, ...)
