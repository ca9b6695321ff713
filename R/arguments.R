is_number <- function(value) is.numeric(value) && length(value) == 1 && is.finite(value)

abort_argument <- function(name, expected, value) {
  found <- if (is.atomic(value) && length(value) == 1) "{.val {value}}" else "{.cls {class(value)}}"
  if (length(value) != 1) found <- paste(found, "of length {length(value)}")
  abort("argument", paste0("{.arg {name}} must be {expected}, not ", found, "."))
}

check_count <- function(value, least = 1, most = 1e9, name = deparse(substitute(value))) {
  if (!is_number(value) || value < least || value != round(value) || value > most) {
    abort_argument(name, paste("a whole number from", least, "to", with_commas(most)), value)
  }
  as.integer(value)
}

check_level <- function(value, name = deparse(substitute(value))) {
  if (!is_number(value) || value <= 0 || value >= 1) {
    abort_argument(name, "a number between 0 and 1", value)
  }
  as.double(value)
}

check_share <- function(value, name = deparse(substitute(value))) {
  if (!is_number(value) || value < 0 || value > 1) abort_argument(name, "from 0 to 1", value)
}

check_positive <- function(value, name = deparse(substitute(value))) {
  if (!is_number(value) || value <= 0) abort_argument(name, "a positive number", value)
  as.double(value)
}

check_flag <- function(value, name = deparse(substitute(value))) {
  if (!isTRUE(value) && !isFALSE(value)) abort_argument(name, "TRUE or FALSE", value)
  value
}

# As with match.arg(), the whole vector of choices stands for the first.
check_choice <- function(value, choices, name = deparse(substitute(value))) {
  if (identical(value, choices)) {
    return(choices[1])
  }
  if (!is.character(value) || length(value) != 1 || !value %in% choices) {
    abort_argument(name, paste("one of", toString(dQuote(choices, FALSE))), value)
  }
  value
}

# Variables by name or by position, as positions.
match_variables <- function(value, variables, name = deparse(substitute(value))) {
  known <- if (is.numeric(value)) seq_along(variables) else variables
  if (!is.atomic(value) || length(value) == 0) abort_argument(name, "variable names", value)
  found <- match(value, known)
  if (anyNA(found)) {
    abort(
      "argument", "{.arg {name}} names {.val {value[is.na(found)][1]}}, which is not a variable.",
      i = "The variables are {.val {variables}}."
    )
  }
  found
}

check_each <- function(values, check, ..., name = deparse(substitute(values))) {
  if (!is.atomic(values) || length(values) == 0) abort_argument(name, "a vector of values", values)
  for (value in values) check(value, ..., name = name)
}

# A method takes `...` for its generic's sake, and must not swallow what it does not know.
check_no_more <- function(name, ..., known = NULL) {
  given <- setdiff(...names() %||% character(...length()), known)
  named <- given[nzchar(given) & !is.na(given)]
  if (length(named)) abort("argument", "{.fn {name}} has no argument {.arg {named}}.")
  if (length(given)) abort("argument", "{.fn {name}} got too many arguments.")
}
