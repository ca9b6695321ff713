# The additive model on a system's terms, for nonlinear effects, counts and categories. Each term becomes a curve.

# src/model/paths.h has the same order.
families <- c("continuous", "count", "score", "category")
# Above this, whole numbers are measurements. It also keeps the probability of a zero from underflowing.
max_count <- 500
# Evenly spread rows stand in for more than this.
max_additive_rows <- 50000
max_magnitude <- 140

# Whether each usable variable's parents were found by a test that sees more than lines.
has_curves <- function(fit) {
  names <- fit$model$variables
  fit$settings$test != starting_test("auto") & names %in% (fit$settings$tested %||% names)
}

is_additive <- function(fit) any(has_curves(fit)) || length(fit$data$levels) > 0

# Each usable variable's `family`, with the `levels` of a score or the codes and `labels` of a category.
variable_scales <- function(fit) {
  is_symbolic <- isTRUE(test_table[[fit$settings$test, "symbols"]])
  lapply(seq_along(fit$model$variables), function(j) {
    labels <- fit$data$levels[[fit$model$variables[j]]]
    if (is.null(labels)) {
      return(numeric_scale(stats::na.omit(fit$data$values[, j]), is_symbolic))
    }
    codes <- sort(unique(fit$data$values[, j]))
    list(family = "category", levels = codes, labels = labels[codes])
  })
}

# Ratings have few values too, but vary less than counts do.
numeric_scale <- function(values, is_symbolic) {
  is_count <- min(values) >= 0 && min(values) <= 5 && max(values) <= max_count && is_whole(values)
  is_rating <- has_few_values(values, 10) && (!is_count || stats::var(values) < 0.8 * mean(values))
  if (is_symbolic || is_rating || has_few_values(values, 2)) {
    return(list(family = "score", levels = sort(unique(values))))
  }
  list(family = if (is_count) "count" else "continuous")
}

# What results are given for: a number, the second of two categories, or each of more. `level` counts from 1.
outcomes <- function(scales, names) {
  level <- lapply(scales, function(scale) {
    count <- length(scale$labels)
    if (count > 2) seq_len(count) else max(count, 1L)
  })
  label <- Map(function(scale, name) {
    if (length(scale$labels) > 2) paste0(name, ": ", scale$labels) else name
  }, scales, names)
  list2DF(list(variable = rep(seq_along(scales), lengths(level)), level = unlist(level), name = unlist(label)))
}

# An equation's terms each have `knots`, and a `basis` with a row per knot. A predictor has the `coefficients` of all
# their columns, and a `root` of their covariance.
straight_equation <- function(equation) {
  terms <- rep(list(list(knots = c(0, 1), basis = cbind(c(0, 1)))), length(equation$from))
  c(equation, list(family = "continuous", terms = terms, predictors = list(list(coefficients = equation$weight))))
}

straight_model <- function(system) {
  system$equations[system$order] <- lapply(system$equations[system$order], straight_equation)
  system
}

# Sums of squares must stay within the range of a double.
check_units <- function(model) {
  extreme <- model$variables[abs(log10(model$spread)) > max_magnitude]
  if (length(extreme)) {
    abort(
      "limit", "The spread of {.field {extreme}} is outside 1e-{max_magnitude} to 1e{max_magnitude}.",
      i = "Change the units, and fit again."
    )
  }
}

# `values` has every node on the data's rows. Equations that `earlier` has fitted already are kept.
additive_model <- function(system, fit, scales, values, earlier = NULL) {
  check_units(fit$model)
  model <- straight_model(system)
  progress <- progress_reporter(environment())
  is_curved <- has_curves(fit)
  for (j in system$node$variable) {
    own <- system$equations[[j]]
    model$equations[[j]] <- if (identical(earlier$equations[[j]][names(own)], own)) {
      earlier$equations[[j]]
    } else {
      fit_additive(own, j, system, scales, values, fit$data$age, if (is_curved[j]) fit$tau else -1)
    }
    progress("Additive model", j / length(scales))
  }
  model
}

# A variable's terms are curved up to the lag `curved_lags`, and at every lag where its link is not the identity.
fit_additive <- function(equation, target, system, scales, values, age, curved_lags) {
  scale <- scales[[target]]
  rows <- which(age >= max(equation$lag))
  cells <- outer(rows, (equation$from - 1) * as.double(nrow(values)) - equation$lag, "+")
  sources <- matrix(values[c(cells)], length(rows))
  is_complete <- stats::complete.cases(sources, values[rows, target])
  if (sum(is_complete) < 3) abort("rows", "A variable has too few complete windows for its model to be run.")
  kept <- spread_over(which(is_complete), max_additive_rows)
  rows <- rows[kept]
  response <- values[rows, target]

  is_continuous <- scale$family == "continuous"
  is_known <- is_continuous & equation$from %in% c(system$node$driver, system$node$group)
  terms <- lapply(seq_along(equation$from), function(i) {
    from <- equation$from[i]
    if (is_known[i] || from == system$node$clock[1]) {
      return(list(knots = c(0, 1), basis = cbind(c(0, 1)), penalty = 0))
    }
    source <- if (from <= length(scales)) scales[[from]]
    is_curved <- !is.null(source) && (!is_continuous || equation$lag[i] <= curved_lags)
    term_basis(sources[kept, i], source, is_curved)
  })
  design <- do.call(cbind, lapply(seq_along(terms), function(i) basis_rows(terms[[i]], sources[kept, i])))
  term <- rep(seq_along(terms), lengths(lapply(terms, `[[`, "penalty")))
  penalty <- gather(terms, "penalty")
  group <- ifelse(penalty > 0, 2 * term + penalty, 0)
  known <- ifelse(is_known, equation$weight, NA)[term]
  found <- c(equation, scale, list(terms = terms))
  if (!is.null(scale$levels)) {
    found$predictors <- lapply(utils::head(scale$levels, -1), function(level) {
      reached <- response >= level
      penalised_fit(design[reached, , drop = FALSE], response[reached] == level, group, known, stats::binomial())
    })
    return(found)
  }
  predictor <- penalised_fit(design, response, group, known, if (is_continuous) stats::gaussian() else stats::poisson())
  found[c("predictors", "most", "dispersion")] <- list(list(predictor), 1.2 * max(response), predictor$dispersion)
  found$residuals <- if (is_continuous) replace(rep(NA_real_, nrow(values)), rows, predictor$residuals)
  found
}
