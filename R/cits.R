#' Infer a causal graph from time series
#'
#' Finds which variables directly drive which others, within a time step or after a lag. An edge is absent when some
#' set of other observations makes its two ends independent.
#'
#' @section The model:
#' Each variable is a function of its own past, its parents, the covariates, nuisance terms, hidden drivers and a
#' shock. The default search grows and prunes each such equation, then tests every candidate edge given it. A pair is
#' tested over all its lags first, which finds an effect that is weak at each. The tests
#' allow for heavy tails, unequal variances and persistent series. The false discovery rate is controlled separately
#' for cross edges and self edges, and no p-value depends on `alpha`. [summary()] lists the terms that the data needed.
#'
#' An edge is a cause if the dynamics do not change over time, the effects within a step form no cycle, and every
#' common cause is recorded or is in the model. [check_assumptions()] tests what the residuals can show.
#'
#' @section The choice of test:
#' `"auto"` fits by Fisher's z, and screens the residuals for curves, products of two sources and effects on the spread.
#' It changes to HSIC on clear evidence, which linear data gives about 1% of the time, or where there are unordered
#' categories. `fit$settings$test` is the test that was used.
#'
#' On large data the screen reads the first rows only, and HSIC may search only the targets with evidence. Above 20
#' million values there is no screen. With `threshold` or the exhaustive search, `"auto"` means Fisher's z.
#'
#' @section Edges within a step:
#' Two variables that move together within a step have three readings: either acts on the other, or their shocks
#' merely correlate. An arrow is drawn where it beats both other readings, by the ends' lagged parents, a collider,
#' shocks that are not normal or the other arrows. Otherwise it is an open link, printed as `--`. Effects then span the
#' readings, and `order` says which one holds.
#'
#' @section Hidden drivers:
#' From four variables on, a fit adds unrecorded common causes where they clearly beat both the edges and a full model
#' with freely correlated shocks. See [hidden_drivers()]. In a draw the graph keeps the edges, `print()` and
#' `fit$doubts` name those that a driver would remove, and the intervals of effects span both readings.
#'
#' Series of sparse counts that share a drive, such as spikes, are tested by their coincidences net of that
#' drive, and the print says so. Such a fit finds no same-step edges. `hidden = 0` turns this off.
#'
#' @section Shocks as causes:
#' A variable may follow the surprise in its source, and not its value, as prices follow news. The effect then does not
#' pass on what the source inherited. The linear test reads each source in the way that fits better, and `print()` marks
#' the first way with `(shock)`.
#'
#' @section Sensor noise:
#' Noise on a slow cause makes its effects predict it, and shrinks its weights. So a linked group of up to six variables
#' is also fitted as true values plus white noise, by a Kalman filter. Where that fits better, its edges, weights and
#' [causal_effect()] are those between the true values, and `print()` gives each sensor's share of noise. Residuals,
#' forecasts and draws remain those of the readings. It is offered to linear fits of all targets without covariates,
#' required edges, drivers, row weights or absorbed means, and not without `"memory"` in `nuisance`.
#'
#' @section Row weights:
#' A gross outlier counts less, and so do the rows that read it at a lag. Where all shocks share a changing spread, calm
#' rows count more. Where weights differ between trials of unequal length, the rows of long trials count less, so that
#' the fit is about the mean trial. [summary()] lists all three.
#'
#' @section Nuisance terms:
#' A term enters only where the data shows it. Trends, sinusoids, steps and memory compete with the parents, so a cause
#' that itself follows a trend or a cycle can still be found.
#'
#' | Kind | Terms |
#' |---|---|
#' | `"trend"` | A polynomial in time, up to a cubic |
#' | `"cycles"` | Sinusoids; means by calendar season, by time in the trial, or by a date that trials share |
#' | `"steps"` | Shifts in level |
#' | `"baselines"` | A level for each trial, as a random effect. See [between_subjects()]. |
#' | `"memory"` | A variable's own lags beyond `tau`, up to 32, and its running mean |
#'
#' @section The exhaustive search:
#' `search = "exhaustive"` is Algorithm 2 of the paper: disjoint windows of `2 * tau + 1` steps, and the plain test,
#' unadjusted, on every subset of a window's other nodes. It has no same-step edges, hidden drivers or nuisance terms.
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
#' @param tau (integer or `NULL`) The longest lag of an edge: every lag up to it is searched. `NULL` leaves the lags to
#'   [select_tau()], which also finds single long delays, and skips the lags between them.
#' @param test (string or function) The conditional independence test: `"fisher_z"` for linear effects,
#'   `"hsic"` for any effect, `"g2"` for categories, or your own `function(x, y, z)`. See [ci_test()]. `"auto"` lets
#'   [cits()] choose between the first two.
#' @param alpha (number) The false discovery rate, or the level of each test where nothing is
#'   adjusted.
#' @param search (string) `"stepwise"` or `"exhaustive"`.
#' @param adjust (string) How the stepwise search adjusts p-values: `"BH"`, `"BY"`, `"holm"`,
#'   `"hochberg"`, `"bonferroni"` or `"none"`, as in [stats::p.adjust()]. Those adjust each lag's own test. `"local"`
#'   applies `"BH"` to the pairs and then to their further lags, less the cross edges that fail Bonferroni's rule and
#'   have a local false discovery rate above `7 * alpha`.
#' @param covariates (character, data frame, matrix or `NULL`) Outside influences, as column names
#'   or values. Every test is conditioned on them at lags 0 to `tau`. They are not nodes.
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
#' @param concurrent (logical) Look for edges within a time step, at lag 0.
#' @param hidden (integer or `NULL`) The number of hidden drivers, from 0 to 8. `NULL` chooses it.
#' @param nuisance (character) The kinds of nuisance term on offer: `"auto"` for all, `"none"`, or some of `"trend"`,
#'   `"cycles"`, `"steps"`, `"baselines"` and `"memory"`.
#' @param order (character, list or `NULL`) Who can act on whom within a step: variables, or a list of tiers of them,
#'   causes first. Dependence between two tiers is then an edge, as in a recursive VAR, and no driver is fitted unless
#'   `hidden` asks. Variables that it leaves out are free.
#' @param family (character or `NULL`) The likelihood of the weights: `"normal"`, `"count"` for a negative binomial with
#'   a log link, or `"category"` for logits. Give one for all variables, or some by name. The others are chosen from
#'   their values: see [cits_model].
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
                 names_from = NULL) {
  plan <- plan_fit(
    x, tau, test, alpha, search, adjust, time, trial, covariates, targets, forbidden, required, threshold, threads,
    concurrent, hidden, nuisance, variables, step, missing, order, family, names_from,
    keeps_search = TRUE
  )
  fit_series(plan$series, plan, plan$found)
}

