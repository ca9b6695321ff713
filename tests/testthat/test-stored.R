test_that("graphs saved by release 0.1.0 open whole", {
  stored <- readRDS(test_path("fixtures", "graphs-format-1.rds"))
  withr::local_pdf(NULL)
  for (name in names(stored$graphs)) {
    graph <- stored$graphs[[name]]
    expect_equal(as.data.frame(graph, all = TRUE)[names(stored$tables[[name]])], stored$tables[[name]])
    expect_output(print(summary(graph)), "4 variables")
    expect_identical(dim(coef(graph))[1:2], c(4L, 4L))
    expect_silent(plot(graph))
  }
  expect_identical(separating_set(stored$graphs$stepwise, "X1", "X4")$variable, c("X3", "X4"))
  expect_gt(attr(separating_set(stored$graphs$exhaustive, "X1", "X4"), "p_value"), 0.05)
  expect_true(all(check_assumptions(stored$graphs$stepwise)$holds))
  expect_named(simulate(stored$graphs$tensor, n = 3), paste0("X", 1:4))
})

test_that("a graph of format 1 says that it has no model, and one of a later format is refused", {
  graph <- readRDS(test_path("fixtures", "graphs-format-1.rds"))$graphs$stepwise
  expect_cits_error(residuals(graph), "model", "Fit it again")
  expect_cits_error(print(replace(graph, "format", graph_format + 1L)), "format", "later release")
})

test_that("a graph of format 2 opens whole", {
  stored <- readRDS(test_path("fixtures", "graph-format-2.rds"))
  graph <- stored$graph
  expect_identical(graph$format, 2L)
  expect_equal(as.data.frame(graph, all = TRUE), stored$table)
  expect_equal(utils::tail(residuals(graph)), stored$residuals)
  expect_equal(confint(graph), stored$limits)
  expect_equal(hidden_drivers(graph)$loadings, stored$loadings)
  expect_output(print(summary(graph)), "open link.*Hidden driver.*cycle of")
  expect_s3_class(check_assumptions(graph), "cits_checks")
  expect_named(simulate(graph, n = 3), graph$variables)
  withr::local_pdf(NULL)
  expect_silent(plot(graph))
})

test_that("a format 2 fit of any mode gives its residuals, and effects and forecasts near its own", {
  modes <- readRDS(test_path("fixtures", "modes-format-2.rds"))
  for (name in names(modes)) {
    stored <- modes[[name]]
    graph <- stored$graph
    expect_equal(as.data.frame(graph, all = TRUE)[names(stored$table)], stored$table, label = name)
    spread <- mean(graph$model$spread)
    effects <- quietly(causal_effect(graph, 1, horizon = 2))
    # Format 2 moved the source behind a blurred signal, and not the signal.
    within <- if (name == "blurred") 3 else 0.2
    expect_near((effects$estimate - stored$effects$estimate) / spread * graph$model$spread[1], 0, within)
    expect_near((quietly(predict(graph, horizon = 2))$estimate - stored$forecast$estimate) / spread, 0, 0.3)
    expect_equal(utils::tail(residuals(graph), 3), stored$residuals, ignore_attr = TRUE)
    expect_output(print(summary(graph)), "variables")
  }
})

test_that("graphs of formats 3 and 4 give the answers that they gave when saved", {
  for (format in 3:4) {
    stored <- readRDS(test_path("fixtures", paste0("graph-format-", format, ".rds")))
    graph <- stored$graph
    expect_identical(graph$format, format)
    expect_equal(as.data.frame(graph, all = TRUE)[names(stored$table)], stored$table)
    expect_equal(utils::tail(residuals(graph)), stored$residuals)
    expect_equal(quietly(causal_effect(graph, 1, horizon = 2))$estimate, stored$effects)
    expect_output(print(summary(graph)), "variables")
    if (format == 4) expect_equal(predict(graph, horizon = 3)$estimate, stored$forecast)
  }
})

test_that("format 3 fits with a rival driver, a shared spread or seasons keep their intervals and forecasts", {
  for (stored in readRDS(test_path("fixtures", "modes-format-3.rds"))) {
    graph <- stored$graph
    expect_equal(as.data.frame(graph, all = TRUE), stored$table)
    expect_equal(quietly(causal_effect(graph, 1, horizon = 2))[interval_columns], stored$effects, ignore_attr = TRUE)
    expect_equal(predict(graph, horizon = 3)$estimate, stored$forecast)
    expect_output(print(summary(graph)), "variables")
    expect_s3_class(update(graph), "cits_graph")
  }
})
