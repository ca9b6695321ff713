# Weather drives sales, which drive returns. Sales rise by `lift` from row 301 on.
shop <- function(lift = 2, n = 340, seed = 1) {
  set.seed(seed)
  weather <- ar_series(n, 0.8)
  sales <- c(0, weather[-n]) + rnorm(n) + lift * (seq_len(n) > 300)
  data.frame(weather, sales, returns = 0.7 * c(0, sales[-n]) + rnorm(n), other = rnorm(n))
}

test_that("the effect and its errors agree with a regression on the control", {
  x <- shop()
  found <- causal_impact(x, 301, "sales", tau = 1, false_dates = 5)
  expect_identical(attr(found, "controls"), "weather")
  expect_output(print(summary(found)), "Controls: weather.\nNot read.*returns")
  x$earlier <- shifted(x$weather)
  direct <- lm(sales ~ weather + earlier, x[1:300, ])
  later <- predict(direct, x[301:340, ], se.fit = TRUE)
  expect_equal(found$expected, unname(later$fit), tolerance = 0.1)
  expect_equal(found$std_error, unname(sqrt(later$se.fit^2 + sigma(direct)^2)), tolerance = 0.05)
  expect_equal(found$total, cumsum(x$sales[301:340] - found$expected))
  means <- c(1, colMeans(x[301:340, c("weather", "earlier")]))
  overall <- summary(found)
  expect_equal(overall$estimate, mean(x$sales[301:340] - later$fit), tolerance = 0.05)
  expect_equal(overall$std_error, sqrt(sigma(direct)^2 / 40 + c(means %*% vcov(direct) %*% means)), tolerance = 0.15)
  expect_equal(unlist(overall[c("false_dates", "as_large")]), c(false_dates = 5, as_large = 0))
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
})

test_that("a target need not be the first of the variables that are forecast", {
  effects <- function(x) causal_impact(x, 301, "sales", tau = 1, false_dates = 0)[interval_columns]
  expect_equal(effects(shop()[4:1]), effects(shop()))
})

test_that("a sum's error allows for the memory of the shocks", {
  set.seed(2)
  found <- causal_impact(data.frame(a = ar_series(5030, 0.7)), 5001, "a", tau = 1, false_dates = 0)
  expect_equal(30 * summary(found)$std_error, sqrt(sum(cumsum(0.7^(0:29))^2)), tolerance = 0.1)
})

test_that("what the targets can reach is never read, nor are the targets' later values", {
  x <- shop()
  expected <- function(x) causal_impact(x, 301, "sales", false_dates = 0)$expected
  changed <- x
  changed[301:340, c("sales", "returns")] <- 5 * rnorm(80)
  expect_identical(quietly(expected(changed)), quietly(expected(x)))
})

test_that("it works with dates, gaps, counts and trials", {
  x <- cbind(day = as.Date("2024-01-01") + 0:339, shop())
  x$sales[c(100, 300, 310)] <- x$weather[320] <- NA
  found <- quietly(causal_impact(x[-330, ], "2024-10-27", c("sales", "returns"), tau = 1, false_dates = 0))
  expect_identical(found$time, rep(x$day[setdiff(301:340, 330)], 2))
  expect_equal(summary(found)$estimate, c(2, 1.4), tolerance = 0.25)
  expect_equal(summary(found)$total[1], sum(found$estimate[1:39], na.rm = TRUE))

  counts <- data.frame(calls = rpois(400, rep(c(3, 5), c(300, 100))))
  expect_equal(summary(causal_impact(counts, 301, "calls", tau = 1, false_dates = 0))$estimate, 2, tolerance = 0.25)

  trials <- replicate(10, data.frame(a = rnorm(60) + (1:60 > 40), b = rnorm(60)), simplify = FALSE)
  found <- causal_impact(trials, 41, "a", tau = 1, false_dates = 2)
  expect_identical(found$trial, rep(1:10, each = 20))
  expect_equal(summary(found)$std_error, sqrt(1 / 200 + 1 / 390), tolerance = 0.2)
})

test_that("a start outside the data, or too early, is refused", {
  x <- shop()
  for (start in c(1, 341)) expect_error(causal_impact(x, start, "sales"), "inside the data", class = "cits_error_time")
  expect_error(causal_impact(x, 12, "sales"), "too little data", class = "cits_error_rows")
  expect_error(causal_impact(x, Sys.Date(), "sales"), "row number", class = "cits_error_argument")
  expect_error(causal_impact(x, 301, "profit"), class = "cits_error_argument")
  expect_error(causal_impact(x, 301), class = "cits_error_argument")
  expect_error(quietly(causal_impact(cbind(x, flat = 1:340 > 300), 301, "flat")), class = "cits_error_column")
})
