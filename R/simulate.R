#' Simulate time series with a known graph
#'
#' Draws on R's random stream, so [set.seed()] repeats a run.
#'
#' @section Models:
#' * `"linear_1"`, `"linear_2"`, `"nonlinear_1"`, `"nonlinear_2"`: the four-variable models of the
#'   CITS paper. The linear ones have Gaussian noise with standard deviation `noise`, and the others
#'   uniform noise on `(0, noise)`.
#' * `"ctrnn"`: that paper's recurrent network, sampled every `exp(1)` time units. `weight = 10`
#'   couples the units.
#' * `"random_var"`: a stable linear network of `variables = 10`. Each remembers its last value and
#'   has `parents = 2` others, at lags up to `tau = 1`. On average it has `concurrent = 0` more within the
#'   same step, which form no cycle. Each of `hidden = 0` unrecorded drivers keeps 0.9 of its last value, has standard
#'   deviation `noise`, and acts at lag 0 or 1 on a share `reach = 0.7` of the variables.
#' * `"spiking"`: Poisson counts on such a lagged network. A parent's spike raises or lowers a unit's
#'   `rate = 0.05` per bin. `noise` is unused.
#' * `"ulam"`: a ring of `variables = 100` chaotic maps, each pulled by the one before it with
#'   `coupling = 0.5`. `noise` is unused.
#' * `"ornstein_uhlenbeck"`: the causal tensor paper's four delayed processes, integrated in steps of
#'   0.01. `coupling = 0.3` scales the noise that `w` gives `x`; the paper's 0.6 diverges.
#' * A `function(past)`: your own model. `past[k, ]` holds the variables `k` steps ago, and the function
#'   returns their next values, to which Gaussian noise is added (use `noise = 0` to draw your own).
#'   Give `variables` (a count or names) and `tau`. The true graph comes from changing one past value
#'   at a time, in 50 of the simulated states.
#'
#' Every model also takes `burn_in`, the rows discarded at the start. The limit is 500 million values.
#'
#' @param model (string or function) See below.
#' @param n (integer) The number of rows.
#' @param noise (number) The size of the noise.
#' @param ... The model's own settings, by name.
#' @param series (data frame) A result of `simulate_series()`.
#' @return `simulate_series()` gives a data frame, and `true_graph()` its [cits_graph]. A true edge has
#'   a weight where its effect is linear. Hidden drivers are not among the variables or the edges: the graph lists
#'   what they act on in its element `hidden`, and the data frame has their courses in `attr(, "drivers")`.
#' @examples
#' series <- simulate_series("linear_1")
#' true_graph(series)
#' plot(true_graph(simulate_series("random_var", variables = 6, concurrent = 0.5, hidden = 1)))
#'
#' follower <- function(past) c(a = 0.5 * past[1, "a"], b = sin(past[2, "a"]))
#' true_graph(simulate_series(follower, variables = c("a", "b"), tau = 2))
#' @export
simulate_series <- function(model, n = 1000, noise = 1, ...) {
  n <- check_count(n)
  if (!is_number(noise) || noise < 0) abort_argument("noise", "a number of at least 0", noise)
  build <- if (is.function(model)) own_model else model_table[[check_choice(model, names(model_table))]]
  settings <- list(...)
  allowed <- c(setdiff(names(formals(build)), c("noise", "step")), "burn_in")
  if (length(settings) && (is.null(names(settings)) || !all(names(settings) %in% allowed))) {
    abort("argument", "This model's settings are {.arg {allowed}}, and they need their names.")
  }
  own <- settings[names(settings) != "burn_in"]
  spec <- do.call(build, c(list(noise = noise), if (is.function(model)) list(step = model), own))
  spec$burn_in <- check_count(settings$burn_in %||% spec$burn_in %||% 100, 0, 1e7, "burn_in")
  check_output_size(as.double(n) + spec$burn_in, length(c(spec$variables, spec$hidden)))
  run <- if (is.function(model)) run_own_model(spec, n) else run_structural(spec, n)
  if (!all(is.finite(range(run$values)))) {
    abort("diverged", "The model left the finite numbers.", i = "Try weaker coupling, or other noise.")
  }
  columns <- lapply(seq_along(spec$variables), function(j) run$values[, j])
  is_recorded <- run$edges$from <= length(spec$variables)
  truth <- new_graph("True", spec$variables, max(run$edges$lag, 1), lapply(run$edges, `[`, is_recorded))
  drivers <- NULL
  if (length(spec$hidden)) {
    names <- c(spec$variables, spec$hidden)
    driven <- lapply(run$edges, `[`, !is_recorded)
    truth$hidden <- list2DF(c(lapply(driven[c("from", "to")], function(end) names[end]), driven[c("lag", "weight")]))
    drivers <- `colnames<-`(run$values[, -seq_along(spec$variables), drop = FALSE], spec$hidden)
  }
  structure(list2DF(stats::setNames(columns, spec$variables)), truth = truth, drivers = drivers)
}

