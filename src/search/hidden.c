#include "hidden.h"

#include <limits.h>
#include <string.h>

#include "driven.h"
#include "order.h"
#include "orient.h"
#include "settle.h"

enum { MAX_ALTERNATIONS = 5, MAX_LOSSES = 3, LONGEST_DELAY = 3 };
/* Drivers that no residual hints at are tried on data of up to this many values. */
static const double CHEAP_CELLS = 2e5;

/* The best models with some number of drivers. */
typedef struct {
  driver_fit *fit;
  target_model *model;
  int *place;
  double score;
  bool is_rough;
} structure;

static bool add_same_step(chooser *self, bool may_be_rough) {
  const order_result found = search_order(self->linear, may_be_rough);
  self->linear->is_due = found.is_linked;
  if (found.is_linked) resume_with_terms(self->terms, EARLIER_IN_ORDER);
  self->linear->is_due = NULL;
  return found.is_rough;
}

/* `among` is NULL for all variables. */
static int cross_edges(const search *linear, const bool *among, int deepest) {
  int edges = 0;
  for (int j = 0; j < linear->request->variables; j++)
    for (int i = 0; (!among || among[j]) && i < linear->model[j].n_members; i++) {
      const node at = linear->task.nodes[linear->model[j].members[i]];
      const int source = at.column;
      edges += at.lag <= deepest && source != j && source < linear->request->variables &&
               (!among || among[source]);
    }
  return edges;
}

static bool is_cheap(const search *linear) {
  return (double)linear->task.data->length * linear->request->variables <= CHEAP_CELLS;
}

/* A driver pays for a loading on each of its variables, so it must replace more edges than that. On
 * large data its shocks alone make a web, with half as many links again as a tree. */
static bool is_worth_a_driver(const chooser *self) {
  const search *linear = self->linear;
  if (is_cheap(linear) || !has_same_step(linear->request))
    return cross_edges(linear, self->hint.is_loaded, INT_MAX) >= self->hint.loaded;
  return 2 * cross_edges(linear, self->hint.is_loaded, 0) >= 3 * self->hint.loaded;
}

static bool has_same_members(const chooser *self) {
  for (int j = 0; j < self->linear->request->variables; j++) {
    const target_model *now = &self->linear->model[j], *before = &self->before[j];
    if (now->n_members != before->n_members) return false;
    for (int i = 0; i < now->n_members; i++)
      if (!holds_member(before, now->members[i])) return false;
  }
  return true;
}

static structure remember(const chooser *self, structure found) {
  const search *linear = self->linear;
  const int variables = linear->request->variables;
  found.model = models_new(linear, variables);
  found.place = memcpy(NEW(linear->work, int, variables), linear->place, variables * sizeof(int));
  copy_models(linear, found.model, linear->model);
  return found;
}

/* A driver that is fitted without a strong same-step link would settle on its two ends. */
static link_list list_lone_links(const chooser *self) {
  if (!self->is_lone) return (link_list){NULL, 0};
  const link_list all = list_links(self->linear);
  link_list lone = {all.link, 0};
  for (const same_step_link *next = all.link; next < all.link + all.count; next++)
    if (self->is_lone[(size_t)next->from * self->linear->request->variables + next->to])
      lone.link[lone.count++] = *next;
  return lone;
}

static void hold_lone_links(const chooser *self) {
  for (int i = 0; i < self->lone_links.count; i++) {
    target_model *model = &self->linear->model[self->lone_links.link[i].to];
    if (model->n_members < self->linear->task.max_members)
      model->members[model->n_members++] = self->lone_links.link[i].from;
  }
}

/* Leaves the fixed members, and the terms that no lag can stand in for. */
static void strip_models(const search *linear) {
  for (int j = 0; j < linear->request->variables; j++) {
    target_model *model = &linear->model[j];
    const int members = model->n_members;
    strip_model(model);
    for (int i = 0; i < members; i++)
      if (make_offer(linear, j, model->members[i], NO_SAME_STEP).bar == FIXED_MEMBER)
        model->members[model->n_members++] = model->members[i];
  }
}

