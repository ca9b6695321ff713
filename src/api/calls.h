/* The routines that R reaches through run_core(), by name. Each takes a named list. */
#ifndef CITS_CALLS_H
#define CITS_CALLS_H

#include "fields.h"

/* clang-format off */
#define FOR_EACH_CALL(apply) \
  apply(profile) apply(weights) apply(forecast) apply(fitted)  apply(layout) apply(simulate) \
  apply(single_test) apply(stepwise) apply(exhaustive) apply(oracle) apply(select) apply(adjust) \
  apply(refit) apply(most_drivers) apply(subject_means) apply(handle) apply(handled) \
  apply(random_slopes) apply(baseline_covariance) \
  apply(granger) apply(partial_correlations) apply(pc) apply(vector_width) \
  apply(quantile_codes) apply(information) apply(word_counts) apply(product_rule) \
  apply(scan_pairs) apply(capacity) apply(simulate_symbols) apply(bin_spikes) \
  apply(effects) apply(explosion) apply(run_on) apply(draw) \
  apply(variance_shares) apply(history) apply(largest_root) apply(spectra) apply(incidents) \
  apply(check_residuals) apply(value_range) apply(count_steps) apply(lay_out_rows) \
  apply(changes) apply(best_date_tail) apply(regimes) apply(smooth_chain) \
  apply(label_bins) apply(parse_iso) apply(smoother) apply(straight_runs) apply(screen_identities) \
  apply(score_sensors) apply(impact) apply(trust) apply(constants)
/* clang-format on */

#define DECLARE_CALL(name) SEXP call_##name(job *work, SEXP arguments);
FOR_EACH_CALL(DECLARE_CALL)

#endif
