# Copies of a fit's data in which every variable keeps its own life, and loses its links.

# The mean count of linked pairs in the copies that could be fitted, and the `scheme` that made them.
chance_edges <- function(fit, plan, copies) {
  series <- fit$data
  count <- length(series$active)
  trials <- max(series$trial)
  mover <- if (trials >= least_dealt_trials) trial_dealer(series) else time_shifter(series, fit)
  plan$rules$required <- NULL
  draws <- replicate(copies * (count > 1 && mover$places > 1), simplify = FALSE, {
    rep_len(sample.int(mover$places, min(count, mover$places)), count)[sample.int(count)]
  })
  load <- function(places) {
    copy <- subset_series(series, mover$kept)
    for (j in seq_len(count)) copy$values[, j] <- series$values[mover$rows(places[j]), j]
    list(series = copy, places = places)
  }
  counts <- unlist(map_jobs(draws, count_chance_edges, plan[names(plan) != "series"], label = "Copies", load = load))
  list(edges = if (length(counts)) mean(counts) else NA_real_, copies = length(counts), scheme = mover$name)
}

count_chance_edges <- function(copy, plan) {
  graph <- fit_part(copy$series, plan)$graph
  if (!is.null(graph)) {
    pairs <- rolled_edges(graph)
    place <- function(names) copy$places[match(names, copy$series$variables[copy$series$usable])]
    is_apart <- outer(copy$places, copy$places, "!=")
    sum(place(pairs$from) != place(pairs$to)) * length(copy$places) * (length(copy$places) - 1) / sum(is_apart)
  }
}

# Gives the row at some `time` of a `trial`, or NA.
row_finder <- function(series) {
  stride <- max(series$time) + 1
  keys <- series$trial * stride + series$time
  function(trial, time) match(trial * stride + time, keys)
}

trial_spans <- function(series) c(tapply(series$time, series$trial, max)) + 1

# A mover has so many `places`. For the rows that are `kept`, it gives the `rows` that a variable reads from each.
trial_dealer <- function(series) {
  span <- trial_spans(series)
  find <- row_finder(series)
  rows <- function(place) {
    trial <- (series$trial + place - 1) %% length(span) + 1
    find(trial, series$time %% span[trial])
  }
  list(name = "dealt to other trials", places = length(span), kept = seq_along(series$time), rows = rows)
}

# Wrapping round would break every trend, so a copy loses about this share of its rows. A slow link needs a long move.
lost_share <- 1 / 3
most_places <- 5

time_shifter <- function(series, fit) {
  span <- trial_spans(series)
  usual <- stats::median(span)
  period <- common_period(series, fit$model$periods, usual)
  steps <- max(2 * max(fit$candidates$lags), lost_share * usual / (most_places - 1))
  width <- period * max(round(steps / period), 1)
  places <- if (width <= usual / 2) max(floor(lost_share * usual / width), 1) + 1 else 1
  kept <- which(series$time + width * (places - 1) < span[series$trial])
  find <- row_finder(series)
  list(
    name = if (period > 1) paste("shifted by multiples of", with_commas(period), "steps") else "shifted in time",
    places = places, kept = kept,
    rows = function(place) find(series$trial[kept], series$time[kept] + width * (place - 1))
  )
}

# The longest cycle that comes round twice, as a multiple of the shorter ones.
common_period <- function(series, periods, span) {
  turns <- vapply(series_cycles(series, periods), function(cycle) {
    starts <- which(c(TRUE, diff(cycle$level) != 0) & cycle$level == cycle$level[length(cycle$level) %/% 2])[-1]
    stats::median(diff(series$time[starts])[diff(series$trial[starts]) == 0] %||% NA)
  }, 0)
  turns <- ifelse(is.na(turns), 0, turns)
  Reduce(function(period, turn) period * max(round(turn / period), 1), sort(turns[turns > 1 & turns <= span / 2]), 1)
}
