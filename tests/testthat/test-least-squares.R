unshrunk <- function(x, tau, ...) cits(x, tau, nuisance = "none", shrink = FALSE, ...)

test_that("with an order, effects are a Cholesky VAR's, outliers and all", {
  x <- chain_series(200)
  x[, "b"] <- x[, "b"] + 0.5 * x[, "d"]^2 + 0.4 * x[, "a"]
  x[c(50, 520)] <- c(15, -12)
  order <- c("d", "a", "c", "b")
  windows <- embed(x[, order], 3)
  direct <- lm.fit(cbind(1, windows[, -(1:4)]), windows[, 1:4])
  responses <- list(0 * diag(4), chol(crossprod(direct$residuals) / direct$df.residual))
  weights <- direct$coefficients[-1, ]
  for (step in 1:6) responses[[step + 2]] <- cbind(responses[[step + 1]], responses[[step]]) %*% weights
  found <- causal_effect(unshrunk(x, 2, order = order), order, order, 6, size = "sd")
  expect_equal(found$estimate, c(aperm(simplify2array(responses[-1]), 3:1)), tolerance = 1e-8)
})

test_that("each weight is lm's, on the complete windows, and its error the sandwich's", {
  set.seed(2)
  a <- rnorm(3000)
  x <- data.frame(a, b = 0.3 * c(0, a[-3000]) + c(1, abs(a[-3000])) * rnorm(3000), c = rpois(3000, 3))
  x$c[c(10, 700)] <- NA
  fit <- unshrunk(x, 1)
  direct <- lm(later ~ ., cbind(later = x$b[-1], x[-3000, ]))
  bread <- solve(crossprod(model.matrix(direct)))
  sandwich <- bread %*% crossprod(model.matrix(direct) * residuals(direct)) %*% bread
  found <- subset(as.data.frame(fit, all = TRUE), to == "b" & lag == 1)
  expect_equal(found$weight, unname(coef(direct)[found$from]))
  expect_equal(found$std_error / unname(sqrt(diag(sandwich))[found$from]), rep(1, 3), tolerance = 0.07)
  expect_identical(update(fit)$model, fit$model)
})

test_that("a family gives glm's weights", {
  set.seed(3)
  a <- ar_series(1500, 0.5)
  x <- data.frame(a, b = rbinom(1500, 1, plogis(c(0, a[-1500]))), c = rnorm(1500))
  found <- subset(as.data.frame(unshrunk(x, 1, family = c(b = "category")), all = TRUE), to == "b" & lag == 1)
  direct <- coef(summary(glm(later ~ ., binomial, cbind(later = x$b[-1], x[-1500, ]))))[found$from, ]
  expect_equal(found$weight, unname(direct[, 1]), tolerance = 1e-4)
  expect_equal(found$std_error, unname(direct[, 2]), tolerance = 0.05)
})

test_that("more terms than windows are refused", {
  set.seed(4)
  expect_cits_error(unshrunk(matrix(rnorm(1200), 40), 2), "limit", "shrink = FALSE")
  expect_cits_error(cits(chain_series(), shrink = NA), "argument", "shrink")
})
