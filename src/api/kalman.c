#include <string.h>

#include "calls.h"
#include "latent/kalman.h"
#include "readers.h"

/* Lets the tests run the filter and smoother of a given model, with a series as the shocks. */
SEXP call_smoother(job *work, SEXP arguments) {
  const series *data = read_series(work, arguments);
  const int variables = data->raw.variables, rows = data->raw.rows,
            k = get_int(arguments, "drivers");
  state_space model = {.drivers = k,
                       .lags = get_int(arguments, "lags"),
                       .variables = variables,
                       .noise = (double *)get_reals(arguments, "noise", variables)};
  const int m = state_size(&model);
  if (k < 1 || model.lags < 1 || m > MAX_STATE) Rf_error("cits internal error: no such state");
  model.loading = (double *)get_reals(arguments, "loadings", (R_xlen_t)m * variables);
  memcpy(model.transition, get_reals(arguments, "transition", (R_xlen_t)k * k),
         sizeof(double) * k * k);
  memcpy(model.prior, get_reals(arguments, "prior", (R_xlen_t)k * k), sizeof(double) * k * k);
  shock_table shocks = {.data = data,
                        .shock = series_vectors(work, data, variables),
                        .windows = NEW(work, sample, variables)};
  for (int j = 0; j < variables; j++) {
    shocks.windows[j] = sample_new(work, data);
    sample_reset(&shocks.windows[j], 0);
    sample_require(&shocks.windows[j], (node){.column = j, .lag = 0});
    for (int t = 0; t < rows; t++)
      if (shocks.windows[j].mask[t] > 0) shocks.shock[j][t] = data->raw.column[j][t];
  }
  list_absent(work, &shocks);
  state_estimates states = state_estimates_new(work, data, &model, &(covariance_room){0});
  filter_and_smooth(work, &model, &shocks, &states);
  SEXP result = PROTECT(NAMED_LIST("filtered", "smoothed", "covariance", "deviance"));
  put_columns(result, "filtered", states.filtered, rows, m);
  put_columns(result, "smoothed", states.smoothed, rows, m);
  put_copy(result, "covariance", states.per_row, (R_xlen_t)m * m);
  put_field(result, "deviance", Rf_ScalarReal(states.deviance));
  UNPROTECT(1);
  return result;
}
