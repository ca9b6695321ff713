#' Convert a graph to igraph
#'
#' Keeps every variable as a vertex, isolated ones too. `tidygraph::as_tbl_graph()` uses the same
#' conversion.
#'
#' The edge attribute `weight` is positive, as igraph's algorithms require: it is the absolute standardised weight, or
#' the absolute weight where a method gives no other. The signed weight is `effect`, and its absolute value `strength`.
#' Layouts and `page_rank()` take a weight for closeness, but `distances()` and `betweenness()` take it for a length:
#' give those `weights = 1 / igraph::E(graph)$weight`. If any edge lacks a weight, there is no `weight`.
#'
#' An open link is an edge each way, with `directed = FALSE`. Hidden drivers are not vertices: see [hidden_drivers()].
#'
#' @param x (`cits_graph`) A graph.
#' @param rolled (logical) One edge per pair of variables, with its `lags` as text. `FALSE` gives
#'   one edge per lag, with the columns of [as.data.frame.cits_graph()].
#' @param ... Unused.
#' @return An igraph object.
#' @examplesIf requireNamespace("igraph", quietly = TRUE)
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' igraph::as.igraph(fit)
#' @exportS3Method igraph::as.igraph
as.igraph.cits_graph <- function(x, rolled = TRUE, ...) { # nolint: object_name_linter.
  check_no_more("as.igraph", ...)
  x <- check_graph(x)
  edges <- if (check_flag(rolled)) rolled_edges(x) else x$edges
  edges[c("effect", "strength")] <- list(edges$weight, abs(edges$weight))
  size <- abs(edges[[comparable_weight(edges)]])
  # A required edge can have no effect at all, and igraph refuses a weight of 0.
  edges$weight <- if (!anyNA(size)) pmax(size, 1e-9 * max(size, 1e-100))
  directed <- x$method != "Partial correlation"
  if (!directed) edges <- edges[is_listed_once(edges, x$variables), ]
  igraph::graph_from_data_frame(edges, directed, vertices = data.frame(name = x$variables))
}

# The column by which edges can be compared across units, where a method gives it.
comparable_weight <- function(edges) if (all(is.na(edges[["standardised"]]))) "weight" else "standardised"

#' Convert a graph to dagitty
#'
#' Unrolls the graph over time, which makes it acyclic, so that dagitty can find adjustment sets and
#' implied independences. Nodes are named like `rain[t]` and `rain[t-1]`.
#'
#' The first steps lack their parents, so ask about the last ones and unroll generously. A graph with
#' open links becomes a `pdag`. Hidden drivers become latent nodes, so no adjustment set uses them. A line break in a
#' name is written as `\n`.
#'
#' @param x (`cits_graph`) A graph.
#' @param steps (integer) How many time steps to unroll.
#' @param ... Unused.
#' @return A dagitty object.
#' @examplesIf requireNamespace("dagitty", quietly = TRUE)
#' dag <- dagitty::as.dagitty(true_graph(simulate_series("linear_2")))
#' dagitty::adjustmentSets(dag, "X2[t-1]", "X4[t]")
#' @exportS3Method dagitty::as.dagitty
as.dagitty.cits_graph <- function(x, steps = 2 * x$tau + 1, ...) { # nolint: object_name_linter.
  check_no_more("as.dagitty", ...)
  x <- check_graph(x)
  dagitty::dagitty(dagitty_text(x, check_count(steps)))
}

# dagitty's quoted names escape nothing but the quote, and cannot hold a line break.
dagitty_names <- function(names) {
  has_control <- grepl("[[:cntrl:]]", names)
  text <- printable(gsub("\n", "\\n", names, fixed = TRUE))
  text[order(has_control)] <- make.unique(text[order(has_control)])
  gsub("\"", "\\\"", text, fixed = TRUE)
}

dagitty_text <- function(graph, steps) {
  driven <- driver_edges(graph)
  nodes <- c(graph$variables, driver_nodes(driven))
  names <- dagitty_names(nodes)
  node <- function(variable, lag) {
    paste0("\"", names[match(variable, nodes)], ifelse(lag == 0, "[t", paste0("[t-", lag)), "]\"", recycle0 = TRUE)
  }
  check_nodes(as.double(length(nodes)) * steps, 1e5)
  edges <- graph$edges[is_listed_once(graph$edges, graph$variables), ]
  arrow <- c(ifelse(edges$directed, "->", "--"), rep("->", nrow(driven)))
  edges <- stack_tables(list(edges[c("from", "to", "lag")], driven))
  copies <- pmax(steps - edges$lag, 0L)
  edge <- rep(seq_len(nrow(edges)), copies)
  end <- sequence(copies) - 1L
  lag <- rep(seq_len(steps) - 1L, each = length(nodes))
  kind <- ifelse(nodes %in% graph$variables, "", "latent,")
  paste(c(
    if (any(arrow == "--")) "pdag {" else "dag {",
    paste0(node(nodes, lag), " [", kind, "pos=\"", -lag, ",", seq_along(nodes), "\"]"),
    paste(node(edges$from[edge], end + edges$lag[edge]), arrow[edge], node(edges$to[edge], end)),
    "}"
  ), collapse = "\n")
}
