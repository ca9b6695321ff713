# Shared by the benchmarks, which run from the package's root.
library(cits)

# Seconds per call: the median of up to five batches.
seconds <- function(run) {
  first <- system.time(run())[["elapsed"]]
  if (first > 3) {
    return(first)
  }
  calls <- ceiling(0.2 / max(first, 0.001))
  median(replicate(if (first > 0.5) 3 else 5, system.time(for (i in seq_len(calls)) run())[["elapsed"]])) / calls
}

# Every variable remembers its last value and follows two others.
ring_series <- function(n, p, tau) {
  x <- matrix(rnorm(n * p), p)
  turned <- function(by) (seq_len(p) + by - 1) %% p + 1
  first <- turned(1)
  second <- turned(p %/% 2)
  for (t in (tau + 1):n) x[, t] <- x[, t] + 0.5 * x[, t - 1] + 0.2 * (x[first, t - 1] - x[second, t - tau])
  t(x)
}

compare <- function(work, peer, ours, theirs) {
  ours <- seconds(ours)
  theirs <- seconds(theirs)
  cat(sprintf("%s: cits %.3g s, %s %.3g s, %.0f times faster\n", work, ours, peer, theirs, theirs / ours))
}

has <- function(package) {
  found <- suppressWarnings(suppressMessages(require(package, character.only = TRUE, quietly = TRUE)))
  if (!found) cat(package, "is not installed: skipped\n")
  found
}
