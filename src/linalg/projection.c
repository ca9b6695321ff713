#include "projection.h"

#include <string.h>

projection projection_new(job *work, int tracked, int capacity) {
  projection self = {.width = padded(tracked),
                     .factor = triangle_new(work, capacity),
                     .loading = NEW(work, double *, capacity + 1),
                     .coefficients = NEW(work, double, capacity + 1)};
  double *loadings = NEW(work, double, (size_t)(capacity + 1) * self.width);
  for (int i = 0; i <= capacity; i++) self.loading[i] = loadings + (size_t)i * self.width;
  return self;
}

void projection_settle(projection *self, int size) {
  for (int i = self->settled; i < size; i++) {
    cholesky_row(self->factor, i);
    const double *row = triangle_row(self->factor, i);
    const double inverse = row[i] > 0 ? 1 / row[i] : 0;
    for (int j = 0; j < i; j++) self->coefficients[j] = -row[j] * inverse;
    self->coefficients[i] = inverse;
    kernels.combine((columns){.column = (const double *const *)self->loading, .count = i + 1},
                    self->coefficients, NULL, self->width, self->loading[i]);
  }
  self->settled = size;
}

void projection_reduce(projection *self, int which, const double *row, double *out) {
  const int size = self->settled;
  memcpy(self->loading[size], row, self->width * sizeof(double));
  for (int j = 0; j < size; j++) self->coefficients[j] = -self->loading[j][which];
  self->coefficients[size] = 1;
  kernels.combine((columns){.column = (const double *const *)self->loading, .count = size + 1},
                  self->coefficients, NULL, self->width, out);
}
