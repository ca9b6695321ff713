#include "by_test.h"

#include <math.h>
#include <string.h>

#include "equation.h"

#include "linalg/distributions.h"

/* A chance member costs such a test more than it does a line, so its level is lower. */
static const double COSTLY_SHARE = 0.5, OWN_LEVEL = 0.05, STRICT_LEVEL = 0.01;
/* A candidate is calibrated where it could pass at this rate, if its target had a few more edges.
 */
static const double CALIBRATED_RATE = 0.25, SPARE_EDGES = 4, LARGEST_CALIBRATED = 0.05;

/* An autocorrelation. */
static const double SLOW_SOURCE = 0.85;

enum { INTERCEPT_CONTROL, BACKGROUND_CONTROL, DRIVEN_CONTROL, CONTROLS };

typedef struct test_worker {
  boundary set;
  control controls[CONTROLS];
  double **vector; /* by rows: the weights, then the controls after the first */
} test_worker;

static double bar_at(const test_search *self, const ci_test *test, double level) {
  return test->strength_at ? test->strength_at(level) : self->request->threshold;
}

static candidate_list *lists_new(job *work, int count, int room) {
  candidate_list *lists = NEW(work, candidate_list, count);
  int *all = NEW(work, int, (size_t)count *room);
  for (int j = 0; j < count; j++) lists[j].candidate = all + (size_t)j * room;
  return lists;
}

test_search *test_search_new(job *work, const search_request *request, const ci_test *test,
                             const model_search *linear, const coincidence_table *counted) {
  test_search *self = NEW(work, test_search, 1);
  const shape_prior prior = linear ? linear->prior : shape_prior_new(work, request, NULL);
  const double level = prior.level * (test->is_costly ? COSTLY_SHARE : 1);
  const int candidates = candidate_count(request);
  *self = (test_search){.work = work,
                        .request = request,
                        .linear = linear,
                        .task = {.work = work,
                                 .data = linear ? linear->prepared->data : NULL,
                                 .max_controls = CONTROLS,
                                 .coincidences = counted,
                                 .is_net = linear && linear->prepared->is_net,
                                 .setting = request->setting},
                        .place = linear ? linear->place : request->rank,
                        .bar = NEW(work, double, request->n_lags)};
  self->task.nodes = list_nodes(work, request, request->lags, request->n_lags, &self->task.n_nodes);
  /* One above the candidates means that a set is never full. */
  self->task.max_members = covariate_count(request) + 1 +
                           (linear ? smaller(linear->most_members, candidates) : candidates);
  for (int layer = 0; layer < request->n_lags; layer++)
    self->bar[layer] = bar_at(self, test, level * prior.layer[layer]);
  self->own_bar = bar_at(self, test,
                         (test->stratifies ? level : OWN_LEVEL) /
                             larger(request->n_lags - has_same_step(request), 1));
  self->strict_bar = bar_at(self, test, STRICT_LEVEL / candidates / request->variables);
  self->members = lists_new(work, request->variables, self->task.max_members);
  self->blanket = lists_new(work, request->variables, self->task.max_members);
  void **tests = start_workers(test, &self->task);
  self->workers = NEW(work, test_worker, work->threads);
  for (int i = 0; i < work->threads; i++) {
    self->workers[i].set =
        boundary_new(work, test, tests[i], self->task.n_nodes, self->task.max_members);
    if (linear) self->workers[i].vector = series_vectors(work, self->task.data, CONTROLS);
  }
  return self;
}

static double bar_for(const test_search *self, int target, int candidate) {
  const search_request *request = self->request;
  if (candidate >= candidate_count(request) || is_fixed(request, target, candidate))
    return FIXED_MEMBER;
  const node at = self->task.nodes[candidate];
  if (at.lag == 0 &&
      !(self->is_ordered ? self->place[at.column] < self->place[target]
                         : acts_within_step(request, self->place, at.column, target)))
    return NOT_OFFERED;
  if (!self->linear) return self->bar[0];
  /* Without its own past, any source that shares shocks with the target would stand in for it. */
  if (at.column == target)
    return at.lag == self->linear->source[target].first_lag ? FIXED_MEMBER : self->own_bar;
  return is_gappy(self->task.data, at.column) ? self->strict_bar
                                              : self->bar[candidate / request->variables];
}

static bool is_covariate_part(const recipe *how) {
  return how->part == COVARIATE_PART && how->prior.block == FLAT_BLOCK;
}

/* The background is the net target, less its residual and all that the test conditions on by
 * itself. */
