#' What data cits accepts
#'
#' Every method reads its data the same way: time runs down the rows, and each column is a variable.
#' Whatever is set aside, sorted, moved to a step or treated as missing is told in a message. Data that
#' could be read in two ways is an error that names the column and the argument that settles it.
#'
#' @section Containers:
#' A data frame (also a tibble, data.table or tsibble), a matrix, a `ts`, zoo or xts object, or a list of
#' vectors. Vectors with their own times are aligned by them; others need one length.
#'
#' Several recordings are pooled when they come as a list of tables, as a time x variable x trial
#' array, or with a `trial` column. No window crosses from one trial into the next. Any other column that
#' seems to label recordings, such as `id` or `subject`, is an error until `trial` or `variables` settles it.
#'
#' A long table, with a row for each time and variable, is read by [cits()] through `names_from`. Its times, trials and
#' covariates must be columns. Several columns of values give names such as `north_rain`.
#'
#' @section Time:
#' The index is the first of these: the `time` argument, the object's own, a Date, POSIXct or ISO date
#' column, ISO dates as row names, or columns that count time. Rows are sorted by it, and a gap ends a segment.
#'
#' | Times | Steps |
#' |---|---|
#' | Even, with jitter, rounding or a late stamp | Each row goes to the nearest step |
#' | Months, quarters, years; `202401` or `20240131`; clock changes | Regular |
#' | Any working week | Regular, also over an extra day or a holiday of up to two days |
#' | Up to 24 prompts a day, at random times | Consecutive prompts; nights and skipped prompts are gaps |
#' | Duplicate or uneven, or visits that thin out | An error, unless `step` is given |
#'
#' Columns that count up in even steps, row numbers, and whole numbers named like `year`, `month`, `day` or
#' `beep` are not variables. Without another index, a column that counts down is an error, unless it holds
#' years or dates. Durations, ranks and a dose that rises in stages are variables.
#'
#' @section Missing values:
#' Rows are never joined across a missing value. Each test drops the windows in which one of its own
#' variables is missing, so a gap in an unrelated column costs nothing. The exhaustive search reads
#' every variable in every test, and so needs complete windows.
#'
#' Values that SPSS data declares missing are missing. So are fill values such as -999, 9999, -32768 and
#' 9.97e36 where they lie far outside the rest of a variable or covariate. A repeated positive code that is
#' only 2 to 10 times as large as the rest is an error until `missing` settles it. Other extreme values are data.
#'
#' A constant or empty column stays in the graph as an isolated node. Infinite values and duplicate names are errors.
#' So is a table whose names a reader has shifted, because its rows end in a separator.
#'
#' @section Processed data:
#' `print()` lists what these rules found.
#'
#' | Data | Is read as |
#' |---|---|
#' | Values on a straight line between measurements | Missing |
#' | Repeats of a whole row, or of a sensor that keeps dropping out | Missing |
#' | A freeze, or a value that is held at even intervals, such as a weekly price | Data, with a message |
#' | A valve, a set point and its ramps, a dry spell, or repeats that rounding explains | Data |
#' | A counter that falls back to zero | A new segment at each reset |
#' | A total or a difference beside its parts, exact or rounded | An isolated node, outside the model |
#' | Shares of a whole, or an average reference | Variables without same-step edges among them, or hidden drivers |
#' | A sensor at its ceiling or floor in over a third of the rows | Data; `fit$doubts` lists the edges that bypass it |
#'
#' `missing = NA` keeps filled values. Filling can go unseen where the values keep only two or three digits, and a
#' value that is held for uneven spells throughout is taken for a set point. Covariates are left as they are.
#' Identities are sought among 3 to 1,000 variables, with at least twice as many rows.
#'
#' @section Categories:
#' Factors, text and logicals with up to 64 distinct values are categories, for the methods that take them.
#' `test = "g2"` takes numbers with up to 64 distinct values too. Numbers or dates that were read as text or
#' as a factor are an error that names the likely mistake.
#'
#' @section Conditions:
#' Errors have the class `cits_error` and a narrower one, such as `cits_error_time`. Warnings and
#' messages follow the same pattern.
#'
#' @param time (character, vector, data frame or `NULL`) Each row's time: column names, or one value per row.
#'   Several columns run from coarse to fine. `c("year", "month")` and `c("date", "hour")` make one calendar,
#'   while `c("day", "beep")` leaves a gap between days.
#' @param trial (character, vector, data frame or `NULL`) Each row's recording: column names, or one value per row.
#' @param variables (character, integer or `NULL`) The columns to analyse. None of them is taken for a time, a
#'   trial or a counter. `NULL` takes every column without another role.
#' @param step (number, string, difftime or `NULL`) Puts the rows on a grid: a number in the unit of the times
#'   (days for dates, seconds for date-times), or a length such as `"15 min"`, `"1 week"` or `"3 months"`. Rows
#'   that share a step are averaged, and categories keep their first value. An empty step is a gap.
#' @param missing (vector or `NULL`) The numbers or words that mean `NA`. `NULL` finds fill values, and `NA`
#'   finds none.
#' @param names_from (string or `NULL`) In a long table, the column that names each row's variable.
#' @name cits_input
NULL

