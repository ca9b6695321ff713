# Reads later data as a fit read its own: by the same names and codes, and on the same clock.

# A category's indicators are named "covariate: level".
covariate_names <- function(columns) sub(": .*", "", columns)

# The fit's `values` and `covariates` from a named list of columns. What it lacks is NA.
coded_columns <- function(columns, fit, rows, argument) {
  covariates <- as.character(fit$model$covariates)
  code <- function(name) {
    whole <- covariate_names(name)
    if (name %in% names(columns)) {
      coded_column(columns[[name]], name, fit$data$levels[[name]], argument)
    } else if (name %in% covariates && whole %in% names(columns)) {
      labels <- as.character(fit$data$factor_levels[[whole]])
      as.double(paste0(whole, ": ", labels)[coded_column(columns[[whole]], whole, labels, argument)] == name)
    } else {
      rep(NA_real_, rows)
    }
  }
  table <- function(names) matrix(vapply(names, code, numeric(rows)), rows)
  list(values = table(fit$model$variables), covariates = table(covariates))
}

coded_column <- function(column, name, labels, argument) {
  if (is.null(labels)) {
    if (!(is_plain_number(column) || all(is.na(column))) || any(is.infinite(column))) {
      abort("column", "{.field {name}} in {.arg {argument}} must hold finite numbers, as in the fit.")
    }
    return(as.double(column))
  }
  words <- trimws(as.character(column))
  unknown <- setdiff(words[!is_blank(words)], labels)
  if (length(unknown)) {
    abort("column", "{.field {name}} in {.arg {argument}} holds {.val {unknown[1]}}, not one of {.val {labels}}.")
  }
  as.double(match(words, labels))
}

# As as_frame(), with its `columns` by the fit's names.
newdata_frame <- function(newdata, fit) {
  if (!is.list(newdata) && !is.atomic(newdata) || length(newdata) == 0 || NROW(newdata) == 0) {
    abort_argument("newdata", "a table of the fit's variables", newdata)
  }
  frame <- as_frame(newdata)
  columns <- frame_columns(frame)
  is_unnamed <- is.null(colnames(newdata) %||% names(newdata))
  if (is_unnamed && length(columns) == length(fit$variables)) names(columns) <- fit$variables
  covariates <- setdiff(fit$model$covariates, names(columns))
  lacking <- setdiff(c(fit$model$variables, covariate_names(covariates)), names(columns))
  if (length(lacking)) abort("column", "{.arg newdata} has no column {.field {lacking}}.")
  if (length(unique(frame$trial %||% if (!"trial" %in% fit$variables) columns[["trial"]])) > 1) {
    abort("argument", "{.arg newdata} holds several trials.", i = "Pass one at a time.")
  }
  c(frame, list(columns = columns))
}

# One recording on the fit's clock, with the `source_row` of each of its rows. Trial 0 is one that the fit never saw.
# Where it `may_continue` the fit's data, the last of those lead into it.
read_newdata <- function(newdata, fit, depth, may_continue = FALSE) {
  series <- fit$data
  frame <- newdata_frame(newdata, fit)
  columns <- frame$columns
  rows <- nrow(frame$values)
  covariates <- fit$model$covariates
  index <- newdata_index(frame, c(fit$variables, covariates, covariate_names(covariates)), series$index)
  sorted <- order(index %||% seq_len(rows))
  recent <- code_newdata(lapply(columns, `[`, sorted), fit, rows)
  recent$index <- index[sorted]
  is_new_trial <- max(series$trial) > 1
  recent$time <- if (is.null(index)) undated_times(recent$values, fit) else clock_times(recent$index, series, sorted)
  if (is_new_trial) recent$time <- recent$time - recent$time[1]
  recent[c("trial", "source_row")] <- list(rep(as.integer(!is_new_trial), rows), sorted)
  # Rows without times may be any recording, so only those that cannot stand alone are joined.
  follows <- may_continue && !is_new_trial && recent$time[1] == max(series$time) + 1
  if (follows && (!is.null(index) || rows < depth)) {
    recent <- after_own_rows(recent, fit)
  } else if (rows < depth) {
    abort("rows", "{.arg newdata} has {rows} row{?s}, but the model looks back {depth} steps.")
  }
  place_on_clock(recent, series)
}

after_own_rows <- function(recent, fit) {
  series <- fit$data
  own <- utils::tail(seq_along(series$time), max(fit$model$depth, fit$model$terms$lag))
  list(
    values = rbind(series$values[own, , drop = FALSE], recent$values),
    covariates = rbind(series$covariates[own, , drop = FALSE] %||% matrix(0, length(own), 0), recent$covariates),
    index = if (!is.null(recent$index)) c(series$index[own], recent$index), time = c(series$time[own], recent$time),
    trial = c(series$trial[own], recent$trial), source_row = c(own - max(own), recent$source_row), leading = length(own)
  )
}

