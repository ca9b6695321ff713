#' Graphs that switch between regimes
#'
#' Fits one graph per regime, where the regimes follow a hidden Markov chain or your own labels.
#'
#' Any candidate's weight may switch, edge or not, and so may a variable's level and its spread, as in calm and
#' turbulent spells. The criterion chooses which do, and how many regimes there are. Regimes must come in spells, so
#' heavy tails alone make none. Each regime's graph is then a [cits()] fit with the regime's chances as row weights.
#' Lagged weights that do not switch are shared: they have one estimate and one test, from all regimes. [update()] of a
#' regime's graph keeps them so.
#'
#' @section Limits:
#' The choice goes up to 6 regimes, and you can ask for or label 12. There can be 64 switches. Regimes must last: those
#' that change every few rows look like noise, and a level that switches a little like a long memory. Either can be
#' labelled. `tau = NULL` is settled on all rows, where effects of opposite signs cancel, so give `tau` if you expect a
#' longer lag. The chain is fitted to linear equations, also for counts. Same-step weights, and those of a target with
#' curves, a link or sensor noise, are estimated per regime. Tests and intervals take the chances as known, so
#' [edge_differences()] overstates its evidence for a weight by which the regimes were found.
#'
#' @inheritParams cits
#' @param regimes (integer, character, vector or `NULL`) `NULL` chooses the number of hidden regimes, and a number sets
#'   it. Column names, or one value per row, give known regimes, such as seasons. In `regime_probabilities()`, a result
#'   of `cits_regimes()`.
#' @param ... Passed to [cits()], such as `tau`, `time` or `trial`. Each trial starts the chain anew.
#' @return
#' * `cits_regimes()`: a [graph_set()] with a graph per regime. Hidden regimes are numbered from the commonest on. Each
#'   graph's `regime` has its `chance` per row, its row of the `transition` matrix, and the `kind` of each `switch`:
#'   a weight, a level or a spread. A graph's residuals cover the rows of its regime.
#' * `regime_probabilities()`: a matrix with a row per row of the data and a column per regime, given all the data.
#' @seealso [change_points()] for changes that last, `vignette("changes")`
#' @examples
#' set.seed(1)
#' wind <- rep(c(1, -1, 1, -1, 1, -1), c(150, 80, 120, 100, 90, 60))
#' coast <- rnorm(600)
#' inland <- 0.8 * wind * c(0, head(coast, -1)) + rnorm(600)
#' regimes <- cits_regimes(data.frame(coast, inland), tau = 1)
#' regimes
#' plot(regimes)
#' plot(regime_probabilities(regimes)[, 1], type = "l")
#' cits_regimes(data.frame(coast, inland), ifelse(wind > 0, "onshore", "offshore"), tau = 1)
#' @export
cits_regimes <- function(x, regimes = NULL, ...) {
  is_labelled <- !is.null(regimes) && !(is.numeric(regimes) && length(regimes) == 1)
  if (!is_labelled && !is.null(regimes)) regimes <- check_count(regimes, 1, core$most_regimes)
  plan <- plan_fit(x, ..., by = if (is_labelled) regimes, joins_groups = is_labelled)
  if (plan$settings$search != "stepwise") abort("argument", "Regimes need {.code search = \"stepwise\"}.")
  series <- plan$series
  labels <- if (is_labelled) droplevels(series$group)
  if (nlevels(labels) > core$most_regimes) {
    abort("limit", "That is {nlevels(labels)} regimes. The limit is {core$most_regimes}.", i = "Use {.fn cits_by}.")
  }
  pooled <- fit_series(series, plan)
  check_units(pooled$model)
  found <- find_regimes(pooled, if (is_labelled) nlevels(labels) else regimes, labels, thread_count(plan$threads))
  fitted <- if (ncol(found$chances) == 1) {
    list(graphs = as_regimes(stats::setNames(list(pooled), colnames(found$chances)), found, series))
  } else {
    fit_each_regime(series, plan_like(plan, pooled), found)
  }
  graphs <- fitted$graphs
  groups <- if (is_labelled) take_rows(series$group_table, match(names(graphs), levels(series$group)))
  structure(graphs, failures = fitted$failures, groups = groups, class = c("cits_regimes", "cits_graph_set"))
}

# A row with a smaller chance is no window of that regime, and so does not count towards its sample's size.
least_chance <- 0.05

# A change of group ends a segment, but a regime's first rows follow the rows before them.
across_groups <- function(series) {
  is_empty <- series$age < 0
  series$age <- replace(segment_ages(series, c(FALSE, utils::head(is_empty, -1))), is_empty, -1L)
  series
}

