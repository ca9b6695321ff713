# `count` settled units of `rows` rows, in which a acts on b. `baselines` has a row per unit.
unit_panel <- function(count, rows, memory = 0.5, effect = 0.3,
                       baselines = 2 * (rnorm(count) + matrix(rnorm(3 * count), count)), burn_in = 100) {
  state <- matrix(rnorm(3 * count), count) - (burn_in == 0) * baselines
  values <- array(0, c(rows, count, 3))
  for (step in seq_len(burn_in + rows)) {
    if (step > burn_in) values[step - burn_in, , ] <- state + baselines
    state <- memory * state + cbind(0, effect * state[, 1], 0) + rnorm(3 * count)
  }
  data.frame(id = rep(seq_len(count), each = rows), a = c(values[, , 1]), b = c(values[, , 2]), c = c(values[, , 3]))
}
cross_pairs <- function(fit) with(subset(as.data.frame(fit), from != to), unique(paste(from, to)))
a_on_b <- function(table) subset(as.data.frame(table), from == "a" & to == "b" & lag == 1)
lagged <- function(x) {
  x[c("a1", "b1")] <- lapply(x[c("a", "b")], function(v) replace(c(NA, head(v, -1)), !duplicated(x$id), NA))
  stats::na.omit(x)
}

test_that("persistent short trials give the weights without Nickell's bias, however they start", {
  set.seed(1)
  for (x in list(unit_panel(600, 5, 0.8), unit_panel(600, 6, burn_in = 0))) {
    fit <- cits(x, 1, trial = "id")
    expect_identical(cross_pairs(fit), "a b")
    expect_equal(a_on_b(fit)$weight, 0.3, tolerance = 0.2)
    within <- lm(I(b - ave(b, id)) ~ I(b1 - ave(b1, id)) + I(a1 - ave(a1, id)), lagged(x))
    expect_gt(coef(fit, 1)["b", "b"] - coef(within)[[2]], 0.1)
  }
  expect_equal(unname(diag(coef(fit, 1))), rep(0.5, 3), tolerance = 0.1)
})

test_that("tests between unrelated panel variables keep their level", {
  set.seed(2)
  p <- unlist(replicate(30, simplify = FALSE, {
    with(as.data.frame(cits(unit_panel(100, 8, 0.7, 0), 1, trial = "id"), all = TRUE), p_value[from != to])
  }))
  expect_lt(mean(p < 0.05), 0.09)
})

test_that("a panel agrees with nlme's random intercept and autoregressive errors", {
  skip_if_not_installed("nlme")
  set.seed(3)
  x <- unit_panel(150, 8, 0.6, 0)
  reference <- nlme::lme(c ~ 1, x, ~ 1 | id, nlme::corAR1(), method = "ML")
  fit <- cits(x[c("id", "c")], 1, trial = "id")
  expect_equal(coef(fit, 1)[1], coef(reference$modelStruct$corStruct, FALSE)[[1]], tolerance = 0.05)
  expect_equal(between_subjects(fit)$covariance[1], nlme::getVarCov(reference)[1], tolerance = 0.05)
})

test_that("trials without baselines are pooled, and unequal ones with gaps keep their edge", {
  set.seed(40)
  expect_false(cits(unit_panel(200, 10, baselines = 0), 1, trial = "id")$model$is_panel)
  x <- unit_panel(120, 15)
  x$b[sample(nrow(x), 150)] <- NA
  fit <- cits(x[sequence(rep(15, 120)) <= rep(sample(2:15, 120, TRUE), each = 15), ], 1, trial = "id")
  expect_identical(cross_pairs(fit), "a b")
})

test_that("a trait among the variables leaves the others their baselines", {
  set.seed(15)
  expect_identical(cross_pairs(quietly(cits(transform(unit_panel(60, 12), d = ave(a, id)), 1, trial = "id"))), "a b")
})

