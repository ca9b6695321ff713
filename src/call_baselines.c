#include "calls.h"
#include "search/linear.h"
#include "search/pc.h"

SEXP call_granger(job *work, SEXP arguments) {
  const series *data = read_series(work, arguments);
  const R_xlen_t cells = (R_xlen_t)data->raw.variables * data->raw.variables;
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"statistic", "df", "lag", "windows", ""}));
  const granger_result found = {REAL(new_element(result, 0, REALSXP, cells)),
                                REAL(new_element(result, 1, REALSXP, cells)),
                                INTEGER(new_element(result, 2, INTSXP, cells))};
  const bool is_pairwise = Rf_asLogical(field(arguments, "pairwise"));
  const int windows = (is_pairwise ? pairwise_granger : multivariate_granger)(work, data, &found);
  SET_VECTOR_ELT(result, 3, Rf_ScalarInteger(windows));
  UNPROTECT(1);
  return result;
}

SEXP call_partial_correlations(job *work, SEXP arguments) {
  const series *data = read_series(work, arguments);
  SEXP result = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"correlation", "windows", ""}));
  double *correlation =
      REAL(new_element(result, 0, REALSXP, (R_xlen_t)data->raw.variables * data->raw.variables));
  SET_VECTOR_ELT(result, 1, Rf_ScalarInteger(partial_correlations(work, data, correlation)));
  UNPROTECT(1);
  return result;
}

/* A row per member of a separating set: the two ends, and the member. */
static SEXP list_separators(const node_set *separator, int nodes) {
  int rows = 0;
  for (size_t cell = 0; cell < (size_t)nodes * nodes; cell++) rows += separator[cell].size;
  SEXP result = Rf_allocMatrix(INTSXP, 3, rows);
  int *out = INTEGER(result);
  for (size_t cell = 0; cell < (size_t)nodes * nodes; cell++)
    for (int i = 0; i < separator[cell].size; i++) {
      *out++ = (int)(cell / nodes) + 1;
      *out++ = (int)(cell % nodes) + 1;
      *out++ = separator[cell].member[i] + 1;
    }
  return result;
}

SEXP call_pc(job *work, SEXP arguments) {
  const table raw = read_table(work, field(arguments, "series"));
  const int count = raw.variables * (Rf_asInteger(field(arguments, "tau")) + 1);
  node *nodes = NEW(work, node, count);
  int *time = NEW(work, int, count);
  for (int i = 0; i < count; i++) {
    nodes[i] = (node){i % raw.variables, i / raw.variables};
    time[i] = -nodes[i].lag;
  }
  const table rows =
      disjoint_windows(work, &raw, Rf_asInteger(field(arguments, "stride")), nodes, count);
  SEXP result =
      PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"windows", "arrow", "statistic", "p_value",
                                                  "separators", "refused", ""}));
  SET_VECTOR_ELT(result, 0, Rf_ScalarInteger(rows.rows));
  if (rows.rows >= Rf_asInteger(field(arguments, "least_windows"))) {
    const R_xlen_t cells = (R_xlen_t)count * count;
    const pc_request request = {
        read_test(arguments),
        read_test_setting(work, arguments),
        &rows,
        time,
        Rf_asReal(field(arguments, "alpha")),
        smaller(Rf_asInteger(field(arguments, "max_conditions")), MAX_PC_CONDITIONS),
        LOGICAL(new_element(result, 1, LGLSXP, cells)),
        REAL(new_element(result, 2, REALSXP, cells)),
        REAL(new_element(result, 3, REALSXP, cells))};
    const pc_result found = pc_search(work, &request);
    SET_VECTOR_ELT(result, 4, list_separators(found.separator, count));
    double *refused = REAL(new_element(result, 5, REALSXP, 2));
    refused[0] = found.refused_size;
    refused[1] = found.refused_tests;
  }
  UNPROTECT(1);
  return result;
}
