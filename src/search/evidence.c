#include "evidence.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "equation.h"
#include "linalg/distributions.h"
#include "links.h"
#include "screen.h"

/* Multiples of the level at which a source joins. Below the first, a pair's test is a likelihood
 * ratio. Below the second it is calibrated, and above the third it leaves the model. */
static const double RATIO_LEVELS = 10;
static const double CALIBRATED_LEVELS = 5, LEAVING_LEVELS = 2;
/* The ratio of two small gains is noise. */
static const double MOST_WIDENING = 2;
/* On a smooth trend's variance, so that what its shrinkage leaves can no longer be matched. */
static const double ROUGHER_TREND = 100;
enum { RATIO_ROUNDS = 4, NULL_ROUNDS = 8 };
enum { MOST_PASSES = 3 };

/* A source's best shape, given the members that do not involve it. */
typedef struct {
  int offer;
  double plain, gain; /* before and after the likelihood ratio and the calibration */
  double ratio;       /* the factor that the first put on it */
  double log_p, inflation;
} verdict;

typedef struct {
  const model_search *owner;
  verdict **verdicts; /* per worker and variable */
} weighing;

/* The shapes that a test is about: a source's at one layer, or at all the lagged ones. */
enum { LAGGED_LAYERS = -2, NO_SOURCE = -1 };

static bool is_about(const equation_worker *own, int which, int source, int layer) {
  const shape what = own->shape[which];
  if (which == own->own_lag)
    return source == own->target && layer >= 0 &&
           own->owner->request->lags[layer] == own->owner->source[source].first_lag;
  if (what.layer == NO_LAYER || !involves(what, source)) return false;
  if (layer == LAGGED_LAYERS) return lag_of(own->owner, what) > 0;
  return what.layer == layer && what.kind != AS_CHANGE &&
         (what.kind != AS_SHOCK || lag_of(own->owner, what) > 0);
}

/* Conditions on the other members, which it leaves in `held`. Returns how many. */
static int condition_without(const equation_worker *own, int source, int layer) {
  int count = 0;
  for (const int *next = own->set.members; next < own->set.members + own->set.given.n_members;
       next++)
    if (!is_about(own, *next, source, layer)) own->held[count++] = *next;
  if (count < own->set.given.n_members || own->gram->n_members != count)
    gram_condition(own->gram, own->held, count);
  return count;
}

static shape as_searched(const equation_worker *own, int which, int layer) {
  return which == own->own_lag ? (shape){.kind = AS_LINE, .source = own->target, .layer = layer}
                               : own->shape[which];
}

static verdict best_shape(const equation_worker *own, int source, int layer) {
  const model_search *owner = own->owner;
  verdict best = {.offer = -1, .plain = NAN, .gain = NAN, .ratio = 1, .log_p = NAN, .inflation = 1};
  double most = -INFINITY;
  for (int i = 0; i < offer_count(own); i++) {
    if (!is_about(own, i, source, layer)) continue;
    const shape what = as_searched(own, i, layer);
    if (layer < 0 && rule_for(owner->request, own->target,
                              what.layer * owner->request->variables + source) == FORBIDDEN)
      continue;
    const double gain = gram_slope_of(own->gram, i).gain,
                 surplus = gain - owner->prior.bar[what.layer][what.kind];
    if (!(surplus > most + 1e-9)) continue;
    most = surplus;
    best.offer = i;
    best.plain = best.gain = gain;
  }
  return best;
}

/* Bonferroni's bound where it is small. Unlike that, it stays below 1. */
static double log_p_of(const equation_worker *own, const verdict *found, int layer) {
  const shape what = as_searched(own, found->offer, layer);
  const double share = (layer < 0 ? share_of : share_at_lag)(&own->owner->prior, what),
               tails = normal_log_tails(found->gain);
  return tails - log(share + (1 - share) * exp(tails));
}

/* Under the alternative's variances, a slow stranger would take the background's place, so the null
 * has its own. A stranger with a trend of the same shape would still win, so the source must also
 * show beside a rougher trend. */
