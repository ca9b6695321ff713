# Innovations through [from, to, lag] weights.
through_weights <- function(shocks, weights) {
  x <- shocks
  for (t in (dim(weights)[3] + 1):nrow(x)) {
    for (lag in seq_len(dim(weights)[3])) x[t, ] <- x[t, ] + x[t - lag, ] %*% weights[, , lag]
  }
  `colnames<-`(x, letters[seq_len(ncol(x))])
}

# Three variables with feedback at two lags, whose shocks correlate.
tangled_series <- function(n = 600, seed = 1) {
  set.seed(seed)
  weights <- array(c(0.5, 0.2, 0, 0.4, 0.3, -0.2, 0, 0.5, 0.2, -0.3, 0, 0.1, 0.1, -0.2, 0, 0.3, 0, 0.1), c(3, 3, 2))
  through_weights(matrix(rnorm(3 * n), n) %*% rbind(c(1, 0.8, 0), c(0, 2, 0.3), c(0, 0, 0.5)), weights)
}

# The least-squares VAR: its [from, to, lag] `weights`, its `residuals` and their `covariance`.
direct_var <- function(x, tau) {
  lagged <- embed(as.matrix(x), tau + 1)
  own <- seq_len(ncol(x))
  found <- lm.fit(cbind(1, lagged[, -own]), lagged[, own])
  weights <- aperm(array(found$coefficients[-1, ], c(ncol(x), tau, ncol(x))), c(1, 3, 2))
  list(weights = weights, residuals = found$residuals, covariance = cov(found$residuals))
}

# Every edge is required, within a step too, in the order of the columns.
recursive_fit <- function(x, tau) {
  edges <- expand.grid(from = colnames(x), to = colnames(x), lag = 0:tau, stringsAsFactors = FALSE)
  edges <- edges[edges$lag > 0 | match(edges$from, colnames(x)) < match(edges$to, colnames(x)), ]
  quiet_cits(x, tau, "fisher_z", required = edges, order = colnames(x), hidden = 0, nuisance = "none")
}

# y follows the shocks of x, and not its values.
moving_average_series <- function(n = 3000) {
  set.seed(4)
  shock <- rnorm(n)
  data.frame(x = remembering(shock, 0.8), y = 0.8 * delayed(shock) + rnorm(n), z = rnorm(n))
}

weather_series <- function(n = 800) {
  set.seed(2)
  weather <- ar_series(n, 0.9)
  as.data.frame(replicate(6, weather / 2 + rnorm(n)))
}

of_pair <- function(table, from, to) table[table$from == from & table$to == to, ]
