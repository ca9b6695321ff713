#include "sensors.h"

#include <math.h>
#include <string.h>

#include "linalg/gram.h"
#include "linalg/vectors.h"

/* The step of the finite differences, and a change in the covariance that is far below it. */
static const double NUDGE = 1e-6, SETTLED = 1e-12;

typedef double state_matrix[MAX_SENSOR_STATE][MAX_SENSOR_STATE];

/* The state is x[t], x[t - 1] and so on, as far back as a weight reaches. */
typedef struct {
  int variables, size;
  state_matrix shocks, covariance, gain;
  /* Most weights are 0, so each variable lists its others. */
  int weights[MAX_SENSOR_STATE], source[MAX_SENSOR_STATE][MAX_SENSOR_STATE];
  state_matrix weight;
  double noise[MAX_SENSOR_STATE], mean[MAX_SENSOR_STATE], variance[MAX_SENSOR_STATE];
} sensor_filter;

/* `drive` gets what the inputs add to each variable, by columns. */
static void read_parameters(const sensor_readings *data, const sensor_parameter *list, int count,
                            int nudged, sensor_filter *self, double *drive) {
  const int p = self->variables = self->size = data->variables;
  memset(drive, 0, (size_t)p * data->rows * sizeof(double));
  for (int k = 0; k < count; k++) {
    const int from = list[k].from, to = list[k].to;
    const double value = list[k].value + (k == nudged ? NUDGE : 0);
    if (value == 0) continue;
    switch (list[k].kind) {
    case SHOCK_COVARIANCE:
      self->shocks[from][to] = self->shocks[to][from] = value;
      break;
    case LAGGED_WEIGHT:
      self->source[to][self->weights[to]] = (list[k].lag - 1) * p + from;
      self->weight[to][self->weights[to]++] = value;
      self->size = larger(self->size, list[k].lag * p);
      break;
    case INPUT_WEIGHT:
      for (int t = 0; t < data->rows; t++)
        drive[(size_t)to * data->rows + t] += value * data->inputs.column[from][t];
      break;
    case READING_WEIGHT:
      for (int t = 0; t < data->rows; t++)
        drive[(size_t)to * data->rows + t] +=
            value * data->filled[(size_t)from * data->rows + t -
                                 larger(smaller(list[k].lag, data->age[t]), 0)];
      break;
    case NOISE_VARIANCE:
      self->noise[to] = value;
    }
  }
}

static void restart(sensor_filter *self) {
  for (int i = 0; i < self->size; i++) {
    self->mean[i] = 0;
    for (int k = 0; k < self->size; k++) self->covariance[i][k] = i == k;
  }
}

static void advance(const sensor_filter *self, double *state) {
  double next[MAX_SENSOR_STATE];
  const int p = self->variables;
  for (int j = 0; j < p; j++) {
    double sum = 0;
    for (int i = 0; i < self->weights[j]; i++)
      sum += self->weight[j][i] * state[self->source[j][i]];
    next[j] = sum;
  }
  memmove(state + p, state, (self->size - p) * sizeof(double));
  for (int j = 0; j < p; j++) state[j] = next[j];
}

static void advance_covariance(sensor_filter *self) {
  for (int i = 0; i < self->size; i++) advance(self, self->covariance[i]);
  for (int i = 0; i < self->size; i++)
    for (int k = 0; k < i; k++) {
      const double lower = self->covariance[i][k];
      self->covariance[i][k] = self->covariance[k][i];
      self->covariance[k][i] = lower;
    }
  for (int i = 0; i < self->size; i++) advance(self, self->covariance[i]);
  for (int i = 0; i < self->variables; i++)
    for (int k = 0; k < self->variables; k++) self->covariance[i][k] += self->shocks[i][k];
}

/* Returns how much the gain changed. */
static double observe_covariance(sensor_filter *self, int j) {
  const double variance = self->covariance[j][j] + self->noise[j];
  double change = fabs(variance - self->variance[j]), *gain = self->gain[j];
  self->variance[j] = variance;
  for (int i = 0; i < self->size; i++) {
    change += fabs(self->covariance[j][i] / variance - gain[i]);
    gain[i] = self->covariance[j][i] / variance;
  }
  for (int i = 0; i < self->size; i++)
    for (int k = 0; k < self->size; k++) self->covariance[i][k] -= variance * gain[i] * gain[k];
  return change;
}

static bool is_complete(const sensor_readings *data, int t) {
  for (int j = 0; j < data->variables; j++)
    if (isnan(data->values[(size_t)j * data->rows + t])) return false;
  return true;
}

