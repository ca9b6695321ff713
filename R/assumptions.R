#' Check what a fit assumes
#'
#' Four checks on the residuals of a [cits()] fit's model, each with a sentence on what to do if it fails. What the
#' model holds is no failure: trends, cycles, steps, baselines, same-step links and hidden drivers.
#'
#' * **Stationarity**: each target's coefficients and noise are the same in all four quarters of the rows, and it is no
#'   random walk.
#' * **Markov order**: no target's residual follows a variable's residual at a lag that the fit did not try.
#' * **Linearity**: no target's residual follows a curve in one variable, parent or not. A fit by another test than
#'   Fisher's z does not assume this.
#' * **No concurrent effects**: the targets' residuals do not correlate by more than 0.1 within a time step, beyond
#'   what estimating the hidden drivers explains.
#'
#' A check fails where a p-value, adjusted for the number made, is below 0.01. Correlations of up to 0.015 count for
#' nothing, however long the series.
#'
#' @section Limits:
#' The Markov order is checked up to half the length of a typical unbroken stretch of rows, and to lag 1,024 at most.
#' Above 100 variables it is checked for about 50 targets. Targets with under 48 residuals, unordered categories and
#' exact functions of other variables are skipped. A check that found nothing but skipped something has `holds = NA`.
#' Effects that only show as a product of two sources, or in the size of the noise, are not looked for.
#'
#' @param fit (`cits_graph`) A result of [cits()], or one graph of [cits_by()] or [cits_rolling()].
#' @param x,object (`cits_checks`) A result.
#' @param ... Unused.
#' @return A data frame of class `cits_checks`: each `check`, whether it `holds`, its least `p_value`, `where` it fails,
#'   `advice`, and its `scope`: what it looked at and what it skipped. `plot()` shows the strongest evidence against
#'   each.
#' @examples
#' checks <- check_assumptions(cits(simulate_series("nonlinear_2"), tau = 1, test = "fisher_z"))
#' checks
#' plot(checks)
#' @export
check_assumptions <- function(fit) {
  fit <- check_graph(fit)
  if (is.null(fit$data) || is.null(fit$model)) {
    abort("argument", "{.arg fit} must come from {.fn cits}, which keeps the data to check.")
  }
  found <- assumption_evidence(fit, modelled_targets(fit), tried_lags(fit), usual_tolerance, thread_count(NULL))
  found$stationarity$p[attr(found$stationarity$p, "walks")] <- 0
  evidence <- lapply(found, function(check) strongest(check$p))
  least <- vapply(evidence, min, 0, 1, USE.NAMES = FALSE)
  fails <- least < clear_evidence
  skipped <- vapply(found, function(check) paste(check$unseen, collapse = "; "), "", USE.NAMES = FALSE)
  is_open <- !fails & nzchar(skipped)
  checks <- list2DF(list(
    check = names(found), holds = replace(!fails, is_open, NA),
    p_value = replace(least, is_open & lengths(evidence) == 0, NA),
    where = vapply(evidence, function(p) name_some(names(p)[p < clear_evidence], 4), "", USE.NAMES = FALSE),
    advice = ifelse(
      fails, assumption_advice(fit), ifelse(is_open, "Part of this could not be checked.", "Nothing to do.")
    ),
    scope = paste0(vapply(found, `[[`, "", "seen"), ifelse(nzchar(skipped), "; skipped ", ""), skipped)
  ))
  structure(checks, evidence = evidence, class = c("cits_checks", "data.frame"))
}

# Correlations that count for nothing. print() speaks unasked, so it needs a larger fault and far stronger evidence.
usual_tolerance <- 0.015
plain_tolerance <- 0.06
plain_evidence <- 1e-4

# It never advises what the fit has done.
assumption_advice <- function(fit) {
  c(
    "The dynamics or the noise change over time. See change_points() and cits_regimes(), or take logs or differences.",
    "Some effects come at lags that the fit did not try. Refit with a larger tau.",
    paste(
      "Some effects are not linear, and the fit has no curve for them.",
      if (fit$settings$test == "hsic") "Transform the variables." else "Refit with test = \"hsic\"."
    ),
    paste(
      "Variables move together within one step.",
      if (isFALSE(fit$settings$concurrent)) "Refit with concurrent = TRUE," else "Raise hidden,",
      "or add their outside cause to covariates."
    )
  )
}

modelled_targets <- function(fit) which(which(fit$data$usable) %in% fit$candidates$targets)

tried_lags <- function(fit) setdiff(fit$candidates$lags, 0L)

# The least p-values, which a result keeps for its plot.
strongest <- function(p) {
  p <- c(numeric(), p)[utils::head(order(as.double(p)), 50)]
  replace(p, p > 1, 1)
}

# A sentence for each check that a graph plainly fails on an excerpt of its data, or NULL.
plain_failures <- function(graph) {
  graph <- check_graph(graph)
  if (is.null(graph$data) || is.null(graph$model)) {
    return(NULL)
  }
  part <- fit_excerpt(graph, modelled_targets(graph))
  found <- if (length(part$targets)) assumption_evidence(part, part$targets, tried_lags(graph), plain_tolerance, 1L)
  sentences <- c(
    "The dynamics or the noise of %s change over time.", "An effect comes at %s, which the fit did not try.",
    "The effect %s is not linear.", "%s move together within a step, which the model does not explain."
  )
  said <- Map(function(check, sentence) {
    p <- strongest(check$p)
    if (isTRUE(p[1] < plain_evidence)) paste(sprintf(sentence, printable(names(p)[1])), "See check_assumptions().")
  }, unname(found), sentences[seq_along(found)])
  # A date says more than that something changes.
  change <- if (length(found) && !isTRUE(graph$model$is_stand_in)) plain_change(graph, part)
  unlist(if (is.null(change)) said else c(change, said[-1]))
}

#' @export
print.cits_checks <- function(x, ...) {
  if (!all(c("check", "holds", "where", "advice") %in% names(x))) {
    return(NextMethod())
  }
  for (i in seq_len(nrow(x))) {
    fails <- isFALSE(x$holds[i])
    detail <- if (fails) x$where[i] else x$scope[i]
    verdict <- if (fails) "FAILS  " else if (is.na(x$holds[i])) "open   " else "ok     "
    cat(verdict, x$check[i], if (length(detail)) c(": ", detail), "\n", sep = "")
    if (fails) cat(strwrap(x$advice[i], indent = 7, exdent = 7), sep = "\n")
  }
  invisible(x)
}

#' @rdname check_assumptions
#' @export
plot.cits_checks <- function(x, ...) invisible(print(autoplot.cits_checks(x, ...)))

#' @rdname check_assumptions
#' @exportS3Method ggplot2::autoplot
autoplot.cits_checks <- function(object, ...) { # nolint: object_name_linter.
  evidence <- attr(object, "evidence")
  empty <- ifelse(names(evidence) %in% object$check[is.na(object$holds)], "not seen", "nothing found")
  evidence <- Map(function(p, word) if (length(p)) utils::head(p, 5) else stats::setNames(1, word), evidence, empty)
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
