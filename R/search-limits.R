# What a search refuses before it starts.

max_candidates <- 1e8

check_search_size <- function(series, lags, settings) {
  variables <- sum(series$usable)
  candidates <- as.double(variables)^2 * length(lags)
  if (candidates > max_candidates) {
    abort(
      "limit", "{variables} variables at {length(lags)} lag{?s} give {with_commas(candidates)} candidate edges.
                The limit is {with_commas(max_candidates)}.",
      i = "Use fewer variables or a smaller {.arg tau}."
    )
  }
  if (isTRUE(settings$hidden >= variables)) {
    abort_argument("hidden", paste("below the", counted(variables, "variable")), settings$hidden)
  }
  if (!settings$shrink) check_unshrunk_size(series, lags)
  width <- if (settings$search == "exhaustive") 2 * max(lags) + 1 else 1
  check_test_size(length(series$age) %/% width, variables * width, settings$test)
  if (settings$search == "exhaustive") check_subset_count(variables * width - 2, settings$test)
}

max_unshrunk_terms <- 1000

check_unshrunk_size <- function(series, lags) {
  terms <- (sum(series$usable) + length(colnames(series$covariates))) * (length(lags) + 1)
  most <- min(max_unshrunk_terms, window_count(series, max(lags)) - 2)
  if (terms > most) {
    abort(
      "limit", "With {.code shrink = FALSE} an equation has up to {terms} terms, and there is room for {most}.",
      i = "Use fewer variables or a smaller {.arg tau}."
    )
  }
}

check_subset_count <- function(power, test) {
  limit <- test_table[[test, "window_nodes"]] - 2
  if (power > limit) {
    abort(
      "limit", "The exhaustive search needs 2^{power} ({format(2^power, digits = 3)}) tests for each
                edge. The limit is 2^{limit} ({with_commas(2^limit)}).",
      i = "Use {.code search = \"stepwise\"}, fewer variables or a smaller {.arg tau}."
    )
  }
  if (power > limit - 4 && power > 6) {
    inform("cost", "The exhaustive search makes {with_commas(2^power)} tests for each edge it keeps.")
  }
}

check_test_size <- function(rows, columns, test) {
  limits <- test_table[test, ]
  if (as.double(rows) * columns > limits$cells) {
    abort(
      "limit", "{limits$label} takes up to {with_commas(limits$cells)} cells, and {.arg x} has
                {with_commas(as.double(rows) * columns)}.",
      i = "Use part of the data, or Fisher's z."
    )
  }
  if (rows > limits$rows) {
    abort(
      "limit", "The exact statistic needs {with_commas(rows)} x {with_commas(rows)} matrices. The limit is
                {with_commas(limits$rows)} rows.",
      i = "Use {.code test = \"hsic\"} with a p-value: it takes any number of rows."
    )
  }
}

check_disjoint_windows <- function(windows, series, tau) {
  width <- 2 * tau + 1
  needed <- length(series$active) * width + (tau + 1) * length(colnames(series$covariates)) + 2
  possible <- sum(series$age > 0 & series$age %% width == width - 1)
  if (windows >= needed && windows >= possible / 2) {
    return(invisible())
  }
  advice <- gap_advice(series)
  if (windows < needed) {
    abort(
      "rows", "The exhaustive search needs {needed} complete windows of {width} steps
               ({needed * width} rows), and {.arg x} has {windows}.",
      i = advice %||% "Use more data, or the stepwise search."
    )
  }
  warn("gaps", "Only {windows} of {possible} windows are complete.", i = advice)
}
