#include "moments.h"

#include <string.h>

#include "linalg/gram.h"
#include "regression.h"

moments *moments_new(job *work, const series *data) {
  moments *self = NEW(work, moments, 1);
  const int count = data->n_columns;
  *self = (moments){.data = data, .stride = count, .lag_one = NEW(work, int, count)};
  int n_rows = count;
  for (int j = 0; j < count; j++) {
    self->lag_one[j] = n_rows;
    n_rows += data->column[j].reach;
  }
  self->rows = NEW(work, double, (size_t)n_rows *count);
  const double **view = NEW(work, const double *, n_rows);
  for (int j = 0; j < count; j++)
    for (int lag = 0; lag <= data->column[j].reach; lag++)
      view[moments_row_of(self, (node){.column = j, .lag = lag})] =
          series_view(data, (node){.column = j, .lag = lag});
  product part = {.a = {.column = view + count, .count = n_rows - count},
                  .b = {.column = view, .count = count},
                  .end = data->length,
                  .out = self->rows + (size_t)count * count,
                  .stride = count};
  gram_run(work, "Lagged moments", part);
  part.a = part.b;
  part.lower_only = true;
  part.out = self->rows;
  gram_run(work, "Lagged moments", part);
  return self;
}

void moments_row(const moments *self, const sample *windows, node a, const node *others, int count,
                 double *out) {
  for (int j = 0; j < count; j++) out[j] = moments_within(self, windows, a, others[j]);
}
