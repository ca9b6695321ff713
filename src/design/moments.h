/* Lagged cross-products. They are block Toeplitz, so each lag of a column needs one row of products
 * with the columns at lag 0. */
#ifndef CITS_MOMENTS_H
#define CITS_MOMENTS_H

#include "sample.h"

typedef struct {
  const series *data;
  int stride;
  int *lag_one; /* per column, the row of its lag 1; deeper lags follow, up to its reach */
  double *rows; /* first the columns at lag 0 */
} moments;

moments *moments_new(job *work, const series *data);

static inline size_t moments_row_of(const moments *self, node at) {
  return at.lag == 0 ? at.column : self->lag_one[at.column] + at.lag - 1;
}

/* The cross-product of two nodes within their columns' reach, dropped windows included. */
static inline double moments_total(const moments *self, node a, node b) {
  const node early = a.lag >= b.lag ? a : b, late = a.lag >= b.lag ? b : a;
  const size_t row =
      moments_row_of(self, (node){.column = early.column, .lag = early.lag - late.lag});
  return self->rows[row * self->stride + late.column];
}

/* The same over the usable windows only, which must reach as deep as the later node. */
static inline double moments_within(const moments *self, const sample *windows, node a, node b) {
  return sample_product(windows, series_view(self->data, a), series_view(self->data, b),
                        moments_total(self, a, b));
}

/* One node's cross-products with a list of nodes, over the usable windows. */
void moments_row(const moments *self, const sample *windows, node a, const node *others, int count,
                 double *out);

#endif
