#' The paper's Hilbert-Schmidt statistic
#'
#' Computes \eqn{H_n = Tr[R_Y R_X - 2 R_Y R_X R_Z + R_Y R_Z R_X R_Z]} exactly. Each
#' \eqn{R = G (G + n \epsilon I)^{-1}} comes from a centred Gram matrix, and those of `x` and `y`
#' include `z`. The kernel is `exp(-|a - b|^2 / (2 * bandwidth^2))` on standardised columns.
#'
#' \eqn{H_n} has no known null distribution, and its time is cubic in the rows, which are limited to
#' 2,000. For a p-value, or more rows, use [ci_test()] with `test = "hsic"`.
#'
#' @inheritParams ci_test
#' @param epsilon (number or `NULL`) The regularisation. `NULL` gives `0.02 * n^(-1/4)`, which shrinks
#'   slowly enough for \eqn{H_n} to be consistent.
#' @param bandwidth (number or `NULL`) `NULL` gives `sqrt(1 + ncol(z))`, which follows the typical
#'   distance between rows.
#' @return A number; `NA`, with a warning, if `x` or `y` is constant.
#' @examples
#' x <- rnorm(100)
#' hsic_statistic(x, x^2 + rnorm(100))
#' hsic_statistic(x, rnorm(100))
#' @export
hsic_statistic <- function(x, y, z = NULL, epsilon = NULL, bandwidth = NULL) {
  epsilon <- if (is.null(epsilon)) NA_real_ else check_positive(epsilon)
  bandwidth <- if (is.null(bandwidth)) NA_real_ else check_positive(bandwidth)
  series <- as_observations(x, y, z)
  check_test_size(nrow(series$values), ncol(series$values), "exact_hsic")
  found <- run_core("single_test", series = series, test = "exact_hsic", epsilon = epsilon, bandwidth = bandwidth)
  if (!is.na(found[["statistic"]])) {
    return(found[["statistic"]])
  }
  warn("untestable", "The statistic cannot be computed: {.arg x} or {.arg y} is constant, or
                      {.arg epsilon} is too small.")
  NA_real_
}