/* The first fit has no cross edges, since those found so far stand in for the missing driver. */
static structure fit_from(chooser *self, driver_start start, int space) {
  const search *linear = self->linear;
  structure found = {start_drivers(self, &start, space), .score = 0};
  const int drivers = count_of(found.fit);
  strip_models(linear);
  for (int round = 0; round < MAX_ALTERNATIONS; round++) {
    copy_models(linear, self->before, linear->model);
    hold_lone_links(self);
    found.score = refit_and_score(self, found.fit);
    search_with_known_terms(self->terms, drivers);
    if (has_same_members(self)) break;
  }
  take_hint(self, self->terms->residual, drivers);
  found.is_rough = add_same_step(self, true);
  /* Links that the driver was fitted without leave lagged edges, which a few more rounds undo. */
  for (int round = 0; round < MAX_ALTERNATIONS && !has_same_members(self); round++) {
    copy_models(linear, self->before, linear->model);
    found.score = refit_and_score(self, found.fit);
    resume_with_terms(self->terms, EARLIER_IN_ORDER);
    if (found.is_rough) break;
  }
  return found;
}

static void restore(const chooser *self, structure to) {
  copy_models(self->linear, self->linear->model, to.model);
  memcpy(self->linear->place, to.place, self->linear->request->variables * sizeof(int));
  publish_drivers(self, to.fit);
}

/* A lone link may be a driver's doing too, so the first driver is fitted both ways. Later ones go
 * the better way. */
static structure add_first_driver(chooser *self, structure none) {
  const link_list lone = self->lone_links;
  double *guess = memcpy(series_vector(self->linear->work, self->linear->task.data), self->guess,
                         self->linear->task.data->length * sizeof(double));
  self->lone_links.count = 0;
  const structure plain = remember(self, fit_from(self, one_more(self, NULL), 0));
  if (lone.count == 0) return plain;
  const chooser after_plain = *self;
  restore(self, none);
  self->lone_links = lone;
  self->guess = guess;
  const structure linked = fit_from(self, one_more(self, NULL), 1);
  if (linked.score < plain.score) return linked;
  *self = after_plain;
  restore(self, plain);
  return plain;
}

/* A wandering driver has hardly any innovation to share. It leaves its variables with slow terms.
 */
static bool has_slow_hint(chooser *self) {
  const search *linear = self->linear;
  const series *data = linear->task.data;
  const int variables = data->raw.variables;
  bool *is_slow = NEW(linear->work, bool, variables);
  double **values = NEW(linear->work, double *, variables);
  int slow = 0;
  for (int j = 0; j < variables; j++) {
    for (int i = 0; i < linear->model[j].n_terms; i++)
      is_slow[j] |= linear->model[j].terms[i].kind == RUNNING_MEAN ||
                    is_clock_term(linear->model[j].terms[i]);
    slow += is_slow[j];
    values[j] = data->column[j].values;
  }
  if (slow <= FEWEST_LOADED || cross_edges(linear, is_slow, INT_MAX) < slow / 2) return false;
  take_hint(self, values, 0);
  for (int t = data->raw.rows - 1; t > 0; t--)
    self->guess[t] -= STARTING_MEMORY * self->guess[t - 1];
  return true;
}

static bool wants_another(chooser *self, int drivers, bool has_won) {
  if (drivers >= most_drivers(self->linear->request->variables)) return false;
  if (self->hint.loaded >= FEWEST_LOADED && is_worth_a_driver(self)) return true;
  /* Edges explain that direction, but may leave another. */
  if (self->hint.loaded > 0) take_hint(self, self->terms->residual, drivers);
  if (self->hint.loaded >= FEWEST_LOADED) return true;
  if (!is_cheap(self->linear)) return false;
  /* A second state lets a driver oscillate, or act after a longer delay. It shows in no residual.
   */
  if (drivers > 0) return has_won && cross_edges(self->linear, NULL, INT_MAX) >= 2;
  return has_slow_hint(self);
}

static double total_score(const search *linear) {
  double score = 0;
  for (int j = 0; j < linear->request->variables; j++) score += score_of(&linear->model[j]);
  return score;
}

static bool wants_more(chooser *self, int wanted, const driver_fit *fit, bool has_won) {
  return wanted < 0 ? wants_another(self, count_of(fit), has_won) : count_of(fit) < wanted;
}

static int free_space(const chooser *self, structure best) {
  return best.fit && best.fit->shocks.shock == self->shocks[0];
}

/* A driver first settles on its largest group, so its course is tried earlier too. Each try is one
 * fit without edges. */
