/* The columns through which a source acts other than by a straight line: the bends of a curve, or
 * the levels of a category. They lie on the timeline. */
#ifndef CITS_BLOCKS_H
#define CITS_BLOCKS_H

#include "family.h"
#include "linalg/cholesky.h"
#include "prepare.h"

enum { BENDS = 12 };

/* Terms are in the data's units, and columns in the variable's standard deviations. */
typedef struct {
  int count;
  equation_term *terms;
  double **column;
  double *centred; /* the variable itself, with its calendar and its baselines */
  triangle factor; /* of the columns' cross-products */
} source_block;

/* One per variable, and empty unless it `is_wanted`. A category gets a column for each level but
 * the first. Without `families`, all are numbers, and the covariates follow. */
const source_block *source_blocks(job *work, const prepared_series *prepared,
                                  const family *families, const bool *is_wanted);

#endif
