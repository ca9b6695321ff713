#include "panel.h"

#include <math.h>
#include <string.h>

/* Normal scores that data without baselines reach about once in 150 sets, and once in 2,000. */
static const double POOLED_SCORE = 2.5, SINGLE_SCORE = 3.5;
/* Own lags may take up this share of a trial, or they would stand in for its baseline. */
static const double LAG_SHARE = 0.25;

typedef struct {
  sample windows;
  regression fit;
  double *earlier;
} baseline_worker;

typedef struct {
  const series *data;
  int lags;
  baseline_worker *workers;
  double *score;
} baseline_work;

/* The sum of the trial's values so far over their count plus `prior`, on the rows with a weight. */
static void mean_so_far(const table *raw, const double *values, const double *weight, double prior,
                        double *out) {
  double sum = 0, count = 0;
  for (int t = 0; t < raw->rows; t++) {
    if (starts_trial(raw, t)) sum = count = 0;
    sum += weight[t] * values[t];
    count += weight[t];
    out[t] = count > 0 ? sum / (count + prior) : 0;
  }
}

static void less_mean_so_far(const sample *windows, const double *values, double prior,
                             double *out) {
  mean_so_far(&windows->data->raw, values, windows->mask, prior, out);
  kernels.combine((columns){(const double *[]){values, out}, 2}, (const double[]){1, -1},
                  windows->mask, windows->data->length, out);
}

static void baseline_task(void *context, int task, int worker) {
  const baseline_work *self = context;
  const series *data = self->data;
  baseline_worker *own = &self->workers[worker];
  regression *fit = &own->fit;
  sample_reset(&own->windows, 0);
  sample_require(&own->windows, (node){task, 0});
  mean_so_far(&data->raw, data->column[task].values, own->windows.mask, 0, own->earlier);
  sample_reset(&own->windows, self->lags + 1);
  fit->size = 0;
  regression_require(fit, &own->windows, series_intercept(data));
  regression_require(fit, &own->windows, series_curve(data, 1));
  for (int lag = 1; lag <= self->lags; lag++)
    regression_require(fit, &own->windows, (node){task, lag});
  regression_add(fit, own->earlier - 1);
  regression_require(fit, &own->windows, (node){task, 0});
  regression_fit(fit, &own->windows, 0);
  const int last = fit->size - 1;
  const double *row = triangle_row(fit->factor, last);
  if (row[last] > 0 && own->windows.count > last)
    self->score[task] = sqrt(own->windows.count - last) * row[last - 1] / row[last];
}

bool shows_short_baselines(job *work, const series *data) {
  const int variables = data->raw.variables;
  const int lags = larger(1, smaller(data->tau, (int)(LAG_SHARE * data->raw.rows / data->trials)));
  baseline_work self = {data, smaller(lags, data->max_lag - 1),
                        NEW(work, baseline_worker, work->threads), NEW(work, double, variables)};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (baseline_worker){sample_new(work, data), regression_new(work, lags + 4),
                                        series_vector(work, data)};
  job_run(work, "Baselines", variables, 30.0 * data->length * variables, baseline_task, &self);
  double sum = 0, largest = 0;
  for (int j = 0; j < variables; j++) {
    sum += self.score[j];
    largest = fmax(largest, self.score[j]);
  }
  return sum > POOLED_SCORE * sqrt(variables) ||
         largest * largest > SINGLE_SCORE * SINGLE_SCORE + 2 * log(variables);
}

static double forward_deviations(const sample *windows, const double *values, double *out) {
  const table *raw = &windows->data->raw;
  double sum = 0, count = 0, used = 0;
  for (int t = raw->rows - 1; t >= 0; t--) {
    const bool has_later = windows->mask[t] > 0 && count > 0;
    out[t] = has_later ? (values[t] - sum / count) * sqrt(count / (count + 1)) : 0;
    used += has_later;
    sum += windows->mask[t] * values[t];
    count += windows->mask[t];
    if (starts_trial(raw, t)) sum = count = 0;
  }
  return used;
}

