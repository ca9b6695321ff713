test_that("one glitch that all series share makes no edge, under any test", {
  set.seed(1)
  x <- replicate(8, ar_series(600, 0.5))
  x[300, ] <- x[300, ] + 40
  for (test in c("fisher_z", "hsic")) {
    fit <- cits(x, 1, test, alpha = 0.01)
    expect_length(cross_keys(fit), 0)
    expect_identical(fit$model$glitches, 300:301)
    expect_near(diag(coef(fit, lag = 1)), 0.5, 0.12)
  }
  expect_output(print(summary(fit)), "glitches.*300")
})

test_that("normal rows are no glitches, in short or in wide data", {
  set.seed(1)
  count <- function(rows, columns) length(cits(replicate(columns, ar_series(rows, 0.7)), 1, "fisher_z")$model$glitches)
  expect_lte(sum(replicate(40, count(50, 3)) > 0), 4)
  expect_identical(count(200, 200), 0L)
})

test_that("under a shared spread, weights are those of weighted least squares, and more precise", {
  found <- vapply(1:12, function(seed) {
    set.seed(seed)
    x <- exp(0.3 * ar_series(800, 0.97)) * matrix(rnorm(6400), 800, dimnames = list(NULL, letters[1:8]))
    x[, "b"] <- x[, "b"] + 0.3 * delayed(x[, "a"])
    fit <- cits(x, 1, "fisher_z", hidden = 0)
    slope <- function(weights) coef(lm(x[, "b"] ~ shifted(x[, "a"]), weights = weights))[[2]]
    c(candidate(fit, "a", "b")$weight, slope(fit$model$row_weights), slope(NULL))
  }, numeric(3))
  expect_near(found[1, ], found[2, ], 0.06)
  expect_lt(sd(found[1, ]), 0.8 * sd(found[3, ]))
})
