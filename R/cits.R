#' Infer a causal graph from time series
#'
#' Finds which variables directly drive which others, within a time step or after a lag. An edge is absent when some
#' set of other observations makes its two ends independent.
#'
#' @section The model:
#' Each variable is regressed on the past of the others, beside a background of its own. The background's parts are
#' random effects, and the causes are fixed effects. A stepwise search finds the causes, with a false discovery rate.
#' That rate is controlled separately for cross edges and self edges, and no p-value depends on `alpha`.
#'
#' An edge is a cause if the dynamics do not change over time, the effects within a step form no cycle, and every
#' common cause is recorded or is in the model. [check_assumptions()] tests what the residuals can show.
#'
#' @section Experiments and outside inputs:
#' Name a treatment, a stimulus or the weather in `covariates`. Nothing in the model acts on a covariate, so it is never
#' searched, and the background takes only what it leaves. [causal_effect()] and [effect_curve()] give its effects.
#'
#' Its weights are free at lags 0 to `tau`, or 0 and 1 without `tau`. A smooth carry-over reaches up to lag 24, and a
#' clear curve is followed up to lag 8. The first 16 covariates have a carry-over, and the first 6 numbers a curve. One
#' that differs only between trials is estimated between them.
#'
#' @section The background:
#' A real series has a life of its own, and any other such series would explain what an equation misses of it. So every
#' equation has these blocks. Each has a variance that is learned from the data, and one that is not needed shrinks to
#' nothing. [summary()] names those that stand out.
#'
#' | `nuisance` | Blocks |
#' |---|---|
#' | `"trend"` | A line and a smooth trend |
#' | `"cycles"` | Means for each period, and their drift; sinusoids; means by time in the trial, or by a shared date |
#' | `"steps"` | Shifts in level |
#' | `"baselines"` | A level for each trial. See [between_subjects()]. |
#' | `"memory"` | A variable's own lags up to 32 and a period back, and its running means |
#'
#' Periods come from the clock (time of day and of week, weekday, day or time of year, in local time) and from
#' `periods`. Without either, one is sought in the data. A source is taken net of its own means by period, unless they
#' fix it, as they do a timer.
#'
#' Each equation also weighs its rows by its own changing spread. A gross outlier counts less, unless the next row or
#' another variable confirms it. Where weights differ between trials of unequal length, the rows of long trials count
#' less, so that the fit is about the mean trial.
#'
#' @section Lags and shapes:
#' A source may act by a lag, a change, a fading sum of lags or its shock. With `test = "auto"` it may also act by a
#' curve, a product with another, or on the target's spread. A pair's one test joins all these by their prior shares.
#' Without `tau`, up to 10 lags are searched, with shares that fade, and so are single long delays up to 1,000.
#'
#' @section Edges within a step:
#' Two variables whose shocks go together have an open link, printed as `--`: either may act on the other, or they may
#' share a cause. Effects span the readings, and `order`, `required` or `forbidden` says which holds. A lagged edge that
#' one direction would explain away is listed in `fit$doubts`.
#'
#' `concurrent = "directed"` learns an order from the lagged parents and the shape of the shocks, and then fits as if
#' it had been given, so with no driver unless `hidden` asks. It does well on simulations.
#' On real recordings, 11 of 25 arrows whose direction is known pointed the wrong way, so state the order where you can.
#'
#' @section Hidden drivers:
#' From four variables on, a fit looks for unrecorded common causes where the residuals move together. It keeps one only
#' if it clearly beats the edges and links that would stand in for it. See [hidden_drivers()].
#'
#' Series of sparse counts that share a drive, such as spikes, are tested by their coincidences net of that
#' drive, and the print says so. Such a fit finds no same-step edges. `hidden = 0` turns this off.
#'
#' @section Shocks as causes:
#' A variable may follow the surprise in its source, and not its value, as prices follow news. The effect then does not
#' pass on what the source inherited. A fit reads each source in the way that fits better, and `print()` marks
#' the first way with `(shock)`.
#'
#' @section Sensor noise:
#' Noise on a slow cause makes its effects predict it, and shrinks its weights. So a linked group of up to six variables
#' is also fitted as true values plus white noise, by a Kalman filter. Where that fits better, its edges, weights,
#' effects and interventions are those between the true values, and `print()` gives each sensor's share of noise.
#' Residuals and draws remain those of the readings. It is offered to linear groups without a hidden driver or a
#' same-step edge, and not without `"memory"` in `nuisance`.
#'
#' @section The exhaustive search:
#' `search = "exhaustive"` is Algorithm 2 of the paper: disjoint windows of `2 * tau + 1` steps, and the plain test,
#' unadjusted, on every subset of a window's other nodes. It has no same-step edges, hidden drivers or background.
#' With `p` variables an edge costs `2^(p * (2 * tau + 1) - 2)` tests.
#'
#' @section Limits:
#' The stepwise search takes up to 100 million candidates (variables squared times lags) and 250 parents per variable.
#' HSIC takes up to 100 million values, or 2,000 windows with a threshold.
#'
#' The exhaustive search takes windows of up to 30 nodes with Fisher's z: 10 variables at `tau = 1`, or 6 at
#' `tau = 2`. The other tests take 18 nodes, your own 15, and HSIC with a threshold 12.
#'
#' @param x (data frame, matrix, `ts`, list or array) The series, one column per variable. See
#'   [cits_input].
#' @param tau (integer or `NULL`) The longest lag of an edge: every lag up to it is searched. `NULL` favours the
#'   short lags, and the fit's `tau` is then that of its deepest edge. The exhaustive search, a `threshold` and your own
#'   test take the lags of [select_tau()].
#' @param test (string or function) `"auto"` tests all shapes in the mixed model, and `"fisher_z"` its straight ones.
#'   `"hsic"` for any effect, `"g2"` for categories, or your own `function(x, y, z)` is applied beside the background.
#'   See [ci_test()]. With `threshold` or the exhaustive search, `"auto"` means Fisher's z.
#' @param alpha (number) The false discovery rate, or the level of each test where nothing is
#'   adjusted.
#' @param search (string) `"stepwise"` or `"exhaustive"`.
#' @param adjust (string) How the stepwise search adjusts p-values: `"BH"`, `"BY"`, `"holm"`,
#'   `"hochberg"`, `"bonferroni"` or `"none"`, as in [stats::p.adjust()]. Those adjust each lag's own test. `"local"`
#'   applies `"BH"` to the pairs and then to their further lags, less the cross edges that fail Bonferroni's rule and
#'   have a local false discovery rate above `7 * alpha`.
#' @param covariates (character, data frame, matrix or `NULL`) Outside influences, as column names
#'   or values. Every equation holds them, and they are not nodes.
#' @param targets (character, integer or `NULL`) Find the parents of these variables only.
#' @param forbidden,required (data frame, character matrix or `NULL`) Edges to rule out or to keep,
#'   in columns `from`, `to` and optionally `lag`, which may be 0. Without a lag, an edge is forbidden at every lag,
#'   or required at its strongest from 1 on. In `forbidden`, an end that is `NA` means every other variable. The
#'   lagged source of a forbidden edge can still be conditioned on.
#' @param threshold (number or `NULL`) Keep an edge when its absolute statistic exceeds this, in
#'   place of `alpha` and `adjust`. Fisher's statistic is `sqrt(N - k - 3) * atanh(r)`. With
#'   `test = "hsic"` the statistic becomes [hsic_statistic()], as in the paper's equation 9: it is slow,
#'   uncalibrated and without p-values.
#' @param threads (integer or `NULL`) `NULL` uses [parallelly::availableCores()], or `OMP_NUM_THREADS` if that is
#'   less. The result does not depend on it. `options(cits.progress = FALSE)` hides the progress bars.
#' @param concurrent (logical or string) `TRUE` looks for open links within a time step, at lag 0, and `"directed"` also
#'   learns their directions.
#' @param hidden (integer or `NULL`) The number of hidden drivers, from 0 to 8. `NULL` chooses it.
#' @param nuisance (character) The parts of the background: `"auto"` for all, or some of `"trend"`, `"cycles"`,
#'   `"steps"`, `"baselines"` and `"memory"`. `"none"` has no row weights either.
#' @param order (character, list or `NULL`) Who can act on whom within a step: variables, or a list of tiers of them,
#'   causes first. Dependence between two tiers is then an edge, as in a recursive VAR, and no driver is fitted unless
#'   `hidden` asks. Variables that it leaves out are free.
#' @param family (character or `NULL`) The likelihood of the weights: `"normal"`, `"count"` for a negative binomial with
#'   a log link, or `"category"` for logits. Give one for all variables, or some by name. The others are chosen from
#'   their values: see [cits_model].
#' @param periods (numeric or `NULL`) Up to three lengths of cycles, in rows, beside those of the clock.
#' @param shrink (logical) `FALSE` gives every candidate a free weight, as a line, at the lags of [select_tau()] unless
#'   `tau` is given. It adds no driver and no link unless `hidden` or `family` asks. With `nuisance = "none"` that is
#'   least squares, or the family's likelihood, with robust errors. An equation may have up to 1,000 terms.
#' @inheritParams cits_input
#' @return A [cits_graph], which keeps its model and all of its data. `as.data.frame()` gives a row per edge:
#'
#'   | Column | Holds |
#'   |---|---|
#'   | `from`, `to`, `lag` | The source, the target, and the steps between them |
#'   | `weight`, `std_error` | The source's coefficient in the target's equation, shrunk: see [cits_model] |
#'   | `standardised` | The weight in standard deviations of the two variables |
#'   | `statistic`, `p_value`, `p_adjusted` | The test, given the rest of that equation |
#'   | `directed` | `FALSE` in both of an open link's two mirrored rows |
#' @seealso [causal_effect()], [predict.cits_graph()], [cits_model], [separating_set()], `vignette("cits")`
#' @references Biswas, R., Sripada, S. and Mukherjee, S. (2023). Inferring causality from time
#'   series data based on structural causal model and its application to neural connectomics.
#'   \doi{10.48550/arXiv.2312.09604}
#' @examples
#' catchment <- read.csv(system.file("extdata", "catchment.csv", package = "cits"))
#' fit <- cits(catchment)
#' fit
#' separating_set(fit, "rain", "lake", lag = 2)
#'
#' cits(catchment, tau = 2, test = "hsic")
#' cits(catchment, tau = 2, concurrent = FALSE, hidden = 0, nuisance = "none")
#' cits(catchment[1:5], tau = 1, search = "exhaustive")
#' @export
cits <- function(x, tau = NULL, test = "auto", alpha = 0.05, search = "stepwise", adjust = "local",
                 time = NULL, trial = NULL, covariates = NULL, targets = NULL, forbidden = NULL,
                 required = NULL, threshold = NULL, threads = NULL, concurrent = TRUE, hidden = NULL,
                 nuisance = "auto", variables = NULL, step = NULL, missing = NULL, order = NULL, family = NULL,
                 names_from = NULL, periods = NULL, shrink = TRUE) {
  plan <- plan_fit(
    x, tau, test, alpha, search, adjust, time, trial, covariates, targets, forbidden, required, threshold, threads,
    concurrent, hidden, nuisance, variables, step, missing, order, family, names_from, periods, shrink
  )
  fit_series(plan$series, plan)
}

