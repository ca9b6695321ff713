# Loose vectors as symbol series, for the functions that take a source and a target.

# A few whole numbers are symbols, and more are measurements, however they are stored.
max_whole_symbols <- 16

# In one pass. Inf and -Inf where nothing is observed.
value_range <- function(values) run_core("value_range", values = values)

# Continuous data fails on its first rows, and codes pass by their range, which spares counting the rest.
has_few_values <- function(values, most) {
  is_few <- function(part) length(unique(part[!is.na(part)])) <= most
  is_narrow <- function() is.integer(values) && diff(value_range(values)) < most
  is_few(utils::head(values, 100)) && (is_narrow() || is_few(values))
}

# A factor, logical or integer vector, which the core reads without a copy; or doubles, which are measurements.
as_symbols <- function(values, name, symbols) {
  if (is.factor(values) && is_misread_factor(values)) abort_text(as.character(values), name)
  if (is.character(values)) values <- as_categories(values, name)
  if (!is.numeric(values) && !inherits(values, "difftime")) {
    return(values)
  }
  most <- max(symbols, max_whole_symbols)
  fits_integers <- function() is.integer(values) || is_whole(values) && all(abs(values) < 2^31, na.rm = TRUE)
  if (has_few_values(values, most) && fits_integers()) {
    return(as.integer(values))
  }
  if (is.integer(values) && has_few_values(values, core$max_symbols)) {
    inform(
      "symbols", "{.arg {name}} has over {most} distinct integers, so they are cut at their quantiles.",
      i = "If they are symbols, pass a factor."
    )
  }
  as.double(values)
}

one_series <- function(values, name) {
  if (is.data.frame(values) && ncol(values) == 1) values <- values[[1]]
  load_methods(values)
  is_series <- typeof(values) %in% c("logical", "integer", "double", "character") && NCOL(values) == 1
  if (!is_series || length(values) == 0 || is_date_class(values)) {
    abort_argument(name, "one series of symbols or numbers", values)
  }
  values
}

# `series` is a named list. The result has `symbols`, whether any `is_cut`, and `age` if the rows have breaks.
symbol_set <- function(series, trial, symbols, missing = NULL) {
  check_count(symbols, 2, core$max_symbols)
  aligned <- align_vectors(Map(one_series, series, names(series)))
  vectors <- Map(read_vector, aligned$vectors, names(series), list(missing))
  vectors <- Map(as_symbols, vectors, names(series), symbols)
  is_cut <- vapply(vectors, is.double, NA)
  vectors[is_cut] <- Map(encode_values, vectors[is_cut], names(series)[is_cut], rep(symbols, sum(is_cut)))
  set <- list(symbols = vectors, is_cut = any(is_cut))
  if (is.null(trial) && is.null(aligned$time)) {
    return(set)
  }
  rows <- length(vectors[[1]])
  if (!is.null(trial) && (!is.atomic(trial) || length(trial) != rows || anyNA(trial))) {
    abort_argument("trial", paste(rows, "labels without NA"), trial)
  }
  frame <- arrange_rows(list(values = matrix(0, rows, 1), kept = 1, trial = plain_column(trial), time = aligned$time))
  if (!is.null(frame$source_row)) set$symbols <- lapply(vectors, `[`, frame$source_row)
  set$age <- if (max(frame$age) < rows - 1) frame$age
  set
}

# Codes from 1 without holes, and what each stands for, for the tables that are shown or kept dense.
dense_symbols <- function(set) {
  for (i in seq_along(set$symbols)) {
    values <- set$symbols[[i]]
    is_small <- is.integer(values) && !is.object(values) && all(value_range(values) %in% seq_len(core$max_symbols))
    levels <- if (is_small) which(tabulate(values, core$max_symbols) > 0) else sort(unique(values))
    if (!identical(levels, seq_along(levels))) set$symbols[[i]] <- match(unclass(values), unclass(levels))
    set$levels[i] <- list(levels)
  }
  names(set$levels) <- names(set$symbols)
  set
}

as_columns <- function(given) {
  if (is.null(given)) {
    return(list())
  }
  load_methods(given)
  columns <- if (is.list(given)) as.list(given) else list(given)
  if (is.matrix(given)) columns <- lapply(seq_len(ncol(given)), function(column) given[, column])
  stats::setNames(columns, rep("given", length(columns)))
}

# Lagged series. Where several are joined, the first varies slowest in a table of counts.
lagged <- function(variable, first_lag, history = 1) {
  list(
    variable = rep(as.integer(variable), each = history),
    lag = rep(rep_len(as.integer(first_lag), length(variable)), each = history) + seq_len(history) - 1L
  )
}

join_terms <- function(...) {
  parts <- list(...)
  list(variable = unlist(lapply(parts, `[[`, "variable")), lag = unlist(lapply(parts, `[[`, "lag")))
}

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
