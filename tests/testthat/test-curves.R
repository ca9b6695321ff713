# A fit whose only terms for `y` are its own first lag and that of `x`.
two_terms <- function(x, y, family) {
  cits(
    data.frame(x, y), 1, "fisher_z",
    required = c("x", "y"), concurrent = FALSE, hidden = 0, nuisance = "none", family = c(y = family)
  )
}

test_that("weights under a link equal those of glm() and glm.nb() on the same terms", {
  skip_if_not_installed("MASS")
  set.seed(1)
  x <- runif(2000, -2, 2)
  cases <- list(
    category = list(rbinom(2000, 1, plogis(delayed(x))), function(formula) glm(formula, binomial)),
    count = list(rnbinom(2000, 4, mu = exp(1 + 0.5 * delayed(x))), MASS::glm.nb)
  )
  for (family in names(cases)) {
    y <- cases[[family]][[1]]
    fit <- two_terms(x, y, family)
    direct <- cases[[family]][[2]](y[-1] ~ x[-2000] + y[-2000])
    found <- rbind(candidate(fit, "x", "y"), candidate(fit, "y", "y"))
    expect_equal(cbind(found$weight, found$std_error), unname(coef(summary(direct))[-1, 1:2]), tolerance = 0.005)
    expect_equal(fitted(fit)[-1, "y"], unname(fitted(direct)), tolerance = 0.005)
    expect_identical(update(fit), fit)
  }
  expect_equal(1 / fit$model$families$excess[2], direct$theta, tolerance = 0.02)
})

test_that("a count takes a log link where that fits better, and gives rate ratios", {
  set.seed(1)
  x <- runif(3000, -2, 2)
  link <- function(rate) as.character(cits(cbind(x, y = rpois(3000, rate)), 1, "fisher_z")$model$families$link[2])
  expect_identical(c(link(exp(1 + 0.5 * delayed(x))), link(5 + 2 * delayed(x))), c("log", "identity"))
  fit <- cits(cbind(x, y = rpois(3000, 3 * 1.4^delayed(x))), 1, "fisher_z")
  found <- causal_effect(fit, "x", "y", 1, size = 2, ratio = TRUE)
  expect_near(found$estimate, c(1, 1.96), 0.06)
  expect_true(found$conf_low[2] < 1.96 && found$conf_high[2] > 1.96)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(found), 1)$yintercept, 1)
  expect_near(effect_curve(fit, "x", at = -1:1, reference = 0, horizon = 1, ratio = TRUE)$estimate[2], 1, 1e-9)
  expect_cits_error(causal_effect(fit, "y", "x", ratio = TRUE), "argument", "unlike x")
})

test_that("a curve agrees with mgcv's, and says where it leaves the data", {
  skip_if_not_installed("mgcv")
  set.seed(1)
  x <- runif(3000, -2, 2)
  before <- delayed(x)
  y <- sin(2 * before) + before^2 / 2 + rnorm(3000, sd = 0.5)
  fit <- cits(data.frame(x, y), 1, concurrent = FALSE)
  at <- seq(-1.8, 1.8, 0.3)
  found <- effect_curve(fit, "x", at = at, reference = 0, horizon = 1)
  smooth <- predict(mgcv::gam(y ~ s(before, k = 15)), data.frame(before = c(0, at)))
  expect_near(found$estimate, c(smooth[-1] - smooth[1]), 0.08)
  expect_gt(mean(abs(found$estimate - sin(2 * at) - at^2 / 2) <= found$conf_high - found$estimate + 1e-9), 0.75)
  expect_false(any(found$outside))
  expect_message(far <- effect_curve(fit, "x", at = c(0, 3), horizon = 1), class = "cits_message_range")
  expect_identical(far$outside, c(FALSE, TRUE))
  expect_output(print(far), "only ran from")
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(far), 2)$xintercept, max(x))
})

test_that("a linear fit's curve is its cumulative effect, for a covariate too", {
  x <- mediated_series(500)
  for (fit in list(cits(x, 2), cits(x, 2, covariates = "x"))) {
    found <- effect_curve(fit, "x", c("m", "y"), c(-1, 2), 0.5, horizon = 3)
    summed <- subset(causal_effect(fit, "x", c("m", "y"), 3, cumulative = TRUE), step == 3)
    expect_equal(found$estimate, c(outer(c(-1.5, 1.5), summed$estimate)))
    expect_equal(found$std_error, rep(1.5 * summed$std_error, each = 2))
  }
  expect_cits_error(effect_curve(fit, c("m", "y")), "argument", "one number")
  expect_cits_error(effect_curve(fit, "m", at = NA), "argument", "at")
})

