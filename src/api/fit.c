#include <string.h>

#include "calls.h"
#include "model/fit.h"
#include "results.h"
#include "search/exhaustive.h"

static fit_plan read_plan(job *work, SEXP arguments, const table *raw, SEXP result) {
  fit_plan plan = {.clock = read_preparation(work, arguments),
                   .drivers = get_int(arguments, "drivers"),
                   .is_quick = has_field(arguments, "quick")};
  plan.is_pooled = plan.is_quick && has_field(get_list(arguments, "series"), "group");
  const int groupings = plan.clock.seasons.count + 1;
  plan.clock.is_absorbed = put_flags(result, "absorbed", groupings);
  if (!has_field(arguments, "earlier")) return plan;
  SEXP earlier = get_list(arguments, "earlier"), terms = get_list(earlier, "terms");
  plan.clock.is_decided = true;
  plan.clock.span = get_real(earlier, "span");
  memcpy(plan.clock.is_absorbed, get_flags(earlier, "absorbed", groupings),
         groupings * sizeof(int));
  plan.n_terms = get_length(terms, "kind");
  plan.terms = read_terms_table(work, terms, raw->variables + raw->covariates);
  plan.term_target = get_positions(work, terms, "target", plan.n_terms, raw->variables);
  return plan;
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

static SEXP members_table(const search *found, const target_model *model) {
  const int variables = found->request->variables, candidates = candidate_count(found->request);
  int count = 0;
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < model[j].n_members; i++) count += model[j].members[i] < candidates;
  SEXP result = PROTECT(NAMED_LIST("to", "variable", "lag"));
  int *to = put_ints(result, "to", count), *variable = put_ints(result, "variable", count),
      *lag = put_ints(result, "lag", count);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < model[j].n_members; i++) {
      if (model[j].members[i] >= candidates) continue;
      const node at = found->task.nodes[model[j].members[i]];
      *to++ = j + 1;
      *variable++ = at.column + 1;
      *lag++ = at.lag;
    }
  UNPROTECT(1);
  return result;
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

/* Without `family`, the estimates are least squares on lines. Otherwise the targets of a test that
 * sees more than lines may follow curves. */
static estimate_plan read_estimate_plan(job *work, SEXP arguments, const search_request *request,
                                        const ci_test *test, const int *targets, int count) {
  if (!has_field(arguments, "family")) return (estimate_plan){0};
  bool *is_curved = NEW(work, bool, request->variables);
  for (int i = 0; test->sees_curves && i < count; i++) is_curved[targets[i]] = true;
  return (estimate_plan){.is_curved = is_curved,
                         .family = get_ints(arguments, "family", request->variables),
                         .is_symbolic = test->stratifies};
}

/* The same-step edges stay as they are, so that one order serves both readings. */
static SEXP estimate_with_drivers(job *work, const search_request *request, const fit_result *fit) {
  const int variables = request->variables;
  search_request apart = *request;
  apart.estimate = NEW(work, double, result_index(request, variables, 0));
  apart.std_error = NEW(work, double, result_index(request, variables, 0));
  for (size_t cell = 0; cell < result_index(request, variables, 0); cell++)
    apart.std_error[cell] = 1;
  const estimate_plan plan = {.shrinks = true, .place = fit->found->place};
  const target_model *model = show_drawn_drivers(work, fit);
  const model_estimate found = estimate_models(work, &apart, fit->prepared, model, &plan);
  return write_model(&apart, fit->prepared->data, model, &found);
}

