# Reads sorted times as a clock. `inside` says which neighbouring rows share a trial.
# A reading has the `steps` between those rows, its `calendar`, and a `note` on any liberty it took.
# The note is a template, in which `label` is the name of the times.

# The share of steps that may be exceptions to a reading, such as holidays or skipped samples.
odd_share <- 0.15

# The reading with the most single steps, the calendar's first; or NULL.
read_clock <- function(time, inside, slots = NULL) {
  if (!is.null(slots)) {
    steps <- diff(slot_position(time, slots))[inside]
    return(if (all(steps > 0)) list(steps = steps, calendar = list(scale = "slots", slots = slots)))
  }
  plain <- count_steps(time, inside, "plain")
  readings <- list(read_rounded(time, inside, plain) %||% plain)
  if (!inherits(time, c("Date", "POSIXt")) || needs_no_calendar(readings[[1]], time)) {
    return(readings[[1]])
  }
  wall <- wall_clock(time)
  days_of <- function(rows) floor(wall[rows] / 86400)
  is_daily <- function(rows) all(diff(days_of(rows))[inside[rows[-1] - 1]] > 0)
  if (is_daily(seq_len(min(length(wall), 100))) && is_daily(seq_along(wall))) {
    days <- days_of(TRUE)
    daily <- read_days(wall, 86400 * days, inside)
    readings <- c(list(read_months(days, inside), daily, read_working_days(days, inside)), readings)
  } else if (!is_exact(readings[[1]])) {
    readings <- c(list(count_steps(wall, inside, "wall")), readings)
  }
  readings <- Filter(length, readings)
  if (length(readings) == 0) {
    return(read_prompts(wall, inside))
  }
  readings[[which.max(vapply(readings, function(reading) sum(reading$steps == 1) + is_exact(reading) / 2, 0))]]
}

# Exact steps of up to an hour, or days without a gap.
needs_no_calendar <- function(reading, time) {
  step <- reading$calendar$step
  is_exact(reading) && if (inherits(time, "Date")) step == 1 && max(reading$steps, 1) == 1 else step <= 3600
}

is_exact <- function(reading) !is.null(reading) && is.null(reading$note)

# The first rows, and others spread over the rest.
sample_rows <- function(count) if (count <= 4000) seq_len(count) else c(1:2000, spread_over(2001:count, 2000))

differences_at <- function(time, rows) .subset(time, rows + 1) - as.double(.subset(time, rows))

# Gaps may outnumber single steps, so the search starts among the short differences. A sample of them will do.
typical_step <- function(time, inside) {
  rows <- sample_rows(length(inside))
  rows <- rows[inside[rows]]
  differences <- differences_at(time, rows)
  step <- stats::quantile(differences, 0.2, type = 1, names = FALSE)
  for (round in 1:2) step <- mean(differences[abs(differences / step - 1) < 0.5])
  if (length(rows)) step else 1
}

count_steps <- function(time, inside, scale) {
  if (!is.double(time)) time <- as.double(time)
  found <- run_core("count_steps", time = time, inside = inside, step = typical_step(time, inside))
  note <- "The times in {.field {label}} are slightly uneven. Each row was taken at its nearest step."
  if (length(found)) {
    list(steps = found$steps, calendar = list(scale = scale, step = found$step), note = if (!found$is_exact) note)
  }
}

# Rounding spreads the long steps evenly, so all stretches of this many steps last alike. Gaps fall unevenly.
rounded_stretch <- 50

# A clock whose step is no whole number of its last digit, such as 750 Hz in milliseconds; or NULL.
read_rounded <- function(time, inside, plain) {
  is_single <- !is.null(plain) && mean(plain$steps[sample_rows(length(plain$steps))] == 1) > 1 - 2 / rounded_stretch
  if (sum(inside) < 2 * rounded_stretch || is_single || inherits(time, "Date")) {
    return(NULL)
  }
  differences <- diff(as.double(time))[inside]
  unit <- 10^floor(log10(1.01 * max(min(differences), 0)))
  units <- round(differences / unit)
  is_short <- units <= min(units) + 1
  if (!isTRUE(all(abs(differences / unit - units) < 0.01)) || sum(is_short) < 2 * rounded_stretch) {
    return(NULL)
  }
  lengths <- diff(cumsum(units[is_short]), rounded_stretch)
  step <- mean(lengths) / rounded_stretch
  is_spread <- mean(abs(lengths - mean(lengths)) < 1.01) > even_share && step > min(units) + 2 / rounded_stretch
  if (is_spread && mean(!is_short) < odd_share) {
    list(
      steps = ifelse(is_short, 1, pmax(round(units / step), 2)), calendar = list(scale = "plain", step = step * unit),
      note = paste0("Took {.field {label}} as a rounded clock with a step of ", signif(step * unit, 3), ".")
    )
  }
}

# The first or last working day of a month varies by a few days.
read_months <- function(days, inside) {
  keeps_day <- function(days) diff(range(date_parts(days)$mday)) < 7
  is_monthly <- keeps_day(utils::head(days, 50)) && keeps_day(days)
  reading <- if (is_monthly) count_steps(date_parts(days)$month, inside, "months")
  if (is_exact(reading)) reading
}

read_days <- function(wall, midnight, inside) {
  reading <- count_steps(midnight, inside, "wall")
  if (!is_exact(reading) || all(wall - midnight == wall[1] - midnight[1])) {
    return(reading)
  }
  reading$note <- "Rows were taken by their day in {.field {label}}, whatever the time of day."
  if (isTRUE(mean(reading$steps == 1) > 0.5)) reading
}

