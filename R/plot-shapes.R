# Arrows and discs in data coordinates, so that arrows meet their nodes at any device size.
# Points are complex numbers.

as_points <- function(z, ...) data.frame(x = Re(c(z)), y = Im(c(z)), ...)

# One column per edge: a curve that bends to its right, cut short of both nodes.
curve_paths <- function(from, to, bend, radius, steps) {
  span <- to - from
  cut <- pmin(1.15 * radius / (Mod(span) * sqrt(1 + 4 * bend^2)), 0.4)
  along <- outer(seq(0, 1, length.out = steps), 1 - 2 * cut) + rep(cut, each = steps)
  each <- function(values) rep(values, each = steps)
  each(from) + each(span) * (along - 2i * each(bend) * along * (1 - along))
}

loop_paths <- function(at, direction, radius, steps) {
  circle <- radius * (1.5 + 0.95 * exp(1i * seq(-2.3, 2.3, length.out = steps)))
  outer(circle, direction) + rep(at, each = steps)
}

# Splits paths into a shaft and a triangular head of the given lengths; 0 gives no head.
arrow_parts <- function(paths, head) {
  steps <- nrow(paths)
  tip <- paths[steps, ]
  chord <- Mod(paths[steps, ] - paths[steps - 1, ])
  head <- pmin(head, 0.6 * chord * (steps - 1))
  back <- pmin(pmax(round(head / pmax(chord, 1e-9)), 1), steps - 1)
  direction <- exp(1i * Arg(tip - paths[cbind(steps - back, seq_along(tip))]))
  base <- tip - head * direction
  hidden <- row(paths) >= rep(steps - back + 1, each = steps)
  paths[hidden] <- rep(base + 0.1 * head * direction, each = steps)[hidden]
  list(shaft = paths, head = rbind(tip, base + 0.36i * head * direction, base - 0.36i * head * direction))
}

# `edges` has `kind` and `weight`, a row per path. `size` scales the strokes.
arrow_layers <- function(paths, edges, head, size) {
  strength <- abs(edges$weight)
  top <- max(strength, 1e-300, na.rm = TRUE)
  parts <- arrow_parts(paths, head * (0.8 + 0.4 * ifelse(is.na(strength), 0.5, strength / top)))
  points <- function(shape) {
    edge <- c(col(shape))
    as_points(shape, edge = edge, kind = edges$kind[edge], strength = strength[edge])
  }
  shafts <- ggplot2::aes(.data$x, .data$y, group = .data$edge, colour = .data$kind)
  heads <- points(parts$head)
  weighted <- length(strength) > 0 && !anyNA(strength)
  list(
    if (weighted) {
      shafts$linewidth <- ggplot2::aes(linewidth = .data$strength)$linewidth
      list(
        ggplot2::geom_path(shafts, points(parts$shaft)),
        ggplot2::scale_linewidth("|weight|", range = size * c(0.3, 1.3), limits = c(0, top))
      )
    } else {
      ggplot2::geom_path(shafts, points(parts$shaft), linewidth = 0.7 * size)
    },
    ggplot2::geom_polygon(
      ggplot2::aes(.data$x, .data$y, group = .data$edge), heads,
      fill = edge_colours[heads$kind]
    ),
    kind_scale(ggplot2::scale_colour_manual, edges$kind)
  )
}

disc_layers <- function(at, radius, groups, border) {
  corners <- 24
  outline <- outer(radius * exp(2i * pi * seq_len(corners) / corners), at, "+")
  node <- c(col(outline))
  discs <- as_points(outline, node = node, group = (groups %||% factor(rep(1, length(at))))[node])
  palette <- if (is.null(groups)) "grey80" else group_palette(nlevels(groups))
  list(
    ggplot2::geom_polygon(
      ggplot2::aes(.data$x, .data$y, group = .data$node, fill = .data$group), discs,
      colour = rep_len(border, length(at))[node], linewidth = 0.35
    ),
    ggplot2::scale_fill_manual(NULL, values = palette, guide = if (is.null(groups)) "none" else "legend")
  )
}

text_layer <- function(at, text, size, hjust = 0.5, vjust = 0.5, ...) {
  ggplot2::geom_text(
    ggplot2::aes(.data$x, .data$y, label = .data$text), as_points(at, text = text),
    size = size, hjust = hjust, vjust = vjust, ...
  )
}

diagram <- function(xlim, ylim) {
  ggplot2::ggplot() +
    ggplot2::coord_equal(xlim = xlim, ylim = ylim, clip = "off") +
    ggplot2::theme_void() +
    ggplot2::theme(
      plot.background = ggplot2::element_rect(fill = "white", colour = NA),
      plot.margin = ggplot2::margin(8, 8, 8, 8), plot.caption = ggplot2::element_text(colour = "grey30")
    )
}