# As coded_columns(), and with NA for the codes that the fit was given, or else for fill values.
code_newdata <- function(columns, fit, rows) {
  series <- fit$data
  model <- fit$model
  if (!is.null(series$missing)) {
    used <- names(columns) %in% c(model$variables, covariate_names(model$covariates))
    return(coded_columns(mask_vectors(list(), columns[used], series$missing)$taken, fit, rows, "newdata"))
  }
  coded <- coded_columns(columns, fit, rows, "newdata")
  Map(mask_new_values, coded, series[names(coded)], model[c("variables", "covariates")])
}

# Fill values are judged beside the fit's own, `known`, since a few new rows rule nothing out. Those it kept are data.
mask_new_values <- function(values, known, names) {
  counts <- numeric()
  for (j in seq_along(names)) {
    if (!any(is_fill_value(value_range(values[, j])))) next
    rows <- fill_rows(c(values[, j], known[, j]))$certain
    rows <- rows[rows <= nrow(values)]
    rows <- rows[!values[rows, j] %in% known[, j]]
    values[rows, j] <- NA
    counts[names[j]] <- length(rows)
  }
  note_masked(list(), counts)
  values
}

# The times of `frame`, where the fit has times of their kind. A plain number must be in a column that rises.
newdata_index <- function(frame, taken, known) {
  if (is.null(known)) {
    return(NULL)
  }
  frame$kept <- which(!frame$names %in% taken)
  index <- quietly(find_dates(frame))$time
  if (is.null(index) && !inherits(known, c("Date", "POSIXt"))) {
    rises <- function(column) is.numeric(column) && !anyNA(column) && !is.unsorted(column, strictly = TRUE)
    index <- Find(rises, frame_columns(frame, frame$kept))
  }
  kind <- function(time) inherits(time, c("Date", "POSIXt"), which = TRUE) > 0
  if (!is.null(index) && !identical(kind(index), kind(known))) {
    abort("time", "The times of {.arg newdata} must be of the fit's class, {.cls {class(known)}}.")
  }
  if (anyNA(index)) abort("time", "Row {which(is.na(index))[1]} of {.arg newdata} has no time.")
  index
}

# Each time's step on the clock of the fit's last trial. `rows` are their places in `newdata`.
clock_times <- function(index, series, rows) {
  own <- series$trial == max(series$trial)
  known <- as.double(series$index[own])
  time <- series$time[own]
  step <- diff(range(known)) / max(diff(range(time)), 1)
  beyond <- ceiling(1.1 * max(max(as.double(index)) - max(known), 0) / step) + 10
  if (!isTRUE(beyond <= 1e7)) {
    abort("time", "Row {rows[length(rows)]} of {.arg newdata} lies too far beyond the fit's times.")
  }
  later <- continue_series(series, beyond)
  inside <- stats::approxfun(c(known, as.double(later$index)), c(time, later$time), rule = 2, ties = min)
  steps <- round(inside(as.double(index)) + pmin(as.double(index) - known[1], 0) / step)
  if (anyDuplicated(steps)) {
    abort(
      "time", "Rows {rows[anyDuplicated(steps) - 1:0]} of {.arg newdata} share a step of the fit's clock.",
      i = "Pass one row per step."
    )
  }
  steps
}

# Rows without times begin at the fit's rows that they repeat, or else after its last. A repeat is three rows or more.
undated_times <- function(values, fit) {
  series <- fit$data
  last <- length(series$time)
  rows <- seq_len(nrow(values))
  if (max(series$trial) > 1) {
    return(rows - 1)
  }
  starts <- seq_len(last - min(nrow(values), 3) + 1)
  for (row in utils::head(rows, 20)) {
    for (j in which(!is.na(values[row, ]))) {
      at <- starts + row - 1
      starts <- starts[at > last | series$values[pmin(at, last), j] %in% values[row, j]]
    }
  }
  if (length(starts) == 0 && follows_clock(fit$model)) {
    inform("time", "{.arg newdata} has no times, so trends and cycles take it to follow the fit's data directly.")
  }
  c(series$time, continue_series(series, nrow(values))$time)[c(starts, last + 1)[1] + rows - 1]
}

# Adds the calendar, the seasons and each row's origin.
place_on_clock <- function(recent, series) {
  last <- length(series$time)
  beyond <- max(recent$time[length(recent$time)] - series$time[last], 1)
  whole <- extend_series(series[c("time", "trial", "clock", "calendar")], beyond)
  own <- which(whole$trial == max(whole$trial))
  rows <- own[pmax(findInterval(recent$time, whole$time[own]), 1)]
  if (is.null(recent$index) && !is.null(series$index) && recent$trial[1] > 0) {
    recent$index <- like_times(c(as.double(series$index), as.double(whole$later))[rows], series$index)
  }
  recent$calendar <- series$calendar
  recent$calendar$last <- recent$index[length(rows)]
  recent$clock <- lapply(whole$clock, `[`, rows)
  if (is.null(recent$index)) {
    recent$calendar <- list(period = series$calendar$period, by_index = FALSE)
  }
  dated <- calendar_cycles(recent$calendar, recent$index, recent$time)
  recent$clock[intersect(names(dated), names(recent$clock))] <- dated[intersect(names(dated), names(recent$clock))]
  replace(recent, "origin", list(rows))
}
