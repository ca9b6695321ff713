test_labels <- c(fisher_z = "Fisher's z")

#' Test conditional independence
#'
#' Tests whether `x` and `y` are independent given `z`. Rows count as independent observations, and
#' incomplete ones are dropped. The guards that [cits()] adds for time series do not apply.
#'
#' `"fisher_z"` compares `sqrt(N - k - 3) * atanh(r)` with the normal distribution, on both sides.
#' `r` is the partial correlation, and `k` the rank of `z`.
#'
#' @param x,y (numeric vector) The two variables.
#' @param z (vector, matrix, data frame or `NULL`) The conditions.
#' @inheritParams cits
#' @return An `htest`. Its statistic and p-value are `NA`, with a warning, where the test cannot be
#'   computed.
#' @examples
#' cause <- rnorm(200)
#' a <- cause + rnorm(200)
#' b <- cause + rnorm(200)
#' ci_test(a, b)
#' ci_test(a, b, cause)
#' @export
ci_test <- function(x, y, z = NULL, test = "fisher_z") {
  name <- paste(deparse1(substitute(x)), "and", deparse1(substitute(y)))
  if (!is.null(z)) name <- paste(name, "given", deparse1(substitute(z)))
  test <- check_choice(test, names(test_labels))
  series <- as_observations(x, y, z)
  found <- run_core(C_single_test, series = series, test = test)
  if (is.na(found[["statistic"]])) {
    found[] <- NA
    warn("untestable", "The test cannot be computed: {.arg x} or {.arg y} is constant or collinear
                        with {.arg z}.")
  }
  structure(
    list(
      statistic = c(z = found[["statistic"]]), parameter = c(n = nrow(series$values)),
      p.value = found[["p_value"]], data.name = name,
      method = paste(test_labels[[test]], "test of conditional independence")
    ),
    class = "htest"
  )
}

# The complete rows of x, y and z, in the form that the core reads.
as_observations <- function(x, y, z) {
  parts <- Filter(length, list(x = x, y = y, z = z))
  for (name in c("x", "y")) {
    if (is.null(parts[[name]]) || NCOL(parts[[name]]) != 1) {
      abort_argument(name, "one variable", parts[[name]])
    }
  }
  columns <- Map(function(part, name) {
    frame <- as_frame(part)
    if (ncol(frame$values) == 1) names(frame$special)[] <- frame$names <- name
    check_numeric(frame)
    frame$profile <- profile_columns(frame$values, 1L)
    check_finite(frame)
    frame$values
  }, parts, names(parts))
  rows <- vapply(columns, nrow, 0L)
  if (any(rows != rows[1])) {
    abort("shape", "{.arg {names(rows)}} need the same length, not {rows}.")
  }
  values <- do.call(cbind, unname(columns))
  if (anyNA(values)) values <- values[stats::complete.cases(values), , drop = FALSE]
  if (nrow(values) < ncol(values) + 2) {
    abort("rows", "The test needs {ncol(values) + 2} complete rows, and has {nrow(values)}.")
  }
  list(
    values = values, active = seq_len(ncol(values)),
    age = integer(nrow(values)), time = numeric(nrow(values))
  )
}
