#include "parents.h"

#include <math.h>
#include <string.h>

#include "equation.h"
#include "patterns.h"
#include "screen.h"
#include "spread.h"
#include "trial_weights.h"
#include "turbulence.h"

/* A chain of shocks settles one link a round. */
enum { MOST_ROUNDS = 8, PATTERN_ROUNDS = 2, MOST_PATTERN_TURNS = 3, MOST_PASSES = 6 };
/* An early row is missed by so many times the usual square, within so many steps of the last such
 * row. */
static const double GROSS_RATIO = 3;
/* Of a variable's variance. */
static const double NOISELESS_SHARE = 1e-6;
enum { START_STRIDE = 3 };

typedef struct {
  const model_search *owner;
  int round;
  bool *has_grown; /* per target: whether a new shape of a source has joined */
} searching;

/* A run's first rows repeat one value for their deeper lags. In a smooth series that is a gross
 * error, and every series makes it at once. Returns whether more of them are left out now. */
static bool trim_start(const model_search *self, target_model *model) {
  const timeline *line = &self->prepared->line;
  double squares[MAX_MEMORY] = {0}, runs[MAX_MEMORY] = {0}, later = 0, rows = 0;
  if (!remembers_recently(&model->blocks.variances)) return false;
  for (int at = 0; at < line->length; at++) {
    const bool is_early = line->since[at] < self->prepared->memory;
    *(is_early ? &squares[line->since[at]] : &later) +=
        model->weight[at] * pow(model->residual[at], 2);
    *(is_early ? &runs[line->since[at]] : &rows) += model->weight[at] > 0;
  }
  const int before = model->start;
  for (int since = before;
       since < self->prepared->memory && since <= larger(model->start, self->depth) + START_STRIDE;
       since++)
    if (squares[since] * rows > later * (GROSS_RATIO * runs[since] + GROSS_RATIO))
      model->start = since + 1;
  return model->start > before;
}

static void background_task(void *context, int target, int worker) {
  const model_search *self = context;
  /* The first screen needs a residual. */
  const bool is_new = !self->model[target].is_fitted && has_background(self->prepared->allowed);
  for (int pass = 0, passes = 1 + is_new; pass < passes; pass++) {
    equation_worker *own = start_equation(self->workers, worker, target, true);
    const pattern_trial trial = pass == 1 ? offer_sinusoids(own) : (pattern_trial){0};
    if (pass > 0 && !has_blocks(&own->fit) && trial.count == 0) return;
    offer_model(own, false);
    fit_background(own);
    const bool has_new_pattern = judge_patterns(own, &trial);
    save_equation(own);
    if (is_new) find_turbulence(own);
    passes += is_new && pass > 0 && pass < MOST_PASSES &&
              (trim_start(self, own->model) || has_new_pattern);
  }
}

void fit_backgrounds(const model_search *self) {
  for_targets(self, "Backgrounds", NULL, 500, background_task, (void *)self);
}

static bool holds_shape(const target_model *model, shape what) {
  for (int i = 0; i < model->n_members; i++)
    if (same_shape(model->member[i].what, what)) return true;
  return false;
}

/* Without noise, own lags and sinusoids can mimic any cause. Members that need no background win.
 */
static bool explain_exactly(equation_worker *own) {
  target_model *model = own->model;
  if (model->squares > NOISELESS_SHARE * model->rows || !has_blocks(&own->fit)) return false;
  reduce_equation(own, &(block_variances){0});
  grow_and_shrink(&own->set);
  if (!gram_is_exact(own->gram)) return false;
  model->blocks = (block_state){0};
  model->patterns.count = model->start = 0;
  save_equation(own);
  return true;
}

static void parents_task(void *context, int target, int worker) {
  const searching *plan = context;
  const model_search *self = plan->owner;
  plan->has_grown[target] = false;
  for (int turn = 0; turn < MOST_PATTERN_TURNS; turn++) {
    equation_worker *own =
        start_equation(self->workers, worker, target,
                       plan->round == 1 || (plan->round == 0 && self->model[target].used > 1));
    const pattern_trial trial =
        plan->round < PATTERN_ROUNDS ? offer_steps(own) : (pattern_trial){0};
    offer_model(own, true);
    if (plan->round == 0 && explain_exactly(own)) return;
    settle_equation(own);
    const bool has_new_pattern = judge_patterns(own, &trial);
    for (const int *next = own->set.members; next < own->set.members + own->set.given.n_members;
         next++)
      plan->has_grown[target] |=
          *next != own->own_lag && !holds_shape(own->model, own->shape[*next]);
    save_equation(own);
    if (!has_new_pattern) return;
  }
}

