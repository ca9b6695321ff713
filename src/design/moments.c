#include "moments.h"

#include <string.h>

#include "linalg/gram.h"
#include "regression.h"

/* Fills the rows of the columns in [first_row, n_columns), for those in [first, n_columns). */
static void fill(job *work, moments *self, int first_row, int first) {
  const series *data = self->data;
  const int count = data->n_columns, last = count - 1;
  const int begin = self->lag_one[first_row], end = self->lag_one[last] + data->column[last].reach;
  const double **view = NEW(work, const double *, end + self->stride);
  for (int j = 0; j < count; j++)
    for (int lag = 0; lag <= data->column[j].reach; lag++)
      view[moments_row_of(self, (node){j, lag})] = series_view(data, (node){j, lag});
  gram_run(work, "Lagged moments",
           (product){.a = {view + begin, end - begin},
                     .b = {view + first, count - first},
                     .end = data->length,
                     .out = self->rows + (size_t)begin * self->stride + first,
                     .stride = self->stride});
  if (first > 0) return;
  gram_run(work, "Lagged moments",
           (product){.a = {view + first_row, count - first_row},
                     .b = {view, count},
                     .end = data->length,
                     .lower_only = true,
                     .out = self->rows + (size_t)first_row * self->stride,
                     .stride = self->stride});
}

void moments_refresh(job *work, moments *self, int first) {
  fill(work, self, first, 0);
  if (first > 0) fill(work, self, 0, first);
}

moments *moments_new(job *work, const series *data) {
  moments *self = NEW(work, moments, 1);
  const int stride = data->n_columns + MAX_DRIVERS;
  *self = (moments){data, stride, NEW(work, int, stride), NULL};
  int n_rows = stride;
  for (int j = 0; j < stride; j++) {
    self->lag_one[j] = n_rows;
    n_rows += j < data->n_columns ? data->column[j].reach : data->tau;
  }
  self->rows = NEW(work, double, (size_t)n_rows *stride);
  moments_refresh(work, self, 0);
  return self;
}

void moments_row(const moments *self, const sample *windows, node a, const node *others, int count,
                 double *out) {
  for (int j = 0; j < count; j++) out[j] = moments_within(self, windows, a, others[j]);
}

void cross_columns(const moments *self, const sample *windows, columns all, const node *at,
                   double *out, size_t stride) {
  int passes = 0;
  for (int i = 0; i < all.count; i++) passes += at[i].column < 0;
  const bool reads_all = !self || !is_nearly_whole(windows) || 2 * passes > all.count;
  for (int i = 0; reads_all && i < all.count; i++)
    memset(out + i * stride, 0, all.count * sizeof(double));
  if (reads_all)
    kernels.cross_products(&(product){all, all, windows->weight, .end = windows->data->length,
                                      .lower_only = true, .out = out, .stride = stride});
  for (int i = 0; i < all.count; i++) {
    double *row = out + i * stride;
    const bool is_read = reads_all || at[i].column < 0;
    if (is_read && !reads_all)
      cross_windows(windows, (columns){all.column + i, 1}, all, row, stride);
    for (int j = 0; j <= i; j++) {
      if (!is_read)
        row[j] =
            at[j].column < 0 ? out[j * stride + i] : moments_within(self, windows, at[i], at[j]);
      out[j * stride + i] = row[j];
    }
  }
}