static void fill_controls(const test_search *self, int worker, int target) {
  const model_search *linear = self->linear;
  const timeline *line = &linear->prepared->line;
  const source_columns *source = &linear->source[target];
  test_worker *mine = &self->workers[worker];
  condition *given = &mine->set.given;
  gather_rows(line, linear->model[target].weight, mine->vector[0]);
  equation_worker *own = start_equation(linear->workers, worker, target, false);
  mine->controls[0] = intercept_control(self->task.data);
  *given = (condition){.depth = self->request->tau, .controls = mine->controls, .n_controls = 1};
  if (own->model->has_spread || own->model->n_spells > 0 || linear->prepared->trust[target] ||
      linear->weighs_trials || self->request->raw->chance)
    given->weight = mine->vector[0];
  if (has_blocks(&own->fit) || linear->drivers || source->first_lag > self->request->tau) {
    double *sum = own->vector[0],
           *rest = memcpy(own->vector[1], source->net, line->length * sizeof(double));
    add_scaled(own->model->residual, -1, line->length, rest);
    if (source->first_lag <= self->request->tau)
      add_scaled(source->net - source->first_lag, -own->model->own_weight, line->length, rest);
    sum_members(own, sum);
    add_scaled(sum, -1, line->length, rest);
    sum_background(own, is_covariate_part, sum);
    add_scaled(sum, -1, line->length, rest);
    for (int at = 0; at < line->length; at++) rest[at] *= own->model->weight[at] > 0;
    gather_rows(line, rest, mine->vector[BACKGROUND_CONTROL]);
    mine->controls[given->n_controls++] =
        (control){.view = mine->vector[BACKGROUND_CONTROL], .is_driven = false};
    given->weight = mine->vector[0];
  }
  if (!linear->drivers) return;
  gather_rows(line, linear->drivers->driven[target], mine->vector[DRIVEN_CONTROL]);
  mine->controls[given->n_controls++] =
      (control){.view = mine->vector[DRIVEN_CONTROL], .is_driven = true};
}

static boundary *list_offers(const test_search *self, int worker, int target) {
  boundary *set = &self->workers[worker].set;
  set->given.target = (node){.column = target, .lag = 0};
  set->n_offers = self->task.n_nodes;
  for (int c = 0; c < set->n_offers; c++) {
    const int column = self->task.nodes[c].column;
    set->offers[c] = (offer){.rank = column != target && column < self->request->variables
                                         ? self->request->rank[column]
                                         : -1,
                             .bar = bar_for(self, target, c)};
  }
  clear_members(set);
  return set;
}

static void start_from_lines(const test_search *self, boundary *set, int target) {
  const target_model *model = &self->linear->model[target];
  for (const member *next = model->member; next < model->member + model->n_members; next++) {
    const int first = next->what.layer * self->request->variables;
    add_member(set, first + next->what.source);
    if (next->what.kind == AS_PRODUCT) add_member(set, first + next->what.which);
  }
}

/* The test takes the background as known. So it loses what the mixed model's test lost by it, and
 * for a slow source that one must agree. The background also holds the own past, which that test
 * alone can show. */
static void heed_model(const test_search *self, int target, int candidate, double model_p) {
  const node at = self->task.nodes[candidate];
  double *p = &self->request->p_value[result_index(self->request, target, candidate)];
  const double *covariance = self->linear->source[at.column].autocovariance,
               lost = self->linear->discount[(size_t)target * self->request->variables + at.column];
  if (at.lag == 0 || isnan(*p)) return;
  if (at.column == target)
    *p = self->linear->model[target].used > 1 + 1e-6 ? fmin(*p, model_p) : *p;
  else if (covariance[1] > SLOW_SOURCE * covariance[0] &&
           has_background(self->linear->prepared->allowed))
    *p = fmax(*p, model_p);
  else if (lost > 0 && *p > 0)
    *p = normal_two_sided(sqrt(fmax(pow(normal_score_at(log(*p)), 2) - lost, 0)));
}

static void record_test(const test_search *self, const boundary *set, int candidate,
                        bool as_scores) {
  const search_request *request = self->request;
  const int target = set->given.target.column;
  const size_t cell = result_index(request, target, candidate);
  const double could_pass =
      fmin(LARGEST_CALIBRATED,
           CALIBRATED_RATE * (set->given.n_members + SPARE_EDGES) / candidate_count(request));
  evidence found = set->offers[candidate].is_member
                       ? set->test->test(set->worker, candidate)
                       : screen_with(set->test, set->worker, candidate, 0);
  if (!set->offers[candidate].is_member && set->test->screen &&
      set->test->p_value(found.strength) <=
          (self->task.nodes[candidate].column == target ? LARGEST_CALIBRATED : could_pass))
    found = set->test->test(set->worker, candidate);
  const double model_p = request->p_value[cell];
  record(request, set->test, target, candidate, found);
  if (self->linear && !set->test->stratifies) heed_model(self, target, candidate, model_p);
  if (as_scores)
    request->statistic[cell] = normal_score_at(fmax(log(request->p_value[cell]), -found.strength));
}

