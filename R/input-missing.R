# Codes that stand for a missing value.

# Codes pass through single precision, and huge ones are quoted to three digits.
code_digits <- function(values) {
  inexact <- which(values != round(values) | abs(values) > 1e18)
  if (length(inexact)) values[inexact] <- signif(values[inexact], 7 - 4 * (abs(values[inexact]) > 1e18))
  values
}

fill_values <- local({
  nines <- 10^(2:9) - 1
  typed <- c(nines, nines - 1, nines - 2, nines / 9 * 8, nines / 9 * 7, outer(nines[1:4], c(0.9, 0.99), "+"))
  limits <- c(2^15 - 0:1, 2^16 - 1, 2^31 - 0:1, 2^32 - 1, 999.25)
  huge <- c(2^63, 1e20, 10^(30:38), 9.97e36, 9.9e37, 3.4e38, .Machine$double.xmax)
  code_digits(c(outer(c(typed, limits, huge), c(-1, 1))))
})

is_fill_value <- function(values) code_digits(values) %in% fill_values

check_missing <- function(missing) {
  if (!is.null(missing) && !is.numeric(missing) && !is.character(missing) && !identical(missing, NA)) {
    abort_argument("missing", "numbers or words that mean NA", missing)
  }
}

# The rows whose fill value the rest of the column rules out for `certain`, and the `doubtful` ones.
fill_rows <- function(values) {
  rows <- which(is_fill_value(values))
  rest <- values[-rows]
  rest <- rest[is.finite(rest)]
  if (length(rest) == 0 || min(rest) == max(rest)) {
    return(list(certain = integer(), doubtful = integer()))
  }
  codes <- values[rows]
  size <- abs(codes) / max(abs(rest))
  far <- size > 2 & pmax(min(rest) - codes, codes - max(rest)) > max(rest) - min(rest)
  certain <- far & size > 10 | codes < 0 & (far | min(rest) >= 0)
  list(certain = rows[certain], doubtful = rows[far & !certain & codes %in% codes[duplicated(codes)]])
}

# The rows that hold one of the `missing` codes, or without any, a fill value.
coded_rows <- function(values, name, missing) {
  if (!is.null(missing)) {
    return(which(code_digits(values) %in% code_digits(as.double(missing[looks_numeric(missing)]))))
  }
  rows <- fill_rows(values)
  doubtful <- rows$doubtful[1]
  if (!is.na(doubtful)) {
    abort(
      "missing", "Column {.field {name}} holds {.val {values[doubtful]}} in row {doubtful} and others, well above
                  the rest. It could be a measurement or a code for a missing value.",
      i = "Name the codes in {.arg missing}, or pass {.code missing = NA} if there are none."
    )
  }
  rows$certain
}

# One variable with NA for its codes. Text that then holds only numbers becomes numbers.
mask_vector <- function(values, name, missing) {
  if (is.character(values) || is.factor(values)) {
    coded <- if (!is.null(missing)) !is.na(values) & trimws(as_text(values)) %in% missing
    if (!any(coded)) {
      return(values)
    }
    values[coded] <- NA
    words <- as_text(values)
    is_numbers <- !all(looks_numeric(missing)) && all(looks_numeric(words) | is_blank(words))
    return(if (is_numbers) mask_vector(as.double(words), name, missing) else values)
  }
  if (!is.numeric(values) || is_date_class(values)) {
    return(values)
  }
  rows <- if (!is.null(missing) || any(is_fill_value(value_range(values)))) coded_rows(as.double(values), name, missing)
  if (length(rows)) replace(values, rows, NA) else values
}

# `counts` is named by column.
note_masked <- function(frame, counts, which = "given as a code", ...) {
  names <- names(counts)[counts > 0]
  if (length(names) == 0) {
    return(frame)
  }
  add_note(frame, "missing", "Treated as missing: {counted(sum(counts), 'value')} of {.field {names}}, {which}.", ...)
}

# Masks named vectors, and leaves them in `taken`.
mask_vectors <- function(frame, vectors, missing) {
  frame$taken <- Map(mask_vector, vectors, names(vectors), list(missing))
  lost <- function(after, before) if (identical(after, before)) 0 else sum(is.na(after)) - sum(is.na(unclass(before)))
  note_masked(frame, unlist(Map(lost, frame$taken, vectors)))
}

# A vector that stands alone, as plain values with NA for its codes.
read_vector <- function(values, name, missing) {
  check_missing(missing)
  note_masked(list(), stats::setNames(sum(is_declared_missing(values)), name), "declared so in the data")
  mask_vectors(list(), stats::setNames(list(plain_column(values)), name), missing)$taken[[1]]
}

mask_words <- function(frame, missing) {
  words <- if (!is.null(missing)) special_names(frame)
  frame <- mask_vectors(frame, frame$special[words], missing)
  for (name in words) {
    column <- frame$taken[[name]]
    if (is_plain_number(column)) frame$values[, match(name, frame$names)] <- column
    frame$special[[name]] <- if (!is_plain_number(column)) column
  }
  frame
}

mask_rows <- function(frame, column, rows) {
  frame$values[rows, column] <- NA
  frame$profile[column, ] <- profile_columns(frame$values[, column, drop = FALSE], 1L)
  frame
}

mask_columns <- function(frame, missing) {
  columns <- frame$kept[!frame$names[frame$kept] %in% names(frame$levels)]
  if (is.null(missing)) {
    ends <- is_fill_value(frame$profile[columns, c("lowest", "highest")])
    columns <- columns[rowSums(matrix(ends, ncol = 2)) > 0]
  }
  counts <- numeric()
  codes <- NULL
  for (column in columns) {
    rows <- coded_rows(frame$values[, column], frame$names[column], missing)
    if (length(rows) == 0) next
    counts[frame$names[column]] <- length(rows)
    codes <- union(codes, frame$values[rows, column])
    frame <- mask_rows(frame, column, rows)
  }
  note_masked(frame, counts, paste("coded as", toString(signif(as.double(codes), 10))))
}
