x <- chain_series(1200)
study <- data.frame(x, subject = rep(c("s2", "s10", "s1"), each = 400), visit = rep(rep(1:2, each = 200), 3))
fits <- cits_by(study, c("subject", "visit"), tau = 2)

drawn <- function(...) {
  rows <- do.call(rbind, strsplit(c(...), " "))
  new_graph("Given", letters[1:3], 1, list(
    from = match(rows[, 1], letters), to = match(rows[, 2], letters), lag = as.integer(rows[, 3])
  ))
}

test_that("a set's grouping columns follow its graphs", {
  labels <- function(set) glance(set)[c("subject", "visit")]
  expect_identical(names(fits), paste(labels(fits)$subject, labels(fits)$visit, sep = "."))
  for (pick in list(2:3, -1, c("s2.1", "s1.2"), c(TRUE, FALSE))) {
    expect_s3_class(fits[pick], "cits_graph_set")
    expect_identical(as.list(fits[pick]), as.list(fits)[pick])
    expect_identical(glance(fits[pick])$group, do.call(paste, c(labels(fits[pick]), sep = ".")))
  }
  expect_identical(c(fits[1:2], fits[3:6]), fits)
  expect_identical(labels(rev(fits))$visit, rep(2:1, 3))
  expect_identical(labels(split(fits, labels(fits)$visit)[[2]])$visit, rep(2L, 3))
  fewer <- fits
  fewer$s2.1 <- NULL
  expect_identical(fewer, fits[-1])
  fewer[["extra"]] <- fits[[1]]
  expect_identical(glance(fewer)$group, c(names(fits)[-1], "extra"))
  expect_output(print(fits[0]), "0 graphs")
  expect_cits_error(fits[7], "argument")
  expect_cits_error(fewer[[1]] <- 1, "argument")
})

test_that("a set's tables stack those of its graphs, and no argument is ignored", {
  own <- function(table) `rownames<-`(table[table$group == "s10.2", -(1:3)], NULL)
  expect_equal(own(tidy(fits)), as.data.frame(tidy(fits$s10.2)))
  expect_equal(own(as.data.frame(fits, all = TRUE)), as.data.frame(fits$s10.2, all = TRUE))
  expect_identical(data.frame(fits), as.data.frame(fits))
  expect_named(glance(cits_by(x, rep(1:2, each = 600), tau = 1))[1:2], c("group", "method"))
  expect_cits_error(as.data.frame(fits, lag = 1), "argument", "lag")
  expect_cits_error(plot(fits, type = "network"), "argument", "type")
  expect_cits_error(plot(fits, truth = fits[[1]]), "argument", "truth")
})

test_that("overlapping windows store the data once, and give it back by every route", {
  long <- data.frame(chain_series(8000), day = as.Date("2000-01-01") + 0:7999)
  windows <- cits_rolling(long, 4000, 200, tau = 2)
  size <- function(object) length(serialize(object, NULL))
  expect_lt(size(windows), 2.5 * size(cits(long, 2)))
  expect_true(identical(windows, unserialize(serialize(cits_rolling(long, 4000, 200, tau = 2), NULL))))
  alone <- cits(long[201:4200, ], 2)
  for (set in list(windows[1:3], unserialize(serialize(windows, NULL))[1:3])) {
    looped <- list()
    for (graph in set) looped <- c(looped, list(graph))
    for (graph in list(set[[2]], set$`2`, lapply(set, identity)[[2]], Map(identity, set)[[2]], looped[[2]])) {
      expect_equal(residuals(graph), residuals(alone))
    }
    expect_identical(looped[[2]][["data"]], set[[2]]$data)
    expect_identical(class(set[[2]]), "cits_graph")
    expect_identical(continue_series(set[[2]]$data, 3)[-2], continue_series(alone$data, 3)[-2])
  }
  expect_identical(glance(windows[3:4])$start, long$day[c(401, 601)])
  expect_cits_error(group_graph(windows), "groups", "overlap")
})

test_that("a window keeps its columns where one is constant", {
  windows <- suppressWarnings(cits_rolling(replace(x, 1:500, 0), 400, 200, tau = 2))
  expect_equal(residuals(windows[[1]]), residuals(quiet_cits(replace(x, 1:500, 0)[1:400, ], 2)))
})

test_that("rolling fits take a grid of times, and plot integer dates", {
  days <- as.Date("2020-01-06") + 0:1199
  weekly <- suppressMessages(cits_rolling(x, 100, 50, tau = 1, time = days, time_step = "1 week"))
  expect_identical(as.double(diff(glance(weekly)$start)), 350)
  expect_cits_error(cits_rolling(x, 100, "1 week", time = days), "argument", "time_step")
  skip_if_not_installed("data.table")
  windows <- cits_rolling(data.table::data.table(x, day = data.table::as.IDate(days)), 300, tau = 2)
  tiles <- ggplot2::layer_data(ggplot2::autoplot(windows))
  expect_equal(sort(unique(as.double(tiles$x))), as.double(days[1]) + 149.5 + 150 * 0:6)
  expect_identical(nlevels(ggplot2::layer_data(ggplot2::autoplot(windows, type = "matrix"))$PANEL), 7L)
})

test_that("a same-step link counts once, whichever way it points", {
  open <- drawn("a b 0", "b a 0", "b c 1")
  forward <- drawn("a b 0")
  backward <- drawn("b a 0")
  link <- function(...) subset(as.data.frame(consensus_graph(graph_set(...), 1)), lag == 0, c(from, directed))
  expect_equal(link(open, open), data.frame(from = c("a", "b"), directed = FALSE))
  expect_equal(link(forward, backward), link(open, open))
  expect_equal(link(forward, open, open), link(open, open))
  expect_equal(link(backward, backward, open), data.frame(from = "b", directed = TRUE))
  counts <- compare_graphs(graph_set(open, open, forward, backward))
  expect_equal(counts$shared, c(2, 1, 1, 1, 1, 0))
  expect_equal(counts$jaccard, c(1, 0.5, 0.5, 0.5, 0.5, 0))
})

test_that("graphs are compared on the variables that they share", {
  set <- graph_set(cits(x, 2, alpha = 1e-4), cits(x[, 1:2], 2, alpha = 1e-4))
  expect_equal(unlist(compare_graphs(set)[3:6]), c(shared = 1, only_first = 0, only_second = 0, jaccard = 1))
  expect_identical(cross_keys(consensus_graph(set, 1)), chain_edges)
  expect_cits_error(graph_set(set[[2]], cits(x[, 3:4], 1)), "argument", "different variables")
})

test_that("a set saved by release 0.1.0 opens", {
  graphs <- readRDS(test_path("fixtures", "graphs-format-1.rds"))$graphs[c("stepwise", "exhaustive")]
  set <- structure(graphs, class = "cits_graph_set")
  expect_identical(nrow(as.data.frame(set)), sum(vapply(graphs, function(graph) nrow(graph$edges), 0L)))
  expect_output(print(set[2:1]), "2 graphs on 4 variables")
  expect_identical(edge_keys(consensus_graph(set[1])), edge_keys(graphs[[1]]))
  expect_gt(compare_graphs(set)$shared, 0)
  expect_s3_class(ggplot2::ggplot_build(ggplot2::autoplot(set)), "ggplot_built")
  expect_cits_error(edge_differences(set), "model", "Fit it again")
})
