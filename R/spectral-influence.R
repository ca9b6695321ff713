#' Influence by frequency
#'
#' Shows at which frequencies each variable acts on each other, from the weights of a fit.
#'
#' | `measure` | Is | Paths |
#' |---|---|---|
#' | `"granger"` | Geweke's Granger causality, given all the other variables, in nats | Direct |
#' | `"pdc"` | Squared partial directed coherence. A source's values sum to 1. | Direct |
#' | `"dtf"` | The squared directed transfer function. A target's values sum to 1. | All |
#'
#' The mean of `"granger"` over all frequencies is the Granger causality in time: the logarithm of the ratio of the
#' target's forecast variances without and with the source. It can fall short of that where shocks correlate strongly.
#' The other two are in their generalised forms, with each variable in units of its one-step forecast error. So no
#' measure depends on the variables' units.
#'
#' All three describe what the past adds, so a same-step link is no influence. Covariates, nuisance terms and hidden
#' drivers are held fixed. A model that clearly grows has no spectrum, and is an error. One that barely does is damped
#' until it is stationary. That gives a warning, as does any model that the data cannot tell from it.
#'
#' @inheritSection variance_decomposition Nonlinear fits
#' @inheritSection variance_decomposition Intervals
#' @param fit (`cits_graph` or `cits_graph_set`) A result of [cits()], or a set of them, such as [cits_by()] gives.
#' @param frequencies (numeric or `NULL`) In cycles per unit of the time index: per day for dates, per second for
#'   date-times, per unit of a `ts` or of a numeric `time`, and otherwise per row. `NULL` means 65, from 0 to half the
#'   sampling rate.
#' @param bands (named list or `NULL`) In place of `frequencies`, ranges to average over, such as
#'   `list(alpha = c(8, 13), beta = c(13, 30))`.
#' @param measure (string) `"granger"`, `"pdc"` or `"dtf"`.
#' @param x,object (`cits_spectrum`) A result.
#' @param pairs (integer) The most pairs to plot. Of more, the strongest are shown.
#' @inheritParams variance_decomposition
#' @return A data frame of class `cits_spectrum`, with `from`, `to`, `frequency`, `estimate`, `std_error`, `conf_low`
#'   and `conf_high`. Bands add the factor `band`, and `frequency` is then its middle. For a set, each fit's labels come
#'   first, as in [graph_set()], so that groups of subjects can be compared by band. `plot()` draws each pair, with a
#'   colour per fit of a set. `tidy()` gives a plain table with broom's names.
#' @seealso [variance_decomposition()], `vignette("sources")`
#' @examples
#' fit <- cits(read.csv(system.file("extdata", "catchment.csv", package = "cits")), tau = 2)
#' plot(spectral_influence(fit), pairs = 4)
#' by_band <- spectral_influence(fit, bands = list(slow = c(0, 1 / 7), fast = c(1 / 7, 1 / 2)))
#' subset(by_band, from == "rain")
#' @export
spectral_influence <- function(fit, frequencies = NULL, bands = NULL, measure = "granger", level = 0.95) {
  measure <- check_choice(measure, names(spectral_measures))
  level <- check_level(level)
  check_frequencies(frequencies, bands)
  read <- function(fit, name = NULL) {
    fit <- check_model(fit)
    fit <- with_linear_model(replace(fit, "model", list(true_model(fit$model))))
    fit$linear <- without_slight_growth(fit$linear, fit$data, 1 - 1 / mean_windows(fit$linear))
    persistent <- if (is_persistent(fit$linear, name)) name %||% ""
    table <- fit_spectrum(fit, frequency_grid(frequencies, bands, fit$data), measure, level)
    list(table = table, note = fit$note, unit = time_unit(fit$data), persistent = persistent)
  }
  found <- if (inherits(fit, "cits_graph_set")) set_spectra(fit, read) else read(fit)
  if (length(found$persistent)) warn_persistent(setdiff(found$persistent, ""))
  about <- paste0(spectral_measures[[measure]], ", by cycles per ", found$unit, "; ", 100 * level, "% intervals")
  source_table(found$table, "cits_spectrum", note = found$note, about = about)
}

# What `read` gives for each fit, stacked after its labels. A note that several fits have is told once.
set_spectra <- function(fit, read) {
  check_set(fit, "fit")
  parts <- suppressMessages(Map(read, bare_list(fit), names(fit)), "cits_message")
  joined <- function(field) unique(unlist(lapply(parts, `[[`, field)))
  if (length(joined("unit")) > 1) abort("time", "The fits count time in different units: {joined('unit')}.")
  for (note in joined("note")) note_result("set", note)
  tables <- lapply(parts, `[[`, "table")
  labels <- take_rows(set_labels(fit), rep(seq_along(tables), vapply(tables, nrow, 0L)))
  columns <- c(stack_tables(tables), labels)
  names(columns) <- make.unique(names(columns))
  list(
    table = columns[order(seq_along(columns) <= ncol(tables[[1]]))], note = joined("note"), unit = joined("unit"),
    persistent = joined("persistent")
  )
}

# src/system/sources.h has the same order.
spectral_measures <- c(
  granger = "Conditional Granger causality", pdc = "Squared partial directed coherence",
  dtf = "Squared directed transfer function"
)