test_that("shocks of a date are absorbed where units start at different dates", {
  set.seed(5)
  x <- unit_panel(60, 20)
  x$year <- 1980 + sequence(rep(20, 60)) + rep(sample(0:12, 60, TRUE), each = 20)
  shared <- cumsum(rnorm(40))
  x[c("a", "c")] <- x[c("a", "c")] + cbind(shared[x$year - 1979], shared[x$year - 1980])
  fit <- cits(x, 1, trial = "id", time = "year")
  expect_true("shared date" %in% names(fit$model$groups))
  expect_identical(cross_pairs(fit), "a b")
  expect_equal(sd(residuals(fit)[, "c"], na.rm = TRUE), 1, tolerance = 0.1)
  expect_true(all(is.finite(predict(fit, horizon = 2)$estimate)))
})

test_that("a source that all units share keeps its effect", {
  set.seed(6)
  shared <- rnorm(31)
  x <- transform(unit_panel(40, 30, effect = 0), a = shared[-1] + rep(rnorm(40), each = 30))
  x$b <- x$b + 0.5 * shared[-31]
  expect_true("a b" %in% cross_pairs(cits(x, 1, trial = "id")))
})

test_that("a hidden driver is found in short trials", {
  set.seed(7)
  driver <- c(stats::filter(rnorm(4000), 0.9, "recursive"))
  x <- replicate(7, c(stats::filter(rnorm(4000), 0.5, "recursive")) + runif(1, 0.5, 1) * driver)
  fit <- cits(x, 2, trial = rep(1:400, each = 10))
  expect_length(driver_names(fit), 1)
  expect_length(cross_pairs(fit), 0)
})

test_that("three trials that disagree show no mean effect", {
  set.seed(8)
  fit <- cits(unit_panel(3, 500, effect = c(0.5, 0.4, -0.3)), 1, "fisher_z", trial = "id")
  expect_length(cross_pairs(fit), 0)
  expect_lt(causal_effect(fit, "a", "b", 1)$conf_low[2], 0)
})

test_that("subjects' weights agree with nlme's, under the user's labels", {
  skip_if_not_installed("nlme")
  set.seed(9)
  x <- transform(unit_panel(25, 120, 0.3, rnorm(25, 0.4, 0.15)), id = paste0("s", 26 - id))
  found <- a_on_b(subject_effects(cits(x, 1, trial = "id")))
  expect_identical(found$trial, unique(x$id))
  reference <- nlme::lme(b ~ factor(id) + a1 + b1, lagged(x), list(id = nlme::pdDiag(~ 0 + a1 + b1)))
  expect_equal(found$estimate - found$weight, nlme::ranef(reference)[found$trial, "a1"], tolerance = 0.03)
  expect_equal(found$spread[1], sqrt(nlme::getVarCov(reference)[1, 1]), tolerance = 0.01)
  expect_equal(found$estimate, coef(reference)[found$trial, "a1"], tolerance = 0.05)
})

test_that("the baselines' network is theirs, and not that of the trials' means", {
  set.seed(10)
  baselines <- outer(rnorm(1000), c(1, 0, 1)) + rnorm(3000)
  x <- unit_panel(1000, 8, effect = 0.6, baselines = baselines)
  expect_lt(cor.test(rowsum(x$a, x$id), rowsum(x$b, x$id))$p.value, 1e-3)
  between <- between_subjects(cits(x, 1, trial = "id"), 0.01)
  expect_setequal(cross_pairs(between), c("a c", "c a"))
  expect_false(any(between$edges$directed))
  expect_equal(between$edges$weight, c(0.5, 0.5), tolerance = 0.2)
  expect_identical(nlevels(ggplot2::ggplot_build(ggplot2::autoplot(between))$layout$layout$group), 3L)
})

test_that("too few trials are refused", {
  set.seed(11)
  expect_error(subject_effects(cits(unit_panel(2, 50), 1, trial = "id")), "at least 3", class = "cits_error")
  expect_error(between_subjects(cits(unit_panel(5, 50), 1, trial = "id")), "at least 6", class = "cits_error")
  expect_error(subject_effects(granger_graph(unit_panel(1, 50)[-1])), class = "cits_error")
})

