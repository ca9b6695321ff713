#' Check what a fit assumes
#'
#' Four checks on the data that a [cits()] fit keeps, each with a sentence on what to do if it fails.
#'
#' * **Stationarity**: each target's coefficients and noise are the same in all four quarters of the data, and it is no
#'   random walk.
#' * **Markov order**: no edge lies beyond `tau`, by the evidence of [select_tau()].
#' * **Linearity**: no parent's effect bends, and the kernel test finds no source that the fit missed. It tries up to 50
#'   targets. A fit by another test than Fisher's z does not need this.
#' * **No concurrent effects**: the targets' residuals do not correlate by more than 0.1 within a time step.
#'
#' A check fails where a p-value, adjusted for the number made, is below 0.01.
#'
#' @param fit (`cits_graph`) A result of [cits()], or one graph of [cits_by()] or [cits_rolling()].
#' @param x,object (`cits_checks`) A result.
#' @param ... Unused.
#' @return A data frame of class `cits_checks`: each `check`, whether it `holds`, its least `p_value`, `where` it fails,
#'   and `advice`. `plot()` shows the strongest evidence against each.
#' @examples
#' checks <- check_assumptions(cits(simulate_series("nonlinear_2"), tau = 1))
#' checks
#' plot(checks)
#' @export
check_assumptions <- function(fit) {
  check_graph(fit)
  if (is.null(fit$data)) abort("argument", "{.arg fit} must come from {.fn cits}, which keeps the data to check.")
  series <- quietly(without_constants(fit$data))
  targets <- intersect(fit$candidates$targets, which(series$usable))
  models <- Filter(length, lapply(stats::setNames(targets, fit$variables[targets]), residual_model, fit, series))
  evidence <- list(
    stationarity = vapply(models, stationarity_p, 0) * length(models),
    `Markov order` = order_evidence(fit, series, targets),
    linearity = if (fit$settings$test == "fisher_z") c(
      vapply(models, curvature_p, 0) * length(models), missed_sources(fit, series, targets)
    ),
    `no concurrent effects` = concurrent_evidence(models)
  )
  evidence <- lapply(evidence, function(p) utils::head(sort(pmin(p %||% numeric(), 1)), 50))
  least <- vapply(evidence, min, 0, 1)
  checks <- list2DF(list(
    check = names(evidence), holds = unname(least >= clear_evidence), p_value = unname(least),
    where = unname(vapply(evidence, function(p) name_some(unique(names(p)[p < clear_evidence]), 4), "")),
    advice = unname(ifelse(least < clear_evidence, assumption_advice, "Nothing to do."))
  ))
  structure(checks, evidence = evidence, class = c("cits_checks", "data.frame"))
}

assumption_advice <- c(
  "The dynamics or the noise change over time. Fit shorter stretches with cits_rolling(), or take logs or differences.",
  "Some effects take longer than tau. Refit with a larger tau, or leave it to select_tau().",
  "Some effects are not linear, and Fisher's z can miss them. Refit with test = \"hsic\".",
  "Variables move together within one step. Sample faster, or add their outside cause to covariates."
)

# A target's regression on its parents, its own lags and the covariates, with NA where a window is incomplete.
residual_model <- function(target, fit, series) {
  name <- fit$variables[target]
  parents <- fit$edges[fit$edges$to == name & fit$edges$from != name, ]
  shifted <- function(values, lag) replace(values[pmax(seq_along(values) - lag, 1)], series$age < fit$tau, NA)
  column <- function(variable) series$values[, match(variable, fit$variables[fit$data$usable])]
  inputs <- mapply(
    function(variable, lag) shifted(column(variable), lag), c(rep(name, fit$tau), parents$from),
    c(seq_len(fit$tau), parents$lag)
  )
  outside <- lapply(0:fit$tau, function(lag) if (!is.null(series$covariates)) apply(series$covariates, 2, shifted, lag))
  design <- cbind(1, inputs, do.call(cbind, outside))
  rows <- which(stats::complete.cases(design, column(name)))
  if (length(rows) < 20 + 4 * ncol(design)) {
    return(NULL)
  }
  values <- c(scale(column(name)[rows]))
  design <- cbind(1, scale(design[rows, -1, drop = FALSE], scale = FALSE))
  decomposition <- qr(design)
  if (anyNA(values)) {
    return(NULL)
  }
  residual <- qr.resid(decomposition, values)
  if (stats::sd(residual) < 1e-6) {
    return(NULL)
  }
  list(
    rows = rows, total = length(series$age), residual = residual, decomposition = decomposition,
    inputs = design[, 1 + seq_len(ncol(inputs)), drop = FALSE], values = values
  )
}

# Do these columns have mean zero? It holds whatever their variances are.
zero_mean_p <- function(scores) {
  fit <- qr(scores)
  if (fit$rank == 0) 1 else stats::pchisq(sum(qr.fitted(fit, rep(1, nrow(scores)))^2), fit$rank, lower.tail = FALSE)
}

