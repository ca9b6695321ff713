#include "forecasts.h"

#include <string.h>

#include "linalg/ranks.h"

/* Independent errors are run so many at a time. Simulated paths share a draw of the weights by
 * batches. */
enum { ERRORS = 32, BATCHES = 64, PATHS = 64, ALL_PATHS = BATCHES * PATHS };

static void set_known(paths *ahead, const recording *data, int row) {
  for (int j = 0; j < data->system->variables; j++) {
    const double value = data->column[j][row];
    if (isnan(value)) continue;
    double *set = set_next(ahead, j);
    for (int i = 0; i < ahead->lanes; i++) set[i] = ahead->kind == DEVIATIONS ? 0 : value;
  }
}

static void step_to(paths *ahead, const forecast_request *request, int row, const bool *everyone) {
  int rows[PATHS];
  for (int i = 0; i < PATHS; i++) rows[i] = row;
  set_known(ahead, request->data, row);
  step_paths(ahead, &(step_plan){.inputs = ahead->kind == DEVIATIONS ? NULL : request->data,
                                 .row = rows,
                                 .knows_drivers = row < request->known,
                                 .slopes = row < request->known ? NULL : request->slopes,
                                 .leads = everyone,
                                 .like = NULL});
}

static void start_at(paths *ahead, const recording *data, int row) {
  int rows[PATHS];
  for (int i = 0; i < PATHS; i++) rows[i] = row;
  start_paths(ahead, data, rows);
}

static const bool *all_true(job *work, int count) {
  return memset(NEW(work, bool, count), true, count * sizeof(bool));
}

/* Adds column `which` of the drivers' error, times `size`, to one path. */
static void shift_drivers(const paths *ahead, const forecast_request *request, int lane, int which,
                          double size) {
  const dynamic_system *system = ahead->system;
  for (int s = which, drivers = system->model->drivers; s < request->driver_errors; s++) {
    const node at = {.column = system->first_driver + s % drivers, .lag = s / drivers};
    if (at.lag <= system->reach[at.column])
      path_values(ahead, at)[lane] += size * triangle_row(request->driver_error, s)[which];
  }
}

typedef struct {
  job *work;
  forecast_request request;
  const bool *everyone;
  paths *errors;
  double **course; /* per node: its forecast */
  noise_source noise;
  int shocks; /* the independent errors that enter at each step */
  int steady; /* from this row on, the same variables are set */
  double *sum, *variance;
} forecasting;

/* With `recurs`, the errors enter again at every later step. */
static void add_squares(const forecasting *self, int row, bool recurs) {
  const forecast_request *request = &self->request;
  const int steps = request->data->raw->rows - request->known;
  for (int k = 0; k < request->n_outcomes; k++) {
    const double *values =
        path_values(self->errors, (node){.column = request->outcomes[k].variable, .lag = 0});
    self->sum[k] = kernels.dot(values, values, ERRORS) + (recurs ? self->sum[k] : 0);
    if (row >= request->known)
      self->variance[(size_t)k * steps + row - request->known] += self->sum[k];
  }
}

static void clear_noise(const forecasting *self) {
  const stored_model *model = self->errors->system->model;
  memset(self->errors->noise, 0,
         (size_t)(model->variables + model->drivers) * ERRORS * sizeof(double));
}

/* The errors are the shocks', then the drivers'. The shocks include what the weak candidates
 * explain, so those are not run. */
static void shock_task(void *context, int task, int worker) {
  (void)worker;
  const forecasting *self = context;
  const forecast_request *request = &self->request;
  const stored_model *model = request->data->system->model;
  const int batches = (self->shocks + ERRORS - 1) / ERRORS, first = task % batches * ERRORS,
            begin = request->start + task / batches;
  const int variables = model->variables, drawn = variables + model->drivers;
  start_paths(self->errors, NULL, NULL);
  memset(self->sum, 0, request->n_outcomes * sizeof(double));
  clear_noise(self);
  for (int i = 0, c = first; i < ERRORS && c < self->shocks; i++, c++) {
    for (int a = c; a < (c < variables ? variables : drawn); a++)
      lanes_of(self->errors, self->errors->noise, a)[i] =
          c < variables ? triangle_row(self->noise.root, a)[c]
                        : triangle_row(self->noise.driver_root, a - variables)[c - variables];
  }
  for (int row = begin; row < request->data->raw->rows && !job_stopped(self->work); row++) {
    step_to(self->errors, request, row, self->everyone);
    if (row == begin) clear_noise(self);
    add_squares(self, row, begin == self->steady);
  }
}

