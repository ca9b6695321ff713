/* The guards on a single score. They lower evidence that rests on a few time points (rare spikes,
 * skew, shared bursts) or on the slow swings of persistent series. */
#ifndef CITS_TAILS_H
#define CITS_TAILS_H

#include "baselines.h"

/* Both residuals are given the conditioning set, and zero outside the windows. */
typedef struct {
  const double *target;
  double *source; /* may be overwritten */
  double *scratch;
  regression *fit; /* its first `conditions` columns are the conditioning set; one more must fit */
  int conditions;
  double persistence; /* the target's coefficients on its own past, summed; NaN for a self edge */
  const baseline_scratch *baselines;
  const double *slow_source; /* NULL, or the source before conditioning if it is slow */
} residual_pair;

/* Takes the plain test's normal score for the pair, and never raises it. */
double guarded_score(const residual_pair *pair, double score);

/* For independent rows: a score that holds whatever the spread and the tails are. */
double robust_score(const residual_pair *pair, double score);

/* How much more the sums of some products vary between stretches of rows than independent rows
 * allow; 1 unless that is clear. Leaves the stretches' sums in `products`, and their count. */
double episode_dispersion(double *products, int length, int *count);

#endif
