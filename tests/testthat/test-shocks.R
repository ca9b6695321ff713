# Each variable of a chain follows the shock of the one before it.
news_series <- function(rows = 2000, count = 6) {
  shocks <- matrix(rnorm(rows * count), rows, dimnames = list(NULL, letters[seq_len(count)]))
  shocks + 0.7 * cbind(0, rbind(0, shocks[-rows, -count]))
}
news_edges <- paste(letters[1:5], letters[2:6], 1)

test_that("a source that acts by its shock is one edge, whose effect ends there", {
  set.seed(1)
  fit <- cits(news_series(), 3, "fisher_z", alpha = 0.01)
  expect_identical(cross_keys(fit), news_edges)
  expect_near(subset(as.data.frame(fit), from != to)$weight, 0.7, 0.08)
  expect_near(causal_effect(fit, "a", "c", 2)$estimate, 0, 0.08)
  expect_near(apply(residuals(fit), 2, sd, na.rm = TRUE), 1, 0.05)
  drawn <- simulate(fit, seed = 1, n = 20000)
  expect_near(cor(drawn$d, delayed(drawn$c)), 0.47, 0.04)
  expect_output(print(fit), "c (shock)", fixed = TRUE)
})

test_that("reading shocks ignores units and the columns' order", {
  set.seed(2)
  x <- news_series()
  usual <- candidate(cits(x, 2), "c", "d")
  x[, "d"] <- 1000 * x[, "d"]
  moved <- candidate(cits(x[, 6:1], 2), "c", "d")
  expect_equal(moved$statistic, usual$statistic, tolerance = 1e-6)
  expect_equal(moved$weight, 1000 * usual$weight, tolerance = 1e-4)
})

test_that("two children of one shock get no edge between them", {
  set.seed(1)
  root <- rnorm(2000)
  child <- function(lag) rnorm(2000) + 0.8 * delayed(root, lag)
  x <- cbind(news_series(), root, early = child(1), late = child(2))
  expect_setequal(cross_keys(cits(x, 2, alpha = 0.01)), c(news_edges, "root early 1", "root late 2"))
})

test_that("a shortcut that cancels a path in part stays an edge", {
  weights <- array(0, c(3, 3, 2))
  weights[cbind(c(1, 2, 1), c(2, 3, 3), c(1, 1, 2))] <- c(0.8, 0.8, -0.2)
  set.seed(1)
  expect_identical(cross_keys(cits(var_series(2000, weights), 2, alpha = 0.01)), c("a b 1", "a c 2", "b c 1"))
})
