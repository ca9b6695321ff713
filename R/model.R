# The model that a fit stores: one equation per usable variable. docs/architecture.md lists its fields.

# src/design/terms.h and family.h have the same orders.
term_kinds <- c(
  "intercept", "measured", "running mean", "curve", "cosine", "sine", "step", "impulse", "driver", "driven",
  "shock", "weak", "bend", "level", "product", "wander"
)
clock_kinds <- c("curve", "wander", "cosine", "sine", "step", "impulse")
source_kinds <- c("measured", "running mean", "shock", "weak", "bend", "level", "product")
weight_kinds <- c("measured", "shock", "weak")
curved_kinds <- c("bend", "level", "product")
family_kinds <- c("normal", "count", "score", "category")
link_kinds <- c("identity", "log", "logit")

as_kind <- function(codes, kinds) structure(codes, levels = kinds, class = "factor")

normal_families <- function(count) {
  list(
    family = as_kind(rep(1L, count), family_kinds), link = as_kind(rep(1L, count), link_kinds),
    low = rep(-Inf, count), high = rep(Inf, count), excess = numeric(count), levels = rep(list(numeric()), count)
  )
}

# The core's estimate, with its codes as factors.
new_model <- function(found, series, periods = NULL) {
  estimate <- found$model
  model <- estimate[c("terms", "families", "covariance", "windows", "df", "depth", "centre", "spread")]
  model$terms$kind <- as_kind(model$terms$kind, term_kinds)
  model$terms <- list2DF(model$terms)
  model$families$family <- as_kind(model$families$family, family_kinds)
  model$families$link <- as_kind(model$families$link, link_kinds)
  model$weak <- estimate$weak
  deviation <- model$spread * sqrt(estimate$unexplained)
  model$shocks <- if (!is.null(estimate$correlation)) estimate$correlation * tcrossprod(deviation)
  model$variables <- series$variables[series$usable]
  model$covariates <- colnames(series$covariates)
  model$order <- order(found$place %||% seq_along(model$variables))
  model$is_panel <- isTRUE(found$panel)
  model$is_counted <- isTRUE(found$counted)
  model$row_weights <- found[["weights"]]
  model$trend_errors <- if (isTRUE(any(estimate$trend_errors > 0))) estimate$trend_errors
  model$glitches <- if (length(found$glitches)) sort(unique(found$glitches))
  model$weighs_trials <- if (isTRUE(found$weighs_trials)) TRUE
  if (!is.null(found$drivers)) model <- with_drivers(model, found, series)
  with_sensor_noise(with_groups(model, found, series, periods), found$sensors)
}

with_groups <- function(model, found, series, periods) {
  cycles <- found$cycles
  if (isTRUE(found$period > 0)) {
    cycles[[period_names(found$period)]] <- list(levels = found$period, labels = seq_len(found$period) - 1)
    periods <- c(periods, found$period)
  }
  groups <- calendar_groups(found$model$calendars, cycles)
  model$periods <- periods
  if (length(groups)) model[c("groups", "span")] <- list(groups, max(series$time, 1))
  if (model$is_panel) model <- with_baselines(model, series)
  if (model$is_panel && length(model$covariates)) with_between_effects(model, series) else model
}

# Given the drivers, only an open link makes two shocks correlate.
with_drivers <- function(model, found, series) {
  model$drivers <- tidy_drivers(found$drivers, model)
  place <- cumsum(series$usable)
  open <- cbind(place[found$edges$from], place[found$edges$to])[!found$edges$directed, , drop = FALSE]
  correlation <- replace(diag(length(model$variables)), open, found$model$correlation[open])
  model$shocks <- correlation * tcrossprod(sqrt(model$drivers$noise))
  model
}

# What each trial's baseline adds to each equation. Shocks hold the baselines too, and so need a few turns.
with_baselines <- function(model, series) {
  trials <- max(series$trial)
  model$groups$trial <- list(labels = seq_len(trials), effect = matrix(0, trials, length(series$active)))
  values <- series$values[, series$active, drop = FALSE]
  for (turn in seq_len(if (any(model$terms$kind == "shock")) 4 else 1)) {
    step <- mean_shifts(model, values, model_values(model, series), series$trial, model$row_weights %||% 1)
    model$groups$trial$effect <- model$groups$trial$effect + step
  }
  model
}