static driver_start best_lead(chooser *self, const driver_fit *from, int lags, int space) {
  driver_start start = {lags, count_of(from), from->states.smoothed, 0, NULL}, best = start;
  strip_models(self->linear);
  for (double least = INFINITY; start.lead < lags; start.lead++) {
    const double score = refit_and_score(self, start_drivers(self, &start, space));
    if (!(score < least)) continue;
    least = score;
    best = start;
  }
  return best;
}

/* A driver that acts after long delays leaves edges, or needs lagged copies of itself. So deeper
 * states are tried, with fewer drivers first. `fits` has one per number of drivers. */
static structure try_delays(chooser *self, structure best, const driver_fit *const *fits,
                            bool keeps_count) {
  const search *linear = self->linear;
  const int count = count_of(best.fit);
  if (cross_edges(linear, NULL, INT_MAX) < 2 || (count == 1 && !is_cheap(linear))) return best;
  best = remember(self, best);
  for (int lags = 2; lags <= smaller(larger(linear->request->tau, 2), LONGEST_DELAY); lags++) {
    const int most = smaller(count_of(best.fit), MAX_STATE / (lags + 1));
    for (int k = keeps_count ? count : (count + lags - 1) / lags; k <= most; k++) {
      const int space = free_space(self, best);
      const structure tried = fit_from(self, best_lead(self, fits[k], lags, space), space);
      const bool has_won = tried.score < best.score;
      if (has_won) best = remember(self, tried);
      restore(self, best);
      if (has_won) break;
    }
  }
  return best;
}

/* Edges can explain the other drivers while too few are in, so a step that loses is not the end. */
static structure choose_drivers(chooser *self, structure best, int wanted,
                                const moving_average **by_shocks) {
  const search *linear = self->linear;
  self->lone_links = list_lone_links(self);
  if (!best.is_rough) resume_with_terms(self->terms, EARLIER_IN_ORDER);
  best.score = total_score(linear);
  structure last = best;
  int losses = 0;
  const driver_fit *fits[MAX_DRIVERS + 1] = {NULL};
  do {
    if (losses == 0) best = remember(self, best);
    /* Spare drivers would go on standing in for the lags that its autoregression lacks. */
    if (losses == 0 && by_shocks && wanted < 0 && count_of(best.fit) > 1) {
      settle_search(linear, EARLIER_IN_ORDER);
      if ((*by_shocks = find_moving_average(linear, wanted))) return best;
    }
    const int edges = cross_edges(linear, NULL, INT_MAX);
    last = last.fit ? fit_from(self, one_more(self, last.fit), free_space(self, best))
                    : add_first_driver(self, best);
    fits[count_of(last.fit)] = last.fit;
    losses = wanted > 0 || last.score < best.score ? 0 : losses + 1;
    if (losses == 0) best = last;
    if (losses > 0 && !is_cheap(linear) && cross_edges(linear, NULL, INT_MAX) >= edges) break;
  } while (losses < MAX_LOSSES && wants_more(self, wanted, last.fit, losses == 0));
  if (last.fit != best.fit) restore(self, best);
  return best.fit ? try_delays(self, best, fits, wanted > 0) : best;
}

const driver_fit *search_structure(search *linear, nuisance_search *terms, int wanted,
                                   const moving_average **by_shocks) {
  chooser self = {.linear = linear, .terms = terms};
  const bool may_have_drivers =
      wanted > 0 || (wanted < 0 && most_drivers(linear->request->variables) > 0);
  if (may_have_drivers) {
    self.finder = factor_finder_new(linear->work, linear->task.data);
    take_hint(&self, terms->residual, 0);
    if (has_same_step(linear->request) && (wanted > 0 || self.hint.loaded > 0))
      self.is_lone = lone_pairs(linear->work, &self.finder);
  }
  structure best = {.is_rough = add_same_step(&self, may_have_drivers)};
  if (may_have_drivers && wants_more(&self, wanted, NULL, true)) {
    /* A chance member would pass from one variable's equation to all, through the drivers. So
     * meanwhile each must pay its full price. */
    const search_bars usual = linear->bars;
    linear->bars.cross = fmax(usual.cross, sqrt(linear->edge_price));
    linear->bars.same_step = fmax(usual.same_step, linear->bars.cross);
    best = choose_drivers(&self, best, wanted, by_shocks);
    linear->bars = usual;
    if (!best.is_rough) resume_with_terms(terms, EARLIER_IN_ORDER);
  }
  if (best.is_rough) {
    resume_with_terms(terms, NO_SAME_STEP);
    add_same_step(&self, false);
  }
  return best.fit;
}
