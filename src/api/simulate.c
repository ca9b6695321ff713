#include <limits.h>

#include "calls.h"
#include "simulate/hypergraph.h"
#include "simulate/structural.h"

#include <R_ext/Random.h>

SEXP call_simulate(job *work, SEXP arguments) {
  SEXP terms = get_list(arguments, "terms");
  const int variables = get_length(arguments, "intercept"), count = get_length(terms, "lag");
  const int rows = get_int(arguments, "rows");
  const structural_model model = {.variables = variables,
                                  .terms = count,
                                  .from = get_positions(work, terms, "from", count, variables),
                                  .to = get_positions(work, terms, "to", count, variables),
                                  .lag = get_ints(terms, "lag", count),
                                  .link = get_positions(work, terms, "link", count, INT_MAX),
                                  .weight = get_reals(terms, "weight", count),
                                  .intercept = get_reals(arguments, "intercept", variables),
                                  .noise = get_reals(arguments, "noise", variables),
                                  .start = get_reals(arguments, "start", variables),
                                  .response = get_int(arguments, "response") - 1,
                                  .burn_in = get_int(arguments, "burn_in"),
                                  .every = get_int(arguments, "every")};
  SEXP result = PROTECT(Rf_allocMatrix(REALSXP, rows, model.variables));
  GetRNGstate();
  simulate_structural(work, &model, rows, REAL(result));
  PutRNGstate();
  UNPROTECT(1);
  return result;
}

SEXP call_simulate_symbols(job *work, SEXP arguments) {
  SEXP rules = get_list(arguments, "mechanisms");
  const int variables = Rf_length(rules), rows = get_int(arguments, "rows");
  mechanism *all = NEW(work, mechanism, variables);
  for (int j = 0; j < variables; j++) {
    SEXP rule = VECTOR_ELT(rules, j);
    const int inputs = get_length(rule, "lag"), words = get_length(rule, "key");
    all[j] = (mechanism){.terms = inputs,
                         .variable = get_positions(work, rule, "variable", inputs, variables),
                         .lag = get_ints(rule, "lag", inputs),
                         .levels = get_ints(rule, "levels", inputs),
                         .words = words,
                         .key = get_reals(rule, "key", words),
                         .cumulative = get_reals(rule, "cumulative", words)};
  }
  SEXP result = PROTECT(Rf_allocMatrix(INTSXP, rows, variables));
  int *out = INTEGER(result);
  for (R_xlen_t cell = 0; cell < Rf_xlength(result); cell++) out[cell] = 1;
  GetRNGstate();
  simulate_hypergraph(work, all, variables, get_int(arguments, "depth"), rows, out);
  PutRNGstate();
  UNPROTECT(1);
  return result;
}