test_that("two sources that act only as a product are found, and its weight forecasts", {
  set.seed(1)
  x <- matrix(rnorm(3200), 400, dimnames = list(NULL, letters[1:8]))
  x[, "c"] <- x[, "c"] + 0.4 * delayed(x[, "a"] * x[, "b"])
  fit <- cits(x, 2, alpha = 0.01)
  expect_identical(cross_keys(fit), c("a c 1", "b c 1"))
  after <- function(b) subset(predict(fit, horizon = 2, intervene = list(a = 1, b = b)), variable == "c")$estimate[2]
  expect_near(after(1) - after(-1), 0.8, 0.25)
  expect_length(cross_keys(cits(x, 2, alpha = 0.01, forbidden = c("a", "c"))), 0)
})

test_that("a curve of one source is no product with its neighbour", {
  false <- vapply(1:8, function(seed) {
    set.seed(seed)
    a <- rnorm(1000)
    x <- cbind(a, b = a + rnorm(1000, sd = 0.7), c = 2 * abs(delayed(a)) + rnorm(1000))
    "b c 1" %in% cross_keys(cits(x, 1))
  }, NA)
  expect_lte(sum(false), 1)
})

test_that("a family that the values rule out is refused", {
  x <- data.frame(a = rnorm(100), b = sample(c("u", "v"), 100, TRUE))
  for (family in list("poisson", c("normal", "count"), c(q = "count"), "count", c(a = "category"), c(b = "normal"))) {
    expect_cits_error(cits(x, 1, family = family), "argument")
  }
})

test_that("an edge into a rating has one weight, on the scale of its logits", {
  set.seed(1)
  x <- rnorm(3000)
  beyond <- function() runif(3000) < plogis(0.8 * delayed(x))
  first <- beyond()
  found <- candidate(two_terms(x, 1 + first + first * beyond(), "category"), "x", "y")
  expect_near(found$weight, 0.8, 3 * found$std_error)
  expect_lt(found$std_error, 0.045)
})

test_that("a driver that drew does not take a curve out of an effect", {
  set.seed(1)
  a <- rnorm(800)
  fit <- cits(data.frame(a, b = c(0, head(a, -1)^2) + rnorm(800)), 1)
  fit$model$rival <- linearise(fit$model, fit$data)
  found <- suppressMessages(effect_curve(fit, "a", "b", at = 2, reference = 0, horizon = 1))
  expect_equal(c(found$conf_low, found$conf_high), c(4, 4), tolerance = 0.2)
})

test_that("counts in the billions get the weight and the excess variance of their link", {
  set.seed(1)
  x <- runif(1000, -1, 1)
  fit <- two_terms(x, rnbinom(1000, size = 20, mu = 5e9 * exp(0.5 * delayed(x))), "count")
  expect_near(candidate(fit, "x", "y")$weight, 0.5, 0.05)
  expect_near(fit$model$families$excess[2], 1 / 20, 0.01)
})

test_that("beyond the data a curve has its mean slope, and a moved variable moves by the move", {
  set.seed(1)
  a <- rexp(1000)
  b <- c(0, pmin(3 * head(a, -1), 2)) + rnorm(1000, sd = 0.2)
  fit <- cits(data.frame(a, b), 1, "hsic")
  outside <- suppressMessages(effect_curve(fit, "a", "b", at = -2, reference = -3, horizon = 1))
  expect_equal(outside$estimate, coef(lm(b[-1] ~ head(a, -1)))[[2]], tolerance = 0.05)
  expect_equal(causal_effect(fit, "a", "a", horizon = 0, size = 2)$estimate, 2)
})

test_that("large counts are drawn with their own mean and spread", {
  set.seed(1)
  x <- data.frame(a = rnbinom(2000, mu = 5000, size = 20), b = rnorm(2000))
  drawn <- simulate(cits(x, 1, family = c(a = "count")), seed = 1)$a
  expect_equal(c(mean(drawn), sd(drawn)), c(mean(x$a), sd(x$a)), tolerance = 0.03)
})
