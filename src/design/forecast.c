#include "forecast.h"

#include <math.h>

void linear_forecast(regression *fit, sample *windows, node target, double *out) {
  const series *data = windows->data;
  const int count = fit->size;
  regression_require(fit, windows, target);
  regression_fit(fit, windows, 0);
  regression_residual(fit, count, count, out);
  const double *raw = data->raw.column[target.column], scale = data->column[target.column].scale;
  for (int t = 0; t < data->raw.rows; t++)
    out[t] = windows->mask[t] > 0 ? raw[t] - scale * out[t] : NAN;
}
