test_that("scores follow their definitions", {
  fit <- cits_oracle(data.frame(from = c("a", "b", "c"), to = c("b", "c", "c"), lag = c(1, 1, 1)))
  truth <- data.frame(from = c("a", "b", "a"), to = c("b", "c", "c"), lag = c(1, 2, 2))
  expect_equal(
    unlist(score_graph(fit, truth)),
    c(
      tpr = 200 / 3, ifpr = 500 / 6, combined = 50, precision = 2 / 3, f1 = 2 / 3, hamming = 2, tp = 2,
      fp = 1, fn = 1, tn = 5
    )
  )
  expect_equal(unlist(score_graph(fit, truth, by_lag = TRUE, self = FALSE)[7:10]), c(tp = 1, fp = 1, fn = 2, tn = 8))
  expect_identical(score_graph(fit, unname(as.matrix(fit)))$f1, 1)
  expect_cits_error(score_graph(fit, data.frame(from = "a", to = "q")), "argument", "q")
})

test_that("a study has a row per fit, and one exhaustive search serves every level", {
  methods <- list("cits_exhaustive", again = function(x, alpha) cits(x, 1, alpha = alpha, search = "exhaustive"))
  set.seed(1)
  study <- simulation_study(c("linear_1", "ctrnn"), methods, noise = 1:2, alpha = c(0.01, 0.5), reps = 3, n = 200)
  expect_identical(nrow(study), 48L)
  expect_equal(study[study$method == "again", -4], study[study$method != "again", -4], ignore_attr = TRUE)
  expect_s3_class(ggplot2::ggplotGrob(ggplot2::autoplot(study)), "gtable")
  expect_cits_error(simulation_study(methods = "magic"), "argument", "methods")
})
