# Gives the regimes' graphs one estimate and one test for each lagged weight that does not switch.

# `shares` are the regimes' shares of the rows, and `scanned` the targets in which switches were looked for.
share_weights <- function(graphs, shares, switches, scanned, plan) {
  first <- graphs[[1]]
  candidates <- lapply(graphs, `[[`, "candidates")
  ends <- candidate_ends(first$candidates, seq_along(first$candidates$p_value))
  straight <- intersect(straight_targets(graphs), scanned)
  is_shared <- ends$lag > 0 & first$variables[ends$to] %in% straight
  is_shared[stats::na.omit(candidate_cells(first, switches$from, switches$to, switches$lag))] <- FALSE
  joint <- function(get) Reduce(`+`, Map(function(own, share) c(get(own, share)), candidates, shares))
  # Stouffer's sum of the scores. Every regime's own estimate is unbiased for a shared weight, and so is their mean.
  score <- joint(function(own, share) sqrt(share) * signed_scores(own))
  shared <- list(
    estimate = joint(function(own, share) share * own$estimate), statistic = score,
    std_error = sqrt(joint(function(own, share) (share * own$std_error)^2)), p_value = 2 * stats::pnorm(-abs(score))
  )
  cells <- which(is_shared & !is.na(shared$estimate + score))
  lapply(graphs, with_shared_cells, lapply(shared, `[`, cells), cells, lapply(ends, `[`, cells), plan)
}

# The targets whose weights mean the same in every regime: slopes, on the same values or shocks. Behind noisy sensors
# the edges' weights are not those of the stored equations.
straight_targets <- function(graphs) {
  by_shock <- lapply(graphs, function(graph) graph$by_shock %||% graph$edges[0, ])
  everywhere <- Reduce(intersect, lapply(by_shock, weight_names))
  Reduce(intersect, Map(function(graph, shocks) {
    model <- graph$model
    unlike <- shocks$to[!weight_names(shocks) %in% everywhere]
    setdiff(model$variables[!is_nonlinear(model)], c(unlike, unlist(model$sensor_groups)))
  }, graphs, by_shock))
}

# The estimates are shrunk, so only their signs serve.
signed_scores <- function(candidates) {
  sign(candidates$estimate) * stats::qnorm(pmax(candidates$p_value, 1e-300) / 2, lower.tail = FALSE)
}

with_shared_cells <- function(graph, shared, cells, ends, plan) {
  if (length(cells) == 0) {
    return(graph)
  }
  for (name in names(shared)) graph$candidates[[name]][cells] <- shared[[name]]
  pairs <- unique(ends$from + length(graph$variables) * (match(ends$to, graph$candidates$targets) - 1))
  graph$candidates <- retest_pairs(graph$candidates, pairs)
  graph$model <- with_shared_terms(graph$model, ends, shared, cumsum(graph$data$usable))
  with_lagged_edges(graph, select_edges(graph$candidates, plan$settings, plan$rules$required))
}

# The intercept takes up what a new weight adds at its source's mean.
with_shared_terms <- function(model, ends, shared, place) {
  terms <- model$terms
  count <- length(model$variables)
  at <- match(weight_keys(model), weight_key(model, place[ends$from], place[ends$to], ends$lag), incomparables = NA)
  rows <- which(!is.na(at))
  moved <- (shared$estimate[at[rows]] - terms$estimate[rows]) * model$centre[terms$index[rows]]
  moved[terms$kind[rows] != "measured"] <- 0
  moved <- tapply(moved, factor(terms$target[rows], seq_len(count)), sum, default = 0)
  intercepts <- which(terms$kind == "intercept")
  terms$estimate[intercepts] <- terms$estimate[intercepts] - moved[terms$target[intercepts]]
  terms$estimate[rows] <- shared$estimate[at[rows]]
  model$terms <- terms

  old <- sqrt(unlist(lapply(model$covariance, diag)))
  ratio <- replace(rep(1, nrow(terms)), rows, ifelse(old[rows] > 0, shared$std_error[at[rows]] / old[rows], 1))
  ratios <- split(ratio, terms$target)
  for (target in unique(terms$target[rows])) {
    own <- terms[terms$target == target, ]
    # About the sources' means, the intercept's error does not depend on the weights'.
    scaling <- diag(ratios[[as.character(target)]], nrow(own))
    means <- ifelse(own$kind == "measured" & own$index <= count, model$centre[pmin(own$index, count)], 0)
    scaling[own$kind == "intercept", ] <- (own$kind == "intercept") + means * (1 - diag(scaling))
    model$covariance[[target]] <- scaling %*% tcrossprod(model$covariance[[target]], scaling)
  }

  if (!is.null(model$weak)) {
    cells <- weak_cells(model, place[ends$from], place[ends$to], ends$lag)
    apart <- which(!seq_along(cells) %in% at[rows] & model$weak$std_error[cells] > 0)
    model$weak$estimate[cells[apart]] <- shared$estimate[apart]
    model$weak$std_error[cells[apart]] <- shared$std_error[apart]
  }
  model
}

# The graph's same-step edges, with the lagged ones among `edges`.
with_lagged_edges <- function(graph, edges) {
  graph <- replace_edges(graph, graph$edges$lag > 0, lapply(edges, `[`, edges$lag > 0))
  stays <- which(weight_names(graph$doubts) %in% weight_names(graph$edges))
  graph$doubts <- if (length(stays)) take_rows(graph$doubts, stays)
  graph$by_shock <- shock_edges(graph)
  graph
}
