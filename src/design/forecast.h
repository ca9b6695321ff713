/* A linear forecast, through which tests on symbols can condition on many terms at once. */
#ifndef CITS_FORECAST_H
#define CITS_FORECAST_H

#include "regression.h"

/* The target's forecast from the columns of `fit` and any absorbed means, in its own units. It is
 * NaN outside the windows. */
void linear_forecast(regression *fit, sample *windows, node target, double *out);

#endif
