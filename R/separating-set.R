#' Explain why an edge is absent
#'
#' Gives the observations that were held fixed in the test that rejected an edge.
#'
#' @param fit (`cits_graph`) A graph.
#' @param from,to (string or integer) The source and the target.
#' @param lag (integer or `NULL`) How many steps the source lies before the target: one of the lags that the fit
#'   searched. `NULL` means 1, or 0 for [pc_graph()].
#' @return A data frame with the `variable` and `lag` of each member of the set, and the test's
#'   `p_value` as an attribute. No rows means that the two ends are independent as they stand.
#'   The attribute `terms` names the rest of the target's model: covariates, nuisance terms and
#'   hidden drivers. Within a step the test may have had `from` as its target. The result is `NULL`,
#'   with a message, for an edge that is present, forbidden or untestable.
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 3)
#' separating_set(fit, "rain", "lake", lag = 3)
#' @export
separating_set <- function(fit, from, to, lag = NULL) {
  fit <- check_graph(fit)
  from <- one_variable(from, fit$variables, "from")
  to <- one_variable(to, fit$variables, "to")
  lag <- check_count(lag %||% min(1, fit$tau), least = graph_lags(fit)[1], name = "lag")
  if (is.null(fit$separation)) abort("argument", "{.arg fit} holds no separating sets.")
  cell <- candidate_cells(fit, from, to, lag)
  if (!lag %in% fit$candidates$lags) abort_argument("lag", paste("one of", toString(fit$candidates$lags)), lag)
  if (is.na(cell)) abort("argument", "{.val {to}} was not among the {.arg targets} of {.arg fit}.")
  is_twin <- identical(fit$candidates$rules[cell], rule_codes[["no_candidate"]]) && from != to
  if (is_twin && !any(fit$edges$from %in% c(from, to) & fit$edges$to %in% c(from, to) & fit$edges$lag == 0)) {
    return(separating_set(fit, to, from, lag))
  }
  reason <- why_not_separated(fit, from, to, lag, cell)
  if (!is.null(reason)) {
    inform("separation", "The edge from {.val {from}} to {.val {to}} at lag {lag} {reason}.")
    return(invisible())
  }
  set <- conditioning_set(fit$separation, from, to, lag)
  set <- set[order(set$lag, match(set$variable, fit$variables)), ]
  structure(
    list2DF(set),
    p_value = fit$candidates$p_value[cell], terms = model_terms_of(fit)[[to]],
    class = c("cits_separation", "data.frame")
  )
}

#' @export
print.cits_separation <- function(x, ...) {
  if (nrow(x) > 0) NextMethod() else cat("No variable was held fixed.\n")
  if (length(attr(x, "terms"))) cat("Other terms: ", toString(printable(attr(x, "terms"))), "\n", sep = "")
  invisible(x)
}

one_variable <- function(value, variables, name) {
  if (length(value) != 1) abort_argument(name, "one variable", value)
  variables[match_variables(value, variables, name)]
}

why_not_separated <- function(fit, from, to, lag, cell) {
  if (any(fit$edges$from == from & fit$edges$to == to & fit$edges$lag == lag)) {
    "is in the graph"
  } else if (lag == 0 && any(fit$edges$from == to & fit$edges$to == from & fit$edges$lag == 0)) {
    "points the other way"
  } else if (identical(fit$candidates$rules[cell], rule_codes[["forbidden"]])) {
    "was forbidden"
  } else if (is.na(fit$candidates$statistic[cell])) {
    "could not be tested"
  }
}

# Every method stores its sets as one table, a row per member: the candidate (`from`, `to`, `at_lag`), and the member
# (`variable`, `lag`). Rows without a `from` serve every candidate of their target that has no rows of its own.
separating_sets <- function(from, to, at_lag, variable, lag) {
  each <- function(values) rep_len(values, length(variable))
  list2DF(list(
    from = each(as.character(from)), to = as.character(to), at_lag = each(as.integer(at_lag)),
    variable = as.character(variable), lag = each(as.integer(lag))
  ))
}

conditioning_set <- function(sets, from, to, lag) {
  sets <- sets[sets$to == to, ]
  own <- sets$from %in% from & sets$at_lag %in% lag
  shared <- is.na(sets$from) & sets$at_lag %in% if (lag %in% sets$at_lag[is.na(sets$from)]) lag else NA
  sets[(if (any(own)) own else shared) & !(sets$variable == from & sets$lag == lag), c("variable", "lag")]
}

# Where a target's same-step candidates were tested in another model than its lagged ones, that has `at_lag` 0.
boundary_sets <- function(found, names) {
  key <- function(members) members$to + length(names) * (members$from + length(names) * as.double(members$lag))
  final <- found$members
  linked <- found$linked
  changed <- c(final$to[!key(final) %in% key(linked)], linked$to[!key(linked) %in% key(final)])
  members <- Map(c, final, lapply(linked, `[`, linked$to %in% changed))
  at_lag <- replace(integer(length(members$to)), seq_along(final$to), NA)
  separating_sets(NA, names[members$to], at_lag, names[members$from], members$lag)
}

pair_sets <- function(pairs) {
  separating_sets(c(pairs$one, pairs$other), c(pairs$other, pairs$one), 0, rep(pairs$variable, 2), 0)
}

subset_sets <- function(found, names, lags) {
  width <- 2L * max(lags) + 1L
  cells <- which(found$subsets > 0)
  ends <- candidate_ends(list(p_value = found$p_value, lags = lags, targets = seq_along(names)), cells)
  nodes <- list(variable = rep(names, width), lag = rep(seq_len(width) %% width, each = length(names)))
  sets_of_bits(found$subsets[cells], ends, names, nodes)
}

# Each candidate's set is the bits of an integer, which stand for the `nodes`.
sets_of_bits <- function(subsets, ends, names, nodes) {
  bits <- which(matrix(intToBits(subsets) > 0, 32), arr.ind = TRUE)
  owner <- bits[, 2]
  separating_sets(
    names[ends$from[owner]], names[ends$to[owner]], ends$lag[owner], nodes$variable[bits[, 1]], nodes$lag[bits[, 1]]
  )
}
