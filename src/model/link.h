/* Counts under the log link and categories under the logit, by iteratively reweighted least
 * squares. */
#ifndef CITS_LINK_H
#define CITS_LINK_H

#include "equation.h"

enum { LINK_VECTORS = 4 };

/* Leaves the working cross-products of the last round in each of the target's posteriors. The
 * worker must hold the target's columns. */
void fit_link(const estimating *self, int worker, int target, const sample *windows);

/* The target's values less their fitted means, in its standard deviations. */
void link_residual(const estimating *self, int worker, int target, const sample *windows,
                   double *out);

#endif
