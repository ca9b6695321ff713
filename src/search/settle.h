/* The last step of a search: calibrated tests of every candidate, given its target's model. */
#ifndef CITS_SETTLE_H
#define CITS_SETTLE_H

#include "pairs.h"

/* Members that fail the calibrated test leave. Then so do those that could not be edges at a false
 * discovery rate of 5%, because chance members lend each other strength. */
void settle_search(const pair_search *pairs, same_step_offers which);

#endif
