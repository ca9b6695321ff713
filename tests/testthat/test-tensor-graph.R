test_that("the copy models give their graphs, with the reason for each pruned edge", {
  set.seed(1)
  fits <- lapply(copy_models, function(model) tensor_graph(copy_series(1e4, model, 3)))
  expect_identical(lapply(fits, edge_keys), list(
    chain = c("x y 2", "y z 3"), fork = c("x y 2", "x z 5"), triangle = c("x y 2", "x z 5", "y z 3")
  ))
  pruned <- function(fit) do.call(paste, fit$pruned[c("from", "to", "reason", "via")])
  expect_true("x z chain y" %in% pruned(fits$chain))
  expect_true("y z fork x" %in% pruned(fits$fork))
  expect_identical(subset(as.data.frame(fits$chain, all = TRUE), from == "x" & to == "z")$status, "pruned")
  expect_output(print(summary(fits$chain)), "pruned")
  expect_length(hyperedges(fits$chain), 0)
})

test_that("a hyperedge is the interaction tensor, and simulating repeats it", {
  set.seed(1)
  data <- copy_series(2e4, c(0.6, 0.3, 0.5, 0.3, 0.2, 0.3))
  data$z <- factor(c("low", "high")[data$z])
  seed <- .Random.seed
  fit <- tensor_graph(data, threads = 1)
  expect_identical(tensor_graph(data, threads = 2), fit)
  expect_identical(.Random.seed, seed)
  tensor <- function(data) with(data, interaction_tensor(x, y, z, c(5, 3)))
  expect_equal(hyperedges(fit)$z, tensor(data))
  drawn <- simulate(fit, seed = 1, n = 1e5)
  expect_identical(simulate(fit, seed = 1, n = 1e5), drawn)
  expect_lt(max(abs(c(tensor(drawn)) - c(tensor(data)))), 0.03)
  expect_cits_error(hyperedges(cits(chain_series(), 1)), "argument", "tensor_graph")
})

test_that("the Ornstein-Uhlenbeck system gives its five edges and known entropies", {
  set.seed(1)
  series <- simulate_series("ornstein_uhlenbeck", 1e5)
  truth <- c("x y 2", "z y 5", "y z 6", "y w 3", "w x 4")
  expect_setequal(cross_keys(true_graph(series)), truth)
  found <- edge_keys(tensor_graph(series, 20))
  expect_true(all(truth %in% found))
  expect_lte(length(found), 6)
  bits <- with(series, mapply(transfer_entropy, list(x, z, y, y, w), list(y, y, z, w, x), c(2, 5, 6, 3, 4)))
  expect_true(all(abs(bits - c(0.016, 0.077, 0.058, 0.019, 0.046)) < c(3, 6, 4, 3, 5) / 1000))
})

test_that("binned continuous series get no invented edges", {
  kinds <- list(
    slow = function(n) ar_series(n, 0.99), oscillating = function(n) ar_series(n, c(1.6, -0.9)),
    trend = function(n) 3 * seq_len(n) / n + rnorm(n)
  )
  for (kind in names(kinds)) {
    expect_lte(alarm_rate(function() replicate(4, kinds[[kind]](2000)), method = tensor_graph), 0.15, label = kind)
  }
  set.seed(1)
  x <- ar_series(1e4, 0.9)
  y <- c(stats::filter(0.5 * c(0, 0, x[1:9998]) + rnorm(1e4), 0.9, "recursive"))
  fit <- tensor_graph(encode_series(cbind(x, y), 2))
  expect_identical(paste(fit$edges$from, fit$edges$to), "x y")
})

test_that("gaps, trials, constants and column order change nothing else", {
  x <- chain_series(4000)
  expect_identical(edge_keys(tensor_graph(x[, 4:1], 4)), chain_edges)
  messy <- cbind(flat = 0, replace(x, sample(length(x), 300), NA))
  expect_warning(fit <- tensor_graph(messy, 4, trial = rep(1:8, each = 500)), class = "cits_warning_constant")
  expect_identical(edge_keys(fit), chain_edges)
})

test_that("strong coupling keeps the direct edges and no indirect ones", {
  for (seed in 1:3) {
    set.seed(seed)
    follow <- function(...) {
      inputs <- Map(function(x, lag) c(numeric(lag), head(x, -lag)) / sd(x), list(...), seq_len(...length()))
      c(stats::filter(2 * Reduce(`+`, inputs) + rnorm(5000), 0.7, "recursive"))
    }
    x <- data.frame(a = ar_series(5000, 0.7))
    x$b <- follow(x$a)
    x$c <- follow(x$b, x$a)
    x$d <- follow(x$c)
    x$e <- follow(x$b, x$d)
    edges <- tensor_graph(x, 5)$edges
    expect_identical(with(edges, paste(from, to)[from < to]), c("a b", "a c", "b c", "b e", "c d", "d e"))
    expect_lte(nrow(edges), 7)
  }
})

test_that("a shared trend gives no edges, however it turns", {
  time <- seq_len(2000) / 2000
  for (trend in list(3 * time, 20 * (time - 0.5)^2, 2 * sin(20 * time))) {
    expect_lte(alarm_rate(function() replicate(4, trend + ar_series(2000, 0.3)), 20, tensor_graph), 0.15)
  }
})

test_that("the pruning's forecast is that of least squares", {
  x <- chain_series(120)
  series <- as_series(x[, c("c", "b", "d")])
  request <- list(depth = 2, delay = c(2L, 1L), max_delay = 3, alpha = 1e-3, least_bits = c(0, 0))
  found <- run_core("forecast", arguments = c(clock_request(series), request))
  expect_identical(found$is_kept, c(TRUE, FALSE))
  own <- embed(x[, "c"], 4)
  waves <- cos(pi * outer((4:120 - 0.5) / 120, 1:3))
  direct <- lm(own[, 1] ~ own[, 2:3] + embed(x[, "b"], 4)[, -1] + I(4:120) + waves)
  expect_equal(found$forecast, c(NA, NA, NA, unname(fitted(direct))))
})

test_that("quantile codes follow the middle ranks, with ties, outliers and gaps", {
  set.seed(1)
  kinds <- list(rnorm(9001), rcauchy(5000)^3, round(rexp(7000), 1), c(NA, rpois(300, 0.3)), c(-1e308, 1e308, 0:4))
  for (values in kinds) {
    for (bins in c(2, 7, 64)) {
      direct <- floor((rank(values, "keep") - 0.5) * bins / sum(!is.na(values)))
      expect_identical(encode_series(values, bins, missing = NA), match(direct, sort(unique(direct))))
    }
  }
})
