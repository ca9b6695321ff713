#include "groups.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"
#include "regression.h"

/* The chance that data without such means loses degrees of freedom to them. */
static const double FALSE_ALARM_RATE = 1e-4;
/* With less of its variance left, a variable has too little of its own to show its effects. */
static const double TIMER_SHARE = 0.05;

typedef struct {
  sample windows;
  regression fit;
  double *residual, *mean;
} group_worker;

typedef struct {
  const series *data;
  grouping by;
  group_worker *workers;
  double *f_ratio, *within_df, *share_left;
} group_work;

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

/* The share of a column's sum of squares that is left. */
static double centre_column(const group_work *self, group_worker *own, int column, double *values) {
  const series *data = self->data;
  sample_reset(&own->windows, 0);
  sample_require(&own->windows, (node){column, 0});
  const double total = kernels.dot(values, values, data->length);
  return 1 - subtract_group_means(self->by, own->windows.mask, data->raw.rows, values, own->mean) /
                 fmax(total, COLLINEAR_SHARE);
}

/* An analysis of variance, on what a trend and the previous value leave unexplained. */
static void evidence_task(void *context, int task, int worker) {
  const group_work *self = context;
  const series *data = self->data;
  group_worker *own = &self->workers[worker];
  const node nodes[] = {series_intercept(data), series_curve(data, 1), {task, 1}, {task, 0}};
  sample_reset(&own->windows, 1);
  own->fit.size = 0;
  for (int i = 0; i < 4; i++) regression_require(&own->fit, &own->windows, nodes[i]);
  regression_fit(&own->fit, &own->windows, 0);
  regression_residual(&own->fit, 3, 3, own->residual);
  const double total = kernels.dot(own->residual, own->residual, data->length);
  const double between =
      subtract_group_means(self->by, own->windows.mask, data->raw.rows, own->residual, own->mean);
  const double within = fmax(total - between, COLLINEAR_SHARE * own->windows.count);
  self->within_df[task] = own->windows.count - self->by.n_levels - 2;
  self->f_ratio[task] = between / (self->by.n_levels - 1) / (within / self->within_df[task]);
  memcpy(own->residual, data->column[task].values, data->length * sizeof(double));
  self->share_left[task] = centre_column(self, own, task, own->residual);
}

static void absorb_task(void *context, int task, int worker) {
  const group_work *self = context;
  if (task == series_intercept(self->data).column) return;
  double *values = self->data->column[task].values;
  /* A column that is all group means becomes zero, not rounding noise. */
  if (centre_column(self, &self->workers[worker], task, values) < COLLINEAR_SHARE)
    memset(values, 0, self->data->raw.rows * sizeof(double));
}

static group_work start_work(job *work, const series *data, grouping by) {
  const int variables = data->raw.variables;
  const group_work self = {data,
                           by,
                           NEW(work, group_worker, work->threads),
                           NEW(work, double, variables),
                           NEW(work, double, variables),
                           NEW(work, double, variables)};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (group_worker){sample_new(work, data), regression_new(work, 4),
                       NEW(work, double, data->length), NEW(work, double, 2 * by.n_levels)};
  return self;
}

bool shows_grouping(job *work, const series *data, grouping by, bool is_season) {
  const int variables = data->raw.variables;
  group_work self = start_work(work, data, by);
  job_run(work, "Group means", variables, 24.0 * data->length * variables, evidence_task, &self);
  bool is_clear = false;
  for (int j = 0; j < variables; j++) {
    if (!(self.within_df[j] > 0)) continue;
    if (is_season && self.share_left[j] < TIMER_SHARE) return false;
    is_clear |= f_upper_tail(self.f_ratio[j], by.n_levels - 1, self.within_df[j]) <
                FALSE_ALARM_RATE / variables;
  }
  return is_clear;
}

void absorb_grouping(job *work, series *data, grouping by) {
  group_work self = start_work(work, data, by);
  job_run(work, "Group means", data->n_columns, 8.0 * data->length * data->n_columns, absorb_task,
          &self);
  data->free_share *= 1 - (by.n_levels - 1.0) / data->raw.rows;
}