static double likelihood_ratio(const equation_worker *own, int count, int which) {
  block_variances null = own->model->blocks.variances, alternative = null;
  const bool is_null = count == own->set.given.n_members,
             is_alternative =
                 own->set.offers[which].is_member && count == own->set.given.n_members - 1;
  own->held[count] = which;
  double gain =
      learn_beside(own, &null, own->held, count, is_null ? 0 : NULL_ROUNDS) -
      learn_beside(own, &alternative, own->held, count + 1, is_alternative ? 0 : RATIO_ROUNDS);
  for (int h = 0; h < PROFILES; h++) null.of[WANDER_BLOCK][h] *= ROUGHER_TREND;
  gain = fmin(gain, learn_beside(own, &null, own->held, count, 0) -
                        learn_beside(own, &null, own->held, count + 1, 0));
  return fmax(gain, 0) * (own->gram->df - 1.5) / own->fit.df;
}

/* Least squares finds a memory too short, and a source that moves with the
 * target's past takes up that error (Stambaugh's bias). Returns how far that moves the source's
 * score, which matters near a unit root. */
static double memory_bias(const equation_worker *own, int count, int which) {
  if (own->own_lag < 0 || which == own->own_lag || own->gram->position[own->own_lag] == 0) return 0;
  const gram_slope without = gram_slope_of(own->gram, own->own_lag);
  const double noise = own->gram->squares / own->gram->df;
  own->held[count] = which;
  gram_condition(own->gram, own->held, count + 1);
  const gram_slope with = gram_slope_of(own->gram, own->own_lag);
  const double overlap =
      1 - without.variance / noise / (with.variance / (own->gram->squares / own->gram->df));
  gram_condition(own->gram, own->held, count);
  if (!(with.slope < without.slope && overlap > 0)) return 0;
  /* Both are times the rows. Where a drift makes the error tiny, the bias goes too. */
  const double bias = 2 + 4 * fmin(fmax(with.slope, 0), 1),
               error = own->fit.rows * sqrt(with.variance);
  return sqrt(overlap) * bias * fmin(1 / error, error / 4);
}

static void calibrate_verdict(equation_worker *own, verdict *found, int layer) {
  found->log_p = log_p_of(own, found, layer);
  const double level = own->owner->prior.level * (layer < 0 ? 1 : own->owner->prior.layer[layer]);
  if (!(found->log_p < log(fmin(CALIBRATED_LEVELS * level * (layer < 0 ? 1 : 2), 0.25)))) return;
  /* The ratio and the allowance guard against the same slow strangers, so only the stricter counts.
   */
  const double ratio = fmin(found->ratio, 1);
  const calibrated result = calibrate_offer(own, found->offer, found->gain / ratio);
  found->gain = result.score * fmin(ratio * result.allowance, 1);
  found->inflation = result.inflation;
  found->log_p = log_p_of(own, found, layer);
}

static verdict test_source(equation_worker *own, int source, int layer) {
  const int count = condition_without(own, source, layer);
  verdict found = best_shape(own, source, layer);
  if (found.offer < 0) return found;
  if (found.plain > 0 &&
      log_p_of(own, &found, layer) < log(RATIO_LEVELS * own->owner->prior.level)) {
    if (has_blocks(&own->fit)) found.gain = likelihood_ratio(own, count, found.offer);
    found.gain = pow(fmax(sqrt(found.gain) - memory_bias(own, count, found.offer), 0), 2);
    found.ratio = found.gain / found.plain;
  }
  calibrate_verdict(own, &found, layer);
  return found;
}

static bool has_free_member(const equation_worker *own, int source) {
  for (const int *next = own->set.members; next < own->set.members + own->set.given.n_members;
       next++)
    if (is_about(own, *next, source, LAGGED_LAYERS) && own->set.offers[*next].bar != FIXED_MEMBER)
      return true;
  return false;
}

static bool is_tested(const equation_worker *own, int source) {
  return source != own->target && own->first_line[source] > 0;
}

static void close_source(equation_worker *own, int source) {
  boundary *set = &own->set;
  for (int i = 0; i < offer_count(own); i++)
    if (is_about(own, i, source, LAGGED_LAYERS) && set->offers[i].bar != FIXED_MEMBER)
      set->offers[i].bar = NOT_OFFERED;
  for (int i = set->given.n_members - 1; i >= 0; i--)
    if (set->offers[set->members[i]].bar == NOT_OFFERED) remove_member(set, i);
}

