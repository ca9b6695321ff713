test_that("effects and their errors equal a direct recursion and a numerical delta method", {
  fit <- complete_fit(mediated_series(300), 2)
  weights <- coef(fit)
  cells <- cbind(match(fit$edges$from, fit$variables), match(fit$edges$to, fit$variables), fit$edges$lag)
  for (sustained in c(FALSE, TRUE)) {
    for (via in list(NULL, 2)) {
      effect <- function(weights) {
        whole <- direct_responses(weights, 1, 25, sustained)
        (whole - if (is.null(via)) 0 else direct_responses(weights, 1, 25, sustained, via))[, 3]
      }
      gradient <- apply(cells, 1, function(cell) {
        moved <- function(by) effect(replace(weights, rbind(cell), weights[rbind(cell)] + by))
        (moved(1e-6) - moved(-1e-6)) / 2e-6
      })
      found <- causal_effect(fit, "x", "y", 25, via, sustained, size = -2)
      expect_equal(found$estimate, -2 * effect(weights))
      expect_equal(found$std_error, 2 * sqrt(rowSums(gradient %*% vcov(fit) * gradient)), tolerance = 1e-5)
    }
  }
})

test_that("all pairs are the single pairs, on any number of threads", {
  fit <- cits(mediated_series(500), 2)
  all <- causal_effect(fit, horizon = 4, sustained = TRUE)
  expect_named(all, c("from", "to", "step", "estimate", "std_error", "conf_low", "conf_high", "if_first", "if_last"))
  expect_equal(nrow(all), 45)
  one <- causal_effect(fit, "m", "y", 4, sustained = TRUE)
  expect_equal(all[all$from == "m" & all$to == "y", ], one, ignore_attr = TRUE)
  wide <- cits(simulate_series("random_var", 300, variables = 40), 1, concurrent = FALSE)
  on_threads <- function(count) withr::with_options(list(mc.cores = count), causal_effect(wide))
  expect_identical(on_threads(1), on_threads(2))
})

test_that("a sustained effect equals a simulated intervention", {
  natural <- mediated_series(20000)
  moved <- mediated_series(20000, set = function(values, t) replace(values, 1, natural$x[t] + (t >= 100)))
  found <- causal_effect(cits(natural, 2), "x", "y", 8, sustained = TRUE)
  expect_near(found$estimate, (moved$y - natural$y)[100:108], 0.04)
})

test_that("an edge that was left out keeps a shrunk effect, whose interval covers", {
  found <- vapply(1:60, function(seed) {
    set.seed(seed)
    x <- rnorm(400)
    fit <- cits(cbind(x, y = 0.12 * delayed(x) + rnorm(400), z = rnorm(400)), 1, concurrent = FALSE)
    effect <- causal_effect(fit, "x", "y", 1)[2, ]
    expect_equal(effect$estimate, candidate(fit, "x", "y")$weight)
    c(!"x y 1" %in% cross_keys(fit), effect$estimate, effect$conf_low < 0.12 && effect$conf_high > 0.12)
  }, numeric(3))
  missed <- found[1, ] == 1
  expect_gt(mean(missed), 0.3)
  expect_gt(mean(found[2, missed]), 0.02)
  expect_gt(mean(found[3, ]), 0.65)
})

test_that("no effect passes along a forbidden edge", {
  for (targets in list(NULL, "y")) {
    rules <- data.frame(from = c("x", "y"), to = "m")
    fit <- cits(mediated_series(2000), 2, forbidden = rules, targets = targets, concurrent = FALSE)
    expect_equal(causal_effect(fit, "x", "m", 3)$estimate, numeric(4))
    pushed <- predict(fit, horizon = 3, intervene = list(x = 50))
    expect_equal(pushed$estimate[4:6], predict(fit, horizon = 3)$estimate[4:6])
  }
})

test_that("covariates move, by a unit or a standard deviation, and effects add up", {
  x <- mediated_series(3000)
  fit <- cits(x, 2, covariates = "x")
  found <- causal_effect(fit, "x", "m", 3)
  expect_near(found$estimate, c(0, 0.6, 0.18, 0.054), 0.05)
  expect_equal(causal_effect(fit, "x", "m", 3, size = "sd")$estimate, sd(x$x) * found$estimate)
  expect_equal(causal_effect(fit, "x", "m", 3, cumulative = TRUE)$estimate, cumsum(found$estimate))
  expect_near(causal_effect(cits(10 * x, 2), "x", "m", 1, size = "sd")$estimate[2], 6, 0.5)
  expect_true("x -> m (lag 1)" %in% intersect(tidy(fit)$term, rownames(confint(fit))))
  expect_output(print(summary(fit)), "Covariates")
})

test_that("a controller's link stays open, so the interval covers what the heater does", {
  covers <- vapply(1:8, function(seed) {
    set.seed(seed)
    outside <- ar_series(800, 0.9)
    room <- heater <- numeric(800)
    for (t in 2:800) {
      room[t] <- 0.7 * room[t - 1] + 0.4 * heater[t - 1] + 0.3 * outside[t - 1] + rnorm(1, sd = 0.4)
      heater[t] <- heater[t - 1] - room[t] + 0.7 * room[t - 1] + rnorm(1, sd = 0.01)
    }
    found <- quietly(causal_effect(cits(cbind(outside, room, heater), 1), "heater", "room", 1))
    found$conf_high[2] > 0.35
  }, NA)
  expect_true(all(covers))
})

