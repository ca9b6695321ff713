/* The columns through which a source acts other than by a straight line: the bends of a curve, or
 * the levels of a category. Lags are shifted views of them. */
#ifndef CITS_BLOCKS_H
#define CITS_BLOCKS_H

#include "family.h"
#include "linalg/cholesky.h"
#include "terms.h"

enum { BENDS = 12 };

/* Terms are in the data's units, and columns in the variable's standard deviations. */
typedef struct {
  int count;
  equation_term *terms;
  double **column;
  double *centred; /* the variable itself, with its group means */
  triangle factor; /* of the columns' cross-products */
} source_block;

/* One per variable. Those that `has_levels` marks get a column for each level but the first. */
const source_block *source_blocks(job *work, const term_source *source, const family *families,
                                  const bool *has_levels);

#endif
