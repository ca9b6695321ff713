#' Resample a fit
#'
#' Repeats the whole search on resampled data, to show how stable each edge is, and gives the weights intervals.
#'
#' A resample has two thirds of the data, and no row twice, so its tests keep their error rates. With 10 or more trials,
#' whole trials are drawn. Otherwise the draws are blocks of consecutive rows, and no window crosses a gap between them.
#' Every resample keeps the fit's lags, its periods, its order within a step and its number of hidden drivers.
#'
#' An interval is the weight plus or minus a t quantile times the jackknife's standard error from its resampled values,
#' each given the parents that its resample chose. An edge that barely passes in the fit comes back in under half of the
#' resamples. The fits run on whatever [future::plan()] is set, and after [set.seed()] the result is the same on any.
#'
#' @param x (`cits_graph`, data frame, matrix, `ts`, list or array) A result of [cits()], or the series to give it. For
#'   `plot()`, a result.
#' @param reps (integer) How many data sets to draw, from 2 to 100,000.
#' @param block (integer or `NULL`) A block's rows. `NULL` means twice the square root of the rows, and at least
#'   `10 * tau`. Giving it draws blocks even where there are trials.
#' @param level (number) The intervals' coverage.
#' @param ... Passed to [cits()], or for a fit to [update()][update.cits_graph].
#' @param object (`cits_bootstrap`) A result.
#' @param edges (integer) The most edges to plot.
#' @return A list of class `cits_bootstrap` with the `fit` to the data and `edges`, which `as.data.frame()` gives too.
#'   That has a row per edge of any fit: its `frequency`, and whether it is `in_fit`. An edge of the fit has its
#'   `weight` there, between `lower` and `upper`. Any other has its mean weight where found.
#' @seealso [consensus_graph()]
#' @examples
#' resampled <- cits_bootstrap(cits(simulate_series("linear_2"), tau = 1), reps = 50)
#' resampled
#' plot(resampled)
#' @export
cits_bootstrap <- function(x, reps = 200, ..., block = NULL, level = 0.95) {
  check_count(reps, 2, most_fits)
  level <- check_level(level)
  is_fit <- inherits(x, "cits_graph")
  if (is_fit) x <- check_model(x)
  plan <- if (is_fit) plan_refit(x, list(...)) else plan_fit(x, ...)
  series <- plan$series
  fit <- if (is_fit && ...length() == 0) x else fit_series(series, plan)
  scheme <- resampling_scheme(series, fit$tau, block)
  plan <- plan_like(plan, fit)
  plan$settings$hidden <- length(driver_names(fit))
  plan$edges <- fit$edges
  plan$settings$noisy <- as.character(names(fit$model$sensor_noise))
  draws <- replicate(reps, scheme$draw(), simplify = FALSE)
  results <- map_jobs(draws, fit_resample, plan[names(plan) != "series"], label = "Resampling", load = scheme$load)
  names(results) <- paste("resample", seq_len(reps))
  failures <- report_parts(results)
  if (length(failures) == reps - 1) abort("groups", "Only one resample could be fitted.", x = "{failures[[1]]}")
  results <- results[!names(results) %in% names(failures)]

  found <- edge_frequencies(stack_tables(c(list(fit$edges), lapply(results, `[[`, "edges"))), fit$variables, 1)
  found$in_fit <- seq_len(nrow(found)) <= nrow(fit$edges)
  found$frequency <- (found$frequency - found$in_fit) / length(results)
  found$weight[found$in_fit] <- fit$edges$weight
  weights <- matrix(unlist(lapply(results, `[[`, "weight")), nrow(fit$edges))
  spread <- apply(weights, 1, stats::sd, na.rm = TRUE) * scheme$scale
  margin <- c(stats::qt((1 + level) / 2, min(scheme$units, length(results)) - 1) * spread, rep(NA, sum(!found$in_fit)))
  found[c("lower", "upper")] <- list(found$weight - margin, found$weight + margin)
  edges <- sort_edges(found[c("from", "to", "lag", "frequency", "in_fit", "weight", "lower", "upper")], fit$variables)
  structure(
    list(fit = fit, edges = edges, reps = length(results), level = level, scheme = scheme$name),
    class = "cits_bootstrap"
  )
}

# Fewer trials give too few different resamples.
least_drawn_trials <- 10

# A row that came twice would count as fresh evidence, and flood its resample with chance edges. So a resample has each
# row once, and about as many rows as a draw with replacement would reach.
drawn_share <- 2 / 3

# `kept` of the `units` are drawn, and blocks start at a random row. `scale` is that of the delete-d jackknife.
resampling_scheme <- function(series, tau, block) {
  rows <- length(series$age)
  units <- series$trial[rows]
  by_trial <- is.null(block) && units >= least_drawn_trials
  if (!by_trial) {
    block <- if (is.null(block)) min(max(round(2 * sqrt(rows)), 10 * tau), rows %/% 4) else check_count(block)
    if (block <= tau || block > rows / 2) abort_argument("block", paste("above tau and at most", rows %/% 2), block)
    units <- round(rows / block)
  }
  kept <- round(drawn_share * units)
  # A block loses its first windows where the one before it is left out.
  share <- kept / units * (1 - if (by_trial) 0 else (1 - kept / units) * tau / block)
  list(
    name = if (by_trial) "trials" else paste("blocks of", block, "rows"), units = units,
    scale = sqrt(share / (1 - share)),
    draw = function() list(units = sample.int(units, kept), start = sample.int(rows, 1)),
    load = function(draw) {
      unit <- if (by_trial) series$trial else floor((seq_len(rows) - draw$start) %% rows / rows * units) + 1
      subset_series(series, which(unit %in% draw$units), keeps_clock = TRUE)
    }
  )
}

# Its warnings are dropped: the fit to the data has given those that matter.
fit_resample <- function(series, plan) {
  result <- fit_part(series, plan)
  if (!is.null(result$failure)) {
    return(result)
  }
  graph <- result$graph
  cells <- candidate_cells(graph, plan$edges$from, plan$edges$to, plan$edges$lag)
  list(edges = graph$edges, weight = graph$candidates$estimate[cells])
}

#' @export
as.data.frame.cits_bootstrap <- function(x, ...) x$edges

#' @export
print.cits_bootstrap <- function(x, ...) {
  cat(counted(x$reps, "resample"), " of ", x$scheme, ", with ", 100 * x$level, "% intervals\n\n", sep = "")
  edges <- x$edges[x$edges$in_fit | x$edges$frequency >= 0.5, ]
  print(utils::head(edges[order(edges$from == edges$to, -edges$frequency), ], 20), row.names = FALSE, digits = 3)
  if (nrow(edges) > 20) cat("... and", nrow(edges) - 20, "more: see as.data.frame()\n")
  invisible(x)
}
