/* Directions from the skew of two smoothed series, whose shocks the smoothing hides: the robust
 * measure of Hyvarinen and Smith (2013). */
#ifndef CITS_SKEW_H
#define CITS_SKEW_H

#include "local.h"

/* In standard errors: the direction is right about nine times in ten. */
#define SKEW_MARGIN 1.28

/* Fills the local problems' `skew`. The measure needs to know which way the causes are skewed. That
 * is read from all the linked series together, so their signs do not matter. */
void score_skews(const local_search *local);

#endif
