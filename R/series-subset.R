# Parts of a validated series.

# `rows` may repeat. A jump in them ends a segment, and `trial` may renumber the trials.
subset_series <- function(series, rows, trial = series$trial[rows]) {
  starts <- c(TRUE, diff(trial) != 0)
  position <- seq_along(rows)
  since_jump <- position - cummax(position * (starts | c(TRUE, diff(rows) != 1)))
  time <- series$time[rows] - series$time[rows][cummax(position * starts)]
  part <- list(
    values = series$values[rows, series$active, drop = FALSE], variables = series$variables, usable = series$usable,
    active = seq_along(series$active), covariates = series$covariates[rows, , drop = FALSE], trial = cumsum(starts),
    age = pmin(series$age[rows], since_jump), time = time, clock = lapply(series$clock, `[`, rows),
    levels = series$levels, nominal = series$nominal
  )
  dimnames(part$values) <- NULL
  c(part, list(cycles = useful_cycles(part)))
}

# A variable of the whole can be constant in a part.
without_constants <- function(series) {
  frame <- list(
    profile = profile_columns(series$values, 1L), kept = series$active,
    names = series$variables[series$usable]
  )
  varies <- usable_columns(frame)
  # A part is already in the form that a graph keeps.
  series$whole <- series
  series$active <- series$active[varies]
  series$usable[series$usable] <- varies
  series
}

max_excerpt_cells <- 1e6

# What a graph keeps of its data: all of it, or eight stretches spread over it.
series_excerpt <- function(series) {
  rows <- length(series$age)
  kept <- min(20000, max(1000, max_excerpt_cells %/% length(series$active)))
  if (rows <= kept) {
    return(series$whole %||% subset_series(series, seq_len(rows)))
  }
  stretch <- kept %/% 8
  subset_series(series, c(outer(seq_len(stretch), as.integer(seq(0, rows - stretch, length.out = 8)), "+")))
}
