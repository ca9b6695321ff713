#' Date the changes in a fit's dynamics
#'
#' Finds when a weight, a level, a trend or a spread changed. Every candidate is scanned, edge or not: an effect that
#' flips its sign halfway averages to nothing, and leaves no edge.
#'
#' A change is dated by least squares, given the rest of the target's equation and its other changes. Its test allows
#' for the choice of the date and for unequal variances. A change in spread must stand out from the way that the spread
#' wanders or grows anyway, so clusters of volatility are no change. The steps that the fit already holds are listed
#' too. Steps and turns replace its smooth trend where they explain the data clearly better, and steady growth is no
#' change. The p-values are adjusted by Bonferroni's rule, with a quarter of `alpha` for each of the four kinds.
#'
#' Trials whose times overlap are scanned side by side, for a change at the same time in every trial. They are scanned
#' one after another where their times run on, and where they have neither times nor baselines of their own.
#'
#' @section Limits:
#' A change needs 10 windows on each side. A target can have 8 changes of its weights, level and trend, and 8 of its
#' spread. Changes that come and go often are regimes: see [cits_regimes()]. A trend in the fit can hide a small change
#' in level, and so can the fit's means by trial or by time in the trial. One spell of a wider spread is taken for
#' volatility. The scan is linear, so under a log or logit link the weights are approximate. Targets with under 48
#' residuals, and unordered categories, are skipped. Of a target without noise, only the fit's steps are listed. A level
#' that wanders slowly under noise is taken for steps more often than `alpha` says.
#'
#' @param fit (`cits_graph`) A result of [cits()].
#' @param alpha (number) The chance of listing any change where there is none.
#' @param level (number) The coverage of the dates' intervals.
#' @param x,object (`cits_changes`) A result.
#' @param ... For `plot()`, nothing.
#' @return A data frame of class `cits_changes`, with a row per change in the order of time:
#'
#'   | Column | Holds |
#'   |---|---|
#'   | `time`, `conf_low`, `conf_high` | The first time after the change, and its interval; without an index, rows |
#'   | `kind` | `"weight"`, `"level"`, `"trend"` or `"spread"` |
#'   | `from`, `to`, `lag` | The weight's source, target and lag. The other kinds have only `to`. |
#'   | `before`, `after` | The weight, the mean, the slope per step or the shocks' standard deviation |
#'   | `p_adjusted` | The test |
#'   | `trial` | With several trials, which one. `NA` means all, and without an index `time` then counts their rows. |
#' @seealso [causal_impact()] for a change at a known date, `vignette("changes")`
#' @examples
#' set.seed(1)
#' price <- rnorm(400)
#' sales <- rep(c(0.5, -0.5), each = 200) * c(0, head(price, -1)) + rnorm(400)
#' fit <- cits(data.frame(day = as.Date("2024-01-01") + 0:399, price, sales), tau = 1)
#' change_points(fit)
#' plot(change_points(fit))
#' @export
change_points <- function(fit, alpha = 0.05, level = 0.95) {
  fit <- check_model(fit)
  alpha <- check_level(alpha)
  level <- check_level(level)
  check_units(fit$model)
  scan <- residual_scan(fit, modelled_targets(fit), fit$candidates$lags, fit$rules)
  if (length(scan$targets) == 0 && !any(scan$exact %in% fit$model$terms$target[fit$model$terms$kind == "step"])) {
    abort("rows", "No target can be scanned for changes.", i = "A target needs {least_residuals} residuals that vary.")
  }
  found <- scan_changes(fit, scan, alpha, level, thread_count(NULL))
  structure(list2DF(found), class = c("cits_changes", "data.frame"))
}

# src/api/changes.c has the same order.
change_fields <- c("target", "candidate", "row", "low", "high", "before", "after", "p_adjusted")
change_kinds <- c("trend", "spread", "level", "weight")

change_kind <- function(candidate) change_kinds[pmin(candidate, 1) + 3]

# Each way to put the rows in one line, with the `times` that the user knows them by. Trials that ran at the same time,
# or have baselines as subjects do, are in no order: that line `is_scanned` only for the model's steps.
time_lines <- function(fit) {
  series <- fit$data
  rows <- seq_along(series$trial)
  along <- list(rows = rows, times = row_times(series, rows), trial = series$trial, may_start = rows > 0)
  times <- series$index %||% (series$time + 1)
  if (max(series$trial) == 1 || !is.unsorted(times, strictly = TRUE)) {
    steps <- if (max(series$trial) == 1) series$time else as.double(times)
    return(list(c(along, list(steps = steps, is_scanned = TRUE))))
  }
  along$is_scanned <- is.null(series$index) && !has_baselines(fit$model)
  rows <- order(times, series$values[, series$active[1]])
  list(along, list(
    rows = rows, order = rows, times = times[rows], trial = NA_integer_ * rows, may_start = !duplicated(times[rows]),
    steps = as.double(times[rows]), is_scanned = TRUE
  ))
}

