part_of <- function(found, variable, source) found$contribution[found$variable == variable & found$source == source]

total_of <- function(found, variable) {
  rowSums(matrix(found$contribution[found$variable == variable], ncol = length(unique(found$source))))
}

test_that("contributions are the responses to a recursive VAR's shocks", {
  x <- tangled_series(300)
  direct <- direct_var(x, 2)
  root <- chol(direct$covariance)
  shocks <- rbind(0, 0, direct$residuals %*% solve(root))
  found <- historical_decomposition(recursive_fit(x, 2))
  for (from in 1:3) {
    wanted <- through_weights(outer(shocks[, from], root[from, ]), direct$weights)
    expect_near(part_of(found, "c", letters[from]), wanted[, "c"], 0.02)
  }
  expect_equal(total_of(found, "c"), x[, "c"])
})

# The start is what the others leave, so it fades only if they are all right.
expect_start_fades <- function(found, after = 150) {
  expect_lt(max(abs(found$contribution[found$source == "(start)" & found$time > after])), 0.02)
}

test_that("shared shocks, moving averages, drivers, covariates and trends leave nothing over", {
  shared <- historical_decomposition(complete_fit(tangled_series(), 2))
  expect_gt(sd(part_of(shared, "a", "(shared)")), 0.1)
  expect_start_fades(shared)
  driven <- historical_decomposition(quiet_cits(weather_series(), 1))
  expect_gt(cor(part_of(driven, "V1", "H1"), rowMeans(weather_series())), 0.9)
  expect_start_fades(driven)

  x <- moving_average_series()
  x$dose <- rnorm(3000, 5)
  x$x <- x$x + remembering(x$dose, 0.8) + 3 * sin(2 * pi * (1:3000) / 25)
  fit <- quiet_cits(x, 1, covariates = "dose")
  expect_true("shock" %in% fit$model$terms$kind && follows_clock(fit$model))
  found <- historical_decomposition(fit)
  expect_start_fades(found)
  expect_gt(cor(part_of(found, "x", "dose"), remembering(x$dose - 5, 0.8)), 0.99)
  expect_lt(sd(part_of(found, "y", "dose")), 0.1)
})

test_that("what a nonlinear fit adds is a source", {
  set.seed(1)
  x <- rnorm(800)
  found <- quietly(historical_decomposition(quiet_cits(data.frame(x, y = delayed(x^2) + rnorm(800)), 1, "hsic")))
  expect_gt(cor(part_of(found, "y", "(nonlinear)"), delayed(x^2)), 0.95)
  expect_start_fades(found)
})

test_that("gaps, trials and new data add up", {
  x <- mediated_series(400)
  x$m[c(50, 120)] <- NA
  fit <- quiet_cits(x + rep(c(0, 9), each = 200), 2, trial = rep(1:2, each = 200))
  found <- historical_decomposition(fit)
  expect_equal(total_of(found, "m"), x$m + rep(c(0, 9), each = 200))
  expect_identical(part_of(found, "y", "x")[201:202], c(0, 0))
  expect_identical(found$trial[1:400], rep(1:2, each = 200))
  expect_silent(plot(found))
  later <- mediated_series(60, 2)
  expect_equal(total_of(historical_decomposition(fit, later, "y"), "y"), later$y)
})

test_that("trial baselines are part of the baseline", {
  levels <- seq(-30, 28, 2)
  fit <- quiet_cits(lapply(1:30, function(trial) mediated_series(50, trial) + levels[trial]), 2, "fisher_z")
  expect_true(fit$model$is_panel)
  last <- subset(historical_decomposition(fit), time %% 50 == 0)
  expect_near(part_of(last, "x", "(baseline)"), levels, 1)
  expect_start_fades(last)
})

test_that("intervals are those of the delta method", {
  set.seed(1)
  x <- cbind(a = rnorm(2000), b = rnorm(2000))
  x[, "b"] <- x[, "b"] + delayed(x[, "a"])
  found <- subset(historical_decomposition(complete_fit(x, 1), NULL, "b", 0.9), source == "a" & time > 10)
  # The errors of b's two weights and of a's two, each times a standard normal or so, and of a's mean.
  expect_near(mean(found$std_error^2) * 2000, 4.5, 1.5)
  expect_true(all(found$conf_low < found$contribution))
  expect_true(all(c("estimate", "conf.low") %in% names(tidy(found))))
  expect_cits_error(historical_decomposition(complete_fit(x, 1), level = 2), "argument")
})

test_that("the plot leaves out the baseline, and a huge table is refused", {
  history <- historical_decomposition(quiet_cits(tangled_series() + 1:600, 2), variables = "a")
  bars <- ggplot2::autoplot(history)$data
  expect_equal(sum(bars$value), sum(history$contribution[!history$source %in% c("(baseline)", "(start)")]))
  wide <- quiet_cits(matrix(rnorm(2100 * 100), 2100), 1, "fisher_z")
  expect_cits_error(historical_decomposition(wide), "limit")
})
