# The model that a fit stores: one linear equation per usable variable. docs/architecture.md lists its fields.

# src/design/terms.h has the same order.
term_kinds <- c(
  "intercept", "measured", "running mean", "curve", "cosine", "sine", "step", "impulse", "driver", "driven", "shock"
)
clock_kinds <- c("curve", "cosine", "sine", "step", "impulse")

new_model <- function(found, series) {
  model <- found$model[c("terms", "covariance", "windows", "df", "depth", "spread")]
  deviation <- model$spread * sqrt(found$model$unexplained)
  model$shocks <- if (!is.null(found$model$correlation)) found$model$correlation * outer(deviation, deviation)
  model$terms$kind <- structure(model$terms$kind, levels = term_kinds, class = "factor")
  model$terms <- list2DF(model$terms)
  model$variables <- series$variables[series$usable]
  model$covariates <- colnames(series$covariates)
  model$order <- order(found$place %||% seq_along(model$variables))
  model$is_panel <- isTRUE(found$panel)
  model$is_counted <- isTRUE(found$counted)
  model$row_weights <- found[["weights"]]
  model$shares_spread <- isTRUE(found$follows_spread)
  model$drivers <- if (!is.null(found$drivers)) tidy_drivers(found$drivers, model)
  groupings <- c(found$seasons, list(trial = list(level = series$trial, labels = seq_len(max(series$trial)))))
  if (any(found$absorbed)) model$groups <- group_effects(model, series, groupings[found$absorbed])
  model
}

# What the absorbed means add to each equation. Crossed groupings need a few turns, and so do shocks, which hold them.
group_effects <- function(model, series, groupings) {
  blank <- function(by) list(labels = by$labels, effect = matrix(0, length(by$labels), length(series$active)))
  model$groups <- lapply(groupings, blank)
  turns <- if (length(groupings) > 1 || any(model$terms$kind == "shock")) 4 else 1
  for (name in rep(names(groupings), turns)) {
    left <- series$values[, series$active, drop = FALSE] - model_values(model, series)
    weights <- (!is.na(left)) * (model$row_weights %||% 1)
    level <- groupings[[name]]$level
    present <- sort(unique(level))
    means <- unname(rowsum(weights * left, level, na.rm = TRUE) / pmax(rowsum(weights, level), .Machine$double.xmin))
    model$groups[[name]]$effect[present, ] <- model$groups[[name]]$effect[present, ] + means
  }
  model$groups
}

# The `values` of some terms' sum on a series' rows, a column per usable variable, which is NA where a window is
# incomplete. If the terms read any `shocks`, those come in the same shape.
evaluate_terms <- function(terms, series, depth, offset = NULL) {
  found <- run_core(
    C_evaluate,
    series = series, terms = terms, depth = depth, offset = offset, threads = thread_count(NULL)
  )
  found$values[is.na(found$values)] <- NA
  found
}

evaluate_model <- function(model, series) {
  evaluate_terms(model$terms, series, model$depth, if (length(model$groups)) group_values(model, series))
}

# The absorbed means on a series' rows. A level that the fit never saw adds nothing.
group_values <- function(model, series) {
  labels <- c(season_labels(series$clock, series$time, 2), list(trial = series$trial))
  Reduce(`+`, lapply(names(model$groups), function(name) {
    by <- model$groups[[name]]
    rbind(by$effect, 0)[match(labels[[name]], by$labels, length(by$labels) + 1), , drop = FALSE]
  }), 0)
}

# The one-step predictions on the rows that the model was fitted to.
model_values <- function(model, series) {
  evaluate_model(model, series)$values + driver_values(model$drivers, series)
}

# What a refit on resampled rows takes over: the clock's terms and the absorbed groupings.
clock_decisions <- function(model, series, seasons) {
  list(
    terms = model$terms[model$terms$kind %in% clock_kinds, ], span = max(series$time),
    absorbed = c(names(seasons), "trial") %in% names(model$groups), variables = model$variables
  )
}

# A variable can be constant in a resample, which moves the later ones up.
decisions_for <- function(decisions, series) {
  if (is.null(decisions)) {
    return(NULL)
  }
  terms <- decisions$terms
  terms$target <- match(decisions$variables, series$variables[series$usable])[terms$target]
  replace(decisions, "terms", list(terms[!is.na(terms$target), ]))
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

# Each target's terms other than its intercept and the candidates, in words.
describe_terms <- function(model, tau) {
  terms <- model$terms
  is_own <- terms$kind == "measured" & terms$index == terms$target & terms$lag > tau
  text <- character(nrow(terms))
  of <- function(kind) terms$kind == kind
  text[of("curve")] <- c("linear trend", "quadratic trend", "cubic trend")[terms$index[of("curve")]]
  text[of("cosine")] <- paste("cycle of", signif(1 / terms$at[of("cosine")], 4), "steps")
  text[of("step")] <- paste("step at row", terms$at[of("step")])
  text[of("running mean")] <- "running mean"
  text[of("driven")] <- "hidden drivers"
  text[is_own] <- paste("own lags up to", model$depth[terms$target[is_own]])
  groups <- ifelse(names(model$groups) == "trial", "trial baselines", paste("means by", names(model$groups)))
  shared <- c(groups, paste("covariate", model$covariates, recycle0 = TRUE))
  named <- nzchar(text)
  own <- split(text[named], factor(terms$target[named], seq_along(model$variables)))
  stats::setNames(lapply(own, function(words) as.character(c(unique(words), shared))), model$variables)
}
