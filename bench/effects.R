# Effects and forecasts: their accuracy on sparse networks, and their speed against the vars package.
source("bench/common.R")
set.seed(1)

named_ring <- function(n, p, tau) `colnames<-`(ring_series(n, p, tau), paste0("v", seq_len(p)))

# Iterates an unrestricted VAR, fitted by least squares.
var_forecast <- function(x, tau, horizon) {
  windows <- embed(x, tau + 1)
  now <- seq_len(ncol(x))
  weights <- qr.solve(cbind(1, windows[, -now]), windows[, now])
  for (step in seq_len(horizon)) x <- rbind(x, c(1, t(x[nrow(x) + 1 - seq_len(tau), ])) %*% weights)
  tail(x, horizon)
}

for (size in list(c(200, 10), c(600, 10), c(300, 30))) {
  scores <- replicate(100, {
    x <- named_ring(size[1] + 5, size[2], 2)
    past <- head(x, size[1])
    later <- c(tail(x, 5))
    ours <- predict(cits(past, 2), horizon = 5)
    covered <- ours$conf_low < later & later < ours$conf_high
    c(mean((ours$estimate - later)^2), mean((var_forecast(past, 2, 5) - later)^2), mean(covered))
  })
  means <- rowMeans(scores)
  cat(sprintf(
    "Forecasts, %d x %d, 5 steps: %.3f of a VAR's squared error; 95%% intervals cover %.1f%%\n",
    size[1], size[2], means[1] / means[2], 100 * means[3]
  ))
}

for (p in c(20, 100, 300)) {
  fit <- cits(named_ring(2000, p, 2), 2)
  cat(sprintf(
    "%d variables, 10 steps: all effects %.3g s, a forecast %.3g s, a simulation %.3g s\n", p,
    seconds(function() suppressMessages(causal_effect(fit))), seconds(function() predict(fit, horizon = 10)),
    seconds(function() simulate(fit))
  ))
}

for (size in list(c(500, 3), c(2000, 20), c(2000, 200))) {
  x <- named_ring(size[1], size[2], 2)
  fit <- cits(x)
  instrumented <- seconds(function() suppressMessages(causal_effect(fit, "v2", instrument = "v1")))
  cat(sprintf("An instrument on %d x %d: %.2f fits\n", size[1], size[2], instrumented / seconds(function() cits(x))))
}

if (has("vars")) {
  x <- named_ring(500, 5, 2)
  plain <- cits(x, 2, nuisance = "none", shrink = FALSE, order = colnames(x))
  theirs <- vars::irf(vars::VAR(x, 2), n.ahead = 10, boot = FALSE)$irf
  gap <- max(abs(causal_effect(plain, size = "sd")$estimate - unlist(theirs)))
  cat("Largest gap to vars::irf without shrinkage:", gap, "\n")

  x <- named_ring(1000, 20, 2)
  fit <- cits(x, 2)
  peer <- vars::VAR(x, 2)
  compare(
    "All pairs of 20 variables over 20 steps, with intervals", "vars::irf",
    function() suppressMessages(causal_effect(fit, horizon = 20)),
    function() vars::irf(peer, n.ahead = 20, ortho = FALSE)
  )
}
