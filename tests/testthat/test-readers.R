# One fit of each sort of model.
sorts_of_fit <- function(seed) {
  x <- chain_series(400, seed)
  noise <- rnorm(400)
  trial <- rep(1:40, each = 10)
  shocks <- matrix(rnorm(1600), 400, dimnames = list(NULL, letters[1:4]))
  counts <- matrix(rpois(1600, exp(x / 3)), 400, dimnames = dimnames(x))
  cases <- list(
    plain = list(x), gaps = list(replace(x, sample(1600, 30), NA)), clock = list(x + sin(1:400 / 3) + 1:400 / 100),
    open = list(x + noise %o% c(1, 0, 0, 1)), ordered = list(x + noise %o% c(1, 0, 0, 1), order = letters[1:4]),
    driven = list(x + ar_series(400, 0.8), hidden = seed %% 2 + 1), glitch = list(x + 30 * (1:400 == 200)),
    shocks = list(shocks + 0.8 * cbind(0, rbind(0, shocks[-400, -4]))),
    spread = list(x * exp(ar_series(400, 0.98) / 5)),
    panel = list(x + 3 * rnorm(40)[trial], trial = trial), covariate = list(x, covariates = noise),
    curved = list(cbind(x, e = delayed(x[, "d"])^2 + noise), test = "hsic"), counts = list(counts, test = "hsic"),
    categories = list(data.frame(x[, 1:2], c = cut(x[, 3], 3, c("u", "v", "w")), d = x[, 4] > 0)),
    targets = list(x, targets = "c"), exhaustive = list(x[, 1:3], search = "exhaustive")
  )
  lapply(cases, function(case) do.call(quiet_cits, c(case, tau = 2)))
}

test_that("every sort of model passes through every function that reads one", {
  withr::local_pdf(NULL)
  subjects <- lapply(1:3, sorts_of_fit)
  for (sort in names(subjects[[1]])) {
    fits <- lapply(subjects, `[[`, sort)
    fit <- fits[[1]]
    quietly({
      effects <- causal_effect(fit, 1, 3, 3, via = 2, sustained = TRUE, cumulative = TRUE)
      forecasts <- rbind(predict(fit, horizon = 3), predict(fit, horizon = 3, intervene = list(a = 1)))
      expect_true(all(is.finite(as.matrix(rbind(effects[4:7], forecasts[4:7])))), label = sort)
      expect_false(anyNA(simulate(fit, n = 450)), label = sort)
      expect_gt(mean(!is.na(residuals(fit))), 0.7, label = sort)
      expect_identical(rownames(confint(fit, seq_len(nrow(fit$edges)))), rownames(vcov(fit)), label = sort)
      expect_output(print(summary(fit)), "variables")
      expect_s3_class(check_assumptions(fit), "cits_checks")
      expect_s3_class(update(fit, alpha = 0.01), "cits_graph")
      expect_s3_class(as.data.frame(cits_bootstrap(fit, 2)), "data.frame")
      if (sort != "categories") expect_s3_class(group_graph(fits), "cits_graph")
    })
  }
})
