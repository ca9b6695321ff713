#include "readers.h"

#include <string.h>

table read_table(job *work, SEXP arguments) {
  SEXP input = get_list(arguments, "series");
  SEXP values = get_field(input, "values", REALSXP, ANY_LENGTH);
  SEXP covariates = has_field(input, "covariates")
                        ? get_field(input, "covariates", REALSXP, ANY_LENGTH)
                        : R_NilValue;
  const int rows = Rf_nrows(values);
  const int *active = get_positions(work, input, "active", ANY_LENGTH, Rf_ncols(values));
  table raw = {.rows = rows,
               .variables = get_length(input, "active"),
               .covariates = (int)(Rf_xlength(covariates) / larger(rows, 1)),
               .age = get_ints(input, "age", rows),
               .trial = get_ints(input, "trial", rows),
               .time = get_reals(input, "time", rows),
               .origin = has_field(input, "origin") ? get_ints(input, "origin", rows) : NULL};
  raw.is_believed = has_field(input, "is_believed");
  if (has_field(input, "chance")) raw.chance = get_reals(input, "chance", rows);
  raw.column = NEW(work, const double *, raw.variables + raw.covariates);
  for (int j = 0; j < raw.variables; j++)
    raw.column[j] = REAL_RO(values) + (size_t)active[j] * rows;
  for (int j = 0; j < raw.covariates; j++)
    raw.column[raw.variables + j] = REAL_RO(covariates) + (size_t)j * rows;
  if (!has_field(arguments, "nominal")) return raw;
  bool *is_nominal = NEW(work, bool, raw.variables + raw.covariates);
  const int *nominal = get_positions(work, arguments, "nominal", ANY_LENGTH, raw.variables);
  for (int i = 0; i < get_length(arguments, "nominal"); i++) is_nominal[nominal[i]] = true;
  raw.is_nominal = is_nominal;
  return raw;
}

series *read_series(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  return series_new(work, &raw, get_int(arguments, "tau"));
}

grouping_list read_groupings(job *work, SEXP list, int rows) {
  grouping_list found = {
      .group = NEW(work, grouping, Rf_length(list)), .count = Rf_length(list), .most_levels = 0};
  for (int i = 0; i < found.count; i++) {
    SEXP own = VECTOR_ELT(list, i);
    found.group[i] =
        (grouping){.level = get_ints(own, "level", rows), .n_levels = get_int(own, "levels")};
    found.most_levels = larger(found.most_levels, found.group[i].n_levels);
  }
  return found;
}

preparation read_preparation(job *work, SEXP arguments) {
  SEXP kinds = get_list(arguments, "nuisance");
  const int rows = get_length(get_list(arguments, "series"), "age");
  return (preparation){.allowed = {.trend = get_flag(kinds, "trend"),
                                   .cycles = get_flag(kinds, "cycles"),
                                   .steps = get_flag(kinds, "steps"),
                                   .baselines = get_flag(kinds, "baselines"),
                                   .memory = get_flag(kinds, "memory")},
                       .cycles = read_groupings(work, get_list(arguments, "cycles"), rows),
                       .seeks_period = get_flag(arguments, "seeks_period")};
}

const ci_test *read_test(SEXP arguments, const char *name) {
  const ci_test *test = find_test(get_string(arguments, name));
  if (!test) Rf_error("cits internal error: unknown test");
  return test;
}

static const oracle_graph *read_graph(job *work, SEXP edges) {
  oracle_graph *graph = NEW(work, oracle_graph, 1);
  const int variables = get_int(edges, "variables"), count = get_length(edges, "lag");
  *graph = (oracle_graph){.variables = variables,
                          .n_edges = count,
                          .from = get_positions(work, edges, "from", count, variables),
                          .to = get_positions(work, edges, "to", count, variables),
                          .lag = get_ints(edges, "lag", count),
                          .depth = get_int(edges, "depth")};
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

static double optional_real(SEXP arguments, const char *name) {
  return has_field(arguments, name) ? get_real(arguments, name) : NAN;
}

const test_setting *read_test_setting(job *work, SEXP arguments) {
  test_setting *setting = NEW(work, test_setting, 1);
  *setting = (test_setting){.user_test = call_user_test,
                            .epsilon = optional_real(arguments, "epsilon"),
                            .bandwidth = optional_real(arguments, "bandwidth")};
  if (has_field(arguments, "graph"))
    setting->graph = read_graph(work, get_list(arguments, "graph"));
  if (has_field(arguments, "user_test"))
    setting->function = get_field(arguments, "user_test", CLOSXP, 1);
  return setting;
}
