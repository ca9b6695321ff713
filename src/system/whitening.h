/* A linear system as the filter that turns its variables into their one-step forecast errors, given
 * the covariates and the drivers. Each variable is in units of its error's standard deviation. */
#ifndef CITS_WHITENING_H
#define CITS_WHITENING_H

#include "sources.h"

typedef struct {
  job *work;
  dynamic_system system; /* keeps every variable's shock */
  int width, longest;    /* the padded number of variables, and the most lags */
  double *weight;        /* [target, lag, source], from lag 0 */
  int *lags;             /* per source: its last lag that counts */
  triangle root;         /* of the errors' correlations */
  double *deviation, *unit;
  paths **ahead;
} whitening;

whitening *whitening_new(job *work, const dynamic_system *system);

/* Reads the system's present weights. With `random`, the errors' variances are perturbed too. */
void fill_whitening(whitening *self, stream *random, double windows);

static inline double *filter_weights(const whitening *self, int source, int lag) {
  return self->weight + ((size_t)source * (self->longest + 1) + lag) * self->width;
}

/* Whether the weights have faded by the last lag. */
bool has_faded(const whitening *self);

#endif
