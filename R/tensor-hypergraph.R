# Each variable's tensor given its past and its parents, stored as the words that occurred.

fit_mechanisms <- function(set, links, history) {
  rows <- length(set$symbols[[1]])
  mechanisms <- lapply(seq_along(set$symbols), function(target) {
    parents <- links[links$to == target, ]
    parents <- parents[order(-parents$bits), ]
    inputs <- join_terms(lagged(target, 1, history[target]), lagged(parents$from, parents$lag))
    # A word must fit in a double, so the weakest of very many inputs are left out.
    fits <- cumsum(log2(lengths(set$levels)[inputs$variable])) < 48
    terms <- join_terms(lapply(inputs, `[`, fits), lagged(target, 0))
    terms$levels <- unname(lengths(set$levels)[terms$variable])
    ends <- which((set$age %||% (seq_len(rows) - 1)) >= max(terms$lag))
    # Counting into a table is quicker than sorting, where the table is no larger than the data.
    if (all(terms$levels > 0) && prod(terms$levels) <= length(ends)) {
      counts <- run_on_terms("word_counts", set, terms)
      return(c(terms, list(key = which(counts > 0) - 1, cumulative = cumsum(as.double(counts[counts > 0])))))
    }
    key <- 0
    for (i in seq_along(terms$lag)) {
      key <- key * terms$levels[i] + (set$symbols[[terms$variable[i]]][ends - terms$lag[i]] - 1)
    }
    words <- rle(sort(key))
    c(terms, list(key = words$values, cumulative = cumsum(as.double(words$lengths))))
  })
  stats::setNames(mechanisms, names(set$symbols))
}

check_tensor_graph <- function(fit, name = deparse(substitute(fit))) {
  if (!inherits(fit, "cits_graph") || is.null(fit$mechanisms)) abort_argument(name, "a result of tensor_graph()", fit)
}

#' @rdname tensor_graph
#' @export
hyperedges <- function(fit) {
  check_tensor_graph(fit)
  colliders <- Filter(function(rule) length(unique(rule$variable)) > 2, fit$mechanisms)
  Map(function(rule, target) {
    check_table_size(fit, rule)
    counts <- replace(numeric(prod(rule$levels)), rule$key + 1, diff(c(0, rule$cumulative)))
    shape_tensor(counts, rule, fit$history[[target]], fit$levels, names(fit$levels))
  }, colliders, names(colliders))
}

# A function that draws one data set.
tensor_sampler <- function(fit, nsim, n) {
  empty <- names(Filter(function(rule) length(rule$key) == 0, fit$mechanisms))
  if (length(empty)) abort("rows", "{.field {empty}} had no complete window, so {?it/they} cannot be simulated.")
  depth <- max(unlist(lapply(fit$mechanisms, `[[`, "lag")))
  burn_in <- 200 + 20 * depth
  check_output_size(nsim * (burn_in + n), length(fit$mechanisms))
  function() {
    codes <- run_core("simulate_symbols", mechanisms = fit$mechanisms, depth = depth, rows = burn_in + n)
    list2DF(Map(function(levels, j) levels[codes[burn_in + seq_len(n), j]], fit$levels, seq_along(fit$levels)))
  }
}
