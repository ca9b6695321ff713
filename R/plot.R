#' Plot a graph
#'
#' Draws the rolled graph. Colour gives an edge's sign, width its absolute weight, and the label its
#' lags. A loop is a self edge. Above 24 variables a dark ring stands for the loop.
#'
#' @param x,object (`cits_graph`) A graph.
#' @param layout (matrix, data frame or `NULL`) Two columns of coordinates with one row per variable,
#'   matched by row name where there are any. `NULL` gives a circle for up to 24 variables, and a
#'   spring layout above that.
#' @param groups (vector or `NULL`) Each variable's group, such as its brain region, in the graph's
#'   order or named by variable.
#' @param labels (logical or `NULL`) Show the variables' names. `NULL` shows up to 80.
#' @param ... Passed from `plot()` to `autoplot()`.
#' @return A ggplot. `plot()` draws it, and returns it invisibly.
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' plot(fit)
#' @export
plot.cits_graph <- function(x, ...) invisible(print(autoplot.cits_graph(x, ...)))

#' @rdname plot.cits_graph
#' @exportS3Method ggplot2::autoplot
autoplot.cits_graph <- function(object, layout = NULL, groups = NULL, # nolint: object_name_linter.
                                labels = NULL, ...) {
  labels <- if (is.null(labels)) length(object$variables) <= 80 else check_flag(labels)
  groups <- variable_groups(groups, object$variables)
  plot_network(object, signed_edges(rolled_edges(object)), layout, groups, labels)
}

# Okabe and Ito's palette, which readers with colour blindness can tell apart.
colours <- c(
  blue = "#0072B2", vermilion = "#D55E00", green = "#009E73", orange = "#E69F00",
  purple = "#CC79A7", sky = "#56B4E9", yellow = "#F0E442", grey = "#777777"
)

edge_colours <- c(
  positive = colours[["blue"]], negative = colours[["vermilion"]], edge = "grey30"
)

signed_edges <- function(edges) {
  edges$kind <- ifelse(is.na(edges$weight), "edge", ifelse(edges$weight < 0, "negative", "positive"))
  edges
}

group_palette <- function(count) {
  # The edges' two colours come late.
  distinct <- unname(colours[c(4, 6, 3, 5, 7, 1, 2, 8)])
  if (count <= length(distinct)) distinct[seq_len(count)] else grDevices::hcl.colors(count)
}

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
