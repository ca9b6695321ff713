# The door to the system in C, which runs a stored model for its residuals, effects, forecasts and draws.

run_system <- function(routine, model, series = NULL, ..., groups = NULL) {
  if (!is.null(series) && !is.null(model$groups)) groups <- groups %||% group_values(model, series)
  run_core(routine, model = model, series = series, groups = groups, ..., threads = thread_count(NULL))
}

# Per variable: whether its equation has a link, a curve or a product.
is_nonlinear <- function(model) {
  replace(model$families$link != "identity", model$terms$target[(term_kinds %in% curved_kinds)[model$terms$kind]], TRUE)
}

is_linear <- function(model) !any(is_nonlinear(model))

# Sums of squares must stay within the range of a double.
max_magnitude <- 140

check_units <- function(model) {
  extreme <- model$variables[abs(log10(model$spread)) > max_magnitude]
  if (length(extreme)) {
    abort(
      "limit", "The spread of {.field {extreme}} is outside 1e-{max_magnitude} to 1e{max_magnitude}.",
      i = "Change the units, and fit again."
    )
  }
}

# Growth that a long horizon shows is plain within this many steps.
longest_growth <- 20000

# `held` variables cannot explode, nor keep a loop going.
check_growth <- function(model, horizon, argument, held = integer()) {
  is_held <- seq_along(model$variables) %in% held
  found <- run_system("explosion", model, steps = min(horizon, longest_growth), held = is_held)
  if (found$step > 0) {
    abort(
      "explosive", "The model is explosive: {.field {model$variables[found$variable]}} grows without bound.",
      i = "Keep {.arg {argument}} at {found$step - 1} or below, or fit logarithms or differences."
    )
  }
}

# The labels of a usable variable's levels, if it is a category.
level_labels <- function(fit, variable) {
  fit$data$levels[[fit$model$variables[variable]]][fit$model$families$levels[[variable]]]
}

# What results are given for: a number, which has `level` 0, the second of two categories, or each of more.
outcomes <- function(fit, variables = seq_along(fit$model$variables)) {
  names <- as.list(fit$model$variables[variables])
  level <- as.list(integer(length(variables)))
  for (i in which(names %in% names(fit$data$levels))) {
    labels <- level_labels(fit, variables[i])
    level[[i]] <- if (length(labels) > 2) seq_along(labels) else length(labels)
    if (length(labels) > 2) names[[i]] <- paste0(names[[i]], ": ", labels)
  }
  list2DF(list(variable = rep(variables, lengths(level)), level = unlist(level), name = unlist(names)))
}

# A variable whose past leaves less of its variance, such as a timer, has no shock.
least_shock_share <- 1e-6

# [from, to]: whether a variable may move another at once by a shock that they share. A rule for either direction
# has put the pair into the equations, or ruled it out.
free_pairs <- function(fit) {
  if (!0 %in% fit$candidates$lags) {
    return(NULL)
  }
  is_number <- (lengths(fit$model$families$levels) <= 2 | !fit$data$nominal[fit$data$usable])
  has_shock <- diag(fit$model$shocks) > least_shock_share * fit$model$spread^2
  is_number <- is_number & (has_shock | is.na(has_shock))
  free <- outer(is_number, is_number, "&")
  grid <- rule_grid(fit$rules, length(fit$variables), fit$candidates$lags)
  if (is.null(grid)) {
    return(free)
  }
  is_ruled <- matrix(grid[fit$data$usable, 1, fit$data$usable] > 0, nrow(free))
  free & !is_ruled & !t(is_ruled)
}

interval_columns <- c("estimate", "std_error", "conf_low", "conf_high")

# Applies `f` to an estimate and its limits, and leaves the standard error.
map_interval <- function(found, f, ...) {
  columns <- c("estimate", "conf_low", "conf_high")
  replace(found, columns, lapply(found[columns], f, ...))
}

t_interval <- function(estimate, std_error, quantile) {
  margin <- quantile * std_error
  list(estimate = estimate, std_error = std_error, conf_low = estimate - margin, conf_high = estimate + margin)
}

t_quantile <- function(df, level) stats::qt((1 + level) / 2, pmax(df, 1))

# Two readings that fit alike give one result, whose interval spans both. Its estimate lies a `share` of the way to the
# other. It `differs` where they are over a standard error apart.
span_readings <- function(one, other, share = 0.5) {
  gap <- other$estimate - one$estimate
  list(
    estimate = one$estimate + share * gap, std_error = sqrt(pmax(one$std_error, other$std_error)^2 + (gap / 2)^2),
    conf_low = pmin(one$conf_low, other$conf_low), conf_high = pmax(one$conf_high, other$conf_high),
    differs = abs(gap) > one$std_error + 1e-8 * abs(one$estimate)
  )
}

# Tells the user what a result assumes, and returns the `sentence` for print() and plot(). Both parts are plain text,
# since cli's markup would take longer than many results.
note_result <- function(kind, sentence, advice = NULL) {
  inform(kind, gsub("([{}])", "\\1\\1", c(sentence, i = advice)))
  sentence
}

note_open_links <- function(fit, moved) {
  edges <- unclass(fit$edges)
  is_open <- !edges$directed & is_listed_once(edges, fit$variables) & (edges$from %in% moved | edges$to %in% moved)
  open <- lapply(edges[c("from", "to")], `[`, is_open)
  pairs <- paste(open$from, "--", open$to, recycle0 = TRUE)
  if (length(pairs)) {
    ends <- encodeString(c(open$from[1], open$to[1]), quote = '"')
    if (!open$from[1] %in% moved) ends <- rev(ends)
    links <- paste(if (length(pairs) > 1) "links" else "link", name_some(pairs))
    note_result(
      "open", paste0(
        "The result spans both directions of the open same-step ", links, ". A fit with order = c(", toString(ends),
        ") lets ", ends[1], " come first, and one with order = c(", toString(rev(ends)), ") last."
      )
    )
  }
}

print_with_note <- function(x, ...) {
  print(as.data.frame(x), ...)
  cat(paste0(printable(attr(x, "note")), "\n", recycle0 = TRUE), sep = "")
  invisible(x)
}
