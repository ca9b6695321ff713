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
  expect_identical(attr(found, "controls"), c("weather", "other"))
  expect_identical(attr(found, "left_out"), data.frame(column = "returns", reason = "a target drives it"))
  expect_output(print(summary(found)), "Controls: weather .*\nLeft out, as a target drives it: returns")
  x$earlier <- shifted(x$weather)
  direct <- lm(sales ~ weather + earlier + other, x[1:300, ])
  later <- predict(direct, x[301:340, ], se.fit = TRUE)
  expect_near(attr(found, "weights")$weight, c(sum(coef(direct)[2:3]), coef(direct)[4]), 0.06)
  expect_equal(found$expected, unname(later$fit), tolerance = 0.1)
  expect_equal(found$std_error, unname(sqrt(later$se.fit^2 + sigma(direct)^2)), tolerance = 0.1)
  expect_equal(found$total, cumsum(x$sales[301:340] - found$expected))
  means <- c(1, colMeans(x[301:340, c("weather", "earlier", "other")]))
  overall <- summary(found)
  expect_equal(overall$estimate, mean(x$sales[301:340] - later$fit), tolerance = 0.05)
  expect_equal(overall$std_error, sqrt(sigma(direct)^2 / 40 + c(means %*% vcov(direct) %*% means)), tolerance = 0.2)
  expect_equal(unlist(overall[c("false_dates", "as_large")]), c(false_dates = 5, as_large = 0))
  expect_identical(summary(causal_impact(x[1:4], 301, "sales", tau = 1, false_dates = 0))[1:13], overall[1:13])
  lines <- ggplot2::ggplot_build(ggplot2::autoplot(found))$plot$scales$get_scales("colour")$get_labels()
  expect_setequal(lines, c("data", "fit before the start", "without the intervention"))
})

test_that("the course of a walk with noise and its errors are those of the Kalman filter", {
  set.seed(1)
  y <- cumsum(rnorm(3020, sd = sqrt(0.6))) + rnorm(3020)
  found <- causal_impact(data.frame(y), 3001, "y", false_dates = 0)
  direct <- predict(StructTS(y[1:3000], "level"), 20)
  expect_near(found$expected, c(direct$pred), 0.35)
  expect_equal(found$std_error / found$std_error[1], c(direct$se / direct$se[1]), tolerance = 0.1)
})

test_that("intervals hold where nothing happened, under trends, walks and shared courses", {
  cases <- list(
    function() data.frame(y = 1:60 / 10 + rnorm(60)), function() data.frame(y = cumsum(rnorm(60)) + rnorm(60)),
    function() data.frame(y = 0, replicate(5, rnorm(60))) + cumsum(cumsum(rnorm(60))) + c(rnorm(60), numeric(300))
  )
  set.seed(1)
  for (case in cases) {
    p <- replicate(40, summary(quietly(causal_impact(case(), 46, "y", false_dates = 0)))$p_value)
    expect_lt(mean(p < 0.05), 0.15)
  }
})

test_that("more controls than rows make a synthetic control", {
  set.seed(1)
  course <- 50 * exp(cumsum(rnorm(20, 0.02, 0.1)))
  x <- data.frame(year = 2001:2020, outer(course, runif(41, 0.5, 2)) * exp(rnorm(820, sd = 0.01)))
  x$X1[13:20] <- 0.8 * x$X1[13:20]
  found <- summary(causal_impact(x, 2013, "X1", time = "year"))
  expect_near(found$percent, -20, 1.5)
  expect_true(found$percent_low < -20 && -20 < found$percent_high && found$percent_high < -15)
})

test_that("a control that shares the target's shocks is kept, and its gaps and typos are estimated", {
  set.seed(1)
  demand <- 100 + 3 * ar_series(240, 0.9)
  x <- data.frame(y = demand + rnorm(240) + 5 * (1:240 > 180), control = demand + rnorm(240))
  effect <- function(control) summary(causal_impact(replace(x, "control", list(control)), 181, "y", false_dates = 0))
  whole <- effect(x$control)
  expect_near(whole$estimate, 5, 0.6)
  gappy <- effect(replace(x$control, c(1:20, 200:219), NA))
  expect_true(gappy$std_error > 2 * whole$std_error && abs(gappy$estimate - 5) < 2 * gappy$std_error)
  expect_message(typo <- effect(replace(x$control, 200, 5000)), "control at row 200", class = "cits_message_glitch")
  expect_identical(typo$estimate, effect(replace(x$control, 200, NA))$estimate)
  found <- causal_impact(replace(x, "control", list(replace(x$control, 181:240, NA))), 181, "y", false_dates = 0)
  expect_identical(attr(found, "left_out")$reason, "it is mostly missing")
})