/* The search knew neither the likelihood ratios nor the calibration. Returns whether they change
 * it. */
static bool correct_members(equation_worker *own, const verdict *found) {
  const double level = log(own->owner->prior.level);
  bool has_changed = false;
  for (int i = 0; i < own->owner->request->variables; i++) {
    if (!is_tested(own, i) || found[i].offer < 0) continue;
    offer *best = &own->set.offers[found[i].offer];
    if (has_free_member(own, i) && found[i].log_p > level + log(LEAVING_LEVELS)) {
      close_source(own, i);
      has_changed = true;
    } else if (!has_free_member(own, i) && !best->is_member && found[i].log_p < level &&
               found[i].ratio > 1) {
      best->bar = fmin(best->bar, found[i].plain);
      add_member(&own->set, found[i].offer);
      has_changed = true;
    }
  }
  return has_changed;
}

static void test_pairs(equation_worker *own, verdict *found) {
  const search_request *request = own->owner->request;
  for (int pass = 1;; pass++) {
    for (int i = 0; i < request->variables && !job_stopped(own->set.work); i++)
      if (is_tested(own, i)) found[i] = test_source(own, i, LAGGED_LAYERS);
    if (pass == MOST_PASSES || !correct_members(own, found)) break;
    fit_background(own);
    grow_and_shrink(&own->set);
  }
  for (int i = 0; i < request->variables; i++) {
    if (!is_tested(own, i)) continue;
    const size_t pair = (size_t)own->target * request->variables + i;
    request->pair_p[pair] = exp(found[i].log_p);
    own->owner->widening[pair] = fmin(1 / sqrt(found[i].ratio), MOST_WIDENING);
    own->owner->discount[pair] = fmax(found[i].plain * (1 - found[i].ratio), 0);
  }
}

/* The graph lists lags, so a change becomes its two. */
static void open_changes(equation_worker *own) {
  boundary *set = &own->set;
  for (int i = set->given.n_members - 1; i >= 0; i--) {
    const shape what = own->shape[set->members[i]];
    if (what.kind != AS_CHANGE) continue;
    remove_member(set, i);
    for (int k = 0; k < 2; k++)
      add_member(
          set, offer_shape(
                   own, (shape){.kind = AS_LINE, .source = what.source, .layer = what.layer + k}));
  }
  apply_condition(set);
}

static int line_offer(equation_worker *own, int source, int layer) {
  if (own->own_lag >= 0 && is_about(own, own->own_lag, source, layer)) return own->own_lag;
  return offer_shape(own, (shape){.kind = AS_LINE, .source = source, .layer = layer});
}

static void record_slope(equation_worker *own, int source, int layer, double inflation) {
  const search_request *request = own->owner->request;
  const size_t cell = cell_of(own->owner, own->target, source, layer);
  const int which = line_offer(own, source, layer);
  const gram_slope line = which < 0 ? (gram_slope){.slope = NAN, .variance = NAN, .gain = NAN}
                                    : gram_slope_of(own->gram, which);
  const double unit = unit_ratio(own->owner, own->target, source);
  request->estimate[cell] = unit * line.slope;
  request->std_error[cell] = unit * sqrt(line.variance * inflation);
}

static void record_cell(equation_worker *own, int source, int layer, const verdict *found) {
  const search_request *request = own->owner->request;
  const size_t cell = cell_of(own->owner, own->target, source, layer);
  /* Nothing can add to a model without noise. */
  const double log_p = isnan(found->log_p) && own->model->is_exact && own->gram->df > FEWEST_EVENTS
                           ? 0
                           : found->log_p;
  request->p_value[cell] = exp(log_p);
  request->statistic[cell] = copysign(normal_score_at(log_p), request->estimate[cell]);
  if (found->offer >= 0) own->owner->best_kind[cell] = (unsigned char)own->shape[found->offer].kind;
}

