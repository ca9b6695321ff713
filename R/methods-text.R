#' A paragraph on the method, for a paper
#'
#' Describes one fit: the data that it used and dropped, its model with the parts of the background that mattered, its
#' test and error rate, its assumptions, and the package's version. It names only what this fit did.
#'
#' @param fit (`cits_graph`) A result of [cits()] from this release.
#' @return A string of class `cits_text`, which prints as a wrapped paragraph.
#' @seealso [check_robustness()], `citation("cits")`
#' @examples
#' methods_text(cits(Seatbelts[, c("front", "rear", "kms")], order = "kms"))
#' @export
methods_text <- function(fit) {
  fit <- check_model(fit)
  if (is.null(fit$settings$shrink)) {
    abort(
      "model", "{.arg fit} was made by an earlier release, whose method differed.", i = "Refit it with {.fn update}."
    )
  }
  sentences <- c(
    data_sentences(fit), model_sentences(fit), test_sentences(fit), same_step_sentence(fit), assumption_sentence(fit),
    paste0("The analysis used the R package cits, version ", getNamespaceVersion("cits"), ".")
  )
  structure(printable(paste(sentences, collapse = " ")), class = "cits_text")
}

#' @export
print.cits_text <- function(x, ...) {
  cat(strwrap(x), sep = "\n")
  invisible(x)
}

in_prose <- function(words, most = 6) {
  if (length(words) > most) words <- c(words[seq_len(most - 1)], paste(length(words) - most + 1, "more"))
  if (length(words) < 2) words else paste(toString(utils::head(words, -1)), "and", words[length(words)])
}

# A sentence whose `%s` are filled, or NULL where a filling is empty.
said <- function(form, ...) if (all(lengths(list(...)) > 0)) sprintf(form, ...)

data_sentences <- function(fit) {
  series <- fit$data
  sample <- fit$sample
  span <- if (!is.null(series$index)) name_times(
    series$index[c(which.min(series$index), which.max(series$index))], series
  )
  c(
    paste0(
      "We analysed ", with_commas(length(series$active)), " time series (", in_prose(fit$model$variables), ") of ",
      counted(sample$rows, "row"),
      if (sample$trials > 1) paste(" in", counted(sample$trials, "trial")),
      if (length(span)) paste0(", from ", span[1], " to ", span[2]),
      ", of which ", paste(with_commas(unique(range(sample$windows))), collapse = " to "), " entered each equation."
    ),
    said("Left out as constant, empty or determined by others: %s.", in_prose(fit$variables[!series$usable])),
    sample$notes,
    if (length(fit$model$glitches)) {
      paste0("Isolated outliers counted less, in ", counted(length(fit$model$glitches), "row"), ".")
    }
  )
}

# The words of describe_terms(), by the kind of term.
background_words <- c(
  "^(linear|quadratic|cubic|smooth) trend" = "trends", "^cycle of" = "sinusoids", "^step at" = "shifts in level",
  "^(running mean|deeper own lags)" = "a longer own past", "^trial baselines" = "each trial's baseline"
)