SEXP call_stepwise(job *work, SEXP arguments) {
  SEXP result =
      PROTECT(NAMED_LIST(SEARCH_FIELDS, "absorbed", "panel", "counted", "place", "links", "members",
                         "linked", "with_drivers", "rival", "drivers", "weights", "glitches",
                         "follows_spread", "weighs_trials", "test", "tested", "screened_rows"));
  const search_request request = read_request(work, arguments, result);
  const fit_plan plan =
      request.raw ? read_plan(work, arguments, request.raw, result) : (fit_plan){0};
  const fit_result fit = fit_stepwise(work, &request, &plan);
  const int *place = fit.found->place;
  put_field(result, "test", Rf_mkString(fit.found->test->name));
  put_field(result, "links", links_table(fit.links));
  put_field(result, "members", members_table(fit.found, fit.found->model));
  put_field(result, "linked", members_table(fit.found, fit.linked));
  if (fit.structure.with_drivers)
    put_field(result, "with_drivers", members_table(fit.found, fit.structure.with_drivers));
  memcpy(put_ints(result, "place", request.variables), place, request.variables * sizeof(int));
  SEXP edges = select_edges(work, &request, place, arguments, result);
  if (request.raw) {
    estimate_plan last = read_estimate_plan(work, arguments, &request, fit.found->test,
                                            fit.found->active, fit.found->n_active);
    last.shrinks = last.family != NULL;
    last.place = place;
    put_field(result, "model",
              estimate_with_edges(work, &request, fit.prepared, fit.found->model, &last, edges));
    if (last.shrinks && fit.structure.with_drivers)
      put_field(result, "rival", estimate_with_drivers(work, &request, &fit));
    const row_weights *rows = &fit.prepared->data->rows;
    if (rows->weight) put_copy(result, "weights", rows->weight, request.raw->rows);
    int *glitch = rows->n_glitches > 0 ? put_ints(result, "glitches", rows->n_glitches) : NULL;
    for (int i = 0; i < rows->n_glitches; i++) glitch[i] = rows->glitch[i] + 1;
    put_field(result, "follows_spread", Rf_ScalarLogical(rows->follows_spread));
    put_field(result, "weighs_trials",
              Rf_ScalarLogical(fit.prepared->data->raw.chance != request.raw->chance));
    put_field(result, "counted", Rf_ScalarLogical(fit.is_counted));
    put_field(result, "panel", Rf_ScalarLogical(fit.prepared->data->is_panel));
  }
  put_field(result, "screened_rows", Rf_ScalarInteger(fit.screened_rows));
  int *tested = put_ints(result, "tested", fit.found->n_active);
  for (int i = 0; i < fit.found->n_active; i++) tested[i] = fit.found->active[i] + 1;
  if (fit.structure.drivers) put_field(result, "drivers", describe_drivers(fit.structure.drivers));
  UNPROTECT(1);
  return result;
}

static SEXP estimate_plainly(job *work, const search_request *request, const estimate_plan *plan,
                             SEXP edges) {
  series *data = series_new(work, request->raw, request->tau);
  const prepared_series plain = {data, {.data = data}, .known = moments_new(work, data)};
  return estimate_with_edges(work, request, &plain, NULL, plan, edges);
}

SEXP call_exhaustive(job *work, SEXP arguments) {
  SEXP result = PROTECT(NAMED_LIST(SEARCH_FIELDS, "subsets", "windows", "tests"));
  const search_request request = read_request(work, arguments, result);
  const size_t size = result_index(&request, request.variables, 0);
  int *subsets = memset(put_ints(result, "subsets", (R_xlen_t)size), 0, size * sizeof(int));
  const exhaustive_result found = exhaustive_search(work, &request, subsets);
  put_field(result, "windows", Rf_ScalarInteger(found.windows));
  put_field(result, "tests", Rf_ScalarReal(found.tests));
  SEXP edges = select_edges(work, &request, NULL, arguments, result);
  if (request.raw) {
    const estimate_plan plan = read_estimate_plan(work, arguments, &request, request.test,
                                                  request.targets, request.n_targets);
    put_field(result, "model", estimate_plainly(work, &request, &plan, edges));
  }
  UNPROTECT(1);
  return result;
}

/* Each target's regression on the edges that another method found. */
SEXP call_weights(job *work, SEXP arguments) {
  const table raw = read_table(work, arguments);
  const search_request request = read_candidates(arguments, &raw);
  return estimate_plainly(work, &request, &(estimate_plan){0}, get_list(arguments, "edges"));
}
