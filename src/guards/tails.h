/* The guards on a single score. They lower evidence that rests on a few time points (rare spikes,
 * skew, shared bursts) or on the slow swings of persistent series. */
#ifndef CITS_TAILS_H
#define CITS_TAILS_H

#include "../core/sample.h"

/* Both residuals are given the conditioning set, and zero outside the windows. */
typedef struct {
  const double *target;
  double *source; /* overwritten */
  const sample *windows;
  double
      persistence; /* the target's coefficients on its own past, summed; NaN to skip that guard */
} residual_pair;

/* Takes the plain test's normal score for the pair, and never raises it. */
double guarded_score(const residual_pair *pair, double score);

#endif
