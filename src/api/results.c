#include "results.h"

#include <string.h>

/* In `rules`, a cell that is no candidate: a variable itself, or the second cell of a pair. */
enum { NO_CANDIDATE = 3 };

static SEXP put_array(SEXP result, const char *name, SEXPTYPE type, const search_request *request) {
  return put_field(result, name,
                   Rf_alloc3DArray(type, request->variables, request->n_lags, request->variables));
}

static double *put_filled(SEXP result, const char *name, const search_request *request,
                          double value) {
  SEXP array = put_array(result, name, REALSXP, request);
  double *cell = REAL(array);
  for (const double *end = cell + Rf_xlength(array); cell < end; cell++) *cell = value;
  return REAL(array);
}

search_request read_candidates(SEXP arguments, const table *raw) {
  const int n_lags = get_length(arguments, "lags"), *lags = get_ints(arguments, "lags", n_lags);
  return (search_request){.raw = raw,
                          .variables = raw->variables,
                          .tau = lags[n_lags - 1],
                          .lags = lags,
                          .n_lags = n_lags};
}

search_request read_request(job *work, SEXP arguments, SEXP result) {
  const int variables = get_length(arguments, "rank"), n_lags = get_length(arguments, "lags");
  search_request request = {.test = read_test(arguments, "test"),
                            .setting = read_test_setting(work, arguments),
                            .variables = variables,
                            .lags = get_ints(arguments, "lags", n_lags),
                            .n_lags = n_lags,
                            .n_targets = get_length(arguments, "targets"),
                            .targets =
                                get_positions(work, arguments, "targets", ANY_LENGTH, variables),
                            .rank = get_positions(work, arguments, "rank", variables, variables),
                            .alpha = get_real(arguments, "alpha"),
                            .threshold = get_real(arguments, "threshold")};
  request.tau = request.lags[n_lags - 1];
  if (has_field(arguments, "if_nonlinear"))
    request.if_nonlinear = read_test(arguments, "if_nonlinear");
  const R_xlen_t cells = (R_xlen_t)result_index(&request, variables, 0);
  if (has_field(arguments, "rules"))
    request.rules = RAW(get_field(arguments, "rules", RAWSXP, cells));
  request.statistic = put_filled(result, "statistic", &request, NAN);
  request.p_value = put_filled(result, "p_value", &request, NAN);
  const R_xlen_t pairs = (R_xlen_t)variables * variables;
  request.pair_p = put_matrix(result, "pair_p", variables, variables);
  for (R_xlen_t pair = 0; pair < pairs; pair++) request.pair_p[pair] = NA_REAL;
  request.pair_depth = memset(put_ints(result, "pair_depth", pairs), 0, pairs * sizeof(int));
  request.collinear = memset(put_flags(result, "collinear", variables), 0, variables * sizeof(int));
  if (request.setting->graph) return request;
  table *raw = NEW(work, table, 1);
  *raw = read_table(work, arguments);
  request.raw = raw;
  request.covariates = raw->covariates;
  request.estimate = REAL(put_array(result, "estimate", REALSXP, &request));
  request.std_error = put_filled(result, "std_error", &request, 1);
  return request;
}

/* A pair's test has the later variable as its target. If only the earlier one was asked for, it
 * takes the test over. */
static void mark_pairs(const search_request *request, const int *place, const bool *is_target,
                       unsigned char *rules) {
  for (int target = 0; target < request->variables; target++)
    for (int source = 0; source < request->variables; source++) {
      if (place[source] < place[target]) continue;
      const size_t cell = result_index(request, target, source),
                   twin = result_index(request, source, target);
      const bool takes_over = is_target[target] && !is_target[source];
      request->statistic[cell] = takes_over ? request->statistic[twin] : NAN;
      request->p_value[cell] = takes_over ? request->p_value[twin] : NAN;
      if (!takes_over && (rules[cell] != FORBIDDEN || source == target)) rules[cell] = NO_CANDIDATE;
    }
}

