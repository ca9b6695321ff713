#include "drift.h"

#include <math.h>
#include <string.h>

enum { LEVEL, SLOPE, PASSING };
/* The share of a slope that is left a step later. */
static const double SLOPE_MEMORY = 0.95;
/* In steps. Beyond it a gap in time tells no less. */
static const double LONGEST_GAP = 1000;

static void advance(drift model, double *state) {
  state[LEVEL] += state[SLOPE];
  state[SLOPE] *= SLOPE_MEMORY;
  state[PASSING] *= model.memory;
}

static double observe(const double *state) { return state[LEVEL] + state[PASSING]; }

typedef struct {
  double of[DRIFT_STATES][DRIFT_STATES];
} state_covariance;

static state_covariance advance_covariance(drift model, state_covariance now) {
  state_covariance next;
  for (int a = 0; a < DRIFT_STATES; a++) advance(model, now.of[a]);
  for (int a = 0; a < DRIFT_STATES; a++) {
    for (int b = 0; b < DRIFT_STATES; b++) next.of[a][b] = now.of[b][a];
    advance(model, next.of[a]);
  }
  next.of[LEVEL][LEVEL] += model.walk;
  next.of[SLOPE][SLOPE] += model.turning;
  next.of[PASSING][PASSING] += 1;
  return next;
}

/* After a first known row, whose value tells only the level. */
static state_covariance first_covariance(drift model) {
  const double passing = 1 / (1 - model.memory * model.memory),
               slope = model.turning / (1 - SLOPE_MEMORY * SLOPE_MEMORY);
  return (state_covariance){.of = {{passing, 0, -passing}, {0, slope, 0}, {-passing, 0, passing}}};
}

double run_filter(const drift_filter *self, double *weight) {
  const table *raw = self->raw;
  state_covariance error = {{{0}}};
  bool has_begun = false;
  double log_determinant = 0;
  for (int t = 0; t < raw->rows; t++) {
    filtered_row *row = &self->row[t];
    const int steps =
        starts_trial(raw, t) ? 0 : (int)fmin(fmax(raw->time[t] - raw->time[t - 1], 1), LONGEST_GAP);
    has_begun &= steps > 0;
    weight[t] = 0;
    *row = (filtered_row){.variance = INFINITY, .steps = steps};
    if (!has_begun) {
      has_begun = self->is_known[t];
      error = first_covariance(self->model);
      continue;
    }
    for (int step = 0; step < steps; step++) error = advance_covariance(self->model, error);
    for (int a = 0; a < DRIFT_STATES; a++) row->with_state[a] = observe(error.of[a]);
    row->variance = observe(row->with_state);
    if (!self->is_known[t]) continue;
    weight[t] = 1 / row->variance;
    log_determinant += log(row->variance);
    for (int a = 0; a < DRIFT_STATES; a++)
      for (int b = 0; b < DRIFT_STATES; b++)
        error.of[a][b] -= row->with_state[a] * row->with_state[b] * weight[t];
  }
  return log_determinant;
}

void subtract_forecasts(const drift_filter *self, columns from, double *const *to, double *state) {
  for (int t = 0; t < self->raw->rows; t++) {
    const filtered_row *row = &self->row[t];
    double gain[DRIFT_STATES];
    for (int a = 0; a < DRIFT_STATES; a++)
      gain[a] = self->is_known[t] * row->with_state[a] / row->variance;
    for (int k = 0; k < from.count; k++) {
      double *own = state + (size_t)k * DRIFT_STATES;
      if (isinf(row->variance)) {
        own[LEVEL] = from.column[k][t];
        own[SLOPE] = own[PASSING] = to[k][t] = 0;
        continue;
      }
      for (int step = 0; step < row->steps; step++) advance(self->model, own);
      const double error = to[k][t] = from.column[k][t] - observe(own);
      for (int a = 0; a < DRIFT_STATES; a++) own[a] += gain[a] * error;
    }
  }
}

void running_variance(const drift_filter *self, const double *factor, double *out) {
  double with_state[DRIFT_STATES] = {0}, variance = 0;
  for (int t = 0; t < self->raw->rows; t++) {
    const filtered_row *row = &self->row[t];
    if (row->steps == 0) memset(with_state, 0, sizeof with_state);
    if (row->steps == 0) variance = 0;
    for (int step = 0; step < row->steps; step++) advance(self->model, with_state);
    if (factor[t] != 0)
      variance += factor[t] * (factor[t] * row->variance + 2 * observe(with_state));
    for (int a = 0; a < DRIFT_STATES; a++) with_state[a] += factor[t] * row->with_state[a];
    out[t] = variance;
  }
}
