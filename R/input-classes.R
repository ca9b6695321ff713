# Other packages' classes, as plain vectors and their times.

class_homes <- c(xts = "xts", zoo = "zoo", yearmon = "zoo", yearqtr = "zoo", integer64 = "bit64")

# readRDS() restores an object without loading the methods that give it its meaning.
load_methods <- function(x) {
  for (package in class_homes[names(class_homes) %in% oldClass(x)]) {
    if (!requireNamespace(package, quietly = TRUE)) {
      abort("package", "Data of class {.cls {class(x)}} needs the {.pkg {package}} package.", i = "Install it.")
    }
  }
}

is_declared_missing <- function(column) {
  if (!inherits(column, "haven_labelled_spss")) {
    return(FALSE)
  }
  values <- as.vector(unclass(column))
  range <- attr(column, "na_range")
  declared <- values %in% attr(column, "na_values")
  !is.na(values) & if (is.null(range)) declared else declared | values >= range[1] & values <= range[2]
}

plain_column <- function(column) {
  load_methods(column)
  if (inherits(column, "haven_labelled")) {
    replace(as.vector(unclass(column)), is_declared_missing(column), NA)
  } else if (inherits(column, "integer64")) {
    from_integer64(column)
  } else if (inherits(column, c("yearweek", "yearmonth", "yearquarter", "IDate"))) {
    .Date(as.double(unclass(column)))
  } else if (inherits(column, "POSIXlt")) {
    as.POSIXct(column)
  } else {
    without_times(column)
  }
}

# Nanosecond stamps lose digits that no step depends on. Labels that doubles would merge become text.
from_integer64 <- function(column) {
  numbers <- suppressWarnings(as.double(column))
  labels <- if (any(abs(value_range(numbers)) >= 2^53)) length(unique(column)) else Inf
  if (labels <= length(column) / 2 && length(unique(numbers)) < labels) as.character(column) else numbers
}

own_times <- function(x) {
  if (stats::is.ts(x)) {
    as.vector(stats::time(x))
  } else if (inherits(x, "zoo")) {
    as_index(plain_column(zoo::index(x)), "time")
  }
}

# Steps per unit of time, where the times are not dates.
own_period <- function(x) {
  if (stats::is.ts(x) || inherits(x, "zooreg") && !inherits(zoo::index(x), c("Date", "POSIXt"))) stats::frequency(x)
}

without_times <- function(x) {
  if (inherits(x, "zoo")) zoo::coredata(x) else if (stats::is.ts(x)) `attr<-`(unclass(x), "tsp", NULL) else x
}

# NULL unless every part has times.
join_times <- function(times, periods) {
  if (any(vapply(times, is.null, NA))) {
    return(NULL)
  }
  kinds <- unique(vapply(times, function(time) if (is.object(time)) class(time)[1] else "numbers", ""))
  periods <- unique(signif(as.double(unlist(periods))))
  if (length(kinds) > 1 || length(periods) > 1) {
    ways <- if (length(kinds) > 1) kinds else paste("frequency", periods)
    abort(
      "time", "The series keep time in different ways: {ways}.",
      i = "Bring them to one kind of time and one frequency first."
    )
  }
  like_times(unlist(lapply(times, as.double), use.names = FALSE), times[[1]])
}

# Columns are paired by position, which series with different times must not be.
check_same_times <- function(times) {
  times <- Filter(length, times)
  differs <- !vapply(times, function(time) isTRUE(all.equal(as.double(time), as.double(times[[1]]), 1e-13)), NA)
  if (any(differs)) {
    abort(
      "time", "{.field {names(times)[differs][1]}} has other times than {.field {names(times)[1]}}.",
      i = "Align them first: with {.fn cbind} or {.fn merge}, or as a list of series."
    )
  }
}

like_times <- function(numbers, model) `attributes<-`(numbers, attributes(unname(model[0])))

# Named vectors at one length, with their `time` and `period` if they have any.
align_vectors <- function(vectors) {
  times <- lapply(vectors, own_times)
  timed <- !vapply(times, is.null, NA)
  periods <- lapply(vectors, own_period)
  vectors[timed] <- lapply(vectors[timed], function(vector) drop(without_times(vector)))
  aligned <- list(vectors = vectors, period = unlist(periods, use.names = FALSE)[1])
  if (length(unique(times[timed])) <= 1) {
    if (any(lengths(vectors) != length(vectors[[1]]))) {
      abort(
        "shape", "{.arg {names(vectors)}} need the same length, not {lengths(vectors)}.",
        i = "Series with their own times, such as a {.cls ts}, are aligned by them."
      )
    }
    return(c(aligned, list(time = if (any(timed)) times[timed][[1]])))
  }
  all_times <- join_times(times, periods)
  if (is.null(all_times)) {
    abort("time", "{.arg {names(vectors)[!timed]}} {?has/have} no times to align with those of the other series.")
  }
  # The times of a ts are sums of fractions, which differ in their last digits.
  key <- function(time) if (is.null(aligned$period)) as.double(time) else round(as.double(time) * aligned$period, 4)
  keys <- sort(unique(key(all_times)))
  rows <- lapply(times, function(time) match(keys, key(time)))
  if (any(vapply(times, anyDuplicated, 0) > 0) || !anyDuplicated(key(all_times))) {
    abort("time", "{.arg {names(vectors)}} cannot be aligned: their times repeat, or never meet.")
  }
  aligned$vectors <- Map(`[`, vectors, rows)
  aligned$time <- all_times[match(keys, key(all_times))]
  add_note(aligned, "time", "Aligned {.field {names(vectors)}} by their times.")
}
