#' Which variable started an incident
#'
#' Given a fit to normal operation, finds the variables whose own shocks are abnormal in new data. A variable that only
#' follows its sources has ordinary shocks, however far it moves. So the origin ranks above what lies downstream.
#'
#' @section The test:
#' Each shock becomes a normal score, by its rank among that variable's shocks in the fit's data, and beyond them by a
#' fitted t tail. So where spikes are usual, a spike is no alarm. Stretches of every length are then scanned for shocks
#' that lie to one side, or are too large. The p-value allows for that search, for the error of the weights, and for
#' shocks that cluster in normal operation. A spell more turbulent than any in the fit's data counts as abnormal,
#' and so does a sensor that repeats one value for far longer than it did there. Under growth, shocks may grow with the
#' level, and the trend may go on otherwise than it was fitted.
#'
#' A shock that correlates with others, as across an open link, must be abnormal both by itself and given those. Hidden
#' drivers are estimated from `newdata`, without the likeliest variable if that is abnormal. They are not tested. Nor is
#' a shock in the first rows, or next to a missing value, so let `newdata` start before the incident. The fit's own
#' rows lead into those that follow them directly, or that are too few to stand alone, so one row will do. After a fit
#' with trial baselines, `newdata` is a new trial that gets its own baseline, and most of it should be normal.
#'
#' @section Shares:
#' The target's excursion is what all the shocks in `newdata` have added to it, as in [historical_decomposition()]. A
#' variable's share is the slope of its contribution on the excursion, from the `time` of the first-ranked variable on.
#' It is negative where it works against the excursion. Shares sum to 1, less those of drivers and of shared shocks.
#' Of a nonlinear fit, the test uses the equations as they are, and the shares their mean slopes.
#'
#' @param fit (`cits_graph`) A result of [cits()], on normal operation.
#' @param newdata (data frame, matrix or `ts`) One recording with the incident, as in [predict.cits_graph()].
#' @param target (string, integer or `NULL`) The variable whose excursion is shared out. `NULL` takes the one that is
#'   furthest from its mean, in standard deviations.
#' @param x,object (`cits_causes`) A result.
#' @param variables (integer) The most variables to plot.
#' @inheritParams variance_decomposition
#' @return A data frame of class `cits_causes`, with a row per variable and the likeliest first:
#' * `variable`;
#' * `time` and `end`: its least usual stretch, in rows of `newdata` if there is no index;
#' * `kind`: whether the shocks there are `"high"`, `"low"` or `"erratic"`, or the values `"stuck"`;
#' * `share`: of the target's excursion;
#' * `p_value`, and `p_adjusted` by Holm's method. They are `NA` for a variable with no known shock.
#'
#' `plot()` draws the shocks of the likeliest variables, and shades a stretch whose `p_adjusted` is below 0.05. `tidy()`
#' gives a plain table with broom's names.
#' @seealso [historical_decomposition()], `vignette("sources")`
#' @examples
#' casualties <- as.data.frame(log(Seatbelts[, c("front", "rear", "kms", "PetrolPrice")]))
#' casualties$month <- seq(as.Date("1969-01-01"), by = "month", length.out = 192)
#' # Front seat belts became compulsory on 31 January 1983.
#' causes <- root_causes(cits(casualties[1:156, ], tau = 1), casualties[145:192, ], target = "front")
#' causes
#' plot(causes)
#' @export
root_causes <- function(fit, newdata, target = NULL) {
  fit <- check_model(fit)
  if (missing(newdata) || is.null(newdata)) abort_argument("newdata", "a table of the fit's variables", NULL)
  if (length(target) > 1) abort_argument("target", "one variable", target)
  if (!is.null(target)) target <- model_positions(target, fit)
  fit <- with_linear_model(fit)
  fit$model$depth <- fit$linear$depth <- needed_depth(fit$model)
  model <- fit$linear
  rows <- explained_rows(fit, newdata, may_continue = TRUE)
  check_growth(model, max(rows$series$age) + 1, "nrow(newdata)")
  shocks <- compared_shocks(fit, rows)
  found <- abnormal_stretches(model, rows, shocks)
  if (all(is.na(found$log_p))) abort("rows", "{.arg newdata} has too many gaps: no shock in it is known.")
  # A fault leaks into the drivers' estimates, and from there into the other variables' shocks.
  suspect <- which.min(found$log_p)
  if (!is.null(model$drivers) && found$log_p[suspect] < log(0.05 / length(model$variables))) {
    # With so much noise, the drivers' filter ignores it.
    fit$model$drivers$noise[suspect] <- fit$linear$drivers$noise[suspect] <- 1e12 * model$drivers$noise[suspect]
    rows <- quietly(explained_rows(fit, newdata, may_continue = TRUE))
    shocks <- compared_shocks(fit, rows)
    again <- abnormal_stretches(model, rows, shocks)
    found <- Map(function(first, second) replace(second, suspect, first[suspect]), found, again)
  }
  values <- replace(rows$series$values, row(shocks$recent) <= rows$leading, NA)
  found <- with_stuck_sensors(found, fit$data$values, values)
  ranked <- order(found$log_p)
  since <- seq(found$first[ranked[1]], length(rows$time))
  target <- target %||% furthest_variable(fit, rows$series$values[since, , drop = FALSE])
  p_value <- exp(pmin(found$log_p, 0))
  columns <- list(
    variable = model$variables, time = rows$time[found$first], end = rows$time[found$last],
    kind = stretch_kinds(found, shocks$recent), share = excursion_shares(fit, rows, target, since),
    p_value = p_value, p_adjusted = stats::p.adjust(p_value, "holm")
  )
  shown <- seq_along(rows$time) > rows$leading
  scaled <- (shocks$recent / rep(sqrt(diag(model$shocks)), each = length(rows$time)))[shown, , drop = FALSE]
  source_table(
    lapply(columns, `[`, ranked), "cits_causes",
    note = fit$note, target = model$variables[target],
    about = paste("Abnormal shocks, and their shares of the excursion of", model$variables[target]),
    shocks = list(time = rows$time[shown], values = `colnames<-`(scaled, model$variables))
  )
}

