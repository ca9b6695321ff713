plain <- function(tensor) array(tensor, dim(tensor))

test_that("the paper's example 3 comes out exactly", {
  a <- rbind(c(1, 1) / 2, c(1, 0))
  b <- rbind(c(1, 2) / 3, c(0, 1))
  both <- cascade_tensors(a, b)
  back <- reconstruct_tensor(a, c(2, 3) / 5)
  expect_equal(plain(both), rbind(c(1, 5) / 6, c(1, 2) / 3))
  expect_equal(plain(back), rbind(c(1, 3) / 4, c(1, 0)))
  expect_equal(unname(rowSums(attr(back, "counts"))), c(4, 1) / 5)
  expect_equal(plain(cascade_tensors(back, both)), rbind(c(7, 17) / 24, c(1, 5) / 6))
  expect_identical(c(attr(both, "delay"), attr(back, "delay")), c(2L, -1L))
  expect_lt(max(abs(sapply(list(a, b, both), channel_capacity) - c(0.321928, 0.199309, 0.027158))), 1e-6)
})

test_that("capacity equals closed forms and a direct search", {
  for (flip in c(0, 0.1, 0.499)) {
    entropy <- if (flip > 0) -flip * log2(flip) - (1 - flip) * log2(1 - flip) else 0
    expect_lt(abs(channel_capacity(rbind(c(1 - flip, flip), c(flip, 1 - flip))) - 1 + entropy), 1e-7)
  }
  set.seed(1)
  for (round in 1:20) {
    rows <- prop.table(matrix(rexp(8)^runif(1, 0, 3), 2), 1)
    information <- function(p) transfer_entropy(as_causal_tensor(rows, c(p, 1 - p)))
    best <- optimise(information, 0:1, maximum = TRUE, tol = 1e-9)$objective
    # A mixture of two rows adds nothing.
    expect_lt(abs(channel_capacity(rbind(rows, colMeans(rows))) - best), 2e-7)
  }
  expect_cits_error(channel_capacity(diag(2) * 2), "argument", "sum to 1")
})

test_that("thin rows do not pass for capacity", {
  set.seed(1)
  found <- rowMeans(replicate(10, {
    tensor <- causal_tensor(sample(4, 1e4, TRUE, c(0.002, 1 / 3, 1 / 3, 1 / 3)), sample(4, 1e4, TRUE))
    c(transfer_entropy(tensor), channel_capacity(tensor, min_count = 0), channel_capacity(tensor))
  }))
  expect_lt(max(abs(found / c(0.003, 0.2, 0.002) - 1)), 0.4)
})

test_that("a tensor holds the conditional frequencies, with labels", {
  data <- copy_series(300, copy_models$chain, 3)
  weather <- factor(c("calm", "rain", "wind")[data$x])
  tensor <- causal_tensor(weather, data$y, delay = 2, target_history = 2)
  at <- 3:300
  expected <- prop.table(table(paste(data$y[at - 1], data$y[at - 2]), weather[at - 2], data$y[at]), 1:2)
  expect_equal(plain(tensor)[match(rownames(expected), rownames(tensor)), , ], plain(expected), ignore_attr = TRUE)
  expect_named(dimnames(tensor), c("past of data$y", "weather", "data$y"))
  expect_equal(transfer_entropy(tensor), transfer_entropy(weather, data$y, 2, target_history = 2))
  expect_equal(transfer_entropy(reconstruct_tensor(tensor)), transfer_entropy(tensor))
  expect_output(print(tensor), "weather \\(delay 2\\).*9 channels")
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(tensor)), "gtable")
  expect_cits_error(cascade_tensors(tensor, causal_tensor(data$y, data$z)), "argument", "different channels")
})

# The exact law of the binary copy model: x[s - 2], y[s] and z[s + 3] form a Markov chain of 8 states.
exact_pairs <- function(model) {
  state <- expand.grid(x = 1:2, y = 1:2, z = 1:2)
  chance <- function(value, copies, chances) (1 - sum(chances)) / 2 + sum(chances * (copies == value))
  step <- outer(1:8, 1:8, Vectorize(function(from, to) {
    old <- state[from, ]
    new <- state[to, ]
    chance(new$x, old$x, model[1]) * chance(new$y, c(old$y, new$x), model[2:3]) *
      chance(new$z, c(old$z, new$y, new$x), model[4:6])
  }))
  settled <- Re(eigen(t(step))$vectors[, 1])
  names <- c("old x", "old y", "old z", "x", "y", "z")
  array(settled / sum(settled) * step, rep(2, 6), setNames(rep(list(1:2), 6), names))
}

