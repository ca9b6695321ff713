/* The model that a hidden driver must beat: every lagged weight, shrunk, and shocks that correlate
 * freely. A driver beats a sparse graph on almost any real data, whose weak edges it stands in for.
 */
#ifndef CITS_RIVAL_H
#define CITS_RIVAL_H

#include "search.h"

typedef struct {
  double score;         /* on the scale of the search's own */
  double *row_deviance; /* the sparse models', about its expectation */
} full_model;

/* `sparse` are the best models without drivers, whose shocks must be current. */
full_model fit_full_rival(const search *linear, const target_model *sparse);

#endif