/* The errors of a variable's weights act as shocks to it, in proportion to its terms' forecasts. */
static void weights_task(void *context, int variable, int worker) {
  (void)worker;
  const forecasting *self = context;
  const forecast_request *request = &self->request;
  const dynamic_system *system = request->data->system;
  const equation *own = &system->equations[system->first[variable]];
  double *noise = lanes_of(self->errors, self->errors->noise, variable);
  clear_noise(self);
  for (int first = 0; first < own->joint; first += ERRORS) {
    start_paths(self->errors, NULL, NULL);
    for (int row = request->start; row < request->data->raw->rows && !job_stopped(self->work);
         row++) {
      memset(noise, 0, ERRORS * sizeof(double));
      for (int a = first; a < own->joint; a++) {
        const double value = self->course[own->terms[a].from.column][row - own->terms[a].from.lag];
        for (int c = first; c <= smaller(a, first + ERRORS - 1); c++)
          noise[c - first] += value * triangle_row(own->root, a)[c];
      }
      step_to(self->errors, request, row, self->everyone);
      add_squares(self, row, false);
    }
  }
}

/* A step of a trend stays, and so does an error in its slope. */
static void trend_task(void *context, int task, int worker) {
  (void)worker;
  const forecasting *self = context;
  const forecast_request *request = &self->request;
  const stored_model *model = request->data->system->model;
  const int first = task / 2 * ERRORS, count = smaller(ERRORS, model->variables - first);
  const bool is_slope = task % 2;
  start_paths(self->errors, NULL, NULL);
  memset(self->sum, 0, request->n_outcomes * sizeof(double));
  clear_noise(self);
  for (int row = request->known; row < request->data->raw->rows && !job_stopped(self->work);
       row++) {
    for (int i = 0; i < count; i++)
      lanes_of(self->errors, self->errors->noise, first + i)[i] =
          model->trend_errors[2 * (first + i) + is_slope] *
          (is_slope ? row - request->known + 1 : 1);
    step_to(self->errors, request, row, self->everyone);
    add_squares(self, row, !is_slope);
  }
}

static void add_driver_errors(const forecasting *self) {
  const forecast_request *request = &self->request;
  start_paths(self->errors, NULL, NULL);
  clear_noise(self);
  for (int c = 0; c < request->driver_errors; c++) shift_drivers(self->errors, request, c, c, 1);
  for (int row = request->known; row < request->data->raw->rows && !job_stopped(self->work);
       row++) {
    step_to(self->errors, request, row, self->everyone);
    add_squares(self, row, false);
  }
}

/* Keeps every node's course, which the errors of the weights multiply. */
static void run_mean(forecasting *self, double *mean) {
  const forecast_request *request = &self->request;
  const recording *data = request->data;
  const dynamic_system *system = data->system;
  const int rows = data->raw->rows, steps = rows - request->known;
  paths *ahead = paths_new(self->work, system, MEANS, VECTOR_PADDING);
  start_at(ahead, data, request->start);
  self->course = NEW(self->work, double *, system->nodes);
  for (int k = 0; k < system->nodes; k++) {
    if (system->reach[k] >= 0)
      self->course[k] = NEW(self->work, double, system->depth + 1 + rows) + system->depth + 1;
    for (int lag = 0; lag <= system->reach[k]; lag++)
      self->course[k][request->start - 1 - lag] =
          path_values(ahead, (node){.column = k, .lag = lag})[0];
  }
  for (int row = request->start; row < rows && !job_stopped(self->work); row++) {
    step_to(ahead, request, row, self->everyone);
    for (int k = 0; k < system->nodes; k++)
      if (system->reach[k] >= 0)
        self->course[k][row] = path_values(ahead, (node){.column = k, .lag = 0})[0];
    for (int k = 0; row >= request->known && k < request->n_outcomes; k++)
      mean[(size_t)k * steps + row - request->known] =
          outcome_value(ahead, request->outcomes[k], 0);
    for (int j = 0; row > request->start && j < system->variables; j++)
      if (!isnan(data->column[j][row]) != !isnan(data->column[j][row - 1]))
        self->steady = larger(self->steady, row);
  }
}

void linear_forecast_of(job *work, const forecast_request *request, forecast_table out) {
  const dynamic_system *system = request->data->system;
  const stored_model *model = system->model;
  forecasting self = {.work = work,
                      .request = *request,
                      .everyone = all_true(work, system->variables),
                      .errors = paths_new(work, system, DEVIATIONS, ERRORS),
                      .noise = noise_source_new(work, system, NULL, 0),
                      .shocks = system->variables + model->drivers,
                      .steady = request->known,
                      .sum = NEW(work, double, request->n_outcomes),
                      .variance = out.variance};
  run_mean(&self, out.mean);
  self.errors->skips_weak = true;
  /* No operations are declared, so the tasks run in order on the main thread. */
  job_run(work, "Shocks",
          (self.steady - request->start + 1) * ((self.shocks + ERRORS - 1) / ERRORS), 0, shock_task,
          &self);
  job_run(work, "Weights", system->variables, 0, weights_task, &self);
  if (model->trend_errors)
    job_run(work, "Trends", 2 * ((system->variables + ERRORS - 1) / ERRORS), 0, trend_task, &self);
  if (request->driver_errors > 0) add_driver_errors(&self);
}

