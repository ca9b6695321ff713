# Random calls of every export. Each must give a result or a classed error.

pick <- function(...) {
  chosen <- sample.int(...length(), 1)
  ...elt(chosen)
}

odd_value <- function() {
  pick(
    NULL, NA, NaN, Inf, -1, 0, 0.5, 1, 3, 1e9, 1e300, "a", "", TRUE, 1:2, list(), numeric(), factor("a"),
    function(...) 2
  )
}

random_column <- function(n) {
  column <- pick(
    rnorm(n), rnorm(n), rnorm(n), cumsum(rnorm(n)), rpois(n, 0.1), sample(3, n, TRUE), runif(n) < 0.5,
    rnorm(n) * 10^runif(1, -300, 300), rcauchy(n), rep(1, n), sin(seq_len(n)), seq_len(n)^2
  )
  replace(column, runif(n) < pick(0, 0, 0, 0, 0.02, 0.5, 1), NA)
}

random_data <- function(n = pick(0, 1, 3, 14, 40, 130, 130, 300, 300), p = pick(1, 2, 2, 3, 3, 11)) {
  x <- list2DF(setNames(lapply(seq_len(p), function(j) random_column(n)), letters[seq_len(p)]))
  if (p > 1 && runif(1) < 0.3) x[[2]] <- pick(x[[1]], c(0, x[[1]])[seq_len(n)], c(0, x[[1]])[seq_len(n)] + rnorm(n))
  if (runif(1) < 0.2) {
    x$e <- pick(
      sample(c("u", "v", NA), n, TRUE), factor(sample(2, n, TRUE)), as.Date("2020-01-01") + sample(n + 2, n),
      complex(n), as.list(seq_len(n)), seq_len(n), rep(Inf, n), as.raw(seq_len(n) %% 2)
    )
  }
  pick(x, x, x, x, as.matrix(x), list(x, x), split(x, seq_len(n) %/% 6), as.list(x), x[[1]])
}

