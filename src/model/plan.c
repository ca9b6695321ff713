#include "plan.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "linalg/distributions.h"

/* The cost of an equation is cubic, so it solves at most MOST_JOINT candidates jointly with its
 * members: those whose score stands out from chance. Below WIDE variables, the equations share
 * JOINT_CANDIDATES places that any candidate may take. */
enum { MOST_JOINT = 120, WIDE = 32, JOINT_CANDIDATES = 1000 };
/* A curve joins only where each term still has so many windows. */
enum {
  MOST_BENT = 12,
  MOST_PRODUCTS = 8,
  MOST_SCALED = 8,
  MOST_SUMS = MAX_PRODUCTS - MOST_PRODUCTS - MOST_SCALED,
  WINDOWS_PER_TERM = 4
};
/* Where lags fade, those places go to about so many. A lag with half the first one's share counts
 * in full. */
enum { JOINT_LAGS = 4, FULL_ODDS = 4 };
enum { SCALED_GROUP = -1 - MOST_PRODUCTS };
/* A curve is shrunk to a line where it is not needed, so it is offered at this level. */
static const double CURVE_LEVEL = 0.05;

typedef struct {
  const estimating *owner;
  const model_search *search;
  int target;
  const target_model *model;
  equation_plan *plan;
  int sums;
} planning;

static int joint_room(const estimating *self) {
  return self->plan->shrinks ? smaller(MOST_JOINT, candidate_count(self->request)) : 0;
}

static bool has_levels(const estimating *self, int variable) {
  return self->blocks && self->owner->source[variable].is_category;
}

static int line_width(const estimating *self, int variable) {
  return has_levels(self, variable) ? self->blocks[variable].count : 1;
}

int most_terms(const estimating *self, int target) {
  const target_model *model = &self->owner->model[target];
  int count = MOST_SCALED + line_width(self, target) + joint_room(self) +
              model->is_curved * (MOST_BENT * BENDS + MOST_PRODUCTS);
  for (int i = 0; i < model->n_members; i++)
    count += 1 + line_width(self, model->member[i].what.source);
  return count;
}

double lag_odds(const estimating *self, int layer) {
  const shape_prior *prior = &self->owner->prior;
  if (!self->request->lags_fade || self->request->lags[layer] == 0) return 1;
  return fmin(FULL_ODDS * prior->layer[layer] / prior->layer[has_same_step(self->request)], 1);
}

static const planned_term *find_term(const equation_plan *plan, node at, bool is_line) {
  for (const planned_term *next = plan->terms; next < plan->terms + plan->count; next++) {
    const term what = next->term.what;
    if (what.index == at.column && what.lag == at.lag && !next->fading &&
        (is_line ? what.kind != BEND && what.kind != PRODUCT : what.kind == BEND))
      return next;
  }
  return NULL;
}

static planned_term *add_term(const planning *self, term what, const double *values,
                              prior_kind prior) {
  planned_term *next = &self->plan->terms[self->plan->count++];
  *next = (planned_term){.term.what = what,
                         .values = values,
                         .prior = prior,
                         .candidate = candidate_at(self->owner->request,
                                                   (node){.column = what.index, .lag = what.lag})};
  return next;
}

static void add_block(const planning *self, node at, prior_kind prior) {
  const source_block *block = &self->owner->blocks[at.column];
  for (int k = 0; k < block->count; k++) {
    equation_term part = block->terms[k];
    part.what.lag = at.lag;
    add_term(self, part.what, block->column[k] - at.lag, prior)->term = part;
  }
}

static const double *line_of(const planning *self, node at) {
  const source_columns *source = &self->search->source[at.column];
  return (at.column == self->target ? source->whole : source->net) - at.lag;
}

/* Required edges and a variable's own first lag are not shrunk. */
static prior_kind prior_for(const planning *self, node at) {
  const int candidate = candidate_at(self->owner->request, at);
  const bool is_free =
      !self->owner->plan->shrinks || self->model->is_exact || candidate < 0 ||
      rule_for(self->owner->request, self->target, candidate) == REQUIRED ||
      (at.column == self->target && at.lag == self->search->source[at.column].first_lag);
  return is_free ? FLAT_PRIOR : MIXED_PRIOR;
}

static void add_line(const planning *self, node at) {
  if (find_term(self->plan, at, true)) return;
  if (has_levels(self->owner, at.column))
    add_block(self, at, FLAT_PRIOR);
  else
    add_term(self, (term){.kind = MEASURED, .index = at.column, .lag = at.lag}, line_of(self, at),
             prior_for(self, at));
}