stationarity_p <- function(model) {
  count <- length(model$rows)
  quarter <- stats::contr.poly(4)[ceiling(4 * seq_len(count) / count), ]
  changes <- do.call(cbind, lapply(1:3, function(k) quarter[, k] * cbind(1, model$inputs)))
  size <- rank(abs(model$residual)) - (count + 1) / 2
  # Volatility clusters, so its sums over stretches stand in for its values.
  spread <- rowsum(quarter * size, ceiling(min(count / 5, 100) * seq_len(count) / count))
  # A random walk's lag-one autocorrelation lies within 25 / n of 1.
  is_walk <- count > 300 && count * mean(diff(model$values)[diff(model$rows) == 1]^2) / 2 < 25
  if (isTRUE(is_walk)) 0 else 2 * min(
    zero_mean_p(qr.resid(model$decomposition, changes) * model$residual), zero_mean_p(spread)
  )
}

curvature_p <- function(model) {
  bounded <- apply(model$inputs, 2, rank) / length(model$rows) - 0.5
  # Values of two kinds cannot bend.
  bounded <- bounded[, apply(bounded, 2, function(values) length(unique(values)) > 2), drop = FALSE]
  zero_mean_p(qr.resid(model$decomposition, cbind(bounded, bounded^2, bounded^3)) * model$residual)
}

order_evidence <- function(fit, series, targets) {
  deepest <- max(default_max_tau(series, fit$settings$test), fit$tau + 2)
  if (window_count(series, deepest) < windows_needed(series, deepest)) {
    return(NULL)
  }
  lags <- tau_evidence(series, deepest, fit$settings, targets, thread_count(NULL))$evidence[-seq_len(fit$tau), ]
  stats::setNames(lags$p_value, paste("lag", lags$lag))
}

missed_sources <- function(fit, series, targets) {
  targets <- targets[unique(round(seq(1, length(targets), length.out = 50)))]
  search <- function(test) {
    search_with_drive(series, fit$tau, search_settings(test), targets, NULL, thread_count(NULL))$candidates
  }
  kernel <- search("hsic")
  cells <- which(kernel$p_value < 0.05 & search("fisher_z")$p_value > 0.01)
  ends <- candidate_ends(kernel, cells)
  stats::setNames(
    kernel$p_value[cells] * length(kernel$p_value),
    edge_labels(lapply(ends[1:2], function(end) fit$variables[end]))
  )
}

concurrent_evidence <- function(models) {
  if (length(models) < 2) {
    return(NULL)
  }
  residuals <- vapply(models, function(model) {
    replace(numeric(model$total), model$rows, model$residual / sqrt(sum(model$residual^2)))
  }, numeric(models[[1]]$total))
  correlation <- crossprod(residuals)
  pairs <- which(upper.tri(correlation) & abs(correlation) > 0.1, arr.ind = TRUE)
  pairs <- utils::head(pairs[order(-abs(correlation[pairs])), , drop = FALSE], 200)
  p <- vapply(
    seq_len(nrow(pairs)),
    function(i) zero_mean_p(cbind(residuals[, pairs[i, 1]] * residuals[, pairs[i, 2]])), 0
  )
  stats::setNames(
    p * choose(length(models), 2),
    paste(names(models)[pairs[, 1]], "and", names(models)[pairs[, 2]], recycle0 = TRUE)
  )
}

#' @export
print.cits_checks <- function(x, ...) {
  if (!all(c("check", "holds", "where", "advice") %in% names(x))) {
    return(NextMethod())
  }
  for (i in seq_len(nrow(x))) {
    cat(if (x$holds[i]) "ok     " else "FAILS  ", x$check[i], if (!x$holds[i]) c(": ", x$where[i]), "\n", sep = "")
    if (!x$holds[i]) cat(strwrap(x$advice[i], indent = 7, exdent = 7), sep = "\n")
  }
  invisible(x)
}

#' @rdname check_assumptions
#' @export
plot.cits_checks <- function(x, ...) invisible(print(autoplot.cits_checks(x, ...)))

#' @rdname check_assumptions
#' @exportS3Method ggplot2::autoplot
autoplot.cits_checks <- function(object, ...) { # nolint: object_name_linter.
  evidence <- lapply(
    attr(object, "evidence"),
    function(p) if (length(p)) utils::head(p[!duplicated(names(p))], 5) else c(`nothing found` = 1)
  )
  bars <- data.frame(
    check = factor(rep(names(evidence), lengths(evidence)), names(evidence)),
    item = printable(unlist(lapply(evidence, names))), height = pmin(-log10(unlist(evidence, use.names = FALSE)), 20)
  )
  bars$place <- factor(rev(seq_len(nrow(bars))))
  ggplot2::ggplot(bars, ggplot2::aes(.data$height, .data$place, colour = .data$height > -log10(clear_evidence))) +
    ggplot2::geom_vline(xintercept = -log10(clear_evidence), linetype = "dashed") +
    ggplot2::geom_pointrange(ggplot2::aes(xmin = 0, xmax = .data$height), show.legend = FALSE) +
    ggplot2::facet_grid(check ~ ., scales = "free_y", space = "free_y") +
    ggplot2::scale_y_discrete(NULL, labels = stats::setNames(bars$item, bars$place)) +
    ggplot2::scale_colour_manual(values = c(`FALSE` = "grey50", `TRUE` = colours[["vermilion"]])) +
    ggplot2::labs(x = "evidence against: -log10 p, up to 20") +
    ggplot2::theme_bw() +
    ggplot2::theme(strip.text.y = ggplot2::element_text(angle = 0))
}
