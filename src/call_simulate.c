#include "calls.h"
#include "simulate/hypergraph.h"
#include "simulate/structural.h"

#include <R_ext/Random.h>

SEXP call_simulate(job *work, SEXP arguments) {
  SEXP terms = field(arguments, "terms");
  const int rows = Rf_asInteger(field(arguments, "rows"));
  const structural_model model = {.variables = Rf_length(field(arguments, "intercept")),
                                  .terms = Rf_length(field(terms, "lag")),
                                  .from = zero_based(work, field(terms, "from")),
                                  .to = zero_based(work, field(terms, "to")),
                                  .lag = INTEGER_RO(field(terms, "lag")),
                                  .link = zero_based(work, field(terms, "link")),
                                  .weight = REAL_RO(field(terms, "weight")),
                                  .intercept = REAL_RO(field(arguments, "intercept")),
                                  .noise = REAL_RO(field(arguments, "noise")),
                                  .start = REAL_RO(field(arguments, "start")),
                                  .response = Rf_asInteger(field(arguments, "response")) - 1,
                                  .burn_in = Rf_asInteger(field(arguments, "burn_in")),
                                  .every = Rf_asInteger(field(arguments, "every"))};
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, rows, model.variables));
  GetRNGstate();
  simulate_structural(work, &model, rows, REAL(result));
  PutRNGstate();
  UNPROTECT(1);
  return result;
}

SEXP call_simulate_symbols(job *work, SEXP arguments) {
  SEXP rules = field(arguments, "mechanisms");
  const int variables = Rf_length(rules), rows = Rf_asInteger(field(arguments, "rows"));
  mechanism *all = NEW(work, mechanism, variables);
  for (int j = 0; j < variables; j++) {
    SEXP rule = VECTOR_ELT(rules, j);
    all[j] =
        (mechanism){Rf_length(field(rule, "lag")),     zero_based(work, field(rule, "variable")),
                    INTEGER_RO(field(rule, "lag")),    INTEGER_RO(field(rule, "levels")),
                    Rf_length(field(rule, "key")),     REAL_RO(field(rule, "key")),
                    REAL_RO(field(rule, "cumulative"))};
  }
  SEXP result = PROTECT(Rf_allocMatrix(INTSXP, rows, variables));
  int *out = INTEGER(result);
  for (R_xlen_t cell = 0; cell < Rf_xlength(result); cell++) out[cell] = 1;
  GetRNGstate();
  simulate_hypergraph(work, all, variables, Rf_asInteger(field(arguments, "depth")), rows, out);
  PutRNGstate();
  UNPROTECT(1);
  return result;
}