static void add_member_terms(planning *self, shape what) {
  const node at = {.column = what.source, .lag = lag_of(self->search, what)};
  if (what.kind == AS_SHOCK) {
    add_term(self, (term){.kind = SHOCK, .index = at.column, .lag = at.lag},
             self->search->shock[at.column] - at.lag, prior_for(self, at));
  } else if (what.kind == AS_FADING && self->sums < MOST_SUMS &&
             !has_levels(self->owner, at.column)) {
    add_term(self, (term){.kind = MEASURED, .index = at.column, .lag = at.lag}, NULL,
             prior_for(self, at))
        ->fading = what.which + 1;
    self->sums++;
  } else if (is_linear_shape(what) || self->model->is_curved ||
             has_levels(self->owner, at.column)) {
    add_line(self, at);
    if (what.kind == AS_PRODUCT) add_line(self, (node){.column = what.which, .lag = at.lag});
  }
}

/* A same-step candidate has a place in an equation only where a rule gives it a direction. */
static bool may_be_weak(const planning *self, node at, int candidate) {
  const search_request *request = self->owner->request;
  return rule_for(request, self->target, candidate) != FORBIDDEN &&
         request->std_error[result_index(request, self->target, candidate)] > 0 &&
         !has_levels(self->owner, at.column) &&
         (at.lag > 0 || acts_within_step(request, self->search->place, at.column, self->target));
}

/* The strongest join the equation. The others stay apart, and are shrunk one by one. */
static void add_weak(const planning *self) {
  const search_request *request = self->owner->request;
  const int candidates = candidate_count(request), variables = request->variables,
            room =
                smaller(joint_room(self->owner), (int)(self->model->rows / 2) - self->plan->count),
            spare = variables < WIDE ? smaller(JOINT_CANDIDATES / variables,
                                               self->owner->request->lags_fade
                                                   ? larger(JOINT_LAGS * variables, MOST_JOINT / 2)
                                                   : MOST_JOINT)
                                     : 0;
  const size_t first = result_index(request, self->target, 0);
  bool *is_apart = self->owner->out.is_apart + first;
  const double by_chance = chi_squared_quantile(1.0 / (1 + candidates), 1), offset = 1e3;
  for (int c = 0; c < candidates; c++)
    is_apart[c] =
        may_be_weak(self, (node){.column = c % variables, .lag = request->lags[c / variables]}, c);
  for (const planned_term *next = self->plan->terms; next < self->plan->terms + self->plan->count;
       next++)
    if (next->candidate >= 0 && !next->fading) is_apart[next->candidate] = false;
  leader best[MOST_JOINT] = {{0}};
  for (int layer = 0; layer < request->n_lags; layer++) {
    const double odds = 2 * log(lag_odds(self->owner, layer));
    for (int c = layer * variables; c < (layer + 1) * variables; c++) {
      const double gain =
          pow(request->estimate[first + c] / request->std_error[first + c], 2) + odds;
      if (is_apart[c] && (spare > 0 || gain > by_chance))
        keep_leader(best, larger(room, 0), (leader){.size = offset + gain, .index = c});
    }
  }
  for (int k = 0; k < room && best[k].size > (k < spare ? 0 : offset + by_chance); k++) {
    const node at = {.column = best[k].index % variables,
                     .lag = request->lags[best[k].index / variables]};
    add_term(self, (term){.kind = WEAK, .index = at.column, .lag = at.lag}, line_of(self, at),
             MIXED_PRIOR);
    is_apart[best[k].index] = false;
  }
}

/* Of a source's bends, against the residual. */
static double curve_gain(const planning *self, const double *score, node at) {
  const source_block *block = &self->owner->blocks[at.column];
  double cross[BENDS];
  for (int k = 0; k < block->count; k++)
    cross[k] = kernels.dot(block->column[k] - at.lag, score, self->search->prepared->line.length);
  cholesky_solve(block->factor, block->count, cross);
  return dot_product(cross, cross, block->count) * self->model->rows / self->model->squares;
}

static void fill_product(const estimating *self, node one, node other, double *out) {
  kernels.multiply(self->blocks[one.column].centred - one.lag,
                   self->blocks[other.column].centred - other.lag,
                   self->owner->prepared->line.length, out);
}

static double product_gain(const planning *self, const double *score, node one, node other,
                           double *both) {
  const target_model *model = self->model;
  const int length = self->search->prepared->line.length;
  fill_product(self->owner, one, other, both);
  const double cross = kernels.dot(both, score, length),
               sum = kernels.dot(both, model->weight, length),
               squares = kernels.weighted_dot(both, both, model->weight, length) -
                         sum * sum / model->rows;
  return squares > 0 ? cross * cross / squares * model->rows / model->squares : 0;
}

