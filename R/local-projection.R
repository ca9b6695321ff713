# An effect from one regression per step (Jorda's local projections), as a check on the recursion.

# A cycle with more levels is left out. Fewer rows per regressor say too little.
most_projected_levels <- 60
least_projected_rows <- 3

# The last step of the `effects`, or NULL where they are of a kind that it does not estimate.
local_projection <- function(fit, ends, effects, arguments) {
  model <- fit$model
  horizon <- max(effects$step)
  is_plain <- length(c(arguments$via, arguments$instrument)) == 0 && !isTRUE(arguments$ratio) &&
    nrow(effects) == horizon + 1 &&
      all(lengths(model$families$levels[c(ends$from, ends$to)]) < 3 | !length(fit$data$levels))
  moments <- if (is_plain) projection_residuals(fit, ends, horizon)
  if (is.null(moments)) {
    return(NULL)
  }
  source <- moments[, 1]
  slopes <- c(crossprod(source, moments)) / sum(source^2)
  effect_of <- function(slopes) projected_effect(slopes, isTRUE(arguments$sustained), isTRUE(arguments$cumulative))
  gradient <- attr(effect_of(slopes), "gradient")
  error <- c((moments - outer(source, slopes)) %*% gradient)
  # A source that moves once, as a law does, fits its one row exactly, and would seem to have no error.
  df <- attr(moments, "df")
  variance <- max(bartlett_sum(source * error, horizon + 1), sum(error^2) * mean(source^2)) * length(source) / df
  size <- arguments$size %||% 1
  found <- t_interval(
    size * c(effect_of(slopes)), abs(size) * sqrt(variance) / sum(source^2), t_quantile(df, arguments$level %||% 0.95)
  )
  list2DF(c(last_step(effects)[c("from", "to")], found))
}

# Newey and West's sum of squares.
bartlett_sum <- function(scores, lags) {
  sum(stats::filter(c(numeric(lags), scores, numeric(lags)), rep(1, lags + 1))^2, na.rm = TRUE) / (lags + 1)
}

# From the source's own path and then the target's. A sustained move repeats the push as far as it takes to hold it.
projected_effect <- function(slopes, sustained, cumulative) {
  steps <- length(slopes) / 2
  over_time <- function(path) stats::toeplitz(path) * lower.tri(diag(steps), diag = TRUE)
  own <- if (sustained) over_time(slopes[seq_len(steps)]) else diag(steps)
  response <- over_time(slopes[-seq_len(steps)])
  pushes <- forwardsolve(own, if (sustained) rep(1, steps) else c(1, numeric(steps - 1)))
  read <- if (cumulative) rep(1, steps) else c(numeric(steps - 1), 1)
  by_own <- -c(read %*% over_time(pushes) %*% t(backsolve(t(own), t(response)))) * sustained
  structure(sum(read * response %*% pushes), gradient = c(by_own, read %*% over_time(pushes)))
}

# The source at steps 0 to `horizon`, and then the target, net of the past, the calendar and the trials' means.
projection_residuals <- function(fit, ends, horizon) {
  series <- fit$data
  model <- fit$model
  values <- cbind(series$values, series$covariates)
  lags <- seq_len(min(max(fit$tau, 2), 12))
  rows <- which(series$age >= max(lags) & series$age[seq_along(series$age) + horizon] >= max(lags) + horizon)
  at <- function(columns, steps) matrix(values[c(outer(rows, steps, "+")), columns], length(rows))
  parents <- match(fit$edges$from[fit$edges$to %in% model$variables[c(ends$from, ends$to)]], model$variables)
  covariates <- length(model$variables) + seq_along(model$covariates)
  tiers <- fit$rules$order[series$usable]
  earlier <- setdiff(c(which(tiers < tiers[ends$from]), covariates), ends$from)
  cycles <- absorbed_groupings(model, series)
  cycles <- Filter(function(cycle) cycle$levels <= most_projected_levels, cycles[names(cycles) != "trial"])
  dummies <- lapply(cycles, function(cycle) outer(cycle$level[rows], seq_len(cycle$levels), "=="))
  controls <- cbind(
    at(unique(c(ends$from, ends$to, parents, covariates)), -lags), at(earlier, 0), do.call(cbind, dummies),
    if ("trend" %in% fit$settings$nuisance) series$time[rows]
  )
  all <- cbind(at(ends$from, 0:horizon), at(ends$to, 0:horizon), controls)
  is_complete <- stats::complete.cases(all)
  group <- if (model$is_panel) series$trial[rows[is_complete]] else rep(1L, sum(is_complete))
  if (sum(is_complete) - length(unique(group)) < least_projected_rows * (ncol(controls) + 1)) {
    return(NULL)
  }
  group <- match(group, unique(group))
  all <- all[is_complete, , drop = FALSE]
  all <- all - (rowsum(all, group) / tabulate(group))[group, , drop = FALSE]
  responses <- seq_len(2 * (horizon + 1))
  design <- qr(all[, -responses, drop = FALSE])
  left <- qr.resid(design, all[, responses, drop = FALSE])
  if (sum(left[, 1]^2) > 1e-10 * sum(all[, 1]^2)) structure(left, df = nrow(all) - design$rank - max(group) - 1)
}
