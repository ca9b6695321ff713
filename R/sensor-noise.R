# Noise on a slow cause makes its effects predict it, and shrinks its weights. So each small linked group is offered a
# measurement equation, and the criterion accepts or refuses it.

# The filter costs the cube of its state, which src/latent/sensors.h bounds, and a test holds a slope for each reading.
most_sensors <- 6
most_sensor_state <- 40
most_sensor_slopes <- 1e7

# The usual ten rows for each weight of a regression.
windows_per_weight <- 10

# Two scores of the criterion that differ by less are a draw.
criterion_draw <- 5

# The weight of a deeper own past that makes a sensor suspect.
least_long_memory <- 0.08

# A resample keeps the decision of its fit, whose `noisy` sensors it is given by name.
with_sensor_noise <- function(graph, threads, noisy = NULL) {
  suspects <- if (allows_sensor_noise(graph)) {
    if (is.null(noisy)) long_memories(graph$model) else which(graph$model$variables %in% noisy)
  }
  groups <- if (length(suspects)) linked_groups(graph, suspects)
  residuals <- if (length(groups)) model_residuals(graph)
  for (group in groups) {
    problem <- sensor_problem(graph, group, residuals, threads)
    fit <- accepted_sensors(graph, problem, suspects, residuals, is_decided = !is.null(noisy))
    if (!is.null(fit)) graph <- read_through_sensors(graph, problem, fit)
  }
  graph
}

# The model is linear and normal, without glitches or other inputs.
allows_sensor_noise <- function(graph) {
  settings <- graph$settings
  model <- graph$model
  all(
    settings$search == "stepwise", linear_form(settings$test) == "fisher_z", is.na(settings$threshold), settings$shrink,
    "memory" %in% settings$nuisance, length(graph$candidates$targets) == length(graph$variables)
  ) && !length(c(graph$rules$required, model$covariates, model$drivers, model$glitches, which(notable_groups(model))))
}

# The variables whose deeper own past has a positive weight: a noisy reading is best forecast by an average of
# earlier ones.
long_memories <- function(model) {
  terms <- model$terms
  is_deep <- terms$index == terms$target & (terms$kind == "running mean" | terms$kind %in% weight_kinds & terms$lag > 1)
  if (any(is_deep)) {
    totals <- rowsum(terms$estimate[is_deep], terms$target[is_deep])
    as.integer(rownames(totals))[totals > least_long_memory]
  }
}

# The connected parts of the graph that hold a suspect and are small enough, as positions in the model.
linked_groups <- function(graph, suspects) {
  model <- graph$model
  from <- match(graph$edges$from, model$variables)
  to <- match(graph$edges$to, model$variables)
  groups <- list()
  while (length(suspects)) {
    group <- reachable(suspects[1], c(from, to), c(to, from))
    suspects <- setdiff(suspects, group)
    size <- length(group)
    depth <- max(sensor_lags(graph, group))
    is_small <- size <= min(most_sensors, most_sensor_state / depth) &&
      length(graph$data$age) * size^3 * depth <= most_sensor_slopes
    if (size > 1 && is_small && all(model$families$family[group] == "normal" & !is_nonlinear(model)[group])) {
      groups <- c(groups, list(group[order(model$variables[group], method = "radix")]))
    }
  }
  groups
}

# The noise itself gives a reading deep own lags, so where lags fade the cross edges say how many are needed.
sensor_lags <- function(graph, group) {
  lags <- tried_lags(graph)
  edges <- graph$edges
  is_cross <- edges$to %in% graph$model$variables[group] & edges$from != edges$to
  if (isTRUE(graph$settings$lags_fade)) lags[lags <= max(1, edges$lag[is_cross])] else lags
}

# Both models are judged on the rows that the fit's equations cover.
sensor_problem <- function(graph, group, residuals, threads) {
  model <- graph$model
  values <- t((t(graph$data$values[, group]) - model$centre[group]) / model$spread[group])
  counts <- stats::complete.cases(residuals[, group])
  lags <- sensor_lags(graph, group)
  parameters <- sensor_parameters(length(group), lags)
  weights <- which(parameters$is_offered & !parameters$is_noise)
  names <- model$variables[group]
  cells <- with(take_rows(parameters, weights), candidate_cells(graph, names[from], names[to], lag))
  parameters$is_offered[weights[graph$candidates$rules[cells] == rule_codes[["forbidden"]]]] <- FALSE
  list(
    group = group, names = names, threads = threads, parameters = parameters,
    readings = list(values = values, age = as.integer(graph$data$age), counts = counts, lags = max(lags))
  )
}

