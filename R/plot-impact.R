#' @rdname causal_impact
#' @export
plot.cits_impact <- function(x, ...) invisible(print(autoplot.cits_impact(x, ...)))

impact_views <- c("data and course", "effect", "sum of effects")
plotted_targets <- 4
impact_lines <- c(data = "grey20", `fit before the start` = "#E69F00", `without the intervention` = "#0072B2")

#' @rdname causal_impact
#' @exportS3Method ggplot2::autoplot
autoplot.cits_impact <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  after <- plotted_rows(object, c("variable", "time", "observed", "expected", "total", "total_low", "total_high"))
  all <- unique(after$variable)
  chosen <- utils::head(all, plotted_targets)
  is_pooled <- length(unique(after[["trial"]])) > 1
  by_step <- attr(object, "by_step")
  along <- if (isTRUE(attr(object, "is_staggered")) && is_pooled) "since" else "time"
  if (is_pooled && !is.null(by_step)) after <- cbind(by_step, time = after$time[match(by_step$since, after$since)])
  titles <- c(outer(make.unique(printable(chosen)), utils::head(impact_views, 3 - is_pooled), paste, sep = ": "))
  # Several trials are drawn as their means.
  in_view <- function(table, view, estimate, low = estimate, high = estimate) {
    keys <- list(panel = match(table$variable, chosen) + length(chosen) * (view - 1), time = as.double(table[[along]]))
    means <- stats::aggregate(data.frame(estimate, conf_low = low, conf_high = high), keys, mean, na.rm = TRUE)
    means$panel <- factor(means$panel, seq_along(titles), titles)
    replace(means, "time", list(plain_times(means$time, table[[along]])))
  }
  course <- in_view(after, 1, after$expected, after$observed - after$conf_high, after$observed - after$conf_low)
  shown <- rbind(
    course, in_view(after, 2, after$estimate, after$conf_low, after$conf_high),
    if (!is_pooled) in_view(after, 3, after$total, after$total_low, after$total_high)
  )
  history <- attr(object, "history")
  data <- rbind(history[c("variable", along, "observed")], after[c("variable", along, "observed")])
  lines <- list(in_view(data, 1, data$observed), if (!is.null(history)) in_view(history, 1, history$expected), course)
  zero <- data.frame(panel = factor(titles[-seq_along(chosen)], titles), at = 0)
  behind <- list(
    ggplot2::geom_hline(ggplot2::aes(yintercept = .data$at), zero, colour = "grey60"),
    ggplot2::geom_vline(xintercept = min(shown$time), colour = "grey60", linetype = "dashed"),
    named_lines(lines, impact_lines)
  )
  notes <- c(cut_note("first", plotted_targets, length(all), "targets"), if (is_pooled) "Means over the trials.")
  band_plot(shown[!is.na(shown$estimate + shown$conf_low), ], "time", object, notes, behind) +
    ggplot2::facet_wrap(~panel, ncol = length(chosen), scales = "free_y", drop = FALSE) +
    ggplot2::labs(x = if (along == "since") "steps since the start", y = NULL, colour = NULL) +
    ggplot2::theme(legend.position = "top")
}

# A line for each table, with a legend. `styles` gives their names and colours.
named_lines <- function(tables, styles) {
  lines <- do.call(
    rbind, Map(function(table, name) if (!is.null(table)) cbind(table, line = name), tables, names(styles))
  )
  list(
    ggplot2::geom_line(ggplot2::aes(colour = .data$line), lines, na.rm = TRUE),
    ggplot2::scale_colour_manual(values = styles)
  )
}
