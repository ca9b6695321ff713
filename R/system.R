# A fit's model as a recursion, which effects, forecasts and simulations run. Everything that an equation reads is a
# node. A system has:
#   node       the nodes' numbers by role, in the order of `node_roles`. The last three roles are inputs.
#   equations  per node, or NULL: its terms' `from`, `lag` and `weight`, and their `covariance`. A term that `carries`
#              no effect is only a condition. One that `is_open` is a same-step link without a direction.
#   order      the nodes that have an equation, causes first
#   shocks     the covariance of the variables' shocks
#   derived    the model's terms that the `mean` and `clock` nodes stand for

node_roles <- c("variable", "mean", "driver", "covariate", "clock", "group")

# The weight of the latest value in a running mean. src/design/memory.h has its inverse.
running_mean_step <- 0.1

new_system <- function(fit) {
  model <- fit$model
  count <- length(model$variables)
  terms <- model$terms
  key <- paste(terms$kind, ifelse(terms$kind %in% c("curve", "running mean"), terms$index, 0), terms$lag, terms$at)
  means <- which(terms$kind == "running mean")
  clocks <- which(terms$kind %in% c("intercept", clock_kinds) & !duplicated(key))
  sizes <- c(
    count, length(means), length(driver_names(fit)), length(model$covariates), length(clocks),
    count * !is.null(model$groups)
  )
  node <- split(seq_len(sum(sizes)), factor(rep(node_roles, sizes), node_roles))

  is_measured <- terms$kind == "measured"
  from <- c(node$mean, node$clock)[match(key, key[c(means, clocks)])]
  from[is_measured] <- c(node$variable, node$covariate)[terms$index[is_measured]]
  links <- c(list(from = from, lag = terms$lag * is_measured, weight = terms$estimate), term_roles(fit))
  rows <- split(seq_along(from), factor(terms$target, node$variable))
  equations <- vector("list", sum(sizes))
  equations[node$variable] <- lapply(node$variable, function(j) {
    own <- c(lapply(links, `[`, rows[[j]]), list(covariance = model$covariance[[j]]))
    join_equations(keep_terms(own, !is.na(own$from)), known_terms(model, node, j))
  })
  equations[node$mean] <- lapply(seq_along(means), function(i) {
    weight <- c(1 - running_mean_step, running_mean_step * c(1, -terms$at[means[i]]))
    exact_terms(c(node$mean[i], terms$index[means[i]], node$clock[1]), c(1, 2, 0), weight)
  })
  equations[node$driver] <- lapply(seq_along(node$driver), function(a) {
    exact_terms(node$driver, 1, model$drivers$transition[a, ])
  })
  list(
    node = node, equations = equations, order = c(node$mean, node$driver, model$order),
    shocks = if (is.null(model$drivers)) model$shocks else diag(model$drivers$noise, count),
    derived = terms[c(means, clocks), ], spread = model$spread
  )
}

# Effects pass along the graph's edges, and a variable's own past. Where a variable is not a target, the graph says
# nothing of its parents, so all pass but the forbidden ones. So they do where shocks act: other terms cancel the paths.
term_roles <- function(fit) {
  model <- fit$model
  terms <- model$terms
  edge_rows <- function(edges) edge_terms(model, edges$from, edges$to, edges$lag)
  is_cross <- terms$kind == "measured" & terms$index <= length(model$variables) & terms$index != terms$target
  place <- match(model$variables, fit$variables)
  is_listed <- place[terms$target] %in% fit$candidates$targets & !isTRUE(model$is_moving_average)
  carries <- !is_cross | seq_along(is_cross) %in% edge_rows(fit$edges)
  unlisted <- which(is_cross & !is_listed)
  if (length(unlisted)) {
    lags <- fit$candidates$lags
    cells <- cbind(place[terms$index[unlisted]], match(terms$lag[unlisted], lags), place[terms$target[unlisted]])
    rules <- rule_grid(fit$rules, length(fit$variables), lags)
    carries[unlisted] <- if (is.null(rules)) TRUE else !rules[cells] %in% rule_codes[["forbidden"]]
  }
  list(carries = carries, is_open = seq_along(is_cross) %in% edge_rows(fit$edges[!fit$edges$directed, ]))
}

exact_terms <- function(from, lag, weight) {
  count <- length(from)
  list(
    from = as.integer(from), lag = rep_len(as.integer(lag), count), weight = weight, carries = rep(TRUE, count),
    is_open = logical(count), covariance = matrix(0, count, count)
  )
}

# A variable's absorbed means, and its loadings on the hidden drivers.
known_terms <- function(model, node, variable) {
  loadings <- if (length(node$driver)) c(model$drivers$loadings[variable, , ])
  group <- node$group[seq_along(node$group) == variable]
  exact_terms(
    c(group, rep_len(node$driver, length(loadings))), c(0 * group, (seq_along(loadings) - 1) %/% length(node$driver)),
    c(rep(1, length(group)), loadings)
  )
}

