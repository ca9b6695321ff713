#' @rdname graph_set
#' @export
plot.cits_graph_set <- function(x, ...) invisible(print(ggplot2::autoplot(x, ...)))

max_panels <- 36

#' @rdname graph_set
#' @exportS3Method ggplot2::autoplot
autoplot.cits_graph_set <- function(object, groups = NULL, labels = NULL, # nolint: object_name_linter.
                                    columns = NULL, ...) {
  variables <- object[[1]]$variables
  shown <- utils::head(unclass(object), max_panels)
  edges <- signed_edges(stack_edges(shown, rolled_edges))
  edges$group <- factor(edges$group, names(shown))
  labels <- if (is.null(labels)) length(variables) * sqrt(length(shown)) <= 45 else check_flag(labels)
  plot_matrix(variables, edges, variable_groups(groups, variables), labels) +
    ggplot2::geom_blank(data = data.frame(x = 1, y = 1, group = factor(names(shown), names(shown)))) +
    ggplot2::facet_wrap(~group, ncol = if (!is.null(columns)) check_count(columns)) +
    ggplot2::labs(
      caption = if (length(object) > max_panels) paste("The first", max_panels, "of", length(object), "graphs.")
    )
}

edge_labels <- function(edges) printable(paste(edges$from, "->", edges$to, recycle0 = TRUE))

#' @rdname graph_set
#' @exportS3Method ggplot2::autoplot
autoplot.cits_rolling <- function(object, edges = 30, ...) { # nolint: object_name_linter.
  windows <- attr(object, "windows")
  middle <- windows$start + (windows$end - windows$start) / 2
  cells <- signed_edges(stack_edges(object, rolled_edges))
  cells <- cells[cells$from != cells$to, ]
  label <- edge_labels(cells)
  common <- utils::head(names(sort(-table(label))), check_count(edges))
  cells$time <- middle[match(cells$group, names(object))]
  cells$edge <- factor(label, rev(intersect(label, common)))
  step <- if (length(middle) > 1) min(diff(as.double(middle))) else as.double(windows$end) - as.double(windows$start)
  cells <- cells[!is.na(cells$edge), ]
  ggplot2::ggplot(cells, ggplot2::aes(.data$time, .data$edge)) +
    matrix_cells(cells, width = step, height = 0.85) +
    ggplot2::expand_limits(x = middle) +
    ggplot2::labs(
      x = "middle of the window", y = NULL,
      caption = if (length(unique(label)) > edges) paste("The", edges, "commonest edges.")
    ) +
    ggplot2::theme_bw()
}

#' @rdname cits_bootstrap
#' @export
plot.cits_bootstrap <- function(x, ...) invisible(print(autoplot.cits_bootstrap(x, ...)))

#' @rdname cits_bootstrap
#' @exportS3Method ggplot2::autoplot
autoplot.cits_bootstrap <- function(object, edges = 40, ...) { # nolint: object_name_linter.
  shown <- object$edges[object$edges$in_fit, ]
  shown <- utils::head(shown[order(shown$from == shown$to, -shown$frequency), ], check_count(edges))
  label <- paste0(edge_labels(shown), " (", shown$lag, ")", recycle0 = TRUE)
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
