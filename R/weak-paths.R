# An effect reads every weight, and the graph lists only the clear ones. So an effect can be clear where no path is.

most_weak_paths <- 3

# A sentence for each of the clearest such pairs, which names the path whose weakest weight is strongest.
note_weak_paths <- function(fit, labels, found) {
  is_clear <- found$conf_low * found$conf_high > 0 & labels$step > 0 & labels$from != labels$to
  rows <- which(is_clear & labels$from %in% fit$variables & labels$to %in% fit$variables)
  rows <- rows[order(-abs(found$estimate[rows]) / found$std_error[rows])]
  pairs <- cbind(match(labels$from[rows], fit$variables), match(labels$to[rows], fit$variables))
  pairs <- pairs[!duplicated(pairs[, 1] * length(fit$variables) + pairs[, 2]), , drop = FALSE]
  ends <- lapply(unclass(fit$edges)[c("from", "to")], match, fit$variables)
  sources <- unique(pairs[, 1])
  reached <- unlist(lapply(sources, function(from) paste(from, reachable(from, ends$from, ends$to))))
  pairs <- utils::head(pairs[!paste(pairs[, 1], pairs[, 2]) %in% reached, , drop = FALSE], most_weak_paths)
  if (nrow(pairs) == 0 || is.null(fit$candidates$estimate)) {
    return(NULL)
  }
  strength <- pair_strengths(fit)
  vapply(seq_len(nrow(pairs)), function(i) {
    path <- fit$variables[widest_path(strength, pairs[i, 1], pairs[i, 2])]
    paste0(
      "The graph has no path from ", path[1], " to ", path[length(path)],
      ". Weights too weak for edges carry that effect, chiefly ",
      paste(path, collapse = " -> "), "."
    )
  }, "")
}

# [from, to]: the largest score of a pair's weights.
pair_strengths <- function(fit) {
  candidates <- fit$candidates
  scores <- abs(candidates$estimate / candidates$std_error)
  strength <- matrix(0, length(fit$variables), length(fit$variables))
  for (layer in seq_along(candidates$lags)) {
    strength[, candidates$targets] <- pmax(strength[, candidates$targets], scores[, layer, ], na.rm = TRUE)
  }
  strength
}

widest_path <- function(strength, from, to) {
  width <- replace(strength[from, ], from, NA)
  before <- rep(from, length(width))
  while (!is.na(width[to])) {
    at <- which.max(width)
    wider <- which(pmin(width[at], strength[at, ]) > width)
    width[wider] <- pmin(width[at], strength[at, wider])
    before[wider] <- at
    width[at] <- NA
  }
  path <- to
  while (path[1] != from) path <- c(before[path[1]], path)
  path
}
