/* A working model of trials: an autoregression about baselines that are jointly normal across
 * the columns. Each unbroken run of windows starts from rows with a free covariance, which may also
 * depend on the baselines. EM fits it on sums over the trials, so only the start reads the rows. */
#ifndef CITS_MULTILEVEL_H
#define CITS_MULTILEVEL_H

#include "sample.h"

typedef struct {
  int count, lags;
  const int *column;
  double *const *mean; /* per column of the series, and then per trial */
} modelled_columns;

typedef struct {
  double gain;     /* how far the baselines lower the deviance */
  int lags;        /* those that the model needs */
  bool is_coupled; /* whether the starts depend on the baselines */
} baseline_evidence;

/* Here and below, `windows` must reach `lags` back in all the columns. */
baseline_evidence weigh_baselines(job *work, const sample *windows, modelled_columns of);

/* Replaces each trial's mean with the level that the trial would have had without a baseline, or
 * with 0 if it has no window. Under the model, the columns with these levels for their means are
 * distributed as the autoregression alone. */
void predict_levels(job *work, const sample *windows, modelled_columns of, bool is_coupled);

/* Fills the columns' entries of a matrix with `stride` entries a row, in the series' units. */
void baseline_covariance(job *work, const sample *windows, modelled_columns of, bool is_coupled,
                         double *out, size_t stride);

#endif
