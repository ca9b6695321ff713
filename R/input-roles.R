# Gives columns their roles: variable, time, trial, group or covariate.

# The columns left out are `spare`: one may still be the time or the trial.
take_variables <- function(frame, variables) {
  if (is.null(variables)) {
    return(frame)
  }
  if (!is.character(variables) && !is.numeric(variables) || length(variables) == 0) {
    abort_argument("variables", "column names or positions", variables)
  }
  chosen <- unique(find_columns(frame, variables, "variables"))
  frame$spare <- setdiff(frame$kept, chosen)
  frame$kept <- chosen
  frame
}

is_named <- function(names, pattern) grepl(pattern, names, ignore.case = TRUE, perl = TRUE)

# The columns whose role may be guessed.
open_columns <- function(frame) frame$spare %||% frame$kept

close_columns <- function(frame, columns) {
  frame[[if (is.null(frame$spare)) "kept" else "spare"]] <- setdiff(open_columns(frame), columns)
  frame
}

find_columns <- function(frame, wanted, argument) {
  found <- if (is.numeric(wanted)) match(wanted, seq_along(frame$names)) else match(as_text(wanted), frame$names)
  if (anyNA(found)) {
    abort(
      "argument", "{.arg {argument}} names {.val {wanted[is.na(found)][1]}}, which is not a column.",
      i = "The columns are {.val {frame$names}}."
    )
  }
  found
}

# `value` names columns, or holds them. They end up in `taken`, a named list.
take_columns <- function(frame, role, value) {
  rows <- nrow(frame$values)
  if (is_column_names(value, rows)) {
    return(take_named_columns(frame, role, find_columns(frame, value, role)))
  }
  load_methods(value)
  is_table <- is.matrix(value) || is.list(value) && !inherits(value, "POSIXlt")
  parts <- as.list(if (is.matrix(value)) as.data.frame(value) else if (is_table) value else list(value))
  names(parts) <- names(parts) %||% paste0(sub("s$", "", role), if (is_table) seq_along(parts))[seq_along(parts)]
  if (role == "covariates") {
    check_same_times(c(list(x = frame$time, covariates = own_times(value)), lapply(parts, own_times)))
  }
  frame$taken <- lapply(parts, plain_column)
  if (length(parts) == 0 || !all(vapply(frame$taken, is.atomic, NA)) || any(lengths(frame$taken) != rows)) {
    abort_argument(role, paste("column names, or values for", rows, "rows"), value)
  }
  frame
}

is_column_names <- function(value, rows) is.character(value) && is.null(dim(value)) && length(value) != max(rows, 2)

take_named_columns <- function(frame, role, columns) {
  both <- if (!is.null(frame$spare)) frame$names[intersect(columns, frame$kept)]
  if (length(both)) abort("argument", "{.field {both}} cannot be in both {.arg variables} and {.arg {role}}.")
  frame$taken <- frame_columns(frame, columns)
  close_columns(frame, columns)
}

take_time <- function(frame, time) {
  if (is.null(time)) {
    return(frame)
  }
  frame <- take_columns(frame, "time", time)
  frame$labels$time <- paste(names(frame$taken), collapse = " and ")
  frame[c("time", "slots")] <- combine_times(frame$taken)
  frame
}

take_trial <- function(frame, trial) {
  if (length(trial) == 0) {
    return(frame)
  }
  frame <- take_columns(frame, "trial", trial)
  frame$labels$trial <- paste(names(frame$taken), collapse = " and ")
  parts <- c(if (!is.null(frame$trial)) list(frame$trial), frame$taken)
  frame$trial <- if (length(parts) == 1) parts[[1]] else joint_codes(parts)
  frame
}

is_unlabelled <- function(labels) if (is.character(labels) || is.factor(labels)) is_blank(labels) else is.na(labels)

# One code from 1 for each combination of labels: in a factor's own order, otherwise as they first appear.
joint_codes <- function(parts) {
  Reduce(function(codes, part) {
    inner <- if (is.factor(part)) as.integer(part) else match(unclass(part), unique(unclass(part)))
    joint <- replace(codes * as.double(max(inner, 0, na.rm = TRUE)) + inner, is_unlabelled(part), NA)
    match(joint, sort(unique(joint)))
  }, parts, 0)
}

find_trial_column <- function(frame) {
  open <- open_columns(frame)
  column <- open[tolower(frame$names[open]) == "trial"]
  if (length(column) != 1 || !is.null(frame$labels$trial)) {
    return(frame)
  }
  labels <- frame_column(frame, column)
  if (length(unique(labels)) > length(labels) / 2) {
    return(frame)
  }
  inform("trial", "Column {.field {frame$names[column]}} marks the trials.")
  take_trial(frame, frame$names[column])
}

