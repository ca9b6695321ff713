#' Plot a graph
#'
#' Four views of a graph, in colours that readers with colour blindness can tell apart.
#'
#' * `"network"`: the rolled graph. Colour gives an edge's sign, width its standardised weight, and the label its
#'   lags. A ring on a node is that variable's own memory: it closes at a weight of 1.
#' * `"unrolled"`: one column of nodes per time step, with the edges into the present. Above `tau = 6`, only the lags
#'   that have an edge get a column.
#' * `"matrix"`: a heat map of the rolled standardised weights, with sources as rows. It is the clearest view of
#'   a large graph.
#' * `"apart"`: the lagged and the same-step network side by side, and for a panel that of [between_subjects()] too.
#'
#' | | Network | Unrolled | Matrix |
#' |---|---|---|---|
#' | Same-step edge | Dashed, or lag 0 in its label | An arc beside the present | A dot |
#' | Open link | No arrowhead | No arrowhead | An empty dot |
#' | Edge that changes sign over its lags | Grey | A colour per lag | A slash |
#' | Hidden driver | A diamond | A diamond | A row of diamonds |
#'
#' An edge changes sign where the running sum of its weights swings a third of its largest size to the other side:
#' see [causal_effect()] for its course. An open link's strength is the correlation of its two shocks. A hidden driver
#' has an edge to each variable that it clearly reaches, at its strongest lag, which is darker where the loading is
#' negative. Graphs without standardised weights show their plain weights.
#'
#' In the first two views the names shrink with the figure, so that they stay apart at any size.
#'
#' @param x,object (`cits_graph`) A graph.
#' @param type (string or `NULL`) The view. `NULL` is `"apart"` for a panel of up to 12 variables whose subjects have
#'   their own baselines, and otherwise `"network"`.
#' @param truth (`cits_graph` or `NULL`) A true graph, in any form that [score_graph()] takes. Colour then
#'   tells found, false and missed edges apart.
#' @param layout (string, matrix, data frame or `NULL`) For the network: `"circle"`, `"spring"`, or two columns of
#'   coordinates with one row per variable, matched by row name where there are any. Hidden drivers go on top unless
#'   rows name them. `NULL` gives a circle for up to 80 variables, or up to 24 without their names, and otherwise
#'   springs.
#' @param groups (vector or `NULL`) Each variable's group, such as its brain region, in the graph's
#'   order or named by variable.
#' @param labels (logical or `NULL`) Show the variables' names. `NULL` shows up to 80.
#' @param loops (logical or `NULL`) Draw self edges as edges. `NULL` draws them in the matrix, and in the unrolled view
#'   of up to 40 variables.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A ggplot. `plot()` draws it, and returns it invisibly.
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' plot(fit)
#' plot(fit, "unrolled")
#' plot(fit, "matrix", groups = c("sky", "water", "water", "water", "sky"))
#' @export
plot.cits_graph <- function(x, type = NULL, ...) invisible(print(autoplot.cits_graph(x, type, ...)))

#' @rdname plot.cits_graph
#' @exportS3Method ggplot2::autoplot
autoplot.cits_graph <- function(object, type = NULL, truth = NULL, # nolint: object_name_linter.
                                layout = NULL, groups = NULL, labels = NULL, loops = NULL, ...) {
  check_no_more("plot", ...)
  object <- check_graph(object)
  type <- check_choice(type %||% default_view(object, truth), c("network", "unrolled", "matrix", "apart"))
  if (type == "apart") {
    if (!is.null(truth)) abort("argument", "{.arg truth} needs a view of the whole graph.")
    return(plot_apart(object, layout = layout %||% "circle", groups = groups, labels = labels, loops = loops))
  }
  count <- length(object$variables)
  labels <- check_flag(labels %||% (count <= max_named), "labels")
  loops <- check_flag(loops %||% switch(type, network = FALSE, unrolled = count <= 40, matrix = TRUE), "loops")
  if (!is.null(layout) && type != "network") warn("argument", "{.arg layout} applies to the network view alone.")
  groups <- variable_groups(groups, object$variables)
  edges <- if (is.null(truth)) {
    switch(type, network = network_edges, unrolled = unrolled_edges, matrix = matrix_edges)(object)
  } else {
    compare_edges(object, as_truth(truth, object), by_lag = type == "unrolled")
  }
  switch(type,
    network = plot_network(object, edges, layout, groups, labels, loops),
    unrolled = plot_unrolled(object, edges, groups, labels, loops),
    matrix = plot_matrix(
      object$variables, edges[edges$from != edges$to | loops, ], groups, labels, driver_edges(object, strongest = TRUE)
    )
  )
}

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
colours <- c(
  blue = "#0072B2", vermilion = "#D55E00", green = "#009E73", orange = "#E69F00",
  purple = "#CC79A7", sky = "#56B4E9", yellow = "#F0E442", grey = "#777777"
)

