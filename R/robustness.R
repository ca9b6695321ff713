#' Test a graph, or one effect, on your own data
#'
#' Refits in ways that should change little, and on copies of the data in which no variable can act on another.
#'
#' For a graph, it asks four things.
#'
#' * **How many pairs would be linked by chance?** In each copy every variable is moved in time by its own whole number
#'   of periods, or dealt to other trials. That keeps its seasons, trend and memory, and breaks its links. A shift costs
#'   about a third of the rows. Pairs that happen to move together are not counted, and the count is scaled to all
#'   pairs.
#' * **Does an edge depend on a choice?** The choices are fewer and more lags, no background, least squares, lines only,
#'   logarithms of the positive variables, one more or one fewer hidden driver, and glitches kept. Those that do not
#'   apply to a fit are left out, as are a driver of fewer than three variables, and too few lags for the edge.
#' * **Do both halves of the data show it?** A half does if it has the edge, or a weight of the same sign with
#'   `p < 0.05`. Four or more trials are halved as trials.
#' * **How strong would an unrecorded common cause have to be to remove it?** This is the share of both ends' residual
#'   variance that it would have to explain: the robustness value of Cinelli and Hazlett.
#'
#' With `from` and `to`, it gives that effect at the last step under each choice, and with either end first within a
#' step. It adds a local projection: one regression of each later value on the source, which needs no model of the steps
#' between. An effect in logarithms is turned back at the variables' means.
#'
#' It runs on the workers of `future::plan()`, with the same result on any. By default it costs about 30 fits.
#'
#' @param fit (`cits_graph`) A result of [cits()].
#' @param from,to (character, integer or `NULL`) A variable or covariate, and a variable. `NULL` tests the graph.
#' @param ... With `from` and `to`, passed to [causal_effect()], such as `horizon` or `sustained`. For the graph's
#'   `plot()`, passed to [plot.cits_graph()].
#' @param copies (integer) How many copies without links to fit, up to 1,000.
#' @param seed (integer or `NULL`) Passed to [set.seed()].
#' @param threads (integer or `NULL`) As in [cits()].
#' @param test (function or `NULL`) Your own test, which a fit does not keep.
#' @param x,object (`cits_robustness` or `cits_choices`) A result.
#' @return For a graph, a `cits_robustness`. `as.data.frame()` has a row per linked pair, and two for an open link:
#'   `from`, `to`, `lags`, `directed`, the share of choices that have `kept` it, those it is `lost_by`,
#'   `in_both_halves`, `confounding`, and whether it is `robust`: in both halves, and kept by three quarters.
#'   `summary()` counts those rows as `edges`, and as `robust`, beside the `chance_edges` and whether they are
#'   `too_many`. `plot()` draws the graph with the other edges faded.
#'
#'   For an effect, a data frame of class `cits_choices`, with a row per `choice`: `from`, `to`, `estimate`,
#'   `std_error`, `conf_low` and `conf_high`. `plot()` draws them side by side.
#' @seealso [methods_text()], [check_assumptions()], [cits_bootstrap()]
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' check_robustness(fit, copies = 5, seed = 1)
#' plot(check_robustness(fit, "rain", "lake", horizon = 3))
#' @export
check_robustness <- function(fit, from = NULL, to = NULL, ..., copies = 20, seed = NULL, threads = NULL, test = NULL) {
  fit <- check_model(fit)
  if (is.null(from) != is.null(to)) abort("argument", "Give both {.arg from} and {.arg to}, or neither.")
  thread_count(threads)
  plan <- plan_refit(fit, Filter(Negate(is.null), list(test = test, threads = threads)))
  plan$settings$periods <- fit$model$periods
  if (!is.null(from)) {
    return(effect_by_choice(fit, plan, from, to, list(...)))
  }
  check_no_more("check_robustness", ...)
  copies <- check_count(copies, 1, 1000)
  if (!is.null(seed)) set.seed(check_count(seed, -2e9, 2e9))
  choices <- other_choices(fit, plan)
  halves <- lapply(halves_of(fit$data), function(rows) replace(plan, "series", list(subset_series(fit$data, rows))))
  pairs <- linked_pairs(fit)
  found <- map_jobs(c(choices, halves), refit_pairs, pairs, label = "Other choices")
  is_kept <- vapply(found[names(choices)], `[[`, logical(nrow(pairs)), "is_kept")
  is_kept <- matrix(is_kept, nrow(pairs), length(choices))
  is_shown <- lapply(utils::tail(found, 2), `[[`, "is_shown")
  edges <- c(pairs[c("from", "to", "lags", "directed")], list(
    kept = rowMeans(is_kept, na.rm = TRUE),
    lost_by = vapply(seq_len(nrow(pairs)), function(i) toString(names(choices)[which(!is_kept[i, ])]), ""),
    in_both_halves = is_shown[[1]] & is_shown[[2]], confounding = robustness_value(fit, pairs)
  ))
  edges$robust <- (edges$kept >= least_kept & edges$in_both_halves) %in% TRUE
  failed <- names(Filter(function(result) isTRUE(result$has_failed), found))
  structure(
    list(
      fit = fit, edges = list2DF(edges), choices = setdiff(names(choices), failed), failed = failed,
      chance = chance_edges(fit, plan, copies)
    ),
    class = "cits_robustness"
  )
}

