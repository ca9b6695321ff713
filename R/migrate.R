# Stored graphs of earlier formats, as the present one. docs/architecture.md lists the fields of each.

graph_format <- 4L

# Every function that takes a graph reads it through this.
check_graph <- function(fit, name = deparse(substitute(fit))) {
  if (!inherits(fit, "cits_graph")) abort_argument(name, "a cits_graph", fit)
  if (isTRUE(fit$format > graph_format)) {
    abort("format", "{.arg {name}} was saved by a later release of cits.", i = "Update the package.")
  }
  if (identical(fit$format, 1L)) fit <- from_format_1(fit)
  if (identical(fit$format, 2L)) fit <- from_format_2(fit)
  if (identical(fit$format, 3L)) from_format_3(fit) else fit
}

from_format_1 <- function(graph) {
  graph$format <- graph_format
  edges <- graph$edges
  unknown <- rep(NA_real_, nrow(edges))
  added <- list(std_error = unknown, standardised = unknown, directed = has_direction(edges$from, edges$to, edges$lag))
  graph$edges <- list2DF(c(edges[names(edges) != "frequency"], added, edges[names(edges) == "frequency"]))
  graph$separation <- if (!is.null(graph$separation)) sets_from_format_1(graph)
  graph$adjustments <- adjustments_from_format_1(graph$guards, graph$tau)
  graph$undirected <- NULL
  if (!is.null(graph$data)) graph$model <- model_from_format_1(graph)
  graph
}

sets_from_format_1 <- function(graph) {
  old <- graph$separation
  if (!is.null(old$pairs)) {
    return(pair_sets(old$pairs))
  }
  candidates <- graph$candidates
  if (!is.null(old$subsets)) {
    cells <- which(old$subsets > 0)
    return(sets_of_bits(old$subsets[cells], candidate_ends(candidates, cells), graph$variables, old$nodes))
  }
  # An edge that the population's activity explained had the set of a second search.
  second <- old$given_population
  ends <- candidate_ends(candidates, as.integer(second$cells))
  members <- lapply(graph$variables[ends$to], function(to) which(second$boundaries$to == to))
  rows <- unlist(members)
  stack_tables(list(
    separating_sets(NA, old$boundaries$to, NA, old$boundaries$variable, old$boundaries$lag),
    separating_sets(
      rep(graph$variables[ends$from], lengths(members)), second$boundaries$to[rows], rep(ends$lag, lengths(members)),
      second$boundaries$variable[rows], second$boundaries$lag[rows]
    )
  ))
}

adjustments_from_format_1 <- function(guards, tau) {
  own <- guards$own_past
  c(
    if (!is.null(own)) "own lags, a linear trend, persistence and heavy tails (always)",
    if (isTRUE(guards$population)) "common drive: each edge also had to hold given the population's recent activity",
    if (isTRUE(guards$baselines)) "baselines that may differ between short trials",
    named_line("means removed by", guards$cycles), named_line("own past beyond tau", own$variable[own$order > tau]),
    named_line("slow swings or drift", own$variable[own$slow]),
    named_line("a dominant episode, left out of the tests", own$variable[own$masked > 0])
  )
}

# Format 1 kept an excerpt of the data and no model. A plain regression on it serves check_assumptions() alone.
model_from_format_1 <- function(graph) {
  series <- graph$data
  own <- expand.grid(from = graph$variables, lag = seq_len(graph$tau), stringsAsFactors = FALSE)
  edges <- list(
    from = match(c(own$from, graph$edges$from), graph$variables),
    to = match(c(own$from, graph$edges$to), graph$variables), lag = c(own$lag, graph$edges$lag)
  )
  c(new_model(list(model = regress_on_edges(series, graph$tau, edges, 1L)), series), is_stand_in = TRUE)
}

from_format_2 <- function(graph) {
  graph$format <- 3L
  if (!is.null(graph$doubts)) graph$doubts$reading <- rep("a hidden driver", nrow(graph$doubts))
  model <- graph$model
  if (is.null(model)) {
    return(graph)
  }
  count <- length(model$variables)
  model$terms$kind <- factor(model$terms$kind, term_kinds)
  model$terms[c("level", "other", "other_lag", "centre", "slope")] <- list(1L, 1L, 0L, 0, 0)
  model$centre <- unname(colMeans(graph$data$values, na.rm = TRUE))
  model$families <- normal_families(count)
  if (!is.null(model$spread_driver)) {
    model[c("shares_spread", "row_weights")] <- list(TRUE, exp(-model$spread_driver$course))
  }
  if (!is.null(model$drivers)) model$shocks <- diag(model$drivers$noise, count)
  model[c("is_blurred", "is_moving_average", "spread_driver")] <- NULL
  model$is_format_2 <- TRUE
  replace(graph, "model", list(model))
}

# All variables had the same row weights, and a same-step link was weighed against one lag of a pair.
from_format_3 <- function(graph) {
  graph$format <- graph_format
  if (has_same_step(graph$candidates)) graph$candidates$link_weight <- 1 / 4 / length(tried_lags(graph))
  model <- graph$model
  if (is.null(model)) {
    return(graph)
  }
  model$terms$kind <- factor(model$terms$kind, term_kinds)
  weights <- model$row_weights
  model$row_weights <- if (!is.null(weights)) matrix(weights, length(weights), length(model$variables))
  model$shares_spread <- NULL
  replace(graph, "model", list(model))
}

