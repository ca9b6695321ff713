# Categories as symbols.

# Numbers, also those with a comma, a sign such as % or $, or a separator; and dates and times.
is_numeral <- function(words) {
  words <- as_text(words)
  looks_numeric(words) | grepl("^[^[:alpha:]]*[0-9][^[:alpha:]]*$", words) | grepl(odd_date, words)
}

# A factor is made on purpose more often than text is, so ranges such as "1-5" and "(0,1]" are categories.
is_misread_factor <- function(column) {
  words <- as_text(levels(column))
  words <- words[!is_blank(words) & !grepl("^[[(]", words)]
  numbers <- looks_numeric(words)
  others <- words[!numbers]
  any(grepl("[0-9][,;|\t] ?-?[0-9]|[0-9][.][0-9]+ ?%", others) | grepl(odd_date, others)) ||
    sum(numbers) > length(others) && !all(grepl("[0-9]", others))
}

is_misread_text <- function(words) {
  !all(looks_numeric(words)) && any(is_numeral(words) | grepl("^#?n/a$|[;\t].*[0-9]", words, ignore.case = TRUE))
}

# A factor without blank or unused levels, or the error that names the reading mistake.
# Of its `most` levels, no more than `most_numbers` may be numbers.
as_categories <- function(column, name, most = core$max_symbols, most_numbers = most) {
  given <- if (is.factor(column)) levels(droplevels(column)) else unique(column)
  words <- trimws(as_text(given))
  levels <- unique(words[!is_blank(words)])
  misread <- if (is.factor(column)) is_misread_factor(column) else is_misread_text(levels)
  if (misread || sum(looks_numeric(levels)) > most_numbers) abort_text(as.character(column), name)
  if (length(levels) > most) {
    abort(
      "text", "Column {.field {name}} has {length(levels)} distinct labels, such as {.val {levels[1]}}: too many
               for categories.",
      i = "If they label recordings, name the column in {.arg trial}. If they are ids, remarks or numbers with a
           unit, convert it or leave it out."
    )
  }
  if (!is.factor(column)) levels <- sort(levels, method = "radix")
  codes <- match(words, levels)[match(column, given)]
  structure(codes, levels = levels, class = c(if (is.ordered(column)) "ordered", "factor"))
}

# Gives factors and words their codes in `values`, and keeps their levels. Where numbers are welcome too,
# those that come as text or as a long factor were misread.
code_symbols <- function(frame, beside_numbers = FALSE) {
  for (name in special_names(frame)) {
    column <- frame$special[[name]]
    if (!is.character(column) && !is.factor(column)) next
    most <- if (beside_numbers) min(core$max_symbols, max(1, sum(!is_blank(column)) / 2)) else core$max_symbols
    column <- as_categories(column, name, most, if (beside_numbers) max_whole_symbols * is.factor(column) else most)
    frame$values[, match(name, frame$names)] <- as.integer(column)
    frame$levels[[name]] <- levels(column)
    if (nlevels(column) > 2 && !is.ordered(column)) frame$nominal <- c(frame$nominal, name)
    frame$special[[name]] <- NULL
  }
  frame
}

check_symbols <- function(frame) {
  for (column in frame$kept) {
    values <- frame$values[, column]
    count <- length(unique(values[!is.na(values)]))
    if (count > core$max_symbols || count > length(values) / 2 && any(values != round(values), na.rm = TRUE)) {
      abort(
        "column", "Column {.field {frame$names[column]}} has {count} distinct values, too many for
                   symbols. The limit is {core$max_symbols}.",
        i = "Bin it with {.fn encode_series}, or use {.code test = \"hsic\"}."
      )
    }
  }
}
