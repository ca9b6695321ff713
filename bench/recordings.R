# The CITS paper's workload, a large recording, and the coverage of bootstrap intervals.
source("bench/common.R")
set.seed(1)
poisson_counts <- function(units, trials, seconds, ...) {
  spikes <- 20 * units * trials * seconds
  windows <- data.frame(start = seconds * (seq_len(trials) - 1), end = seconds * seq_len(trials))
  bin_spikes(runif(spikes, 0, trials * seconds), sample(units, spikes, TRUE), 0.01, windows, ...)
}

for (smooth in list(NULL, 0.016)) {
  counts <- poisson_counts(68, 179, 7.5, smooth = smooth)
  first <- counts[1:750, -1]
  one <- seconds(function() cits(first, 1))
  all <- seconds(function() cits_by(counts, "trial", tau = 1, trial = "trial"))
  kind <- if (length(smooth)) "smoothed" else "counts"
  cat(sprintf("179 trials x 68 units x 750 bins, %s: %.2f s, %.0f single fits\n", kind, all, all / one))
}

covered <- function(trials) {
  x <- simulate_series("random_var", 1000, variables = 4)
  trial <- if (trials > 1) rep(seq_len(trials), each = 1000 / trials)
  edges <- as.data.frame(suppressMessages(cits_bootstrap(x, 60, tau = 1, trial = trial)))
  true <- merge(edges[edges$in_fit, ], as.data.frame(true_graph(x)), by = c("from", "to", "lag"))
  true$lower <= true$weight.y & true$weight.y <= true$upper
}
for (trials in c(1, 20)) {
  coverage <- 100 * mean(unlist(replicate(100, covered(trials))))
  cat(sprintf("95%% intervals with %d trial(s) cover %.1f%%\n", trials, coverage))
}
