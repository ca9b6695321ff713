# A graph's networks side by side.

# More variables cannot be read in a third of a figure.
most_apart <- 12

has_subjects <- function(graph) {
  has_baselines(graph[["model"]]) && max(graph$data$trial) >= length(graph$variables) + 3
}

default_view <- function(graph, truth) {
  if (is.null(truth) && length(graph$variables) <= most_apart && has_subjects(graph)) "apart" else "network"
}

# By title: the graph with its lagged edges, and with its same-step ones.
graph_layers <- function(graph, edges = graph$edges) {
  layer <- function(rows) replace(graph, "edges", list(edges[rows, ]))
  list(lagged = layer(edges$lag > 0), `same step` = layer(edges$lag == 0))
}

plot_apart <- function(graph, ...) {
  layers <- graph_layers(graph)
  # Drivers are drawn once, and a panel may be too gappy for its baselines.
  layers$lagged$model$drivers <- NULL
  if (has_subjects(graph)) {
    layers$`between subjects` <- tryCatch(between_subjects(graph), cits_error = function(error) NULL)
  }
  placed <- Map(function(layer, title, place) {
    network <- autoplot.cits_graph(layer, "network", ...) + ggplot2::labs(title = title) +
      ggplot2::theme(
        legend.position = "none", plot.caption = ggplot2::element_blank(),
        plot.title = ggplot2::element_text(hjust = 0.5, size = 11)
      )
    ggplot2::annotation_custom(ggplot2::ggplotGrob(network), place - 1, place, 0, 1)
  }, layers, names(layers), seq_along(layers))
  ggplot2::ggplot(data.frame(x = c(0, length(layers)), y = 0:1), ggplot2::aes(.data$x, .data$y)) +
    unname(placed) +
    ggplot2::geom_blank() +
    ggplot2::coord_fixed(1.15, expand = FALSE) +
    ggplot2::labs(caption = "Blue is positive and red negative. A ring is a variable's own memory.") +
    ggplot2::theme_void() +
    caption_theme()
}
