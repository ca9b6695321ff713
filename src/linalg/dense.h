/* Square matrices by R's BLAS and LAPACK, on the main thread only. They are stored by rows, without
 * padding. */
#ifndef CITS_DENSE_H
#define CITS_DENSE_H

#include "cholesky.h"

typedef struct {
  double *matrix, *values, *work;
  int *pivot;
} dense_room;

/* For matrices of up to so many rows. */
dense_room dense_room_new(job *work, int size);

/* Inverts a covariance matrix in place, and returns the log determinant that it had. A collinear
 * column gets zeros, and no share in that. */
double invert_definite(double *matrix, int size, dense_room room);

/* The same for an upper triangle, unless it is singular. */
bool invert_upper(triangle matrix, int size);

/* A covariance matrix's lower Cholesky factor, and its inverse. A direction without variance keeps
 * a trace of it. */
void factor_definite(const double *matrix, int size, double *factor, double *inverse);

/* Leaves a symmetric matrix's eigenvalues in the room's `values`, rising, and their vectors in the
 * rows of its `matrix`. */
void decompose_symmetric(const double *matrix, int size, dense_room room);

/* Of a covariance matrix. A direction without variance gets none. `out` may be the matrix. */
void definite_power(const double *matrix, int size, double power, dense_room room, double *out);

typedef enum { AS_GIVEN, FIRST_TRANSPOSED, SECOND_TRANSPOSED } operands;

/* `out` must be another matrix. */
void multiply_matrices(const double *a, const double *b, int size, operands how, double *out);

/* These two are too small to repay a call. */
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
