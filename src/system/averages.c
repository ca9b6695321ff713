/* Rows of the data are run on with and without the move, under the same noise. */
#include <string.h>

#include "effects.h"

/* Each batch of rows also runs under one draw of the weights. Counts and categories need more rows,
 * since their draws differ between the runs. */
enum { BATCHES = 48, ROWS = 32, DRAWN_ROWS = 192 };
enum { BASE, MOVED, HELD, RUNS };

typedef struct {
  paths *run[RUNS];
  int *row, *start;
  double **drawn;
  bool *leads;
  /* [step, outcome]: a batch's means with and without the move, the same under its draw, and their
   * sums. */
  double *with[3], *without[3], *total[4], *squares;
} average_worker;

enum { LAST, FIRST, DRAWN };

typedef struct {
  job *work;
  const effect_request *request;
  const recording *data;
  const noise_source *noise;
  const int *usable; /* the rows with a whole past */
  int n_usable, lanes;
  effect_table out;
  average_worker *workers;
} averaging;

static double *now_of(const paths *run, int column) {
  const dynamic_system *system = run->system;
  return path_values(run, (node){column < system->variables
                                     ? column
                                     : system->first_covariate + column - system->variables,
                                 0});
}

static void follow_base(average_worker *own, int which, int column, move by) {
  double *set = set_next(own->run[which], column);
  const double *base = now_of(own->run[BASE], column);
  for (int i = 0; i < own->run[BASE]->lanes; i++)
    set[i] = isnan(by.before) ? base[i] + by.after : by.after;
}

static double mean_outcome(const paths *run, outcome which) {
  double sum = 0;
  for (int i = 0; i < run->lanes; i++) sum += outcome_value(run, which, i);
  return sum / run->lanes;
}

static void step_runs(const averaging *self, average_worker *own, move by, bool is_moved,
                      const step_plan *plan) {
  const effect_request *request = self->request;
  const size_t noise_bytes =
      (size_t)(request->system->variables + request->system->model->drivers) * self->lanes *
      sizeof(double);
  for (int i = 0; is_moved && !isnan(by.before) && i < self->lanes; i++)
    set_next(own->run[BASE], by.column)[i] = by.before;
  step_paths(own->run[BASE], plan);
  for (int which = MOVED; which < (request->n_mediators > 0 ? RUNS : HELD); which++) {
    memcpy(own->run[which]->noise, own->run[BASE]->noise, noise_bytes);
    if (is_moved) follow_base(own, which, by.column, by);
    for (int k = 0; which == HELD && k < request->n_mediators; k++)
      follow_base(own, which, request->mediator[k], (move){0, NAN, 0});
    step_paths(own->run[which], plan);
  }
}

static void run_batch(const averaging *self, average_worker *own, move by, int batch, int reading) {
  const effect_request *request = self->request;
  const step_plan plan = {self->data, own->row, true,
                          reading == FIRST ? request->shared.slope : NULL, own->leads};
  stream random = stream_new(1, batch), weights = stream_new(2, batch);
  if (reading == DRAWN)
    draw_weights(own->run[BASE], &weights, own->drawn);
  else
    restore_weights(own->run[BASE]);
  for (int which = 0; which < (request->n_mediators > 0 ? RUNS : HELD); which++) {
    own->run[which]->weight = own->run[BASE]->weight;
    start_paths(own->run[which], self->data, own->start);
  }
  for (int t = 0; t < request->steps && !job_stopped(self->work); t++) {
    for (int i = 0; i < self->lanes; i++) own->row[i] = own->start[i] + t;
    draw_noise(own->run[BASE], self->noise, own->row, &random);
    step_runs(self, own, by, t == 0 || request->is_sustained, &plan);
    for (int k = 0; k < request->n_outcomes; k++) {
      const size_t cell = (size_t)k * request->steps + t;
      const bool adds = request->is_cumulative && t > 0;
      own->with[reading][cell] = mean_outcome(own->run[MOVED], request->outcomes[k]) +
                                 (adds ? own->with[reading][cell - 1] : 0);
      own->without[reading][cell] =
          mean_outcome(own->run[request->n_mediators > 0 ? HELD : BASE], request->outcomes[k]) +
          (adds ? own->without[reading][cell - 1] : 0);
    }
  }
}

static double contrast(const effect_request *request, double with, double without) {
  return request->is_ratio ? log(with / without) : with - without;
}

