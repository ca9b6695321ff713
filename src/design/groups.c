#include "groups.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"
#include "regression.h"

/* The chance that data without such means loses degrees of freedom to them. */
static const double FALSE_ALARM_RATE = 1e-4;
/* With less of its variance left, a variable has too little of its own to show its effects. */
static const double TIMER_SHARE = 0.05;
/* What rounding to a few digits leaves of an exact relation. */
static const double ROUNDING_SHARE = 1e-5;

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

/* Whether the grouping fixes all of a variable's changes, as it does those of a series that all
 * trials share about their own baselines. */
static bool fixes_changes(const group_work *self, group_worker *own, int variable) {
  const series *data = self->data;
  const double *values = data->column[variable].values, *mask = own->windows.mask;
  kernels.combine((columns){(const double *[]){values, values - 1}, 2}, (const double[]){1, -1},
                  mask, data->length, own->residual);
  const double sum = kernels.dot(own->residual, mask, data->length),
               total = kernels.dot(own->residual, own->residual, data->length);
  const double varying = total - sum * sum / larger(own->windows.count, 1);
  const double left =
      total - subtract_group_means(self->by, mask, data->raw.rows, own->residual, own->mean);
  return varying > ROUNDING_SHARE * total && left < ROUNDING_SHARE * varying;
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
  if (fixes_changes(self, own, task)) return;
  memcpy(own->residual, data->column[task].values, data->length * sizeof(double));
  self->share_left[task] = centre_column(self, own, task, own->residual);
}

/* Where trials cover a season's levels unevenly, its plain means would hold their baselines. So the
 * two sets of means are fitted in turn, and only the season's are taken out. */
static void take_out_season(const group_work *self, group_worker *own, int column, double *values) {
  enum { MAX_TURNS = 100 };
  const series *data = self->data;
  const int rows = data->raw.rows;
  const grouping trials = {data->raw.trial, data->trials};
  const double *mask = own->windows.mask;
  double *left = memcpy(own->residual, values, rows * sizeof(double));
  sample_reset(&own->windows, 0);
  sample_require(&own->windows, (node){column, 0});
  for (int turn = 0; turn < MAX_TURNS; turn++) {
    subtract_group_means(trials, mask, rows, left, own->mean);
    const double moved = subtract_group_means(self->by, mask, rows, left, own->mean);
    for (int t = 0; t < rows; t++) values[t] -= mask[t] * own->mean[self->by.level[t] - 1];
    if (!(moved > ROUNDING_SHARE * dot_product(left, left, rows)) || moved < COLLINEAR_SHARE)
      return;
  }
}

static void absorb_task(void *context, int task, int worker) {
  const group_work *self = context;
  if (task == series_intercept(self->data).column) return;
  double *values = self->data->column[task].values;
  const table *raw = &self->data->raw;
  group_worker *own = &self->workers[worker];
  double *centred = memcpy(own->residual, values, self->data->length * sizeof(double));
  /* A column that is all group means becomes zero, not rounding noise. */
  if (centre_column(self, own, task, centred) < COLLINEAR_SHARE)
    memset(values, 0, raw->rows * sizeof(double));
  else if (self->data->trials > 1 && self->by.level != raw->trial)
    take_out_season(self, own, task, values);
  else
    memcpy(values, centred, raw->rows * sizeof(double));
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
    self.workers[i] = (group_worker){sample_new(work, data), regression_new(work, 4),
                                     NEW(work, double, data->length),
                                     NEW(work, double, 2 * larger(by.n_levels, data->trials))};
  return self;
}

bool shows_grouping(job *work, const series *data, grouping by) {
  const int variables = data->raw.variables;
  group_work self = start_work(work, data, by);
  job_run(work, "Group means", variables, 24.0 * data->length * variables, evidence_task, &self);
  bool is_clear = false;
  for (int j = 0; j < variables; j++) {
    if (!(self.within_df[j] > 0)) continue;
    if (self.share_left[j] < TIMER_SHARE) return false;
    is_clear |= f_upper_tail(self.f_ratio[j], by.n_levels - 1, self.within_df[j]) <
                FALSE_ALARM_RATE / variables;
  }
  return is_clear;
}

void absorb_grouping(job *work, series *data, grouping by) {
  group_work self = start_work(work, data, by);
  job_run(work, "Group means", data->n_columns, 8.0 * data->length * data->n_columns, absorb_task,
          &self);
  data->df_share *= 1 - (by.n_levels - 1.0) / data->raw.rows;
}
