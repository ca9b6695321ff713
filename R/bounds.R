# The values that a variable plainly cannot take, which no forecast or draw may.

# So many of the most extreme values show whether they press against a bound.
pressing_values <- 5

# The least and the most. Data that is never negative stays so.
plain_bounds <- function(values) {
  values <- values[!is.na(values)]
  low <- if (min(values) >= 0) 0 else -Inf
  c(max(low, -ceiling_of(-values)), ceiling_of(values, if (low == 0) c(1, 100)))
}

# A ceiling is a highest value that the data keeps coming back to, or one of the `scales`' ends that it comes close to.
# Values that only the latest rows reach are a trend.
ceiling_of <- function(values, scales = NULL) {
  top <- max(values)
  visits <- function(value) sum(diff(c(FALSE, values == value)) > 0)
  if (visits(top) >= pressing_values && visits(top) >= 2 * visits(max(values[values < top], -Inf))) {
    return(top)
  }
  rows <- utils::head(order(-values), pressing_values)
  is_close <- scales >= top & scales - top <= top - min(values[rows]) & min(rows) < 0.75 * length(values)
  min(scales[is_close], Inf)
}

# The chance that a variable is taken to rest at some level of a cycle, though it does not.
resting_level <- 0.01

# The `low` and `high` bounds on a series' rows, as [row, variable]. Where the data is always at its least, as a shop's
# on Sundays, both are that.
row_bounds <- function(fit, series) {
  values <- fit$data$values
  bounds <- apply(values, 2, plain_bounds)
  found <- lapply(c(low = 1, high = 2), function(end) matrix(bounds[end, ], length(series$time), ncol(values), TRUE))
  known <- cycle_labels(fit$data, fit$model$periods, FALSE)
  labels <- cycle_labels(series, fit$model$periods, FALSE)
  for (j in which(is.finite(bounds[1, ]) & "cycles" %in% fit$settings$nuisance)) {
    rests <- values[, j] == bounds[1, j]
    for (cycle in if (any(rests, na.rm = TRUE)) intersect(names(known), names(labels))) {
      counts <- table(known[[cycle]], factor(rests, c(FALSE, TRUE)))
      chance <- nrow(counts) * mean(rests, na.rm = TRUE)^counts[, 2]
      found$high[labels[[cycle]] %in% rownames(counts)[counts[, 1] == 0 & chance < resting_level], j] <- bounds[1, j]
    }
  }
  found
}
