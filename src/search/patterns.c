#include "patterns.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "linalg/distributions.h"

/* The chance that noise earns a target a pattern of one kind. */
static const double PATTERN_LEVEL = 0.005;
/* A jump leaves a spike of over so many standard deviations. A smaller step shows in the running
 * sum. */
static const double LEAST_SPIKE = 3.5;
static const double PROMISING_GAIN = 7;
enum { SPIKES = 4, LEARNING_ROUNDS = 6, WINDOWS_PER_PATTERN = 20 };

static bool holds_pattern(const equation_worker *own, term what) {
  const pattern_list *held = &own->model->patterns;
  for (int i = 0; i < held->count; i++)
    if (same_term(held->what[i], what)) return true;
  return false;
}

static void put_on_trial(equation_worker *own, pattern_trial *trial, term what) {
  for (int i = 0; i < trial->count; i++)
    if (same_term(trial->what[i], what)) return;
  double *values = own->on_trial[trial->count];
  fill_pattern(&own->background, what, values);
  /* The first lag passes a step on. */
  for (int at = own->fit.length - 1; what.kind == STEP && at > 0; at--)
    values[at] -= own->model->own_weight * values[at - 1];
  trial->what[trial->count] = what;
  trial->offer[trial->count] = offer_column(
      own,
      (shape){.kind = AS_LINE, .source = own->target, .layer = NO_LAYER, .which = 1 + trial->count},
      values);
  trial->count++;
}

static bool has_room(const target_model *model) {
  return !model->is_exact && model->rows >= WINDOWS_PER_PATTERN * (model->patterns.count + 1);
}

pattern_trial offer_sinusoids(equation_worker *own) {
  const prepared_series *prepared = own->owner->prepared;
  pattern_trial trial = {0};
  for (int k = 0; prepared->allowed.cycles && has_room(own->model) && k < MAX_SINUSOIDS; k++) {
    const term what = {.kind = COSINE, .at = prepared->found.frequency[own->target][k]};
    if (what.at == 0 || holds_pattern(own, what)) continue;
    put_on_trial(own, &trial, what);
    put_on_trial(own, &trial, (term){.kind = SINE, .at = what.at});
  }
  return trial;
}

/* What the largest shock on a step's shorter side would gain it alone. */
static double outlier_gain(const equation_worker *own, int at) {
  const target_model *model = own->model;
  const bool is_early = 2 * at < own->fit.length;
  double rows = 0, largest = 0;
  for (int t = is_early ? 0 : at; t < (is_early ? at : own->fit.length); t++) {
    const double pull = fabs(model->weight[t] * model->residual[t]);
    rows += model->weight[t];
    if (pull > largest) largest = pull;
  }
  return largest * largest / rows;
}

static void offer_step(equation_worker *own, pattern_trial *trial, int row) {
  const term what = {.kind = STEP, .at = row_origin(&own->owner->prepared->data->raw, row)};
  const target_model *model = own->model;
  const int at = own->owner->prepared->line.place[row];
  trial->spike[trial->count] =
      fmax(model->weight[at] * pow(model->residual[at], 2), outlier_gain(own, at));
  if (!holds_pattern(own, what)) put_on_trial(own, trial, what);
}

