#include "trial_weights.h"

#include <math.h>

#include "design/criterion.h"
#include "linalg/distributions.h"

/* The chance that equal weights seem to differ. */
static const double FALSE_ALARM_RATE = 0.01;
/* Weights whose variance is less save under a tenth of the rows. */
static const double LEAST_WEIGHT_VARIANCE = 0.1;

typedef struct {
  const model_search *owner;
  const int *first; /* per trial, its first row; then the end */
  double *variance; /* per target */
} weighing;

/* DerSimonian and Laird's variance of a slope between trials, over that which one row leaves it. It
 * is 0 unless Cochran's test rejects. */
static double slope_variance(const weighing *self, const double *x, const target_model *model) {
  const search_request *request = self->owner->request;
  const series *data = self->owner->prepared->data;
  double precision = 0, precision_squares = 0, score = 0, statistic = 0, trials = 0;
  for (const int *first = self->first; first < self->first + data->trials; first++) {
    double rows = 0, sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0;
    for (int t = first[0]; t < first[1]; t++) {
      const int at = self->owner->prepared->line.place[t];
      if (model->weight[at] == 0) continue;
      const double y = model->residual[at];
      rows++;
      sum_x += x[at];
      sum_y += y;
      xx += x[at] * x[at];
      xy += x[at] * y;
      yy += y * y;
    }
    if (rows < FEWEST_EVENTS) continue;
    const double squares = xx - sum_x * sum_x / rows,
                 noise = (yy - sum_y * sum_y / rows) / (rows - 1);
    if (!(squares > COLLINEAR_SHARE * xx && noise > COLLINEAR_SHARE * yy)) continue;
    const double own = squares / noise, slope = (xy - sum_x * sum_y / rows) / squares;
    precision += own;
    precision_squares += own * own;
    score += own * slope;
    statistic += own * slope * slope;
    trials++;
  }
  if (trials < FEWEST_TRIALS) return 0;
  statistic -= score * score / precision;
  const double tests = (double)request->variables * candidate_count(request);
  if (!(chi_squared_log_tail(statistic, trials - 1) < log(FALSE_ALARM_RATE / tests))) return 0;
  return (statistic - trials + 1) / (precision - precision_squares / precision) * precision /
         data->raw.rows;
}

static void variance_task(void *context, int target, int worker) {
  (void)worker;
  const weighing *self = context;
  const model_search *owner = self->owner;
  const target_model *model = &owner->model[target];
  for (int k = 0; k <= model->listed.n_sources && !model->is_exact; k++) {
    const double *values =
        owner->source[k < model->listed.n_sources ? model->listed.source[k] : target].net;
    for (int lag = 1; lag <= owner->prior.short_lags; lag++)
      self->variance[target] =
          fmax(self->variance[target], slope_variance(self, values - lag, model));
  }
}

/* Fills in each trial's weight, with the mean 1 over the rows, and returns the weights' variance.
 */
static double fill_weights(const series *data, const int *first, double variance, double *weight) {
  double sum = 0, squares = 0;
  for (int i = 0; i < data->trials; i++) {
    const double rows = first[i + 1] - first[i];
    weight[i] = 1 / (1 / variance + rows);
    sum += rows * weight[i];
    squares += rows * weight[i] * weight[i];
  }
  for (int i = 0; i < data->trials; i++) weight[i] *= data->raw.rows / sum;
  return squares * data->raw.rows / (sum * sum) - 1;
}

void weigh_trials(model_search *owner) {
  const series *data = owner->prepared->data;
  const int variables = data->raw.variables, rows = data->raw.rows;
  if (data->trials < FEWEST_TRIALS || data->raw.chance || !has_background(owner->prepared->allowed))
    return;
  int *first = NEW(owner->work, int, data->trials + 1);
  for (int t = 0; t < rows; t++) first[data->raw.trial[t]] = t + 1;
  double *weight = NEW(owner->work, double, data->trials), variance = 0;
  if (fill_weights(data, first, INFINITY, weight) < LEAST_WEIGHT_VARIANCE) return;
  weighing self = {.owner = owner, .first = first, .variance = NEW(owner->work, double, variables)};
  for_targets(owner, "Row weights", NULL, 500, variance_task, &self);
  for (int j = 0; j < variables; j++) variance = fmax(variance, self.variance[j]);
  if (variance == 0 || fill_weights(data, first, variance, weight) < LEAST_WEIGHT_VARIANCE) return;
  for (int t = 0; t < rows; t++)
    owner->window[owner->prepared->line.place[t]] *= weight[data->raw.trial[t] - 1];
  owner->weighs_trials = true;
}
