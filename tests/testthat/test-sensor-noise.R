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
  input <- rnorm(rows)
  # Shocks' covariances, lagged weights, the input's weight, and noises.
  listed <- list(
    kind = rep(1:4, c(3, 4, 1, 2)), from = c(1L, 1L, 2L, 1L, 2L, 1L, 2L, 1L, 1L, 2L),
    to = c(1L, 2L, 2L, 1L, 1L, 2L, 2L, 2L, 1L, 2L), lag = c(0L, 0L, 0L, 1L, 1L, 2L, 1L, 0L, 0L, 0L)
  )
  value <- c(1, 0.2, 0.7, 0.5, 0.1, -0.2, 0.4, 0.6, 0.4, 0.9)
  direct <- function(value) {
    # The first row and the one before it are standard normal.
    recursion <- sources <- diag(2 * (rows + 1))
    for (t in 2:rows) {
      now <- 2 * t + 1:2
      for (k in 4:7) recursion[now[listed$to[k]], now[listed$from[k]] - 2 * listed$lag[k]] <- -value[k]
      sources[now, now] <- value[c(1, 2, 2, 3)]
    }
    states <- solve(recursion) %*% sources %*% t(solve(recursion))
    seen <- which(!is.na(t(values)))
    errors <- (t(values) - solve(recursion, c(numeric(4), rbind(0, value[8] * input[-1])))[-(1:2)])[seen]
    covariance <- (states[-(1:2), -(1:2)] + diag(rep(value[9:10], rows)))[seen, seen]
    c(determinant(covariance)$modulus) + sum(errors * solve(covariance, errors))
  }
  readings <- list(values = values, input = input, age = 1:rows - 1L, counts = rep(TRUE, rows), value = value)
  found <- run_core("score_sensors", arguments = c(readings, listed))
  expect_equal(found$deviance, direct(value))
  slope <- function(k) (direct(replace(value, k, value[k] + 1e-6)) - direct(value)) / 1e-6
  expect_equal(found$score, -vapply(1:10, slope, 0) / 2, tolerance = 1e-4)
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

test_that("a trend, a season, a covariate, a rule or a glitch leaves the noise in the model", {
  x <- sensed_pair(3000, 2)
  fits <- list(
    cits(transform(x, b = b + 1:3000 / 150)), cits(ts(x + 4 * sin(2 * pi * 1:3000 / 12), frequency = 12)),
    cits(cbind(x, w = rnorm(3000)), covariates = "w"), cits(x, required = c("a", "b")),
    cits(transform(x, a = replace(a, 700, 80)))
  )
  for (fit in fits) {
    expect_identical(cross_keys(fit), "a b 1")
    expect_equal(coef(fit)["a", "b", 1], 0.3, tolerance = 0.1)
  }
  expect_identical(cits(x, alpha = 1e-6)$candidates$p_value, cits(x)$candidates$p_value)
})

test_that("forecasts and histories follow the true values' equations", {
  x <- sensed_pair(3000, 2)
  fit <- cits(x)
  unmoved <- predict(fit, horizon = 4)$estimate
  moved <- predict(fit, horizon = 4, intervene = list(a = unmoved[1:4] + 1))$estimate
  expect_equal((moved - unmoved)[5:8], causal_effect(fit, "a", "b", 3, sustained = TRUE)$estimate)
  expect_equal(predict(fit, horizon = 4, intervene = list(b = 10))$estimate[1:4], unmoved[1:4])
  history <- subset(historical_decomposition(fit), variable == "a")
  expect_equal(history$contribution[history$source == "b"], numeric(3000))
  expect_equal(c(rowsum(history$contribution, history$time)), x$a)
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