# Easter and Christmas close two working days in a row.
longest_holiday <- 2

read_working_days <- function(days, inside) {
  counts <- tabulate(weekday(days) + 1L, 7)
  works <- counts > max(counts) / 4
  steps <- if (sum(works) %in% 2:6) diff(sum(works) * floor((days + 4) / 7) + cumsum(works)[weekday(days) + 1L])[inside]
  if (!isTRUE(mean(steps == 1) > 0.5)) {
    return(NULL)
  }
  # Where many days are absent, they are missing data rather than holidays.
  holiday <- steps > 1 & steps <= 1 + longest_holiday
  odd <- steps == 0 | holiday & mean(holiday) <= odd_share
  list(
    steps = replace(steps, odd, 1), calendar = list(scale = "working days", works = works),
    note = if (any(odd)) {
      paste("Counted", counted(sum(odd), "step"), "over a holiday or to an extra day in {.field {label}} as single.")
    }
  )
}

# A diary sleeps through the same hours each night, and asks no more than hourly.
shortest_night <- 4 * 3600
most_prompts <- 24

read_prompts <- function(wall, inside) {
  hours <- sort(wall %% 86400)
  silences <- diff(c(hours, hours[1] + 86400))
  waking <- 86400 - max(silences)
  start <- hours[which.max(silences) %% length(hours) + 1]
  day <- (wall - start + 1) %/% 86400
  same_day <- inside & diff(day) == 0
  day_number <- cumsum(c(TRUE, !same_day))
  sizes <- tabulate(day_number)
  slots <- max(sizes)
  waits <- diff(wall)
  is_diary <- max(silences) >= shortest_night && slots <= most_prompts && stats::median(sizes) >= 2
  if (!is_diary || any(waits[inside] <= 0)) {
    return(NULL)
  }
  width <- waking / slots
  slot <- pmax(pmin((wall - start - 86400 * day) %/% width, slots - 1), 0)
  # Most designs draw one prompt from each block of the day. In the others, only a wait of about twice the
  # usual one shows a skipped prompt.
  skips <- diff(slot)
  if (mean(skips[same_day] == 0) > odd_share / 3) skips <- floor(waits / stats::median(waits[same_day]) + 0.25)
  skips[sizes[day_number[-1]] == slots] <- 1
  steps <- ifelse(same_day, pmax(skips, 1), pmax(diff(day * (slots + 1) + slot), 2))
  list(
    steps = steps[inside], calendar = list(scale = "prompts", slots = slots, start = start, step = width),
    note = "Consecutive prompts in {.field {label}} were taken as steps. Nights and skipped prompts are gaps."
  )
}

abort_uneven <- function(frame, inside, label) {
  differences <- replace(diff(as.double(frame$time)), !inside, NA)
  at <- which(differences == 0)[1]
  is_duplicate <- !is.na(at)
  if (!is_duplicate) {
    ratio <- differences / typical_step(frame$time, inside)
    error <- abs(ratio - pmax(round(ratio), 1))
    at <- c(which(ratio < 0.5), which(error > 1 / 3), which.max(error), 1)[1]
  }
  rows <- frame$source_row[at + 0:1] %||% (at + 0:1)
  times <- format(frame$time[at + 0:1])
  if (is_duplicate) {
    abort(
      "time", "{.field {label}} has a duplicate time: rows {rows[1]} and {rows[2]} are both at {times[1]}.",
      i = "If they belong to different recordings, use {.arg trial}. If another column orders them, add it to
           {.arg time}.",
      i = "If a column names the variable that each row holds, pass it to {.fn cits} as {.arg names_from}.",
      i = "Otherwise remove repeated rows, or average them on a grid with {.arg step}."
    )
  }
  abort(
    "time", "{.field {label}} is irregular: row {rows[2]} ({times[2]}) is not a whole number of
             steps after row {rows[1]} ({times[1]}).",
    i = "Put the rows on a grid with {.arg step}, such as {.code step = 0.5} or {.code step = \"1 week\"}."
  )
}

# Gaps at random leave single steps the commonest, and fall at other times in each trial. Where most steps are longer
# by design, as with visits that thin out, the data do not say which length one lag is.
check_spacing <- function(reading, frame, inside, label) {
  steps <- reading$steps
  if (!reading$calendar$scale %in% c("plain", "wall", "months") || mean(steps == 1) >= 0.5 || length(steps) == 0) {
    return()
  }
  lengths <- unique(steps)
  counts <- tabulate(match(steps, lengths))
  singles <- sum(steps == 1)
  is_outnumbered <- max(counts) - singles > 2 * sqrt(max(counts) + singles)
  schedules <- vapply(split(steps, frame$trial[-1][inside]), paste, "", collapse = " ")
  is_scheduled <- length(schedules) > 2 && max(tabulate(match(schedules, schedules))) > length(schedules) / 2
  if (!is_outnumbered && !is_scheduled) {
    return()
  }
  usual <- lengths[which.max(counts * (lengths > 1))]
  at <- which(inside)[c(which.min(steps), match(usual, steps))]
  rows <- frame$source_row[at + 1] %||% (at + 1)
  spans <- paste(format(frame$time[at], trim = TRUE), "to", format(frame$time[at + 1], trim = TRUE))
  abort(
    "time", "{.field {label}} is unevenly spaced: row {rows[2]} follows after {usual} times as long ({spans[2]}) as
             row {rows[1]} ({spans[1]}), and most steps are longer than that.",
    i = "Say with {.arg step} how long one lag is. Rows within a step are averaged, and an empty step is a gap.",
    i = "To count each visit as one step, pass its number as {.arg time}."
  )
}