test_that("an end closes the period, and covariates are named as they are", {
  set.seed(1)
  x <- data.frame(hour = as.POSIXct("2024-01-01", "UTC") + 3600 * 0:239, price = rnorm(240))
  x$y <- 200 - 5 * x$price + rnorm(240) + 20 * (1:240 %in% 169:216)
  found <- causal_impact(x, "2024-01-08", "y", covariates = "price", end = "2024-01-09", false_dates = 0)
  expect_identical(found$time, x$hour[169:216])
  expect_near(summary(found)$percent, 10, 0.3)
  expect_identical(attr(found, "note"), "Covariates: price.")
  expect_cits_error(causal_impact(x, "2024-01-08", "y", end = "2024-01-02"), "time", "before")
})

test_that("staggered starts agree with a regression on dates and trials", {
  set.seed(1)
  start <- setNames(c(sample(1990:2012, 20, TRUE), rep(NA, 10)), paste0("s", 1:30))
  x <- data.frame(state = rep(names(start), each = 40), year = 1981:2020)
  since <- unname(x$year - start[x$state])
  x$y <- rep(rnorm(30, 20, 3), each = 40) + cumsum(rnorm(40)) + rnorm(1200) + pmax(since + 1, 0, na.rm = TRUE) / 5
  impact <- function(start) causal_impact(x, start, "y", time = "year", trial = "state", false_dates = 0)
  found <- impact(start)
  is_treated <- (since >= 0) %in% TRUE
  imputed <- predict(lm(y ~ state + factor(year), x[!is_treated, ]), x[is_treated, ])
  expect_near(summary(found)$estimate, mean(x$y[is_treated] - imputed), 0.15)
  expect_identical(as.list(found[c("trial", "since")]), list(trial = x$state[is_treated], since = since[is_treated]))
  by_step <- summary(found, by = "since")
  expect_equal(by_step$estimate, c(tapply(found$estimate, found$since, mean)), ignore_attr = TRUE)
  expect_gt(mean(abs(by_step$estimate - (by_step$since + 1) / 5) < 2 * by_step$std_error), 0.85)
  expect_identical(impact(start[1:20]), found)
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
  expect_cits_error(impact(c(start, s31 = 2000)), "argument", "s31")
  expect_output(print(summary(impact(replace(start, 21:30, 2015)))), "start last.*s21")
})

test_that("one treated trial gets the controls that columns would be", {
  set.seed(1)
  wide <- cumsum(rnorm(50)) + matrix(rnorm(300), 50, dimnames = list(NULL, letters[1:6]))
  long <- data.frame(unit = rep(letters[1:6], each = 50), y = c(wide))
  by_trial <- causal_impact(long, c(a = 41), "y", trial = "unit", false_dates = 0)
  expect_setequal(attr(by_trial, "controls"), letters[2:6])
  expect_near(by_trial$expected, causal_impact(wide, 41, "a", false_dates = 0)$expected, 0.25)
})

test_that("an impact does not depend on units or threads", {
  x <- shop()
  one <- causal_impact(x, 301, "sales", threads = 1)
  expect_identical(causal_impact(x, 301, "sales", threads = 2), one)
  scaled <- causal_impact(transform(x, sales = 1e8 * sales, weather = 1e-8 * weather), 301, "sales")
  expect_equal(scaled[interval_columns] / 1e8, as.data.frame(one)[interval_columns], tolerance = 1e-5)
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
  expect_equal(summary(found)$std_error, sqrt(1 / 200 + 1 / 390), tolerance = 0.3)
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

test_that("a control's curve carries over to values that it seldom had before", {
  set.seed(1)
  heat <- c(rnorm(1000), rnorm(100, 1.5, 0.3))
  found <- summary(causal_impact(data.frame(heat, y = abs(delayed(heat)) + rnorm(1100, sd = 0.3)), 1001, "y"))
  expect_near(found$estimate, 0, 0.15)
})
