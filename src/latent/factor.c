#include "factor.h"

#include <math.h>
#include <string.h>

#include "linalg/gram.h"

/* A slow driver adds up over a stretch of rows, while noise averages out. */
enum { STRETCH = 16, FEWEST_STRETCHES = 12 };
/* The leading direction is sought among so many products of the correlations with a start. */
enum { KRYLOV_VECTORS = 20 };
/* The largest eigenvalue of noise passes Marchenko and Pastur's edge by this many of Tracy and
 * Widom's units about once in 100 times. */
static const double EDGE_UNITS = 2;

factor_finder factor_finder_new(job *work, const series *data) {
  const size_t variables = data->raw.variables, stride = padded(data->raw.variables);
  const size_t length = padded(data->length / STRETCH + 1);
  const factor_finder self = {.data = data,
                              .correlation = NEW(work, double, variables *stride),
                              .vector = NEW(work, double, stride),
                              .basis = vectors_new(work, 0, (int)stride, KRYLOV_VECTORS + 1),
                              .room = dense_room_new(work, KRYLOV_VECTORS),
                              .sums = NEW(work, double *, variables)};
  double *sums = NEW(work, double, variables *length);
  for (size_t j = 0; j < variables; j++) self.sums[j] = sums + j * length;
  return self;
}

/* Leaves the leading eigenvector of `correlation` in `vector`, and returns its value. Solving all
 * of it would cost the cube of the variables, so LAPACK solves its projection on a Krylov basis.
 * That starts from the best connected variable, so that the columns' order cannot matter. */
static double leading_direction(const factor_finder *self) {
  const int variables = self->data->raw.variables, stride = padded(variables);
  double *const *basis = self->basis, along[KRYLOV_VECTORS][KRYLOV_VECTORS] = {{0}},
                projected[KRYLOV_VECTORS * KRYLOV_VECTORS] = {0}, squares = -1;
  for (int j = 0; j < variables; j++) {
    const double *row = self->correlation + (size_t)j * stride, own = kernels.dot(row, row, stride);
    if (own > squares) memcpy(basis[0], row, stride * sizeof(double));
    squares = fmax(squares, own);
  }
  int size = 0;
  for (; size < smaller(KRYLOV_VECTORS, variables) && squares > COLLINEAR_SHARE; size++) {
    double *next = basis[size + 1];
    for (int j = 0; j < variables; j++) basis[size][j] /= sqrt(squares);
    for (int j = 0; j < variables; j++)
      next[j] = kernels.dot(self->correlation + (size_t)j * stride, basis[size], stride);
    for (int k = size; k >= 0; k--)
      add_scaled(basis[k], -(along[size][k] = kernels.dot(basis[k], next, stride)), stride, next);
    squares = kernels.dot(next, next, stride);
  }
  if (size == 0) return 0;
  for (int cell = 0; cell < size * size; cell++) projected[cell] = along[cell / size][cell % size];
  decompose_symmetric(projected, size, self->room);
  kernels.combine((columns){.column = (const double *const *)basis, .count = size},
                  self->room.matrix + (size - 1) * size, NULL, stride, self->vector);
  if (self->room.matrix[(size - 1) * size] < 0) add_scaled(self->vector, -2, stride, self->vector);
  return self->room.values[size - 1];
}

static common_factor factor_of(job *work, const factor_finder *self, double *const *values,
                               int length, double rows, int removed) {
  const int variables = self->data->raw.variables;
  const size_t stride = padded(variables);
  const columns all = {.column = (const double *const *)values, .count = variables};
  gram_run(work, "Shocks",
           (product){.a = all,
                     .b = all,
                     .end = length,
                     .lower_only = true,
                     .out = self->correlation,
                     .stride = stride});
  common_factor found = {.weight = NEW(work, double, variables),
                         .is_loaded = NEW(work, bool, variables),
                         .loaded = 0,
                         .gain = 0};
  for (int j = 0; j < variables; j++) {
    const double squares = self->correlation[j * stride + j];
    found.weight[j] = squares > 1e-8 * rows ? 1 / sqrt(squares) : 0;
  }
  for (int i = 0; i < variables; i++)
    for (int j = 0; j < variables; j++)
      self->correlation[i * stride + j] *= found.weight[i] * found.weight[j];
  const double value = leading_direction(self) * (1 - (double)removed / variables);
  const double root = sqrt(rows) + sqrt(variables - removed);
  const double edge =
      (root * root + EDGE_UNITS * root * cbrt(1 / sqrt(rows) + 1 / sqrt(variables))) / rows;
  for (int j = 0; j < variables; j++) {
    const double score = (value - 1) * self->vector[j];
    found.is_loaded[j] = value > edge && rows * score * score / value > 2 * log(2 * variables);
    found.loaded += found.is_loaded[j];
    found.weight[j] *= self->vector[j];
  }
  found.gain = value > edge ? rows * (value - 1 - log(value)) : value - edge;
  return found;
}

typedef struct {
  const factor_finder *owner;
  double *const *residual;
} summing;

static void sums_task(void *context, int task, int worker) {
  (void)worker;
  const summing *self = context;
  for (int i = 0; i < self->owner->data->length / STRETCH; i++) {
    const double *values = self->residual[task] + (size_t)i * STRETCH;
    double even = 0, odd = 0;
    for (int t = 0; t < STRETCH; t += 2) {
      even += values[t];
      odd += values[t + 1];
    }
    self->owner->sums[task][i] = even + odd;
  }
}

common_factor leading_factor(job *work, const factor_finder *self, double *const *residual,
                             int removed) {
  const series *data = self->data;
  const int stretches = data->raw.rows / STRETCH;
  common_factor slow = {0};
  if (stretches >= FEWEST_STRETCHES) {
    job_run(work, "Shocks", data->raw.variables, (double)data->length * data->raw.variables,
            sums_task, &(summing){.owner = self, .residual = residual});
    slow =
        factor_of(work, self, self->sums, padded(data->length / STRETCH + 1), stretches, removed);
  }
  const common_factor quick =
      factor_of(work, self, residual, data->length, data->raw.rows * data->df_share, removed);
  return slow.loaded >= FEWEST_LOADED && (quick.loaded < FEWEST_LOADED || slow.gain > quick.gain)
             ? slow
             : quick;
}
