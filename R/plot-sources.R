# Plots of the decompositions, spectra and root causes.

# Sums `value` by `panel`, `x` and `source`. Sources beyond the colours are joined, the smallest first.
stacked_sources <- function(panel, x, source, value) {
  sizes <- abs(value) / pmax(stats::ave(abs(value), panel, FUN = sum), .Machine$double.xmin)
  all <- unique(source)
  largest <- all[order(-rowsum(sizes, source, reorder = FALSE))]
  kept <- intersect(all, utils::head(largest, length(colours) - (length(all) > length(colours))))
  labels <- make.unique(printable(c(kept, "(others)")))
  source <- factor(match(source, kept, length(labels)), seq_along(labels), labels)
  cell <- (match(x, unique(x)) * as.double(nlevels(panel)) + as.integer(panel)) * length(labels) + as.integer(source)
  data.frame(panel, x, source)[!duplicated(cell), ] |> cbind(value = c(rowsum(value, cell, reorder = FALSE)))
}

#' @rdname variance_decomposition
#' @export
plot.cits_variance <- function(x, ...) invisible(print(autoplot.cits_variance(x, ...)))

#' @rdname variance_decomposition
#' @exportS3Method ggplot2::autoplot
autoplot.cits_variance <- function(object, variables = NULL, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- rows_to_plot(object, c("from", "to", "step", "estimate"))
  shown <- in_variable_panels(shown, shown$to, variables, max_variable_panels)
  bars <- stacked_sources(shown$panel, shown$step, shown$from, shown$estimate)
  ggplot2::ggplot(bars, ggplot2::aes(.data$x, .data$value, fill = .data$source)) +
    ggplot2::geom_col() +
    ggplot2::facet_wrap(~panel) +
    ggplot2::scale_fill_manual(values = unname(colours)) +
    ggplot2::scale_x_continuous(breaks = whole_breaks) +
    ggplot2::labs(x = "steps ahead", y = "share of the forecast error's variance") +
    result_style(object, attr(shown, "left_out"), NULL)
}

#' @rdname historical_decomposition
#' @export
plot.cits_history <- function(x, ...) invisible(print(autoplot.cits_history(x, ...)))

#' @rdname historical_decomposition
#' @exportS3Method ggplot2::autoplot
autoplot.cits_history <- function(object, variables = NULL, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- rows_to_plot(object, c("time", "variable", "source", "contribution"))
  # In levels these two would swamp the shocks. subset() drops the attribute.
  is_expected <- shown$source %in% (attr(object, "expected") %||% c("(baseline)", "(start)"))
  beyond <- if (any(is_expected) && !all(is_expected)) ", beyond the baseline and the start"
  if (!is.null(beyond)) shown <- shown[!is_expected, ]
  shown <- in_variable_panels(shown, shown$variable, variables, 6)
  x <- as.double(shown$time)
  has_trials <- length(unique(shown$trial)) > 1
  if (has_trials) x <- as.integer(interaction(match(x, sort(unique(x))), shown$trial, drop = TRUE))
  line <- stacked_sources(shown$panel, x, character(length(x)), shown$contribution)
  bars <- stacked_sources(shown$panel, x, shown$source, replace(shown$contribution, is.na(shown$contribution), 0))
  bars$middle <- stats::ave(bars$value, bars$panel, match(bars$x, x), bars$value > 0, FUN = cumsum) - bars$value / 2
  # Bars as wide as the shortest month would leave white lines, and geom_col() warns of wider ones.
  gaps <- diff(sort(unique(x)))
  width <- if (length(gaps)) max(gaps[gaps < 1.2 * min(gaps)]) else 1
  on_axis <- function(table) replace(table, "x", list(if (has_trials) table$x else plain_times(table$x, shown$time)))
  ggplot2::ggplot(on_axis(bars), ggplot2::aes(.data$x, .data$value)) +
    ggplot2::geom_tile(ggplot2::aes(y = .data$middle, height = abs(.data$value), fill = .data$source), width = width) +
    (if (anyDuplicated(line$panel)) ggplot2::geom_line else ggplot2::geom_point)(data = on_axis(line), na.rm = TRUE) +
    ggplot2::facet_wrap(~panel, scales = "free_y", ncol = if (nlevels(shown$panel) > 3) 2 else 1) +
    ggplot2::scale_fill_manual(values = unname(colours)) +
    ggplot2::labs(x = if (has_trials) "rows, trial by trial", y = paste0("contribution", beyond)) +
    result_style(object, attr(shown, "left_out"))
}

#' @rdname spectral_influence
#' @export
plot.cits_spectrum <- function(x, ...) invisible(print(autoplot.cits_spectrum(x, ...)))

