# Loose vectors as symbol series, for the functions that take a source and a target.

# Typed or read as doubles, a few whole numbers are still symbols.
max_whole_symbols <- 16

# Continuous data fails on its first rows, which spares reading the rest.
has_few_values <- function(values, most) {
  is_few <- function(part) length(unique(part[!is.na(part)])) <= most
  is_few(utils::head(values, 100)) && is_few(values)
}

is_whole_symbols <- function(values) {
  has_few_values(values, max_whole_symbols) && all(values == round(values) & abs(values) < 2^31, na.rm = TRUE)
}

# A factor, logical or integer vector, which the core reads without a copy.
as_symbols <- function(values, name, symbols) {
  if (is.data.frame(values) && ncol(values) == 1) values <- values[[1]]
  if (!is.atomic(values) || length(values) == 0 || NCOL(values) != 1 || is_date_class(values)) {
    abort_argument(name, "one series of symbols or numbers", values)
  }
  switch(typeof(values),
    integer = ,
    logical = values,
    double = if (is_whole_symbols(values)) as.integer(values) else encode_values(values, name, symbols),
    character = as_word_factor(values) %||% abort_text(values, name),
    abort_argument(name, "symbols or numbers", values)
  )
}

# `series` is a named list. The result has `symbols`, and `age` if there are trials.
symbol_set <- function(series, trial, symbols) {
  check_count(symbols, 2, max_symbols)
  set <- list(symbols = Map(as_symbols, series, names(series), symbols))
  rows <- lengths(set$symbols)
  if (any(rows != rows[1])) abort("shape", "{.arg {names(series)}} need the same length, not {rows}.")
  if (is.null(trial)) {
    return(set)
  }
  if (!is.atomic(trial) || length(trial) != rows[1] || anyNA(trial)) {
    abort_argument("trial", paste(rows[1], "labels without NA"), trial)
  }
  numbers <- trial_numbers(list(trial = trial, values = matrix(0, 0, 0)))
  if (is.unsorted(numbers)) set$symbols <- lapply(set$symbols, `[`, order(numbers))
  set$age <- sequence(tabulate(numbers), from = 0L)
  set
}

# Codes from 1 without holes, and what each stands for, for the tables that are shown or kept dense.
dense_symbols <- function(set) {
  set$levels <- lapply(set$symbols, function(values) sort(unique(values)))
  set$symbols <- Map(function(values, levels) match(unclass(values), unclass(levels)), set$symbols, set$levels)
  set
}

as_columns <- function(given) {
  if (is.null(given)) {
    return(list())
  }
  columns <- if (is.matrix(given)) asplit(given, 2) else if (is.list(given)) as.list(given) else list(given)
  stats::setNames(lapply(columns, c), rep("given", length(columns)))
}

# Lagged series. Where several are joined, the first varies slowest in a table of counts.
lagged <- function(variable, first_lag, history = 1) {
  list(
    variable = rep(as.integer(variable), each = history),
    lag = as.integer(outer(seq_len(history) - 1, rep_len(first_lag, length(variable)), "+"))
  )
}

join_terms <- function(...) do.call(Map, c(list(c), list(...)))

run_on_terms <- function(routine, set, terms, ..., depth = max(terms$lag)) {
  rows <- length(set$symbols[[1]])
  if (depth >= rows || !is.null(set$age) && depth > max(set$age)) {
    abort(
      "rows", "The delays and histories need {with_commas(depth + 1)} consecutive rows.",
      i = "Use shorter ones, or more data."
    )
  }
  used <- unique(terms$variable)
  run_core(
    routine,
    symbols = set$symbols[used], age = set$age, variable = match(terms$variable, used), lag = terms$lag,
    depth = depth, ...
  )
}

max_history <- 1000

max_tensor_cells <- 1e7

check_table_size <- function(set, terms) {
  cells <- prod(pmax(lengths(set$levels), 1)[terms$variable])
  if (cells > max_tensor_cells) {
    abort(
      "limit", "The tensor would have {format(cells, digits = 3)} cells. The limit is {with_commas(max_tensor_cells)}.",
      i = "Use shorter histories or fewer symbols. {.fn transfer_entropy} has no such limit."
    )
  }
}
