# Where a forecast starts. A recording is the end of one trial, as a series that also has each row's `origin` among the
# fit's rows, and its `row` in its own data.

# Running means and hidden drivers have forgotten what came before this many rows.
memory_rows <- 400
# Missing recent values are forecast from this many steps back.
gap_steps <- 40

recent_rows <- function(model) memory_rows + max(model$depth)

last_recording <- function(series, model, trial = max(series$trial)) {
  rows <- utils::tail(which(series$trial == trial), recent_rows(model))
  list(
    values = series$values[rows, , drop = FALSE], covariates = series$covariates[rows, , drop = FALSE],
    trial = series$trial[rows], time = series$time[rows], clock = lapply(series$clock, `[`, rows),
    index = series$index[rows], calendar = series$calendar, origin = series$origin[rows] %||% rows, row = rows
  )
}

# A series with `steps` more rows, whose values are missing.
extend_series <- function(series, steps) {
  later <- continue_series(series, steps)
  blank <- c(seq_along(series$time), rep(NA, steps))
  origin <- series$origin %||% seq_along(series$time)
  last <- length(origin)
  list(
    values = series$values[blank, , drop = FALSE], covariates = series$covariates[blank, , drop = FALSE],
    trial = c(series$trial, rep(series$trial[last], steps)), time = c(series$time, later$time),
    clock = Map(c, series$clock, later$clock), origin = c(origin, origin[last] + seq_len(steps)), later = later$index
  )
}

# Each row's steps since its segment began. A segment also begins at the rows that are `starts`.
segment_ages <- function(series, starts = FALSE) {
  starts <- starts | c(TRUE, diff(series$time) != 1 | diff(series$trial) != 0)
  sequence(tabulate(cumsum(starts))) - 1L
}

# Adds what the core needs of a series that holds just the model's variables.
with_ages <- function(series) {
  c(series, list(age = segment_ages(series), active = seq_len(ncol(series$values))))
}

# The latest steps of a recording, with a row of missing values for each step that it skips.
on_every_step <- function(recent, model) {
  last <- recent$time[length(recent$time)]
  time <- seq(max(recent$time[1], last - recent_rows(model) + 1), last) + 0
  rows <- findInterval(time, recent$time)
  recent$values <- recent$values[rows, , drop = FALSE]
  recent$values[recent$time[rows] < time, ] <- NA
  recent$covariates <- recent$covariates[rows, , drop = FALSE]
  recent[c("trial", "origin", "index")] <- lapply(recent[c("trial", "origin", "index")], `[`, rows)
  replace(recent, c("time", "clock"), list(time, lapply(recent$clock, `[`, rows)))
}

# Each missing value takes the one before it, or failing that the first, or its column's mean in the fit's data.
fill_covariates <- function(values, fit) {
  for (j in which(colSums(is.na(cbind(values))) > 0)) {
    known <- which(!is.na(values[, j]))
    latest <- pmax(findInterval(seq_len(nrow(values)), known), 1)
    values[, j] <- if (length(known)) values[known[latest], j] else mean(fit$data$covariates[, j], na.rm = TRUE)
  }
  values
}

# The absorbed means on a series' rows. A trial that the fit never saw gets the baseline that its `known` rows show.
groups_of_new_rows <- function(model, series, known = length(series$time)) {
  if (is.null(model$groups)) {
    return(NULL)
  }
  groups <- group_values(model, series)
  if (series$trial[1] > 0 || !"trial" %in% names(model$groups)) {
    return(groups)
  }
  rows <- seq_len(known)
  fitted <- model_values(model, series, matrix(0, length(series$time), length(driver_names(list(model = model)))))
  baseline <- mean_shifts(model, series$values[rows, , drop = FALSE], fitted[rows, , drop = FALSE], rep(1, known))
  groups + rep(baseline, each = nrow(groups))
}