SEXP select_edges(job *work, const search_request *request, const int *place, SEXP arguments,
                  SEXP result) {
  const size_t cells = result_index(request, request->variables, 0);
  unsigned char *rules = memset(RAW(put_array(result, "rules", RAWSXP, request)), 0, cells);
  if (request->rules) memcpy(rules, request->rules, cells);
  bool *is_target = NEW(work, bool, request->variables);
  for (int i = 0; i < request->n_targets; i++) is_target[request->targets[i]] = true;
  if (has_same_step(request)) mark_pairs(request, place, is_target, rules);
  for (size_t cell = 0; cell < cells; cell++) {
    if (isnan(request->statistic[cell]) || rules[cell] == FORBIDDEN)
      request->statistic[cell] = request->p_value[cell] = NA_REAL;
    if (isnan(request->p_value[cell])) request->p_value[cell] = NA_REAL;
  }
  SEXP call = PROTECT(Rf_lang5(get_field(arguments, "select", CLOSXP, 1),
                               get_field(result, "statistic", REALSXP, ANY_LENGTH),
                               get_field(result, "p_value", REALSXP, ANY_LENGTH),
                               get_field(result, "rules", RAWSXP, ANY_LENGTH),
                               get_field(result, "pair_p", REALSXP, ANY_LENGTH)));
  SEXP edges = put_field(result, "edges", Rf_eval(call, R_BaseEnv));
  UNPROTECT(1);
  return edges;
}

static void add_once(target_model *model, int candidate) {
  if (!holds_member(model, candidate)) model->members[model->n_members++] = candidate;
}

static target_model *models_with_edges(job *work, const search_request *request,
                                       const target_model *from_search, const int *place,
                                       SEXP edges) {
  const int variables = request->variables, count = get_length(edges, "lag");
  const int outside = covariate_count(request), *lag = get_ints(edges, "lag", count);
  int *from = get_positions(work, edges, "from", count, variables),
      *to = get_positions(work, edges, "to", count, variables), *added = NEW(work, int, variables);
  for (int e = 0; e < count; e++) {
    const int source = from[e];
    if (lag[e] == 0 && place && place[source] > place[to[e]]) {
      from[e] = to[e];
      to[e] = source;
    }
    added[to[e]]++;
  }
  target_model *model = NEW(work, target_model, variables);
  term *intercept = NEW(work, term, 1);
  for (int j = 0; j < variables; j++) {
    model[j] = from_search
                   ? from_search[j]
                   : (target_model){.terms = intercept, .n_terms = 1, .depth = request->tau};
    model[j].members = NEW(work, int, model[j].n_members + outside + added[j]);
    if (from_search)
      memcpy(model[j].members, from_search[j].members, model[j].n_members * sizeof(int));
    /* A forbidden source has served as a condition. It has no weight. */
    for (int i = model[j].n_members - 1; i >= 0; i--)
      if (model[j].members[i] < candidate_count(request) &&
          rule_for(request, j, model[j].members[i]) == FORBIDDEN)
        drop_member(&model[j], model[j].members[i]);
    for (int i = 0; i < outside; i++) add_once(&model[j], candidate_count(request) + i);
  }
  for (int e = 0; e < count; e++) {
    const int candidate = candidate_at(request, (node){from[e], lag[e]});
    if (candidate < 0) Rf_error("cits internal error: an edge is no candidate");
    /* An open link stays out of the equations. */
    if (lag[e] > 0 || !place || is_ruled(request, from[e], to[e]))
      add_once(&model[to[e]], candidate);
  }
  return model;
}

SEXP estimate_with_edges(job *work, const search_request *request, const prepared_series *prepared,
                         const target_model *from_search, const estimate_plan *plan, SEXP edges) {
  const target_model *model = models_with_edges(work, request, from_search, plan->place, edges);
  const model_estimate found = estimate_models(work, request, prepared, model, plan);
  for (size_t cell = 0; request->estimate && cell < result_index(request, request->variables, 0);
       cell++) {
    if (isnan(request->estimate[cell])) request->estimate[cell] = NA_REAL;
    if (isnan(request->std_error[cell])) request->std_error[cell] = NA_REAL;
  }
  return write_model(request, prepared->data, model, &found);
}