static bool shares_shocks(const effect_request *request, int column) {
  const int variables = request->system->variables;
  for (int j = 0; request->shared.slope && column < variables && j < variables; j++)
    if (request->shared.slope[(size_t)column * variables + j] != 0) return true;
  return false;
}

static void move_task(void *context, int task, int worker) {
  const averaging *self = context;
  const effect_request *request = self->request;
  average_worker *own = &self->workers[worker];
  const move by = request->moves[task];
  const size_t cells = (size_t)request->steps * request->n_outcomes, first = task * cells;
  const int other = shares_shocks(request, by.column) ? FIRST : LAST;
  double *variance = self->out.variance + first;
  for (int j = 0; j < request->system->variables; j++) own->leads[j] = j == by.column;
  for (int k = 0; k < 4; k++) memset(own->total[k], 0, cells * sizeof(double));
  memset(own->squares, 0, cells * sizeof(double));
  for (int batch = 0; batch < BATCHES; batch++) {
    for (int i = 0; i < self->lanes; i++)
      own->start[i] = self->usable[(int)((i * BATCHES + batch + 0.5) / (BATCHES * self->lanes) *
                                         self->n_usable)];
    for (int reading = LAST; reading <= DRAWN; reading++)
      if (reading != FIRST || other == FIRST) run_batch(self, own, by, batch, reading);
    for (size_t cell = 0; cell < cells; cell++) {
      const double effect = contrast(request, own->with[LAST][cell], own->without[LAST][cell]);
      const double parts[] = {own->with[LAST][cell], own->without[LAST][cell],
                              own->with[other][cell], own->without[other][cell]};
      for (int k = 0; k < 4; k++) own->total[k][cell] += parts[k] / BATCHES;
      own->squares[cell] += effect * effect / BATCHES;
      variance[cell] +=
          pow(contrast(request, own->with[DRAWN][cell], own->without[DRAWN][cell]) - effect, 2) /
          BATCHES;
    }
  }
  /* The rows are a sample too. */
  for (size_t cell = 0; cell < cells; cell++) {
    const double effect = self->out.last[first + cell] =
        contrast(request, own->total[0][cell], own->total[1][cell]);
    self->out.first[first + cell] = contrast(request, own->total[2][cell], own->total[3][cell]);
    variance[cell] += fmax(own->squares[cell] - effect * effect, 0) *
                      fmax(1.0 / BATCHES, (double)self->lanes / self->n_usable);
  }
}

static void list_usable(job *work, averaging *self) {
  const table *raw = self->data->raw;
  int *usable = NEW(work, int, raw->rows), oldest = 0;
  for (int t = 0; t < raw->rows; t++) oldest = larger(oldest, raw->age[t]);
  for (int t = 0; t < raw->rows; t++)
    if (raw->age[t] >= smaller(self->request->system->depth, oldest)) usable[self->n_usable++] = t;
  self->usable = usable;
}

void averaged_effects(job *work, const effect_request *request, const recording *data,
                      const noise_source *noise, effect_table out) {
  const dynamic_system *system = request->system;
  const size_t cells = (size_t)request->steps * request->n_outcomes;
  averaging self = {work,
                    request,
                    data,
                    noise,
                    .lanes = ROWS,
                    .out = out,
                    .workers = NEW(work, average_worker, work->threads)};
  for (int j = 0; j < system->variables; j++)
    if (system->model->families[j].kind != NORMAL) self.lanes = DRAWN_ROWS;
  list_usable(work, &self);
  for (average_worker *own = self.workers; own < self.workers + work->threads; own++) {
    *own = (average_worker){.row = NEW(work, int, self.lanes),
                            .start = NEW(work, int, self.lanes),
                            .drawn = weight_room(work, system),
                            .leads = NEW(work, bool, system->variables),
                            .squares = NEW(work, double, cells)};
    for (int k = 0; k < RUNS; k++) {
      own->run[k] = paths_new(work, system, DRAWS, self.lanes);
      own->with[k] = NEW(work, double, cells);
      own->without[k] = NEW(work, double, cells);
    }
    for (int k = 0; k < 4; k++) own->total[k] = NEW(work, double, cells);
  }
  job_run(work, "Effects", request->n_moves, 1e6 * request->n_moves * request->steps, move_task,
          &self);
}
