/* A network in which a variable follows its parents' shocks, not their values, beside common
 * factors. It is fitted to the lagged correlations, so the shocks need not be recoverable. */
#ifndef CITS_MOVING_AVERAGE_H
#define CITS_MOVING_AVERAGE_H

#include "linalg/moments.h"

/* The normal score from which a candidate is in the model. */
#define MOVING_AVERAGE_BAR 3.3

/* Per layer, then target, then source. Layer 0 is lag 0, which has no weights. */
typedef struct {
  int variables, layers, factors;
  const int *lags;
  double *score;              /* normal, on the scale of its layer's median cell */
  double *weight, *std_error; /* in the data's units */
  double misfit;              /* the mean logarithm of those scales: 0 for a true model */
} moving_average;

/* `lags` rise from 0. Takes the best number of factors from `fewest` to `most`. */
moving_average fit_moving_average(job *work, const moments *known, const int *lags, int layers,
                                  int fewest, int most);

/* -1 for a lag that has no layer. */
static inline int layer_of(const moving_average *self, int lag) {
  for (int layer = 0; layer < self->layers; layer++)
    if (self->lags[layer] == lag) return layer;
  return -1;
}

static inline size_t cell_of(const moving_average *self, int layer, int source, int target) {
  return ((size_t)layer * self->variables + target) * self->variables + source;
}

#endif
