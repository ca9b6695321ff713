# From the candidates' p-values to edges. Candidates are [from, lag, target] arrays. A method
# that tests each pair once has one layer of lags, and a `chosen_lag` per pair.

candidate_ends <- function(candidates, cells) {
  place <- arrayInd(cells, dim(candidates$p_value))
  list(
    from = place[, 1], to = candidates$targets[place[, 3]],
    lag = candidates$chosen_lag[cells] %||% candidates$lags[place[, 2]]
  )
}

self_cells <- function(candidates) {
  size <- dim(candidates$p_value)
  rep(candidates$targets, each = size[2]) + size[1] * (seq_len(size[2] * size[3]) - 1)
}

# Of a lagged candidate and a same-step one, as in src/search/search.h.
kind_weights <- c(1, 1 / 4)

# Beside clear edges, Benjamini and Hochberg's rule spends its 5% on candidates that are most likely false. So by
# default those that fail Bonferroni's also need a local rate of at most this many times alpha: about 1 in 3. Even odds
# would be too lenient, since an edge at the wrong lag errs twice.
local_rate_ratio <- 7

# The pairs that pass at this rate form the family of further lags. It is fixed, so that no p-value depends on alpha.
pair_rate <- 0.05

# Adjusts one family. `p` has a vector per kind, and `weights` the kinds' prior weights (Genovese, Roeder and Wasserman
# 2006). Gives the `kind` and `place` of each `adjusted` value. Leaving out what cannot reach `bound` spares a sort.
adjust_family <- function(p, method, bound = 1, weights = 1) {
  sizes <- vapply(p, count_tested, 0)
  family <- sum(sizes)
  scale <- if (method == "none") rep(1, length(p)) else weights * family / sum(weights * sizes)
  places <- Map(function(p, scale) which(p <= if (bound < 1) bound * scale else 1), p, scale)
  kind <- rep(seq_along(p), lengths(places))
  plain <- unlist(Map(`[`, p, places), use.names = FALSE)
  weighted <- pmin.int(plain / scale[kind], 1)
  adjusted <- stats::p.adjust(weighted, if (method == "local") "BH" else method, family)
  open <- if (method == "local") which(adjusted < pmin.int(family * weighted, 1 / local_rate_ratio))
  if (length(open)) {
    rates <- local_rates_of(p, sizes, weights, plain[open], kind[open])
    adjusted[open] <- pmin.int(pmax.int(adjusted[open], rates / local_rate_ratio), family * weighted[open])
  }
  list(kind = kind, place = unlist(places, use.names = FALSE), adjusted = pmax.int(adjusted, plain))
}

# The `cells` whose `adjusted` p-value can be `bound` or less. Cross edges are one family, and self edges another.
adjusted_cells <- function(candidates, method, bound = 1) {
  own <- self_cells(candidates)
  selves <- adjust_family(list(candidates$p_value[own]), if (method == "local") "BH" else method, bound)
  by_pairs <- method == "local" && !is.null(candidates$pair_p)
  cross <- if (by_pairs) adjust_pairs(candidates, bound) else adjust_lags(candidates, own, method, bound)
  list(cells = c(cross$cells, own[selves$place]), adjusted = c(cross$adjusted, selves$adjusted))
}

has_same_step <- function(candidates) length(candidates$lags) > 1 && candidates$lags[1] == 0

# The cells of one layer of lags, from places in a [from, target] matrix.
layer_cells <- function(candidates, places, layer) {
  size <- dim(candidates$p_value)
  places + size[1] * (layer - 1 + (size[2] - 1) * ((places - 1) %/% size[1]))
}

adjust_lags <- function(candidates, own, method, bound) {
  p <- replace(candidates$p_value, own, NA)
  if (!has_same_step(candidates)) {
    found <- adjust_family(list(p), method, bound)
    return(list(cells = found$place, adjusted = found$adjusted))
  }
  same_step <- p[, 1, ]
  p[, 1, ] <- NA
  found <- adjust_family(list(p, same_step), method, bound, kind_weights)
  list(cells = ifelse(found$kind == 1, found$place, layer_cells(candidates, found$place, 1)), adjusted = found$adjusted)
}

# A pair is tested over all its lags, and its strongest lag passes with it. The further lags of the pairs that pass are
# then a family of their own.
adjust_pairs <- function(candidates, bound) {
  bound <- max(bound, pair_rate)
  layers <- which(candidates$lags > 0)
  kinds <- c(list(candidates$pair_p), if (has_same_step(candidates)) list(candidates$p_value[, 1, ]))
  found <- adjust_family(kinds, "local", bound, (kind_weights / c(1, length(layers)))[seq_along(kinds)])
  is_pair <- found$kind == 1
  cells <- layer_cells(candidates, found$place[is_pair], rep(layers, each = sum(is_pair)))
  adjusted <- rep(found$adjusted[is_pair], length(layers))
  if (length(layers) > 1 && length(cells)) {
    p <- matrix(candidates$p_value[cells], ncol = length(layers))
    p[cbind(seq_len(nrow(p)), max.col(-replace(p, is.na(p), 2), "first"))] <- -1
    further <- which(p >= 0 & adjusted <= pair_rate)
    own <- pmin.int(p * count_tested(candidates$p_value), 1)
    own[further] <- adjust_family(list(p[further]), "local")$adjusted
    adjusted <- pmax.int(adjusted, own)
  }
  list(
    cells = c(cells, layer_cells(candidates, found$place[!is_pair], 1)),
    adjusted = c(adjusted, found$adjusted[!is_pair])
  )
}

# Every candidate's, and NA for those without a test.
adjusted_p <- function(candidates, method) {
  found <- adjusted_cells(candidates, method)
  replace(rep(NA_real_, length(candidates$p_value)), found$cells, found$adjusted)
}

count_tested <- function(p) if (anyNA(p)) sum(!is.na(p)) else length(p)

# The edges, with `from` and `to` as positions.
select_edges <- function(candidates, settings, required = NULL) {
  required <- if (!is.null(required)) strongest_required(required, candidates)
  by_level <- is.na(settings$threshold)
  if (by_level && length(required) == 0) {
    found <- adjusted_cells(candidates, settings$adjust, settings$alpha)
    kept <- which(found$adjusted <= settings$alpha)
    return(describe_edges(candidates, found$cells[kept], found$adjusted[kept]))
  }
  adjusted <- adjusted_p(candidates, settings$adjust)
  passes <- if (by_level) adjusted <= settings$alpha else abs(candidates$statistic) > settings$threshold
  kept <- union(which(passes), required)
  describe_edges(candidates, kept, adjusted[kept])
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
