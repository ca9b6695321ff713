#' Transfer entropy
#'
#' How many bits a source's past tells about a target's next value, beyond the target's own past.
#'
#' Factors, logicals and words are symbols as they stand, and so are whole numbers with up to 16 distinct
#' values, or up to `symbols`. Other numbers, integer or double, are cut at their quantiles. Series with their own
#' times are aligned by them. Windows with a missing value, a fill value or a gap are dropped: see [cits_input].
#'
#' Only the words that occur are counted, so memory follows the rows. Histories can be up to 1,000 long,
#' but long ones inflate the estimate: use `bias_corrected`, or compare with surrogates.
#'
#' `mutual_information()` is the time-delayed mutual information: the same without the target's past.
#'
#' `transfer_test()` shifts the source around its end by random amounts between 10% and 90% of its
#' length, which keeps each series' own structure. With several delays it tests the largest value, and
#' takes the largest in each surrogate too. The p-value is `(b + 1) / (surrogates + 1)`.
#'
#' @param source,target (vector, `ts` or zoo) Two series. `source` may also be a [causal_tensor()], alone.
#' @param delay (integer) How many steps the source's latest sample lies before the target. `transfer_test()`
#'   takes several.
#' @param source_history,target_history (integer) How many samples of each past to use.
#' @param given (vector, matrix, data frame or `NULL`) Further series to condition on. Each enters with
#'   `source_history` samples.
#' @param given_delay (integer) Their delays: one for all, or one each.
#' @param trial (vector or `NULL`) Each row's recording. No window crosses between two.
#' @param symbols (integer) How many symbols measurements are cut into.
#' @param bias_corrected (logical) Subtract the leading term of the bias, `df / (2 n log 2)`. The result can be
#'   negative.
#' @param surrogates (integer) How many shifted sources to compare with, up to a million.
#' @inheritParams cits_input
#' @inheritParams cits
#' @return Bits. `transfer_test()` gives an `htest`, whose estimates are the best delay and the effective
#'   transfer entropy: the observed value less the surrogates' mean.
#' @references Sigtermans, D. (2020). Towards a framework for observational causality from time series: when
#'   Shannon meets Turing. *Entropy* 22, 426. \doi{10.3390/e22040426}
#' @examples
#' series <- simulate_series("linear_1")
#' transfer_entropy(series$X1, series$X3)
#' transfer_entropy(series$X1, series$X4, delay = 2, given = series$X3, given_delay = 1)
#' mutual_information(series$X1, series$X3, delay = 1)
#' transfer_test(series$X1, series$X4, delay = 1:5)
#' @export
transfer_entropy <- function(source, target, delay = 1, source_history = 1, target_history = 1, given = NULL,
                             given_delay = delay, trial = NULL, symbols = 4, bias_corrected = FALSE, threads = NULL,
                             missing = NULL) {
  if (inherits(source, "causal_tensor")) {
    return(tensor_information(source))
  }
  target_history <- check_count(target_history, 0, max_history)
  delay <- check_count(delay, least = min(target_history, 1))
  task <- transfer_task(
    source, target, delay, source_history, target_history, given, given_delay, trial, symbols, missing
  )
  found <- run_on_terms("information", task$set, task$terms, n_past = task$n_past, threads = thread_count(threads))
  check_windows_found(found[2])
  if (check_flag(bias_corrected)) less_bias(found) else found[1]
}

#' @rdname transfer_entropy
#' @export
mutual_information <- function(source, target, delay = 0, trial = NULL, symbols = 4, bias_corrected = FALSE,
                               missing = NULL) {
  transfer_entropy(
    source, target, delay, target_history = 0, trial = trial, symbols = symbols,
    bias_corrected = bias_corrected, missing = missing
  )
}

#' @rdname transfer_entropy
#' @export
transfer_test <- function(source, target, delay = 1, source_history = 1, target_history = 1, given = NULL,
                          given_delay = min(delay), trial = NULL, symbols = 4, surrogates = 199, threads = NULL,
                          missing = NULL) {
  name <- paste(deparse1(substitute(source)), "to", deparse1(substitute(target)))
  check_each(delay, check_count)
  surrogates <- check_count(surrogates)
  task <- transfer_task(source, target, 0, source_history, target_history, given, given_delay, trial, symbols, missing)
  bits <- shifted_bits(task, delay, surrogates, thread_count(threads))
  largest <- apply(bits, 2, max)
  structure(
    list(
      statistic = c(bits = largest[1]), parameter = c(surrogates = surrogates),
      p.value = monte_carlo_p(largest[1], largest[-1]),
      estimate = c(
        delay = delay[which.max(bits[, 1])], `effective bits` = largest[1] - mean(largest[-1], na.rm = TRUE)
      ),
      method = "Transfer entropy against circular shifts", data.name = name
    ),
    class = "htest"
  )
}

# The series are the target, the source, then the conditions.
transfer_task <- function(source, target, delay, source_history, target_history, given, given_delay, trial, symbols,
                          missing) {
  source_history <- check_count(source_history, 1, max_history)
  target_history <- check_count(target_history, 0, max_history)
  given <- as_columns(given)
  past <- lagged(1, 1, target_history)
  if (length(given)) {
    check_each(given_delay, check_count, least = 0)
    if (!length(given_delay) %in% c(1, length(given))) {
      abort_argument("given_delay", "one delay, or one per series", given_delay)
    }
    past <- join_terms(past, lagged(2 + seq_along(given), given_delay, source_history))
  }
  list(
    set = symbol_set(c(list(target = target, source = source), given), trial, symbols, missing),
    terms = join_terms(past, lagged(2, delay, source_history), lagged(1, 0)),
    n_past = length(past$lag), source_history = source_history
  )
}

# The core's answer has a column per estimate: bits, windows and degrees of freedom.
less_bias <- function(found) found[1, ] - found[3, ] / (2 * log(2) * found[2, ])

check_windows_found <- function(windows) {
  if (any(windows == 0)) abort("rows", "No window is complete.", i = "The series have too many missing values.")
}

max_surrogates <- 1e6
max_shifts <- 1e7

# Delays x (the data, then each surrogate). `task` has its source at delay 0.
shifted_bits <- function(task, delays, surrogates, threads) {
  if (surrogates > max_surrogates || length(delays) * as.double(surrogates) > max_shifts) {
    abort("limit", "The limits are a million surrogates, and {with_commas(max_shifts)} delays times surrogates.")
  }
  rows <- length(task$set$symbols[[1]])
  # A shift must stay clear of the delays under test, where the series is long enough for that.
  margin <- min(max(rows %/% 10, max(delays) + 1), rows %/% 3)
  offsets <- if (surrogates > 0) margin - 1 + sample.int(rows - 2 * margin + 1, surrogates, replace = TRUE)
  found <- run_on_terms(
    "information", task$set, task$terms,
    n_past = task$n_past, shifts = as.integer(outer(as.double(delays), c(0, offsets), "+") %% rows), threads = threads,
    depth = max(task$terms$lag, max(delays) + task$source_history - 1)
  )
  check_windows_found(found[2, seq_along(delays)])
  matrix(found[1, ], length(delays))
}