/* `pair` is NULL for the target's own lags. */
static void test_lags(equation_worker *own, int source, const verdict *pair) {
  const search_request *request = own->owner->request;
  const int apart = pair ? condition_without(own, source, LAGGED_LAYERS) : -1;
  for (int layer = has_same_step(request); layer < request->n_lags; layer++) {
    const int count = condition_without(own, source, layer);
    record_slope(own, source, layer, pair ? pair->inflation : 1);
    verdict found = best_shape(own, source, layer);
    if (found.offer >= 0 && pair && found.offer == pair->offer && count == apart) {
      found.gain = pair->gain;
      found.log_p = log_p_of(own, &found, layer);
    } else if (found.offer >= 0) {
      found.gain *= found.ratio = pair ? fmin(pair->ratio, 1) : 1;
      calibrate_verdict(own, &found, layer);
    }
    record_cell(own, source, layer, &found);
  }
}

static void test_same_step(equation_worker *own, int source) {
  const verdict found = test_source(own, source, 0);
  record_slope(own, source, 0, found.inflation);
  record_cell(own, source, 0, &found);
}

/* A curve that came by chance would make every answer a simulation, so it must be clear. The more
 * it gains, the less of that its calibration must confirm. */
static bool has_clear_curve(equation_worker *own) {
  const model_search *owner = own->owner;
  const boundary *set = &own->set;
  for (int i = 0; i < set->given.n_members; i++) {
    const shape what = own->shape[set->members[i]];
    if (what.kind != AS_CURVE && what.kind != AS_PRODUCT) continue;
    memcpy(own->held, set->members, set->given.n_members * sizeof(int));
    own->held[i] = own->held[set->given.n_members - 1];
    gram_condition(own->gram, own->held, set->given.n_members - 1);
    const double bar = owner->prior.bar[what.layer][what.kind] +
                       2 * log(10.0 * owner->request->variables),
                 gain = gram_slope_of(own->gram, set->members[i]).gain;
    if (gain > bar &&
        calibrate_offer(own, set->members[i], gain).score > bar * fmax(bar / gain, 0.5))
      return true;
  }
  return false;
}

/* The background holds the same lags, and would hide them. So they are searched in its place. */
static void test_own_lags(equation_worker *own) {
  boundary *set = &own->set;
  block_variances variances = own->model->blocks.variances;
  if (remembers_recently(&variances)) {
    forget_recent_memory(&variances);
    for (int i = 0; i < offer_count(own); i++)
      if (own->shape[i].source != own->target || own->shape[i].kind != AS_LINE)
        set->offers[i].bar = set->offers[i].is_member ? FIXED_MEMBER : NOT_OFFERED;
    reduce_equation(own, &variances);
    grow_and_shrink(set);
  }
  test_lags(own, own->target, NULL);
}

static void lower_p(const model_search *owner, size_t cell, double log_p) {
  const search_request *request = owner->request;
  if (!(exp(log_p) < request->p_value[cell])) return;
  request->p_value[cell] = exp(log_p);
  request->statistic[cell] = copysign(normal_score_at(log_p), request->statistic[cell]);
  owner->best_kind[cell] = ON_SPREAD;
}

/* The size of the residual has an equation of its own, which is searched in the same way. */
static void test_spread(equation_worker *own) {
  const model_search *owner = own->owner;
  const shortlist *listed = &own->model->listed;
  double *mask = own->vector[1];
  for (int at = 0; at < own->fit.length; at++)
    mask[at] = own->model->weight[at] > 0 ? owner->window[at] : 0;
  restart_equation(own, own->model->size, mask, own->model->rows);
  mixed_add_background(&own->fit, owner->prepared->clock->all.column[0]);
  for (int k = 0; k < listed->n_extras; k++)
    if (listed->extra[k].kind == ON_SPREAD) offer_shape(own, listed->extra[k]);
  if (offer_count(own) == 0) return;
  mixed_cross(&own->fit);
  clear_members(&own->set);
  reduce_equation(own, &(block_variances){0});
  grow_and_shrink(&own->set);
  for (int i = 0; i < offer_count(own); i++) {
    const shape what = own->shape[i];
    condition_without(own, what.source, what.layer);
    verdict found = best_shape(own, what.source, what.layer);
    if (found.offer != i) continue;
    calibrate_verdict(own, &found, what.layer);
    lower_p(owner, cell_of(owner, own->target, what.source, what.layer), found.log_p);
    double *pair =
        &owner->request->pair_p[(size_t)own->target * owner->request->variables + what.source];
    if (rule_for(owner->request, own->target,
                 what.layer * owner->request->variables + what.source) != FORBIDDEN)
      *pair = fmin(*pair, exp(found.log_p) / owner->prior.layer[what.layer]);
  }
}

