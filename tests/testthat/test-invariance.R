# Between them these reach the clock terms, gaps, drivers, same-step links, panels and the kernel test.
varied_cases <- function() {
  x <- chain_series(701)
  linked <- cbind(x, e = x[, "b"] + rnorm(701), f = x[, "d"] - x[, "a"] + rexp(701))
  trial <- seq_len(701) %/% 10
  list(
    linked = list(x = replace(linked, sample(length(linked), 15), NA)),
    clock = list(x = x + 1:701 / 100 + 2 * sin(1:701 / 3)),
    driven = list(x = cbind(x, e = rnorm(701), f = rnorm(701)) + ar_series(701, 0.8)),
    panel = list(x = x + rnorm(71)[trial + 1], trial = trial),
    curved = list(x = cbind(x, e = delayed(x[, "d"])^2 + rnorm(701)))
  )
}

fit_case <- function(case, ...) do.call(quiet_cits, c(case, tau = 2, list(...)))

sorted_edges <- function(fit) {
  edges <- as.data.frame(fit)
  `rownames<-`(edges[order(edges$from, edges$to, edges$lag), ], NULL)
}

test_that("the graph does not depend on the order of the columns, or on threads", {
  cases <- varied_cases()
  for (kind in names(cases)) {
    case <- cases[[kind]]
    fit <- fit_case(case, threads = 1)
    expect_identical(fit_case(case, threads = 2), fit, label = kind)
    for (order in list(rev(seq_len(ncol(case$x))), sample(ncol(case$x)))) {
      turned <- fit_case(replace(case, "x", list(case$x[, order])))
      expect_equal(sorted_edges(turned), sorted_edges(fit), tolerance = 1e-4, label = kind)
    }
  }
})

test_that("every vector width gives the same graph", {
  withr::defer(run_core("vector_width", most = 8L))
  cases <- varied_cases()
  at_width <- function(width) {
    if (run_core("vector_width", most = width) == width) lapply(lapply(cases, fit_case), sorted_edges)
  }
  narrow <- at_width(2L)
  expect_named(narrow, names(cases))
  for (wide in Filter(length, lapply(c(4L, 8L), at_width))) expect_equal(wide, narrow, tolerance = 1e-5)
})

test_that("under any mix of troubles, the graph survives signs, units, column order and a noise column", {
  troubles <- list(
    trend = function(x) x + outer(seq_len(nrow(x)) / 200, runif(ncol(x))),
    cycle = function(x) x + 2 * sin(outer(seq_len(nrow(x)) / 5, runif(ncol(x), 0, 6), "+")),
    gaps = function(x) replace(x, sample(length(x), 20), NA),
    glitch = function(x) x + 30 * (seq_len(nrow(x)) == 400),
    spread = function(x) x * exp(0.1 * ar_series(nrow(x), 0.98)),
    link = function(x) cbind(x, e = x[, "d"] + rexp(nrow(x))),
    curve = function(x) cbind(x, f = delayed(x[, "d"])^2 / 2 + rnorm(nrow(x)))
  )
  changed <- vapply(1:14, function(seed) {
    x <- chain_series(800, seed)
    for (trouble in troubles[sort(sample(7, sample(3, 1)), TRUE)]) x <- trouble(x)
    keys <- function(x) cross_keys(quiet_cits(x, 2, alpha = 0.01))
    usual <- keys(x)
    expect_true(all(chain_edges %in% usual))
    moved <- x * rep(sample(c(-1, 1), ncol(x), TRUE) * 10^runif(ncol(x), -6, 6), each = 800)
    expect_identical(keys(moved[, sample(ncol(x))]), usual)
    wider <- keys(cbind(x, noise = rnorm(800)))
    length(union(wider, usual)) - length(intersect(wider, usual))
  }, 0)
  expect_lte(sum(changed), 3)
})

test_that("the kernel test does not turn rounding into ranks", {
  set.seed(1)
  x <- ts(round(4 * chain_series(600) + 5 * sin(2 * pi * 1:600 / 12)), frequency = 12)
  scores <- function(x) quiet_cits(x, 2, "hsic")$candidates$statistic
  expect_equal(scores(x * 0.37 + 11), scores(x), tolerance = 1e-6)
  widest <- scores(x)
  withr::defer(run_core("vector_width", most = 8L))
  run_core("vector_width", most = 2L)
  expect_equal(scores(x), widest, tolerance = 1e-6)
})
