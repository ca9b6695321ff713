# Rows and times as the user knows them.

# By their times, or else by their places in the data.
row_times <- function(series, rows) series$index[rows] %||% series$source_row[rows] %||% series$origin[rows] %||% rows

# Times in words, to follow "at".
name_times <- function(times, series, unit = "row") {
  if (is.null(series$index)) {
    return(paste(unit, times, recycle0 = TRUE))
  }
  calendar <- series$calendar
  parts <- if (identical(calendar$scale, "slots")) calendar$slots else if (isTRUE(calendar$by_index)) calendar$period
  count <- round(as.double(times) * (parts %||% 1))
  whole <- count %/% (parts %||% 1)
  part <- count - whole * (parts %||% 1) + 1
  if (identical(calendar$scale, "slots")) {
    paste0(
      "prompt ", part, " of ", if (inherits(times, "Date")) format(.Date(whole)) else paste("day", whole),
      recycle0 = TRUE
    )
  } else if (inherits(times, c("Date", "POSIXt"))) {
    format(times)
  } else if (isTRUE(parts %in% c(4, 12)) && all(whole >= 1000, na.rm = TRUE)) {
    paste(if (parts == 12) month.name[part] else paste0("Q", part, recycle0 = TRUE), whole, recycle0 = TRUE)
  } else {
    paste("time", format(times, trim = TRUE, digits = 7), recycle0 = TRUE)
  }
}

trial_names <- function(series) as.character(series$trial_labels %||% seq_len(max(series$trial)))

name_rows <- function(series, rows) {
  has_trial <- !is.null(series$index) && max(series$trial) > 1
  words <- name_times(row_times(series, rows), series)
  if (has_trial) paste(words, "in trial", trial_names(series)[series$trial[rows]], recycle0 = TRUE) else words
}
