# The edges that another reading of the data would remove, where that fits about as well.

# A member of an equation has a rival where that variable's present value would explain it away. That is a doubt only
# if the graph links the two within a step.
doubtful_edges <- function(edges, found, names) {
  members <- found$members
  member <- match(paste(edges$from, edges$to, edges$lag), paste(names[members$from], names[members$to], members$lag))
  cause <- c(NA, names)[found$rivals[member] + 1]
  is_linked <- paste(cause, edges$to) %in% paste(edges$from, edges$to)[!edges$directed]
  rows <- which(!is.na(cause) & is_linked & edges$lag > 0 & edges$from != edges$to)
  reading <- paste(cause, "->", edges$to, "within a step")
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