# Everything that a fit needs, checked. The functions that fit many graphs pass their `...` here.
plan_fit <- function() {
  settings <- search_settings(test, alpha, search, adjust, threshold, concurrent, hidden, nuisance, periods, shrink)
  plan <- list(settings = settings, threads = threads)
  if (!is.null(tau)) tau <- check_count(tau)
  threads <- thread_count(threads)
  series <- as_series(
    x, time, trial, covariates, threads,
    symbols = test_table[[settings$test, "symbols"]], by = by, variables = variables, step = step, missing = missing,
    names_from = names_from
  )
  if (joins_groups) series <- across_groups(series)
  plan$targets <- target_positions(targets, series$variables)
  plan$rules <- read_rules(forbidden, required, series$variables, order, settings)
  plan$settings$family <- read_family(family, series)
  if (!is.null(tau)) check_enough_rows(series, tau)
  plan$series <- series
  with_lags(plan, tau)
}
formals(plan_fit) <- c(formals(cits), list(by = NULL, joins_groups = FALSE))

# A plan with a fit's lags, periods and order, for parts of its data, which may be too broken up to show them.
plan_like <- function(plan, fit) {
  plan$lags <- tried_lags(fit)
  plan$settings$periods <- fit$model$periods
  plan$rules <- fit$rules
  plan
}

