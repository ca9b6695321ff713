# Hidden demand lifts price and sales. The cost moves the price alone, whose effect is -1.
market <- function(n = 600, pull = 0.8) {
  demand <- rnorm(n)
  cost <- rnorm(n)
  price <- with_memory(demand + pull * cost + rnorm(n, sd = 0.5), 0.5)
  data.frame(cost, price, sales = 2 * demand - price + rnorm(n, sd = 0.5))
}
plain_fit <- function(x, ...) cits(x, 1, "fisher_z", nuisance = "none", shrink = FALSE, ...)

# The columns of step t, less what all of step t - 1 explains.
news_of <- function(x) as.data.frame(lm.fit(cbind(1, as.matrix(x[-nrow(x), ])), as.matrix(x[-1, ]))$residuals)

test_that("the effect at once is two-stage least squares, with Anderson and Rubin's interval", {
  set.seed(1)
  x <- market()
  news <- news_of(x)
  first <- lm(price ~ cost, news)
  two_stage <- coef(lm(news$sales ~ fitted(first)))[[2]]
  score <- function(effect) unname(t.test(news$cost * (news$sales - effect * news$price))$statistic)
  for (order in list(NULL, names(x), rev(names(x)))) {
    found <- causal_effect(plain_fit(x, order = order), "price", "sales", 0, instrument = "cost")
    expect_equal(found$estimate, two_stage)
    expect_equal(attr(found, "strength"), unname(t.test(news$cost * news$price)$statistic^2))
    if (is.null(order)) expect_equal(c(score(found$conf_low), score(found$conf_high)), qt(c(0.975, 0.025), 598))
  }
  expect_output(print(found), "Identified by cost, whose first-stage F")
  as_covariate <- causal_effect(plain_fit(x, covariates = "cost"), "price", "sales", 0, instrument = "cost")
  expect_equal(as_covariate$estimate, two_stage, tolerance = 0.01)
})

test_that("later steps follow the VAR from the identified impact", {
  set.seed(2)
  x <- market()
  weights <- lm.fit(cbind(1, as.matrix(x[-600, ])), as.matrix(x[-1, ]))$coefficients[-1, ]
  news <- news_of(x)
  impact <- c(0, 1, sum(news$cost * news$sales) / sum(news$cost * news$price))
  path <- do.call(rbind, Reduce(function(now, step) now %*% weights, 1:4, t(impact), accumulate = TRUE))
  effect <- function(...) causal_effect(plain_fit(x), "price", horizon = 4, instrument = "cost", ...)
  expect_equal(effect()$estimate, c(path[, -1]))
  expect_equal(effect(cumulative = TRUE, size = -2)$estimate, -2 * c(apply(path[, -1], 2, cumsum)))
  expect_equal(effect(size = -1)$conf_low, -effect()$conf_high)
  expect_equal(subset(effect(sustained = TRUE), to == "price")$estimate, rep(1, 5))
})

test_that("intervals cover at every step, however weak the instrument", {
  for (pull in c(0.8, 0.15, 0)) {
    covered <- vapply(1:40, function(seed) {
      set.seed(seed)
      fit <- cits(market(300, pull), 1)
      found <- suppressMessages(causal_effect(fit, "price", "sales", 2, sustained = TRUE, instrument = "cost"))
      found$conf_low <= -1 & found$conf_high >= -1
    }, logical(3))
    expect_gte(min(rowMeans(covered)), 0.85)
  }
  set.seed(1)
  expect_message(found <- causal_effect(cits(market(300, 0)), "price", "sales", instrument = "cost"), "too weak")
  expect_identical(unique(found$conf_high), Inf)
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
})

test_that("an instrument's misuse is refused", {
  set.seed(3)
  fit <- cits(market(200), 1)
  expect_cits_error(causal_effect(fit, instrument = "cost"), "argument", "one variable")
  expect_cits_error(causal_effect(fit, "price", instrument = "price"), "argument", "other than")
  expect_cits_error(causal_effect(fit, "price", "cost", instrument = "cost"), "argument", "other than")
  expect_cits_error(causal_effect(fit, "price", instrument = "tax"), "argument", "instrument")
  expect_cits_error(causal_effect(fit, "price", "sales", instrument = "cost", ratio = TRUE), "argument", "ratio")
})
