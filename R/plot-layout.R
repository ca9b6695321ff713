# Where the network's nodes, edges and names go.

max_circle <- 24
max_named <- 80
max_spring <- 5000

# Only a circle keeps many long names apart.
choose_layout <- function(layout, count, labels) {
  if (is.character(layout) && is.null(dim(layout))) {
    return(check_choice(layout, c("circle", "spring")))
  }
  layout %||% if (count <= if (labels) max_named else max_circle) "circle" else "spring"
}

# Points within the unit square around 0, for the variables and then the drivers.
node_positions <- function(layout, edges, variables, drivers, groups) {
  nodes <- c(variables, drivers)
  count <- length(nodes)
  if (identical(layout, "circle")) {
    place <- c(length(drivers) + order(order(groups %||% seq_along(variables))), seq_along(drivers))
    # Drivers take the top.
    top <- if (length(drivers)) (1 + length(drivers)) / 2 else 1 + (count %% 2 == 0) / 2
    return(1i * exp(-2i * pi * (place - top) / count))
  }
  if (!identical(layout, "spring")) {
    layout <- read_layout(layout, variables, drivers)
  } else if (count <= max_spring) {
    layout <- run_core(
      "layout",
      nodes = count, from = match(edges$from, nodes), to = match(edges$to, nodes), threads = thread_count(NULL)
    )
  } else {
    abort("limit", "The spring layout takes up to {max_spring} variables.", i = "Pass {.arg layout}.")
  }
  centred <- apply(layout, 2, function(axis) axis - mean(range(axis)), simplify = FALSE)
  at <- complex(real = centred[[1]], imaginary = centred[[2]]) / max(abs(unlist(centred)), 1e-300)
  unplaced <- count - length(at)
  c(at, 1i * (max(Im(at)) + 0.4) + 2 * seq_len(unplaced) / (unplaced + 1) - 1)
}

# The drivers have rows only if the layout names them all.
read_layout <- function(layout, variables, drivers) {
  points <- if (is.data.frame(layout)) as.matrix(layout) else layout
  if (!is.numeric(points) || NCOL(points) != 2 || !all(is.finite(points))) {
    abort_argument("layout", '"circle", "spring" or two columns of finite coordinates', layout)
  }
  nodes <- c(variables, if (all(drivers %in% rownames(points))) drivers)
  points[per_variable(nrow(points), rownames(points), nodes, "layout"), , drop = FALSE]
}

# The curves between the nodes `from` and `to`. Those of one pair run side by side, and bend as little as keeps them
# clear of the other nodes. A loop points away from the centre.
network_curves <- function(at, from, to, radius) {
  span <- at[to] - at[from]
  pair <- pmin(from, to) * length(at) + pmax(from, to)
  pair <- match(pair, pair)
  turn <- replace(pair, order(pair), sequence(tabulate(pair)))
  lane <- (turn - (1 + tabulate(pair)[pair]) / 2) * (0.08 * Mod(span) + 0.7 * radius)
  inward <- 1i * exp(1i * Arg(at[pmax(from, to)] - at[pmin(from, to)]))
  inward <- inward * ifelse(Re(Conj(inward) * (at[from] + at[to])) > 1e-9, -1, 1)[pair]
  loop <- (from == to) * 4.8 * radius * exp(1i * Arg(at[from]))
  curve <- function(bend) {
    bulge <- (from != to) * 4 / 3 * inward * (bend + lane)
    bezier(at[from], at[to], span / 3 + bulge + loop * exp(0.6i), -span / 3 + bulge + loop * exp(-0.6i))
  }
  usual <- 0.1 * Mod(span) * pmin(Mod(at[from] + at[to]) / 2, 1) * (tabulate(pair)[pair] == 1)
  if (as.double(length(at)) * length(from) > 5e4) {
    return(curve(usual))
  }
  bends <- outer(usual, radius * c(0, 1, 2, -1, 3, -2, 4, -3, -4, 6, -6), "+")
  gaps <- apply(bends, 2, function(bend) stats::ave(clearance(curve(bend), at, from, to), pair, FUN = min))
  curve(bends[cbind(seq_along(from), max.col(matrix(pmin(gaps, 1.6 * radius), length(from)), "first"))])
}

