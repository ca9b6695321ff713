# When an intervention acts: its start and end in each trial, and the rows that an impact study reads.

impact_times <- function(series) {
  series$index %||% if (max(series$trial) > 1) series$time + 1 else row_times(series, seq_along(series$time))
}

# A single `value` as a number on the scale of `times`, or NA if it is of another kind.
on_scale_of <- function(value, times) {
  is_date <- inherits(value, c("Date", "POSIXt"))
  if (!inherits(times, c("Date", "POSIXt"))) {
    return(if (!is_date && !is.factor(value) && is.numeric(unclass(value))) as.double(value) else NA)
  }
  if (!is_date && !is.character(value)) {
    return(NA)
  }
  read <- function() {
    if (inherits(times, "Date")) {
      return(as.Date(format(value)))
    }
    as.POSIXct(if (inherits(value, "POSIXt")) value else sub("T", " ", format(value)), attr(times, "tzone")[1] %||% "")
  }
  tryCatch(as.double(read()), error = function(error) NA)
}

# One time as a number. Among date-times, a date stands for its first moment, or as an `end` for its last.
read_time <- function(given, series, argument) {
  times <- impact_times(series)
  time <- on_scale_of(given, times)
  if (!is_number(time)) {
    kind <- if (inherits(times, c("Date", "POSIXt"))) "date" else if (is.null(series$index)) "row number" else "number"
    abort_argument(argument, paste0("one ", kind, " like the times of the data, or one named for each trial"), given)
  }
  is_day <- inherits(times, "POSIXt") && !inherits(given, "POSIXt") && !grepl(":", format(given))
  if (argument == "end" && is_day) on_scale_of(as.Date(format(given)) + 1, times) - 1 else time
}

# Per trial. One that a named vector leaves out, or gives as NA, gets Inf.
read_times <- function(given, series, argument) {
  names <- trial_names(series)
  is_by_trial <- length(names) > 1 && !is.null(names(given)) && (length(given) > 1 || names(given) %in% names)
  if (!is_by_trial) {
    return(rep(read_time(given, series, argument), length(names)))
  }
  unknown <- c(setdiff(names(given), names), names(given)[duplicated(names(given))])
  if (length(unknown)) {
    abort("argument", "{.arg {argument}} must name trials once each, unlike {.val {unknown[1]}}.",
      i = "The trials are {name_some(names)}."
    )
  }
  known <- which(!is.na(given))
  distinct <- known[!duplicated(given[known])]
  times <- vapply(distinct, function(i) read_time(given[[i]], series, argument), 0)
  replace(rep(Inf, length(names)), match(names(given)[known], names), times[match(given[known], given[distinct])])
}

# Per row: its `date` among all the data's, and its `lead` in those since its trial's start. The `treated` rows are
# those of the trials that start, up to their end. The `spare` rows are the others', for as long as nothing acts on
# them.
read_period <- function(start, end, series) {
  clock <- as.double(impact_times(series))
  dates <- sort(unique(clock))
  # So that rounding cannot move a time past its own row.
  slack <- min(diff(dates), 1) / 100
  first <- findInterval(read_times(start, series, "start") - slack, dates) + 1L
  last <- if (is.null(end)) 0L * first + length(dates) else findInterval(read_times(end, series, "end") + slack, dates)
  starts <- first <= length(dates)
  if (!any(starts & first > 1)) {
    span <- name_times(impact_times(series)[c(which.min(clock), which.max(clock))], series)
    given <- if (length(start) == 1) paste0(", not at ", format(start)) else ""
    abort("time", "{.arg start} must lie inside the data, after {span[1]} and up to {span[2]}{given}.")
  }
  if (all((last < first)[starts])) abort("time", "{.arg end} must not come before {.arg start}.")
  date <- match(clock, dates)
  trial <- series$trial
  lead <- date - first[trial]
  if (all(starts)) starts <- !serve_as_controls(first, date[lead >= 0 & date <= last[trial]])
  has_past <- tabulate(trial[lead < 0], length(first)) > 0
  treated <- which((starts & has_past)[trial] & (lead < 0 | date <= last[trial]))
  if (!any(lead[treated] >= 0)) abort("time", "No trial has rows both before and after {.arg start}.")
  list(
    date = date, lead = lead, treated = treated, spare = which(!starts[trial] & lead < 0),
    is_pooled = sum(starts & has_past) > 1, is_staggered = length(unique(first[starts & has_past])) > 1,
    without_past = trial_names(series)[!has_past], late = trial_names(series)[!starts & first <= length(dates)]
  )
}

# Where every trial starts, the last to do so are the others' controls, unless hardly a treated row comes before.
serve_as_controls <- function(first, dates_after) first == max(first) & mean(dates_after < max(first)) > 0.1

# The treated rows as a series, which also has each row's `lead`, `date` and `times`, and the `keys` that name it.
treated_series <- function(whole, period) {
  rows <- period$treated
  keys <- list(
    trial = (whole$trial_labels %||% seq_len(max(whole$trial)))[whole$trial[rows]], since = period$lead[rows]
  )
  c(series_part(whole, rows), list(
    lead = period$lead[rows], date = period$date[rows], times = impact_times(whole)[rows],
    keys = if (max(whole$trial) > 1) keys
  ))
}
