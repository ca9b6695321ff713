#' Test conditional independence
#'
#' Tests whether `x` and `y` are independent given `z`. Rows count as independent observations, and
#' incomplete ones are dropped. The terms and the calibration that [cits()] adds for time series do not apply.
#'
#' @section Tests:
#' `"fisher_z"` compares `sqrt(N - k - 3) * atanh(r)` with the normal distribution, on both sides.
#' `r` is the partial correlation, and `k` the rank of `z`.
#'
#' `"hsic"` measures the normalised conditional cross-covariance of Gaussian-kernel features, in low
#' rank. It has five chi-squared parts: a linear and a nonlinear effect of `x` on the mean of `y`,
#' effects on its spread and on its shape, and an interaction with `z`. The statistic is their sum,
#' and the p-value their Cauchy combination. It draws no random numbers, and its time is linear in
#' the rows. Here it looks in both directions, so `x` and `y` can change places. In [cits()] it looks
#' from the source to the target.
#'
#' `"g2"` is the likelihood-ratio test on the tables of `x` and `y` within each combination of `z`.
#' A table with expected counts of 10 or more adds its usual degrees of freedom. A sparser one adds
#' the exact mean of its statistic under independence.
#'
#' Your own `function(x, y, z)` gets two vectors and a matrix, or `NULL` where there are no conditions.
#' It returns a p-value, or `NA` if it has none, and the statistic is `-log10` of that. In the
#' stepwise search it sees your own values, and `z` also holds the model's other terms. Where both
#' series are persistent, its p-value is widened as the other tests' are.
#'
#' @param x,y (vector) The two variables.
#' @param z (vector, matrix, data frame or `NULL`) The conditions.
#' @param permutations (integer) If above 0, the p-value is `(b + 1) / (permutations + 1)`, where `b`
#'   shuffles of `x` among rows with similar `z` give as much evidence as the data. Up to a million; use it below
#'   about 100 rows.
#' @param test (string or function) `"fisher_z"`, `"hsic"`, `"g2"` or your own `function(x, y, z)`.
#' @return An `htest`. Its statistic and p-value are `NA`, with a warning, where the test cannot be
#'   computed.
#' @examples
#' cause <- rnorm(200)
#' a <- cause^2 + rnorm(200)
#' b <- cause^2 + rnorm(200)
#' ci_test(a, b, cause)
#' ci_test(a, b, cause, test = "hsic")
#' @export
ci_test <- function(x, y, z = NULL, test = "fisher_z", permutations = 0) {
  name <- paste(deparse1(substitute(x)), "and", deparse1(substitute(y)))
  if (!is.null(z)) name <- paste(name, "given", deparse1(substitute(z)))
  chosen <- read_test(test, alone = TRUE)
  test <- chosen$test
  is_symbolic <- isTRUE(test_table[[test, "symbols"]])
  permutations <- check_count(permutations, least = 0, most = 1e6)
  series <- as_observations(x, y, z, symbols = test_table[[test, "symbols"]])
  run <- function(series) {
    run_core("single_test", series = series, nominal = series$nominal, test = test, user_test = chosen$user_test)
  }
  found <- run(series)
  if (is.na(found[["statistic"]])) {
    found[] <- NA
    warn("untestable", "The test cannot be computed: {.arg x} or {.arg y} is constant or collinear
                        with {.arg z}.")
  } else if (permutations > 0) {
    found[["p_value"]] <- permutation_p(series, run, found[["strength"]], permutations, test)
  }
  structure(
    list(
      statistic = stats::setNames(found[["statistic"]], test_table[[test, "statistic"]]),
      parameter = if (is_symbolic) found["df"] else c(n = nrow(series$values)),
      p.value = found[["p_value"]], data.name = name,
      method = paste0(
        test_table[[test, "label"]], " test of conditional independence",
        if (permutations > 0) paste0(" (", permutations, " permutations)")
      )
    ),
    class = "htest"
  )
}

# The share of the data and its resamples that reach the observed value. A tie counts however it was rounded, and so
# does a resample without a value.
monte_carlo_p <- function(observed, resampled) {
  mean(c(TRUE, is.na(resampled) | resampled >= observed * (1 - 1e-9)))
}

permutation_p <- function(series, run, strength, permutations, test) {
  x <- series$values[, 1]
  z <- series$values[, -(1:2), drop = FALSE]
  exact_strata <- isTRUE(test_table[[test, "symbols"]])
  group <- neighbourhoods(z, exact_strata)
  # A user's test may read a few whole numbers as categories.
  is_category <- exact_strata || 1 %in% series$nominal ||
    test == "custom" && is_whole(x) && has_few_values(x, max_whole_symbols)
  # Rows of one neighbourhood still differ a little in z, so a number's linear part stays in place.
  residual <- if (is_category) x else stats::lm.fit(cbind(1, z), x)$residuals
  fitted <- x - residual
  slots <- order(group)
  shuffled <- vapply(seq_len(permutations), function(i) {
    series$values[slots, 1] <- fitted[slots] + residual[order(group, stats::runif(length(group)))]
    run(series)[["strength"]]
  }, 0)
  monte_carlo_p(strength, shuffled)
}

# Halves the rows along their widest condition until groups are small or constant.
neighbourhoods <- function(z, exact_strata) {
  group <- integer(nrow(z))
  z <- scale(z)
  z[is.na(z)] <- 0
  divide <- function(rows) {
    widths <- apply(z[rows, , drop = FALSE], 2, stats::sd)
    if (length(rows) < (if (exact_strata) 2 else 8) || !any(widths > 1e-12)) {
      group[rows] <<- rows[1]
      return(invisible())
    }
    values <- z[rows, which.max(widths)]
    lower <- values <= stats::median(values) & values < max(values)
    divide(rows[lower])
    divide(rows[!lower])
  }
  divide(seq_len(nrow(z)))
  group
}

# The complete rows of x, y and z, in the form that the core reads.
as_observations <- function(x, y, z, symbols = FALSE) {
  parts <- Filter(length, list(x = x, y = y, z = z))
  for (name in c("x", "y")) {
    if (is.null(parts[[name]]) || NCOL(parts[[name]]) != 1) {
      abort_argument(name, "one variable", parts[[name]])
    }
  }
  check_same_times(lapply(parts, own_times))
  columns <- Map(observed_columns, parts, names(parts), symbols)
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
    nominal = which(unlist(
      lapply(columns, function(part) attr(part, "nominal") %||% logical(ncol(part))),
      use.names = FALSE
    )),
    values = values, active = seq_len(ncol(values)),
    age = integer(nrow(values)), trial = rep.int(1L, nrow(values)),
    time = numeric(nrow(values))
  )
}

is_finite_numbers <- function(x) is.double(x) && !is.object(x) && length(dim(x)) <= 2 && is.finite(sum(x))

observed_columns <- function(part, name, symbols) {
  # Testing is often done in loops, where reading plain numbers would take as long as the test.
  if (!isTRUE(symbols) && is_finite_numbers(part)) {
    return(as.matrix(part))
  }
  frame <- as_frame(part)
  if (ncol(frame$values) == 1) names(frame$special)[] <- frame$names <- name
  if (!isFALSE(symbols)) frame <- code_symbols(frame, beside_numbers = !isTRUE(symbols))
  check_numeric(frame)
  infinite <- which(is.infinite(frame$values))
  if (length(infinite)) {
    column <- arrayInd(infinite[1], dim(frame$values))[, 2]
    abort_infinite(frame$values[, column], frame$names[column])
  }
  if (isTRUE(symbols)) check_symbols(frame)
  `attr<-`(frame$values, "nominal", frame$names %in% frame$nominal)
}