least_kept <- 0.75
# A half has less power than the whole, so it need not pass the adjustment for all pairs.
half_level <- 0.05
# With fewer, the halves and the copies are made in time.
least_dealt_trials <- 4

# A row per pair of different variables. Its `lag` is that of its strongest edge, and `first` that of its earliest.
linked_pairs <- function(fit) {
  pairs <- rolled_edges(fit)
  pairs <- pairs[pairs$from != pairs$to, c("from", "to", "lags", "directed")]
  key <- function(edges) paste(match(edges$from, fit$variables), match(edges$to, fit$variables))
  leading <- function(by) {
    edges <- fit$edges[order(!fit$edges$directed, by), ]
    edges[match(key(pairs), key(edges)), ]
  }
  strongest <- leading(-abs(fit$edges$statistic))
  list2DF(c(pairs, strongest[c("lag", "weight", "std_error", "statistic")], list(first = leading(fit$edges$lag)$lag)))
}

halves_of <- function(series) {
  is_first <- if (max(series$trial) >= least_dealt_trials) {
    series$trial <= max(series$trial) / 2
  } else {
    series$time < stats::ave(series$time, series$trial, FUN = stats::median)
  }
  list(`first half` = which(is_first), `second half` = which(!is_first))
}

# Whether a refit keeps each of the `pairs`, and whether it shows it. Both are NA where it cannot tell.
refit_pairs <- function(plan, pairs) {
  graph <- fit_choice(plan)
  if (is.null(graph)) {
    return(list(has_failed = TRUE, is_kept = rep(NA, nrow(pairs)), is_shown = rep(NA, nrow(pairs))))
  }
  key <- function(edges) paste(match(edges$from, graph$variables), match(edges$to, graph$variables))
  edges <- graph$edges
  now <- edges[edges$lag == 0, ]
  is_linked <- key(pairs) %in% c(key(now), key(list(from = now$to, to = now$from)))
  is_kept <- ifelse(pairs$directed, key(pairs) %in% key(edges[edges$directed, ]), is_linked)
  cells <- candidate_cells(graph, pairs$from, pairs$to, pairs$lag)
  # A same-step pair has one test, in either of its cells.
  is_twin <- pairs$lag == 0 & is.na(graph$candidates$p_value[cells])
  cells[is_twin] <- candidate_cells(graph, pairs$to, pairs$from, 0)[is_twin]
  is_opposed <- (graph$candidates$estimate[cells] * pairs$weight < 0 & pairs$directed) %in% TRUE
  is_shown <- is_kept | graph$candidates$p_value[cells] < half_level
  list(
    is_kept = replace(is_kept, pairs$first > max(graph$candidates$lags), NA),
    is_shown = is_shown & !(is_opposed & abs(pairs$weight) > 2 * pairs$std_error)
  )
}

