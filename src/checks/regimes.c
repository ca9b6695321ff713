#include "regimes.h"

#include <string.h>

#include "design/criterion.h"
#include "splits.h"
#include "switches.h"

/* The switches are revised so many times at most, since two can take turns without end. */
enum { MOST_REVISIONS = 6 };
/* Unless more are asked for, the criterion chooses up to so many regimes. */
enum { MOST_CHOSEN = 6 };
enum { SHORTEST_SPELL = 2 * FEWEST_EVENTS };
/* A row is clearly in a regime from this chance on. */
static const double CLEAR_CHANCE = 0.9;

static void settle_regimes(switching *self) {
  regime_fit *fit = self->fit;
  const int regimes = fit->chain.regimes;
  for (int j = 0; j < self->scan->targets; j++) forget_estimates(self, j);
  start_chain(self);
  fit_switching(self);
  for (int turn = 0; turn < MOST_REVISIONS && revise_switches(self); turn++) fit_switching(self);
  fit->price = fit->n_switches * switch_price(self) +
               regimes * (regimes - 1) * parameter_price(self->scan->rows);
}

static void record_forecasts(const switching *self) {
  const residual_scan *scan = self->scan;
  for (int j = 0; j < scan->targets; j++) {
    double *forecast = self->fit->forecast + (size_t)j * scan->length,
           *spread = self->fit->spread_forecast + (size_t)j * scan->length;
    const scanned_equation *given = &scan->equation[j];
    const switching_equation *own = &self->equation[j];
    memset(forecast, 0, scan->length * sizeof(double));
    memset(spread, 0, scan->length * sizeof(double));
    for (int k = 0; is_active(own) && k < self->fit->chain.regimes; k++) {
      const double log_variance = log(own->variance[k] / own->variance[0]);
      for (int t = 0; t < scan->rows; t++) {
        if (!(given->root[t] > 0)) continue;
        forecast[t] += self->predicted[k][t] * (given->residual[t] - own->error[k][t]);
        spread[t] += self->predicted[k][t] * log_variance;
      }
    }
  }
}

/* Adds to each row's `score` how far the change in a forecast goes with the rival's error. */
static void add_forecast_scores(const switching *self, const regime_fit *rival, int target,
                                bool of_spread, double *score) {
  const scanned_equation *given = &self->scan->equation[target];
  const size_t first = (size_t)target * self->scan->length;
  const double *own = (of_spread ? self->fit->spread_forecast : self->fit->forecast) + first,
               *other = (of_spread ? rival->spread_forecast : rival->forecast) + first,
               unit = 1 / sqrt(self->equation[target].variance[0]);
  double *error = self->scratch, mean_error = 0, mean_change = 0;
  for (int t = 0; t < self->scan->rows; t++) {
    error[t] = unit * (given->residual[t] - rival->forecast[first + t]);
    if (of_spread) error[t] = sqrt(fabs(error[t]) * exp(-other[t] / 2));
    mean_error += (given->root[t] > 0) * error[t] / given->windows;
    mean_change += (own[t] - other[t]) / given->windows;
  }
  for (int t = 0; t < self->scan->rows; t++)
    if (given->root[t] > 0)
      score[t] +=
          (of_spread ? 1 : unit) * (own[t] - other[t] - mean_change) * (error[t] - mean_error);
}

/* Regimes can mimic heavy or skewed tails, and raise the likelihood by that alone. Only spells make
 * the next row's mean or spread more predictable. This is the squared score of that gain. */
static double forecast_gain(const switching *self, const regime_fit *rival, bool of_spread) {
  const int length = self->scan->length;
  double *score = memset(self->weight, 0, length * sizeof(double)), sum = 0;
  for (int j = 0; j < self->scan->targets; j++)
    if (of_spread ? self->equation[j].has_spreads && self->request.is_normal[j]
                  : self->equation[j].size > self->equation[j].shared)
      add_forecast_scores(self, rival, j, of_spread, score);
  for (int t = 0; t < self->scan->rows; t++) sum += score[t];
  return sum > 0 ? sum * sum / kernels.dot(score, score, length) : 0;
}

