/* Positive definite matrices of any size, stored by rows without padding. */
#ifndef CITS_DEFINITE_H
#define CITS_DEFINITE_H

#include "cholesky.h"

/* Inverts in place, and returns the log determinant that it had. `room` needs twice its rows. */
double invert_definite(double *matrix, int size, triangle room);

/* Replaces both matrices with the G for which G inverse(other) G = one. `spare` holds a third. */
void geometric_mean(double *one, double *other, int size, triangle room, double *spare);

static inline void multiply_vector(const double *matrix, const double *vector, int size,
                                   double *out) {
  for (int j = 0; j < size; j++) out[j] = dot_product(matrix + (size_t)j * size, vector, size);
}

static inline void add_outer(const double *left, int rows, const double *right, int count,
                             double *out) {
  for (int a = 0; a < rows; a++)
    for (int b = 0; b < count; b++) out[(size_t)a * count + b] += left[a] * right[b];
}

#endif
