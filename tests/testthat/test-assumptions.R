failing <- function(x, tau = 2, ...) {
  with(check_assumptions(quiet_cits(x, tau, "fisher_z", ...)), check[holds %in% FALSE])
}

test_that("sound data passes, with heavy tails, gaps, trials and counts too", {
  alarms <- vapply(1:24, function(seed) {
    noise <- list(rnorm, function(n) rt(n, 3), function(n) rpois(n, 0.05))[[1 + seed %% 3]]
    x <- replace(chain_series(800, seed, noise = noise), sample(3200, 10), NA)
    fit <- quiet_cits(x, 2, "fisher_z", trial = if (seed %% 2) rep(1:10, each = 80))
    expect_null(plain_failures(fit))
    sum(!check_assumptions(fit)$holds)
  }, 0)
  expect_lte(sum(alarms), 3)
})

test_that("each broken assumption is named", {
  x <- chain_series(1500)
  expect_identical(failing(x, tau = 1), "Markov order")
  expect_identical(failing(cbind(x, e = delayed(x[, "d"]^2, 1) + rnorm(1500))), "linearity")
  expect_identical(failing(cbind(x, e = delayed(3 * tanh(2 * x[, "d"]), 1) + rnorm(1500))), "linearity")
  expect_identical(failing(cbind(x, e = c(ar_series(750, 0.6), ar_series(750, 0.1)))), "stationarity")
  set.seed(2)
  expect_identical(failing(cbind(x, e = cumsum(rnorm(1500)))), "stationarity")
  expect_identical(failing(apply(matrix(rnorm(750), 250), 2, cumsum), 1), "stationarity")
  widening <- cbind(x, e = rep(1:2, each = 750) * rnorm(1500))
  expect_identical(failing(widening, nuisance = "none"), "stationarity")
  expect_length(failing(widening), 0)

  checks <- check_assumptions(cits(x, 1))
  expect_output(print(checks), "FAILS +Markov order: lag 2 [(]b -> c[)].*larger tau")
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(checks)), "gtable")
  expect_cits_error(check_assumptions(pc_graph(x)), "argument")
})

test_that("one long delay is found at its lag, in either order of the columns", {
  for (rows in c(1500, 9000)) {
    x <- chain_series(rows)
    for (lag in c(30, 300)) {
      data <- cbind(x, e = 0.4 * delayed(x[, "d"], lag) + rnorm(rows))
      for (columns in list(1:5, 5:1)) {
        fit <- cits(data[, columns], 2)
        expect_identical(check_assumptions(fit)$where[2], sprintf("lag %d (d -> e)", lag))
        expect_match(plain_failures(fit), sprintf("lag %d [(]d -> e", lag))
      }
    }
  }
})

test_that("a delay's p-value is that of the residuals' cross-product", {
  x <- chain_series(1000)
  fit <- cits(cbind(x, e = 0.3 * delayed(x[, "d"], 40) + rnorm(1000)), 2)
  shocks <- scale(residuals(fit), scale = FALSE)
  count <- sum(!is.na(shocks[, "e"]))
  shocks <- replace(shocks, is.na(shocks), 0)
  products <- shocks[, "e"] * delayed(shocks[, "d"], 40) / sqrt(mean(shocks[, "e"]^2) * mean(shocks[, "d"]^2))
  score <- (sum(products) - usual_tolerance * count) / sqrt(max(sum(products^2), 960))
  expect_equal(log(check_assumptions(fit)$p_value[2]), log(2 * pnorm(-score) * 25 * 497), tolerance = 0.02)
})

test_that("what the model holds is no failure", {
  x <- chain_series(1500)
  rows <- seq_len(1500)
  for (pattern in list(rows / 75, 3 * sin(rows / 8), 4 * (rows > 600))) expect_length(failing(x + pattern), 0)
  linked <- cbind(x, e = x[, "d"] + ar_series(1500, 0.4))
  expect_length(failing(linked), 0)
  expect_identical(failing(linked, concurrent = FALSE, hidden = 0), "no concurrent effects")
  driven <- matrix(rnorm(5 * 9000), ncol = 5) + 1.5 * ar_series(9000, 0.7)
  fit <- cits(driven, 1)
  expect_lt(max(cor(residuals(fit), use = "complete")[upper.tri(diag(5))]), -0.1)
  expect_true(all(check_assumptions(fit)$holds))
  expect_null(plain_failures(fit))
})

test_that("what was not seen is never ok", {
  short <- check_assumptions(cits(chain_series(40), 1))
  expect_identical(short$holds, rep(NA, 4))
  expect_output(print(short), "open +stationarity.*too few rows")
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(short)), "gtable")

  x <- chain_series(1200)
  expect_identical(check_assumptions(cits(x, 2))$scope[2], "lags up to 599")
  brief <- check_assumptions(cits(x, 2, trial = rep(1:240, each = 5)))
  expect_identical(brief$holds[2], NA)
  expect_match(brief$scope[2], "lags beyond 2")

  wide <- matrix(rnorm(200 * 130), 200)
  checks <- check_assumptions(cits(wide, 1))
  expect_identical(checks$holds[2], NA)
  expect_match(checks$scope[2], "of 130 targets")
  expect_true(check_assumptions(cits(wide, 1, targets = 121:130))$holds[2])
})

test_that("a graph of format 1 is checked on its excerpt", {
  stored <- readRDS(test_path("fixtures", "graphs-format-1.rds"))
  expect_identical(check_assumptions(stored$graphs$stepwise)$holds, rep(TRUE, 4))
  expect_null(unlist(lapply(stored$graphs, plain_failures)))
})

test_that("an excerpt has the whole model's residuals", {
  rows <- seq_len(9000)
  x <- cbind(chain_series(9000) + sin(rows / 5) + 3 * (rows > 5000), flat = 1, matrix(rnorm(9000 * 20), 9000))
  outside <- rnorm(9000)
  x[, "c"] <- x[, "c"] + outside + rep(c(-3, 0, 3), each = 3000)
  fit <- quiet_cits(x[, 25:1], 2, covariates = outside, trial = rep(1:3, each = 3000))
  part <- fit_excerpt(fit, modelled_targets(fit))
  expect_lte(ncol(part$data$values), 24)
  ours <- model_residuals(part)[, part$targets]
  whole <- residuals(fit)[part$data$origin, part$model$variables[part$targets]]
  expect_gt(mean(!is.na(ours)), 0.85)
  expect_equal(ours[!is.na(ours)], whole[!is.na(ours)], tolerance = 1e-2)
  expect_null(plain_failures(pc_graph(x[, 1:3])))
})

test_that("print() mentions a plain failure, and is silent on sound data", {
  x <- chain_series(2000)
  expect_no_match(capture_output(print(cits(x, 2))), "check_assumptions")
  late <- cbind(x, e = 0.5 * delayed(x[, "d"], 9) + rnorm(2000))
  lines <- capture_output_lines(print(cits(late, 2)))
  expect_match(grep("check_assumptions()", lines, fixed = TRUE, value = TRUE), "lag 9 (d -> e)", fixed = TRUE)
})
