x <- chain_series(300)

test_that("pairwise Granger equals lmtest's", {
  skip_if_not_installed("lmtest")
  all <- subset(as.data.frame(granger_graph(x, 3, "pairwise"), all = TRUE), from != to)
  theirs <- mapply(function(from, to) unlist(lmtest::grangertest(x[, from], x[, to], 3)[2, 3:4]), all$from, all$to)
  expect_equal(rbind(all$statistic, all$p_value), theirs, ignore_attr = TRUE)
})

test_that("multivariate Granger equals anova's, with gaps too", {
  x[c(20, 700)] <- NA
  windows <- na.omit(embed(x, 3))
  fit <- granger_graph(x, 2)
  all <- as.data.frame(fit, all = TRUE)
  theirs <- mapply(function(from, to) {
    past <- windows[, -(1:4)]
    unlist(anova(lm(windows[, to] ~ past[, -c(from, from + 4)]), lm(windows[, to] ~ past))[2, 5:6])
  }, match(all$from, letters), match(all$to, letters))
  expect_equal(rbind(all$statistic, all$p_value), theirs, ignore_attr = TRUE)
  expect_true(all(chain_edges %in% edge_keys(fit)))
  expect_identical(nobs(fit), nrow(windows))
})

test_that("the partial correlation graph equals the inverse covariance's", {
  skip_if_not_installed("igraph")
  fit <- partial_cor_graph(x, alpha = 0.3)
  expected <- -cov2cor(solve(cov(x)))
  significant <- sqrt(300 - 2 - 3) * abs(atanh(expected * (1 - diag(4)))) > qnorm(0.85)
  expect_equal(as.matrix(fit, weighted = TRUE), expected * significant, ignore_attr = TRUE)
  expect_equal(igraph::ecount(igraph::as.igraph(fit)), sum(significant) / 2)
})

direct_skeleton <- function(x, alpha) {
  linked <- diag(ncol(x)) == 0
  for (size in 0:(ncol(x) - 2)) {
    before <- linked
    for (cell in which(before)) {
      ends <- c(arrayInd(cell, dim(before)))
      pool <- setdiff(which(before[ends[1], ]), ends[2])
      if (length(pool) < size) next
      z <- combn(
        length(pool), size,
        function(set) fisher_reference(x[, ends[1]], x[, ends[2]], x[, pool[set], drop = FALSE])
      )
      if (any(abs(z) <= qnorm(1 - alpha / 2))) linked[rbind(ends, rev(ends))] <- FALSE
    }
  }
  linked
}

test_that("PC's skeleton equals a direct version's, and column order does not matter", {
  set.seed(1)
  for (round in 1:15) {
    weights <- upper.tri(diag(7)) * rbinom(49, 1, 0.45) * runif(49, -1, 1)
    data <- matrix(rnorm(1400), 200) %*% solve(diag(7) - weights)
    colnames(data) <- letters[1:7]
    arrows <- as.matrix(pc_graph(data))
    expect_equal(arrows | t(arrows), direct_skeleton(data, 0.05), ignore_attr = TRUE)
    expect_identical(as.matrix(pc_graph(data[, sample(7)]))[letters[1:7], letters[1:7]], arrows)
  }
})

test_that("PC orients colliders and what follows from them, with either test", {
  set.seed(1)
  data <- data.frame(a = rnorm(2000), b = rnorm(2000), e = rnorm(2000))
  data$c <- data$a + data$b + rnorm(2000)
  data$d <- data$c + rnorm(2000)
  data$f <- data$e + rnorm(2000)
  for (test in c("fisher_z", "hsic")) {
    fit <- pc_graph(data, test, alpha = 0.005)
    expect_identical(edge_keys(fit), c("a c 0", "b c 0", "c d 0", "e f 0", "f e 0"))
  }
  expect_identical(separating_set(fit, "a", "d")$variable, "c")
  expect_equal(coef(fit)["c", "d", "0"], coef(lm(d ~ c, data))[[2]])
  expect_match(dagitty_text(fit, 1), "^pdag.*\"e\\[t\\]\" -- \"f\\[t\\]\"")
})

test_that("Time-Aware PC finds lagged edges, pointing forward", {
  fit <- tpc_graph(chain_series(4000), 2, alpha = 0.001)
  expect_identical(cross_keys(fit), chain_edges)
  expect_identical(nobs(fit), 666L)
})

test_that("baselines keep constant columns, and refuse what they cannot fit", {
  for (method in list(granger_graph, pc_graph, tpc_graph, partial_cor_graph)) {
    expect_warning(fit <- method(cbind(flat = 1, x)), class = "cits_warning_constant")
    expect_equal(as.data.frame(fit), as.data.frame(method(x)))
    expect_false(any(is.nan(suppressWarnings(tidy(method(cbind(x, twin = x[, 1])), all = TRUE))$p_value)))
    expect_cits_error(method(x[1:5, ]), "rows")
  }
})
