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

# Adjusts cross edges as one family and self edges as another. `cells` must hold every p-value below
# its largest. Leaving out the rest spares a long sort, and changes no result well below that largest.
adjusted_p <- function(candidates, cells, method) {
  p <- candidates$p_value
  own <- self_cells(candidates)
  tested_own <- count_tested(p[own])
  adjusted <- p[cells]
  is_own <- cells %in% own
  cross <- !is_own & !is.na(adjusted)
  is_own <- is_own & !is.na(adjusted)
  plain <- if (method == "local") "BH" else method
  adjusted[is_own] <- stats::p.adjust(adjusted[is_own], plain, tested_own)

  family <- count_tested(p) - tested_own
  has_kinds <- method != "none" && length(candidates$lags) > 1 && candidates$lags[1] == 0
  same_step <- if (has_kinds) count_tested(p[, 1, ]) else 0
  kind_of <- function(cells) 1L + (has_kinds & (cells - 1L) %/% nrow(p) %% ncol(p) == 0L)
  # The weights of Genovese, Roeder and Wasserman (2006), whose mean over the family is 1.
  weights <- kind_weights * family / sum(kind_weights * c(family - same_step, same_step))
  weighted <- pmin.int(adjusted[cross] / weights[kind_of(cells[cross])], 1)
  overall <- stats::p.adjust(weighted, plain, family)

  open <- if (method == "local") which(overall < pmin.int(family * weighted, 1 / local_rate_ratio))
  if (length(open)) {
    rates <- local_rates_of(p, own, cells[cross][open], kind_of, c(family - same_step, same_step))
    overall[open] <- pmin.int(pmax.int(overall[open], rates / local_rate_ratio), family * weighted[open])
  }
  replace(adjusted, cross, pmax.int(overall, adjusted[cross]))
}

count_tested <- function(p) if (anyNA(p)) sum(!is.na(p)) else length(p)

# The edges, with `from` and `to` as positions.
select_edges <- function(candidates, settings, required = NULL) {
  required <- if (!is.null(required)) strongest_required(required, candidates)
  by_level <- is.na(settings$threshold)
  cells <- if (length(required) || !by_level) {
    seq_along(candidates$p_value)
  } else {
    which(candidates$p_value <= settings$alpha * if (candidates$lags[1] == 0) 2 else 1)
  }
  adjusted <- adjusted_p(candidates, cells, settings$adjust)
  passes <- if (by_level) adjusted <= settings$alpha else abs(candidates$statistic) > settings$threshold
  kept <- union(which(passes), required)
  describe_edges(candidates, cells[kept], adjusted[kept])
}

describe_edges <- function(candidates, cells, adjusted) {
  measures <- list(statistic = candidates$statistic[cells], p_value = candidates$p_value[cells], p_adjusted = adjusted)
  c(candidate_ends(candidates, cells), measures)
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
