#' The algebra of causal tensors
#'
#' Plain matrices serve as single-channel tensors.
#'
#' `cascade_tensors()` feeds one tensor's output into the next, and adds their delays. Two multi-channel tensors
#' must have the same channels, the past of the final target. A single-channel one acts alike in every channel.
#'
#' `reconstruct_tensor()` gives the input's probability from the output, by Bayes' rule. It negates the delay and
#' keeps the transfer entropy.
#'
#' `contract_tensor()` averages one source out of an interaction tensor, which leaves the other's causal tensor.
#' `source_tensor()` gives the second source from the first, within the target's channels. In a chain, that tensor
#' cascaded with the second's equals the first's. In a fork, its reconstruction cascaded with the first's equals the
#' second's.
#'
#' @param first,second,tensor (`causal_tensor` or matrix) Tensors with one input.
#' @param input (numeric or `NULL`) For a plain matrix, the probability of each row.
#' @param interaction (`causal_tensor`) A tensor with several inputs, from [interaction_tensor()] or [hyperedges()].
#' @param keep (integer) The position of the source to keep.
#' @return A [causal_tensor()].
#' @examples
#' first <- rbind(c(1 / 2, 1 / 2), c(1, 0))
#' second <- rbind(c(1 / 3, 2 / 3), c(0, 1))
#' cascade_tensors(first, second)
#' reconstruct_tensor(first, input = c(2 / 5, 3 / 5))
#'
#' series <- simulate_series("linear_1", 5000)
#' both <- with(series, interaction_tensor(X1, X3, X4, delays = 2:1, symbols = 2))
#' contract_tensor(both, keep = 1)
#' cascade_tensors(source_tensor(both), contract_tensor(both, keep = 2))
#' @name tensor_algebra
NULL

input_count <- function(tensor) length(attr(tensor, "delay"))

one_input_tensor <- function(tensor, input = NULL) {
  tensor <- as_causal_tensor(tensor, input)
  if (input_count(tensor) > 1) {
    abort("argument", "This needs a tensor with one input.", i = "Use {.fn contract_tensor} first.")
  }
  tensor
}

#' @rdname tensor_algebra
#' @export
cascade_tensors <- function(first, second) {
  first <- one_input_tensor(first)
  second <- one_input_tensor(second)
  pasts <- lapply(
    Filter(function(tensor) attr(tensor, "has_past"), list(first, second)),
    function(tensor) dimnames(tensor)[1]
  )
  if (length(unique(pasts)) > 1) {
    abort(
      "argument", "The tensors have different channels: {.val {vapply(pasts, names, '')}}.",
      i = "Take the first from {.fn source_tensor}, or use single-channel tensors."
    )
  }
  a <- as_channels(first)
  b <- as_channels(second)
  if (dim(a)[3] != dim(b)[2]) {
    abort("argument", "{.arg first} has {dim(a)[3]} output{?s}, but {.arg second} has {dim(b)[2]} input{?s}.")
  }
  channels <- max(dim(a)[1], dim(b)[1])
  slice <- function(values, channel) matrix(values[min(channel, dim(values)[1]), , ], dim(values)[2])
  product <- array(0, c(channels, dim(a)[2], dim(b)[3]))
  for (channel in seq_len(channels)) product[channel, , ] <- cascade_channel(slice(a, channel), slice(b, channel))
  # How often each input occurs in each channel.
  mass <- rowSums(channel_counts(first), dims = 2)
  if (dim(a)[1] < channels) mass <- outer(rowSums(channel_counts(second)), mass)
  labels <- c(unlist(utils::head(pasts, 1), recursive = FALSE), rev(dimnames(first))[2], rev(dimnames(second))[1])
  product <- array(product, unname(lengths(labels)), labels)
  new_tensor(
    replace(product * c(mass) / sum(mass), is.na(product), 0), attr(first, "delay") + attr(second, "delay"),
    has_past = length(pasts) > 0, counted = FALSE, probabilities = product
  )
}

# An input is undefined if it can reach an undefined row of `second`.
cascade_channel <- function(first, second) {
  is_undefined <- is.na(second[, 1])
  second[is_undefined, ] <- 0
  product <- first %*% second
  product[which(first %*% is_undefined > 0), ] <- NA
  product
}

# The tensor of the joint counts summed down to some dimensions, in a new order.
marginal_tensor <- function(tensor, dimensions, delay) {
  has_past <- attr(tensor, "has_past")
  kept <- c(if (has_past) 1, dimensions + has_past)
  counts <- aperm(attr(tensor, "counts"), c(kept, setdiff(seq_along(dim(tensor)), kept)))
  if (length(kept) < length(dim(tensor))) counts <- rowSums(counts, dims = length(kept))
  new_tensor(counts, delay, has_past, attr(tensor, "counted"))
}

#' @rdname tensor_algebra
#' @export
reconstruct_tensor <- function(tensor, input = NULL) {
  tensor <- one_input_tensor(tensor, input)
  marginal_tensor(tensor, 2:1, -attr(tensor, "delay"))
}

check_interaction <- function(interaction) {
  if (!inherits(interaction, "causal_tensor") || input_count(interaction) < 2) {
    abort_argument("interaction", "a tensor with several inputs", interaction)
  }
}

#' @rdname tensor_algebra
#' @export
contract_tensor <- function(interaction, keep = 1) {
  check_interaction(interaction)
  inputs <- input_count(interaction)
  check_count(keep, most = inputs)
  marginal_tensor(interaction, c(keep, inputs + 1), attr(interaction, "delay")[keep])
}

#' @rdname tensor_algebra
#' @export
source_tensor <- function(interaction) {
  check_interaction(interaction)
  marginal_tensor(interaction, 1:2, -diff(attr(interaction, "delay")[1:2]))
}

#' Channel capacity
#'
#' The most information that a channel can carry under any distribution of its input, found by the Blahut-Arimoto
#' algorithm to within 1e-7 bits. A multi-channel tensor gives the mean over its channels, weighted by how often each
#' occurs.
#'
#' Capacity ignores how often an input occurs, so the noise in a rarely seen row can pass for a strong signal. Rows
#' with fewer than `min_count` observations are left out. The result can then fall below the transfer entropy.
#'
#' @param tensor (`causal_tensor` or matrix) A tensor, or a matrix whose rows sum to 1.
#' @param min_count (integer) 0 keeps every row. It applies to tensors counted from data.
#' @return Bits.
#' @examples
#' channel_capacity(rbind(c(0.9, 0.1), c(0.1, 0.9)))
#' series <- simulate_series("linear_1", 5000)
#' channel_capacity(causal_tensor(series$X1, series$X3))
#' @export
channel_capacity <- function(tensor, min_count = 30) {
  tensor <- as_causal_tensor(tensor)
  min_count <- check_count(min_count, least = 0)
  rows <- as_channels(tensor)
  counts <- rowSums(channel_counts(tensor), dims = 2)
  if (attr(tensor, "counted")) rows[counts < min_count] <- NA
  if (sum(counts) == 0) {
    return(0)
  }
  sum(run_core("capacity", rows = aperm(rows), threads = thread_count(NULL)) * rowSums(counts)) / sum(counts)
}