typedef struct {
  const forecast_request *request;
  const noise_source *noise;
  const bool *everyone;
  paths *batch[BATCHES];
  stream random[BATCHES];
  int row;
  ranking *order; /* per worker, as are the values */
  double *values;
  double **slope; /* per batch, as its trends are laid out */
  forecast_table out;
} simulating;

static void move_trends(const paths *ahead, bool is_first, double *slope, stream *random) {
  const double *error = ahead->system->model->trend_errors;
  for (int j = 0, at = 0; error && j < ahead->system->variables; j++, error += 2)
    for (int i = 0; i < PATHS; i++, at++) {
      if (is_first) slope[at] = error[1] * next_normal(random);
      ahead->trend[at] += slope[at] + (error[0] > 0 ? error[0] * next_normal(random) : 0);
    }
}

static void batch_task(void *context, int task, int worker) {
  (void)worker;
  simulating *self = context;
  paths *ahead = self->batch[task];
  for (int i = 0; self->row == self->request->known && i < PATHS; i++)
    for (int c = 0; c < self->request->driver_errors; c++)
      shift_drivers(ahead, self->request, i, c, next_normal(&self->random[task]));
  if (self->row >= self->request->known)
    move_trends(ahead, self->row == self->request->known, self->slope[task], &self->random[task]);
  draw_noise(ahead, self->noise, NULL, &self->random[task]);
  step_to(ahead, self->request, self->row, self->everyone);
}

static double variance_over_paths(const double *values) {
  double mean = 0, squares = 0;
  for (int i = 0; i < ALL_PATHS; i++) mean += values[i] / ALL_PATHS;
  for (int i = 0; i < ALL_PATHS; i++) squares += (values[i] - mean) * (values[i] - mean);
  return squares / (ALL_PATHS - 1);
}

/* A chance varies only with its causes, and a number with its own noise too. */
static void summary_task(void *context, int task, int worker) {
  const simulating *self = context;
  const forecast_request *request = self->request;
  const outcome which = request->outcomes[task];
  const size_t cell =
      (size_t)task * (request->data->raw->rows - request->known) + self->row - request->known;
  double *values = self->values + (size_t)worker * ALL_PATHS, mean = 0;
  for (int b = 0; b < BATCHES; b++)
    for (int i = 0; i < PATHS; i++) {
      const double expected = outcome_value(self->batch[b], which, i);
      mean += expected / ALL_PATHS;
      values[b * PATHS + i] =
          which.level > 0
              ? expected
              : path_values(self->batch[b], (node){.column = which.variable, .lag = 0})[i];
    }
  ranking *order = &self->order[worker];
  rank_rows(order, values, NULL, ALL_PATHS);
  const int tail = (int)((1 - request->level) / 2 * order->count);
  self->out.mean[cell] = mean;
  self->out.variance[cell] = variance_over_paths(values);
  self->out.low[cell] = order->count > 0 ? values[order->entry[tail].row] : NAN;
  self->out.high[cell] = order->count > 0 ? values[order->entry[order->count - 1 - tail].row] : NAN;
}

/* Every second batch has the opposite errors of the one before it, so that their mean is the
 * estimate. */
static void draw_opposite(paths *ahead, const paths *other, double **room) {
  for (int e = 0; e < ahead->system->first[ahead->system->variables]; e++) {
    const equation *own = &ahead->system->equations[e];
    for (int a = 0; a < own->count; a++) room[e][a] = 2 * own->weight[a] - other->weight[e][a];
    ahead->weight[e] = room[e];
  }
}

void simulated_forecast(job *work, const forecast_request *request, const noise_source *noise,
                        forecast_table out) {
  const dynamic_system *system = request->data->system;
  simulating self = {.request = request,
                     .noise = noise,
                     .everyone = all_true(work, system->variables),
                     .order = NEW(work, ranking, work->threads),
                     .values = NEW(work, double, (size_t)work->threads *ALL_PATHS),
                     .slope = vectors_new(work, 0, system->variables * PATHS, BATCHES),
                     .out = out};
  for (int i = 0; i < work->threads; i++) self.order[i] = ranking_new(work, ALL_PATHS);
  for (int b = 0; b < BATCHES; b++) {
    self.batch[b] = paths_new(work, system, DRAWS, PATHS);
    self.random[b] = stream_new(1, b);
    if (b % 2)
      draw_opposite(self.batch[b], self.batch[b - 1], weight_room(work, system));
    else
      draw_weights(self.batch[b], &self.random[b], weight_room(work, system));
    start_at(self.batch[b], request->data, request->start);
  }
  const double operations = (double)ALL_PATHS * system->variables * (system->widest + 20);
  for (self.row = request->start; self.row < request->data->raw->rows; self.row++) {
    job_run(work, "Forecast", BATCHES, operations, batch_task, &self);
    if (self.row >= request->known)
      job_run(work, "Forecast", request->n_outcomes, 50.0 * ALL_PATHS * request->n_outcomes,
              summary_task, &self);
  }
}
