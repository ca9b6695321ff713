# Turns every accepted container into one frame:
#   values   a double matrix with every column; NA where the column is in `special`
#   special  the columns that are not plain numbers, by name
#   names, kept   all column names, and the positions that are still variables
#   time, trial, period   what the container itself knows

as_frame <- function(x) {
  frame <- if (is.data.frame(x)) {
    frame_from_table(x)
  } else if (is.list(x) && is.null(dim(x))) {
    frame_from_list(x)
  } else if (is.atomic(x) && length(dim(x)) == 3) {
    frame_from_array(x)
  } else if (is.atomic(x) && length(x) > 0 && length(dim(x)) <= 2) {
    frame_from_matrix(x)
  }
  if (is.null(frame) || length(frame$values) == 0) {
    abort(
      "shape", "{.arg x} must hold time series, but it is {if (length(frame)) 'an empty' else 'a'}
                {.cls {class(x)}}.",
      i = "Pass a data frame or a matrix with one column per variable. See {.code ?cits_input}."
    )
  }
  frame
}

new_frame <- function(values, names, special = list()) {
  list(values = values, names = names, kept = seq_along(names), special = special, labels = list())
}

frame_column <- function(frame, column) {
  frame$special[[frame$names[column]]] %||% as.vector(frame$values[, column])
}

column_names <- function(names, count) {
  names <- names %||% character(count)
  blank <- is.na(names) | !nzchar(names)
  names[blank] <- paste0("V", which(blank))
  repeated <- anyDuplicated(names)
  if (repeated) {
    abort(
      "names", "{.arg x} has a duplicate column name: column {repeated} repeats
                {.val {names[repeated]}}.",
      i = "Give each column its own name, for example with {.fn make.unique}."
    )
  }
  names
}

is_plain_number <- function(column) {
  (is.numeric(column) || is.logical(column)) && !is_date_class(column)
}

frame_from_table <- function(x) {
  columns <- as.list(x)
  if (any(lengths(columns) != nrow(x))) columns <- as.list(do.call(cbind.data.frame, columns))
  names(columns) <- column_names(names(columns), length(columns))
  plain <- vapply(columns, is_plain_number, NA)
  rows <- nrow(x)
  values <- vapply(
    columns, function(column) if (is_plain_number(column)) as.double(column) else rep(NA_real_, rows),
    numeric(rows),
    USE.NAMES = FALSE
  )
  dim(values) <- c(rows, length(columns))
  frame <- new_frame(values, names(columns), columns[!plain])
  if (inherits(x, "tbl_ts")) {
    frame <- take_role(frame, "time", as.vector(attr(x, "index")))
    for (key in setdiff(names(attr(x, "key")), ".rows")) frame <- take_role(frame, "trial", key)
  }
  frame
}

frame_from_matrix <- function(x) {
  time <- if (inherits(x, "zoo")) zoo::index(x)
  period <- if (stats::is.ts(x)) stats::frequency(x)
  values <- if (inherits(x, "zoo")) zoo::coredata(x) else x
  if (!is_plain_number(values)) {
    if (length(dim(values)) < 2 && length(values) == 1 && is.character(values)) {
      abort("shape", "{.arg x} must be data, not a file name.", i = "Use {.fn read.csv} first.")
    }
    table <- if (is.matrix(values)) as.data.frame(values) else list2DF(list(V1 = values))
    # One bad cell turns a whole matrix into text. Converting back finds its column.
    if (is.character(values)) table <- utils::type.convert(table, as.is = TRUE)
    frame <- frame_from_table(table)
  } else {
    if (!is.double(values) || !is.matrix(values) || is.object(values)) {
      values <- matrix(as.double(values), NROW(x), dimnames = list(NULL, colnames(values)))
    }
    frame <- new_frame(values, column_names(colnames(values), ncol(values)))
  }
  frame$time <- time
  frame$period <- period
  frame
}

frame_from_array <- function(x) {
  size <- dim(x)
  if (any(size == 0)) {
    return(NULL)
  }
  stacked <- matrix(aperm(x, c(1, 3, 2)), ncol = size[2], dimnames = list(NULL, dimnames(x)[[2]]))
  frame <- frame_from_matrix(stacked)
  frame$trial <- rep(seq_len(size[3]), each = size[1])
  frame
}

frame_from_list <- function(x) {
  if (length(x) == 0) {
    return(NULL)
  }
  is_vector <- vapply(x, function(part) is.atomic(part) && is.null(dim(part)), NA)
  if (all(is_vector) && length(unique(lengths(x))) == 1) {
    return(frame_from_table(list2DF(x)))
  }
  frames <- lapply(unname(x), as_frame)
  frame <- frames[[1]]
  for (i in seq_along(frames)) check_same_columns(frame$names, frames[[i]]$names, i)
  joined <- function(get) do.call(c, lapply(frames, get))
  special <- unique(joined(function(part) names(part$special)))
  frame$special <- lapply(stats::setNames(nm = special), function(name) {
    parts <- lapply(frames, function(part) frame_column(part, match(name, part$names)))
    if (length(unique(lapply(parts, class))) > 1) parts <- lapply(parts, as.character)
    do.call(c, parts)
  })
  frame$values <- do.call(rbind, lapply(frames, function(part) {
    part$values[, match(frame$names, part$names), drop = FALSE]
  }))
  frame$trial <- unlist(Map(function(part, i) {
    if (is.null(part$trial)) rep(i, nrow(part$values)) else paste(i, part$trial)
  }, frames, seq_along(frames)))
  all_timed <- all(joined(function(part) !is.null(part$time)))
  frame$time <- if (all_timed) joined(function(part) part$time)
  frame
}

check_same_columns <- function(first, names, position) {
  odd <- c(setdiff(first, names), setdiff(names, first))
  if (length(odd)) {
    abort(
      "shape", "Every trial in {.arg x} needs the same columns.",
      i = "Trials 1 and {position} differ in {.val {odd}}."
    )
  }
}
