# Columns that count rather than measure: row numbers, years, months, sample times.

index_name <- "^(t|time|times|timestamp|time[._ ].*|date|datetime|index|sample|frame|step)$"
row_number_name <- "^(x|v1|[.]{3}1|unnamed.*0|id|row)$"

# From coarse to fine.
part_names <- c(
  "year", "quarter", "month", "week", "day", "doy", "weekday", "hour", "minute", "second", "beep", "prompt"
)

part_rank <- function(names) match(sub("[._ ]?(no|nr|num|number)$", "", tolower(names), perl = TRUE), part_names)

is_time_name <- function(names) is_named(names, index_name) | !is.na(part_rank(names))

# The share of a counter's steps that are equal. The rest are gaps.
even_share <- 0.8

is_even <- function(steps, tolerance = 0.02) {
  step <- stats::median(steps)
  step != 0 && mean(abs(steps - step) <= tolerance * abs(step)) >= even_share
}

# A measurement can be "none" or, as a dose or a decay is, "monotone". Otherwise:
#   "index"     rises from row to row; "unsorted" would if the rows were in another order
#   "part"      is one of several columns of a calendar
#   "cycle"     starts again and again
counter_kind <- function(values, name, trial = rep(1L, length(values))) {
  rows <- which(is.finite(values))
  rows <- rows[order(trial[rows])]
  steps_of <- function(rows) diff(values[rows])[diff(trial[rows]) == 0]
  steps <- steps_of(rows)
  moves <- steps[steps != 0]
  if (length(steps) > 1 && is_calendar_part(values[rows], moves, name)) {
    "part"
  } else if (length(moves) < 2 || has_few_values(values, 2)) {
    "none"
  } else if (is_time_name(name)) {
    named_counter_kind(steps, steps_of(rows[order(trial[rows], values[rows])]))
  } else if (min(moves) > 0 || max(moves) < 0) {
    monotone_kind(steps, moves)
  } else {
    "none"
  }
}

# Years need no name. The hour at which something happened jumps about, and `day` may be a flag.
is_calendar_part <- function(values, moves, name) {
  if (is.na(part_rank(name))) {
    return(length(moves) > 1 && abs(mean(moves)) == 1 && is_years(values))
  }
  is_whole(values) && !setequal(values, 0:1) && (length(moves) == 0 || mean(abs(moves) == min(abs(moves))) > 1 / 3)
}

monotone_kind <- function(steps, moves) {
  # Jitter keeps a clock near its line, while a running total wanders off.
  stray <- max(abs(cumsum(moves - mean(moves))))
  even <- is_even(moves, 1e-6) || stray < min(abs(mean(moves)) / 2, 3 * stats::sd(moves))
  if (even && length(moves) == length(steps)) {
    if (moves[1] > 0) "index" else "unsorted"
  } else {
    if (even || moves[1] < 0) "monotone" else "none"
  }
}

# A column named like a time can also be a measurement, such as a reaction time.
named_counter_kind <- function(steps, sorted_steps) {
  rising <- mean(steps >= 0)
  if (rising == 1) {
    if (mean(steps > 0) > 0.5) "index" else "part"
  } else if (rising >= even_share) {
    if (mean(sorted_steps == 0) < 1 - even_share) "unsorted" else if (is_even(steps[steps > 0])) "cycle" else "none"
  } else {
    if (mean(steps <= 0) == 1 || is_even(sorted_steps)) "unsorted" else "none"
  }
}

# write.csv() keeps the old row numbers of a table that was sorted or filtered. Ranks come in several columns.
has_row_numbers <- function(frame) {
  numbers_rows <- function(values) {
    values <- values[!is.na(values)]
    length(values) > 10 && is_whole(values) && !anyDuplicated(values) && diff(range(values)) < 4 * length(values)
  }
  length(frame$names) > 1 && is_named(frame$names[1], row_number_name) &&
    frame$names[2] != "V2" && numbers_rows(frame$values[, 1]) &&
    !(numbers_rows(frame$values[, 2]) && is.unsorted(frame$values[, 2], na.rm = TRUE))
}

drop_counters <- function(frame) {
  open <- open_columns(frame)
  open <- open[!frame$names[open] %in% c(names(frame$levels), names(frame$special))]
  named <- is_time_name(frame$names[open])
  trial <- counting_trials(frame, open[named])
  turns <- pmin(frame$profile[open, "rises"], frame$profile[open, "falls"])
  kinds <- rep("none", length(open))
  # No calendar part rises through so many rows.
  kinds[named & frame$profile[open, "rises"] == max(length(trial) - 1, 1e4)] <- "index"
  for (i in which(kinds == "none" & (named | turns < max(trial)))) {
    kinds[i] <- counter_kind(frame$values[, open[i]], frame$names[open[i]], trial)
  }
  if (isTRUE(open[1] == 1 && kinds[1] == "none") && has_row_numbers(frame)) {
    kinds[1] <- if (frame$profile[1, "falls"] == 0) "index" else "row numbers"
  }
  if (is.null(frame$spare) && is.null(frame$age)) announce_monotone(frame$names[open[kinds == "monotone"]])
  counts <- !kinds %in% c("none", "monotone")
  if (any(counts)) set_counters_aside(frame, open[counts], kinds[counts], named[counts], trial) else frame
}

