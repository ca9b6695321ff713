test_that("every view of every kind of graph draws without complaint", {
  withr::local_pdf(NULL)
  set.seed(1)
  small <- simulate_series("linear_2", 300)
  large <- simulate_series("random_var", 200, variables = 90, tau = 2)
  fits <- list(
    cits(small, 2), pc_graph(small), true_graph(simulate_series("ctrnn")), cits(large, 2),
    cits(rnorm(50), 1)
  )
  for (fit in fits) {
    for (type in c("network", "unrolled", "matrix")) {
      expect_silent(plot(fit, type, groups = rep_len(c("V1", "CA1"), length(fit$variables))))
    }
  }
  expect_silent(plot(fits[[4]], "matrix", truth = large))
})

test_that("arrows point at their targets, in a layout of the user's", {
  fit <- cits_oracle(data.frame(from = "a", to = "b"))
  layers <- ggplot2::ggplot_build(ggplot2::autoplot(fit, layout = rbind(b = c(10, 0), a = c(0, 0))))$data
  expect_gt(min(layers[[2]]$x), 0.7)
  expect_cits_error(plot(fit, layout = cbind(1:3, 1:3)), "argument", "layout")
  expect_cits_error(plot(fit, groups = c(a = "x")), "argument", "b")
})

test_that("a comparison marks found, false and missed edges", {
  fit <- cits_oracle(data.frame(from = c("a", "b"), to = c("b", "c")))
  tiles <- ggplot2::autoplot(fit, "matrix", truth = data.frame(from = c("a", "c"), to = c("b", "a")))$data
  expect_identical(paste(tiles$y, tiles$x, tiles$kind), c("1 2 found", "2 3 false", "3 1 missed"))
})

test_that("dagitty reads the unrolled graph, names intact", {
  fit <- cits_oracle(data.frame(from = c("a \"x\"", "b c"), to = c("b c", "b c"), lag = 2:1))
  expect_match(dagitty_text(fit, 3), "\"a \\\"x\\\"[t-2]\" -> \"b c[t]\"", fixed = TRUE)
  skip_if_not_installed("dagitty")
  dag <- dagitty::as.dagitty(fit)
  expect_length(names(dag), 10)
  expect_setequal(dagitty::parents(dag, "b c[t]"), c("a \"x\"[t-2]", "b c[t-1]"))
})
