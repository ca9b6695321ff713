#include "design/profile.h"
#include "calls.h"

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
  const double fields[PROFILE_FIELDS] = {found.missing,   found.rises,   found.falls,
                                         found.lowest,    found.highest, found.at_lowest,
                                         found.at_highest};
  for (int i = 0; i < PROFILE_FIELDS; i++) self->out[(size_t)i * self->columns + task] = fields[i];
}

SEXP call_profile(job *work, SEXP arguments) {
  SEXP values = get_field(arguments, "values", REALSXP, ANY_LENGTH);
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, Rf_ncols(values), PROFILE_FIELDS));
  profile_work self = {.values = REAL_RO(values),
                       .rows = Rf_nrows(values),
                       .columns = Rf_ncols(values),
                       .out = REAL(result)};
  job_run(work, "Reading", self.columns, 10.0 * self.rows * self.columns, profile_task, &self);
  UNPROTECT(1);
  return result;
}

/* Of integers or doubles, which are read in place. */
SEXP call_value_range(job *work, SEXP arguments) {
  (void)work;
  SEXP values = get_field(arguments, "values", ANYSXP, ANY_LENGTH);
  const int rows = Rf_length(values);
  const column_profile found = TYPEOF(values) == INTSXP
                                   ? integer_range(INTEGER_RO(values), rows)
                                   : profile_column(get_reals(arguments, "values", rows), rows);
  SEXP result = Rf_allocVector(REALSXP, 2);
  REAL(result)[0] = found.lowest;
  REAL(result)[1] = found.highest;
  return result;
}