fit_series <- function(series, plan) {
  settings <- plan$settings
  found <- search_series(series, plan)
  warn_about_search(found, series, plan$targets)
  windows <- found$windows %||% found$model$windows[which(series$usable) %in% plan$targets]
  tau <- if (isTRUE(settings$lags_fade)) max(1L, found$edges$lag) else max(found$candidates$lags)
  graph <- new_graph(
    "CITS", series$variables, tau, found$edges,
    settings = stored_settings(settings), candidates = found$candidates, separation = found$separation,
    sample = describe_sample(series, windows), tests = found$tests, rules = found$rules,
    model = new_model(found, series, settings$periods), data = stored_series(series)
  )
  if (settings$search == "stepwise") graph$doubts <- doubtful_edges(graph$edges, found, graph$model$variables)
  graph$by_shock <- shock_edges(graph)
  graph$doubts <- rbind(graph$doubts, limit_doubts(graph$edges, series$limits))
  graph
}

shock_edges <- function(graph) {
  edges <- graph$edges
  if (any(graph$model$terms$kind == "shock")) {
    rows <- which(graph$model$terms$kind[edge_terms(graph$model, edges$from, edges$to, edges$lag)] == "shock")
    rows <- rows[!edges$to[rows] %in% unlist(graph$model$sensor_groups)]
    if (length(rows)) take_rows(edges[c("from", "to", "lag")], rows)
  }
}

