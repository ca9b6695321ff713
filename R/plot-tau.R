#' Plot the evidence for each lag
#'
#' Draws each lag's p-value from [select_tau()] on a logarithmic scale, with stronger evidence higher. Lags above the
#' dashed line have clear evidence of an edge, and the deepest of them is the chosen `tau`.
#'
#' @param x,object (`cits_tau`) A result of [select_tau()].
#' @param ... Unused.
#' @return A ggplot. `plot()` draws it, and returns it invisibly.
#' @examples
#' plot(select_tau(read.csv(system.file("extdata", "catchment.csv", package = "cits"))))
#' @export
plot.cits_tau <- function(x, ...) invisible(print(autoplot.cits_tau(x, ...)))

#' @rdname plot.cits_tau
#' @exportS3Method ggplot2::autoplot
autoplot.cits_tau <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  lags <- object$evidence
  # Far smaller p-values would press the threshold against the axis.
  most <- 16
  lags$height <- pmin(-log10(lags$p_value), most)
  lags$is_clear <- lags$edges > 0
  clear <- lags[lags$is_clear, ]
  show_counts <- nrow(clear) > 0 && all(diff(clear$lag) >= max(lags$lag) / 30)
  powers <- c(0, 2, 4, 8, 12, most)
  marks <- expression(1, 0.01, 10^-4, 10^-8, 10^-12, phantom() <= 10^-16)
  ggplot2::ggplot(lags, ggplot2::aes(.data$lag, .data$height, colour = .data$is_clear)) +
    ggplot2::geom_hline(yintercept = -log10(clear_evidence), linetype = "dashed", colour = "grey40") +
    ggplot2::geom_segment(ggplot2::aes(xend = .data$lag, yend = 0)) +
    ggplot2::geom_point(size = ifelse(lags$is_clear, 2, min(2, 10 / sqrt(nrow(lags))))) +
    (if (show_counts) ggplot2::geom_text(ggplot2::aes(label = .data$edges), clear, vjust = -1, size = 3)) +
    ggplot2::scale_colour_manual(values = c(`FALSE` = "grey60", `TRUE` = colours[["blue"]]), guide = "none") +
    ggplot2::scale_x_continuous("lag", breaks = intersect(c(1, pretty(lags$lag, 8)), lags$lag)) +
    ggplot2::scale_y_continuous(
      "p-value",
      breaks = powers, labels = marks, limits = c(0, 1.06 * max(lags$height, 4, na.rm = TRUE))
    ) +
    ggplot2::labs(
      subtitle = paste("Chosen tau:", object$tau), caption = if (show_counts) "Numbers count the clear edges."
    ) +
    ggplot2::theme_bw() +
    ggplot2::theme(panel.grid.minor = ggplot2::element_blank())
}