/* A level or a spread that only grows passes through its regimes once, and never returns. */
static bool has_returns(const switching *self) {
  const regime_fit *fit = self->fit;
  int moves = 0, starts = 0;
  for (int t = 0, last = 0; t < self->scan->rows; t++) {
    int now = last;
    for (int k = 0; k < fit->chain.regimes; k++)
      if (fit->chance[k][t] > CLEAR_CHANCE) now = k;
    moves += !self->request.starts[t] && now != last;
    starts += self->request.starts[t];
    last = now;
  }
  return starts > 1 || moves >= fit->chain.regimes;
}

static regime_fit *regime_fit_new(const switching *self) {
  regime_fit *fit = NEW(self->work, regime_fit, 1);
  for (int k = 0; k < self->most_regimes; k++)
    fit->chance[k] = NEW(self->work, double, self->scan->length);
  fit->forecast = NEW(self->work, double, (size_t)self->scan->targets * self->scan->length);
  fit->spread_forecast = NEW(self->work, double, (size_t)self->scan->targets * self->scan->length);
  return fit;
}

static double criterion_of(const regime_fit *fit) { return fit->deviance + fit->price; }

static void swap_fits(regime_fit **one, regime_fit **other) {
  regime_fit *const kept = *one;
  *one = *other;
  *other = kept;
}

static double candidate_cells(const switching *self) {
  return (double)self->scan->targets * self->scan->candidates.count;
}

/* A long memory forecasts a switching level nearly as well, so it is enough that its spells last.
 */
static bool has_lasting_levels(const switching *self) {
  const markov_chain *chain = &self->fit->chain;
  bool has_level = false;
  for (int j = 0; j < self->scan->targets; j++) has_level |= is_read_bare(self, j);
  for (int k = 0; k < chain->regimes; k++)
    if (chain->transition[k][k] < 1 - 1.0 / SHORTEST_SPELL) return false;
  return has_level;
}

static bool pays(const switching *self, const regime_fit *fewer) {
  const double price = choice_price(self->scan->rows, candidate_cells(self));
  return beats(criterion_of(self->fit), criterion_of(fewer)) &&
         (forecast_gain(self, fewer, false) > price ||
          (has_returns(self) &&
           (forecast_gain(self, fewer, true) > price || has_lasting_levels(self))));
}

static const regime_fit *add_regimes(switching *self) {
  const bool is_asked = self->request.regimes > 0;
  regime_fit *chosen = self->fit, *best = regime_fit_new(self), *trial = regime_fit_new(self);
  regime_split splits[SPLIT_KINDS][SPLITS];
  for (int i = 0; i < SPLIT_KINDS * SPLITS; i++)
    splits[i / SPLITS][i % SPLITS].is_moved = NEW(self->work, bool, self->scan->rows);
  while (chosen->chain.regimes < self->most_regimes) {
    self->fit = chosen;
    if (chosen->chain.regimes > 1) settle_regimes(self);
    propose_splits(self, splits);
    bool is_found = false;
    for (int i = 0; i < SPLIT_KINDS * SPLITS; i++) {
      const regime_split *split = &splits[i / SPLITS][i % SPLITS];
      /* The largest of so many scores is about this by chance. */
      const bool stands_out = split->score > sqrt(2 * log(candidate_cells(self)));
      if (!stands_out && !(is_asked && i == 0 && isfinite(split->score))) continue;
      /* A weight that the best first split has taken up would lead to that split again. */
      if (is_found && chosen->chain.regimes == 1 &&
          is_switch(best, split->by.target, split->by.candidate))
        continue;
      self->fit = trial;
      start_from_split(self, chosen, split);
      settle_regimes(self);
      record_forecasts(self);
      if (!(is_asked || pays(self, chosen)) ||
          (is_found && criterion_of(trial) >= criterion_of(best)))
        continue;
      swap_fits(&trial, &best);
      is_found = true;
    }
    if (!is_found) break;
    swap_fits(&chosen, &best);
  }
  return chosen;
}

const regime_fit *fit_regimes(job *work, const regime_request *request) {
  switching self = {.work = work,
                    .request = *request,
                    .scan = request->scan,
                    .most_regimes = request->regimes > 0 ? request->regimes : MOST_CHOSEN};
  allocate_switching(&self);
  regime_fit *fit = self.fit = regime_fit_new(&self);
  fit->chain = (markov_chain){
      .regimes = request->label ? request->regimes : 1, .start = {1}, .transition = {{1}}};
  for (int t = 0; t < self.scan->rows; t++)
    fit->chance[request->label ? request->label[t] : 0][t] = 1;
  if (!request->label) return add_regimes(&self);
  settle_regimes(&self);
  return fit;
}
