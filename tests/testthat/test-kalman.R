# One recording by conditioning the joint normal distribution of all its drivers, oldest first, on the shocks.
direct_states <- function(model, shocks) {
  k <- nrow(model$transition)
  rows <- nrow(shocks)
  at <- function(row) c(outer(seq_len(k), k * (row + model$lags - 1 - 0:model$lags), "+"))
  recursion <- noise <- diag(k * (rows + model$lags))
  noise[seq_len(k * model$lags), seq_len(k * model$lags)] <- kronecker(diag(model$lags), model$prior)
  design <- matrix(0, length(shocks), ncol(noise))
  for (row in seq_len(rows)) {
    recursion[at(row)[1:k], at(row)[k + 1:k]] <- -model$transition
    design[row + rows * (seq_len(ncol(shocks)) - 1), at(row)] <- model$loadings
  }
  prior <- solve(recursion, t(solve(recursion, noise)))
  given <- function(last) {
    seen <- which(!is.na(shocks) & row(shocks) <= last)
    shared <- prior %*% t(design[seen, ])
    spread <- design[seen, ] %*% shared + diag(model$noise[col(shocks)[seen]])
    list(
      mean = shared %*% solve(spread, shocks[seen]), covariance = prior - shared %*% solve(spread, t(shared)),
      deviance = c(determinant(spread)$modulus) + sum(shocks[seen] * solve(spread, shocks[seen]))
    )
  }
  all <- given(rows)
  list(
    filtered = t(sapply(seq_len(rows), function(row) given(row)$mean[at(row)])),
    smoothed = t(sapply(seq_len(rows), function(row) all$mean[at(row)])),
    covariance = Reduce(`+`, lapply(seq_len(rows), function(row) all$covariance[at(row), at(row)])),
    deviance = all$deviance
  )
}

test_that("the filter, the smoother and the likelihood are those of the joint normal, with gaps and trials", {
  set.seed(1)
  trial <- rep(1:2, c(60, 10))
  shocks <- replace(matrix(rnorm(350), 70), c(3, 75, 207, 348), NA)
  for (size in list(c(1, 1), c(2, 1), c(1, 3), c(3, 2))) {
    k <- size[1]
    model <- list(
      lags = size[2], transition = diag(0.6, k) + runif(k^2, -0.2, 0.2), prior = diag(k) + 0.5,
      loadings = matrix(rnorm(5 * k * (size[2] + 1)), 5), noise = runif(5, 0.5, 2)
    )
    ours <- run_core(
      "smoother",
      series = as_series(shocks, trial = trial), tau = 0, drivers = k, lags = model$lags, noise = model$noise,
      loadings = t(model$loadings), transition = t(model$transition), prior = model$prior
    )
    one <- direct_states(model, shocks[trial == 1, ])
    two <- direct_states(model, shocks[trial == 2, ])
    expect_equal(ours$filtered, rbind(one$filtered, two$filtered))
    expect_equal(ours$smoothed, rbind(one$smoothed, two$smoothed))
    expect_equal(ours$covariance, c(one$covariance + two$covariance) / 70, tolerance = 1e-6)
    noises <- sum(log(model$noise) + t(shocks)^2 / model$noise, na.rm = TRUE)
    expect_equal(ours$deviance + noises, one$deviance + two$deviance)
  }
})
