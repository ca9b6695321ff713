/* Chooses between hidden drivers and same-step edges, by penalised likelihood. */
#ifndef CITS_HIDDEN_H
#define CITS_HIDDEN_H

#include "latent/drivers.h"
#include "nuisance.h"

enum { CHOOSE_DRIVERS = -1 };

/* On three variables a driver and a triangle of edges are the same model. Each further driver needs
 * two more. */
static inline int most_drivers(int variables) {
  return smaller(larger(variables / 2 - 1, 0), MAX_DRIVERS);
}

typedef struct {
  driver_fit *drivers; /* NULL where there is none */
  /* NULL, or the models under drivers that fit about as well as the edges do, and were left out. */
  const target_model *with_drivers;
  const driver_fit *left_out;
} structure_choice;

/* Starts from the lagged models without drivers, and ends with the complete ones. */
structure_choice search_structure(search *linear, nuisance_search *terms, int wanted);

#endif
