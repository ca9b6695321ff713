#include "plot/layout.h"
#include "calls.h"

SEXP call_layout(job *work, SEXP arguments) {
  const int nodes = get_int(arguments, "nodes"), links = get_length(arguments, "from");
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, nodes, 2));
  spring_layout(work, &(drawing){.nodes = nodes,
                                 .links = links,
                                 .from = get_positions(work, arguments, "from", links, nodes),
                                 .to = get_positions(work, arguments, "to", links, nodes),
                                 .x = REAL(result),
                                 .y = REAL(result) + nodes});
  UNPROTECT(1);
  return result;
}
