# Interrupts each long function in mid-run, in a real R process, and reports how soon it stopped.
session <- callr::r_session$new()
invisible(session$run(function() {
  library(cits)
  set.seed(1)
  home <- globalenv()
  home$wide <- simulate_series("random_var", 6000, variables = 2000)
  home$long <- simulate_series("random_var", 2e6, variables = 10)
  home$dense <- matrix(rnorm(4e5), 4000) + rnorm(4000)
  home$codes <- encode_series(home$long[1:3])
  home$symbols <- encode_series(home$wide[1:500])
  home$curved <- cits(simulate_series("random_var", 5000, variables = 15), 1, "hsic")
  NULL
}))
jobs <- expression(
  cits(wide, 5), cits(long, 2, "hsic"), cits(long, 2, hidden = 4), cits(dense, 10, "hsic"),
  cits(wide[1:10], 1, search = "exhaustive"), cits(wide[1:5], 1, "hsic", search = "exhaustive"),
  cits(symbols, 3, "g2"), select_tau(wide, 8), cits_oracle(matrix(1, 8, 8) - diag(8), "exhaustive"),
  hsic_statistic(wide$X1[1:2000], wide$X2[1:2000], wide$X3[1:2000]), ci_test(wide$X1, wide$X2, permutations = 1e6),
  granger_graph(wide, 2), pc_graph(dense[, 1:20], "hsic"),
  simulate_series("ornstein_uhlenbeck", 1e7), simulation_study(),
  transfer_entropy(codes$X1, codes$X2, target_history = 900), transfer_test(codes$X1, codes$X2, surrogates = 1e5),
  tensor_graph(wide[1:500], 50), cits_rolling(long, 1000, 50, tau = 2), cits_bootstrap(wide[1:100], 1e4, tau = 2),
  causal_effect(curved, horizon = 1000, via = 1), simulate(curved, nsim = 1500),
  bin_spikes(runif(5e6), rep(1, 5e6), 1e-6, smooth = 9e-4)
)
resident <- function() session$get_memory_info()[["rss"]] / 2^20
failed <- vapply(jobs, function(job) {
  session$run(gc)
  before <- resident()
  session$call(function(job) tryCatch(class(eval(job, globalenv())), interrupt = function(signal) "stopped"), list(job))
  if (session$poll_process(1500) == "ready") {
    answer <- session$read()
    cat(deparse1(job), "ended too soon:", if (is.null(answer$error)) "make it larger" else format(answer$error), "\n")
    return(TRUE)
  }
  delay <- system.time({
    session$interrupt()
    while (is.null(answer <- session$read()) || answer$code != 200) session$poll_process(20)
  })[["elapsed"]]
  session$run(gc)
  outcome <- toString(if (is.null(answer$error)) answer$result else conditionMessage(answer$error))
  cat(sprintf("%-62s %s in %.2f s, %+.0f MB\n", substr(deparse1(job), 1, 62), outcome, delay, resident() - before))
  outcome != "stopped" || delay > 1
}, NA)
quit(status = any(failed))
