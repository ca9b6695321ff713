# What the scans for change points and for regimes read of a fit. src/checks/scan.h has its form in C.

# The most changes that a target can have could follow so many periods of a wave.
slow_periods <- 4

# `fit` needs `data` and `model`, and `targets` are positions among the model's variables. Those without enough noisy
# residuals are left out; the `exact` have none. The candidates are `from` each column at each `lag`, and `open` is
# [candidate, target].
residual_scan <- function(fit, targets, lags, rules = NULL, for_regimes = FALSE) {
  model <- fit$model
  series <- fit$data
  count <- length(model$variables)
  residuals <- model_residuals(fit)
  is_number <- !(series$nominal %||% logical(length(series$usable)))[series$usable]
  reasons <- unreadable_residuals(fit, profile_columns(residuals, 1L), nrow(residuals))
  skipped <- Reduce(`|`, reasons)
  exact <- targets[reasons[["no noise"]][targets]]
  targets <- targets[!skipped[targets]]

  sources <- c(which(is_number), count + seq_along(model$covariates))
  all_lags <- union(0L, lags)
  from <- rep(sources, length(all_lags))
  lag <- rep(as.integer(all_lags), each = length(sources))
  # Within a step, only what comes earlier can act.
  place <- c(order(model$order), integer(length(model$covariates)))
  open <- lag > 0 | outer(place[from], place[targets], "<") & (0 %in% lags | from > count)
  for (names in series$identities) {
    members <- match(names, model$variables)
    open[lag == 0 & from %in% members, targets %in% members] <- FALSE
  }
  if (!is.null(rules)) open[from <= count, ] <- open[from <= count, ] & !is_forbidden(fit, rules, from, lag, targets)

  terms <- model$terms
  held <- which(terms$target %in% targets & is_held(terms))
  tiers <- trend_tiers(model, series, for_regimes)
  held <- held[order(terms$target[held], tiers[held])]
  terms <- lapply(terms[c("target", "kind", "index", "lag", "at")], `[`, held)
  key <- function(column, lag) column + as.double(lag) * (max(sources, count) + 1)
  terms$candidate <- match(key(terms$index, terms$lag), key(from, lag), -1L)
  terms$candidate[terms$kind != "measured"] <- -1L
  terms$candidate[terms$kind == "intercept"] <- 0L
  terms$target <- match(terms$target, targets)
  list(
    series = series, tau = max(terms$lag, lags), residuals = residuals[, targets, drop = FALSE], targets = targets,
    from = from, lag = lag, open = open, terms = terms, weights = model$row_weights[, targets],
    absorbed = absorbed_groupings(model, series), memory = own_memory(model)[targets], exact = exact,
    readings = trend_readings(fit, targets, tiers)
  )
}

# The terms that a scan estimates again.
is_held <- function(terms) terms$kind %in% c("intercept", "measured", clock_kinds)

# Per term: 3 for a slow one that steps could replace, 2 for the rest of the trend and the long memory, and 1 for
# others. A level that comes and goes also passes for steps, and for a curve.
trend_tiers <- function(model, series, for_regimes) {
  terms <- model$terms
  is_slow <- terms$kind == "wander" & terms$index > 2 |
    terms$kind %in% c("cosine", "sine") & terms$at * max(series$time) <= slow_periods
  is_broad <- terms$kind %in% c("wander", "curve", if (for_regimes) c("step", "impulse", curved_kinds)) |
    terms$kind %in% c("weak", "running mean") & terms$index == terms$target
  ifelse(model$families$link[terms$target] == "identity", pmax(3 * is_slow, 2 * is_broad, 1), 1)
}

# By the criterion. A shrunk term pays about what it gains, and a smooth trend also for its variance. A sinusoid's
# frequency, or a step's row, was picked among about as many as there are rows.
term_prices <- function(model) {
  terms <- model$terms
  full <- log(model$windows[terms$target])
  is_wave <- terms$kind %in% c("cosine", "sine")
  shrunk <- is_held(terms) + pmin(term_scores(model)^2, full, na.rm = TRUE)
  is_picked <- terms$kind %in% c("cosine", "step")
  ifelse(is_wave | is_picked, full * (1 + 2 * is_picked), shrunk + full * (terms$kind == "wander" & terms$index == 3))
}

# Below this sum of its own weights, a variable without a trend has none that could turn.
trending_memory <- 0.5

# The scan's equations in each `reading_kind` of src/checks/scan.h. A reading has the
# `targets` that have it, and for those the `residuals`, the count of `held` terms and the `price`.
trend_readings <- function(fit, targets, tier) {
  model <- fit$model
  total <- function(values) c(rowsum(as.double(values), model$terms$target))[targets]
  is_clock <- is_held(model$terms)
  prices <- term_prices(model) * (tier > 1)
  reading <- function(has, kept, refitted = kept) {
    list(
      targets = which(has), held = as.integer(total(is_clock & tier <= refitted))[has],
      price = (total(prices * (tier <= kept)) + (kept == 1) * log(model$windows[targets]))[has],
      residuals = if (kept < 3 && any(has)) residuals_without(fit, tier > kept, targets[has])
    )
  }
  every <- targets > 0
  list(
    as_fitted = reading(every, 3), as_shrunk = reading(every, 3, 2), without_slow = reading(total(tier == 3) > 0, 2),
    without_trend = reading(total(tier > 1 & is_clock) > 0 | own_memory(model)[targets] > trending_memory, 1)
  )
}

# The residuals of `targets` without some terms. A shock that another equation reads must keep them meanwhile.
residuals_without <- function(fit, is_dropped, targets) {
  terms <- fit$model$terms
  residuals <- matrix(0, length(fit$data$age), length(targets))
  for (part in split(seq_along(targets), targets %in% terms$index[terms$kind == "shock"])) {
    fit$model$terms$estimate <- replace(terms$estimate, is_dropped & terms$target %in% targets[part], 0)
    residuals[, part] <- model_residuals(fit)[, targets[part]]
  }
  residuals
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
