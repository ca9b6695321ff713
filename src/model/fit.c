#include "fit.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "citest/poisson.h"
#include "design/coincidences.h"
#include "design/factor.h"
#include "design/volatility.h"
#include "search/blur.h"
#include "search/driven.h"
#include "search/nonlinear.h"
#include "search/order.h"
#include "search/settle.h"
#include "search/stand_ins.h"
#include "search/structure.h"

/* A test that was chosen, not asked for, searches every target within this many rows times
 * candidates times targets, which is about 20 seconds on two cores. Its features take 72 bytes a
 * value, so it is not chosen for more values than this. */
static const double CHOSEN_BUDGET = 2e9, CHOSEN_CELLS = 2e7;
/* The share of a shared spread that lasts a step. */
static const double SLOW_SPREAD = 0.5;

typedef struct {
  job *work;
  const search_request *request;
  const fit_plan *plan;
  search *linear;
  nuisance_search *terms;
  fit_result result;
} fitting;

static void start_linear(fitting *self) {
  const fit_plan *plan = self->plan;
  prepared_series *prepared = self->result.prepared = NEW(self->work, prepared_series, 1);
  *prepared = prepare_series(self->work, self->request->raw, self->request->tau, &plan->clock);
  self->linear = search_new(self->work, self->request, prepared, &fisher_z_test, NULL);
  self->terms = nuisance_new(self->linear, plan->clock.allowed, !plan->clock.is_decided);
  self->result.residual = self->terms->residual;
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
}

static void search_and_settle(fitting *self, int drivers, const moving_average **by_shocks) {
  self->result.drivers = search_structure(self->linear, self->terms, drivers, by_shocks);
  settle_search(self->linear, EARLIER_IN_ORDER);
}

static void finish_linear(fitting *self, bool may_cancel) {
  const moving_average *found = NULL;
  search_and_settle(self, self->plan->drivers, may_cancel ? &found : NULL);
  if (may_cancel && !found) found = find_moving_average(self->linear, self->plan->drivers);
  if (!found) return;
  if (found->factors != count_of(self->result.drivers)) {
    show_drivers(self->work, self->result.prepared, NULL);
    search_with_known_terms(self->terms, 0);
    search_and_settle(self, found->factors, NULL);
  }
  record_moving_average(self->linear, self->result.by_shocks = found);
}

/* Narrows a search to the targets that its budget covers, those with evidence first. */
static search *chosen_search(fitting *self) {
  const search_request *request = self->request;
  const table *raw = request->raw;
  if (!request->if_nonlinear || (double)raw->rows * raw->variables > CHOSEN_CELLS) return NULL;
  const nonlinear_evidence found = screen_nonlinear(self->linear, self->terms->residual);
  self->result.screened_rows = found.rows;
  if (found.count == 0) return NULL;
  search *chosen =
      search_new(self->work, request, self->result.prepared, request->if_nonlinear, self->linear);
  const double affordable = fmax(CHOSEN_BUDGET / ((double)raw->rows * candidate_count(request)), 1);
  if (affordable < request->n_targets) {
    chosen->active = found.targets;
    chosen->n_active = (int)fmin(found.count, affordable);
  }
  return chosen;
}

static const implied_spread *spread_of(const search *other) {
  return find_shared_spread(other->work, other->task.data, other->residual);
}

/* A source with nonlinear effects on several targets looks like a driver to the linear models. So a
 * test that has residuals is asked first whether any driver is left. */
static bool needs_linear_structure(fitting *self, search *other) {
  const series *data = self->result.prepared->data;
  const bool is_partial = other->n_active < self->request->n_targets;
  if (!other->test->residual || is_partial || self->plan->drivers > 0) return true;
  target_model *before = models_new(other, data->raw.variables);
  copy_models(other, before, other->model);
  other->residual = series_vectors(self->work, data, data->raw.variables);
  for (int j = 0; j < data->raw.variables; j++)
    memcpy(other->residual[j], self->terms->residual[j], data->length * sizeof(double));
  search_parents(other, NO_SAME_STEP);
  if (self->plan->drivers == 0) return false;
  const factor_finder finder = factor_finder_new(self->work, data);
  const bool has_hint =
      leading_factor(self->work, &finder, other->residual, 0).loaded >= FEWEST_LOADED;
  if (!has_hint && (!is_web(other, 1) || spread_of(other))) return false;
  copy_models(other, other->model, before);
  return true;
}

