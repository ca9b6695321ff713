test_that("graphs saved by release 0.1.0 open whole", {
  stored <- readRDS(test_path("fixtures", "graphs-format-1.rds"))
  withr::local_pdf(NULL)
  for (name in names(stored$graphs)) {
    graph <- stored$graphs[[name]]
    expect_equal(as.data.frame(graph, all = TRUE), stored$tables[[name]])
    expect_output(print(summary(graph)), "4 variables")
    expect_identical(dim(coef(graph))[1:2], c(4L, 4L))
    expect_silent(plot(graph))
  }
  expect_identical(separating_set(stored$graphs$stepwise, "X1", "X4")$variable, c("X3", "X4"))
  expect_gt(attr(separating_set(stored$graphs$exhaustive, "X1", "X4"), "p_value"), 0.05)
  expect_true(all(check_assumptions(stored$graphs$stepwise)$holds))
  expect_named(simulate(stored$graphs$tensor, n = 3), paste0("X", 1:4))
})
