/* Many short trials with their own baselines. A short trial's mean holds its own later shocks, so
 * absorbing it biases every lag (Nickell 1981). That serves to rank candidates. Tests and weights
 * use forward orthogonal deviations (Arellano and Bover 1995), with instruments from the past. */
#ifndef CITS_PANEL_H
#define CITS_PANEL_H

#include "regression.h"

/* Nickell's bias is about 2 sqrt(trials / length) standard errors. */
static inline bool has_short_trials(const series *data) {
  return 4.0 * data->trials * data->trials > data->raw.rows;
}

/* Whether the earlier values of a trial predict its variables beyond their last few. */
bool shows_short_baselines(job *work, const series *data);

/* Gives each variable its instrument: its value less the baseline that its trial has shown so far.
 * Call it before the trials' means are absorbed. */
void make_instruments(job *work, series *data);

typedef struct {
  regression first; /* the instruments, then the regressors' and the target's deviations */
  triangle factor;  /* of the regressors' and the target's projections on the instruments */
  double *space;
  int size, windows; /* the regressors, and the windows that have a later one */
} panel_fit;

/* Empty unless the series is a panel. */
panel_fit panel_fit_new(job *work, const series *data, int capacity);

/* Two-stage least squares. `at` is NULL, or has each regressor's node or NO_NODE. */
void fit_panel(panel_fit *self, const sample *windows, columns regressors, const node *at,
               const double *target);

/* The target's residual on the first `predictors` regressors. */
void panel_residual(panel_fit *self, int predictors, double *out);

/* The part of the last regressor's projection that the others' leave. */
void panel_source(panel_fit *self, double *out);

#endif
