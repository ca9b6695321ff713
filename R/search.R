# Runs a search in C, and lays its answer out over all variables, the constant ones included.

# `lags` are those of the lagged candidates. `series` needs only `variables` and `usable` when `graph` gives an
# oracle's edges. `earlier` is what a fit of the same clock decided. Unless it `is_final`, plain weights will do.
run_search <- function(series, lags, settings, targets, rules, threads, graph = NULL, earlier = NULL,
                       is_final = TRUE) {
  usable <- series$usable
  names <- series$variables[usable]
  check_search_size(series, lags, settings)
  lags <- c(if (settings$concurrent) 0L, as.integer(lags))
  grid <- forbid_within_identities(rule_grid(rules, length(usable), lags), series, lags)
  place <- cumsum(usable)
  chosen <- NULL
  select <- function(statistic, p_value, rules, pair_p) {
    arrays <- list(statistic = statistic, p_value = p_value, rules = rules)
    candidates <- c(list(lags = lags, targets = targets), over_variables(arrays, usable, targets, grid))
    if (settings$search == "stepwise" && is.null(graph)) candidates$pair_p <- over_pairs(pair_p, usable, targets)
    candidates <- net_of_identities(candidates, series)
    chosen <<- list(candidates = candidates, edges = select_edges(candidates, settings, required))
    live <- usable[chosen$edges$from] & usable[chosen$edges$to]
    list(from = place[chosen$edges$from[live]], to = place[chosen$edges$to[live]], lag = chosen$edges$lag[live])
  }
  required <- rules$required
  seeks_drivers <- is.null(rules$order) && is.null(series$identities)
  request <- c(test_request(settings$test, any(series$nominal[usable])), settings[c("alpha", "threshold")], list(
    graph = graph, user_test = settings$user_test, lags = lags, targets = place[targets[usable[targets]]],
    rules = grid[usable, , usable, drop = FALSE], rank = order(order(names, method = "radix")), select = select,
    drivers = if (!is.na(settings$hidden)) settings$hidden else if (seeks_drivers) -1L else 0L,
    earlier = earlier, quick = settings$quick,
    family = if (is_final) family_codes(settings$family, series),
    nominal = which(as.logical(series$nominal[usable]))
  ), if (is.null(graph)) clock_request(series, settings$nuisance))
  exhaustive <- settings$search == "exhaustive"
  found <- run_core(if (exhaustive) C_exhaustive else C_stepwise, arguments = request, threads = threads)
  if (exhaustive && is.null(graph)) check_disjoint_windows(found$windows, series, max(lags))
  found$edges <- list_same_step(chosen$edges, found, usable, targets, grid)
  found$candidates <- chosen$candidates
  found$seasons <- request$seasons
  found$separation <- if (exhaustive) subset_sets(found, names, lags) else boundary_sets(found, names)
  if (!is.null(found$estimate)) found <- add_estimates(found, series, targets)
  found
}

# The groupings of the rows that may be absorbed.
clock_request <- function(series, nuisance = nuisance_kinds) {
  seasons <- series$seasons %||% {
    clock <- season_labels(series, max(series$trial))
    # Where all trials start together, the date is the time in the trial.
    if (length(unique(clock[["shared date"]][series$time == 0])) < 2) clock[["shared date"]] <- NULL
    Filter(is_absorbable, lapply(clock, as_grouping))
  }
  is_offered <- stats::setNames(nuisance_kinds %in% nuisance, nuisance_kinds)
  list(series = series, seasons = seasons, nuisance = as.list(is_offered))
}

# A season needs repeats to be told from noise. The mean of a run of rows, such as a week of the year, holds their own
# shocks and would bias every lag, so such a season is left to sinusoids.
is_absorbable <- function(season) {
  level <- season$level
  season$levels <= length(level) / 2 && mean(level[-1] != level[-length(level)]) > 0.5
}

season_labels <- function(series, trials) {
  dates <- if (length(series$index) == length(series$time)) as.double(series$index) else NA * series$time
  c(series$clock, if (trials > 1) list(`shared date` = dates, `time in trial` = series$time))
}

as_grouping <- function(labels) {
  distinct <- unique(labels)
  list(level = match(labels, distinct), levels = length(distinct), labels = distinct)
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
    return(`dim<-`(values, rep(length(usable), 2)))
  }
  matrix(over_variables(list(array(values, c(sum(usable), 1, sum(usable)))), usable, targets)[[1]], length(usable))
}

add_estimates <- function(found, series, targets) {
  whole <- over_variables(found[c("estimate", "std_error")], series$usable)
  edges <- found$edges
  cells <- cbind(edges$from, match(edges$lag, found$candidates$lags), edges$to)
  edges$weight <- whole$estimate[cells]
  edges$std_error <- whole$std_error[cells]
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
