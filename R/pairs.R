# The rolled graph as a table: a row and one test per ordered pair of variables.

pair_table <- function(graph, all) {
  edges <- rolled_edges(graph)
  key <- function(from, to) match(from, graph$variables) * length(graph$variables) + match(to, graph$variables)
  p <- pair_p_values(graph, edges$from, edges$to)
  table <- c(edges[c("from", "to", "lags", "weight", "standardised")], list(
    p_value = p, p_adjusted = ifelse(is.na(p), edges$p_adjusted, pmax(edges$p_adjusted, p)), directed = edges$directed
  ))
  if (!all) {
    return(list2DF(table))
  }
  lags <- as.data.frame(graph, all = TRUE)
  lags <- lags[!key(lags$from, lags$to) %in% key(edges$from, edges$to) & (lags$lag > 0 | graph$tau == 0), ]
  # A pair has the status of its best tested lag.
  others <- rolled_edges(replace(graph, "edges", list(lags)))
  best <- lags[order(lags$p_adjusted, lags$status == "forbidden"), ]
  best <- best[match(key(others$from, others$to), key(best$from, best$to)), ]
  others[c("lags", "p_adjusted", "status")] <- list(character(nrow(best)), best$p_adjusted, best$status)
  others$p_value <- pair_p_values(graph, others$from, others$to)
  table$status <- rep("edge", nrow(edges))
  table <- stack_tables(list(table, others[names(table)]))
  take_rows(table, order(key(table$from, table$to)))
}

# Bonferroni's rule over the tested lags of each pair. `p` is [pair, lag].
best_lag_p <- function(p) {
  least <- do.call(pmin, c(lapply(seq_len(ncol(p)), function(lag) p[, lag]), na.rm = TRUE))
  pmin(rowSums(!is.na(p)) * least, 1)
}

# Tests some `pairs`, as places in `pair_p`, by their best lag, after their lags' tests have changed.
retest_pairs <- function(candidates, pairs) {
  pairs <- pairs[!is.na(candidates$pair_p[pairs])]
  layers <- which(candidates$lags > 0)
  cells <- layer_cells(candidates, pairs, rep(layers, each = length(pairs)))
  candidates$pair_p[pairs] <- best_lag_p(matrix(candidates$p_value[cells], ncol = length(layers)))
  candidates
}

# Bonferroni's rule joins a pair's lags, unless the fit tested them together, and adds its same-step link.
pair_p_values <- function(graph, from, to) {
  candidates <- graph$candidates
  if (is.null(candidates) || length(from) == 0) {
    return(rep(NA_real_, length(from)))
  }
  at <- function(from, to, lag) candidates$p_value[candidate_cells(graph, from, to, lag)]
  lags <- if (has_same_step(candidates)) candidates$lags[-1] else candidates$lags
  p <- matrix(vapply(lags, at, numeric(length(from)), from = from, to = to), length(from))
  lagged <- best_lag_p(p)
  joint <- candidates$pair_p[cbind(match(from, graph$variables), match(to, graph$variables[candidates$targets]))]
  if (!is.null(joint)) lagged <- ifelse(is.na(joint), lagged, joint)
  if (!has_same_step(candidates)) {
    return(lagged)
  }
  # The link was tested one way round, and counts for a pair unless it points the other way.
  arrows <- graph$edges[graph$edges$lag == 0 & graph$edges$directed, ]
  same_step <- pmin(at(from, to, 0), at(to, from, 0), na.rm = TRUE)
  same_step[paste(from, to) %in% paste(arrows$to, arrows$from)] <- NA
  weight <- (candidates$link_weight %||% core$link_weight) * !is.na(same_step)
  pmin((1 + weight) * pmin(lagged, same_step / weight, na.rm = TRUE), 1)
}
