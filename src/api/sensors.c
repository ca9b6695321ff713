#include "latent/sensors.h"
#include "calls.h"

/* The filter alone, for the tests. It has one input. */
SEXP call_score_sensors(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  const int rows = Rf_nrows(values), variables = Rf_ncols(values),
            count = get_length(arguments, "kind");
  const double *input = get_reals(arguments, "input", rows),
               *value = get_reals(arguments, "value", count);
  const sensor_readings data = {.values = REAL_RO(values),
                                .age = get_ints(arguments, "age", rows),
                                .counts = get_flags(arguments, "counts", rows),
                                .rows = rows,
                                .variables = variables,
                                .inputs = {.column = &input, .count = 1}};
  const int *kind = get_positions(work, arguments, "kind", count, NOISE_VARIANCE + 1),
            *from = get_positions(work, arguments, "from", count, variables),
            *to = get_positions(work, arguments, "to", count, variables),
            *lag = get_ints(arguments, "lag", count);
  sensor_parameter *list = NEW(work, sensor_parameter, count);
  for (int k = 0; k < count; k++)
    list[k] = (sensor_parameter){.kind = (sensor_kind)kind[k],
                                 .from = from[k],
                                 .to = to[k],
                                 .lag = lag[k],
                                 .value = value[k]};
  SEXP result = PROTECT(NAMED_LIST("deviance", "score", "information"));
  double *score = put_reals(result, "score", count),
         *information = put_matrix(result, "information", count, count);
  const double deviance =
      score_sensors(sensor_scorer_new(work, &data, count), list, count, score, information);
  put_field(result, "deviance", Rf_ScalarReal(deviance));
  UNPROTECT(1);
  return result;
}