edge_colours <- c(
  positive = colours[["blue"]], negative = colours[["vermilion"]], `changes sign` = "grey45", edge = "grey30",
  found = "grey60", false = colours[["vermilion"]], missed = colours[["blue"]], `hidden driver` = "#DDA5C4",
  `hidden driver, negative` = "#7B4F9D", fragile = "grey82"
)

weight_titles <- c(weight = "weight", standardised = "standardised\nweight")

kind_scale <- function(scale, kinds) {
  key <- ggplot2::guide_legend(override.aes = list(linewidth = 1), order = 1)
  shown <- intersect(names(edge_colours), kinds)
  scale(NULL, values = edge_colours, limits = shown, guide = if (all(kinds == "edge")) "none" else key)
}

sign_kinds <- function(weight) ifelse(is.na(weight), "edge", ifelse(weight < 0, "negative", "positive"))

# An open link's two slopes differ, and either row may be drawn. Both get their geometric mean, the shocks' correlation.
unrolled_edges <- function(graph) {
  edges <- graph$edges
  twin <- twin_rows(edges, graph$variables)
  open <- which(!is.na(twin))
  slope <- edges$standardised
  edges$standardised[open] <- sign(slope[open]) * sqrt(abs(slope[open] * slope[twin[open]]))
  edges$kind <- sign_kinds(edges$weight)
  edges
}

# A running sum that swings this share of its largest size to the other side has no one sign. Less is often the error of
# weights that cancel, as where a source acts by its change.
reversal_share <- 1 / 3

changes_sign <- function(weights) {
  sums <- cumsum(weights)
  isTRUE(min(max(sums), -min(sums)) > reversal_share * max(abs(sums)))
}

# The given rows of unrolled_edges(), rolled.
signed_pairs <- function(graph, edges) {
  graph$edges <- edges
  pairs <- rolled_edges(graph)
  # Only pairs with several lags are passed to the function.
  is_mixed <- grepl(",", pairs$lags, fixed = TRUE) & rolled_edges(graph, changes_sign)$weight %in% 1
  pairs$kind <- replace(sign_kinds(pairs$weight), is_mixed, "changes sign")
  pairs
}

# An open link is its pair's first row.
matrix_edges <- function(graph) {
  edges <- unrolled_edges(graph)
  pairs <- signed_pairs(graph, edges)
  pairs$is_open <- !edges$directed[!duplicated(edges[c("from", "to")])]
  pairs
}

driver_kinds <- function(weight) c("hidden driver", "hidden driver, negative")[1 + (weight < 0) %in% TRUE]

# What a diagram draws, from the bottom up: the drivers' edges, then the others, with each open link once.
drawn_edges <- function(edges, driven, nodes) {
  key <- function(from, to) ifelse(edges$directed, NA, match(from, nodes) * length(nodes) + match(to, nodes))
  mirror <- match(key(edges$to, edges$from), key(edges$from, edges$to), incomparables = NA)
  edges$is_open <- !is.na(mirror)
  # Against a true arrow, one of a link's two rows is found.
  edges$kind[edges$kind[mirror] %in% "found"] <- "found"
  edges <- edges[!edges$is_open | seq_along(mirror) < mirror, ]
  extra <- lapply(edges, `[`, rep(NA_integer_, nrow(driven)))
  shared <- intersect(c("from", "to", "lag"), names(edges))
  extra[shared] <- driven[shared]
  extra[c("is_open", "is_now")] <- lapply(list(FALSE, TRUE), rep, nrow(driven))
  extra$kind <- driver_kinds(driven$weight)
  stack_tables(list(extra, edges))
}

link_notes <- function(edges, drivers) {
  c(
    if (any(edges$is_open)) "A line without a head is an open link.",
    if (length(drivers)) "A diamond is a hidden driver."
  )
}

series_palette <- function(count, order = c(2, 1, 3, 4, 5, 8, 6, 7)) {
  if (count <= length(colours)) unname(colours[order[seq_len(count)]]) else grDevices::hcl.colors(count)
}

# The edges' two colours come late.
group_palette <- function(count) series_palette(count, c(4, 6, 3, 5, 7, 1, 2, 8))

# A value per variable, given in order or by name.
per_variable <- function(count, names, variables, argument) {
  if (is.null(names) || !any(variables %in% names)) {
    if (count != length(variables)) {
      abort("argument", "{.arg {argument}} needs an entry for each of {length(variables)} variables,
                         and has {count}.")
    }
    return(seq_len(count))
  }
  lacking <- setdiff(variables, names)
  if (length(lacking)) abort("argument", "{.arg {argument}} has no entry for {.val {lacking}}.")
  match(variables, names)
}

variable_groups <- function(groups, variables) {
  if (is.null(groups)) {
    return(NULL)
  }
  if (!is.atomic(groups) || anyNA(groups)) abort_argument("groups", "a vector without NA", groups)
  groups <- groups[per_variable(length(groups), names(groups), variables, "groups")]
  if (is.factor(groups)) droplevels(unname(groups)) else factor(unname(groups), unique(groups))
}
