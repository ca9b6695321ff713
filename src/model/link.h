/* Counts under the log link and categories under the logit, by iteratively reweighted least
 * squares. */
#ifndef CITS_LINK_H
#define CITS_LINK_H

#include "plan.h"

/* Whether a count's residuals from its line follow the square of that line, as a log link implies.
 */
bool prefers_logs(const equation_worker *own, int target);

/* Leaves the working response and weights of the last round in the plan, and their cross-products
 * in the posterior. */
void fit_link(const estimating *self, int worker, int target, int level);

/* The target's values less their fitted means, in its standard deviations. Each working response
 * must have been replaced by its equation's sum. */
void link_residual(const estimating *self, const equation_worker *own, double *out);

#endif
