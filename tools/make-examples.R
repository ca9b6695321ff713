# Writes the simulated examples in inst/extdata. Run from the package's root.

# Rain feeds two rivers, which join in a lake. Sunshine dries the lake and nothing else.
catchment <- function(days = 730) {
  set.seed(2)
  names <- c("rain", "north_river", "south_river", "lake", "sunshine")
  x <- matrix(rnorm(5 * (days + 50)), ncol = 5, dimnames = list(NULL, names))
  for (t in 3:nrow(x)) {
    x[t, ] <- x[t, ] + c(
      0.3 * x[t - 1, "rain"],
      0.5 * x[t - 1, "north_river"] + 0.8 * x[t - 1, "rain"],
      0.4 * x[t - 1, "south_river"] + 0.6 * x[t - 2, "rain"],
      sum(c(0.4, 0.3, 0.6, -0.3) * x[t - 1, c("north_river", "south_river", "lake", "sunshine")]),
      0.5 * x[t - 1, "sunshine"]
    )
  }
  levels <- rep(c(5, 20, 15, 100, 6), each = days)
  data.frame(date = as.Date("2021-01-01") + seq_len(days) - 1, round(tail(x, days) + levels, 2))
}

write.csv(catchment(), "inst/extdata/catchment.csv", row.names = FALSE, quote = FALSE)
