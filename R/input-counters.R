# Columns that count rather than measure: row numbers, years, months, sample times.

time_like_name <- "^(t|time|times|timestamp|time[._ ].*|date|year|day|index|sample|frame|step)$"
row_number_name <- "^(X|V1|[.]{3}1|Unnamed.*0)$"

is_even <- function(steps, share) {
  step <- stats::median(steps)
  mean(abs(steps - step) <= 0.02 * abs(step)) >= share
}

# "index" only rises or falls, "blocks" rises in level runs, "cycle" starts again and again.
counter_kind <- function(values, name) {
  values <- values[!is.na(values)]
  runs <- rle(values)
  steps <- diff(runs$values)
  if (length(steps) < 2) {
    return("none")
  }
  if (length(runs$values) == length(values) && (all(steps > 0) || all(steps < 0))) {
    is_index <- grepl(time_like_name, name, ignore.case = TRUE) || is_even(steps, 0.8)
    return(if (is_index) "index" else "none")
  }
  inner <- runs$lengths[-c(1, length(runs$lengths))]
  restarts <- steps < 0
  regular <- all(abs(inner / stats::median(inner) - 1) <= 0.2) && is_even(steps[!restarts], 0.99)
  if (!isTRUE(regular)) {
    return("none")
  }
  if (!any(restarts)) {
    return("blocks")
  }
  starts_over <- mean(runs$values[-1][restarts] == min(values)) > 0.9 && mean(restarts) < 0.3
  if (starts_over) "cycle" else "none"
}

# write.csv() keeps the old row numbers of a table that was sorted or filtered.
row_number_kind <- function(frame) {
  if (frame$kept[1] != 1 || !grepl(row_number_name, frame$names[1])) {
    return("none")
  }
  values <- frame$values[, 1]
  values <- values[!is.na(values)]
  numbers_rows <- length(values) > 10 && all(values == round(values)) && !anyDuplicated(values) &&
    diff(range(values)) < 4 * length(values)
  if (!numbers_rows) "none" else if (is.unsorted(values)) "shuffled" else "index"
}

drop_counters <- function(frame) {
  if (length(frame$kept) == 0) {
    return(frame)
  }
  rises <- frame$profile[frame$kept, "rises"]
  falls <- frame$profile[frame$kept, "falls"]
  kinds <- rep("none", length(frame$kept))
  for (i in which((falls <= 0.4 * rises | rises == 0) & !frame$names[frame$kept] %in% names(frame$levels))) {
    kinds[i] <- counter_kind(frame$values[, frame$kept[i]], frame$names[frame$kept[i]])
  }
  if (kinds[1] == "none") kinds[1] <- row_number_kind(frame)
  columns <- frame$kept[kinds != "none"]
  if (length(columns) == 0) {
    return(frame)
  }
  kinds <- kinds[kinds != "none"]
  counters <- frame$names[columns]
  inform(
    "counter", "Column{?s} {.field {counters}} only count{?s/} rows or time, so {?it is/they are}
                not {?a variable/variables}.",
    i = if ("blocks" %in% kinds) "If a column labels recordings, name it in {.arg trial}."
  )
  for (column in columns[kinds == "cycle"]) {
    frame$cycles[[frame$names[column]]] <- frame$values[, column]
  }
  frame$kept <- setdiff(frame$kept, columns)
  if (is.null(frame$time) && is.null(frame$age)) frame <- index_by(frame, columns[kinds == "index"])
  frame
}

index_by <- function(frame, columns) {
  named <- grepl(time_like_name, frame$names[columns], ignore.case = TRUE)
  column <- c(columns[named], columns)[1]
  if (is.na(column)) {
    return(frame)
  }
  name <- frame$names[column]
  if (!any(named) && frame$profile[column, "falls"] > 0) {
    abort(
      "time", "Column {.field {name}} counts down, so the rows may run backwards in time.",
      i = "If it is the time, name it in {.arg time}. Otherwise leave it out."
    )
  }
  take_role(frame, "time", name)
}
