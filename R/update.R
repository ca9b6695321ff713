#' Fit again with other settings or data
#'
#' A fit keeps its data and its settings, so it can be repeated in any session, without the objects that made it.
#'
#' Whatever is not named stays as it was, the lags included: `tau = NULL` gives the default ones. New data is read as
#' [cits()] reads it, with the fit's covariates and `missing` codes. A fit does not keep your own test function, nor the
#' names of its time and trial columns, so give them again where they are needed.
#'
#' @param object (`cits_graph`) A result of [cits()].
#' @param ... Named arguments of [cits()]. `x` gives new data.
#' @return A [cits_graph].
#' @examples
#' catchment <- read.csv(system.file("extdata", "catchment.csv", package = "cits"))
#' fit <- cits(catchment, tau = 2)
#' update(fit, alpha = 0.001, forbidden = c("north_river", "lake"))
#' update(fit, x = catchment[1:300, ])
#' @importFrom stats update
#' @export
update.cits_graph <- function(object, ...) {
  plan <- plan_refit(check_model(object), list(...))
  among <- object[["regime"]]$among
  has_same_rows <- !any(c("x", "time", "trial", "step") %in% ...names())
  if (has_same_rows && NCOL(among$chances) > 1) refit_regime(among, plan) else fit_series(plan$series, plan)
}

# The arguments that change how data is read.
reading_arguments <- c("time", "trial", "covariates", "variables", "step", "missing", "names_from")

# As plan_fit(), from a fit and the arguments that change.
plan_refit <- function(fit, changes) {
  named <- names(changes) %||% character(length(changes))
  unknown <- setdiff(named, names(formals(cits)))
  if (length(unknown) || anyDuplicated(named)) {
    wrong <- c(unknown, named[duplicated(named)])
    abort("argument", "Each change must name a different argument of {.fn cits}, unlike {.val {wrong}}.")
  }
  arguments <- stored_arguments(fit, changes)
  if (!any(c("x", reading_arguments) %in% named)) {
    return(plan_stored(fit, arguments, is_same_tau = !"tau" %in% named))
  }
  covariates <- unique(covariate_names(fit$model$covariates))
  data <- if ("x" %in% named) list(covariates = covariates, missing = fit$data$missing) else stored_data(fit, changes)
  plan <- do.call(plan_fit, c(arguments, data[setdiff(names(data), named)]))
  if (!"tau" %in% named) plan <- with_lags_of(plan, fit)
  if (!any(c("x", "time", "trial", "step") %in% named)) {
    timing <- c("index", "calendar", "clock", "source_row", "source_rows")
    plan$series[timing] <- fit$data[timing]
  }
  if (!any(c("x", "missing") %in% named)) plan$series["missing"] <- list(fit$data$missing)
  if (!any(c("x", "covariates") %in% named)) plan$series["factor_levels"] <- fit$data["factor_levels"]
  plan
}

with_lags_of <- function(plan, fit) {
  is_fading <- isTRUE(fit$settings$lags_fade) && plan$settings$search == "stepwise"
  plan$settings$lags_fade <- is_fading
  lags <- tried_lags(fit)
  replace(plan, "lags", list(if (is_fading) lags else lags[lags <= fit$tau]))
}

stored_arguments <- function(fit, changes) {
  settings <- fit$settings
  asked <- settings$asked %||% settings$test
  if (asked == "custom" && is.null(changes$test)) {
    abort("argument", "A fit does not keep your own test.", i = "Pass it again as {.arg test}.")
  }
  known <- function(value) if (!is.na(value)) value
  by_name <- function(rule) {
    if (!is.null(rule)) list2DF(list(from = fit$variables[rule$from], to = fit$variables[rule$to], lag = rule$lag))
  }
  targets <- fit$variables[fit$candidates$targets]
  public <- c(exact_hsic = "hsic")[asked]
  arguments <- c(settings[c("alpha", "search", "adjust", "concurrent", "nuisance")], list(
    tau = fit$tau, test = known(unname(public)) %||% asked, threshold = known(settings$threshold),
    family = settings$family, periods = settings$periods, hidden = known(settings$hidden),
    shrink = !isFALSE(settings$shrink),
    targets = if (length(targets) < length(fit$variables)) targets,
    forbidden = by_name(fit$rules$forbidden), required = by_name(fit$rules$required),
    order = if (!is.null(fit$rules$order)) unname(split(fit$variables, fit$rules$order))
  ))
  # What the exhaustive search or a threshold imposed was not the user's choice.
  if (settings$search == "exhaustive") arguments[c("adjust", "concurrent", "hidden", "nuisance")] <- NULL
  if (!is.na(settings$threshold)) arguments$adjust <- NULL
  if (identical(changes$search, "exhaustive")) arguments$hidden <- NULL
  arguments[names(changes)] <- changes
  arguments
}

plan_stored <- function(fit, arguments, is_same_tau) {
  series <- fit$data
  settings <- do.call(search_settings, arguments[intersect(names(arguments), names(formals(search_settings)))])
  symbols <- test_table[[settings$test, "symbols"]]
  if (isFALSE(symbols) && length(series$levels)) {
    abort("column", "This test needs numbers, but {.field {names(series$levels)}} hold{?s/} categories.")
  }
  if (isTRUE(symbols)) check_symbols(list(values = series$values, kept = series$active, names = fit$model$variables))
  plan <- list(
    settings = settings, threads = arguments[["threads"]], targets = target_positions(arguments$targets, fit$variables),
    rules = read_rules(arguments$forbidden, arguments$required, fit$variables, arguments$order, settings),
    series = series
  )
  plan$settings$family <- read_family(arguments$family, series)
  tau <- arguments[["tau"]]
  if (is_same_tau) with_lags_of(plan, fit) else with_lags(plan, if (!is.null(tau)) check_count(tau))
}

# The stored series as arguments of cits(), to be read again.
stored_data <- function(fit, changes) {
  series <- fit$data
  names <- fit$model$variables
  columns <- lapply(seq_along(names), function(j) {
    labels <- series$levels[[names[j]]]
    as_variable(series$values[, j], seq_along(labels), labels, series$nominal[series$usable][j])
  })
  given <- Filter(function(value) NROW(value) == series$source_rows, changes[c("time", "trial", "covariates")])
  if (length(given) && !is.null(series$source_row)) {
    abort(
      "argument", "The fit's rows were rearranged, so {.arg {names(given)}} cannot be matched to them.",
      i = "Pass {.arg x} too."
    )
  }
  x <- list2DF(c(stats::setNames(columns, names), as.data.frame(series$covariates)))
  roles <- unlist(Filter(is.character, changes[c("time", "trial", "covariates")]))
  list(
    x = x, time = if (is.null(changes$step)) series$time else series$index %||% series$time,
    trial = if (max(series$trial) > 1) series$trial,
    covariates = fit$model$covariates, variables = setdiff(names, roles), missing = NA
  )
}
