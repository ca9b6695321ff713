/* What a regression leaves of a series: a level that walks, a slope that turns, and an
 * autoregression. Each trial starts at a level of its own. Kalman's filter takes the past out of
 * any column, which makes generalised least squares ordinary. */
#ifndef CITS_DRIFT_H
#define CITS_DRIFT_H

#include "design/series.h"

/* The variances are over that of the autoregression's shocks. */
typedef struct {
  double walk, turning, memory;
} drift;

enum { DRIFT_STATES = 3 };

typedef struct {
  double with_state[DRIFT_STATES]; /* the covariances of the row's error */
  double variance;                 /* of that error; infinite before a trial's first known row */
  int steps;                       /* since the row before; 0 in a trial's first */
} filtered_row;

typedef struct {
  const table *raw;
  const bool *is_known; /* per row */
  drift model;
  filtered_row *row;
} drift_filter;

/* Fills the rows, and the weights of their errors. Returns the log determinant. */
double run_filter(const drift_filter *self, double *weight);

/* Each column less its forecast from the known rows before. `state` holds DRIFT_STATES a column. */
void subtract_forecasts(const drift_filter *self, columns from, double *const *to, double *state);

/* The variance of each trial's running sum of `factor` times the errors. `factor` is 0 until the
 * last known row is past. */
void running_variance(const drift_filter *self, const double *factor, double *out);

#endif
