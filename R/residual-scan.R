# What the scans for change points and for regimes read of a fit. src/checks/scan.h has its form in C.

# The most changes that a target can have could follow so many periods of a wave.
slow_periods <- 4

# `fit` needs `data` and `model`, and `targets` are positions among the model's variables. Those without enough noisy
# residuals are left out. The candidates are `from` each column at each `lag`, and `open` is [candidate, target].
residual_scan <- function(fit, targets, lags, rules = NULL) {
  model <- fit$model
  series <- fit$data
  count <- length(model$variables)
  residuals <- model_residuals(fit)
  is_number <- !(series$nominal %||% logical(length(series$usable)))[series$usable]
  skipped <- Reduce(`|`, unreadable_residuals(fit, profile_columns(residuals, 1L), nrow(residuals)))
  targets <- targets[!skipped[targets]]

  sources <- c(which(is_number), count + seq_along(model$covariates))
  all_lags <- union(0L, lags)
  from <- rep(sources, length(all_lags))
  lag <- rep(as.integer(all_lags), each = length(sources))
  # Within a step, only what comes earlier can act.
  place <- c(order(model$order), integer(length(model$covariates)))
  open <- lag > 0 | outer(place[from], place[targets], "<") & (0 %in% lags | from > count)
  if (!is.null(rules)) open[from <= count, ] <- open[from <= count, ] & !is_forbidden(fit, rules, from, lag, targets)

  terms <- model$terms
  held <- which(terms$target %in% targets & terms$kind %in% c("intercept", "measured", clock_kinds))
  is_wave <- terms$kind %in% c("cosine", "sine")
  is_slow <- (terms$kind == "wander" & terms$index > 2 | is_wave & terms$at * max(series$time) <= slow_periods) &
    model$families$link[terms$target] == "identity"
  held <- held[order(terms$target[held], is_slow[held])]
  # A sinusoid's frequency was picked among about as many as there are rows. A shrunk term pays about what it gains.
  price <- log(model$windows[terms$target]) * ifelse(terms$kind == "cosine", 3, 1)
  price <- ifelse(is_wave, price, 1 + pmin(term_scores(model)^2, price, na.rm = TRUE))
  # A smooth trend also pays for its variance.
  smooth <- which(is_slow & !is_wave)
  first <- smooth[!duplicated(terms$target[smooth])]
  price[first] <- price[first] + log(model$windows[terms$target[first]])
  terms <- c(terms[c("target", "kind", "index", "lag", "at", "estimate")], list(is_slow = is_slow, price = price))
  terms <- lapply(terms, `[`, held)
  key <- function(column, lag) column + as.double(lag) * (max(sources, count) + 1)
  terms$candidate <- match(key(terms$index, terms$lag), key(from, lag), -1L)
  terms$candidate[terms$kind != "measured"] <- -1L
  terms$candidate[terms$kind == "intercept"] <- 0L
  terms$target <- match(terms$target, targets)
  list(
    series = series, tau = max(terms$lag, lags), residuals = residuals[, targets, drop = FALSE], targets = targets,
    from = from, lag = lag, open = open, terms = terms, weights = model$row_weights[, targets],
    absorbed = absorbed_groupings(model, series), memory = own_memory(model)[targets]
  )
}

absorbed_groupings <- function(model, series) {
  lapply(c(cycle_labels(series, model$periods), list(trial = series$trial))[names(model$groups)], as_grouping)
}

# [candidate, target], for the candidates that are variables.
is_forbidden <- function(fit, rules, from, lag, targets) {
  usable <- which(fit$data$usable)
  lags <- unique(lag)
  is_variable <- from <= length(usable)
  grid <- rule_grid(rules, length(fit$data$usable), lags)
  if (is.null(grid)) {
    return(FALSE)
  }
  cells <- usable[from[is_variable]] + nrow(grid) * (match(lag[is_variable], lags) - 1)
  matrix(grid, ncol = nrow(grid))[cells, usable[targets], drop = FALSE] == rule_codes[["forbidden"]]
}

# The `from`, `to` and `lag` of a scan's candidates. Candidate 0, the level, has no source.
scanned_ends <- function(scan, model, target, candidate) {
  candidate <- replace(candidate, candidate < 1, NA)
  list(
    from = c(model$variables, model$covariates)[scan$from[candidate]], to = model$variables[scan$targets[target]],
    lag = scan$lag[candidate]
  )
}
