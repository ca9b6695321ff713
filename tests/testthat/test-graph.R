x <- chain_series()
fit <- cits(x, 2)

test_that("the tables agree with each other", {
  edges <- as.data.frame(fit)
  expect_named(edges, c("from", "to", "lag", "weight", "statistic", "p_value", "p_adjusted"))
  expect_identical(tidy(fit), edges)
  expect_identical(nrow(tidy(fit, all = TRUE)), 32L)
  expect_identical(coef(fit)[cbind(edges$from, edges$to, edges$lag)], edges$weight)
  expect_equal(as.matrix(fit), apply(coef(fit) != 0, 1:2, max))
  expect_identical(glance(fit)[c("cross_edges", "nobs")], data.frame(cross_edges = 2L, nobs = 598L))
})

test_that("a rolled weight is the mean over the edge's lags", {
  both <- cits(x, 2, required = data.frame(from = "a", to = "b", lag = 1:2))
  expect_equal(as.matrix(both, weighted = TRUE)["a", "b"], mean(coef(both)["a", "b", ]))
})

test_that("a graph survives saveRDS", {
  file <- withr::local_tempfile()
  saveRDS(fit, file)
  expect_identical(readRDS(file), fit)
})

test_that("names stay text in prints, plots and igraph", {
  skip_if_not_installed("igraph")
  colnames(x) <- c("flow (m\u00b3/s)", "it's \"b\"", "{c} %d", "NA")
  fit <- cits(x, 2)
  expect_output(print(summary(fit)), "{c} %d", fixed = TRUE)
  graph <- igraph::as.igraph(fit)
  expect_identical(igraph::V(graph)$name, colnames(x))
  expect_equal(igraph::as_adjacency_matrix(graph, sparse = FALSE), as.matrix(fit), ignore_attr = TRUE)
  layers <- ggplot2::ggplot_build(ggplot2::autoplot(fit))$data
  expect_true(all(colnames(x) %in% unlist(lapply(layers, `[[`, "label"))))
})

test_that("a graph without edges works everywhere", {
  skip_if_not_installed("igraph")
  set.seed(1)
  empty <- cits(matrix(rnorm(300), 100), 1, alpha = 1e-6)
  expect_identical(nrow(as.data.frame(empty)), 0L)
  expect_identical(sum(as.matrix(empty, weighted = TRUE), coef(empty)), 0)
  expect_output(print(summary(empty)), "0 cross edges")
  expect_equal(igraph::vcount(igraph::as.igraph(empty)), 3)
  withr::local_pdf(NULL)
  expect_s3_class(plot(empty), "ggplot")
})

test_that("separating_set explains absent edges only", {
  expect_identical(separating_set(fit, "a", "c", 2)$variable, c("c", "b", "c"))
  expect_message(expect_null(separating_set(fit, "a", "b", 1)), "is in the graph")
  expect_cits_error(separating_set(fit, "a", "b", 3), "argument", "lag")
})
