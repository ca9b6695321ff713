# The evidence against a fit's assumptions, from its model's residuals. src/checks makes the passes over the rows.

# src/api/checks.c has the same order.
finding_names <- c(
  "change_p", "spread_p", "spread_ratio", "roughness",
  t(outer(c("delay", "curve", "same_step"), c("from", "lag", "score"), paste, sep = "_"))
)

# One residual for each stretch of the test of spread.
least_residuals <- 48
# So many pairs per variable cost the search for delays about one fit. It covers all pairs of 100 variables.
scanned_pairs <- 50

# Per check: `p`, adjusted p-values named by their place; `seen`, what was looked at; and `unseen`, what was not.
# `fit` needs `data`, `model`, `edges` and `settings`. `targets` are positions among the model's variables.
assumption_evidence <- function(fit, targets, lags, tolerance, threads) {
  model <- fit$model
  residuals <- beyond_open_links(usual_residuals(fit), model, fit$edges)
  profile <- profile_columns(residuals, threads)
  counts <- nrow(residuals) - profile[, "missing"]
  reasons <- unreadable_residuals(fit, profile, nrow(residuals))
  unseen <- if (length(targets) == 0) "every target (constant)"
  for (reason in names(reasons)) {
    skipped <- targets[reasons[[reason]][targets]]
    if (length(skipped)) unseen <- c(unseen, paste0(name_some(model$variables[skipped], 3), " (", reason, ")"))
    targets <- setdiff(targets, skipped)
  }
  scan <- plan_delay_scan(fit$data$age, lags, length(targets), length(counts))
  targets <- unique(c(spread_over(targets, scan$targets), targets))
  found <- residual_findings(fit, residuals, targets, lags, scan, tolerance, threads)
  # A fixed sum, or the noise of linked sensors, makes residuals correlate.
  for (names in c(fit$data$identities, model$sensor_groups)) {
    found$same_step_score[model$variables[targets] %in% names & model$variables[found$same_step_from] %in% names] <- 0
  }
  is_linear <- rep(linear_form(fit$settings$test) == "fisher_z", length(targets)) &
    !targets %in% model$terms$target[model$terms$kind %in% curved_kinds]
  evidence <- weigh_findings(found, model, targets, counts, lags, scan, tolerance, is_linear)
  if (length(targets) && !any(is_linear)) evidence$linearity <- list(seen = "not assumed by this test")
  for (i in seq_along(evidence)) if (!is.null(evidence[[i]]$p)) evidence[[i]]$unseen <- c(unseen, evidence[[i]]$unseen)
  evidence
}

# By reason: which variables' residuals say nothing, from the `profile` of their `rows`.
unreadable_residuals <- function(fit, profile, rows) {
  counts <- rows - profile[, "missing"]
  list(
    `too few rows` = counts < pmax(least_residuals, 2 * tabulate(fit$model$terms$target, length(counts))),
    `unordered categories` = (fit$data$nominal %||% logical(length(fit$data$usable)))[fit$data$usable],
    `no noise` = !(profile[, "highest"] - profile[, "lowest"] > 1e-6 * fit$model$spread) %in% TRUE
  )
}

# An open link is in no equation. So each residual is taken net of those that come earlier and share its shock.
beyond_open_links <- function(residuals, model, edges) {
  ends <- lapply(edges[!edges$directed, c("from", "to")], match, model$variables)
  is_earlier <- which(match(ends$from, model$order) < match(ends$to, model$order))
  earlier <- split(ends$from[is_earlier], ends$to[is_earlier])
  residuals[, as.integer(names(earlier))] <- vapply(names(earlier), function(to) {
    own <- residuals[, c(as.integer(to), earlier[[to]])]
    filled <- replace(own, is.na(own), 0)
    stats::.lm.fit(filled[, -1, drop = FALSE], filled[, 1])$residuals + 0 * rowSums(own)
  }, numeric(nrow(residuals)))
  residuals
}

