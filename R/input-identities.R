# Columns that add up by definition: a total beside its parts, shares of a whole, an average reference.

# An identity leaves at most this many times the variance of its columns' rounding, and under this share of a member's.
rounding_margin <- 3
identity_share <- 0.01

# The screen is cubic in the columns, and the rows that confirm it need not be many.
most_identity_columns <- 1000
most_identity_rows <- 2000

# Leaves `totals`, the columns that their parts replace, and `identities`, the sets of names whose sum is fixed.
find_identities <- function(frame, threads) {
  columns <- measured_columns(frame)
  rows <- nrow(frame$values)
  columns <- columns[frame$profile[columns, "missing"] < rows / 2]
  # Columns that seldom move agree by chance in a sample, so they come first and are only taken for parts.
  moves_often <- frame$profile[columns, "rises"] + frame$profile[columns, "falls"] > rows / 4
  if (length(columns) < 3 || length(columns) > min(most_identity_columns, rows / 2) || !any(moves_often)) {
    return(frame)
  }
  columns <- columns[order(moves_often, frame$names[columns], method = "radix")]
  screen <- run_core(
    "screen_identities",
    values = frame$values, columns = columns, margin = rounding_margin, most = identity_share, threads = threads
  )
  determined <- which(screen$is_determined & sort(moves_often))
  if (length(determined) == 0) {
    return(frame)
  }
  values <- frame$values[, columns, drop = FALSE]
  complete <- which(stats::complete.cases(values))
  values <- values[utils::head(complete, most_identity_rows + length(columns)), ]
  relations <- confirmed_relations(diff(values), determined, screen$unit)
  colnames(relations) <- colnames(values) <- frame$names[columns]
  name_identities(frame, relations, values)
}

# A row of weights per identity, on the columns scaled by their changes. Series that only share a trend have none.
confirmed_relations <- function(changes, determined, unit) {
  size <- pmax(sqrt(colMeans(changes^2)), .Machine$double.xmin)
  changes <- changes / rep(size, each = nrow(changes))
  free <- setdiff(seq_along(size), determined)
  fit <- stats::lm.fit(changes[, free, drop = FALSE], changes[, determined, drop = FALSE])
  weights <- matrix(0, length(determined), length(size))
  weights[, free] <- t(replace(fit$coefficients, is.na(fit$coefficients), 0))
  weights[cbind(seq_along(determined), determined)] <- -1
  left <- colSums(as.matrix(fit$residuals)^2) / fit$df.residual
  # A change holds two roundings.
  allowed <- rounding_margin * (weights^2 %*% ((unit / size)^2 / 6) + 1e-10)
  solved <- seq_len(fit$rank)
  inflation <- replace(0 * size, free[fit$qr$pivot[solved]], diag(chol2inv(fit$qr$qr, fit$rank)))
  weights[weights^2 < pmax(25 * outer(left, inflation), 1e-12)] <- 0
  weights[which(left <= pmin(allowed, identity_share * apply(weights^2, 1, max))), , drop = FALSE]
}

# The member whose absence leaves the others' shocks least correlated. Whichever goes, their covariance has the same
# determinant but for the weight's square, so that is the member with the largest weighted shocks. In a draw, it is the
# one with its own sign. `members` are weights on `values` that were scaled by their changes.
choose_total <- function(members, values) {
  rows <- nrow(values)
  shocks <- stats::lm.fit(cbind(1, values[-rows, ]), values[-1, ])$residuals
  deviance <- -rows * log(members^2 * colMeans(shocks^2) / colMeans(diff(values)^2))
  is_alone <- sign(members) != sign(sum(sign(members))) & abs(sum(sign(members))) == length(members) - 2
  names(members)[which.min(deviance - core$decisive_gain * is_alone)]
}

# Two columns are copies, which the search reports.
name_identities <- function(frame, relations, values) {
  for (i in seq_len(nrow(relations))) {
    weights <- relations[i, ]
    members <- weights[abs(weights) > 1e-6 * max(abs(weights))]
    names <- intersect(frame$names, names(members))
    if (length(members) < 3) next
    if (all(members > 0) || all(members < 0)) {
      frame$identities <- c(frame$identities, list(names))
      frame <- add_note(
        frame, "identity", "{.field {names}} add up to a constant, so no same-step edge or hidden driver is sought
                            among them."
      )
      next
    }
    total <- choose_total(members, values[, names(members)])
    # The other identities are restated without it.
    relations <- relations - outer(relations[, total] / weights[[total]], weights)
    frame$totals <- c(frame$totals, total)
    frame <- add_note(
      frame, "identity", "{.field {total}} is a linear function of {.field {setdiff(names, total)}}, so it is left out
                          of the model and gets no edges."
    )
  }
  frame
}

# Shocks that must add up depend on each other within a step, and that is no edge. `grid` is as from rule_grid().
forbid_within_identities <- function(grid, series, lags) {
  if (length(series$identities) == 0 || lags[1] != 0) {
    return(grid)
  }
  count <- length(series$variables)
  grid <- grid %||% array(as.raw(0), c(count, length(lags), count))
  for (names in series$identities) {
    members <- match(names, series$variables)
    own <- grid[members, 1, members]
    grid[members, 1, members] <- replace(own, own != rule_codes[["required"]], rule_codes[["forbidden"]])
  }
  grid
}

# The identities whose members' scores can be compared, as positions among the usable variables.
fixed_sums <- function(series, targets) {
  names <- series$variables[series$usable]
  is_whole <- function(members) length(members) >= 4 && all(members %in% intersect(names, series$variables[targets]))
  lapply(Filter(is_whole, series$identities), function(members) list(members = match(members, names)))
}
