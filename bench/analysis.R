# A whole default analysis of R's own recordings, beside the same in vars: the lags, the fit, and every effect with its
# interval.
source("bench/common.R")
has_vars <- has("vars")
recordings <- list(
  Seatbelts = Seatbelts, EuStockMarkets = EuStockMarkets, airquality = airquality[1:4],
  BJsales = cbind(lead = BJsales.lead, sales = BJsales), lung_deaths = cbind(mdeaths, fdeaths),
  beaver = beaver2[c("temp", "activ")]
)

# vars takes no gaps.
with_vars <- function(x) {
  x <- apply(x, 2, function(values) approx(values, xout = seq_along(values), rule = 2)$y)
  lags <- VARselect(x, min(12, nrow(x) %/% (10 * ncol(x))))$selection[[1]]
  irf(do.call(VAR, list(x, lags)))
}

times <- t(vapply(recordings, function(x) {
  ours <- seconds(function() suppressMessages(causal_effect(cits(x))))
  theirs <- if (has_vars) seconds(function() with_vars(x), batches = 1) else NA
  c(cits = ours, vars = theirs, faster = theirs / ours)
}, numeric(3)))
print(signif(times, 2))
cat(sprintf("Geometric mean: %.0f times as fast\n", exp(mean(log(times[, "faster"])))))
