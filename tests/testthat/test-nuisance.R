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

test_that("real edges survive the nuisance terms", {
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

terms_of <- function(fit) toString(summary(fit)$nodes$terms)

# Each of these fails without its kind of term, and holds with that kind alone.
test_that("each clock term removes the edge that its kind of shared course makes", {
  t <- seq_len(1000)
  cases <- list(
    `linear trend` = list(kind = "trend", course = t / 150),
    `smooth trend` = list(kind = "trend", course = 6 * (t / 500 - 1)^2),
    `cycle of 17` = list(kind = "cycles", course = 2 * sin(2 * pi * t / 17.4)),
    `step at row 40` = list(kind = "steps", course = 4 * (t > 404))
  )
  set.seed(1)
  for (term in names(cases)) {
    x <- cbind(a = rnorm(1000), b = rnorm(1000)) + cases[[term]]$course
    expect_true("a b 1" %in% cross_keys(cits(x, 1, "fisher_z", nuisance = "none", concurrent = FALSE)), label = term)
    for (nuisance in c(cases[[term]]$kind, "auto")) {
      fit <- cits(x, 1, alpha = 0.001, nuisance = nuisance)
      expect_identical(cross_keys(fit), character(), label = term)
      expect_match(terms_of(fit), term)
    }
  }
})

test_that("a season of any shape is absorbed, with the weights of lm on its indicators", {
  x <- chain_series(720)
  month <- rep_len(1:12, 720)
  x <- x + 2 * rnorm(12)[month]
  fit <- cits(ts(x, frequency = 12), 2, alpha = 0.001)
  expect_identical(cross_keys(fit), chain_edges)
  direct <- lm(x[, "b"] ~ shifted(x[, "a"]) + shifted(x[, "b"]) + factor(month))
  expect_equal(candidate(fit, "a", "b")$weight, coef(direct)[[2]], tolerance = 0.01)
  expect_gt(length(cross_keys(cits(ts(x, frequency = 12), 2, nuisance = "none", hidden = 0))), 3)
})

test_that("own lags beyond tau keep a target's echo from passing as an edge", {
  set.seed(1)
  b <- ar_series(2000, c(0, 0, 0, 0, 0, 0.7))
  x <- cbind(a = delayed(b, 5) + rnorm(2000), b)
  fit <- cits(x, 1, alpha = 0.001)
  expect_false("a b 1" %in% cross_keys(fit))
  expect_match(terms_of(fit), "deeper own lags")
  expect_true("a b 1" %in% cross_keys(cits(x, 1, alpha = 0.001, nuisance = "none")))
})

test_that("a running mean follows a level that wanders under noise", {
  set.seed(1)
  x <- replicate(6, cumsum(rnorm(4000, sd = 0.04)) + rnorm(4000))
  fit <- cits(x, 1, alpha = 0.001, nuisance = "memory", hidden = 0)
  expect_match(terms_of(fit), "running mean")
  expect_length(cross_keys(fit), 0)
  left <- residuals(cits(x, 1, nuisance = "none", hidden = 0))[-1, 1]
  expect_gt(max(abs(acf(left, 20, plot = FALSE)$acf[-1])), 0.1)
})

test_that("a source on a timer, and a cycle that two series make together, keep their edges", {
  set.seed(1)
  heater <- rep_len(rep(0:1, each = 12), 960)
  room <- with_memory(delayed(heater) + rnorm(960, sd = 0.5), 0.7)
  expect_true("heater room 1" %in% cross_keys(quiet_cits(ts(cbind(heater, room), frequency = 24), 1)))
  turn <- 0.97 * rbind(c(cos(0.6), sin(0.6)), c(-sin(0.6), cos(0.6)))
  expect_true(all(c("a b 1", "b a 1") %in% cross_keys(cits(var_series(200, array(turn, c(2, 2, 1))), 1))))
})

# A real series' life of its own: growth, a season that drifts and grows with it, and a changing spread.
lively_series <- function(n, period) {
  t <- seq_len(n)
  level <- exp(runif(1, 0, 1.2) * t / n + cumsum(rnorm(n, sd = 0.01)))
  season <- rep_len(rnorm(period), n) + rep_len(rnorm(period), n) * (t / n - 0.5)
  level * (10 + season + ar_series(n, runif(1, 0, 0.7)) * exp(0.1 * ar_series(n, 0.95)) / 2)
}

test_that("series with drifting seasons, growth and a changing spread are strangers, with a clock or without", {
  strangers <- function() replicate(5, lively_series(240, 12))
  expect_lte(alarm_rate(function() ts(strangers(), frequency = 12), 50), 0.14)
  expect_lte(alarm_rate(strangers, 50), 0.14)
  found <- vapply(1:20, function(seed) {
    set.seed(seed)
    x <- strangers()
    x[, 2] <- x[, 2] + 0.5 * delayed(x[, 1] - x[1, 1], 2)
    "V1 V2 2" %in% cross_keys(cits(x, periods = 12))
  }, NA)
  expect_gte(sum(found), 16)
})

test_that("an unrelated column or one missing value leaves clear edges and their effects alone", {
  for (seed in 1:8) {
    set.seed(seed)
    x <- `colnames<-`(replicate(3, lively_series(300, 12)), c("a", "b", "c"))
    x[, "b"] <- x[, "b"] + 0.8 * delayed(x[, "a"] - x[1, "a"])
    answers <- lapply(list(x, cbind(x, d = rnorm(300)), replace(x, 100, NA)), function(x) {
      fit <- quiet_cits(ts(x, frequency = 12))
      expect_true("a b 1" %in% cross_keys(fit))
      quietly(causal_effect(fit, "a", "b", 1))[2, ]
    })
    for (other in answers[-1]) expect_near(other$estimate, answers[[1]]$estimate, answers[[1]]$std_error)
  }
})

test_that("a block's variance is that of the marginal likelihood, as in nlme", {
  skip_if_not_installed("nlme")
  set.seed(1)
  day <- rep_len(1:60, 600)
  y <- ar_series(600, 0.3) + 0.5 * rnorm(60)[day]
  fit <- cits(cbind(y), 1, nuisance = "cycles", periods = 60)
  reference <- nlme::lme(y ~ before, data.frame(y = y[-1], before = y[-600], day = day[-1]), ~ 1 | day)
  expect_equal(coef(fit, 1)[[1]], nlme::fixef(reference)[["before"]], tolerance = 0.1)
  expect_near(fitted(fit)[-1, 1], fitted(reference), 0.25)
})

test_that("`periods` states a cycle that no clock tells, and forecasts follow it", {
  set.seed(1)
  season <- 3 * rnorm(9)
  x <- replicate(3, rep_len(season, 45) + rnorm(45, sd = 0.3))
  fit <- cits(x, periods = 9)
  expect_length(cross_keys(fit), 0)
  expect_near(subset(predict(fit, horizon = 9), variable == "V1")$estimate, season, 0.6)
  expect_identical(update(fit), fit)
  for (bad in list(1, "week", NA, 2:6)) expect_cits_error(cits(x, periods = bad), "argument", "periods")
})

test_that("strangers whose trends or jumps have one shape get no edge", {
  time <- seq_len(500) / 500
  for (course in list(16 * (time - 0.5)^2, 2 * (time > 0.4))) {
    expect_lte(alarm_rate(function() replicate(6, ar_series(500, 0.4) + course), sets = 25), 0.16)
  }
})
