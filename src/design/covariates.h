/* How a covariate enters every equation: freely at its first lags, and through blocks beyond. */
#ifndef CITS_COVARIATES_H
#define CITS_COVARIATES_H

#include "background.h"

/* Further ones have their free lags alone, and no curves. */
enum { MOST_SMOOTH_COVARIATES = 16, MOST_CURVED_COVARIATES = 6 };

/* The most recipes that plan_covariates() adds. */
int covariate_recipes(const table *raw, covariate_reach reach);

/* It takes a block for each smooth covariate from `first_block` on, and then one for each curve. */
void plan_covariates(job *work, background_plan *self, covariate_reach reach, int first_block);

#endif
