#include "latent/sensors.h"
#include "calls.h"

SEXP call_score_sensors(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int rows = Rf_nrows(values), count = get_length(arguments, "free");
  const sensor_readings data = {REAL_RO(values),
                                get_ints(arguments, "age", rows),
                                get_flags(arguments, "counts", rows),
                                rows,
                                Rf_ncols(values),
                                get_int(arguments, "lags")};
  if (data.lags < 1 || data.variables > MAX_SENSOR_STATE / data.lags)
    Rf_error("cits internal error: no such state");
  const int size = sensor_parameters(&data);
  const double *parameters = get_reals(arguments, "parameters", size);
  const int *free = get_positions(work, arguments, "free", count, size);
  SEXP result = PROTECT(NAMED_LIST("deviance", "score", "information"));
  double *score = put_reals(result, "score", count),
         *information = put_matrix(result, "information", count, count);
  put_field(result, "deviance",
            Rf_ScalarReal(score_sensors(work, &data, parameters, free, count, score, information)));
  UNPROTECT(1);
  return result;
}
