last_step <- function(effects) effects[nrow(effects), ]
covers <- function(found, truth) all(found$conf_low <= truth & truth <= found$conf_high)

saturating <- function(n = 400) {
  spend <- runif(n, 0, 10)
  data.frame(spend, sales = 20 * spend / (spend + 2) + rnorm(n), other = ar_series(n, 0.5))
}

test_that("a stimulus that every trial shares keeps its effect", {
  set.seed(1)
  x <- data.frame(trial = rep(1:15, each = 60), stimulus = rep(1:60 %in% 21:35, 15) + 0)
  x$y <- 2 * x$stimulus + rep(rnorm(15), each = 60) + rnorm(900)
  found <- causal_effect(cits(x, trial = "trial", covariates = "stimulus"), "stimulus", "y", 3, sustained = TRUE)
  direct <- coef(summary(lm(y ~ stimulus + factor(trial), x)))["stimulus", ]
  expect_lt(abs(last_step(found)$estimate - direct[[1]]), direct[[2]])
  expect_lt(last_step(found)$std_error, 2 * direct[[2]])
})

test_that("a treatment that differs only between trials agrees with a regression of the trials' means", {
  set.seed(2)
  x <- data.frame(id = rep(1:40, each = 40), treated = rep(0:1, each = 800), age = rep(runif(40, 20, 60), each = 40))
  x$mood <- x$treated + x$age / 20 + rep(rnorm(40, sd = 0.7), each = 40) + ar_series(1600, 0.3)
  fit <- cits(x, trial = "id", covariates = c("treated", "age"))
  direct <- coef(summary(lm(mood ~ treated + age, aggregate(x, x["id"], mean))))[-1, ]
  found <- subset(causal_effect(fit, c("treated", "age"), "mood", 30, sustained = TRUE), step == 30)
  expect_equal(found$estimate, unname(direct[, 1]), tolerance = 0.05)
  expect_equal(found$std_error, unname(direct[, 2]), tolerance = 0.2)
  expect_lt(abs(mean(residuals(fit), na.rm = TRUE)), 0.01)
})

test_that("an effect that the data cannot tell is NA, with the reason", {
  set.seed(3)
  x <- data.frame(chain_series(300), dose = 1, u = rnorm(300), v = rnorm(300))
  fit <- cits(transform(x, twice = 2 * u), covariates = c("dose", "u", "v", "twice"))
  expect_message(causal_effect(fit, "dose", "b", 1), "never varies", class = "cits_message_unknowable")
  found <- suppressMessages(causal_effect(fit, c("dose", "u", "v", "twice"), "b", 0))
  expect_identical(is.na(found$estimate), c(TRUE, TRUE, FALSE, TRUE))
  expect_output(print(found), "effect of u: it is a sum of multiples")
  expect_true(all(is.na(suppressMessages(effect_curve(fit, "u", "b", at = 1))$conf_low)))

  two <- data.frame(id = rep(1:2, each = 200), treated = rep(0:1, each = 200), y = rep(c(0, 5), each = 200))
  two$y <- two$y + rnorm(400)
  expect_message(causal_effect(cits(two, trial = "id", covariates = "treated"), "treated", "y"), "too few")
})

test_that("a carry-over reaches beyond tau", {
  set.seed(4)
  spend <- rgamma(600, 2) * rbinom(600, 1, 0.6)
  fit <- cits(data.frame(spend, sales = with_memory(spend, 0.85) + rnorm(600)), 1, covariates = "spend")
  found <- causal_effect(fit, "spend", "sales", 20)
  expect_lt(max(abs(found$estimate - 0.85^(0:20))), 0.1)
  expect_true(covers(last_step(causal_effect(fit, "spend", "sales", 20, cumulative = TRUE)), sum(0.85^(0:20))))
})

test_that("a covariate follows its curve, and a straight one stays straight", {
  set.seed(5)
  x <- saturating()
  fit <- cits(x, covariates = "spend")
  at <- c(1, 3, 9)
  found <- effect_curve(fit, "spend", "sales", at = at, reference = 6)
  expect_equal(found$estimate, 20 * at / (at + 2) - 15, tolerance = 0.1)
  expect_equal(sd(residuals(fit)[, "sales"], na.rm = TRUE), 1, tolerance = 0.15)
  expect_equal(residuals(fit, newdata = x), residuals(fit))
  bent <- replicate(20, !is_linear(cits(transform(x, sales = spend + rnorm(400)), covariates = "spend")$model))
  expect_lte(sum(bent), 1)
})

test_that("every reader takes a covariate's curve and its gaps", {
  set.seed(6)
  x <- saturating()
  x$spend[c(50, 200)] <- NA
  fit <- cits(x, covariates = "spend")
  expect_lt(sum(is.na(residuals(fit)[, "sales"])), 12)
  ahead <- subset(predict(fit, horizon = 2, intervene = list(spend = c(1, 9))), variable == "sales")
  expect_equal(ahead$estimate, 20 * c(1, 9) / c(3, 11), tolerance = 0.1)
  expect_equal(sd(simulate(fit, seed = 1)$sales), sd(x$sales), tolerance = 0.1)
  expect_identical(nrow(change_points(fit)), 0L)
  expect_message(variance_decomposition(fit), "linearised")
  expect_output(print(summary(fit)), "spend +-> +sales")
  expect_output(print(summary(fit)), "curve of spend")
})

test_that("a sustained ratio is the relative risk over all lags", {
  set.seed(7)
  temp <- 15 + 5 * ar_series(3000, 0.7)
  heat <- pmax(temp - 20, 0)
  x <- data.frame(temp, deaths = rpois(3000, 80 * exp(0.01 * heat + 0.02 * c(0, heat[-3000]))))
  fit <- cits(x, covariates = "temp")
  found <- effect_curve(fit, "temp", "deaths", c(10, 30), 15, horizon = 8, ratio = TRUE, sustained = TRUE)
  expect_equal(found$estimate, exp(c(0, 0.3)), tolerance = 0.03)
})

test_that("a covariate's error is the sandwich's where the spread follows it", {
  set.seed(8)
  dose <- rnorm(2000)
  y <- dose + abs(dose) * rnorm(2000)
  fit <- cits(data.frame(dose, y), 1, "fisher_z", covariates = "dose", nuisance = "none")
  design <- cbind(1, dose[-1], dose[-2000], y[-2000])
  bread <- solve(crossprod(design))
  sandwich <- bread %*% crossprod(design * lm.fit(design, y[-1])$residuals) %*% bread
  expect_equal(causal_effect(fit, "dose", "y", 0)$std_error / sqrt(sandwich[2, 2]), 1, tolerance = 0.05)
})
