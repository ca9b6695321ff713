#include <string.h>

#include "calls.h"
#include "design/criterion.h"
#include "model/fit.h"
#include "results.h"
#include "search/exhaustive.h"

static estimate_plan read_estimate_plan(SEXP arguments, const search_request *request) {
  return (estimate_plan){.shrinks = get_flag(arguments, "shrink"),
                         .keeps_all = get_flag(arguments, "keeps_all"),
                         .family = get_ints(arguments, "family", request->variables),
                         .is_symbolic = request->test->stratifies};
}

static fit_plan read_plan(job *work, SEXP arguments, const search_request *request) {
  SEXP sums = get_list(arguments, "sums");
  fixed_sum *list = NEW(work, fixed_sum, Rf_length(sums));
  for (int i = 0; i < Rf_length(sums); i++)
    list[i] = (fixed_sum){.count = get_length(VECTOR_ELT(sums, i), "members"),
                          .member = get_positions(work, VECTOR_ELT(sums, i), "members", ANY_LENGTH,
                                                  request->variables)};
  return (fit_plan){.clock = read_preparation(work, arguments),
                    .drivers = get_int(arguments, "drivers"),
                    .reach = get_int(arguments, "reach"),
                    .learns_order = get_flag(arguments, "learns_order"),
                    .n_sums = Rf_length(sums),
                    .sums = list,
                    .is_noisy = has_field(arguments, "is_noisy")
                                    ? get_flags(arguments, "is_noisy", request->variables)
                                    : NULL,
                    .selection = read_selection(work, arguments, request->variables),
                    .estimates = read_estimate_plan(arguments, request)};
}

/* Small matrices are stored by rows, so R reads their transposes. */
static SEXP describe_drivers(const driver_fit *fit) {
  const state_space *model = &fit->model;
  const int k = model->drivers, m = state_size(model), rows = fit->shocks.data->raw.rows;
  SEXP result =
      PROTECT(NAMED_LIST("courses", "transition", "prior", "loadings", "noise", "uncertainty"));
  put_columns(result, "courses", fit->states.smoothed, rows, k);
  put_copy(result, "transition", model->transition, (R_xlen_t)k * k);
  put_copy(result, "prior", model->prior, (R_xlen_t)k * k);
  put_copy(result, "loadings", model->loading, (R_xlen_t)m * model->variables);
  put_copy(result, "noise", model->noise, model->variables);
  put_copy(result, "uncertainty", fit->states.per_shock, (R_xlen_t)m * m);
  UNPROTECT(1);
  return result;
}

/* In standardised units: each variable's shock and noise, and the weights of variables. */
static SEXP describe_sensor_group(const sensor_problem *sensors) {
  const sensor_fit *fit = sensors->fit;
  const sensor_group *group = &sensors->group;
  SEXP result = PROTECT(
      NAMED_LIST("variables", "shocks", "noise", "from", "to", "lag", "estimate", "covariance"));
  put_positions(result, "variables", group->variable, group->count);
  double shocks[MOST_SENSORS] = {0}, noise[MOST_SENSORS] = {0}, estimate[MOST_FREE];
  int place[MOST_FREE], from[MOST_FREE], to[MOST_FREE], lag[MOST_FREE], count = 0;
  for (int k = 0; k < fit->count; k++) {
    const sensor_parameter next = fit->free[k];
    if (next.kind == SHOCK_COVARIANCE || next.kind == NOISE_VARIANCE) {
      (next.kind == NOISE_VARIANCE ? noise : shocks)[next.to] = next.value;
      continue;
    }
    const node source = next.kind == INPUT_WEIGHT
                            ? sensors->source[next.from]
                            : (node){.column = group->variable[next.from], .lag = next.lag};
    if (source.column < 0) continue;
    from[count] = source.column;
    to[count] = group->variable[next.to];
    lag[count] = source.lag;
    estimate[count] = next.value;
    place[count++] = k;
  }
  put_copy(result, "shocks", shocks, group->count);
  put_copy(result, "noise", noise, group->count);
  put_positions(result, "from", from, count);
  put_positions(result, "to", to, count);
  memcpy(put_ints(result, "lag", count), lag, count * sizeof(int));
  put_copy(result, "estimate", estimate, count);
  double *covariance = put_matrix(result, "covariance", count, count);
  for (int i = 0; i < count * count; i++)
    covariance[i] = fit->covariance[place[i / count] * fit->count + place[i % count]];
  UNPROTECT(1);
  return result;
}

static SEXP describe_sensors(noisy_groups found) {
  SEXP result = PROTECT(Rf_allocVector(VECSXP, found.count));
  for (int g = 0; g < found.count; g++)
    SET_VECTOR_ELT(result, g, describe_sensor_group(found.group[g]));
  UNPROTECT(1);
  return result;
}

static void put_conditions(SEXP result, const condition_lists *given) {
  put_field(result, "members", edges_table(given->members));
  put_field(result, "linked", edges_table(given->linked));
  put_positions(result, "rivals", given->rival, given->members.count);
}

/* Weights this near 1 are not worth their room. */
static const double ALIKE = 0.5;

/* As [row, variable], unless every window counts alike. */
static void put_row_weights(SEXP result, const model_search *search) {
  const timeline *line = &search->prepared->line;
  const int variables = search->request->variables;
  bool are_equal = true;
  for (int j = 0; j < variables; j++)
    for (int at = 0; are_equal && at < line->length; at++)
      are_equal = search->model[j].weight[at] == 0 || fabs(search->model[j].weight[at] - 1) < ALIKE;
  double *out = are_equal ? NULL : put_matrix(result, "weights", line->rows, variables);
  for (int j = 0; out && j < variables; j++)
    gather_rows(line, search->model[j].weight, out + (size_t)j * line->rows);
}

