#' Hidden drivers
#'
#' The unrecorded series that a [cits()] fit found behind its variables. They follow a first-order vector
#' autoregression, and each variable loads on their present and recent values.
#'
#' A fit chooses their number, up to 8. One is kept only if it clearly improves the forecasts or the account of the
#' shocks' correlations, and spares the graph many edges. In a draw the edges stay. `hidden` in [cits()] fixes the
#' number. The choice needs four variables.
#'
#' A course has mean 0 and variance 1, and its sign makes its loadings mostly positive. Several drivers are known only
#' up to a rotation: here they are uncorrelated, and rotated so that each reaches few variables (varimax).
#'
#' @param fit (`cits_graph`) A result of [cits()].
#' @return A list of class `cits_drivers`:
#' * `courses`: a matrix with a row per row of the data and a column per driver, estimated from all the data. It has
#'   no columns where there is no driver.
#' * `loadings`: a `[variable, driver, lag]` array, from lag 0, in the variables' units.
#' * `reaches`: a `[variable, driver]` matrix that is `TRUE` where a driver clearly acts.
#' * `transition`: the `[from, to]` weights of each driver's last value.
#' * `spread`: `NULL`, or the standardised `course` of a spread that all shocks share, and as its `loadings` the
#'   correlation of each variable's absolute shocks with it.
#'
#' `as.data.frame()` lists the loadings.
#' @examples
#' weather <- as.numeric(arima.sim(list(ar = 0.9), 800))
#' fit <- cits(replicate(6, weather / 2 + rnorm(800)), tau = 1)
#' hidden_drivers(fit)
#' cor(hidden_drivers(fit)$courses, weather)
#' @export
hidden_drivers <- function(fit) {
  fit <- check_model(fit)
  series <- fit$data
  drivers <- fit$model$drivers %||% list(
    courses = matrix(0, length(series$age), 0), loadings = array(0, c(sum(series$usable), 0, 1)),
    transition = matrix(0, 0, 0)
  )
  names <- driver_names(fit)
  courses <- `dimnames<-`(as_source_rows(drivers$courses, series), list(NULL, names))
  labels <- list(variable = fit$variables, driver = names, lag = seq_len(dim(drivers$loadings)[3]) - 1L)
  loadings <- array(0, unname(lengths(labels)), labels)
  loadings[series$usable, , ] <- drivers$loadings
  structure(class = "cits_drivers", list(
    courses = courses, loadings = loadings, reaches = driver_reach(fit),
    transition = `dimnames<-`(t(drivers$transition), list(from = names, to = names)),
    spread = shared_spread(fit)
  ))
}

# A spread is shared where most variables' row weights change, and change together.
shared_spread <- function(fit) {
  model <- fit$model
  if (sum(has_changing_spread(model)) <= max(length(model$variables) / 2, 1)) {
    return(NULL)
  }
  weights <- log_weights(model)
  course <- -rowMeans(weights, na.rm = TRUE)
  if (stats::var(course, na.rm = TRUE) > 0.75 * mean(apply(weights, 2, stats::var, na.rm = TRUE))) {
    loadings <- suppressWarnings(stats::cor(abs(model_residuals(fit)), course, use = "pairwise"))
    list(course = c(as_source_rows(scale(course), fit$data)), loadings = stats::setNames(c(loadings), model$variables))
  }
}

# Names that no variable has.
driver_names <- function(graph) {
  count <- length(graph$model$drivers$reaches) / max(length(graph$model$variables), 1)
  utils::tail(make.unique(c(graph$variables, paste0("H", seq_len(count), recycle0 = TRUE))), count)
}

driver_reach <- function(graph) {
  names <- driver_names(graph)
  labels <- list(variable = graph$variables, driver = names)
  reaches <- matrix(FALSE, length(graph$variables), length(names), dimnames = labels)
  reaches[match(graph$model$variables, graph$variables), ] <- graph$model$drivers$reaches
  reaches
}