# Weak candidates that together add less than this share to a shock's variance need not be waited for.
negligible_share <- 0.1

# The earlier rows that each shock needs. A weak candidate counts as its mean before the data start, so one long delay
# in a fit does not hide the first rows of every variable.
needed_depth <- function(model) {
  terms <- model$terms
  count <- length(model$variables)
  added <- ifelse(terms$kind %in% source_kinds, Inf, 0)
  is_weak <- terms$kind == "weak"
  added[is_weak] <- (terms$estimate[is_weak] * model$spread[terms$index[is_weak]])^2
  by_lag <- matrix(0, max(model$depth, terms$lag, model$weak$lags) + 1, count)
  cells <- terms$lag + 1L + nrow(by_lag) * (terms$target - 1L)
  by_lag[unique(cells)] <- rowsum(added, cells, reorder = FALSE)
  if (!is.null(model$weak)) {
    layers <- model$weak$lags + 1
    by_lag[layers, ] <- by_lag[layers, ] + colSums(matrix((model$weak$estimate * model$spread)^2, count))
  }
  needed <- vapply(seq_len(count), function(j) {
    sum(cumsum(rev(by_lag[-1, j])) > negligible_share * model$shocks[j, j])
  }, 0L)
  # A shock of a moving average rests on rows that no term names.
  ifelse(seq_len(count) %in% terms$target[terms$kind == "shock"], model$depth, pmin(pmax(needed, 1L), model$depth))
}

# The `usual` and the `recent` shocks, the latter in units of their `scale`. Any drivers are estimated in the same way
# for both. Rows of the fit that only lead into `newdata` are not tested.
compared_shocks <- function(fit, rows) {
  fitted <- model_values(fit$model, fit$data, NULL)
  usual <- fit$data$values - fitted
  recent <- rows$series$values - rows$fitted
  recent[seq_len(rows$leading), ] <- NA
  scale <- array(1, dim(recent))
  for (j in which(fit$model$families$link == "identity")) {
    scale_at <- spread_by_level(usual[, j], fitted[, j])
    if (is.null(scale_at)) next
    usual[, j] <- usual[, j] / scale_at(fitted[, j])
    scale[, j] <- scale_at(rows$fitted[, j])
  }
  list(usual = usual, recent = recent / scale, scale = scale)
}

# Shocks may grow with a positive variable, as a power of its level from 0 to 1. Gives that scale as a function of the
# level, or NULL. The power is shrunk as far as it is in doubt.
spread_by_level <- function(shocks, level) {
  is_known <- which(shocks != 0)
  if (length(is_known) < least_residuals || min(level[is_known]) <= 0) {
    return(NULL)
  }
  lowest <- min(level[is_known])
  logs <- log(level[is_known])
  sizes <- log(abs(shocks[is_known]))
  variance <- stats::var(sizes) / stats::var(logs) / length(logs)
  power <- stats::cov(logs, sizes) / stats::var(logs)
  shrunk <- min(power - variance / power, 1)
  if (isTRUE(power > sqrt(variance))) function(level) (pmax(level, lowest) / exp(mean(logs)))^shrunk
}

