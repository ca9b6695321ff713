#include "fit.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "citest/poisson.h"
#include "design/coincidences.h"
#include "design/weights.h"
#include "latent/factor.h"
#include "search/choice.h"
#include "search/driven.h"
#include "search/nonlinear.h"
#include "search/order.h"
#include "search/products.h"
#include "search/settle.h"
#include "search/shocks.h"
#include "search/stand_ins.h"
#include "search/structure.h"
#include "search/trial_weights.h"

/* A test that was chosen, not asked for, searches every target within this many rows times
 * candidates times targets, which is about 20 seconds on two cores. Its features take 72 bytes a
 * value, so it is not chosen for more values than this. */
static const double CHOSEN_BUDGET = 2e9, CHOSEN_CELLS = 2e7;
typedef struct {
  job *work;
  const search_request *request;
  const fit_plan *plan;
  int drivers; /* whose courses are wanted, or CHOOSE_DRIVERS */
  search *linear;
  nuisance_search *terms;
  fit_result result;
} fitting;

static void start_linear(fitting *self, const preparation *clock) {
  prepared_series *prepared = self->result.prepared = NEW(self->work, prepared_series, 1);
  *prepared = prepare_series(self->work, self->request->raw, self->request->tau, clock);
  self->linear = search_new(self->work, self->request, prepared, &fisher_z_test, NULL);
  self->terms = nuisance_new(self->linear, clock->allowed, !clock->is_decided);
}

static int count_emptied(const series *data) {
  int count = 0;
  for (const series_column *next = data->column; next < data->column + data->raw.variables; next++)
    count += kernels.dot(next->values, next->values, data->length) == 0;
  return count;
}

/* Smooth trials seem to have baselines. Where the equations are exact without them, there are none.
 */
static void drop_needless_baselines(fitting *self) {
  preparation clock = self->plan->clock;
  int *is_absorbed = &clock.is_absorbed[clock.seasons.count];
  const int exact = *is_absorbed ? count_exact(self->terms) : 0;
  /* A variable that is nothing but its baseline is exact either way. */
  if (exact == 0 || exact <= count_emptied(self->result.prepared->data)) return;
  const fitting with_baselines = *self;
  clock.allowed.baselines = false;
  start_linear(self, &clock);
  search_with_terms(self->terms);
  *is_absorbed = count_exact(self->terms) < exact;
  if (*is_absorbed) *self = with_baselines;
}

/* Every test takes its terms from the linear search. */
static void search_lagged_terms(fitting *self) {
  const fit_plan *plan = self->plan;
  for (int i = 0; i < plan->n_terms; i++) {
    target_model *model = &self->linear->model[plan->term_target[i]];
    model->terms[model->n_terms++] = plan->terms[i];
  }
  if (plan->clock.is_decided)
    search_with_known_terms(self->terms, 0);
  else
    search_with_terms(self->terms);
  if (!plan->clock.is_decided) drop_needless_baselines(self);
  if (self->request->if_nonlinear || self->request->test->residual) search_products(self->terms);
  series *data = self->result.prepared->data;
  if (weigh_rows(self->work, data, self->terms->residual, self->request->lags,
                 self->request->n_lags)) {
    search_with_known_terms(self->terms, 0);
    /* A glitch may have hidden a trend, a cycle or a step. */
    if (data->rows.n_glitches > 0 && !plan->clock.is_decided) search_with_terms(self->terms);
  }
  if (weigh_trials(self->terms)) search_with_known_terms(self->terms, 0);
}

/* No other test can then propose a deeper lag. */
static bool needs_deepest_lag(const search *linear) {
  for (int j = 0; j < linear->request->variables; j++) {
    const target_model *model = &linear->model[j];
    for (const int *next = model->members; next < model->members + model->n_members; next++) {
      if (!is_source(linear, j, *next) || linear->task.nodes[*next].lag < linear->request->tau)
        continue;
      const boundary *set = &load_model(linear, 0, j, model, NO_SAME_STEP)->set;
      if (set->test->test(set->worker, *next).strength > linear->bars.strict) return true;
    }
  }
  return false;
}

