test_that("a complete ordered graph gives the shares of a recursive VAR", {
  x <- tangled_series()
  direct <- direct_var(x, 2)
  responses <- vapply(1:3, function(from) direct_responses(direct$weights, from, 7), matrix(0, 8, 3))
  squares <- apply(array(matrix(responses, ncol = 3) %*% t(chol(direct$covariance)), c(8, 3, 3))^2, 2:3, cumsum)
  found <- variance_decomposition(recursive_fit(x, 2), 8)
  expect_identical(unique(found$from), c("a", "b", "c"))
  expect_near(found$estimate, c(squares / c(rowSums(squares, dims = 2))), 2e-3)
  expect_true(all(found$conf_low <= found$estimate + 1e-12 & found$estimate <= found$conf_high + 1e-12))
})

test_that("correlated shocks share, whatever the order of the columns", {
  set.seed(2)
  x <- matrix(rnorm(6000), ncol = 3, dimnames = list(NULL, c("a", "b", "c")))
  x[, 2] <- 10 * (x[, 2] - x[, 1])
  found <- variance_decomposition(quiet_cits(x, 1), 3)
  expect_near(of_pair(found, "(shared)", "b")$estimate, abs(cor(x)[1, 2]), 0.01)
  expect_lt(max(of_pair(found, "a", "b")$estimate, of_pair(found, "(shared)", "c")$estimate), 0.01)
  turned <- merge(found, variance_decomposition(quiet_cits(x[, 3:1], 1), 3), c("from", "to", "step"))
  expect_near(turned$estimate.x, turned$estimate.y, 1e-4)
})

test_that("shocks split into parts that give their covariance", {
  covariance <- diag(5)
  covariance[1:4, 1:4] <- (0.4 * diag(4) + 0.6) * tcrossprod(c(1, -2, 3, 4))
  parts <- split_shocks(covariance)
  expect_equal(diag(parts$own^2) + tcrossprod(parts$shared), covariance)
  expect_equal(parts$own^2, c(0.4 * (1:4)^2, 1))
  expect_equal(parts$own_part, solve(covariance, diag(parts$own^2)))
})

test_that("drivers and moving averages are sources", {
  found <- variance_decomposition(quiet_cits(weather_series(), 1), 40, to = 1)
  expect_near(subset(found, from == "H1" & step == 40)$estimate, 1.316 / 2.316, 0.1)
  expect_equal(c(tapply(found$estimate, found$step, sum)), rep(1, 40), ignore_attr = TRUE)
  fit <- quiet_cits(moving_average_series(), 1)
  expect_true("shock" %in% fit$model$terms$kind)
  expect_near(of_pair(variance_decomposition(fit, 4), "x", "y")$estimate, c(0, rep(0.64 / 1.64, 3)), 0.03)
})

test_that("standard errors match the spread over data sets", {
  found <- vapply(1:40, function(seed) {
    shares <- variance_decomposition(complete_fit(mediated_series(300, seed), 2), 5, "y")
    unlist(subset(shares, from == "x" & step == 5)[c("estimate", "std_error")])
  }, numeric(2))
  expect_near(mean(found[2, ]) / sd(found[1, ]), 1, 0.3)
})

test_that("a nonlinear fit says what was linearised", {
  set.seed(1)
  x <- rnorm(1500)
  data <- data.frame(x, y = delayed(x + 0.5 * x^2) + rnorm(1500), on = runif(1500) < plogis(delayed(x)))
  data$count <- rpois(1500, exp(1 + 0.4 * delayed(x)))
  data$score <- findInterval(delayed(x) + rnorm(1500), c(-1, 0, 1))
  expect_message(found <- variance_decomposition(quiet_cits(data, 1, "hsic"), 2), class = "cits_message_linearised")
  expect_near(of_pair(found, "x", "y")$estimate[2], 0.5, 0.12)
  for (name in c("on", "count", "score")) {
    expect_near(of_pair(found, "x", name)$estimate[2], cor(delayed(x), data[[name]])^2, 0.04)
  }
  expect_output(print(found), "linearised")
  data$on <- sample(c("u", "v", "w"), 1500, TRUE)
  expect_cits_error(variance_decomposition(quiet_cits(data, 1)), "model", "more than two categories")
})

test_that("results print, tidy and plot, and bad input is refused", {
  fit <- quiet_cits(chain_series(), 1)
  found <- variance_decomposition(fit)
  expect_output(print(found, n = 2), "more rows")
  expect_named(tidy(found), c("from", "to", "step", "estimate", "std.error", "conf.low", "conf.high"))
  expect_silent(plot(found))
  expect_cits_error(variance_decomposition(fit, 0), "argument")
  expect_cits_error(variance_decomposition(fit, to = "nothing"), "argument")
  expect_cits_error(plot(found, colour = 1), "argument")
})

test_that("a stored fit of format 2 is read", {
  fit <- Find(function(part) inherits(part, "cits_graph"), readRDS(test_path("fixtures", "graph-format-2.rds")))
  found <- quietly(variance_decomposition(fit, 2))
  expect_equal(sum(found$estimate), 2 * length(unique(found$to)))
})

test_that("a fit whose targets are constant has nothing to explain", {
  set.seed(1)
  fit <- quiet_cits(data.frame(a = rnorm(99), b = rnorm(99), k = 1), 1, targets = "k")
  expect_error(variance_decomposition(fit), "none of the `targets` varies", class = "cits_error_argument")
})
