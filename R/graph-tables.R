#' @rdname cits_graph
#' @export
as.data.frame.cits_graph <- function(x, row.names = NULL, # nolint: object_name_linter.
                                     optional = FALSE, all = FALSE, rolled = FALSE, ...) {
  # data.frame() passes arguments of its own.
  if (!isTRUE(optional)) check_no_more("as.data.frame", ..., known = "stringsAsFactors")
  x <- check_graph(x)
  if (check_flag(rolled)) {
    return(pair_table(x, check_flag(all)))
  }
  if (!check_flag(all)) {
    return(x$edges)
  }
  listed <- cbind(x$edges, status = rep("edge", nrow(x$edges)))
  candidates <- x$candidates
  if (is.null(candidates)) {
    return(listed)
  }
  cells <- seq_along(candidates$p_value)
  ends <- candidate_ends(candidates, cells)
  status <- c("rejected", "untestable")[1 + is.na(candidates$statistic)]
  status[candidates$rules == rule_codes[["forbidden"]]] <- "forbidden"
  status[candidate_cells(x, x$pruned$from, x$pruned$to, x$pruned$lag)] <- "pruned"
  others <- list(
    from = x$variables[ends$from], to = x$variables[ends$to], lag = ends$lag,
    statistic = candidates$statistic, p_value = candidates$p_value,
    p_adjusted = adjusted_p(candidates, x$settings$adjust), directed = ends$lag > 0, status = status
  )
  others <- c(others, candidate_weights(x, ends))
  is_listed <- replace(logical(length(cells)), candidate_cells(x, x$edges$from, x$edges$to, x$edges$lag), TRUE)
  is_listed[candidates$rules == rule_codes[["no_candidate"]]] <- TRUE
  table <- stack_tables(list(listed, lapply(others, `[`, !is_listed)))
  list2DF(lapply(table, `[`, order(match(table$from, x$variables), match(table$to, x$variables), table$lag)))
}

# Only a fit with a model has estimates for the candidates that are not edges.
candidate_weights <- function(graph, ends) {
  candidates <- graph$candidates
  if (is.null(candidates$estimate)) {
    unknown <- rep(NA_real_, length(ends$lag))
    return(list(weight = numeric(length(unknown)), std_error = unknown, standardised = unknown))
  }
  known <- function(values) replace(c(values), is.na(values), NA)
  ends[c("weight", "std_error")] <- lapply(candidates[c("estimate", "std_error")], known)
  standardise_edges(ends, graph$data, graph$model$spread)[c("weight", "std_error", "standardised")]
}

candidate_cells <- function(graph, from, to, lag) {
  size <- dim(graph$candidates$p_value)
  target <- match(to, graph$variables[graph$candidates$targets])
  layer <- if (is.null(graph$candidates$chosen_lag)) match(lag, graph$candidates$lags) else 1
  match(from, graph$variables) + size[1] * (layer - 1 + size[2] * (target - 1))
}

#' @rdname cits_graph
#' @export
as.matrix.cits_graph <- function(x, weighted = FALSE, ...) {
  check_no_more("as.matrix", ...)
  x <- check_graph(x)
  if (!identical(weighted, "mean") && !isTRUE(weighted) && !isFALSE(weighted)) {
    abort_argument("weighted", 'TRUE, FALSE or "mean"', weighted)
  }
  count <- length(x$variables)
  adjacency <- matrix(0, count, count, dimnames = list(from = x$variables, to = x$variables))
  edges <- if (isFALSE(weighted)) x$edges else rolled_edges(x, if (isTRUE(weighted)) rolled_weight else mean)
  cells <- cbind(match(edges$from, x$variables), match(edges$to, x$variables))
  adjacency[cells] <- if (isFALSE(weighted)) 1 else edges$weight
  adjacency
}

#' @rdname cits_graph
#' @importFrom stats coef
#' @export
coef.cits_graph <- function(object, lag = NULL, ...) {
  check_no_more("coef", ...)
  object <- check_graph(object)
  if (!is.null(lag)) check_each(lag, check_count, least = 0, most = object$tau)
  lags <- graph_lags(object)
  # PC's family starts within a step. Every other method keeps lag k in layer k.
  if (object$tau > 0 && !identical(object$method, "Time-Aware PC")) lags <- lags[lags > 0]
  names <- list(from = object$variables, to = object$variables, lag = as.integer(unique(lag %||% lags)))
  edges <- object$edges[object$edges$lag %in% names$lag, ]
  weights <- array(0, unname(lengths(names)), names)
  weights[cbind(match(edges$from, names$from), match(edges$to, names$to), match(edges$lag, names$lag))] <- edges$weight
  if (length(lag) == 1) array(weights, dim(weights)[1:2], names[1:2]) else weights
}

#' @rdname cits_graph
#' @importFrom stats nobs
#' @export
nobs.cits_graph <- function(object, ...) {
  check_no_more("nobs", ..., known = "use.fallback")
  windows <- object$sample$windows
  if (length(windows)) as.integer(mean(windows)) else NA_integer_
}

#' @importFrom generics tidy
#' @export
generics::tidy

#' @rdname cits_graph
#' @param conf.int (logical) Add `conf.low` and `conf.high`, as [confint()] gives them. They are `NA` where a method
#'   gives no standard error.
#' @param conf.level (number) The intervals' confidence level.
#' @method tidy cits_graph
#' @export
tidy.cits_graph <- function(x, conf.int = FALSE, conf.level = 0.95, all = FALSE, ...) { # nolint: object_name_linter.
  check_no_more("tidy", ...)
  x <- check_graph(x)
  level <- check_level(conf.level)
  edges <- with_covariates(as.data.frame(x, all = all), x)
  table <- c(list(term = weight_names(edges)), edges[c("from", "to", "lag")], list(
    estimate = edges$weight, std.error = edges$std_error, statistic = edges$statistic, p.value = edges$p_value,
    adj.p.value = edges$p_adjusted
  ))
  if (check_flag(conf.int)) {
    table$conf.low <- weight_quantile(x, edges, (1 - level) / 2)
    table$conf.high <- weight_quantile(x, edges, (1 + level) / 2)
  }
  list2DF(c(table, edges[setdiff(names(edges), c(names(table), "weight", "std_error", "p_value", "p_adjusted"))]))
}

# An end of the weights' t intervals. Without a model's degrees of freedom they are normal.
weight_quantile <- function(graph, edges, tail) {
  df <- pmax(graph$model$df[match(edges$to, graph$model$variables)] %||% Inf, 1)
  edges$weight + edges$std_error * stats::qt(tail, df)
}

#' @importFrom generics glance
#' @export
generics::glance

#' @rdname cits_graph
#' @method glance cits_graph
#' @export
glance.cits_graph <- function(x, ...) {
  check_no_more("glance", ...)
  x <- check_graph(x)
  list2DF(list(
    method = x$method, test = x$settings$test %||% NA_character_,
    search = x$settings$search %||% NA_character_, tau = x$tau,
    alpha = x$settings$alpha %||% NA_real_, adjust = x$settings$adjust %||% NA_character_,
    variables = length(x$variables), edges = nrow(x$edges),
    cross_edges = sum(x$edges$from != x$edges$to), untestable = length(untestable_cells(x$candidates)),
    trials = x$sample$trials %||% NA_integer_, nobs = nobs(x), hidden = length(unique(driver_edges(x)$from))
  ))
}
