test_that("one glitch that all series share makes no edge, under any test", {
  set.seed(1)
  x <- replicate(8, ar_series(600, 0.5))
  x[300, ] <- x[300, ] + 40
  for (test in c("fisher_z", "hsic")) {
    fit <- cits(x, 1, test, alpha = 0.01)
    expect_length(cross_keys(fit), 0)
    expect_identical(fit$model$glitches, 300L)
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
    c(candidate(fit, "a", "b")$weight, slope(fit$model$row_weights[, 2]), slope(NULL))
  }, numeric(3))
  expect_near(found[1, ], found[2, ], 0.1)
  expect_lt(sd(found[1, ]), 0.8 * sd(found[3, ]))
})

test_that("a glitch has no say in an impact, a level, a root cause or a check", {
  set.seed(1)
  x <- rnorm(600)
  data <- data.frame(x, y = 0.5 * delayed(x) + rnorm(600), z = rnorm(600))
  data$y[200] <- 300
  raised <- function(data, after, by = 1) transform(data, y = y + by * (seq_along(y) > after))
  # The mean of 100 unit shocks has an error of 0.1, and a drift that cannot be ruled out adds to it.
  impact <- summary(quietly(causal_impact(raised(data, 500), 501, "y", tau = 1, false_dates = 0)))
  expect_near(impact$std_error, 0.13, 0.03)
  stepped <- cits(raised(data, 400, 2), 1)
  expect_true(200 %in% stepped$model$glitches)
  expect_near(change_points(stepped)$before, 0, 0.2)
  expect_identical(attr(root_causes(cits(data, 1), raised(data[1:60, ], 40, 3)), "target"), "y")
  checks <- check_assumptions(cits(transform(data, y = y + 0.6 * c(0, 0, 0, head(z, -3))), 1))
  expect_identical(checks$where[checks$check == "Markov order"], "lag 3 (z -> y)")
})

test_that("a glitch is not drawn again", {
  set.seed(1)
  data <- data.frame(x = replace(rnorm(600), 200, 300), count = rpois(600, 2))
  expect_near(sd(simulate(cits(data, 1, "fisher_z"), seed = 1, n = 5000)$x), 1, 0.15)
})

test_that("a glitch has no say in a subject's weights, or in the baselines", {
  set.seed(1)
  subject <- function(trait) {
    x <- rnorm(100)
    data.frame(x = x + trait, y = 0.5 * delayed(x) + rnorm(100) + trait + rnorm(1, sd = 0.6))
  }
  subjects <- lapply(rnorm(30), subject)
  means <- t(vapply(subjects, colMeans, numeric(2)))
  subjects[[3]]$x[50] <- 300
  fit <- cits(subjects, 1, "fisher_z")
  expect_near(subset(subject_effects(fit), from == "x" & to == "y" & trial == 3)$estimate, 0.5, 0.15)
  expect_near(between_subjects(fit)$covariance, cov(means), 0.1)
})

test_that("a glitch is no step, and hides none", {
  set.seed(1)
  x <- rnorm(600)
  y <- replace(0.5 * c(0, head(x, -1)) + rnorm(600), 200, 300) + 3 * (1:600 > 300)
  fit <- cits(data.frame(x, y), 1)
  expect_true(200 %in% fit$model$glitches)
  expect_equal(fit$model$terms$at[fit$model$terms$kind == "step"], 301, tolerance = 0.05)
})

test_that("weights for a shared spread leave the mean of skewed shocks in the forecast", {
  set.seed(1)
  spread <- exp(ar_series(3000, 0.9) / 4)
  x <- replicate(3, spread * rexp(3000)^1.5)
  fit <- cits(x, 1, "fisher_z", hidden = 0)
  expect_true(all(has_changing_spread(fit$model)))
  usual <- setdiff(40:3000, outer(fit$model$glitches, 0:1, "+"))
  expect_equal(unname(colMeans(fitted(fit)[usual, ])), colMeans(x[usual, ]), tolerance = 0.01)
})

test_that("an effect that grows with the spread is estimated nearer its mean than in the calm rows", {
  set.seed(1)
  spread <- rep_len(rep(c(0.2, 1.8), each = 12), 2400)
  a <- rnorm(2400)
  fit <- cits(ts(cbind(a, b = spread * (delayed(a) + rnorm(2400))), frequency = 24), 1, "fisher_z")
  calm <- lm(spread * delayed(a) ~ delayed(a), weights = fit$model$row_weights[, 2])
  expect_lt(coef(calm)[[2]], 0.45)
  expect_near(candidate(fit, "a", "b")$weight, mean(spread), 0.35)
})

test_that("an extreme that the next row or another variable confirms is no glitch", {
  set.seed(1)
  x <- data.frame(heat = rnorm(2000), deaths = rnorm(2000))
  glitches <- function(x) cits(x, 1)$model$glitches
  x$deaths[1000] <- 12
  expect_identical(glitches(x), 1000L)
  expect_null(glitches(transform(x, deaths = replace(deaths, 1001, 6))))
  expect_null(glitches(transform(x, heat = replace(heat, 999, 4.5))))
  expect_identical(glitches(transform(x, heat = replace(heat, 1000, 12))), 1000L)
  expect_identical(glitches(transform(x, heat = replace(heat, 999, 4.5), deaths = replace(deaths, 1000, 500))), 1000L)
})

test_that("a typo stays out of the spread, the range and a count's effect", {
  set.seed(2)
  a <- ar_series(1000, 0.5) + 10
  x <- data.frame(a, b = rpois(1000, exp(0.6 * c(10, a[-1000]) - 5)))
  fits <- list(cits(x), cits(transform(x, a = replace(a, 500, 100 * a[500]))))
  expect_equal(fits[[2]]$model$spread, fits[[1]]$model$spread, tolerance = 0.01)
  expect_identical(range(effect_curve(fits[[2]], "a", horizon = 1)$value), range(a))
  effects <- vapply(fits, function(fit) causal_effect(fit, "a", "b", 1, size = 0.2)$estimate[2], 0)
  expect_equal(effects[2], effects[1], tolerance = 0.1)
})

test_that("a value between two gaps in a walk is no glitch", {
  set.seed(1)
  walk <- cumsum(rnorm(300, 0.5))
  expect_null(quiet_cits(data.frame(y = replace(walk, c(289, 291), NA)), 1)$model$glitches)
  expect_identical(quiet_cits(data.frame(y = replace(walk, 289:291, c(NA, 900, NA))), 1)$model$glitches, 290L)
})
