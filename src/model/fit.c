#include "fit.h"

#include <math.h>
#include <string.h>

#include "checks/delays.h"
#include "citest/poisson.h"
#include "design/collinear.h"
#include "linalg/distributions.h"
#include "search/evidence.h"
#include "search/links.h"
#include "search/parents.h"
#include "search/screen.h"

/* The chance that unrelated series get a long delay searched. It is no edge yet. */
static const double DELAY_LEVEL = 0.02;

/* The lags beyond the short ones at which some residual follows another. */
static void propose_delays(const model_search *self, int reach, fit_result *out) {
  job *work = self->work;
  const timeline *line = &self->prepared->line;
  const int variables = self->request->variables;
  reach = smaller(reach, MAX_DELAY);
  bool *is_included = NEW(work, bool, reach + 1);
  for (int lag = self->request->tau + 1; lag <= reach; lag++) is_included[lag] = true;
  for (int j = 0; j < variables; j++) {
    const target_model *model = &self->model[j];
    const double unit = model->is_exact ? 0 : sqrt(model->rows / model->squares);
    for (int at = 0; at < line->length; at++)
      self->responses[j][at] = unit * model->residual[at] * sqrt(model->weight[at]);
  }
  const delay_peak *peak = screen_delays(
      work, &(delay_request){
                .series = {.column = (const double *const *)self->responses, .count = variables},
                .rows = line->length,
                .targets = variables,
                .reach = reach,
                .is_included = is_included});
  const double least = normal_score_at(log(DELAY_LEVEL / variables / variables / reach));
  double *score = NEW(work, double, reach + 1);
  for (int to = 0; to < variables; to++)
    for (int from = 0; from < variables; from++, peak++)
      if (from != to)
        score[peak->lag] = fmax(
            score[peak->lag], peak->correlation * line->length *
                                  sqrt(line->rows / self->model[to].rows / self->model[from].rows));
  leader best[MAX_LONG_DELAYS] = {{0}};
  for (int lag = 1; lag <= reach; lag++)
    keep_leader(best, MAX_LONG_DELAYS, (leader){.size = score[lag] - least, .index = lag});
  for (; out->n_delays < MAX_LONG_DELAYS && best[out->n_delays].size > 0; out->n_delays++)
    out->delay[out->n_delays] = best[out->n_delays].index;
}

static void flag_collinear(job *work, const search_request *request, const series *data) {
  series present = *data;
  present.column = memcpy(NEW(work, series_column, data->n_columns), data->column,
                          data->n_columns * sizeof(series_column));
  for (int j = 0; j < present.n_columns; j++) present.column[j].reach = 0;
  find_collinear(work, moments_new(work, &present), request->collinear);
}

/* A category has no line to follow, so the kernel test finds its parents. */
static const test_search *apply_other_tests(const model_search *self,
                                            const coincidence_table *counted) {
  const search_request *request = self->request;
  const bool is_default = request->test->is_linear;
  bool *is_due = NEW(self->work, bool, request->variables), has_any = false;
  for (int j = 0; j < request->variables; j++)
    has_any |= is_due[j] =
        (counted || !is_default || self->source[j].is_category) && is_target(request, j);
  if (!has_any) return NULL;
  const ci_test *test = counted ? &poisson_test : is_default ? find_test("hsic") : request->test;
  for (int j = 0; !is_default && has_same_step(request) && j < request->variables; j++)
    for (int i = 0; i < request->variables; i++)
      request->p_value[result_index(request, j, i)] = NAN;
  const test_search *by_test = test_search_new(self->work, request, test, self, counted);
  search_by_test(by_test, is_due, is_default && !counted);
  return by_test;
}

model_search *plain_models(job *work, const search_request *request) {
  return search_new(work, request,
                    prepare_series(work, request->raw, request->tau, &(preparation){0}), false);
}

static void hold_edge(const model_search *self, int target, int candidate) {
  target_model *model = &self->model[target];
  const shape line = {.kind = AS_LINE,
                      .source = candidate % self->request->variables,
                      .layer = candidate / self->request->variables};
  for (const member *next = model->member; next < model->member + model->n_members; next++)
    if (next->what.source == line.source && next->what.layer == line.layer &&
        next->what.kind < AS_CURVE)
      return;
  hold_member(self, model, line);
}

void hold_edges(const model_search *self, edge_list edges) {
  for (int e = 0; e < edges.count; e++)
    hold_edge(self, edges.to[e],
              candidate_at(self->request, (node){.column = edges.from[e], .lag = edges.lag[e]}));
}

/* A forbidden source has served as a condition, and has no weight. An open link is in no equation,
 * and a same-step member must be an edge. */
