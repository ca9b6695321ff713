# The calendar of a series: its cycles, and the steps that follow the data. A calendar is a list:
#   scale   "plain" (the index's own numbers), "wall" (local seconds), "months", "working days", "slots" or "prompts"
#   step    on that scale; `works`, `slots` and `start` describe the last three
#   seconds, shift   the length of a step, and where a day's first one begins
#   period  steps per season, of a ts; `by_index` if the index gives the season
#   last    the last row's index

# Seconds since 1970 on the local clock. Zones change their offset only on a quarter of an hour.
wall_clock <- function(time) {
  if (inherits(time, "Date")) {
    return(86400 * as.double(time))
  }
  offset_at <- function(seconds) {
    local <- as.POSIXlt(like_times(seconds, time))
    86400 * as.double(as.Date(local)) + 3600 * local$hour + 60 * local$min + local$sec - seconds
  }
  seconds <- as.double(time)
  days <- 86400 * days_spanned(seconds)
  instants <- sort(unique(c(days, days + 86400)))
  offsets <- offset_at(instants)
  changes <- which(diff(offsets) != 0)
  if (length(changes) == 0) {
    return(seconds + offsets[1])
  }
  instants <- sort(c(instants[c(1, changes + 1)], outer(900 * 1:95, intersect(instants[changes], days), "+")))
  seconds + offset_at(instants)[findInterval(seconds, instants)]
}

# Every day from the first to the last, or each time's own where those are fewer.
days_spanned <- function(seconds) {
  ends <- floor(value_range(seconds) / 86400)
  if (diff(ends) < length(seconds) - 1) seq(ends[1], ends[2]) else floor(seconds / 86400)
}

label_bins <- function(time, origin, width, labels) {
  run_core("label_bins", time = as.double(time), origin = origin, width = width, labels = as.integer(labels))
}

from_wall_clock <- function(wall, model) {
  if (inherits(model, "Date")) {
    return(.Date(round(wall / 86400)))
  }
  # The offset at a first guess can differ from the one at the answer, around a clock change.
  guess <- wall
  for (round in 1:2) guess <- guess + wall - wall_clock(like_times(guess, model))
  like_times(guess, model)
}

# From 0 for Sunday. Day 0 was a Thursday.
weekday <- function(time, day = 1) label_bins(time, -4 * day, day, 0:6)

date_parts <- function(days) {
  known <- unique(days)
  date <- as.POSIXlt(.Date(known))
  at <- match(days, known)
  list(month = (12 * (date$year + 1900) + date$mon)[at], mday = date$mday[at], yday = date$yday[at])
}

# Adds what the cycles and the continuation need to a reading's calendar.
complete_calendar <- function(calendar, frame) {
  time <- frame$time
  calendar$last <- time[length(time)]
  calendar$period <- frame$period %||% if (inherits(time, "yearmon")) 12 else if (inherits(time, "yearqtr")) 4
  calendar$by_index <- !is.null(time) && (is.null(frame$labels$time) || is.null(frame$period))
  single <- sample_rows(length(time))
  single <- single[frame$age[single] > 0]
  if (!inherits(time, c("Date", "POSIXt")) || length(single) == 0) {
    return(calendar)
  }
  calendar$seconds <- stats::median(differences_at(time, single - 1)) * if (inherits(time, "Date")) 86400 else 1
  if (calendar$scale == "months") calendar$mday <- max(date_parts(wall_clock(time) %/% 86400)$mday)
  # Bins of the day are centred on the stamps, so that jitter cannot move a row to the next.
  width <- day_bin(calendar)
  first <- like_times(.subset(time, seq_len(min(length(time), 1000))), time)
  turns <- exp(2i * pi * (wall_clock(first) %% 86400) / width)
  calendar$shift <- if (width > 300) width * (Arg(mean(turns)) / (2 * pi) - 0.5) else 0
  calendar
}

day_bin <- function(calendar) 86400 / max(1, round(86400 / max(calendar$seconds, 300)))

