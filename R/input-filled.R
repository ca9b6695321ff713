# Values that were clearly interpolated or carried forward are missing ones. Where they may be real, they stay.

# The false discovery rate among a column's runs: where there are many, and where a few would cost a real value.
filled_rates <- c(many = 0.05, few = 1e-3)

# Fewer points show no pattern. A course through them is a programme, such as a ramped set point.
fewest_points <- 20

# A single plateau that ends in a jump may as well be a freeze that was lifted.
fewest_dropouts <- 3

mask_filled <- function(frame, threads) {
  columns <- measured_columns(frame)
  runs <- run_core(
    "straight_runs",
    values = frame$values, columns = columns, age = frame$age, lowest = frame$profile[columns, "lowest"],
    highest = frame$profile[columns, "highest"], level = filled_rates[["many"]], threads = threads
  )
  moving <- columns[moving_share(frame, columns) > 0.5]
  copies <- copied_rows(frame, moving)
  counts <- numeric()
  held <- numeric()
  for (i in which(lengths(runs) > 0 | length(copies) > 0 & columns %in% moving)) {
    column <- columns[i]
    found <- if (length(runs[[i]])) filled_rows(frame$values[, column], runs[[i]])
    rows <- union(if (column %in% moving) copies, found$certain)
    held[frame$names[column]] <- length(setdiff(found$doubtful, rows))
    if (length(rows) == 0) next
    counts[frame$names[column]] <- length(rows)
    frame <- mask_rows(frame, column, rows)
  }
  frame <- note_held(frame, held)
  note_masked(frame, counts, "interpolated or carried forward", i = "If they were measured, pass {.code missing = NA}.")
}

note_held <- function(frame, counts) {
  if (sum(counts) == 0) {
    return(frame)
  }
  add_note(
    frame, "held", "Kept as data: {counted(sum(counts), 'repeated value')} of {.field {names(counts)[counts > 0]}},
                    which may have been held or only carried forward.",
    i = "If they were not measured, set them to {.code NA}."
  )
}

moving_share <- function(frame, columns) {
  profile <- frame$profile[columns, , drop = FALSE]
  (profile[, "rises"] + profile[, "falls"]) / (nrow(frame$values) - profile[, "missing"])
}

# Whole rows that repeat the one before, as on a weekend. They show even where each column often repeats by chance.
copied_rows <- function(frame, columns) {
  count <- length(frame$age)
  if (length(columns) < 2 || min(1 - moving_share(frame, columns)) * count < fewest_points) {
    return(NULL)
  }
  rows <- which(frame$age > 0)
  for (column in columns) rows <- rows[which(frame$values[rows, column] == frame$values[rows - 1, column])]
  # A machine that is off rests at zero, or at its lowest.
  copies <- t(frame$values[rows, columns, drop = FALSE])
  rows <- rows[colMeans(copies == 0 | copies == frame$profile[columns, "lowest"]) <= 0.5]
  by_chance <- prod(1 - moving_share(frame, columns) * count / (count - length(rows))) * count
  if (sum(diff(rows) > 1) >= fewest_points && by_chance <= filled_rates[["many"]] * length(rows)) rows
}

# The rows that were filled for `certain`, and the `doubtful` ones that a real hold would explain too.
filled_rows <- function(values, runs) {
  held <- rle(values[!is.na(values)])
  levels <- values[runs$first]
  local <- pmin(3 * local_resolution(levels, held$values) / runs$move, 1)
  chance <- pmax(runs$chance, runs$is_flat * local, na.rm = TRUE)^runs$length
  is_plateau <- runs$is_flat & !is_resting_level(levels, runs, values)
  sloped <- unlikely_runs(runs, chance, !runs$is_flat, length(values))
  flat <- unlikely_runs(runs, chance, is_plateau, length(values))
  found <- if (is_interpolated(values, sloped, sum(runs$is_flat & runs$length > 1))) {
    list(certain = c(run_rows(sloped), run_rows(take_rows(runs, which(is_plateau & chance < filled_rates[["many"]])))))
  } else if (is.null(sloped) && !is.null(flat) && is_measurement(held)) {
    read_plateaus(values, flat, held)
  }
  if (sum(!is.na(values)) - length(found$certain) >= fewest_points) found
}

run_rows <- function(runs) sequence(runs$length, runs$first)

