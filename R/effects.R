#' What changes if a variable is moved
#'
#' The change in `to` at each step after `from` is moved. It passes along every weight of the fit's model: the edges,
#' and the shrunk weights of the candidates that did not become edges. Trends, cycles, hidden drivers and the other
#' covariates stay as they are.
#'
#' @section Linear and nonlinear fits:
#' In a linear model, effects are its impulse responses, in the variables' own units.
#'
#' A model with curves, products, categories or a log link is run on from the rows of the data, with and without the
#' move. The effect is the mean difference, so it need not be proportional to `size`. It is the same at every call.
#'
#' An effect on a category is a change in probability: of the second of two levels, or of each of more, in rows named
#' like `"weather: rain"`. A category as `from` is set to each later level in place of its first. In a nonlinear fit, so
#' is a number with two values, with the effect given per `size` units.
#'
#' @section Intervals:
#' They come from the posterior of all the weights, so they allow for an edge that is false and for one that was missed.
#' Across an open link they span two readings: `from` moves the variables that share its shock, or does not. These
#' are `if_first` and `if_last`. The estimate lies halfway, and `order` in [cits()] picks one.
#'
#' A covariate's effect is `NA` where the data cannot tell it, and a message gives the reason.
#'
#' @section Instruments:
#' No order is right where a hidden cause moves both ends, as demand moves price and sales. An `instrument`, such as a
#' cost, must move `from` within the step and be unrelated to every other shock. The others then move with `from` as
#' they do with the instrument, as in a proxy SVAR, and the linear model carries that on.
#'
#' The interval is Anderson and Rubin's. It holds for a weak instrument too, and is then infinite. `print()` gives the
#' robust first-stage F, which is also the attribute `strength`.
#'
#' @param fit (`cits_graph`) A result of [cits()], or of [group_graph()] for the mean subject.
#' @param from,to (character, integer or `NULL`) The variables to move, one at a time, and those to watch. `NULL` means
#'   all that vary and are not in `via`, and for `to` only the fit's `targets`. `from` may also name covariates.
#' @param horizon (integer) The last step, up to 1,000. Step 0 is the step of the move.
#' @param via (character, integer or `NULL`) Give only the part that passes through any of these variables: the whole
#'   effect, less what is left when they keep the values that they would have had.
#' @param sustained (logical) Keep `from` at `size` above its course at every step. Otherwise it is moved once, and then
#'   follows its own equation. A covariate has none, and returns to its course.
#' @param size (number or string) The move, in the units of `from`. `"sd"` is one standard deviation of its shock, or
#'   of a covariate's values.
#' @param level (number) The intervals' coverage.
#' @param cumulative (logical) Give each step the sum of the effects up to it.
#' @param ratio (logical) Give the mean with the move over the mean without it, as for a rate ratio. `to` may not be
#'   negative, and `std_error` is that of the logarithm.
#' @param instrument (string, integer or `NULL`) One variable or covariate of the fit. It needs one number as `from`,
#'   and takes neither `via` nor `ratio`.
#' @param x,object (`cits_effect`) A result.
#' @param pairs (integer) The most pairs to plot. Of more, those with the clearest effects are shown.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A data frame of class `cits_effect`, with `from`, `to`, `step`, `estimate`, `std_error`, `conf_low`,
#'   `conf_high`, `if_first` and `if_last`. A model that explodes within the horizon is an error. `plot()` draws each
#'   pair with its band. It and `print()` show the two readings where they differ.
#' @seealso [effect_curve()], [predict.cits_graph()], `vignette("effects")`
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' causal_effect(fit, "rain", "lake", horizon = 5)
#' causal_effect(fit, "rain", "lake", horizon = 5, via = "north_river")
#' plot(causal_effect(fit, "rain", sustained = TRUE))
#' @export
causal_effect <- function(fit, from = NULL, to = NULL, horizon = 10, via = NULL, sustained = FALSE, size = 1,
                          level = 0.95, cumulative = FALSE, ratio = FALSE, instrument = NULL) {
  fit <- runnable(check_model(as_mean_subject(fit), "fit"))
  if (!is_number(size) && !identical(size, "sd")) abort_argument("size", 'a number or "sd"', size)
  ends <- effect_ends(fit, from, to, via)
  if (is.null(to) && !is.null(instrument)) ends$to <- setdiff(ends$to, source_positions(instrument, fit, "instrument"))
  query <- list(
    moves = effect_moves(fit, ends$from, size, check_flag(ratio)), outcomes = outcomes(fit, ends$to), via = ends$via,
    steps = check_count(horizon, 0, 1000) + 1L, sustained = check_flag(sustained),
    cumulative = check_flag(cumulative), ratio = ratio
  )
  check_level(level)
  found <- if (is.null(instrument)) {
    spanned_effects(fit, query, level)
  } else {
    instrumented_effects(fit, query, instrument, level)
  }
  block <- query$steps * nrow(query$outcomes)
  labels <- list(
    from = rep(query$moves$name, each = block),
    to = rep_len(rep(query$outcomes$name, each = query$steps), length(found$estimate)),
    step = rep_len(seq_len(query$steps) - 1L, length(found$estimate))
  )
  weak <- if (is.null(c(via, instrument)) && !ratio) note_weak_paths(fit, labels, found)
  structure(
    list2DF(c(labels, found[effect_columns])),
    class = c("cits_effect", "data.frame"), note = c(found$note, weak),
    about = describe_effect(query, fit, size, level),
    ratio = if (ratio) TRUE, strength = found$strength
  )
}