test_that("a group graph's effects follow its mean weights", {
  set.seed(12)
  group <- group_graph(cits_by(unit_panel(20, 100, effect = rnorm(20, 0.4, 0.1)), "id", tau = 1, concurrent = FALSE))
  weights <- coef(group, 1)
  effect <- causal_effect(group, "a", "b", 2)
  expect_equal(effect$estimate, c(0, weights["a", "b"], (weights %*% weights)["a", "b"]), tolerance = 0.02)
  expect_equal(effect$std_error[2], a_on_b(group)$std_error)
  expect_error(predict(group), class = "cits_error")
})

test_that("groups are tested on a pair's sum over its lags", {
  set.seed(13)
  subject <- function(effect) {
    a <- rnorm(203)
    data.frame(a = a[-(1:3)], b = rnorm(200) + effect * rowSums(embed(a, 4)[, -1]))
  }
  fits <- cits_by(lapply(rep(c(0, 0.12), each = 10), subject), "trial", tau = 3)
  by_lag <- subset(edge_differences(fits, rep(1:2, each = 10)), from == "a" & to == "b" & lag > 0)
  differences <- edge_differences(fits, rep(1:2, each = 10), rolled = TRUE)
  summed <- subset(differences, from == "a" & to == "b" & is.na(lag))
  expect_equal(summed$difference, sum(by_lag$difference), tolerance = 0.01)
  expect_lt(summed$p_value, min(by_lag$p_value))
  expect_no_error(ggplot2::ggplot_build(ggplot2::autoplot(differences)))
  pairs <- as.data.frame(group_graph(fits[11:20]), rolled = TRUE)
  expect_lt(subset(pairs, from == "a" & to == "b")$p_value, 0.001)
})

test_that("windows slide within the trial", {
  set.seed(14)
  a <- matrix(rnorm(1200), 30)
  x <- data.frame(id = c(col(a)), a = c(a), b = rnorm(1200) + c(0.6 * (row(a) > 15) * rbind(0, a[-30, ])))
  fits <- cits_rolling(x, 10, 5, tau = 1, trial = "id", within_trial = TRUE)
  expect_equal(attr(fits, "windows")$end, seq(10, 30, 5))
  expect_identical(lapply(unname(as.list(fits))[c(1, 5)], cross_pairs), list(character(), "a b"))
  expect_identical(fits[[5]]$edges, cits(x[row(a) > 20, ], 1, trial = "id")$edges)
  expect_error(group_graph(fits), "overlap", class = "cits_error")
  expect_error(cits_rolling(x, 31, tau = 1, trial = "id", within_trial = TRUE), "of a trial", class = "cits_error")
})

test_that("the baselines of long trials do not pass for a memory that never fades", {
  set.seed(1)
  for (memory in c(0.5, 0.95)) {
    x <- unit_panel(20, 100, memory, 0.1, baselines = matrix(rnorm(60, sd = 5), 20))
    fit <- cits(x, 2, trial = "id")
    expect_true(fit$model$is_panel)
    expect_equal(a_on_b(fit)$weight, 0.1, tolerance = 0.3)
    expect_equal(coef(fit, 1)["c", "c"], memory, tolerance = 0.06)
  }
})

test_that("one long trial does not outweigh the others where the weights differ", {
  set.seed(1)
  rows <- c(2000, rep(100, 11))
  stacked <- function(effects) {
    do.call(rbind, Map(function(n, b, i) transform(unit_panel(1, n, effect = b), id = i), rows, effects, 1:12))
  }
  weight <- function(fit) a_on_b(as.data.frame(fit, all = TRUE))$weight
  effects <- c(0.9, rnorm(11, 0.3, 0.05))
  varying <- cits(stacked(effects), 1, trial = "id")
  expect_equal(weight(varying), mean(effects), tolerance = 0.2)
  expect_output(print(varying), "long trials count less")
  expect_null(cits(stacked(rep(0.3, 12)), 1, trial = "id")$model$weighs_trials)
})