# `trials` is the table of bin_spikes(), whose columns can group too.
take_groups <- function(frame, by, trials) {
  if (is.null(by)) {
    return(frame)
  }
  outside <- if (!is.null(frame$trial)) c(list(trial = frame$trial), trials[match(frame$trial, trials$trial), ])
  is_names <- is_column_names(by, nrow(frame$values))
  borrowed <- if (is_names) intersect(setdiff(by, frame$names), names(outside))
  frame <- take_columns(frame, "by", if (is_names) setdiff(by, borrowed) else by)
  parts <- c(frame$taken, outside[borrowed])
  if (is_names) parts <- parts[unique(as_text(by))]
  if (length(parts) == 0) abort_argument("by", "column names, or each row's group", by)
  codes <- joint_codes(parts)
  check_empty_rows(frame, which(is.na(codes)), "group", paste(names(parts), collapse = " or "))
  frame$group_table <- list2DF(lapply(parts, `[`, match(seq_len(max(codes, 0, na.rm = TRUE)), codes)))
  labels <- do.call(paste, c(unname(lapply(frame$group_table, as_text)), sep = "."))
  frame$group <- structure(codes, levels = make.unique(labels), class = "factor")
  frame
}

take_covariates <- function(frame, covariates, missing) {
  if (length(covariates) == 0) {
    return(frame)
  }
  frame <- take_columns(frame, "covariates", covariates)
  frame <- mask_vectors(frame, stats::setNames(frame$taken, make.unique(as_text(names(frame$taken)))), missing)
  columns <- Map(covariate_columns, frame$taken, names(frame$taken))
  frame$covariates <- do.call(cbind, unname(columns))
  frame$factor_levels <- do.call(c, unname(lapply(columns, attr, "factor_levels")))
  frame
}

max_covariate_levels <- 100

# A number gives one column, and a category an indicator for each level but the first.
covariate_columns <- function(column, name) {
  if (all(is_unlabelled(column)) || is.complex(column)) {
    abort("column", "Covariate {.field {name}} holds no usable values.")
  }
  if (is.character(column) || is.factor(column)) {
    column <- as_categories(column, name, most = Inf, most_numbers = max_covariate_levels * is.factor(column))
    if (nlevels(column) > max_covariate_levels) {
      abort("limit", "Covariate {.field {name}} has more than {max_covariate_levels} levels.")
    }
    levels <- levels(column)[-1]
    values <- outer(as.character(column), levels, "==") + 0
    colnames(values) <- paste0(name, ": ", levels, recycle0 = TRUE)
    return(structure(values, factor_levels = stats::setNames(list(levels(column)), name)))
  }
  if (any(is.infinite(column))) abort_infinite(column, name)
  matrix(as.double(column), dimnames = list(NULL, name))
}

label_name <- "^(.*[._ ])?(id|subj|subject|participant|person|patient|animal|session|recording)([._ ]?(id|no|nr))?$"

# By its name, or because it holds words and none of them comes back.
is_label <- function(column, name) {
  is_words <- is.character(column) || is.factor(column) && !is.ordered(column)
  if (!is_words && !(is.numeric(column) && is_whole(column))) {
    return(FALSE)
  }
  column <- column[!is_unlabelled(column)]
  labels <- unique(column)
  runs <- 1 + sum(column[-1] != column[-length(column)])
  repeats <- length(labels) > 1 && length(labels) <= length(column) / 2
  is_misread <- function() if (is.factor(labels)) is_misread_factor(labels) else any(is_numeral(labels))
  repeats && (is_named(name, label_name) || is_words && runs == length(labels) && !is_misread())
}

# Pooling recordings as if they were one joins their ends, and turns their baselines into edges.
drop_labels <- function(frame) {
  names <- frame$names[frame$kept]
  suspects <- if (is.null(frame$spare)) names %in% names(frame$special) | is_named(names, label_name)
  for (column in frame$kept[suspects]) {
    name <- frame$names[column]
    labels <- frame_column(frame, column)
    if (!is_label(labels, name)) next
    known <- Filter(length, list(frame$trial, frame$group))
    if (max(joint_codes(c(known, list(labels))), 0, na.rm = TRUE) > max(joint_codes(known), 0, na.rm = TRUE)) {
      abort(
        "column", "Column {.field {name}} seems to label recordings.",
        i = "If it does, name it in {.arg trial}. To adjust for it, name it in {.arg covariates}.",
        i = "If it names the variable that each row holds, pass it to {.fn cits} as {.arg names_from}.",
        i = "Otherwise say which columns to analyse with {.arg variables}."
      )
    }
    frame <- close_columns(frame, column)
    frame <- add_note(frame, "counter", "Column {.field {name}} only labels recordings, so it is not a variable.")
  }
  frame
}
