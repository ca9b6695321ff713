# Long tables, with a row for each time and variable.

# `roles` has the arguments that may name columns. With `may_repeat`, a grid will merge the rows of one time.
widen <- function(x, names_from, roles, missing, may_repeat) {
  if (!is.character(names_from) || length(names_from) != 1) {
    abort_argument("names_from", "the name of one column", names_from)
  }
  if (!is.data.frame(x)) abort("argument", "{.arg names_from} needs {.arg x} to be one data frame.")
  frame <- as_frame(x)
  # A file that was read wrongly has one row, or one column.
  check_orientation(frame)
  if (length(frame$names) == 1) check_numeric(frame)
  columns <- frame_columns(frame)
  names_from <- frame$names[find_columns(frame, names_from, "names_from")]
  labels <- columns[[names_from]]
  keys <- key_columns(frame, columns[names(columns) != names_from], roles)
  is_blank_row <- Reduce(`&`, lapply(columns, is_unlabelled))
  unnamed <- which(is_unlabelled(labels) & !is_blank_row)
  if (length(unnamed)) {
    abort("column", "{.field {names_from}} is missing in row {unnamed[1]}.", i = "Fill it in or remove the row.")
  }
  source <- which(!is_blank_row)
  columns <- lapply(columns, `[`, source)
  labels <- variable_labels(columns[[names_from]])
  covariates <- named_by(roles$covariates, frame, "covariates")
  others <- columns[setdiff(names(columns), c(names_from, keys, covariates))]
  measures <- value_columns(others, labels)
  frame <- mask_vectors(frame, Filter(is.character, columns[measures]), missing)
  columns[names(frame$taken)] <- frame$taken
  for (name in names(Filter(is.character, frame$taken))) {
    if (any(is_numeral(unique(columns[[name]])))) abort_text(columns[[name]], name)
  }

  row <- wide_rows(columns[keys], labels, may_repeat, source)
  first <- match(seq_len(max(row)), row)
  cells <- matrix(NA_integer_, max(row), nlevels(labels))
  cells[cbind(row, as.integer(labels))] <- seq_along(row)
  wide <- do.call(c, lapply(measures, function(name) {
    parts <- lapply(seq_len(nlevels(labels)), function(j) columns[[name]][cells[, j]])
    stats::setNames(parts, if (length(measures) > 1) paste(levels(labels), name, sep = "_") else levels(labels))
  }))
  shared <- lapply(stats::setNames(nm = covariates), function(name) shared_column(columns[[name]], row, name, source))
  result <- frame_from_table(list2DF(c(lapply(columns[keys], `[`, first), shared, wide)))
  result$notes <- frame$notes
  unused <- setdiff(names(others), measures)
  add_note(result, "long", paste0(
    "Read {.field {measures}} as {counted(length(wide), 'variable')}, named by {.field {names_from}}",
    if (length(unused)) ", and left out {.field {unused}}", "."
  ))
}

named_by <- function(value, frame, role) {
  if (length(value) && !is_column_names(value, nrow(frame$values))) {
    abort("argument", "With {.arg names_from}, {.arg {role}} must name columns of {.arg x}.")
  }
  if (length(value)) frame$names[find_columns(frame, value, role)]
}

# The columns that tell the wide rows apart: recordings, then times from coarse to fine.
key_columns <- function(frame, columns, roles) {
  names <- names(columns)
  trial <- named_by(roles$trial, frame, "trial") %||% names[tolower(names) == "trial"]
  trial <- c(named_by(roles$by, frame, "by"), trial)
  time <- named_by(roles$time, frame, "time") %||% setdiff(time_columns(columns), trial)
  if (length(time) == 0) {
    abort("time", "A long table needs times, to match its rows.", i = "Name their column in {.arg time}.")
  }
  unique(c(trial, time))
}

time_columns <- function(columns) {
  names <- names(columns)[vapply(columns, is_date_column, NA) | is_time_name(names(columns))]
  names[order(part_rank(names), na.last = FALSE)]
}

# Sorted, so that the order of the rows does not matter.
variable_labels <- function(labels) {
  if (is.factor(labels)) {
    return(droplevels(labels))
  }
  distinct <- sort(unique(if (is.character(labels)) labels <- trimws(as_text(labels)) else labels), method = "radix")
  structure(match(labels, distinct), levels = make.unique(as_text(distinct)), class = "factor")
}

# Not row numbers, and not what describes a variable, such as its unit. Beside numbers, words are remarks.
value_columns <- function(columns, labels) {
  varies <- vapply(columns, function(column) anyDuplicated(labels[!duplicated(joint_codes(list(labels, column)))]), 0)
  is_row_number <- is_named(names(columns), row_number_name) & vapply(columns, is.integer, NA) &
    vapply(columns, anyDuplicated, 0) == 0
  columns <- columns[varies > 0 & !is_row_number]
  if (length(columns) == 0) abort("column", "{.arg x} has no column of values beside its times and names.")
  has_numbers <- vapply(columns, function(part) is_plain_number(part) || any(is_numeral(utils::head(part, 100))), NA)
  names(columns)[has_numbers | !any(has_numbers)]
}

# Each long row's place in the wide table.
wide_rows <- function(keys, labels, may_repeat, source) {
  rank_of <- function(key) factor(match(key, sort(unique(key), method = "radix", na.last = TRUE)))
  row <- joint_codes(lapply(keys, function(key) rank_of(if (is.character(key)) as_text(key) else key)))
  cell <- joint_codes(list(row, labels))
  twin <- anyDuplicated(cell)
  if (twin && !may_repeat) {
    abort(
      "time", "Rows {source[match(cell[twin], cell)]} and {source[twin]} both hold {.val {as.character(labels[twin])}}
               at the same {.field {names(keys)}}.",
      i = "If they belong to different recordings, use {.arg trial}. If another column orders them, add it to
           {.arg time}.",
      i = "Otherwise remove repeated rows, or average them on a grid with {.arg step}."
    )
  }
  if (twin) joint_codes(list(factor(row), stats::ave(cell, cell, FUN = seq_along))) else row
}

# A covariate has one value at each time.
shared_column <- function(column, row, name, source) {
  known <- which(!is_unlabelled(column))
  shared <- column[known[match(seq_len(max(row)), row[known])]]
  clash <- known[column[known] != shared[row[known]]]
  if (length(clash)) {
    abort("column", "Covariate {.field {name}} differs between the rows of one time, as in row {source[clash[1]]}.")
  }
  shared
}

# One column of words and one of values, where each time comes once for each word.
check_not_long <- function(frame) {
  names <- frame$names[frame$kept]
  if (length(names) > 6 || !any(names %in% names(frame$special)) || !is.null(frame$spare)) {
    return()
  }
  columns <- frame_columns(frame, frame$kept)
  times <- time_columns(columns)
  keys <- Filter(length, c(list(frame$trial, frame$group, frame$time), columns[times]))
  words <- setdiff(special_names(frame), times)
  values <- setdiff(names, c(times, words, names[is_named(names, row_number_name)]))
  if (length(values) != 1 || length(c(frame$time, times)) == 0 || !has_repeats(keys)) {
    return()
  }
  name <- Find(function(name) !has_repeats(c(keys, columns[name])), words)
  if (!is.null(name)) {
    abort(
      "shape", "{.arg x} seems to be a long table: each time comes once for each {.field {name}}.",
      i = "If it names the variables, pass {.code names_from = {encodeString(name, quote = '\"')}} to {.fn cits}.",
      i = "If it labels recordings of the one variable {.field {values}}, name it in {.arg trial}."
    )
  }
}
