#include "calls.h"
#include "readers.h"
#include "search/granger.h"
#include "search/pc.h"

SEXP call_granger(job *work, SEXP arguments) {
  const series *data = read_series(work, arguments);
  const R_xlen_t cells = (R_xlen_t)data->raw.variables * data->raw.variables;
  SEXP result = PROTECT(NAMED_LIST("statistic", "df", "lag", "windows"));
  const granger_result found = {.f_ratio = put_reals(result, "statistic", cells),
                                .residual_df = put_reals(result, "df", cells),
                                .lag = put_ints(result, "lag", cells)};
  const bool is_pairwise = get_flag(arguments, "pairwise");
  const int windows = (is_pairwise ? pairwise_granger : multivariate_granger)(work, data, &found);
  put_field(result, "windows", Rf_ScalarInteger(windows));
  UNPROTECT(1);
  return result;
}

SEXP call_partial_correlations(job *work, SEXP arguments) {
  const series *data = read_series(work, arguments);
  SEXP result = PROTECT(NAMED_LIST("correlation", "windows"));
  double *correlation =
      put_reals(result, "correlation", (R_xlen_t)data->raw.variables * data->raw.variables);
  put_field(result, "windows", Rf_ScalarInteger(partial_correlations(work, data, correlation)));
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
  const table raw = read_table(work, arguments);
  const int count = raw.variables * (get_int(arguments, "tau") + 1);
  node *nodes = NEW(work, node, count);
  int *time = NEW(work, int, count);
  for (int i = 0; i < count; i++) {
    nodes[i] = (node){.column = i % raw.variables, .lag = i / raw.variables};
    time[i] = -nodes[i].lag;
  }
  const table rows = disjoint_windows(work, &raw, get_int(arguments, "stride"), nodes, count);
  SEXP result =
      PROTECT(NAMED_LIST("windows", "arrow", "statistic", "p_value", "separators", "refused"));
  put_field(result, "windows", Rf_ScalarInteger(rows.rows));
  if (rows.rows >= get_int(arguments, "least_windows")) {
    const R_xlen_t cells = (R_xlen_t)count * count;
    const pc_request request = {
        .test = read_test(arguments, "test"),
        .setting = read_test_setting(work, arguments),
        .rows = &rows,
        .time = time,
        .alpha = get_real(arguments, "alpha"),
        .max_conditions = smaller(get_int(arguments, "max_conditions"), MAX_PC_CONDITIONS),
        .arrow = put_flags(result, "arrow", cells),
        .statistic = put_reals(result, "statistic", cells),
        .p_value = put_reals(result, "p_value", cells)};
    const pc_result found = pc_search(work, &request);
    put_field(result, "separators", list_separators(found.separator, count));
    double *refused = put_reals(result, "refused", 2);
    refused[0] = found.refused_size;
    refused[1] = found.refused_tests;
  }
  UNPROTECT(1);
  return result;
}
