#include <string.h>

#include "calls.h"
#include "model/evaluate.h"
#include "results.h"
#include "tensor/linear_links.h"

static double *put_zeros(SEXP result, const char *name, int rows, int count) {
  return memset(REAL(put_field(result, name, Rf_allocMatrix(REALSXP, rows, count))), 0,
                (size_t)rows * count * sizeof(double));
}

SEXP call_evaluate(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  SEXP terms = get_list(arguments, "terms");
  const int count = get_length(terms, "kind"),
            *target = get_positions(work, terms, "target", count, raw.variables);
  int *first = NEW(work, int, raw.variables + 1);
  for (int i = 0; i < count; i++) first[target[i] + 1]++;
  for (int j = 0; j < raw.variables; j++) first[j + 1] += first[j];
  const stored_model model = {read_terms_table(work, terms, &raw),
                              get_reals(terms, "estimate", count), first,
                              get_ints(arguments, "depth", raw.variables)};
  SEXP result = PROTECT(NAMED_LIST("values", "shocks"));
  const R_xlen_t cells = (R_xlen_t)raw.rows * raw.variables;
  bool reads_shocks = false;
  for (int i = 0; i < count; i++) reads_shocks |= model.terms[i].kind == SHOCK;
  double *values = put_zeros(result, "values", raw.rows, raw.variables);
  if (has_field(arguments, "offset"))
    memcpy(values, get_reals(arguments, "offset", cells), cells * sizeof(double));
  evaluate_model(work, &raw, &model, values,
                 reads_shocks ? put_zeros(result, "shocks", raw.rows, raw.variables) : NULL);

  UNPROTECT(1);
  return result;
}

/* The first column's regression on the others, which are the sources of its links. */
SEXP call_forecast(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  const int links = raw.variables - 1;
  const link_request request = {
      get_int(arguments, "depth"), get_ints(arguments, "delay", links),
      get_int(arguments, "max_delay"),
      has_field(arguments, "least_bits") ? get_reals(arguments, "least_bits", links) : NULL,
      get_real(arguments, "alpha")};
  series *data = series_new(work, &raw, larger(request.depth, request.max_delay));
  preparation plan = read_preparation(work, arguments);
  plan.is_absorbed = NEW(work, int, plan.seasons.count + 1);
  absorb_clock(work, data, &plan);
  double *forecast = series_vector(work, data);
  SEXP result = PROTECT(NAMED_LIST("is_kept", "forecast"));
  fit_links(work, data, &request, put_flags(result, "is_kept", links), forecast);
  memcpy(put_reals(result, "forecast", raw.rows), forecast, raw.rows * sizeof(double));
  UNPROTECT(1);
  return result;
}
