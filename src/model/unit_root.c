#include "unit_root.h"

#include <math.h>

/* The prior odds that the own lags sum to exactly 1, against anything from 0 to 1. */
static const double ROOT_ODDS = 1;

/* The intercept, the trend, the steps and the sinusoids. Each counts by the square of its degree of
 * freedom, since the likelihood allows for one that its prior holds. */
static double slow_df(const equation_worker *own) {
  const mixed *fit = &own->fit;
  double df = 0;
  for (int a = 0; a < fit->n_active; a++) {
    const block_column *column = &fit->background[fit->active[a]];
    const recipe *how = &own->owner->background->recipe[own->origin[fit->active[a]]];
    if (!how->has_term || (how->part != CLOCK_PART && how->part != PATTERN_PART)) continue;
    double share = 1;
    for (int k = a; column->block != FLAT_BLOCK && k < fit->n_active; k++)
      share -= pow(mixed_inverse_factor(fit, k)[a], 2) /
               prior_variance(&own->model->blocks.variances, column);
    df += share * share;
  }
  return df;
}

void allow_unit_root(const equation_plan *plan, const equation_worker *own, triangle covariance) {
  const posterior *fit = plan->fit;
  if (plan->count == 0 || plan->terms->term.what.index != own->target || !(fit->cross.entry[0] > 0))
    return;
  double sum = 0;
  for (int i = 0; i < plan->count; i++) {
    const term what = plan->terms[i].term.what;
    if (what.index == own->target && (what.kind == MEASURED || what.kind == WEAK))
      sum += fit->mean[i];
  }
  /* Given the other weights, which their priors hold. Each slow column adds to the bias. */
  const double variance = fit->noise / fit->cross.entry[0], gap = 1 - sum,
               bias = gap > 0 ? fmin((slow_df(own) + fmax(sum, 0)) * variance / gap, gap) : 0,
               left = gap - bias;
  const double odds = ROOT_ODDS * exp(-left * left / variance / 2) / sqrt(4 * acos(0) * variance),
               chance = odds / (1 + odds);
  fit->mean[0] += bias + chance * left;
  covariance.entry[0] += chance * fmax((1 - chance) * left * left - variance, 0);
}
