#include "kernel_features.h"

#include <math.h>

#include "design/regression.h"
#include "design/sources.h"
#include "linalg/distributions.h"
#include "linalg/ranks.h"

enum { ROWS_PER_FEATURE = 10, DISCRETE_VALUES = 16 };

/* Under a standard normal, exp(-(u - v)^2 / 2) has the eigenfunctions exp(-DECAY u^2) H_k(RATE u),
 * with Hermite polynomials H_k. */
static const double DECAY = 0.30901699437494745, RATE = 1.0573712634405641;

typedef struct {
  sample windows;
  regression fit;
  ranking order;
} feature_worker;

typedef struct {
  const series *data;
  const double *normal_score; /* of each rank among all rows */
  feature_set *result;
  feature_worker *workers;
} feature_work;

void eigenfunctions(double score, int count, double *value) {
  const double x = RATE * score;
  value[0] = exp(-DECAY * score * score);
  value[1] = 2 * x * value[0];
  for (int k = 2; k < count; k++) value[k] = 2 * x * value[k - 1] - 2 * (k - 1) * value[k - 2];
}

/* Returns how many values the column has in effect: a rare one counts as a fraction. */
static double fill_features(const feature_work *self, const ranking *order, feature_set *set) {
  const double stretch = (double)self->data->raw.rows / order->count;
  double values = 0;
  for (int begin = 0, end; begin < order->count; begin = end) {
    end = ranking_tie_end(order, begin);
    values += fmin(1, (double)(end - begin) / ROWS_PER_FEATURE);
    double score = 0, function[MAX_FEATURES - 1];
    for (int i = begin; i < end; i++) score += self->normal_score[(int)((i + 0.5) * stretch)];
    eigenfunctions(score / (end - begin), MAX_FEATURES - 1, function);
    for (int i = begin; i < end; i++)
      for (int k = 1; k < MAX_FEATURES; k++) set->feature[k][order->entry[i].row] = function[k - 1];
  }
  return values;
}

/* Keeps the first `wanted` features that add something to those before them. */
static void orthonormalise(feature_worker *own, const series *data, const double *first, int wanted,
                           feature_set *set) {
  regression *fit = &own->fit;
  fit->size = 0;
  regression_require(fit, &own->windows, series_intercept(data));
  regression_add(fit, first);
  for (int k = 1; k < MAX_FEATURES; k++) regression_add(fit, set->feature[k]);
  regression_fit(fit, &own->windows, 0);
  set->rows = own->windows.count;
  /* The last goes first, because each overwrites a column that later ones read. */
  for (int k = MAX_FEATURES - 1; k >= 0; k--) {
    for (int j = 0; j <= k + 1; j++)
      fit->coefficient[j] = j == k + 1 ? sqrt(own->windows.count) : 0;
    regression_vector(fit, k + 2, set->feature[k]);
  }
  for (int k = 0; k < MAX_FEATURES && set->count < wanted; k++)
    if (triangle_row(fit->factor, k + 1)[k + 1] > 0) set->feature[set->count++] = set->feature[k];
}

static void feature_task(void *context, int task, int worker) {
  const feature_work *self = context;
  const series *data = self->data;
  feature_worker *own = &self->workers[worker];
  feature_set *set = &self->result[task];
  sample_reset(&own->windows, 0);
  sample_require(&own->windows, (node){.column = task, .lag = 0});
  if (is_nominal(&data->raw, task)) {
    fill_indicators(&data->raw, task, MAX_FEATURES, set->feature);
    orthonormalise(own, data, set->feature[0], MAX_FEATURES, set);
    return;
  }
  /* Removing a cycle's means breaks ties, so counts are ranked as they came. */
  const bool is_discrete = has_few_values(data->raw.column[task], data->raw.rows, DISCRETE_VALUES);
  rank_rows(&own->order, is_discrete ? data->raw.column[task] : data->column[task].values,
            own->windows.mask, data->raw.rows);
  if (!is_discrete) join_near_ties(&own->order, data->column[task].values);
  const double values = fill_features(self, &own->order, set);
  orthonormalise(own, data, data->column[task].values,
                 (int)fmax(1, fmin(MAX_FEATURES, values - 0.5)), set);
}

const feature_set *kernel_features(job *work, const series *data) {
  const int measured = data->raw.variables + data->raw.covariates, rows = data->raw.rows;
  double *normal_score = NEW(work, double, rows);
  for (int i = 0; i < (rows + 1) / 2; i++) {
    normal_score[i] = normal_quantile((i + 0.5) / rows);
    normal_score[rows - 1 - i] = -normal_score[i];
  }
  feature_work self = {.data = data,
                       .normal_score = normal_score,
                       .result = NEW(work, feature_set, measured),
                       .workers = NEW(work, feature_worker, work->threads)};
  for (int j = 0; j < measured; j++)
    for (int k = 0; k < MAX_FEATURES; k++) self.result[j].feature[k] = series_vector(work, data);
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (feature_worker){.windows = sample_new(work, data),
                                       .fit = regression_new(work, MAX_FEATURES + 1),
                                       .order = ranking_new(work, rows)};
  job_run(work, "Kernel features", measured, 400.0 * rows * measured, feature_task, &self);
  return self.result;
}
