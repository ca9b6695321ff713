/* Fisher's z for every tracked column against a target, from cross-products alone. */
#ifndef CITS_PARTIAL_H
#define CITS_PARTIAL_H

#include "ci_test.h"
#include "linalg/projection.h"

enum { UNTRACKED = -1 };

typedef struct {
  projection onto;
  int size, target;
  int *tracked;       /* per basis column: its place among the tracked columns */
  int *position;      /* per tracked column: its place in the basis, plus 1; 0 for none */
  const double **row; /* per basis column: its cross-products with the tracked columns */
  const double *square;
  double *left;  /* per tracked column: its residual's sum of squares */
  double *cross; /* per tracked column: its residual's product with the target's */
  double *coefficient, *scratch;
  double squares; /* the target's residual's */
  double df;      /* the windows less the basis's rank */
} partial;

partial partial_new(job *work, int tracked, int capacity);

void partial_truncate(partial *self, int size);

/* Appends a basis column, and returns its row of the factor. For an untracked column the caller
 * fills that with its cross-products with the basis, itself included. */
double *partial_push(partial *self, int tracked, const double *row);

/* `row` is the target's. */
void partial_finish(partial *self, int target, const double *row, const double *square,
                    double windows);

/* The residuals' cross-product and sums of squares, given every other basis column. */
typedef struct {
  double cross, source, target, df;
} residual_products;

/* `source` is 0 for a column that the others leave nothing of. */
residual_products partial_products(partial *self, int column);

/* The same, also given another column outside the basis. `cross` is that of the two columns. */
residual_products partial_beside(const partial *self, int column, int other, double cross);

/* What the sum of squares would grow by without some neighbouring basis columns. */
double partial_loss(partial *self, int first, int count);

/* An exact fit stays finite. Evidence weaker than `least` may come back as 0. */
static inline evidence fisher_z(residual_products of, double least) {
  if (!(of.df >= 3 && of.source > 0 && of.target > 0)) return UNTESTABLE;
  const double explained = of.cross * of.cross, total = of.source * of.target;
  /* atanh(r)^2 is below r^2 / (1 - r^2), which spares most logarithms. */
  if (of.df * explained < least * least * (total - explained)) return (evidence){0};
  const double r = fmin(sqrt(explained / total), 1 - COLLINEAR_SHARE);
  const double z = sqrt(of.df - 2) * 0.5 * log((1 + r) / (1 - r));
  return (evidence){.statistic = copysign(z, of.cross), .strength = z};
}

#endif
