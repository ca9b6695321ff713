# [to, from]: the VAR's filter at a frequency.
filter_at <- function(weights, frequency) {
  turns <- exp(-2i * pi * frequency * seq_len(dim(weights)[3]))
  diag(nrow(weights)) - t(matrix(matrix(weights, ncol = length(turns)) %*% turns, nrow(weights)))
}

# Geweke's conditional measure, with the model that lacks the source as a long regression on the autocovariances.
direct_granger <- function(model, from, to, frequencies, lags = 60) {
  size <- nrow(model$covariance)
  kept <- setdiff(seq_len(size), from)
  spectra <- vapply((0:511) / 512, function(frequency) {
    transfer <- solve(filter_at(model$weights, frequency))[kept, , drop = FALSE]
    c(transfer %*% model$covariance %*% Conj(t(transfer)))
  }, complex(length(kept)^2))
  at_lag <- function(lag) matrix(Re(rbind(spectra) %*% exp(2i * pi * lag * (0:511) / 512)) / 512, length(kept))
  blocks <- lapply(-lags:lags, at_lag)
  whole <- do.call(rbind, lapply(0:lags, function(row) do.call(cbind, blocks[0:lags - row + lags + 1])))
  now <- seq_along(kept)
  slopes <- solve(whole[-now, -now], whole[-now, now, drop = FALSE])
  variance <- (whole[now, now] - whole[now, -now] %*% slopes)[match(to, kept), match(to, kept)]
  reduced <- aperm(array(slopes, c(length(kept), lags, length(kept))), c(1, 3, 2))
  spectrum <- vapply(frequencies, function(frequency) {
    transfer <- solve(filter_at(model$weights, frequency))[kept, , drop = FALSE]
    cross <- filter_at(reduced, frequency)[match(to, kept), ] %*% transfer %*% model$covariance[, to]
    log(variance * model$covariance[to, to] / Mod(cross)^2)
  }, 0)
  list(spectrum = spectrum, in_time = log(variance / model$covariance[to, to]))
}

test_that("the Granger spectrum is Geweke's, and integrates to the causality in time", {
  x <- tangled_series(2000)
  direct <- direct_var(x, 2)
  frequencies <- c(0, 0.07, 0.2, 0.5)
  for (fit in list(complete_fit(x, 2), recursive_fit(x, 2))) {
    found <- spectral_influence(fit, frequencies)
    whole <- spectral_influence(fit, bands = list(all = c(0, 0.5)))
    for (pair in list(1:2, 2:1, c(1, 3), 2:3, 3:2)) {
      wanted <- direct_granger(direct, pair[1], pair[2], frequencies)
      expect_near(of_pair(found, letters[pair[1]], letters[pair[2]])$estimate, wanted$spectrum, 3e-3)
      expect_near(of_pair(whole, letters[pair[1]], letters[pair[2]])$estimate, wanted$in_time, 1e-3)
    }
  }
})

test_that("coherence and the transfer function follow their formulas", {
  x <- tangled_series(2000)
  direct <- direct_var(x, 2)
  deviation <- sqrt(diag(direct$covariance))
  filter <- filter_at(direct$weights, 0.13) * outer(1 / deviation, deviation)
  fit <- complete_fit(x, 2)
  expect_near(spectral_influence(fit, 0.13, measure = "pdc")$estimate, c(proportions(Mod(filter)^2, 2)), 2e-3)
  expect_near(spectral_influence(fit, 0.13, measure = "dtf")$estimate, c(proportions(Mod(solve(filter))^2, 1)), 2e-3)
})

test_that("a moving average has a flat influence, and a driver has none", {
  found <- spectral_influence(quiet_cits(moving_average_series(), 1), c(0, 0.1, 0.4))
  expect_near(of_pair(found, "x", "y")$estimate, log(1.64), 0.08)
  expect_lt(max(spectral_influence(quiet_cits(weather_series(), 1))$estimate), 0.02)
})

test_that("frequencies are in the index's units, and sets are stacked", {
  x <- mediated_series(600)
  plain <- spectral_influence(quiet_cits(x, 2), bands = list(slow = c(0, 0.1), fast = c(0.1, 0.5)))
  timed <- quiet_cits(x, 2, time = (1:600) / 100)
  expect_equal(spectral_influence(timed, bands = list(slow = c(0, 10), fast = c(10, 50)))$estimate, plain$estimate,
    tolerance = 1e-3
  )
  expect_cits_error(spectral_influence(timed, 60), "argument", "half the sampling rate")
  fits <- cits_by(x, rep(1:2, each = 300), tau = 2)
  found <- spectral_influence(fits, c(0.1, 0.2))
  expect_equal(found$estimate[found$group == "2"], spectral_influence(fits[[2]], c(0.1, 0.2))$estimate)
  for (result in list(plain, found)) expect_silent(plot(result))
})

test_that("a model that is not stationary is refused, and one that may not be is flagged", {
  fit <- complete_fit(mediated_series(300), 1)
  with_memory_of <- function(root) {
    terms <- fit$model$terms
    fit$model$terms$estimate <- ifelse(terms$kind == "measured" & terms$index == terms$target, root, 0)
    fit
  }
  for (root in c(1, -1, 1.001)) {
    expect_warning(spectral_influence(with_memory_of(root)), class = "cits_warning_persistent")
  }
  both <- graph_set(one = with_memory_of(1.001), other = with_memory_of(0.99), calm = fit)
  expect_length(capture_warnings(spectral_influence(both)), 1)
  for (root in c(1.1, 1e20)) expect_cits_error(spectral_influence(with_memory_of(root)), "explosive")
  expect_warning(spectral_influence(with_memory_of(0.99)), "may not be stationary", class = "cits_warning_persistent")
  expect_cits_error(spectral_influence(graph_set(calm = fit, wild = with_memory_of(2))), "explosive", "wild")
  expect_silent(spectral_influence(with_memory_of(0.9)))
  expect_cits_error(spectral_influence(fit, -1), "argument")
  expect_cits_error(spectral_influence(fit, bands = list(c(0, 0.1))), "argument")
  expect_cits_error(spectral_influence(fit, 0.1, list(a = c(0, 0.1))), "argument")
  expect_cits_error(spectral_influence(fit, measure = "coherence"), "argument")
})

test_that("the largest root of a wide system, which takes long enough to report progress, is its slowest memory", {
  set.seed(1)
  x <- sapply(c(0.95, rep(0.3, 199)), function(memory) stats::filter(rnorm(1000), memory, "recursive"))
  expect_near(run_system("largest_root", quiet_cits(x, 2, "fisher_z")$model), 0.95, 0.03)
})
