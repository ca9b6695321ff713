/* A few variables that are read through noisy sensors:
 *   x[t] = sum over l of A_l x[t - l] + shock[t],   reading[t] = x[t] + noise[t].
 * A Kalman filter takes the readings one by one, so any of them may be missing. */
#ifndef CITS_SENSORS_H
#define CITS_SENSORS_H

#include "runtime/job.h"

enum { MAX_SENSOR_STATE = 40 };

/* Standardised readings, by columns. Only the rows that `count` enter the likelihood. */
typedef struct {
  const double *values;
  const int *age, *counts;
  int rows, variables, lags;
} sensor_readings;

/* The parameters are one array [from, layer, to]. Layer 0 has the shocks' covariance, of which the
 * entries with from <= to are read. Layers 1 to `lags` have the weights, and the diagonal of the
 * last has the noises' variances. */
static inline int sensor_parameters(const sensor_readings *data) {
  return data->variables * (data->lags + 2) * data->variables;
}

/* Returns the deviance. Writes the score and Fisher's information of the `count` parameters at the
 * positions `free`. */
double score_sensors(job *work, const sensor_readings *data, const double *parameters,
                     const int *free, int count, double *score, double *information);

#endif