# The columns of change_points(). With `has_steps`, the steps in the model are listed too.
scan_changes <- function(fit, scan, alpha, level, threads, has_steps = TRUE) {
  lines <- time_lines(fit)
  families <- length(change_kinds) * sum(vapply(lines, `[[`, NA, "is_scanned"))
  targets <- c(scan$targets, scan$exact)
  tests <- list(weight_tests = families * max(sum(scan$open), 1), target_tests = families * length(targets))
  # The deviance between the true date and the best one tends to this law.
  tests$date_margin <- -2 * log(1 - sqrt(level))
  request <- c(scan, tests, alpha = alpha)
  tables <- lapply(lines, function(line) {
    clock <- if (!is.null(line$steps)) list(steps = (line$steps - line$steps[1]) / diff(range(line$steps)))
    found <- if (line$is_scanned && length(scan$targets)) {
      layout <- c(line[names(line) %in% c("order", "may_start")], clock)
      run_core("changes", arguments = c(request, layout), threads = threads)
    }
    steps <- step_changes(fit, targets[has_steps && is.null(line$order)], scan$exact, tests)
    found <- cbind(found, steps)
    found <- found[, found[length(change_fields), ] <= alpha, drop = FALSE]
    found <- stats::setNames(lapply(seq_along(change_fields), function(field) found[field, ]), change_fields)
    describe_changes(fit, replace(scan, "targets", list(targets)), lapply(found, `[`, order(found$row)), line)
  })
  if (length(tables) == 1) tables[[1]] else as.list(stack_tables(tables))
}

# With so long a memory, a jump lasts by itself.
lasting_memory <- 0.9

# The steps that the model holds, as the core gives changes. A step's impulses make the level jump at once.
step_changes <- function(fit, targets, exact, tests) {
  terms <- fit$model$terms
  steps <- which(terms$kind == "step" & terms$target %in% targets)
  rows <- length(fit$data$age)
  vapply(steps, function(step) {
    target <- terms$target[step]
    own <- which(terms$target == target)
    at <- terms$at[step]
    if (target %in% exact) {
      return(c(match(target, targets), 0, at, at, at, 0, 0, 0))
    }
    score <- function(is_summed) {
      variance <- sum(fit$model$covariance[[target]][is_summed, is_summed])
      if (variance > 0) sum(terms$estimate[own][is_summed])^2 / variance else 0
    }
    lasting <- score(own == step)
    is_jump <- own == step | terms$kind[own] == "impulse" & terms$at[own] == at & terms$lag[own] == 0
    # A jump that then fades as any shock does has changed no level.
    memory <- own_memory(fit$model)[target]
    kept <- (1 - memory) * sum(terms$estimate[own][is_jump])
    fades <- abs(terms$estimate[step]) < abs(kept) / 2 && memory < lasting_memory
    sudden <- if (fades) 0 else score(is_jump)
    tail <- run_core("best_date_tail", score = max(lasting, sudden), windows = rows)
    # Each row that the date moves costs the deviance of the lasting shift, and the first that of the jump too.
    reach <- ceiling(max(tests$date_margin - sudden, 0) / (max(lasting, 1) * rows / (at * (rows - at + 1))))
    c(match(target, targets), 0, at, max(at - reach, 1), min(at + reach, rows), 0, 0, tail * tests$target_tests)
  }, numeric(length(change_fields)))
}

describe_changes <- function(fit, scan, found, line) {
  model <- fit$model
  kind <- change_kind(found$candidate)
  target <- scan$targets[found$target]
  ends <- scanned_ends(scan, model, found$target, found$candidate)
  sizes <- found[c("before", "after")]
  is_course <- kind %in% c("level", "trend")
  for (i in which(is_course)) {
    values <- without_glitches(fit$data$values[, fit$data$active[target[i]], drop = FALSE], model)[line$rows]
    cuts <- c(1, found$row[is_course & target == target[i]], length(values) + 1)
    at <- found$row[i]
    rows <- max(cuts[cuts < at], 1):(min(cuts[cuts > at]) - 1)
    course <- read_course(values[rows], if (!is.null(line$steps)) fit$data$time[line$rows[rows]], rows >= at)
    kind[i] <- course$kind
    sizes$before[i] <- course$sizes[1]
    sizes$after[i] <- course$sizes[2]
  }
  weights <- which(kind == "weight")
  if (length(weights)) {
    steady <- steady_weights(model, target[weights], scan$from[found$candidate[weights]], ends$lag[weights])
    slope <- slopes_at_means(model)[target[weights]]
    sizes <- lapply(sizes, function(size) replace(size, weights, steady + size[weights] / slope))
  }
  c(
    list(time = line$times[found$row], kind = kind), ends, sizes,
    list(p_adjusted = found$p_adjusted, conf_low = line$times[found$low], conf_high = line$times[found$high]),
    if (max(fit$data$trial) > 1) list(trial = line$trial[found$row])
  )
}