effect_columns <- c("estimate", "std_error", "conf_low", "conf_high", "if_first", "if_last")

# The `effect_columns` as [step, outcome, move], and a `note` on the readings that they span.
spanned_effects <- function(fit, query, level) {
  model <- true_model(fit$model)
  moves <- query$moves
  check_output_size(7 * query$steps * nrow(moves), nrow(query$outcomes), i = "Name fewer variables.")
  check_growth(model, query$steps - 1, "horizon", if (query$sustained && nrow(moves) == 1) moves$column)
  if (query$ratio) check_not_negative(fit, query$outcomes$variable)
  found <- model_effects(model, fit, query, level)
  if (length(fit$model$sensor_groups)) found <- beside_readings(found, fit, query, level)
  readings <- found[c("if_first", "if_last")]
  for (turned in model$turned) found <- span_readings(found, model_effects(turned, fit, query, level))
  differs <- colSums(matrix(found$differs, ncol = nrow(moves))) > 0
  note <- note_open_links(fit, model$variables[moves$column[differs]])
  found <- span_stored_rival(found, model, fit, query, level)
  if (query$ratio) found <- map_interval(found, exp)
  if (query$ratio) readings <- lapply(readings, exp)
  without_unknowable(c(found[interval_columns], readings, list(note = note)), fit, moves$column)
}

# Behind noisy sensors, no effect is better known than in the readings' own equations. A covariate has no noise, so
# those give its effect.
beside_readings <- function(found, fit, query, level) {
  plain <- model_effects(fit$model, fit, query, level)
  is_covariate <- rep(query$moves$column > length(fit$model$variables), each = query$steps * nrow(query$outcomes))
  margin <- (plain$conf_high - plain$conf_low) / 2
  found$std_error <- pmax(found$std_error, plain$std_error)
  found$conf_low <- pmin(found$conf_low, found$estimate - margin)
  found$conf_high <- pmax(found$conf_high, found$estimate + margin)
  Map(function(true, read) ifelse(is_covariate, read, true), found, plain)
}

check_not_negative <- function(fit, variables) {
  lowest <- apply(fit$data$values[, variables, drop = FALSE], 2, min, na.rm = TRUE)
  if (any(lowest < 0)) {
    abort(
      "argument", "A ratio needs values from 0, unlike {.field {fit$model$variables[variables][lowest < 0]}}.",
      i = "Name other variables in {.arg to}."
    )
  }
}

model_effects <- function(model, fit, query, level) {
  request <- c(query, list(free = free_pairs(fit), windows = mean(model$df)))
  df <- model$df[query$outcomes$variable]
  if (!is_linear(model) || query$ratio) {
    check_units(model)
    request[c("series", "courses", "residuals")] <- list(fit$data, model$drivers$courses, model_residuals(fit))
    df <- pmin(df, core$effect_batches)
  }
  found <- do.call(run_system, c(list("effects", model), request))
  times <- rep(query$moves$times, each = query$steps * length(df))
  std_error <- abs(times) * sqrt(found$variance)
  quantile <- rep(t_quantile(df, level), each = query$steps)
  reading <- function(estimate) t_interval(times * estimate, std_error, quantile)
  readings <- list(if_first = times * found$first, if_last = times * found$last)
  c(span_readings(reading(found$last), reading(found$first)), readings)
}

