# The equations between the true values of variables whose sensors are noisy. src/model/sensor_noise.h finds them.

# The stored equations forecast the readings. Effects follow these, which hold only how far a variable is moved.
true_model <- function(model) model$denoised %||% model

# `groups` are as the core gives them.
with_sensor_noise <- function(model, groups) {
  if (length(groups) == 0) {
    return(model)
  }
  model$denoised <- Reduce(with_sensor_equations, groups, model)
  model$sensor_groups <- lapply(groups, function(group) model$variables[group$variables])
  shares <- stats::setNames(unlist(lapply(groups, `[[`, "noise")), unlist(model$sensor_groups))
  model$sensor_noise <- shares[shares > 0]
  model
}

with_sensor_equations <- function(model, group) {
  members <- group$variables
  intercepts <- take_rows(model$terms, which(model$terms$kind == "intercept"))
  equations <- split(model$terms, model$terms$target)
  for (target in members) {
    own <- which(group$to == target)
    sources <- group$from[own]
    # The intercept follows from the weights and the means.
    to_terms <- rbind(-model$centre[sources], diag(length(own))) *
      rep(model$spread[target] / model$spread[sources], each = length(own) + 1)
    terms <- take_rows(intercepts, rep(match(target, intercepts$target), length(own) + 1))
    terms$kind[-1] <- "measured"
    terms[-1, c("index", "lag")] <- list(sources, group$lag[own])
    terms$estimate <- c(to_terms %*% group$estimate[own]) + c(model$centre[target], 0 * own)
    equations[[target]] <- terms
    model$covariance[[target]] <- to_terms %*% group$covariance[own, own] %*% t(to_terms)
    model$depth[target] <- max(group$lag[own])
  }
  model$terms <- stack_tables(equations)
  if (!is.null(model$weak)) {
    count <- length(model$variables)
    is_replaced <- rep(seq_len(count) %in% members, each = count * length(model$weak$lags))
    model$weak$estimate[is_replaced] <- model$weak$std_error[is_replaced] <- 0
  }
  model$shocks[members, ] <- model$shocks[, members] <- 0
  model$shocks[cbind(members, members)] <- group$shocks * model$spread[members]^2
  model
}

describe_sensor_noise <- function(graph) {
  shares <- graph$model$sensor_noise
  words <- paste0(names(shares), " ", round(100 * shares), "%", recycle0 = TRUE)
  named_line("Allowed for sensor noise, as a share of the variance", words)
}
