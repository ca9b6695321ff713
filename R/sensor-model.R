# The state-space model of a few variables whose sensors add white noise. src/latent/sensors.h lays out its parameters.

# A row per parameter: a shock's variance or two shocks' covariance at lag 0, a weight, or a sensor's noise.
sensor_parameters <- function(variables, lags) {
  depth <- max(lags)
  table <- expand.grid(from = seq_len(variables), lag = 0:(depth + 1), to = seq_len(variables), KEEP.OUT.ATTRS = FALSE)
  is_own <- table$from == table$to
  table$is_noise <- is_own & table$lag > depth
  table$is_fixed <- is_own & table$lag <= 1
  table$is_offered <- table$lag %in% lags | table$is_noise
  table$is_link <- table$lag == 0 & table$from < table$to
  # A shock keeps some variance, so that no innovation is without.
  table$least <- ifelse(table$is_noise, 0, ifelse(is_own & table$lag == 0, 1e-6, -Inf))
  as.list(table)
}

score_sensors <- function(problem, values, free) {
  arguments <- c(problem$readings, list(parameters = values, free = free))
  run_core(C_score_sensors, arguments = arguments, threads = problem$threads)
}

# The ridge keeps the inverse finite where a shock and a noise cannot be told apart. NULL where rounding has left the
# information indefinite, as at the edge of stability.
invert_information <- function(information) {
  ridged <- information + diag(1e-8 * (1 + diag(information)), nrow(information))
  tryCatch(chol2inv(chol(ridged)), error = function(e) NULL)
}

# Fisher scoring, with halved steps. Gives the `values` of all parameters, and the `deviance` and `covariance`. NULL
# from a start that has no likelihood.
fit_sensors <- function(problem, values, free) {
  least <- problem$parameters$least[free]
  values[-free] <- 0
  # The score with its `covariance`, or NULL unless it has one and a deviance below `to_beat`.
  improved <- function(values, to_beat) {
    scored <- score_sensors(problem, values, free)
    if (is.finite(scored$deviance) && scored$deviance < to_beat) {
      scored$covariance <- invert_information(scored$information)
      if (!is.null(scored$covariance)) scored
    }
  }
  now <- improved(values, Inf)
  if (is.null(now)) {
    return(NULL)
  }
  for (round in 1:30) {
    moving <- values[free] > least | now$score > 0
    inverse <- if (all(moving)) now$covariance else invert_information(now$information[moving, moving, drop = FALSE])
    step <- replace(0 * least, moving, inverse %*% now$score[moving])
    if (sum(step * now$score) < 0.01) break
    for (size in 2^-(0:8)) {
      tried <- replace(values, free, pmax(values[free] + size * step, least))
      after <- improved(tried, now$deviance)
      if (!is.null(after)) break
    }
    if (is.null(after)) break
    values <- tried
    now <- after
  }
  list(values = values, free = free, deviance = now$deviance, covariance = now$covariance)
}

wald_scores <- function(fit) fit$values[fit$free] / sqrt(diag(fit$covariance))

# Every parameter's normal `score`, `estimate` and `std_error`. Those outside the fit get Rao's test and one step.
test_sensors <- function(problem, fit) {
  others <- setdiff(which(problem$parameters$is_offered | problem$parameters$is_link), fit$free)
  all <- score_sensors(problem, fit$values, c(fit$free, others))
  inside <- seq_along(fit$free)
  shared <- all$information[inside, -inside, drop = FALSE]
  slopes <- fit$covariance %*% shared
  left <- pmax(diag(all$information)[-inside] - colSums(shared * slopes), 1e-8)
  estimate <- replace(fit$values, others, (all$score[-inside] - all$score[inside] %*% slopes) / left)
  std_error <- replace(NA * estimate, c(fit$free, others), sqrt(c(diag(fit$covariance), 1 / left)))
  list(score = estimate / std_error, estimate = estimate, std_error = std_error)
}

# A slow source's neighbouring lags stand in for each other, so neither gains beside the other. Gives a better fit with
# one cross weight a lag earlier or later, or NULL. Only a neighbour that would take a good share of it is tried.
move_a_lag <- function(problem, fit, is_open) {
  parameters <- problem$parameters
  for (weight in fit$free[parameters$from[fit$free] != parameters$to[fit$free]]) {
    is_near <- parameters$from == parameters$from[weight] & parameters$to == parameters$to[weight] &
      abs(parameters$lag - parameters$lag[weight]) == 1 & fit$tests$estimate / fit$values[weight] > 1 / 4
    for (other in setdiff(which(is_near & is_open), fit$free)) {
      values <- replace(fit$values, other, fit$values[weight])
      moved <- fit_sensors(problem, values, replace(fit$free, fit$free == weight, other))
      if (isTRUE(moved$deviance < fit$deviance)) {
        return(moved)
      }
    }
  }
}

# Grows and prunes the model by the criterion, from the parameters `free`. NULL once no noise is left, once one of the
# same-step `links`, which the model lacks, would gain more than anything it offers, or once all its gains together
# would not bring it down to the criterion `to_beat`.
search_sensors <- function(problem, free, links, to_beat) {
  parameters <- problem$parameters
  price <- log(sum(problem$readings$counts))
  # A slow series, of whose variance a third is noise.
  values <- parameters$is_noise / 3 + parameters$is_fixed * ifelse(parameters$lag == 0, 0.25, 0.8)
  is_open <- parameters$is_offered
  while (any(parameters$is_noise[free])) {
    fit <- fit_sensors(problem, values, free)
    if (is.null(fit)) break
    values <- fit$values
    fit$tests <- test_sensors(problem, fit)
    score <- fit$tests$score
    gain <- replace(score^2, c(free, which(!is_open | parameters$is_noise & score < 0)), 0)
    if (!isTRUE(max(score[links]^2, 0) <= max(gain, price))) break
    worth <- replace(wald_scores(fit)^2, parameters$is_fixed[free], Inf)
    criterion <- fit$deviance + price * (length(free) + ncol(problem$readings$values))
    if (criterion - sum(pmax(c(gain - price, price - worth), 0)) >= to_beat) break
    if (min(worth) < price) {
      is_open[free[which.min(worth)]] <- FALSE
      free <- free[-which.min(worth)]
      next
    }
    moved <- move_a_lag(problem, fit, is_open)
    if (!is.null(moved)) {
      values <- moved$values
      free <- moved$free
      is_open[setdiff(fit$free, free)] <- FALSE
      next
    }
    if (max(gain) <= price) {
      return(fit)
    }
    free <- c(free, which.max(gain))
  }
}
