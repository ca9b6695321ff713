#include "trial_weights.h"

#include "design/weights.h"
#include "linalg/distributions.h"

/* The chance that equal weights seem to differ. */
static const double FALSE_ALARM_RATE = 0.01;
/* Rows times candidates times targets. Beyond it, only the models' members are looked at. */
static const double BUDGET = 1e9;

typedef struct {
  const nuisance_search *terms;
  const int *first; /* per trial, its first row; then the end */
  bool reads_all;
  double *variance; /* per target */
} weighing;

/* DerSimonian and Laird's variance of a slope between trials, over that which one row leaves it. It
 * is 0 unless Cochran's test rejects. */
static double slope_variance(const weighing *self, const double *x, const double *y) {
  const search *linear = self->terms->owner;
  const series *data = linear->task.data;
  double precision = 0, precision_squares = 0, score = 0, statistic = 0, trials = 0;
  for (const int *first = self->first; first < self->first + data->trials; first++) {
    double rows = 0, sum_x = 0, sum_y = 0, xx = 0, xy = 0, yy = 0;
    for (int t = first[0]; t < first[1]; t++) {
      if (y[t] == 0) continue;
      const double value = x[t] * (data->rows.root ? data->rows.root[t] : 1);
      rows++;
      sum_x += value;
      sum_y += y[t];
      xx += value * value;
      xy += value * y[t];
      yy += y[t] * y[t];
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
  const double tests = (double)linear->request->variables * candidate_count(linear->request);
  if (!(chi_squared_log_tail(statistic, trials - 1) < log(FALSE_ALARM_RATE / tests))) return 0;
  return (statistic - trials + 1) / (precision - precision_squares / precision) * precision /
         data->raw.rows;
}

static void variance_task(void *context, int target, int worker) {
  (void)worker;
  const weighing *self = context;
  const search *linear = self->terms->owner;
  for (int c = 0; c < candidate_count(linear->request) && !job_stopped(linear->work); c++) {
    const node at = linear->task.nodes[c];
    if (at.lag == 0 || !(self->reads_all || holds_member(&linear->model[target], c))) continue;
    self->variance[target] =
        fmax(self->variance[target], slope_variance(self, series_view(linear->task.data, at),
                                                    self->terms->residual[target]));
  }
}

/* Fills in each row's weight, with the mean 1, and returns the weights' variance. */
static double fill_weights(const series *data, const int *first, double variance, double *weight) {
  const int rows = data->raw.rows;
  double sum = 0, squares = 0;
  for (int i = 0; i < data->trials; i++)
    for (int t = first[i]; t < first[i + 1]; t++) {
      weight[t] = 1 / (1 / variance + first[i + 1] - first[i]);
      sum += weight[t];
      squares += weight[t] * weight[t];
    }
  for (int t = 0; t < rows; t++) weight[t] *= rows / sum;
  return squares * rows / (sum * sum) - 1;
}

bool weigh_trials(const nuisance_search *terms) {
  const search *linear = terms->owner;
  series *data = linear->prepared->data;
  const int variables = data->raw.variables, rows = data->raw.rows;
  if (data->trials < FEWEST_TRIALS || data->raw.chance) return false;
  int *first = NEW(linear->work, int, data->trials + 1);
  for (int t = 0; t < rows; t++) first[data->raw.trial[t]] = t + 1;
  double *weight = series_vector(linear->work, data), variance = 0;
  if (fill_weights(data, first, INFINITY, weight) < LEAST_WEIGHT_VARIANCE) return false;
  weighing self = {terms, first,
                   (double)rows * candidate_count(linear->request) * variables <= BUDGET,
                   NEW(linear->work, double, variables)};
  for_targets(linear, "Row weights", 10, variance_task, &self);
  for (int j = 0; j < variables; j++) variance = fmax(variance, self.variance[j]);
  if (variance == 0 || fill_weights(data, first, variance, weight) < LEAST_WEIGHT_VARIANCE)
    return false;
  weigh_by_chances(linear->work, data, weight);
  return true;
}
