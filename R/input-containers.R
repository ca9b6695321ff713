# Turns every accepted container into one frame:
#   values   a double matrix with every column; NA where the column is in `special`
#   special  the columns that are not numbers, by name; `typed` has the numbers that were not plain doubles
#   names, kept   all column names, and the positions that are still variables
#   time, trial, period, row_names   what the container itself knows

as_frame <- function(x) {
  load_methods(x)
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
  name <- frame$names[column]
  frame$special[[name]] %||% frame$typed[[name]] %||% as.vector(frame$values[, column])
}

frame_columns <- function(frame, columns = seq_along(frame$names)) {
  lapply(stats::setNames(columns, frame$names[columns]), frame_column, frame = frame)
}

# The names of those `columns` that do not hold numbers.
special_names <- function(frame, columns = frame$kept) intersect(frame$names[columns], names(frame$special))

column_names <- function(names, count) {
  names <- as_text(names %||% character(count))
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
  (is.numeric(column) || is.logical(column) || inherits(column, "difftime")) && !is_date_class(column)
}

# Rows with one field more than the header make a reader shift the names: read.csv() takes the first field for the row's
# name, and fread() names it V1. The last column is then empty.
check_unshifted <- function(x) {
  last <- length(x)
  if (last < 2 || !is.logical(x[[last]]) || !all(is.na(x[[last]])) || nrow(x) == 0) {
    return()
  }
  has_spare_name <- identical(names(x)[1], "V1") && !any(grepl("^V[0-9]+$", names(x)[-1]))
  if (has_spare_name || .row_names_info(x) > 0 && is.character(attr(x, "row.names"))) {
    abort(
      "names", "The last column, {.field {names(x)[last]}}, is empty and the first has no name of its own, so the
                names may be shifted by one column.",
      i = "That happens where the file's rows end in a comma or another separator. Remove it, and read the file again.",
      i = "If the names are right, drop the empty column."
    )
  }
}

frame_from_table <- function(x) {
  check_unshifted(x)
  columns <- as.list(x)
  if (any(lengths(columns) != nrow(x))) {
    parts <- lapply(columns, function(part) if (is.matrix(part)) unclass(part) else part)
    columns <- as.list(do.call(cbind.data.frame, parts))
  }
  names(columns) <- column_names(names(columns), length(columns))
  classed <- vapply(columns, is.object, NA)
  check_same_times(lapply(columns[classed], own_times))
  declared <- vapply(columns[classed], function(column) sum(is_declared_missing(column)), 0)
  columns[classed] <- lapply(columns[classed], plain_column)
  frame <- note_masked(frame_from_columns(columns, nrow(x)), declared, "declared so in the data")
  if (.row_names_info(x) > 0) frame$row_names <- attr(x, "row.names")
  if (inherits(x, "tbl_ts")) {
    frame <- take_time(frame, as.vector(attr(x, "index")))
    frame <- take_trial(frame, setdiff(names(attr(x, "key")), ".rows"))
  }
  frame
}

frame_from_columns <- function(columns, rows) {
  plain <- vapply(columns, is_plain_number, NA)
  numbers <- if (all(plain)) columns else replace(columns, !plain, list(rep.int(NA_real_, rows)))
  values <- as.double(unlist(numbers, use.names = FALSE))
  dim(values) <- c(rows, length(columns))
  frame <- new_frame(values, names(columns), columns[!plain])
  frame$typed <- Filter(function(column) is.object(column) || !is.double(column), columns[plain])
  frame
}

frame_from_matrix <- function(x) {
  values <- without_times(x)
  if (is.object(values) && is.null(dim(values))) {
    frame <- frame_from_table(list2DF(list(V1 = values)))
  } else if (!is_plain_number(values)) {
    if (length(dim(values)) < 2 && length(values) == 1 && is.character(values)) {
      abort("shape", "{.arg x} must be data, not a file name.", i = "Use {.fn read.csv} first.")
    }
    table <- if (is.matrix(values)) as.data.frame(values) else list2DF(list(V1 = values))
    # One bad cell turns a whole matrix into text. Converting back finds its column.
    if (is.character(values)) table <- utils::type.convert(table, as.is = TRUE)
    frame <- frame_from_table(table)
  } else {
    if (!is.double(values) || !is.matrix(values) || is.object(values)) {
      values <- matrix(as.double(values), NROW(x), dimnames = if (is.matrix(values)) dimnames(values))
    }
    frame <- new_frame(values, column_names(colnames(values), ncol(values)))
  }
  frame$time <- own_times(x)
  frame$period <- own_period(x)
  frame$row_names <- rownames(values)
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
  for (part in x) load_methods(part)
  # An xts is always a matrix. Single columns are trials only if they share a name.
  is_vector <- function(part) is.atomic(part) && (is.null(dim(part)) || inherits(part, "zoo") && ncol(part) == 1)
  own_names <- if (all(vapply(x, is_vector, NA))) vapply(x, function(part) colnames(part) %||% "", "")
  if (is.null(own_names) || all(nzchar(own_names) & own_names == own_names[1])) {
    return(stack_frames(lapply(unname(x), function(part) find_row_dates(as_frame(part)))))
  }
  names(x) <- column_names(names(x) %||% own_names, length(x))
  aligned <- align_vectors(x)
  frame <- frame_from_table(list2DF(aligned$vectors))
  frame$time <- aligned$time
  frame$period <- aligned$period
  frame$notes <- c(aligned$notes, frame$notes)
  frame
}

stack_frames <- function(frames) {
  frame <- frames[[1]]
  for (i in seq_along(frames)) check_same_columns(frame$names, frames[[i]]$names, i)
  joined <- function(get) do.call(c, lapply(frames, get))
  join_column <- function(name) {
    parts <- lapply(frames, function(part) frame_column(part, match(name, part$names)))
    alike <- length(unique(lapply(parts, class))) == 1 || all(vapply(parts, is_plain_number, NA))
    do.call(c, if (alike) parts else lapply(parts, as.character))
  }
  frame$values <- do.call(rbind, lapply(frames, function(part) {
    part$values[, match(frame$names, part$names), drop = FALSE]
  }))
  special <- unique(joined(function(part) names(part$special)))
  frame$special <- lapply(stats::setNames(nm = special), join_column)
  frame$typed <- lapply(stats::setNames(nm = setdiff(names(frame$typed), special)), join_column)
  # Durations may differ in their units until they are joined.
  for (name in names(frame$typed)) frame$values[, match(name, frame$names)] <- as.double(frame$typed[[name]])
  frame$trial <- unlist(Map(function(part, i) {
    if (is.null(part$trial)) rep(i, nrow(part$values)) else paste(i, part$trial)
  }, frames, seq_along(frames)))
  frame$time <- join_times(lapply(frames, `[[`, "time"), lapply(frames, `[[`, "period"))
  frame$notes <- unique(joined(function(part) part$notes))
  frame$row_names <- NULL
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