model_sentences <- function(fit) {
  model <- fit$model
  settings <- fit$settings
  terms <- unique(unlist(model_terms_of(fit)))
  parts <- c(
    background_words[vapply(names(background_words), function(start) any(grepl(start, terms)), NA)],
    grep("^means by", terms, value = TRUE)
  )
  lags <- gsub("-", " to ", lag_ranges(paste(tried_lags(fit), collapse = ",")))
  by_link <- function(link) in_prose(model$variables[model$families$link == link])
  c(
    paste0(
      "Each variable was regressed on the past of all of them, at lag", if (length(tried_lags(fit)) > 1) "s", " ", lags,
      if (isTRUE(settings$lags_fade)) ", with more prior weight on the shorter", "."
    ),
    if (length(settings$nuisance)) {
      paste0(
        "Each equation also had a background of random effects, with variances learned by marginal likelihood",
        ", in which ", if (length(parts)) paste("these mattered:", in_prose(unname(parts), 9)) else "nothing mattered",
        "."
      )
    },
    said("Every equation held these covariates: %s.", in_prose(unique(covariate_names(model$covariates)))),
    said("Rows were weighted for a changing spread in %s.", in_prose(model$variables[has_changing_spread(model)])),
    said(
      "Curves or products entered the equations of %s.",
      in_prose(model$variables[unique(model$terms$target[model$terms$kind %in% curved_kinds])])
    ),
    said("A log link served for %s.", by_link("log")), said("A logit link served for %s.", by_link("logit")),
    if (!is.null(model$drivers)) paste0(
      "A dynamic factor model stood for ", counted(length(driver_names(fit)), "hidden common driver"), "."
    ),
    said("The sensors of %s were modelled as noisy.", in_prose(names(model$sensor_noise)))
  )
}

test_words <- c(
  auto = "likelihood-ratio tests of lines, curves, products and effects on the spread",
  fisher_z = "tests of partial correlation", hsic = "kernel tests of conditional independence (HSIC)",
  exact_hsic = "the kernel statistic HSIC", g2 = "G-squared tests", custom = "our own test of conditional independence"
)

rate_words <- c(
  local = "the false discovery rate at %s (Benjamini-Hochberg, with a bound on the local rate)",
  BH = "the false discovery rate at %s (Benjamini-Hochberg)",
  fdr = "the false discovery rate at %s (Benjamini-Hochberg)",
  BY = "the false discovery rate at %s (Benjamini-Yekutieli)", holm = "the family-wise error rate at %s (Holm)",
  hochberg = "the family-wise error rate at %s (Hochberg)",
  bonferroni = "the family-wise error rate at %s (Bonferroni)",
  none = "each test's level at %s, without adjustment"
)

test_sentences <- function(fit) {
  settings <- fit$settings
  is_stepwise <- settings$search == "stepwise"
  rules <- c(
    if (length(fit$rules$forbidden)) "ruled out some edges", if (length(fit$rules$required)) "required some edges"
  )
  c(
    paste0(
      if (is_stepwise) "A stepwise search" else "The exhaustive search of CITS", " chose the edges by ",
      test_words[[settings$test]],
      if (is_stepwise && settings$test != "custom") ", calibrated for serial dependence and heavy tails", "."
    ),
    if (is.na(settings$threshold)) {
      paste0("We set ", sprintf(rate_words[[settings$adjust]], format(settings$alpha)), ".")
    } else {
      paste0("An edge had to pass the threshold ", format(settings$threshold), ".")
    },
    said("Prior knowledge %s.", in_prose(rules)),
    if (is_stepwise && settings$shrink) {
      "Weights were shrunk under an empirical-Bayes prior."
    } else {
      "Weights were not shrunk."
    }
  )
}

same_step_sentence <- function(fit) {
  tiers <- vapply(split(fit$variables, fit$rules$order %||% NA), in_prose, "")
  if (isFALSE(fit$settings$concurrent)) {
    return(NULL)
  }
  c(
    if (length(tiers) > 1) paste0(
      "Within a time step we assumed this order: ", paste(utils::head(tiers, 8), collapse = "; "), "."
    ),
    if (!is.null(fit$rules$learned)) "Directions within a time step were learned from the data.",
    if (!all(fit$edges$directed)) "Shocks that correlate within a time step were reported as links without a direction."
  )
}

assumption_sentence <- function(fit) {
  paste0("Reading the edges as causal assumes that ", in_prose(c(
    "the dynamics were stable",
    paste0("no ", if (!is.null(fit$model$drivers)) "further ", "common cause went unrecorded"),
    if (isFALSE(fit$settings$concurrent)) {
      "no effect was quicker than a time step"
    } else {
      "no feedback was quicker than a time step"
    }
  )), ".")
}
