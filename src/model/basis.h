/* The basis in which an equation's weights are shrunk. The lags of a slow source are nearly the
 * same column, so a prior on each alone would rule out a response to its changes, however little
 * the data say. Each lag is therefore taken net of those of its source that come earlier in the
 * equation. */
#ifndef CITS_BASIS_H
#define CITS_BASIS_H

#include "plan.h"

/* Changes the cross-products, and keeps the change above their diagonal. */
void enter_basis(const equation_plan *plan, posterior *fit);

/* Turns the posterior's mean and its `covariance` into those of the terms' own weights. */
void leave_basis(const equation_plan *plan, posterior *fit, triangle covariance);

#endif
