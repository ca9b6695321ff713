/* Many tracked columns, projected on a small basis that grows and shrinks at its end. */
#ifndef CITS_PROJECTION_H
#define CITS_PROJECTION_H

#include "cholesky.h"

typedef struct {
  int settled;          /* basis columns whose factor and loadings are current */
  int width;            /* the tracked count, padded */
  triangle factor;      /* of the basis */
  double **loading;     /* [basis][tracked]: coordinates on the orthonormalised basis */
  double *coefficients; /* scratch, an entry per basis column */
} projection;

projection projection_new(job *work, int tracked, int capacity);

/* Takes in the basis columns from `settled` to `size`. Their rows of `factor` and `loading` must
 * hold their plain cross-products, with the basis and with the tracked columns. */
void projection_settle(projection *self, int size);

/* Turns tracked column `which`'s row of cross-products into that of its residual. */
void projection_reduce(projection *self, int which, const double *row, double *out);

#endif