# Everything that a fit needs, checked. The functions that fit many graphs pass their `...` here.
plan_fit <- function() {
  settings <- search_settings(test, alpha, search, adjust, threshold, concurrent, hidden, nuisance)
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
  if (is.null(tau)) with_chosen_lags(plan, keeps_search) else replace(plan, "lags", list(seq_len(tau)))
}
formals(plan_fit) <- c(formals(cits), list(by = NULL, joins_groups = FALSE, keeps_search = FALSE))

# `found` is the search, where the choice of lags has run it already.
fit_series <- function(series, plan, found = NULL) {
  settings <- plan$settings
  tau <- max(plan$lags)
  check_enough_rows(series, tau)
  found <- found %||% run_search(
    series, plan$lags, settings, plan$targets, plan$rules, thread_count(plan$threads),
    earlier = decisions_for(plan$earlier, series)
  )
  warn_about_search(found, series, plan$targets)
  settings$asked <- settings$test
  settings$test <- found[["test"]] %||% settings$test
  # The choice keeps to a budget on very large data.
  if (isTRUE(found$screened_rows > 0 && found$screened_rows < length(series$age))) {
    settings$screened_rows <- found$screened_rows
  }
  if (length(found$tested) %in% seq_len(max(sum(series$usable[plan$targets]) - 1, 0))) {
    settings$tested <- series$variables[series$usable][sort(found$tested)]
  }
  windows <- found$windows %||% found$model$windows[which(series$usable) %in% plan$targets]
  graph <- new_graph(
    "CITS", series$variables, tau, found$edges,
    settings = stored_settings(settings), candidates = found$candidates, separation = found$separation,
    sample = describe_sample(series, windows), tests = found$tests, rules = plan$rules,
    model = new_model(found, series), data = stored_series(series)
  )
  if (settings$search == "stepwise") graph$doubts <- doubtful_edges(graph$edges, found, graph$model$variables)
  graph$by_shock <- shock_edges(graph)
  graph <- with_sensor_noise(graph, thread_count(plan$threads), plan$noisy)
  graph$doubts <- rbind(graph$doubts, limit_doubts(graph$edges, series$limits))
  graph
}

shock_edges <- function(graph) {
  edges <- graph$edges
  if (any(graph$model$terms$kind == "shock")) {
    rows <- which(graph$model$terms$kind[edge_terms(graph$model, edges$from, edges$to, edges$lag)] == "shock")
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