spread_over <- function(values, count) {
  values[round(seq.int(1, length(values), length.out = min(count, length(values))))]
}

# A lag can be judged if half the rows have so long a past.
plan_delay_scan <- function(age, lags, targets, variables) {
  reach <- max(0, min(core$max_delay, stats::median(spread_over(age, 2001)) %/% 1))
  others <- sum(!seq_len(reach) %in% lags)
  pairs <- cumsum(variables - seq_len(targets) + 1)
  list(reach = reach, lags = others, targets = if (others > 0) sum(pairs <= (scanned_pairs + 1) * variables) else 0)
}

residual_findings <- function(fit, residuals, targets, lags, scan, tolerance, threads) {
  model <- fit$model
  terms <- model$terms
  count <- ncol(residuals)
  inputs <- which(terms$kind == "measured" & terms$index <= count)
  absorbed <- sum(vapply(model$groups, function(by) length(by$labels), 0))
  transition <- model$drivers$transition
  found <- run_core(
    "check_residuals",
    series = fit$data, residuals = residuals, from = terms$index[inputs], to = terms$target[inputs],
    lag = terms$lag[inputs], depth = max(terms$lag[inputs], lags), lags = as.integer(lags),
    order = c(targets, setdiff(seq_len(count), targets)), targets = length(targets), scanned = scan$targets,
    reach = scan$reach, tolerance = tolerance, leverage = driver_leverage(model$drivers, residuals),
    driver_memory = if (is.null(transition)) 0 else min(1, max(Mod(eigen(transition, FALSE, TRUE)$values))),
    group_share = absorbed / max(mean(model$windows) - absorbed, 1), threads = threads
  )
  stats::setNames(lapply(seq_along(finding_names), function(row) found[row, ]), finding_names)
}

# The drivers' courses are estimated from the variables, and so take up some of each one's shocks. Two residuals then
# correlate by up to the geometric mean of these shares.
driver_leverage <- function(drivers, residuals) {
  if (is.null(drivers)) {
    return(numeric(ncol(residuals)))
  }
  absorbed <- Reduce(`+`, lapply(seq_len(dim(drivers$loadings)[3]), function(layer) {
    loadings <- matrix(drivers$loadings[, , layer], ncol(residuals))
    rowSums(loadings %*% drivers$uncertainty * loadings)
  }))
  share <- absorbed / colMeans(residuals^2, na.rm = TRUE)
  replace(share, !is.finite(share), 0)
}

weigh_findings <- function(found, model, targets, counts, lags, scan, tolerance, is_linear) {
  names <- model$variables
  adjusted <- function(score, tests, places) stats::setNames(2 * stats::pnorm(-score) * tests, places)[score > 0]
  edge <- function(from) paste(names[from], "->", names[targets], recycle0 = TRUE)
  curve_tests <- 2 * length(targets) * length(names) * length(lags)
  # A curved effect stays in the linear residuals, where it mimics both a memory and a link to its like.
  is_curved <- seq_along(names) %in% targets[2 * stats::pnorm(-found$curve_score) * curve_tests < clear_evidence]
  between_residuals <- function(from, score, tests, places) {
    p <- adjusted(score, tests, places)
    is_moot <- (is_curved[from] & is_curved[targets])[score > 0] & p < clear_evidence
    list(p = p[!is_moot], unseen = if (any(is_moot)) paste(name_some(names(p)[is_moot], 2), "(beside curved effects)"))
  }
  delays <- between_residuals(
    found$delay_from, found$delay_score, as.double(scan$targets) * length(names) * scan$lags,
    paste0("lag ", found$delay_lag, " (", edge(found$delay_from), ")", recycle0 = TRUE)
  )
  delays$seen <- paste("lags up to", scan$reach)
  delays$unseen <- c(delays$unseen, if (scan$lags == 0) {
    paste("lags beyond", max(lags), "(too few consecutive rows)")
  } else if (scan$targets < length(targets)) {
    paste(length(targets) - scan$targets, "of", length(targets), "targets (too many pairs: choose some with `targets`)")
  })
  list(
    stationarity = list(p = stationarity_p(found, model, targets, counts, tolerance), seen = "quarters of the rows"),
    `Markov order` = delays,
    linearity = list(
      p = adjusted(found$curve_score * is_linear, curve_tests, edge(found$curve_from)), seen = "one source at a time"
    ),
    `no concurrent effects` = c(seen = "beyond the model's links and drivers", between_residuals(
      found$same_step_from, found$same_step_score, choose(length(targets), 2),
      paste(names[found$same_step_from], "and", names[targets], recycle0 = TRUE)
    ))
  )
}