# A move sets a `column`, which is a variable or a covariate, to `after` in place of `before`, or adds `after` where
# that is NA. Its effect counts `times`.
effect_moves <- function(fit, from, size, ratio) {
  model <- fit$model
  count <- length(model$variables)
  is_scalable <- is_linear(model) && !ratio
  stack_tables(lapply(from, function(column) {
    name <- c(model$variables, model$covariates)[column]
    levels <- if (column <= count) model$families$levels[[column]]
    if (name %in% names(fit$data$levels)) {
      if (!identical(size, 1) && !identical(size, 1L)) {
        abort("argument", "{.arg size} means nothing for a category, such as {.field {name}}.")
      }
      name <- utils::tail(outcomes(fit, column)$name, length(levels) - 1)
      return(data.frame(column, name, before = levels[1], after = levels[-1], times = 1))
    }
    if (identical(size, "sd")) size <- usual_move(fit, column)
    move <- if (length(levels) == 2) c(levels, size / diff(levels)) else c(NA, size, 1)
    if (is_scalable) move <- c(NA, 1, size)
    if (ratio && length(levels) == 2) move <- c(levels, 1)
    list(column = column, name = name, before = move[1], after = move[2], times = move[3])
  }))
}

usual_move <- function(fit, column) {
  covariate <- column - length(fit$model$variables)
  if (covariate > 0) {
    return(stats::sd(fit$data$covariates[, covariate], na.rm = TRUE))
  }
  sqrt(true_model(fit$model)$shocks[column, column])
}

# Positions among the variables that vary.
model_positions <- function(value, fit, name = deparse(substitute(value))) {
  force(name)
  asked <- fit$variables[unique(match_variables(value, fit$variables, name))]
  constant <- setdiff(asked, fit$model$variables)
  if (length(constant)) {
    abort("argument", "{.arg {name}} names {.val {constant}}, which {?is/are} constant, empty or a total of others.")
  }
  match(asked, fit$model$variables)
}

# Covariates follow the variables. The name of a factor stands for all its indicators.
source_positions <- function(from, fit, argument = "from") {
  covariates <- fit$model$covariates
  if (!is.character(from) || !any(from %in% c(covariates, covariate_names(covariates)))) {
    return(model_positions(from, fit, argument))
  }
  unique(unlist(lapply(from, function(name) {
    found <- which(covariates == name | covariate_names(covariates) == name)
    if (length(found)) length(fit$model$variables) + found else model_positions(name, fit, argument)
  })))
}

# The positions of the variables that `value` names, or of the fit's targets for NULL.
asked_targets <- function(fit, value = NULL, name = deparse(substitute(value))) {
  targets <- if (is.null(value)) modelled_targets(fit) else model_positions(value, fit, name)
  if (length(targets) == 0) abort("argument", "There is nothing to explain: none of the {.arg targets} varies.")
  targets
}

effect_ends <- function(fit, from, to, via) {
  via <- if (is.null(via)) integer() else model_positions(via, fit)
  ends <- list(
    from = if (is.null(from)) setdiff(seq_along(fit$model$variables), via) else source_positions(from, fit),
    to = if (is.null(to)) setdiff(asked_targets(fit), via) else model_positions(to, fit)
  )
  if (any(via %in% unlist(ends)) || any(lengths(ends) == 0)) {
    abort("argument", "{.arg via} must name variables other than {.arg from} and {.arg to}.")
  }
  c(ends, list(via = via))
}

describe_effect <- function(query, fit, size, level) {
  paste0(
    if (query$sustained) "Held at " else "Moved once by ",
    if (is.character(size)) "one standard deviation" else format(size),
    if (query$sustained) " above its course",
    if (length(query$via)) paste0(", via ", toString(fit$model$variables[query$via], width = 60)),
    if (query$cumulative) ", summed over the steps", if (query$ratio) ", as a ratio",
    "; ", 100 * level, "% intervals"
  )
}

#' @export
print.cits_effect <- function(x, ...) {
  shown <- x
  if (!any(readings_differ(x))) shown[c("if_first", "if_last")] <- NULL
  print_with_note(shown, ...)
  invisible(x)
}

readings_differ <- function(effects) {
  (20 * abs(effects[["if_first"]] - effects[["if_last"]]) > effects[["std_error"]]) %in% TRUE
}
