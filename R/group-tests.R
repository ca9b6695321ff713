least_subjects <- 3

#' The edges that subjects share
#'
#' Tests each candidate edge's mean effect across subjects, with the subject as the unit. It finds a weak edge that all
#' share and few show alone, and leaves out a strong one whose sign differs at random.
#'
#' @section Common terms:
#' Every subject is estimated again, on the same terms, so an edge counts whether or not the subject's own search kept
#' it. A variable's equation holds the sources that the subjects' pooled scores or their own graphs point to, and the
#' longer memory and hidden drivers that a quarter of them have. Each subject keeps its covariates, trends, cycles,
#' steps and baselines. The half-panel jackknife removes the bias that short series give to least squares.
#'
#' The effects are linear, whichever test made the fits, and in the variables' own units. Standardise each subject first
#' if their units differ. A subject that lacks a variable says nothing on that variable's edges, or on the other edges
#' into its clear children. Sources act by their values: where one acts by its shock in the subjects' fits, its own
#' sources get edges that cancel their paths through it, as far as `tau` reaches.
#'
#' A same-step link has a direction where the subjects agree on one. Otherwise it is open, and every test must hold with
#' the open links turned either way.
#'
#' @section The test:
#' It is a random-effects meta-analysis: DerSimonian and Laird's variance between subjects, and the t test of Hartung
#' and Knapp, whose variance is never taken below what sampling alone gives. With subjects of equal length this is the
#' one-sample t test with that floor. An edge needs three subjects.
#'
#' The estimates run on whatever [future::plan()] is set, with the same result on any.
#'
#' @param fits (`cits_graph_set` or list) A [cits()] fit per subject, from [cits_by()] or [graph_set()].
#' @param alpha (number) The false discovery rate, for cross edges and for self edges.
#' @param adjust (string) How to adjust the p-values, as in [stats::p.adjust()].
#' @return A [cits_graph] whose weights are the mean effects. Its edges also have `spread`, the standard deviation of
#'   the true effects between subjects; the number of `subjects` that could estimate the edge; and `frequency`, the
#'   share of all the subjects whose own graph holds it. `as.data.frame(all = TRUE)` gives them for every candidate.
#'   `as.data.frame(rolled = TRUE)` tests each pair over all its lags, by its best lag and by their sum.
#'   [causal_effect()] gives the effects in a subject with the mean weights, with intervals for that mean.
#' @references Dhaene, G. and Jochmans, K. (2015). Split-panel jackknife estimation of fixed-effect models. *Review of
#'   Economic Studies*, 82, 991-1030.
#'
#'   Knapp, G. and Hartung, J. (2003). Improved tests for a random effects meta-regression with a single covariate.
#'   *Statistics in Medicine*, 22, 2693-2710.
#' @seealso [edge_differences()]
#' @examples
#' subject <- function() {
#'   stress <- rnorm(100)
#'   data.frame(stress, sleep = rnorm(100) - 0.15 * c(0, head(stress, -1)), steps = rnorm(100))
#' }
#' fits <- cits_by(replicate(30, subject(), simplify = FALSE), "trial", tau = 1)
#' as.data.frame(group_graph(fits))
#' @export
group_graph <- function(fits, alpha = 0.05, adjust = "BH") {
  settings <- list(
    test = "random effects", alpha = check_level(alpha), adjust = check_choice(adjust, adjustments),
    threshold = NA_real_
  )
  fits <- read_subjects(fits)
  if (length(fits) < least_subjects) {
    abort("groups", "A test across subjects needs at least {least_subjects}, and {.arg fits} holds {length(fits)}.")
  }
  estimates <- estimate_subjects(fits, factor(rep(1, length(fits))))
  layout <- estimates$layout
  tests <- test_cells(estimates, pass_means)
  if (!any(tests$is_test)) abort_nothing_shared()
  scales <- mean_spreads(fits, layout$variables)
  measures <- list(
    weight = tests$mean, std_error = tests$std_error,
    standardised = tests$mean * scales[layout$from] / scales[layout$to],
    frequency = count_edges(stack_graphs(fits), layout) / length(fits), spread = tests$spread, subjects = tests$subjects
  )
  candidates <- group_candidates(tests, layout, shared_rules(fits, layout), measures)
  candidates$pair_p <- pair_tests(tests, estimates)
  edges <- select_edges(candidates, settings)
  cells <- cell_at(layout, edges$from, edges$to, edges$lag)
  open <- which(!tests$directed[cells])
  edges <- lapply(edges, `[`, c(seq_along(cells), open))
  cells <- c(cells, layout$twin[cells[open]])
  edges[c("from", "to", "directed")] <- list(layout$from[cells], layout$to[cells], tests$directed[cells])
  total <- function(get) sum(vapply(fits, get, 0))
  rule <- paste0("alpha = ", format(alpha), if (settings$adjust != "none") paste0(" (", settings$adjust, "-adjusted)"))
  sample <- list(
    rows = total(function(fit) fit$sample$rows), trials = 1L, segments = 1L, windows = total(nobs),
    notes = paste0("Random-effects t test of the mean over ", length(fits), " subjects, ", rule)
  )
  graph <- new_graph(
    "Group", layout$variables, max(layout$lags), edges, settings = settings, candidates = candidates, sample = sample,
    mean_models = lapply(estimates$passes, function(pass) mean_model(pass, pass_means(pass), layout, fits))
  )
  graph$edges <- with_group_measures(graph$edges, graph)
  structure(graph, class = c("cits_group_graph", class(graph)))
}

