# Writes the simulated examples in inst/extdata. Run from the package's root.

# Rain feeds two rivers, which join in a lake. Sunshine dries the lake and nothing else.
catchment <- function(days = 730) {
  set.seed(2)
  names <- c("rain", "north_river", "south_river", "lake", "sunshine")
  x <- matrix(rnorm(5 * (days + 50)), ncol = 5, dimnames = list(NULL, names))
  for (t in 3:nrow(x)) {
    x[t, ] <- x[t, ] + c(
      0.3 * x[t - 1, "rain"],
      0.5 * x[t - 1, "north_river"] + 0.8 * x[t - 1, "rain"],
      0.4 * x[t - 1, "south_river"] + 0.6 * x[t - 2, "rain"],
      sum(c(0.4, 0.3, 0.6, -0.3) * x[t - 1, c("north_river", "south_river", "lake", "sunshine")]),
      0.5 * x[t - 1, "sunshine"]
    )
  }
  levels <- rep(c(5, 20, 15, 100, 6), each = days)
  data.frame(date = as.Date("2021-01-01") + seq_len(days) - 1, round(tail(x, days) + levels, 2))
}

write.csv(catchment(), "inst/extdata/catchment.csv", row.names = FALSE, quote = FALSE)

# Eighteen units in three regions, shown two stimuli in turn. All share a flash at each trial's start, a gain that
# differs between trials, and a drive from unrecorded units. Only scenes switch on the synapses from V1 to CA1.
recording <- function(trials = 40, seconds = 3, step = 0.005) {
  set.seed(1)
  region <- rep(c("LGN", "V1", "CA1"), each = 6)
  units <- data.frame(unit = paste0(region, "_", 1:6), region)
  from <- c(1:6, 2, 5, 7, 9, 11, 12, 7, 8, 10, 13, 15)
  to <- c(7:12, 7, 12, 8, 10, 9, 11, 13, 15, 17, 14, 18)
  synapses <- data.frame(
    from = units$unit[from], to = units$unit[to], effect = ifelse(from %in% c(11, 12), -2.5, 1.3),
    stimulus = ifelse(region[from] == "V1" & region[to] == "CA1", "scenes", "both")
  )
  shown <- data.frame(trial = seq_len(trials), start = (seconds + 1) * seq_len(trials) - seconds)
  shown <- transform(shown, end = start + seconds, stimulus = c("gratings", "scenes"))
  bins <- seconds / step
  spikes <- lapply(shown$trial, function(trial) {
    effects <- matrix(0, 18, 18)
    effects[cbind(from, to)] <- synapses$effect * (synapses$stimulus %in% c("both", shown$stimulus[trial]))
    shared <- rnorm(1, sd = 0.25) + dnorm(seq_len(bins), 15, 5) * 12 + stats::filter(
      rnorm(bins, sd = 0.2), 0.8, "recursive"
    )
    fired <- matrix(FALSE, bins, 18)
    for (t in 2:bins) fired[t, ] <- runif(18) < plogis(-3.2 + shared[t] + fired[t - 1, ] %*% effects - fired[t - 1, ])
    cells <- which(fired, arr.ind = TRUE)
    time <- shown$start[trial] + step * (cells[, 1] - 1) + 1e-4 * sample(49, nrow(cells), TRUE)
    data.frame(time = round(time, 4), unit = units$unit[cells[, 2]])[order(time), ]
  })
  refractory <- data.frame(from = units$unit, to = units$unit, effect = -1, stimulus = "both")
  synapses <- rbind(synapses, refractory)
  list(spikes = do.call(rbind, spikes), trials = shown, units = units, synapses = synapses)
}

tables <- recording()
for (name in names(tables)) {
  write.csv(tables[[name]], sprintf("inst/extdata/simulated_%s.csv", name), row.names = FALSE, quote = FALSE)
}