static void join_lags(const test_search *self, int target) {
  const search_request *request = self->request;
  for (int source = 0; source < request->variables; source++) {
    double least = NAN;
    for (int layer = has_same_step(request); source != target && layer < request->n_lags; layer++)
      if (rule_for(request, target, layer * request->variables + source) != FORBIDDEN)
        least = fmin(least, request->p_value[cell_of(self->linear, target, source, layer)] /
                                self->linear->prior.layer[layer]);
    request->pair_p[(size_t)target * request->variables + source] = least > 1 ? 1 : least;
  }
}

static void keep_members(const test_search *self, const boundary *set, candidate_list *to) {
  to->count = 0;
  for (const int *next = set->members; next < set->members + set->given.n_members; next++)
    if (*next < candidate_count(self->request)) to->candidate[to->count++] = *next;
}

/* Curves and products stay with their sources, since the residual no longer shows them. */
static void replace_members(const test_search *self, const boundary *set, int target) {
  target_model *model = &self->linear->model[target];
  for (int i = model->n_members - 1; i >= 0; i--) {
    const shape what = model->member[i].what;
    const offer *layer = set->offers + (size_t)what.layer * self->request->variables;
    if (what.kind < AS_CURVE || !layer[what.source].is_member ||
        (what.kind == AS_PRODUCT && !layer[what.which].is_member))
      drop_member(model, i);
  }
  for (const int *next = set->members; next < set->members + set->given.n_members; next++)
    if (*next < candidate_count(self->request))
      hold_member(self->linear, model,
                  (shape){.kind = AS_LINE,
                          .source = self->task.nodes[*next].column,
                          .layer = *next / self->request->variables});
  model->is_curved = set->test->sees_curves;
  model->is_full = set->is_full;
}

/* With the other present values on offer, the set grows to a Markov blanket. */
static void test_open_pairs(const test_search *self, boundary *set, int target, bool as_scores) {
  const search_request *request = self->request;
  bool has_any = false;
  for (int i = 0; i < request->variables && !self->is_ordered; i++) {
    if (!is_open_pair(request, i, target)) continue;
    set->offers[i].bar = self->bar[0];
    has_any = true;
  }
  if (has_any) grow_and_shrink(set);
  for (int i = 0; has_any && i < request->variables && !job_stopped(self->work); i++)
    if (is_open_pair(request, i, target)) record_test(self, set, i, as_scores);
  keep_members(self, set, &self->blanket[target]);
}

typedef struct {
  const test_search *owner;
  const bool *is_due;
  bool as_scores;
} testing;

static void test_task(void *context, int target, int worker) {
  const testing *plan = context;
  const test_search *self = plan->owner;
  if (plan->is_due && !plan->is_due[target]) return;
  if (self->linear) fill_controls(self, worker, target);
  boundary *set = list_offers(self, worker, target);
  if (self->linear && !set->test->stratifies) start_from_lines(self, set, target);
  apply_condition(set);
  grow_and_shrink(set);
  for (int c = 0; c < candidate_count(self->request) && !job_stopped(self->work); c++)
    if (set->offers[c].bar != NOT_OFFERED) record_test(self, set, c, plan->as_scores);
  keep_members(self, set, &self->members[target]);
  if (self->linear) {
    join_lags(self, target);
    replace_members(self, set, target);
  }
  test_open_pairs(self, set, target, plan->as_scores);
}

void search_by_test(const test_search *self, const bool *is_due, bool as_scores) {
  const double rows = self->linear ? self->task.data->length : 1;
  job_run(self->work, "Parents", self->request->variables,
          5.0 * self->request->variables * self->task.n_nodes *
              (100 + rows * self->workers[0].set.test->cost),
          test_task, &(testing){.owner = self, .is_due = is_due, .as_scores = as_scores});
}

int count_parents(const test_search *self, int worker, int target, const neighbour_list *near,
                  uint32_t earlier) {
  boundary *set = list_offers(self, worker, target);
  for (int k = 0; k < near->count; k++)
    if (earlier >> k & 1) set->offers[near->variable[k]].bar = self->bar[0];
  apply_condition(set);
  grow_and_shrink(set);
  return set->given.n_members;
}
