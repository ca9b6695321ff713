#' Causal tensors
#'
#' A causal tensor holds the probability of the target's next symbol given a source's input, in one channel per
#' past of the target. With `target_history = 0` it is the single-channel tensor, a matrix. An interaction tensor
#' has two inputs.
#'
#' A word lists its symbols from the latest back. The row of an input that never occurred is `NA`. The limit is 10
#' million cells.
#'
#' @inheritParams transfer_entropy
#' @param first,second (vector) The two sources.
#' @param delays (integer) Their two delays.
#' @param x,object (`causal_tensor` or matrix) A tensor; for `as_causal_tensor()`, a matrix whose rows sum to 1.
#' @param input (numeric or `NULL`) The probability of each row. `NULL` makes them equal.
#' @param ... Unused.
#' @return An array of class `causal_tensor`, `[past, input, output]`, with the attributes `delay` and `counts` (the
#'   joint counts, or probabilities). [transfer_entropy()] and [channel_capacity()] take it.
#' @seealso [tensor_algebra]
#' @examples
#' series <- simulate_series("linear_1", 5000)
#' tensor <- causal_tensor(series$X1, series$X3, symbols = 2)
#' tensor
#' plot(tensor)
#' interaction_tensor(series$X1, series$X2, series$X3, symbols = 2, target_history = 0)
#' @export
causal_tensor <- function(source, target, delay = 1, source_history = 1, target_history = 1,
                          trial = NULL, symbols = 4, missing = NULL) {
  names <- series_names(substitute(target), substitute(source), fallback = c("target", "source"))
  set <- dense_symbols(symbol_set(list(target = target, source = source), trial, symbols, missing))
  input <- lagged(2, check_count(delay), check_count(source_history, 1, max_history))
  count_tensor(set, check_count(target_history, 0, max_history), input, names)
}

#' @rdname causal_tensor
#' @export
interaction_tensor <- function(first, second, target, delays = c(1, 1), source_history = 1, target_history = 1,
                               trial = NULL, symbols = 4, missing = NULL) {
  names <- series_names(
    substitute(target), substitute(first), substitute(second), fallback = c("target", "first", "second")
  )
  check_each(delays, check_count)
  if (length(delays) != 2) abort_argument("delays", "two delays", delays)
  set <- dense_symbols(symbol_set(list(target = target, first = first, second = second), trial, symbols, missing))
  inputs <- lagged(2:3, delays, check_count(source_history, 1, max_history))
  count_tensor(set, check_count(target_history, 0, max_history), inputs, names)
}

#' @rdname causal_tensor
#' @export
as_causal_tensor <- function(x, input = NULL, delay = 1) {
  if (inherits(x, "causal_tensor")) {
    return(x)
  }
  check_stochastic(x)
  input <- input %||% rep(1, nrow(x))
  if (!is.numeric(input) || length(input) != nrow(x) || !all(is.finite(input) & input >= 0) || sum(input) == 0) {
    abort_argument("input", paste(nrow(x), "probabilities"), input)
  }
  names <- list(input = rownames(x) %||% seq_len(nrow(x)), output = colnames(x) %||% seq_len(ncol(x)))
  x <- array(as.double(x), dim(x), names)
  new_tensor(
    replace(x * input / sum(input), is.na(x), 0), check_count(delay, least = 0), counted = FALSE,
    probabilities = x
  )
}

check_stochastic <- function(x) {
  is_valid <- is.matrix(x) && is.numeric(x) && length(x) > 0 && !any(x < 0, na.rm = TRUE) &&
    all(abs(rowSums(x) - 1) < 1e-6 | rowSums(is.na(x)) == ncol(x))
  if (!isTRUE(is_valid)) abort("argument", "A tensor must be a {.fn causal_tensor}, or a matrix whose rows sum to 1.")
}

# The code that the user typed for each series, if all are short and distinct.
series_names <- function(..., fallback) {
  names <- vapply(list(...), function(code) if (is.language(code)) deparse1(code) else "", "")
  if (any(!nzchar(names) | nchar(names) > 30) || anyDuplicated(names)) fallback else names
}

# The dimensions are the past if `has_past`, one or more inputs, and the output.
new_tensor <- function(counts, delay, has_past = FALSE, counted = TRUE, probabilities = NULL) {
  if (is.null(probabilities)) {
    probabilities <- counts / c(rowSums(counts, dims = length(dim(counts)) - 1))
    probabilities[is.na(probabilities)] <- NA
  }
  structure(
    probabilities, counts = counts, delay = delay, has_past = has_past, counted = counted,
    class = "causal_tensor"
  )
}

