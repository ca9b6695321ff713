/* Square matrices of up to SMALL_SIZE rows, stored by rows without padding. */
#ifndef CITS_SMALL_H
#define CITS_SMALL_H

enum { SMALL_SIZE = 16 };

static inline double small_dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* `out` must be another matrix. */
void small_product(const double *a, const double *b, int size, double *out);
void small_transpose(double *matrix, int size);

/* A covariance matrix's lower Cholesky factor, and its inverse. Returns the log determinant. */
double small_factor(const double *matrix, int size, double *factor, double *inverse);

/* Of a covariance matrix. Returns its log determinant. */
double small_invert(const double *matrix, int size, double *out);

#endif