static void put_glitches(job *work, SEXP result, const prepared_series *prepared) {
  const table *raw = &prepared->data->raw;
  const int room = raw->variables * FEWEST_EVENTS;
  int *row = NEW(work, int, room), count = 0;
  for (int j = 0; j < raw->variables; j++)
    for (int t = 0; prepared->trust[j] && t < raw->rows && count < room; t++)
      if (prepared->trust[j][t] > 0 && prepared->trust[j][t] < 1) row[count++] = t;
  put_positions(result, "glitches", row, count);
}

SEXP call_stepwise(job *work, SEXP arguments) {
  SEXP result = PROTECT(NAMED_LIST(SEARCH_FIELDS, "delays", "learned_place", "place", "members",
                                   "linked", "rivals", "period", "panel", "counted", "drivers",
                                   "weights", "glitches", "weighs_trials", "sensors"));
  search_request request = read_request(work, arguments, result);
  request.pair_p = put_matrix(result, "pair_p", request.variables, request.variables);
  for (int pair = 0; pair < request.variables * request.variables; pair++)
    request.pair_p[pair] = NAN;
  const fit_plan plan = read_plan(work, arguments, &request);
  const fit_result fit = fit_stepwise(work, &request, &plan);
  memcpy(put_ints(result, "delays", fit.n_delays), fit.delay, fit.n_delays * sizeof(int));
  if (fit.learned_place)
    put_positions(result, "learned_place", fit.learned_place, request.variables);
  if (fit.estimates.target) {
    const prepared_series *prepared = fit.search->prepared;
    put_positions(result, "place", fit.search->place, request.variables);
    put_conditions(result, &fit.conditions);
    put_field(result, "model", write_model(fit.search, &fit.estimates));
    if (fit.drivers) put_field(result, "drivers", describe_drivers(fit.drivers));
    put_field(result, "sensors", describe_sensors(fit.sensors));
    put_row_weights(result, fit.search);
    put_glitches(work, result, prepared);
    put_field(result, "period", Rf_ScalarInteger(prepared->found.period));
    put_field(result, "weighs_trials", Rf_ScalarLogical(fit.search->weighs_trials));
    put_field(result, "counted", Rf_ScalarLogical(fit.is_counted));
    put_field(result, "panel", Rf_ScalarLogical(prepared->data->is_panel));
    mark_missing(result);
  }
  UNPROTECT(1);
  return result;
}

static SEXP links_table(link_list links) {
  SEXP result = PROTECT(NAMED_LIST("from", "to", "reason"));
  int *from = put_ints(result, "from", links.count), *to = put_ints(result, "to", links.count),
      *reason = put_ints(result, "reason", links.count);
  for (int i = 0; i < links.count; i++) {
    from[i] = links.link[i].from + 1;
    to[i] = links.link[i].to + 1;
    reason[i] = (int)links.link[i].reason;
  }
  UNPROTECT(1);
  return result;
}

/* The stepwise search, with d-separation in a `graph` for its test. */
SEXP call_oracle(job *work, SEXP arguments) {
  SEXP result = PROTECT(NAMED_LIST(SEARCH_FIELDS, "place", "links", "members", "linked", "rivals"));
  const search_request request = read_request(work, arguments, result);
  test_search *search = test_search_new(work, &request, request.test, NULL, NULL);
  search_by_test(search, NULL, false);
  if (has_same_step(&request)) put_field(result, "links", links_table(direct_by_oracle(search)));
  close_cells(&request, search->place);
  put_positions(result, "place", search->place, request.variables);
  const condition_lists given = list_conditions(work, NULL, search);
  put_conditions(result, &given);
  mark_missing(result);
  UNPROTECT(1);
  return result;
}

SEXP call_exhaustive(job *work, SEXP arguments) {
  SEXP result = PROTECT(NAMED_LIST(SEARCH_FIELDS, "subsets", "windows", "tests"));
  const search_request request = read_request(work, arguments, result);
  const size_t size = result_index(&request, request.variables, 0);
  int *subsets = memset(put_ints(result, "subsets", (R_xlen_t)size), 0, size * sizeof(int));
  const exhaustive_result found = exhaustive_search(work, &request, subsets);
  put_field(result, "windows", Rf_ScalarInteger(found.windows));
  put_field(result, "tests", Rf_ScalarReal(found.tests));
  close_cells(&request, NULL);
  if (request.raw) {
    const estimate_plan plan = read_estimate_plan(arguments, &request);
    const selection_rule rule = read_selection(work, arguments, request.variables);
    const model_search *models = plain_models(work, &request);
    const model_estimate estimates = estimate_selected(models, &rule, &plan);
    put_field(result, "model", write_model(models, &estimates));
  }
  mark_missing(result);
  UNPROTECT(1);
  return result;
}

/* Each target's regression on the edges that another method found. */
SEXP call_weights(job *work, SEXP arguments) {
  const search_request request = read_candidates(work, arguments);
  const model_search *models = plain_models(work, &request);
  hold_edges(models, read_edges(work, arguments, "edges", request.variables));
  const model_estimate estimates = estimate_models(models, &(estimate_plan){0});
  return write_model(models, &estimates);
}
