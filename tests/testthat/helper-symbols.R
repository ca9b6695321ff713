# Each variable repeats itself, copies a parent (delays 2, 3 and 5), or draws afresh.
copy_model <- function(n, keep_x, keep_y, x_to_y, keep_z, y_to_z, x_to_z, symbols = 2) {
  series <- function(keep, copies = list(), chances = numeric()) {
    choice <- sample(2 + length(chances), n, TRUE, c(keep, 1 - keep - sum(chances), chances))
    choice[1] <- 2
    values <- do.call(cbind, c(list(NA, sample(symbols, n, TRUE)), copies))[cbind(seq_len(n), choice)]
    values[cummax(seq_len(n) * (choice != 1))]
  }
  earlier <- function(values, delay) c(seq_len(delay) %% 2L + 1L, values)[seq_len(n)]
  x <- series(keep_x)
  y <- series(keep_y, list(earlier(x, 2)), x_to_y)
  data.frame(x, y, z = series(keep_z, list(earlier(y, 3), earlier(x, 5)), c(y_to_z, x_to_z)))
}

copy_models <- list(
  chain = c(0.6, 0.3, 0.5, 0.3, 0.5, 0), fork = c(0.6, 0.3, 0.5, 0.3, 0, 0.5),
  triangle = c(0.6, 0.3, 0.5, 0.3, 0.25, 0.25)
)

copy_series <- function(n, model, symbols = 2) do.call(copy_model, c(n, as.list(model), symbols = symbols))

# From joint entropies of pasted words.
direct_entropy <- function(x, y, delay = 1, m = 1, l = 1, given = NULL, usable = TRUE) {
  at <- (max(delay + m - 1, l) + 1):length(x)
  words <- function(values, lags) matrix(vapply(lags, function(lag) values[at - lag] + 0, at + 0), length(at))
  past <- cbind(0, words(y, seq_len(l)), if (!is.null(given)) words(given, delay + 0:(m - 1)))
  input <- words(x, delay + 0:(m - 1))
  keep <- complete.cases(past, input, y[at]) & rep_len(usable, length(x))[at]
  entropy <- function(...) {
    share <- prop.table(table(do.call(paste, as.data.frame(cbind(...)[keep, , drop = FALSE]))))
    -sum(share * log2(share))
  }
  entropy(past, input) + entropy(past, y[at]) - entropy(past, input, y[at]) - entropy(past)
}