# Each entry gives an export's usual arguments. A few of them are then spoiled.
fuzz_cases <- function() {
  n <- pick(5, 60, 200)
  column <- function() random_column(n)
  trial <- function() pick(NULL, NULL, rep_len(1:2, n), sort(rep_len(1:20, n)))
  test <- function() pick("fisher_z", "fisher_z", "hsic", "g2", function(x, y, z) 0.01 * (x[1] > 0))
  graph <- function() {
    x <- chain_series(200, sample(9, 1))
    pick(quiet_cits(random_data(130, 3), 2), cits(x, 1), pc_graph(x), tensor_graph(x, 2), cits_oracle(diag(2)))
  }
  tensor <- function() {
    pick(causal_tensor(column(), column()), diag(2), interaction_tensor(column(), column(), column()))
  }
  set <- function() cits_by(chain_series(200), rep(1:2, each = 100), tau = 1)
  pair <- function(...) list(source = column(), target = column(), target_history = pick(0, 1, 3), trial = trial(), ...)
  alist(
    cits = list(
      x = random_data(), tau = pick(NULL, 1, 2, 5), test = test(), alpha = 0.05, adjust = pick("BH", "none"),
      targets = pick(NULL, 1), covariates = pick(NULL, NULL, "b"), required = pick(NULL, NULL, c("a", "b")), threads = 2
    ),
    cits = list(
      x = random_data(n, 2), tau = 1, test = test(), search = pick("stepwise", "exhaustive"), trial = trial(),
      time = pick(NULL, sample(n + 3, n)), forbidden = pick(NULL, c("a", "b")), threshold = pick(NULL, NULL, 2)
    ),
    cits = list(
      x = random_data(), tau = pick(NULL, 1), concurrent = pick(TRUE, FALSE), hidden = pick(NULL, 0, 1),
      nuisance = pick("auto", "none", "trend"), forbidden = pick(NULL, data.frame(from = NA, to = "a", lag = 0))
    ),
    select_tau = list(x = random_data(), max_tau = pick(NULL, 3), test = test()),
    cits_oracle = list(graph = pick(graph(), matrix(rbinom(9, 1, 0.5), 3)), search = "stepwise"),
    ci_test = list(
      x = column(), y = column(), z = pick(NULL, random_data(n)), test = test(), permutations = pick(0, 3)
    ),
    hsic_statistic = list(x = column(), y = column(), z = pick(NULL, column()), epsilon = NULL, bandwidth = NULL),
    granger_graph = list(x = random_data(), tau = 2, type = pick("pairwise", "multivariate"), alpha = 0.1),
    pc_graph = list(x = random_data(p = 3), test = test(), max_conditions = 2),
    tpc_graph = list(x = random_data(p = 2), tau = 1, test = test()),
    partial_cor_graph = list(x = random_data(), adjust = "BH"),
    simulate_series = list(model = pick("linear_1", "nonlinear_2", "ctrnn"), n = 20, noise = 1, burn_in = 0),
    simulate_series = list(model = pick("random_var", "spiking"), n = 20, variables = 3, parents = 2, tau = 2),
    simulation_study = list(models = "linear_1", methods = "cits", noise = 1, alpha = 0.1, reps = 1, n = 50),
    simulate_series = list(model = "random_var", n = 20, variables = 3, concurrent = 1, hidden = 2, reach = 0.5),
    true_graph = list(series = simulate_series("linear_1", 5)),
    score_graph = list(fit = graph(), truth = graph(), by_lag = pick(TRUE, FALSE), self = TRUE),
    separating_set = list(fit = graph(), from = 1, to = 2, lag = NULL),
    check_assumptions = list(fit = graph()),
    check_robustness = list(fit = pick(graph(), quiet_cits(random_data(130, 3), 1)), copies = 1, seed = NULL),
    check_robustness = list(fit = quiet_cits(random_data(130, 3), 1), from = 1, to = 2, horizon = 1),
    methods_text = list(fit = pick(graph(), quiet_cits(random_data(130), 1, test()))),
    hidden_drivers = list(fit = pick(graph(), quiet_cits(random_data(130, 11), 1, hidden = pick(NULL, 1, 2)))),
    causal_effect = list(
      fit = pick(graph(), quiet_cits(random_data(130), 1, test())), from = pick(NULL, 1), to = NULL, horizon = 3,
      via = pick(NULL, 2), sustained = pick(TRUE, FALSE), size = 1, level = 0.9
    ),
    effect_curve = list(
      fit = quiet_cits(random_data(130, 3), 1, test(), family = pick(NULL, c(a = "count"), c(b = "category"))),
      from = 1, to = NULL, at = pick(NULL, 0:1), reference = NULL, horizon = 1, ratio = pick(TRUE, FALSE)
    ),
    variance_decomposition = list(
      fit = pick(graph(), quiet_cits(random_data(130), 1, test())), horizon = 3, to = pick(NULL, 1), level = 0.9
    ),
    historical_decomposition = list(
      fit = quiet_cits(random_data(130, 3), 1, test()), newdata = pick(NULL, random_data(p = 3)),
      variables = pick(NULL, 1), level = pick(NULL, 0.9)
    ),
    spectral_influence = list(
      fit = pick(graph(), set(), quiet_cits(random_data(130), 1, test())), frequencies = pick(NULL, NULL, 0.1),
      bands = pick(NULL, list(slow = c(0, 0.1))), measure = pick("granger", "pdc", "dtf"), level = 0.9
    ),
    root_causes = list(
      fit = quiet_cits(random_data(130, 3), 1, test()), newdata = random_data(p = 3), target = pick(NULL, 1)
    ),
    predict.cits_graph = list(
      object = quiet_cits(random_data(130, 3), 1, test()), newdata = pick(NULL, random_data(p = 3)), horizon = 2,
      intervene = pick(NULL, list(a = 1), list(b = c(NA, 0)), list(e = "u")), level = 0.9
    ),
    simulate.cits_graph = list(object = quiet_cits(random_data(), 1, test()), nsim = 1, seed = NULL, n = pick(3, 200)),
    update.cits_graph = list(
      object = quiet_cits(random_data(130, 3), 1), tau = pick(NULL, 2), test = test(), covariates = pick(NULL, "b")
    ),
    encode_series = list(
      x = random_data(), symbols = 3, method = pick("quantile", "equal_width", "binary"), breaks = NULL
    ),
    transfer_entropy = pair(delay = 2, source_history = pick(1, 9), given = pick(NULL, column()), symbols = 4),
    mutual_information = list(source = column(), target = column(), delay = 0, bias_corrected = TRUE),
    transfer_test = pair(delay = 1:2, surrogates = 5, given = pick(NULL, column()), given_delay = 1),
    delay_scan = pair(max_delay = 3, surrogates = pick(0, 5)),
    causal_tensor = pair(delay = 1, source_history = 2),
    interaction_tensor = list(first = column(), second = column(), target = column(), delays = 1:2),
    as_causal_tensor = list(x = diag(2), input = 1:2, delay = 1),
    cascade_tensors = list(first = tensor(), second = tensor()),
    reconstruct_tensor = list(tensor = tensor(), input = NULL),
    contract_tensor = list(interaction = tensor(), keep = 2),
    source_tensor = list(interaction = tensor()),
    channel_capacity = list(tensor = tensor(), min_count = 0),
    classify_triple = list(
      x = column(), y = column(), z = column(), max_delay = 3, trial = trial(), target_history = 1
    ),
    tensor_graph = list(x = random_data(), max_delay = 2, alpha = 0.5, symbols = NULL, target_history = NULL),
    hyperedges = list(fit = graph()),
    bin_spikes = list(
      time = runif(n), unit = sample(3, n, TRUE), width = 0.1, trials = pick(
        NULL, cbind(0:1, 1:2)
      ), smooth = pick(NULL, 0.2),
      min_active = 0
    ),
    cits_by = list(x = random_data(n), by = rep_len(1:2, n), tau = 1, trial = trial()),
    cits_rolling = list(x = random_data(), width = 30, step = 50, tau = 1),
    cits_bootstrap = list(x = random_data(n), reps = 2, tau = 1, block = NULL, level = 0.9, trial = trial()),
    graph_set = list(one = graph(), other = graph()),
    subject_effects = list(fit = cits(random_data(n), 1, trial = sort(rep_len(1:8, n))), level = 0.9),
    between_subjects = list(fit = cits(random_data(n), 1, trial = sort(rep_len(1:12, n))), alpha = 0.5),
    group_graph = list(fits = cits_by(random_data(n), rep_len(1:3, n), tau = 1, trial = trial()), alpha = 0.5),
    edge_differences = list(
      fits = pick(set(), cits_by(random_data(n), sort(rep_len(1:6, n)), tau = 1)), group = pick(NULL, rep(1:2, 3)),
      paired = pick(NULL, TRUE), level = 0.9
    ),
    change_points = list(fit = pick(graph(), quiet_cits(random_data(), 1)), alpha = 0.5, level = 0.9),
    cits_regimes = list(x = random_data(n), regimes = pick(NULL, 2, 3, rep_len(1:2, n)), tau = 1, trial = trial()),
    regime_probabilities = list(regimes = pick(set(), cits_regimes(chain_series(200), 2, tau = 1))),
    causal_impact = list(
      x = random_data(n), start = pick(4, 50, 150), targets = pick(1, 1:2), trial = trial(), false_dates = 2
    ),
    consensus_graph = list(x = set(), share = 0.5),
    compare_graphs = list(x = set())
  ) |> lapply(function(code, env) function() eval(code, env), env = environment())
}

