# Categories as symbols.

max_symbols <- 64

# Gives factors and words their codes in `values`, and keeps their levels.
code_symbols <- function(frame) {
  for (name in intersect(frame$names[frame$kept], names(frame$special))) {
    column <- frame$special[[name]]
    if (is.character(column)) {
      column[is_blank(column)] <- NA
      words <- unique(column[!is.na(column)])
      # Numbers read as text are a reading mistake, not categories.
      if (length(words) > max_symbols || any(looks_numeric(words)) && !all(looks_numeric(words))) next
      column <- factor(column, sort(words, method = "radix"))
    }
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
        i = "Bin it with {.fn cut}, or use {.code test = \"hsic\"}."
      )
    }
  }
}
