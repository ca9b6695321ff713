#include "cholesky.h"

#include <math.h>

triangle triangle_new(job *work, int size) {
  const size_t stride = padded(size);
  return (triangle){.entry = NEW(work, double, (size_t)size *stride), .stride = stride};
}

void cholesky_solve(triangle factor, int size, double *row) {
  for (int j = 0; j < size; j++) {
    const double *above = triangle_row(factor, j);
    row[j] = above[j] > 0 ? (row[j] - dot_product(row, above, j)) / above[j] : 0;
  }
}

void cholesky_row(triangle factor, int i) {
  double *row = triangle_row(factor, i);
  cholesky_solve(factor, i, row);
  const double left = row[i] - dot_product(row, row, i);
  row[i] = left > COLLINEAR_SHARE * row[i] ? sqrt(left) : 0;
}

void cholesky_rows(triangle factor, int first, int end) {
  for (int i = first; i < end; i++) cholesky_row(factor, i);
}

void cholesky_of_covariance(const double *matrix, size_t stride, int size, triangle factor) {
  for (int i = 0; i < size; i++, matrix += stride)
    for (int j = 0; j <= i; j++) triangle_row(factor, i)[j] = isfinite(matrix[j]) ? matrix[j] : 0;
  cholesky_rows(factor, 0, size);
}

void cholesky_coefficients(triangle factor, int size, double *row) {
  for (int j = size - 1; j >= 0; j--) {
    const double *pivot = triangle_row(factor, j);
    row[j] = pivot[j] > 0 ? row[j] / pivot[j] : 0;
    for (int k = 0; k < j; k++) row[k] -= row[j] * pivot[k];
  }
}

double cholesky_inverse_column(triangle factor, int size, int which, double *out) {
  double squares = 0;
  for (int i = which; i < size; i++) {
    const double *row = triangle_row(factor, i);
    const double value = (i == which) - dot_product(row + which, out + which, i - which);
    out[i] = row[i] > 0 ? value / row[i] : 0;
    squares += out[i] * out[i];
  }
  return squares;
}

void cholesky_invert(triangle factor, int size, double scale, triangle scratch, triangle out) {
  for (int a = 0; a < size; a++) {
    double *column = triangle_row(scratch, a);
    cholesky_inverse_column(factor, size, a, column);
    for (int b = 0; b <= a; b++)
      triangle_row(out, a)[b] = triangle_row(out, b)[a] =
          scale * dot_product(column + a, triangle_row(scratch, b) + a, size - a);
  }
}

void cholesky_whiten(triangle factor, int size, const int *column, int count, double *scratch,
                     double *coefficient) {
  double entries[MAX_WALD_COLUMNS * MAX_WALD_COLUMNS];
  const triangle covariance = {.entry = entries, .stride = MAX_WALD_COLUMNS};
  for (int a = 0; a < count; a++) {
    double *inverse = scratch + (size_t)a * size;
    cholesky_inverse_column(factor, size, column[a], inverse);
    for (int b = 0; b <= a; b++) {
      const int first = larger(column[a], column[b]);
      triangle_row(covariance, a)[b] =
          dot_product(inverse + first, scratch + (size_t)b * size + first, size - first);
    }
    cholesky_row(covariance, a);
  }
  cholesky_solve(covariance, count, coefficient);
}

int cholesky_rank(triangle factor, int size) {
  int rank = 0;
  for (int i = 0; i < size; i++) rank += triangle_row(factor, i)[i] > 0;
  return rank;
}

static double *product_of(triangle cross, int one, int other) {
  return triangle_row(cross, larger(one, other)) + smaller(one, other);
}

double take_out(triangle cross, int size, int first, int later, double least) {
  const double squares = *product_of(cross, first, first), both = *product_of(cross, first, later);
  const double slope = squares > least ? both / squares : 0;
  for (int k = 0; k < size; k++)
    *product_of(cross, later, k) -= slope * (k == later ? both : *product_of(cross, first, k));
  return slope;
}
