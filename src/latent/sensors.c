#include "sensors.h"

#include <math.h>
#include <string.h>

#include "linalg/gram.h"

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

static void read_parameters(const sensor_readings *data, const double *parameters, int nudged,
                            sensor_filter *self) {
  const int p = self->variables = self->size = data->variables;
  for (int to = 0, at = 0; to < p; to++)
    for (int layer = 0; layer <= data->lags + 1; layer++)
      for (int from = 0; from < p; from++, at++) {
        const double value = parameters[at] + (at == nudged ? NUDGE : 0);
        if (layer == 0) {
          if (from <= to) self->shocks[from][to] = self->shocks[to][from] = value;
        } else if (layer <= data->lags) {
          if (value == 0) continue;
          self->source[to][self->weights[to]] = (layer - 1) * p + from;
          self->weight[to][self->weights[to]++] = value;
          self->size = larger(self->size, layer * p);
        } else if (from == to) {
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
static void run_filter(const sensor_readings *data, sensor_filter *self, double *innovation,
                       double *variance) {
  bool is_steady = false;
  for (int t = 0; t < data->rows; t++) {
    const bool is_ordinary = t > 0 && data->age[t] > 0 && is_complete(data, t);
    is_steady = is_steady && is_ordinary;
    if (t == 0 || data->age[t] <= 0) {
      restart(self);
    } else {
      advance(self, self->mean);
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
typedef struct {
  const sensor_readings *data;
  const double *parameters;
  const int *free;
  int cells;
  sensor_filter *filter; /* per worker */
  double *base, *scale, **slope;
} sensor_work;

static void filter_into(const sensor_work *self, int nudged, int worker, double *out) {
  sensor_filter *filter = memset(&self->filter[worker], 0, sizeof(sensor_filter));
  read_parameters(self->data, self->parameters, nudged, filter);
  run_filter(self->data, filter, out, out + self->cells);
}

static void slope_task(void *context, int task, int worker) {
  const sensor_work *self = context;
  double *slope = self->slope[task];
  filter_into(self, self->free[task], worker, slope);
  for (int i = 0; i < 2 * self->cells; i++) slope[i] = (slope[i] - self->base[i]) * self->scale[i];
}

double score_sensors(job *work, const sensor_readings *data, const double *parameters,
                     const int *free, int count, double *score, double *information) {
  const int cells = padded(data->rows * data->variables), length = 2 * cells;
  sensor_work self = {data,
                      parameters,
                      free,
                      cells,
                      NEW(work, sensor_filter, work->threads),
                      NEW(work, double, length),
                      NEW(work, double, length),
                      NEW(work, double *, count)};
  filter_into(&self, -1, 0, self.base);
  /* On these scales the information is the slopes' cross-products, and the score their products
   * with the residuals. */
  double *residual = NEW(work, double, length), deviance = 0;
  for (int i = 0; i < cells; i++) {
    const double variance = self.base[cells + i];
    if (variance == 0) continue;
    const double root = sqrt(variance), standard = self.base[i] / root;
    deviance += log(variance) + standard * standard;
    residual[i] = -standard;
    residual[cells + i] = (standard * standard - 1) * sqrt(0.5);
    self.scale[i] = 1 / (NUDGE * root);
    self.scale[cells + i] = sqrt(0.5) / (NUDGE * variance);
  }
  if (count == 0) return deviance;
  for (int k = 0; k < count; k++) self.slope[k] = NEW(work, double, length);
  job_run(work, "Sensor noise", count, 4.0 * count * cells * data->variables * data->lags,
          slope_task, &self);
  for (int k = 0; k < count; k++) score[k] = kernels.dot(self.slope[k], residual, length);
  const columns slopes = {(const double *const *)self.slope, count};
  gram_run(work, "Sensor noise",
           (product){slopes, slopes, .end = length, .lower_only = true, .out = information,
                     .stride = count});
  return deviance;
}
