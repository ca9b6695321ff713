test_that("a forecast on a complete graph equals least squares", {
  x <- mediated_series(200)
  fit <- complete_fit(x, 2)
  windows <- as.data.frame(embed(as.matrix(x), 3))
  last <- setNames(data.frame(x[200, ], x[199, ]), paste0("V", 4:9))
  direct <- predict(lm(V3 ~ V4 + V5 + V6 + V7 + V8 + V9, windows), last, interval = "prediction", level = 0.9)
  found <- predict(fit, level = 0.9)
  expect_equal(unlist(found[3, c(4, 6, 7)]), direct[1, ], ignore_attr = TRUE, tolerance = 1e-3)
  expect_equal(found$time, rep(201, 3))
})

test_that("a forecast's variance sums the shocks' responses", {
  fit <- complete_fit(mediated_series(50000), 2)
  responses <- sapply(1:3, function(from) direct_responses(coef(fit), from, 5)[, 3])
  wanted <- cumsum(rowSums(responses %*% fit$model$shocks * responses))
  expect_equal(predict(fit, horizon = 6)$std_error[13:18]^2, wanted, tolerance = 1e-3)
  # A missing last row is one more step to forecast.
  x <- mediated_series(100)
  expect_equal(predict(fit, rbind(x, NA), 2)[4:5], predict(fit, x, 3)[-c(1, 4, 7), 4:5], ignore_attr = TRUE)
})

test_that("an intervention moves a forecast by the effect", {
  fit <- cits(mediated_series(500), 2)
  at <- function(x) predict(fit, horizon = 5, intervene = list(x = x))
  effect <- function(...) causal_effect(fit, "x", horizon = 4, ...)$estimate
  expect_equal(at(3)$estimate - at(1)$estimate, effect(sustained = TRUE, size = 2))
  expect_equal(at(c(1, NA, NA, NA, NA))$estimate - at(c(0, NA, NA, NA, NA))$estimate, effect())
  expect_equal(at(3)$std_error[1:5], numeric(5))
})

test_that("trends, cycles and seasons go on, on the series' own index", {
  set.seed(1)
  steps <- 1:760
  days <- as.Date("2021-01-01") + steps
  mean <- cbind(a = steps / 50, b = 3 * sin(2 * pi * steps / 37), c = 4 * (format(days, "%u") == "6"))
  x <- data.frame(days, mean + rnorm(length(mean), sd = 0.3))
  fit <- quietly(cits(x[1:700, ], 1))
  found <- predict(fit, horizon = 30)
  expect_equal(found$time[1:30], days[701:730])
  expect_near(found$estimate, c(mean[701:730, ]), 0.4)
  later <- predict(fit, x[720:730, ], 30)
  expect_equal(later$time[1:30], days[731:760])
  expect_near(later$estimate, c(mean[731:760, ]), 0.4)
  expect_equal(predict(fit, x[300:400, ])$estimate, fitted(fit)[401, ], ignore_attr = TRUE, tolerance = 1e-4)
  expect_equal(predict(fit, x[300:400, -1]), predict(fit, x[300:400, ]))
  expect_message(undated <- predict(fit, x[701:730, -1], 30), class = "cits_message_time")
  expect_equal(undated$estimate, later$estimate, tolerance = 0.01)

  monthly <- cits(window(log(cbind(mdeaths, fdeaths)), end = c(1978, 12)), 1)
  expect_equal(predict(monthly, horizon = 2)$time[1:2], 1979 + 0:1 / 12)
  expect_near(predict(monthly, horizon = 12)$estimate[1:12], tail(log(mdeaths), 12), 0.35)
  expect_equal(predict(monthly, log(cbind(mdeaths, fdeaths)))$time[1], 1980)
})

