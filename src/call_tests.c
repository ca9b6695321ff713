#include <string.h>

#include "calls.h"

const ci_test *read_test(SEXP arguments) {
  const ci_test *test = find_test(CHAR(Rf_asChar(field(arguments, "test"))));
  if (!test) Rf_error("unknown test");
  return test;
}

static const oracle_graph *read_graph(job *work, SEXP edges) {
  if (Rf_isNull(edges)) return NULL;
  oracle_graph *graph = NEW(work, oracle_graph, 1);
  *graph = (oracle_graph){.variables = Rf_asInteger(field(edges, "variables")),
                          .n_edges = Rf_length(field(edges, "lag")),
                          .from = zero_based(work, field(edges, "from")),
                          .to = zero_based(work, field(edges, "to")),
                          .lag = INTEGER_RO(field(edges, "lag")),
                          .depth = Rf_asInteger(field(edges, "depth"))};
  return graph;
}

/* An error in the user's function jumps straight out, and with_job() frees the memory. */
static double call_user_test(void *function, const double *values, int rows, int count) {
  SEXP data = PROTECT(Rf_allocMatrix(REALSXP, rows, count));
  memcpy(REAL(data), values, (size_t)rows * count * sizeof(double));
  const double p_value = Rf_asReal(PROTECT(Rf_eval(PROTECT(Rf_lang2(function, data)), R_BaseEnv)));
  UNPROTECT(3);
  return p_value;
}

const test_setting *read_test_setting(job *work, SEXP arguments) {
  test_setting *setting = NEW(work, test_setting, 1);
  *setting = (test_setting){.graph = read_graph(work, field(arguments, "graph")),
                            .user_test = call_user_test,
                            .function = field(arguments, "user_test"),
                            .epsilon = Rf_asReal(field(arguments, "epsilon")),
                            .bandwidth = Rf_asReal(field(arguments, "bandwidth"))};
  return setting;
}

SEXP call_single_test(job *work, SEXP arguments) {
  const ci_test *test = read_test(arguments);
  const table raw = read_table(work, field(arguments, "series"));
  const evidence found = test_once(work, test, &raw, read_test_setting(work, arguments));
  SEXP result =
      PROTECT(Rf_mkNamed(REALSXP, (const char *[]){"statistic", "p_value", "strength", "df", ""}));
  REAL(result)[0] = found.statistic;
  REAL(result)[1] = test->p_value(found.strength);
  REAL(result)[2] = found.strength;
  REAL(result)[3] = found.df;
  UNPROTECT(1);
  return result;
}
