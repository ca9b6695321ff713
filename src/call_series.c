#include <string.h>

#include "calls.h"
#include "core/profile.h"
#include "core/weights.h"
#include "guards/forecast.h"
#include "guards/population.h"

enum { PROFILE_FIELDS = 7 };

typedef struct {
  const double *values;
  int rows, columns;
  double *out;
} profile_work;

static void profile_task(void *context, int task, int worker) {
  (void)worker;
  const profile_work *self = context;
  const column_profile found = profile_column(self->values + (size_t)task * self->rows, self->rows);
  const double fields[PROFILE_FIELDS] = {found.missing,        found.rises,   found.falls,
                                         found.lowest,         found.highest, found.centre,
                                         found.glitch_distance};
  for (int i = 0; i < PROFILE_FIELDS; i++) self->out[(size_t)i * self->columns + task] = fields[i];
}

SEXP call_profile(job *work, SEXP arguments) {
  SEXP values = field(arguments, "values");
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, Rf_ncols(values), PROFILE_FIELDS));
  profile_work self = {REAL_RO(values), Rf_nrows(values), Rf_ncols(values), REAL(result)};
  job_run(work, "Reading", self.columns, 10.0 * self.rows * self.columns, profile_task, &self);
  UNPROTECT(1);
  return result;
}

/* Leaves room for `spare` nodes in front. */
static node *read_nodes(job *work, SEXP arguments, int spare) {
  SEXP lag = field(arguments, "lag");
  const int *column = zero_based(work, field(arguments, "from"));
  node *nodes = NEW(work, node, spare + Rf_length(lag));
  for (int i = 0; i < Rf_length(lag); i++)
    nodes[spare + i] = (node){column[i], INTEGER_ELT(lag, i)};
  return nodes;
}

SEXP call_weights(job *work, SEXP arguments) {
  SEXP targets = field(arguments, "targets");
  const int n_targets = Rf_length(targets), n_edges = Rf_length(field(arguments, "lag"));
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"weight", "windows", "determined", ""}));
  const weight_plan plan = {n_targets,
                            zero_based(work, targets),
                            INTEGER_RO(field(arguments, "first")),
                            read_nodes(work, arguments, 0),
                            REAL(new_element(result, 0, REALSXP, n_edges)),
                            INTEGER(new_element(result, 1, INTSXP, n_targets)),
                            LOGICAL(new_element(result, 2, LGLSXP, n_targets))};
  fit_weights(work, read_series(work, arguments), &plan);
  UNPROTECT(1);
  return result;
}

static const series *read_series_less_cycles(job *work, SEXP arguments) {
  series *data = read_series(work, arguments);
  SEXP groups = field(field(arguments, "series"), "cycles");
  remove_cycles(work, data, read_cycles(work, groups), Rf_length(groups));
  return data;
}

/* The first column's forecast from its cycles, the trend and some lagged columns. */
SEXP call_forecast(job *work, SEXP arguments) {
  const series *data = read_series_less_cycles(work, arguments);
  const int count = Rf_length(field(arguments, "lag")) + 2;
  node *predictors = read_nodes(work, arguments, 2);
  predictors[0] = series_intercept(data);
  predictors[1] = series_trend(data);
  sample windows = sample_new(work, data);
  regression fit = regression_new(work, count + 1);
  double *forecast = series_vector(work, data);
  sample_reset(&windows, data->tau);
  linear_forecast(&fit, &windows, predictors, count, (node){0, 0}, forecast);
  SEXP result = Rf_allocVector(REALSXP, data->raw.rows);
  memcpy(REAL(result), forecast, data->raw.rows * sizeof(double));
  return result;
}

SEXP call_population(job *work, SEXP arguments) {
  const series *data = read_series_less_cycles(work, arguments);
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, data->raw.rows, 2));
  population_activity(work, data, REAL(result));
  UNPROTECT(1);
  return result;
}
