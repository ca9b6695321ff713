#include "groups.h"

#include <math.h>
#include <string.h>

#include "linalg/cholesky.h"
#include "sample.h"

double subtract_group_means(grouping by, const double *weight, int rows, double *values,
                            double *mean) {
  double *size = mean + by.n_levels, between = 0;
  memset(mean, 0, (size_t)2 * by.n_levels * sizeof(double));
  for (int t = 0; t < rows; t++) {
    mean[by.level[t] - 1] += weight[t] * values[t];
    size[by.level[t] - 1] += weight[t];
  }
  for (int g = 0; g < by.n_levels; g++) {
    mean[g] /= fmax(size[g], 1);
    between += size[g] * mean[g] * mean[g];
  }
  for (int t = 0; t < rows; t++) values[t] -= weight[t] * mean[by.level[t] - 1];
  return between;
}

void absorb_column(grouping_list absorbed, const double *mask, int rows, double *values,
                   double *means) {
  for (int i = 0; i < absorbed.count; i++)
    subtract_group_means(absorbed.group[i], mask, rows, values, means);
}

typedef struct {
  const series *data;
  grouping by;
  sample *recorded; /* per worker, as are the means */
  double **means;
} absorbing;

static void absorb_task(void *context, int column, int worker) {
  const absorbing *self = context;
  const series *data = self->data;
  if (column == series_intercept(data).column) return;
  double *values = data->column[column].values;
  sample *recorded = &self->recorded[worker];
  sample_reset(recorded, 0);
  sample_require(recorded, (node){.column = column, .lag = 0});
  const double between =
      subtract_group_means(self->by, recorded->mask, data->raw.rows, values, self->means[worker]);
  /* A column that is all group means becomes zero, not rounding noise. */
  if (kernels.dot(values, values, data->length) < COLLINEAR_SHARE * between)
    memset(values, 0, data->raw.rows * sizeof(double));
}

void absorb_grouping(job *work, series *data, grouping by) {
  absorbing self = {.data = data,
                    .by = by,
                    .recorded = NEW(work, sample, work->threads),
                    .means = vectors_new(work, 0, 2 * by.n_levels, work->threads)};
  for (int i = 0; i < work->threads; i++) self.recorded[i] = sample_new(work, data);
  job_run(work, "Group means", data->n_columns, 8.0 * data->length * data->n_columns, absorb_task,
          &self);
  data->df_share *= 1 - (by.n_levels - 1.0) / data->raw.rows;
}