pattern_trial offer_steps(equation_worker *own) {
  const timeline *line = &own->owner->prepared->line;
  const target_model *model = own->model;
  const double noise = model->squares / model->rows, kept = model->own_weight;
  pattern_trial trial = {0};
  if (!own->owner->prepared->allowed.steps || !has_room(model)) return trial;
  leader spike[SPIKES] = {{0}}, largest_sum = {0};
  double sum = 0, before = 0;
  for (int t = 0; t < line->rows; t++) {
    const double weight = model->weight[line->place[t]], residual = model->residual[line->place[t]],
                 after = model->rows - before;
    if (before >= FEWEST_EVENTS && after >= FEWEST_EVENTS && weight > 0) {
      /* A first jump makes the rows after it count less, and must not hide the second. */
      const double size = fmax(weight, 1) * residual * residual;
      if (size > LEAST_SPIKE * LEAST_SPIKE * noise)
        keep_leader(spike, SPIKES, (leader){.size = size, .index = t});
      /* A trend has taken all of a step but what lies near it. */
      const double spread =
          fmin(before * after / model->rows, model->rows / (1 + own->model->used));
      keep_leader(&largest_sum, 1,
                  (leader){.size = pow(kept * weight * residual - (1 - kept) * sum, 2) /
                                   (kept * kept * weight + pow(1 - kept, 2) * spread),
                           .index = t});
    }
    sum += weight * residual;
    before += weight;
  }
  for (int k = 0; k < SPIKES && spike[k].size > 0; k++) offer_step(own, &trial, spike[k].index);
  if (largest_sum.size > noise) offer_step(own, &trial, largest_sum.index);
  return trial;
}

static double trial_gain(const equation_worker *own, const pattern_trial *trial, int which) {
  const double gain = gram_slope_of(own->gram, trial->offer[which]).gain;
  return isnan(gain) ? 0 : gain;
}

/* Without noise there are no shocks. */
static double shock_gain(const equation_worker *own, double square) {
  return gram_is_exact(own->gram) ? 0 : own->gram->df * log1p(square / own->gram->squares);
}

/* Holds the members and the patterns that are left, and returns the weakest of those that do not
 * pay. */
static int weakest_pattern(equation_worker *own, const pattern_trial *trial, const bool *is_left) {
  const double level = PATTERN_LEVEL / own->model->rows;
  int count = own->set.given.n_members, weakest = -1;
  for (int i = 0; i < trial->count; i++)
    if (is_left[i]) own->set.members[count++] = trial->offer[i];
  gram_condition(own->gram, own->set.members, count);
  double least = 0;
  for (int i = 0; i < trial->count; i++) {
    if (!is_left[i] || trial->what[i].kind == SINE) continue;
    const bool is_wave = trial->what[i].kind == COSINE;
    const double surplus =
        is_wave ? trial_gain(own, trial, i) + trial_gain(own, trial, i + 1) + 2 * log(level)
                : trial_gain(own, trial, i) - shock_gain(own, trial->spike[i]) -
                      pow(normal_score_at(log(level)), 2);
    if (surplus < least) weakest = i;
    least = fmin(least, surplus);
  }
  return weakest;
}

/* The blocks would keep out a pattern that they have taken, so they are learned beside the best. */
static bool learn_beside_best(equation_worker *own, const pattern_trial *trial,
                              block_variances *variances) {
  leader best = {.size = PROMISING_GAIN, .index = -1};
  for (int i = 0; i < trial->count; i++)
    keep_leader(&best, 1, (leader){.size = trial_gain(own, trial, i), .index = i});
  if (best.index < 0 || !has_blocks(&own->fit)) return false;
  const int count = own->set.given.n_members;
  own->set.members[count] = trial->offer[best.index];
  learn_beside(own, variances, own->set.members, count + 1, LEARNING_ROUNDS);
  reduce_equation(own, variances);
  return true;
}

bool judge_patterns(equation_worker *own, const pattern_trial *trial) {
  block_variances beside = own->model->blocks.variances;
  const bool has_moved = learn_beside_best(own, trial, &beside);
  bool is_left[MAX_TRIALS + 1];
  memset(is_left, true, sizeof is_left);
  for (int weakest; (weakest = weakest_pattern(own, trial, is_left)) >= 0;)
    is_left[weakest] = is_left[weakest + (trial->what[weakest].kind == COSINE)] = false;
  if (has_moved) reduce_equation(own, &own->model->blocks.variances);
  pattern_list *held = &own->model->patterns;
  const int before = held->count;
  for (int i = 0; i < trial->count && held->count < MAX_PATTERNS; i++) {
    if (!is_left[i] || trial->what[i].kind == SINE) continue;
    load_pattern(own->owner->background, held->count, &own->model->blocks);
    held->what[held->count++] = trial->what[i];
  }
  return held->count > before;
}