target_positions <- function(targets, variables) {
  if (is.null(targets)) seq_along(variables) else sort(unique(match_variables(targets, variables)))
}

describe_sample <- function(series, windows) {
  list(
    rows = length(series$age), trials = max(series$trial), segments = sum(series$age == 0L),
    windows = windows, covariates = colnames(series$covariates), notes = series$notes
  )
}

warn_about_search <- function(found, series, targets) {
  names <- series$variables[series$usable]
  is_target <- which(series$usable) %in% targets
  collinear <- names[found$collinear]
  determined <- setdiff(names[found$model$determined & is_target], collinear)
  full <- names[found$model$full & is_target]
  unexplained <- setdiff(collinear, unlist(series$identities))
  if (length(unexplained)) {
    warn(
      "collinear", "Columns {.field {unexplained}} are duplicated or collinear.",
      i = "The data cannot tell their effects apart. Consider leaving one out."
    )
  }
  if (length(determined)) {
    sources <- series$variables[sort(unique(found$edges$from[series$variables[found$edges$to] %in% determined]))]
    warn(
      "collinear", "{.field {determined}} {?is an exact function/are exact functions} of
                    the past of {.field {sources}}.",
      i = "The effects of a lagged copy cannot be told from those of its source."
    )
  }
  if (length(full)) warn("limit", "The search ran out of room for parents of {.field {full}}.")
  if (!length(c(collinear, determined))) {
    warn_untestable(length(untestable_cells(found$candidates, series$usable)))
  }
}

warn_untestable <- function(count) {
  if (count > 0) {
    warn(
      "untestable", "{count} candidate edge{?s} could not be tested: too few complete windows, or
                     collinear columns.",
      i = "{.code as.data.frame(fit, all = TRUE)} marks them as untestable."
    )
  }
}
