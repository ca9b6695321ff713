# Each variable of a chain follows the shock of the one before it, and all follow a market.
news_series <- function(market = 0, rows = 2000, count = 10) {
  shocks <- matrix(rnorm(rows * count), rows, dimnames = list(NULL, letters[seq_len(count)]))
  shocks + 0.7 * cbind(0, rbind(0, shocks[-rows, -count])) + outer(market * ar_series(rows, 0.2), runif(count, 1, 2))
}
news_edges <- paste(letters[1:9], letters[2:10], 1)

test_that("terms that only cancel a path are no edges, and the weights are the shocks'", {
  for (market in 0:1) {
    set.seed(1)
    fit <- cits(news_series(market), 3, alpha = 0.01)
    expect_identical(cross_keys(fit), news_edges)
    expect_identical(ncol(hidden_drivers(fit)$courses), market)
    expect_lt(max(abs(subset(as.data.frame(fit), from != to)$weight - 0.7)), 0.15)
    expect_lt(abs(causal_effect(fit, "a", "c", 2)$estimate[3]), 0.15)
  }
  expect_output(print(fit), "Indirect paths cancel")
})

test_that("a moving average ignores units and the columns' order", {
  set.seed(2)
  x <- news_series(1)
  usual <- candidate(cits(x, 2), "a", "b")
  x[, "b"] <- 1000 * x[, "b"]
  moved <- candidate(cits(x[, 10:1], 2), "a", "b")
  expect_equal(moved$statistic, usual$statistic, tolerance = 1e-6)
  expect_equal(moved$weight, 1000 * usual$weight, tolerance = 1e-6)
})

test_that("a moving average allows for covariates, trends and gaps", {
  set.seed(1)
  x <- news_series()
  dose <- rnorm(2000)
  x[, c("a", "f")] <- x[, c("a", "f")] + cbind(dose, delayed(dose))
  x[, c("c", "h")] <- x[, c("c", "h")] + 1:2000 / 500
  fit <- cits(replace(x, sample(20000, 1500), NA), 2, alpha = 0.01, covariates = cbind(dose))
  expect_identical(cross_keys(fit), news_edges)
  expect_equal(mean(subset(as.data.frame(fit), from != to)$weight), 0.7, tolerance = 0.06)
})

test_that("two children of one shock get no edge between them", {
  set.seed(1)
  x <- news_series()
  root <- rnorm(2000)
  x <- cbind(x, root, early = rnorm(2000) + 0.8 * delayed(root), late = rnorm(2000) + 0.8 * delayed(delayed(root)))
  expect_setequal(cross_keys(cits(x, 2, alpha = 0.01)), c(news_edges, "root early 1", "root late 2"))
})

test_that("a controller's cancelling edge stays, and so do shortcuts that cancel in part", {
  weights <- array(0, c(6, 6, 2))
  weights[cbind(c(1, 2, 4, 5), c(2, 3, 5, 6), 1)] <- 0.8
  shortcuts <- list(c(-0.64, 0), c(-0.2, -0.2))
  for (shortcut in shortcuts) {
    set.seed(1)
    weights[cbind(c(1, 4), c(3, 6), 2)] <- shortcut
    fit <- cits(var_series(2000, weights), 2, alpha = 0.01)
    expect_false(fit$model$is_moving_average)
    expect_true("a c 2" %in% cross_keys(fit))
  }
})
