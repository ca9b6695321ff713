/* Chooses between hidden drivers and same-step edges, by penalised likelihood. */
#ifndef CITS_HIDDEN_H
#define CITS_HIDDEN_H

#include "cancelling.h"
#include "design/drivers.h"
#include "nuisance.h"

enum { CHOOSE_DRIVERS = -1 };

/* On three variables a driver and a triangle of edges are the same model. Each further driver needs
 * two more. */
static inline int most_drivers(int variables) {
  return smaller(larger(variables / 2 - 1, 0), MAX_DRIVERS);
}

/* Starts from the lagged models without drivers, and ends with the complete ones. Returns NULL
 * where there is no driver. With `by_shocks`, it stops as soon as a moving average is plain, and
 * leaves that there. */
const driver_fit *search_structure(search *linear, nuisance_search *terms, int wanted,
                                   const moving_average **by_shocks);

#endif
