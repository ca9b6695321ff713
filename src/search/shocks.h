/* A variable's shock is what the recorded past leaves of it. A source may act through its shock, as
 * news moves a price, and not through its value. */
#ifndef CITS_SHOCKS_H
#define CITS_SHOCKS_H

#include "nuisance.h"

/* Computes the shocks of the variables that are `wanted`, and of those that the models read, from
 * the linear models as they stand. `wanted` may be NULL. */
void refresh_shocks(const search *linear, const bool *wanted);

/* Lets each lagged source enter as its shock, where that beats its value. No shock may lead back to
 * itself, so all can be recovered from the data. Marks the targets whose models change. */
void try_lagged_shocks(const search *linear, nuisance_search *terms, bool *has_changed);

#endif
