# What the user knows in advance: forbidden and required edges.

# src/search/request.h has the same codes.
rule_codes <- c(forbidden = as.raw(1), required = as.raw(2), no_candidate = as.raw(3))

read_rules <- function(forbidden, required, variables, order = NULL, settings = NULL) {
  rules <- list(
    forbidden = read_edge_list(forbidden, variables, "forbidden", any_end = TRUE),
    required = read_edge_list(required, variables, "required")
  )
  rules$variables <- variables
  rules$order <- if (length(order)) read_order(order, variables, settings)
  rules
}

# Each variable's tier, or NA for one that is free.
read_order <- function(order, variables, settings) {
  if (isFALSE(settings$concurrent)) {
    abort("argument", "{.arg order} is about edges at lag 0, which need the stepwise search and {.arg concurrent}.")
  }
  if (!is.vector(order) && !is.factor(order)) abort_argument("order", "variables, or a list of tiers of them", order)
  tiers <- lapply(as.list(order), function(tier) match_variables(as.vector(tier), variables, "order"))
  named <- unlist(tiers)
  if (anyDuplicated(named)) {
    abort("argument", "{.arg order} names {.val {variables[named[duplicated(named)][1]]}} twice.")
  }
  replace(rep(NA_integer_, length(variables)), named, rep(seq_along(tiers), lengths(tiers)))
}

# Positions `from` and `to`, and `lag`. Each is NA where none is given, which for an end needs `any_end`.
read_edge_list <- function(edges, variables, name, any_end = FALSE) {
  if (is.null(edges) || NROW(edges) == 0) {
    return(NULL)
  }
  table <- as_edge_table(edges, name)
  positions <- function(end) {
    named <- !any_end | !is.na(end)
    if (is.factor(end)) end <- as.character(end)
    replace(rep(NA_integer_, length(end)), named, if (any(named)) match_variables(end[named], variables, name))
  }
  lag <- table$lag %||% rep(NA_integer_, nrow(table))
  if (is.character(lag)) lag <- utils::type.convert(lag, as.is = TRUE)
  for (value in unique(lag[!is.na(lag)])) check_count(value, least = 0, name = paste0(name, "$lag"))
  list(from = positions(table$from), to = positions(table$to), lag = as.integer(lag))
}

as_edge_table <- function(edges, name) {
  table <- edges
  if (is.character(table) && length(table) == 2) table <- matrix(table, 1)
  if (is.matrix(table) && is.character(table) && ncol(table) %in% 2:3 && is.null(colnames(table))) {
    colnames(table) <- c("from", "to", "lag")[seq_len(ncol(table))]
  }
  if (!all(c("from", "to") %in% (colnames(table) %||% names(table)))) {
    abort_argument(name, "a table with columns `from`, `to` and optionally `lag`", edges)
  }
  as.data.frame(table)
}

# The cells of a [from, lag, target] array that each listed edge covers. "Any variable" means any other one.
rule_cells <- function(edges, variables, lags, targets, open_lags = lags) {
  either <- function(end, other) if (is.na(end)) setdiff(seq_len(variables), other) else end
  slices <- match(seq_len(variables), targets)
  open_layers <- which(lags %in% open_lags)
  Map(function(from, to, lag) {
    sources <- either(from, to)
    layers <- if (is.na(lag)) open_layers else which(lags == lag)
    slice <- slices[either(to, from)]
    blocks <- layers - 1 + length(lags) * rep(slice[!is.na(slice)] - 1, each = length(layers))
    sources + variables * rep(blocks, each = length(sources))
  }, edges$from, edges$to, edges$lag)
}

# Without a lag, an edge is required at an earlier step.
required_cells <- function(required, variables, lags, targets) {
  rule_cells(required, variables, lags, targets, lags[lags > 0])
}

rule_grid <- function(rules, variables, lags) {
  if (is.null(c(rules$forbidden, rules$required, rules$order, rules$learned))) {
    return(NULL)
  }
  check_required(rules, lags)
  grid <- array(as.raw(0), c(variables, length(lags), variables))
  required <- required_cells(rules$required, variables, lags, seq_len(variables))
  grid[unlist(required)] <- rule_codes[["required"]]
  grid[unlist(rule_cells(rules$forbidden, variables, lags, seq_len(variables)))] <- rule_codes[["forbidden"]]
  for (tier in Filter(length, rules[c("order", "learned")])) {
    grid[, 1, ][which(outer(tier, tier, ">"))] <- rule_codes[["forbidden"]]
  }
  clash <- Position(function(cells) all(grid[cells] == rule_codes[["forbidden"]]), required)
  if (!is.na(clash)) {
    ends <- rules$variables[c(rules$required$from[clash], rules$required$to[clash])]
    abort("argument", "The edge from {.val {ends[1]}} to {.val {ends[2]}} is both {.arg required}
                       and ruled out by {.arg forbidden} or {.arg order}.")
  }
  grid
}

check_required <- function(rules, lags) {
  required <- rules$required
  outside <- setdiff(required$lag, c(lags, NA))
  if (0 %in% outside) {
    abort("argument", "{.arg required} holds an edge at lag 0, which needs the stepwise search and {.arg concurrent}.")
  }
  if (length(outside)) {
    abort("argument", "{.arg required} holds an edge at lag {max(outside)}, beyond {.code tau = {max(lags)}}.")
  }
  check_acyclic(required, rules$variables, "required")
}

check_acyclic <- function(edges, variables, name) {
  from <- edges$from[edges$lag %in% 0]
  to <- edges$to[edges$lag %in% 0]
  while (length(from)) {
    is_inside <- from %in% to
    if (all(is_inside)) {
      abort("argument", "The edges of {.arg {name}} at lag 0 form a cycle, among {.val {variables[unique(from)]}}.")
    }
    from <- from[is_inside]
    to <- to[is_inside]
  }
}
