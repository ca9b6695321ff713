#' Each subject's weights
#'
#' The weights of a fit that pools subjects are means over them. This gives each subject's own, partly pooled: the less
#' a subject's data says, and the less the subjects differ, the nearer its weight stays to the mean.
#'
#' Each variable's edges get independent normal random slopes, beside an intercept per subject. Their variances are
#' estimated by restricted maximum likelihood. A subject's weight is the fit's, plus its best linear unbiased
#' prediction. The interval allows for the errors of both, but takes the variances as known.
#'
#' Open links, and edges of a category or into a variable with a log or logit link, are left out. A curve varies in its
#' straight part only. The rows of a glitch are left out, and all others count alike.
#'
#' @param fit (`cits_graph`) A result of [cits()] on three or more trials.
#' @param level (number) The intervals' coverage.
#' @param x,object (`cits_subject_effects`) A result, or some of its rows.
#' @param edges (integer) The most edges to plot, cross edges first.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A data frame of class `cits_subject_effects`, with a row per edge and trial: `trial`, `from`, `to`, `lag`,
#'   `estimate`, `std_error`, `conf_low` and `conf_high`, then the fit's `weight` and the `spread`, which is the
#'   standard deviation of the true weights between subjects. `plot()` draws each edge's subjects, sorted by weight.
#' @seealso [between_subjects()], [group_graph()]
#' @examples
#' subject <- function(effect) {
#'   stress <- rnorm(60)
#'   data.frame(stress, sleep = rnorm(60) + effect * c(0, head(stress, -1)))
#' }
#' effects <- subject_effects(cits(lapply(rnorm(20, -0.4, 0.2), subject), tau = 1))
#' head(effects)
#' plot(effects)
#' @export
subject_effects <- function(fit, level = 0.95) {
  fit <- check_pooled(fit, least_subjects)
  level <- check_level(level)
  model <- fit$model
  check_units(model)
  trials <- max(fit$data$trial)
  edges <- varying_edges(fit)
  check_output_size(nrow(edges) * 10, trials, i = "Fit fewer {.arg targets}.")
  own <- subject_deviations(fit, edges)
  row <- rep(seq_len(nrow(edges)), each = trials)
  std_error <- sqrt(c(own$variance) + (c(own$pooling) * edges$std_error[row])^2)
  table <- c(
    list(trial = rep(fit$data$trial_labels %||% seq_len(trials), nrow(edges))),
    take_rows(edges[c("from", "to", "lag")], row),
    t_interval(edges$weight[row] + c(own$deviation), std_error, t_quantile(trials - 1, level)),
    list(weight = edges$weight[row], spread = own$spread[row])
  )
  structure(list2DF(table), class = c("cits_subject_effects", "data.frame"))
}

varying_edges <- function(fit) {
  model <- fit$model
  edges <- fit$edges[fit$edges$directed & !is.na(fit$edges$std_error), ]
  edges[edges$to %in% model$variables[model$families$link == "identity"] & edges$from %in% model$variables, ]
}

# Each edge's `spread` between trials, and as [trial, edge] their `deviation`, its `variance` and the `pooling`.
subject_deviations <- function(fit, edges) {
  trials <- max(fit$data$trial)
  residuals <- usual_residuals(fit)
  zeros <- matrix(0, trials, nrow(edges))
  all <- list(deviation = zeros, variance = zeros, pooling = zeros, spread = numeric(nrow(edges)))
  for (own in split(seq_len(nrow(edges)), edges$to)) {
    found <- random_slopes(fit, edges[own, ], residuals)
    for (part in c("deviation", "variance", "pooling")) {
      all[[part]][, own] <- matrix(found[[part]], trials, byrow = TRUE)
    }
    all$spread[own] <- found$spread
  }
  all
}

check_pooled <- function(fit, least) {
  fit <- check_model(fit, "fit")
  trials <- max(fit$data$trial)
  if (trials < least) {
    abort(
      "groups", "{.arg fit} pools {trials} trial{?s}, and this needs at least {least}.",
      i = "Name each row's subject in the {.arg trial} of {.fn cits}."
    )
  }
  fit
}

# Of one target's `edges`, on its residual.
random_slopes <- function(fit, edges, residuals) {
  series <- fit$data
  source <- match(edges$from, fit$model$variables)
  kinds <- fit$model$terms$kind[edge_terms(fit$model, edges$from, edges$to, edges$lag)]
  target <- residuals[, match(edges$to[1], fit$model$variables)]
  rows <- which(series$age >= max(edges$lag))
  values <- do.call(cbind, c(lapply(seq_along(source), function(i) {
    (if (kinds[i] %in% "shock") residuals else series$values)[rows - edges$lag[i], source[i]]
  }), list(target[rows])))
  is_complete <- stats::complete.cases(values)
  run_core(
    "random_slopes",
    values = values[is_complete, , drop = FALSE], trial = series$trial[rows[is_complete]], trials = max(series$trial)
  )
}

#' @export
print.cits_subject_effects <- function(x, ...) print_with_note(x, ...)
