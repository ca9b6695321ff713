# The local false discovery rate: the chance that a candidate with some p-value is no edge, given all the p-values.
# A share of the candidates are edges, whose mean scores are log-normal. All three parameters are averaged over.

# The chance of each band of absolute scores, strongest first: without an edge, and per prior of the edges' scores.
score_bands <- local({
  ends <- c(Inf, 30, 23, 17, 13, 10, 8, 7, 6, 5.5, seq(5, 2, by = -0.1), 0)
  beyond <- function(mean) stats::pnorm(mean - ends) + stats::pnorm(-mean - ends)
  means <- exp(seq(log(0.5), log(60), length.out = 60))
  priors <- expand.grid(centre = seq(log(2), log(40), length.out = 12), spread = c(0.35, 0.7, 1.4))
  mixing <- mapply(stats::dnorm, list(log(means)), priors$centre, priors$spread)
  list(p_value = beyond(0), null = diff(beyond(0)), edge = diff(sapply(means, beyond)) %*% proportions(mixing, 2))
})

largest_edge_share <- 0.4

score_band <- function(p) findInterval(p, score_bands$p_value, all.inside = TRUE)

# `counts` has a row per band, and a column per kind of candidates, whose prior `weights` differ. So has the result.
local_rates <- function(counts, weights) {
  # A share far below that of the clear edges has no support, and would only coarsen the grid.
  least <- max(0.3, sum(counts[score_bands$p_value[-1] < 0.05 / sum(counts), ]) / 2) / sum(counts)
  shares <- exp(seq(log(min(least, largest_edge_share)), log(largest_edge_share), length.out = 10))
  used <- which(counts > 0)
  band <- row(counts)[used]
  prior <- outer(weights[col(counts)[used]], rep(shares, each = ncol(score_bands$edge)))
  null <- (1 - prior) * score_bands$null[band]
  density <- null + prior * c(score_bands$edge[band, ])
  fit <- crossprod(log(density), counts[used])
  replace(counts, used, (null / density) %*% proportions(exp(fit - max(fit))))
}

# The rates of some `values` of their `kind`, in a family with a vector `p` per kind. `sizes` counts their tests.
local_rates_of <- function(p, sizes, weights, values, kind) {
  bands <- length(score_bands$null)
  counts <- vapply(p, function(p) tabulate(score_band(p[which(p < score_bands$p_value[bands])]), bands), integer(bands))
  counts[bands, ] <- sizes - colSums(counts[-bands, , drop = FALSE])
  local_rates(counts, weights)[cbind(score_band(values), kind)]
}
