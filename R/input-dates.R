# Reads a time index as a clock: numbers that advance evenly, and the calendar's cycles.

is_date_class <- function(column) {
  inherits(column, c("Date", "POSIXt", "difftime", "yearmon", "yearqtr", calendar_classes))
}

calendar_classes <- c("yearweek", "yearmonth", "yearquarter")
iso_time <- "([T ][0-9]{1,2}:[0-9]{2}(:[0-9]{2}([.][0-9]+)?)? ?(Z|UTC|[-+][0-9]{2}(:?[0-9]{2})?)?)?"
iso_date <- paste0("^ *[0-9]{4}[-/][0-9]{1,2}([-/][0-9]{1,2}", iso_time, ")? *$")

is_date_column <- function(column) {
  if (!is.character(column) && !is.factor(column)) {
    return(is_date_class(column))
  }
  text <- as.character(utils::head(column, 100))
  isTRUE(grepl(iso_date, text[!is_blank(text)][1], useBytes = TRUE))
}

find_date_column <- function(frame) {
  dates <- Filter(is_date_column, frame$special[intersect(names(frame$special), frame$names[frame$kept])])
  dates <- names(dates)
  if (length(dates) == 0) {
    return(frame)
  }
  if (!is.null(frame$time)) {
    inform("counter", "Column{?s} {.field {dates}} hold{?s/} dates, not {?a variable/variables}.")
    frame$kept <- setdiff(frame$kept, match(dates, frame$names))
    return(frame)
  }
  if (length(dates) > 1) {
    abort("time", "Columns {.field {dates}} all hold dates.", i = "Choose one with {.arg time}.")
  }
  take_role(frame, "time", dates)
}

parse_iso <- function(text, label) {
  days <- if (all(grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}$", text, useBytes = TRUE))) as.Date(text, "%Y-%m-%d") else NA
  if (!anyNA(days)) {
    return(days)
  }
  blank <- is_blank(text)
  valid <- grepl(iso_date, text, useBytes = TRUE)
  full <- chartr("/T", "- ", trimws(sub("Z|UTC", "", replace(text, !valid, NA))))
  full <- sub("^([0-9]+-[0-9]+)$", "\\1-01", full)
  full <- sub("^([0-9-]+)$", "\\1 00:00", full)
  full <- sub("( [0-9]+:[0-9]+)([-+ ]|$)", "\\1:00\\2", full)
  offset <- sub("^[^ ]+ [0-9:.]+ ?", "", full)
  offset <- substr(paste0(sub("^$", "+00", sub(":", "", offset)), "00"), 1, 5)
  local <- as.POSIXct(full, tz = "UTC", format = "%Y-%m-%d %H:%M:%OS")
  row <- which(is.na(local) & !blank)[1]
  if (!is.na(row)) {
    abort(
      "time", "{.field {label}} holds {.val {text[row]}} in row {row}, which is not an ISO date.",
      i = "Correct it, or convert the column with {.fn as.Date} and its {.arg format}."
    )
  }
  if (all(offset[!blank] == "+0000") || is_daily(local)) {
    return(undo_clock_changes(local))
  }
  as.POSIXct(paste(format(local, "%F %H:%M:%OS6"), offset), "UTC", format = "%F %H:%M:%OS %z")
}

# Text in local time repeats an hour, or skips one, on a weekend night when the clocks change.
undo_clock_changes <- function(time) {
  steps <- diff(as.numeric(time))
  step <- stats::median(steps, na.rm = TRUE)
  jumps <- which(abs(steps - step) == 3600 & step <= 3600)
  after <- as.POSIXlt(time[jumps + 1])
  seasonal <- after$mon %in% c(2, 3, 8, 9, 10)
  jumps <- jumps[seasonal & after$wday == 0 & after$hour %in% 1:4]
  shift <- numeric(length(time))
  shift[jumps + 1] <- step - steps[jumps]
  time + cumsum(shift)
}

is_daily <- function(time) {
  local <- as.POSIXlt(time[!is.na(time)])
  length(unique(3600 * local$hour + 60 * local$min + local$sec)) == 1
}

# Dates typed as whole numbers, such as 20170131.
parse_compact_dates <- function(time) {
  known <- time[!is.na(time)]
  compact <- length(known) && all(known > 1.8e7 & known < 2.2e7 & known == round(known))
  dates <- if (compact) as.Date(format(time, scientific = FALSE), "%Y%m%d")
  if (compact && sum(!is.na(dates)) == length(known)) dates else time
}

as_index <- function(time, label) {
  if (is.character(time) || is.factor(time)) time <- parse_iso(as.character(time), label)
  if (inherits(time, calendar_classes)) time <- as.Date(time)
  if (inherits(time, "POSIXt") && is_daily(time)) time <- as.Date(as.POSIXlt(time))
  if (!is.numeric(unclass(time))) abort_argument("time", "numbers, dates or date-times", time)
  if (is.object(time)) time else parse_compact_dates(time)
}

# Each reading is a function that gives the index on one scale. The first regular one is used.
clock_readings <- function(time) {
  plain <- function() as.double(time)
  if (inherits(time, "Date")) {
    day <- as.POSIXlt(time)
    months <- 12 * day$year + day$mon
    if (min(diff(sort(unique(plain()))), Inf) >= 20 && length(unique(months)) == length(unique(time))) {
      return(list(function() months, plain))
    }
    if (!any(day$wday %in% c(0, 6))) {
      # Day 4 of the epoch was a Monday.
      return(list(function() plain() - 2 * ((plain() - 4) %/% 7), plain))
    }
  }
  if (inherits(time, "POSIXt")) list(plain, function() wall_clock(time)) else list(plain)
}

wall_clock <- function(time) {
  local <- as.POSIXlt(time)
  86400 * as.double(as.Date(local)) + 3600 * local$hour + 60 * local$min + local$sec
}

# Groupings of a sorted, regular index by its place in a day, a week or a year.
calendar_cycles <- function(time, seconds_per_step) {
  if (inherits(time, c("yearmon", "yearqtr"))) {
    return(list(`time of year` = round(12 * as.double(time)) %% 12))
  }
  if (!inherits(time, c("Date", "POSIXt"))) {
    return(list())
  }
  local <- as.POSIXlt(time)
  days <- seconds_per_step / 86400
  list(
    `time of day` = if (days < 1) wall_clock(time) %% 86400 %/% max(seconds_per_step, 300),
    weekday = if (days <= 1) local$wday,
    `time of year` = if (days >= 27) local$mon else pmin(local$yday, 363) %/% max(days, 7)
  )
}
