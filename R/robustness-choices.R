# The other analyses that a reasonable person might have made.

# Plans by name, for the choices that differ from the fit's.
other_choices <- function(fit, plan) {
  Filter(Negate(is.null), c(lag_choices(fit, plan), model_choices(fit, plan), data_choices(fit, plan)))
}

with_settings <- function(plan, ...) replace(plan, "settings", list(utils::modifyList(plan$settings, list(...))))

# The plan with all lags up to `tau`.
with_tau <- function(plan, tau) {
  lags <- plan$rules$required$lag
  plan$rules$required <- take_rows(plan$rules$required, which(is.na(lags) | lags <= tau))
  with_lags(plan, as.integer(tau))
}

# The fit's `tau`, if it had no long delay.
short_tau <- function(fit) {
  lags <- tried_lags(fit)
  max(intersect(seq_len(fit$tau), lags[lags == seq_along(lags)]))
}

with_delays <- function(plan, fit) {
  lags <- tried_lags(fit)
  replace(plan, "lags", list(union(plan$lags, lags[lags > pmax(seq_along(lags), max(plan$lags))])))
}

lag_choices <- function(fit, plan) {
  tau <- short_tau(fit)
  list(
    `fewer lags` = if (tau > 1 || isTRUE(plan$settings$lags_fade)) with_tau(plan, ceiling(tau / 2)),
    `more lags` = with_delays(with_tau(plan, max(tau + 2, ceiling(1.5 * tau))), fit)
  )
}

model_choices <- function(fit, plan) {
  settings <- plan$settings
  is_stepwise <- settings$search == "stepwise"
  has_lines <- is_stepwise && length(fit$data$levels) == 0 && is.na(settings$threshold)
  has_curves <- has_lines && !is_linear(fit$model) && settings$test != "fisher_z"
  drivers <- length(driver_names(fit))
  has_room <- is_stepwise && drivers < run_core("most_drivers", variables = length(fit$data$active))
  list(
    `no background` = if (length(settings$nuisance)) with_settings(plan, nuisance = character()),
    `least squares` = if (has_lines && (settings$shrink || length(settings$nuisance))) {
      plain <- with_settings(plan, nuisance = character(), shrink = FALSE, test = "fisher_z", hidden = 0L)
      with_delays(with_tau(plain, short_tau(fit)), fit)
    },
    `lines only` = if (has_curves) with_settings(plan, test = "fisher_z"),
    `one more driver` = if (has_room) c(with_settings(plan, hidden = drivers + 1L), list(adds_driver = TRUE)),
    `one fewer driver` = if (drivers > 0) with_settings(plan, hidden = drivers - 1L)
  )
}

data_choices <- function(fit, plan) {
  logged <- in_logs(fit$data)
  family <- plan$settings$family
  list(
    logarithms = if (any(logged$is_logged) && plan$settings$test != "g2") {
      family <- family[!names(family) %in% fit$model$variables[logged$is_logged]]
      replace(with_settings(plan, family = family), "series", list(logged))
    },
    `glitches kept` = if (length(fit$model$glitches)) {
      replace(plan, "series", list(c(fit$data, list(is_believed = TRUE))))
    }
  )
}

# A driver of two variables can mimic any edge between them, so it tells nothing about that edge.
least_driven <- 3

# NULL where the fit fails, or finds no further common driver.
fit_choice <- function(plan) {
  graph <- fit_part(plan$series, plan)$graph
  if (is.null(graph$model$drivers) || is.null(plan$adds_driver) || all(colSums(driver_reach(graph)) >= least_driven)) {
    graph
  }
}

# Shares of a whole would no longer add up.
in_logs <- function(series) {
  names <- series$variables[series$usable]
  is_positive <- apply(series$values, 2, function(values) min(values, na.rm = TRUE) > 0 && length(unique(values)) > 3)
  series$is_logged <- is_positive & !names %in% c(names(series$levels), unlist(series$identities))
  series$values[, series$is_logged] <- log(series$values[, series$is_logged])
  series
}

