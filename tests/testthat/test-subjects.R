subject <- function(effect, rows = 150, random = 0) {
  weights <- array(diag(0.4, 4), c(4, 4, 1))
  weights[1, 2, 1] <- effect
  weights[3, 4, 1] <- random
  var_series(rows, weights)
}
plain <- function(x, ...) cits(x, 1, "fisher_z", concurrent = FALSE, hidden = 0, nuisance = "none", ...)
row_of <- function(table, from, to, lag = 1) table[table$from == from & table$to == to & table$lag == lag, ]
slope <- function(x, rows = seq_len(nrow(x))) {
  coef(summary(lm(x[rows[-1], "b"] ~ x[head(rows, -1), c("a", "b")])))[2, 1:2]
}
jackknifed <- function(x) unname(2 * slope(x)[1] - (slope(x, 1:75)[1] + slope(x, 76:150)[1]) / 2)

set.seed(1)
arm <- rep(c("patient", "control"), each = 8)
pairs <- lapply(rnorm(16, rep(c(0.8, 0.2), each = 8), 0.2), function(effect) subject(effect)[, 1:2])
fits <- graph_set(lapply(pairs, plain))
slopes <- vapply(pairs, jackknifed, 0)

test_that("with equal lengths, the tests are t tests of jackknifed slopes", {
  edge <- row_of(as.data.frame(group_graph(fits)), "a", "b")
  reference <- t.test(slopes)
  expect_equal(c(edge$weight, edge$std_error, edge$p_value), c(mean(slopes), reference$stderr, reference$p.value))
  expect_equal(edge$spread^2, var(slopes) - mean(vapply(pairs, function(x) slope(x)[2]^2, 0)), tolerance = 0.01)
  for (paired in c(FALSE, TRUE)) {
    edge <- row_of(edge_differences(fits, arm, paired, level = 0.9), "a", "b")
    reference <- t.test(slopes[1:8], slopes[9:16], paired = paired, conf.level = 0.9)
    expect_equal(c(edge$conf_low, edge$conf_high, edge$p_value), c(reference$conf.int, reference$p.value))
    expect_equal(c(edge$weight, edge$reference_weight), c(mean(slopes[1:8]), mean(slopes[9:16])))
  }
})

test_that("single fits are compared by their standard errors", {
  edge <- row_of(edge_differences(fits[c(9, 1)]), "a", "b")
  both <- sapply(pairs[c(9, 1)], slope)
  expect_equal(c(edge$difference, edge$std_error), unname(c(diff(both[1, ]), sqrt(sum(both[2, ]^2)))))
  set.seed(2)
  varying <- replicate(2, plain(lapply(rnorm(20, 0, 0.4), subject)), FALSE)
  expect_gt(row_of(edge_differences(varying), "a", "b")$std_error, 0.7 * 0.4 * sqrt(2 / 20))
})

test_that("groups and pairs come by column, by name or in order", {
  study <- data.frame(do.call(rbind, pairs), id = rep(c(1:8, 8:1), each = 150), arm = rep(arm, each = 150))
  grouped <- cits_by(study, c("id", "arm"), tau = 1, test = "fisher_z", concurrent = FALSE, nuisance = "none")
  expect_equal(edge_differences(grouped, "arm"), edge_differences(fits, rev(setNames(arm, names(fits)))))
  expected <- edge_differences(fits, arm, c(1:8, 8:1))
  expect_equal(edge_differences(grouped, "arm", "id"), expected)
  expect_equal(edge_differences(grouped[c(2, 1, 3:16)], "arm", TRUE), expected)
  expect_message(edge_differences(grouped[-1], "arm", "id"), "Left out", class = "cits_message_groups")
  three <- edge_differences(fits, rep(c("x", "y", "z"), c(8, 4, 4)))
  expect_setequal(paste(three$group, three$reference), c("y x", "z x", "z y"))
  expect_equal(three$p_adjusted, p.adjust(three$p_value, "BH"))

  expect_cits_error(group_graph(fits[1:2]), "groups", "at least 3")
  expect_cits_error(edge_differences(fits, c(1, 1, rep(2, 14))), "groups", "at least 3")
  expect_cits_error(edge_differences(fits, rep(1, 16)), "groups", "two groups")
  expect_cits_error(edge_differences(fits, arm, rep(1:4, 4)), "groups", "several fits")
  expect_cits_error(edge_differences(fits, arm, 1:16), "groups", "with both")
  expect_cits_error(edge_differences(fits, arm[-1]), "argument", "16 fits")
  expect_cits_error(edge_differences(grouped, "sex"), "argument", "sex")
  expect_cits_error(group_graph(fits[[1]]), "argument")
})

