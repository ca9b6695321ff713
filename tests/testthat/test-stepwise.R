test_that("the default search finds a chain and its order", {
  x <- chain_series()
  expect_silent(fit <- cits(x))
  expect_identical(cross_keys(fit), chain_edges)
  expect_identical(c(fit$tau, nobs(fit), nobs(cits(x, tau = 2))), c(2L, 597L, 598L))
  expect_message(cits(x[, 1:3], search = "exhaustive"), "tau = 2", class = "cits_message_tau")
  expect_identical(select_tau(x)$evidence$edges[1:4], c(5L, 1L, 0L, 0L))
})

test_that("select_tau sees one deep edge among many variables", {
  set.seed(1)
  x <- matrix(rnorm(40000), 1000)
  x[8:1000, 2] <- x[8:1000, 2] + 0.3 * x[1:993, 1]
  expect_identical(select_tau(x)$tau, 7L)
  expect_output(print(select_tau(x[, 3:9], max_tau = 3)), "Chosen tau: 1")
})

test_that("weights are near lm's, or for the paper's search equal, with gaps, trials and covariates", {
  x <- chain_series(seed = 2) * rep(c(1, 1e3, 1e-2, 5), each = 600)
  x[c(17, 300), "b"] <- NA
  outside <- rnorm(600)
  trial <- rep(1:3, each = 200)
  lagged <- function(values, lag) shifted(values, lag, trial)
  for (search in c("stepwise", "exhaustive")) {
    edges <- as.data.frame(cits(x[, 1:3], 2, search = search, trial = trial, covariates = outside))
    expect_setequal(edges$to, c("a", "b", "c"))
    for (own in split(edges, edges$to)) {
      parents <- mapply(function(from, lag) lagged(x[, from], lag), own$from, own$lag)
      model <- lm(x[, own$to[1]] ~ parents + sapply(0:2, lagged, values = outside))
      direct <- coef(summary(model))[1 + seq_len(nrow(own)), , drop = FALSE]
      expect_near((own$weight - direct[, 1]) / direct[, 2], 0, if (search == "stepwise") 1.5 else 1e-7)
    }
  }
})

test_that("a rejected candidate has a shrunk estimate, and Fisher's z given its separating set", {
  x <- chain_series(seed = 3)
  fit <- cits(x, 2, "fisher_z", trial = rep(1:2, each = 300), concurrent = FALSE, nuisance = "none")
  weak <- subset(as.data.frame(fit, all = TRUE), p_value > 0.1 & from != to)
  expect_gt(nrow(weak), 10)
  direct <- vapply(seq_len(nrow(weak)), function(i) {
    set <- separating_set(fit, weak$from[i], weak$to[i], weak$lag[i])
    variables <- c(weak$from[i], weak$to[i], set$variable)
    table <- mapply(function(name, lag) shifted(x[, name], lag), variables, c(weak$lag[i], 0, set$lag))
    table <- table[rep(1:300, 2) > 2, ]
    c(fisher_reference(table[, 1], table[, 2], table[, -(1:2), drop = FALSE]), coef(lm(table[, 2] ~ table[, -2]))[[2]])
  }, c(0, 0))
  expect_gt(cor(weak$weight, direct[2, ]), 0.6)
  expect_lt(sum(weak$weight^2), sum(direct[2, ]^2) / 2)
  # The source's shock has a small share of each test.
  expect_gt(cor(weak$statistic, direct[1, ]), 0.95)
})

test_that("cross and self edges are adjusted as two families", {
  for (adjust in c("BH", "BY", "holm", "hochberg", "bonferroni", "none")) {
    fit <- cits(chain_series(200), 2, adjust = adjust, concurrent = FALSE)
    all <- as.data.frame(fit, all = TRUE)
    expect_equal(all$p_adjusted, ave(all$p_value, all$from == all$to, FUN = function(p) p.adjust(p, adjust)))
    expect_equal(all[all$p_adjusted <= 0.05, names(all) != "status"], as.data.frame(fit), ignore_attr = TRUE)
    expect_equal(all$p_value, 2 * pnorm(-abs(all$statistic)))
  }
  all <- as.data.frame(cits(chain_series(200), 2, threshold = 6), all = TRUE)
  expect_identical(all$status == "edge", abs(all$statistic) > 6)
})