# Format 3 kept a `rival` model with hidden drivers that fitted about as well, and its effects span both.
span_stored_rival <- function(found, model, fit, query, level) {
  if (is.null(model$rival) || length(fit$data$levels) || query$ratio) {
    return(found)
  }
  rival <- model_effects(model$rival, fit, query, level)
  # The drivers competed with lines, so what the curves add belongs to both readings.
  if (!is_linear(model)) {
    curved <- found$estimate - model_effects(linearise(model, fit$data), fit, query, level)$estimate
    rival <- map_interval(rival, `+`, curved)
  }
  span_readings(found, rival, share = 0)
}

# The fit whose model effects, forecasts and draws run. That of format 2 was least squares on lines, with its open links
# one way round. Curves and counts were fitted anew for each result, and so they are here.
runnable <- function(fit, draws = FALSE) {
  if (!isTRUE(fit$model$is_format_2)) {
    return(fit)
  }
  has_counts <- draws && any(apply(fit$data$values, 2, function(values) is_whole(stats::na.omit(values))))
  if (fit$settings$test != "fisher_z" || length(fit$data$levels) || has_counts) {
    changes <- list(required = fit$edges[fit$edges$directed, c("from", "to", "lag")])
    if (fit$settings$asked == "custom") changes$test <- "hsic"
    plan <- plan_refit(fit, changes)
    return(quietly(fit_series(plan$series, plan)))
  }
  model <- without_forbidden_terms(fit)
  model$weak <- weak_errors_of_format_2(fit, model)
  open <- fit$edges[!fit$edges$directed, ]
  for (target in model$order) {
    for (source in open$from[open$to == model$variables[target]]) model <- without_open_link(model, source, target)
  }
  replace(fit, "model", list(model))
}

# A forbidden source was a condition, and now counts as its mean.
without_forbidden_terms <- function(fit) {
  model <- fit$model
  ends <- candidate_ends(fit$candidates, which(fit$candidates$rules == rule_codes[["forbidden"]]))
  rows <- stats::na.omit(edge_terms(model, fit$variables[ends$from], fit$variables[ends$to], ends$lag))
  for (row in rows) {
    intercept <- match(model$terms$target[row], model$terms$target)
    shift <- model$terms$estimate[row] * model$centre[model$terms$index[row]]
    model$terms$estimate[intercept] <- model$terms$estimate[intercept] + shift
  }
  keep_terms(model, !seq_len(nrow(model$terms)) %in% rows)
}

# A lagged candidate outside the model counts as 0, and errs by what it would gain in AIC.
weak_errors_of_format_2 <- function(fit, model) {
  candidates <- fit$candidates
  size <- c(length(fit$variables), length(candidates$lags), length(fit$variables))
  error <- sqrt(pmax(candidates$estimate^2 - 2 * candidates$std_error^2, 0))
  ends <- candidate_ends(candidates, seq_along(error))
  is_apart <- ends$lag > 0 & candidates$rules != rule_codes[["forbidden"]] & is.finite(error) &
    is.na(edge_terms(model, fit$variables[ends$from], fit$variables[ends$to], ends$lag))
  whole <- array(0, size)
  whole[, , candidates$targets] <- replace(error, !is_apart, 0)
  whole <- c(whole[fit$data$usable, , fit$data$usable])
  list(lags = candidates$lags, estimate = 0 * whole, std_error = whole)
}

# The source's own equation takes the place of its value, which leaves the two shocks correlated.
without_open_link <- function(model, source, target) {
  link <- edge_terms(model, source, model$variables[target], 0)
  if (is.na(link)) {
    return(model)
  }
  source <- match(source, model$variables)
  terms <- model$terms
  own <- which(terms$target == target)
  borrowed <- terms[terms$target == source, ]
  slope <- terms$estimate[link]
  # The derivatives of the new weights in the target's, and in the source's.
  of_own <- rbind(diag(as.double(own != link), length(own)), outer(borrowed$estimate, own == link))
  of_source <- rbind(matrix(0, length(own), nrow(borrowed)), diag(slope, nrow(borrowed)))
  model$covariance[[target]] <- of_own %*% model$covariance[[target]] %*% t(of_own) +
    of_source %*% model$covariance[[source]] %*% t(of_source)
  terms <- rbind(terms, replace(borrowed, c("target", "estimate"), list(target, slope * borrowed$estimate)))
  sorted <- order(terms$target)
  model$terms <- terms[sorted, ]
  model$shocks[target, ] <- model$shocks[target, ] + slope * model$shocks[source, ]
  model$shocks[, target] <- model$shocks[, target] + slope * model$shocks[, source]
  for (name in names(model$groups)) {
    effect <- model$groups[[name]]$effect
    model$groups[[name]]$effect[, target] <- effect[, target] + slope * effect[, source]
  }
  if (!is.null(model$drivers)) {
    loadings <- model$drivers$loadings
    model$drivers$loadings[target, , ] <- loadings[target, , ] + slope * loadings[source, , ]
  }
  keep_terms(model, sorted != link)
}
