# Puts the rows in order and cuts them into trials and unbroken segments.

arrange_rows <- function(frame, step = NULL, average = TRUE) {
  label <- frame$labels$time %||% "time"
  if (!is.null(frame$time)) frame <- drop_undated_rows(note_clock_changes(frame, label), label)
  if (!is.null(frame$group) && (!is.null(step) || groups_are_recordings(frame))) frame <- separate_groups(frame)
  frame$trial <- trial_numbers(frame)
  frame <- sort_rows(frame, label)
  if (!is.null(step)) frame <- put_on_grid(frame, step, average)
  reading <- frame$reading
  if (!is.null(frame$time) && is.null(reading)) {
    inside <- within_trials(frame$trial)
    reading <- read_clock(frame$time, inside, frame$slots) %||% abort_uneven(frame, inside, label)
    check_spacing(reading, frame, inside, label)
  }
  if (!is.null(reading$note)) frame <- add_note(frame, "time", reading$note)
  steps <- if (!is.null(reading)) as.double(reading$steps)
  frame[c("elapsed", "age")] <- run_core("lay_out_rows", trial = frame$trial, group = frame$group, steps = steps)
  frame$calendar <- complete_calendar(reading$calendar %||% list(), frame)
  frame
}

# Which neighbouring rows share a trial, once the trials are in order.
within_trials <- function(trial) {
  replace(rep.int(TRUE, length(trial) - 1), utils::head(cumsum(tabulate(trial)), -1), FALSE)
}

note_clock_changes <- function(frame, label) {
  rows <- attr(frame$time, "clock_changes")
  if (is.null(rows)) {
    return(frame)
  }
  attr(frame$time, "clock_changes") <- NULL
  add_note(frame, "time", "Read a clock change in {.field {label}} at row {rows}.")
}

sort_rows <- function(frame, label) {
  time <- unclass(frame$time)
  sorted <- if (is.unsorted(frame$trial) || is.unsorted(time)) order(frame$trial, time %||% seq_along(frame$trial))
  if (!is.unsorted(sorted)) {
    return(frame)
  }
  keys <- c(if (max(frame$trial) > 1) frame$labels$trial %||% "trial", if (!is.null(frame$time)) label)
  add_note(select_rows(frame, sorted), "sorted", "Sorted the rows by {.field {keys}}.")
}

# Groups share their recording's clock, unless their times clash or each comes in one piece with a clock of its own.
groups_are_recordings <- function(frame) {
  trial <- trial_numbers(frame)
  pieces <- stats::na.omit(joint_codes(list(trial, frame$group)))
  in_one_piece <- !anyDuplicated(rle(as.vector(pieces))$values)
  if (is.null(frame$time)) {
    return(in_one_piece)
  }
  sorted <- order(trial, as.double(frame$time))
  has_repeats(list(trial, frame$time)) ||
    in_one_piece && !is_exact(read_clock(frame$time[sorted], within_trials(trial[sorted]), frame$slots))
}

separate_groups <- function(frame) {
  frame$trial <- joint_codes(list(trial_numbers(frame), frame$group))
  frame
}

select_rows <- function(frame, rows) {
  frame$source_row <- (frame$source_row %||% seq_len(nrow(frame$values)))[rows]
  frame$values <- frame$values[rows, , drop = FALSE]
  frame$covariates <- frame$covariates[rows, , drop = FALSE]
  frame$time <- frame$time[rows]
  frame$trial <- frame$trial[rows]
  frame$group <- frame$group[rows]
  frame$cycles <- lapply(frame$cycles, `[`, rows)
  frame
}

check_empty_rows <- function(frame, rows, role, label) {
  filled <- rows[rowSums(!is.na(frame$values[rows, frame$kept, drop = FALSE])) > 0]
  if (length(filled)) {
    abort(
      role, "{.field {label}} is missing in row {frame$source_row[filled[1]] %||% filled[1]}.",
      i = "Every row with data needs its {role}. Fill it in or remove the row."
    )
  }
}

drop_undated_rows <- function(frame, label) {
  if (!anyNA(unclass(frame$time)) && all(is.finite(value_range(frame$time)))) {
    return(frame)
  }
  undated <- which(!is.finite(as.double(frame$time)))
  check_empty_rows(frame, undated, "time", label)
  if (length(undated) == nrow(frame$values)) abort("time", "{.field {label}} holds no times.")
  add_note(select_rows(frame, -undated), "time", "Dropped {counted(length(undated), 'empty row')} without a time.")
}

trial_numbers <- function(frame) {
  labels <- frame$trial
  if (is.null(labels)) {
    return(rep.int(1L, nrow(frame$values)))
  }
  unlabelled <- is_unlabelled(labels)
  check_empty_rows(frame, which(unlabelled), "trial", frame$labels$trial %||% "trial")
  if (any(unlabelled)) labels <- labels[!unlabelled][pmax(cumsum(!unlabelled), 1)]
  runs <- rle(as.vector(unclass(labels)))
  # Without times, a label that comes back starts a new trial, unless the trials are interleaved.
  is_new <- is.null(frame$time) && length(runs$values) <= length(labels) / 2
  rep.int(if (is_new) seq_along(runs$values) else match(runs$values, unique(runs$values)), runs$lengths)
}

# An empty row ends a segment, as a gap in time does.
break_at_empty_rows <- function(frame) {
  if (any(frame$profile[frame$kept, "missing"] == 0)) {
    return(frame$age)
  }
  empty <- seq_along(frame$age)
  for (column in frame$kept) empty <- empty[is.na(frame$values[empty, column])]
  pmin(frame$age, rows_since(empty, length(frame$age)) - 1L)
}

# For each of `count` rows, the rows since the latest of `marks`, or since row 0.
rows_since <- function(marks, count) seq_len(count) - cummax(replace(integer(count), marks, marks))
