# The cycles of a series: groupings of its rows that come round, whose means are part of every background.

most_periods <- 3

read_periods <- function(periods) {
  if (length(periods) == 0) {
    return(NULL)
  }
  if (!is.numeric(periods) || length(periods) > most_periods || !all(is.finite(periods) & periods >= 2)) {
    abort_argument("periods", paste("up to", most_periods, "numbers of rows, each at least 2"), periods)
  }
  sort(unique(as.double(periods)))
}

clock_request <- function(series, nuisance = nuisance_kinds, periods = NULL) {
  cycles <- if ("cycles" %in% nuisance) series_cycles(series, periods)
  # Among many trials, the means by time in the trial hold any period.
  is_unknown <- all(names(cycles) %in% c("shared date", if (max(series$trial) < 4) "time in trial"))
  list(
    series = series, cycles = as.list(cycles), seeks_period = is_unknown,
    nuisance = as.list(stats::setNames(nuisance_kinds %in% nuisance, nuisance_kinds))
  )
}

series_cycles <- function(series, periods) {
  labels <- cycle_labels(series, periods, max(series$trial) >= core$fewest_trials)
  # Where all trials start together, the date is the time in the trial.
  if (length(unique(labels[["shared date"]][series$time == 0])) < 2) labels[["shared date"]] <- NULL
  if (!is.null(labels[["day of year"]])) labels[["time of year"]] <- NULL
  cycles <- Filter(comes_round, lapply(labels, as_grouping))
  # A period may repeat one of the clock's.
  is_new <- !duplicated(lapply(cycles, function(cycle) match(cycle$level, unique(cycle$level))))
  # The core may find one more by itself.
  utils::head(cycles[is_new], core$max_cycles - 1)
}

# Until most of its levels have come back, a cycle is a trend.
comes_round <- function(cycle) cycle$levels > 1 && sum(diff(cycle$level) != 0) >= 1.5 * cycle$levels

period_names <- function(periods) paste("period of", signif(as.double(periods), 7), recycle0 = TRUE)

cycle_labels <- function(series, periods, has_trials = TRUE) {
  clock <- series$clock
  if (!is.null(clock$weekday) && !is.null(clock[["time of day"]])) {
    clock[["time of week"]] <- 1000 * clock$weekday + clock[["time of day"]]
  }
  phases <- lapply(periods, function(period) floor(series$time %% period * round(period) / period + 1e-9))
  dates <- if (has_trials && length(series$index) == length(series$time)) as.double(series$index) else NA * series$time
  c(
    clock, stats::setNames(phases, period_names(periods)),
    if (has_trials) list(`shared date` = dates, `time in trial` = series$time)
  )
}

# Levels follow the labels, so that neighbours in a cycle have neighbouring levels.
as_grouping <- function(labels) {
  distinct <- sort(unique(labels), na.last = TRUE)
  list(level = match(labels, distinct), levels = length(distinct), labels = distinct)
}

# The core's table of `calendars`, as the model's groups. A cycle that adds nothing to any equation is left out.
calendar_groups <- function(calendars, cycles) {
  sizes <- vapply(cycles, `[[`, 0L, "levels")
  groups <- Map(function(cycle, first) {
    part <- function(offset) calendars[first + offset + seq_len(cycle$levels), , drop = FALSE]
    drift <- part(cycle$levels)
    c(list(labels = cycle$labels, effect = part(0)), if (any(drift != 0)) list(drift = drift))
  }, cycles, 2 * (cumsum(sizes) - sizes))
  Filter(function(group) any(group$effect != 0, group$drift != 0), groups)
}

# What the calendars and the trials' baselines add on a series' rows. A level that the fit never saw adds nothing.
group_values <- function(model, series) {
  labels <- c(cycle_labels(series, model$periods), list(trial = series$trial))
  Reduce(`+`, lapply(names(model$groups), function(name) {
    by <- model$groups[[name]]
    level <- match(labels[[name]], by$labels, length(by$labels) + 1)
    on_rows <- function(table) rbind(table, 0)[level, , drop = FALSE]
    on_rows(by$effect) + if (is.null(by$drift)) 0 else on_rows(by$drift) * (series$time / model$span - 0.5)
  }), 0)
}

# The model, with its groups' tables changed by `f`.
map_groups <- function(model, f) {
  for (name in names(model$groups)) {
    tables <- intersect(c("effect", "drift"), names(model$groups[[name]]))
    model$groups[[name]][tables] <- lapply(model$groups[[name]][tables], f)
  }
  model
}
