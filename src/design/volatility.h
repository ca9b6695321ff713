/* A hidden driver of the shocks' spread. Each series that shares it predicts the others' spread. */
#ifndef CITS_VOLATILITY_H
#define CITS_VOLATILITY_H

#include "drivers.h"

/* Per variable, what the past and the other variables imply of its spread. */
typedef struct implied_spread {
  const driver_fit *fit; /* whose shocks hold the forecast of its residual's bell */
  double **precision;    /* the inverse of its residual's size, up to a factor */
} implied_spread;

/* Fits the drivers' model to bells of the residuals. NULL where no spread is shared. */
const implied_spread *find_shared_spread(job *work, const series *data, double *const *residual);

#endif
