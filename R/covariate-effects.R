# Covariates that the equations alone cannot weigh: those that differ only between trials, and those that the data
# cannot tell from others.

# The baselines have taken such a covariate whole. It gets its part of them back, by least squares on the trials.
with_between_effects <- function(model, series) {
  means <- between_covariates(series)
  baselines <- model$groups$trial$effect
  rows <- stats::complete.cases(means)
  design <- qr(cbind(1, means)[rows, , drop = FALSE])
  df <- sum(rows) - design$rank
  if (design$rank < 2 || df < 1) {
    return(model)
  }
  kept <- design$pivot[seq_len(design$rank)]
  basis <- qr.Q(design)[, seq_len(design$rank)]
  influence <- backsolve(design$qr, t(basis), design$rank)
  leverage <- rowSums(basis^2)
  keys <- weight_keys(model)
  columns <- length(model$variables) + attr(means, "columns")[kept[-1] - 1]
  for (j in which(model$families$link != "logit")) {
    weights <- influence %*% baselines[rows, j]
    left <- qr.resid(design, baselines[rows, j])
    # A trial that fits itself has no residual, and takes the pooled one.
    squares <- ifelse(leverage > 0.999, sum(left^2) / df, left^2 / (1 - leverage))
    errors <- influence * rep(sqrt(squares), each = design$rank) * t_quantile(df, 0.95) / stats::qnorm(0.975)
    own <- which(model$terms$target == j)
    at <- c(1, match(weight_key(model, columns, j, 0), keys[own]))
    model$terms$estimate[own[at]] <- model$terms$estimate[own[at]] + weights
    model$covariance[[j]][at, at] <- model$covariance[[j]][at, at] + tcrossprod(errors)
    model$groups$trial$effect[rows, j] <- left
  }
  model
}

# [trial, covariate]: those that are constant within every trial, with their `columns`.
between_covariates <- function(series) {
  values <- series$covariates
  means <- rowsum(values, series$trial, na.rm = TRUE) / rowsum(+!is.na(values), series$trial)
  within <- colSums((values - means[series$trial, , drop = FALSE])^2, na.rm = TRUE)
  columns <- which(within <= 1e-20 * colSums(values^2, na.rm = TRUE))
  structure(means[, columns, drop = FALSE], columns = columns)
}

# Per move: why the data cannot tell its effect, or NA.
unknowable_moves <- function(fit, columns) {
  covariates <- columns - length(fit$model$variables)
  reasons <- rep(NA_character_, length(columns))
  if (all(covariates < 1)) {
    return(reasons)
  }
  values <- scale(stats::na.omit(fit$data$covariates), scale = FALSE)
  terms <- fit$model$terms
  has_error <- unlist(lapply(fit$model$covariance, diag)) != 0 | terms$estimate != 0
  rank <- qr(values)$rank
  for (i in which(covariates > 0)) {
    reasons[i] <- if (all(values[, covariates[i]] == values[1, covariates[i]])) {
      "it never varies"
    } else if (rank < ncol(values) && qr(values[, -covariates[i]])$rank == rank) {
      "it is a sum of multiples of other covariates"
    } else if (!any(has_error & terms$kind == "measured" & terms$index == columns[i], na.rm = TRUE)) {
      if (fit$model$is_panel) "it differs only between trials, which are too few" else "no window shows it vary"
    } else {
      NA
    }
  }
  reasons
}

# Effects as [step, outcome, move], with NA for the moves that the data cannot tell.
without_unknowable <- function(found, fit, columns) {
  reasons <- unknowable_moves(fit, columns)
  is_unknown <- rep(!is.na(reasons), each = length(found$estimate) / length(columns))
  if (!any(is_unknown)) {
    return(found)
  }
  found[effect_columns] <- lapply(found[effect_columns], replace, is_unknown, NA)
  names <- c(fit$model$variables, fit$model$covariates)[columns]
  sentences <- unique(paste0("The data cannot tell the effect of ", names, ": ", reasons, ".")[!is.na(reasons)])
  found$note <- c(found$note, vapply(sentences, note_result, "", kind = "unknowable", USE.NAMES = FALSE))
  found
}
