#include "memory.h"

#include <math.h>
#include <string.h>

#include "autoregression.h"
#include "baselines.h"

/* The long horizon only helps to recognise a slow variable. */
enum { SHORT, LONG, HORIZONS };
enum { WINDOWS_PER_LAG = 10 };
static const double SHORT_HORIZON = 10, HORIZONS_PER_SERIES = 25;
static const double SHARE_OF_WINDOWS_KEPT = 0.6, WANDERING_SHARE = 0.3;
/* Removing short trials' means makes every deep lag help a little. Smoothing makes them help a lot.
 */
static const double SHORT_TRIAL_TERM_COST = 1.15;

typedef struct {
  sample windows;
  regression fit;
  double *level[HORIZONS];
} memory_worker;

typedef struct {
  const series *data;
  memory *result;
  memory_worker *workers;
  double horizon[HORIZONS];
} memory_work;

static void fill_levels(const series *data, int variable, const double *horizon, int count,
                        double *const *level) {
  const series_column *column = &data->column[variable];
  double mean[HORIZONS] = {0}, rate[HORIZONS], seen = 0;
  for (int h = 0; h < count; h++) rate[h] = 1 / horizon[h];
  for (int t = 0, gap = 0; t < data->raw.rows; t++) {
    if (data->raw.time[t] == 0) seen = 0;
    for (int h = 0; h < count; h++) level[h][t] = seen > 0 ? mean[h] : 0;
    if (gap < column->n_missing && column->missing[gap] == t) {
      gap++;
      continue;
    }
    /* A plain running mean until the horizon is reached. */
    const double warm_up = 1 / ++seen;
    for (int h = 0; h < count; h++) {
      const double step = warm_up > rate[h] ? warm_up : rate[h];
      mean[h] = (1 - step) * mean[h] + step * column->values[t];
    }
  }
}

/* The deepest order that leaves enough windows, given the segments and the variable's gaps. */
static int deepest_order(const series *data, int variable) {
  const series_column *column = &data->column[variable];
  if (data->tau >= MAX_MEMORY) return data->tau;
  int reaching[MAX_MEMORY + 1] = {0}, unlimited = 0;
  for (int t = 0, gap = 0, since_gap = 0; t < data->raw.rows; t++) {
    if (gap < column->n_missing && column->missing[gap] == t) {
      gap++;
      since_gap = 0;
      continue;
    }
    const int reach = smaller(data->raw.age[t], since_gap++);
    if (reach < MAX_MEMORY)
      reaching[reach]++;
    else
      unlimited++;
  }
  reaching[MAX_MEMORY] = unlimited;
  for (int lag = MAX_MEMORY; lag > 0; lag--) reaching[lag - 1] += reaching[lag];
  int order = MAX_MEMORY;
  while (order > data->tau && (reaching[order] < SHARE_OF_WINDOWS_KEPT * reaching[data->tau] ||
                               reaching[order] < WINDOWS_PER_LAG * order))
    order--;
  return order;
}

/* What the first few predictors leave of the variable and of its levels. */
typedef struct {
  double variable, level[HORIZONS], cross[HORIZONS];
} leftover;

static void take_out(leftover *left, triangle factor, int first_level, int predictor) {
  const double own = triangle_row(factor, first_level + HORIZONS)[predictor];
  left->variable -= own * own;
  for (int h = 0; h < HORIZONS; h++) {
    const double level = triangle_row(factor, first_level + h)[predictor];
    left->level[h] -= level * level;
    left->cross[h] -= level * own;
  }
}

static double explained_by_level(const leftover *left, int h, double least) {
  return left->level[h] > least ? left->cross[h] * left->cross[h] / left->level[h] : 0;
}

/* Columns: the intercept, the trend, lags 1 to `deepest`, the levels, the variable. */
static leftover factor_own_past(memory_worker *own, const series *data, int variable, int deepest) {
  regression *fit = &own->fit;
  sample_reset(&own->windows, deepest);
  fit->size = 0;
  regression_require(fit, &own->windows, series_intercept(data));
  regression_require(fit, &own->windows, series_trend(data));
  for (int lag = 1; lag <= deepest; lag++)
    regression_require(fit, &own->windows, (node){variable, lag});
  const int first_level = fit->size;
  for (int h = 0; h < HORIZONS; h++) regression_add(fit, own->level[h] - data->tau);
  regression_require(fit, &own->windows, (node){variable, 0});
  cross_own_past(fit, &own->windows, deepest);

  const double *last = triangle_row(fit->factor, fit->size - 1);
  leftover left = {.variable = last[fit->size - 1]};
  for (int h = 0; h < HORIZONS; h++) {
    left.level[h] = triangle_row(fit->factor, first_level + h)[first_level + h];
    left.cross[h] = last[first_level + h];
  }
  for (int i = 0; i < fit->size; i++) cholesky_row(fit->factor, i);
  return left;
}

