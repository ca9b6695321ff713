# Categories as symbols.

max_symbols <- 64

# NULL for text that is a reading mistake rather than categories.
as_word_factor <- function(text) {
  words <- unique(text[!is_blank(text)])
  is_number <- looks_numeric(words)
  if (length(words) <= max_symbols && all(is_number == is_number[1])) factor(text, sort(words, method = "radix"))
}

# Gives factors and words their codes in `values`, and keeps their levels.
code_symbols <- function(frame) {
  for (name in intersect(frame$names[frame$kept], names(frame$special))) {
    column <- frame$special[[name]]
    if (is.character(column)) column <- as_word_factor(column)
    if (!is.factor(column)) next
    column <- droplevels(column)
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
    if (count > max_symbols || count > length(values) / 2 && any(values != round(values), na.rm = TRUE)) {
      abort(
        "column", "Column {.field {frame$names[column]}} has {count} distinct values, too many for
                   symbols. The limit is {max_symbols}.",
        i = "Bin it with {.fn encode_series}, or use {.code test = \"hsic\"}."
      )
    }
  }
}