pass_means <- function(pass) subject_means(pass$estimate, pass$variance, 1 / pass$df)

# [from, to]: Bonferroni's rule joins the test of a pair's best lag with that of its lags' sum.
pair_tests <- function(tests, estimates) {
  layout <- estimates$layout
  p <- do.call(cbind, split(tests$p_value[layout$lag > 0], layout$lag[layout$lag > 0]))
  pairs <- best_lag_p(p)
  if (ncol(p) > 1) {
    sums <- sum_over_lags(estimates)
    pairs <- 2 * pmin(pairs, test_cells(sums, pass_means)$p_value[sums$layout$lag > 0], na.rm = TRUE)
  }
  `diag<-`(matrix(pmin(pairs, 1), length(layout$variables)), NA)
}

group_measures <- c("weight", "std_error", "standardised", "frequency", "spread", "subjects")

group_candidates <- function(tests, layout, rules, measures) {
  is_twin <- layout$lag == 0 & !tests$is_test & (tests$is_test[layout$twin] | !layout$is_pair)
  arrays <- c(measures, list(
    statistic = replace(tests$statistic, !tests$is_test, NA), p_value = tests$p_value,
    rules = replace(rules, is_twin, rule_codes[["no_candidate"]])
  ))
  size <- lengths(layout[c("variables", "lags", "variables")], use.names = FALSE)
  c(list(lags = layout$lags, targets = seq_along(layout$variables)), lapply(arrays, array, size))
}

with_group_measures <- function(table, graph) {
  cells <- candidate_cells(graph, table$from, table$to, table$lag)
  table[group_measures] <- lapply(graph$candidates[group_measures], function(values) as.vector(values)[cells])
  table
}

#' @export
as.data.frame.cits_group_graph <- function(x, row.names = NULL, # nolint: object_name_linter.
                                           optional = FALSE, all = FALSE, rolled = FALSE, ...) {
  x$edges <- x$edges[c("from", "to", "lag", edge_measures, "directed")]
  table <- as.data.frame.cits_graph(x, optional = optional, all = all, rolled = rolled, ...)
  if (rolled) table else with_group_measures(table, x)
}

# Its notes name the test, which is none of those between two variables.
#' @export
print.cits_group_graph <- function(x, ...) {
  print.cits_graph(replace(x, "settings", list(NULL)), ...)
  invisible(x)
}

abort_nothing_shared <- function() {
  abort("groups", "No edge could be estimated in enough subjects.", i = "They need shared variables, and more rows.")
}

# A cell is forbidden where every subject forbids it or did not ask for its target.
shared_rules <- function(fits, layout) {
  rules <- rep(rule_codes[["forbidden"]], length(layout$lag))
  for (fit in fits) {
    rules[candidate_block(layout, fit)[(fit$candidates$rules %||% 0) != rule_codes[["forbidden"]]]] <- as.raw(0)
  }
  rules
}