test_that("a running mean carries an effect", {
  set.seed(2)
  x <- rnorm(3000)
  fit <- cits(cbind(x, y = delayed(x) / 3 + cumsum(rnorm(3000, sd = 0.1)) + rnorm(3000)), 1, concurrent = FALSE)
  expect_true("running mean" %in% fit$model$terms$kind)
  # The stored model's own predictions, fed back one step at a time.
  run_on <- function(first) {
    for (row in 2981:3000) {
      fit$data$values[row, ] <- fitted(fit)[row, ] + c(first * (row == 2981), 0)
    }
    fit$data$values[2981:3000, 2]
  }
  expect_equal(causal_effect(fit, "x", "y", 19)$estimate, run_on(1) - run_on(0))
  fit$data$values[3000, ] <- fitted(fit)[3000, ]
  expect_equal(predict(fit, fit$data$values[-3000, ])$estimate, fit$data$values[3000, ])
})

test_that("same-step edges are followed, and open ones span both directions", {
  set.seed(1)
  a <- rnorm(3000)
  b <- 0.7 * a + rnorm(3000)
  x <- data.frame(a, b, c = 0.7 * b + rnorm(3000), y = delayed(a) + rnorm(3000))
  fit <- cits(x, 1, hidden = 0)
  expect_equal(sum(!fit$edges$directed), 4)
  expect_message(found <- causal_effect(fit, horizon = 1), class = "cits_message_open")
  expect_output(print(found), "both directions")
  for (pair in list(c("a", "c"), c("c", "a"), c("b", "a"), c("b", "c"))) {
    slope <- coef(lm(x[[pair[2]]] ~ x[[pair[1]]]))[[2]]
    row <- found[found$from == pair[1] & found$to == pair[2] & found$step == 0, ]
    expect_near(row$estimate, slope / 2, 0.02)
    expect_true(row$conf_low <= 0 && row$conf_high > slope)
  }
  expect_message(causal_effect(fit, "a", "y", 1), NA)
  expect_message(pushed <- predict(fit, intervene = list(a = 10)), class = "cits_message_open")
  expect_true(pushed$conf_low[2] < 0 && pushed$conf_high[2] > 7)

  known <- update(fit, forbidden = data.frame(from = c("b", "c"), to = c("a", "b"), lag = 0))
  expect_message(found <- causal_effect(known, "a", "c", 0, via = "b"), NA)
  expect_near(found$estimate, 0.49, 0.04)
})

test_that("a nonlinear effect is averaged over the data", {
  set.seed(1)
  x <- rnorm(2000)
  y <- 0.5 * delayed(x)^2 + rnorm(2000, sd = 0.5)
  fit <- cits(data.frame(x, y, z = 2 * tanh(delayed(y)) + rnorm(2000, sd = 0.5)), 1, "hsic", concurrent = FALSE)
  stream <- .Random.seed
  found <- causal_effect(fit, "x", horizon = 2, size = 2)
  expect_identical(.Random.seed, stream)
  expect_identical(causal_effect(fit, "x", horizon = 2, size = 2), found)
  expect_near(found$estimate[5], 2, 0.15)
  expect_true(found$conf_low[5] < 2 && found$conf_high[5] > 2)
  expect_near(found$estimate[9], mean(2 * tanh(y + 2 * delayed(x) + 2) - 2 * tanh(y)), 0.08)
  expect_equal(causal_effect(fit, "x", "z", 2, via = "y", size = 2)$estimate, found$estimate[7:9], tolerance = 0.01)
  expect_near(predict(fit, horizon = 2, intervene = list(x = -2))$estimate[4], 2, 0.15)
  drawn <- simulate(fit, seed = 1)
  expect_near(coef(lm(drawn$y ~ I(delayed(drawn$x)^2)))[2], 0.5, 0.05)
})

test_that("counts and categories get effects on their own scale", {
  set.seed(1)
  n <- 4000
  x <- rnorm(n)
  sky <- factor(ifelse(runif(n) < plogis(delayed(x)), "rain", sample(c("fog", "sun"), n, TRUE)))
  data <- data.frame(x, sky, count = rpois(n, exp(0.5 * delayed(x))))
  data$wet <- runif(n) < 0.2 + 0.5 * delayed(sky == "rain")
  fit <- cits(data, 1, "hsic")
  found <- subset(causal_effect(fit, "x", horizon = 1), step == 1)
  rain <- mean(plogis(x + 1) - plogis(x))
  expect_equal(found$to, c("x", "sky: fog", "sky: rain", "sky: sun", "count", "wet"))
  expect_near(found$estimate[2:4], c(-0.5, 1, -0.5) * rain, 0.03)
  expect_near(found$estimate[5], exp(1 / 8) * (exp(0.5) - 1), 0.1)
  found <- subset(causal_effect(fit, "sky", "wet", 1), step == 1)
  expect_equal(found$from, c("sky: rain", "sky: sun"))
  expect_near(found$estimate, c(0.5, 0), 0.05)
  expect_error(causal_effect(fit, "sky", size = 2), class = "cits_error_argument")

  forecast <- predict(fit, horizon = 2, intervene = list(sky = "rain"))
  expect_near(forecast$estimate[forecast$variable == "wet"][2], 0.7, 0.04)
  expect_error(predict(fit, intervene = list(sky = "hail")), "hail", class = "cits_error_column")
  drawn <- simulate(fit, seed = 1)
  expect_near(table(drawn$sky) / n, table(sky) / n, 0.03)
  expect_near(tabulate(drawn$count + 1, 5) / n, tabulate(data$count + 1, 5) / n, 0.03)
})

