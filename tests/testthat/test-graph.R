x <- chain_series()
fit <- cits(x, 2)

test_that("the tables agree with each other", {
  edges <- as.data.frame(fit)
  expect_named(edges, c(
    "from", "to", "lag", "weight", "statistic", "p_value", "p_adjusted", "std_error", "standardised", "directed"
  ))
  # Two lags of every ordered pair, and each same-step pair once.
  expect_identical(nrow(as.data.frame(fit, all = TRUE)), 32L + 6L)
  expect_identical(coef(fit)[cbind(edges$from, edges$to, edges$lag)], edges$weight)
  expect_equal(as.matrix(fit), apply(coef(fit) != 0, 1:2, max))
  expect_identical(glance(fit)[c("cross_edges", "nobs")], data.frame(cross_edges = 2L, nobs = 598L))
})

test_that("tidy() has broom's names and confint()'s intervals", {
  table <- tidy(fit, conf.int = TRUE, conf.level = 0.8)
  expect_equal(
    table[c("estimate", "std.error", "p.value")], fit$edges[c("weight", "std_error", "p_value")],
    ignore_attr = TRUE
  )
  expect_equal(cbind(table$conf.low, table$conf.high), unname(confint(fit, level = 0.8)))
  expect_identical(table$term, rownames(confint(fit)))
  expect_false("conf.low" %in% names(tidy(fit)))
  expect_identical(tidy(fit, all = TRUE, conf.int = TRUE)$status, as.data.frame(fit, all = TRUE)$status)
  expect_identical(tidy(cits_oracle(cbind("a", "b")), conf.int = TRUE)$conf.low, NA_real_)
  expect_cits_error(tidy(fit, conf.level = 95), "argument", "conf.level")
})

test_that("igraph's algorithms run on a graph with negative effects", {
  skip_if_not_installed("igraph")
  x[, "b"] <- -1000 * x[, "b"]
  flipped <- cits(x, 2)
  for (rolled in c(TRUE, FALSE)) {
    graph <- igraph::as.igraph(flipped, rolled)
    expect_lt(min(igraph::E(graph)$effect), 0)
    expect_equal(igraph::E(graph)$weight, igraph::E(igraph::as.igraph(fit, rolled))$weight, tolerance = 1e-6)
    expect_identical(names(which.max(igraph::betweenness(graph))), "b")
    expect_equal(sum(igraph::page_rank(graph)$vector), 1)
    expect_gt(igraph::distances(graph)["a", "c"], 0)
  }
  expect_identical(igraph::E(graph)$effect, flipped$edges$weight)
  expect_false(igraph::is_weighted(igraph::as.igraph(cits_oracle(cbind("a", "b")))))
})

test_that("dagitty reads the unrolled graph, names intact", {
  names <- c("a \"x\"", "b\nc", "b c", "d\\e", "b\tc")
  graph <- as_graph(data.frame(from = names, to = "b c", lag = 1), "graph")
  expect_match(dagitty_text(graph, 2), "\"d\\e[t-1]\" -> \"b c[t]\"", fixed = TRUE)
  expect_identical(anyDuplicated(dagitty_names(names)), 0L)
  skip_if_not_installed("dagitty")
  dag <- dagitty::as.dagitty(graph)
  expect_length(names(dag), 15)
  expect_setequal(dagitty::parents(dag, "b c[t]"), paste0(c("a \"x\"", "b\\nc", "b c", "d\\e", "b c.1"), "[t-1]"))
})

test_that("dagitty gets hidden drivers as latent nodes, and open links without a direction", {
  set.seed(1)
  driven <- simulate_series("random_var", 1000, variables = 6, parents = 0, hidden = 1, reach = 1)
  graphs <- list(true_graph(driven), cits(driven, 1, hidden = 1))
  for (graph in graphs) {
    expect_match(dagitty_text(graph, 2), "\"H1[t]\" [latent,", fixed = TRUE)
    expect_match(dagitty_text(graph, 2), "\"H1[t-1]\" -> \"H1[t]\"", fixed = TRUE)
  }
  skip_if_not_installed("dagitty")
  for (graph in graphs) {
    dag <- dagitty::as.dagitty(graph)
    expect_setequal(dagitty::latents(dag), c("H1[t]", "H1[t-1]", "H1[t-2]"))
    expect_length(dagitty::adjustmentSets(dag, "X1[t-1]", "X2[t]"), 0)
  }
  open <- dagitty::as.dagitty(cits_oracle(data.frame(from = "a", to = "b", lag = 0)), steps = 1)
  expect_identical(as.character(dagitty::edges(open)$e), "--")
})

test_that("the paper's rolled weight is the mean over the edge's lags", {
  both <- cits(x, 2, required = data.frame(from = "a", to = "b", lag = 1:2))
  expect_equal(as.matrix(both, weighted = "mean")["a", "b"], mean(coef(both)["a", "b", ]))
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
  expect_setequal(separating_set(fit, "a", "c", 2)$variable, c("b", "c"))
  expect_message(expect_null(separating_set(fit, "a", "b", 1)), "is in the graph")
  expect_cits_error(separating_set(fit, "a", "b", 3), "argument", "lag")
})

test_that("an open link adds nothing to the rolled weight of lagged edges", {
  edges <- list(from = c(1, 2, 1), to = c(2, 1, 2), lag = c(0, 0, 1), weight = c(0.9, 0.4, -0.3))
  graph <- new_graph("Given", c("a", "b"), 1, edges)
  for (weighted in list(TRUE, "mean")) expect_equal(c(as.matrix(graph, weighted = weighted)), c(0, 0.4, -0.3, 0))
})

test_that("the rows of a given matrix are matched to its columns by name", {
  given <- matrix(c(1, 0, 0, 0), 2, dimnames = list(c("a", "b"), c("b", "a")))
  expect_identical(edge_labels(as_graph(given, "truth")$edges), "a -> b")
})