/* What the search's own shape of this kind has gained. The residual no longer shows it. */
static double held_gain(const planning *self, shape_kind kind, node one, node other) {
  double gain = 0;
  for (const member *next = self->model->member;
       next < self->model->member + self->model->n_members; next++) {
    const shape what = next->what;
    const bool is_same = kind == AS_CURVE
                             ? what.source == one.column
                             : (what.source == one.column && what.which == other.column) ||
                                   (what.source == other.column && what.which == one.column);
    if (what.kind == kind && is_same && lag_of(self->search, what) == one.lag &&
        one.lag == other.lag)
      gain += next->gain;
  }
  return gain;
}

static node node_of_term(const planned_term *of) {
  return (node){.column = of->term.what.index, .lag = of->term.what.lag};
}

static bool may_bend(const planned_term *of) {
  return of->term.what.kind == MEASURED && !of->fading;
}

/* A source that acts at some lag may act sooner by a curve without a slope. */
static bool precedes_member(const planning *self, node at) {
  for (int i = 0; at.column != self->target && i < self->plan->n_members; i++) {
    const node held = node_of_term(&self->plan->terms[i]);
    if (held.column == at.column && held.lag > at.lag) return true;
  }
  return false;
}

static void add_curves(const planning *self, equation_worker *own) {
  equation_plan *plan = self->plan;
  const int count = plan->n_members;
  double *score = own->vector[0];
  kernels.multiply(self->model->residual, self->model->weight, own->fit.length, score);
  const double curve_price = chi_squared_quantile(CURVE_LEVEL, BENDS),
               product_price = choice_price(self->model->rows, larger(count, 1));
  leader curve[MOST_BENT] = {{0}}, pair[MOST_PRODUCTS] = {{0}};
  for (int a = 0; a < count && !job_stopped(self->owner->work); a++) {
    const node one = node_of_term(&plan->terms[a]);
    if (!may_bend(&plan->terms[a])) continue;
    const double held = held_gain(self, AS_CURVE, one, one),
                 square = held_gain(self, AS_PRODUCT, one, one);
    keep_leader(curve, MOST_BENT,
                (leader){.size = curve_gain(self, score, one) + held - (held > 0 ? 0 : curve_price),
                         .index = a});
    keep_leader(pair, MOST_PRODUCTS, (leader){.size = square, .index = a * count + a});
    for (int b = 0; b < a; b++) {
      const node other = node_of_term(&plan->terms[b]);
      if (may_bend(&plan->terms[b]))
        keep_leader(pair, MOST_PRODUCTS,
                    (leader){.size = fmax(held_gain(self, AS_PRODUCT, one, other),
                                          product_gain(self, score, one, other, own->vector[1]) -
                                              product_price),
                             .index = a * count + b});
    }
  }
  for (int a = count; a < plan->count; a++)
    if (precedes_member(self, node_of_term(&plan->terms[a])))
      keep_leader(
          curve, MOST_BENT,
          (leader){.size = curve_gain(self, score, node_of_term(&plan->terms[a])) - curve_price,
                   .index = a});
  for (int i = 0; i < MOST_BENT && curve[i].size > 0 &&
                  WINDOWS_PER_TERM * (plan->count + BENDS) < self->model->rows;
       i++)
    add_block(self, node_of_term(&plan->terms[curve[i].index]), CURVE_PRIOR);
  for (int i = 0; i < MOST_PRODUCTS && pair[i].size > 0; i++) {
    const node one = node_of_term(&plan->terms[pair[i].index / count]);
    planned_term *next = add_term(
        self, (term){.kind = PRODUCT, .index = one.column, .lag = one.lag}, NULL, CURVE_PRIOR);
    next->term.other = node_of_term(&plan->terms[pair[i].index % count]);
    next->candidate = -1 - i;
  }
}

/* An effect may grow with the spread, and calm rows, which count most, would then understate its
 * mean. A block of the members times the spread takes up that growth, or shrinks to nothing. */
static void add_scaled_members(const planning *self) {
  equation_plan *plan = self->plan;
  for (int i = 0, count = 0; i < plan->n_members && count < MOST_SCALED; i++) {
    planned_term next = plan->terms[i];
    if (next.term.what.kind != MEASURED || next.term.what.index == self->target) continue;
    plan->terms[plan->count++] = (planned_term){
        .term = next.term, .is_scaled = true, .candidate = SCALED_GROUP, .prior = CURVE_PRIOR};
    count++;
  }
}

/* What the same-step parents explain is part of the variable's news too. */
static double innovation_of(const planning *self) {
  const target_model *model = self->model;
  double variance = model->squares / fmax(model->rows, 1);
  for (const member *next = model->member; next < model->member + model->n_members; next++)
    if (next->what.kind == AS_LINE && lag_of(self->search, next->what) == 0)
      variance += next->weight * next->weight * self->search->shock_variance[next->what.source];
  return sqrt(fmin(variance, 1));
}

