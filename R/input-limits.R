# Instruments that reach the end of their scale: counters that reset, and sensors that saturate.

# A counter rises this many times for each reset, as in a working week.
rises_per_reset <- 4

mostly_rises <- function(rises, falls) rises >= rises_per_reset * falls

# Every fall of a counter lands within one rise of zero.
reset_rows <- function(values, age) {
  rows <- which(!is.na(values))
  moves <- diff(values[rows])
  falls <- rows[-1][moves < 0]
  rises <- moves[moves > 0]
  if (all(values[falls] <= max(rises)) && max(values[rows]) > 2 * max(rises)) falls[age[falls] > 0]
}

break_at_resets <- function(frame) {
  columns <- measured_columns(frame)
  profile <- frame$profile[columns, , drop = FALSE]
  columns <- columns[
    profile[, "lowest"] >= 0 & profile[, "falls"] > 0 & mostly_rises(profile[, "rises"], profile[, "falls"])
  ]
  resets <- lapply(columns, function(column) reset_rows(frame$values[, column], frame$age))
  starts <- unique(unlist(resets))
  if (length(starts) == 0) {
    return(frame)
  }
  frame$age <- pmin(frame$age, rows_since(starts, length(frame$age)))
  names <- frame$names[columns[lengths(resets) > 0]]
  add_note(frame, "reset", "Began a new segment at {counted(length(starts), 'reset')} of {.field {names}}.")
}

# A sensor with this share of its rows at one end of its scale is saturated.
saturated_share <- 1 / 3

# Leaves `limits`: "ceiling" or "floor", named by column. Counts and codes have no scale to run out of.
find_limits <- function(frame) {
  columns <- measured_columns(frame)
  profile <- frame$profile[columns, , drop = FALSE]
  piled <- pmax(profile[, "at_lowest"], profile[, "at_highest"])
  is_ceiling <- profile[, "at_highest"] == piled
  is_sensor <- function(i) {
    first <- frame$values[seq_len(min(nrow(frame$values), 1000)), columns[i]]
    is_count <- !is_ceiling[i] && profile[i, "lowest"] == 0 && is_whole(first)
    !is_count && !has_few_values(frame$values[, columns[i]], fewest_points)
  }
  is_piled <- piled > saturated_share * (nrow(frame$values) - profile[, "missing"])
  found <- Filter(is_sensor, which(is_piled))
  if (length(found) == 0) {
    return(frame)
  }
  frame$limits <- stats::setNames(ifelse(is_ceiling[found], "ceiling", "floor"), frame$names[columns[found]])
  # Zero is as often a true amount, as of rain, so it is named only with the edges that it puts in doubt.
  names <- names(frame$limits)[is_ceiling[found] | profile[found, "lowest"] != 0]
  if (length(names) == 0) {
    return(frame)
  }
  ends <- paste(unique(frame$limits[names]), collapse = " or ")
  add_note(frame, "limit", "{.field {names}} {?sits at its/sit at their} {ends} in over a third of the rows.")
}

# What a saturated sensor misses still reaches its effects, so its other neighbours stand in for it.
limit_doubts <- function(edges, limits) {
  reading <- rep(NA_character_, nrow(edges))
  for (name in names(limits)) {
    effects <- setdiff(edges$to[edges$from == name], name)
    neighbours <- setdiff(c(edges$from[edges$to == name], effects), name)
    is_bypass <- edges$from %in% neighbours & edges$to %in% effects & edges$from != edges$to
    reading[is_bypass] <- paste("a path through", name, "beyond its", limits[[name]])
  }
  rows <- which(!is.na(reading))
  if (length(rows)) take_rows(c(edges[c("from", "to", "lag")], list(reading = reading)), rows)
}
