# What an impact study may read after the start: the other variables, and the trials that nothing acts on.

# The graph of the time before. A step's date is a row, which means nothing across trials.
graph_before <- function(series, plan, tau, targets) {
  is_after <- series$lead >= 0
  before <- quietly(without_constants(series_part(series, which(!is_after))))
  names <- series$variables[targets]
  found <- colSums(!is.na(variable_values(series, names[series$usable[targets]], !is_after)))
  if (any(found < least_impact_rows)) {
    abort("rows", "There is too little data before {.arg start}: {min(found)} of the {least_impact_rows} rows needed.")
  }
  totals <- intersect(names, series$totals)
  if (length(totals)) {
    abort("column", "Other columns add up to {.field {totals}}.", i = "Leave them out, since they are no controls.")
  }
  unfit <- names[!before$usable[targets] | names %in% names(series$levels)]
  if (length(unfit)) abort("column", "Target{?s} {.field {unfit}} must hold numbers that vary before {.arg start}.")
  if (max(series$trial) > 1) plan$settings$nuisance <- setdiff(plan$settings$nuisance, "steps")
  plan$series <- before
  quietly(fit_series(before, with_lags(plan, tau)))
}

least_impact_rows <- 12

# Two noisy readings of one course predict each other, and such a control is the best kind. So a lagged edge does not
# count where it is in doubt, or where its pair's open link has so many times its score.
overshadowing <- 3

driving_edges <- function(fit) {
  edges <- fit$edges
  keys <- function(edges, lag = edges$lag) paste(edges$from, edges$to, lag)
  link <- abs(edges$statistic)[match(keys(edges, 0), keys(edges))] / overshadowing
  edges[edges$directed & !keys(edges) %in% keys(fit$doubts) & !(link > abs(edges$statistic)) %in% TRUE, ]
}

# By the name of each variable that is no target: why it is no control, or NA.
reasons_left_out <- function(fit, targets) {
  edges <- driving_edges(fit)
names <- fit$variables
  tied <- Filter(function(members) any(targets %in% members), fit$data$identities)
  reasons <- rep(NA_character_, length(names))
  reasons[names %in% reachable(targets, edges$from, edges$to)] <- "a target drives it"
  reasons[names %in% unlist(tied)] <- "it adds up to a constant with a target"
  reasons[fit$data$nominal] <- "it is a category"
  reasons[!fit$data$usable] <- constant <- "it does not vary before the start"
  reasons[names %in% fit$data$totals] <- "other columns determine it"
  is_flat <- apply(cbind(fit$data$covariates, 0), 2, function(values) length(unique(stats::na.omit(values))) < 2)
  flat <- fit$model$covariates[utils::head(is_flat, -1)]
  c(stats::setNames(reasons, names)[!names %in% targets], stats::setNames(rep(constant, length(flat)), flat))
}

# [row, control]: a target in the spare trials, on the dates of the treated rows. Several treated trials would all
# meet the same chance fit of single controls, so they are taken to run parallel to the mean.
spare_trials <- function(series, target, period) {
  rows <- period$spare
  trials <- unique(series$trial[rows])
  if (length(trials) == 0) {
    return(NULL)
  }
  check_output_size(as.double(max(period$date)), length(trials), i = "Give the trials one clock, with {.arg step}.")
  values <- matrix(NA_real_, max(period$date), length(trials), dimnames = list(NULL, trial_names(series)[trials]))
  values[cbind(period$date[rows], match(series$trial[rows], trials))] <- variable_values(series, target, rows)
  if (period$is_pooled) {
    values <- matrix(
      mean_by_date(values), dimnames = list(NULL, paste("the mean of", counted(length(trials), "trial")))
    )
  }
  values[period$date[period$treated], , drop = FALSE]
}

# A trial that comes or goes must not move the mean by its own level.
mean_by_date <- function(values) {
  means <- rowMeans(values, na.rm = TRUE)
  for (sweep in seq_len(20 * anyNA(values))) {
    levels <- colMeans(values - means, na.rm = TRUE)
    means <- colMeans(t(values) - levels, na.rm = TRUE) + mean(levels, na.rm = TRUE)
  }
  means
}

# A target's column and its controls', the likeliest first, without their glitches. `left_out` has further reasons.
study_columns <- function(series, target, others, spare) {
  is_after <- series$lead >= 0
  controls <- cbind(`colnames<-`(variable_values(series, others), others), spare)
  gaps <- function(rows) colMeans(is.na(controls[rows, , drop = FALSE]))
  is_sparse <- gaps(!is_after) > 0.5 | gaps(is_after) == 1
  left_out <- stats::setNames(rep("it is mostly missing", sum(is_sparse)), colnames(controls)[is_sparse])
  observed <- variable_values(series, target)
  values <- cbind(replace(observed, is_after, NA), controls[, !is_sparse, drop = FALSE])
  colnames(values)[1] <- target
  # What several columns show at once is an event, and no slip of the hand.
  is_glitch <- find_glitches(values, series)
  is_glitch <- is_glitch & rowSums(is_glitch) == 1
  note <- note_glitches(is_glitch, colnames(values), name_times(series$times, series))
  values[is_glitch] <- NA
  values[is_after, 1] <- observed[is_after]
  changes <- scale(diff(values[!is_after, , drop = FALSE]))
  likeness <- abs(colMeans(changes * changes[, 1], na.rm = TRUE))
  is_parallel <- max(series$trial) > 1 & colnames(values) %in% colnames(spare)
  ranks <- order(seq_along(likeness) > 1, !is_parallel, -likeness, colnames(values), method = "radix")
  list(values = values[, ranks, drop = FALSE], left_out = left_out, note = note, is_parallel = any(is_parallel))
}
