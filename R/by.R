#' Fit a graph per group or per time window
#'
#' `cits_by()` fits each stimulus, trial or subject on its own. `cits_rolling()` fits successive windows, for series
#' whose dynamics change slowly.
#'
#' The fits run on whatever [future::plan()] is set, with the same result on any. `tau = NULL` is settled once, on all
#' the data. A group that fails is named in a warning and in `attr(, "failures")`, and the others are kept.
#'
#' @inheritParams cits
#' @param by (character, vector or data frame) Each row's group: column names, `"trial"`, a column of the `trials` that
#'   [bin_spikes()] was given, or one value per row.
#' @param width,step (integer) A window's rows, and the rows from one window's start to the next. The limit is
#'   100,000 windows.
#' @param ... Passed to [cits()], such as `tau`, or the `time`, `trial`, `variables` and `missing` of [cits_input].
#' @param time_step (number, string, difftime or `NULL`) What [cits()] calls `step`: it puts the rows on a grid, whose
#'   steps `width` and `step` then count.
#' @param within_trial (logical) Slide over the steps since each trial began, and pool the trials in every window, as
#'   for responses to a stimulus. `start` and `end` then count those steps from 1. Otherwise the trials lie end to end.
#' @return A [graph_set()]: a named list of graphs. Windows that slide end to end store the data once. A
#'   graph's residuals have a row for each row of its group or window, in the order of time.
#' @seealso [group_graph()] and [edge_differences()], which test edges across the groups.
#' @examples
#' series <- rbind(simulate_series("linear_1"), simulate_series("linear_2"))
#' fits <- cits_by(series, rep(c("before", "after"), each = 1000), tau = 1)
#' compare_graphs(fits)
#' plot(fits)
#' plot(cits_rolling(series, width = 250, tau = 1))
#' @export
cits_by <- function(x, by, ...) {
  if (missing(by) || is.null(by)) abort("argument", "{.arg by} must name a column, or give each row's group.")
  plan <- plan_fit(x, ..., by = by)
  series <- plan$series
  fits <- fit_parts(plan, split(seq_along(series$group), series$group, drop = TRUE))
  structure(fits, groups = take_rows(series$group_table, match(names(fits), levels(series$group))))
}

#' @rdname cits_by
#' @export
cits_rolling <- function(x, width, step = max(1, width %/% 2), ..., time_step = NULL, within_trial = FALSE) {
  within_trial <- check_flag(within_trial)
  width <- check_count(width)
  if (is.character(step) || inherits(step, "difftime")) {
    abort("argument", "{.arg step} counts the rows between windows.", i = "For a grid of times, use {.arg time_step}.")
  }
  step <- check_count(step)
  plan <- plan_fit(x, ..., step = time_step)
  series <- plan$series
  rows <- if (within_trial) max(series$time) + 1 else length(series$age)
  if (width > rows) abort_argument("width", paste("at most the", rows, "rows", if (within_trial) "of a trial"), width)
  count <- (rows - width) %/% step + 1
  if (count > most_fits) abort("limit", "That is {with_commas(count)} windows. The limit is {with_commas(most_fits)}.")
  starts <- seq(1L, by = step, length.out = count)
  fits <- if (within_trial) {
    fit_within_trials(plan, starts, width)
  } else {
    parts <- stats::setNames(lapply(starts, function(start) start:(start + width - 1L)), seq_along(starts))
    fit_parts(plan, parts, share = step < width)
  }
  # Where trials restart the clock, only row numbers keep the windows in order.
  index <- (if (max(series$trial) == 1 && !within_trial) series$index) %||% seq_len(rows)
  fitted <- as.integer(names(fits))
  windows <- list(window = fitted, start = index[starts[fitted]], end = index[starts[fitted] + width - 1L])
  structure(fits, windows = list2DF(windows), class = c("cits_rolling", class(fits)))
}

# Of windows or resamples. More are likelier a slip than a plan.
most_fits <- 1e5

# Each graph keeps its `trial_rows`, by which the tests across fits see an overlap.
fit_within_trials <- function(plan, starts, width) {
  time <- plan$series$time
  size <- length(time) * min(length(starts), ceiling(width * length(starts) / (max(time) + 1)))
  check_output_size(size, length(plan$series$active), i = "Take a larger {.arg step}.")
  parts <- lapply(starts, function(start) which(time >= start - 1 & time < start - 1 + width))
  fits <- fit_parts(plan, Filter(length, stats::setNames(parts, seq_along(starts))))
  graphs <- Map(function(graph, start) {
    replace(graph, "trial_rows", list(c(start, start + width - 1)))
  }, bare_list(fits), starts[as.integer(names(fits))])
  `attributes<-`(graphs, attributes(fits))
}

# With `share`, the graphs refer to one copy of the series, and do not keep their own rows.
fit_parts <- function(plan, parts, share = FALSE) {
  series <- plan$series
  check_search_size(series, plan$lags, plan$settings)
  results <- map_jobs(
    parts, if (share) fit_window else fit_part, plan[names(plan) != "series"],
    label = "Fitting", load = function(rows) series_part(series, rows)
  )
  names(results) <- names(parts)
  failures <- report_parts(results)
  graphs <- Filter(length, lapply(results, `[[`, "graph"))
  if (share) graphs <- share_series(graphs, series, parts[names(graphs)])
  structure(graphs, failures = failures, class = "cits_graph_set")
}

fit_window <- function(series, plan) {
  result <- fit_part(series, plan)
  if (!is.null(result$graph)) result$graph$data <- result$graph$data["usable"]
  result
}

# Conditions come back as text, so that many parts give one report.
fit_part <- function(series, plan) {
  result <- list()
  keep_warning <- function(warning) {
    result$warning <<- result$warning %||% conditionMessage(warning)
    invokeRestart("muffleWarning")
  }
  tryCatch(
    {
      graph <- withCallingHandlers(
        suppressMessages(fit_series(without_constants(series), plan)), cits_warning = keep_warning
      )
      c(result, list(graph = graph))
    },
    error = function(error) list(failure = cli::ansi_strip(conditionMessage(error)))
  )
}

# Returns the messages of the fits that failed.
report_parts <- function(results) {
  failures <- unlist(lapply(results, `[[`, "failure"))
  if (length(failures) == length(results)) {
    abort("groups", "Every fit failed.", x = "{.val {names(failures)[1]}}: {failures[[1]]}")
  }
  if (length(failures)) {
    warn("groups", "The fit{?s} of {.val {names(failures)}} failed. The others are kept.", x = "{failures[[1]]}")
  }
  warnings <- unlist(lapply(results, `[[`, "warning"))
  if (length(warnings)) {
    warn("groups", "The fit{?s} of {.val {names(warnings)}} gave warnings. The first:", "!" = "{warnings[[1]]}")
  }
  failures
}
