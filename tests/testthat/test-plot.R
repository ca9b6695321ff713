test_that("every view of every kind of graph draws without complaint", {
  withr::local_pdf(NULL)
  set.seed(1)
  small <- simulate_series("linear_2", 300)
  large <- simulate_series("random_var", 200, variables = 90, tau = 2)
  fits <- list(
    cits(small, 2), pc_graph(small), true_graph(simulate_series("ctrnn")), cits(large, 2),
    cits(rnorm(50), 1), tpc_graph(small), true_graph(simulate_series("random_var", concurrent = 1, hidden = 2))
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

long_names <- function(count) paste("Dissolved oxygen at station", seq_len(count))

driven_truth <- function(count, ...) {
  set.seed(count)
  truth <- true_graph(simulate_series("random_var", 10, variables = count, tau = 3, concurrent = 0.5, hidden = 1, ...))
  rename <- function(names) c(long_names(count), "H1")[match(names, c(truth$variables, "H1"))]
  for (table in c("edges", "hidden")) truth[[table]][1:2] <- lapply(truth[[table]][1:2], rename)
  replace(truth, "variables", list(long_names(count)))
}

layers_of <- function(...) ggplot2::ggplot_build(ggplot2::autoplot(...))$data

# Each drawn name's corners in inches, as the device sets it.
name_boxes <- function(plot) {
  print(plot)
  grid::grid.force()
  found <- grid::grid.grep("cits_text|gTree", grep = TRUE, global = TRUE, viewports = TRUE)
  path <- Find(function(path) inherits(grid::grid.get(path), "cits_text"), rev(found))
  text <- grid::grid.get(path)$children[[1]]
  grid::downViewport(attr(path, "vpPath"))
  lapply(seq_along(text$label), function(i) {
    one <- grid::textGrob(text$label[i], gp = text$gp[i])
    inches <- function(size) grid::convertWidth(size, "in", TRUE)
    size <- c(inches(grid::grobWidth(one)), inches(grid::grobHeight(one)))
    grid <- outer(size[1] * (0:20 / 20 - text$hjust[i]), 1i * size[2] * (0:4 / 4 - text$vjust[i]), "+")
    anchor <- grid::convertX(text$x[i], "in", TRUE) + 1i * grid::convertY(text$y[i], "in", TRUE)
    points <- anchor + grid * exp(1i * pi * text$rot[i] / 180)
    panel <- c(inches(grid::unit(1, "npc")), grid::convertHeight(grid::unit(1, "npc"), "in", TRUE))
    list(points = c(points), origin = points[1], turn = exp(1i * pi * text$rot[i] / 180), size = size, panel = panel)
  })
}

test_that("long names stay apart and inside the panel, on small and large devices", {
  for (case in .mapply(list, list(count = c(2, 6, 20, 70), inches = c(4, 9, 5, 7)), NULL)) {
    withr::with_pdf(NULL, width = case$inches, height = case$inches, {
      for (type in c("network", "unrolled")) {
        boxes <- name_boxes(ggplot2::autoplot(driven_truth(case$count), type))
        expect_length(boxes, case$count + 1)
        points <- lapply(boxes, `[[`, "points")
        covered <- vapply(seq_along(boxes), function(i) {
          other <- (unlist(points[-i]) - boxes[[i]]$origin) / boxes[[i]]$turn
          sum(Re(other) > 0 & Re(other) < boxes[[i]]$size[1] & Im(other) > 0 & Im(other) < boxes[[i]]$size[2])
        }, 0)
        expect_identical(sum(covered), 0)
        all <- unlist(points)
        expect_gt(min(Re(all), Im(all), boxes[[1]]$panel[1] - Re(all), boxes[[1]]$panel[2] - Im(all)), -0.03)
      }
    })
  }
})

test_that("edges keep clear of the nodes, and of the unrolled view's headers", {
  is_clear <- function(layers) {
    nodes <- Find(function(layer) "grey80" %in% layer$fill, layers)
    discs <- split(complex(real = nodes$x, imaginary = nodes$y), nodes$group)
    shafts <- complex(real = layers[[1]]$x, imaginary = layers[[1]]$y)
    all(vapply(discs, function(disc) min(Mod(shafts - mean(disc))) > Mod(disc[1] - mean(disc)), NA))
  }
  for (count in c(2, 6, 20, 70)) {
    unrolled <- layers_of(driven_truth(count), "unrolled")
    expect_true(is_clear(unrolled), label = count)
    expect_lt(max(unrolled[[1]]$y), min(Find(function(layer) "t" %in% layer$label, unrolled)$y))
    expect_true(is_clear(layers_of(driven_truth(count))), label = count)
  }
  skipping <- cits_oracle(data.frame(from = c("a", "b", "a"), to = c("b", "c", "c")))
  expect_true(is_clear(layers_of(skipping, layout = cbind(1:3, 0))))
})

test_that("a change of units changes no width and no colour", {
  x <- chain_series()
  fits <- list(cits(x, 2), cits(sweep(as.matrix(x), 2, 1000^(1:4), "*"), 2))
  for (type in c("network", "unrolled", "matrix")) {
    expect_equal(layers_of(fits[[1]], type)[[1]], layers_of(fits[[2]], type)[[1]], tolerance = 1e-5)
  }
  expect_gt(length(unique(layers_of(fits[[1]])[[1]]$linewidth)), 1)
})

test_that("self edges are loops only on request, and an open link is one line without a head", {
  edges <- data.frame(from = c("a", "b", "a", "a"), to = c("b", "a", "b", "a"), lag = c(0, 0, 1, 1))
  graph <- as_graph(edges, "graph")
  layers <- layers_of(graph)
  head_sizes <- tapply(layers[[2]]$x, layers[[2]]$group, function(x) diff(range(x)))
  expect_equal(unname(c(head_sizes)) > 0, c(FALSE, TRUE))
  expect_length(unique(layers_of(graph, loops = TRUE)[[1]]$group), 3)
  expect_identical(nrow(ggplot2::autoplot(graph, "matrix", loops = FALSE)$data), 2L)
  expect_warning(ggplot2::autoplot(graph, "matrix", layout = "circle"), class = "cits_warning_argument")
})

test_that("every view draws a fit's hidden driver", {
  set.seed(1)
  x <- simulate_series("random_var", 1000, variables = 8, parents = 0, hidden = 1, reach = 1)
  fit <- cits(x, 1, hidden = 1)
  for (type in c("network", "unrolled")) {
    layers <- layers_of(fit, type)
    expect_true("H1" %in% unlist(lapply(layers, `[[`, "label")))
    count <- function(kind) length(unique(layers[[1]]$group[layers[[1]]$colour == edge_colours[[kind]]]))
    negative <- sum(driver_edges(fit, strongest = TRUE)$weight < 0)
    expect_equal(count("hidden driver, negative"), negative)
    expect_equal(count("hidden driver"), 8 - negative + (type == "unrolled"))
  }
  diamonds <- layers_of(fit, "matrix")[[2]]
  expect_identical(nrow(diamonds), 4L * 8L)
  expect_identical(sum(diamonds$fill == edge_colours[["hidden driver, negative"]]), 4L * negative)
})

test_that("only lags with an edge get a column when there are many", {
  far <- as_graph(data.frame(from = "a", to = "b", lag = c(1, 365)), "graph")
  headers <- unlist(lapply(layers_of(far, "unrolled", labels = FALSE), `[[`, "label"))
  expect_identical(headers, c("t", "t - 1", "t - 365"))
  expect_identical(lag_ranges(c("1,2,3,7", "0,1")), c("1-3, 7", "0, 1"))
})

test_that("the evidence for tau is drawn, for one lag or a thousand", {
  withr::local_pdf(NULL)
  for (p in list(1, c(0, 1e-3, 0.5), replace(rep(1, 1000), 700, 1e-5))) {
    evidence <- data.frame(lag = seq_along(p), edges = as.integer(p < 0.01), p_value = p)
    choice <- structure(list(tau = max(1, which(p < 0.01)), evidence = evidence), class = "cits_tau")
    expect_equal(ggplot2::layer_data(expect_silent(plot(choice)), 3)$y, pmin(-log10(p), 16))
  }
  expect_silent(plot(select_tau(chain_series())))
})

weighted_graph <- function(from, to, lag, weight) {
  new_graph("Given", c("a", "b"), 2, list(from = from, to = to, lag = lag, weight = weight, standardised = weight))
}

test_that("an open link is as strong as its shocks' correlation, and keeps its mark beside a lagged edge", {
  graph <- weighted_graph(c(1, 2, 1), c(2, 1, 2), c(0, 0, 1), c(0.9, 0.1, -0.2))
  expect_equal(network_edges(graph)$standardised, c(0.3, 0.3, -0.2))
  expect_equal(ggplot2::autoplot(graph, "matrix")$data$standardised, c(-0.2, 0.3))
  expect_equal(layers_of(graph, "matrix")[[2]]$shape, c(21, 21))
})

test_that("an edge whose running sum changes sign has neither sign's colour, and a tiny weight has its own", {
  graph <- weighted_graph(c(1, 1, 2, 2), c(2, 2, 1, 1), c(1, 2, 1, 2), c(0.6, -1, 0.6, -0.65))
  expect_identical(network_edges(graph)$kind, c("changes sign", "positive"))
  expect_equal(unlist(layers_of(graph, "matrix")[[2]][c("x", "xend")]), c(x = 1.525, xend = 2.475))
  expect_identical(layers_of(weighted_graph(1:2, 2:1, c(1, 1), c(-1e-5, 1)), "matrix")[[1]]$fill[1], "#F5CFB0")
})

test_that("a panel's networks are drawn apart, and a heat map's colours reach its largest weight", {
  x <- chain_series(600) + rep(rnorm(120, sd = 3), each = 20)
  fit <- quiet_cits(x, 2, trial = rep(1:30, each = 20))
  expect_length(ggplot2::autoplot(fit)$layers, 4)
  expect_silent(plot(fit))
  expect_length(ggplot2::autoplot(cits(chain_series(), 2), "apart")$layers, 3)
  map <- ggplot2::autoplot(fit, "matrix")
  expect_equal(map$scales$get_scales("fill")$limits, c(-1, 1) * max(abs(map$data$standardised)))
})
