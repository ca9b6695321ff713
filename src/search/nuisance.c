#include "nuisance.h"

#include <string.h>

#include "citest/fisher_z.h"

enum { MAX_ROUNDS = 24, MAX_SHARED_VECTORS = 24 };
/* Parents that remove this share of the variance can uncover a term that the first scan missed. */
static const double UNCOVERING_SHARE = 0.5;

nuisance_search *nuisance_new(search *owner, nuisance_kinds allowed, bool scans) {
  job *work = owner->work;
  nuisance_search *self = NEW(work, nuisance_search, 1);
  *self =
      (nuisance_search){.owner = owner,
                        .workers = NEW(work, term_worker, work->threads),
                        .trial = models_new(owner, work->threads),
                        .surplus = NEW(work, double, (size_t)owner->request->variables *MAX_TERMS)};
  self->residual = series_vectors(work, owner->task.data, owner->request->variables);
  self->late_gain = NEW(work, double, owner->request->variables);
  fourier_plan *plan = scans && allowed.cycles ? NEW(work, fourier_plan, 1) : NULL;
  if (plan) *plan = plan_for_times(work, owner->task.data);
  for (int i = 0; i < work->threads; i++)
    self->workers[i] =
        (term_worker){owner, allowed, &owner->workers[i],
                      scanner_new(work, plan, MAX_TERMS + owner->task.max_members), 0};
  return self;
}

void strip_model(target_model *model) {
  int kept = 0;
  for (int i = 0; i < model->n_terms; i++) {
    const term what = model->terms[i];
    if (is_clock_term(what) || what.kind == PRODUCT || (what.price == 0 && !is_driver_term(what)))
      model->terms[kept++] = what;
  }
  model->n_terms = kept;
  model->n_members = model->shocks.count = 0;
  model->prices = term_prices(model->terms, kept);
}

static term_worker *start_run(nuisance_search *self, int worker, int target, target_model *from) {
  from->depth = self->owner->prepared->own_past[target].order;
  load_model(self->owner, worker, target, from, self->same_step);
  self->workers[worker].barren_squares = INFINITY;
  return &self->workers[worker];
}

static bool should_stop(const nuisance_search *self) { return job_stopped(self->owner->work); }

/* The one loop: parents and terms enter while they pay, and leave when they no longer do. */
static void compete(const nuisance_search *self, term_worker *terms, bool scans, bool adds_memory) {
  for (int round = 0; round < MAX_ROUNDS && !should_stop(self); round++) {
    grow_and_shrink(&terms->own->set);
    const bool has_grown =
        (adds_memory && admit_own_past(terms)) || admit_driver_lag(terms, self->drivers);
    if (has_grown) shrink(&terms->own->set);
    if (!drop_terms(terms) && !has_grown && !(scans && admit_clock_term(terms))) break;
  }
}

/* The windows need to reach only as far as the lags that stayed. */
static void finish_run(const nuisance_search *self, const term_worker *terms, target_model *to) {
  save_model(self->owner, terms->own, to);
  to->depth = self->owner->request->tau;
  for (int i = 0; i < to->n_terms; i++)
    if (to->terms[i].kind == MEASURED) to->depth = larger(to->depth, to->terms[i].lag);
}

static void keep_residual(const nuisance_search *self, const term_worker *terms) {
  const boundary *set = &terms->own->set;
  memcpy(self->residual[set->given.target.column], linear_residual(fisher_model(set->worker)),
         self->owner->task.data->length * sizeof(double));
}

static void keep_if_better(nuisance_search *self, int worker, int target, double to_beat) {
  const term_worker *terms = &self->workers[worker];
  target_model *found = &self->trial[worker];
  finish_run(self, terms, found);
  if (score_of(found) >= to_beat) return;
  copy_model(&self->owner->model[target], found);
  keep_residual(self, terms);
  /* A variable without noise is a stimulus, not a sign of a pattern that others may share. */
  const bool has_noise = !linear_is_exact(fisher_model(terms->own->set.worker));
  for (int i = 0; i < found->n_terms; i++)
    self->surplus[(size_t)target * MAX_TERMS + i] =
        has_noise && is_clock_term(found->terms[i]) && !is_follower(found->terms[i])
            ? term_gain(terms->own, i) - found->terms[i].price
            : 0;
}

static bool has_new_source(const boundary *set, const target_model *than) {
  for (int i = 0; i < set->given.n_members; i++)
    if (set->offers[set->member_offer[i]].rank >= 0 && !holds_member(than, set->members[i]))
      return true;
  return false;
}

/* Clock terms go first, because proxies could stand in for a cycle so well that it never paid. They
 * can shut out a cause that follows the clock, so the parents then get to start too. */
