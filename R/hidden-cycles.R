# The guard against a cycle that no calendar announces: months without dates, or mains hum.

# A steady cycle needs a long autoregression, so only such variables are searched, after a first fit.
search_with_cycles <- function(series, tau, settings, targets, rules, threads) {
  found <- run_search(series, tau, settings, targets, rules, threads)
  order <- found$guards$own_past$order
  suspects <- utils::head(order(-(order %||% 0), found$guards$own_past$variable %||% "", method = "radix"), 6)
  suspects <- suspects[order[suspects] >= tau + 2]
  period <- if (length(suspects) > 0) hidden_period(series, series$active[suspects])
  if (is.null(period)) {
    return(list(found = found, series = series))
  }
  series$cycles[[paste("a cycle of", period, "steps")]] <- as.integer(series$time %% period) + 1L
  list(found = run_search(series, tau, settings, targets, rules, threads), series = series)
}

# The whole number of steps after which the sharpest lines of the spectrum repeat, or NULL.
hidden_period <- function(series, columns) {
  rows <- min(match(TRUE, c(diff(series$time) != 1, TRUE)), 16384)
  if (rows < 64) {
    return(NULL)
  }
  changes <- diff(series$values[seq_len(rows), columns, drop = FALSE])
  changes[is.na(changes)] <- 0
  size <- stats::nextn(rows)
  taper <- sin(pi * seq_len(rows - 1) / rows)^2
  power <- Mod(
    stats::mvfft(rbind(changes * taper, matrix(0, size - rows + 1, ncol(changes))))[2:(size %/% 2), , drop = FALSE]
  )^2
  # Noise exceeds 30 times its local median less than once in a million frequencies.
  sharpness <- apply(power, 2, function(one) one / stats::runmed(one, 31, endrule = "constant"))
  lines <- which(rowSums(sharpness > 30, na.rm = TRUE) > 0)
  lines <- lines[lines > 3]
  if (length(lines) == 0) {
    return(NULL)
  }
  near <- lines[lines <= lines[1] + 3]
  strongest <- which.max(colSums(sharpness[near, , drop = FALSE]))
  # A frequency such as 60 / 1000 takes three turns to meet a whole step again.
  turns <- expand.grid(offset = -2:2, turns = 1:5)
  periods <- round(turns$turns * size / mean(near)) + turns$offset
  fit <- vapply(turns$turns / periods, function(frequency) {
    Mod(sum(changes[, strongest] * taper * exp(2i * pi * frequency * seq_len(rows - 1))))
  }, 0)
  usable <- periods >= 2 & periods <= rows / 3 & abs(turns$turns / periods - mean(near) / size) < 2 / size
  if (any(usable)) periods[usable & fit >= 0.98 * max(fit[usable])][1]
}