static void evidence_task(void *context, int target, int worker) {
  const model_search *owner = ((const weighing *)context)->owner;
  verdict *found = ((const weighing *)context)->verdicts[worker];
  equation_worker *own = start_equation(owner->workers, worker, target, false);
  offer_neighbours(own);
  offer_model(own, true);
  settle_equation(own);
  test_pairs(own, found);
  open_changes(own);
  save_equation(own);
  for (int i = 0; i < owner->request->variables && !job_stopped(owner->work); i++) {
    if (!is_tested(own, i)) continue;
    test_lags(own, i, &found[i]);
    if (acts_within_step(owner->request, owner->place, i, target) &&
        find_offer(own, (shape){.kind = AS_LINE, .source = i, .layer = 0}) >= 0)
      test_same_step(own, i);
  }
  own->model->is_curved = has_clear_curve(own);
  test_links(own);
  test_own_lags(own);
  if (own->model->size) test_spread(own);
}

void weigh_evidence(const model_search *self) {
  job *work = self->work;
  weighing plan = {.owner = self, .verdicts = NEW(work, verdict *, work->threads)};
  for (int i = 0; i < work->threads; i++)
    plan.verdicts[i] = NEW(work, verdict, self->request->variables);
  screen_sources(self, NULL, (screened_kinds){.last = true});
  for_targets(self, "Tests", NULL, 4000, evidence_task, &plan);
}

typedef struct {
  const model_search *owner;
  bool calibrates;
} measuring;

/* A member's slope can be read without taking it out, unless another is about the same. */
static bool is_sole_member(const equation_worker *own, int which, int source, int layer) {
  for (const int *next = own->set.members; next < own->set.members + own->set.given.n_members;
       next++)
    if (*next != which && is_about(own, *next, source, layer)) return false;
  return true;
}

static void measure_source(equation_worker *own, int source, bool calibrates) {
  for (int layer = source == own->target && has_same_step(own->owner->request);
       layer < own->owner->request->n_lags; layer++) {
    const int which = line_offer(own, source, layer);
    const bool stays = !calibrates && is_sole_member(own, which, source, layer);
    condition_without(own, stays ? NO_SOURCE : source, layer);
    const double gain = which < 0 ? NAN : gram_slope_of(own->gram, which).gain;
    record_slope(own, source, layer,
                 calibrates && gain > 0 ? calibrate_offer(own, which, gain).inflation : 1);
  }
}

/* The cross-products grow with the square of the offers, so the sources come a few at a time. */
static void measure_task(void *context, int target, int worker) {
  enum { BATCH_LINES = 64 };
  const measuring *plan = context;
  const search_request *request = plan->owner->request;
  const int batch = larger(BATCH_LINES / request->n_lags, 1);
  for (int first = 0; first < request->variables && !job_stopped(plan->owner->work);
       first += batch) {
    equation_worker *own = start_equation(plan->owner->workers, worker, target, false);
    const int end = smaller(first + batch, request->variables);
    for (int i = first; i < end; i++)
      for (int layer = i == target && has_same_step(request); layer < request->n_lags; layer++)
        line_offer(own, i, layer);
    offer_model(own, false);
    reduce_equation(own, &own->model->blocks.variances);
    for (int i = first; i < end; i++) measure_source(own, i, plan->calibrates);
  }
}

void measure_candidates(const model_search *self, bool calibrates) {
  for_targets(self, "Weights", NULL, 50.0 * candidate_count(self->request), measure_task,
              &(measuring){.owner = self, .calibrates = calibrates});
}
