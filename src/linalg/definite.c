#include "definite.h"

#include <math.h>
#include <string.h>

double invert_definite(double *matrix, int size, triangle room) {
  double log_determinant = 0;
  for (int i = 0; i < size; i++) {
    double *row = triangle_row(room, i);
    memcpy(row, matrix + (size_t)i * size, (i + 1) * sizeof(double));
    cholesky_row(room, i);
    if (row[i] > 0) log_determinant += 2 * log(row[i]);
  }
  for (int i = 0; i < size; i++) {
    double *column = triangle_row(room, size + i);
    cholesky_inverse_column(room, size, i, column);
    for (int j = 0; j <= i; j++)
      matrix[(size_t)i * size + j] = matrix[(size_t)j * size + i] =
          dot_product(column + i, triangle_row(room, size + j) + i, size - i);
  }
  return log_determinant;
}

/* The arithmetic and the harmonic mean have the same geometric mean, and close in on it. */
void geometric_mean(double *one, double *other, int size, triangle room, double *spare) {
  enum { MAX_ROUNDS = 60 };
  static const double SETTLED = 1e-7;
  const int cells = size * size;
  for (int round = 0; round < MAX_ROUNDS; round++) {
    for (int k = 0; k < cells; k++) spare[k] = (one[k] + other[k]) / 2;
    const double gap = invert_definite(one, size, room) - invert_definite(other, size, room);
    for (int k = 0; k < cells; k++) one[k] = (one[k] + other[k]) / 2;
    invert_definite(one, size, room);
    memcpy(other, spare, cells * sizeof(double));
    if (round > 0 && !(fabs(gap) > SETTLED)) return;
  }
}
