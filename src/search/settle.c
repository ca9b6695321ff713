#include "settle.h"

/* A candidate is calibrated where it could pass at this rate, if its target had a few more edges.
 */
static const double CALIBRATED_RATE = 0.25, SPARE_EDGES = 4, LARGEST_CALIBRATED = 0.05;

enum { MAX_EXPULSIONS = 3 };

typedef struct {
  const search *owner;
  same_step_offers which;
  pair_search pairs;
  double bound;  /* of the pruning, as a p-value */
  double bar[2]; /* the same as a strength: for a lagged member, and a same-step one */
} settling;

static double weight_of(const search *self, int candidate) {
  return self->task.nodes[candidate].lag == 0 ? 1 / SAME_STEP_ODDS : 1;
}

/* A pair is tested once within a step: with the later variable as the target. */
static bool is_tested(const search *self, int target, int candidate) {
  const node at = self->task.nodes[candidate];
  return at.lag > 0 || self->place[at.column] < self->place[target];
}

static int first_tested(const settling *plan) {
  const search_request *request = plan->owner->request;
  return plan->which == HELD_SAME_STEP && has_same_step(request) ? request->variables : 0;
}

/* Leaves the members' evidence in `known`. With `expels`, those that fail then leave together,
 * since each test is a pass over the data. Returns whether any did. */
static bool test_members(const settling *plan, search_worker *own, bool expels) {
  const search *self = plan->owner;
  boundary *set = &own->set;
  const int count = set->given.n_members, candidates = candidate_count(self->request);
  for (int i = 0; i < count && !job_stopped(self->work); i++)
    if (set->members[i] >= first_tested(plan) && set->members[i] < candidates)
      own->known[set->members[i]] = self->test->test(set->worker, set->members[i]);
  for (int i = count - 1; expels && i >= 0; i--) {
    const double bar = set->offers[set->members[i]].bar;
    if (bar != FIXED_MEMBER && !(own->known[set->members[i]].strength >= bar))
      remove_member(set, i);
  }
  if (set->given.n_members < count) apply_condition(set);
  return set->given.n_members < count;
}

static void test_all(const settling *plan, search_worker *own) {
  const search *self = plan->owner;
  const search_request *request = self->request;
  const boundary *set = &own->set;
  const ci_test *test = self->test;
  const int target = set->given.target.column, candidates = candidate_count(request);
  const double could_pass =
      fmin(LARGEST_CALIBRATED, CALIBRATED_RATE * (set->given.n_members + SPARE_EDGES) / candidates);
  test_blocks(&plan->pairs, own, could_pass * (request->n_lags - has_same_step(request)));
  for (int c = first_tested(plan); c < candidates; c++) {
    const size_t at = result_index(request, target, c);
    const bool is_member = set->offers[c].is_member;
    evidence found = is_member                    ? own->known[c]
                     : is_tested(self, target, c) ? screen_with(test, set->worker, c, 0)
                                                  : UNTESTABLE;
    record(request, test, target, c, found);
    const bool is_calibrated =
        !is_member && test->screen &&
        request->p_value[at] <= (is_source(self, target, c) ? could_pass : LARGEST_CALIBRATED);
    if (is_calibrated) record(request, test, target, c, found = test->test(set->worker, c));
    if (request->std_error)
      request->std_error[at] = found.inflation > 0 ? sqrt(found.inflation) : 1;
    if ((is_calibrated || !test->screen) && job_stopped(self->work)) return;
  }
}

static void finish_target(const settling *plan, search_worker *own, bool may_grow) {
  const search *self = plan->owner;
  boundary *set = &own->set;
  /* A search that was calibrated throughout has just shrunk its set. */
  if (!may_grow || !set->is_calibrated) shrink(set);
  set->is_calibrated = true;
  for (int round = 0; round < MAX_EXPULSIONS && admit_blocks(&plan->pairs, own) > 0; round++)
    shrink(set);
  for (int round = 0; test_members(plan, own, round < MAX_EXPULSIONS); round++)
    if (may_grow)
      grow_and_shrink(set);
    else
      shrink(set);
  test_all(plan, own);
  target_model *model = &self->model[set->given.target.column];
  set->is_full = model->is_full;
  save_model(self, own, model);
}

static void calibrate_task(void *context, int target, int worker) {
  const settling *plan = context;
  const search *self = plan->owner;
  finish_target(plan, load_model(self, worker, target, &self->model[target], plan->which), true);
}

static void prune_task(void *context, int target, int worker) {
  const settling *plan = context;
  const search *self = plan->owner;
  const target_model *model = &self->model[target];
  bool has_weak = false;
  for (int i = 0; i < model->n_members; i++)
    has_weak |= model->members[i] >= first_tested(plan) &&
                is_source(self, target, model->members[i]) &&
                self->request->p_value[result_index(self->request, target, model->members[i])] >
                    plan->bound * weight_of(self, model->members[i]);
  if (!has_weak) return;
  search_worker *own = load_model(self, worker, target, model, plan->which);
  for (int i = 0; i < own->set.given.n_members; i++) {
    offer *held = &own->set.offers[own->set.members[i]];
    if (held->bar != FIXED_MEMBER && is_source(self, target, held->candidate))
      held->bar = fmax(held->bar, plan->bar[self->task.nodes[held->candidate].lag == 0]);
  }
  finish_target(plan, own, false);
}

/* The largest p-value that passes Benjamini and Hochberg's rule among the cross candidates. */
static double passing_bound(const search *self) {
  const search_request *request = self->request;
  for (double bound = MODEL_DISCOVERY_RATE;;) {
    double family = 0, passing = 0;
    for (int i = 0; i < self->n_active; i++) {
      const int target = self->active[i];
      const double *p = request->p_value + result_index(request, target, 0);
      for (int c = 0; c < candidate_count(request); c++) {
        const bool counts = !isnan(p[c]) && self->task.nodes[c].column != target;
        family += counts * weight_of(self, c);
        passing += counts && p[c] <= bound * weight_of(self, c);
      }
    }
    const double next = MODEL_DISCOVERY_RATE * fmax(passing, 1) / fmax(family, 1);
    if (next >= bound) return bound;
    bound = next;
  }
}

void settle_search(const pair_search *pairs, same_step_offers which) {
  const search *self = pairs->owner;
  settling plan = {.owner = self, .which = which, .pairs = *pairs};
  for_targets(self, "Tests", 2, calibrate_task, &plan);
  if (!self->test->strength_at || !self->prepared) return;
  plan.bound = passing_bound(self);
  plan.bar[0] = self->test->strength_at(plan.bound);
  plan.bar[1] = self->test->strength_at(plan.bound / SAME_STEP_ODDS);
  price_blocks(&plan.pairs, plan.bar[0]);
  if (plan.bar[0] > self->bars.cross) for_targets(self, "Pruning", 1, prune_task, &plan);
  join_shapes(pairs);
}
