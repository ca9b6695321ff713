random_model <- function(p, tau) {
  array(rbinom(p * p * tau, 1, runif(1, 0.05, 0.6)), c(p, p, tau), list(letters[1:p], letters[1:p]))
}

model_keys <- function(model) {
  cells <- which(model != 0, arr.ind = TRUE)
  sort(paste(letters[cells[, 1]], letters[cells[, 2]], cells[, 3]))
}

test_that("both searches recover hundreds of random models from the oracle", {
  set.seed(1)
  wrong <- function(p, tau, search) {
    model <- random_model(p, tau)
    !identical(edge_keys(cits_oracle(model, search)), model_keys(model))
  }
  expect_false(any(replicate(300, wrong(sample(8, 1), sample(3, 1), "stepwise"))))
  expect_false(any(replicate(120, wrong(sample(4, 1), 1, "exhaustive"))))
  expect_false(any(replicate(100, wrong(sample(3, 1), 2, "exhaustive"))))
})

test_that("the oracle's separating sets give zero partial correlation in a linear model", {
  set.seed(2)
  for (round in 1:20) {
    model <- random_model(3, 1)
    # Rows of `effects` express 12 steps of the process in terms of their own noise.
    step <- kronecker(rbind(cbind(0, diag(11)), 0), t(model[, , 1] * runif(9, 0.2, 0.5)))
    covariance <- tcrossprod(solve(diag(36) - step))[1:9, 1:9]
    fit <- cits_oracle(model, "exhaustive")
    absent <- subset(as.data.frame(fit, all = TRUE), status == "rejected")
    for (i in seq_len(nrow(absent))) {
      set <- separating_set(fit, absent$from[i], absent$to[i], 1)
      nodes <- match(c(absent$from[i], absent$to[i], set$variable), letters) + 3 * c(1, 0, set$lag)
      expect_lt(abs(cov2cor(solve(covariance[nodes, nodes]))[1, 2]), 1e-8)
    }
  }
})

test_that("the oracle takes edge tables and graphs, and refuses nonsense", {
  chain <- data.frame(from = c("a", "b"), to = c("b", "c"), lag = 1:2)
  fit <- cits_oracle(chain)
  expect_identical(edge_keys(fit), chain_edges)
  expect_identical(edge_keys(cits_oracle(fit)), chain_edges)
  expect_output(print(fit), "oracle")
  expect_cits_error(cits_oracle(transform(chain, lag = 0), "exhaustive"), "argument", "lag 0")
  expect_cits_error(cits_oracle(data.frame(from = 1:3, to = c(2, 3, 1), lag = 0)), "argument", "cycle")
  expect_cits_error(cits_oracle(matrix(0, 2, 3)), "argument")
  expect_cits_error(cits_oracle(diag(12), "exhaustive"), "limit", "2\\^34")
})

# By enumeration: the acyclic orientations of the same-step links that keep every unshielded collider.
equivalence_class <- function(now, lagged) {
  p <- nrow(now)
  colliders <- function(arrows) {
    whole <- rbind(cbind(arrows, 0 * arrows), cbind(lagged, 1 + 0 * arrows))
    apart <- whole + t(whole) + diag(2 * p) == 0
    lapply(seq_len(p), function(child) which(outer(whole[, child], whole[, child]) * apart > 0))
  }
  links <- which(now > 0)
  members <- lapply(seq_len(2^length(links)) - 1, function(bits) {
    turned <- replace(0 * now, links, as.integer(intToBits(bits))[seq_along(links)])
    arrows <- now - turned + t(turned)
    is_acyclic <- all(Reduce(`%*%`, rep(list(arrows), p)) == 0)
    arrows * (is_acyclic && identical(colliders(arrows), colliders(now)))
  })
  Reduce(`+`, members) > 0
}

test_that("the oracle gives the equivalence class of random models with same-step edges", {
  set.seed(3)
  wrong <- replicate(200, {
    p <- sample(2:5, 1)
    order <- sample(p)
    now <- (upper.tri(diag(p)) * rbinom(p^2, 1, 0.5))[order, order]
    lagged <- matrix(rbinom(p^2, 1, pick(0, 0.1, 0.3)), p)
    fit <- cits_oracle(array(c(now, lagged), c(p, p, 2), list(letters[1:p], letters[1:p], 0:1)))
    cells <- which(array(c(equivalence_class(now, lagged), lagged > 0), c(p, p, 2)), arr.ind = TRUE)
    !identical(edge_keys(fit), sort(paste(letters[cells[, 1]], letters[cells[, 2]], cells[, 3] - 1)))
  })
  expect_identical(which(wrong), integer())
})

test_that("the oracle recovers a wide graph, and refuses one beyond its limit", {
  set.seed(4)
  cells <- arrayInd(sample(200^2, 400), c(200, 200))
  edges <- data.frame(from = paste0("v", cells[, 1]), to = paste0("v", cells[, 2]), lag = 1)
  expect_identical(edge_keys(cits_oracle(edges)), sort(do.call(paste, edges)))
  expect_cits_error(cits_oracle(transform(edges, lag = 1e9)), "limit", "nodes")
})
