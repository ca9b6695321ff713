test_that("the paper's models follow their equations on R's random stream", {
  equations <- list(
    linear_1 = function(x, e) c(1, -1, 2 * x[1] - x[2], 2 * x[3]) + e,
    linear_2 = function(x, e) c(1, 2 * x[1] - 1, 2 * x[1], x[2] + x[3]) + e,
    nonlinear_1 = function(x, e) c(0, 0, 4 * sin(x[1]) - 3 * sin(x[2]), 3 * x[3]) + e,
    nonlinear_2 = function(x, e) c(0, 4 * x[1], 3 * sin(x[1]), 8 * log(abs(x[2])) + 9 * log(abs(x[3]))) + e,
    ctrnn = function(x, e) x + exp(1) / 10 * (10 * c(0, 0, tanh(x[1]) + tanh(x[2]), tanh(x[3])) - x + 1 + e)
  )
  for (model in names(equations)) {
    set.seed(1)
    x <- unname(as.matrix(simulate_series(model, 30, noise = 2, burn_in = 0)))
    set.seed(1)
    draws <- matrix(2 * if (startsWith(model, "non")) runif(120) else rnorm(120), 4)
    expect_equal(x[-1, ], t(sapply(2:30, function(t) equations[[model]](x[t - 1, ], draws[, t]))), label = model)
  }
  expect_identical(edge_keys(true_graph(simulate_series("linear_1"))), c("X1 X3 1", "X2 X3 1", "X3 X4 1"))
  expect_identical(sum(as.matrix(true_graph(simulate_series("ctrnn")))), 7)
})

test_that("median weights match the paper's figure 4", {
  printed <- list(
    linear_1 = c(2, -1, 2.01), linear_2 = c(2.01, 1.97, 1, 0.99),
    nonlinear_1 = c(3.43, -2.55, 3), nonlinear_2 = c(3.99, 2.54, 3.39, 6.99)
  )
  set.seed(1)
  for (model in names(printed)) {
    weights <- replicate(25, {
      x <- simulate_series(model)
      truth <- as.data.frame(true_graph(x))
      fit <- quiet_cits(x, 1, "fisher_z", required = truth, nuisance = "none")
      as.matrix(fit, weighted = TRUE)[cbind(truth$from, truth$to)]
    })
    expect_lt(max(abs(apply(weights, 1, median) / printed[[model]] - 1)), 0.05, label = model)
  }
})

test_that("random networks are stable, and their graphs are the true ones", {
  set.seed(1)
  x <- simulate_series("random_var", 20000, variables = 6, parents = 4, tau = 3)
  estimate <- array(coef(lm(as.matrix(x)[-(1:3), ] ~ embed(as.matrix(x), 4)[, -(1:6)]))[-1, ], c(6, 3, 6))
  expect_lt(max(abs(aperm(estimate, c(1, 3, 2)) - coef(true_graph(x)))), 0.04)
  spikes <- simulate_series("spiking", 40000, variables = 6, tau = 2)
  expect_gt(score_graph(cits(spikes, 2), spikes, by_lag = TRUE)$f1, 0.9)
})

test_that("a user's model is run, and its graph found even when it draws its own noise", {
  model <- function(past) c(b = (past[2, "a"] > 0) * rnorm(1), a = 0.5 * past[1, "a"] + runif(1, -1, 1))
  set.seed(1)
  x <- simulate_series(model, 500, noise = 0, variables = c("a", "b"), tau = 2)
  expect_identical(x$b[-(1:2)] != 0, head(x$a, -2) > 0)
  expect_identical(edge_keys(true_graph(x)), c("a a 1", "a b 2"))
})

test_that("bad simulations are refused", {
  expect_cits_error(simulate_series("linear_1", weight = 2), "argument", "burn_in")
  expect_cits_error(simulate_series("random_var", 1e9), "limit")
  expect_cits_error(simulate_series(function(past) 1, variables = 2), "argument", "2 numbers")
  expect_cits_error(simulate_series(function(past) 10 * past[1, ], variables = 2), "diverged")
  expect_cits_error(true_graph(cars), "argument")
})

test_that("same-step edges and hidden drivers have the weights of their true graph", {
  set.seed(1)
  x <- simulate_series("random_var", 30000, variables = 7, tau = 2, concurrent = 1.5, hidden = 2)
  truth <- true_graph(x)
  expect_named(x, truth$variables)
  expect_identical(sum(truth$edges$lag == 0 & truth$edges$directed), 11L)
  expect_null(check_acyclic(truth$edges, truth$variables, "truth"))
  values <- cbind(as.matrix(x), attr(x, "drivers"))
  edges <- rbind(truth$edges[names(truth$hidden)], truth$hidden)
  rows <- 3:nrow(x)
  shocks <- vapply(split(edges, edges$to), function(own) {
    fit <- lm(values[rows, own$to[1]] ~ mapply(function(from, lag) values[rows - lag, from], own$from, own$lag))
    expect_lt(max(abs(coef(fit)[-1] - own$weight)), 0.04)
    residuals(fit)
  }, numeric(length(rows)))
  expect_lt(max(abs(cov(shocks) - diag(rep(c(1 - 0.9^2, 1), c(2, 7))))), 0.04)
  expect_identical(glance(truth)$hidden, 2L)
})

test_that("without them, a random network takes nothing more from the random stream", {
  set.seed(1)
  x <- simulate_series("random_var", 5, variables = 2, parents = 0, burn_in = 0)
  set.seed(1)
  memory <- runif(2, 0.2, 0.5)
  expected <- mapply(stats::filter, asplit(matrix(rnorm(10), 2), 1), memory, "recursive")
  expect_equal(unname(as.matrix(x)), expected)
  expect_identical(sum(true_graph(simulate_series("random_var", 5, variables = 4, concurrent = 9))$edges$lag == 0), 6L)
  for (bad in list(list(concurrent = -1), list(hidden = 0.5), list(reach = 2))) {
    expect_cits_error(do.call(simulate_series, c("random_var", bad)), "argument", names(bad))
  }
})

test_that("the true graph holds for a single row, and for a ring of one map", {
  set.seed(1)
  follower <- function(past) c(a = 0.5 * past[1, "a"], b = past[1, "a"])
  expect_identical(edge_keys(true_graph(simulate_series(follower, 1, variables = c("a", "b")))), c("a a 1", "a b 1"))
  expect_identical(edge_keys(true_graph(simulate_series("ulam", 5, variables = 1, coupling = 1))), "X1 X1 1")
})
