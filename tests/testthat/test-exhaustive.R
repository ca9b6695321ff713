# Algorithm 2, written directly: each candidate's weakest statistic over every subset.
direct_search <- function(x, tau) {
  p <- ncol(x)
  width <- 2 * tau + 1
  windows <- embed(x, width)[seq(1, nrow(x) - width + 1, by = width), ]
  covariance <- cov(windows[complete.cases(windows), ])
  count <- sum(complete.cases(windows))
  grid <- expand.grid(lag = seq_len(tau), to = seq_len(p), from = seq_len(p))
  grid$weakest <- mapply(function(from, to, lag) {
    pair <- c(from + p * lag, to)
    others <- setdiff(seq_len(p * width), pair)
    min(vapply(seq_len(2^length(others)) - 1, function(bits) {
      given <- others[as.logical(intToBits(bits))[seq_along(others)]]
      precision <- solve(covariance[c(pair, given), c(pair, given)])
      sqrt(count - length(given) - 3) * abs(atanh(cov2cor(precision)[1, 2]))
    }, 0))
  }, grid$from, grid$to, grid$lag)
  grid$key <- paste(letters[grid$from], letters[grid$to], grid$lag)
  grid
}

test_that("the exhaustive search equals a direct version, edge for edge", {
  set.seed(1)
  for (size in list(c(3, 1), c(3, 1), c(3, 1), c(2, 2), c(2, 2), c(1, 3))) {
    cells <- size[1]^2 * size[2]
    x <- as.matrix(var_series(400, array(runif(cells, -0.4, 0.4) / sqrt(size[2]), size[c(1, 1, 2)])))
    x[sample(length(x), 3)] <- NA
    colnames(x) <- letters[seq_len(size[1])]
    direct <- direct_search(x, size[2])
    for (alpha in c(0.01, 0.2)) {
      fit <- cits(x, size[2], search = "exhaustive", alpha = alpha)
      kept <- direct[direct$weakest > qnorm(1 - alpha / 2), ]
      expect_identical(edge_keys(fit), sort(kept$key))
      expect_equal(abs(as.data.frame(fit)$statistic), kept$weakest)
    }
    fit <- cits(x, size[2], search = "exhaustive", threshold = 1.5)
    expect_identical(edge_keys(fit), sort(direct$key[direct$weakest > 1.5]))
  }
})

test_that("a separating set reproduces its p-value", {
  x <- chain_series()[, 1:3]
  fit <- cits(x, 2, search = "exhaustive")
  expect_identical(nobs(fit), 120L)
  set <- separating_set(fit, "a", "b", 2)
  windows <- embed(x, 5)[seq(1, 596, by = 5), ]
  given <- windows[, match(set$variable, letters) + 3 * set$lag, drop = FALSE]
  expect_equal(attr(set, "p_value"), 2 * pnorm(-abs(fisher_reference(windows[, 7], windows[, 2], given))))
  expect_gt(attr(set, "p_value"), 0.05)
})

test_that("the exhaustive search refuses too much work or too little data", {
  set.seed(1)
  x <- matrix(rnorm(1200), 100)
  expect_cits_error(cits(x, 1, search = "exhaustive"), "limit", "2\\^34.*limit is 2\\^28")
  expect_cits_error(cits(x[1:30, 1:4], 1, search = "exhaustive"), "rows", "42 rows")
  x[1:95, 2] <- NA
  expect_cits_error(cits(x[, 1:3], 1, search = "exhaustive"), "rows", "V2")
})
