#' Draw new series from a fit
#'
#' Runs a fit's model with new shocks.
#'
#' A [cits()] fit keeps its trials, covariates, trends and seasons, and each trial starts from the state of its first
#' rows. Hidden drivers take new courses. The shocks of a linear fit to measurements are normal. Otherwise they are
#' resampled from the residuals, without those of glitches. Counts stay counts and categories keep their levels. Beyond
#' the data's rows the last trial goes on, and the covariates repeat. Draws keep to the bounds of
#' [predict.cits_graph()].
#'
#' `rows` and `trials` draw a study of another size. Each new trial takes its baselines, covariates and clock from one
#' of the fit's. In a fit of three or more trials, the edges' weights differ between trials as [subject_effects()]
#' finds. With `trials` they are drawn anew, and otherwise each trial keeps its own, as far as they are known.
#'
#' A [tensor_graph()] draws symbols from its tensors. A context that the data never showed loses its weakest inputs
#' until it is one that did occur.
#'
#' @param object (`cits_graph`) A result of [cits()] or [tensor_graph()].
#' @param nsim (integer) How many data sets to simulate.
#' @param seed (integer or `NULL`) Passed to [set.seed()].
#' @param n (integer) Rows per data set, if neither `rows` nor `trials` is given.
#' @param ... Nothing.
#' @param rows (integer or `NULL`) Rows per trial. `NULL` keeps the fit's.
#' @param trials (integer or `NULL`) How many new trials. `NULL` keeps the fit's.
#' @return A data frame without missing values, or a list of them if `nsim` is above 1. It has a column per variable
#'   that varies, and a column `trial` if there are several. A model that clearly explodes within a trial is an error.
#' @examples
#' fit <- cits(simulate_series("linear_2"), tau = 1)
#' drawn <- simulate(fit, seed = 1)
#' head(drawn)
#' update(fit, x = drawn)
#' dim(simulate(fit, rows = 50, trials = 4))
#' @importFrom stats simulate
#' @export
simulate.cits_graph <- function(object, nsim = 1, seed = NULL, n = object$sample$rows, ..., rows = NULL,
                                trials = NULL) {
  object <- check_graph(object)
  if (is.null(object$mechanisms)) object <- runnable(check_model(object), draws = TRUE)
  check_no_more("simulate", ...)
  nsim <- check_count(nsim)
  if (!missing(n) && length(c(rows, trials))) abort("argument", "Give {.arg rows} and {.arg trials}, or {.arg n}.")
  size <- list(
    n = check_count(n), rows = if (!is.null(rows)) check_count(rows), trials = if (!is.null(trials)) check_count(trials)
  )
  if (!is.null(seed)) set.seed(check_count(seed, -2e9, 2e9))
  draws <- if (is.null(object$mechanisms)) {
    draw_from_model(object, nsim, size)
  } else {
    draw_from_tensors(object, nsim, size)
  }
  if (nsim == 1) draws[[1]] else draws
}

draw_from_tensors <- function(fit, nsim, size) {
  trials <- size$trials %||% 1
  rows <- size$rows %||% size$n
  draw <- tensor_sampler(fit, as.double(nsim) * trials, rows)
  replicate(nsim, simplify = FALSE, {
    with_trial_column(stack_tables(replicate(trials, draw(), simplify = FALSE)), rep(seq_len(trials), each = rows))
  })
}

with_trial_column <- function(columns, trial) {
  if (max(trial) > 1) columns <- stats::setNames(c(columns, list(trial)), make.unique(c(names(columns), "trial")))
  list2DF(columns)
}

# The first `n` of some `rows` of the fit, which go on where they are fewer. `source` is the row that each repeats.
stretched_rows <- function(fit, rows, n) {
  part <- if (length(rows) < length(fit$data$time)) series_part(fit$data, rows) else fit$data
  part[c("values", "covariates", "origin")] <- list(NULL, NULL, fit$data$origin[rows] %||% rows)
  series <- if (n > length(rows)) extend_series(part, n - length(rows)) else part
  kept <- seq_len(n)
  c(
    list(source = rep_len(rows, n), model_trial = fit$data$trial[rows[pmin(kept, length(rows))]]),
    lapply(c(series[c("time", "origin")], series$clock), `[`, kept)
  )
}