# Groups whose times repeat are recordings of their own.
counting_trials <- function(frame, time_columns) {
  times <- lapply(time_columns, function(column) frame$values[, column])
  apart <- !is.null(frame$group) && length(times) && has_repeats(c(list(trial_numbers(frame)), times))
  if (apart) trial_numbers(separate_groups(frame)) else trial_numbers(frame)
}

has_repeats <- function(parts) anyDuplicated(joint_codes(parts), incomparables = NA) > 0

announce_monotone <- function(names) {
  if (length(names)) {
    inform(
      "counter", "Column{?s} {.field {names}} move{?s/} one way only, and {?is/are} kept as {?a variable/variables}.",
      i = "If a column is the time or labels recordings, name it in {.arg time} or {.arg trial}."
    )
  }
}

set_counters_aside <- function(frame, columns, kinds, named, trial) {
  if (is.null(frame$time)) frame <- index_by(frame, columns, kinds, named, trial)
  if (!inherits(frame$time, c("Date", "POSIXt")) && is.null(frame$slots)) {
    for (column in columns[kinds %in% c("cycle", "part") & frame$profile[columns, "falls"] >= max(trial)]) {
      values <- frame$values[, column]
      if (!anyNA(values) && !is_years(values)) frame$cycles[[frame$names[column]]] <- values
    }
  }
  names <- frame$names[columns]
  frame <- close_columns(frame, columns)
  if (!is.null(frame$spare)) {
    return(frame)
  }
  add_note(
    frame, "counter",
    "Column{?s} {.field {names}} only count{?s/} rows or time, so {?it is/they are} not {?a variable/variables}.",
    i = if ("cycle" %in% kinds) "If the count starts again with each recording, give their labels in {.arg trial}."
  )
}

# Counters become the index only where that cannot turn the data around, or where they are dates.
index_by <- function(frame, columns, kinds, named, trial) {
  parts <- columns[kinds == "part"]
  parts <- parts[order(part_rank(frame$names[parts]), na.last = FALSE)]
  dated <- columns[kinds == "unsorted" & is_named(frame$names[columns], "^(date|timestamp|year)")]
  candidates <- c(
    as.list(c(dated, columns[kinds == "index" & named])), list(leading_parts(frame, parts, trial)),
    if (is.null(frame$spare)) as.list(columns[kinds == "index" & !named])
  )
  chosen <- Find(length, candidates)
  # A countdown that `variables` leaves out is settled, unless its name says that it is the time.
  doubted <- columns[kinds == "unsorted" & (is.null(frame$spare) | named & !grepl("[._ ]", frame$names[columns]))]
  lead <- parts[frame$profile[parts, "lowest"] < frame$profile[parts, "highest"]][1]
  falls <- frame$profile[lead, "falls"] - (max(trial) - 1)
  if (isTRUE(falls > frame$profile[lead, "rises"] / 2)) doubted <- c(lead, doubted)
  if (length(doubted) && !any(chosen %in% c(columns[named], parts))) {
    row <- which(diff(frame$values[, doubted[1]]) < 0 & diff(trial) == 0)[1] + 1
    abort(
      "time", "Column {.field {frame$names[doubted[1]]}} counts down or out of order, first in row
               {frame$source_row[row] %||% row}, so the rows may not run forwards in time.",
      i = "If it is the time, name it in {.arg time}, with any finer column after it.",
      i = "If the rows are in order, pass {.code time = seq_len(nrow(x))}, or name it in {.arg variables} to keep it."
    )
  }
  if (is.null(chosen)) {
    return(frame)
  }
  frame$trial <- trial
  take_time(frame, frame$names[chosen])
}

# The fewest parts, from the coarsest, that tell the rows apart and give their order; or NULL.
leading_parts <- function(frame, parts, trial) {
  values <- lapply(parts, function(column) frame$values[, column])
  if (length(parts) > 1 && !is_years(values[[1]]) && !part_rank(frame$names[parts[1]]) %in% part_rank("day")) {
    return(NULL)
  }
  for (count in seq_along(parts)) {
    if (has_repeats(c(list(trial), values[1:count]))) next
    sorted <- do.call(order, c(list(trial), values[1:count], na.last = NA))
    in_order <- !any(diff(sorted) < 0 & diff(trial[sorted]) == 0)
    return(if (in_order || is_years(values[[1]])) parts[1:count])
  }
}
