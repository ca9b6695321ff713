# Reaches every C entry point on small data. With the argument "torture", each runs under gctorture().
library(cits)
torture <- "torture" %in% commandArgs(TRUE)
run_core <- cits:::run_core
reached <- character()
assignInNamespace("run_core", ns = "cits", function(routine, ..., arguments = list(...), threads = 1L) {
  reached <<- union(reached, routine)
  force(threads)
  gctorture(torture)
  on.exit(gctorture(FALSE))
  run_core(routine, arguments = arguments, threads = threads)
})
options(mc.cores = 1, cli.progress_show_after = Inf)

set.seed(1)
x <- simulate_series("linear_1", 200)
invisible(simulate_series("random_var", 20, variables = 4, concurrent = 1, hidden = 1))
gappy <- replace(x, cbind(c(5, 90), 1:2), NA)
driven <- sapply(1:12, function(j) rnorm(300)) + c(stats::filter(rnorm(300), 0.7, "recursive"))
news <- matrix(rnorm(6000), 1000)
codes <- encode_series(x, 3)
results <- suppressMessages(list(
  cits(gappy, 2), cits(gappy, 1, "hsic"), cits(codes, 1, "g2"), cits(x[1:3], 1, search = "exhaustive"), cits(driven, 1),
  cits(x + rep(rnorm(40, sd = 5), each = 5), 1, trial = rep(1:40, each = 5)), cits_oracle(diag(2)),
  ci_test(x$X1, x$X3, test = function(x, y, z) 0.5), try(cits(x, 1, function(x, y, z) stop("planned")), silent = TRUE),
  hsic_statistic(x$X1[1:30], x$X2[1:30], x$X3[1:30]), granger_graph(gappy), granger_graph(gappy, 1, "pairwise"),
  causal_effect(cits(x, 1), via = 3), predict(cits(driven, 1)), causal_effect(cits(x, 1, "hsic"), 1, horizon = 1),
  variance_decomposition(cits(driven, 1), 2), historical_decomposition(cits(driven, 1), variables = 1, level = 0.9),
  spectral_influence(cits(x, 1), 0.1), spectral_influence(cits(x, 1), 0.1, measure = "dtf"), root_causes(cits(x, 1), x),
  partial_cor_graph(x), tpc_graph(x), transfer_entropy(x$X1, x$X3, target_history = 9), delay_scan(x$X1, x$X3, 2),
  classify_triple(codes$X1, codes$X3, codes$X4, 2), simulate(tensor_graph(x, 2), n = 5),
  bin_spikes(runif(50), rep(1:2, 25), 0.1, smooth = 0.1), ggplot2::autoplot(cits(driven, 1), layout = "spring"),
  group_graph(cits_by(driven, rep(1:3, each = 100), tau = 1, hidden = 1)), cits_rolling(x, 150, 50, tau = 1)[[2]],
  subject_effects(cits(x + rep(1:20, each = 10), 1, trial = rep(1:20, each = 10))),
  between_subjects(cits(driven, 1, trial = rep(1:30, each = 10), hidden = 1)),
  edge_differences(cits_by(gappy, rep(1:2, each = 100), tau = 1)),
  select_tau(x), check_assumptions(cits(gappy, 1)), cits_bootstrap(cits(driven, 1), 2), simulate(cits(x, 1), n = 5),
  cits(data.frame(x, day = format(as.Date("2020-01-01") + c(1:99, 102:202))), 1), cits(ts(x, frequency = 4), 1),
  cits(data.frame(x, hour = as.POSIXct("2020-01-01", "UTC") + 3600 * 1:200), 1),
  cits(data.frame(x, kind = letters[codes$X1]), 1), cits(matrix(rbinom(8000, 1, 0.03), 2000), 1),
  cits(cbind(x, linked = x$X1 + rexp(200)), 1), cits_oracle(data.frame(from = 1:2, to = 3, lag = 0)),
  channel_capacity(causal_tensor(codes$X1, codes$X3)), cits:::run_core("vector_width", most = 8L),
  cits:::run_core("constants"), as.data.frame(cits(x, 1), all = TRUE),
  cits(news + 0.7 * cbind(0, rbind(0, news[-1000, -6])), 2),
  change_points(cits(x + 5 * (1:200 > 90), 1)), cits_regimes(gappy, 2, tau = 1),
  causal_impact(gappy, 180, 3, tau = 1, false_dates = 1),
  cits:::run_core(
    "smooth_chain",
    regimes = 2, starts = logical(5), start = c(0.5, 0.5), transition = rep(0.5, 4), log_density = rnorm(10)
  ),
  cits(replace(x, cbind(51:70, 1), x[50, 1]), 1), cits(cbind(x, total = rowSums(x)), 1),
  cits(stats::filter(news[, 1:2] + 0.7 * cbind(0, c(0, news[-1000, 1])), 0.9, "recursive") + 2 * news[, 3:4], 1),
  cits:::run_core(
    "smoother",
    series = cits:::as_series(gappy), tau = 0, drivers = 1, lags = 1, noise = rep(1, 4), loadings = rep(1, 8),
    transition = 0.5, prior = 1
  ),
  cits:::run_core(
    "score_sensors",
    values = news[1:9, 1:2], input = numeric(9), age = 0:8, counts = rep(TRUE, 9), kind = c(1L, 1L), from = 1:2,
    to = 1:2, lag = integer(2), value = c(1, 1)
  )
))
header <- readLines("src/api/calls.h")
listed <- unlist(regmatches(header, gregexpr("(?<= apply[(])[a-z_0-9]+", header, perl = TRUE)))
missed <- setdiff(listed, reached)
if (length(missed)) stop("not reached: ", toString(missed))
cat(length(reached), "entry points reached\n")
