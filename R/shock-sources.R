# What the decompositions, spectra and root causes share: a linear model, and its shocks as independent sources.

# The fit, with its model as a `linear` one, and a `note` on what that assumes.
with_linear_model <- function(fit) {
  fit <- runnable(fit)
  model <- fit$model
  check_units(model)
  note <- NULL
  if (!is_linear(model)) {
    names <- name_some(model$variables[is_nonlinear(model)])
    model <- linearise(model, fit$data)
    sentence <- paste0("The model of ", names, " was linearised: each source acts by its mean slope over the data.")
    note <- note_result("linearised", sentence)
  }
  model$shocks <- clear_covariance(model, fit$edges, c(fit$data$identities, model$sensor_groups))
  replace(fit, c("linear", "note"), list(model, note))
}

# Curves and products have no mean slope, so they go. Under a link, a variable's equations become one: their sum, each
# times the link's mean slope.
linearise <- function(model, series) {
  nominal <- model$variables[lengths(model$families$levels) > 2 & series$nominal[series$usable]]
  if (length(nominal)) {
    abort(
      "model", "{.field {nominal}} {?has/have} more than two categories without an order, and so no size or slope.",
      i = "Fit again with two categories, with an order, or with {.arg covariates}."
    )
  }
  fitted <- model_values(model, series)
  slopes <- link_slopes(model, series, fitted)
  model <- keep_terms(model, !model$terms$kind %in% curved_kinds)
  for (j in which(model$families$link != "identity")) {
    own <- which(model$terms$target == j)
    levels <- max(model$terms$level[own])
    joined <- kronecker(t(slopes[j, seq_len(levels)]), diag(length(own) / levels))
    model$terms$estimate[own[seq_len(nrow(joined))]] <- joined %*% model$terms$estimate[own]
    model$covariance[[j]] <- joined %*% model$covariance[[j]] %*% t(joined)
    if (levels > 1 && !is.null(model$drivers)) model$drivers$loadings[j, , ] <- 0
  }
  model$terms <- take_rows(model$terms, which(model$terms$level == 1))
  model$families$link[] <- "identity"
  slope <- rowSums(slopes)
  by_target <- function(values) values * rep(slope, each = length(values) / length(slope))
  for (name in intersect(c("estimate", "std_error"), names(model$weak))) {
    model$weak[[name]] <- by_target(model$weak[[name]])
  }
  model <- map_groups(model, by_target)
  if (!is.null(model$drivers)) model$drivers$loadings <- model$drivers$loadings * slope
  intercepts <- match(seq_along(slope), model$terms$target)
  shift <- mean_shifts(model, fitted, model_values(model, series), rep(1, nrow(fitted)))
  model$terms$estimate[intercepts] <- model$terms$estimate[intercepts] + c(shift)
  model
}

# [variable, level]: the mean slope of the `fitted` values in each equation's sum, from a small step in its intercept.
link_slopes <- function(model, series, fitted) {
  terms <- model$terms
  has_link <- model$families$link != "identity"
  is_first <- has_link[terms$target] & !duplicated(terms$target + length(has_link) * terms$level)
  step <- 1e-6
  slopes <- matrix(0, length(has_link), max(terms$level))
  for (level in unique(terms$level[is_first])) {
    model$terms$estimate <- terms$estimate + step * (is_first & terms$level == level)
    slopes[, level] <- has_link * colMeans(model_values(model, series) - fitted, na.rm = TRUE) / step
  }
  replace(slopes, which(!has_link), 1)
}

# A shock that the equations determine keeps this share of its variable's variance, so that it can be divided by.
least_variance_share <- 1e-14

# The shocks' covariance without its chance correlations. Those stay that lie within a group which is joined by open
# links, or by correlations that pass the criterion. The members of each set in `apart`
# correlate only through a fixed sum or their sensors' noise, and share nothing.
clear_covariance <- function(model, edges, apart) {
  count <- length(model$variables)
  shocks <- unname(replace(model$shocks, !is.finite(model$shocks), 0))
  diag(shocks) <- pmax(diag(shocks), least_variance_share * model$spread^2)
  for (names in apart) {
    members <- stats::na.omit(match(names, model$variables))
    shocks[members, members] <- diag(diag(shocks)[members], length(members))
  }
  windows <- mean_windows(model)
  price <- log(windows) + 2 * log(max(choose(count, 2), 1))
  is_joined <- stats::cov2cor(shocks)^2 > -expm1(-price / windows)
  open <- cbind(match(edges$from, model$variables), match(edges$to, model$variables))[!edges$directed, , drop = FALSE]
  is_joined[open] <- TRUE
  group <- joined_groups(is_joined)
  shocks * outer(group, group, "==")
}

