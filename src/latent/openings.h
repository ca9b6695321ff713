/* The initial conditions of hidden drivers in many short recordings. A recording's opening is its
 * first window. The lags that it reads already follow the drivers, so the drivers' mean there is a
 * regression on those lags. A mean of 0 would leave that link to false edges. */
#ifndef CITS_OPENINGS_H
#define CITS_OPENINGS_H

#include "design/regression.h"
#include "kalman.h"

typedef struct {
  regression *fit; /* NULL with too few openings to learn from, and too few to matter */
  int regressors;
  double **mean;
} opening_fit;

/* Marks the openings in `shocks`, whose absent variables must be listed. The model starts with a
 * mean of 0 there. */
opening_fit opening_fit_new(job *work, shock_table *shocks, state_space *model);

/* The M step, from the smoothed states. */
void update_openings(const opening_fit *self, const state_estimates *states, state_space *model);

#endif
