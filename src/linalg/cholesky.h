/* The Cholesky factor of a few columns' cross-products. It runs inside threads, where LAPACK must
 * not. */
#ifndef CITS_CHOLESKY_H
#define CITS_CHOLESKY_H

#include "kernels.h"
#include "runtime/job.h"

/* A column with less than this share of its sum of squares left is collinear. */
#define COLLINEAR_SHARE 1e-11

/* Row i holds entries 0..i. Rows are `stride` apart, which triangle_new() pads for the kernels. */
typedef struct {
  double *entry;
  size_t stride;
} triangle;

triangle triangle_new(job *work, int size);

static inline double *triangle_row(triangle self, int i) { return self.entry + i * self.stride; }

/* Turns a column's cross-products with the first `size` into its coordinates on them. */
void cholesky_solve(triangle factor, int size, double *row);

/* Turns row i of the cross-products into row i of the factor. A collinear column gets a zero
 * diagonal, and later rows ignore it. */
void cholesky_row(triangle factor, int i);

/* The same for the rows from `first` up to `end`. */
void cholesky_rows(triangle factor, int first, int end);

/* Factors a covariance matrix, in which an unknown entry counts as 0. `factor` may be the matrix.
 */
void cholesky_of_covariance(const double *matrix, size_t stride, int size, triangle factor);

/* Replaces the first `size` entries of a row of the factor with its regression coefficients. */
void cholesky_coefficients(triangle factor, int size, double *row);

/* Column `which` of the inverse of the first `size` rows, from that entry on. Returns its sum of
 * squares, which is the diagonal entry of the cross-products' inverse. */
double cholesky_inverse_column(triangle factor, int size, int which, double *out);

/* The cross-products' whole inverse, times `scale`. `scratch` has as many rows. */
void cholesky_invert(triangle factor, int size, double scale, triangle scratch, triangle out);

/* At least the regimes, a source's kernel features, and the columns of one nuisance term. */
enum { MAX_WALD_COLUMNS = 12 };

/* Whitens the `coefficient`s of some columns, in turn, by their covariance in a regression on the
 * first `size`. Their squares then sum to what dropping those columns would add to the residual's.
 * `scratch` holds `count` times `size` values. */
void cholesky_whiten(triangle factor, int size, const int *column, int count, double *scratch,
                     double *coefficient);

/* In the cross-products of `size` columns, replaces a `later` one by its residual on a `first`,
 * unless that has under `least` squares. Returns the slope. */
double take_out(triangle cross, int size, int first, int later, double least);

/* The rank of the first `size` columns. */
int cholesky_rank(triangle factor, int size);

#endif