static void own_terms_task(void *context, int target, int worker) {
  nuisance_search *self = context;
  target_model *model = &self->owner->model[target], *start = &self->trial[worker];
  term_worker *terms = start_run(self, worker, target, model);
  const partial *products = &fisher_model(terms->own->set.worker)->products;
  const double squares = products->squares;
  int admitted = 0;
  while (admitted < MAX_ROUNDS && !should_stop(self) && admit_clock_term(terms)) {
    admitted++;
    drop_terms(terms);
  }
  compete(self, terms, admitted > 0, true);
  if (admitted == 0 && products->squares < UNCOVERING_SHARE * squares && admit_clock_term(terms))
    compete(self, terms, true, true);
  keep_if_better(self, worker, target, INFINITY);
  *start = (target_model){.members = start->members, .terms = start->terms};
  for (int i = 0; i < model->n_terms; i++)
    if (!is_clock_term(model->terms[i])) start->terms[start->n_terms++] = model->terms[i];
  if (start->n_terms == model->n_terms) return;
  compete(self, start_run(self, worker, target, start), true, false);
  if (has_new_source(&terms->own->set, model))
    keep_if_better(self, worker, target, score_of(model));
}

/* Two targets' estimates of one pattern. */
static bool is_alike(const series *data, term a, term b) {
  if (a.kind != b.kind || a.index != b.index) return false;
  return fabs(a.at - b.at) <= (a.kind == COSINE ? 0.5 / (data->span + 1) : a.kind == STEP ? 2 : 0);
}

/* Takes the strongest term that is left, with those like it, and returns their total surplus. */
static double take_pattern(nuisance_search *self, const term **found, int *width) {
  const search *owner = self->owner;
  double most = 0, total = 0;
  *found = NULL;
  for (int pass = 0; pass < 2 && (pass == 0 || *found); pass++)
    for (int j = 0; j < owner->request->variables; j++) {
      const target_model *model = &owner->model[j];
      double *surplus = self->surplus + (size_t)j * MAX_TERMS;
      for (int i = 0; i < model->n_terms; i++) {
        if (pass == 0 && surplus[i] > most) {
          most = surplus[i];
          *found = &model->terms[i];
          *width = term_width(model->terms, model->n_terms, i);
        } else if (pass == 1 && surplus[i] > 0 &&
                   is_alike(owner->task.data, model->terms[i], **found)) {
          total += surplus[i];
          surplus[i] = 0;
        }
      }
    }
  return total;
}

static const term *shared_like(const nuisance_search *self, term what) {
  for (int i = 0; i < self->n_shared; i++)
    if (is_alike(self->owner->task.data, self->shared[i], what)) return &self->shared[i];
  return NULL;
}

/* A trend of any degree puts all degrees on offer. */
static void share_curves(nuisance_search *self, term curve) {
  curve.price = shared_price(1);
  for (curve.index = 1; curve.index <= CURVE_DEGREE; curve.index++)
    if (!shared_like(self, curve)) self->shared[self->n_shared++] = curve;
}

static void pool_terms(nuisance_search *self) {
  const search *owner = self->owner;
  const int room = smaller(MAX_SHARED_VECTORS, owner->workers[0].cache.n_vectors - 1);
  const term *found = NULL;
  int width = 0;
  for (double total; (total = take_pattern(self, &found, &width)) > 0 && found;) {
    /* Among many targets, one shows a pattern by chance. */
    if (total < 2 * log(owner->request->variables)) continue;
    if (self->n_shared + width > smaller(room, owner->task.data->raw.rows / 10)) return;
    if (found->kind == CURVE) {
      share_curves(self, *found);
    } else {
      memcpy(self->shared + self->n_shared, found, width * sizeof(term));
      self->shared[self->n_shared].price = shared_price(width);
      self->n_shared += width;
    }
  }
}

static void shared_terms_task(void *context, int target, int worker) {
  nuisance_search *self = context;
  target_model *model = &self->owner->model[target], *start = &self->trial[worker];
  const term_cache *cache = &self->owner->workers[worker].cache;
  *start = (target_model){.members = start->members, .terms = start->terms};
  for (int i = 0; i < model->n_terms; i++)
    if (model->terms[i].price == 0 && !is_clock_term(model->terms[i]))
      start->terms[start->n_terms++] = model->terms[i];
  memcpy(start->terms + start->n_terms, self->shared, self->n_shared * sizeof(term));
  start->n_terms += self->n_shared;
  for (int i = 0, width; i < model->n_terms; i += width) {
    term *held = &model->terms[i];
    width = term_width(model->terms, model->n_terms, i);
    if (!is_clock_term(*held)) continue;
    const term *twin = shared_like(self, *held);
    if (twin) {
      model->prices += twin->price - held->price;
      held->price = twin->price;
      continue;
    }
    memcpy(start->terms + start->n_terms, held, width * sizeof(term));
    if (terms_fit(cache, start->terms, start->n_terms + width)) start->n_terms += width;
  }
  compete(self, start_run(self, worker, target, start), false, true);
  keep_if_better(self, worker, target, score_of(model));
}

