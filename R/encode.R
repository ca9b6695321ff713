#' Turn numbers into symbols
#'
#' @param x (vector, matrix or data frame) Numbers. In a table each numeric column is coded on its own,
#'   and dates, counters and labels such as `trial` or `id` stay as they are.
#' @param symbols (integer) How many symbols to use, from 2 to 64.
#' @param method (string) `"quantile"` gives each symbol the same share, except that tied values stay
#'   together, so there may be fewer symbols. `"equal_width"` cuts the range evenly. `"breaks"` cuts at
#'   `breaks`. `"binary"`, the paper's, cuts half a standard deviation above the mean.
#' @param breaks (numeric or `NULL`) Cut points. A value on one belongs to the lower symbol. Giving them
#'   implies `method = "breaks"`.
#' @inheritParams cits_input
#' @return Integers from 1, in the shape of `x`. `NA` stays `NA`, and fill values become `NA`.
#' @examples
#' table(encode_series(rnorm(100)))
#' encode_series(c(-2, 0, 3), breaks = 0)
#' @export
encode_series <- function(x, symbols = 4, method = "quantile", breaks = NULL, missing = NULL) {
  check_count(symbols, 2, core$max_symbols)
  method <- if (is.null(breaks)) check_choice(method, c("quantile", "equal_width", "breaks", "binary")) else "breaks"
  if (method == "breaks" && (!is.numeric(breaks) || length(breaks) == 0 || anyNA(breaks))) {
    abort_argument("breaks", "cut points", breaks)
  }
  encode <- function(values, name) encode_values(read_vector(values, name, missing), name, symbols, method, breaks)
  if (is.data.frame(x)) {
    for (j in which(unlist(Map(is_measured, x, names(x))))) x[[j]] <- encode(x[[j]], names(x)[j])
    return(x)
  }
  encode_array(x, encode)
}

encode_array <- function(x, encode) {
  if (!is.atomic(x) || !is_plain_number(x) || length(dim(x)) > 2) abort_argument("x", "numbers", x)
  load_methods(x)
  if (inherits(x, c("haven_labelled", "integer64", "difftime"))) {
    return(encode(x, "x"))
  }
  values <- matrix(x, NROW(x))
  codes <- lapply(seq_len(ncol(values)), function(j) encode(values[, j], colnames(x)[j] %||% "x"))
  `mostattributes<-`(as.integer(unlist(codes)), attributes(x))
}

is_measured <- function(column, name) {
  column <- plain_column(column)
  name <- as_text(name)
  is_plain_number(column) && !is.logical(column) && tolower(name) != "trial" &&
    !(is_named(name, label_name) && is_label(column, name)) &&
    counter_kind(as.double(column), name) %in% c("none", "monotone")
}

encode_values <- function(values, name, symbols, method = "quantile", breaks = NULL) {
  values <- as.double(values)
  if (any(is.infinite(values))) abort_infinite(values, name)
  if (method == "quantile" || method != "breaks" && sum(!is.na(values)) < 2) {
    return(run_core("quantile_codes", values = values, symbols = symbols))
  }
  breaks <- switch(method,
    equal_width = min(values, na.rm = TRUE) + diff(range(values, na.rm = TRUE)) * seq_len(symbols - 1) / symbols,
    binary = mean(values, na.rm = TRUE) + stats::sd(values, na.rm = TRUE) / 2,
    breaks = sort(unique(breaks))
  )
  findInterval(values, breaks, left.open = TRUE) + 1L
}