/* Whether a variable's shock is computed from the target's. */
static bool leads_back(const model_search *self, int variable, int target, bool *is_seen) {
  if (variable == target) return true;
  if (is_seen[variable]) return false;
  is_seen[variable] = true;
  const target_model *model = &self->model[variable];
  for (int i = 0; i < model->n_members; i++)
    if (model->member[i].what.kind == AS_SHOCK &&
        leads_back(self, model->member[i].what.source, target, is_seen))
      return true;
  return false;
}

/* Every shock must be recoverable from the data. Of a cycle, the weakest reading gives way. */
static void break_shock_cycles(const model_search *self, bool *has_changed) {
  const int variables = self->request->variables;
  bool *is_seen = NEW(self->work, bool, variables);
  for (;;) {
    int weakest = -1;
    double least = INFINITY;
    for (int j = 0; j < variables; j++)
      for (const member *next = self->model[j].member;
           next < self->model[j].member + self->model[j].n_members; next++)
        if (next->what.kind == AS_SHOCK && !(next->gain >= least) &&
            leads_back(self, next->what.source, j, memset(is_seen, 0, variables * sizeof(bool)))) {
          weakest = j;
          least = next->gain;
        }
    if (weakest < 0) return;
    target_model *model = &self->model[weakest];
    model->shuns_shocks = has_changed[weakest] = true;
    for (int i = model->n_members - 1; i >= 0; i--)
      if (model->member[i].what.kind == AS_SHOCK) drop_member(model, i);
  }
}

static bool reads_any_shock(const target_model *model) {
  for (int i = 0; i < model->n_members; i++)
    if (model->member[i].what.kind == AS_SHOCK) return true;
  return false;
}

/* A new member may uncover more. So may a source's new shock. */
static bool mark_due(const model_search *self, const bool *has_grown, bool *is_due) {
  bool has_any = false;
  for (int j = 0; j < self->request->variables; j++) {
    const target_model *model = &self->model[j];
    is_due[j] = has_grown[j];
    for (const member *next = model->member; next < model->member + model->n_members; next++)
      is_due[j] |= has_grown[next->what.source] && reads_any_shock(&self->model[next->what.source]);
    has_any |= is_due[j];
  }
  return has_any;
}

/* Only a pair that would pass Bonferroni's rule teaches, so chance cannot help itself. Returns
 * whether curves and products have become likelier. */
static bool teach_shares(model_search *self) {
  const search_request *request = self->request;
  shape_counts taught = {.layer = NEW(self->work, double, request->n_lags)};
  for (int j = 0; j < request->variables; j++) {
    const target_model *model = &self->model[j];
    for (const member *next = model->member; next < model->member + model->n_members; next++) {
      const shape what = next->what;
      bool is_best =
          what.source != j && lag_of(self, what) > 0 &&
          next->gain > self->prior.bar[what.layer][what.kind] + 2 * log(10.0 * request->variables);
      for (const member *other = model->member; is_best && other < model->member + model->n_members;
           other++)
        is_best = other->what.source != what.source || lag_of(self, other->what) == 0 ||
                  !(other->gain > next->gain);
      taught.kind[what.kind] += is_best;
      taught.layer[what.layer] += is_best;
    }
  }
  self->prior = shape_prior_new(self->work, request, &taught);
  return taught.kind[AS_CURVE] + taught.kind[AS_PRODUCT] > 1;
}

static void run_round(searching *plan, const bool *is_due) {
  const model_search *self = plan->owner;
  screen_sources(self, is_due, (screened_kinds){.others = plan->round > 0});
  memset(plan->has_grown, 0, self->request->variables * sizeof(bool));
  for_targets(self, "Parents", is_due, 2000, parents_task, plan);
  break_shock_cycles(self, plan->has_grown);
  publish_shocks(self);
}

void search_parents(model_search *self) {
  const int variables = self->request->variables;
  searching plan = {.owner = self, .round = 0, .has_grown = NEW(self->work, bool, variables)};
  bool *is_due = NEW(self->work, bool, variables);
  for (; plan.round < MOST_ROUNDS; plan.round++) {
    const bool is_for_all =
        plan.round < PATTERN_ROUNDS || (plan.round == PATTERN_ROUNDS && teach_shares(self));
    if (!is_for_all && !mark_due(self, plan.has_grown, is_due)) break;
    if (plan.round == 1) weigh_trials(self);
    if (plan.round > 0 && plan.round <= PATTERN_ROUNDS)
      fit_spreads(self, is_for_all ? NULL : is_due);
    run_round(&plan, is_for_all ? NULL : is_due);
  }
  teach_shares(self);
}

void resume_parents(const model_search *self) {
  run_round(&(searching){.owner = self,
                         .round = PATTERN_ROUNDS,
                         .has_grown = NEW(self->work, bool, self->request->variables)},
            NULL);
}
