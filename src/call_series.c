#include "calls.h"
#include "core/profile.h"
#include "core/weights.h"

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

SEXP call_weights(job *work, SEXP arguments) {
  const table raw = read_table(work, field(arguments, "series"));
  SEXP targets = field(arguments, "targets"), from = field(arguments, "from");
  const int *lag = INTEGER_RO(field(arguments, "lag")), *column = zero_based(work, from);
  const int n_targets = Rf_length(targets), n_edges = Rf_length(from);
  node *parent = NEW(work, node, n_edges);
  for (int i = 0; i < n_edges; i++) parent[i] = (node){column[i], lag[i]};
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"weight", "windows", "determined", ""}));
  const weight_plan plan = {n_targets,
                            zero_based(work, targets),
                            INTEGER_RO(field(arguments, "first")),
                            parent,
                            REAL(new_element(result, 0, REALSXP, n_edges)),
                            INTEGER(new_element(result, 1, INTSXP, n_targets)),
                            LOGICAL(new_element(result, 2, LGLSXP, n_targets))};
  fit_weights(work, series_new(work, &raw, Rf_asInteger(field(arguments, "tau"))), &plan);
  UNPROTECT(1);
  return result;
}