# Each cell's random-effects mean. Sampling variances are proportional to `size`, which has a row per target.
subject_means <- function(estimate, variance, size) {
  arguments <- list(estimate = estimate, variance = variance, size = size)
  means <- run_core("subject_means", arguments = arguments, threads = thread_count(NULL))
  means$mean[means$subjects < least_subjects] <- NA
  c(means, list(df = means$subjects - 1))
}

# `summarise` gives a pass's `mean`, `variance` and `df` per cell. A cell's figures come from the first order that tests
# it, and its p-value is its largest under any order. `is_test` marks one cell of each link, and every other candidate.
test_cells <- function(estimates, summarise) {
  layout <- estimates$layout
  passes <- lapply(estimates$passes, function(pass) {
    tests <- summarise(pass)
    tests <- lapply(tests, replace, is.na(tests$mean + tests$variance), NA)
    tests$std_error <- sqrt(tests$variance)
    tests$statistic <- tests$mean / tests$std_error
    tests$p_value <- 2 * stats::pt(-abs(tests$statistic), tests$df)
    tests
  })
  forward <- lapply(estimates$passes, `[[`, "is_forward")
  tests <- passes[[1]]
  is_known <- !is.na(tests$p_value)
  is_test <- is_known & (forward[[1]] | layout$is_pair & !is_known[layout$twin])
  p_value <- tests$p_value
  if (length(passes) > 1) {
    turned <- forward[[2]] & !forward[[1]] & is_known & !is.na(passes[[2]]$p_value)
    tests <- Map(function(first, second) replace(first, turned, second[turned]), tests, passes[[2]])
    p_value <- pmax(p_value, passes[[2]]$p_value[ifelse(forward[[2]], seq_along(turned), layout$twin)], na.rm = TRUE)
  }
  tests$p_value <- replace(p_value, !is_test, NA)
  tests$directed <- replace(!layout$is_pair | is.na(tests$mean[layout$twin]), estimates$directed, TRUE)
  c(tests, list(is_test = is_test))
}

#' The edges that differ between groups or conditions
#'
#' Tests whether each candidate edge's effect differs between groups of subjects, between conditions within subjects,
#' or between single fits. An edge that one graph holds and another lacks need not differ at all.
#'
#' * With three or more subjects a group, it is Welch's t test on the groups' means, which are those of [group_graph()].
#' * With `paired`, it is the test of [group_graph()] on each subject's difference. A subject that lacks one of two
#'   conditions is left out of their comparison.
#' * With one fit a group, their weights are compared by their standard errors, which allow for effects that vary
#'   between trials. This tells whether these recordings differ, and nothing about other subjects.
#'
#' Every two groups are compared, and all the tests form one family for the false discovery rate.
#'
#' @inheritSection group_graph Common terms
#' @inheritParams group_graph
#' @param group (string, vector or `NULL`) Each fit's group or condition: a column that [cits_by()] grouped by, or a
#'   vector that is named by fit or in the order of `names(fits)`. Its first level is the reference. `NULL` compares the
#'   fits themselves.
#' @param paired (string, vector, logical or `NULL`) Each fit's subject, given as `group` is. `TRUE` takes the other
#'   grouping columns, or without any, pairs the groups' fits in their order.
#' @param level (number) The intervals' coverage. They are not adjusted for the number of edges.
#' @param rolled (logical) Test each pair once, on the sum of its weights over the lags from 1 on. Its `lag` is then
#'   `NA`.
#' @param x,object (`cits_differences`) A result, or some of its rows.
#' @param edges (integer) The most edges to plot.
#' @param alpha (number) The false discovery rate at which the plot marks a difference.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A data frame of class `cits_differences`, with a row per candidate edge and pair of groups, from the least
#'   p-value on. `difference` is the weight in `group` less that in `reference`. It has a `std_error`, an interval from
#'   `conf_low` to `conf_high`, a t `statistic` with its `df`, a `p_value` and `p_adjusted`. `weight` and
#'   `reference_weight` are the two groups' own. An open link is two mirrored rows with `directed = FALSE`, and one
#'   test. Edges that too few subjects could estimate are left out.
#' @examples
#' subject <- function(effect) {
#'   stress <- rnorm(100)
#'   data.frame(stress, sleep = rnorm(100) + effect * c(0, head(stress, -1)), steps = rnorm(100))
#' }
#' fits <- cits_by(lapply(rep(c(-0.1, -0.5), each = 10), subject), "trial", tau = 1)
#' differences <- edge_differences(fits, rep(c("control", "patient"), each = 10))
#' subset(differences, p_adjusted <= 0.05)
#' plot(differences)
#' @export
edge_differences <- function(fits, group = NULL, paired = NULL, level = 0.95, adjust = "BH", rolled = FALSE) {
  rolled <- check_flag(rolled)
  level <- check_level(level)
  adjust <- check_choice(adjust, adjustments)
  fits <- read_subjects(fits)
  design <- read_design(fits, group, paired)
  estimates <- estimate_subjects(fits, design$group, design$alone)
  if (rolled) estimates <- sum_over_lags(estimates, design$alone)
  tables <- utils::combn(levels(design$group), 2, simplify = FALSE, FUN = function(labels) {
    sides <- lapply(labels, function(label) which(design$group == label))
    if (!is.null(design$subject)) sides <- paired_sides(sides, design$subject, labels)
    tests <- test_cells(estimates, function(pass) compare_sides(pass, sides, design))
    difference_table(tests, estimates$layout, labels, level)
  })
  table <- stack_tables(tables)
  if (nrow(table) == 0) abort_nothing_shared()
  if (rolled) table$lag[table$lag > 0] <- NA
  # A mirrored row follows its twin, and repeats its test.
  is_test <- !is.na(table$p_value)
  table$p_value <- table$p_value[is_test][cumsum(is_test)]
  table$p_adjusted <- stats::p.adjust(table$p_value[is_test], adjust)[cumsum(is_test)]
  structure(take_rows(table, order(table$p_value)), class = c("cits_differences", "data.frame"))
}

