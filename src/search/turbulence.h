/* A few short spells of huge shocks have too few rows for a spread to be learned, and the lags of
 * any other series could be fitted to them. So each has a variance of its own. */
#ifndef CITS_TURBULENCE_H
#define CITS_TURBULENCE_H

#include "equation.h"

/* Lists the spells in the residual of the worker's model. The rows that they discount are hardly
 * fitted, so a later call releases only a spell that the other rows predict. */
void find_turbulence(const equation_worker *own);

/* Multiplies the spells' rows by their precision, to this power. */
void discount_turbulence(const target_model *model, double power, double *values);

#endif
