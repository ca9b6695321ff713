#' The network of the subjects' baselines
#'
#' Links two variables where subjects with a high baseline in one have a high or a low baseline in the other, given
#' their baselines in the rest. It says how subjects differ, and nothing of what a change within one would do.
#'
#' A subject's mean is its baseline plus its own shocks, which the edges make correlate. So the baselines' covariance is
#' estimated by maximum likelihood, as that of random intercepts in a vector autoregression. The weights are its partial
#' correlations. Their tests are Fisher's z, with the variance that those shocks add.
#'
#' A variable whose baseline does not clearly differ between subjects has no links, and its pairs are untestable. So are
#' those of unordered categories. The limit is 128 variables and covariates.
#'
#' @param fit (`cits_graph`) A result of [cits()], with at least three more trials than variables.
#' @param alpha (number) The false discovery rate.
#' @param x,object (`cits_between`) A result.
#' @param type (string) `"all"` draws three heat maps: the fit's lagged edges, its same-step edges, and these links. The
#'   views of [plot.cits_graph()] draw the links alone.
#' @param ... Passed to the plot of a [graph_set()] for `"all"`, and otherwise to [plot.cits_graph()].
#' @return A [cits_graph] of open links at lag 0. Its `covariance` is that of the baselines.
#' @seealso [subject_effects()]
#' @examples
#' subject <- function(trait) {
#'   stress <- rnorm(20)
#'   sleep <- rnorm(20) - 0.4 * c(0, head(stress, -1))
#'   steps <- rnorm(20) + rnorm(1, -trait)
#'   data.frame(stress = stress + trait, sleep = sleep + rnorm(1), steps)
#' }
#' between <- between_subjects(cits(lapply(rnorm(50), subject), tau = 1))
#' between
#' plot(between)
#' @export
between_subjects <- function(fit, alpha = 0.05) {
  settings <- baseline_settings("fisher_z", alpha, "BH")
  fit <- check_model(fit)
  series <- fit$data
  check_pooled(fit, length(series$active) + 3)
  check_units(fit$model)
  moments <- baseline_moments(fit)
  tests <- baseline_correlations(moments, !series$nominal[series$usable])
  candidates <- pair_candidates(series, 0L, tests$score, 2 * stats::pnorm(-abs(tests$score)), without_self = TRUE)
  edges <- select_edges(candidates, settings)
  place <- cumsum(series$usable)
  edges$weight <- edges$standardised <- tests$correlation[cbind(place[edges$from], place[edges$to])]
  covariance <- moments$baselines * tcrossprod(moments$spread)
  dimnames(covariance) <- rep(list(fit$model$variables), 2)
  sample <- fit$sample
  sample$notes <- paste("Partial correlations of the baselines of", counted(moments$subjects, "subject"))
  graph <- new_graph(
    "Between-subjects", series$variables, 0L, edges,
    settings = stored_settings(settings), candidates = candidates, sample = sample, covariance = covariance,
    within = fit$edges
  )
  structure(graph, class = c("cits_between", class(graph)))
}

# The covariances of the variables' `baselines`, and of their `means` in the trials, in units of their `spread`.
baseline_moments <- function(fit) {
  series <- fit$data
  series$values <- without_glitches(series$values, fit$model)
  request <- c(clock_request(series, "cycles", fit$model$periods), list(tau = fit$tau))
  found <- run_core("baseline_covariance", arguments = request, threads = thread_count(NULL))
  if (is.null(found)) {
    abort(
      "limit", "The baselines need one model of all the variables, which are too many or have too many gaps.",
      i = "Fit fewer {.arg variables}."
    )
  }
  scales <- column_scales(series$values)
  values <- scale(series$values, scales$centre, scales$spread)
  means <- rowsum(values, series$trial, na.rm = TRUE) / rowsum(1 - is.na(values), series$trial)
  means <- means[stats::complete.cases(means), , drop = FALSE]
  if (nrow(means) < ncol(means) + 3) abort("groups", "Only {nrow(means)} trial{?s} record{?s/} every variable.")
  own <- seq_along(series$active)
  total <- stats::cov(means)
  # A variable that is constant in each trial is its own baseline.
  found <- found[own, own, drop = FALSE]
  list(baselines = ifelse(is.na(found), total, found), means = total, subjects = nrow(means), spread = scales$spread)
}

# A baseline counts where its variance is this many standard errors above 0.
least_baseline_score <- 2

# An entry of the baselines' precision has the error that the means' covariance gives it, and that of the part
# that was put down to shocks.
baseline_correlations <- function(moments, is_number) {
  share <- diag(moments$baselines) / diag(moments$means)
  bar <- min(least_baseline_score * sqrt(2 / moments$subjects), 0.5)
  kept <- which(is_number & diag(moments$means) > 1e-10 & share > bar)
  score <- correlation <- moments$baselines * NA
  if (length(kept) > 1) {
    baselines <- moments$baselines[kept, kept]
    precision <- solve(baselines + diag(1e-9 * diag(baselines)))
    whole <- pmax(diag(precision %*% moments$means[kept, kept] %*% precision), diag(precision))
    scale <- sqrt(tcrossprod(whole) + tcrossprod(whole - diag(precision)))
    correlation[kept, kept] <- -stats::cov2cor(precision)
    attenuated <- pmax(pmin(-precision / scale, 1 - 1e-11), 1e-11 - 1)
    score[kept, kept] <- sqrt(moments$subjects - length(kept) - 1) * atanh(attenuated)
  }
  list(score = (score + t(score)) / 2, correlation = correlation)
}