test_that("bad input is refused", {
  fit <- quietly(cits(cbind(mediated_series(200), flat = 1), 2))
  expect_error(causal_effect(fit, "w"), "not a variable", class = "cits_error_argument")
  expect_error(causal_effect(fit, "flat"), "constant", class = "cits_error_argument")
  expect_error(causal_effect(fit, "x", "y", via = "y"), "via", class = "cits_error_argument")
  expect_error(causal_effect(fit, size = NA), class = "cits_error_argument")
  expect_error(predict(fit, n.ahead = 3), "n.ahead", class = "cits_error_argument")
  expect_error(predict(fit, intervene = list(x = 1:2)), class = "cits_error_argument")
  expect_error(predict(fit, mediated_series(20)[1:2]), "no column", class = "cits_error_column")
  expect_error(predict(fit, mediated_series(20)[1, ]), class = "cits_error_rows")
  for (use in list(causal_effect, predict, simulate, update, cits_bootstrap)) {
    expect_error(use(granger_graph(mediated_series(200))), class = "cits_error_model")
  }
  set.seed(1)
  growing <- cits(cbind(a = remembering(rnorm(120), 1.06), b = rnorm(120)), 1, nuisance = "none")
  expect_error(causal_effect(growing, horizon = 500), "explosive", class = "cits_error_explosive")
  expect_error(predict(growing, horizon = 500), class = "cits_error_explosive")
  expect_error(simulate(growing, n = 50000), class = "cits_error_explosive")
  expect_equal(nrow(predict(growing, horizon = 10)), 20)
  walks <- cits(cbind(a = cumsum(rnorm(500)), b = cumsum(rnorm(500))), 1)
  expect_true(all(is.finite(predict(walks, horizon = 500)$std_error)))
})

test_that("plots show each pair with its band, and a forecast after its data", {
  fit <- cits(mediated_series(300), 2)
  effects <- causal_effect(fit, "x", c("m", "y"), 3)
  expect_equal(ggplot2::layer_data(ggplot2::autoplot(effects), 2)$ymax, effects$conf_high)
  expect_equal(nlevels(ggplot2::autoplot(causal_effect(fit), pairs = 2)$data$panel), 2)
  expect_equal(nrow(ggplot2::layer_data(ggplot2::autoplot(subset(effects, step == 1)), 2)), 2)
  plot <- ggplot2::autoplot(predict(fit, horizon = 3), variables = "y")
  expect_equal(ggplot2::layer_data(plot, 1)$y, tail(mediated_series(300)$y, 40))
  expect_equal(ggplot2::layer_data(plot, 2)$x, 301:303)
  plot <- ggplot2::autoplot(predict(fit, horizon = 3), variables = "y", actual = data.frame(y = 7:8))
  expect_equal(ggplot2::layer_data(plot, 4)$y, c(7, 8, NA))
})

test_that("an open link gives both readings, which are those of the two orders", {
  set.seed(1)
  a <- ar_series(2000, 0.5)
  x <- data.frame(a, b = with_memory(0.5 * a + rnorm(2000)))
  expect_message(found <- causal_effect(cits(x, 1), "a", "b", 3), 'order = c\\("a", "b"\\) lets "a" come first')
  given <- function(order) causal_effect(cits(x, 1, order = order), "a", "b", 3)$estimate
  expect_equal(found$if_first, given(c("a", "b")), tolerance = 0.05)
  expect_equal(found$if_last, given(c("b", "a")), tolerance = 0.1)
  expect_output(print(found), "if_first")
  drawn <- ggplot2::ggplot_build(ggplot2::autoplot(found))$data
  expect_equal(drawn[[length(drawn)]]$y, c(found$if_first, found$if_last))
  expect_false(any(grepl("if_first", capture.output(causal_effect(cits(x, 1, order = c("a", "b")), "a", "b")))))
})

test_that("a random walk keeps its lasting effect, and a short memory still fades", {
  lasting <- function(seed, memory) {
    set.seed(seed)
    x <- data.frame(a = with_memory(rnorm(200, 0.2), memory), b = rnorm(200))
    suppressMessages(causal_effect(cits(x), "a", "a", 20))$estimate[21]
  }
  expect_gt(median(vapply(1:20, lasting, 0, 1)), 0.8)
  expect_lt(abs(median(vapply(1:20, lasting, 0, 0.7))), 0.05)
})