# The validated form of a user's data, which the C core reads:
#   values      a double matrix; it may hold columns that are not variables
#   variables   the names of the graph's nodes
#   usable      which variables vary; `active` gives their columns in `values`
#   nominal     which variables are codes of unordered categories
#   levels      of the categories, by name
#   covariates  NULL or a double matrix; `factor_levels` has the levels of those that were categories, by name
#   trial, age, time   per row: its trial, rows since its segment began (-1 if empty), and
#               steps since its trial began
#   trial_labels   NULL, or what the user called each trial
#   clock       the calendar's groupings of the rows
#   index       NULL, or each row's time; `calendar` is what continue_series() needs to carry it on
#   group       NULL, or each row's `by` label; `group_table` has the grouping columns, a row per level
#   source_row  NULL, or each row's place among the user's `source_rows`; the first, where rows were averaged
#   chance      NULL, or each row's weight in the graph of one regime
#   is_believed NULL, or TRUE where no value is to be taken for a glitch
#   totals      NULL, or the variables that are not usable because others determine them
#   identities  NULL, or the sets of variables that add up to a constant
#   limits      NULL, or "ceiling" or "floor" by the name of each variable that often sits there
#   missing     NULL, or the user's codes for a missing value
#   notes       sentences on what was dropped, sorted, moved or masked
# `symbols` is TRUE where only categories will do, and "any" where numbers are welcome too.
as_series <- function(x, time = NULL, trial = NULL, covariates = NULL, threads = 1L, symbols = FALSE, by = NULL,
                      variables = NULL, step = NULL, missing = NULL, names_from = NULL) {
  check_missing(missing)
  frame <- if (is.null(names_from)) {
    as_frame(x)
  } else {
    widen(x, names_from, list(time = time, trial = trial, by = by, covariates = covariates), missing, !is.null(step))
  }
  source_rows <- nrow(frame$values)
  frame <- take_variables(frame, variables)
  frame <- take_time(take_trial(frame, trial), time)
  frame <- take_covariates(frame, covariates, missing)
  frame <- take_groups(find_trial_column(frame), by, attr(x, "trials", exact = TRUE))
  frame <- find_dates(frame)
  check_orientation(frame)
  if (is.null(names_from)) check_not_long(frame)

  frame <- drop_labels(mask_words(frame, missing))
  if (!isFALSE(symbols)) frame <- code_symbols(frame, beside_numbers = !isTRUE(symbols))
  check_numeric(frame)
  frame$profile <- profile_columns(frame$values, threads)
  frame <- mask_columns(frame, missing)
  check_finite(frame)

  labels <- frame$trial
  frame <- arrange_rows(drop_counters(frame), step, average = !isTRUE(symbols))
  if (!is.null(frame$source_row)) {
    frame$profile <- profile_columns(frame$values, threads)
    if (!is.null(frame$time)) frame <- drop_counters(frame)
  }
  if (isTRUE(symbols)) check_symbols(frame) else frame <- undo_processing(frame, missing, threads)
  usable <- usable_columns(frame)
  list(
    values = frame$values, variables = frame$names[frame$kept], usable = usable, active = frame$kept[usable],
    covariates = frame$covariates, trial = frame$trial, age = break_at_empty_rows(frame), time = frame$elapsed,
    clock = c(frame$cycles, calendar_cycles(frame$calendar, frame$time, frame$elapsed)), levels = frame$levels,
    nominal = frame$names[frame$kept] %in% frame$nominal, group = frame$group, group_table = frame$group_table,
    index = frame$time, calendar = frame$calendar, source_row = frame$source_row, source_rows = source_rows,
    factor_levels = frame$factor_levels, identities = frame$identities, totals = frame$totals, limits = frame$limits,
    notes = as.character(frame$notes), trial_labels = name_trials(labels, frame), missing = missing
  )
}

