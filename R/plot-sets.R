#' @rdname graph_set
#' @export
plot.cits_graph_set <- function(x, ...) invisible(print(ggplot2::autoplot(x, ...)))

max_panels <- 36

#' @rdname graph_set
#' @exportS3Method ggplot2::autoplot
autoplot.cits_graph_set <- function(object, groups = NULL, labels = NULL, # nolint: object_name_linter.
                                    columns = NULL, ..., type = "matrix") {
  check_no_more("plot", ...)
  check_set(object)
  check_choice(type, "matrix")
  variables <- set_variables(object)
  shown <- utils::head(object, max_panels)
  panels <- factor(seq_along(shown), labels = make.unique(printable(names(shown))))
  edges <- stack_graphs(shown, matrix_edges)
  edges$group <- panels[edges$graph]
  labels <- if (is.null(labels)) length(variables) * sqrt(length(shown)) <= 45 else check_flag(labels)
  notes <- c(
    cut_note("first", max_panels, length(object), "graphs"),
    if (any(edges$is_open)) "An open link fills both of its cells."
  )
  plot_matrix(variables, edges, variable_groups(groups, variables), labels) +
    ggplot2::geom_blank(ggplot2::aes(1, 1), data.frame(group = panels), inherit.aes = FALSE) +
    ggplot2::facet_wrap(~group, ncol = if (!is.null(columns)) check_count(columns)) +
    ggplot2::labs(caption = if (length(notes)) paste(notes, collapse = " "))
}

#' @rdname graph_set
#' @exportS3Method ggplot2::autoplot
autoplot.cits_rolling <- function(object, edges = 30, ..., type = "time") { # nolint: object_name_linter.
  if (check_choice(type, c("time", "matrix")) == "matrix") {
    if (!missing(edges)) abort("argument", "{.arg edges} applies to the time view alone.")
    return(autoplot.cits_graph_set(object, ...))
  }
  check_no_more("plot", ...)
  check_set(object)
  windows <- attr(object, "windows")
  middle <- (as.double(windows$start) + as.double(windows$end)) / 2
  cells <- stack_graphs(object, matrix_edges)
  cells <- cells[cells$from != cells$to & is_listed_once(cells, set_variables(object)), ]
  label <- link_labels(cells)
  common <- utils::head(names(sort(-table(label))), check_count(edges))
  cells$time <- plain_times(middle[cells$graph], windows$start)
  cells$edge <- factor(label, rev(intersect(label, common)))
  spacing <- diff(sort(unique(middle)))
  step <- if (length(spacing)) min(spacing) else as.double(windows$end[1]) - as.double(windows$start[1])
  cells <- cells[!is.na(cells$edge), ]
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$edge)) +
    matrix_cells(cells, width = step, height = 0.85) +
    ggplot2::expand_limits(x = plain_times(middle, windows$start)) +
    ggplot2::labs(
      x = "middle of the window", y = NULL,
      caption = cut_note("commonest", edges, length(unique(label)), "edges")
    ) +
    ggplot2::theme_bw()
}

#' @rdname edge_differences
#' @export
plot.cits_differences <- function(x, ...) invisible(print(autoplot.cits_differences(x, ...)))

#' @rdname edge_differences
#' @exportS3Method ggplot2::autoplot
autoplot.cits_differences <- function(object, edges = 20, alpha = 0.05, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  verdicts <- paste(c("differs at", "does not differ at"), "a false discovery rate of", format(check_level(alpha)))
  rows <- as.data.frame(object)
  rows <- rows[order(rows$p_value), ]
  rows <- rows[!is.na(rows$p_value) & is_listed_once(rows, sort(unique(c(rows$from, rows$to)), method = "radix")), ]
  label <- paste0(link_labels(rows), " (", replace(rows$lag, is.na(rows$lag), "all lags"), ")", recycle0 = TRUE)
  rows$edge <- factor(label, rev(utils::head(unique(label), check_count(edges))))
  rows$verdict <- factor(verdicts[1 + (rows$p_adjusted > alpha)], verdicts)
  rows$contrast <- printable(paste(rows$group, "-", rows$reference, recycle0 = TRUE))
  ggplot2::ggplot(rows[!is.na(rows$edge), ], ggplot2::aes(.data$difference, .data$edge, colour = .data$verdict)) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_pointrange(ggplot2::aes(xmin = .data$conf_low, xmax = .data$conf_high)) +
    ggplot2::scale_colour_manual(NULL, values = unname(colours[c("vermilion", "grey")]), limits = verdicts) +
    (if (nrow(rows)) ggplot2::facet_wrap(~contrast)) +
    ggplot2::labs(
      x = "difference in weight", y = "edge (lag)",
      caption = cut_note("clearest", edges, length(unique(label)), "edges")
    ) +
    ggplot2::theme_bw() +
    ggplot2::theme(legend.position = "bottom", legend.direction = "vertical")
}

#' @rdname cits_bootstrap
#' @export
plot.cits_bootstrap <- function(x, ...) invisible(print(autoplot.cits_bootstrap(x, ...)))

#' @rdname cits_bootstrap
#' @exportS3Method ggplot2::autoplot
autoplot.cits_bootstrap <- function(object, edges = 40, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- object$edges[object$edges$in_fit, ]
  shown$directed <- is.na(twin_rows(shown, object$fit$variables))
  shown <- shown[is_listed_once(shown, object$fit$variables), ]
  shown <- utils::head(shown[order(shown$from == shown$to, -shown$frequency), ], check_count(edges))
  label <- paste0(link_labels(shown), " (", shown$lag, ")", recycle0 = TRUE)
  shown$edge <- factor(label, rev(unique(label)))
  ggplot2::ggplot(
    shown,
    ggplot2::aes(.data$weight, .data$edge, xmin = .data$lower, xmax = .data$upper, colour = .data$frequency)
  ) +
    ggplot2::geom_vline(xintercept = 0, colour = "grey60") +
    ggplot2::geom_pointrange(na.rm = TRUE) +
    ggplot2::scale_colour_gradient(low = colours[["orange"]], high = colours[["blue"]], limits = c(0, 1)) +
    ggplot2::labs(y = "edge (lag)") +
    ggplot2::theme_bw()
}
