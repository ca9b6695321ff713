#include "calls.h"
#include "readers.h"
#include "tensor/linear_links.h"

/* The first column's regression on the others, which are the sources of its links. */
SEXP call_forecast(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  const int links = raw.variables - 1;
  const link_request request = {.depth = get_int(arguments, "depth"),
                                .delay = get_ints(arguments, "delay", links),
                                .max_delay = get_int(arguments, "max_delay"),
                                .least_bits = optional_reals(arguments, "least_bits", links),
                                .alpha = get_real(arguments, "alpha")};
  const preparation plan = read_preparation(work, arguments);
  series *data = prepare_series(work, &raw, larger(request.depth, request.max_delay), &plan)->data;
  double *forecast = series_vector(work, data);
  SEXP result = PROTECT(NAMED_LIST("is_kept", "forecast"));
  fit_links(work, data, &request, put_flags(result, "is_kept", links), forecast);
  put_copy(result, "forecast", forecast, raw.rows);
  UNPROTECT(1);
  return result;
}
