/* Each variable's spread, as a second small model of the same kind. The size of its shocks follows
 * the trend's cosines, a season, the level, its own recent shocks, and the other variables'. */
#ifndef CITS_SPREAD_H
#define CITS_SPREAD_H

#include "search.h"

/* Sets each model's `precision` and `size` from its residual. `is_due` may be NULL for all. */
void fit_spreads(const model_search *self, const bool *is_due);

#endif
