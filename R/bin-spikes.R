#' Bin spike times
#'
#' Counts each unit's spikes in bins that start at time 0, or at each trial's start. A spike on an edge belongs to the
#' later bin. A trial's last, incomplete bin is dropped. The limit is 500 million counts.
#'
#' [cits()] needs no smoothing, and finds delays more sharply without it. Smoothing reads the spikes just outside a
#' trial too.
#'
#' @param time (numeric) Each spike's time.
#' @param unit (vector) Each spike's unit. A factor's levels give the columns and their order, silent units included.
#' @param width (number) The width of a bin, in the unit of `time`.
#' @param trials (data frame, matrix or `NULL`) A row per trial, with columns `start` and `end` (or `stop`,
#'   `start_time`, `stop_time`). A `trial` column names the trials. [cits_by()] can group by any other column.
#' @param smooth (number or `NULL`) The standard deviation of a Gaussian kernel, in the unit of `time`.
#' @param min_active (number) Keep the units that spike in at least this share of the bins. Where `trials` has a
#'   `stimulus` column, one stimulus is enough, as in the CITS paper, which uses 0.25.
#' @return A data frame with a column per unit, after a `trial` column if there are trials.
#' @examples
#' example <- function(name) read.csv(system.file("extdata", name, package = "cits"))
#' spikes <- example("simulated_spikes.csv")
#' trials <- example("simulated_trials.csv")
#' counts <- bin_spikes(spikes$time, spikes$unit, width = 0.005, trials = trials)
#' cits(counts, tau = 1)
#' @export
bin_spikes <- function(time, unit, width, trials = NULL, smooth = NULL, min_active = 0) {
  width <- check_positive(width)
  check_share(min_active)
  time <- plain_column(time)
  unit <- plain_column(unit)
  check_spikes(time, unit)
  unit <- if (is.factor(unit)) unit else unit_factor(unit)
  windows <- if (is.null(trials)) whole_recording(time, width) else trial_windows(trials, width)
  kernel <- smoothing_kernel(smooth, width)
  check_output_size(sum(windows$bins), nlevels(unit), i = "Are {.arg time} and {.arg width} in the same unit?")
  binned <- run_core(
    "bin_spikes",
    time = as.double(time)[order(unit, time)], first = c(0L, cumsum(tabulate(unit, nlevels(unit)))),
    start = windows$start, bins = as.integer(windows$bins), rows = sum(windows$bins), width = width, kernel = kernel,
    threads = thread_count(NULL)
  )
  stimulus <- as.character(windows$table[["stimulus"]] %||% rep(1, length(windows$bins)))
  share <- rowsum(matrix(binned$active, length(stimulus)), stimulus) / c(rowsum(windows$bins, stimulus))
  if (all(share == 0)) {
    abort("spikes", "No spike lies inside a trial.", i = "Are {.arg time} and {.arg trials} in the same unit?")
  }
  active <- colSums(share >= min_active) > 0
  if (!any(active)) abort("spikes", "No unit spikes in {min_active} of the bins. The most is {signif(max(share), 2)}.")
  columns <- c(
    if (!is.null(trials)) list(trial = rep(windows$table$trial, windows$bins)),
    stats::setNames(binned$counts, levels(unit))[active]
  )
  column_names(names(columns), length(columns))
  structure(list2DF(columns), trials = windows$table)
}

check_spikes <- function(time, unit) {
  if (is.character(time) && length(time)) abort_text(time, "time")
  if (!is.numeric(time) || length(time) == 0) abort_argument("time", "spike times", time)
  if (!is.atomic(unit) || length(unit) != length(time)) abort_argument("unit", "a label for each spike", unit)
  row <- which(!is.finite(time) | is_unlabelled(unit))[1]
  if (!is.na(row)) abort("spikes", "Spike {row} has no finite {.arg time} or no {.arg unit}.", i = "Remove such rows.")
}

# Numbers inside labels sort as numbers, so n2 comes before n10.
unit_factor <- function(unit) {
  given <- unique(unit)
  labels <- unique(trimmed(given))
  text <- if (is.numeric(labels)) format(labels, scientific = FALSE, trim = TRUE, digits = 15) else as_text(labels)
  sorted <- order(sub("[0-9]+$", "", text), nchar(text), text, method = "radix")
  structure(match(trimmed(given), labels[sorted])[match(unit, given)], levels = text[sorted], class = "factor")
}

whole_bins <- function(start, end, width) {
  floor((end - start + 4 * .Machine$double.eps * pmax(abs(start), abs(end))) / width)
}

whole_recording <- function(time, width) {
  if (min(time) < 0) {
    abort(
      "spikes", "Spike {which(time < 0)[1]} lies before time 0, where the bins start.",
      i = "Shift the times, or give {.arg trials} a window that covers them."
    )
  }
  list(start = 0, bins = whole_bins(0, max(time), width) + 1)
}

window_names <- list(
  start = c("start", "start_time", "onset"), end = c("end", "stop", "stop_time", "end_time", "offset")
)

# The columns that have a role are known in any case, and spaces around a label mean nothing.
trial_table <- function(trials) {
  if (!is.matrix(trials) && !is.list(trials)) abort_argument("trials", "a table with a row per trial", trials)
  table <- as.data.frame(trials)
  lower <- tolower(as_text(names(table)))
  has_role <- lower %in% c(unlist(window_names), "trial", "stimulus") & !lower %in% names(table)
  names(table)[has_role] <- lower[has_role]
  table[] <- lapply(table, trimmed)
  table
}

trimmed <- function(labels) if (is.character(labels)) trimws(as_text(labels)) else labels

# Two columns need no names, unless those say that they are something else.
window_column <- function(table, side) {
  is_pair <- length(table) == 2 && !any(is_named(as_text(names(table)), "^(trial|duration)$"))
  by_place <- if (is_pair) names(table)[match(side, names(window_names))]
  name <- c(intersect(window_names[[side]], names(table)), by_place)[1]
  if (is.na(name)) {
    abort("argument", "{.arg trials} has no column {.field {side}}.", i = "Its columns are {.val {names(table)}}.")
  }
  column <- plain_column(table[[name]])
  if (is.character(column)) abort_text(column, name)
  if (!is.numeric(column)) abort("argument", "{.field {name}} in {.arg trials} must hold numbers.")
  column
}

trial_windows <- function(trials, width) {
  table <- trial_table(trials)
  if (nrow(table) == 0) abort("argument", "{.arg trials} has no rows.")
  start <- window_column(table, "start")
  end <- window_column(table, "end")
  bins <- whole_bins(start, end, width)
  row <- which(!is.finite(bins) | bins < 1)[1]
  if (!is.na(row)) {
    abort("spikes", "Row {row} of {.arg trials} runs from {start[row]} to {end[row]}, which holds no whole bin.")
  }
  if (is.null(table[["trial"]]) || anyDuplicated(table$trial) || anyNA(table$trial)) table$trial <- seq_along(start)
  list(start = as.double(start), bins = bins, table = table)
}

smoothing_kernel <- function(smooth, width) {
  if (is.null(smooth)) {
    return(1)
  }
  sd <- check_positive(smooth) / width
  if (sd > 1000) abort("limit", "{.arg smooth} spans over 1,000 bins.", i = "Give it in the unit of {.arg time}.")
  weights <- stats::dnorm(seq(-ceiling(4 * sd), ceiling(4 * sd)), sd = sd)
  weights / sum(weights)
}
