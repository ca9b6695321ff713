/* Columns that are linear functions of the others, up to their rounding. */
#ifndef CITS_IDENTITIES_H
#define CITS_IDENTITIES_H

#include "linalg/kernels.h"
#include "runtime/job.h"

/* Screens a sample of the complete rows. Sets is_determined[j] where the columns before j leave no
 * more of it than `margin` times the variance of their rounding, and under `most` of some member's.
 * Writes each column's rounding unit. */
void screen_identities(job *work, columns data, int rows, double margin, double most,
                       int *is_determined, double *unit);

#endif
