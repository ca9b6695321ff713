# Runs a search in C, and lays its answer out over all variables, the constant ones included.

# `lags` are those of the lagged candidates, and longer delays are sought up to `reach`. The result has the `rules` with
# any order that was learned. `series` needs only `variables` and `usable` when `graph` gives an oracle's edges.
run_search <- function(series, lags, settings, targets, rules, threads, reach = 0L, graph = NULL) {
  usable <- series$usable
  names <- series$variables[usable]
  check_search_size(series, lags, settings)
  layers <- c(if (!isFALSE(settings$concurrent)) 0L, as.integer(lags))
  grid <- forbid_within_identities(rule_grid(rules, length(usable), layers), series, layers)
  place <- cumsum(usable)
  request <- c(test_request(settings$test), selection_request(settings, among_usable(rules$required, usable)), list(
    graph = graph, user_test = settings$user_test, lags = layers, lags_fade = settings$lags_fade,
    targets = place[targets[usable[targets]]], rules = grid[usable, , usable, drop = FALSE],
    rank = order(order(names, method = "radix")), reach = reach
  ), if (is.null(graph)) model_request(series, settings, rules, targets))
  exhaustive <- settings$search == "exhaustive"
  routine <- if (exhaustive) "exhaustive" else if (is.null(graph)) "stepwise" else "oracle"
  found <- run_core(routine, arguments = request, threads = threads)
  if (length(found$delays)) {
    return(run_search(series, sort(c(lags, found$delays)), settings, targets, rules, threads))
  }
  if (!is.null(found$learned_place)) {
    rules$learned <- replace(rep(NA_integer_, length(usable)), usable, found$learned_place)
    return(run_search(series, lags, settings, targets, rules, threads))
  }
  if (exhaustive && is.null(graph)) check_disjoint_windows(found$windows, series, max(lags))
  arrays <- over_variables(found[c("statistic", "p_value", "rules")], usable, targets, grid)
  found$candidates <- c(list(lags = layers, targets = targets), arrays)
  found$candidates$pair_p <- if (!is.null(found$pair_p)) over_pairs(found$pair_p, usable, targets)
  edges <- select_edges(found$candidates, settings, rules$required)
  found$edges <- list_same_step(edges, found, usable, targets, grid, rules)
  found[c("cycles", "rules")] <- list(request$cycles, rules)
  found$separation <- if (exhaustive) subset_sets(found, names, lags) else boundary_sets(found, names)
  if (!is.null(found$estimate)) found <- add_estimates(found, series, targets, linear_form(settings$test) == "fisher_z")
  found
}

# What the core needs to fit equations to a series.
model_request <- function(series, settings, rules, targets) {
  is_directed <- identical(settings$concurrent, "directed")
  seeks_drivers <- is.null(rules$order) && is.null(series$identities) && !is_directed && settings$shrink
  c(clock_request(series, settings$nuisance, settings$periods), list(
    drivers = if (!is.na(settings$hidden)) settings$hidden else if (seeks_drivers) -1L else 0L,
    learns_order = is_directed && is.null(rules$learned), sums = fixed_sums(series, targets),
    shrink = settings$shrink && settings$search == "stepwise", keeps_all = !settings$shrink,
    is_noisy = if (!is.null(settings$noisy)) series$variables[series$usable] %in% settings$noisy,
    family = family_codes(settings$family, series), nominal = which(as.logical(series$nominal[series$usable]))
  ))
}

# The edges between usable variables, with their positions among those.
among_usable <- function(edges, usable) {
  if (!is.null(edges)) {
    live <- usable[edges$from] & usable[edges$to]
    place <- cumsum(usable)
    list(from = place[edges$from[live]], to = place[edges$to[live]], lag = as.integer(edges$lag[live]))
  }
}

# [from, lag, to] arrays over the usable variables, as arrays over all sources and the targets. `grid` has the rules
# of the variables that are not usable.
over_variables <- function(arrays, usable, targets = seq_along(usable), grid = NULL) {
  lapply(arrays, function(values) {
    if (!all(usable)) {
      size <- c(length(usable), length(values) / sum(usable)^2, length(usable))
      whole <- if (is.raw(values)) grid %||% array(as.raw(0), size) else array(values[NA_integer_], size)
      whole[usable, , usable] <- values
      values <- whole
    }
    if (length(targets) < length(usable)) values[, , targets, drop = FALSE] else values
  })
}

# The same for a [from, to] matrix.
over_pairs <- function(values, usable, targets) {
  if (all(usable) && length(targets) == length(usable)) {
    return(values)
  }
  matrix(over_variables(list(array(values, c(sum(usable), 1, sum(usable)))), usable, targets)[[1]], length(usable))
}

add_estimates <- function(found, series, targets, is_signed) {
  whole <- over_variables(found[c("estimate", "std_error")], series$usable)
  edges <- found$edges
  cells <- cbind(edges$from, match(edges$lag, found$candidates$lags), edges$to)
  edges$weight <- whole$estimate[cells]
  edges$std_error <- whole$std_error[cells]
  # A score has the sign of a line, and the weight of a curve or a shrunk one may not.
  if (is_signed) {
    edges$statistic <- edges$statistic * ifelse((edges$directed & edges$statistic * edges$weight < 0) %in% TRUE, -1, 1)
  }
  found$edges <- standardise_edges(weigh_open_links(edges, found$model, series$usable), series, found$model$spread)
  found$candidates[names(whole)] <- over_variables(whole, rep(TRUE, length(series$usable)), targets)
  found
}

# An edge of a constant column weighs 0. A slope on the codes of unordered categories means nothing.
standardise_edges <- function(edges, series, spread) {
  spread <- replace(rep(NA, length(series$usable)), series$usable, spread)
  edges$weight[!series$usable[edges$from] | !series$usable[edges$to]] <- 0
  is_nominal <- series$nominal[edges$from] | series$nominal[edges$to]
  edges$weight[is_nominal] <- edges$std_error[is_nominal] <- NA
  edges$standardised <- edges$weight * spread[edges$from] / spread[edges$to]
  edges
}
