/* Fits the hidden drivers together with each variable's regression, by EM. */
#ifndef CITS_DRIVERS_H
#define CITS_DRIVERS_H

#include "design/regression.h"
#include "kalman.h"

/* EM is slow to move memory from the variables to a driver, and quick to move it back. */
#define STARTING_MEMORY 0.8

typedef struct driver_fit {
  state_space model;
  state_estimates states;
  shock_table shocks;
  /* The last driver acts without delay at first, or a delayed loading would cancel its memory. */
  bool is_new;
  /* Per variable. The caller adds its regressors, and sets the windows in `shocks`. */
  regression *equation;
  const double **target;
  int *regressors;
  double *scaled_squares; /* of its shocks, over its noise */
  double *evidence;       /* [variable][state]: a loading's squared normal score */
} driver_fit;

/* Where EM starts. */
typedef struct {
  int lags;
  int known;
  double *const *course; /* of each known driver */
  const double *guess;   /* NULL, or at the innovations of one more */
} driver_start;

driver_fit *driver_fit_new(job *work, shock_table shocks, const driver_start *start,
                           covariance_room *room);

/* Runs until the deviance falls by less than `tolerance` in a round. */
void fit_drivers(job *work, driver_fit *self, double tolerance);

/* The largest share of a variable's noise that the drivers' estimate takes up. It is near 1 where a
 * driver merely copies that variable. */
double largest_leverage(const driver_fit *self);

/* The deviance, less the sum of log(noise) over the shocks and less their count. */
double drivers_excess(const driver_fit *self);

#endif
