/* The direction in which residuals move together most: where a hidden driver would show. */
#ifndef CITS_FACTOR_H
#define CITS_FACTOR_H

#include "design/series.h"
#include "linalg/dense.h"

/* Two variables that move together are a link. */
enum { FEWEST_LOADED = 3 };

typedef struct {
  double *weight;  /* per variable, on its residual */
  bool *is_loaded; /* per variable: whether it clearly takes part */
  int loaded;      /* 0 unless the direction stands out from noise */
  double gain;     /* in deviance */
} common_factor;

typedef struct {
  const series *data;
  double *correlation, *vector, **basis;
  dense_room room;
  double **sums; /* per variable, over stretches of rows */
} factor_finder;

factor_finder factor_finder_new(job *work, const series *data);

/* Looks at single rows, and at sums over stretches, where a slow driver shows better. `removed`
 * directions have been taken out already, which leaves the others a larger share. */
common_factor leading_factor(job *work, const factor_finder *self, double *const *residual,
                             int removed);

#endif