# Groupings of rows by their place in a day, a week, a year or a season.
calendar_cycles <- function(calendar, index, elapsed) {
  period <- calendar$period %||% 1
  cycles <- list()
  if (period > 1) {
    turns <- if (calendar$by_index) as.double(index) %% 1 else elapsed / period
    # Times that lie halfway between two seasons must all fall to one side.
    cycles$season <- floor(turns * round(period) + 0.49) %% round(period)
  }
  if (identical(calendar$scale, "slots")) {
    cycles$`time of day` <- round(as.double(index) * calendar$slots) %% calendar$slots
  }
  if (is.null(calendar$seconds)) {
    return(cycles)
  }
  wall <- wall_clock(index)
  days <- calendar$seconds / 86400
  if (calendar$scale == "prompts") {
    cycles$`time of day` <- prompt_count(calendar, wall) %% calendar$slots
  } else if (days < 0.75 && calendar$scale != "slots") {
    width <- day_bin(calendar)
    cycles$`time of day` <- label_bins(wall, calendar$shift, width, seq_len(round(86400 / width)) - 1)
  }
  if (days < 1.5 || calendar$scale == "working days") cycles$weekday <- weekday(wall, 86400)
  dates <- days_spanned(wall)
  date <- date_parts(dates)
  season <- as.integer(if (days >= 27) date$month %% 12 else pmin(date$yday, 363) %/% max(days, 7))
  if (length(dates) < length(wall)) season <- label_bins(wall, 86400 * dates[1], 86400, season)
  cycles$`time of year` <- season
  if (days < 7) {
    # A leap year's extra day shares the last of February's label, so that a date keeps its own.
    day <- as.integer(c(0, cumsum(c(31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30)))[date$month %% 12 + 1] + date$mday)
    day <- day - (date$month %% 12 == 1 & date$mday == 29)
    cycles$`day of year` <- if (length(dates) < length(wall)) label_bins(wall, 86400 * dates[1], 86400, day) else day
  }
  cycles
}

prompt_count <- function(calendar, wall) {
  since <- wall - calendar$start + 1
  since %/% 86400 * calendar$slots + pmin(since %% 86400 %/% calendar$step, calendar$slots - 1)
}

# The `index`, `time` and `clock` of the `horizon` steps after the last row. In a diary, `time` skips the nights.
continue_series <- function(series, horizon) {
  calendar <- series$calendar
  ahead <- seq_len(horizon)
  index <- if (!is.null(calendar$last)) continue_index(calendar, ahead)
  if (isTRUE(calendar$slots > 1)) {
    both <- like_times(c(as.double(calendar$last), as.double(index)), index)
    count <- if (calendar$scale == "slots") {
      round(as.double(both) * calendar$slots)
    } else {
      prompt_count(calendar, wall_clock(both))
    }
    ahead <- ahead + count[-1] %/% calendar$slots - count[1] %/% calendar$slots
  }
  time <- series$time[length(series$time)] + ahead
  clock <- calendar_cycles(calendar, index, time)
  counters <- setdiff(names(series$clock), names(clock))
  clock[counters] <- lapply(series$clock[counters], repeat_last_turn, horizon)
  list(index = index, time = time, clock = clock[names(series$clock)])
}

continue_index <- function(calendar, ahead) {
  last <- calendar$last
  if (calendar$scale %in% c("plain", "slots")) {
    numbers <- as.double(last) + ahead * (calendar$step %||% (1 / calendar$slots))
    return(like_times(if (inherits(last, "Date") && is.null(calendar$slots)) round(numbers) else numbers, last))
  }
  wall <- wall_clock(last)
  day <- wall %/% 86400
  on_days <- function(days) 86400 * as.double(days) + wall %% 86400
  from_wall_clock(model = last, switch(calendar$scale,
    wall = wall + ahead * calendar$step,
    months = {
      months <- date_parts(day)$month + ahead * calendar$step
      on_days(pmin(first_of_month(months) + (calendar$mday %||% 1) - 1, first_of_month(months + 1) - 1))
    },
    `working days` = {
      days <- day + seq_len(7 * length(ahead))
      on_days(days[calendar$works[weekday(days) + 1]][ahead])
    },
    prompts = {
      count <- prompt_count(calendar, wall) + ahead
      round(calendar$start + 86400 * (count %/% calendar$slots) + (count %% calendar$slots + 0.5) * calendar$step)
    }
  ))
}

# A column such as `month` has no calendar but its own last turn.
repeat_last_turn <- function(labels, horizon) {
  starts <- which(labels == labels[length(labels)] & c(TRUE, diff(labels) != 0))
  rep_len(if (length(starts) > 1) utils::tail(labels, diff(utils::tail(starts, 2))) else NA_real_, horizon)
}
