# The guard against a cycle that no calendar announces: months without dates, or mains hum.

# A steady cycle needs a long autoregression, so only such variables are searched, after a first fit.
search_with_cycles <- function(series, tau, settings, targets, rules, threads) {
  found <- run_search(series, tau, settings, targets, rules, threads)
  own <- found$guards$own_past
  memory <- if (!is.null(own)) own$order + 2 * own$drifts else 0
  suspects <- utils::head(order(-memory, own$variable %||% "", method = "radix"), min(6, sum(memory >= tau + 2)))
  period <- if (length(suspects) > 0) hidden_period(series, series$active[suspects])
  if (is.null(period)) {
    return(list(found = found, series = series))
  }
  # A whole period has a group per step. Any other is cut into 32 phases.
  phase <- if (period == round(period)) series$time %% period else floor(32 * ((series$time / period) %% 1))
  series$cycles[[paste("a cycle of", signif(period, 4), "steps")]] <- match(phase, unique(phase))
  list(found = run_search(series, tau, settings, targets, rules, threads), series = series)
}

# The period of the lowest sharp line in the spectrum, or NULL.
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
  wave <- changes[, strongest] * taper
  amplitude <- function(frequency) Mod(sum(wave * exp(2i * pi * frequency * seq_along(wave))))
  peak <- near[which.max(power[near, strongest])]
  frequency <- stats::optimise(amplitude, (peak + c(-1, 1)) / size, maximum = TRUE, tol = 0.01 / size)$maximum
  # A frequency such as 60 / 1000 takes three turns to meet a whole step again.
  periods <- round(1:5 / frequency)
  c(periods[abs(1:5 / periods - frequency) * rows < 0.1 & periods <= rows / 6], 1 / frequency)[1]
}
