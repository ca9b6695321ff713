# Seconds per call of every export on a small input, a usual one, and ten times that.
# The first argument picks the rows by a pattern, and the second the kind of data.
source("bench/common.R")
pdf(NULL)
arguments <- replace(c("", "clean"), seq_along(commandArgs(TRUE)), commandArgs(TRUE))

# What each kind adds to a simulated network.
loaded <- function(x, course) x + outer(course, runif(ncol(x), 0.5, 1))
kinds <- list(
  clean = identity,
  rhythmic = function(x) loaded(x, c(scale(stats::filter(rnorm(nrow(x)), c(1.6, -0.9), "recursive")))),
  gappy = function(x) replace(x, matrix(runif(prod(dim(x))) < 0.02, nrow(x)), NA),
  driven = function(x) loaded(x, c(scale(stats::filter(rnorm(nrow(x)), 0.9, "recursive"))))
)

inputs <- function(n, p) {
  set.seed(1)
  x <- simulate_series("random_var", n, variables = p, tau = 2)
  x[] <- kinds[[arguments[2]]](x)
  inputs <- list2env(list(
    x = x, n = n, p = p, a = x$X1, b = x$X2, c = x$X3, codes = encode_series(x), group = sort(rep_len(1:4, n)),
    dated = data.frame(date = format(as.Date("1800-01-01") + seq_len(n)), x),
    spikes = runif(n * p, 0, n / 100), unit = sample(p, n * p, TRUE)
  ), parent = globalenv())
  evalq(envir = inputs, {
    delayedAssign("fit", cits(x, 2))
    delayedAssign("pooled", cits(x, 2, trial = ceiling(seq_len(n) / 20)))
    delayedAssign("set", cits_by(x, group, tau = 2))
    delayedAssign("tensors", tensor_graph(x, 3))
    delayedAssign("tensor", causal_tensor(a, b, target_history = 2))
    delayedAssign("both", interaction_tensor(a, b, c))
  })
  inputs
}

calls <- expression(
  cits(x, 2), cits(x), cits(x, 2, "fisher_z"), cits(dated, 2), cits(x, 2, "hsic"),
  cits(codes, 2, "g2"), hidden_drivers(fit), residuals(fit), confint(fit),
  cits(x[1:4], 1, search = "exhaustive"), select_tau(x), cits_oracle(as.matrix(fit)), ci_test(a, b, c),
  ci_test(a, b, c, "hsic"), ci_test(codes$X1, codes$X2, codes$X3, "g2"), hsic_statistic(
    head(a, 500), head(b, 500), head(c, 500)
  ),
  granger_graph(x, 2), granger_graph(x, 2, "pairwise"), pc_graph(x, alpha = 0.01), tpc_graph(x, alpha = 0.01),
  partial_cor_graph(x), simulate_series("random_var", n, variables = p), score_graph(fit, x),
  simulation_study(
    "linear_1", "cits", 1, 0.05, 10, n
  ), encode_series(x), transfer_entropy(a, b), mutual_information(a, b),
  transfer_test(a, b), delay_scan(a, b), causal_tensor(a, b), interaction_tensor(a, b, c), as_causal_tensor(diag(p)),
  cascade_tensors(source_tensor(both), contract_tensor(both, 2)), reconstruct_tensor(tensor), channel_capacity(tensor),
  classify_triple(a, b, c), tensor_graph(x, 3), hyperedges(tensors), simulate(tensors), bin_spikes(spikes, unit, 0.01),
  cits_by(x, group, tau = 2), cits_rolling(x, n / 4, tau = 2), cits_bootstrap(x, 10, tau = 2), check_assumptions(fit),
  group_graph(set), edge_differences(set), subject_effects(pooled), between_subjects(pooled),
  graph_set(fit, fit), consensus_graph(set), compare_graphs(set), separating_set(fit, 1, 1, 2),
  as.data.frame(fit, all = TRUE), as.matrix(fit, weighted = TRUE), coef(fit), glance(fit), capture.output(summary(fit)),
  change_points(fit), cits_regimes(x, 2, tau = 2), causal_impact(x, n - 20, 1, tau = 2),
  causal_effect(fit), effect_curve(fit, 1, 2), predict(fit, horizon = 10), simulate(fit),
  update(fit), update(fit, x = x), check_robustness(fit), check_robustness(fit, 1, 2), methods_text(fit),
  variance_decomposition(fit), historical_decomposition(fit, variables = 1), spectral_influence(fit),
  root_causes(fit, simulate(fit, n = 50)),
  igraph::as.igraph(fit), plot(fit), plot(fit, "unrolled"), plot(fit, "matrix"), plot(set)
)
names(calls) <- substr(vapply(calls, deparse1, ""), 1, 44)
calls <- calls[grepl(arguments[1], names(calls))]

sizes <- list(`200x4` = c(200, 4), `2000x20` = c(2000, 20), `20000x20` = c(20000, 20), `2000x200` = c(2000, 200))
cat("BLAS:", sessionInfo()$BLAS, "\n")
time_call <- function(call, data) {
  # Inputs are made on first use, outside the timing.
  mget(intersect(all.vars(call), names(data)), data)
  setTimeLimit(elapsed = 10, transient = TRUE)
  tryCatch(seconds(function() suppressMessages(eval(call, data)), batch = 0.01, batches = 1), error = function(e) NA)
}
times <- sapply(sizes, function(size) {
  data <- inputs(size[1], size[2])
  vapply(calls, time_call, 0, data)
})
cat("NA: refused, or over 10 seconds\n")
print(noquote(formatC(times, digits = 2, format = "fg")), right = TRUE)
