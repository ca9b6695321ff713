#include "regression.h"

#include <string.h>

regression regression_new(job *work, int capacity) {
  return (regression){.column = NEW(work, const double *, capacity),
                      .factor = triangle_new(work, capacity),
                      .coefficient = NEW(work, double, capacity)};
}

void cross_windows(const sample *windows, columns a, columns b, double *out, size_t stride) {
  fill_cross_products(&(product){.a = a,
                                 .b = b,
                                 .weight = windows->weight,
                                 .end = windows->data->length,
                                 .out = out,
                                 .stride = stride});
}

void regression_cross(regression *self, const sample *windows, int known) {
  self->windows = windows;
  fill_cross_products(&(product){.a = {.column = self->column + known, .count = self->size - known},
                                 .b = {.column = self->column, .count = self->size},
                                 .weight = windows->weight,
                                 .end = windows->data->length,
                                 .lower_only = true,
                                 .out = triangle_row(self->factor, known),
                                 .stride = self->factor.stride});
}

void regression_fit(regression *self, const sample *windows, int known) {
  regression_cross(self, windows, known);
  cholesky_rows(self->factor, known, self->size);
}

void regression_subset(regression *self, columns from, triangle factor, const bool *keep) {
  self->size = 0;
  for (int i = 0; i < from.count; i++) {
    if (!keep[i]) continue;
    double *row = triangle_row(self->factor, self->size);
    if (self->size == i) {
      memcpy(row, triangle_row(factor, i), (i + 1) * sizeof(double));
    } else {
      for (int j = 0; j <= i; j++)
        if (keep[j]) *row++ = dot_product(triangle_row(factor, i), triangle_row(factor, j), j + 1);
      cholesky_row(self->factor, self->size);
    }
    regression_add(self, from.column[i]);
  }
}

const double *regression_coefficients(regression *self, int column, int predictors) {
  memcpy(self->coefficient, triangle_row(self->factor, column), predictors * sizeof(double));
  cholesky_coefficients(self->factor, predictors, self->coefficient);
  return self->coefficient;
}

void regression_vector(regression *self, int size, double *out) {
  cholesky_coefficients(self->factor, size, self->coefficient);
  kernels.combine((columns){.column = self->column, .count = size}, self->coefficient,
                  self->windows->mask, self->windows->data->length, out);
}

void regression_residual(regression *self, int column, int predictors, double *out) {
  for (int j = 0; j <= column; j++)
    self->coefficient[j] = j < predictors ? 0 : triangle_row(self->factor, column)[j];
  regression_vector(self, column + 1, out);
}
