# Puts the rows in order and cuts them into trials and unbroken segments.

arrange_rows <- function(frame) {
  label <- frame$labels$time %||% "time"
  if (!is.null(frame$time)) frame$time <- as_index(frame$time, label)
  if (!is.null(frame$time)) frame <- drop_undated_rows(frame, label)
  frame$trial <- trial_numbers(frame)
  rows <- length(frame$trial)
  if (!is.null(frame$time) || is.unsorted(frame$trial)) {
    sorted <- order(frame$trial, as.double(frame$time %||% seq_len(rows)))
    if (is.unsorted(sorted)) frame <- select_rows(frame, sorted)
  }
  lengths <- tabulate(frame$trial)
  if (is.null(frame$time)) {
    frame$age <- sequence(lengths, from = 0L)
    frame$elapsed <- as.double(frame$age)
    return(frame)
  }
  starts <- cumsum(lengths) - lengths + 1
  steps <- time_steps(frame, starts, label)
  position <- cumsum(steps)
  frame$elapsed <- position - rep(position[starts], lengths)
  frame$age <- sequence(diff(c(which(steps != 1), rows + 1)), from = 0L)
  seconds <- diff(as.double(frame$time))[steps[-1] == 1]
  if (inherits(frame$time, "Date")) seconds <- 86400 * seconds
  if (length(seconds)) {
    frame$cycles <- c(frame$cycles, calendar_cycles(frame$time, stats::median(seconds)))
  }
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
  frame$moved <- TRUE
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
  undated <- which(!is.finite(as.double(frame$time)))
  check_empty_rows(frame, undated, "time", label)
  if (length(undated) == nrow(frame$values)) abort("time", "{.field {label}} holds no times.")
  if (length(undated)) select_rows(frame, -undated) else frame
}

trial_numbers <- function(frame) {
  labels <- frame$trial
  if (is.null(labels)) {
    return(rep.int(1L, nrow(frame$values)))
  }
  unlabelled <- if (is.character(labels)) is_blank(labels) else is.na(labels)
  check_empty_rows(frame, which(unlabelled), "trial", frame$labels$trial %||% "trial")
  if (any(unlabelled)) labels <- labels[!unlabelled][pmax(cumsum(!unlabelled), 1)]
  numbers <- match(labels, unique(labels))
  runs <- cumsum(c(TRUE, diff(numbers) != 0))
  # Without times, a label that comes back starts a new trial, unless the trials are interleaved.
  if (is.null(frame$time) && max(runs) <= length(runs) / 2) runs else numbers
}

# An empty row ends a segment, as a gap in time does.
break_at_empty_rows <- function(frame) {
  if (any(frame$profile[frame$kept, "missing"] == 0)) {
    return(frame$age)
  }
  rows <- empty <- seq_along(frame$age)
  for (column in frame$kept) empty <- empty[is.na(frame$values[empty, column])]
  pmin(frame$age, rows - cummax(replace(integer(length(rows)), empty, empty)) - 1L)
}

# How many sampling steps each row lies after the one before; 0 where a trial starts.
time_steps <- function(frame, starts, label) {
  steps <- numeric(length(frame$trial))
  inside <- seq_along(steps)[-starts]
  if (length(inside) == 0) {
    return(steps)
  }
  readings <- lapply(clock_readings(frame$time), function(read) count_steps(diff(read())[inside - 1]))
  regular <- Filter(function(counts) !anyNA(counts), readings)
  if (length(regular) == 0) abort_irregular(frame, inside[is.na(readings[[1]])][1], label)
  steps[inside] <- regular[[which.max(vapply(regular, function(counts) sum(counts == 1), 0))]]
  steps
}

# NA marks a difference that is neither one step nor a gap.
count_steps <- function(differences) {
  if (any(differences <= 0)) {
    return(ifelse(differences <= 0, NA, 1))
  }
  common <- stats::quantile(differences, 0.2, type = 1, names = FALSE)
  ratio <- differences / stats::median(differences[abs(differences / common - 1) <= 0.1])
  counts <- round(ratio)
  on_grid <- abs(ratio - counts) <= 0.1 & counts >= 1
  # A recording that pauses need not resume on its old grid.
  is_pause <- ratio > 1.9 & mean(on_grid) >= 0.9
  replace(counts, !on_grid & !is_pause, NA)
}

abort_irregular <- function(frame, position, label) {
  rows <- frame$source_row[position - 1:0] %||% (position - 1:0)
  times <- format(frame$time[position - 1:0])
  if (diff(as.double(frame$time[position - 1:0])) == 0) {
    abort(
      "time", "{.field {label}} has a duplicate time: rows {rows[1]} and {rows[2]} are both at
               {times[1]}.",
      i = "Remove repeated rows. If they belong to different recordings, use {.arg trial}."
    )
  }
  abort(
    "time", "{.field {label}} is irregular: row {rows[2]} ({times[2]}) is not a whole number of
             steps after row {rows[1]} ({times[1]}).",
    i = "Resample the series at even steps first."
  )
}

clock_cycles <- function(frame) {
  period <- frame$period %||% 1
  season <- if (period > 1) floor(frame$elapsed / period * round(period) + 0.5) %% round(period)
  Filter(length, c(frame$cycles, list(season = season)))
}

# A cycle needs repeats to be told from noise.
useful_cycles <- function(series) {
  cycles <- series$clock
  rows <- length(series$trial)
  trials <- series$trial[rows]
  if (trials > 1) {
    cycles$`time in trial` <- series$time
    # Removing the means of many short trials would bias the tests: see src/guards/baselines.h.
    if (4 * trials^2 <= rows) cycles$trial <- series$trial
  }
  cycles <- lapply(cycles, function(group) match(group, unique(group)))
  Filter(function(group) length(group) && max(group) > 1 && max(group) <= rows / 2, cycles)
}
