/* One equation whose weights vary between trials, independently and normally, beside an intercept
 * per trial. The variances are restricted maximum likelihood's, by MacKay's fixed point. */
#ifndef CITS_RANDOM_SLOPES_H
#define CITS_RANDOM_SLOPES_H

#include "runtime/job.h"

/* `values` has a column per source and then the target, without NaN. `trial` counts from 0. */
typedef struct {
  int rows, sources, trials;
  const double *values;
  const int *trial;
} sloped_rows;

/* `spread` is per source, and the others are [trial][source]. */
typedef struct {
  double *deviation, *variance; /* from the mean weight, and given it */
  double *pooling;              /* the share of a weight that the mean supplies */
  double *spread;
} trial_slopes;

void fit_random_slopes(job *work, const sloped_rows *from, trial_slopes out);

#endif
