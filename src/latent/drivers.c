#include "drivers.h"

#include <math.h>
#include <string.h>

#include "linalg/dense.h"
#include "openings.h"

enum { MAX_ROUNDS = 60, LEAST_ROUNDS = 8, INSTANT_ROUNDS = 8 };
/* One fit visits about this many values at most. */
static const double VISITS = 5e7;
/* A driver that copied one variable would leave it no noise, and the likelihood no bound. */
static const double LEAST_NOISE_SHARE = 1e-3;
/* Were the starting courses exact, one that is another's lag would make the state singular. */
static const double STARTING_UNCERTAINTY = 0.1;

static void set_start(driver_fit *self, const driver_start *start) {
  const series *data = self->shocks.data;
  const int k = self->model.drivers;
  self->is_new = start->guess != NULL;
  double **state = self->states.smoothed;
  for (int s = 0, m = state_size(&self->model); s < m; s++)
    if (s % k < start->known)
      self->states.per_shock[s * m + s] = self->states.per_row[s * m + s] = STARTING_UNCERTAINTY;
  for (int t = 0; t < data->raw.rows; t++) {
    for (int s = k; s < state_size(&self->model); s++)
      state[s][t] = starts_recording(&data->raw, t) ? 0 : state[s - k][t - 1];
    for (int a = 0; a < start->known; a++) state[a][t] = start->course[a][t];
    if (start->guess) state[k - 1][t] = STARTING_MEMORY * state[2 * k - 1][t] + start->guess[t];
  }
}

driver_fit *driver_fit_new(job *work, shock_table shocks, const driver_start *start,
                           covariance_room *room) {
  const series *data = shocks.data;
  const int variables = data->raw.variables, k = start->known + (start->guess != NULL);
  const size_t loadings = (size_t)k * (start->lags + 1) * variables;
  driver_fit *self = NEW(work, driver_fit, 1);
  const state_space model = {.drivers = k,
                             .lags = start->lags,
                             .variables = variables,
                             .loading = NEW(work, double, loadings),
                             .noise = NEW(work, double, variables)};
  *self = (driver_fit){.model = model,
                       .states = state_estimates_new(work, data, &model, room),
                       .shocks = shocks,
                       .equation = NEW(work, regression, variables),
                       .target = NEW(work, const double *, variables),
                       .regressors = NEW(work, int, variables),
                       .scaled_squares = NEW(work, double, variables),
                       .evidence = NEW(work, double, loadings)};
  set_start(self, start);
  return self;
}

static void factor_task(void *context, int task, int worker) {
  (void)worker;
  driver_fit *self = context;
  regression *fit = &self->equation[task];
  self->regressors[task] = fit->size;
  regression_fit(fit, &self->shocks.windows[task], 0);
  for (int s = 0; s < state_size(&self->model); s++) regression_add(fit, self->states.smoothed[s]);
  regression_add(fit, self->target[task]);
}

/* A regression on the expected cross-products, in which the states' covariance counts too. */
static void equation_task(void *context, int task, int worker) {
  (void)worker;
  driver_fit *self = context;
  regression *fit = &self->equation[task];
  const sample *windows = &self->shocks.windows[task];
  const int first = self->regressors[task], k = self->model.drivers, m = state_size(&self->model),
            last = first + m;
  const double count = fmax(windows->count, 1);
  regression_cross(fit, windows, first);
  for (int a = 0; a < m; a++)
    for (int b = 0; b <= a; b++)
      triangle_row(fit->factor, first + a)[first + b] += count * self->states.per_shock[a * m + b];
  for (int i = first + 2 * k - 1; self->is_new && i < last; i += k)
    memset(triangle_row(fit->factor, i), 0, (i + 1) * sizeof(double));
  cholesky_rows(fit->factor, first, last + 1);
  const double *row = triangle_row(fit->factor, last) + first;
  const double noise =
      fmax(fmax(row[m] * row[m], LEAST_NOISE_SHARE * small_dot(row, row, m + 1)) / count,
           COLLINEAR_SHARE);
  self->model.noise[task] = noise;
  for (int s = 0; s < m; s++) self->evidence[(size_t)task * m + s] = row[s] * row[s] / noise;
  regression_coefficients(fit, last, last);
  double *weights = fit->coefficient, *shock = self->shocks.shock[task];
  memcpy(self->model.loading + (size_t)task * m, weights + first, m * sizeof(double));
  for (int j = 0; j < first; j++) weights[j] = -weights[j];
  weights[first] = 1;
  fit->column[first] = self->target[task];
  kernels.combine((columns){.column = fit->column, .count = first + 1}, weights, windows->mask,
                  windows->data->length, shock);
  fit->column[first] = self->states.smoothed[0];
  self->scaled_squares[task] = sample_dot(windows, shock, shock) / noise;
}