# The core's drivers in the stored form. A target's equation holds them through its "driven" and "driver" terms, which
# are folded into `loadings` here. The present drivers are `transition` times the last, plus `innovation` noise.
tidy_drivers <- function(found, model) {
  count <- ncol(found$courses)
  variables <- length(model$variables)
  terms <- model$terms
  lagged <- terms[terms$kind == "driver", ]
  size <- length(found$loadings) / variables
  loadings <- array(0, c(variables, count, max(lagged$lag + 1, size / count)))
  loadings[, , seq_len(size / count)] <- t(matrix(found$loadings, size)) *
    replace(numeric(variables), terms$target[terms$kind == "driven"], terms$estimate[terms$kind == "driven"])
  cells <- cbind(lagged$target, lagged$index, lagged$lag + 1)
  loadings[cells] <- loadings[cells] + lagged$estimate
  deviation <- sqrt(found$noise) * model$spread
  uncertainty <- matrix(found$uncertainty, size)[seq_len(count), seq_len(count), drop = FALSE]
  basis <- driver_basis(found$courses, loadings / deviation)
  inverse <- solve(basis)
  for (lag in seq_len(dim(loadings)[3])) loadings[, , lag] <- loadings[, , lag] %*% basis
  # A driver reaches a variable where it clearly adds to its shocks, by at least a hundredth of the most that it adds.
  share <- apply((loadings / deviation)^2, 1:2, sum)
  list(
    courses = found$courses %*% t(inverse), loadings = loadings, noise = deviation^2,
    transition = inverse %*% t(matrix(found$transition, count)) %*% basis, innovation = tcrossprod(inverse),
    uncertainty = inverse %*% uncertainty %*% t(inverse),
    reaches = share * model$windows > 4 * log(model$windows) &
      share > 0.01 * rep(apply(share, 2, max), each = variables)
  )
}

# The core's drivers are this matrix times the stored ones.
driver_basis <- function(courses, loadings) {
  spread <- eigen(crossprod(courses) / nrow(courses), symmetric = TRUE)
  basis <- spread$vectors %*% diag(sqrt(pmax(spread$values, 1e-8 * spread$values[1], 1e-100)), ncol(courses))
  stacked <- function() matrix(aperm(loadings, c(1, 3, 2)), ncol = ncol(courses)) %*% basis
  if (ncol(courses) > 1 && any(loadings != 0)) basis <- basis %*% stats::varimax(stacked(), normalize = FALSE)$rotmat
  basis <- basis %*% diag(ifelse(colSums(stacked() * abs(stacked())) < 0, -1, 1), ncol(courses))
  basis[, order(-colSums(stacked()^2)), drop = FALSE]
}

#' @export
as.data.frame.cits_drivers <- function(x, ...) {
  cells <- arrayInd(seq_along(x$loadings), dim(x$loadings))
  list2DF(list(
    driver = colnames(x$courses)[cells[, 2]] %||% character(), variable = rownames(x$loadings)[cells[, 1]],
    lag = cells[, 3] - 1L, loading = c(x$loadings)
  ))
}

#' @export
print.cits_drivers <- function(x, ...) {
  cat(counted(ncol(x$courses), "hidden driver"), "\n", sep = "")
  if (!is.null(x$spread)) cat("One more moves the spread: see $spread\n")
  for (driver in colnames(x$courses)) {
    memory <- format(x$transition[driver, driver], digits = 2)
    cat("\n", printable(driver), ", with a memory of ", memory, ", drives:\n", sep = "")
    reached <- x$loadings[x$reaches[, driver], driver, , drop = FALSE]
    shown <- matrix(reached, ncol = dim(reached)[3], dimnames = dimnames(reached)[-2])
    print(utils::head(shown, 20), digits = 3)
    if (nrow(shown) > 20) cat("... and", nrow(shown) - 20, "more: see as.data.frame()\n")
  }
  invisible(x)
}
