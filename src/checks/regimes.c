#include "regimes.h"

#include <string.h>

#include "design/criterion.h"
#include "splits.h"
#include "switches.h"

/* The switches are revised so many times at most, since two can take turns without end. */
enum { MOST_REVISIONS = 6 };
/* Unless more are asked for, the criterion chooses up to so many regimes. */
enum { MOST_CHOSEN = 6 };

static void settle_regimes(switching *self) {
  regime_fit *fit = self->fit;
  const int regimes = fit->chain.regimes;
  for (int j = 0; j < self->scan->targets; j++) forget_estimates(self, j);
  start_chain(self);
  fit_switching(self);
  for (int turn = 0; turn < MOST_REVISIONS && revise_switches(self); turn++) fit_switching(self);
  int parameters = regimes * (regimes - 1);
  for (int j = 0; j < self->scan->targets; j++)
    parameters += self->equation[j].has_spreads * (regimes - 1);
  fit->price =
      fit->n_switches * switch_price(self) + parameters * parameter_price(self->scan->rows);
}

static void record_forecasts(const switching *self) {
  const residual_scan *scan = self->scan;
  for (int j = 0; j < scan->targets; j++) {
    double *forecast = self->fit->forecast + (size_t)j * scan->length;
    const scanned_equation *given = &scan->equation[j];
    memset(forecast, 0, scan->length * sizeof(double));
    for (int k = 0; is_active(&self->equation[j]) && k < self->fit->chain.regimes; k++)
      for (int t = 0; t < scan->rows; t++)
        if (given->root[t] > 0)
          forecast[t] +=
              self->predicted[k][t] * (given->residual[t] - self->equation[j].error[k][t]);
  }
}

/* Regimes can mimic heavy tails or a changing spread, and raise the likelihood by that alone. Only
 * a change of weights makes the next row's mean more predictable. This is the squared score of that
 * gain, which holds under any spread. */
static double forecast_gain(const switching *self, const regime_fit *rival) {
  const residual_scan *scan = self->scan;
  double sum = 0, variance = 0;
  for (int j = 0; j < scan->targets; j++) {
    if (!is_active(&self->equation[j])) continue;
    const double *own = self->fit->forecast + (size_t)j * scan->length,
                 *other = rival->forecast + (size_t)j * scan->length;
    for (int t = 0; t < scan->rows; t++) {
      const double error = scan->equation[j].residual[t] - other[t],
                   score = (own[t] - other[t]) * error / self->equation[j].variance[0];
      sum += score;
      variance += score * score;
    }
  }
  return sum > 0 ? sum * sum / variance : 0;
}

static regime_fit *regime_fit_new(const switching *self) {
  regime_fit *fit = NEW(self->work, regime_fit, 1);
  for (int k = 0; k < self->most_regimes; k++)
    fit->chance[k] = NEW(self->work, double, self->scan->length);
  fit->forecast = NEW(self->work, double, (size_t)self->scan->targets * self->scan->length);
  return fit;
}

static double criterion_of(const regime_fit *fit) { return fit->deviance + fit->price; }

static void swap_fits(regime_fit **one, regime_fit **other) {
  regime_fit *const kept = *one;
  *one = *other;
  *other = kept;
}

static const regime_fit *add_regimes(switching *self) {
  const bool is_asked = self->request.regimes > 0;
  const double cells = (double)self->scan->targets * self->scan->candidates.count;
  regime_fit *chosen = self->fit, *best = regime_fit_new(self), *trial = regime_fit_new(self);
  regime_split splits[SPLITS];
  for (int i = 0; i < SPLITS; i++) splits[i].is_moved = NEW(self->work, bool, self->scan->rows);
  while (chosen->chain.regimes < self->most_regimes) {
    self->fit = chosen;
    if (chosen->chain.regimes > 1) settle_regimes(self);
    propose_splits(self, splits);
    bool is_found = false;
    for (int i = 0; i < SPLITS; i++) {
      /* The largest of so many scores is about this by chance. */
      const bool stands_out = splits[i].score > sqrt(2 * log(cells));
      if (!stands_out && !(is_asked && i == 0 && isfinite(splits[i].score))) break;
      /* A weight that the best first split has taken up would lead to that split again. */
      if (is_found && chosen->chain.regimes == 1 &&
          is_switch(best, splits[i].by.target, splits[i].by.candidate))
        continue;
      self->fit = trial;
      start_from_split(self, chosen, &splits[i]);
      settle_regimes(self);
      record_forecasts(self);
      const bool pays = beats(criterion_of(trial), criterion_of(chosen)) &&
                        forecast_gain(self, chosen) > choice_price(self->scan->rows, cells);
      if (!(is_asked || pays) || (is_found && criterion_of(trial) >= criterion_of(best))) continue;
      swap_fits(&trial, &best);
      is_found = true;
    }
    if (!is_found) break;
    swap_fits(&chosen, &best);
  }
  return chosen;
}

const regime_fit *fit_regimes(job *work, const regime_request *request) {
  switching self = {work, *request, request->scan,
                    .most_regimes = request->regimes > 0 ? request->regimes : MOST_CHOSEN};
  allocate_switching(&self);
  regime_fit *fit = self.fit = regime_fit_new(&self);
  fit->chain = (markov_chain){request->label ? request->regimes : 1, {1}, {{1}}};
  for (int t = 0; t < self.scan->rows; t++)
    fit->chance[request->label ? request->label[t] : 0][t] = 1;
  if (!request->label) return add_regimes(&self);
  settle_regimes(&self);
  return fit;
}
