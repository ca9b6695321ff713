# The mean subject's linear model, which gives a group graph its effects.

# `means` is a pass's pooled cells. Those outside the common equations add to the error alone.
mean_model <- function(pass, means, layout, fits) {
  count <- length(layout$variables)
  is_known <- !is.na(means$mean + means$variance)
  cells <- pass$sources[is_known[pass$sources]]
  memory <- pass$memory
  target <- c(layout$to[cells], match(memory$variable, layout$variables))
  subjects <- rbind(pass$estimate[cells, , drop = FALSE], pass$memory_estimate)
  deep <- length(cells) + seq_len(nrow(memory))
  estimate <- c(means$mean[cells], rowMeans(subjects[deep, , drop = FALSE], na.rm = TRUE))
  away <- subjects - estimate
  variance <- c(means$variance[cells], (rowMeans(away^2, na.rm = TRUE) / pmax(rowSums(!is.na(away)) - 1, 1))[deep])
  away[is.na(away)] <- 0
  # The subjects' deviations give the correlations of the means' errors.
  errors <- away * sqrt(variance / pmax(rowSums(away^2), .Machine$double.xmin))
  terms <- list2DF(list(
    target = c(seq_len(count), target),
    kind = factor(c(rep(c("intercept", "measured"), c(count, length(cells))), as.character(memory$kind)), term_kinds),
    index = c(seq_len(count), layout$from[cells], target[deep]), lag = c(integer(count), layout$lag[cells], memory$lag),
    estimate = c(numeric(count), estimate)
  ))
  errors <- rbind(matrix(0, count, ncol(errors)), errors)
  rows <- order(replace(terms$target, is.na(terms$estimate), NA), na.last = NA)
  terms[c("at", "level", "other", "other_lag", "centre", "slope")] <- list(0, 1L, 1L, 0L, 0, 0)
  is_weak <- replace(is_known & pass$is_forward, cells, FALSE)
  spread <- mean_spreads(fits, layout$variables)
  shocks <- subject_average(fits, layout$variables, function(model) diag(model$shocks))
  list(
    variables = layout$variables, order = order(pass$place), terms = take_rows(terms, rows),
    covariance = unname(lapply(split(rows, terms$target[rows]), function(own) tcrossprod(errors[own, , drop = FALSE]))),
    weak = list(
      lags = layout$lags, estimate = numeric(length(is_weak)), std_error = ifelse(is_weak, sqrt(means$variance), 0)
    ),
    families = normal_families(count),
    depth = rep(max(layout$lags, terms$lag), count), centre = numeric(count),
    spread = replace(spread, is.na(spread), 1),
    shocks = diag(replace(shocks, is.na(shocks), 1), count), df = rep(length(fits) - 1, count)
  )
}

# Each variable's mean of `get(model)`, over the subjects in which it varies.
subject_average <- function(fits, variables, get) {
  values <- lapply(fits, function(fit) get(fit$model)[match(variables, fit$model$variables)])
  rowMeans(do.call(cbind, values), na.rm = TRUE)
}

mean_spreads <- function(fits, variables) subject_average(fits, variables, function(model) model$spread)

# A group graph as a fit that can give effects. Its second model, if it has one, turns the open links round.
as_mean_subject <- function(fit) {
  if (!inherits(fit, "cits_group_graph") || is.null(fit$mean_models)) {
    return(fit)
  }
  count <- length(fit$variables)
  fit$model <- c(fit$mean_models[[1]], list(turned = fit$mean_models[-1]))
  # Every same-step pair is in the equations, so none is left to shared shocks.
  fit$candidates$lags <- setdiff(fit$candidates$lags, 0L)
  fit$data <- list(usable = rep(TRUE, count), nominal = logical(count))
  fit
}