compare_sides <- function(pass, sides, design) {
  parts <- lapply(sides, function(side) {
    lapply(pass[c("estimate", "variance", "df")], function(subjects) subjects[, side, drop = FALSE])
  })
  reference <- parts[[1]]
  other <- parts[[2]]
  if (!is.null(design$subject)) {
    change <- other$estimate - reference$estimate
    tests <- subject_means(change, other$variance + reference$variance, 1 / other$df + 1 / reference$df)
    base <- subject_means(reference$estimate + 0 * change, reference$variance, 1 / reference$df)$mean
    return(c(tests, list(reference_weight = base)))
  }
  means <- lapply(parts, function(part) {
    if (design$alone) {
      df <- rep(part$df, each = nrow(part$estimate) / nrow(part$df))
      list(mean = c(part$estimate), variance = c(part$variance), df = df)
    } else {
      subject_means(part$estimate, part$variance, 1 / part$df)
    }
  })
  variance <- means[[1]]$variance + means[[2]]$variance
  share <- means[[1]]$variance / variance
  list(
    mean = means[[2]]$mean - means[[1]]$mean, variance = variance, reference_weight = means[[1]]$mean,
    df = 1 / (share^2 / means[[1]]$df + (1 - share)^2 / means[[2]]$df)
  )
}

difference_table <- function(tests, layout, labels, level) {
  cells <- which(tests$is_test)
  cells <- c(rbind(cells, ifelse(tests$directed[cells], NA, layout$twin[cells])))
  cells <- cells[!is.na(cells)]
  tests <- lapply(tests, `[`, cells)
  margin <- stats::qt((1 + level) / 2, tests$df) * tests$std_error
  list(
    from = layout$variables[layout$from[cells]], to = layout$variables[layout$to[cells]], lag = layout$lag[cells],
    difference = tests$mean, std_error = tests$std_error, p_value = tests$p_value, p_adjusted = tests$p_value,
    conf_low = tests$mean - margin, conf_high = tests$mean + margin, statistic = tests$statistic, df = tests$df,
    group = rep(labels[2], length(cells)), reference = rep(labels[1], length(cells)),
    weight = tests$reference_weight + tests$mean, reference_weight = tests$reference_weight, directed = tests$directed
  )
}