#' @rdname simulate_series
#' @export
true_graph <- function(series) {
  attr(series, "truth", exact = TRUE) %||%
    abort("argument", "{.arg series} carries no true graph.", i = "Pass the result of {.fn simulate_series} as it is.")
}

max_output_values <- 5e8

check_output_size <- function(rows, variables, ...) {
  if (rows * variables > max_output_values) {
    abort(
      "limit",
      "That is {with_commas(rows * variables)} values. The limit is {with_commas(max_output_values)}.", ...
    )
  }
}

run_structural <- function(spec, n) {
  terms <- spec$terms
  every <- spec$every %||% 1L
  each <- function(value) rep_len(as.double(value), length(c(spec$variables, spec$hidden)))
  values <- run_core(
    "simulate",
    rows = n, terms = c(terms[names(terms) != "link"], list(link = match(terms$link, simulation_links))),
    intercept = each(spec$intercept %||% 0), noise = each(spec$noise), start = each(spec$start %||% 0),
    response = match(spec$response %||% "gaussian", simulation_responses),
    burn_in = spec$burn_in * every, every = every
  )
  terms$lag <- as.integer(ceiling(terms$lag / every))
  terms$weight[terms$link != "identity" | !isTRUE(spec$is_linear)] <- NA
  acts <- which(spec$terms$weight != 0)
  acts <- acts[!duplicated(paste(terms$from, terms$to, terms$lag)[acts])]
  list(values = values, edges = lapply(terms, `[`, acts))
}

own_model <- function(noise, step, variables = NULL, tau = 1) {
  names <- if (is.character(variables)) column_names(variables, length(variables)) else numbered(variables)
  list(variables = names, step = step, noise = noise, tau = check_count(tau))
}

# An edge that shows in a tenth of the states is missed once in 200 times.
perturbed_states <- 50

run_own_model <- function(spec, n) {
  count <- length(spec$variables)
  lags <- seq_len(spec$tau)
  advance <- function(past) {
    # With row names too, a single cell comes out without a name that would garble the result's.
    rownames(past) <- lags
    values <- spec$step(past)
    if (!is.numeric(values) || length(values) != count) {
      abort_argument("model(past)", paste(count, "numbers"), values)
    }
    if (setequal(names(values), spec$variables)) values[spec$variables] else values
  }
  rows <- spec$tau + spec$burn_in + n
  values <- matrix(stats::rnorm(rows * count, sd = spec$noise), rows, dimnames = list(NULL, spec$variables))
  for (t in (spec$tau + 1):rows) values[t, ] <- values[t, ] + advance(values[t - lags, , drop = FALSE])
  # A short series borrows states from the burn-in.
  first <- rows - min(max(n, perturbed_states), spec$burn_in + n) + 1
  times <- unique(round(seq(first, rows, length.out = perturbed_states)))
  states <- lapply(times, function(t) values[t - lags, , drop = FALSE])
  list(values = values[rows - n + seq_len(n), , drop = FALSE], edges = edges_by_perturbation(advance, states))
}

# An edge is a past value whose change moves a variable, with the model's own draws held fixed.
edges_by_perturbation <- function(advance, states) {
  home <- globalenv()
  seed <- home$.Random.seed
  on.exit(home$.Random.seed <- seed)
  moved <- array(FALSE, c(dim(states[[1]]), ncol(states[[1]])))
  for (i in seq_along(states)) {
    draws <- home$.Random.seed
    replay <- function(past) {
      home$.Random.seed <- draws
      advance(past)
    }
    usual <- replay(states[[i]])
    other <- states[[i %% length(states) + 1]]
    for (cell in seq_along(other)) {
      changed <- which(replay(replace(states[[i]], cell, other[cell])) != usual)
      moved[cell + length(other) * (changed - 1)] <- TRUE
    }
  }
  place <- which(moved, arr.ind = TRUE)
  list(from = place[, 2], to = place[, 3], lag = place[, 1])
}
