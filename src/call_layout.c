#include "calls.h"
#include "core/layout.h"

SEXP call_layout(job *work, SEXP arguments) {
  const int nodes = Rf_asInteger(field(arguments, "nodes"));
  SEXP from = field(arguments, "from");
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, nodes, 2));
  spring_layout(work, &(drawing){nodes, Rf_length(from), zero_based(work, from),
                                 zero_based(work, field(arguments, "to")), REAL(result),
                                 REAL(result) + nodes});
  UNPROTECT(1);
  return result;
}