test_that("covariates take the values given, or stay", {
  set.seed(1)
  x <- data.frame(dose = rnorm(500), site = sample(c("u", "v"), 500, TRUE), a = rnorm(500))
  x$b <- 2 * x$dose + 3 * (x$site == "v") + rnorm(500, sd = 0.2)
  fit <- cits(x, 1, covariates = c("dose", "site"))
  expect_near(predict(fit, horizon = 2, intervene = list(dose = 1:2, site = c("v", "u")))$estimate[3:4], c(5, 4), 0.1)
  expect_message(held <- predict(fit, x[1:50, ]), class = "cits_message_covariates")
  expect_near(held$estimate[2], 2 * x$dose[50] + 3 * (x$site[50] == "v"), 0.1)
  expect_gt(cor(simulate(fit, seed = 1)$b, x$b), 0.98)
  expect_identical(update(fit, x = x), fit)
  for (same in list(fit, update(fit, tau = 2))) {
    expect_near(predict(same, intervene = list(dose = 0, site = "u"))$estimate[2], 0, 0.1)
    expect_cits_error(predict(same, intervene = list(dose = 0, site = "V")), "column", "not one of")
  }
  expect_equal(update(fit, variables = "b")$model$covariates, fit$model$covariates)
})

test_that("hidden drivers are carried on, and drawn anew", {
  set.seed(1)
  driver <- remembering(rnorm(1800), 0.9)
  x <- replicate(8, driver / 2 + rnorm(1800))
  fit <- cits(x[1:1500, ], 1)
  expect_equal(ncol(hidden_drivers(fit)$courses), 1)
  ends <- seq(1530, 1790, by = 4)
  errors <- sapply(ends, function(end) {
    with(predict(fit, x[(end - 29):end, ]), cbind(x[end + 1, ] - estimate, std_error))
  })
  expect_near(sd(errors[1:8, ]), sqrt(1.32), 0.1)
  expect_near(mean(errors[9:16, ]), sqrt(1.32), 0.05)
  expect_near(max(abs(subset(causal_effect(fit), from != to)$estimate)), 0, 0.1)
  drawn <- as.matrix(simulate(fit, seed = 2))
  expect_near(mean(cor(drawn)), mean(cor(x)), 0.1)
  expect_lt(abs(cor(rowMeans(drawn), driver[1:1500])), 0.3)
})

test_that("trials keep their baselines", {
  set.seed(1)
  baseline <- rep(rnorm(30, sd = 5), each = 40)
  x <- cbind(mediated_series(1200) + baseline, trial = rep(1:30, each = 40))
  fit <- quietly(cits(x, 2))
  expect_near(predict(fit, horizon = 20)$estimate[20], baseline[1200], 1)
  expect_near(predict(fit, mediated_series(200, 2) + 30, horizon = 20)$estimate[20], 30, 1)
  expect_error(predict(fit, x), "several trials", class = "cits_error_argument")
  drawn <- simulate(fit, seed = 1)
  expect_equal(drawn$trial, x$trial)
  expect_gt(cor(drawn$x, baseline), 0.9)
})

test_that("simulated series give the fit's weights back", {
  fit <- cits(mediated_series(1000), 2)
  drawn <- simulate(fit, 2, seed = 1, n = 20000)
  expect_identical(drawn, simulate(fit, 2, seed = 1, n = 20000))
  expect_false(identical(drawn[[1]], drawn[[2]]))
  again <- update(fit, x = drawn[[1]])
  expect_near(coef(again), coef(fit), 0.05)
  expect_near(again$model$shocks, fit$model$shocks, 0.05)
})

test_that("update() equals a new fit, and a fit can be resampled", {
  x <- mediated_series(400)
  rule <- data.frame(from = "y", to = NA)
  fit <- cits(x, 2, alpha = 0.01, forbidden = rule, targets = c("m", "y"))
  again <- function(...) cits(..., forbidden = rule, targets = c("m", "y"))
  expect_identical(update(fit), fit)
  expect_identical(update(fit, tau = 3, alpha = 0.2), again(x, 3, alpha = 0.2))
  expect_identical(update(fit, x = x[1:200, ]), again(x[1:200, ], 2, alpha = 0.01))
  expect_identical(update(fit, forbidden = NULL, targets = NULL), cits(x, 2, alpha = 0.01))
  expect_equal(update(fit, covariates = "x")$edges, again(x, 2, alpha = 0.01, covariates = "x")$edges)
  expect_identical(update(cits(x, 1, search = "exhaustive"), search = "stepwise"), cits(x, 1, "fisher_z"))
  expect_error(update(fit, lags = 3), "lags", class = "cits_error_argument")
  expect_error(update(cits(x, 1, function(x, y, z) 1)), "own test", class = "cits_error_argument")
  expect_identical(
    withr::with_seed(1, cits_bootstrap(fit, 5)),
    withr::with_seed(1, cits_bootstrap(x, 5, 2, alpha = 0.01, forbidden = rule, targets = c("m", "y")))
  )
})

