# The rolled graph.

# `edges` are rolled, with a `kind` that has a colour.
plot_network <- function(graph, edges, layout, groups, labels, loops) {
  driven <- driver_edges(graph, strongest = TRUE)
  drivers <- driver_nodes(driven)
  nodes <- c(graph$variables, drivers)
  count <- length(nodes)
  memories <- edges[edges$from == edges$to & !loops, ]
  edges$is_now <- edges$lags == "0"
  edges <- drawn_edges(edges[edges$from != edges$to | loops, ], driven[driven$from != driven$to, ], nodes)

  layout <- choose_layout(layout, length(graph$variables), labels)
  is_circle <- identical(layout, "circle")
  at <- node_positions(layout, edges, graph$variables, drivers, groups)
  radius <- min(0.11, if (is_circle) min(1.5 / count^0.95, 0.33 / sqrt(count)) else 0.25 / sqrt(count))
  reach <- radius * (1.45 + 1.9 * nodes %in% edges$from[edges$from == edges$to])
  curve <- if (nrow(edges)) network_curves(at, match(edges$from, nodes), match(edges$to, nodes), radius)
  names <- if (labels && is_circle) circle_names(at, reach, nodes)
  if (labels && !is_circle) names <- scattered_names(at, reach, nodes, radius, edge_points(curve, nrow(edges), 20))
  has_lags <- !is.na(edges$lags) & !edges$is_now & (edges$from != edges$to | edges$lags != "1")
  show_lags <- any(has_lags & edges$lags != "1") && sum(has_lags) <= 45
  stroke <- min(1, (radius / 0.1)^0.6, sqrt(150 / nrow(edges)))
  arrows <- arrow_layers(curve, edges, radius, min(0.11, 1.5 * radius), stroke)
  lags <- if (show_lags) lag_labels(curve, edges, has_lags, 0.27 * sqrt(radius), at, radius)

  # A label's backing hides shafts, but no head and no node.
  diagram(c(-1 - 0.5i, 1 + 0.5i, at + (1 + 1i) * reach, at - (1 + 1i) * reach, names$corners), c(
    if (show_lags) "Numbers are lags.", memory_note(memories), link_notes(edges, drivers)
  )) +
    arrows[-2] +
    lags$under +
    arrows[2] +
    node_layers(at, nodes %in% drivers, radius, groups) +
    memory_rings(at[match(memories$from, nodes)], memories, radius) +
    lags$text +
    (if (labels) text_layer(names$at, names$style, names$hjust, names$vjust, names$angle))
}

# Open links are rolled by themselves, or a lagged edge of the same pair would lend them its direction.
network_edges <- function(graph) {
  edges <- unrolled_edges(graph)
  stack_tables(lapply(split(edges, factor(edges$directed, c(FALSE, TRUE))), signed_pairs, graph = graph))
}

memory_note <- function(memories) {
  if (nrow(memories) == 0) {
    return(NULL)
  }
  paste0("A ring is a variable's own memory", if (!anyNA(memories$weight)) " (closed at weight 1)", ".")
}

# "1,2,3,7" as "1-3, 7".
lag_ranges <- function(lags) {
  vapply(strsplit(lags, ",", fixed = TRUE), function(each) {
    runs <- split(each, cumsum(c(1, diff(as.integer(each)) != 1)))
    text <- lapply(runs, function(run) if (length(run) > 2) paste0(run[1], "-", run[length(run)]) else run)
    paste(unlist(text), collapse = ", ")
  }, "")
}

# Each label sits where its edge is furthest from the others, the nodes, and the labels before it.
lag_labels <- function(curve, edges, shown, height, nodes, radius) {
  points <- edge_points(curve, nrow(edges), 61)
  at <- complex()
  for (edge in which(shown)) {
    places <- points[edge, if (edges$from[edge] == edges$to[edge]) 31 else 16:38]
    gap <- function(place) {
      min(Mod(points[-edge, ] - place), Mod(at - place) / 2, Mod(nodes - place) - 2.5 * radius, 1.5 * height)
    }
    at <- c(at, places[order(-vapply(places, gap, 0), abs(seq_along(places) - 14))[1]])
  }
  style <- text_style(lag_ranges(edges$lags[shown]), height, most = 8 * height)
  # A box with round corners. An ellipse would let a slanting shaft run into the digits.
  box <- function(part) sign(part(circle(24))) * sqrt(abs(part(circle(24))))
  list(
    under = shape_layer(at, outer(box(Re), 0.42 * style$widths) + 0.55i * height * box(Im), "white"),
    text = text_layer(at, style, colour = "grey25")
  )
}
