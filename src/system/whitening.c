#include "whitening.h"

#include <string.h>

/* Moving averages and running means make the filter endless. It ends where its weights are
 * negligible, or so many lags beyond the equations' own. There they must at least be small. */
enum { FURTHER_LAGS = 128 };
static const double NEGLIGIBLE_WEIGHT = 1e-5, SMALL_WEIGHT = 1e-2;

/* The errors are the shocks, carried along the same-step edges. */
static void factor_errors(job *work, whitening *self) {
  const int variables = self->system.variables;
  const triangle shocks = covariance_root(work, self->system.model->shocks, variables, variables);
  paths *ahead = paths_new(work, &self->system, DEVIATIONS, self->width);
  start_paths(ahead, NULL, NULL);
  for (int j = 0; j < variables; j++)
    memcpy(lanes_of(ahead, ahead->noise, j), triangle_row(shocks, j), (j + 1) * sizeof(double));
  step_paths(ahead, &(step_plan){0});
  for (int j = 0; j < variables; j++) {
    const double *own = path_values(ahead, (node){.column = j, .lag = 0});
    self->deviation[j] = sqrt(kernels.dot(own, own, self->width));
    for (int k = 0; k <= j; k++)
      triangle_row(self->root, j)[k] =
          kernels.dot(own, path_values(ahead, (node){.column = k, .lag = 0}), self->width) /
          self->deviation[j] / self->deviation[k];
  }
  cholesky_rows(self->root, 0, variables);
}

whitening *whitening_new(job *work, const dynamic_system *system) {
  const int variables = system->variables;
  whitening *self = NEW(work, whitening, 1);
  *self = (whitening){.work = work,
                      .system = *system,
                      .width = padded(variables),
                      .longest = system->depth,
                      .lags = NEW(work, int, variables),
                      .root = triangle_new(work, variables),
                      .deviation = NEW(work, double, variables),
                      .unit = NEW(work, double, variables),
                      .ahead = NEW(work, paths *, work->threads)};
  int *reach = self->system.reach =
      memcpy(NEW(work, int, system->nodes), system->reach, system->nodes * sizeof(int));
  for (int j = 0; j < variables; j++) {
    const int surprise = node_of_role(system, SURPRISE, j);
    if (reach[surprise] > 0 || reach[node_of_role(system, SMOOTHED, j)] >= 0)
      self->longest = system->depth + FURTHER_LAGS;
    reach[surprise] = larger(reach[surprise], 0);
  }
  self->weight = NEW(work, double, (size_t)variables *(self->longest + 1) * self->width);
  for (int i = 0; i < work->threads; i++)
    self->ahead[i] = paths_new(work, &self->system, DEVIATIONS, block_lanes(variables));
  factor_errors(work, self);
  return self;
}

/* The filter's weights are the shocks of a recording that is 0 but for one value. */
static void filter_task(void *context, int block, int worker) {
  const whitening *self = context;
  const dynamic_system *system = &self->system;
  paths *ahead = self->ahead[worker];
  const int first = block * ahead->lanes, count = smaller(ahead->lanes, system->variables - first);
  start_paths(ahead, NULL, NULL);
  for (int t = 0, latest = 0;
       t <= smaller(self->longest, latest + system->depth + 1) && !job_stopped(self->work); t++) {
    for (int j = 0; j < system->variables; j++) {
      double *value = memset(set_next(ahead, j), 0, ahead->lanes * sizeof(double));
      if (t == 0 && j >= first && j < first + count) value[j - first] = self->unit[j];
    }
    step_paths(ahead, &(step_plan){0});
    for (int j = 0; j < system->variables; j++) {
      const double *shock = path_values(
                       ahead, (node){.column = node_of_role(system, SURPRISE, j), .lag = 0}),
                   scale = 1 / self->unit[j];
      for (int i = 0; i < count; i++) {
        const double weight = filter_weights(self, first + i, t)[j] = shock[i] * scale;
        if (fabs(weight) > NEGLIGIBLE_WEIGHT) latest = self->lags[first + i] = t;
      }
    }
  }
}

void fill_whitening(whitening *self, stream *random, double windows) {
  const int variables = self->system.variables;
  for (int j = 0; j < variables; j++)
    self->unit[j] = self->deviation[j] * deviation_error(random, windows);
  job_run(self->work, "Spectra", block_count(variables),
          step_operations(&self->system, variables) * self->longest, filter_task, self);
}

bool has_faded(const whitening *self) {
  for (int i = 0; i < self->system.variables; i++)
    for (int t = larger(self->system.depth, self->longest - self->system.depth) + 1;
         t <= self->lags[i]; t++)
      for (int j = 0; j < self->system.variables; j++)
        if (fabs(filter_weights(self, i, t)[j]) > SMALL_WEIGHT) return false;
  return true;
}
