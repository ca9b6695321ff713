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
  left_out <- cut_note("clearest", pairs, length(all), "pairs")
  shown <- shown[!is.na(shown$panel), ]
  band_plot(shown, "step", object, left_out, no_effect(object)) +
    reading_layers(shown) +
    ggplot2::scale_x_continuous(breaks = whole_breaks) +
    ggplot2::labs(x = "steps after the move", y = "effect")
}

# The two readings, in the panels where they differ.
reading_layers <- function(shown) {
  shown <- shown[shown$panel %in% shown$panel[readings_differ(shown)], ]
  if (nrow(shown) == 0) {
    return(NULL)
  }
  reading <- rep(c("if first", "if last"), each = nrow(shown))
  both <- data.frame(panel = shown$panel, step = shown$step, estimate = c(shown$if_first, shown$if_last), reading)
  layer <- if (anyDuplicated(shown$panel)) {
    ggplot2::geom_line(ggplot2::aes(linetype = .data$reading), both, colour = "grey20")
  } else {
    ggplot2::geom_point(ggplot2::aes(shape = .data$reading), both, colour = "grey20")
  }
  dashes <- ggplot2::scale_linetype_manual(values = c("dashed", "dotted"))
  list(layer, dashes, ggplot2::labs(linetype = NULL, shape = NULL))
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
  shown <- in_variable_panels(shown, shown$variable, variables, max_variable_panels)
  in_panels <- function(table) {
    table$time <- plotted_times(table$time)
    table$panel <- shown$panel[match(table$variable, shown$variable)]
    table[!is.na(table$panel), ]
  }
  history <- attr(object, "history")
  before <- if (!is.null(history)) ggplot2::geom_line(data = in_panels(history), colour = "grey30", na.rm = TRUE)
  happened <- if (!is.null(actual)) in_panels(with_actual(shown, actual))
  notes <- c(attr(shown, "left_out"), if (!is.null(actual)) "Points are what then happened.")
  band_plot(in_panels(shown), "time", object, notes, before) +
    (if (!is.null(actual)) ggplot2::geom_point(data = happened, size = 0.8, colour = "grey20", na.rm = TRUE)) +
    ggplot2::labs(x = NULL, y = NULL)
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
