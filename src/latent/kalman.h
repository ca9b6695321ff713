/* The Kalman filter and smoother of the hidden drivers' model:
 *   h[t] = transition h[t - 1] + unit noise,   shock_j[t] = loading_j state[t] + noise_j.
 * The state is (h[t], h[t - 1], ..., h[t - lags]). Small matrices are stored by rows. */
#ifndef CITS_KALMAN_H
#define CITS_KALMAN_H

#include "design/sample.h"

enum { MAX_STATE = 2 * MAX_DRIVERS };

typedef struct {
  int drivers, lags, variables;
  double transition[MAX_DRIVERS * MAX_DRIVERS];
  double prior[MAX_DRIVERS * MAX_DRIVERS]; /* the drivers' covariance before a trial starts */
  double *loading;                         /* [variable][state] */
  double *noise;                           /* variances */
  /* NULL, or per carried entry of the state: its mean in each opening, given the rows before. */
  double **opening;
  double opening_spread[MAX_STATE * MAX_STATE], opening_price;
} state_space;

static inline int state_size(const state_space *model) {
  return model->drivers * (model->lags + 1);
}

/* Sets the model's transition and prior for drivers whose `noise` is turned into the unit one.
 * Leaves that noise's lower `root`. */
void whiten_dynamics(const double *transition, const double *noise, const double *prior,
                     state_space *model, double *root);

/* The shocks are zero outside their windows. */
typedef struct {
  const series *data;
  double **shock;
  sample *windows;
  int *first_absent, *absent; /* per row, the variables without a shock */
  sample *openings;           /* NULL, or the first window of each recording, if they are many */
} shock_table;

/* Call it again whenever the windows change. */
void list_absent(job *work, shock_table *shocks);

typedef struct {
  double **filtered, **smoothed; /* per state */
  int *regime;                   /* per row; in the steady state rows share their covariances */
  double *covariances;
  double deviance; /* less the noises' own part: the sum of log(noise) + shock^2 / noise */
  /* The smoothed state's mean covariance: over the shocks, and over the rows. */
  double per_shock[MAX_STATE * MAX_STATE], per_row[MAX_STATE * MAX_STATE];
  double last[MAX_STATE * MAX_STATE];        /* the state's covariance in the last row */
  double in_openings[MAX_STATE * MAX_STATE]; /* the carried entries', summed */
  const double **views;                      /* scratch */
  double *weights;
} state_estimates;

/* The rows' covariances are needed only until leave_one_out(), so fits can share their room. */
typedef struct {
  double *values;
  size_t size;
} covariance_room;

state_estimates state_estimates_new(job *work, const series *data, const state_space *model,
                                    covariance_room *room);

void filter_and_smooth(job *work, const state_space *model, const shock_table *shocks,
                       state_estimates *out);

/* Replaces a variable's shocks by the drivers' part in them, as the past and the other variables'
 * present predict it. Its own present is left out, or that would predict its own noise. */
void leave_one_out(const state_space *model, const shock_table *shocks,
                   const state_estimates *states, int variable);

/* The filter starts again after a gap in time. */
static inline bool starts_recording(const table *raw, int row) {
  return starts_trial(raw, row) || raw->time[row] != raw->time[row - 1] + 1;
}

#endif
