x <- c(0, 1, 1, 0, 2, 1, 0, 0, 2, 2, 1, 0, 1, 2, 0, 1, 1, 2, 0, 2)
y <- c(1, 0, 1, 1, 0, 2, 1, 0, 1, 2, 2, 1, 0, 0, 2, 0, 1, 1, 2, 1)

test_that("the fixed sequence gives the values of rinform and RTransferEntropy", {
  bits <- c(
    transfer_entropy(x, y), transfer_entropy(y, x), transfer_entropy(x, y, target_history = 2),
    transfer_entropy(y, x, target_history = 2), transfer_entropy(x, y, source_history = 2)
  )
  expect_lt(max(abs(bits - c(1.202881735, 0.625950493, 0.708604861, 0.111111111, 1.208408329))), 1e-9)
  expect_identical(transfer_entropy(factor(x), letters[y + 1]), transfer_entropy(as.integer(x), y))
})

test_that("dense and sparse counts equal a direct computation, with gaps and trials", {
  set.seed(1)
  for (round in 1:40) {
    n <- sample(c(60, 700), 1)
    alphabet <- list(1:2, -1:2, c(-2000000000L, 7L, 2000000000L), 1:40)[[sample(4, 1)]]
    series <- replicate(3, replace(sample(alphabet, n, TRUE), sample(n, rbinom(1, 3, 0.5)), NA), simplify = FALSE)
    size <- sample(c(1, 1, 2, 6), 3, TRUE) - c(0, 0, 1)
    given <- if (round %% 2) series[[3]]
    trial <- if (round %% 3 == 0) rep(1:2, each = n / 2)
    usable <- is.null(trial) | rep(seq_len(n / 2), 2) > max(size[1] + size[2] - 1, size[3])
    direct <- direct_entropy(series[[1]], series[[2]], size[1], size[2], size[3], given, usable)
    arguments <- list(series[[1]], series[[2]], size[1], size[2], size[3], given, trial = trial, symbols = 40)
    expect_equal(do.call(transfer_entropy, arguments), direct)
    expect_equal(do.call(transfer_test, c(arguments, surrogates = 2))$statistic[[1]], direct)
  }
})

test_that("edge cases have exact answers", {
  set.seed(1)
  a <- rnorm(500)
  b <- c(0, 0, a[1:498]) + rnorm(500)
  expect_identical(transfer_entropy(a, b, 2, 2, given = a), 0)
  expect_identical(transfer_entropy(a, b, 2, 7, 9, given = a), 0)
  expect_identical(transfer_entropy(a, b, 2), transfer_entropy(encode_series(a), encode_series(b), 2))
  expect_equal(mutual_information(a, a), 2)
  expect_equal(transfer_entropy(x, replace(y, 20, 9)), direct_entropy(x, replace(y, 20, 9)))
  expect_identical(transfer_entropy(a, b, target_history = 300), 0)
  expect_cits_error(transfer_entropy(x, y, delay = 20), "rows", "21 consecutive")
  expect_cits_error(transfer_entropy(x, y[-1]), "shape", "same length")
  expect_cits_error(transfer_entropy(x, rep(NA, 20)), "rows", "missing")
  expect_cits_error(causal_tensor(a, b, target_history = 20), "limit", "10,000,000")
})

test_that("bias correction and surrogates centre unrelated series on zero", {
  set.seed(1)
  runs <- replicate(150, {
    a <- ar_series(600, 0.8)
    b <- ar_series(600, 0.8)
    c(
      transfer_entropy(rnorm(3000), rnorm(3000), bias_corrected = TRUE),
      transfer_test(a, b, 1:5, surrogates = 39)$p.value
    )
  })
  expect_lt(abs(mean(runs[1, ])), 6e-4)
  expect_lt(abs(mean(runs[2, ]) - 0.5), 0.08)
  expect_lt(mean(runs[2, ] <= 0.05), 0.11)
})

test_that("a scan finds the delay, on any number of threads", {
  data <- copy_series(5000, copy_models$chain)
  scan <- function(threads) withr::with_seed(1, delay_scan(data$y, data$z, 6, threads = threads))
  expect_identical(scan(1), scan(2))
  expect_identical(which.max(scan(1)$transfer_entropy), 3L)
  expect_identical(scan(1)$p_value[3], 1 / 200)
  expect_equal(scan(1)$mutual_information[6], mutual_information(data$y, data$z, 6))
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(scan(1))), "gtable")
})

test_that("encode_series cuts as documented", {
  values <- c(5, 1, NA, 2, 9, 3, 4, 8, 7)
  expect_identical(encode_series(values), c(3L, 1L, NA, 1L, 4L, 2L, 2L, 4L, 3L))
  expect_identical(encode_series(values, 2, "equal_width"), 1L + (values > 5))
  expect_identical(encode_series(values, breaks = c(2, 7)), 1L + (values > 2) + (values > 7))
  expect_identical(encode_series(values, method = "binary"), 1L + (c(scale(values)) > 0.5))
  expect_identical(encode_series(c(rep(0, 8), 1, 2)), rep(1:2, c(8, 2)))
  table <- data.frame(trial = rep(1:3, 3), step = 1:9, values)
  expect_identical(encode_series(table), transform(table, values = encode_series(values)))
})

test_that("the Ulam ring gives the known entropies and capacities", {
  known <- rbind(
    c(0.05, 0.077, 0.108, 0.002, 0.003), c(0.1, 0.165, 0.249, 0.003, 0.004), c(0.18, 0, 0, 0, 0),
    c(0.3, 0.435, 0.605, 0.009, 0.079), c(0.5, 0.689, 0.819, 0.030, 0.072), c(0.7, 0.742, 0.866, 0.005, 0.010),
    c(0.82, 0, 0, 0, 0), c(0.9, 0.828, 0.959, 0.003, 0.005)
  )
  set.seed(1)
  for (i in seq_len(nrow(known))) {
    ring <- simulate_series("ulam", 1e4, coupling = known[i, 1])
    ring <- encode_series(as.matrix(ring), method = "equal_width")
    found <- rowMeans(vapply(seq(1, 91, by = 10), function(j) {
      tensors <- list(causal_tensor(ring[, j], ring[, j + 1]), causal_tensor(ring[, j + 1], ring[, j]))
      unlist(lapply(tensors, function(tensor) c(transfer_entropy(tensor), channel_capacity(tensor, min_count = 0))))
    }, numeric(4)))
    expect_lt(max(abs(found - known[i, -1])), 0.03, label = known[i, 1])
    if (known[i, 2] == 0) next
    best <- which.max(delay_scan(ring[, 1], ring[, 2], 20, surrogates = 0)$transfer_entropy)
    expect_identical(best, if (i == 1) 2L else 1L)
  }
})

test_that("a surrogate that ties with the data counts against it", {
  # The source has the period 3, so a shift only relabels its symbols, and every surrogate ties.
  set.seed(1)
  for (round in 1:10) {
    target <- sample(3, 30, TRUE)
    expect_identical(delay_scan(rep(1:3, 10), target, 2, surrogates = 19)$p_value, c(1, 1))
  }
})

test_that("a delay without a complete window is refused, wherever it is listed", {
  set.seed(1)
  source <- replace(sample(2, 200, TRUE), c(TRUE, FALSE), NA)
  target <- replace(sample(2, 200, TRUE), c(FALSE, TRUE), NA)
  expect_cits_error(transfer_test(source, target, 1:2, target_history = 0), "rows", "No window")
  expect_false(anyNA(delay_scan(source, target, 1, target_history = 0)$p_value))
})
