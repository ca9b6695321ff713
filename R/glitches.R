# Values that a fit would not believe, in data that it has not seen.

# The fit's weight for a value that stands out by about ten standard deviations.
least_belief <- 0.1

# [row, column]: whether a value stands so far out that it counts as missing. `series` gives the rows' times.
find_glitches <- function(values, series) {
  series <- c(list(values = values, active = seq_len(ncol(values))), series[c("trial", "age", "time")])
  run_core("trust", series = series) < least_belief & !is.na(values)
}

# `times` are read only if there is anything to tell.
note_glitches <- function(is_glitch, names, times) {
  cells <- which(is_glitch, arr.ind = TRUE)
  if (nrow(cells)) {
    places <- name_some(paste(names[cells[, 2]], "at", times[cells[, 1]]))
    note_result("glitch", paste0("Read as missing, since each stands far out from its neighbours: ", places, "."))
  }
}