effect_by_choice <- function(fit, plan, from, to, arguments) {
  ends <- effect_ends(fit, from, to, NULL)
  if (length(from) != 1 || length(to) != 1) abort("argument", "{.arg from} and {.arg to} must each name one variable.")
  names <- list(from = if (is.character(from)) from else fit$variables[from], to = fit$model$variables[ends$to])
  # A usual move differs between the refits.
  if (identical(arguments$size, "sd")) arguments$size <- usual_move(fit, ends$from[1])
  query <- c(names, arguments)
  own <- quietly(do.call(causal_effect, c(list(fit), query)))
  plans <- c(other_choices(fit, plan), same_step_choices(fit, plan, ends))
  found <- c(list(`as fitted` = last_step(own)), map_jobs(plans, refit_effect, query, label = "Other choices"))
  found$`local projection` <- local_projection(fit, ends, own, arguments)
  failed <- names(found)[vapply(found, is.null, NA)]
  found <- found[!names(found) %in% failed]
  structure(
    stack_tables(Map(function(table, name) c(list(choice = rep(name, nrow(table))), table), found, names(found))),
    class = c("cits_choices", "data.frame"), ratio = attr(own, "ratio"),
    about = paste0(attr(own, "about"), "; at step ", max(own$step)),
    note = if (length(failed)) paste0("The data does not support: ", toString(failed), ".")
  )
}

last_step <- function(effects) {
  list2DF(as.list(effects[effects$step == max(effects$step), c("from", "to", interval_columns)]))
}

# Either end first, in place of any order that the fit had. The rest of that order would often contradict one of them.
same_step_choices <- function(fit, plan, ends) {
  pair <- match(fit$model$variables[c(ends$from[1], ends$to)], fit$variables)
  if (isFALSE(plan$settings$concurrent) || anyNA(pair) || pair[1] == pair[2]) {
    return(NULL)
  }
  plan$settings$hidden <- length(driver_names(fit))
  ordered <- function(pair) {
    plan$rules$order <- replace(rep(NA_integer_, length(fit$variables)), pair, 1:2)
    plan
  }
  stats::setNames(list(ordered(pair), ordered(rev(pair))), make.unique(paste(fit$variables[pair], "first")))
}

# NULL where the fit fails, or explodes. A move in logarithms is the same share of the source's mean.
refit_effect <- function(plan, query) {
  graph <- fit_choice(plan)
  unit <- function(name) {
    j <- which(plan$series$variables[plan$series$usable] == name)
    if (isTRUE(plan$series$is_logged[j])) mean(exp(plan$series$values[, j]), na.rm = TRUE) else 1
  }
  if (unit(query$from) != 1) query$size <- (query$size %||% 1) / unit(query$from)
  is_exponent <- isTRUE(query$ratio) && unit(query$to) != 1
  if (is_exponent) query$ratio <- FALSE
  effects <- if (!is.null(graph)) {
    tryCatch(quietly(do.call(causal_effect, c(list(graph), query))), cits_error = function(error) NULL)
  }
  if (is.null(effects)) {
    return(NULL)
  }
  found <- last_step(effects)
  if (is_exponent) {
    map_interval(found, exp)
  } else {
    replace(found, interval_columns, found[interval_columns] * unit(query$to))
  }
}

#' @export
print.cits_choices <- function(x, ...) {
  cat(paste0(printable(attr(x, "about")), "\n", recycle0 = TRUE))
  print_with_note(x, ...)
}

#' @rdname check_robustness
#' @export
plot.cits_choices <- function(x, ...) invisible(print(autoplot.cits_choices(x, ...)))

#' @rdname check_robustness
#' @exportS3Method ggplot2::autoplot
autoplot.cits_choices <- function(object, ...) { # nolint: object_name_linter.
  check_no_more("plot", ...)
  shown <- plotted_rows(object, c("choice", "from", "to"))
  shown$panel <- edge_labels(shown)
  shown$is_own <- shown$choice == "as fitted"
  shown$choice <- stats::reorder(printable(shown$choice), shown$estimate)
  ggplot2::ggplot(shown, ggplot2::aes(.data$choice, .data$estimate, colour = .data$is_own)) +
    no_effect(object) +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$conf_low, ymax = .data$conf_high), show.legend = FALSE, na.rm = TRUE
    ) +
    ggplot2::scale_colour_manual(values = c(`FALSE` = "grey40", `TRUE` = colours[["blue"]])) +
    ggplot2::facet_wrap(~panel) +
    ggplot2::coord_flip() +
    ggplot2::labs(x = NULL, y = "effect") +
    result_style(object, NULL)
}
