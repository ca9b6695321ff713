#include <string.h>

#include "calls.h"
#include "core/spikes.h"

SEXP call_bin_spikes(job *work, SEXP arguments) {
  SEXP first = field(arguments, "first"), bins = field(arguments, "bins"),
       kernel = field(arguments, "kernel");
  const int units = Rf_length(first) - 1, rows = Rf_asInteger(field(arguments, "rows"));
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"counts", "active", ""}));
  SEXP counts = new_element(result, 0, VECSXP, units);
  double **out = NEW(work, double *, units);
  for (int unit = 0; unit < units; unit++)
    out[unit] = memset(REAL(new_element(counts, unit, REALSXP, rows)), 0, rows * sizeof(double));
  bin_spikes(work,
             &(spike_plan){
                 REAL_RO(field(arguments, "time")), INTEGER_RO(first), units, Rf_length(bins),
                 REAL_RO(field(arguments, "start")), INTEGER_RO(bins),
                 Rf_asReal(field(arguments, "width")), REAL_RO(kernel), Rf_length(kernel) / 2, out,
                 INTEGER(new_element(result, 1, INTSXP, (R_xlen_t)units * Rf_length(bins)))});
  UNPROTECT(1);
  return result;
}
