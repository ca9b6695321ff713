#' The model behind a graph
#'
#' A [cits()] fit is one equation per variable: its own past, its sources, the covariates, its background, any hidden
#' drivers, and a shock. These functions read it.
#'
#' Every candidate has a weight there, whether or not it is an edge. The weights are shrunk, under a prior that is
#' learned from them all: a clear one stays as least squares has it, and a doubtful one goes most of the way to 0.
#' Required edges, a covariate's first lags and a variable's own first lag are not shrunk, and a forbidden edge is 0.
#' The covariances are the posterior's, widened where the shocks' spread follows a source or an effect varies between
#' trials or stretches of time.
#'
#' An equation with a clear curve or product, and any under HSIC, holds those that its sources need, and a weight is the
#' mean slope. A count then has a log link and a category a logit link, with weights on that scale. Any count takes the
#' log link where that clearly fits better, and `family` in [cits()] sets the link.
#'
#' @param object (`cits_graph`) A result of [cits()].
#' @param newdata (data frame, matrix, `ts` or `NULL`) Other rows to predict, as in [predict.cits_graph()]. A column
#'   `trial` may divide them. Any hidden drivers are estimated from them.
#' @param parm (character, integer or `NULL`) Weights, by their names or rows in [tidy()].
#' @param level (number) The intervals' coverage.
#' @param ... Nothing.
#' @return
#' * `fitted()` and `residuals()`: a matrix with a row per row of the data and a column per variable. It is `NA` where
#'   a window is incomplete, and for unordered categories. With hidden drivers, both take their courses as known.
#' * `vcov()`: the covariance of the weights, in the order of `as.data.frame()`.
#' * `confint()`: a matrix with the lower and upper limit of each edge's weight, and then of each covariate's.
#' @seealso [coef.cits_graph()] for the weights, [causal_effect()], [predict.cits_graph()], [hidden_drivers()]
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' confint(fit)
#' tail(residuals(fit))
#' @name cits_model
NULL

# The columns of some usable variables.
variable_values <- function(series, names, rows = TRUE) {
  series$values[rows, series$active[match(names, series$variables[series$usable])], drop = FALSE]
}

# From the series' rows to the user's, as a matrix.
as_source_rows <- function(values, series) {
  whole <- matrix(NA_real_, series$source_rows %||% NROW(values), NCOL(values))
  whole[series$source_row %||% TRUE, ] <- values
  whole
}

# The same, and from the usable variables to all.
as_user_rows <- function(values, series) {
  whole <- as_source_rows(values, series)[, match(seq_along(series$usable), which(series$usable)), drop = FALSE]
  whole[, series$nominal] <- NA
  `colnames<-`(whole, series$variables)
}

#' @rdname cits_model
#' @importFrom stats fitted
#' @export
fitted.cits_graph <- function(object, newdata = NULL, ...) {
  check_no_more("fitted", ...)
  on_user_rows(check_model(object), newdata, function(values, fitted) fitted)
}

#' @rdname cits_model
#' @importFrom stats residuals
#' @export
residuals.cits_graph <- function(object, newdata = NULL, ...) {
  check_no_more("residuals", ...)
  on_user_rows(check_model(object), newdata, `-`)
}

# A function of the values and their one-step predictions.
on_user_rows <- function(fit, newdata, f) {
  if (is.null(newdata)) {
    return(as_user_rows(f(fit$data$values, model_values(fit$model, fit$data)), fit$data))
  }
  trial <- if (is.data.frame(newdata) && !"trial" %in% fit$variables) newdata[["trial"]]
  if (length(unique(trial)) > 1) {
    rows <- split(seq_along(trial), match(trial, unique(trial)))
    parts <- lapply(rows, function(own) on_user_rows(fit, newdata[own, , drop = FALSE], f))
    return(do.call(rbind, parts)[order(unlist(rows)), , drop = FALSE])
  }
  series <- with_ages(read_newdata(newdata, fit, 1))
  fitted <- run_system("fitted", fit$model, series, groups = groups_of_new_rows(fit$model, series))
  layout <- c(series["source_row"], fit$data[c("variables", "usable", "nominal")])
  as_user_rows(f(series$values, replace(fitted, is.na(fitted), NA)), layout)
}