# Each edge's parameter, or NA outside the group.
edge_parameters <- function(edges, problem) {
  from <- match(edges$from, problem$names)
  to <- match(edges$to, problem$names)
  match(edge_key(from, to, edges$lag), do.call(paste, problem$parameters[c("from", "to", "lag")]))
}

# The model has no same-step edges, so it must also explain away those of the fit.
accepted_sensors <- function(graph, problem, suspects, residuals, is_decided) {
  parameters <- problem$parameters
  rows <- sum(problem$readings$counts)
  edges <- graph$edges[graph$edges$to %in% problem$names & graph$edges$from != graph$edges$to, ]
  edges <- edges[order(-abs(edges$statistic)), ]
  lagged <- edges[edges$lag > 0, ]
  strongest <- edge_parameters(lagged[!duplicated(lagged[c("from", "to")]), ], problem)
  noises <- which(parameters$is_noise & problem$group[parameters$to] %in% suspects)
  free <- c(which(parameters$is_fixed), strongest, noises)
  links <- if (!is_decided) edge_parameters(edges[edges$lag == 0, ], problem)
  to_beat <- if (is_decided) Inf else plain_criterion(graph, problem, residuals) - criterion_draw
  fit <- if (rows > windows_per_weight * length(free)) search_sensors(problem, free, links, to_beat)
  if (!is.null(fit) && (is_decided || !hides_baselines(graph$data, problem, fit))) fit
}

# The baselines of trials pass for a state that never fades, seen through noise.
hides_baselines <- function(series, problem, fit) {
  parameters <- problem$parameters
  is_own <- parameters$from == parameters$to & parameters$lag > 0 & !parameters$is_noise
  memory <- max(rowsum(fit$values[is_own], parameters$to[is_own]), 0)
  trials <- max(series$trial)
  trials > 1 && memory^(length(series$trial) / trials) > 0.05
}

# The criterion of the group's equations as they were fitted, without sensor noise.
plain_criterion <- function(graph, problem, residuals) {
  model <- graph$model
  group <- problem$group
  rows <- sum(problem$readings$counts)
  shocks <- crossprod(residuals[problem$readings$counts, group]) / rows / tcrossprod(model$spread[group])
  links <- sum(!graph$edges$directed & graph$edges$to %in% problem$names) / 2
  size <- if (links > 0) c(determinant(shocks)$modulus) else sum(log(diag(shocks)))
  # What stands out of the background has the full price, and the rest Akaike's for its degrees of freedom.
  is_priced <- model$terms$kind %in% c("intercept", "measured", "shock") |
    model$terms$index == model$terms$target & abs(term_scores(model)) > 2
  terms <- sum(model$terms$target %in% group & is_priced, na.rm = TRUE)
  shrunk <- max(sum(model$windows[group] - model$df[group]) - terms, 0)
  rows * (size + length(group)) + log(rows) * (terms + links + length(group)) + 2 * shrunk
}

# The group's tests, edges and equations, between the true values.
read_through_sensors <- function(graph, problem, fit) {
  names <- problem$names
  graph$candidates <- sensor_candidates(graph, problem, fit)
  edges <- select_edges(graph$candidates, graph$settings)
  places <- match(names, graph$variables)
  edges <- lapply(edges, `[`, edges$from %in% places & edges$to %in% places & edges$lag > 0)
  named <- list(from = graph$variables[edges$from], to = graph$variables[edges$to], lag = edges$lag)
  listed <- edge_parameters(named, problem)
  if (!all(listed %in% fit$free)) fit <- fit_sensors(problem, fit$values, union(fit$free, listed)) %||% fit
  scale <- unit_ratios(graph$model, problem)[listed]
  cells <- candidate_cells(graph, named$from, named$to, named$lag)
  graph$candidates$estimate[cells] <- scale * fit$values[listed]
  graph$candidates$std_error[cells] <- scale * sqrt(diag(fit$covariance))[match(listed, fit$free)]
  graph <- replace_edges(graph, graph$edges$to %in% names, edges)

  outside <- function(table) if (!all(table$to %in% names)) take_rows(table, which(!table$to %in% names))
  for (field in c("oriented", "doubts", "by_shock")) graph[[field]] <- outside(graph[[field]])
  graph$model$denoised <- with_sensor_equations(true_model(graph$model), problem, fit)
  is_noisy <- problem$parameters$is_noise & fit$values > 0
  shares <- stats::setNames(fit$values[is_noisy], names[problem$parameters$to[is_noisy]])
  graph$model$sensor_noise <- c(graph$model$sensor_noise, shares)
  graph$model$sensor_groups <- c(graph$model$sensor_groups, list(names))
  if (isTRUE(graph$settings$lags_fade)) graph$tau <- max(1L, graph$edges$lag)
  graph
}

