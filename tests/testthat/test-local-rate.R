# Adjusts the p-values of one lag among 30 variables. The first cross candidates have these mean scores.
adjust_scores <- function(means, method) {
  p <- array(2 * pnorm(-abs(rnorm(900))), c(30, 1, 30))
  cross <- which(diag(30) == 0)
  p[cross] <- 2 * pnorm(-abs(rnorm(870) + c(means, numeric(870 - length(means)))))
  sapply(method, function(name) adjusted_p(list(p_value = p, lags = 1L, targets = 1:30), name)[cross])
}

test_that("the default lies between Benjamini and Hochberg's rule and Bonferroni's", {
  set.seed(1)
  for (mean in c(0, 3, 10)) {
    adjusted <- adjust_scores(rep(mean, 40), c("BH", "local", "bonferroni"))
    expect_true(all(adjusted[, "BH"] <= adjusted[, "local"] & adjusted[, "local"] <= adjusted[, "bonferroni"]))
  }
})

test_that("it drops the false edges beside clear ones, and keeps weak edges among weak ones", {
  set.seed(1)
  errors <- function(mean) {
    rowSums(replicate(30, colSums((adjust_scores(rep(mean, 40), c("BH", "local")) <= 0.05) != (1:870 <= 40))))
  }
  clear <- errors(10)
  expect_lt(clear[["local"]], clear[["BH"]] / 4)
  weak <- errors(3.5)
  expect_lt(weak[["local"]], 1.05 * weak[["BH"]])
})

test_that("the edges that the local rate lets pass last are false about a third of the time", {
  set.seed(1)
  is_edge <- runif(400^2) < 0.1
  p <- array(2 * pnorm(-abs(rnorm(400^2) + is_edge * rlnorm(400^2, log(4.7), 0.35))), c(400, 1, 400))
  adjusted <- adjusted_p(list(p_value = p, lags = 1L, targets = 1:400), "local")
  expect_near(mean(!is_edge[adjusted > 0.04 & adjusted <= 0.05]), 7 * 0.045, 0.1)
})

test_that("a candidate is an edge exactly where its adjusted p-value passes, at any level", {
  set.seed(1)
  x <- simulate_series("random_var", 300, variables = 15, tau = 2)
  for (alpha in c(0.001, 0.05, 0.3)) {
    all <- as.data.frame(fit <- cits(x, 2, alpha = alpha), all = TRUE)
    lagged <- all[all$lag > 0, ]
    expect_identical(lagged$status == "edge", lagged$p_adjusted <= alpha)
    expect_equal(lagged$p_adjusted[lagged$status == "edge"], with(fit$edges, p_adjusted[lag > 0]))
  }
})

test_that("self edges have no say in the local rates", {
  set.seed(1)
  p <- array(sample(c(runif(80), 10^-runif(20, 2, 8))), c(10, 1, 10))
  own <- which(diag(10) == 1)
  cross <- function(p) adjusted_p(list(p_value = p, lags = 1L, targets = 1:10), "local")[-own]

expect_equal(cross(replace(p, own, 1e-9)), cross(replace(p, own, 0.5)))
})