test_that("a weak shared edge is found, and a strong one of random sign is not", {
  set.seed(3)
  data <- lapply(1:30, function(i) subject(0.1, sample(80:250, 1), 0.5 * (-1)^i))
  data[1:4] <- lapply(data[1:4], function(x) x[, 4:2])
  graph <- group_graph(lapply(data, cits, 1), alpha = 0.01)
  expect_identical(cross_keys(graph), "a b 1")
  all <- as.data.frame(graph, all = TRUE)
  expect_lt(row_of(all, "a", "b")$frequency, 0.3)
  expect_equal(row_of(all, "c", "d")$spread, 0.5, tolerance = 0.1)
  expect_identical(c(row_of(all, "a", "b")$subjects, row_of(all, "c", "d")$subjects), c(26L, 30L))
  expect_output(print(graph), "30 subjects")
})

test_that("short recordings bias no mean", {
  set.seed(4)
  noise <- group_graph(replicate(150, plain(matrix(rnorm(90), 30)), FALSE))
  expect_lt(abs(mean(subset(as.data.frame(noise, all = TRUE), from == to)$weight)), 0.02)
})

test_that("a common cause that one group lacks makes no difference", {
  set.seed(5)
  weights <- array(c(0.8, 0, 0, 0.7, 0, 0, 0.7, 0, 0), c(3, 3, 1))
  set <- lapply(1:16, function(i) plain(var_series(300, weights)[, (1 + (i > 8)):3]))
  expect_gt(min(edge_differences(set, arm)$p_adjusted), 0.05)
  expect_identical(cross_keys(group_graph(set, 0.01)), c("a b 1", "a c 1"))
})

test_that("covariates, rules and hidden drivers stay in each subject's model", {
  set.seed(6)
  driven <- function(rows = 400) {
    weather <- ar_series(rows, 0.8)
    data.frame(subject(0.4, rows), e = rnorm(rows), f = rnorm(rows), weather) + outer(weather, c(rep(0.8, 6), 0))
  }
  data <- replicate(8, driven(), FALSE)
  expect_identical(cross_keys(group_graph(lapply(data, cits, 1, covariates = "weather"), 0.01)), "a b 1")
  hidden <- lapply(data, function(x) cits(x[1:6], 1))
  expect_identical(cross_keys(group_graph(hidden, 0.01)), "a b 1")
  expect_length(cross_keys(group_graph(lapply(pairs, plain, forbidden = c("a", "b")))), 0)
  expect_identical(unique(edge_differences(lapply(pairs, plain, targets = "b"), arm)$to), "b")
})

test_that("a same-step link is one test, with a direction only where the subjects give one", {
  set.seed(7)
  linked <- function(effect, memory, ...) {
    z <- ar_series(300, memory)
    cits(cbind(y = effect * z + rnorm(300), z), 1, ...)
  }
  open <- as.data.frame(group_graph(replicate(10, linked(0.5, 0), FALSE), 0.01))
  expect_equal(open[c("from", "lag", "directed")], data.frame(from = c("y", "z"), lag = 0, directed = FALSE))
  expect_equal(open$weight, c(0.4, 0.5), tolerance = 0.1)
  directed <- replicate(10, linked(0.8, 0.8, concurrent = "directed"), FALSE)
  expect_identical(cross_keys(group_graph(directed, 0.01)), "z y 0")
  differences <- edge_differences(lapply(rep(c(0.6, 0.1), each = 8), linked, 0), arm)
  expect_identical(differences$directed[1:2], c(FALSE, FALSE))
  expect_equal(differences$p_adjusted[1:2], rep(5 * differences$p_value[1], 2))
  points <- ggplot2::layer_data(ggplot2::autoplot(differences), 2)
  expect_equal(points$xmin, differences$conf_low[-2])
})

test_that("workers change no result, and no random number is drawn", {
  skip_on_cran()
  both <- function() list(group_graph(fits), edge_differences(fits, arm), .Random.seed)
  alone <- both()
  withr::defer(future::plan("sequential"))
  future::plan("multisession", workers = 2)
  alone[[3]] <- .Random.seed
  expect_identical(both(), alone)
})

test_that("a glitch that a subject's fit discounts has no say in the group either", {
  set.seed(1)
  glitched <- graph_set(lapply(1:10, function(i) cits(replace(subject(0.4)[, 1:2], 60, 60), 1)))
  expect_equal(row_of(as.data.frame(group_graph(glitched)), "a", "b")$weight, 0.4, tolerance = 0.15)
})
