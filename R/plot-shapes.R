# Arrows and nodes in data coordinates, so that arrows meet their nodes at any device size. Points are complex numbers.
# A `curve` maps t, from 0 at the source's centre to 1 at the target's, to points. Both have a row per edge.

as_points <- function(z, ...) data.frame(x = Re(c(z)), y = Im(c(z)), ...)

# A cubic Bezier curve. `leave` and `arrive` point from each end to its control point.
bezier <- function(from, to, leave, arrive) {
  function(t) (1 - t)^3 * from + 3 * t * (1 - t) * ((1 - t) * (from + leave) + t * (to + arrive)) + t^3 * to
}

edge_points <- function(curve, count, steps) {
  if (count == 0) complex() else curve(outer(rep(1, count), seq(0, 1, length.out = steps)))
}

# Where a curve is `distance` away from its `end`, 0 or 1, within that half.
leaving_point <- function(curve, count, end, distance) {
  near <- rep(end, count)
  centre <- curve(near)
  for (step in (1 - 2 * end) / 2^(2:14)) near <- near + step * (Mod(curve(near + step) - centre) < distance)
  near
}

# Shafts that stop short of the nodes, and triangular heads of the given lengths; 0 gives no head. A row per edge.
arrow_parts <- function(curve, radius, head, steps) {
  point <- function(end, distance) leaving_point(curve, length(head), end, distance)
  start <- point(0, 1.1 * radius)
  tip <- curve(point(1, 1.1 * radius))
  base <- curve(point(1, 1.1 * radius + head))
  list(
    shaft = curve(start + outer(point(1, 1.1 * radius + 0.9 * head) - start, seq(0, 1, length.out = steps))),
    head = cbind(tip, base + 0.36i * (tip - base), base - 0.36i * (tip - base))
  )
}

edge_timings <- c(lagged = "solid", `same step` = "31")

# `edges` has `kind`, `is_open` and `is_now`, and is drawn in order. `head` is the heads' length and `size` scales the
# strokes.
arrow_layers <- function(curve, edges, radius, head, size, steps = if (nrow(edges) > 1000) 9 else 41) {
  if (nrow(edges) == 0) {
    return(NULL)
  }
  column <- comparable_weight(edges)
  is_driven <- startsWith(edges$kind, "hidden driver")
  strength <- replace(abs(edges[[column]]), is_driven, NA)
  # Strong memories would thin out the rest.
  scaled <- if (all(is.na(strength[edges$from != edges$to]))) strength else strength[edges$from != edges$to]
  top <- max(scaled, 1e-300, na.rm = TRUE)
  edges$strength <- top * ifelse(is.na(strength), ifelse(is_driven, 0.15, 0.5), pmin(strength / top, 1))
  edges$timing <- names(edge_timings)[1 + (edges$is_now & !is_driven & !all(edges$is_now))]
  parts <- arrow_parts(curve, radius, head * (!edges$is_open) * (0.7 + 0.5 * edges$strength / top), steps)
  points <- function(shape) {
    edge <- c(t(row(shape)))
    as_points(t(shape), edge = edge, lapply(edges[c("kind", "strength", "timing")], `[`, edge))
  }
  path <- ggplot2::aes(
    .data$x, .data$y,
    group = .data$edge, colour = .data$kind, linewidth = .data$strength, linetype = .data$timing
  )
  heads <- points(parts$head)
  list(
    ggplot2::geom_path(path, points(parts$shaft)),
    ggplot2::geom_polygon(ggplot2::aes(.data$x, .data$y, group = .data$edge), heads, fill = edge_colours[heads$kind]),
    ggplot2::scale_linewidth_continuous(
      weight_titles[[column]],
      range = size * c(0.15, 1.3), limits = c(0, top), breaks = utils::tail(pretty(c(0, top), 3), -1),
      guide = if (all(is.na(strength))) "none" else ggplot2::guide_legend(order = 3)
    ),
    ggplot2::scale_linetype_manual(
      NULL,
      values = edge_timings, guide = if (all(edges$timing == "lagged")) "none" else ggplot2::guide_legend(order = 2)
    ),
    kind_scale(ggplot2::scale_colour_manual, edges$kind)
  )
}

# A polygon around each point. `outline` is one shape for all, or has a column for each.
shape_layer <- function(at, outline, fill, ...) {
  if (length(at) == 0) {
    return(NULL)
  }
  shape <- rep(seq_along(at), each = NROW(outline))
  ggplot2::geom_polygon(
    ggplot2::aes(.data$x, .data$y, group = .data$shape), as_points(at[shape] + c(outline), shape = shape),
    fill = rep_len(unname(fill), length(at))[shape], ...
  )
}

circle <- function(corners) exp(2i * pi * seq_len(corners) / corners)

# Variables are discs, and hidden drivers diamonds. `groups` covers the variables alone.
node_layers <- function(at, is_driver, radius, groups) {
  outline <- radius * circle(if (length(at) > 500) 12 else 36)
  node <- rep(seq_len(sum(!is_driver)), each = length(outline))
  discs <- as_points(at[!is_driver][node] + outline, node = node, group = if (is.null(groups)) "" else groups[node])
  list(
    ggplot2::geom_polygon(ggplot2::aes(.data$x, .data$y, group = .data$node, fill = .data$group), discs),
    ggplot2::scale_fill_manual(
      NULL,
      values = if (is.null(groups)) "grey80" else group_palette(nlevels(groups)), labels = printable,
      guide = if (is.null(groups)) "none" else ggplot2::guide_legend(order = 4)
    ),
    shape_layer(at[is_driver], 1.1 * radius * circle(4), "white", colour = edge_colours[["hidden driver"]])
  )
}

# Self edges as gauges: the ring runs clockwise from the top, and closes at a weight of 1.
memory_rings <- function(at, edges, radius) {
  share <- pmin(replace(abs(edges$weight), is.na(edges$weight), 1), 1)
  arcs <- 1i * exp(-2i * pi * outer(seq(0, 1, length.out = 30), share))
  fill <- replace(edge_colours[edges$kind], edges$kind == "found", "grey40")
  shape_layer(at, radius * rbind(arcs, 0.68 * arcs[30:1, , drop = FALSE]), fill)
}

# `corners` are the points that the panel must hold, and `notes` the sentences of its caption.
diagram <- function(corners, notes) {
  caption <- if (length(notes)) paste(fill_lines(paste0(notes, " "), 75), collapse = "\n")
  ggplot2::ggplot() +
    ggplot2::coord_equal(xlim = range(Re(corners)), ylim = range(Im(corners)), expand = FALSE, clip = "off") +
    ggplot2::labs(caption = caption) +
    ggplot2::theme_void() +
    caption_theme() +
    ggplot2::theme(
      plot.background = ggplot2::element_rect(fill = "white", colour = NA), plot.margin = ggplot2::margin(8, 8, 8, 8),
      legend.title = ggplot2::element_text(size = 9),
      legend.key.height = grid::unit(0.9, "lines"), legend.margin = ggplot2::margin(4, 0, 4, 4)
    )
}
