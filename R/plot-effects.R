#' @rdname causal_effect
#' @export
plot.cits_effect <- function(x, ...) invisible(print(autoplot.cits_effect(x, ...)))

#' @rdname causal_effect
#' @exportS3Method ggplot2::autoplot
autoplot.cits_effect <- function(object, pairs = 16, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("from", "to", "step"))
  label <- edge_labels(shown)
  all <- unique(label)
  size <- if (isTRUE(attr(object, "ratio"))) log(shown$estimate) else shown$estimate
  # A variable's effect on itself is always clear, and seldom the question.
  clarity <- ifelse(shown$from == shown$to, -1, abs(size) / pmax(shown$std_error, .Machine$double.xmin))
  chosen <- utils::head(unique(label[order(-clarity)]), check_count(pairs))
  shown$panel <- factor(label, intersect(all, chosen))
  left_out <- if (length(all) > pairs) paste("The", pairs, "clearest of", with_commas(length(all)), "pairs.")
  band_plot(shown[!is.na(shown$panel), ], "step", object, left_out, no_effect(object)) +
    ggplot2::scale_x_continuous(breaks = function(limits) unique(round(pretty(limits)))) +
    ggplot2::labs(x = "steps after the move", y = "effect")
}

no_effect <- function(object) ggplot2::geom_hline(yintercept = 0 + isTRUE(attr(object, "ratio")), colour = "grey60")

#' @rdname effect_curve
#' @export
plot.cits_curve <- function(x, ...) invisible(print(autoplot.cits_curve(x, ...)))

#' @rdname effect_curve
#' @exportS3Method ggplot2::autoplot
autoplot.cits_curve <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("from", "to", "value"))
  shown$panel <- factor(edge_labels(shown), unique(edge_labels(shown)))
  ends <- attr(object, "range")
  ends <- ends[ends > min(shown$value) & ends < max(shown$value)]
  behind <- list(no_effect(object), if (length(ends)) ggplot2::geom_vline(xintercept = ends, linetype = "dashed"))
  band_plot(shown, "value", object, NULL, behind) + ggplot2::labs(x = printable(shown$from[1]), y = "effect")
}

#' @rdname predict.cits_graph
#' @export
plot.cits_forecast <- function(x, ...) invisible(print(autoplot.cits_forecast(x, ...)))

#' @rdname predict.cits_graph
#' @exportS3Method ggplot2::autoplot
autoplot.cits_forecast <- function(object, variables = NULL, actual = NULL, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("variable", "time"))
  all <- unique(shown$variable)
  chosen <- if (is.null(variables)) utils::head(all, 12) else all[unique(match_variables(variables, all))]
  in_panels <- function(table) {
    if (!inherits(table$time, c("Date", "POSIXt"))) table$time <- as.double(table$time)
    table$panel <- factor(table$variable, chosen, make.unique(printable(chosen)))
    table[!is.na(table$panel), ]
  }
  history <- attr(object, "history")
  before <- if (!is.null(history)) ggplot2::geom_line(data = in_panels(history), colour = "grey30", na.rm = TRUE)
  left_out <- if (is.null(variables) && length(all) > 12) paste("The first 12 of", length(all), "variables.")
  after <- if (!is.null(actual)) ggplot2::geom_point(data = in_panels(with_actual(shown, actual)), na.rm = TRUE)
  band_plot(in_panels(shown), "time", object, left_out, before) + after + ggplot2::labs(x = NULL, y = NULL)
}

# A forecast's rows with what happened in place of the estimate.
with_actual <- function(shown, actual) {
  actual <- if (is.data.frame(actual) || is.matrix(actual)) Filter(is.numeric, as.data.frame(actual))
  if (!any(shown$variable %in% names(actual)) || is.null(shown$step)) {
    abort("argument", "{.arg actual} must be a table with a row per step, and some of the forecast's variables.")
  }
  rows <- replace(shown$step, shown$step > nrow(actual), NA)
  replace(shown, "estimate", list(as.matrix(actual)[cbind(rows, match(shown$variable, names(actual)))]))
}

rows_to_plot <- function(object, columns) {
  if (!all(columns %in% names(object)) || nrow(object) == 0) {
    abort("argument", "A plot needs some rows, with the columns {.field {columns}}.")
  }
  as.data.frame(object)
}

plotted_rows <- function(object, keys) rows_to_plot(object, c(keys, interval_columns))

result_style <- function(object, left_out, subtitle = attr(object, "about")) {
  caption <- c(left_out, attr(object, "note"))
  list(
    ggplot2::labs(
      subtitle = if (length(subtitle)) printable(subtitle),
      caption = if (length(caption)) paste(strwrap(printable(caption), 100), collapse = "\n")
    ),
    ggplot2::theme_bw()
  )
}

# A band needs two steps, so a single one gets a bar.
band_plot <- function(shown, along, object, left_out, behind) {
  limits <- ggplot2::aes(ymin = .data$conf_low, ymax = .data$conf_high)
  blue <- colours[["blue"]]
  layers <- if (anyDuplicated(shown$panel)) {
    list(ggplot2::geom_ribbon(limits, fill = blue, alpha = 0.2), ggplot2::geom_line(colour = blue))
  } else {
    ggplot2::geom_pointrange(limits, colour = blue)
  }
  ggplot2::ggplot(shown, ggplot2::aes(.data[[along]], .data$estimate)) +
    behind +
    layers +
    ggplot2::facet_wrap(~panel, scales = "free_y") +
    result_style(object, left_out)
}
