# Each variable has an own lag, and loads on the columns of `courses`.
driven_series <- function(courses, loadings) {
  shocks <- courses %*% loadings + rnorm(nrow(courses) * ncol(loadings))
  `colnames<-`(apply(shocks, 2, with_memory, 0.3), letters[seq_len(ncol(loadings))])
}

# The covariance form of Kalman's filter, then Rauch, Tung and Striebel's smoother, on the state (h[t], h[t - 1]).
direct_courses <- function(drivers, shocks) {
  k <- ncol(drivers$courses)
  step <- rbind(cbind(drivers$transition, 0 * diag(k)), cbind(diag(k), 0 * diag(k)))
  loadings <- matrix(drivers$loadings[, , 1:2], ncol = 2 * k)
  state <- list(mean = numeric(2 * k), variance = diag(2 * k))
  predicted <- filtered <- list()
  for (t in seq_len(nrow(shocks))) {
    state$mean <- step %*% state$mean
    state$variance <- step %*% state$variance %*% t(step) + kronecker(diag(1:0), drivers$innovation)
    predicted[[t]] <- state
    for (j in which(!is.na(shocks[t, ]))) {
      shared <- state$variance %*% loadings[j, ]
      gain <- shared / (sum(loadings[j, ] * shared) + drivers$noise[j])
      state$mean <- state$mean + gain * (shocks[t, j] - sum(loadings[j, ] * state$mean))
      state$variance <- state$variance - gain %*% t(shared)
    }
    filtered[[t]] <- state
  }
  smoothed <- matrix(state$mean, nrow(shocks), 2 * k, byrow = TRUE)
  for (t in rev(seq_len(nrow(shocks) - 1))) {
    news <- solve(predicted[[t + 1]]$variance, smoothed[t + 1, ] - predicted[[t + 1]]$mean)
    smoothed[t, ] <- filtered[[t]]$mean + filtered[[t]]$variance %*% t(step) %*% news
  }
  smoothed[, seq_len(k), drop = FALSE]
}

test_that("a hidden driver takes the place of the edges that it would make", {
  set.seed(1)
  course <- ar_series(1500, 0.8)
  x <- driven_series(cbind(course), rbind(c(runif(7, 0.5, 0.9), 0)))
  x[, "h"] <- x[, "h"] + 0.4 * delayed(x[, "a"])
  for (test in c("auto", "hsic")) {
    fit <- cits(x, 1, test, alpha = 0.005)
    expect_identical(cross_keys(fit), "a h 1")
    drivers <- hidden_drivers(fit)
    expect_gt(drop(cor(drivers$courses, course)), 0.9)
    expect_equal(drop(drivers$transition), 0.8, tolerance = 0.1)
    expect_true(all(drivers$reaches[1:7, ]))
  }
  expect_output(print(fit), "Hidden driver H1 acts on a, b")
  expect_gt(length(cross_keys(cits(x, 1, hidden = 0))), 10)
})

test_that("the courses equal a direct Kalman smoother's, with gaps too", {
  set.seed(2)
  x <- driven_series(cbind(ar_series(1000, 0.8), ar_series(1000, 0.5)), rbind(rep(1:0, each = 6), rep(0:1, each = 6)))
  for (data in list(x, replace(x, sample(length(x), 100), NA))) {
    fit <- cits(data, 1)
    drivers <- fit$model$drivers
    expect_identical(ncol(drivers$courses), 2L)
    shocks <- fit$data$values - model_values(fit$model, fit$data, 0 * drivers$courses)
    # The stored equations are estimated once more after the smoother's last run.
    expect_lt(sqrt(mean((hidden_drivers(fit)$courses - direct_courses(drivers, shocks))^2)), 0.05)
  }
})

test_that("a driver does not depend on the variables' units", {
  set.seed(1)
  x <- driven_series(cbind(ar_series(500, 0.8)), rbind(rep(1, 6)))
  units <- 10^c(-100, 100, 0, 0, 3, -3)
  usual <- hidden_drivers(cits(x, 1))
  scaled <- hidden_drivers(cits(x * rep(units, each = 500), 1))
  expect_equal(scaled$courses, usual$courses, tolerance = 1e-6)
  expect_equal(scaled$loadings / units, usual$loadings, tolerance = 1e-6)
})

test_that("a recorded hub is no hidden driver, with targets too", {
  set.seed(1)
  hub <- ar_series(1000, 0.7)
  x <- cbind(hub, driven_series(cbind(delayed(hub)), rbind(rep(0.6, 8))))
  fit <- cits(x, 1, alpha = 0.002)
  expect_identical(dim(hidden_drivers(fit)$courses), c(1000L, 0L))
  expect_identical(cross_keys(fit), paste("hub", letters[1:8], 1))
  expect_identical(cross_keys(cits(x, 1, alpha = 0.002, targets = c("a", "b"))), c("hub a 1", "hub b 1"))
})

test_that("a tree of same-step links is no hidden driver", {
  set.seed(1)
  x <- matrix(rnorm(60000), 1000)
  for (j in 2:60) x[, j] <- x[, j] + 0.6 * x[, (j + 1) %/% 3]
  expect_identical(glance(cits(x, 1))$hidden, 0L)
})

test_that("a driver needs four variables, and a draw changes nothing", {
  set.seed(1)
  expect_identical(glance(cits(driven_series(cbind(ar_series(2000, 0.8)), rbind(c(1, 1, 1))), 1))$hidden, 0L)
  shared <- matrix(rnorm(4000), 1000) + rnorm(1000)
  fit <- cits(shared, 1)
  expect_identical(fit[c("edges", "model")], cits(shared, 1, hidden = 0)[c("edges", "model")])
  expect_identical(sum(!fit$edges$directed), 12L)
})

