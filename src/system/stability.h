/* Whether a disturbance grows or fades, found by following one: the power method. */
#ifndef CITS_STABILITY_H
#define CITS_STABILITY_H

#include "system.h"

/* The factor by which a disturbance grows per step, in the long run. */
double largest_root(job *work, const dynamic_system *system);

/* The first step by which a disturbance has exploded, or 0, and then its largest variable.
 * `is_held` marks the variables that cannot follow it. */
int explosive_step(job *work, const dynamic_system *system, const int *is_held, int steps,
                   int *variable);

#endif
