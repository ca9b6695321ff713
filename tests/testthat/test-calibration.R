# In each case a is no cause of b, and least squares says too often that it is.
rejections <- function(make, level = 0.05, sets = 150, ...) {
  rowMeans(vapply(seq_len(sets), function(seed) {
    set.seed(seed)
    x <- make()
    fit <- quiet_cits(x, 1, "fisher_z", concurrent = FALSE, ...)
    rows <- seq_len(nrow(x))[-1]
    plain <- 2 * pnorm(-abs(fisher_reference(x[rows - 1, "a"], x[rows, "b"], cbind(x[rows - 1, "b"]))))
    c(ours = candidate(fit, "a", "b")$p_value, plain = plain) < level
  }, c(NA, NA)))
}

test_that("the sandwich variance holds the level where the spread follows the source", {
  rates <- rejections(function() {
    a <- runif(800, -1, 1)^3
    cbind(a, b = delayed(a) * sample(c(-1, 1), 800, TRUE) + rnorm(800, sd = 0.1))
  })
  expect_gt(rates[["plain"]], 0.18)
  expect_lt(rates[["ours"]], 0.11)
})

test_that("clusters hold the level where an effect of mean zero varies between trials", {
  trial <- rep(1:20, each = 60)
  rates <- rejections(trial = trial, function() {
    a <- rnorm(1200)
    cbind(a, b = rnorm(20, sd = 0.4)[trial] * delayed(a) + rnorm(1200))
  })
  expect_gt(rates[["plain"]], 0.35)
  expect_lt(rates[["ours"]], 0.11)
})

test_that("one coincidence of rare events gets about the p-value that counting gives", {
  set.seed(1)
  a <- replace(numeric(2000), seq(100, 1700, by = 400), 1)
  b <- replace(numeric(2000), c(101, seq(300, 1500, by = 400)), 1)
  exact <- phyper(0, 5, 1994, 5, lower.tail = FALSE)
  expect_lt(ci_test(a[-2000], b[-1])$p.value, 1e-15)
  expect_gt(candidate(cits(cbind(a, b), 1, "fisher_z"), "a", "b")$p_value, exact / 10)
})

test_that("the persistence factor holds the level between random walks", {
  rates <- rejections(function() cbind(a = cumsum(rnorm(200)), b = cumsum(rnorm(200))), sets = 300)
  expect_gt(rates[["plain"]], 0.13)
  expect_lt(rates[["ours"]], 0.09)
})

test_that("a standard error widens to White's where the spread follows the source", {
  set.seed(1)
  a <- rnorm(3000)
  b <- delayed(a) * (0.5 + rnorm(3000)) + rnorm(3000, sd = 0.3)
  design <- cbind(1, a, b)[-3000, ]
  direct <- lm.fit(design, b[-1])
  white <- sqrt(crossprod(direct$residuals * design %*% solve(crossprod(design)))[2, 2])
  plain <- cits(cbind(a, b), 1, "fisher_z", nuisance = "none")
  expect_equal(candidate(plain, "a", "b")$std_error / white, 1, tolerance = 0.08)
})

test_that("six trials are enough to hold that level", {
  varying <- function() {
    trial <- rep(1:6, each = 400)
    x <- rnorm(2400)
    data.frame(trial, x, y = rnorm(6, sd = 0.3)[trial] * c(0, x[-2400]) + rnorm(2400))
  }
  expect_lte(alarm_rate(varying, tau = 1, trial = "trial"), 0.25)
})

test_that("the kernel test holds its level between random walks too", {
  expect_lte(alarm_rate(function() replicate(10, cumsum(rnorm(500))), tau = 1, test = "hsic"), 0.2)
})

test_that("the allowance for long memories leaves a walk's pull on another to be found", {
  found <- vapply(1:40, function(seed) {
    set.seed(seed)
    a <- cumsum(rnorm(150))
    "a b 1" %in% cross_keys(cits(cbind(a, b = with_memory(0.12 * delayed(a) + rnorm(150), 0.95)), 1, "fisher_z"))
  }, NA)
  expect_gte(mean(found), 0.3)
})

test_that("a standard error widens by Bartlett's factor where both residuals keep a memory", {
  set.seed(1)
  x <- cbind(a = ar_series(2000, c(0, 0.6)), b = ar_series(2000, c(0, 0.6)))
  edge <- data.frame(from = "a", to = "b", lag = 1)
  fit <- cits(x, 1, "fisher_z", required = edge, concurrent = FALSE, nuisance = "none")
  direct <- coef(summary(lm(x[-1, "b"] ~ x[-2000, ])))[2, "Std. Error"]
  factor <- 1 + 2 * 0.36 / (1 - 0.36)
  expect_equal(candidate(fit, "a", "b")$std_error / direct, sqrt(factor), tolerance = 0.15)
})
