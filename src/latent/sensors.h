/* A few variables that are read through noisy sensors:
 *   x[t] = sum over l of A_l x[t - l] + B input[t] + shock[t],   reading[t] = x[t] + noise[t].
 * A Kalman filter takes the readings one by one, so any of them may be missing. */
#ifndef CITS_SENSORS_H
#define CITS_SENSORS_H

#include "linalg/kernels.h"
#include "runtime/job.h"

enum { MAX_SENSOR_STATE = 40, MAX_SENSOR_INPUTS = 40 };

/* Standardised readings, by columns. Only the rows that `count` enter the likelihood. */
typedef struct {
  const double *values, *filled; /* with NaN where missing, and without */
  const int *age, *counts;
  int rows, variables;
  columns inputs;
} sensor_readings;

/* A shock's variance or two shocks' covariance; the weight of a true value or of an input; a
 * noise's variance; or the weight of a reading, noise and all. */
typedef enum {
  SHOCK_COVARIANCE,
  LAGGED_WEIGHT,
  INPUT_WEIGHT,
  NOISE_VARIANCE,
  READING_WEIGHT
} sensor_kind;

typedef struct {
  sensor_kind kind;
  int from, to, lag;
  double value;
} sensor_parameter;

typedef struct sensor_scorer sensor_scorer;

/* With room for the slopes of `most` parameters. */
sensor_scorer *sensor_scorer_new(job *work, const sensor_readings *data, int most);

/* The parameters that are not listed are 0. */
double sensor_deviance(sensor_scorer *self, const sensor_parameter *list, int count);

/* The same, and writes their score and Fisher's information. */
double score_sensors(sensor_scorer *self, const sensor_parameter *list, int count, double *score,
                     double *information);

#endif
