# The adjacency matrix. Sources are rows and targets columns, as in as.matrix().

# `driven` holds the hidden drivers' edges, which get rows of their own below the variables.
plot_matrix <- function(variables, edges, groups, labels, driven = NULL) {
  count <- length(variables)
  shown <- variables[order(groups %||% seq_len(count))]
  drivers <- as.character(driver_nodes(driven))
  rows <- count + length(drivers)
  edges$x <- match(edges$to, shown)
  edges$y <- match(edges$from, shown)
  names <- if (labels) wrap_names(printable(shown), if (count <= 8) 3 else if (count <= 12) 2 else 1)
  axis <- list(breaks = if (labels) seq_len(count), labels = names)
  borders <- numeric()
  second <- ggplot2::waiver()
  if (!is.null(groups)) {
    ends <- cumsum(tabulate(groups))
    borders <- utils::head(ends, -1) + 0.5
    regions <- list(breaks = ends - (tabulate(groups) - 1) / 2, labels = printable(levels(groups)))
    if (labels) second <- do.call(ggplot2::dup_axis, c(regions, list(name = NULL))) else axis <- regions
  }
  # In points: the rows and the longest name share about five inches.
  size <- if (labels) min(9, 360 / (1.1 * rows + 0.6 * max(nchar(unlist(strsplit(names, "\n")), "width"))))
  side <- if (count <= 30) 0.95 else 1
  ggplot2::ggplot(edges, ggplot2::aes(.data$x, .data$y)) +
    matrix_cells(edges, side, side) +
    driver_cells(driven, shown, drivers) +
    sign_change_marks(edges, side) +
    same_step_marks(edges, min(2, 40 / rows)) +
    ggplot2::geom_hline(yintercept = c(borders, if (rows > count) count + 0.5), colour = "grey50", linewidth = 0.3) +
    ggplot2::geom_vline(xintercept = borders, colour = "grey50", linewidth = 0.3) +
    ggplot2::scale_x_continuous("to", axis$breaks, labels = axis$labels, sec.axis = second) +
    ggplot2::scale_y_reverse(
      "from", c(axis$breaks, if (labels) count + seq_along(drivers)),
      labels = c(axis$labels, if (labels) paste(printable(drivers), "(hidden)", recycle0 = TRUE)), sec.axis = second
    ) +
    ggplot2::coord_equal(xlim = c(0.5, count + 0.5), ylim = c(rows + 0.5, 0.5), expand = FALSE) +
    ggplot2::theme_bw() +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(), axis.ticks = ggplot2::element_blank(),
      panel.grid.major = ggplot2::element_line(colour = if (labels) "grey94" else NA, linewidth = 0.2),
      axis.text.x.bottom = ggplot2::element_text(angle = 90, hjust = 1, vjust = 0.5, size = size),
      axis.text.y.left = ggplot2::element_text(size = size), legend.title = ggplot2::element_text(size = 9)
    )
}

driver_cells <- function(driven, variables, drivers) {
  cells <- driven[driven$to %in% variables, ]
  at <- complex(real = match(cells$to, variables), imaginary = length(variables) + match(cells$from, drivers))
  if (length(at) == 0) {
    return(NULL)
  }
  cell <- rep(seq_along(at), each = 4)
  corners <- as_points(at[cell] + 0.42 * circle(4), cell = cell, kind = driver_kinds(cells$weight)[cell])
  list(
    ggplot2::geom_polygon(
      ggplot2::aes(group = .data$cell, colour = .data$kind), corners,
      fill = edge_colours[corners$kind], key_glyph = "path"
    ),
    kind_scale(ggplot2::scale_colour_manual, corners$kind)
  )
}

sign_change_marks <- function(edges, side) {
  marks <- edges[edges$kind == "changes sign", ]
  if (nrow(marks) == 0) {
    return(NULL)
  }
  slash <- ggplot2::aes(
    .data$x - side / 2, .data$y + side / 2,
    xend = .data$x + side / 2, yend = .data$y - side / 2, linetype = .data$kind
  )
  list(ggplot2::geom_segment(slash, marks, colour = "grey30", linewidth = 0.3), ggplot2::labs(linetype = NULL))
}

same_step_marks <- function(edges, size) {
  is_now <- grepl("^0", edges[["lags"]])
  if (!any(is_now) || all(edges$lags == "0" & edges$directed)) {
    return(NULL)
  }
  marks <- edges[is_now, ]
  marks$timing <- ifelse(marks$is_open %||% !marks$directed, "open link", "same step")
  list(
    ggplot2::geom_point(ggplot2::aes(shape = .data$timing), marks, size = size, stroke = size / 4, fill = "white"),
    ggplot2::scale_shape_manual(
      NULL,
      values = c(`same step` = 16, `open link` = 21),
      guide = ggplot2::guide_legend(override.aes = list(size = 2, stroke = 0.5), order = 2)
    )
  )
}

matrix_cells <- function(edges, width = 1, height = 1) {
  if (nrow(edges) == 0) {
    return(NULL)
  }
  tiles <- function(fill) ggplot2::geom_tile(ggplot2::aes(fill = .data[[fill]]), width = width, height = height)
  column <- comparable_weight(edges)
  weight <- abs(edges[[column]])
  if (all(is.na(weight))) {
    return(list(tiles("kind"), kind_scale(ggplot2::scale_fill_manual, edges$kind)))
  }
  # Self edges and a few extremes would wash out the rest, so they get darker colours of their own. The colours jump at
  # 0, so the least weight shows its sign.
  cross <- weight[edges$from != edges$to]
  top <- max(weight, 1e-300, na.rm = TRUE)
  usual <- stats::quantile(if (all(is.na(cross))) weight else cross, 0.95, type = 1, na.rm = TRUE, names = FALSE)
  knots <- c(1e-9, min(max(usual / top, 0.01), 0.7), 1)
  list(tiles(column), ggplot2::scale_fill_gradientn(
    name = weight_titles[[column]], guide = ggplot2::guide_colourbar(order = 1, nbin = 200),
    colours = c("#5E2600", colours[["vermilion"]], "#F5CFB0", "#B3D5E8", colours[["blue"]], "#002B47"),
    values = (1 + c(-rev(knots), knots)) / 2, limits = c(-top, top)
  ))
}