static void block_of(const double *state, int k, int m, int row, int column, double *out) {
  for (int a = 0; a < k; a++)
    memcpy(out + a * k, state + (row * k + a) * m + column * k, k * sizeof(double));
}

/* The drivers' noise is estimated too, and then rescaled to 1, which speeds EM up by parameter
 * expansion. */
static void update_dynamics(driver_fit *self) {
  state_space *model = &self->model;
  const series *data = self->shocks.data;
  const int k = model->drivers, m = state_size(model);
  double moments[MAX_STATE * MAX_STATE];
  for (int a = 0; a < 2 * k; a++)
    for (int b = 0; b <= a; b++)
      moments[a * m + b] = moments[b * m + a] =
          self->states.per_row[a * m + b] +
          kernels.dot(self->states.smoothed[a], self->states.smoothed[b], data->length) /
              data->raw.rows;
  enum { CELLS = MAX_DRIVERS * MAX_DRIVERS };
  double before[CELLS] = {0}, across[CELLS], noise[CELLS] = {0}, slope[CELLS], root[CELLS],
         inverse[CELLS], part[CELLS];
  block_of(moments, k, m, 1, 1, before);
  block_of(moments, k, m, 0, 1, across);
  block_of(moments, k, m, 0, 0, noise);
  factor_definite(before, k, root, inverse);
  multiply_matrices(across, inverse, k, SECOND_TRANSPOSED, part);
  multiply_matrices(part, inverse, k, AS_GIVEN, slope);
  multiply_matrices(slope, across, k, SECOND_TRANSPOSED, part);
  for (int cell = 0; cell < k * k; cell++) noise[cell] -= part[cell];
  whiten_dynamics(slope, noise, before, model, root);
  for (double *loading = model->loading; loading < model->loading + (size_t)m * model->variables;
       loading += k)
    for (int a = 0; a < k; a++) {
      loading[a] *= root[a * k + a];
      for (int b = a + 1; b < k; b++) loading[a] += root[b * k + a] * loading[b];
    }
}

double largest_leverage(const driver_fit *self) {
  const state_space *model = &self->model;
  const int m = state_size(model);
  double largest = 0;
  for (int j = 0; j < model->variables; j++) {
    const double *loading = model->loading + (size_t)j * m;
    double explained = 0;
    for (int s = 0; s < m; s++)
      explained += loading[s] * small_dot(self->states.per_shock + s * m, loading, m);
    largest = fmax(largest, explained / model->noise[j]);
  }
  return largest;
}

double drivers_excess(const driver_fit *self) {
  double excess = self->states.deviance + self->model.opening_price;
  for (int j = 0; j < self->model.variables; j++)
    excess += self->scaled_squares[j] - self->shocks.windows[j].count;
  return excess;
}

void fit_drivers(job *work, driver_fit *self, double tolerance) {
  const int variables = self->model.variables;
  const double operations =
      6.0 * (state_size(&self->model) + 2) * variables * self->shocks.data->length;
  list_absent(work, &self->shocks);
  job_run(work, "Hidden drivers", variables, operations, factor_task, self);
  const int rounds =
      (int)fmin(fmax(VISITS / variables / self->shocks.data->length, LEAST_ROUNDS), MAX_ROUNDS);
  const bool has_opened = self->model.opening != NULL;
  const opening_fit openings = opening_fit_new(work, &self->shocks, &self->model);
  double last = INFINITY;
  for (int round = 0; round < rounds; round++) {
    job_run(work, "Hidden drivers", variables, operations, equation_task, self);
    update_dynamics(self);
    if (round > 0 || has_opened) update_openings(&openings, &self->states, &self->model);
    filter_and_smooth(work, &self->model, &self->shocks, &self->states);
    double deviance = drivers_excess(self);
    for (int j = 0; j < variables; j++)
      deviance += self->shocks.windows[j].count * log(self->model.noise[j]);

    const bool has_settled = !(deviance < last - tolerance);
    if (has_settled && !self->is_new) return;
    self->is_new &= !has_settled && round < smaller(INSTANT_ROUNDS, rounds / 2);
    last = deviance;
  }
}