/* Narrows a search to the targets that its budget covers, those with evidence first. */
static search *chosen_search(fitting *self) {
  const search_request *request = self->request;
  const table *raw = request->raw;
  if (!request->if_nonlinear || (double)raw->rows * raw->variables > CHOSEN_CELLS) return NULL;
  const nonlinear_evidence found = screen_nonlinear(self->linear, self->terms->residual);
  self->result.screened_rows = found.rows;
  if (found.count == 0 || (self->plan->is_pooled && needs_deepest_lag(self->linear))) return NULL;
  search *chosen =
      search_new(self->work, request, self->result.prepared, request->if_nonlinear, self->linear);
  const double affordable = fmax(CHOSEN_BUDGET / ((double)raw->rows * candidate_count(request)), 1);
  if (affordable < request->n_targets) {
    chosen->active = found.targets;
    chosen->n_active = (int)fmin(found.count, affordable);
  }
  return chosen;
}

/* A source with nonlinear effects on several targets looks like a driver to the linear models. So a
 * test that has residuals is asked first whether any driver is left. */
static bool needs_linear_structure(fitting *self, search *other) {
  const series *data = self->result.prepared->data;
  const bool is_partial = other->n_active < self->request->n_targets;
  if (!other->test->residual || is_partial || self->drivers > 0) return true;
  target_model *before = models_new(other, data->raw.variables);
  copy_models(other, before, other->model);
  other->residual = series_vectors(self->work, data, data->raw.variables);
  for (int j = 0; j < data->raw.variables; j++)
    memcpy(other->residual[j], self->terms->residual[j], data->length * sizeof(double));
  search_parents(other, NO_SAME_STEP);
  if (self->drivers == 0) return false;
  const factor_finder finder = factor_finder_new(self->work, data);
  const bool has_factor =
      leading_factor(self->work, &finder, other->residual, 0).loaded >= FEWEST_LOADED;
  if (!has_factor && !is_dense(other)) return false;
  copy_models(other, other->model, before);
  return true;
}

static bool any_of(const bool *flags, int count) {
  for (int j = 0; j < count; j++)
    if (flags[j]) return true;
  return false;
}

/* The same-step candidates are tested beside every link. Then the open links leave, and the lagged
 * candidates of the models that change are tested again. */
static void conclude(fitting *self, search *found) {
  const int variables = self->request->variables;
  const pair_search pairs = pair_search_new(found);
  fit_result *result = &self->result;
  result->found = found;
  settle_search(&pairs, EARLIER_IN_ORDER);
  result->links = orient_links(result->structure.drivers ? self->linear : found, self->linear);
  result->linked = found->model;
  if (!found->prepared) return;
  target_model *linked = models_new(found, variables);
  copy_models(found, linked, found->model);
  result->linked = linked;
  bool *has_changed = drop_open_links(found, result->links);
  if (found->test->is_linear) resume_some(self->terms, HELD_SAME_STEP, has_changed);
  if (found->test->is_linear && !self->plan->is_quick)
    try_lagged_shocks(found, self->terms, has_changed);
  if (!any_of(has_changed, variables)) return;
  found->is_due = has_changed;
  if (!found->test->is_linear) search_parents(found, HELD_SAME_STEP);
  settle_search(&pairs, HELD_SAME_STEP);
  found->is_due = NULL;
  if (found->test->is_linear) refresh_shocks(found, NULL);
}

/* Under drivers the linear order stands. The drivers' part in a variable holds the shocks of its
 * same-step children, which would give it away if they came before it. */
static void search_other(fitting *self, search *other, bool has_parents) {
  const bool has_drivers = self->result.structure.drivers != NULL;
  const same_step_offers which = has_drivers ? EARLIER_IN_ORDER : NO_SAME_STEP;
  for (int j = 0; j < self->request->variables; j++) other->model[j].shocks.count = 0;
  if (!has_parents) search_parents(other, which);
  if (other->test->residual && !self->plan->clock.is_decided) drop_stand_ins(other, which);
  if (!has_drivers) other->is_due = search_order(other, false).is_linked;
  if (other->is_due) search_parents(other, EARLIER_IN_ORDER);
  other->is_due = NULL;
  other->residual = NULL;
}

static void finish_other(fitting *self, search *other) {
  search_other(self, other, false);
  conclude(self, other);
}

/* A test that sees more has less power for lines. `lines` are the linear models, which lack their
 * same-step edges unless they `are_whole`. */
static search *better_search(fitting *self, search *other, structure lines, bool are_whole) {
  const chooser keeper = {.linear = self->linear, .terms = self->terms};
  const structure curves = remember_structure(&keeper, (structure){.fit = lines.fit});
  if (!are_whole) {
    restore_structure(&keeper, lines);
    search_structure(self->linear, self->terms, 0);
    lines = remember_structure(&keeper, lines);
    restore_structure(&keeper, curves);
  }
  if (beats_lines(other, lines.model)) return other;
  restore_structure(&keeper, lines);
  return self->linear;
}