# Each row's connected component, by its first member.
joined_groups <- function(is_joined) {
  group <- seq_len(nrow(is_joined))
  links <- which(is_joined & lower.tri(is_joined), arr.ind = TRUE)
  repeat {
    link <- links[match(TRUE, group[links[, 1]] != group[links[, 2]]), ]
    if (anyNA(link)) {
      return(group)
    }
    group[group == max(group[link])] <- min(group[link])
  }
}

# Splits shocks into independent `own` parts, given as standard deviations, and `shared` factors, as [shock, factor].
# The [shock, variable] weights `own_part` estimate the own parts. Within a group, own variances are inverse to the
# absolute row sums of the inverse correlations, and as large as leaves a covariance to share. Each of a pair that
# correlates by r then shares |r|, and the order of the variables plays no part.
split_shocks <- function(covariance) {
  own <- sqrt(diag(covariance))
  parts <- list(own = own, shared = matrix(0, length(own), 0), own_part = diag(1, length(own)))
  groups <- split(seq_along(own), joined_groups(covariance != 0))
  for (group in groups[lengths(groups) > 1]) {
    axes <- eigen(stats::cov2cor(covariance[group, group]), symmetric = TRUE)
    root <- axes$vectors * rep(sqrt(pmax(axes$values, least_eigenvalue)), each = length(group))
    precision <- crossprod(solve(root))
    share <- 1 / rowSums(abs(precision))
    axes <- eigen(tcrossprod(root / sqrt(share)), symmetric = TRUE)
    least <- axes$values[length(group)]
    factors <- matrix(0, length(own), length(group) - 1)
    sizes <- sqrt(axes$values - least)[-length(group)]
    factors[group, ] <- axes$vectors[, -length(group)] * outer(own[group] * sqrt(share), sizes)
    parts$shared <- cbind(parts$shared, factors)
    parts$own[group] <- own[group] * sqrt(least * share)
    parts$own_part[group, group] <- precision * outer(1 / own[group], own[group] * least * share)
  }
  parts
}

# Of shocks' correlations, which are singular where variables are collinear or outnumber the rows.
least_eigenvalue <- 1e-8

# Names for sources that are not variables, in brackets, which no variable or covariate has.
other_sources <- function(fit, words) {
  taken <- c(fit$variables, covariate_names(fit$model$covariates))
  utils::tail(make.unique(c(taken, paste0("(", words, ")", recycle0 = TRUE))), length(words))
}

mean_windows <- function(model) max(mean(model$df), 1)

# The perturbations of the weights behind an interval. Each costs as much as the estimate, so wide models get fewer,
# and a t quantile allows for that.
perturbation_count <- function(model) as.integer(min(max(640 / length(model$variables), least_perturbations), 200))
least_perturbations <- 16L

perturbation_quantile <- function(model, level) {
  t_quantile(min(perturbation_count(model), mean_windows(model)), level)
}

run_perturbed <- function(routine, model, ..., draws = perturbation_count(model)) {
  run_system(routine, model, ..., draws = draws, windows = mean_windows(model))
}

# For a square, whose `error` is that of its root. It is not known where a perturbed model overflowed.
square_interval <- function(estimate, error, quantile, most) {
  if (anyNA(error)) error[is.na(error)] <- Inf
  root <- sqrt(estimate)
  margin <- quantile * error
  list(
    estimate = estimate, std_error = error * sqrt(4 * estimate + 2 * error^2),
    conf_low = pmax(root - margin, 0)^2, conf_high = pmin((root + margin)^2, most)
  )
}

source_table <- function(columns, class, ...) structure(list2DF(columns), class = c(class, "data.frame"), ...)

# A plain table, with broom's names.
tidy_sources <- function(x, ...) {
  check_no_more("tidy", ...)
  broom <- c(
    std_error = "std.error", conf_low = "conf.low", conf_high = "conf.high", p_value = "p.value",
    p_adjusted = "adj.p.value", contribution = "estimate"
  )
  list2DF(stats::setNames(lapply(x, identity), ifelse(names(x) %in% names(broom), broom[names(x)], names(x))))
}

# These tables run to many thousands of rows.
print_sources <- function(x, n, ...) {
  if (!identical(n, Inf)) n <- check_count(n, least = 0)
  cat(paste0(printable(attr(x, "about")), "\n", recycle0 = TRUE), sep = "")
  note <- c(if (nrow(x) > n) paste("... and", counted(nrow(x) - n, "more row")), attr(x, "note"))
  print_with_note(structure(x[seq_len(min(n, nrow(x))), , drop = FALSE], note = note), ...)
  invisible(x)
}
