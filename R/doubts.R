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
  words <- paste0(doubts$from, ifelse(is_open, " -- ", " -> "), doubts$to, ifelse(doubts$lag > 0, " at a lag", ""))
  edges <- split(words[is_listed], as.character(doubts$reading[is_listed]))
    readings <- printable(as.character(names(edges)))
    edges <- lapply(edges, unique)
  them <- ifelse(lengths(edges) > 1, "them", "it")
  rivals <- sub("^(.*) -> (.*) within a step$", "\\1 acting on \\2 within a step", readings)
  reasons <- ifelse(
    startsWith(readings, "a path "), paste0("A", substring(readings, 2), " could explain ", them),
    paste0("The data fits about as well without ", them, ", and with ", rivals)
  )
  utils::head(paste0("In doubt: ", vapply(edges, name_some, "", 3), ". ", reasons, ".", recycle0 = TRUE), 3)
}
