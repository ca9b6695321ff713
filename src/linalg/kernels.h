/* Dense loops over long vectors, run with the widest instructions the processor has.
 * Every length must be a multiple of VECTOR_PADDING. */
#ifndef CITS_KERNELS_H
#define CITS_KERNELS_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

enum { MOST_LANES = 8, VECTOR_PADDING = MOST_LANES };

static inline int padded(int length) {
  return (length + VECTOR_PADDING - 1) / VECTOR_PADDING * VECTOR_PADDING;
}

static inline int smaller(int a, int b) { return a < b ? a : b; }
static inline int larger(int a, int b) { return a > b ? a : b; }

typedef struct {
  const double *const *column;
  int count;
} columns;

/* out[i * stride + j] += the sum over t in [begin, end) of weight[t] a_i[t] b_j[t]. */
typedef struct {
  columns a, b;
  const double *weight; /* NULL weighs every row 1 */
  int begin, end;
  bool lower_only; /* a is the end of b, and entries above the diagonal may be skipped */
  double *out;
  size_t stride;
} product;

/* sum[i][j] is the sum of x^i y^j, for i + j from 2 to 4 (x y^3 aside). */
typedef struct {
  double sum[5][5];
} power_sums;

/* Sums of |v|, v |v| and v^2. */
typedef struct {
  double size, signed_square, square;
} shape_sums;

/* How far a value lies above `knot`, less a line. Outside [low, high] it stays as it is there. */
typedef struct {
  double knot, centre, slope, low, high;
} hinge;

/* Complex numbers, with their real and imaginary parts apart. */
typedef struct {
  double *re, *im;
} split_complex;

typedef struct {
  int lanes;
  void (*cross_products)(const product *task);
  /* out = weight * (the sum of coefficient_i column_i). `out` may be one of the columns. */
  void (*combine)(columns from, const double *coefficient, const double *weight, int length,
                  double *out);
  void (*multiply)(const double *a, const double *b, int length, double *out);
  double (*dot)(const double *a, const double *b, int length);
  double (*weighted_dot)(const double *a, const double *b, const double *weight, int length);
  void (*subtract_squares)(const double *values, int length, double *from);
  void (*add_bend)(const double *values, hinge shape, double scale, int length, double *sum);
  /* Limits values to [-most, most]. */
  void (*clamp)(const double *values, double most, int length, double *out);
  power_sums (*powers)(const double *x, const double *y, int length);
  shape_sums (*shape)(const double *values, int length);
  /* One decimation-in-frequency stage on 2 * `half` values. */
  void (*butterflies)(split_complex values, split_complex twiddle, int half);
} kernel_set;

extern kernel_set kernels;

static inline double small_dot(const double *a, const double *b, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += a[i] * b[i];
  return sum;
}

/* A dot product of any length. */
static inline double dot_product(const double *a, const double *b, int length) {
  const int whole = length < 2 * VECTOR_PADDING ? 0 : length - length % VECTOR_PADDING;
  /* Two running sums, so that additions overlap. */
  double even = whole ? kernels.dot(a, b, whole) : 0, odd = 0;
  int k = whole;
  for (; k + 1 < length; k += 2) {
    even += a[k] * b[k];
    odd += a[k + 1] * b[k + 1];
  }
  return (k < length ? even + a[k] * b[k] : even) + odd;
}

static inline void add_scaled(const double *values, double scale, int length, double *sum) {
  kernels.combine((columns){.column = (const double *[]){sum, values}, .count = 2},
                  (const double[]){1, scale}, NULL, length, sum);
}

/* `out` may be the values. */
static inline void scale_values(const double *values, double scale, int length, double *out) {
  kernels.combine((columns){.column = &values, .count = 1}, &scale, NULL, length, out);
}

/* Overwrites `out`, to which the kernel would add. */
static inline void fill_cross_products(const product *task) {
  for (int i = 0; i < task->a.count; i++)
    memset(task->out + i * task->stride, 0, task->b.count * sizeof(double));
  kernels.cross_products(task);
}

/* Takes the widest kernels of up to `most` lanes, and returns their lanes. */
int kernels_choose(int most);

#endif
