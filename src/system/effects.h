/* What changes where a variable or a covariate is moved. */
#ifndef CITS_EFFECTS_H
#define CITS_EFFECTS_H

#include "paths.h"
#include "readings.h"

/* A nonlinear effect is a mean over batches of rows. Each also runs under one draw of the weights.
 */
enum { EFFECT_BATCHES = 48 };

/* Sets a column to `after` in place of `before`. Where that is NaN, adds `after` to it. */
typedef struct {
  int column;
  double before, after;
} move;

typedef struct {
  const dynamic_system *system;
  shared_shocks shared;
  int steps, n_moves, n_outcomes, n_mediators;
  const move *moves;
  const outcome *outcomes;
  const int *mediator;   /* the effect is then the whole, less what is left with these held */
  const double *impulse; /* NULL, or [variable, step]: shocks that take the moves' place */
  bool is_sustained, is_cumulative;
  bool skips_variance; /* of linear effects, which then need not be summed */
  bool is_ratio;       /* the logarithm of the ratio of the means, in place of their difference */
} effect_request;

/* Each is [step, outcome, move]: the effect if the moved variable comes last among those that share
 * its shock, that if it comes first, and the variance of either. */
typedef struct {
  double *last, *first, *variance;
} effect_table;

/* Impulse responses along the mean slopes, with the delta method's variance. Without `has_joint`,
 * that leaves out the errors of the jointly estimated weights. */
void linear_effects(job *work, const effect_request *request, bool has_joint, effect_table out);

/* The mean over the recording's rows of what the move would have changed there. The variance is
 * from draws of the jointly estimated weights. */
void averaged_effects(job *work, const effect_request *request, const recording *data,
                      const noise_source *noise, effect_table out);

#endif
