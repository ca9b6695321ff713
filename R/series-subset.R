# Parts of a validated series.

# A jump in `rows` ends a segment. With `keeps_clock`, the part stays on the clock of the whole, so that the terms of a
# fit to the whole still apply.
subset_series <- function(series, rows, keeps_clock = FALSE) {
  starts <- c(TRUE, diff(series$trial[rows]) != 0)
  position <- seq_along(rows)
  since_jump <- position - cummax(position * (starts | c(TRUE, diff(rows) != 1)))
  time <- series$time[rows]
  part <- list(
    values = series$values[rows, series$active, drop = FALSE], variables = series$variables, usable = series$usable,
    active = seq_along(series$active), covariates = series$covariates[rows, , drop = FALSE], trial = cumsum(starts),
    age = pmin(series$age[rows], since_jump),
    time = time - if (keeps_clock) 0 else time[cummax(position * starts)],
    clock = lapply(series$clock, `[`, rows), levels = series$levels, nominal = series$nominal,
    index = series$index[rows], factor_levels = series$factor_levels, notes = series$notes,
    identities = series$identities, totals = series$totals, limits = series$limits, missing = series$missing,
    trial_labels = series$trial_labels[series$trial[rows[starts]]]
  )
  part$chance <- series$chance[rows]
  if (keeps_clock) part$origin <- as.integer(rows)
  part
}

# A part as a series of its own, whose calendar goes on from its last row.
series_part <- function(series, rows) {
  part <- subset_series(series, rows)
  calendar <- series$calendar
  if (!is.null(calendar$last)) calendar$last <- part$index[length(rows)]
  # Without an index, a season is counted from the trial's start, which a part has moved.
  if (!isTRUE(calendar$by_index)) calendar$period <- NULL
  c(part, list(calendar = calendar))
}

# A variable of the whole can be constant in a part.
without_constants <- function(series) {
  frame <- list(
    profile = profile_columns(series$values, 1L), kept = series$active,
    names = series$variables[series$usable]
  )
  keep_variables(series, usable_columns(frame))
}

keep_variables <- function(series, varies) {
  series$active <- series$active[varies]
  series$usable[series$usable] <- varies
  series
}

# What a graph keeps of its data: the usable variables, whatever container they came in.
stored_series <- function(series) {
  if (!identical(series$active, seq_len(ncol(series$values)))) {
    series$values <- series$values[, series$active, drop = FALSE]
  }
  if (!is.null(dimnames(series$values))) dimnames(series$values) <- NULL
  series$active <- seq_along(series$active)
  series[!names(series) %in% c("group", "group_table")]
}
