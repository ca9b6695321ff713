# Times change points and regimes against a plain fit, and compares them with whichever peers are installed.
# An argument gives the number of data sets for the comparison of regimes.
source("bench/common.R")
sets <- as.integer(c(commandArgs(TRUE), 5)[1])

# The first variable's weight on the second changes by row. Every variable remembers its last value.
varying <- function(weight, p = 4) {
  x <- matrix(rnorm(length(weight) * p), p)
  for (t in seq_along(weight)[-1]) {
    x[, t] <- x[, t] + 0.5 * x[, t - 1]
    x[2, t] <- x[2, t] + weight[t] * x[1, t - 1]
  }
  stats::setNames(as.data.frame(t(x)), paste0("v", seq_len(p)))
}
spells <- function(n) cumsum(runif(n) < 1 / 80) %% 2
lagged <- function(x) data.frame(y = x$v2[-1], x[-nrow(x), ])

set.seed(1)
for (size in list(c(400, 4), c(2000, 4), c(2000, 20), c(5000, 100))) {
  flip <- varying(rep(c(0.4, -0.4), each = size[1] / 2), size[2])
  switching <- varying(1.4 * spells(size[1]) - 0.7, size[2])
  fit <- cits(flip, 1)
  cat(sprintf(
    "%d x %d: change points cost %.2f fits, and two regimes %.1f\n", size[1], size[2],
    seconds(function() change_points(fit), 0.05) / seconds(function() cits(flip, 1), 0.05),
    seconds(function() cits_regimes(switching, 2, tau = 1), 0.05) / seconds(function() cits(switching, 1), 0.05)
  ))
}

if (has("strucchange")) {
  apart <- replicate(20, {
    x <- varying(rep(c(0.4, -0.4), c(170, 230)))
    ours <- subset(change_points(cits(x, 1)), from == "v1" & to == "v2")$time
    # It gives the last window before the change, and lets the intercept and the own weight change too.
    theirs <- breakpoints(Fstats(y ~ v1 + v2, from = 0.05, data = lagged(x)))$breakpoints + 2
    min(abs(ours - theirs), Inf)
  })
  cat("Rows between the dates of cits and strucchange:", sort(apart), "\n")
}

# The peer is told the number of regimes, and which equation switches.
if (has("MSwM")) {
  results <- replicate(sets, {
    regime <- spells(2000)
    x <- varying(1.4 * regime - 0.7)
    agreement <- function(chances) {
      share <- mean((utils::tail(chances[, 1], 1999) > 0.5) == regime[-1])
      max(share, 1 - share)
    }
    plain <- lm(y ~ ., lagged(x))
    theirs <- system.time(peer <- msmFit(plain, 2, rep(TRUE, 6), control = list(parallel = FALSE)))[["elapsed"]]
    c(
      seconds(function() cits_regimes(x, 2, tau = 1), 0.05), theirs,
      agreement(regime_probabilities(cits_regimes(x, 2, tau = 1))), agreement(peer@Fit@smoProb)
    )
  })
  means <- rowMeans(results)
  cat(sprintf(
    "Two regimes in 2,000 x 4: cits %.3g s, MSwM %.3g s, %.0f times faster; rows right: %.4f and %.4f\n",
    means[1], means[2], means[2] / means[1], means[3], means[4]
  ))
}