# An edge without a slope, such as a curve's, is judged by its p-value.
robustness_value <- function(fit, pairs) {
  cells <- match(paste(edge_labels(pairs), pairs$lag), paste(edge_labels(fit$edges), fit$edges$lag))
  by_test <- stats::qnorm(pmax(fit$edges$p_value[cells], 1e-300) / 2, lower.tail = FALSE)
  squared <- pmax((pairs$weight / pairs$std_error)^2, by_test^2, na.rm = TRUE) /
    pmax(fit$model$df[match(pairs$to, fit$model$variables)], 1)
  2 / (1 + sqrt(1 + 4 / squared))
}

#' @export
as.data.frame.cits_robustness <- function(x, ...) x$edges

#' @rdname check_robustness
#' @export
summary.cits_robustness <- function(object, ...) {
  check_no_more("summary", ...)
  count <- nrow(object$edges)
  chance <- object$chance$edges
  list2DF(list(
    edges = count, robust = sum(object$edges$robust), chance_edges = chance,
    too_many = chance > max(tolerable_chance, 2 * object$fit$settings$alpha * count), copies = object$chance$copies
  ))
}

# Chance edges per copy. At the usual level there is about a tenth, since an open link counts twice.
tolerable_chance <- 0.5

#' @export
print.cits_robustness <- function(x, n = 20, ...) {
  counts <- summary(x)
  cat(strwrap(c(
    paste0(
      counted(counts$edges, "edge"), " between variables, of which ", counts$robust, " robust",
      if (!all(x$edges$directed)) ". An open link counts as two", "."
    ),
    describe_chance(counts, x$chance),
    paste0("Choices: ", if (length(x$choices)) toString(x$choices) else "none applies", "."),
    if (length(x$failed)) paste0("The data does not support: ", toString(x$failed), ".")
  ), 100, exdent = 2), sep = "\n")
  edges <- x$edges[is_listed_once(x$edges, x$fit$variables), ]
  edges <- edges[order(!edges$robust, -edges$confounding), ]
  percent <- function(share) ifelse(is.na(share), "", paste0(round(100 * share), "%"))
  shown <- list2DF(list(
    edge = link_labels(edges), lags = edges$lags, robust = ifelse(edges$robust, "yes", "no"),
    kept = percent(edges$kept),
    `both halves` = c("no", "yes", "unknown")[match(edges$in_both_halves, c(FALSE, TRUE, NA))],
    confounding = percent(edges$confounding), `lost by` = edges$lost_by
  ))
  if (nrow(shown)) {
    cat("\n")
    print(utils::head(shown, n), row.names = FALSE, right = FALSE)
  }
  if (nrow(shown) > n) cat("... and", with_commas(nrow(shown) - n), "more: see as.data.frame()\n")
  invisible(x)
}

describe_chance <- function(counts, chance) {
  if (is.na(counts$chance_edges)) {
    return("The data has too few variables or rows to be copied without its links.")
  }
  paste0(
    "By chance, expect ", signif(counts$chance_edges, 2), ": the mean of ", counts$copies,
    " copies whose variables were ", chance$scheme, ".",
    if (counts$too_many) " That is too many. The error rate does not hold on this data."
  )
}

#' @rdname check_robustness
#' @export
plot.cits_robustness <- function(x, ...) invisible(print(autoplot.cits_robustness(x, ...)))

#' @rdname check_robustness
#' @param layout,groups,labels As in [plot.cits_graph()].
#' @exportS3Method ggplot2::autoplot
autoplot.cits_robustness <- function(object, layout = NULL, groups = NULL, labels = NULL, # nolint: object_name_linter.
                                     ...) {
  check_no_more("plot", ...)
  graph <- object$fit
  edges <- network_edges(graph)
  fragile <- object$edges[!object$edges$robust, ]
  edges$kind[paste(edge_labels(edges), edges$directed) %in% paste(edge_labels(fragile), fragile$directed)] <- "fragile"
  labels <- check_flag(labels %||% (length(graph$variables) <= max_named), "labels")
  plot_network(graph, edges, layout, variable_groups(groups, graph$variables), labels, FALSE)
}