#' @rdname spectral_influence
#' @exportS3Method ggplot2::autoplot
autoplot.cits_spectrum <- function(object, pairs = 16, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("from", "to", "frequency"))
  label <- edge_labels(shown)
  all <- unique(label)
  strength <- rowsum(ifelse(shown$from == shown$to, -1, shown$estimate), label, reorder = FALSE)
  chosen <- all[sort(utils::head(order(-strength), check_count(pairs)))]
  left_out <- cut_note("strongest", pairs, length(all), "pairs")
  # A set's labels come before `from`.
  labels <- shown[seq_len(match("from", names(shown)) - 1)]
  fit <- printable(if (length(labels)) do.call(paste, unname(labels)) else character(nrow(shown)))
  by_band <- "band" %in% names(shown)
  drawn <- data.frame(
    shown[interval_columns],
    x = if (by_band) as_panels(shown$band, as.character(unique(shown$band))) else shown$frequency,
    fit = factor(fit, unique(fit)), panel = factor(label, chosen)
  )[label %in% chosen, ]
  limits <- ggplot2::aes(ymin = .data$conf_low, ymax = .data$conf_high)
  layers <- if (by_band || length(unique(drawn$x)) == 1) {
    ggplot2::geom_pointrange(limits, position = ggplot2::position_dodge(0.6 * by_band), size = 0.25)
  } else {
    list(ggplot2::geom_ribbon(limits, alpha = 0.2 / sqrt(nlevels(drawn$fit)), colour = NA), ggplot2::geom_line())
  }
  # Near a unit root, the lowest frequencies and their intervals would flatten all else.
  usual <- max(1.5 * drawn$estimate, stats::quantile(drawn$conf_high, 0.9, na.rm = TRUE), na.rm = TRUE)
  heights <- c(drawn$estimate, pmin(drawn$conf_high, usual), 1e-6)
  top <- max(heights[is.finite(heights)])
  ggplot2::ggplot(drawn, ggplot2::aes(.data$x, .data$estimate, colour = .data$fit, fill = .data$fit)) +
    layers +
    ggplot2::facet_wrap(~panel) +
    ggplot2::scale_colour_manual(
      values = rep_len(unname(colours), nlevels(drawn$fit)), aesthetics = c("colour", "fill"),
      guide = if (nlevels(drawn$fit) %in% 2:length(colours)) "legend" else "none"
    ) +
    ggplot2::scale_y_sqrt() +
    ggplot2::coord_cartesian(ylim = c(0, top)) +
    ggplot2::labs(x = if (by_band) "band" else "frequency", y = "influence, on a square-root scale") +
    result_style(object, left_out)
}

#' @rdname root_causes
#' @export
plot.cits_causes <- function(x, ...) invisible(print(autoplot.cits_causes(x, ...)))

#' @rdname root_causes
#' @exportS3Method ggplot2::autoplot
autoplot.cits_causes <- function(object, variables = 6, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- rows_to_plot(object, c("variable", "time", "end", "share", "p_adjusted"))
  shocks <- attr(object, "shocks")
  if (is.null(shocks)) abort("argument", "A plot needs the result of {.fn root_causes} as it was returned.")
  shown <- utils::head(shown, check_count(variables))
  titles <- sprintf("%s: share %g, adjusted p = %.2g", shown$variable, round(shown$share, 2) + 0, shown$p_adjusted)
  shown$panel <- as_panels(titles, titles)
  shown[c("time", "end")] <- lapply(shown[c("time", "end")], plotted_times)
  drawn <- data.frame(
    panel = rep(shown$panel, each = length(shocks$time)), time = rep(plotted_times(shocks$time), nrow(shown)),
    shock = c(shocks$values[, shown$variable])
  )
  left_out <- cut_note("likeliest", nrow(shown), nrow(object), "variables")
  ggplot2::ggplot(drawn) +
    ggplot2::geom_rect(
      ggplot2::aes(xmin = .data$time, xmax = .data$end), shown[which(shown$p_adjusted < 0.05), ],
      ymin = -Inf, ymax = Inf, fill = colours[["orange"]], colour = colours[["orange"]], alpha = 0.25
    ) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    (if (length(shocks$time) > 1) ggplot2::geom_line else ggplot2::geom_point)(
      ggplot2::aes(.data$time, .data$shock),
      colour = colours[["blue"]], na.rm = TRUE
    ) +
    ggplot2::facet_wrap(~panel, ncol = 2) +
    ggplot2::labs(x = NULL, y = "shock, in usual standard deviations") +
    result_style(object, left_out)
}