# Each curve's least distance from a node that is not one of its ends.
clearance <- function(curve, at, from, to) {
  points <- edge_points(curve, length(from), 60)
  gaps <- rep(Inf, length(from))
  for (node in seq_along(at)) {
    distance <- Mod(points - at[node])
    nearest <- distance[cbind(seq_along(from), max.col(-distance, "first"))]
    gaps <- pmin(gaps, replace(nearest, from == node | to == node, Inf))
  }
  gaps
}

# Names are placed as a `style` with an anchor `at`, its justification and angle, and the `corners` of their boxes.
level_names <- function(at, direction, reach, style) {
  side <- function(part) (1 - pmax(-1, pmin(1, 2 * part))) / 2
  place <- list(at = at + reach * direction, style = style, hjust = side(Re(direction)), vjust = side(Im(direction)))
  low <- place$at - complex(real = place$hjust * style$widths, imaginary = place$vjust * style$heights)
  c(place, list(angle = 0, corners = cbind(low, low + complex(real = style$widths, imaginary = style$heights))))
}

# Level where they fit, and otherwise along the radius.
circle_names <- function(at, reach, names) {
  spacing <- 2 * pi / length(at)
  style <- text_style(names, 0.11, lines = 3, most = 1)
  if (length(at) <= 10 || style$room < spacing) {
    return(level_names(at, at, reach, style))
  }
  height <- min(0.1, 0.9 * spacing)
  style <- text_style(names, height, lines = max(1, min(2, floor(spacing / height))), most = 0.95)
  is_left <- Re(at) < -1e-9
  list(
    at = at * (1 + reach), style = style, hjust = as.double(is_left), vjust = 0.5,
    angle = 180 * (Arg(at) / pi + is_left),
    corners = outer(at * (1 + reach + style$widths), style$height * circle(4), "+")
  )
}

# Each name takes the side of its node where it covers least, and all shrink until none covers a node or another name.
# `strokes` are points on the edges, which it avoids where it can.
scattered_names <- function(at, reach, names, radius, strokes) {
  count <- length(at)
  sides <- circle(8)
  for (height in min(0.1, 0.42 / sqrt(count)) * 0.85^(0:3)) {
    style <- text_style(names, height, lines = 3, most = 1)
    if (count > 150) {
      return(level_names(at, 1i, reach, style))
    }
    options <- vapply(sides, function(side) level_names(at, side, reach, style)$corners, matrix(0i, count, 2))
    taken <- outer(at, radius * c(-1 - 1i, 1 + 1i), "+")
    direction <- complex(count)
    covered <- 0
    for (node in order(Mod(at))) {
      areas <- vapply(seq_along(sides), function(side) covered_area(options[node, , side], taken), 0)
      crossed <- vapply(seq_along(sides), function(side) covered_points(options[node, , side], strokes), 0)
      best <- order(areas, crossed, Mod(sides - exp(1i * Arg(at[node]))))[1]
      direction[node] <- sides[best]
      covered <- covered + areas[best]
      taken <- rbind(taken, options[node, , best])
    }
    if (covered == 0) break
  }
  level_names(at, direction, reach, style)
}

# Boxes are given by their lower left and upper right corners.
covered_area <- function(box, others) {
  overlap <- function(part) pmax(pmin(part(box[2]), part(others[, 2])) - pmax(part(box[1]), part(others[, 1])), 0)
  sum(overlap(Re) * overlap(Im))
}

covered_points <- function(box, points) {
  is_within <- function(part) part(points) > part(box[1]) & part(points) < part(box[2])
  sum(is_within(Re) & is_within(Im))
}
