#include "memory.h"

#include <math.h>

#include "autoregression.h"

enum { WINDOWS_PER_LAG = 10 };
/* A lag that explains less of the variance than this moves no score, however long the series. */
static const double LAG_PRICE = 3, LEAST_LAG_SHARE = 3e-4;
/* A smooth series returns to its mean this much faster than one lag implies. A random walk seems to
 * return at up to this many times 1 / n. */
static const double QUICKER_FADING = 1.15, CLEAR_REVERSION = 15;
/* Deep lags cost windows at each gap and trial start. */
static const double SHARE_OF_WINDOWS_KEPT = 0.6;
/* A variable with fewer pairs at a lag is not recorded at that spacing. */
static const double SHARE_OF_PAIRS = 0.3;

typedef struct {
  sample windows;
  regression fit;
  double *mean;
} memory_worker;

typedef struct {
  const series *data;
  bool is_offered;
  memory *result;
  memory_worker *workers;
} memory_work;

void running_mean(const table *raw, const double *values, const double *weight, double *out) {
  double mean = 0;
  for (int t = 0, seen = 0; t < raw->rows; t++) {
    if (starts_trial(raw, t)) seen = 0;
    const double value = values[t];
    out[t] = seen > 0 ? mean : 0;
    if (weight ? weight[t] == 0 : isnan(value)) continue;
    /* A plain mean until the horizon is reached. */
    const double step = seen < MEAN_HORIZON ? 1.0 / ++seen : 1.0 / MEAN_HORIZON;
    mean = (1 - step) * mean + step * value;
  }
}

/* In a panel, a level that is off by as much as a trial's mean would bring a gain of its own. */
double own_lag_price(const series *data, double windows) {
  const double bias = data->is_panel ? 2.0 * data->trials / windows : 0;
  return fmax(LAG_PRICE, LEAST_LAG_SHARE * windows) + 2 * windows * bias * bias;
}

static int first_recorded_lag(const series *data, int variable) {
  const table *raw = &data->raw;
  const double *values = raw->column[variable];
  if (!series_has_gaps(data, (node){variable, 0})) return 1;
  for (int lag = 1; lag <= MAX_MEMORY; lag++) {
    int recorded = 0, pairs = 0;
    for (int t = lag; t < raw->rows; t++) {
      if (raw->age[t] < lag || isnan(values[t])) continue;
      recorded++;
      pairs += !isnan(values[t - lag]);
    }
    if (pairs > SHARE_OF_PAIRS * recorded) return lag;
  }
  return 0;
}

/* The deepest order that leaves enough windows, given the segments and the variable's gaps. Trials
 * that start far from rest have most of their evidence in their first rows, so the squares count
 * too. */
static int deepest_order(const series *data, int variable) {
  const series_column *column = &data->column[variable];
  int reaching[MAX_MEMORY + 1] = {0};
  double squares[MAX_MEMORY + 1] = {0};
  for (int t = 0, gap = 0, since_gap = 0; t < data->raw.rows; t++) {
    if (gap < column->n_missing && column->missing[gap] == t) {
      gap++;
      since_gap = 0;
      continue;
    }
    const int reach = smaller(smaller(data->raw.age[t], since_gap++), MAX_MEMORY);
    if (reach < 0) continue;
    reaching[reach]++;
    if (reach > 0) squares[reach] += column->values[t - 1] * column->values[t - 1];
  }
  for (int lag = MAX_MEMORY; lag > 0; lag--) {
    reaching[lag - 1] += reaching[lag];
    squares[lag - 1] += squares[lag];
  }
  const int least = smaller(data->tau, MAX_MEMORY);
  int order = MAX_MEMORY;
  while (order > least &&
         (reaching[order] < SHARE_OF_WINDOWS_KEPT * reaching[least] ||
          reaching[order] < WINDOWS_PER_LAG * order ||
          (data->trials > 1 && squares[order] < SHARE_OF_WINDOWS_KEPT * squares[least])))
    order--;
  return order;
}

