failing <- function(x, tau = 2, ...) with(check_assumptions(quiet_cits(x, tau, ...)), check[!holds])

test_that("sound data passes, with heavy tails and gaps too", {
  alarms <- vapply(1:20, function(seed) {
    x <- chain_series(800, seed, noise = if (seed %% 2) rnorm else function(n) rt(n, 4))
    length(failing(replace(x, sample(3200, 10), NA)))
  }, 0)
  expect_lte(sum(alarms), 3)
})

test_that("each broken assumption is named", {
  x <- chain_series(1500)
  expect_identical(failing(x, tau = 1), "Markov order")
  expect_identical(failing(cbind(x, e = c(0, x[-1500, "d"]^2) + rnorm(1500))), "linearity")
  expect_identical(failing(cbind(x, e = c(0, 3 * tanh(2 * x[-1500, "d"])) + rnorm(1500))), "linearity")
  expect_identical(failing(cbind(x, e = x[, "d"] + ar_series(1500, 0.4))), "no concurrent effects")
  expect_identical(failing(cbind(x, e = c(ar_series(750, 0.6), ar_series(750, 0.1)))), "stationarity")
  expect_identical(failing(cbind(x, e = cumsum(rnorm(1500)))), "stationarity")
  expect_true("stationarity" %in% failing(cbind(x, e = rep(1:2, each = 750) * rnorm(1500))))

  checks <- check_assumptions(cits(x, 1))
  expect_output(print(checks), "FAILS +Markov order: lag 2.*larger tau")
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(checks)), "gtable")
  expect_cits_error(check_assumptions(pc_graph(x)), "argument")
})
