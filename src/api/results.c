#include "results.h"

#include <string.h>

#include "calls.h"

static SEXP put_array(SEXP result, const char *name, SEXPTYPE type, const search_request *request) {
  return put_field(result, name,
                   Rf_alloc3DArray(type, request->variables, request->n_lags, request->variables));
}

static double *filled(SEXP array, double value) {
  double *cell = REAL(array);
  for (const double *end = cell + Rf_xlength(array); cell < end; cell++) *cell = value;
  return REAL(array);
}

search_request read_candidates(job *work, SEXP arguments) {
  const int n_lags = get_length(arguments, "lags"), *lags = get_ints(arguments, "lags", n_lags);
  search_request request = {.tau = lags[n_lags - 1],
                            .lags = lags,
                            .n_lags = n_lags,
                            .lags_fade = has_field(arguments, "lags_fade") &&
                                         get_flag(arguments, "lags_fade")};
  if (has_field(arguments, "graph")) return request;
  table *raw = NEW(work, table, 1);
  *raw = read_table(work, arguments);
  request.raw = raw;
  request.variables = raw->variables;
  request.covariates = raw->covariates;
  return request;
}

void put_estimates(search_request *request, SEXP result) {
  request->estimate = filled(put_array(result, "estimate", REALSXP, request), 0);
  request->std_error = filled(put_array(result, "std_error", REALSXP, request), 0);
}

search_request read_request(job *work, SEXP arguments, SEXP result) {
  search_request request = read_candidates(work, arguments);
  const int variables = request.variables = get_length(arguments, "rank");
  const R_xlen_t cells = (R_xlen_t)result_index(&request, variables, 0);
  request.test = read_test(arguments, "test");
  request.has_curves = get_flag(arguments, "has_curves");
  request.setting = read_test_setting(work, arguments);
  request.n_targets = get_length(arguments, "targets");
  request.targets = get_positions(work, arguments, "targets", ANY_LENGTH, variables);
  request.rank = get_positions(work, arguments, "rank", variables, variables);
  request.alpha = get_real(arguments, "alpha");
  request.threshold = get_real(arguments, "threshold");
  request.required = read_edges(work, arguments, "required", variables);
  if (has_field(arguments, "rules"))
    request.rules = RAW(get_field(arguments, "rules", RAWSXP, cells));
  request.marks = RAW(put_array(result, "rules", RAWSXP, &request));
  request.statistic = filled(put_array(result, "statistic", REALSXP, &request), NAN);
  request.p_value = filled(put_array(result, "p_value", REALSXP, &request), NAN);
  request.collinear = memset(put_flags(result, "collinear", variables), 0, variables * sizeof(int));
  if (request.raw) put_estimates(&request, result);
  return request;
}

void mark_missing(SEXP result) {
  for (R_xlen_t i = 0; i < Rf_xlength(result); i++) {
    SEXP field = VECTOR_ELT(result, i);
    if (TYPEOF(field) != REALSXP) continue;
    for (double *cell = REAL(field), *end = cell + Rf_xlength(field); cell < end; cell++)
      if (isnan(*cell)) *cell = NA_REAL;
  }
}

edge_list read_edges(job *work, SEXP arguments, const char *name, int variables) {
  if (!has_field(arguments, name)) return (edge_list){0};
  SEXP edges = get_list(arguments, name);
  const int count = get_length(edges, "lag"), *lag = get_ints(edges, "lag", count);
  const edge_list list = {.count = count,
                          .from = get_positions(work, edges, "from", count, variables),
                          .to = get_positions(work, edges, "to", count, variables),
                          .lag = NEW(work, int, count)};
  for (int e = 0; e < count; e++) list.lag[e] = lag[e] == NA_INTEGER ? ANY_LAG : lag[e];
  return list;
}

SEXP edges_table(edge_list edges) {
  SEXP result = PROTECT(NAMED_LIST("from", "to", "lag"));
  put_positions(result, "from", edges.from, edges.count);
  put_positions(result, "to", edges.to, edges.count);
  memcpy(put_ints(result, "lag", edges.count), edges.lag, edges.count * sizeof(int));
  UNPROTECT(1);
  return result;
}

static adjustment read_adjustment(job *work, SEXP arguments) {
  return *get_positions(work, arguments, "adjust", 1, UNADJUSTED + 1);
}

selection_rule read_selection(job *work, SEXP arguments, int variables) {
  return (selection_rule){.method = read_adjustment(work, arguments),
                          .alpha = get_real(arguments, "alpha"),
                          .threshold = get_real(arguments, "threshold"),
                          .required = read_edges(work, arguments, "required", variables)};
}

/* A graph's `candidates`. */
static candidate_table read_tests(job *work, SEXP arguments) {
  SEXP stored = get_list(arguments, "candidates"),
       p_value = get_field(stored, "p_value", REALSXP, ANY_LENGTH);
  const R_xlen_t cells = Rf_xlength(p_value);
  const int variables = Rf_nrows(p_value), targets = get_length(stored, "targets"),
            layers = (int)(cells / variables / larger(targets, 1));
  return (candidate_table){
      .variables = variables,
      .n_lags = layers,
      .lags = get_ints(stored, "lags", layers > 1 ? layers : ANY_LENGTH),
      .n_targets = targets,
      .targets = get_positions(work, stored, "targets", targets, variables),
      .is_compact = true,
      .statistic = optional_reals(stored, "statistic", cells),
      .p_value = REAL_RO(p_value),
      .pair_p = optional_reals(stored, "pair_p", (R_xlen_t)variables * targets),
      .rules = has_field(stored, "rules") ? RAW(get_field(stored, "rules", RAWSXP, cells)) : NULL,
      .link_weight =
          has_field(stored, "link_weight") ? get_real(stored, "link_weight") : LINK_WEIGHT};
}

static SEXP cells_table(cell_list found) {
  SEXP result = PROTECT(NAMED_LIST("cells", "adjusted"));
  int *cell = put_ints(result, "cells", (R_xlen_t)found.count);
  double *adjusted = put_reals(result, "adjusted", (R_xlen_t)found.count);
  for (size_t i = 0; i < found.count; i++) {
    cell[i] = (int)found.entry[i].cell + 1;
    adjusted[i] = found.entry[i].adjusted;
  }
  mark_missing(result);
  UNPROTECT(1);
  return result;
}

SEXP call_select(job *work, SEXP arguments) {
  const candidate_table tests = read_tests(work, arguments);
  const selection_rule rule = read_selection(work, arguments, tests.variables);
  return cells_table(select_cells(work, &tests, &rule));
}

SEXP call_adjust(job *work, SEXP arguments) {
  const candidate_table tests = read_tests(work, arguments);
  return cells_table(adjust_cells(work, &tests, read_adjustment(work, arguments), 1));
}