# What loggers and spreadsheets did to the measurements, read from rows that are in order.
undo_processing <- function(frame, missing, threads) {
  if (!identical(missing, NA)) frame <- mask_filled(frame, threads)
  find_identities(find_limits(break_at_resets(frame)), threads)
}

# Labels that come back name no trial, and 1, 2, ... add nothing.
name_trials <- function(labels, frame) {
  labels <- labels[(frame$source_row %||% seq_along(labels))[cumsum(tabulate(frame$trial))]]
  if (!anyDuplicated(labels) && !(is.numeric(labels) && isTRUE(all(labels == seq_along(labels))))) labels
}

# Tells the user now, and keeps the sentence for print().
add_note <- function(frame, kind, sentence, ..., env = parent.frame()) {
  text <- inform(kind, sentence, ..., env = env)
  frame$notes <- c(frame$notes, cli::ansi_strip(sub("\n\\* .*|\n$", "", text)))
  frame
}

check_orientation <- function(frame) {
  rows <- nrow(frame$values)
  columns <- length(frame$kept)
  too_wide <- columns > 10 * rows || (columns > 2 * rows && rows < 30)
  if (rows == 1) {
    abort("rows", "{.arg x} has only one row.", i = "Did the file's reader stop at a blank line?")
  }
  # ts() gives times to any matrix, so they say nothing.
  if (too_wide && (is.null(frame$time) || !is.null(frame$period) && is.null(frame$labels$time))) {
    abort(
      "shape", "{.arg x} has {rows} row{?s} and {columns} columns, but time must run down the rows.",
      i = "If the variables are in rows, pass {.code t(x)}.",
      i = "If the rows are time steps, say so with {.code time = seq_len(nrow(x))}."
    )
  }
}

gap_advice <- function(series) {
  gaps <- colSums(is.na(series$values[, series$active, drop = FALSE]))
  if (any(gaps > 0)) {
    emptiest <- gsub("([{}])", "\\1\\1", series$variables[series$usable][which.max(gaps)])
    paste("Column", emptiest, "has the most gaps. The default search of {.fn cits} works around them.")
  }
}

window_count <- function(series, tau) sum(series$age >= tau)

windows_needed <- function(series, tau) 10 + tau + (tau + 1) * length(colnames(series$covariates))

check_enough_rows <- function(series, tau) {
  needed <- windows_needed(series, tau)
  found <- window_count(series, tau)
  if (found < needed) {
    abort(
      "rows", "{.code tau = {tau}} needs at least {with_commas(needed + tau)} consecutive rows.",
      i = "The {length(series$age)} row{?s} of {.arg x} give {found} of the {with_commas(needed)}
           windows of {tau + 1} steps that are needed. Use more data or a smaller {.arg tau}."
    )
  }
}
