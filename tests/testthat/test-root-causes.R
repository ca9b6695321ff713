# a -> b -> c, each link amplifying, and d apart. `fault` is added to the last shocks of variable `at`.
plant <- function(n, fault = 0, at = 1, noise = rnorm, mixing = diag(4)) {
  weights <- array(diag(0.5, 4), c(4, 4, 1))
  weights[cbind(1:2, 2:3, 1)] <- 1.5
  shocks <- matrix(noise(4 * (n + 30)), ncol = 4)
  last <- n + 30 - length(fault) + seq_along(fault)
  shocks[last, at] <- shocks[last, at] + fault
  as.data.frame(through_weights(shocks %*% mixing, weights)[-(1:30), ])
}

test_that("the origin ranks above larger excursions, with its onset and share", {
  set.seed(1)
  fit <- quiet_cits(plant(1000), 1)
  found <- root_causes(fit, plant(60, rep(-4, 20)), "c")
  expect_identical(c(found$variable[1], found$kind[1]), c("a", "low"))
  expect_near(c(found$time[1], found$end[1]), c(41, 60), 2)
  expect_identical(found$p_adjusted < 0.05, c(TRUE, FALSE, FALSE, FALSE))
  expect_near(found$share, c(1, 0, 0, 0), 0.1)
  expect_equal(sum(found$share), 1)
  expect_near(root_causes(fit, plant(60, rep(4, 20)), "d")$share[1], 0, 0.3)
  expect_output(print(found), "excursion of c")
  expect_true("adj.p.value" %in% names(tidy(found)))
  expect_silent(plot(found))

  erratic <- root_causes(fit, plant(60, rep(c(-4, 4), 10), at = 2))
  expect_identical(c(erratic$variable[1], erratic$kind[1]), c("b", "erratic"))
})

test_that("a huge fault does not incriminate what it moves", {
  set.seed(2)
  found <- root_causes(quiet_cits(plant(300), 1), plant(60, rep(100, 30)))
  expect_identical(found$variable[found$p_adjusted < 0.01], "a")
})

test_that("a spike is an alarm only where spikes are unusual", {
  set.seed(3)
  heavy <- function(n) rt(n, 2)
  expect_lt(root_causes(quiet_cits(plant(1000), 1), plant(40, 9, 4))$p_adjusted[1], 0.01)
  fit <- quiet_cits(plant(1000, noise = heavy), 1, "fisher_z")
  expect_gt(root_causes(fit, plant(40, 9, 4))$p_adjusted[1], 0.05)
  expect_lte(mean(replicate(60, root_causes(fit, plant(40, noise = heavy))$p_adjusted[1] < 0.05)), 0.1)
})

test_that("an open link does not spread the blame", {
  set.seed(4)
  mixing <- replace(diag(4), 13, 1.5)
  fit <- quiet_cits(plant(1000, mixing = mixing), 1, concurrent = FALSE)
  for (at in c(1, 4)) {
    found <- root_causes(fit, plant(60, rep(4, 20), at, mixing = mixing))
    expect_identical(found$variable[found$p_adjusted < 0.01], letters[at])
  }
})

test_that("neither a hidden driver nor tied counts spread the blame", {
  x <- weather_series(1100)
  x$V3[1071:1100] <- x$V3[1071:1100] + 8
  found <- root_causes(quiet_cits(x[1:1000, ], 1), x[1001:1100, ])
  expect_identical(found$variable[found$p_adjusted < 0.05], "V3")
  expect_near(found$share[1], 1, 0.2)
  for (seed in 1:5) {
    set.seed(seed)
    x <- as.data.frame(matrix(rpois(4400, 0.05), 1100))
    x$V2[1081:1100] <- rpois(20, 3)
    found <- quietly(root_causes(quiet_cits(x[1:1000, ], 1), x[1001:1100, ]))
    expect_identical(found$variable[found$p_adjusted < 0.01], "V2")
  }
})

test_that("gaps and long delays hide only the shocks that need them", {
  set.seed(5)
  x <- plant(1060, rep(4, 10))
  x$d <- x$d + delayed(x$a, 30)
  fit <- quiet_cits(x[1:1000, ], 30)
  recent <- x[1036:1060, ]
  recent$a[5] <- NA
  found <- root_causes(fit, recent)
  expect_identical(found$variable[c(1, 4)], c("a", "d"))
  expect_identical(is.na(found$p_value), c(FALSE, FALSE, FALSE, TRUE))
  expect_cits_error(root_causes(fit, recent * NA), "rows")
  expect_cits_error(root_causes(fit, recent[-1]), "column")
  expect_cits_error(root_causes(fit), "argument")
  expect_cits_error(root_causes(fit, recent, 1:2), "argument")
})

test_that("a stuck sensor ranks first, and a usual dry spell is none", {
  set.seed(1)
  found <- root_causes(quiet_cits(plant(400), 1), transform(plant(100), d = replace(d, 50:69, 0.05)))
  expect_identical(with(found[1, ], paste(variable, kind, time, end)), "d stuck 50 69")
  rainy <- function(n) transform(plant(n), d = pmax(ar_series(n, 0.9), 0))
  expect_false("stuck" %in% root_causes(quiet_cits(rainy(1000), 1), rainy(100))$kind)
})

test_that("one new row is judged as it is after the fit's own", {
  set.seed(2)
  x <- cbind(day = as.Date("2020-01-01") + 1:401, plant(401, 8, 2))
  fit <- quiet_cits(x[1:400, ], 1)
  found <- root_causes(fit, x[401, ])
  expect_identical(list(found$variable[1], found$time[1]), list("b", x$day[401]))
  expect_lt(found$p_adjusted[1], 0.01)
  expect_equal(quietly(root_causes(fit, x[401, -1]))$p_value, found$p_value)
})

test_that("steady growth is no alarm, and hides none", {
  found <- vapply(1:12, function(seed) {
    set.seed(seed)
    x <- as.data.frame(exp(1:500 / 100) * (30 + matrix(rnorm(1500), 500)))
    x$day <- as.Date("2020-01-01") + 1:500
    fit <- quiet_cits(x[1:400, ])
    faulty <- transform(x, V2 = V2 * (1 + 0.25 * 1:500 %in% 420:425))
    c(min(root_causes(fit, x[401:500, ])$p_adjusted) < 0.05, root_causes(fit, faulty[401:500, ])$variable[1] == "V2")
  }, logical(2))
  expect_lte(sum(found[1, ]), 2)
  expect_gte(sum(found[2, ]), 11)
})