test_that("the copy models give the known entropies and residuals", {
  known <- list(
    chain = c(0.196378, 0.205075, 0.069413, 0, 0.211931), fork = c(0.196378, 0.062451, 0.196378, 0.233291, 0),
    triangle = c(0.196378, 0.124487, 0.124487, 0.108737, 0.108737), violation = c(0.178703, 0.240752, 0.223508, 0)
  )
  models <- c(copy_models, list(violation = c(0.95, 0, 0.98, 0, 0.7, 0)))
  residual <- function(one, other) max(abs(plain(one) - plain(other)))
  set.seed(1)
  for (name in names(known)) {
    pairs <- exact_pairs(models[[name]])
    exact <- function(dims, delay, past = TRUE) new_tensor(apply(pairs, dims, sum), delay, past, counted = FALSE)
    a <- exact(c(2, 4, 5), 2)
    d <- exact(3:6, c(5, 3))
    b <- contract_tensor(d, 2)
    c <- contract_tensor(d, 1)
    between <- source_tensor(d)
    found <- c(
      sapply(list(a, b, c), transfer_entropy), residual(cascade_tensors(between, b), c),
      residual(cascade_tensors(reconstruct_tensor(between), c), b)
    )
    expect_lt(max(abs(found[seq_along(known[[name]])] - known[[name]])), 1e-6, label = name)
    expect_identical(attr(cascade_tensors(between, b), "delay"), 5)
    if (name == "chain") {
      single <- cascade_tensors(exact(4:5, 2, FALSE), exact(5:6, 3, FALSE))
      expect_lt(abs(residual(single, exact(c(4, 6), 5, FALSE)) - 0.007175), 1e-6)
    }
    if (name == "fork") {
      # The paper's equation 12 averages the reconstruction over y's past.
      weight <- prop.table(apply(pairs, c(3, 5, 2), sum), 1:2)
      printed <- vapply(1:2, function(h) {
        averaged <- t(sapply(1:2, function(j) weight[h, j, ] %*% plain(reconstruct_tensor(a))[, j, ]))
        residual(cascade_tensors(averaged, plain(c)[h, , ]), plain(b)[h, , ])
      }, 0)
      expect_lt(abs(max(printed) - 0.056819), 1e-6)
    }
    data <- copy_series(2e5, models[[name]])
    expect_lt(residual(interaction_tensor(data$x, data$y, data$z, c(5, 3)), d), 0.08)
    expect_lt(abs(transfer_entropy(data$x, data$z, 5) - known[[name]][3]), 0.01)
  }
  longer <- with(data, c(transfer_entropy(x, y, 2, target_history = 3), transfer_entropy(x, z, 5, target_history = 3)))
  expect_gt(longer[1], longer[2])
})

test_that("the product rule is the generalised Mantel-Haenszel test in each channel", {
  set.seed(1)
  data <- copy_series(1500, c(0.6, 0.3, 0.5, 0.3, 0.4, 0.05), 3)
  at <- 6:1500
  tests <- lapply(split(at, data$z[at - 1]), function(t) mantelhaen.test(data$x[t - 5], data$z[t], data$y[t - 3]))
  total <- function(name) sum(sapply(tests, `[[`, name))
  found <- product_rule(dense_symbols(symbol_set(data, NULL, 4)), 3, 1, lagged(2, 3), lagged(1, 5))
  expect_equal(found$p_value, pchisq(total("statistic"), total("parameter"), lower.tail = FALSE))
})

test_that("chains, forks and triangles are told apart", {
  set.seed(1)
  for (name in names(copy_models)) {
    verdicts <- replicate(
      30,
      with(copy_series(1e4, copy_models[[name]], sample(c(2, 4), 1)), classify_triple(x, y, z)$structure)
    )
    expect_gte(mean(verdicts == name), 0.93, label = name)
  }
  swapped <- with(copy_series(1e4, copy_models$chain), classify_triple(x, z, y))
  expect_output(print(swapped), "chain .*swapped")
  expect_identical(swapped$links$delay, c(2L, 3L, 5L))
  expect_identical(swapped$rules$data_processing, c(TRUE, FALSE))
  expect_identical(with(simulate_series("linear_1", 1e4), classify_triple(X1, X3, X4))$structure, "chain")
})

test_that("a cascade may have one input and one output", {
  expect_identical(c(cascade_tensors(rbind(c(0.5, 0.5)), cbind(c(1, 1)))), 1)
})
