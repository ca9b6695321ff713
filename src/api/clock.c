#include "input/clock.h"

#include <math.h>

#include "calls.h"
#include "input/iso.h"

enum { SECONDS_PER_DAY = 86400 };

SEXP call_count_steps(job *work, SEXP arguments) {
  const int rows = get_length(arguments, "time");
  const clock_times times = {.time = get_reals(arguments, "time", rows),
                             .inside = get_flags(arguments, "inside", rows - 1),
                             .rows = rows};
  int count = 0;
  for (int t = 0; t < rows - 1; t++) count += times.inside[t] != 0;
  SEXP result = PROTECT(NAMED_LIST("steps", "step", "is_exact"));
  double step = get_real(arguments, "step");
  const clock_kind kind = count_steps(work, times, &step, put_reals(result, "steps", count));
  put_field(result, "step", Rf_ScalarReal(step));
  put_field(result, "is_exact", Rf_ScalarLogical(kind == EXACT));
  UNPROTECT(1);
  return kind == UNEVEN ? R_NilValue : result;
}

SEXP call_lay_out_rows(job *work, SEXP arguments) {
  (void)work;
  const int rows = get_length(arguments, "trial"), *trial = get_ints(arguments, "trial", rows);
  int joins = 0;
  for (int t = 1; t < rows; t++) joins += trial[t] == trial[t - 1];
  SEXP result = PROTECT(NAMED_LIST("elapsed", "age"));
  lay_out_rows(trial, has_field(arguments, "group") ? get_ints(arguments, "group", rows) : NULL,
               optional_reals(arguments, "steps", joins), rows, put_reals(result, "elapsed", rows),
               put_ints(result, "age", rows));
  UNPROTECT(1);
  return result;
}

/* Each time's label, where bins of `width` from `origin` take the `labels` in turn. */
SEXP call_label_bins(job *work, SEXP arguments) {
  (void)work;
  const int rows = get_length(arguments, "time"), count = get_length(arguments, "labels");
  const int *label = get_ints(arguments, "labels", count);
  const double *time = get_reals(arguments, "time", rows), origin = get_real(arguments, "origin"),
               width = get_real(arguments, "width");
  SEXP result = Rf_allocVector(INTSXP, rows);
  int *out = INTEGER(result);
  for (int t = 0; t < rows; t++) {
    const double bin = floor((time[t] - origin) / width), turn = bin - count * floor(bin / count);
    out[t] = turn >= 0 && turn < count ? label[(int)turn] : NA_INTEGER;
  }
  return result;
}

SEXP call_parse_iso(job *work, SEXP arguments) {
  (void)work;
  SEXP text = get_field(arguments, "text", STRSXP, ANY_LENGTH);
  const int rows = Rf_length(text);
  SEXP result = PROTECT(NAMED_LIST("local", "offset", "has_time"));
  double *local = put_reals(result, "local", rows), *offset = put_reals(result, "offset", rows);
  bool has_time = false;
  for (int t = 0; t < rows; t++) {
    const iso_time found = parse_iso(CHAR(STRING_ELT(text, t)));
    local[t] = isnan(found.local) ? NA_REAL : found.local;
    offset[t] = found.offset;
    has_time = has_time || fabs(fmod(found.local, SECONDS_PER_DAY)) > 0;
  }
  put_field(result, "has_time", Rf_ScalarLogical(has_time));
  UNPROTECT(1);
  return result;
}