# The runs of one kind that chance does not explain, or NULL.
unlikely_runs <- function(runs, chance, is_kind, rows) {
  rate <- stats::p.adjust(replace(chance, !is_kind, 1), "BH", rows)
  is_unlikely <- rate <= filled_rates[["many"]]
  is_pattern <- sum(is_unlikely) >= fewest_points && are_varied(stats::na.omit(runs$move[is_kind]))
  if (!is_pattern) is_unlikely <- rate <= filled_rates[["few"]]
  # Where most runs of some length were filled, so were the others of that length and above.
  by_length <- function(chosen) tabulate(runs$length[chosen], max(runs$length))
  is_unlikely <- is_unlikely | is_kind & runs$length >= min(which(by_length(is_unlikely) > by_length(is_kind) / 2), Inf)
  # In a column that often repeats by chance, as a slow river does, one repeat makes the next likely.
  if (sum(runs$length[is_unlikely]) > sum(runs$length[is_kind]) / 2) take_rows(runs, which(is_unlikely))
}

# A column rests at a level that holds a tenth of its plateaus, and at zero and its limits, unless it is there only once
# and for as long as at many other levels.
is_resting_level <- function(levels, runs, values) {
  first <- match(levels, levels)
  returns <- tabulate(first[runs$is_flat], length(levels))[first]
  is_usual <- returns == 1 & tabulate(runs$length[runs$is_flat], max(runs$length))[runs$length] >= fewest_points
  levels %in% c(0, value_range(values)) & !is_usual | returns > max(2, sum(runs$is_flat) / 10)
}

# It varies where a column keeps significant digits, or is a function of counts. The gap to the nearest other value
# shows it as far as the readings fall on the same values again.
local_resolution <- function(levels, readings) {
  distinct <- sort(unique(readings))
  gaps <- diff(distinct)
  pmin(c(Inf, gaps), c(gaps, Inf))[match(levels, distinct)] * (1 - length(distinct) / length(readings))
}

# Measurements move by ever new amounts. A rate limit or a dose repeats its own.
are_varied <- function(moves) {
  sizes <- signif(abs(moves), 3)
  max(tabulate(match(sizes, sizes))) <= max(1, length(moves) / 4)
}

# A set point that ramps has about as many plateaus as ramps, and no noisy stretch.
is_interpolated <- function(values, runs, plateaus) {
  if (is.null(runs)) {
    return(FALSE)
  }
  slopes <- (values[runs$first + runs$length] - values[runs$first - 1]) / (runs$length + 1)
  moves <- sum(diff(values[-run_rows(runs)]) != 0, na.rm = TRUE)
  are_varied(slopes) && (nrow(runs) > 2 * plateaus || moves > 2 * nrow(runs) + fewest_points)
}

# A valve repeats its own moves, and a running total stands still in earnest.
is_measurement <- function(held) {
  moves <- diff(held$values)
  length(moves) >= fewest_points && !mostly_rises(sum(moves > 0), sum(moves < 0)) && are_varied(moves)
}

# Only a series that mostly moves shows what it would have done meanwhile. Even holds fit a weekly price as well as a
# slow sensor.
read_plateaus <- function(values, runs, held) {
  mostly_moves <- mean(held$lengths == 1) > 0.5
  evidence <- if (mostly_moves) dropout_evidence(values, runs) else 0
  if (nrow(runs) >= fewest_dropouts && evidence > core$decisive_gain) {
    list(certain = run_rows(runs))
  } else if (if (mostly_moves) evidence > -core$decisive_gain else may_be_slow_sensor(held)) {
    list(doubtful = run_rows(runs))
  }
}

# It is read at even intervals, and unlike a test signal it stays near its last reading.
may_be_slow_sensor <- function(held) {
  count <- length(held$values)
  stats::median(held$lengths) > 1 && is_even(held$lengths, 0.1) &&
    isTRUE(stats::cor(held$values[-1], held$values[-count]) > 3 / sqrt(count))
}

# While a sensor is out, the series moves on, so the plateau ends in a jump of as many steps. What stood still goes on
# by a single step. Gives the deviance that the first reading saves, by a Laplace likelihood.
dropout_evidence <- function(values, runs) {
  jumps <- values[runs$first + runs$length] - values[runs$first]
  measured <- replace(values, run_rows(runs), NA)
  spans <- unique(c(1, runs$length + 1))
  scale <- vapply(spans, function(span) mean(abs(diff(measured, span)), na.rm = TRUE), 0)
  deviance <- function(scale) 2 * (abs(jumps) / scale + log(scale))
  sum(deviance(scale[1]) - deviance(scale[match(runs$length + 1, spans)]), na.rm = TRUE)
}
