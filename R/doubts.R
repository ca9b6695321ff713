# The edges that another reading of the data would remove, where that fits about as well.

# `found` has the members of each target's model: as it is, beside its open links, and under drivers that drew.
doubtful_edges <- function(edges, found, names) {
  from <- match(edges$from, names)
  to <- match(edges$to, names)
  is_held <- function(members) edge_key(from, to, edges$lag) %in% edge_key(members$variable, members$to, members$lag)
  reading <- rep(NA_character_, nrow(edges))
  if (!is.null(found$with_drivers)) {
    pairs <- found$with_drivers
    # An edge that only moves to another lag is not removed.
    stays <- is_held(pairs) | edges$lag > 0 & paste(from, to) %in% paste(pairs$variable, pairs$to)[pairs$lag > 0]
    reading[!stays] <- "a hidden driver"
  }
  open <- which(!edges$directed)
  if (length(open)) {
    link <- found$linked$lag == 0 & paste(found$linked$variable, found$linked$to) %in% paste(from, to)[open]
    cause <- names[found$linked$variable[link]][match(to, found$linked$to[link])]
    rows <- which(edges$lag > 0 & !is.na(cause) & is_held(found$members) & !is_held(found$linked))
    reading[rows] <- paste(cause[rows], "->", edges$to[rows], "within a step")
  }
  rows <- which(!is.na(reading) & from != to)
  if (length(rows)) take_rows(c(edges[c("from", "to", "lag")], list(reading = reading)), rows)
}

describe_doubts <- function(graph) {
  doubts <- graph$doubts
  is_open <- doubts$lag == 0 & paste(doubts$to, doubts$from) %in% paste(doubts$from, doubts$to)[doubts$lag == 0]
  is_listed <- !is_open | match(doubts$from, graph$variables) < match(doubts$to, graph$variables)
  words <- paste(doubts$from, ifelse(is_open, "--", "->"), doubts$to)
  edges <- split(words[is_listed], as.character(doubts$reading[is_listed]))
  named <- vapply(edges, function(own) name_some(unique(own), 3), "")
  verb <- ifelse(startsWith(as.character(names(edges)), "a path "), " could explain it: ", " fits about as well: ")
  utils::head(paste0("In doubt, as ", printable(names(edges)), verb, named, recycle0 = TRUE), 3)
}
