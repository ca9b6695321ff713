test_that("unrelated series rarely get an edge", {
  columns <- function(make) function() replicate(8, make(500))
  kinds <- list(
    persistent = columns(function(n) ar_series(n, 0.95)),
    walks = columns(function(n) cumsum(rnorm(n))),
    noisy = columns(function(n) ar_series(n, 0.95) + 2 * rnorm(n)),
    skewed = columns(function(n) exp(1.5 * rnorm(n))),
    rare = columns(function(n) rbinom(n, 1, 0.02)),
    smoothed = columns(function(n) convolve(rpois(n, 0.3), dnorm(-6:6, sd = 1.6), type = "filter")),
    trends = columns(function(n) 5 * seq_len(n) / n + ar_series(n, 0.4)),
    seasons = function() ts(replicate(8, rep_len(2 * rnorm(12), 500) + rnorm(500)), frequency = 12),
    undated = function() replicate(5, 2 * sin(2 * pi * (1:500 / 12 + runif(1))) + rnorm(500)),
    hum = function() replicate(5, 2 * sin(2 * pi * (0.06 * 1:2000 + runif(1))) + ar_series(2000, 0.5)),
    volatility = function() exp(0.2 * ar_series(500, 0.95)) * replicate(8, rnorm(500)),
    burst = function() replicate(8, ar_series(500, 0.5) + 15 * (1:500 %in% 200:209)),
    baselines = function() lapply(1:8, function(i) replicate(5, rnorm(80)) + 2 * rnorm(1)),
    stimulus = function() lapply(1:20, function(i) replicate(5, rnorm(30) + 3 * (1:30 %in% 9:14)))
  )
  for (kind in names(kinds)) expect_lte(alarm_rate(kinds[[kind]], tau = 1), 0.2, label = kind)
})

test_that("real edges survive the guards", {
  x <- chain_series(1200)
  messy <- list(
    trend = x + outer(seq_len(1200) / 100, 1:4),
    season = ts(x + 3 * sin(outer(seq_len(1200) * pi / 6, 1:4, "+")), frequency = 12),
    burst = x + 20 * (1:1200 %in% 500:511),
    heavy = chain_series(1200, noise = function(n) rt(n, 3))
  )
  for (kind in names(messy)) expect_identical(cross_keys(quiet_cits(messy[[kind]], 2)), chain_edges, label = kind)

  set.seed(1)
  walk <- cumsum(rnorm(600))
  expect_identical(cross_keys(cits(cbind(a = walk, b = c(0, walk[-600]) + rnorm(600)), 1)), "a b 1")
  spikes <- rbinom(5000, 1, 0.02)
  follower <- rbinom(5000, 1, 0.02 + 0.3 * c(0, spikes[-5000]))
  expect_identical(cross_keys(cits(cbind(a = spikes, b = follower), 1)), "a b 1")
})

test_that("a date index brings its seasons, and the summary says so", {
  x <- chain_series() + 3 * cos(outer(seq_len(600) * pi / 6, 1:4, "+"))
  fit <- cits(data.frame(x, month = seq(as.Date("1970-01-15"), by = "month", length.out = 600)), 2)
  expect_identical(cross_keys(fit), chain_edges)
  expect_output(print(summary(fit)), "time of year")
})
