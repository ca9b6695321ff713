# a acts on b throughout, and c on d in the first half alone.
half_linked <- function(n = 800) {
  set.seed(1)
  x <- data.frame(a = ar_series(n, 0.5), c = rnorm(n))
  transform(x, b = 0.5 * delayed(a) + rnorm(n), d = 0.7 * (seq_len(n) <= n / 2) * delayed(c) + rnorm(n))
}

test_that("a steady edge is robust, a passing one is not, and confounding is Cinelli and Hazlett's", {
  x <- half_linked()
  found <- check_robustness(cits(x, 1), copies = 5, seed = 1)
  table <- as.data.frame(found)
  expect_identical(table[c("from", "to", "in_both_halves", "robust")], data.frame(
    from = c("a", "c"), to = c("b", "d"), in_both_halves = c(TRUE, FALSE), robust = c(TRUE, FALSE)
  ))
  direct <- summary(lm(b ~ shifted(a) + shifted(b), x))
  f <- direct$coefficients[2, 3] / sqrt(direct$df[2])
  expect_near(table$confounding[1], (sqrt(f^4 + 4 * f^2) - f^2) / 2, 0.02)
  expect_identical(summary(found)[-3], data.frame(edges = 2L, robust = 1L, too_many = FALSE, copies = 5L))
  expect_output(print(found), "By chance, expect .*a -> b +1 +yes +100% yes")
  drawn <- ggplot2::ggplot_build(ggplot2::autoplot(found))$data
  expect_true(edge_colours[["fragile"]] %in% unlist(lapply(drawn, `[[`, "colour")))
})

test_that("copies keep each variable's season, and show where the error rate fails", {
  set.seed(1)
  month <- seq(as.Date("2000-01-01"), by = "month", length.out = 300)
  x <- data.frame(month, replicate(4, 3 * sin(2 * pi * (1:300 / 12 + runif(1))) + rnorm(300)))
  plain <- check_robustness(quiet_cits(x, 1, nuisance = "none"), copies = 5, seed = 1)
  expect_near(log(summary(plain)$chance_edges / summary(plain)$edges), 0, 0.5)
  expect_output(print(plain), "multiples of 12 steps.*too many")
  expect_lt(summary(check_robustness(quiet_cits(x), copies = 5, seed = 1))$chance_edges, 0.5)
})

test_that("an edge that a glitch hides, or that needs its lag, names the choice that loses it", {
  set.seed(1)
  x <- transform(data.frame(a = rnorm(400)), b = 0.3 * delayed(a, 4) + rnorm(400))
  x$b[100] <- 500
  found <- as.data.frame(check_robustness(cits(x), copies = 1))
  expect_match(found$lost_by, "glitches kept")
  expect_no_match(found$lost_by, "fewer lags")
})

test_that("it takes every kind of fit, and gives one result for a seed on any threads", {
  x <- half_linked(400)
  fits <- list(
    cits(x, 1, trial = rep(1:10, c(20, 60, rep(40, 8)))), cits(x, 1, trial = rep(1:2, each = 200)),
    cits(x, 1, covariates = "c"), cits(half_linked(2000), 1, search = "exhaustive"), cits(x, 1, "hsic"),
    cits(encode_series(x, 2), 1, "g2"), cits(transform(x, d = cut(d, 3)), 1, required = c("d", "c")),
    cits(x, 1, order = c("a", "b"), targets = "b"), quiet_cits(cbind(x, flat = 1), concurrent = "directed")
  )
  for (fit in fits) {
    found <- check_robustness(fit, copies = 2, seed = 1, threads = 1)
    expect_true(with(found$edges, robust[from == "a" & to == "b"]))
    expect_identical(summary(found)$copies, 2L)
    expect_identical(check_robustness(fit, copies = 2, seed = 1, threads = 2), found)
    expect_gt(nrow(check_robustness(fit, "a", "b", horizon = 1)), 2)
    expect_match(methods_text(fit), "^We analysed . time series .*version")
  }
  expect_output(print(check_robustness(cits(x["a"], 1))), "too few variables")
  expect_cits_error(check_robustness(fits[[1]], "a"), "argument", "both")
  expect_cits_error(check_robustness(granger_graph(x, 1)), "model")
})

