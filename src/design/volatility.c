#include "volatility.h"

#include <math.h>

#include "bells.h"
#include "factor.h"

static const double LEAST_GAIN = 1;

typedef struct {
  const series *data;
  double *const *residual;
  double **bell;
  sample *windows;
  const driver_fit *fit;
} spread_work;

/* A residual is exactly zero only outside its windows. */
static void bell_task(void *context, int task, int worker) {
  (void)worker;
  const spread_work *self = context;
  const int rows = self->data->raw.rows;
  sample *windows = &self->windows[task];
  for (int t = 0; t < rows; t++) {
    windows->weight[t] = self->residual[task][t] != 0;
    if (windows->weight[t] == 0) windows->dropped[windows->n_dropped++] = t;
  }
  windows->count = rows - windows->n_dropped;
  if (windows->count == 0) return;
  double *bell = self->bell[task];
  fill_bells(self->residual[task], windows->weight, rows, bell, NULL);
  const double mean = kernels.dot(bell, windows->weight, self->data->length) / windows->count;
  /* The sign makes it rise with the spread. */
  kernels.combine((columns){(const double *[]){bell, windows->weight}, 2},
                  (const double[]){-1, mean}, NULL, self->data->length, bell);
}

/* A residual's size is log-linear in the forecast, with the slope from Stein's lemma. Far out it
 * grows only linearly, since the forecast for rare events has a long tail. */
static void fill_precision(const double *residual, const double *implied, int rows, double *out) {
  double size = 0, cross = 0;
  for (int t = 0; t < rows; t++) {
    size += fabs(residual[t]);
    cross += fabs(residual[t]) * implied[t];
  }
  const double slope = cross > 0 ? cross * rows / (size * dot_product(implied, implied, rows)) : 0;
  for (int t = 0; t < rows; t++) out[t] = exp(-asinh(slope * implied[t]));
}

/* The bells have served, so the precisions take their place. */
static void implied_task(void *context, int task, int worker) {
  (void)worker;
  const spread_work *self = context;
  const driver_fit *fit = self->fit;
  leave_one_out(&fit->model, &fit->shocks, &fit->states, task);
  fill_precision(self->residual[task], fit->shocks.shock[task], self->data->raw.rows,
                 self->bell[task]);
}

const implied_spread *find_shared_spread(job *work, const series *data, double *const *residual) {
  const int variables = data->raw.variables;
  if (variables < FEWEST_LOADED) return NULL;
  const double operations = 10.0 * variables * data->length;
  spread_work self = {data, residual, series_vectors(work, data, variables),
                      NEW(work, sample, variables), NULL};
  for (int j = 0; j < variables; j++) self.windows[j] = sample_new(work, data);
  job_run(work, "Shared spread", variables, operations, bell_task, &self);
  const factor_finder finder = factor_finder_new(work, data);
  const common_factor hint = leading_factor(work, &finder, self.bell, 0);
  if (hint.loaded < FEWEST_LOADED) return NULL;
  double *guess = series_vector(work, data);
  kernels.combine((columns){(const double *const *)self.bell, variables}, hint.weight, NULL,
                  data->length, guess);
  const shock_table shocks = {data, series_vectors(work, data, variables), .windows = self.windows};
  driver_fit *fit = driver_fit_new(work, shocks, &(driver_start){.lags = 1, .guess = guess},
                                   &(covariance_room){0});
  for (int j = 0; j < variables; j++) {
    fit->equation[j] = regression_new(work, 4);
    regression_add(&fit->equation[j], series_view(data, series_intercept(data)));
    fit->target[j] = self.bell[j];
  }
  fit_drivers(work, fit, LEAST_GAIN);
  self.fit = fit;
  job_run(work, "Shared spread", variables, operations, implied_task, &self);
  implied_spread *found = NEW(work, implied_spread, 1);
  *found = (implied_spread){fit, self.bell};
  return found;
}
