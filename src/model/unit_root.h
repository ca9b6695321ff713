/* Least squares finds a variable's memory too short, so an effect that lasts would seem to fade. */
#ifndef CITS_UNIT_ROOT_H
#define CITS_UNIT_ROOT_H

#include "plan.h"

/* Corrects the sum of the target's own lags, and with it the posterior's mean and `covariance`. */
void allow_unit_root(const equation_plan *plan, const equation_worker *own, triangle covariance);

#endif