# Under a long memory, a step in the equation turns the series. So the values say which `kind` a change is: their
# `sizes` on both sides are means or slopes. `time` is NULL where it starts again.
read_course <- function(values, time, is_after) {
  is_known <- !is.na(values)
  if (!is.null(time) && any(is_known)) {
    beside_line <- function(column) stats::lm.fit(cbind(1, time, column)[is_known, , drop = FALSE], values[is_known])
    turn <- beside_line(is_after * (time - time[is_after][1]))
    if (sum(turn$residuals^2) < sum(beside_line(is_after)$residuals^2)) {
      return(list(kind = "trend", sizes = cumsum(turn$coefficients[-1])))
    }
  }
  list(kind = "level", sizes = c(mean(values[!is_after], na.rm = TRUE), mean(values[is_after], na.rm = TRUE)))
}

# The model's weight of each source column on its target, which is 0 where it has none.
steady_weights <- function(model, target, from, lag) {
  weights <- model$terms$estimate[match(weight_key(model, from, target, lag), weight_keys(model))]
  if (!is.null(model$weak)) {
    weights <- ifelse(is.na(weights), model$weak$estimate[weak_cells(model, from, target, lag)], weights)
  }
  replace(weights, is.na(weights), 0)
}

# How far each variable's mean moves with its equation's sum, at the mean.
slopes_at_means <- function(model) {
  link <- model$families$link
  ifelse(link == "log", model$centre, ifelse(link == "logit", model$spread^2, 1))
}

change_labels <- function(changes) {
  weight <- paste0("weight of ", edge_labels(changes), " at lag ", changes$lag, recycle0 = TRUE)
  ifelse(changes$kind == "weight", weight, paste(changes$kind, "of", printable(changes$to), recycle0 = TRUE))
}

# For print(): the clearest change in an excerpt of a graph, as a sentence, or NULL.
plain_change <- function(graph, part) {
  clearest <- function(fit, targets, has_steps) {
    scan <- residual_scan(fit, targets, graph$candidates$lags, graph$rules)
    found <- if (length(scan$targets)) scan_changes(fit, scan, plain_evidence, 0.95, 1L, has_steps)
    if (length(found$time)) lapply(found, `[`, which.min(found$p_adjusted))
  }
  is_whole <- length(part$data$age) == length(graph$data$age)
  found <- clearest(part, part$targets, is_whole)
  # An excerpt skips rows, so the date comes from all of them.
  if (length(found) && !is_whole) found <- clearest(graph, match(found$to, graph$model$variables), TRUE)
  if (length(found) == 0) {
    return(NULL)
  }
  is_shared <- isTRUE(is.na(found$trial))
  when <- name_times(found$time, graph$data)
  where <- if (is_shared) " of every trial" else if (length(found$trial) && !is.null(graph$data$index)) {
    paste(" of trial", found$trial)
  }
  sizes <- signif(c(found$before, found$after), 3)
  paste0(
    "The ", change_labels(found), " changes at ", when, where, ", from ", sizes[1], " to ", sizes[2],
    ". See change_points()."
  )
}

#' @export
print.cits_changes <- function(x, ...) {
  if (nrow(x) == 0) cat("No change stands out.\n") else print(as.data.frame(x), ...)
  invisible(x)
}

#' @rdname change_points
#' @export
plot.cits_changes <- function(x, ...) invisible(print(autoplot.cits_changes(x, ...)))

# More rows than this cannot be read.
plotted_changes <- 30

#' @rdname change_points
#' @exportS3Method ggplot2::autoplot
autoplot.cits_changes <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  times <- c("time", "conf_low", "conf_high")
  needed <- c(times, "kind", "from", "to", "lag", "before", "after", "p_adjusted")
  if (!all(needed %in% names(object))) abort("argument", "A plot needs the columns {.field {needed}}.")
  shown <- as.data.frame(object)[sort(utils::head(order(object$p_adjusted), plotted_changes)), ]
  if (nrow(shown) == 0) {
    return(ggplot2::ggplot() + ggplot2::labs(subtitle = "No change stands out.") + ggplot2::theme_void())
  }
  shown[times] <- lapply(shown[times], plotted_times)
  labels <- paste0(change_labels(shown), ": ", signif(shown$before, 4), " to ", signif(shown$after, 4))
  shown$place <- factor(rev(seq_len(nrow(shown))))
  left_out <- if (nrow(shown) < nrow(object)) paste("The", nrow(shown), "clearest of", nrow(object), "changes.")
  ggplot2::ggplot(shown, ggplot2::aes(.data$time, .data$place, xmin = .data$conf_low, xmax = .data$conf_high)) +
    ggplot2::geom_pointrange(colour = colours[["blue"]], orientation = "y") +
    ggplot2::scale_y_discrete(NULL, labels = stats::setNames(labels, shown$place)) +
    ggplot2::labs(x = "time of the change, with its interval", caption = left_out) +
    ggplot2::theme_bw()
}
