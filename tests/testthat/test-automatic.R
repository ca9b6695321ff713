test_that("on linear data the default's other shapes cost little, and add no curves", {
  noises <- list(heavy = function(n) rt(n, 5), skewed = function(n) rexp(n) - 1, normal = rnorm)
  for (kind in names(noises)) {
    fits <- lapply(1:30, function(seed) cits(chain_series(300, seed, noise = noises[[kind]]), 2))
    expect_gte(mean(vapply(fits, function(fit) is_linear(fit$model), NA)), 0.9, label = kind)
    expect_gte(mean(vapply(fits, function(fit) all(chain_edges %in% cross_keys(fit)), NA)), 0.95, label = kind)
  }
})

test_that("the default finds an effect that no line shows, and only that equation bends", {
  set.seed(1)
  a <- runif(800, -2, 2)
  for (effect in list(a^2, 1.5 * cos(2 * a))) {
    x <- cbind(a, b = delayed(effect) + rnorm(800), c = rnorm(800))
    fit <- cits(x, 1, alpha = 0.002)
    expect_identical(is_nonlinear(fit$model), c(FALSE, TRUE, FALSE))
    expect_identical(cross_keys(fit), "a b 1")
    expect_output(print(summary(fit)), "(curve|square) of a.*: b")
    expect_length(cross_keys(cits(x, 1, "fisher_z", 0.002)), 0)
  }
})

test_that("factors, text and logicals are sources and targets beside numbers", {
  set.seed(1)
  pressure <- rnorm(1200)
  # The codes' order hides both effects from a line.
  sky <- c("b", "a", "c")[findInterval(abs(delayed(pressure)) + rnorm(1200, sd = 0.3), c(0.5, 1.1)) + 1]
  sales <- delayed(sky == "b") + rnorm(1200)
  x <- data.frame(pressure, sky, sales, busy = delayed(sales) + rnorm(1200) > 0.5)
  fit <- quiet_cits(x, 1, alpha = 0.002)
  expect_identical(cross_keys(fit), c("pressure sky 1", "sales busy 1", "sky sales 1"))
  expect_identical(candidate(fit, "sky", "sales")$weight, NA_real_)
  x$sky <- factor(sky, c("c", "a", "b"))
  expect_identical(cross_keys(quiet_cits(x, 1, alpha = 0.002)), cross_keys(fit))
})

test_that("a delay of 30 is found without searching the lags before it", {
  x <- chain_series(1500)
  x[, "d"] <- x[, "d"] + 0.4 * delayed(x[, "a"], 30)
  fit <- quiet_cits(x, alpha = 0.002)
  expect_true(all(c(chain_edges, "a d 30") %in% cross_keys(fit)))
  expect_false(any(11:25 %in% fit$candidates$lags))
  expect_equal(candidate(fit, "a", "d", 30)$weight, 0.4, tolerance = 0.2)
})

test_that("a target that is recorded every fifth step gets its parents", {
  set.seed(1)
  x <- data.frame(a = ar_series(2000, 0.5), b = ar_series(2000, 0.5))
  x$rare <- replace(0.6 * delayed(x$a, 2) + rnorm(2000), seq_len(2000) %% 5 > 0, NA)
  for (tau in list(NULL, 2)) {
    fit <- quiet_cits(x, tau, alpha = 0.002)
    expect_identical(cross_keys(fit), "a rare 2")
    expect_equal(candidate(fit, "a", "rare", 2)$weight, 0.6, tolerance = 0.25)
  }
})

test_that("a hint of a curve does not cost the edges that only the linear test can see", {
  kept <- vapply(1:20, function(seed) {
    set.seed(seed)
    a <- ar_series(200, c(1.5, -0.55))
    b <- ar_series(200, 0.3)
    x <- cbind(a, b, c = 0.4 * delayed(c(0, diff(a))) + rnorm(200), d = 0.35 * delayed(b)^2 + rnorm(200))
    any(startsWith(cross_keys(cits(x, 2)), "a c"))
  }, NA)
  expect_gte(sum(kept), 18)
})

test_that("a product of two sources, and an effect on the spread, are edges", {
  set.seed(1)
  x <- matrix(rnorm(7500), 1500, dimnames = list(NULL, letters[1:5]))
  x[, "c"] <- x[, "c"] + 0.5 * delayed(x[, "a"] * x[, "b"])
  x[, "e"] <- x[, "e"] * exp(0.4 * delayed(x[, "d"]))
  expect_identical(cross_keys(cits(x, alpha = 0.002)), c("a c 1", "b c 1", "d e 1"))
})
