# Same-step links as rows. A link without a direction is two mirrored rows with `directed = FALSE`.

# src/search/directions.h has the same order, after its open link. The last is R's own.
orientations <- c("forbidden or required", "lagged parents", "collider", "other arrows", "learned order")

# A pair was tested once, in the models' order. This lists it as its evidence directs.
list_same_step <- function(edges, found, usable, targets, grid, rules) {
  now <- which(edges$lag == 0)
  count <- length(edges$lag)
  edges[c("directed", "oriented_by")] <- lapply(list(TRUE, NA_character_), rep, count)
  if (length(now) == 0) {
    return(edges)
  }
  place <- replace(rep(-1L, length(usable)), usable, found$place)
  turned <- now[place[edges$from[now]] > place[edges$to[now]] & usable[edges$to[now]]]
  edges <- swap_ends(edges, turned)
  key <- function(from, to) from * length(usable) + to
  linked <- key(which(usable)[found$links$from], which(usable)[found$links$to])
  known <- match(key(edges$from[now], edges$to[now]), linked)
  reason <- replace(found$links$reason[known], is.na(known), 0L)
  is_ruled <- function(grid) {
    which(grid[cbind(edges$to[now], 1, edges$from[now])] == rule_codes[["forbidden"]] |
      grid[cbind(edges$from[now], 1, edges$to[now])] == rule_codes[["required"]])
  }
  reason[is_ruled(grid)] <- length(orientations)
  if (!is.null(rules$learned)) {
    grid <- rule_grid(rules[names(rules) != "learned"], length(usable), found$candidates$lags)
  }
  reason[is_ruled(grid)] <- 1L
  edges$directed[now] <- reason > 0
  edges$oriented_by[now] <- c(NA, orientations)[reason + 1]
  rows <- c(which(edges$to %in% targets | !edges$directed), which(!edges$directed))
  swap_ends(lapply(edges, `[`, rows), which(duplicated(rows)))
}

swap_ends <- function(edges, rows) {
  edges[c("from", "to")] <- list(replace(edges$from, rows, edges$to[rows]), replace(edges$to, rows, edges$from[rows]))
  edges
}

# An open link is in no equation. Each of its rows has the weight of the source's shock, in the regression of the
# target's shock on those of all its open neighbours.
weigh_open_links <- function(edges, model, usable) {
  open <- which(!edges$directed & usable[edges$from] & usable[edges$to])
  place <- cumsum(usable)
  for (rows in split(open, edges$to[open])) {
    to <- place[edges$to[rows[1]]]
    from <- place[edges$from[rows]]
    inverse <- pseudo_inverse(model$correlation[from, from, drop = FALSE])
    slope <- c(inverse %*% model$correlation[from, to])
    left <- max(1 - sum(slope * model$correlation[from, to]), 0) / max(model$df[to] - length(from), 1)
    unit <- model$spread[to] / model$spread[from] * sqrt(model$unexplained[to] / model$unexplained[from])
    # A variable without noise, such as a law, has no shock to weigh.
    unit[pmin(model$unexplained[from], model$unexplained[to]) < least_shock_share^2] <- NA
    edges$weight[rows] <- unit * slope
    edges$std_error[rows] <- unit * sqrt(left * diag(inverse))
  }
  edges
}

# Of a correlation matrix, which copies of one variable make singular.
pseudo_inverse <- function(correlation) {
  parts <- eigen(correlation, symmetric = TRUE)
  kept <- parts$values > 1e-10
  tcrossprod(parts$vectors[, kept, drop = FALSE] / rep(sqrt(parts$values[kept]), each = nrow(correlation)))
}

# For edges that come without `directed`: those of one step that are listed both ways have no direction.
has_direction <- function(from, to, lag) {
  now <- lag == 0 & from != to
  replace(rep(TRUE, length(lag)), now, !paste(to[now], from[now]) %in% paste(from[now], to[now]))
}

# Each edge once: of two mirrored rows, the first.
is_listed_once <- function(edges, variables) edges$directed | match(edges$from, variables) < match(edges$to, variables)