test_that("an effect comes under each choice, and its local projection is least squares", {
  x <- transform(half_linked(), a = a + 20, b = b + 50)
  fit <- cits(x, 1, nuisance = "none")
  found <- check_robustness(fit, "a", "b", horizon = 2, size = 2)
  expect_true(all(c("as fitted", "more lags", "logarithms", "a first", "b first", "least squares") %in% found$choice))
  expect_equal(found$estimate[1], causal_effect(fit, "a", "b", horizon = 2, size = 2)$estimate[3])
  expect_near(found$estimate, 2 * 0.5 * 0.5, 0.15)
  windows <- as.data.frame(embed(as.matrix(x[c("a", "b")]), 5))
  slope <- function(response) summary(lm(windows[[response]] ~ V5 + V7 + V8 + V9 + V10, windows))$coefficients[2, 1:2]
  projected <- found[found$choice == "local projection", ]
  expect_equal(projected$estimate, 2 * slope("V2")[[1]])
  expect_equal(projected$std_error, 2 * slope("V2")[[2]], tolerance = 0.15)
  # Holding the source takes a further push at step 1, of what its own path lacks.
  held <- check_robustness(fit, "a", "b", horizon = 1, sustained = TRUE)
  windows <- as.data.frame(embed(as.matrix(x[c("a", "b")]), 4))
  slopes <- coef(lm(cbind(V1, V2, V4) ~ V3 + V5 + V6 + V7 + V8, windows))[2, ]
  expect_equal(held$estimate[held$choice == "local projection"], slopes[[2]] + (1 - slopes[[1]]) * slopes[[3]])
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
})

test_that("a projection's gradient is that of its effect", {
  slopes <- c(1, 0.6, 0.3, 0.2, 0.5, -0.4)
  for (sustained in c(FALSE, TRUE)) {
    effect <- function(slopes) projected_effect(slopes, sustained, TRUE)
    numeric <- sapply(1:6, function(i) c(effect(slopes + 1e-6 * (1:6 == i)) - effect(slopes)) / 1e-6)
    expect_equal(attr(effect(slopes), "gradient"), numeric, tolerance = 1e-4)
  }
})

test_that("the methods name only what a fit did", {
  x <- half_linked(300)
  plain <- methods_text(cits(x, 2, "fisher_z", nuisance = "none", shrink = FALSE, concurrent = FALSE, adjust = "holm"))
  expect_match(
    plain, "4 time series \\(a, c, b and d\\) of 300 rows, of which 298 .*lags 1, 2\\..*family-wise.*not shrunk"
  )
  expect_no_match(plain, "background|driver|covariate|link|outlier")
  x$a[50] <- 900
  x$b <- x$b + 4 * (1:300 %% 12 == 0)
  full <- methods_text(quiet_cits(ts(cbind(x, flat = 1), 1990, frequency = 12), covariates = "c", order = c("a", "b")))
  expect_match(full, "January 1990 to December 2014.*: flat.*outliers.*means by season.*covariates: c.*order: a; b")
})

test_that("printed results say what happened in plain words", {
  set.seed(1)
  diary <- data.frame(id = "ann", day = rep(1:2, each = 3), beep = 1:3, y = rnorm(6))
  series <- as_series(rbind(diary, transform(diary, id = "bob")), c("day", "beep"), "id")
  expect_identical(name_rows(series, 9), "prompt 3 of day 1 in trial bob")
  expect_identical(name_rows(as_series(UKgas), 2), "Q2 1960")

  x <- transform(data.frame(a = rnorm(900)), b = a + rnorm(900), c = delayed(a)^2 + rnorm(900))
  fit <- cits(x, 1, order = c("a", "b"))
  expect_output(print(summary(fit)), "a +-> +b .* order.*a \\(curve\\) +-> +c.*square of a at lag 1")
  expect_true(all(with(fit$edges, weight * statistic >= 0)))
  expect_no_match(assumption_advice(fit), "concurrent")
})

test_that("a clear effect without a path in the graph names the weights that carry it", {
  fit <- cits(mediated_series(500), 2, alpha = 1e-300)
  expect_match(attr(causal_effect(fit, "x", "y"), "note"), "no path from x to y.*chiefly x -> m -> y")
  expect_null(attr(causal_effect(update(fit, alpha = 0.05), "x", "y"), "note"))
})
