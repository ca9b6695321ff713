# The root mean squared error of the lagged weights, for cits and for an unrestricted VAR.
weight_errors <- function(weights, rows) {
  x <- var_series(rows, weights)
  count <- ncol(x)
  all <- subset(as.data.frame(cits(x, 2, "fisher_z", concurrent = FALSE, hidden = 0, nuisance = "none"), all = TRUE))
  cells <- cbind(match(all$from, letters), match(all$to, letters), all$lag)
  windows <- embed(x, 3)
  full <- aperm(array(coef(lm(windows[, 1:count] ~ windows[, -(1:count)]))[-1, ], c(count, 2, count)), c(1, 3, 2))
  error <- all$weight - weights[cells]
  c(sqrt(mean(error^2) / mean((full - weights)^2)), mean(abs(error) < 1.96 * all$std_error))
}

test_that("weights beat an unrestricted VAR's on sparse and on dense systems, and their intervals cover", {
  set.seed(1)
  errors <- function(draw) rowMeans(replicate(8, weight_errors(array(draw(128), c(8, 8, 2)), 400)))
  sparse <- errors(function(n) 0.3 * (runif(n) < 0.06))
  dense <- errors(function(n) rnorm(n, sd = 0.05))
  expect_lt(sparse[1], 0.6)
  expect_lt(dense[1], 0.85)
  expect_gt(min(sparse[2], dense[2]), 0.9)
})

test_that("a weak response to a slow source's changes is not ruled out", {
  covers <- vapply(1:20, function(seed) {
    set.seed(seed)
    a <- ar_series(400, 0.99)
    x <- cbind(a, b = 0.06 * delayed(c(0, diff(a))) + rnorm(400), c = rnorm(400))
    found <- causal_effect(cits(x, 2, "fisher_z", concurrent = FALSE), "a", "b", 1)
    found$conf_high[2] > 0.06
  }, NA)
  expect_gte(sum(covers), 14)
})

test_that("residuals and fitted values take new data, and no method ignores an argument", {
  x <- mediated_series(600)
  fit <- cits(x[1:500, ], 2)
  later <- x[451:600, ]
  expect_equal(fitted(fit, later)[40:50, ], fitted(fit)[490:500, ], tolerance = 0.01)
  expect_equal(residuals(fit, newdata = later), as.matrix(later) - fitted(fit, later), ignore_attr = TRUE)
  for (method in list(residuals, fitted, predict, simulate, confint, vcov, tidy, plot)) {
    expect_cits_error(method(fit, colour = 1), "argument", "colour")
  }
})
