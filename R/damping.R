# A fit can be barely explosive by chance, or since its data grew. Neither is a reason to run away.

# A model is barely explosive if a disturbance grows less than this over the length of its data.
slight_growth <- 1000
# The most that one may grow in a forecast or a draw.
allowed_growth <- 5

# Such a model, with its lags damped to a largest `root`. At the mean of the `anchor`'s rows it stays as it is.
without_slight_growth <- function(model, series, root, anchor = rbind(model$centre)) {
  at <- colMeans(anchor, na.rm = TRUE)
  for (turn in seq_len(3 * is_linear(model))) {
    found <- run_system("largest_root", model)
    if (!isTRUE(found > root && found^max(series$time) < slight_growth)) break
    model <- damp_lags(model, found / root, ifelse(is.na(at), model$centre, at))
  }
  model
}

damp_lags <- function(model, excess, at) {
  terms <- model$terms
  rows <- which(terms$kind %in% c(weight_kinds, "running mean") & terms$index <= length(model$variables))
  lags <- ifelse(terms$kind[rows] == "running mean", core$mean_horizon, terms$lag[rows])
  lost <- terms$estimate[rows] * (1 - excess^-lags)
  source <- terms$index[rows]
  level <- (at[source] - model$centre[source] * (terms$kind[rows] != "measured")) * (terms$kind[rows] != "shock")
  intercepts <- which(terms$kind == "intercept")
  model$terms$estimate[rows] <- terms$estimate[rows] - lost
  model$terms$estimate[intercepts] <- terms$estimate[intercepts] +
    tapply(lost * level, factor(terms$target[rows], terms$target[intercepts]), sum, default = 0)
  model
}
