# "a b" for each same-step arrow, named by what oriented it.
arrows_of <- function(fit) stats::setNames(paste(fit$oriented$from, fit$oriented$to), fit$oriented$by)

strict_cits <- function(...) cits(..., tau = 1, alpha = 0.002)
directed_cits <- function(...) strict_cits(..., concurrent = "directed")

test_that("a same-step edge is found, and the lagged edge that it would fake is not", {
  set.seed(1)
  a <- ar_series(1500, 0.7)
  x <- cbind(a, b = 0.8 * a + rnorm(1500))
  for (columns in list(1:2, 2:1)) {
    fit <- directed_cits(x[, columns])
    expect_identical(cross_keys(fit), "a b 0")
    expect_identical(arrows_of(fit), c(`learned order` = "a b"))
    expect_equal(coef(fit, lag = 0)["a", "b"], 0.8, tolerance = 0.1)
  }
  expect_identical(cross_keys(strict_cits(x, concurrent = FALSE)), "a b 1")
  expect_identical(fit$model, strict_cits(x[, 2:1], order = c("a", "b"))$model)
  expect_cits_error(strict_cits(x, concurrent = "yes"), "argument", "directed")
})

test_that("by default a link stays open, and a lagged edge that it could explain is in doubt", {
  set.seed(1)
  a <- ar_series(1500, 0.7)
  fit <- strict_cits(cbind(a, b = 0.8 * a + rnorm(1500)))
  expect_identical(cross_keys(fit), c("a b 0", "a b 1", "b a 0"))
  expect_identical(fit$doubts$reading, "a -> b within a step")
  expect_false(any(fit$model$terms$lag == 0 & fit$model$terms$kind %in% weight_kinds))
  expect_null(cits(chain_series(), 2)$doubts)
})

test_that("a Gaussian pair stays open, with each regression's weight, until a rule orients it", {
  set.seed(1)
  a <- rnorm(1500)
  b <- 0.8 * a + rnorm(1500)
  edges <- subset(as.data.frame(strict_cits(cbind(a, b))), lag == 0)
  expect_identical(edges$directed, c(FALSE, FALSE))
  expect_equal(edges$weight, c(coef(lm(b ~ a))[[2]], coef(lm(a ~ b))[[2]]), tolerance = 0.01)
  rule <- data.frame(from = "a", to = "b", lag = 0)
  expect_identical(arrows_of(strict_cits(cbind(a, b), forbidden = rule)), c(`forbidden or required` = "b a"))
  expect_identical(arrows_of(strict_cits(cbind(b, a), required = rule)), c(`forbidden or required` = "a b"))
})

test_that("a collider stays open by default, and skewed shocks orient a pair on request", {
  set.seed(1)
  a <- rnorm(2000)
  b <- rnorm(2000)
  expect_false(any(subset(as.data.frame(strict_cits(cbind(c = a + b + rnorm(2000), a, b))), lag == 0)$directed))
  a <- rexp(2000)
  x <- cbind(a, b = 0.8 * a + rexp(2000))
  for (columns in list(1:2, 2:1)) {
    expect_identical(arrows_of(directed_cits(x[, columns])), c(`learned order` = "a b"))
  }
})

test_that("shocks that only correlate make an open link, and no lagged edge", {
  for (memory in list(1, c(1.5, -0.6))) {
    set.seed(1)
    shocks <- matrix(rnorm(3000), 1000) + rnorm(1000) %o% c(1, 1, 0)
    x <- `colnames<-`(apply(shocks, 2, remembering, memory), c("a", "b", "c"))
    expect_identical(cross_keys(cits(x, 2, alpha = 0.01)), c("a b 0", "b a 0"))
  }
})

test_that("an arrow that saves one weight is drawn on a short series too", {
  found <- vapply(1:20, function(seed) {
    set.seed(seed)
    a <- ar_series(300, 0.8)
    identical(cross_keys(directed_cits(cbind(a, b = 0.8 * a + rnorm(300)))), "a b 0")
  }, NA)
  expect_gte(sum(found), 14)
})

test_that("smoothed signals with skewed shocks get their directions, whatever their sign", {
  set.seed(1)
  activity <- replicate(6, rexp(3000)^2)
  for (j in 2:6) activity[, j] <- activity[, j] + 0.5 * activity[, j - 1]
  x <- apply(activity, 2, remembering, c(1.2, -0.36)) + rnorm(18000, sd = 0.1)
  fit <- cits(x, 1, "fisher_z", concurrent = "directed")
  expect_setequal(arrows_of(fit), paste0("V", 1:5, " V", 2:6))
  expect_identical(cross_keys(cits(-x, 1, "fisher_z", concurrent = "directed")), cross_keys(fit))
})

test_that("`order` directs the links between its tiers, and gives a recursive VAR's effects", {
  set.seed(1)
  a <- rnorm(2000)
  b <- 0.6 * a + rnorm(2000)
  x <- cbind(a, b, c = 0.6 * b + rnorm(2000))
  expect_setequal(arrows_of(strict_cits(x, order = c("c", "b", "a"))), c("c b", "b a"))
  expect_true("a b" %in% arrows_of(strict_cits(x, order = list("a", c("b", "c")))))
  expect_message(found <- causal_effect(strict_cits(x, order = colnames(x)), "a", "c", 0), NA)
  direct <- coef(summary(lm(x[, "c"] ~ a)))[2, 1:2]
  expect_near(found$estimate, direct[[1]], direct[[2]])
  expect_lt(found$std_error, 1.05 * direct[[2]])
  expect_cits_error(cits(x, 1, order = c("a", "q")), "argument", "q")
  expect_cits_error(cits(x, 1, order = c("a", "b", "a")), "argument", "order")
})

test_that("NA in `forbidden` means any other variable, at the given lag or at all", {
  x <- chain_series(1500)
  x <- cbind(x, e = x[, "b"] + rnorm(1500))
  ruled <- function(...) cits(x, 2, alpha = 0.002, forbidden = data.frame(...))
  forbidden <- function(fit) with(subset(as.data.frame(fit, all = TRUE), status == "forbidden"), paste(from, to, lag))
  fit <- ruled(from = NA, to = "b")
  expect_identical(subset(as.data.frame(fit), to == "b")$from, "b")
  expect_true(all(outer(paste(c("a", "c", "d", "e"), "b"), 1:2, paste) %in% forbidden(fit)))
  expect_identical(subset(as.data.frame(ruled(from = "b", to = NA)), from == "b")$to, "b")
  expect_setequal(forbidden(ruled(from = "a", to = NA, lag = 2)), paste("a", c("b", "c", "d", "e"), 2))
  fit <- ruled(from = NA, to = NA, lag = 0)
  expect_false(any(as.data.frame(fit)$lag == 0))
  expect_true(all(chain_edges %in% cross_keys(fit)))
  expect_cits_error(cits(x, 2, required = data.frame(from = NA, to = "b")), "argument", "required")
  expect_cits_error(cits(x, 2, required = data.frame(from = 1:2, to = 2:1, lag = 0)), "argument", "cycle")
})

test_that("the kernel test directs a straight link with skewed shocks as the linear one does", {
  for (seed in 1:4) {
    set.seed(seed)
    a <- rexp(1000)
    expect_identical(cross_keys(directed_cits(data.frame(a, b = 0.6 * a + rexp(1000)), test = "hsic")), "a b 0")
  }
})
