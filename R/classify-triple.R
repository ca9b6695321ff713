#' Tell a chain from a fork from a triangle
#'
#' For three series that all pass information to the last: does `x` reach `z` only through `y` (a chain), does `x`
#' drive both without `y` acting on `z` (a fork), or are all three links direct (a triangle)?
#'
#' Each link's delay is the one with the most transfer entropy. The chain rule says that `x` adds nothing about `z`
#' given `y`, and the fork rule the reverse. Each is a generalised Cochran-Mantel-Haenszel test within the channels of
#' `z`, tried at every delay and multiplied by their number. If only the fork rule fails, the structure is a chain; if
#' only the chain rule, a fork; if both, a triangle.
#'
#' A binned mediator explains only most of what passes through it. So a rule also holds where the `share`
#' of the link's information that remains is below `indirect_share`.
#'
#' The data-processing check says whether a rule's indirect link has no more transfer entropy than the other link into
#' `z`. A true chain or fork always passes, but so can a triangle.
#'
#' @param x,y,z (vector) The root, the middle series and the last. If `z` leads `y`, the two swap roles, and the result
#'   says so.
#' @param max_delay (integer) The longest delay of a link.
#' @param target_history (integer) How many samples of a target's past to use.
#' @param alpha (number) The level of each rule's test.
#' @param indirect_share (number or `NULL`) The least share of its information that a direct link keeps. `NULL` means
#'   0.25 for binned numbers, and 0 for true symbols. Symbols count as binned if their counts are equal, or if they
#'   change mostly to a neighbour.
#' @inheritParams transfer_entropy
#' @return A list of class `cits_triple`: the `structure` (`"chain"`, `"fork"`, `"triangle"` or `"undecided"`),
#'   `links` with each delay and transfer entropy, and `rules` with each `p_value`, `share` and `data_processing` check.
#' @examples
#' series <- simulate_series("linear_1", 5000)
#' with(series, classify_triple(X1, X3, X4))
#' @export
classify_triple <- function(x, y, z, max_delay = 10, target_history = 1, alpha = 0.01, indirect_share = NULL,
                            trial = NULL, symbols = 4, missing = NULL) {
  delays <- seq_len(check_count(max_delay, 1, max_history))
  history <- check_count(target_history, 0, max_history)
  alpha <- check_level(alpha)
  series <- list(x = x, y = y, z = z)
  set <- dense_symbols(symbol_set(series, trial, symbols, missing))
  indirect_share <- resolve_indirect_share(indirect_share, set, set$is_cut)
  depth <- max(delays, history)
  link <- function(from, to) {
    terms <- join_terms(lagged(to, 1, history), lagged(from, 0), lagged(to, 0))
    found <- run_on_terms("information", set, terms, n_past = history, shifts = delays, depth = depth)
    check_windows_found(max(found[2, ]))
    list(from = from, to = to, delay = which.max(found[1, ]), bits = max(found[1, ], na.rm = TRUE))
  }
  is_swapped <- link(3, 2)$bits > link(2, 3)$bits && link(1, 3)$delay < link(1, 2)$delay
  middle <- if (is_swapped) 3 else 2
  last <- if (is_swapped) 2 else 3
  links <- stack_tables(list(link(1, middle), link(middle, last), link(1, last)))
  # Of the two links into the last series, a rule explains the `indirect` one by the `other`.
  test_rule <- function(indirect, other) {
    direct <- links[other, ]
    tests <- stack_tables(lapply(delays, function(delay) {
      product_rule(set, last, history, lagged(direct$from, direct$delay), lagged(links$from[indirect], delay), depth)
    }))
    list(
      p_value = min(1, max_delay * tests$p_value), share = tests$share[links$delay[indirect]],
      data_processing = links$bits[indirect] <= direct$bits
    )
  }
  rules <- stack_tables(list(test_rule(3, 2), test_rule(2, 3)))
  fails <- rules$p_value <= alpha & (indirect_share == 0 | rules$share >= indirect_share)
  links[c("from", "to")] <- list(names(series)[links$from], names(series)[links$to])
  structure(
    list(
      structure = c("undecided", "fork", "chain", "triangle")[1 + fails[1] + 2 * fails[2]],
      links = links, rules = cbind(rule = c("chain", "fork"), rules, holds = !fails)
    ),
    class = "cits_triple"
  )
}

resolve_indirect_share <- function(indirect_share, set, is_binned) {
  share <- indirect_share %||% if (is_binned || any(vapply(set$symbols, looks_binned, NA))) 0.25 else 0
  if (!is_number(share) || share < 0 || share >= 1) abort_argument("indirect_share", "at least 0 and below 1", share)
  share
}

# Quantile bins have equal counts, and the bins of a smooth series mostly change to a neighbour.
looks_binned <- function(codes) {
  counts <- tabulate(codes)
  jumps <- abs(diff(codes))
  jumps <- jumps[which(jumps > 0)]
  if (length(jumps) < 30) {
    return(FALSE)
  }
  distance <- abs(outer(seq_along(counts), seq_along(counts), "-"))
  chance <- outer(as.double(counts), counts)
  expected <- sum(chance[distance == 1]) / sum(chance[distance > 0])
  excess <- (mean(jumps == 1) - expected) * sqrt(length(jumps))
  diff(range(counts)) <= 1 || excess > 2.5
}

# Does `input` tell about the target only through `mediator`? `share` is the part of its information that is left.
product_rule <- function(set, target, history, mediator, input, depth = max(history, mediator$lag, input$lag)) {
  terms <- join_terms(lagged(target, 1, history), mediator, input, lagged(target, 0))
  check_table_size(set, terms)
  if (max(lengths(set$levels)[c(target, input$variable)]) > max_whole_symbols) {
    abort(
      "limit", "The product rules take up to {max_whole_symbols} symbols per series.",
      i = "Use {.fn encode_series}."
    )
  }
  found <- run_on_terms("product_rule", set, terms, n_past = history, depth = depth)
  bits <- less_bias(found$information)
  share_of <- function(left) if (isTRUE(bits[2] > 0)) max(left, 0) / bits[2] else 0
  list(
    p_value = if (found$df > 0) stats::pchisq(found$statistic, found$df, lower.tail = FALSE) else 1,
    share = share_of(bits[1]),
    # What the rule itself leaves unexplained. It pools the mediator's strata, so errors of opposite sign cancel.
    pooled_share = share_of((found$statistic - found$df) / (2 * log(2) * found$information[2, 1]))
  )
}

#' @export
print.cits_triple <- function(x, ...) {
  cat("Structure: ", x$structure, if (x$links$to[3] == "y") " (z leads y, so they swapped roles)", "\n\n", sep = "")
  print(x$links, row.names = FALSE, digits = 3)
  cat("\n")
  print(x$rules, row.names = FALSE, digits = 3)
  invisible(x)
}