/* Columns: the intercept, the trend, lags 1 to `deepest`, the running mean, the variable. */
static void cross_own_columns(memory_worker *own, const series *data, int variable, int deepest) {
  regression *fit = &own->fit;
  sample_reset(&own->windows, 0);
  sample_require(&own->windows, (node){variable, 0});
  running_mean(&data->raw, data->column[variable].values, own->windows.mask, own->mean);
  sample_reset(&own->windows, deepest);
  fit->size = 0;
  regression_require(fit, &own->windows, series_intercept(data));
  regression_require(fit, &own->windows, series_curve(data, 1));
  for (int lag = 1; lag <= deepest; lag++)
    regression_require(fit, &own->windows, (node){variable, lag});
  regression_add(fit, own->mean - 1);
  regression_require(fit, &own->windows, (node){variable, 0});
  cross_own_past(fit, &own->windows, deepest);
}

static double reversion(regression *fit, int order) {
  const double *coefficient = regression_coefficients(fit, fit->size - 1, FIXED_TERMS + order);
  double rate = 1;
  for (int lag = 0; lag < order; lag++) rate -= coefficient[FIXED_TERMS + lag];
  return rate;
}

static bool fades_quickly(regression *fit, int order, double windows) {
  const double first = reversion(fit, 1);
  return first * windows > CLEAR_REVERSION && reversion(fit, order) > QUICKER_FADING * first;
}

/* Schwarz's criterion decides whether one lag is enough. If not, the cheaper price sets the order.
 */
static void choose_order(memory_worker *own, const series *data, int variable, memory *chosen) {
  const int deepest = deepest_order(data, variable), at = FIXED_TERMS + deepest;
  cross_own_columns(own, data, variable, deepest);
  const double *mean = triangle_row(own->fit.factor, at),
               *last = triangle_row(own->fit.factor, at + 1);
  double left = last[at + 1], mean_left = mean[at], cross = last[at];
  double best = INFINITY, strict_best = INFINITY;
  int best_order = 1;
  bool is_long = false;
  /* In a trial of no more than twice its horizon, a running mean would be a second baseline. */
  const bool may_drift = !data->is_panel || data->raw.rows > 2.0 * MEAN_HORIZON * data->trials;
  const double windows = own->windows.count * data->df_share, least = COLLINEAR_SHARE * left;
  const double price = own_lag_price(data, windows);
  for (int i = 0; i < own->fit.size; i++) cholesky_row(own->fit.factor, i);
  for (int j = 0; j < at; j++) {
    left -= last[j] * last[j];
    mean_left -= mean[j] * mean[j];
    cross -= mean[j] * last[j];
    const int order = j + 1 - FIXED_TERMS;
    for (int drifts = 0; order > 0 && drifts <= (may_drift && mean_left > least); drifts++) {
      const double squares = fmax(drifts ? left - cross * cross / mean_left : left, least);
      const double score = windows * log(squares) + price * (order + drifts);
      const double strict = score + (log(windows) - LAG_PRICE) * (order + drifts);
      if (strict < strict_best) is_long = order + drifts > 1;
      if (score < best) best_order = order;
      strict_best = fmin(strict, strict_best);
      best = fmin(score, best);
    }
  }
  if (is_long) chosen->order = larger(best_order, data->tau);
  chosen->drifts = is_long && may_drift;
  chosen->is_smooth = is_long && fades_quickly(&own->fit, best_order, windows);
}

static void memory_task(void *context, int task, int worker) {
  const memory_work *self = context;
  memory *chosen = &self->result[task];
  chosen->autocorrelation = series_autocorrelation(self->data, task);
  chosen->first_lag = first_recorded_lag(self->data, task);
  chosen->order = larger(self->data->tau, chosen->first_lag);
  if (self->is_offered && chosen->first_lag == 1)
    choose_order(&self->workers[worker], self->data, task, chosen);
}

memory *measure_memory(job *work, series *data, bool is_offered) {
  const int variables = data->raw.variables;
  memory_work self = {data, is_offered, NEW(work, memory, variables),
                      NEW(work, memory_worker, work->threads)};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (memory_worker){sample_new(work, data), regression_new(work, FIXED_TERMS + MAX_MEMORY + 2),
                        series_vector(work, data)};
  job_run(work, "Own past", variables, 100.0 * data->length * variables, memory_task, &self);
  for (int j = 0; j < variables; j++) data->column[j].reach = self.result[j].order;
  return self.result;
}