test_that("a driver is mostly found beside a strong same-step link", {
  is_right <- vapply(1:6, function(seed) {
    set.seed(seed)
    x <- matrix(rnorm(14000), ncol = 7) + outer(0.44 * ar_series(2000, 0.9), rep(1:0, c(5, 2)))
    x[, 7] <- x[, 7] + 0.8 * x[, 6]
    fit <- cits(x, 1, alpha = 0.01)
    glance(fit)$hidden > 0 && all(cross_keys(fit) %in% c("V6 V7 0", "V7 V6 0"))
  }, NA)
  expect_gte(sum(is_right), 4)
})

test_that("walks with shared shocks get a driver, and seldom an edge", {
  found <- vapply(1:30, function(seed) {
    set.seed(seed)
    fit <- cits(apply(matrix(rnorm(4000), 500) + rnorm(500), 2, cumsum), 1)
    c(glance(fit)$hidden, length(cross_keys(fit)) > 0)
  }, c(0, 0))
  expect_true(all(found[1, ] == 1))
  expect_lte(sum(found[2, ]), 4)
})

test_that("same-step edges among a driver's variables are found", {
  wrong <- function(seed, test, variables) {
    set.seed(seed)
    x <- simulate_series("random_var", 3000, variables = variables, concurrent = 0.5, hidden = 1)
    found <- with(subset(as.data.frame(cits(x, 1, test)), lag == 0), unique(edge_key(from, to, lag)))
    true <- with(subset(as.data.frame(true_graph(x)), lag == 0), edge_key(from, to, lag))
    length(setdiff(found, true)) + length(setdiff(true, found))
  }
  expect_lte(sum(sapply(1:5, wrong, "auto", 20)), 4)
  expect_lte(sum(sapply(1:3, wrong, "hsic", 10)), 16)
})

test_that("under shared volatility the kernel test finds weak edges, and invents few", {
  found <- unlist(lapply(1:20, function(seed) {
    set.seed(seed)
    x <- exp(0.3 * ar_series(600, 0.95)) * matrix(rnorm(4800), 600, dimnames = list(NULL, letters[1:8]))
    x[, c("b", "d", "f")] <- x[, c("b", "d", "f")] + 0.25 * apply(x[, c("a", "c", "e")], 2, delayed)
    cross_keys(cits(x, 1, "hsic"))
  }))
  is_true <- found %in% c("a b 1", "c d 1", "e f 1")
  expect_gte(sum(is_true), 31)
  expect_lte(sum(!is_true), 15)
})

test_that("shared volatility is no driver of the mean", {
  drivers <- vapply(1:20, function(seed) {
    set.seed(seed)
    glance(cits(exp(0.2 * ar_series(750, 0.95)) * matrix(rnorm(6000), 750), 1, "fisher_z"))$hidden
  }, 0)
  expect_lte(sum(drivers), 1)
})

test_that("shared volatility beside a season is no driver either", {
  drivers <- vapply(1:12, function(seed) {
    set.seed(seed)
    x <- as.matrix(simulate_series("random_var", 1500, parents = 1)) * exp(0.16 * ar_series(1500, 0.95))
    glance(cits(x + 2 * sin(outer(pi * 1:1500 / 12, 1:10, "+")), 2, "fisher_z"))$hidden
  }, 0)
  expect_lte(sum(drivers), 2)
})

test_that("links between heavy-tailed shocks are no shared spread", {
  for (seed in 1:3) {
    set.seed(seed)
    x <- matrix(rt(12000, 4), 1500, dimnames = list(NULL, letters[1:8]))
    x[, 2:4] <- x[, 2:4] + 0.5 * x[, 1]
    expect_null(hidden_drivers(cits(x, 1, "hsic"))$spread)
  }
})

# A course that reaches the first `early` variables at once, and the rest a step later.
staggered_series <- function(course, early, count) {
  parts <- cbind(course, delayed(course))[, 1 + (seq_len(count) > early)]
  apply(parts %*% diag(runif(count, 0.6, 1)) + rnorm(length(parts)), 2, stats::filter, 0.3, "recursive")
}

test_that("a rhythm that drives all variables leaves no edges at deep lags", {
  set.seed(1)
  edges <- replicate(5, {
    rhythm <- c(scale(remembering(rnorm(800), c(1.6, -0.9))))
    length(cross_keys(cits(replicate(8, runif(1, 0.5, 1) * rhythm + ar_series(800, 0.3)))))
  })
  expect_lt(sum(edges), 5)
})

test_that("counts whose rates share a driver get no edges from its bursts", {
  set.seed(1)
  edges <- sapply(rep(c(3, 30), 3), function(mean) {
    rate <- mean * exp(c(scale(ar_series(1000, 0.9))))
    length(cross_keys(cits(replicate(8, rpois(1000, rate)))))
  })
  expect_lt(sum(edges), 5)
})

test_that("a driver that comes in bursts leaves the kernel test no edges", {
  false <- vapply(1:4, function(seed) {
    set.seed(seed)
    bursts <- c(scale(stats::filter(rexp(2000) * (runif(2000) < 0.02), 0.7, "recursive")))
    length(cross_keys(cits(staggered_series(bursts, 4, 10), 1, "hsic")))
  }, 0)
  expect_lte(sum(false), 3)
})
