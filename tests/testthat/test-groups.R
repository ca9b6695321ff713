x <- rbind(chain_series(500), chain_series(500, seed = 2)[, c(2, 1, 3, 4)])
half <- rep(c("early", "late"), each = 500)

test_that("a group's graph is the fit of its rows alone", {
  days <- as.Date("2020-01-01") + c(1:500, 1:500)
  fits <- cits_by(data.frame(x, half, days), "half", tau = 2)
  expect_named(fits, c("early", "late"))
  expect_equal(as.data.frame(fits$late), as.data.frame(cits(x[501:1000, ], 2)))
  stacked <- as.data.frame(fits)
  expect_equal(stacked[stacked$group == "early", -(1:2)], as.data.frame(fits$early))
  expect_identical(names(cits_by(list(x[1:500, ], x[501:1000, ]), "trial", tau = 1)), c("1", "2"))

  expect_identical(edge_keys(consensus_graph(fits, 1)), paste(letters[1:4], letters[1:4], 1))
  both <- as.data.frame(consensus_graph(fits))
  expect_equal(both$weight[1], mean(c(coef(fits$early)[1], coef(fits$late)[1])))
  expect_equal(unlist(compare_graphs(fits)[3:6]), c(shared = 0, only_first = 2, only_second = 2, jaccard = 0))
})

test_that("a failing group is named, and the others are kept", {
  expect_warning(fits <- cits_by(x, replace(half, 1:5, "tiny"), tau = 2), "tiny", class = "cits_warning_groups")
  expect_named(fits, c("early", "late"))
  expect_output(print(fits), "Failed: tiny")
  expect_warning(
    cits_by(replace(x, 1:500, 0), half, tau = 1), "early.*constant|constant", class = "cits_warning_groups"
  )
  expect_cits_error(cits_by(x, rep(1:200, each = 5), tau = 2), "groups", "Every fit failed")
})

test_that("rolling windows follow a change", {
  fits <- cits_rolling(x, 250, 250, tau = 2, time = as.Date("2020-01-01") + 0:999)
  expect_equal(as.data.frame(fits[[2]])[1:4], as.data.frame(cits(x[251:500, ], 2))[1:4])
  edge <- subset(as.data.frame(fits), from == "b" & to == "a" & lag == 1)
  expect_identical(edge$start, as.Date("2020-01-01") + c(500, 750))
})

test_that("bootstrap intervals match least squares, for blocks and for trials", {
  data <- chain_series(1500)
  error <- coef(summary(lm(data[-(1:2), "b"] ~ data[2:1499, c("a", "b")])))[2, 2]
  set.seed(1)
  for (trial in list(NULL, rep(1:30, each = 50))) {
    edges <- as.data.frame(cits_bootstrap(data, 100, tau = 2, trial = trial))
    edge <- subset(edges, from == "a" & to == "b" & lag == 1)
    expect_identical(edge$frequency, 1)
    expect_lt(abs((edge$upper - edge$lower) / (4 * error) - 1), 0.35)
    expect_lt(sum(edges$frequency[!edges$in_fit]), 0.5)
  }
})

test_that("resamples of unrelated series have as few edges as the data", {
  set.seed(1)
  noise <- matrix(rnorm(600 * 30), 600)
  for (trial in list(NULL, rep(1:12, each = 50))) {
    expect_lt(sum(cits_bootstrap(noise, 10, tau = 2, trial = trial)$edges$frequency), 1)
  }
})

test_that("sets, windows and resamples print and plot", {
  withr::local_pdf(NULL)
  noise <- matrix(rnorm(600), 200)
  for (data in list(x, noise)) {
    alpha <- if (nrow(data) == 200) 1e-9 else 0.05
    results <- list(
      cits_by(data, sort(rep_len(1:2, nrow(data))), tau = 1, alpha = alpha),
      cits_rolling(data, 100, tau = 1, alpha = alpha), cits_bootstrap(data, 5, tau = 1, alpha = alpha)
    )
    for (result in results) {
      expect_output(print(result), "graphs|resamples")
      expect_silent(plot(result))
      expect_s3_class(consensus_graph(result), "cits_graph")
    }
  }
})

test_that("real workers give identical results, on one thread each", {
  skip_on_cran()
  set.seed(1)
  wide <- simulate_series("random_var", 300, variables = 210, tau = 2)
  everything <- function() {
    set.seed(1)
    list(
      suppressWarnings(cits_by(x, replace(half, 1:5, "tiny"), tau = 2)), cits_rolling(x, 400, tau = 2),
      cits_bootstrap(x, 6, tau = 2), simulation_study("linear_1", "cits", 1, 0.05, 5),
      cits(wide, 2, forbidden = c("X1", "X1"), required = c("X2", "X209")), runif(1)
    )
  }
  alone <- everything()
  withr::defer(future::plan("sequential"))
  cluster <- parallel::makeCluster(2)
  withr::defer(parallel::stopCluster(cluster), priority = "last")
  for (plan in list(
    future::tweak(future::multisession, workers = 2), future::tweak(future::cluster, workers = cluster)
  )) {
    future::plan(plan)
    expect_identical(everything(), alone)
    expect_identical(unlist(map_jobs(list(NULL, NULL), thread_count, label = "")), c(1L, 1L))
  }
})

test_that("a source that acts by its shock keeps its weight across subjects", {
  set.seed(1)
  subject <- function() {
    z <- rnorm(300)
    shock <- rnorm(300)
    data.frame(z, x = 0.8 * delayed(z) + shock, y = 0.8 * delayed(shock) + rnorm(300))
  }
  group <- group_graph(cits_by(replicate(8, subject(), simplify = FALSE), "trial", tau = 2))
  expect_near(candidate(group, "x", "y")$weight, 0.8, 0.08)
  expect_near(causal_effect(group, "z", "y", horizon = 2)$estimate[3], 0, 0.08)
})
