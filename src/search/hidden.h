/* Hidden drivers. One is sought only where the residuals move together, and kept only if it clearly
 * beats the edges and links that would stand in for it. */
#ifndef CITS_HIDDEN_H
#define CITS_HIDDEN_H

#include "latent/drivers.h"
#include "search.h"

enum { CHOOSE_DRIVERS = -1 };

/* On three variables a driver and a triangle of edges are the same model. Each further driver needs
 * two more. */
static inline int most_drivers(int variables) {
  return smaller(larger(variables / 2 - 1, 0), MAX_DRIVERS);
}

/* Leaves the models as they are with the drivers, or returns NULL and leaves them alone. */
const driver_fit *seek_drivers(model_search *self, int wanted);

/* Fits so many beside members that stay. `courses` is NULL, or a guess at each, a column of rows.
 */
const driver_fit *attach_drivers(model_search *self, int count, const double *courses);

#endif