term_fields <- c("from", "lag", "weight", "carries", "is_open")

keep_terms <- function(equation, kept) {
  c(lapply(equation[term_fields], `[`, kept), list(covariance = equation$covariance[kept, kept, drop = FALSE]))
}

join_equations <- function(first, second) {
  covariance <- block_diagonal(first$covariance, second$covariance)
  c(Map(c, first[term_fields], second[term_fields]), list(covariance = covariance))
}

block_diagonal <- function(first, second) {
  rbind(cbind(first, matrix(0, nrow(first), ncol(second))), cbind(matrix(0, nrow(second), ncol(first)), second))
}

# The part that a change in a variable passes through. Drivers and inputs stay as they are, so they drop out.
effect_system <- function(system) {
  nodes <- c(system$node$variable, system$node$mean)
  system$equations <- lapply(system$equations[nodes], function(own) keep_terms(own, own$carries & own$from %in% nodes))
  system$order <- intersect(system$order, nodes)
  system
}

gather <- function(lists, field) unlist(lapply(lists, `[[`, field), use.names = FALSE)

system_depth <- function(system) max(1L, gather(system$equations, "lag"))

# As src/model/system.h has it.
flat_system <- function(system) {
  equations <- system$equations
  list(
    terms = lengths(lapply(equations, `[[`, "from")), order = system$order,
    from = as.integer(gather(equations, "from")), lag = as.integer(gather(equations, "lag")),
    weight = as.double(gather(equations, "weight")),
    root = as.double(unlist(lapply(equations, function(own) matrix_root(own$covariance))))
  )
}

# Times its transpose, this gives a covariance matrix, which may be singular and in very different units.
matrix_root <- function(covariance) {
  if (length(covariance) == 0) {
    return(matrix(0, 0, 0))
  }
  covariance[!is.finite(covariance)] <- 0
  scale <- sqrt(pmax(diag(covariance), 0))
  unit <- replace(scale, scale == 0, 1)
  factor <- suppressWarnings(chol(t(covariance / unit) / unit, pivot = TRUE))
  factor[seq_along(unit) > attr(factor, "rank"), ] <- 0
  scale * t(factor[, order(attr(factor, "pivot")), drop = FALSE])
}

# Every node on a series' rows, a column each. `courses` are the drivers'.
node_values <- function(system, model, series, courses = model$drivers$courses) {
  terms <- system$derived
  is_mean <- terms$kind == "running mean"
  # evaluate_terms() gives a column per variable, so each term poses as one.
  posing <- series[c("values", "trial", "time")]
  posing[c("active", "age")] <- list(ifelse(is_mean, terms$index, 1L), integer(length(series$time)))
  posing$origin <- series$origin
  terms$target <- seq_along(is_mean)
  terms$index <- ifelse(terms$kind == "curve", terms$index, terms$target)
  terms$estimate <- 1
  derived <- evaluate_terms(terms, posing, integer(nrow(terms)))$values
  unname(cbind(
    series$values, derived[, is_mean, drop = FALSE], courses, series$covariates, derived[, !is_mean, drop = FALSE],
    if (!is.null(model$groups)) group_values(model, series)
  ))
}

# Each missing value takes the one before it, or failing that the first, or its column's `fallback`.
fill_gaps <- function(values, fallback = numeric(ncol(values))) {
  for (j in which(colSums(is.na(values)) > 0)) {
    known <- which(!is.na(values[, j]))
    latest <- pmax(findInterval(seq_len(nrow(values)), known), 1)
    values[, j] <- if (length(known)) values[known[latest], j] else fallback[j]
  }
  values
}

# A system explodes where a disturbance grows to `explosive_growth` times its early size, and at least tenfold in the
# second half of the horizon, which no trend of low degree does.
explosive_growth <- 100

check_growth <- function(system, horizon, names, argument) {
  system <- effect_system(system)
  depth <- system_depth(system)
  # Growth that a long horizon shows is plain much sooner.
  steps <- min(horizon, 20000)
  given <- matrix(NA_real_, length(system$equations), depth + steps)
  given[, seq_len(depth)] <- 0
  given[system$node$variable, depth] <- system$spread * (1 + sin(system$node$variable) / 2)
  run <- run_paths(straight_model(system), given, depth)$values[system$node$variable, depth + 0:steps, 1, drop = FALSE]
  size <- matrix(abs(run) / system$spread, length(names))
  size[is.na(size)] <- Inf
  largest <- cummax(apply(size, 2, max))
  early <- largest[min(depth + 2, length(largest))]
  is_explosive <- largest > explosive_growth * early & largest >= 10 * largest[ceiling(seq_along(largest) / 2)]
  if (is_explosive[steps + 1]) {
    safe <- which.max(is_explosive) - 2
    abort(
      "explosive", "The model is explosive: {.field {names[which.max(size[, safe + 2])]}} grows without bound.",
      i = "Keep {.arg {argument}} at {safe} or below, or fit logarithms or differences."
    )
  }
}