static double unexplained(const nuisance_search *self, int target) {
  const series *data = self->owner->task.data;
  return kernels.dot(self->residual[target], self->residual[target], data->length) / data->raw.rows;
}

int count_exact(const nuisance_search *self) {
  int count = 0;
  for (int j = 0; j < self->owner->request->variables; j++)
    count += unexplained(self, j) < 2 * COLLINEAR_SHARE;
  return count;
}

/* All the lags enter at once where they fit, since smooth series mislead a search by single steps.
 */
static bool is_exact_within(nuisance_search *self, int worker, int target, target_model *start,
                            int deepest) {
  boundary *set = &start_run(self, worker, target, start)->own->set;
  const bool has_room =
      deepest * self->owner->request->variables < set->room - set->given.n_members;
  for (int c = 0; c < set->n_offers; c++) {
    offer *next = &set->offers[c];
    if (next->is_member || next->bar == NOT_OFFERED) continue;
    if (self->owner->task.nodes[c].lag > deepest)
      next->bar = NOT_OFFERED;
    else if (has_room)
      add_member(set, c);
  }
  apply_condition(set);
  if (!has_room) grow(set);
  if (!linear_is_exact(fisher_model(set->worker))) return false;
  shrink(set);
  return true;
}

/* Without noise, each deeper lag is a function of the nearer ones, and many models fit exactly. The
 * own past alone would do. So the one that reaches least far back is taken. */
static void shallowest_task(void *context, int target, int worker) {
  nuisance_search *self = context;
  const search *owner = self->owner;
  target_model *model = &owner->model[target], *start = &self->trial[worker];
  if (unexplained(self, target) > sqrt(COLLINEAR_SHARE)) return;
  int reach = model->depth > owner->request->tau ? model->depth : 0;
  for (int i = 0; i < model->n_members; i++)
    reach = larger(reach, owner->task.nodes[model->members[i]].lag);
  for (int deepest = 1; deepest <= smaller(reach, MAX_MEMORY) && deepest <= owner->request->tau;
       deepest++) {
    copy_model(start, model);
    strip_model(start);
    if (!is_exact_within(self, worker, target, start, deepest)) continue;
    drop_terms(&self->workers[worker]);
    keep_if_better(self, worker, target, INFINITY);
    return;
  }
}

void search_with_terms(nuisance_search *self) {
  self->n_shared = 0;
  for_targets(self->owner, "Parents", 6, own_terms_task, self);
  pool_terms(self);
  if (self->n_shared > 0) for_targets(self->owner, "Shared terms", 6, shared_terms_task, self);
  for_targets(self->owner, "Parents", 0.01, shallowest_task, self);
}

static void resume_task(void *context, int target, int worker) {
  nuisance_search *self = context;
  target_model *model = &self->owner->model[target];
  term_worker *terms = start_run(self, worker, target, model);
  compete(self, terms, false, true);
  finish_run(self, terms, model);
  forget_unused_shocks(model);
  self->late_gain[target] = 0;
  for (int i = 0; i < model->n_terms; i++)
    if (model->terms[i].kind == DRIVER && model->terms[i].lag > 1)
      self->late_gain[target] = fmax(self->late_gain[target], term_gain(terms->own, i));
  keep_residual(self, terms);
}

void resume_with_terms(nuisance_search *self, same_step_offers which) {
  self->same_step = which;
  for_targets(self->owner, "Parents", 4, resume_task, self);
}

void resume_some(nuisance_search *self, same_step_offers which, const bool *is_due) {
  self->owner->is_due = is_due;
  if (is_due) resume_with_terms(self, which);
  self->owner->is_due = NULL;
}

void add_driver_terms(target_model *model, int target, int drivers) {
  if (drivers > 0) model->terms[model->n_terms++] = (term){DRIVEN, .index = target};
  for (int driver = 0; driver < drivers; driver++)
    model->terms[model->n_terms++] = (term){DRIVER, driver, .lag = 1};
}

void search_with_known_terms(nuisance_search *self, int drivers) {
  self->drivers = drivers;
  for (int target = 0; target < self->owner->request->variables; target++) {
    target_model *model = &self->owner->model[target];
    strip_model(model);
    add_driver_terms(model, target, drivers);
  }
  resume_with_terms(self, NO_SAME_STEP);
}
