destination: out/site

template:
  bootstrap: 5

reference:
  - title: CITS
    contents: [cits, cits_input, select_tau, plot.cits_tau, cits_oracle]
  - title: Testing a graph, and writing it up
    contents: [check_robustness, check_assumptions, methods_text]
  - title: Graphs
    contents: [cits_graph, cits_model, hidden_drivers, plot.cits_graph, separating_set, as.igraph.cits_graph, as.dagitty.cits_graph]
  - title: Effects and forecasts
    contents: [causal_effect, effect_curve, predict.cits_graph, simulate.cits_graph, update.cits_graph]
  - title: Where a movement came from
    contents: [variance_decomposition, historical_decomposition, spectral_influence, root_causes]
  - title: Changes, regimes and impacts
    contents: [change_points, cits_regimes, causal_impact]
  - title: Recordings and many fits
    contents: [bin_spikes, cits_by, cits_bootstrap, graph_set]
  - title: Tests across subjects and conditions
    contents: [subject_effects, between_subjects, group_graph, edge_differences]
  - title: Independence tests
    contents: [ci_test, hsic_statistic]
  - title: Transfer entropy and causal tensors
    contents:
      - tensor_graph
      - encode_series
      - transfer_entropy
      - delay_scan
      - causal_tensor
      - tensor_algebra
      - channel_capacity
      - classify_triple
  - title: Simulation and baselines
    contents: [simulate_series, baselines, score_graph, simulation_study]
