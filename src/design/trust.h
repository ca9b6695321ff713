/* How far each value can be believed: 1 for most, 0 where it is missing, and little for a glitch.
 */
#ifndef CITS_TRUST_H
#define CITS_TRUST_H

#include "series.h"

/* A value that is trusted less counts as missing. */
#define LEAST_TRUST 0.01

enum { NO_GLITCHES = -1 };

/* `values` is NaN where missing. Glitches are sought if `column` says which of the table's it is.
 * Returns whether any trust is below 1. */
bool weigh_values(const table *raw, const double *values, int column, double *trust);

/* Sets `is_free` to 0 where a variable that hardly ever repeats stands still, and in the row after;
 * to 1 elsewhere. Whether it was held or its sensor stuck, its equation did not apply there. */
bool find_holds(const table *raw, const double *values, double *is_free);

/* Moves each value towards its forecast from the one before, as far as it is not trusted. */
void mend_values(const table *raw, const double *trust, double *values);

#endif