/* Picks the order, and whether the level helps, by the Bayesian information criterion. */
static void memory_task(void *context, int task, int worker) {
  const memory_work *self = context;
  const series *data = self->data;
  memory_worker *own = &self->workers[worker];
  const int deepest = deepest_order(data, task), first_level = FIXED_TERMS + deepest;
  fill_levels(data, task, self->horizon, HORIZONS, own->level);
  leftover left = factor_own_past(own, data, task, deepest);
  const double windows = own->windows.count * data->free_share;
  const double least = COLLINEAR_SHARE * left.variable,
               term_cost = fmax(exp(log(windows) / windows),
                                data->has_short_baselines ? SHORT_TRIAL_TERM_COST : 1);

  memory chosen = {.order = data->tau};
  for (int j = 0; j < FIXED_TERMS; j++) take_out(&left, own->fit.factor, first_level, j);
  chosen.slow = explained_by_level(&left, LONG, least) > WANDERING_SHARE * left.variable;
  double best = INFINITY, penalty = 1;
  for (int order = 1; order <= deepest; order++) {
    take_out(&left, own->fit.factor, first_level, FIXED_TERMS + order - 1);
    if (order < data->tau) continue;
    double score[HORIZONS];
    for (int h = 0; h < HORIZONS; h++)
      score[h] =
          fmax(left.variable - explained_by_level(&left, h, least), least) * penalty * term_cost;
    const double without = fmax(left.variable, least) * penalty;
    if (order == data->tau) {
      chosen.slow |= fmin(score[SHORT], score[LONG]) < without;
      chosen.baseline_score = copysign(
          sqrt(windows * explained_by_level(&left, LONG, least) / fmax(left.variable, least)),
          left.cross[LONG]);
    }
    if (fmin(score[SHORT], without) < best) {
      best = fmin(score[SHORT], without);
      chosen.order = order;
      chosen.drifts = score[SHORT] < without;
    }
    penalty *= term_cost;
  }
  chosen.slow |= chosen.drifts;
  self->result[task] = chosen;
}

static void level_task(void *context, int task, int worker) {
  (void)worker;
  const memory_work *self = context;
  const memory *own = &self->result[task];
  if (own->drifts)
    fill_levels(self->data, task, &SHORT_HORIZON, 1, &self->data->column[own->level].values);
}

memory *measure_memory(job *work, series *data) {
  const int variables = data->raw.variables;
  const double longest = fmax(SHORT_HORIZON, data->raw.rows / HORIZONS_PER_SERIES);
  memory_work self = {data,
                      NEW(work, memory, variables),
                      NEW(work, memory_worker, work->threads),
                      {SHORT_HORIZON, longest}};
  for (int i = 0; i < work->threads; i++) {
    memory_worker *own = &self.workers[i];
    own->windows = sample_new(work, data);
    own->fit = regression_new(work, FIXED_TERMS + data->max_lag + HORIZONS + 1);
    for (int h = 0; h < HORIZONS; h++) own->level[h] = series_vector(work, data);
  }
  const double cells = (double)data->length * variables;
  job_run(work, "Own past", variables, 100 * cells, memory_task, &self);
  if (shows_short_baselines(data, self.result)) {
    remove_baselines(work, data);
    job_run(work, "Own past", variables, 100 * cells, memory_task, &self);
  }
  for (int j = 0; j < variables; j++) {
    if (data->has_short_baselines) self.result[j].drifts = self.result[j].slow = false;
    data->column[j].reach = self.result[j].order;
    if (self.result[j].drifts) self.result[j].level = series_append(work, data);
  }
  job_run(work, "Own past", variables, cells, level_task, &self);
  return self.result;
}

int memory_controls(const memory *all, const series *data, int target, node *controls) {
  int count = 0;
  controls[count++] = series_intercept(data);
  controls[count++] = series_trend(data);
  for (int lag = data->tau + 1; lag <= all[target].order; lag++)
    controls[count++] = (node){target, lag};
  if (all[target].drifts) controls[count++] = (node){all[target].level, data->tau};
  return count;
}

void running_level(const sample *windows, const double *values, double *level) {
  const table *raw = &windows->data->raw;
  double mean = 0, seen = 0;
  for (int t = 0; t < raw->rows; t++) {
    if (raw->time[t] == 0) seen = 0;
    if (windows->weight[t] == 0) {
      level[t] = 0;
      continue;
    }
    const double value = values[t], step = ++seen < SHORT_HORIZON ? 1 / seen : 1 / SHORT_HORIZON;
    level[t] = seen > 1 ? mean : 0;
    mean = (1 - step) * mean + step * value;
  }
}

void less_level(const sample *windows, const double *values, double *out) {
  running_level(windows, values, out);
  kernels.combine((columns){(const double *[]){values, out}, 2}, (const double[]){1, -1},
                  windows->weight, windows->data->length, out);
}
