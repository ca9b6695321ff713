/* Runs a system on from the end of a recording. */
#ifndef CITS_FORECASTS_H
#define CITS_FORECASTS_H

#include "paths.h"

/* The recording's rows from `known` on lie ahead, and any values in them are interventions. Values
 * that are missing from `start` on are forecast too. */
typedef struct {
  const recording *data;
  int start, known;
  const double *slopes; /* NULL, or the reading in which the variables that are set come first */
  triangle driver_error;
  int driver_errors;
  int n_outcomes;
  const outcome *outcomes;
  double level;
} forecast_request;

/* Each is [step, outcome]. */
typedef struct {
  double *mean, *variance, *low, *high;
} forecast_table;

/* The variance is from later shocks, the weights, the trends and the drivers' state. It leaves the
 * limits alone. */
void linear_forecast_of(job *work, const forecast_request *request, forecast_table out);

/* The same from many paths, with their quantiles as limits. */
void simulated_forecast(job *work, const forecast_request *request, const noise_source *noise,
                        forecast_table out);

#endif