# The series that a draw follows. Each of its trials takes after one of the fit's, its `model_trial`.
planned_series <- function(fit, size) {
  own <- split(seq_along(fit$data$trial), fit$data$trial)
  if (is.null(size$rows) && is.null(size$trials)) {
    check_output_size(as.double(size$n), 8 * length(fit$model$variables))
    layout <- stretched_rows(fit, unlist(own, use.names = FALSE), size$n)
    trial <- layout$model_trial
  } else {
    models <- if (is.null(size$trials)) seq_along(own) else rep_len(sample.int(length(own)), size$trials)
    lengths <- if (is.null(size$rows)) lengths(own)[models] else rep(size$rows, length(models))
    check_output_size(sum(as.double(lengths)), 8 * length(fit$model$variables))
    distinct <- !duplicated(models)
    parts <- Map(stretched_rows, list(fit), own[models[distinct]], lengths[distinct])
    layout <- stack_tables(parts[match(models, models[distinct])])
    trial <- rep(seq_along(models), lengths)
  }
  on_rows <- function(values) values[layout$source, , drop = FALSE]
  with_ages(c(layout[c("time", "origin", "model_trial")], list(
    values = on_rows(fit$data$values), trial = trial, clock = as.list(layout[names(fit$data$clock)]),
    covariates = if (length(fit$model$covariates)) fill_covariates(on_rows(fit$data$covariates), fit),
    courses = on_rows(fit$model$drivers$courses)
  )))
}

# A trial's own lags may sum to this, or to what the fit's do.
longest_memory <- 0.98

# NULL, or the `terms` whose weights differ between trials, with a function that draws their shifts as [term, trial].
# The intercepts come last, and keep each trial's means. New trials get new weights, and the fit's keep theirs.
weight_sampler <- function(fit, model, series, are_new) {
  edges <- if (max(fit$data$trial) >= least_subjects) varying_edges(fit)
  edges <- edges[!is.na(edge_terms(model, edges$from, edges$to, edges$lag)), ]
  if (NROW(edges) == 0) {
    return(NULL)
  }
  own <- subject_deviations(fit, edges)
  rows <- edge_terms(model, edges$from, edges$to, edges$lag)
  terms <- model$terms
  like <- series$model_trial[!duplicated(series$trial)]
  means <- rowsum(fit$data$values, fit$data$trial, na.rm = TRUE) /
    pmax(rowsum(+!is.na(fit$data$values), fit$data$trial), 1)
  means <- t(means[like, terms$index[rows], drop = FALSE]) * (terms$kind[rows] != "shock")
  is_memory <- terms$index == terms$target & terms$kind %in% c("measured", "weak", "running mean")
  memory <- tapply(terms$estimate * is_memory, terms$target, sum)[terms$target[rows]]
  room <- ifelse(
    is_memory[rows], pmax(longest_memory - abs(memory), 0) / stats::ave(+is_memory[rows], edges$to, FUN = sum), Inf
  )
  centre <- if (are_new) 0 else t(own$deviation[like, , drop = FALSE])
  spread <- if (are_new) own$spread else sqrt(t(own$variance[like, , drop = FALSE]))
  list(terms = c(rows, match(sort(unique(terms$target[rows])), terms$target)), draw = function() {
    shifts <- matrix(pmin(pmax(centre + spread * stats::rnorm(length(means)), -room), room), length(rows))
    rbind(shifts, -rowsum(shifts * means, terms$target[rows]))
  })
}

draw_from_model <- function(fit, nsim, size) {
  check_units(fit$model)
  series <- planned_series(fit, size)
  longest <- max(tabulate(series$trial))
  model <- without_slight_growth(fit$model, fit$data, allowed_growth^(1 / longest))
  check_output_size(as.double(length(series$time)) * nsim, length(model$variables))
  check_growth(model, longest, if (is.null(size$rows)) "n" else "rows")
  is_normal <- is_linear(model) && all(model$families$family == "normal")
  varied <- weight_sampler(fit, model, series, !is.null(size$trials))
  inputs <- c(row_bounds(fit, series), list(
    groups = if (!is.null(model$groups)) group_values(model, replace(series, "trial", series["model_trial"])),
    courses = series$courses, residuals = if (!is_normal) usual_residuals(fit), varied = as.integer(varied$terms)
  ))
  # The paths of one run share their weights.
  draws <- lapply(if (is.null(varied)) nsim else rep(1L, nsim), function(count) {
    own <- list(
      count = count, seed = sample.int(.Machine$integer.max, 1),
      shifts = if (is.null(varied)) numeric() else varied$draw()
    )
    drawn <- do.call(run_system, c(list("draw", model, series), inputs, own))
    lapply(seq_len(count), function(draw) as_drawn_table(matrix(drawn[, , draw], nrow(drawn)), fit, series$trial))
  })
  do.call(c, draws)
}

as_drawn_table <- function(values, fit, trial) {
  is_nominal <- fit$data$nominal[fit$data$usable]
  columns <- lapply(seq_len(ncol(values)), function(j) {
    as_variable(values[, j], fit$model$families$levels[[j]], level_labels(fit, j), is_nominal[j])
  })
  with_trial_column(stats::setNames(columns, fit$model$variables), trial)
}

as_variable <- function(values, levels, labels, is_nominal) {
  if (is.null(labels)) values else factor(values, levels, labels, ordered = length(labels) > 2 && !is_nominal)
}