# A sensor that repeats one value may have small shocks. The chance of one more repeat is such that the longest of the
# fit's runs is as rare as it was. Replaces a variable's stretch where such a run is less likely.
with_stuck_sensors <- function(found, usual, recent) {
  found$is_stuck <- logical(ncol(recent))
  for (j in seq_len(ncol(recent))) {
    runs <- rle(recent[, j])$lengths
    if (max(runs) == 1) next
    repeats <- rle(usual[, j])$lengths - 1
    count <- sum(repeats > 0)
    log_p <- log(length(runs) * (count + 0.5) / length(repeats)) - (max(runs) - 2) * log(count + 2) / max(repeats, 1)
    if (isTRUE(log_p >= min(found$log_p[j], log(stuck_level)))) next
    last <- sum(runs[seq_len(which.max(runs))])
    found <- Map(replace, found, j, list(log_p, last - max(runs) + 1, last, TRUE))
  }
  found
}

# That chance is rough, so it must be small.
stuck_level <- 1e-3

# Each variable's `first` and `last` abnormal row. Where shocks correlate, a fault shows in its origin's shock both by
# itself and given the others, but in a neighbour's only in one of these ways. So the larger `log_p` counts.
abnormal_stretches <- function(model, rows, shocks) {
  scan <- function(shocks) {
    run_perturbed(
      "incidents", model, rows$series,
      groups = rows$groups, usual = shocks$usual, recent = shocks$recent, scale = shocks$scale, beyond = rows$beyond,
      draws = least_perturbations
    )
  }
  found <- scan(shocks)
  if (!has_shared_shocks(model)) {
    return(found)
  }
  weights <- split_shocks(model$shocks)$own_part
  shares <- which(colSums(weights != 0) > 1)
  weights <- weights[shares, shares]
  # The weights' errors correlate as the shocks do, so they keep their size beside a shock that keeps its variance.
  covariance <- model$shocks[shares, shares]
  variances <- abs(colSums(weights * covariance %*% weights))
  weights <- weights * rep(sqrt(diag(covariance) / variances), each = length(shares))
  given_others <- shocks
  given_others[c("usual", "recent")] <- lapply(shocks[c("usual", "recent")], function(values) {
    own <- values[, shares, drop = FALSE]
    values[, shares] <- replace(replace(own, is.na(own), 0) %*% weights, is.na(own), NA)
    values
  })
  replace(found, "log_p", list(pmax(found$log_p, scan(given_others)$log_p)))
}

# Shocks lie to one side where their mean is at least half their mean size.
stretch_kinds <- function(found, shocks) {
  leaning <- vapply(seq_along(found$first), function(j) {
    own <- if (!is.na(found$first[j])) shocks[found$first[j]:found$last[j], j]
    sum(own, na.rm = TRUE) / sum(abs(as.double(own)), na.rm = TRUE)
  }, 0)
  ifelse(found$is_stuck, "stuck", c("low", "erratic", "high")[findInterval(leaning, c(-0.5, 0.5)) + 1])
}

furthest_variable <- function(fit, values) {
  usual <- column_scales(without_glitches(fit$data$values, fit$model))
  which.max(colMeans(scale(values, usual$centre, usual$spread)^2, na.rm = TRUE))
}

excursion_shares <- function(fit, rows, target, since) {
  contributions <- matrix(run_history(fit, rows, target)$estimate, length(rows$time))[since, , drop = FALSE]
  count <- length(fit$model$variables)
  surprises <- seq_len(count + length(driver_names(fit)) + has_shared_shocks(fit$linear))
  excursion <- rowSums(contributions[, surprises, drop = FALSE])
  # Its square could overflow.
  weights <- excursion / max(abs(excursion))
  shares <- c(weights %*% contributions[, seq_len(count), drop = FALSE]) / sum(weights * excursion)
  replace(shares, is.na(shares), NA)
}

#' @rdname root_causes
#' @export
print.cits_causes <- function(x, n = 30, ...) print_sources(x, n, ...)

#' @rdname root_causes
#' @method tidy cits_causes
#' @export
tidy.cits_causes <- function(x, ...) tidy_sources(x, ...)
