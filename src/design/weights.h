/* The rows' weights. A row counts less where all shocks are wide, or where it reads a glitch.
 * These weights multiply any chances that the rows came with. */
#ifndef CITS_WEIGHTS_H
#define CITS_WEIGHTS_H

#include "series.h"

/* Weights whose variance is less save under a tenth of the rows. */
#define LEAST_WEIGHT_VARIANCE 0.1

/* Sets the weights, and returns whether any differs from 1. Each variable's `residual` is 0 outside
 * its windows. A glitch also reaches the rows that read it, at the `lags`. */
bool weigh_rows(job *work, series *data, double *const *residual, const int *lags, int n_lags);

#endif
