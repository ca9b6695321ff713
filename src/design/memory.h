/* How far back each variable's own past predicts it. This bounds the own lags that its model is
 * offered. A running mean is an exponentially weighted mean of the earlier values in a trial. */
#ifndef CITS_MEMORY_H
#define CITS_MEMORY_H

#include "sample.h"

/* In steps. It takes over where a few own lags end. */
enum { MEAN_HORIZON = 10 };

typedef struct {
  int first_lag;          /* the shortest at which it is recorded too; 0 if there is none */
  int order;              /* tau or more */
  double autocorrelation; /* at lag 1 */
  bool is_smooth; /* its memory fades faster than its last value suggests, as after a blur */
  bool drifts;    /* its running mean is on offer */
} memory;

/* One entry per variable. Sets the columns' reach. Without `is_offered`, each order is tau. */
memory *measure_memory(job *work, series *data, bool is_offered);

/* NaN, or a weight of 0, marks a missing value. `weight` may be NULL. */
void running_mean(const table *raw, const double *values, const double *weight, double *out);

/* The fall in deviance that one more own lag must bring, once a long memory is established. Many
 * small coefficients matter together, so it is near Akaike's price. */
double own_lag_price(const series *data, double windows);

#endif
