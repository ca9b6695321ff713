/* Weighted least squares on a few columns of a series. */
#ifndef CITS_REGRESSION_H
#define CITS_REGRESSION_H

#include "linalg/cholesky.h"
#include "sample.h"

typedef struct {
  const double **column;
  int size;
  triangle factor;
  double *coefficient;
  const sample *windows;
} regression;

regression regression_new(job *work, int capacity);

static inline void regression_add(regression *self, const double *column) {
  self->column[self->size++] = column;
}

/* Adds a node, and drops the windows in which it is missing. */
static inline void regression_require(regression *self, sample *windows, node at) {
  regression_add(self, series_view(windows->data, at));
  sample_require(windows, at);
}

/* Overwrites `out` with a row of cross-products over the windows for each column of `a`. */
void cross_windows(const sample *windows, columns a, columns b, double *out, size_t stride);

/* Leaves the cross-products of the columns from `known` on in `factor`. */
void regression_cross(regression *self, const sample *windows, int known);

/* Extends the Cholesky factor of the first `known` columns to all. */
void regression_fit(regression *self, const sample *windows, int known);

/* Starts from the columns of another factor that `keep` marks, without reading the data. */
void regression_subset(regression *self, columns from, triangle factor, const bool *keep);

/* Regresses a column on the first `predictors`. The result lasts until the next call. */
const double *regression_coefficients(regression *self, int column, int predictors);

/* The vector whose first `size` coordinates on the orthonormalised columns are in `coefficient`. */
void regression_vector(regression *self, int size, double *out);

void regression_residual(regression *self, int column, int predictors, double *out);

#endif
