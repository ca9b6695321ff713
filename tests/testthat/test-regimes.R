# a's weight on b switches, and b's on c does not.
switching <- function(weights, n = 1500, seed = 1) {
  set.seed(seed)
  regime <- cumsum(runif(n) < 1 / 80) %% length(weights) + 1
  a <- ar_series(n, 0.5)
  b <- weights[regime] * c(0, a[-n]) + rnorm(n)
  list(x = data.frame(a, b, c = 0.3 * c(0, b[-n]) + rnorm(n)), regime = regime)
}

agreement <- function(found, regime) {
  sum(apply(table(max.col(regime_probabilities(found), "first"), regime), 1, max)) / length(regime)
}

test_that("the filter and the smoother equal the forward and backward recursions", {
  set.seed(1)
  transition <- prop.table(matrix(runif(9), 3) + diag(3), 1)
  start <- c(0.2, 0.3, 0.5)
  density <- matrix(runif(120), 40)
  starts <- seq_len(40) %in% c(1, 25)
  into <- function(t) if (starts[t]) matrix(start, 3, 3, byrow = TRUE) else transition
  predicted <- forward <- backward <- matrix(1, 40, 3)
  for (t in 1:40) {
    predicted[t, ] <- if (t == 1) start else forward[t - 1, ] %*% into(t)
    forward[t, ] <- predicted[t, ] * density[t, ]
  }
  for (t in 39:1) backward[t, ] <- into(t + 1) %*% (density[t + 1, ] * backward[t + 1, ])
  found <- run_core(
    "smooth_chain",
    regimes = 3, starts = starts, start = start, transition = transition, log_density = log(density)
  )
  expect_equal(found$likelihood, log(sum(forward[40, ])))
  expect_equal(found$predicted, c(prop.table(predicted, 1)))
  expect_equal(found$chances, c(prop.table(forward * backward, 1)))
})

test_that("two regimes are found, weigh their rows by their chances, and share the other weights", {
  case <- switching(c(0.8, -0.8))
  found <- cits_regimes(case$x, tau = 1)
  expect_length(found, 2)
  expect_gt(agreement(found, case$regime), 0.95)
  chances <- regime_probabilities(found)
  expect_equal(rowSums(chances), rep(1, 1500))
  for (k in 1:2) {
    weighted <- with(case$x, lm(b ~ shifted(a), weights = chances[, k] * (chances[, k] >= 0.05)))
    expect_equal(coef(found[[k]])["a", "b", 1], coef(weighted)[[2]], tolerance = 0.02)
    effect <- causal_effect(found[[k]], "b", "c", horizon = 1)
    expect_equal(effect$estimate[2], coef(found[[1]])["b", "c", 1], tolerance = 0.05)
  }
  expect_identical(coef(found[[1]])["b", "c", 1], coef(found[[2]])["b", "c", 1])
  expect_identical(subset(edge_differences(found), p_adjusted < 0.01)$to, "b")
  expect_output(print(found), "What switches: weight of a -> b at lag 1$")
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
  expect_identical(regime_probabilities(found[2]), chances[, 2, drop = FALSE])
  expect_identical(regime_probabilities(cits_regimes(case$x, tau = 1, threads = 1)), chances)
})

test_that("the criterion counts the regimes, and a number overrides it", {
  case <- switching(c(1, 0, -1), 3000)
  expect_length(cits_regimes(case$x, tau = 1), 3)
  expect_length(cits_regimes(case$x, 2, tau = 1), 2)
  set.seed(3)
  for (noise in list(rt(3000, 3), rexp(3000)^2, rnorm(3000) + 2 * rnorm(1000), rpois(3000, 0.2))) {
    found <- cits_regimes(matrix(noise, 1000), tau = 1)
    expect_identical(regime_probabilities(found), cbind(`regime 1` = rep(1, 1000)))
  }
})

test_that("spells of a wider spread, or of another level, are regimes", {
  regime <- switching(1:2, 1000)$regime
  noise <- matrix(rnorm(2000), 1000)
  for (case in list(list(noise * c(1, 3)[regime], "spread"), list(noise + c(0, 3)[regime], "level"))) {
    found <- cits_regimes(case[[1]])
    expect_length(found, 2)
    expect_gt(agreement(found, regime), 0.95)
    expect_identical(unique(found[[1]]$regime$switch$kind), case[[2]])
  }
})

test_that("a regime's graph keeps its shared weights when it is fitted again", {
  found <- cits_regimes(switching(c(0.8, -0.8))$x, tau = 1)
  expect_equal(update(found[[2]])$edges, found[[2]]$edges)
  again <- lapply(found, update, alpha = 0.01)
  expect_identical(coef(again[[1]])["b", "c", 1], coef(again[[2]])["b", "c", 1])
})

test_that("labels serve as regimes, even where they change at every row", {
  set.seed(4)
  x <- data.frame(shift = c("day", "night"), a = rnorm(600))
  x$b <- ifelse(x$shift == "day", 0.6, 0) * c(0, x$a[-600]) + rnorm(600)
  found <- cits_regimes(x, "shift", tau = 1)
  expect_identical(lapply(found, cross_keys), list(day = "a b 1", night = character()))
  direct <- lm(b ~ shifted(a), x, subset = shift == "day")
  expect_equal(coef(found$day)["a", "b", 1], coef(direct)[[2]], tolerance = 0.05)
  expect_identical(regime_probabilities(found)[, "day"], as.double(x$shift == "day"))
})

test_that("regimes are found in counts with trials and gaps, on the user's rows", {
  case <- switching(c(1, 0))
  x <- data.frame(a = rpois(1500, 2))
  x$b <- rpois(1500, ifelse(case$regime == 1, 0.2 + c(0, x$a[-1500]), 2.2))
  x$b[sample(1500, 75)] <- NA
  rows <- sample(1500)
  found <- quietly(cits_regimes(x[rows, ], tau = 1, time = rows, trial = (rows - 1) %/% 300))
  expect_gt(agreement(found, case$regime[rows]), 0.85)
})

test_that("bad input is refused", {
  x <- chain_series(200)
  expect_error(cits_regimes(x, 0), class = "cits_error_argument")
  expect_error(cits_regimes(x, rep(1:20, 10), tau = 1), class = "cits_error_limit")
  expect_error(cits_regimes(x[1:30, ], tau = 1), class = "cits_error_rows")
  expect_error(regime_probabilities(cits_by(x, rep(1:2, each = 100), tau = 1)), class = "cits_error_argument")
})

test_that("a stand-in's switch leaves, though an earlier target drops one in the same turn", {
  set.seed(6)
  is_on <- rep(0:1, each = 50, length.out = 600)
  x <- data.frame(a = rnorm(600), b = rnorm(600))
  x$m <- (x$a + x$b) / 1.4 + 0.6 * rnorm(600)
  for (name in c("u", "v", "w")) x[[name]] <- is_on * (delayed(x$a) + runif(1, 0.5, 1) * delayed(x$b)) + rnorm(600)
  labels <- letters[is_on + 1]
  found <- cits_regimes(x, labels, tau = 1, test = "fisher_z", concurrent = FALSE, hidden = 0, nuisance = "none")
  switches <- found[[1]]$regime$switch
  expect_identical(switches$from[switches$to == "w"], c("a", "b"))
})