/* The prior is the variance within trials over that between them, which makes the mean so far the
 * best linear predictor of the baseline. Any value would be valid. */
void make_instruments(job *work, series *data) {
  sample recorded = sample_new(work, data);
  for (int j = 0; j < data->raw.variables; j++) {
    const double *values = data->column[j].values;
    double *instrument = series_vector(work, data);
    sample_reset(&recorded, 0);
    sample_require(&recorded, (node){j, 0});
    const double used = forward_deviations(&recorded, values, instrument);
    const double within = kernels.dot(instrument, instrument, data->length) / fmax(used, 1);
    const double between = kernels.dot(values, values, data->length) / recorded.count - within;
    less_mean_so_far(&recorded, values, within / fmax(between, COLLINEAR_SHARE), instrument);
    data->column[j].instrument = instrument;
  }
  data->is_panel = true;
}

panel_fit panel_fit_new(job *work, const series *data, int capacity) {
  if (!data->is_panel) return (panel_fit){0};
  /* Pages that no model reaches are never touched. */
  return (panel_fit){.first = regression_new(work, 2 * capacity + 1),
                     .factor = triangle_new(work, capacity + 1),
                     .space = NEW(work, double, (size_t)(2 * capacity + 2) * data->length)};
}

/* Zero where the deviations are, so that the first stage reads the same rows as the second. */
static void fill_instrument(const sample *windows, const double *regressor, node at,
                            const double *has_later, double *out) {
  const series *data = windows->data;
  const bool is_known = at.column >= 0;
  const double *values = out;
  if (is_known && data->column[at.column].instrument)
    values = data->column[at.column].instrument - at.lag;
  else if (is_known && at.column <= series_curve(data, CURVE_DEGREE).column)
    forward_deviations(windows, regressor, out);
  else
    less_mean_so_far(windows, regressor, 0, out);
  for (int t = 0; t < data->raw.rows; t++) out[t] = has_later[t] != 0 ? values[t] : 0;
}

void fit_panel(panel_fit *self, const sample *windows, columns regressors, const node *at,
               const double *target) {
  const series *data = windows->data;
  const int size = self->size = regressors.count;
  double *has_later = self->space, *next = has_later + data->length;
  self->windows = (int)forward_deviations(windows, data->raw.time, has_later);
  self->first.size = 0;
  for (int i = 0; i <= 2 * size; i++, next += data->length) {
    if (i < size)
      fill_instrument(windows, regressors.column[i], at ? at[i] : NO_NODE, has_later, next);
    else
      forward_deviations(windows, i < 2 * size ? regressors.column[i - size] : target, next);
    regression_add(&self->first, next);
  }
  regression_fit(&self->first, windows, 0);
  for (int i = 0; i <= size; i++) {
    for (int j = 0; j <= i; j++)
      triangle_row(self->factor, i)[j] =
          dot_product(triangle_row(self->first.factor, size + i),
                      triangle_row(self->first.factor, size + j), size);
    cholesky_row(self->factor, i);
  }
}

/* The weights that take the first `predictors` out of a column. */
static double *residual_weights(const panel_fit *self, int column, int predictors) {
  double *weights = self->first.coefficient + self->size;
  memset(weights, 0, (self->size + 1) * sizeof(double));
  for (int j = 0; j < predictors; j++) weights[j] = -triangle_row(self->factor, column)[j];
  cholesky_coefficients(self->factor, predictors, weights);
  weights[column] = 1;
  return weights;
}

void panel_residual(panel_fit *self, int predictors, double *out) {
  kernels.combine((columns){self->first.column + self->size, self->size + 1},
                  residual_weights(self, self->size, predictors), NULL,
                  self->first.windows->data->length, out);
}

void panel_source(panel_fit *self, double *out) {
  const int size = self->size;
  const double *weights = residual_weights(self, size - 1, size - 1);
  for (int k = 0; k < size; k++) {
    self->first.coefficient[k] = 0;
    for (int j = 0; j < size; j++)
      self->first.coefficient[k] += weights[j] * triangle_row(self->first.factor, size + j)[k];
  }
  regression_vector(&self->first, size, out);
}