static void adopt_edges(const model_search *self, cell_list edges) {
  const search_request *request = self->request;
  const int variables = request->variables, candidates = candidate_count(request);
  for (int j = 0; j < variables; j++) {
    target_model *model = &self->model[j];
    for (int i = model->n_members - 1; i >= 0; i--) {
      const shape what = model->member[i].what;
      if (rule_for(request, j, what.layer * variables + what.source) == FORBIDDEN ||
          (lag_of(self, what) == 0 && what.kind == AS_LINE))
        drop_member(model, i);
    }
  }
  for (const adjusted_cell *edge = edges.entry; edge < edges.entry + edges.count; edge++) {
    const int to = (int)(edge->cell / candidates), candidate = (int)(edge->cell % candidates),
              from = candidate % variables;
    if (request->lags[candidate / variables] == 0 &&
        !acts_within_step(request, self->place, from, to))
      continue;
    hold_edge(self, to, candidate);
    const shape_kind kind = self->best_kind[edge->cell];
    self->model[to].is_curved |=
        request->test->sees_curves || (from != to && (kind == AS_CURVE || kind == AS_PRODUCT));
  }
}

static void hold_all(const model_search *self) {
  const search_request *request = self->request;
  const int variables = request->variables;
  for (int j = 0; j < variables; j++) {
    self->model[j].n_members = 0;
    self->model[j].is_curved = false;
    for (int c = 0; c < candidate_count(request); c++)
      if (rule_for(request, j, c) != FORBIDDEN &&
          (request->lags[c / variables] > 0 ||
           acts_within_step(request, self->place, c % variables, j)))
        hold_member(self, &self->model[j],
                    (shape){.kind = AS_LINE, .source = c % variables, .layer = c / variables});
  }
}

model_estimate estimate_selected(const model_search *self, const selection_rule *rule,
                                 const estimate_plan *plan) {
  const search_request *request = self->request;
  const candidate_table tests = table_of(request);
  if (plan->keeps_all)
    hold_all(self);
  else
    adopt_edges(self, select_cells(self->work, &tests, rule));
  if (!self->has_own_lag) {
    fit_backgrounds(self);
    measure_candidates(self, false);
  }
  for (size_t cell = 0; request->rules && cell < result_index(request, request->variables, 0);
       cell++)
    if (request->rules[cell] == FORBIDDEN) request->estimate[cell] = request->std_error[cell] = 0;
  return estimate_models(self, plan);
}

fit_result fit_stepwise(job *work, const search_request *request, const fit_plan *plan) {
  const prepared_series *prepared = prepare_series(work, request->raw, request->tau, &plan->clock);
  model_search *search = search_new(work, request, prepared, true);
  fit_result out = {.search = search};
  bool *has_link = NEW(work, bool, request->variables);
  for (int j = 0; j < request->variables; j++) has_link[j] = plan->estimates.family[j] > NORMAL;
  search->has_link = has_link;

  fit_backgrounds(search);
  if (plan->reach > request->tau) propose_delays(search, plan->reach, &out);
  if (out.n_delays > 0) return out;

  const bool may_count = request->test->is_linear && !plan->learns_order && plan->drivers != 0 &&
                         most_drivers(request->variables) > 0;
  const coincidence_table *counted =
      may_count ? find_coincidences(work, prepared->data, prepared->is_net) : NULL;
  if (counted) {
    screen_sources(search, NULL, (screened_kinds){0});
  } else {
    search_parents(search);
    out.drivers = seek_drivers(search, plan->drivers);
    weigh_evidence(search);
  }
  if (plan->learns_order) return (fit_result){.learned_place = learn_order(search)};

  const test_search *by_test = apply_other_tests(search, counted);
  /* Those tests need no course of the drive, but the weights and the user do. */
  out.is_counted = counted && counted->has_drive;
  if (counted) out.drivers = attach_drivers(search, larger(plan->drivers, out.is_counted), NULL);
  join_link_ends(request, search->place, request->test->is_linear);
  flag_collinear(work, request, prepared->data);
  close_cells(request, search->place);
  for (int i = 0; i < plan->n_sums; i++)
    test_net_of_sum(work, request, plan->sums[i].member, plan->sums[i].count);
  out.conditions = list_conditions(work, search, by_test);
  /* A hidden driver is a rival reading of the same signs. */
  if (request->test->is_linear && !out.drivers && !counted && plan->estimates.shrinks &&
      prepared->allowed.memory && isnan(plan->selection.threshold))
    out.sensors = test_through_sensors(search, plan->is_noisy);
  out.estimates = estimate_selected(search, &plan->selection, &plan->estimates);
  if (out.sensors.count > 0) {
    const candidate_table tests = table_of(request);
    estimate_through_sensors(search, &out.sensors, select_cells(work, &tests, &plan->selection));
  }
  return out;
}
