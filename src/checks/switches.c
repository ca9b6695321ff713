#include "switches.h"

#include <string.h>

#include "design/criterion.h"
#include "linalg/gram.h"

double switch_price(const switching *self) {
  const residual_scan *scan = self->scan;
  return choice_price(scan->rows, (double)scan->targets * scan->candidates.count) +
         (self->fit->chain.regimes - 2) * parameter_price(scan->rows);
}

static double spread_evidence(const switching *self, int target) {
  switching_equation *own = &self->equation[target];
  const switching_equation kept = *own;
  const double gain =
      solve_regime_spreads(self, target, self->fit->chain.regimes, self->fit->chance);
  *own = kept;
  return gain;
}

/* Each switch's Wald statistic: its differences, weighed by the inverse of their covariance. */
static void weigh_switches(switching *self, int target) {
  const regime_fit *fit = self->fit;
  const switching_equation *own = &self->equation[target];
  const int regimes = fit->chain.regimes, last = difference_place(own, regimes, own->shared);
  const double handicap =
      is_switch(fit, target, LEVEL_CANDIDATE) ? level_handicap(self, target) : 0;
  solve_regime_weights(self, target, regimes, fit->chance);
  for (int s = 0, column = own->shared; s < fit->n_switches; s++) {
    if (fit->switches[s].target != target) continue;
    if (fit->switches[s].candidate == SPREAD_CANDIDATE) {
      self->evidence[s] = spread_evidence(self, target);
      continue;
    }
    double difference[MOST_REGIMES];
    int place[MOST_REGIMES];
    for (int k = 0; k < regimes - 1; k++) {
      place[k] = difference_place(own, k + 1, column);
      difference[k] = triangle_row(self->normal, last)[place[k]];
    }
    cholesky_whiten(self->normal, last, place, regimes - 1, self->coefficient, difference);
    self->evidence[s] = dot_product(difference, difference, regimes - 1);
    if (fit->switches[s].candidate == LEVEL_CANDIDATE) self->evidence[s] -= handicap;
    column++;
  }
}

static void cross_targets(const switching *self, const double *const *with, double *out) {
  const residual_scan *scan = self->scan;
  const int count = scan->candidates.count;
  gram_run(self->work, "Regimes",
           (product){.a = {.column = (const double *const *)self->vector, .count = scan->targets},
                     .b = {.column = with, .count = count},
                     .end = scan->length,
                     .out = out,
                     .stride = count});
}

/* Every weight's score test for a difference between the regimes, with a sandwich variance. */
static void score_switches(const switching *self) {
  const residual_scan *scan = self->scan;
  const size_t cells = (size_t)scan->targets * scan->candidates.count;
  double *sum = self->sums + cells, *variance = self->squares + cells;
  memset(self->strength, 0, cells * sizeof(double));
  memset(sum, 0, cells * sizeof(double));
  memset(variance, 0, cells * sizeof(double));
  for (int k = 0; k < self->fit->chain.regimes; k++) {
    fill_influences(self, k);
    cross_targets(self, scan->candidates.column, self->sums);
    for (int j = 0; j < scan->targets; j++)
      kernels.multiply(self->vector[j], self->vector[j], scan->length, self->vector[j]);
    cross_targets(self, (const double *const *)self->squared, self->squares);
    for (size_t cell = 0; cell < cells; cell++) {
      if (!(self->squares[cell] > 0)) continue;
      self->strength[cell] += self->sums[cell] * self->sums[cell] / self->squares[cell];
      sum[cell] += self->sums[cell];
      variance[cell] += self->squares[cell];
    }
  }
  for (size_t cell = 0; cell < cells; cell++)
    if (variance[cell] > 0) self->strength[cell] -= sum[cell] * sum[cell] / variance[cell];
}

/* A long memory hides a level's score, so that switch is tried out. */
static double level_evidence(switching *self, int target) {
  regime_fit *fit = self->fit;
  switching_equation *own = &self->equation[target];
  fit->switches[fit->n_switches++] =
      (switching_weight){.target = target, .candidate = LEVEL_CANDIDATE};
  lay_out_switches(self, target);
  weigh_switches(self, target);
  const double evidence = self->evidence[--fit->n_switches];
  lay_out_switches(self, target);
  if (is_active(own))
    solve_regime_weights(self, target, fit->chain.regimes, fit->chance);
  else
    forget_estimates(self, target);
  return evidence;
}

/* The target's best further switch that would pay its price. */
static bool find_switch(switching *self, int target, double price, int *found) {
  const scanned_equation *given = &self->scan->equation[target];
  const int count = self->scan->candidates.count;
  double best = price;
  for (int c = SPREAD_CANDIDATE; c < count && self->fit->n_switches < MOST_SWITCHES; c++) {
    if (is_switch(self->fit, target, c)) continue;
    double evidence = 0;
    if (c == SPREAD_CANDIDATE) {
      if (self->request.is_normal[target] || is_active(&self->equation[target]))
        evidence = spread_evidence(self, target);
    } else if (c == LEVEL_CANDIDATE && given->reading[WITHOUT_TREND].residual) {
      evidence = level_evidence(self, target);
    } else if (given->is_open[c]) {
      evidence = self->strength[(size_t)target * count + c];
    }
    if (!(evidence > best)) continue;
    best = evidence;
    *found = c;
  }
  return best > price;
}

bool revise_switches(switching *self) {
  regime_fit *fit = self->fit;
  const double price = switch_price(self);
  bool has_changed = false;
  score_switches(self);
  for (int j = 0; j < self->scan->targets; j++) {
    int weakest = -1, best = 0;
    const bool has_more = find_switch(self, j, price, &best);
    if (is_active(&self->equation[j])) {
      weigh_switches(self, j);
      has_changed |= solve_freedom(self, j, fit->chain.regimes, fit->chance);
    }
    for (int s = 0; s < fit->n_switches; s++)
      if (fit->switches[s].target == j &&
          self->evidence[s] < (weakest < 0 ? price : self->evidence[weakest]))
        weakest = s;
    /* Hidden regimes need one switch to be told apart by. */
    if (weakest >= 0 && (self->request.label || fit->n_switches > 1 || has_more)) {
      /* The later targets' switches must stay in the order of their columns. */
      fit->n_switches--;
      for (int s = weakest; s < fit->n_switches; s++) fit->switches[s] = fit->switches[s + 1];
      has_changed = true;
    }
    if (has_more)
      fit->switches[fit->n_switches++] = (switching_weight){.target = j, .candidate = best};
    has_changed |= has_more;
  }
  return has_changed;
}
