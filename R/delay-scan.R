#' Scan a pair over delays
#'
#' Computes the transfer entropy, the mutual information and the channel capacity at every delay, all on the
#' same windows.
#'
#' @inheritParams transfer_entropy
#' @param max_delay (integer) The longest delay, up to 10,000.
#' @param surrogates (integer) As in [transfer_test()]. 0 leaves the p-values out.
#' @param x,object (`cits_scan`) A result.
#' @param ... Unused.
#' @return A data frame of class `cits_scan`: `delay`, `transfer_entropy`, `mutual_information`, `capacity`
#'   (`NA` for a tensor beyond the size limit) and `p_value`, which allows for the number of delays. `plot()`
#'   draws it, with a line that 5% of the surrogates' largest values exceed.
#' @examples
#' series <- simulate_series("ornstein_uhlenbeck", 5000)
#' plot(delay_scan(series$z, series$y, max_delay = 12))
#' @export
delay_scan <- function(source, target, max_delay = 10, source_history = 1, target_history = 1, trial = NULL,
                       symbols = 4, surrogates = 199, threads = NULL, missing = NULL) {
  check_count(max_delay, most = 1e4)
  delays <- seq_len(max_delay)
  threads <- thread_count(threads)
  task <- transfer_task(source, target, 0, source_history, target_history, NULL, NULL, trial, symbols, missing)
  bits <- shifted_bits(task, delays, check_count(surrogates, least = 0), threads)
  largest <- apply(bits, 2, max)[-1]
  depth <- max(target_history, max_delay + source_history - 1)
  plain <- join_terms(lagged(2, 0, source_history), lagged(1, 0))
  set <- dense_symbols(task$set)
  capacity <- function(delay) {
    channel_capacity(count_tensor(set, target_history, lagged(2, delay, source_history), depth = depth))
  }
  scan <- list2DF(list(
    delay = delays, transfer_entropy = bits[, 1],
    mutual_information = run_on_terms("information", set, plain, n_past = 0L, shifts = delays, depth = depth)[1, ],
    capacity = tryCatch(vapply(delays, capacity, 0), cits_error_limit = function(error) rep(NA_real_, max_delay)),
    p_value = if (surrogates > 0) vapply(bits[, 1], monte_carlo_p, 0, largest) else rep(NA_real_, max_delay)
  ))
  structure(
    scan, class = c("cits_scan", "data.frame"),
    threshold = stats::quantile(largest, 0.95, na.rm = TRUE, names = FALSE)
  )
}

#' @rdname delay_scan
#' @export
plot.cits_scan <- function(x, ...) invisible(print(autoplot.cits_scan(x, ...)))

#' @rdname delay_scan
#' @exportS3Method ggplot2::autoplot
autoplot.cits_scan <- function(object, ...) { # nolint: object_name_linter.
  measures <- c("transfer_entropy", "capacity", "mutual_information")
  long <- data.frame(
    delay = object$delay, bits = unlist(object[measures]),
    measure = factor(rep(measures, each = nrow(object)), measures, chartr("_", " ", measures))
  )
  threshold <- stats::na.omit(attr(object, "threshold"))
  ggplot2::ggplot(long, ggplot2::aes(.data$delay, .data$bits, colour = .data$measure, shape = .data$measure)) +
    ggplot2::geom_hline(yintercept = c(threshold), linetype = "dashed", colour = colours[["vermilion"]]) +
    (if (nrow(object) > 1) ggplot2::geom_line(na.rm = TRUE)) +
    ggplot2::geom_point(na.rm = TRUE) +
    ggplot2::scale_colour_manual(values = series_palette(3)) +
    ggplot2::scale_x_continuous(breaks = function(range) unique(round(pretty(range)))) +
    ggplot2::labs(
      colour = NULL, shape = NULL,
      caption = if (length(threshold)) "Transfer entropy above the dashed line is significant at 5%."
    ) +
    ggplot2::theme_bw()
}
