# lm on the terms that a target's model holds, each built here from its definition.
direct_model <- function(fit, x, target) {
  terms <- fit$model$terms[fit$model$terms$target == target & fit$model$terms$kind != "intercept", ]
  time <- seq_len(nrow(x)) - 1
  legendre <- function(u) cbind(u, 3 * u^2 - 1, 5 * u^3 - 3 * u)
  design <- mapply(function(kind, index, lag, at) {
    switch(kind,
      measured = shifted(x[, index], lag), curve = legendre(2 * time / at - 1)[, index],
      cosine = cos(2 * pi * at * time), sine = sin(2 * pi * at * time)
    )
  }, as.character(terms$kind), terms$index, terms$lag, terms$at)
  sources <- colnames(x)[replace(terms$index, terms$kind != "measured", NA)]
  colnames(design) <- sprintf("%s -> %s (lag %d)", sources, colnames(x)[target], terms$lag)
  design[seq_len(fit$model$depth[target]), ] <- NA
  model <- lm(x[, target] ~ design, na.action = na.exclude)
  names(model$coefficients) <- c("intercept", colnames(design))
  model
}

test_that("required edges have lm's weights, standard errors, residuals, vcov and confint", {
  # With even shocks no variance is widened by chance.
  plain <- chain_series(800, noise = function(n) runif(n, -2, 2))
  sets <- list(
    plain = plain, units = plain * rep(c(1e4, 1, 1e-3, 7), each = 800) + 100,
    gaps = replace(plain, sample(3200, 20), NA),
    same_step = cbind(plain, e = plain[, "c"] + runif(800, -2, 2))
  )
  for (x in sets) {
    found <- as.data.frame(cits(x, 2, "fisher_z", order = colnames(x)))[c("from", "to", "lag")]
    all <- expand.grid(from = colnames(x), to = colnames(x), lag = 0:2, stringsAsFactors = FALSE)
    others <- all[!do.call(paste, all) %in% do.call(paste, found) & (all$lag > 0 | all$from != all$to), ]
    fit <- cits(x, 2, "fisher_z", required = found, forbidden = others, nuisance = "none")
    edges <- as.data.frame(fit)
    for (target in seq_len(ncol(x))) {
      direct <- direct_model(fit, x, target)
      expect_equal(residuals(fit)[, target], residuals(direct), ignore_attr = TRUE)
      expect_equal(x[, target] - fitted(fit)[, target], residuals(direct), ignore_attr = TRUE)
      rows <- which(edges$to == colnames(x)[target])
      names <- rownames(vcov(fit))[rows]
      expect_equal(edges$weight[rows], unname(coef(direct)[names]))
      expect_equal(edges$std_error[rows], unname(sqrt(diag(vcov(direct))[names])), tolerance = 0.05)
      expect_equal(cov2cor(vcov(fit))[names, names], cov2cor(vcov(direct))[names, names], tolerance = 0.02)
      expect_equal(confint(fit, rows, 0.9), confint(direct, names, 0.9), tolerance = 0.01)
    }
    spread <- apply(x, 2, sd, na.rm = TRUE)
    expect_equal(edges$standardised, unname(edges$weight * spread[edges$from] / spread[edges$to]), tolerance = 1e-3)
  }
})

test_that("weights are unbiased under trends, cycles and trial baselines, where least squares is not", {
  t <- seq_len(1200)
  baselines <- function(length) {
    trial <- (t - 1) %/% length + 1
    list(trial = trial, course = function() rnorm(max(trial), sd = 2)[trial])
  }
  cases <- list(
    trend = list(course = function() t / 150), cycle = list(course = function() 3 * sin(t / 4)),
    long_trials = baselines(200), short_panel = baselines(8)
  )
  for (kind in names(cases)) {
    trial <- cases[[kind]]$trial
    weights <- rowMeans(vapply(1:25, function(seed) {
      set.seed(seed)
      a <- ar_series(1200, 0.4)
      x <- cbind(a, b = with_memory(rnorm(1200) - 0.3 * delayed(a))) + cases[[kind]]$course()
      fit <- cits(x, 1, trial = trial)
      plain <- coef(lm(x[-1, "b"] ~ x[-1200, ]))
      c(cross = candidate(fit, "a", "b")$weight, own = candidate(fit, "b", "b")$weight, plain = plain[[2]])
    }, numeric(3)))
    expect_lt(abs(weights[["cross"]] + 0.3), 0.04, label = kind)
    expect_lt(abs(weights[["own"]] - 0.4), 0.05, label = kind)
    expect_gt(weights[["plain"]] + 0.3, 0.15, label = kind)
  }
})

test_that("a rolled weight is the largest running sum, so opposite lags do not cancel", {
  set.seed(1)
  a <- rnorm(2000)
  fit <- cits(cbind(a, b = delayed(a) - delayed(a, 2) + rnorm(2000)), 2)
  expect_equal(as.matrix(fit, weighted = TRUE)["a", "b"], 1, tolerance = 0.1)
  expect_lt(abs(as.matrix(fit, weighted = "mean")["a", "b"]), 0.1)
})

test_that("weights follow the data into extreme units", {
  set.seed(1)
  a <- rnorm(500)
  x <- cbind(a, b = a + rnorm(500))
  usual <- as.data.frame(cits(x, 1))
  expect_identical(usual$directed[usual$lag == 0], c(FALSE, FALSE))
  for (units in list(c(a = 1e200, b = 1e200), c(a = 1e-200, b = 1e-200), c(a = 1e100, b = 1e-100))) {
    edges <- as.data.frame(cits(x * rep(units, each = 500), 1))
    edges[c("weight", "std_error")] <- edges[c("weight", "std_error")] * (units[edges$from] / units[edges$to])
    expect_equal(edges, usual)
  }
  expect_equal(coef(quiet_cits(cbind(a, b = 2 * a), 1), lag = 0)[cbind(1:2, 2:1)], c(2, 0.5))
  expect_cits_error(simulate(cits(x * 1e200, 1, "hsic")), "limit", "units")
})

test_that("a resample gives each variable its own clock terms when an earlier one is constant in it", {
  set.seed(1)
  x <- cbind(rare = replace(numeric(400), 400, 1), wave = 3 * sin(1:400 / 3) + rnorm(400), noise = rnorm(400))
  plan <- plan_fit(x, 1)
  model <- fit_part(subset_series(plan$series, 1:300, keeps_clock = TRUE), plan)$graph$model
  expect_identical(model$variables, c("wave", "noise"))
  expect_identical(unique(model$terms$target[model$terms$kind == "cosine"]), 1L)
})
