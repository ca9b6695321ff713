# Each model is a table of terms, which src/simulate runs and which also gives the true graph.

# In the order of the enums in src/simulate/structural.h.
simulation_links <- c("identity", "sine", "log_size", "tanh", "square", "any_spike", "noise_scale")
simulation_responses <- c("gaussian", "uniform", "poisson", "ulam_map")

model_terms <- function(from, to, weight, link = "identity", lag = 1) {
  each <- function(value) rep_len(value, length(from))
  list(
    from = as.integer(from), to = as.integer(to), lag = each(as.integer(lag)),
    weight = each(as.double(weight)), link = each(link)
  )
}

numbered <- function(variables) {
  check_count(variables, most = 1e6)
  paste0("X", seq_len(variables))
}

paper_model <- function(terms, ...) {
  function(noise) list(variables = numbered(4), terms = terms, noise = noise, is_linear = TRUE, ...)
}

# Building a term takes far more memory than a value, so each counts as this many towards the limit.
values_per_term <- 100

# Self edges first, then `parents` other variables for each.
random_network <- function(variables, parents, tau) {
  count <- length(numbered(variables))
  parents <- min(check_count(parents, least = 0), count - 1)
  check_output_size(values_per_term * (parents + check_count(tau)), count)
  to <- rep(seq_len(count), each = parents)
  steps <- unlist(lapply(seq_len(count), function(i) sample.int(count - 1, parents)))
  lag <- c(rep(1, count), sample.int(tau, length(to), replace = TRUE))
  model_terms(c(seq_len(count), (to + steps - 1) %% count + 1), c(seq_len(count), to), 0, lag = lag)
}

signed_uniform <- function(count, low, high) stats::runif(count, low, high) * sample(c(-1, 1), count, TRUE)

# Edges between random pairs, which follow one random order of the variables and are listed in it.
same_step_terms <- function(count, concurrent) {
  if (isTRUE(concurrent) || isFALSE(concurrent)) concurrent <- as.double(concurrent)
  if (!is_number(concurrent) || concurrent < 0) abort_argument("concurrent", "a number of at least 0", concurrent)
  edges <- min(ceiling(concurrent * count), choose(count, 2))
  if (edges == 0) {
    return(model_terms(NULL, NULL, 0))
  }
  check_output_size(values_per_term, edges)
  pair <- sort(sample.int(choose(count, 2), edges))
  later <- findInterval(pair - 1, choose(seq_len(count), 2)) + 1
  variable <- sample.int(count)
  model_terms(variable[pair - choose(later - 1, 2)], variable[later], signed_uniform(edges, 0.3, 0.6), lag = 0)
}

driver_memory <- 0.9

# The drivers are numbered after the variables. Each acts on a variable at once or one step later.
driver_terms <- function(count, hidden, reach) {
  drivers <- count + seq_len(check_count(hidden, least = 0, most = 1000))
  if (!is_number(reach) || reach <= 0 || reach > 1) abort_argument("reach", "above 0 and at most 1", reach)
  reached <- min(max(round(reach * count), 2), count)
  check_output_size(values_per_term * hidden, reached)
  to <- unlist(lapply(drivers, function(driver) sample.int(count, reached)))
  lag <- sample(0:1, length(to), replace = TRUE)
  loadings <- model_terms(rep(drivers, each = reached), to, signed_uniform(length(to), 0.5, 1), lag = lag)
  Map(c, model_terms(drivers, drivers, driver_memory), loadings)
}

model_table <- list(
  linear_1 = paper_model(model_terms(1:3, c(3, 3, 4), c(2, -1, 2)), intercept = c(1, -1, 0, 0)),
  linear_2 = paper_model(model_terms(c(1, 1:3), c(2:4, 4), c(2, 2, 1, 1)), intercept = c(1, -1, 0, 0)),
  nonlinear_1 = paper_model(
    model_terms(1:3, c(3, 3, 4), c(4, -3, 3), c("sine", "sine", "identity")),
    response = "uniform"
  ),
  nonlinear_2 = paper_model(
    model_terms(c(1, 1:3), c(2:4, 4), c(4, 3, 8, 9), c("identity", "sine", "log_size", "log_size")),
    response = "uniform", start = 1
  ),
  ctrnn = function(noise, weight = 10) {
    step <- exp(1) / 10
    weights <- rep(c(1 - step, step * check_positive(weight)), 4:3)
    terms <- model_terms(c(1:4, 1:3), c(1:4, 3, 3, 4), weights, rep(c("identity", "tanh"), 4:3))
    list(variables = numbered(4), terms = terms, intercept = step, noise = step * noise, is_linear = TRUE)
  },
  random_var = function(noise, variables = 10, parents = 2, tau = 1, concurrent = 0, hidden = 0, reach = 0.7) {
    terms <- random_network(variables, parents, tau)
    own <- terms$from == terms$to
    terms$weight <- c(stats::runif(sum(own), 0.2, 0.5), signed_uniform(sum(!own), 0.2, 0.35))
    terms <- Map(c, terms, same_step_terms(variables, concurrent))
    # Absolute weights that sum to less than 1 for every target make any network stable.
    terms$weight <- terms$weight / pmax(rowsum(abs(terms$weight), terms$to) / 0.95, 1)[terms$to]
    terms <- Map(c, driver_terms(variables, hidden, reach), terms)
    list(
      variables = numbered(variables), hidden = paste0("H", seq_len(hidden), recycle0 = TRUE),
      terms = lapply(terms, `[`, order(terms$lag == 0)), is_linear = TRUE,
      noise = noise * rep(c(1, sqrt(1 - driver_memory^2)), c(variables, hidden))
    )
  },
  spiking = function(noise, variables = 10, parents = 2, tau = 1, rate = 0.05) {
    terms <- random_network(variables, parents, tau)
    own <- terms$from == terms$to
    terms$weight <- c(rep(-1, sum(own)), signed_uniform(sum(!own), 1, 1.8))
    terms$link[] <- "any_spike"
    list(
      variables = numbered(variables), terms = terms, noise = 0, intercept = log(check_positive(rate)),
      response = "poisson"
    )
  },
  ulam = function(noise, variables = 100, coupling = 0.5) {
    names <- numbered(variables)
    if (!is_number(coupling) || coupling < 0 || coupling > 1) abort_argument("coupling", "from 0 to 1", coupling)
    maps <- seq_len(variables)
    terms <- model_terms(
      c(maps, maps), c(maps, maps %% variables + 1), rep(c(1 - coupling, coupling), each = variables)
    )
    list(
      variables = names, terms = terms, noise = 0, response = "ulam_map",
      start = stats::runif(variables, -2, 2), burn_in = 1e5
    )
  },
  ornstein_uhlenbeck = function(noise, coupling = 0.3) {
    step <- 0.01
    terms <- model_terms(
      from = c(1:4, 4, 1, 3, 2, 2, 2), to = c(1:4, 1, 2, 2, 3, 4, 4),
      weight = c(
        1 - step * c(0.5, 0.9, 0.7, 0.8), check_positive(coupling) * noise * sqrt(step),
        step * c(-1, 0.6, -0.5, -0.4, 0.05)
      ),
      link = replace(rep("identity", 10), c(5, 9), c("noise_scale", "square")),
      lag = c(1, 1, 1, 1, 100 * c(4, 2, 5, 6, 3, 3))
    )
    list(
      variables = c("x", "y", "z", "w"), terms = terms, noise = c(0, 1, 1, 1) * noise * sqrt(step),
      every = 100L, burn_in = 200
    )
  }
)
