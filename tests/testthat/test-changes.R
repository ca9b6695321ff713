# b follows a with a weight per row. c stands alone.
varying <- function(weight, seed = 1) {
  set.seed(seed)
  a <- ar_series(length(weight), 0.5)
  data.frame(a, b = weight * c(0, utils::head(a, -1)) + rnorm(length(a)), c = ar_series(length(a), 0.5))
}

test_that("a flip leaves no edge, and is dated and sized as least squares does it", {
  x <- varying(rep(c(0.4, -0.4), each = 200))
  fit <- cits(x, 1, "fisher_z")
  expect_false("a b 1" %in% cross_keys(fit))
  found <- change_points(fit)
  expect_identical(change_labels(found), "weight of a -> b at lag 1")
  split_at <- function(row) lm(x$b ~ shifted(x$b) + shifted(x$a):factor(seq_len(400) >= row))
  expect_equal(found$time, (12:391)[which.min(vapply(12:391, function(row) deviance(split_at(row)), 0))])
  expect_equal(c(found$before, found$after), unname(coef(split_at(found$time))[3:4]), tolerance = 0.02)
  expect_true(found$conf_low <= 201 && 201 <= found$conf_high)
  expect_lt(found$conf_high - found$conf_low, 60)
})

test_that("several changes of all kinds are found, and printed in the data's dates", {
  x <- varying(rep(c(0.6, -0.6, 0.6), each = 300))
  x$c <- x$c * rep(c(1, 3), c(500, 400))
  x$d <- rnorm(900) + 4 * (1:900 > 150)
  days <- as.Date("2020-01-01") + 0:899
  fit <- cits(cbind(days, x), 1, "fisher_z")
  found <- change_points(fit)
  expect_identical(paste(found$kind, found$to), c("level d", "weight b", "spread c", "weight b"))
  expect_lt(max(abs(found$time - days[c(151, 301, 501, 601)])), 12)
  expect_equal(found$after, c(4, -0.6, 3, 0.6), tolerance = 0.1)
  expect_output(print(summary(fit)), "level of d changes at 2020-05-3[01].*step at 2020-05-3[01]")
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(found)), "ggplot_built")
})

test_that("steps are found where a trend and a slow cycle stand in for them", {
  found <- change_points(cits(Seatbelts[, c("front", "rear", "kms")], 1))
  expect_lt(min(abs(found$time[found$to == "front"] - (1983 + 1 / 12))), 0.2)
})

test_that("a change that misses alpha does not take a clear one with it", {
  fit <- cits(Seatbelts[, c("front", "rear", "kms")])
  law <- lapply(c(0.01, 0.05, 0.5), function(alpha) {
    found <- change_points(fit, alpha)
    expect_true(all(found$p_adjusted <= alpha))
    found$p_adjusted[found$to == "front" & abs(found$time - time(Seatbelts)[which.max(Seatbelts[, "law"])]) < 0.1]
  })
  expect_identical(lengths(law), rep(1L, 3))
  expect_identical(law[[1]], law[[3]])
})

test_that("a trend that turns is dated and sized as least squares does it", {
  set.seed(1)
  t <- 1:200
  y <- 50 - 0.2 * t + 0.5 * pmax(t - 120, 0) + rnorm(200)
  found <- change_points(cits(data.frame(y)))
  expect_identical(found$kind, "trend")
  bent_at <- function(row) lm(y ~ t + pmax(t - row, 0))
  expect_lte(abs(found$time - (11:190)[which.min(vapply(11:190, function(row) deviance(bent_at(row)), 0))]), 1)
  expect_equal(c(found$before, found$after), unname(cumsum(coef(bent_at(found$time))[-1])))
})

test_that("steps without noise are dated exactly", {
  found <- change_points(quietly(cits(data.frame(y = rep(c(5, 11, 7), c(60, 47, 30))))))
  expect_equal(c(found$time, found$before, found$after), c(61, 108, 5, 11, 11, 7))
})

test_that("steady growth and random walks are no changes", {
  set.seed(3)
  makers <- list(
    function() exp(1:600 / 200) * (10 + rnorm(600)), function() cumsum(0.2 + rnorm(300)),
    function() (1:300 / 30)^2 + rnorm(300)
  )
  expect_lte(sum(vapply(rep(makers, 10), function(make) nrow(change_points(cits(data.frame(y = make())))) > 0, NA)), 4)
})

test_that("a panel's changes do not depend on the order of its subjects", {
  x <- cbind(id = rep(1:20, each = 60), wave = 1:60, varying(rep(c(0.1, 0.6), each = 600) * rep(c(1, -1), each = 30)))
  changes <- function(x) as.data.frame(change_points(quietly(cits(x, 1, trial = "id", time = "wave"))))
  expect_equal(changes(x)$time, 31)
  expect_equal(changes(x[order(sample(20)[x$id]), ]), changes(x), tolerance = 1e-4)
})

test_that("heavy tails, trends and sparse counts are no changes", {
  set.seed(2)
  makers <- list(function() rt(1200, 3), function() rnorm(1200) + 1:400 / 150, function() rpois(1200, 0.1))
  found <- vapply(rep(makers, 10), function(make) nrow(change_points(cits(matrix(make(), 400), 1, "fisher_z"))), 0)
  expect_lte(sum(found > 0), 3)
  none <- change_points(cits(chain_series(), 2))
  expect_output(print(none), "No change")
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(none)), "ggplot_built")
})

test_that("trials are scanned in turn and side by side, around gaps", {
  trial <- rep(1:20, each = 60)
  within <- varying(rep(rep(c(0.5, -0.5), each = 30), 20))
  within$a[sample(1200, 100)] <- NA
  found <- change_points(cits(within, 1, "fisher_z", trial = trial))
  expect_equal(as.list(found[c("time", "trial")]), list(time = 31, trial = NA_integer_))
  found <- change_points(cits(varying(ifelse(1:1200 > 690, 0.6, 0)), 1, "fisher_z", trial = trial))
  expect_identical(found$trial, 12L)
})

test_that("a forbidden weight is not scanned, and threads change nothing", {
  x <- varying(rep(c(0.5, -0.5), each = 200))
  expect_false("weight" %in% change_points(cits(x, 1, "fisher_z", forbidden = c("a", "b")))$kind)
  fit <- cits(cbind(x, matrix(rnorm(400 * 60), 400)), 1, "fisher_z")
  scan <- residual_scan(fit, 1:63, 0:1)
  expect_identical(scan_changes(fit, scan, 0.5, 0.95, 1L), scan_changes(fit, scan, 0.5, 0.95, 2L))
})

test_that("bad input is refused", {
  expect_error(change_points(pc_graph(chain_series())), class = "cits_error_model")
  expect_error(change_points(cits(chain_series(30), 1)), class = "cits_error_rows")
  expect_error(change_points(cits(chain_series(), 1), alpha = 2), class = "cits_error_argument")
})
