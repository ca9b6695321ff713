test_that("Fisher's z follows its formula at every length", {
  set.seed(1)
  for (n in c(9, 16, 513, 1031)) {
    for (k in c(0, 1, 5)) {
      z <- matrix(rnorm(n * k), n)
      x <- rowSums(z) + rexp(n)
      y <- 0.2 * x + rnorm(n)
      result <- ci_test(x, y, if (k > 0) z)
      expect_equal(unname(result$statistic), fisher_reference(x, y, z))
      expect_equal(result$p.value, 2 * pnorm(-abs(fisher_reference(x, y, z))))
    }
  }
  expect_s3_class(result, "htest")
})

test_that("ci_test drops incomplete rows and redundant conditions, and flags the impossible", {
  x <- chain_series(100)
  expected <- ci_test(x[-1, 1], x[-1, 2], x[-1, 3])$p.value
  expect_equal(ci_test(replace(x[, 1], 1, NA), x[, 2], data.frame(x[, 3], 2 * x[, 3], 1))$p.value, expected)
  expect_warning(result <- ci_test(x[, 1], x[, 2], x[, 1]), class = "cits_warning_untestable")
  expect_identical(result$p.value, NA_real_)
  expect_cits_error(ci_test(1:5, 1:6), "shape", "same length")
  expect_cits_error(ci_test(x[, 1], replace(x[, 2], 3, Inf)), "infinite", "y .*row 3")
})

test_that("permutations keep categories as categories", {
  set.seed(1)
  p <- replicate(80, {
    z <- rnorm(90)
    x <- factor(letters[1 + (z + rnorm(90) > 0) + 2 * rbinom(90, 1, 0.5)])
    ci_test(x, z + rnorm(90), z, "hsic", permutations = 9)$p.value
  })
  # Under the null it is uniform on 0.1, 0.2, ..., 1.
  expect_lt(abs(mean(p) - 0.55), 0.1)
  coin <- rbinom(40, 1, 0.5)
  same_counts <- function(x, y, z) {
    expect_equal(sort(x), sort(coin))
    0.5
  }
  ci_test(coin, rnorm(40), rnorm(40), same_counts, permutations = 2)
})
