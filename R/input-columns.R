# Checks on the columns that are meant to be variables.

# Readers leave text unmarked, or in another encoding, which sorting and matching refuse.
as_text <- function(text) iconv(enc2utf8(as.character(text)), "UTF-8", "UTF-8", sub = "byte")

looks_numeric <- function(text) !is.na(suppressWarnings(as.numeric(as_text(text))))

is_blank <- function(text) is.na(text) | !grepl("[^[:space:]]", text, perl = TRUE, useBytes = TRUE)

check_numeric <- function(frame) {
  for (name in special_names(frame)) {
    column <- frame$special[[name]]
    if (is.factor(column)) {
      if (is_misread_factor(column)) abort_text(as.character(column), name)
      abort(
        "column", "Column {.field {name}} of {.arg x} is a factor, and this method needs numbers.",
        i = "For categories, use {.code test = \"g2\"}.",
        i = "If it labels recordings, pass {.code trial = {encodeString(name, quote = '\"')}}.",
        i = "To adjust for it, name it in {.arg covariates}."
      )
    }
    if (!is.character(column)) {
      abort("column", "Column {.field {name}} of {.arg x} holds {.cls {class(column)}}, not numbers.")
    }
    if (!all(is_blank(column))) abort_text(column, name)
  }
}

missing_word <- "^ *(n/?a|#n/a|n[.]a[.]|nan|null|none|missing|nd|[-?.*]+) *$"
odd_date <- "^ *[0-9]{1,4}[-/. ]([0-9]{1,2}|[[:alpha:]]{3,})[-/. ][0-9]{2,4}|^[[:alpha:]]{3,} [0-9]+, [0-9]{4}"

# The first pattern that matches the offending value names the likely cause.
reading_mistakes <- c(
  ";" = "The file seems to be separated by semicolons: read it with {.fn read.csv2}.",
  "\t" = "The file seems to be separated by tabs: read it with {.fn read.delim}.",
  "[|]" = "The file seems to be separated by bars: read it with {.code sep = \"|\"}.",
  "^ *-?[0-9]{1,3}(,[0-9]{3})+[.][0-9]* *$" = "Remove the thousands separators from the numbers.",
  "^ *[-+]?[0-9.]*,[0-9]+ *$" = "This looks like a decimal comma: read the file with
    {.code dec = \",\"} or {.fn read.csv2}. If it separates thousands, remove it.",
  "[0-9],.*[0-9],|[0-9][.][0-9]+,-?[0-9]" = "The file seems to be separated by commas: read it
    with {.fn read.csv}.",
  "^ *[0-9]{1,2}:[0-9]{2}" = "This looks like a time of day: name it in {.arg time}, after the date if there is one.",
  stats::setNames(
    c(
      "This looks like a date in a form that could be misread: convert the column with {.fn as.Date} or
       {.fn as.POSIXct} and its {.arg format}.",
      "This looks like a code for a missing value: name it in {.arg missing}, or in {.arg na.strings} when you
       read the file. Skip a row of units with {.arg skip}."
    ),
    c(odd_date, missing_word)
  ),
  "^[^[:alpha:]]*[0-9][^[:alpha:]]*$" = "If these are numbers, remove the other signs and convert the column
    with {.fn as.numeric}. If they are categories, convert it with {.fn factor}."
)

abort_text <- function(column, name) {
  numeric <- looks_numeric(column)
  offending <- which(!numeric & !is_blank(column))
  row <- c(offending, which(numeric))[1]
  value <- as_text(column[row])
  matches <- vapply(names(reading_mistakes), grepl, NA, x = value, ignore.case = TRUE)
  advice <- if (length(offending) == 0) {
    "The numbers are stored as text or as a factor: convert them with {.code as.numeric(as.character(x))}."
  } else if (any(matches)) {
    reading_mistakes[matches][[1]]
  } else if (!any(numeric)) {
    "If the file starts with a title row, use {.arg skip} when you read it. If the column labels recordings,
     name it in {.arg trial}. Otherwise convert the column, or leave it out of {.arg variables}."
  } else if (max(offending) <= 5) {
    "Correct the value. If it is part of a title row or a row of units, use {.arg skip} when you
     read the file."
  } else {
    "Correct the value, or name it in {.arg na.strings} when you read the file."
  }
  abort("text", "Column {.field {name}} is text, not numbers: row {row} holds {.val {value}}.",
    i = advice
  )
}

profile_columns <- function(values, threads) {
  profile <- run_core("profile", values = values, threads = threads)
  colnames(profile) <- c("missing", "rises", "falls", "lowest", "highest", "at_lowest", "at_highest")
  profile
}

abort_infinite <- function(column, name) {
  row <- which(is.infinite(column))[1]
  abort(
    "infinite", "Column {.field {name}} holds {.val {column[row]}} in row {row}.",
    i = "Replace infinite values with {.code NA}. A logarithm of zero is a common cause."
  )
}

check_finite <- function(frame) {
  infinite <- frame$profile[, "lowest"] == -Inf | frame$profile[, "highest"] == Inf
  for (column in frame$kept[infinite[frame$kept]]) {
    abort_infinite(frame$values[, column], frame$names[column])
  }
}

# The variables that vary, other than categories.
measured_columns <- function(frame) {
  kept <- frame$kept
  kept[frame$profile[kept, "lowest"] < frame$profile[kept, "highest"] & !frame$names[kept] %in% names(frame$levels)]
}

usable_columns <- function(frame) {
  usable <- (frame$profile[, "lowest"] < frame$profile[, "highest"])[frame$kept]
  if (!any(usable)) {
    abort("column", "{.arg x} has no variable whose values change over time.")
  }
  if (!all(usable)) {
    idle <- frame$names[frame$kept[!usable]]
    warn("constant", "Column{?s} {.field {idle}} {?is/are} constant or empty, and get{?s/} no edges.")
  }
  unname(usable) & !frame$names[frame$kept] %in% frame$totals
}