# The `chances` as [row, regime], the `transition` matrix, and the weights that are `switches`.
find_regimes <- function(pooled, count, labels, threads) {
  model <- pooled$model
  scan <- residual_scan(pooled, modelled_targets(pooled), pooled$candidates$lags, pooled$rules, for_regimes = TRUE)
  if (length(scan$targets) == 0) {
    abort("rows", "No target can show regimes.", i = "A target needs {least_residuals} residuals that vary.")
  }
  scan <- without_shared_shocks(scan, pooled)
  check_output_size(as.double(length(pooled$data$age)), length(scan$from), i = "Use fewer variables or lags.")
  # Without a floor, a regime could hold just the rows in which a count is 0.
  noise <- colMeans(scan$residuals^2, na.rm = TRUE)
  is_normal <- model$families$family[scan$targets] == "normal"
  least <- ifelse(is_normal, 1e-8 * noise, pmin(noise, 1 / 4))
  found <- run_core("regimes", threads = threads, arguments = c(scan, list(
    starts = c(TRUE, diff(pooled$data$trial) != 0), least_variance = least, is_normal = is_normal,
    present = match(scan$targets, scan$from), regimes = count %||% 0L, labels = if (!is.null(labels)) as.integer(labels)
  )))
  sorted <- if (is.null(labels)) order(-colSums(found$chances)) else seq_len(count)
  names <- levels(labels) %||% paste("regime", seq_along(sorted))
  switches <- list2DF(scanned_ends(scan, model, found$target, found$candidate))
  switches$kind <- change_kind(found$candidate)
  list(
    chances = `colnames<-`(found$chances[, sorted, drop = FALSE], names),
    transition = `dimnames<-`(found$transition[sorted, sorted, drop = FALSE], list(names, names)),
    switches = take_rows(switches, order(found$target, found$candidate)), scanned = model$variables[scan$targets]
  )
}

# An open link is in no equation, and a regime would gain by holding it. Levels that switch together also pass for a
# link, so the reading for those keeps its shocks whole, and is let off what the link gains.
without_shared_shocks <- function(scan, fit) {
  if (all(fit$edges$directed)) {
    return(scan)
  }
  whole <- scan$residuals
  scan$residuals <- beyond_open_links(model_residuals(fit), fit$model, fit$edges)[, scan$targets, drop = FALSE]
  ratio <- colMeans(whole^2, na.rm = TRUE) / colMeans(scan$residuals^2, na.rm = TRUE)
  gain <- colSums(!is.na(scan$residuals)) * log(ratio)
  bare <- scan$readings$without_trend
  scan$readings$without_trend$price <- bare$price - gain[bare$targets]
  scan
}

# The `graphs` and the `failures`.
fit_each_regime <- function(series, plan, found) {
  weighted <- function(name) {
    chance <- found$chances[, name]
    is_window <- chance >= least_chance
    series$age[!is_window] <- -1L
    if (any(chance[is_window] < 1)) series$chance <- replace(chance / mean(chance[is_window]), !is_window, 1)
    series
  }
  names <- colnames(found$chances)
  results <- map_jobs(as.list(names), fit_part, plan[names(plan) != "series"], label = "Fitting", load = weighted)
  names(results) <- names
  failures <- report_parts(results)
  graphs <- Filter(length, lapply(results, `[[`, "graph"))
  shares <- prop.table(colSums(found$chances)[names(graphs)])
  if (length(graphs)) graphs <- share_weights(graphs, shares, found$switches, found$scanned, plan)
  list(graphs = as_regimes(graphs, found, series), failures = failures)
}

as_regimes <- function(graphs, found, series) {
  Map(function(graph, name) {
    graph$regime <- list(
      chance = c(as_source_rows(found$chances[, name], series)), transition = found$transition[name, ],
      switch = found$switches, among = c(found, list(name = name, age = series$age))
    )
    graph
  }, graphs, names(graphs))
}

# A regime's shared weights come from all the regimes, so all are fitted again.
refit_regime <- function(among, plan) {
  series <- plan$series
  series$age <- among$age
  series$chance <- NULL
  fitted <- fit_each_regime(series, plan, among[c("chances", "transition", "switches", "scanned")])
  fitted$graphs[[among$name]] %||% abort("rows", "This regime cannot be fitted with these settings.")
}

#' @rdname cits_regimes
#' @export
regime_probabilities <- function(regimes) {
  check_set(regimes, "regimes")
  chances <- lapply(bare_list(regimes), function(graph) graph[["regime"]]$chance)
  if (any(lengths(chances) == 0) || length(unique(lengths(chances))) > 1) {
    abort("argument", "{.arg regimes} must come from one call of {.fn cits_regimes}.")
  }
  do.call(cbind, chances)
}

#' @export
print.cits_regimes <- function(x, ...) {
  NextMethod()
  regimes <- Filter(length, lapply(bare_list(x), `[[`, "regime"))
  if (length(regimes) == 0) {
    return(invisible(x))
  }
  if (length(regimes[[1]]$transition) == 1) {
    cat("\nAll rows are in one regime.\n")
    return(invisible(x))
  }
  share <- vapply(regimes, function(regime) mean(regime$chance, na.rm = TRUE), 0)
  spell <- 1 / (1 - unlist(Map(function(regime, name) regime$transition[name], regimes, names(regimes))))
  switches <- regimes[[1]]$switch
  switches$kind <- switches$kind %||% ifelse(is.na(switches$from), "level", "weight")
  writeLines(c(
    "", sprintf("%s: %.0f%% of the rows, in spells of %.0f", printable(names(regimes)), 100 * share, spell),
    named_line("What switches", change_labels(switches)) %||% "Nothing clearly differs between the regimes."
  ))
  invisible(x)
}
