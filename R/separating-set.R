#' Explain why an edge is absent
#'
#' Gives the observations that were held fixed in the test that rejected an edge.
#'
#' @param fit (`cits_graph`) A graph.
#' @param from,to (string or integer) The source and the target.
#' @param lag (integer or `NULL`) How many steps the source lies before the target. `NULL` means 1, or
#'   0 for [pc_graph()].
#' @return A data frame with the `variable` and `lag` of each member of the set, and the test's
#'   `p_value` as an attribute. No rows means that the two ends are independent as they stand.
#'   Covariates and the guards' terms, which [summary()] lists, are left out. The result is `NULL`,
#'   with a message, for an edge that is present, forbidden or untestable.
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 3)
#' separating_set(fit, "rain", "lake", lag = 3)
#' @export
separating_set <- function(fit, from, to, lag = NULL) {
  check_graph(fit)
  from <- one_variable(from, fit$variables, "from")
  to <- one_variable(to, fit$variables, "to")
  lag <- check_count(lag %||% min(1, fit$tau), least = graph_lags(fit)[1], name = "lag")
  if (is.null(fit$separation)) abort("argument", "{.arg fit} holds no separating sets.")
  if (lag > fit$tau) abort_argument("lag", paste("at most tau, which is", fit$tau), lag)
  cell <- candidate_cells(fit, from, to, lag)
  if (is.na(cell)) abort("argument", "{.val {to}} was not among the {.arg targets} of {.arg fit}.")
  reason <- why_not_separated(fit, from, to, lag, cell)
  if (!is.null(reason)) {
    inform("separation", "The edge from {.val {from}} to {.val {to}} at lag {lag} {reason}.")
    return(invisible())
  }
  set <- conditioning_set(fit$separation, cell, from, to, lag)
  set <- set[order(set$lag, match(set$variable, fit$variables)), ]
  structure(list2DF(set), p_value = fit$candidates$p_value[cell])
}

one_variable <- function(value, variables, name) {
  if (length(value) != 1) abort_argument(name, "one variable", value)
  variables[match_variables(value, variables, name)]
}

why_not_separated <- function(fit, from, to, lag, cell) {
  if (any(fit$edges$from == from & fit$edges$to == to & fit$edges$lag == lag)) {
    "is in the graph"
  } else if (lag == 0 && any(fit$edges$from == to & fit$edges$to == from)) {
    "points the other way"
  } else if (identical(fit$candidates$rules[cell], rule_codes[["forbidden"]])) {
    "was forbidden"
  } else if (is.na(fit$candidates$statistic[cell])) {
    "could not be tested"
  }
}

conditioning_set <- function(separation, cell, from, to, lag) {
  if (!is.null(separation$pairs)) {
    members <- separation$pairs$variable[separation$pairs$one %in% c(
      from, to
    ) & separation$pairs$other %in% c(from, to)]
    return(data.frame(variable = members, lag = integer(length(members))))
  }
  if (is.null(separation$boundaries)) {
    bits <- as.logical(intToBits(separation$subsets[cell]))
    return(separation$nodes[which(bits), ])
  }
  if (cell %in% separation$given_population$cells) separation <- separation$given_population
  set <- separation$boundaries
  set[set$to == to & !(set$variable == from & set$lag == lag), c("variable", "lag")]
}
