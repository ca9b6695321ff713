# Finds the dates, and turns text, compact numbers and several columns into one index.

is_date_class <- function(column) inherits(column, c("Date", "POSIXt", "yearmon", "yearqtr"))

is_whole <- function(values) all(as.double(values) == round(as.double(values)), na.rm = TRUE)

is_years <- function(values) {
  is.numeric(values) && all(values >= 1500 & values <= 2200, na.rm = TRUE) && is_whole(values)
}

iso_date <- "^ *[0-9]{4}[-/][0-9]{1,2}([-/][0-9]{1,2}([T ][0-9]{1,2}:[0-9]{2}[-+0-9:. ZUTC]*)?)? *$"

is_date_column <- function(column) {
  if (!is.character(column) && !is.factor(column)) {
    return(is_date_class(column))
  }
  text <- as.character(utils::head(column, 100))
  isTRUE(grepl(iso_date, text[!is_blank(text)][1], useBytes = TRUE))
}

find_dates <- function(frame) {
  open <- special_names(frame, open_columns(frame))
  dates <- names(Filter(is_date_column, frame$special[open]))
  if (length(dates) == 0) {
    return(find_row_dates(frame))
  }
  if (!is.null(frame$time)) {
    frame <- close_columns(frame, match(dates, frame$names))
    return(add_note(frame, "counter", "Column{?s} {.field {dates}} hold{?s/} dates, not {?a variable/variables}."))
  }
  if (length(dates) > 1) {
    abort("time", "Columns {.field {dates}} all hold dates.", i = "Choose one with {.arg time}.")
  }
  take_time(frame, dates)
}

find_row_dates <- function(frame) {
  names <- frame$row_names
  if (!is.null(frame$time) || length(names) < 2) {
    return(frame)
  }
  if (is_date_column(names)) {
    return(take_time(frame, list(`row names` = names)))
  }
  if (may_run_backwards(names)) {
    abort(
      "time", "The row names look like dates that are out of order: the first is {.val {names[1]}}.",
      i = "Convert them and pass them as {.arg time}, or remove them."
    )
  }
  frame
}

# Dates in an unknown form cannot be the index, but every reading of them may still be out of order.
may_run_backwards <- function(names) {
  first <- as_text(names[1])
  if (grepl("^([0-9]{2}){2,4}$", first) && all(looks_numeric(names))) {
    return(is_years(as.double(substr(names, 1, 4))) && all(diff(as.double(names)) < 0))
  }
  if (!grepl(odd_date, first) && !grepl("^[[:alpha:]]{3,}[- ][0-9]{4}$", first)) {
    return(FALSE)
  }
  text <- sub("^([[:alpha:]]+/[0-9]+)$", "1/\\1", gsub("[^[:alnum:]]+", "/", as_text(names)))
  formats <- c("%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%b/%Y", "%b/%d/%Y")
  readings <- Filter(Negate(anyNA), lapply(formats, as.Date, x = text))
  length(readings) > 0 && all(vapply(readings, function(days) days[1] > days[length(days)], NA))
}

parse_iso <- function(text, label) {
  found <- run_core("parse_iso", text = text)
  unread <- which(is.na(found$local))
  row <- unread[!is_blank(text[unread])][1]
  if (!is.na(row)) {
    abort(
      "time", "{.field {label}} holds {.val {text[row]}} in row {row}, which is not an ISO date.",
      i = "Correct it, or convert the column with {.fn as.Date} and its {.arg format}."
    )
  }
  if (!found$has_time) {
    return(.Date(found$local / 86400))
  }
  is_local <- is.na(found$offset)
  found$offset[is_local] <- 0
  if (all(is_local)) undo_clock_changes(found$local) else .POSIXct(found$local - found$offset, "UTC")
}

# Text in local time repeats an hour, or skips one, on a weekend night when the clocks change.
undo_clock_changes <- function(seconds) {
  steps <- diff(seconds)
  step <- stats::median(spread_over(steps, 5001), na.rm = TRUE)
  jumps <- if (isTRUE(abs(step) <= 3600)) which(abs(steps - step) == 3600)
  after <- as.POSIXlt(.POSIXct(seconds[jumps + 1], "UTC"))
  jumps <- jumps[after$mon %in% c(2, 3, 8, 9, 10) & after$wday == 0 & after$hour %in% 1:4]
  if (length(jumps)) seconds <- seconds + cumsum(replace(numeric(length(seconds)), jumps + 1, step - steps[jumps]))
  structure(.POSIXct(seconds, "UTC"), clock_changes = if (length(jumps)) jumps + 1)
}

# Dates typed as whole numbers: 201701, 20170131, or with the hour, minute and second too.
parse_compact_dates <- function(time) {
  known <- time[!is.na(time)]
  digits <- floor(log10(max(known, 1))) + 1
  if (!digits %in% c(6, 8, 10, 12, 14) || !is_years(known %/% 10^(digits - 4)) || !is_whole(known)) {
    return(time)
  }
  read <- function(numbers) {
    as.POSIXct(paste0(sprintf("%.0f", numbers), substring("01000000", digits - 5)), "UTC", format = "%Y%m%d%H%M%S")
  }
  if (anyNA(read(utils::head(known, 100)))) {
    return(time)
  }
  dates <- read(time)
  if (sum(!is.na(dates)) < length(known)) time else if (digits <= 8) as.Date(dates) else dates
}

time_of_day <- "^ *([0-9]{1,2}):([0-9]{2})(:([0-9]{2}([.][0-9]+)?))? *$"

# Text such as "09:30" as a duration. Anything else stays as it is.
parse_time_of_day <- function(text) {
  is_clock <- function(text) all(grepl(time_of_day, text, useBytes = TRUE) | is_blank(text))
  if (!is.character(text) && !is.factor(text) || !is_clock(utils::head(text, 100)) || !is_clock(text)) {
    return(text)
  }
  field <- function(pattern) as.double(sub(time_of_day, pattern, text))
  as.difftime(3600 * field("\\1") + 60 * field("\\2") + field("0\\4"), units = "secs")
}

as_index <- function(time, label) {
  time <- parse_time_of_day(time)
  if (is.character(time) || is.factor(time)) time <- parse_iso(as.character(time), label)
  if (!is.numeric(unclass(time))) abort_argument("time", "numbers, dates or date-times", time)
  if (is.object(time)) time else parse_compact_dates(as.vector(time))
}
