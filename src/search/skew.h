/* Directions from the skew of two smoothed series, whose shocks the smoothing hides: a robust
 * pairwise measure. */
#ifndef CITS_SKEW_H
#define CITS_SKEW_H

#include "search.h"

/* Gives each variable a normal score per neighbour, for its being the cause. The measure needs to
 * know which way the causes are skewed. That is read from all the linked series together, so their
 * signs do not matter. */
void score_skews(const model_search *owner, const neighbour_list *near, double *const *skew);

#endif