# What turns each standardised weight into the user's units.
unit_ratios <- function(model, problem) {
  spread <- model$spread[problem$group]
  spread[problem$parameters$to] / spread[problem$parameters$from]
}

# The graph's candidates, with the sensor model's tests and estimates within the group.
sensor_candidates <- function(graph, problem, fit) {
  tests <- fit$tests
  candidates <- graph$candidates
  places <- match(problem$names, graph$variables)
  pairs <- expand.grid(from = problem$names, lag = candidates$lags, to = problem$names, stringsAsFactors = FALSE)
  own <- edge_parameters(pairs, problem)
  # A deeper own lag can hardly be told from the noise, so only the criterion admits it.
  is_spare <- pairs$from == pairs$to & pairs$lag > 1 & !own %in% fit$free | pairs$lag > problem$readings$lags
  own[is_spare] <- NA
  is_tested <- !is.na(candidates$p_value[places, , places])
  put <- function(name, values) replace(candidates[[name]][places, , places], is_tested, values[is_tested])
  candidates$rules[places, , places][is_spare] <- rule_codes[["no_candidate"]]
  candidates$statistic[places, , places] <- put("statistic", tests$score[own])
  candidates$p_value[places, , places] <- put("p_value", 2 * stats::pnorm(-abs(tests$score[own])))
  scale <- ifelse(pairs$lag > 0, unit_ratios(graph$model, problem)[own], NA)
  candidates$estimate[places, , places] <- put("estimate", scale * tests$estimate[own])
  candidates$std_error[places, , places] <- put("std_error", scale * tests$std_error[own])
  retest_pairs(candidates, c(outer(places, length(graph$variables) * (places - 1), "+")))
}

# The equations between the true values, which effects follow. The stored ones are those that forecast the readings.
true_model <- function(model) model$denoised %||% model

with_sensor_equations <- function(model, problem, fit) {
  parameters <- problem$parameters
  group <- problem$group
  scale <- unit_ratios(model, problem)
  intercepts <- take_rows(model$terms, which(model$terms$kind == "intercept"))
  equations <- split(model$terms, model$terms$target)
  for (j in seq_along(group)) {
    is_own <- parameters$to[fit$free] == j & parameters$lag[fit$free] > 0 & !parameters$is_noise[fit$free]
    own <- fit$free[is_own]
    sources <- group[parameters$from[own]]
    # The intercept follows from the weights and the means.
    to_terms <- rbind(-model$centre[sources], diag(length(own))) * rep(scale[own], each = length(own) + 1)
    terms <- take_rows(intercepts, rep(match(group[j], intercepts$target), length(own) + 1))
    terms$kind[-1] <- "measured"
    terms[-1, c("index", "lag")] <- list(sources, parameters$lag[own])
    terms$estimate <- c(to_terms %*% fit$values[own]) + c(model$centre[group[j]], 0 * own)
    equations[[group[j]]] <- terms
    model$covariance[[group[j]]] <- to_terms %*% fit$covariance[is_own, is_own] %*% t(to_terms)
    model$depth[group[j]] <- max(parameters$lag[own])
  }
  model$terms <- stack_tables(equations)
  if (!is.null(model$weak)) {
    is_replaced <- rep(seq_along(model$variables) %in% group, each = length(model$variables) * length(model$weak$lags))
    model$weak$estimate[is_replaced] <- model$weak$std_error[is_replaced] <- 0
  }
  model$shocks[group, ] <- model$shocks[, group] <- 0
  model$shocks[cbind(group, group)] <- fit$values[parameters$is_fixed & parameters$lag == 0] * model$spread[group]^2
  model[!names(model) %in% c("rival", "sensor_noise", "sensor_groups")]
}

describe_sensor_noise <- function(graph) {
  shares <- graph$model$sensor_noise
  words <- paste0(names(shares), " ", round(100 * shares), "%", recycle0 = TRUE)
  named_line("Allowed for sensor noise, as a share of the variance", words)
}