are_frequencies <- function(values) is.numeric(values) && length(values) > 0 && all(is.finite(values) & values >= 0)

check_frequencies <- function(frequencies, bands) {
  if (!is.null(frequencies) && !is.null(bands)) abort("argument", "Give {.arg frequencies} or {.arg bands}, not both.")
  if (!is.null(frequencies) && !are_frequencies(frequencies)) {
    abort_argument("frequencies", "numbers from 0 up", frequencies)
  }
  is_range <- function(band) are_frequencies(band) && length(band) == 2 && band[1] < band[2]
  is_named <- length(setdiff(names(bands), c("", NA))) == max(length(bands), 1)
  if (!is.null(bands) && !(is.list(bands) && is_named && all(vapply(bands, is_range, NA)))) {
    abort_argument("bands", "a list of rising pairs of frequencies, each with its own name", bands)
  }
}

time_unit <- function(series) {
  if (inherits(series$index, "Date")) {
    return("day")
  }
  if (inherits(series$index, "POSIXt")) "second" else if (is.null(series$index)) "row" else "unit of time"
}

# The mean length of a step, in the unit of the index.
mean_step <- function(series) {
  if (is.null(series$index)) 1 else mean(diff(as.double(series$index))[series$age[-1] > 0])
}

# A band is averaged over midpoints this far apart at most, in cycles per step.
band_spacing <- 1 / 512

# The `points` in cycles per step, the `first` of each result's, and the results' `labels`.
frequency_grid <- function(frequencies, bands, series) {
  step <- mean_step(series)
  highest <- max(frequencies, unlist(bands), 0)
  # Months differ in length, and times are rounded.
  if (highest * step > 0.5 * 1.01) {
    abort(
      "argument", "The frequency {signif(highest, 4)} is above half the sampling rate, which is
                   {signif(0.5 / step, 4)} cycles per {time_unit(series)}.",
      i = if (is.null(series$index)) "For other units, fit with {.arg time}."
    )
  }
  if (is.null(bands)) {
    frequencies <- as.double(frequencies %||% seq(0, 0.5 / step, length.out = 65))
    return(list(points = frequencies * step, first = 0:length(frequencies), labels = list(frequency = frequencies)))
  }
  points <- lapply(unname(bands), function(band) {
    count <- max(ceiling(diff(band) * step / band_spacing), 8)
    step * (band[1] + diff(band) * (seq_len(count) - 0.5) / count)
  })
  labels <- list(band = factor(names(bands), names(bands)), frequency = vapply(unname(bands), mean, 0))
  list(points = unlist(points), first = c(0L, cumsum(lengths(points))), labels = labels)
}

# About the 5% point of Dickey and Fuller's n (1 - root), for a series with a mean.
unit_root_margin <- 14

stationary_advice <- "Fit differences or growth rates."

# A model that grows is an error. `name` is that of a fit in a set.
is_persistent <- function(model, name) {
  root <- run_system("largest_root", model)
  if (!isTRUE(root < 1)) {
    whose <- if (is.null(name)) "The model" else paste("The model of", dQuote(name, FALSE))
    abort("explosive", "{whose} is not stationary, so it has no spectrum: a disturbance grows.", i = stationary_advice)
  }
  mean_windows(model) * (1 - root) < unit_root_margin
}

warn_persistent <- function(names) {
  whose <- if (length(names)) paste(" of", name_some(dQuote(names, FALSE))) else ""
  warn(
    "persistent", "The model{whose} may not be stationary: a disturbance hardly fades. The lowest frequencies are
                   unreliable.",
    i = stationary_advice
  )
}

fit_spectrum <- function(fit, grid, measure, level) {
  model <- fit$linear
  count <- length(model$variables)
  results <- length(grid$first) - 1
  check_output_size(7 * count^2, results, i = "Use fewer {.arg frequencies}, or {.arg bands}.")
  found <- run_perturbed(
    "spectra", model,
    frequencies = grid$points, first = grid$first, measure = match(measure, names(spectral_measures))
  )
  if (is.null(found)) {
    abort(
      "model", "The model's moving average cannot be inverted, so the past does not give its shocks.",
      i = "If the data are differences, fit the levels."
    )
  }
  pairs <- expand.grid(to = asked_targets(fit), from = seq_len(count))
  if (measure == "granger") pairs <- pairs[pairs$from != pairs$to, ]
  cells <- rep(pairs$to + (pairs$from - 1L) * count * results, each = results) + count * (seq_len(results) - 1L)
  most <- if (measure == "granger") Inf else 1
  list2DF(c(
    lapply(pairs[c("from", "to")], function(ends) rep(model$variables[ends], each = results)),
    lapply(grid$labels, rep, nrow(pairs)),
    square_interval(found$estimate[cells], found$error[cells], perturbation_quantile(model, level), most)
  ))
}

#' @rdname spectral_influence
#' @export
print.cits_spectrum <- function(x, n = 30, ...) print_sources(x, n, ...)

#' @rdname spectral_influence
#' @method tidy cits_spectrum
#' @export
tidy.cits_spectrum <- function(x, ...) tidy_sources(x, ...)
