# b follows a by 0.3. Both remember 0.9, and their sensors add `noise`.
sensed_pair <- function(n, noise, seed = 1) {
  set.seed(seed)
  a <- stats::filter(rnorm(n), 0.9, "recursive")
  b <- stats::filter(0.3 * c(0, a[-n]) + rnorm(n), 0.9, "recursive")
  data.frame(a = c(a) + noise * rnorm(n), b = c(b) + noise * rnorm(n))
}

test_that("the filter's deviance and score are those of the joint normal density", {
  rows <- 60
  set.seed(1)
  values <- replace(matrix(rnorm(2 * rows), rows), c(7, 50, 110), NA)
  parameters <- array(c(1, 0, 0.5, 0.1, 0, 0, 0.4, 0, 0.2, 0.7, 0.3, 0.4, -0.2, 0.1, 0, 0.9), c(2, 4, 2))
  direct <- function(parameters) {
    # The first row and the one before it are standard normal.
    recursion <- sources <- diag(2 * (rows + 1))
    shocks <- parameters[, 1, ]
    shocks[2, 1] <- shocks[1, 2]
    for (t in 2:rows) {
      now <- 2 * t + 1:2
      for (lag in 1:2) recursion[now, now - 2 * lag] <- -t(parameters[, lag + 1, ])
      sources[now, now] <- shocks
    }
    states <- solve(recursion) %*% sources %*% t(solve(recursion))
    seen <- which(!is.na(t(values)))
    covariance <- (states[-(1:2), -(1:2)] + diag(rep(diag(parameters[, 4, ]), rows)))[seen, seen]
    c(determinant(covariance)$modulus) + sum(t(values)[seen] * solve(covariance, t(values)[seen]))
  }
  readings <- list(values = values, age = 1:rows - 1L, counts = rep(TRUE, rows), lags = 2)
  free <- c(1L, 3L, 6L, 7L, 9L, 13L, 16L)
  found <- score_sensors(list(readings = readings, threads = 1L), parameters, free)
  expect_equal(found$deviance, direct(parameters))
  slope <- function(k) (direct(replace(parameters, k, parameters[k] + 1e-6)) - direct(parameters)) / 1e-6
  expect_equal(found$score, -vapply(free, slope, 0) / 2, tolerance = 1e-4)
})

test_that("noisy sensors give the edge, weight and effects of the true values", {
  x <- sensed_pair(3000, 2)
  fit <- cits(x, 3)
  expect_identical(edge_keys(fit), c("a a 1", "a b 1", "b b 1"))
  expect_lt(max(abs(fit$edges$weight - c(0.9, 0.3, 0.9)) / fit$edges$std_error), 3)
  expect_equal(fit$model$sensor_noise, 4 / vapply(x, var, 0), tolerance = 0.15)
  expect_equal(causal_effect(fit, "a", "b", horizon = 2)$estimate, c(0, 0.3, 0.54), tolerance = 0.15)
  expect_equal(causal_effect(fit, "b", "a", horizon = 2)$estimate, numeric(3))
  expect_output(print(fit), "sensor noise")
  expect_equal(cits(1e6 * x[2:1] + 1e9, 3, threads = 2)$edges$weight, rev(fit$edges$weight), tolerance = 1e-4)
  expect_identical(cross_keys(cits(x, 3, forbidden = c("b", "a"))), "a b 1")
})

test_that("the criterion refuses noise that is not there", {
  expect_null(cits(sensed_pair(2000, 0), 3)$model$sensor_noise)
  set.seed(2)
  a <- c(stats::filter(rnorm(2000), c(0.5, 0.3), "recursive"))
  b <- c(stats::filter(0.3 * c(0, a[-2000]) + rnorm(2000), c(0.5, 0.3), "recursive"))
  expect_null(cits(cbind(a, b), 3)$model$sensor_noise)
  expect_null(cits(sensed_pair(2000, 2), 3, nuisance = "none")$model$sensor_noise)
})

test_that("a regime with noisy sensors forecasts its readings as a fit to its rows does", {
  x <- sensed_pair(4000, 2)
  regime <- cits_regimes(x, rep(1:2, each = 2000), tau = 1)[[1]]
  expect_gt(length(regime$model$sensor_noise), 0)
  spread <- function(fit) apply(residuals(fit), 2, sd, na.rm = TRUE)
  expect_equal(spread(regime), spread(cits(x[1:2000, ], 1)), tolerance = 0.02)
})