test_that("a count with a log link keeps its seasons", {
  set.seed(1)
  days <- as.Date("2020-01-01") + 1:1400
  x <- rnorm(1400)
  rate <- exp(1 + 1.5 * (format(days, "%u") > "5") + 0.3 * delayed(x)^2 / 2)
  fit <- quiet_cits(data.frame(days, x, count = rpois(1400, rate)), 1, "hsic")
  expect_lt(mean(abs(log(fitted(fit)[, "count"] / rate)), na.rm = TRUE), 0.1)
})

test_that("beyond the data, only the straight part of a trend goes on", {
  set.seed(1)
  fit <- cits(cbind(a = 20 * (1:400 / 400 - 0.5)^3 + rnorm(400, sd = 0.3), b = rnorm(400)), 1)
  expect_match(describe_terms(fit$model, 1, fit$data)$a, "smooth trend", all = FALSE)
  expect_near(diff(predict(fit, horizon = 400)$estimate[100:400], differences = 2), 0, 1e-4)
})

test_that("fill values in new data are missing, unless the fit kept them", {
  set.seed(1)
  x <- data.frame(a = ar_series(300, 0.7), b = rnorm(300), dose = rnorm(300))
  ending <- function(value, name = "a") replace(x[1:10, ], name, list(c(x[1:9, name], value)))
  ahead <- function(fit, newdata) quietly(predict(fit, newdata, horizon = 1))$estimate
  fit <- cits(x, 1, covariates = "dose")
  expect_message(read_newdata(ending(-999), fit, 1), "1 value of a", class = "cits_message_missing")
  for (name in c("a", "dose")) expect_equal(ahead(fit, ending(-999, name)), ahead(fit, ending(NA, name)))
  expect_identical(c(mask_new_values(cbind(c(-999, 1)), cbind(c(-999, 0, 2)), "a")), c(-999, 1))
})

test_that("a variable named trial does not divide new data", {
  set.seed(1)
  x <- data.frame(a = ar_series(200, 0.7), trial = rnorm(200))
  fit <- cits(x, 1)
  expect_equal(predict(fit, utils::tail(x), horizon = 1)$estimate, predict(fit, horizon = 1)$estimate)
})

test_that("a forecast reaches back as far as the longest delay", {
  set.seed(1)
  x <- rnorm(3000)
  fit <- quiet_cits(data.frame(x, y = 0.9 * c(numeric(450), head(x, -450)) + 0.3 * rnorm(3000)))
  expect_near(subset(predict(fit, horizon = 5), variable == "y")$estimate, 0.9 * x[3000 + 1:5 - 450], 0.1)
})

test_that("a name with braces is told as it is", {
  set.seed(1)
  fit <- cits(`names<-`(data.frame(rnorm(99), rnorm(99), rnorm(99)), c("a", "b", "{w}")), 1, covariates = "{w}")
  expect_message(predict(fit), "last value: {w}.", fixed = TRUE)
})

test_that("a typo in the last row or in new data counts as missing", {
  x <- as.data.frame(mediated_series(400)) + 50
  ending <- function(rows, value) replace(x[rows, ], "m", list(c(utils::head(x$m[rows], -1), value)))
  expect_message(found <- predict(cits(ending(1:400, 5000), 2)), "m at row 400", class = "cits_message_glitch")
  expect_near(found$estimate, predict(cits(ending(1:400, NA), 2))$estimate, 0.1)
  fit <- cits(x, 2)
  expect_message(found <- predict(fit, ending(1:3, 5000)), class = "cits_message_glitch")
  expect_equal(found$estimate, predict(fit, ending(1:3, NA))$estimate)
})

