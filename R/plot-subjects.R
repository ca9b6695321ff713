#' @rdname subject_effects
#' @export
plot.cits_subject_effects <- function(x, ...) invisible(print(autoplot.cits_subject_effects(x, ...)))

#' @rdname subject_effects
#' @exportS3Method ggplot2::autoplot
autoplot.cits_subject_effects <- function(object, edges = 12, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("from", "to", "lag", "weight"))
  shown <- shown[order(shown$from == shown$to), ]
  label <- paste0(edge_labels(shown), " (", shown$lag, ")")
  shown$edge <- factor(label, utils::head(unique(label), check_count(edges)))
  shown <- shown[!is.na(shown$edge), ]
  shown$rank <- stats::ave(shown$estimate, shown$edge, FUN = function(own) rank(own, ties.method = "first"))
  ggplot2::ggplot(shown, ggplot2::aes(.data$rank, .data$estimate, ymin = .data$conf_low, ymax = .data$conf_high)) +
    ggplot2::geom_hline(yintercept = 0, colour = "grey60") +
    ggplot2::geom_linerange(colour = colours[["blue"]], alpha = 0.4) +
    ggplot2::geom_point(colour = colours[["blue"]], size = 1) +
    ggplot2::geom_hline(ggplot2::aes(yintercept = .data$weight), shown[shown$rank == 1, ], linetype = "dashed") +
    ggplot2::facet_wrap(~edge, scales = "free_y") +
    ggplot2::scale_x_continuous(breaks = NULL) +
    ggplot2::labs(
      x = "subjects, by weight", y = "weight",
      caption = paste("The dashed line is the mean.", cut_note("first", edges, length(unique(label)), "edges"))
    ) +
    ggplot2::theme_bw()
}

#' @rdname between_subjects
#' @export
plot.cits_between <- function(x, type = "all", ...) invisible(print(autoplot.cits_between(x, type, ...)))

#' @rdname between_subjects
#' @exportS3Method ggplot2::autoplot
autoplot.cits_between <- function(object, type = "all", ...) { # nolint: object_name_linter.
  if (check_choice(type, c("all", "network", "unrolled", "matrix")) != "all") {
    return(autoplot.cits_graph(object, type, ...))
  }
  layers <- c(graph_layers(object, object$within), list(`between subjects` = object))
  autoplot.cits_graph_set(graph_set(layers), ...)
}
