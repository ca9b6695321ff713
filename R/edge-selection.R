# From the candidates' p-values to edges. Candidates are [from, lag, target] arrays. A method
# that tests each pair once has one layer of lags, and a `chosen_lag` per pair.

candidate_ends <- function(candidates, cells) {
  place <- arrayInd(cells, dim(candidates$p_value))
  list(
    from = place[, 1], to = candidates$targets[place[, 3]],
    lag = candidates$chosen_lag[cells] %||% candidates$lags[place[, 2]]
  )
}

has_same_step <- function(candidates) length(candidates$lags) > 1 && candidates$lags[1] == 0

# The cells of one layer of lags, from places in a [from, target] matrix.
layer_cells <- function(candidates, places, layer) {
  size <- dim(candidates$p_value)
  places + size[1] * (layer - 1 + (size[2] - 1) * ((places - 1) %/% size[1]))
}

# src/search/selection.h has the same order.
adjustment_code <- function(method) {
  match(sub("fdr", "BH", method), c("local", "BH", "BY", "holm", "hochberg", "bonferroni", "none"))
}

selection_request <- function(settings, required) {
  c(settings[c("alpha", "threshold")], list(adjust = adjustment_code(settings$adjust), required = required))
}

# Every candidate's, and NA for those without a test.
adjusted_p <- function(candidates, method) {
  found <- run_core("adjust", candidates = candidates, adjust = adjustment_code(method))
  replace(rep(NA_real_, length(candidates$p_value)), found$cells, found$adjusted)
}

# The edges, with `from` and `to` as positions.
select_edges <- function(candidates, settings, required = NULL) {
  found <- run_core("select", arguments = c(list(candidates = candidates), selection_request(settings, required)))
  describe_edges(candidates, found$cells, found$adjusted)
}

describe_edges <- function(candidates, cells, adjusted) {
  measures <- list(statistic = candidates$statistic[cells], p_value = candidates$p_value[cells], p_adjusted = adjusted)
  c(candidate_ends(candidates, cells), measures)
}

# The graph with other lagged `edges`, from select_edges(), in place of those that are `replaced`. They take the
# candidates' weights.
replace_edges <- function(graph, replaced, edges) {
  cells <- candidate_cells(graph, graph$variables[edges$from], graph$variables[edges$to], edges$lag)
  edges[c("weight", "std_error")] <- list(graph$candidates$estimate[cells], graph$candidates$std_error[cells])
  added <- new_graph("", graph$variables, graph$tau, standardise_edges(edges, graph$data, graph$model$spread))$edges
  graph$edges <- sort_edges(stack_tables(list(added, take_rows(graph$edges, which(!replaced)))), graph$variables)
  graph
}

sort_edges <- function(edges, variables) {
  take_rows(edges, order(match(edges$from, variables), match(edges$to, variables), edges$lag))
}

# The variables that can be reached from those in `start`, themselves included, along edges `from` one `to` another.
reachable <- function(start, from, to) {
  repeat {
    further <- setdiff(to[from %in% start], start)
    if (length(further) == 0) {
      return(start)
    }
    start <- c(start, further)
  }
}

# The candidates whose test could not be made. Those of the variables that are not `usable` are left out.
untestable_cells <- function(candidates, usable = NULL) {
  cells <- which(is.na(candidates$statistic))
  if (!is.null(candidates$rules)) {
    rules <- candidates$rules[cells]
    cells <- cells[rules != rule_codes[["forbidden"]] & rules != rule_codes[["no_candidate"]]]
  }
  if (is.null(usable) || length(cells) == 0) {
    return(cells)
  }
  ends <- candidate_ends(candidates, cells)
  cells[usable[ends$from] & usable[ends$to]]
}
