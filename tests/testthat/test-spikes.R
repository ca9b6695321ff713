test_that("bins equal a direct count, with edges in the later bin", {
  set.seed(1)
  ticks <- sample(0:9999, 3000, TRUE)
  unit <- sample(c("n10", "n2", "n1"), 3000, TRUE)
  counts <- bin_spikes(ticks / 1000, unit, 0.005)
  expect_named(counts, c("n1", "n2", "n10"))
  direct <- table(factor(ticks %/% 5, 0:(max(ticks) %/% 5)), unit)
  expect_equal(as.matrix(counts), unclass(direct)[, names(counts)], ignore_attr = TRUE)

  windows <- data.frame(start = c(7.3, 0.1), stop = c(7.9, 0.427))
  counts <- bin_spikes(ticks / 1000, unit, 0.01, windows)
  expect_identical(counts$trial, rep(1:2, c(60, 32)))
  expect_equal(counts$n2[1:60], tabulate((ticks[unit == "n2"] - 7300) %/% 10 + 1, 60))
})

test_that("smoothing is a Gaussian filter, and quiet units can be left out", {
  set.seed(1)
  time <- c(runif(2000, 0, 10), runif(40, 0, 1))
  unit <- rep(c(950000001, 7), c(2000, 40))
  kernel <- prop.table(dnorm(-7:7, sd = 1.6))
  expect_equal(
    bin_spikes(time, unit, 0.01, cbind(2, 5), smooth = 0.016)[["950000001"]],
    c(stats::filter(bin_spikes(time, unit, 0.01)[["950000001"]], kernel))[201:500]
  )
  expect_named(bin_spikes(time, unit, 0.01, min_active = 0.25), "950000001")
  trials <- data.frame(start = 0:9, end = 1:10, stimulus = rep(c("flash", "grating"), c(1, 9)))
  expect_named(bin_spikes(time, unit, 0.01, trials, min_active = 0.25), c("trial", "7", "950000001"))
})

test_that("bad spikes are errors", {
  expect_cits_error(bin_spikes(c(1, NA), 1:2, 0.1), "spikes", "Spike 2")
  expect_cits_error(bin_spikes(c(1, -1), 1:2, 0.1), "spikes", "before time 0")
  expect_cits_error(bin_spikes(1e9, 1, 0.001), "limit", "same unit")
  expect_cits_error(bin_spikes(1:3, 1:3, 1, cbind(1000, 2000)), "spikes", "same unit")
  expect_cits_error(bin_spikes(1:3, 1:3, 1, cbind(2, 1)), "spikes", "Row 1")
})

test_that("the shipped recording gives its synapses, by stimulus too", {
  example <- function(name) read.csv(system.file("extdata", paste0("simulated_", name, ".csv"), package = "cits"))
  counts <- with(example("spikes"), bin_spikes(time, unit, 0.005, example("trials")))
  fit <- quiet_cits(counts, 1)
  expect_gt(score_graph(fit, example("synapses"), self = FALSE)$f1, 0.85)
  fits <- suppressMessages(cits_by(counts, "stimulus", tau = 1))
  expect_identical(vapply(fits, function(graph) as.matrix(graph)["V1_1", "CA1_1"], 0), c(gratings = 0, scenes = 1))
})

test_that("a hidden drive and short trials' baselines do not become edges", {
  set.seed(1)
  drive <- ar_series(3000, 0.7)
  x <- sapply(runif(20, 0.3, 0.6), function(loading) loading * drive + rnorm(3000))
  x[-1, 2] <- x[-1, 2] + 0.3 * x[-3000, 1]
  found <- cross_keys(cits(x, 1))
  expect_true("V1 V2 1" %in% found)
  expect_lte(length(found), 3)

  trial <- rep(1:300, each = 10)
  x <- chain_series(3000)
  for (size in c(0, 0.5, 3)) {
    fit <- cits(x + size * rnorm(300)[trial], 2, alpha = 0.01, trial = trial)
    expect_identical(cross_keys(fit), chain_edges)
    expect_identical("trial" %in% names(fit$model$groups), size > 0)
  }
})