void plan_equation(void *context, int target, int worker) {
  const estimating *owner = context;
  const model_search *search = owner->owner;
  planning self = {.owner = owner,
                   .search = search,
                   .target = target,
                   .model = &search->model[target],
                   .plan = &owner->equation[target],
                   .sums = 0};
  const int first_lag = search->source[target].first_lag;
  if (search->has_own_lag && first_lag > 0)
    add_line(&self, (node){.column = target, .lag = first_lag});
  for (int i = 0; i < self.model->n_members; i++)
    add_member_terms(&self, self.model->member[i].what);
  self.plan->n_members = self.plan->count;
  self.plan->innovation = innovation_of(&self);
  if (owner->plan->shrinks && !self.model->is_exact &&
      equation_count(&owner->out.families[target]) == 1)
    add_weak(&self);
  if (self.model->is_curved) add_curves(&self, &search->workers[worker]);
  if (owner->plan->shrinks && self.model->has_spread) add_scaled_members(&self);
}

static const double *fill_column(const estimating *self, equation_worker *own,
                                 const planned_term *what) {
  double *out = own->product[own->n_products++];
  const node at = node_of_term(what);
  if (what->is_scaled) {
    const target_model *model = own->model;
    double mean = 0, count = 0;
    for (int t = 0; t < own->fit.length; t++) {
      mean += out[t] = model->weight[t] > 0 ? 1 / sqrt(model->precision[t]) : 0;
      count += model->weight[t] > 0;
    }
    const double *values = self->owner->source[at.column].net - at.lag;
    for (int t = 0; t < own->fit.length; t++) out[t] = values[t] * (out[t] * count / mean - 1);
    return out;
  }
  if (!what->fading) {
    fill_product(self, at, what->term.other, out);
    absorb_baselines(&own->background, out);
    return out;
  }
  const double *weight;
  const shape sum = {.kind = AS_FADING,
                     .source = at.column,
                     .layer = what->candidate / self->request->variables,
                     .which = what->fading - 1};
  memset(out, 0, own->fit.length * sizeof(double));
  for (int k = 0, count = lag_weights(&self->owner->prior, sum, &weight); k < count; k++)
    add_scaled(self->owner->source[at.column].net - at.lag - k, weight[k], own->fit.length, out);
  return out;
}

/* A category's equations share their terms, so they keep the flat columns alone. */
static void drop_blocks(equation_worker *own) {
  block_list *all = &own->background.all;
  own->model->blocks.has_levels = false;
  for (int k = 0; k < all->count; k++)
    if (all->column[k].block != FLAT_BLOCK || own->owner->background->recipe[k].part == DRIVER_PART)
      all->column[k].values = NULL;
}

equation_worker *load_columns(const estimating *self, int worker, int target, int level) {
  const equation_plan *plan = &self->equation[target];
  equation_worker *own = start_equation(self->workers, worker, target, false);
  const target_model *model = own->model;
  if (equation_count(&self->out.families[target]) > 1) drop_blocks(own);
  if (plan->working)
    restart_equation(own, plan->working[2 * level], plan->working[2 * level + 1],
                     plan->fit[level].rows);
  else
    restart_equation(own, self->owner->source[target].whole, model->weight, model->rows);
  own->fit.knows_noise = plan->working != NULL;
  load_blocks(&own->background.all, &model->blocks, &own->fit, own->origin);
  for (const planned_term *next = plan->terms; next < plan->terms + plan->count; next++)
    mixed_offer(&own->fit, next->values ? next->values : fill_column(self, own, next));
  return own;
}

void cross_columns(const estimating *self, equation_worker *own, int level) {
  mixed_cross(&own->fit);
  mixed_save(&own->fit, self->equation[own->target].crossed[level]);
}

void reduce_columns(const estimating *self, equation_worker *own, int level) {
  posterior *fit = &self->equation[own->target].fit[level];
  mixed_reduce(&own->fit, &own->model->blocks.variances);
  fit->rows = own->fit.rows;
  fit->windows = own->fit.df;
  for (int i = 0; i <= fit->size; i++) {
    const double *row = triangle_row(own->fit.reduced, i < fit->size ? i + 1 : 0);
    /* What the background has taken whole is rounding. */
    const bool varies = i == fit->size || row[i + 1] > COLLINEAR_SHARE * fit->rows;
    for (int j = 0; j <= i; j++)
      triangle_row(fit->cross, i)[j] = varies * row[j < fit->size ? j + 1 : 0];
  }
}

void posterior_residual(const equation_worker *own, const posterior *fit, double *out) {
  own->coefficient[0] = 1;
  for (int a = 0; a < fit->size; a++) own->coefficient[a + 1] = -fit->mean[a];
  mixed_leftover(&own->fit, own->coefficient, out, own->fitted, own->level_effect);
}
