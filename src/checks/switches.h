/* Chooses the weights that differ between given regimes. */
#ifndef CITS_SWITCHES_H
#define CITS_SWITCHES_H

#include "switching.h"

/* Of one switching weight, by the criterion. */
double switch_price(const switching *self);

/* Each target takes its strongest further switch, or gives up its weakest, by the criterion.
 * Returns whether anything changed. */
bool revise_switches(switching *self);

#endif
