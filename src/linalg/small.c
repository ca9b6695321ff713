#include "small.h"

#include <math.h>
#include <string.h>

#include "cholesky.h"

void small_product(const double *a, const double *b, int size, double *out) {
  memset(out, 0, (size_t)size * size * sizeof(double));
  for (int i = 0; i < size; i++)
    for (int k = 0; k < size; k++)
      for (int j = 0; j < size; j++) out[i * size + j] += a[i * size + k] * b[k * size + j];
}

void small_transpose(double *matrix, int size) {
  for (int i = 0; i < size; i++)
    for (int j = 0; j < i; j++) {
      const double held = matrix[i * size + j];
      matrix[i * size + j] = matrix[j * size + i];
      matrix[j * size + i] = held;
    }
}

double small_factor(const double *matrix, int size, double *factor, double *inverse) {
  const triangle rows = {factor, size};
  double root = 1;
  memset(factor, 0, (size_t)size * size * sizeof(double));
  memset(inverse, 0, (size_t)size * size * sizeof(double));
  for (int i = 0; i < size; i++) {
    double *row = memcpy(triangle_row(rows, i), matrix + i * size, (i + 1) * sizeof(double));
    cholesky_row(rows, i);
    /* A direction without variance keeps a trace of it, so that the inverse exists. */
    if (row[i] == 0) row[i] = sqrt(COLLINEAR_SHARE * fmax(matrix[i * size + i], COLLINEAR_SHARE));
    root *= row[i];
  }
  for (int i = 0; i < size; i++) cholesky_inverse_column(rows, size, i, inverse + i * size);
  small_transpose(inverse, size);
  return 2 * log(root);
}

double small_invert(const double *matrix, int size, double *out) {
  double factor[SMALL_SIZE * SMALL_SIZE], inverse[SMALL_SIZE * SMALL_SIZE];
  const double log_det = small_factor(matrix, size, factor, inverse);
  small_transpose(inverse, size);
  for (int i = 0; i < size; i++)
    for (int j = 0; j <= i; j++)
      out[i * size + j] = out[j * size + i] =
          small_dot(inverse + i * size + i, inverse + j * size + i, size - i);
  return log_det;
}