static void allow_for_spread(search *other, const implied_spread *spread, same_step_offers which) {
  other->task.shared_spread = spread;
  if (spread) search_parents(other, which);
}

/* Under drivers the linear order stands. The drivers' part in a variable holds the shocks of its
 * same-step children, which would give it away if they came before it. */
static void finish_other(fitting *self, search *other, bool has_parents) {
  const same_step_offers which = self->result.drivers ? EARLIER_IN_ORDER : NO_SAME_STEP;
  if (!has_parents) search_parents(other, which);
  if (other->test->residual && !self->plan->clock.is_decided) drop_stand_ins(other, which);
  const bool may_share_spread = other->residual && self->plan->drivers != 0;
  const implied_spread *spread = may_share_spread ? spread_of(other) : NULL;
  /* The sizes of linked shocks rise together too, but not for long. So a spread without a memory
   * must outlast the links. */
  const bool is_slow = spread && spread->fit->model.transition[0] > SLOW_SPREAD;
  if (is_slow) allow_for_spread(other, spread, which);
  if (!self->result.drivers) other->is_due = search_order(other, false).is_linked;
  if (other->is_due) search_parents(other, EARLIER_IN_ORDER);
  other->is_due = NULL;
  if (spread && !is_slow) allow_for_spread(other, spread_of(other), EARLIER_IN_ORDER);
  other->residual = NULL;
  settle_search(other, EARLIER_IN_ORDER);
}

/* The tests need no course of the drive, but the weights and the user do. */
static const search *search_counts(fitting *self, const coincidence_table *counted) {
  search *counts =
      search_new(self->work, self->request, self->result.prepared, &poisson_test, self->linear);
  counts->task.coincidences = counted;
  counts->active = self->linear->active;
  counts->n_active = self->linear->n_active;
  finish_other(self, counts, false);
  self->result.drivers = attach_drivers(self->linear, self->terms, larger(self->plan->drivers, 1));
  self->result.is_counted = true;
  return counts;
}

/* Returns the search that has the last word. */
static const search *search_data(fitting *self) {
  start_linear(self);
  const bool is_asked = self->request->test != &fisher_z_test;
  const coincidence_table *counted = is_asked || self->plan->drivers == 0
                                         ? NULL
                                         : find_coincidences(self->work, self->result.prepared);
  if (counted) return search_counts(self, counted);
  search_lagged_terms(self);
  self->result.is_blurred =
      !is_asked && self->plan->drivers <= 0 &&
      search_if_blurred(self->linear, self->terms->residual, &self->result.links);
  if (self->result.is_blurred) return self->linear;
  search *other = is_asked ? search_new(self->work, self->request, self->result.prepared,
                                        self->request->test, self->linear)
                           : chosen_search(self);
  const bool needs_structure = !other || needs_linear_structure(self, other);
  if (needs_structure) finish_linear(self, !is_asked);
  if (self->result.by_shocks) return self->linear;
  /* A driver that is not Gaussian bends the effects that stood in for it. */
  if (!other || (!is_asked && self->result.drivers &&
                 screen_nonlinear(self->linear, self->terms->residual).count == 0))
    return self->linear;
  finish_other(self, other, !needs_structure);
  return other;
}

fit_result fit_stepwise(job *work, const search_request *request, const fit_plan *plan) {
  fitting self = {.work = work, .request = request, .plan = plan};
  if (request->raw) {
    self.result.found = search_data(&self);
  } else {
    search *oracle = search_new(work, request, NULL, request->test, NULL);
    finish_other(&self, oracle, false);
    self.result.found = oracle;
  }
  if (!self.result.is_blurred)
    self.result.links = orient_links(self.result.drivers ? self.linear : self.result.found);
  return self.result;
}
