# Several columns of time, from coarse to fine, as one index.

# Gives the index, and its `slots`: NULL on a calendar, or how many fine values share a coarse one.
combine_times <- function(parts) {
  time <- as_index(parts[[1]], names(parts)[1])
  slots <- NULL
  unit <- if (length(parts) > 1 && is_years(time)) "year" else "day"
  for (i in seq_along(parts)[-1]) {
    name <- names(parts)[i]
    part <- as_time_part(parts[[i]], name)
    if (!is.null(slots)) {
      # Slots that are cut again count as days, with the gaps between them.
      time <- slot_position(time, slots)
      slots <- NULL
      unit <- "day"
    }
    unit <- part_unit(part, name, unit)
    if (unit == "slot") {
      slot <- slot_numbers(part, name, time)
      slots <- max(slot, 0, na.rm = TRUE) + 1
      time <- time + slot / slots
    } else {
      given <- !is.na(time) & !is.na(part)
      time <- add_calendar_part(time, part, unit)
      row <- which(given & is.na(time))[1]
      if (!is.na(row)) abort("time", "{.field {name}} holds {.val {part[row]}} in row {row}, which gives no date.")
    }
  }
  list(time, slots)
}

as_time_part <- function(part, name) {
  part <- parse_time_of_day(part)
  if (inherits(part, c("difftime", "ITime"))) {
    return(as.difftime(if (inherits(part, "difftime")) as.double(part, "secs") else as.double(part), units = "secs"))
  }
  if (is.character(part) || is.factor(part)) {
    words <- tolower(as_text(part))
    number <- sub("^[a-z ]*([0-9]+)$", "\\1", words)
    for (read in list(match(substr(words, 1, 3), tolower(month.abb)), suppressWarnings(as.double(number)))) {
      if (identical(is.na(read), is_blank(words))) return(read)
    }
  }
  if (!is.numeric(part) && !is.factor(part)) {
    row <- c(which(!is.na(part) & !looks_numeric(as.character(part))), 1)[1]
    abort(
      "time", "{.field {name}} cannot order the rows: row {row} holds {.val {part[row]}}.",
      i = "In {.arg time}, later columns are numbers or factors."
    )
  }
  as.double(part)
}

# What may follow each unit, by the start of its name.
finer_units <- list(
  year = c(month = "m", quarter = "q", week = "w|isow|epiw", yday = "d|yday|jul"), month = c(day = "d|mday"),
  day = c(hour = "hour|hr|h$"), yday = c(hour = "hour|hr|h$"), hour = c(minute = "min"), minute = c(second = "sec")
)

part_unit <- function(part, name, above) {
  if (inherits(part, "difftime")) {
    return("second")
  }
  patterns <- finer_units[[above]]
  named <- vapply(patterns, function(start) is_named(as_text(name), paste0("^(", start, ")")), NA)
  c(names(patterns)[named], if (above == "year" && setequal(stats::na.omit(part), 1:12)) "month", "slot")[1]
}

first_of_month <- function(months) {
  known <- unique(months)
  as.Date(sprintf("%.0f-%.0f-1", known %/% 12, known %% 12 + 1), "%Y-%m-%d")[match(months, known)]
}

add_calendar_part <- function(time, part, unit) {
  within <- function(most) replace(part, !part %in% seq_len(most), NA)
  switch(unit,
    month = first_of_month(12 * time + within(12) - 1),
    quarter = first_of_month(12 * time + 3 * within(4) - 3),
    week = week_dates(time, within(53)),
    yday = first_of_month(12 * time) + within(366) - 1,
    day = replace(time + part - 1, which(as.POSIXlt(time + part - 1)$mday != part), NA),
    {
      seconds <- as.double(part) * c(hour = 3600, minute = 60, second = 1)[[unit]]
      if (inherits(time, "Date")) time <- .POSIXct(86400 * as.double(time), "UTC")
      time + seconds / if (inherits(time, "POSIXt")) 1 else 86400
    }
  )
}

# Calendars disagree on which years have a week 53, so the data says.
week_dates <- function(year, week) {
  first <- min(year, 2200, na.rm = TRUE)
  long <- sort(unique(year[which(week == 53)]))
  first_of_month(12 * first) + 7 * (52 * (year - first) + findInterval(year - 1, long) + week - 1)
}

slot_numbers <- function(part, name, coarse) {
  values <- sort(unique(part[is.finite(part)]))
  slot <- (part - values[1]) / if (length(values) > 1) min(diff(values)) else 1
  row <- which(as.double(coarse) %% 1 != 0 | round(slot, 3) %% 1 != 0 | is.infinite(part))[1]
  if (!is.na(row)) {
    abort(
      "time", "{.field {name}} does not count steps within whole values of the column before it: row {row} holds
               {.val {part[row]}} within {format(coarse[row])}.",
      i = "Combine the columns into one time, and pass that as {.arg time}."
    )
  }
  round(slot)
}

# One empty step lies between the last slot of a day and the first of the next.
slot_position <- function(time, slots) {
  count <- round(as.double(time) * slots)
  count + (slots > 1) * (count %/% slots)
}