# The target is the set's first series.
count_tensor <- function(set, history, inputs, labels = names(set$symbols), depth = max(inputs$lag, history)) {
  terms <- join_terms(lagged(1, 1, history), inputs, lagged(1, 0))
  check_table_size(set, terms)
  counts <- if (all(lengths(set$levels)[terms$variable] > 0)) run_on_terms("word_counts", set, terms, depth = depth)
  check_windows_found(sum(counts))
  shape_tensor(counts, terms, history, set$levels, labels)
}

# Neighbouring terms of one variable share a dimension, whose labels are words.
shape_tensor <- function(counts, terms, history, levels, names) {
  last <- length(terms$lag)
  group <- cumsum(c(TRUE, diff(terms$variable) != 0) | seq_len(last) == last)
  words <- lapply(split(terms$variable, group), function(variables) {
    Reduce(function(latest, older) c(t(outer(latest, older, paste))), lapply(levels[variables], as.character))
  })
  first <- !duplicated(group)
  names(words) <- names[terms$variable[first]]
  if (history > 0) names(words)[1] <- paste("past of", names(words)[1])
  counts <- aperm(array(counts, unname(rev(lengths(words))), rev(words)))
  new_tensor(counts, at_inputs(terms$lag[first], history > 0), history > 0)
}

# Values as [channel, input, output], with several inputs joined into one.
as_channels <- function(tensor, values = tensor) {
  size <- dim(tensor)
  channels <- if (attr(tensor, "has_past")) size[1] else 1
  array(values, c(channels, prod(size) / channels / size[length(size)], size[length(size)]))
}

channel_counts <- function(tensor) as_channels(tensor, attr(tensor, "counts"))

# Of something with an entry per dimension, those of the inputs.
at_inputs <- function(entries, has_past) entries[-c(if (has_past) 1, length(entries))]

tensor_information <- function(tensor) {
  joint <- channel_counts(tensor)
  with_output <- rowSums(aperm(joint, c(1, 3, 2)), dims = 2)
  output <- rep(seq_len(ncol(with_output)), each = dim(joint)[2])
  expected <- c(rowSums(joint, dims = 2)) * c(with_output[, output]) / rowSums(joint)
  seen <- joint > 0
  max(sum(joint[seen] * log2(joint[seen] / expected[seen])) / sum(joint), 0)
}

#' @rdname causal_tensor
#' @export
print.causal_tensor <- function(x, ...) {
  names <- printable(names(dimnames(x)))
  inputs <- at_inputs(names, attr(x, "has_past"))
  cat(
    "Causal tensor: ", toString(paste0(inputs, " (delay ", attr(x, "delay"), ")")), " -> ", names[length(names)], "\n",
    counted(dim(as_channels(x))[1], "channel"), ", ", format(tensor_information(x), digits = 3), " bits\n\n",
    sep = ""
  )
  if (length(x) <= 1024) {
    print(stats::ftable(round(array(x, dim(x), dimnames(x)), 3), col.vars = length(dim(x))))
  } else {
    cat(paste(dim(x), collapse = " x "), "cells: index the tensor to see them\n")
  }
  invisible(x)
}

#' @rdname causal_tensor
#' @export
plot.causal_tensor <- function(x, ...) invisible(print(autoplot.causal_tensor(x, ...)))

max_plotted_channels <- 16

#' @rdname causal_tensor
#' @exportS3Method ggplot2::autoplot
autoplot.causal_tensor <- function(object, ...) { # nolint: object_name_linter.
  labels <- dimnames(object)
  has_past <- attr(object, "has_past")
  inputs <- at_inputs(labels, has_past)
  weight <- rowSums(channel_counts(object))
  shown <- sort(utils::head(order(-weight), max_plotted_channels))
  values <- as_channels(object)[shown, , , drop = FALSE]
  in_order <- function(text) factor(text, unique(text))
  cells <- expand.grid(
    channel = in_order(if (has_past) paste0(names(labels)[1], ": ", labels[[1]][shown]) else ""),
    input = in_order(do.call(paste, c(unname(expand.grid(inputs)), sep = " | "))),
    output = in_order(labels[[length(labels)]])
  )
  cells$probability <- c(values)
  ggplot2::ggplot(cells, ggplot2::aes(.data$output, .data$input, fill = .data$probability)) +
    ggplot2::geom_tile() +
    (if (has_past) ggplot2::facet_wrap(~channel)) +
    ggplot2::scale_y_discrete(limits = rev) +
    ggplot2::scale_fill_gradient(low = "white", high = colours[["blue"]], limits = c(0, 1), na.value = "grey75") +
    ggplot2::labs(
      x = names(labels)[length(labels)], y = paste(names(inputs), collapse = " | "),
      caption = if (length(weight) > length(shown)) paste("The", length(shown), "commonest channels.")
    ) +
    ggplot2::theme_minimal() +
    ggplot2::theme(panel.grid = ggplot2::element_blank())
}