/* Writes each reading's innovation and its variance, where it counts. */
static void run_filter(const sensor_readings *data, sensor_filter *self, const double *drive,
                       double *innovation, double *variance) {
  bool is_steady = false;
  for (int t = 0; t < data->rows; t++) {
    const bool is_ordinary = t > 0 && data->age[t] > 0 && is_complete(data, t);
    is_steady = is_steady && is_ordinary;
    if (t == 0 || data->age[t] <= 0) {
      restart(self);
    } else {
      advance(self, self->mean);
      for (int j = 0; j < data->variables; j++) self->mean[j] += drive[(size_t)j * data->rows + t];
      if (!is_steady) advance_covariance(self);
    }
    double change = 0;
    for (int j = 0; j < data->variables; j++) {
      const size_t cell = (size_t)j * data->rows + t;
      if (isnan(data->values[cell])) continue;
      if (!is_steady) change += observe_covariance(self, j);
      const double surprise = data->values[cell] - self->mean[j];
      for (int i = 0; i < self->size; i++) self->mean[i] += self->gain[j][i] * surprise;
      if (!data->counts[t]) continue;
      innovation[cell] = surprise;
      variance[cell] = self->variance[j];
    }
    is_steady = is_ordinary && change < SETTLED;
  }
}

/* Each vector has the cells' innovations, then their variances. */
struct sensor_scorer {
  job *work;
  const sensor_readings *data;
  const sensor_parameter *list;
  int count, cells;
  sensor_filter *filter; /* per worker, as is `drive` */
  double **drive;
  double *base, *scale, *residual, **slope;
};

sensor_scorer *sensor_scorer_new(job *work, const sensor_readings *data, int most) {
  const int cells = padded(data->rows * data->variables);
  sensor_scorer *self = NEW(work, sensor_scorer, 1);
  *self = (sensor_scorer){.work = work,
                          .data = data,
                          .cells = cells,
                          .filter = NEW(work, sensor_filter, work->threads),
                          .drive = vectors_new(work, 0, cells, work->threads),
                          .base = NEW(work, double, 2 * cells),
                          .scale = NEW(work, double, 2 * cells),
                          .residual = NEW(work, double, 2 * cells),
                          .slope = NEW(work, double *, most)};
  return self;
}

static void filter_into(const sensor_scorer *self, int nudged, int worker, double *out) {
  sensor_filter *filter = memset(&self->filter[worker], 0, sizeof(sensor_filter));
  read_parameters(self->data, self->list, self->count, nudged, filter, self->drive[worker]);
  run_filter(self->data, filter, self->drive[worker], out, out + self->cells);
}

/* On its scales the information is the slopes' cross-products, and the score their products with
 * the residuals. */
double sensor_deviance(sensor_scorer *self, const sensor_parameter *list, int count) {
  const int cells = self->cells;
  self->list = list;
  self->count = count;
  filter_into(self, -1, 0, self->base);
  double deviance = 0, last = 1, root = 1, log_variance = 0;
  for (int i = 0; i < cells; i++) {
    const double variance = self->base[cells + i];
    if (variance == 0) continue;
    if (variance != last) {
      root = sqrt(last = variance);
      log_variance = log(variance);
    }
    const double standard = self->base[i] / root;
    deviance += log_variance + standard * standard;
    self->residual[i] = -standard;
    self->residual[cells + i] = (standard * standard - 1) * sqrt(0.5);
    self->scale[i] = 1 / (NUDGE * root);
    self->scale[cells + i] = sqrt(0.5) / (NUDGE * variance);
  }
  return deviance;
}

static void slope_task(void *context, int task, int worker) {
  const sensor_scorer *self = context;
  double *slope = self->slope[task];
  filter_into(self, task, worker, slope);
  kernels.combine((columns){.column = (const double *[]){slope, self->base}, .count = 2},
                  (const double[]){1, -1}, self->scale, 2 * self->cells, slope);
}

double score_sensors(sensor_scorer *self, const sensor_parameter *list, int count, double *score,
                     double *information) {
  const double deviance = sensor_deviance(self, list, count);
  const int length = 2 * self->cells;
  for (int k = 0; k < count; k++)
    if (!self->slope[k]) self->slope[k] = NEW(self->work, double, length);
  job_run(self->work, "Sensor noise", count, 20.0 * count * self->cells * self->data->variables,
          slope_task, self);
  for (int k = 0; k < count; k++) score[k] = kernels.dot(self->slope[k], self->residual, length);
  const columns slopes = {.column = (const double *const *)self->slope, .count = count};
  memset(information, 0, (size_t)count * count * sizeof(double));
  gram_run(self->work, "Sensor noise",
           (product){.a = slopes,
                     .b = slopes,
                     .end = length,
                     .lower_only = true,
                     .out = information,
                     .stride = count});
  return deviance;
}