bursting_units <- function(bins, units, drive) {
  rate <- exp(drive * as.numeric(scale(ar_series(bins, 0.95))))
  sapply(runif(units, 0.004, 0.012), function(level) rpois(bins, level * rate))
}

with_synapse <- function(x, from, to) {
  x[-1, to] <- x[-1, to] + rbinom(nrow(x) - 1, x[-nrow(x), from], 0.2)
  x
}

test_that("a chain of synapses is found under a bursting drive, with its weights and without its shortcut", {
  set.seed(1)
  x <- with_synapse(with_synapse(bursting_units(40000, 12, 1.2), 1, 2), 2, 3)
  fit <- cits(x, 2, alpha = 0.01)
  expect_true(fit$model$is_counted)
  expect_identical(cross_keys(fit), c("V1 V2 1", "V2 V3 1"))
  expect_equal(candidate(fit, "V1", "V2")$weight, 0.2, tolerance = 0.3)

})

test_that("a recorded unit that drives all others keeps its edges, and is no hidden drive", {
  for (drive in 0:1) {
    set.seed(2)
    x <- Reduce(function(x, to) with_synapse(x, 1, to), 2:10, bursting_units(40000, 10, drive))
    fit <- cits(x, 1, alpha = 0.01)
    expect_identical(fit$model$is_counted, drive > 0)
    expect_setequal(cross_keys(fit), paste0("V1 V", 2:10, " 1"))
  }
})

test_that("units that only share a response to the stimulus do not inhibit each other", {
  rate <- rep(0.005 * exp(50 * dnorm(1:200, 60, 10)), 200)
  responding <- function() replicate(10, rpois(40000, rate))
  expect_lte(alarm_rate(responding, 5, tau = 2, trial = rep(1:200, each = 200)), 0.2)
})

test_that("cascades among many sparse counts are not put down to a drive", {
  set.seed(1)
  x <- matrix(rpois(8 * 40000, 0.01), 40000)
  links <- which(upper.tri(diag(8)) & runif(64) < 0.5, arr.ind = TRUE)
  for (i in order(links[, 2])) x <- with_synapse(x, links[i, 1], links[i, 2])
  true <- paste0("V", links[, 1], " V", links[, 2], " 1")
  expect_gt(mean(true %in% cross_keys(cits(x, 2))), 0.9)
})

test_that("a few units keep their synapses under a drive, and gain none", {
  for (units in 4:6) {
    set.seed(units)
    x <- with_synapse(with_synapse(bursting_units(40000, units, 1.2), 1, 2), 3, 4)
    fit <- cits(x, 2, alpha = 0.01)
    expect_true(fit$model$is_counted)
    expect_identical(cross_keys(fit), c("V1 V2 1", "V3 V4 1"))
  }
})

test_that("the lags of spikes are chosen net of their drive", {
  set.seed(1)
  expect_identical(select_tau(with_synapse(bursting_units(40000, 8, 1.2), 1, 2))$tau, 1L)
})

test_that("trials are read in any case and without stray spaces, and a duration is no end", {
  trials <- data.frame(TRIAL = c(7, 8), START = c(0, 2), End = c(2, 3), Stimulus = c("dots", " dots "))
  counts <- bin_spikes(c(0.5, 1.5, 2.5), c("n1", "n1 ", "n1"), 1, trials)
  expect_identical(lapply(counts, as.double), list(trial = c(7, 7, 8), n1 = c(1, 1, 1)))
  expect_identical(attr(counts, "trials")$stimulus, c("dots", "dots"))
  expect_cits_error(bin_spikes(2, "n1", 1, data.frame(onset = 1, duration = 5)), "argument", "no column end")
  expect_cits_error(bin_spikes(2, "n1", 1, data.frame(start = "1,5", end = 5)), "text", "decimal comma")
})