use_result <- function(result, draw) {
  utils::capture.output(print(result))
  if (inherits(result, "cits_graph")) {
    utils::capture.output(print(summary(result)))
    stopifnot(
      !is.nan(as.matrix(as.data.frame(result, all = TRUE)[4:7])), is.array(coef(result)),
      nrow(glance(result)) == 1
    )
    if (!is.null(result$mechanisms)) simulate(result, n = 5)
  }
  if (draw && any(grepl("^cits_(graph|scan|boot|checks|study|changes|impact)|causal_tensor", class(result)))) {
    ggplot2::ggplot_build(ggplot2::autoplot(result))
  }
}

# NULL, or what went wrong. A warning that is not the package's own counts too.
fuzz_once <- function(seed, draw = FALSE) {
  set.seed(seed)
  withr::local_options(cits.progress = FALSE)
  cases <- fuzz_cases()
  case <- seed %% length(cases) + 1
  tryCatch(
    withCallingHandlers(suppressMessages({
      arguments <- cases[[case]]()
      for (i in sample(
        length(arguments), min(length(arguments), pick(0, 0, 1, 1, 2))
      )) arguments[i] <- list(odd_value())
      use_result(do.call(names(cases)[case], arguments), draw)
      NULL
    }), cits_warning = function(warning) invokeRestart("muffleWarning")),
    cits_error = function(error) NULL,
    condition = function(problem) paste0(names(cases)[case], ", seed ", seed, ": ", conditionMessage(problem))
  )
}