# The `series` of the `known` steps and those ahead, which hold what is `set`. The forecast begins after `start` rows.
forecast_start <- function(fit, recent, set) {
  model <- fit$model
  horizon <- nrow(set$values)
  steps <- on_every_step(recent, model)
  known <- length(steps$time)
  series <- with_ages(extend_series(steps, horizon))
  series$values[known + seq_len(horizon), ] <- set$values
  if (length(model$covariates)) {
    series$covariates[known + seq_len(horizon), ] <- set$covariates
    series$covariates <- fill_covariates(series$covariates, fit)
  }
  note_held_covariates(model$covariates[colSums(is.na(set$covariates)) > 0])
  depth <- max(model$depth)
  gaps <- which(rowSums(is.na(steps$values)) > 0)
  start <- known
  if (any(gaps > known - depth)) start <- max(min(gaps[gaps > known - gap_steps - depth]) - 1, min(depth, known))
  groups <- groups_of_new_rows(model, series, known)
  c(row_bounds(fit, series), list(
    series = series, groups = groups, start = start, known = known, scale = error_scales(fit, series, groups, known),
    index = series$later %||% (recent$row[length(recent$row)] + seq_len(horizon))
  ))
}

# The recording, with its glitches missing. New rows are judged beside the fit's, since a few rule nothing out.
without_typos <- function(recent, fit, is_new) {
  if (length(fit$settings$nuisance) == 0) {
    return(recent)
  }
  parts <- c(if (is_new) list(last_recording(fit$data, fit$model)), list(recent))
  times <- lapply(parts, `[[`, "time")
  both <- list(trial = rep(seq_along(parts), lengths(times)), time = unlist(times))
  is_glitch <- find_glitches(do.call(rbind, lapply(parts, `[[`, "values")), c(both, list(age = segment_ages(both))))
  is_glitch <- is_glitch[both$trial == length(parts), , drop = FALSE]
  is_glitch[, lengths(fit$model$families$levels) > 0] <- FALSE
  recent$values[is_glitch] <- NA
  is_read <- rev(seq_along(recent$time)) <= gap_steps
  recent$note <- note_glitches(
    is_glitch & is_read, fit$model$variables, name_times(recent$index %||% recent$row, recent)
  )
  recent
}

# How fast the size of past shocks is forgotten, for how many shocks the usual size counts, and how fast a calm ends.
recent_fading <- 0.95
usual_shocks <- 2
calm_fading <- 0.98

# [step, variable]: the factor on a forecast's error. A spread that changes is taken as it was of late, and the errors
# of a calendar are in no covariance.
error_scales <- function(fit, series, groups, known) {
  model <- fit$model
  horizon <- length(series$time) - known
  variances <- matrix(1, horizon, length(model$variables))
  if (!is.null(model$row_weights)) {
    squares <- (series$values - run_system("fitted", model, series, groups = groups))[seq_len(known), , drop = FALSE]^2
    weights <- recent_fading^(known - seq_len(known)) * !is.na(squares)
    recent <- (usual_shocks + colSums(weights * squares, na.rm = TRUE) / diag(model$shocks)) /
      (usual_shocks + colSums(weights))
    lasting <- function(step, excess) excess * ifelse(excess < 0, calm_fading^step, 1)
    variances <- 1 + outer(seq_len(horizon) - 1, recent - 1, lasting)
  }
  levels <- sum(lengths(lapply(model$groups[names(model$groups) != "trial"], `[[`, "labels")))
  variances <- variances * rep(1 + pmax(pmin(model$windows - model$df, levels), 0) / model$windows, each = horizon)
  variances[, model$families$link != "identity" | lengths(model$families$levels) > 0] <- 1
  sqrt(replace(variances, !is.finite(variances), 1))
}

note_held_covariates <- function(columns) {
  if (length(columns)) {
    note_result(
      "covariates", paste0("Covariates stay at their last value: ", name_some(unique(covariate_names(columns))), "."),
      "Give later values in `intervene`. The intervals take them as known."
    )
  }
}