# What each equation must add, by `level` of the rows, for its `fitted` values to have the mean of the `values`. The
# odds of a category stay as they are.
mean_shifts <- function(model, values, fitted, level, weights = 1) {
  weights <- weights * !is.na(values - fitted)
  total <- function(cells) unname(rowsum(weights * cells, level, na.rm = TRUE))
  shifts <- total(values - fitted) / pmax(total(1), .Machine$double.xmin)
  is_log <- model$families$link == "log"
  if (any(is_log)) shifts[, is_log] <- log((total(values)[, is_log] + 0.5) / (total(fitted)[, is_log] + 0.5))
  shifts[, model$families$link == "logit"] <- 0
  shifts
}

# The one-step predictions on a series' rows. Without `courses`, any hidden drivers are estimated from it.
model_values <- function(model, series, courses = model$drivers$courses) {
  values <- run_system("fitted", model, series, courses = courses)
  if (length(model$covariates)) values[!stats::complete.cases(series$covariates), ] <- NA
  replace(values, is.na(values), NA)
}

model_residuals <- function(fit) fit$data$values[, fit$data$active, drop = FALSE] - model_values(fit$model, fit$data)

# For readers that cannot weigh rows. A glitch and the rows that read it had hardly any say in the fit, and count as
# missing.
without_glitches <- function(values, model) {
  if (length(model$glitches)) values[unique(pmin(outer(model$glitches, 0:max(model$depth), "+"), nrow(values))), ] <- NA
  values
}

usual_residuals <- function(fit) without_glitches(model_residuals(fit), fit$model)

# Each column's mean and standard deviation, as the core computes them. A constant column has a `spread` of 1.
column_scales <- function(values) {
  centre <- colMeans(values, na.rm = TRUE)
  spread <- sqrt(rowMeans((t(values) - centre)^2, na.rm = TRUE))
  list(centre = centre, spread = replace(spread, spread == 0, 1))
}

# One number for the weight of a column on a variable at a lag.
weight_key <- function(model, from, to, lag) {
  columns <- length(model$variables) + length(model$covariates)
  from + columns * (to + columns * as.double(lag))
}

# Each term's key, or NA if it is none of the `kinds` of weight.
weight_keys <- function(model, kinds = weight_kinds) {
  terms <- model$terms
  replace(weight_key(model, terms$index, terms$target, terms$lag), !terms$kind %in% kinds, NA)
}

# Places among the candidates that were shrunk one by one. A covariate has none.
weak_cells <- function(model, from, to, lag) {
  layout <- list(variables = model$variables, lags = model$weak$lags)
  cell_at(layout, replace(from, from > length(model$variables), NA), to, lag)
}

keep_terms <- function(model, is_kept) {
  by_target <- split(is_kept, model$terms$target)
  model$covariance <- Map(function(own, kept) own[kept, kept, drop = FALSE], model$covariance, by_target)
  model$terms <- take_rows(model$terms, which(is_kept))
  model
}

# The model of some variables alone. Their equations lose the terms that read any other.
keep_variables_of <- function(model, kept) {
  count <- length(model$variables)
  columns <- c(kept, count + seq_along(model$covariates))
  is_source <- model$terms$kind %in% source_kinds
  model$terms$index[is_source] <- match(model$terms$index[is_source], columns)
  model$terms$other <- ifelse(model$terms$kind == "product", match(model$terms$other, kept), 1L)
  model <- keep_terms(model, with(model$terms, target %in% kept & !is.na(index + other) & kind != "driven"))
  model$terms$target <- match(model$terms$target, kept)
  per_variable <- c("variables", "covariance", "depth", "centre", "spread", "windows")
  model[per_variable] <- lapply(model[per_variable], `[`, kept)
  model$families <- lapply(model$families, `[`, kept)
  model$order <- order(match(kept, model$order))
  model[c("weak", "shocks")] <- NULL
  model <- map_groups(model, function(table) table[, kept, drop = FALSE])
  model$row_weights <- model$row_weights[, kept, drop = FALSE]
  model$trend_errors <- model$trend_errors[, kept, drop = FALSE]
  if (!is.null(model$drivers)) {
    model$drivers$loadings <- model$drivers$loadings[kept, , , drop = FALSE]
    model$drivers$noise <- model$drivers$noise[kept]
  }
  model
}

# The graph, in the present format, if it has a model.
check_model <- function(fit, name = deparse(substitute(fit))) {
  force(name)
  fit <- check_graph(fit, name)
  if (is.null(fit$model)) {
    abort("model", "{.arg {name}} holds no model.", i = "Use a result of {.fn cits}.")
  }
  if (isTRUE(fit$model$is_stand_in)) {
    abort("model", "{.arg {name}} was saved by a release that kept no model.", i = "Fit it again with {.fn cits}.")
  }
  fit
}