test_that("a same-step pair joins the cross edges' family with a quarter of the weight", {
  cross <- subset(as.data.frame(cits(chain_series(200), 2, adjust = "BH"), all = TRUE), from != to)
  expect_equal(sum(cross$lag == 0), choose(4, 2))
  weight <- ifelse(cross$lag == 0, 1 / 4, 1)
  expect_equal(cross$p_adjusted, pmax(p.adjust(pmin(cross$p_value * mean(weight) / weight, 1), "BH"), cross$p_value))
})

test_that("p-values do not depend on alpha", {
  x <- chain_series(120)
  for (test in c("fisher_z", "hsic")) {
    fits <- lapply(c(1e-9, 0.05, 0.6), function(alpha) cits(x, 2, test, alpha))
    expect_identical(fits[[1]]$candidates$p_value, fits[[2]]$candidates$p_value)
    expect_identical(fits[[3]]$candidates$p_value, fits[[2]]$candidates$p_value)
    expect_gt(nrow(fits[[3]]$edges), nrow(fits[[1]]$edges))
  }
})

test_that("a target that follows the changes of a slow source is found", {
  set.seed(1)
  a <- ar_series(400, 0.98)
  b <- 0.5 * c(0, 0, diff(a)[1:398]) + rnorm(400)
  fit <- cits(cbind(a, b, c = rnorm(400)), 2)
  expect_true("a b 1" %in% cross_keys(fit))
  expect_near(causal_effect(fit, "a", "b", 3)$estimate, c(0, 0.5, 0, 0), 0.12)
})

test_that("covariates remove a measured common cause", {
  set.seed(1)
  drive <- rnorm(502)
  x <- data.frame(a = drive[2:501] + rnorm(500), b = drive[1:500] + rnorm(500), drive = drive[2:501])
  expect_identical(cross_keys(cits(x[1:2], 1, alpha = 0.002)), "a b 1")
  expect_length(cross_keys(cits(x, 1, covariates = "drive")), 0)
  expect_length(cross_keys(cits(x[1:2], 1, search = "exhaustive", covariates = x[3])), 0)
  x$drive <- cut(x$drive, 30)
  expect_length(cross_keys(cits(x, 1, covariates = "drive")), 0)
})

test_that("targets, forbidden and required steer both searches", {
  x <- chain_series(1500)[, 1:3]
  for (search in c("stepwise", "exhaustive")) {
    run <- function(...) cits(x, 2, search = search, alpha = 0.01, ...)
    expect_identical(edge_keys(run(targets = "c")), c("b c 2", "c c 1"))
    fit <- run(forbidden = data.frame(from = "a", to = "b"))
    expect_identical(cross_keys(fit), "b c 2")
    expect_identical(sum(as.data.frame(fit, all = TRUE)$status == "forbidden"), 2L + (search == "stepwise"))
    expect_identical(cross_keys(run(required = data.frame(from = "c", to = "a", lag = 2))), c(chain_edges, "c a 2"))
    expect_identical(sum(startsWith(cross_keys(run(required = c("c", "a"))), "c a")), 1L)
  }
  expect_cits_error(cits(x, 2, required = c("a", "b"), forbidden = c("a", "b")), "argument", "both")
  expect_cits_error(cits(x, 1, required = data.frame(from = "a", to = "b", lag = 3)), "argument", "lag 3")
  expect_cits_error(cits(x, 1, targets = "q"), "argument", "q")
})

test_that("bad arguments are named", {
  x <- chain_series(100)
  bad <- list(tau = 0, tau = 1.5, alpha = 1, test = "t", search = NA, adjust = "x", threads = 0, threshold = -1)
  for (i in seq_along(bad)) expect_cits_error(do.call(cits, c(list(x), bad[i])), "argument", names(bad)[i])
})

test_that("a target that follows a slow source's change over several steps is found", {
  found <- vapply(1:10, function(seed) {
    set.seed(seed)
    a <- cumsum(rnorm(300))
    change <- c(0, 0, 0, 0, diff(a, 3)[-297])
    all(c("a b 1", "a b 4") %in% cross_keys(cits(cbind(a, b = cumsum(0.2 * change + rnorm(300))), 4, "fisher_z")))
  }, NA)
  expect_gte(sum(found), 6)
})
