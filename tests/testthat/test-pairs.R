test_that("a weak effect that is spread over lags is found as a pair", {
  found <- vapply(1:15, function(seed) {
    set.seed(seed)
    x <- matrix(rnorm(4000), 1000, dimnames = list(NULL, letters[1:4]))
    x[, "b"] <- x[, "b"] + 0.06 * rowSums(sapply(1:8, delayed, values = x[, "a"]))
    pairs <- as.data.frame(cits(x, 8, "fisher_z"), rolled = TRUE, all = TRUE)
    single <- coef(summary(lm(x[, "b"] ~ sapply(1:8, delayed, values = x[, "a"]))))[-1, 4]
    c(pairs$p_adjusted[pairs$from == "a" & pairs$to == "b"], 96 * min(single)) <= 0.05
  }, logical(2))
  expect_gte(sum(found[1, ]), 13)
  expect_lte(sum(found[2, ]), 10)
})

test_that("a pair's p-value is uniform without an effect", {
  set.seed(1)
  pairs <- as.data.frame(cits(replicate(25, ar_series(600, 0.5)), 4, concurrent = FALSE), rolled = TRUE, all = TRUE)
  p <- pairs$p_value[pairs$from != pairs$to]
  expect_length(p, 600)
  expect_near(mean(p < 0.05), 0.04, 0.03)
})

test_that("data without noise gets the lags of its equations", {
  x <- matrix(c(1, -1, 0.5, 2), 400, 4, dimnames = list(NULL, letters[1:4]))
  for (t in 3:400) x[t, ] <- c(1.9, 1.7, 1.2, 0.4) * x[t - 1, ] - x[t - 2, ] + c(0, 0.1 * x[t - 1, 1], 0, 0)
  fit <- quiet_cits(x)
  expect_identical(fit$tau, 2L)
  expect_identical(cross_keys(fit), "a b 1")
})

test_that("update() keeps a sparse set of lags", {
  set.seed(1)
  x <- matrix(rnorm(6000), 2000)
  x[, 2] <- x[, 2] + 0.6 * delayed(x[, 1], 40)
  fit <- quiet_cits(x)
  expect_identical(fit$candidates$lags, c(0:10, 40L))
  expect_identical(update(fit, x = x), fit)
})
