#include "population.h"

#include <math.h>

#include "memory.h"

enum { ROUNDS = 12 };
/* No variable may weigh so much that the factor stands in for it. */
static const double LARGEST_LOADING = 2;

typedef struct {
  const series *data;
  const double **view;
  double *loading, *factor;
} factor_work;

/* One power iteration on the correlations. Half of the diagonal goes, which speeds it up and keeps
 * the leading eigenvalue the largest in size. */
static void round_task(void *context, int task, int worker) {
  (void)task;
  (void)worker;
  const factor_work *self = context;
  const int variables = self->data->raw.variables, length = self->data->length;
  double squares = 0;
  for (int j = 0; j < variables; j++) {
    self->loading[j] = kernels.dot(self->view[j], self->factor, length) -
                       0.5 * self->loading[j] * self->data->raw.rows;
    squares += self->loading[j] * self->loading[j];
  }
  const double scale = squares > 0 ? sqrt(variables / squares) : 0;
  for (int j = 0; j < variables; j++)
    self->loading[j] = fmax(-LARGEST_LOADING, fmin(LARGEST_LOADING, scale * self->loading[j]));
  kernels.combine((columns){self->view, variables}, self->loading, NULL, length, self->factor);
}

void population_activity(job *work, const series *data, double *out) {
  const int variables = data->raw.variables, rows = data->raw.rows;
  factor_work self = {data, NEW(work, const double *, variables), NEW(work, double, variables),
                      series_vector(work, data)};
  for (int j = 0; j < variables; j++) {
    self.view[j] = series_view(data, (node){j, 0});
    self.loading[j] = 1;
  }
  kernels.combine((columns){self.view, variables}, self.loading, NULL, data->length, self.factor);
  job_run(work, "Population", ROUNDS, 0, round_task, &self);
  sample all = sample_new(work, data);
  sample_reset(&all, 0);
  running_level(&all, self.factor, out + rows);
  for (int t = 0; t < rows; t++) out[t] = data->raw.age[t] > 0 ? self.factor[t - 1] : 0;
}