test_that("forecasts and draws keep to plain bounds, and to closed days", {
  set.seed(1)
  x <- data.frame(
    day = as.Date("2023-01-02") + 0:363, sales = exp(7 + 1:364 / 500 + ar_series(364, 0.8) / 20) * c(rep(1, 6), 0),
    stock = 365:2 + rnorm(364, sd = 0.3), damp = pmin(90 + 8 * ar_series(364, 0.7), 100)
  )
  fit <- quiet_cits(x)
  found <- predict(fit, horizon = 28)
  expect_equal(unlist(found[7 * 1:4, interval_columns]), numeric(16), ignore_attr = TRUE)
  expect_gt(min(found$conf_low[setdiff(1:28, 7 * 1:4)]), 1000)
  expect_equal(c(min(found$conf_low), max(found$conf_high[57:84])), c(0, 100))
  drawn <- simulate(fit, seed = 1, n = 420)
  expect_equal(c(max(drawn$sales[7 * 1:60]), min(drawn$stock), max(drawn$damp)), c(0, 0, 100))
  expect_equal(plain_bounds(c(60, 99, 97, 98, 40, 95, 96, 70)), c(0, 100))
  expect_equal(plain_bounds(60:99), c(0, Inf))
  expect_equal(plain_bounds(rep(1:5, each = 12) - 3), c(-Inf, Inf))
})

test_that("intervals hold under a level that wanders and a spread that grows", {
  set.seed(1)
  coverage <- function(y, steps) {
    later <- y[300 + seq_len(steps)]
    with(predict(cits(data.frame(y = y[1:300])), horizon = steps), mean(conf_low < later & later < conf_high))
  }
  expect_gt(mean(replicate(30, coverage(cumsum(rnorm(360, sd = 0.2)) + rnorm(360), 60))), 0.88)
  expect_gt(mean(replicate(30, coverage(rnorm(310) * exp(1:310 / 150), 10))), 0.85)
})

test_that("a barely explosive model does not run away", {
  set.seed(1)
  fit <- cits(data.frame(y = 10 + ar_series(200, 0.9)), 1, nuisance = "none")
  fit$model$terms$estimate <- c(10 * (1 - 1.02), 1.02)
  last <- fit$data$values[200]
  expect_equal(predict(fit, horizon = 20)$estimate, 10 + (last - 10) * 1.02^(1:20))
  expect_lt(max(abs(predict(fit, horizon = 1000)$estimate - 10)), 300)
  expect_lt(max(abs(simulate(fit, seed = 1, n = 1000)$y)), 1000)
})

test_that("a study of another size has subjects that differ as the fit's did", {
  set.seed(1)
  subject <- function(weight) transform(data.frame(x = 5 + rnorm(100)), y = weight * delayed(x - 5) + rnorm(100))
  fit <- cits(lapply(qnorm(ppoints(30), 0.5, 0.3), subject), 1)
  slopes <- function(drawn) vapply(split(drawn, drawn$trial), function(own) coef(lm(y ~ shifted(x), own))[[2]], 0)
  drawn <- simulate(fit, 2, seed = 1, rows = 400, trials = 200)
  expect_identical(drawn[[1]]$trial, rep(1:200, each = 400))
  expect_near(c(mean(slopes(drawn[[1]])), sd(slopes(drawn[[1]]))), c(0.5, 0.3), 0.07)
  expect_lt(abs(cor(slopes(drawn[[1]]), slopes(drawn[[2]]))), 0.3)
  expect_lt(sd(tapply(drawn[[1]]$y, drawn[[1]]$trial, mean)), 0.2)
  expect_gt(cor(slopes(simulate(fit, seed = 1)), qnorm(ppoints(30))), 0.75)
  expect_identical(dim(simulate(cits(subject(1), 1), rows = 7, trials = 3)), c(21L, 3L))
  expect_cits_error(simulate(fit, n = 10, rows = 5), "argument")
})
