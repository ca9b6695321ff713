test_that("G-squared equals a log-linear model's on dense tables", {
  set.seed(1)
  z <- sample(3, 3000, TRUE)
  x <- factor(letters[(z + rbinom(3000, 3, 0.5)) %% 3 + 1])
  y <- runif(3000) < 0.3 + 0.1 * z + 0.05 * (x == "a")
  model <- loglin(table(x, y, z), list(c(1, 3), c(2, 3)), print = FALSE)
  result <- ci_test(x, y, z, test = "g2")
  expect_equal(unname(result$statistic), model$lrt)
  expect_equal(unname(result$parameter), model$df)
  expect_equal(result$p.value, pchisq(model$lrt, model$df, lower.tail = FALSE))
  far <- ci_test(x, replace(x, 1:2200, "a"), test = "g2")
  expect_equal(log(far$p.value), pchisq(far$statistic, far$parameter, lower.tail = FALSE, log.p = TRUE)[[1]])
})

test_that("a sparse table's degrees of freedom are its mean under shuffling", {
  x <- c(1, 1, 2, 2, 2, 3)
  y <- c(1, 1, 1, 2, 2, 2)
  shuffles <- apply(combn(6, 3), 2, function(first) loglin(table(x, 1:6 %in% first), list(1, 2), print = FALSE)$lrt)
  expect_equal(unname(ci_test(x, y, test = "g2")$parameter), mean(shuffles))

  set.seed(1)
  p <- replicate(300, {
    symbols <- matrix(sample(3, 1500, TRUE), 300)
    ci_test(symbols[, 1], symbols[, 2], symbols[, 3:5], test = "g2")$p.value
  })
  expect_lt(mean(p < 0.05), 0.08)
  expect_lt(abs(mean(p) - 0.5), 0.06)
})

test_that("cits finds a chain of categories, as factors, words or codes", {
  set.seed(1)
  follow <- function(source, lag) ifelse(runif(900) < 0.5, c(1:lag, head(source, -lag)) %% 3 + 1, sample(3, 900, TRUE))
  a <- sample(3, 900, TRUE)
  b <- follow(a, 1)
  codes <- data.frame(a, b, c = follow(b, 2))
  words <- as.data.frame(lapply(codes, function(code) c("calm", "rain", "wind")[code]))
  fit <- suppressMessages(cits(words, test = "g2", alpha = 0.01))
  expect_identical(edge_keys(fit), chain_edges)
  expect_true(all(is.na(as.data.frame(fit)$weight)))
  expect_identical(cits(as.data.frame(lapply(words, factor)), NULL, "g2", 0.01), fit)
  tested <- c("from", "to", "lag", "statistic", "p_value", "p_adjusted")
  expect_equal(as.data.frame(cits(codes, NULL, "g2", 0.01))[tested], as.data.frame(fit)[tested], tolerance = 0.05)
  expect_identical(cross_keys(cits(words[1:2], 1, "g2", search = "exhaustive")), "a b 1")
  expect_cits_error(cits(chain_series(), 1, "g2"), "column", "distinct values")
})

test_that("the nuisance terms serve G-squared too", {
  kinds <- list(
    hidden = function(n) ar_series(n, 0.97) + 3 * rnorm(n) > 0, rare = function(n) runif(n) < 0.02,
    trend = function(n) runif(n) < seq_len(n) / n
  )
  for (kind in names(kinds)) {
    expect_lte(alarm_rate(function() replicate(6, kinds[[kind]](800)), tau = 1, test = "g2"), 0.2, label = kind)
  }
})