# Per variable: the sum of the weights of its own past.
own_memory <- function(model) {
  terms <- model$terms
  own <- terms$kind %in% c("measured", "weak", "running mean") & terms$index == terms$target
  c(tapply(replace(terms$estimate, !own, 0), factor(terms$target, seq_along(model$variables)), sum, default = 0))
}

# Of n rows, a random walk's autocorrelation at lag 1 lies within 25 / n of 1. A trend does that too, but then the
# weights of the variable's own past do not add up to 1. Fitted trends and steps take their sum 60 / n below it.
# In a short series those bounds would admit any memory, so both have a limit.
is_random_walk <- function(found, model, targets, counts) {
  memory <- own_memory(model)[targets]
  count <- counts[targets]
  found$roughness < pmin(25 / count, 1 / 12) & 1 - memory < pmin(60 / count, 0.1)
}

stationarity_p <- function(found, model, targets, counts, tolerance) {
  spread_p <- replace(found$spread_p, found$spread_ratio < 1 + 10 * tolerance | has_changing_spread(model)[targets], 1)
  p <- 2 * length(targets) * pmin(found$change_p, spread_p)
  walks <- model$variables[targets[which(is_random_walk(found, model, targets, counts))]]
  structure(p, names = model$variables[targets], walks = walks)
}

# Bounded work at any size: some targets with their parents, on a stretch of each quarter of the rows.
excerpt_targets <- 16
excerpt_rows <- 2000

# The stored data and model on an excerpt, with the `targets` among its variables.
fit_excerpt <- function(fit, targets) {
  model <- fit$model
  series <- fit$data
  count <- length(model$variables)
  targets <- spread_over(targets, excerpt_targets)
  terms <- model$terms
  is_read <- terms$target %in% targets & terms$kind %in% source_kinds & terms$kind != "weak" & terms$index <= count
  read <- c(terms$index[is_read], terms$other[is_read & terms$kind == "product"])
  # A shock needs its own equation, and so on back.
  kept <- if (any(terms$kind[is_read] == "shock")) seq_len(count) else sort(unique(c(targets, read)))
  if (length(kept) < count) model <- keep_variables_of(model, kept)
  series$active <- series$active[kept]
  series$usable[series$usable] <- seq_len(count) %in% kept

  total <- length(series$age)
  rows <- seq_len(total)
  if (total > 4 * excerpt_rows) {
    rows <- c(outer(seq_len(excerpt_rows), round(seq(0, total - excerpt_rows, length.out = 4)), "+"))
  }
  part <- subset_series(series, rows, keeps_clock = TRUE)
  part$trial <- series$trial[rows]
  part$source_row <- series$source_row[rows]
  # A running mean needs some rows to catch up after a jump.
  if (length(rows) < total) part$age[(seq_along(rows) - 1) %% excerpt_rows < excerpt_rows / 10] <- -1L
  if (!is.null(model$drivers)) model$drivers$courses <- model$drivers$courses[rows, , drop = FALSE]
  model$row_weights <- model$row_weights[rows, , drop = FALSE]
  model$glitches <- if (any(rows %in% model$glitches)) which(rows %in% model$glitches)
  list(data = part, model = model, edges = fit$edges, settings = fit$settings, targets = match(targets, kept))
}