weight_names <- function(edges) paste0(edges$from, " -> ", edges$to, " (lag ", edges$lag, ")", recycle0 = TRUE)

# Each edge's row in the model's terms, or NA.
edge_terms <- function(model, from, to, lag) {
  keys <- weight_key(model, match(from, model$variables), match(to, model$variables), lag)
  match(keys, weight_keys(model, c("measured", "shock")), incomparables = NA)
}

# The covariates' weights, as rows of an edge table. They are in every equation, so their p-values are not adjusted.
covariate_weights <- function(fit) {
  model <- fit$model
  terms <- model$terms
  count <- length(model$variables)
  has_slopes <- model$families$link == "identity" | lengths(model$families$levels) <= 2
  is_listed <- has_slopes & model$variables %in% fit$variables[fit$candidates$targets]
  rows <- which(terms$kind == "measured" & terms$index > count & is_listed[terms$target])
  rows <- rows[order(terms$index[rows], terms$target[rows], terms$lag[rows])]
  weight <- terms$estimate[rows]
  std_error <- sqrt(unlist(lapply(model$covariance, diag))[rows])
  score <- replace(weight / std_error, std_error == 0, NA)
  spread <- apply(fit$data$covariates, 2, stats::sd, na.rm = TRUE)[terms$index[rows] - count]
  list2DF(list(
    from = model$covariates[terms$index[rows] - count], to = model$variables[terms$target[rows]], lag = terms$lag[rows],
    weight = weight, statistic = score, p_value = 2 * stats::pt(-abs(score), pmax(model$df[terms$target[rows]], 1)),
    p_adjusted = rep(NA_real_, length(rows)), std_error = std_error,
    standardised = unname(weight * spread / model$spread[terms$target[rows]]), directed = rep(TRUE, length(rows)),
    status = rep("covariate", length(rows))
  ))
}

has_covariates <- function(fit) length(fit$model$covariates) > 0 && !isTRUE(fit$model$is_stand_in)

with_covariates <- function(edges, fit) {
  if (has_covariates(fit)) stack_tables(list(edges, covariate_weights(fit)[names(edges)])) else edges
}

#' @rdname cits_model
#' @importFrom stats vcov
#' @export
vcov.cits_graph <- function(object, ...) {
  check_no_more("vcov", ...)
  object <- check_model(object)
  edges <- object$edges
  model <- true_model(object$model)
  check_output_size(as.double(nrow(edges)), nrow(edges))
  row <- edge_terms(model, edges$from, edges$to, edges$lag)
  row[!edges$directed] <- NA
  target <- model$terms$target[row]
  correlation <- diag(1, nrow(edges))
  for (own in split(seq_along(row), target)) {
    at <- row[own] - match(target[own[1]], model$terms$target) + 1
    block <- model$covariance[[target[own[1]]]][at, at, drop = FALSE]
    correlation[own, own] <- block / pmax(sqrt(outer(diag(block), diag(block))), .Machine$double.xmin)
  }
  # The two rows of an open link are one correlation, on two scales.
  open <- which(!edges$directed)
  correlation[cbind(open, open[match(paste(edges$to, edges$from)[open], paste(edges$from, edges$to)[open])])] <- 1
  covariance <- correlation * outer(edges$std_error, edges$std_error)
  `dimnames<-`(replace(covariance, correlation == 0, 0), rep(list(weight_names(edges)), 2))
}

#' @rdname cits_model
#' @importFrom stats confint
#' @export
confint.cits_graph <- function(object, parm = NULL, level = 0.95, ...) {
  object <- check_model(object)
  check_no_more("confint", ...)
  tails <- (1 + c(-1, 1) * check_level(level)) / 2
  edges <- with_covariates(object$edges, object)
  limits <- cbind(weight_quantile(object, edges, tails[1]), weight_quantile(object, edges, tails[2]))
  dimnames(limits) <- list(weight_names(edges), paste(format(100 * tails, trim = TRUE, digits = 3), "%"))
  if (is.null(parm)) {
    return(limits)
  }
  rows <- match(parm, if (is.numeric(parm)) seq_len(nrow(edges)) else rownames(limits))
  if (!is.atomic(parm) || anyNA(rows)) abort_argument("parm", "names or rows of edges", parm)
  limits[rows, , drop = FALSE]
}
