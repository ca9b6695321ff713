/* LAPACK stores by columns, so it sees each matrix transposed: its upper triangle is our lower. */
#include "dense.h"

#include <math.h>
#include <string.h>

#define USE_FC_LEN_T
#include <R_ext/BLAS.h>
#include <R_ext/Lapack.h>

enum { WORK_PER_ROW = 34 };

dense_room dense_room_new(job *work, int size) {
  return (dense_room){.matrix = NEW(work, double, (size_t)size *size),
                      .values = NEW(work, double, size),
                      .work = NEW(work, double, (size_t)WORK_PER_ROW *size),
                      .pivot = NEW(work, int, size)};
}

double invert_definite(double *matrix, int size, dense_room room) {
  if (size == 0) return 0;
  const size_t n = size;
  double *unit = room.values, tolerance = COLLINEAR_SHARE, log_determinant = 0;
  int rank = 0, info;
  for (size_t i = 0; i < n; i++) unit[i] = matrix[i * n + i] > 0 ? 1 / sqrt(matrix[i * n + i]) : 0;
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j <= i; j++) room.matrix[i * n + j] = matrix[i * n + j] * unit[i] * unit[j];
  F77_CALL(dpstrf)
  ("U", &size, room.matrix, &size, room.pivot, &rank, &tolerance, room.work, &info FCONE);
  for (int i = 0; i < rank; i++)
    log_determinant += 2 * log(room.matrix[i * n + i] / unit[--room.pivot[i]]);
  /* Most of these matrices are small, and dpotri() would spend its time choosing a block size. */
  F77_CALL(dtrti2)("U", "N", &rank, room.matrix, &size, &info FCONE FCONE);
  F77_CALL(dlauu2)("U", &rank, room.matrix, &size, &info FCONE);
  memset(matrix, 0, n * n * sizeof(double));
  for (int i = 0; i < rank; i++)
    for (int j = 0; j <= i; j++) {
      const size_t a = room.pivot[i], b = room.pivot[j];
      matrix[a * n + b] = matrix[b * n + a] = room.matrix[i * n + j] * unit[a] * unit[b];
    }
  return log_determinant;
}

bool invert_upper(triangle matrix, int size) {
  const int stride = (int)matrix.stride;
  int info;
  F77_CALL(dpotrf)("L", &size, matrix.entry, &stride, &info FCONE);
  if (info == 0) F77_CALL(dpotri)("L", &size, matrix.entry, &stride, &info FCONE);
  return info == 0;
}

void factor_definite(const double *matrix, int size, double *factor, double *inverse) {
  int info = 1;
  for (int tries = 0; info > 0 && tries < 8; tries++) {
    const double ridge = tries > 0 ? COLLINEAR_SHARE * pow(100, tries - 1) : 0;
    for (int i = 0; i < size; i++) {
      for (int j = 0; j < size; j++) factor[i * size + j] = j <= i ? matrix[i * size + j] : 0;
      factor[i * size + i] += ridge * fmax(matrix[i * size + i], COLLINEAR_SHARE);
    }
    F77_CALL(dpotf2)("U", &size, factor, &size, &info FCONE);
  }
  memcpy(inverse, factor, (size_t)size * size * sizeof(double));
  F77_CALL(dtrti2)("U", "N", &size, inverse, &size, &info FCONE FCONE);
}

void decompose_symmetric(const double *matrix, int size, dense_room room) {
  const int length = WORK_PER_ROW * size;
  int info;
  /* LAPACK would raise an error on anything else. */
  for (size_t k = 0; k < (size_t)size * size; k++)
    room.matrix[k] = isfinite(matrix[k]) ? matrix[k] : 0;
  F77_CALL(dsyev)
  ("V", "U", &size, room.matrix, &size, room.values, room.work, &length, &info FCONE FCONE);
}

void definite_power(const double *matrix, int size, double power, dense_room room, double *out) {
  decompose_symmetric(matrix, size, room);
  const double least = COLLINEAR_SHARE * fmax(room.values[size - 1], 0);
  for (int k = 0; k < size; k++) {
    const double root = room.values[k] > least ? pow(room.values[k], power / 2) : 0;
    for (int j = 0; j < size; j++) room.matrix[(size_t)k * size + j] *= root;
  }
  multiply_matrices(room.matrix, room.matrix, size, FIRST_TRANSPOSED, out);
}

void multiply_matrices(const double *a, const double *b, int size, operands how, double *out) {
  F77_CALL(dgemm)
  (how == SECOND_TRANSPOSED ? "T" : "N", how == FIRST_TRANSPOSED ? "T" : "N", &size, &size, &size,
   &(double){1}, b, &size, a, &size, &(double){0}, out, &size FCONE FCONE);
}
