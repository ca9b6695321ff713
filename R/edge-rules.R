# What the user knows in advance: forbidden and required edges.

rule_codes <- c(forbidden = as.raw(1), required = as.raw(2))

read_rules <- function(forbidden, required, variables) {
  rules <- list(
    forbidden = read_edge_list(forbidden, variables, "forbidden"),
    required = read_edge_list(required, variables, "required")
  )
  rules$variables <- variables
  rules
}

# Positions `from` and `to`, and `lag`, which is NA where none is given.
read_edge_list <- function(edges, variables, name) {
  if (is.null(edges) || NROW(edges) == 0) {
    return(NULL)
  }
  table <- as_edge_table(edges, name)
  ends <- function(end) if (is.factor(end)) as.character(end) else end
  lag <- table$lag %||% rep(NA_integer_, nrow(table))
  if (is.character(lag)) lag <- utils::type.convert(lag, as.is = TRUE)
  for (value in unique(lag[!is.na(lag)])) check_count(value, name = paste0(name, "$lag"))
  list(
    from = match_variables(ends(table$from), variables, name),
    to = match_variables(ends(table$to), variables, name),
    lag = as.integer(lag)
  )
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

# The cells of a [from, lag, target] array that each listed edge covers.
rule_cells <- function(edges, variables, tau, targets) {
  Map(function(from, target, lag) {
    lags <- if (is.na(lag)) seq_len(tau) else lag[lag <= tau]
    if (is.na(target)) numeric() else from + variables * (lags - 1 + tau * (target - 1))
  }, edges$from, match(edges$to, targets), edges$lag)
}

rule_grid <- function(rules, variables, tau, targets) {
  if (is.null(rules$forbidden) && is.null(rules$required)) {
    return(NULL)
  }
  deepest <- max(rules$required$lag, 0, na.rm = TRUE)
  if (deepest > tau) {
    abort("argument", "{.arg required} holds an edge at lag {deepest}, beyond {.code tau = {tau}}.")
  }
  grid <- array(as.raw(0), c(variables, tau, length(targets)))
  forbidden <- unlist(rule_cells(rules$forbidden, variables, tau, targets))
  required <- rule_cells(rules$required, variables, tau, targets)
  grid[unlist(required)] <- rule_codes[["required"]]
  grid[forbidden] <- rule_codes[["forbidden"]]
  is_ruled_out <- function(cells) length(cells) > 0 && all(grid[cells] == rule_codes[["forbidden"]])
  clash <- Position(is_ruled_out, required)
  if (!is.na(clash)) {
    ends <- rules$variables[c(rules$required$from[clash], rules$required$to[clash])]
    abort("argument", "The edge from {.val {ends[1]}} to {.val {ends[2]}} is both {.arg required}
                       and {.arg forbidden}.")
  }
  grid
}

# One cell per required edge: its strongest lag among those allowed.
required_cells <- function(rules, candidates) {
  size <- dim(candidates$p_value)
  unlist(lapply(rule_cells(rules$required, size[1], size[2], candidates$targets), function(cells) {
    cells <- cells[candidates$rules[cells] == rule_codes[["required"]]]
    utils::head(cells[order(-abs(candidates$statistic[cells]))], 1)
  }))
}
