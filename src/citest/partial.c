#include "partial.h"

#include <string.h>

/* A step with its impulses is the widest group. */
enum { MAX_GROUP = 8 };

partial partial_new(job *work, int tracked, int capacity) {
  const int width = padded(tracked);
  return (partial){.onto = projection_new(work, tracked, capacity),
                   .tracked = NEW(work, int, capacity),
                   .position = NEW(work, int, width),
                   .row = NEW(work, const double *, capacity),
                   .left = NEW(work, double, width),
                   .cross = NEW(work, double, width),
                   .coefficient = NEW(work, double, capacity),
                   .scratch = NEW(work, double, (size_t)MAX_GROUP *capacity)};
}

void partial_truncate(partial *self, int size) {
  while (self->size > size)
    if (self->tracked[--self->size] != UNTRACKED) self->position[self->tracked[self->size]] = 0;
  self->onto.settled = smaller(self->onto.settled, size);
}

double *partial_push(partial *self, int tracked, const double *row) {
  const int at = self->size++;
  double *crosses = triangle_row(self->onto.factor, at);
  self->tracked[at] = tracked;
  self->row[at] = row;
  memcpy(self->onto.loading[at], row, self->onto.width * sizeof(double));
  if (tracked == UNTRACKED) return crosses;
  self->position[tracked] = self->size;
  for (int j = 0; j <= at; j++) crosses[j] = self->row[j][tracked];
  return crosses;
}

void partial_finish(partial *self, int target, const double *row, const double *square,
                    double windows) {
  projection *onto = &self->onto;
  self->target = target;
  self->square = square;
  projection_settle(onto, self->size);
  projection_reduce(onto, target, row, self->cross);
  memcpy(self->left, square, onto->width * sizeof(double));
  for (int j = 0; j < self->size; j++) {
    kernels.subtract_squares(onto->loading[j], onto->width, self->left);
    self->coefficient[j] = onto->loading[j][target];
  }
  cholesky_coefficients(onto->factor, self->size, self->coefficient);
  self->squares = fmax(self->left[target], COLLINEAR_SHARE * square[target]);
  self->df = windows - cholesky_rank(onto->factor, self->size);
}

static double unless_collinear(const partial *self, int column, double left) {
  return left > COLLINEAR_SHARE * self->square[column] ? left : 0;
}

/* Whether the target has no noise left, even after a loss. Nothing can then add to its model. */
static bool is_exact(const partial *self, double loss) {
  return !(self->left[self->target] + loss > COLLINEAR_SHARE * self->square[self->target]);
}

residual_products partial_products(partial *self, int column) {
  const int at = self->position[column] - 1;
  if (at < 0)
    return (residual_products){is_exact(self, 0) ? 0 : self->cross[column],
                               unless_collinear(self, column, self->left[column]), self->squares,
                               self->df};
  if (triangle_row(self->onto.factor, at)[at] == 0) return (residual_products){0};
  const double source =
      1 / cholesky_inverse_column(self->onto.factor, self->size, at, self->scratch);
  const double coefficient = self->coefficient[at];
  const double slope = is_exact(self, coefficient * coefficient * source) ? 0 : coefficient;
  return (residual_products){slope * source, source, self->squares + slope * slope * source,
                             self->df + 1};
}

residual_products partial_beside(const partial *self, int column, int other, double cross) {
  const double other_left = unless_collinear(self, other, self->left[other]);
  if (other_left == 0 || is_exact(self, 0)) return (residual_products){0};
  const double shared = cross - projection_explained(&self->onto, column, other);
  const double slope = shared / other_left, other_cross = self->cross[other];
  return (residual_products){self->cross[column] - slope * other_cross,
                             unless_collinear(self, column, self->left[column] - slope * shared),
                             self->squares - other_cross * other_cross / other_left, self->df - 1};
}

/* Wald's form: the coefficients, weighed by the inverse of their block of the inverse. */
double partial_loss(partial *self, int first, int count) {
  double weighed[MAX_GROUP];
  int column[MAX_GROUP] = {0};
  for (int a = 0; a < count; a++) weighed[a] = self->coefficient[column[a] = first + a];
  cholesky_whiten(self->onto.factor, self->size, column, count, self->scratch, weighed);
  return dot_product(weighed, weighed, count);
}
