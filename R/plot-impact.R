#' @rdname causal_impact
#' @export
plot.cits_impact <- function(x, ...) invisible(print(autoplot.cits_impact(x, ...)))

impact_views <- c("data and course", "effect", "sum of effects")
plotted_targets <- 4

#' @rdname causal_impact
#' @exportS3Method ggplot2::autoplot
autoplot.cits_impact <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  after <- plotted_rows(object, c("variable", "time", "observed", "expected", "total", "total_low", "total_high"))
  all <- unique(after$variable)
  chosen <- utils::head(all, plotted_targets)
  titles <- c(outer(make.unique(printable(chosen)), impact_views, paste, sep = ": "))
  # Several trials are drawn as their means at each time.
  in_view <- function(table, view, estimate, low = estimate, high = estimate) {
    keys <- list(panel = match(table$variable, chosen) + length(chosen) * (view - 1), time = as.double(table$time))
    means <- stats::aggregate(data.frame(estimate, conf_low = low, conf_high = high), keys, mean, na.rm = TRUE)
    means$panel <- factor(means$panel, seq_along(titles), titles)
    replace(means, "time", list(plain_times(means$time, table$time)))
  }
  shown <- rbind(
    in_view(after, 1, after$expected, after$observed - after$conf_high, after$observed - after$conf_low),
    in_view(after, 2, after$estimate, after$conf_low, after$conf_high),
    in_view(after, 3, after$total, after$total_low, after$total_high)
  )
  data <- rbind(attr(object, "history"), after[c("variable", "time", "observed")])
  zero <- data.frame(panel = factor(titles[-seq_along(chosen)], titles), at = 0)
  behind <- list(
    ggplot2::geom_hline(ggplot2::aes(yintercept = .data$at), zero, colour = "grey60"),
    ggplot2::geom_vline(xintercept = min(shown$time), colour = "grey60", linetype = "dashed"),
    ggplot2::geom_line(data = in_view(data, 1, data$observed), colour = "grey30", na.rm = TRUE)
  )
  left_out <- c(
    cut_note("first", plotted_targets, length(all), "targets"),
    if (length(unique(after[["trial"]])) > 1) "Means over the trials, with a single trial's intervals."
  )
  band_plot(shown[!is.na(shown$estimate + shown$conf_low), ], "time", object, left_out, behind) +
    ggplot2::facet_wrap(~panel, ncol = length(chosen), scales = "free_y", drop = FALSE) +
    ggplot2::labs(x = NULL, y = NULL)
}