/* The tests need no course of the drive, but the weights and the user do. */
static void search_counts(fitting *self, const coincidence_table *counted) {
  search *counts =
      search_new(self->work, self->request, self->result.prepared, &poisson_test, self->linear);
  counts->task.coincidences = counted;
  counts->active = self->linear->active;
  counts->n_active = self->linear->n_active;
  finish_other(self, counts);
  if (counted->has_drive ? self->drivers != 0 : self->drivers > 0)
    self->result.structure.drivers =
        attach_drivers(self->linear, self->terms, larger(self->drivers, 1));
  self->result.is_counted = counted->has_drive;
}

/* A hidden driver that is not normal shows in the products of its children. So drivers are sought
 * without products, and those come back from `lines` only if there is none. */
static structure_choice choose_structure(fitting *self, structure lines) {
  const bool had_products = lines.model && self->drivers != 0 && drop_products(self->terms);
  const structure_choice found = search_structure(self->linear, self->terms, self->drivers);
  if (!had_products || found.drivers) return found;
  restore_structure(&(chooser){.linear = self->linear, .terms = self->terms}, lines);
  return search_structure(self->linear, self->terms, 0);
}

static void search_data(fitting *self) {
  start_linear(self, &self->plan->clock);
  const bool is_asked = !self->request->test->is_linear;
  const coincidence_table *counted =
      is_asked || self->plan->drivers == 0 || most_drivers(self->request->variables) == 0
          ? NULL
          : find_coincidences(self->work, self->result.prepared);
  if (counted) {
    search_counts(self, counted);
    return;
  }
  search_lagged_terms(self);
  search *other = is_asked ? search_new(self->work, self->request, self->result.prepared,
                                        self->request->test, self->linear)
                           : chosen_search(self);
  const chooser keeper = {.linear = self->linear};
  structure lines = other ? remember_structure(&keeper, (structure){0}) : (structure){0};
  const bool needs_structure = !other || needs_linear_structure(self, other);
  if (needs_structure) self->result.structure = choose_structure(self, lines);

  /* A driver that is not Gaussian bends the effects that stood in for it. */
  if (!other || (!is_asked && self->result.structure.drivers &&
                 screen_nonlinear(self->linear, self->terms->residual).count == 0)) {
    conclude(self, self->linear);
    return;
  }
  /* The variables that the other test does not search keep the linear one's results. */
  if (other->n_active < self->request->n_targets) {
    const pair_search pairs = pair_search_new(self->linear);
    settle_search(&pairs, EARLIER_IN_ORDER);
  }
  if (needs_structure)
    lines = remember_structure(&keeper, (structure){.fit = self->result.structure.drivers});
  search_other(self, other, !needs_structure);
  conclude(self, is_asked ? other : better_search(self, other, lines, needs_structure));
}

fit_result fit_stepwise(job *work, const search_request *request, const fit_plan *plan) {
  fitting self = {.work = work,
                  .request = request,
                  .plan = plan,
                  .drivers = plan->is_quick ? 0 : plan->drivers};
  if (!request->raw) {
    finish_other(&self, search_new(work, request, NULL, request->test, NULL));
    return self.result;
  }
  search_data(&self);
  credit_factors(self.terms, self.result.found->test);
  return self.result;
}

const target_model *show_drawn_drivers(job *work, const fit_result *fit) {
  const search *found = fit->found;
  const int variables = found->request->variables, candidates = candidate_count(found->request);
  target_model *model = models_new(found, variables);
  copy_models(found, model, fit->structure.with_drivers);
  for (int j = 0; j < variables; j++) {
    target_model *own = &model[j];
    const target_model *kept = &found->model[j];
    for (int i = own->n_members - 1; i >= 0; i--) {
      const int member = own->members[i];
      if (member < candidates &&
          (found->task.nodes[member].lag == 0 || rule_for(found->request, j, member) == FORBIDDEN))
        drop_member(own, member);
    }
    for (int i = 0; i < kept->n_members && own->n_members < found->task.max_members; i++) {
      const int member = kept->members[i];
      if (member >= candidates || found->task.nodes[member].lag > 0) continue;
      own->members[own->n_members++] = member;
      if (is_shock(&kept->shocks, member)) add_shock(&own->shocks, member);
    }
  }
  show_drivers(work, fit->prepared, fit->structure.left_out);
  return model;
}
