/* Rows of the data are run on with and without the move, under the same noise. */
#include <string.h>

#include "effects.h"

/* Of a batch. Counts and categories need more rows, since their draws differ between the runs. */
enum { ROWS = 32, DRAWN_ROWS = 96 };
/* So many moves share one run without a move. */
enum { GROUP = 8, CELLS_IN_HAND = 1 << 16 };
/* The runs: without the move, with it, and with it while the mediators follow the first run. */
enum { BASE, MOVED, HELD, RUNS };
/* The moved variable comes last or first in its step; or last, under drawn weights. */
enum { LAST, FIRST, DRAWN, READINGS };

/* One move under one reading. */
typedef struct {
  move by;
  paths *run[RUNS];
  step_plan plan;
  double *with, *without; /* [step, outcome] */
} moved_runs;

typedef struct {
  paths *unmoved, *room[2 * GROUP][RUNS];
  int *row, *start;
  double **drawn;
  bool *leads;
} average_worker;

/* One effect's means over the batches so far. */
typedef struct {
  double with[DRAWN], without[DRAWN]; /* per reading */
  double squares, drawn_squares; /* of a batch's effect, and of what drawn weights change in it */
} pooled_cell;

/* To bound the memory, a group of moves runs on a few batches at a time. The batches are
 * pooled in their order, whatever the threads. */
typedef struct {
  job *work;
  const effect_request *request;
  const recording *data;
  const noise_source *noise;
  const int *usable; /* the rows with a whole past */
  int n_usable, lanes;
  int first_move, n_moves;  /* of the present group */
  int first_batch, in_hand; /* the batches that run at a time */
  size_t cells;             /* steps times outcomes */
  double *means;            /* [cell, with or without, reading, move of the group, batch in hand] */
  pooled_cell *pooled;      /* [cell, move of the group] */
  average_worker *workers;
} averaging;

static double *means_of(const averaging *self, int batch, int which, int reading) {
  const size_t place = (size_t)(batch - self->first_batch) * self->n_moves + which;
  return self->means + (place * READINGS + reading) * 2 * self->cells;
}

static void follow_base(const moved_runs *self, int which, move by) {
  double *set = set_next(self->run[which], by.column);
  const double *base =
      path_values(self->run[BASE],
                  (node){.column = node_of_column(self->run[BASE]->system, by.column), .lag = 0});
  for (int i = 0; i < self->run[BASE]->lanes; i++)
    set[i] = isnan(by.before) ? base[i] + by.after : by.after;
}

/* A number that is moved is compared as it came, since the move keeps its noise. */
static double mean_outcome(const paths *run, outcome which, bool is_moved) {
  const double *number = is_moved ? path_values(run, (node){.column = which.variable, .lag = 0})
                                  : lanes_of(run, run->expected, which.variable);
  double sum[VECTOR_PADDING] = {0}, total = 0;
  for (int i = 0; i < run->lanes; i += VECTOR_PADDING)
    for (int k = 0; k < VECTOR_PADDING; k++)
      sum[k] += which.level == 0 ? number[i + k] : outcome_value(run, which, i + k);
  for (int k = 0; k < VECTOR_PADDING; k++) total += sum[k];
  return total / run->lanes;
}

/* The unmoved paths have taken this step already. */
static void step_runs(const effect_request *request, const moved_runs *self, int step) {
  const paths *unmoved = self->plan.like;
  const bool is_moved = step == 0 || request->is_sustained;
  const bool has_held = request->n_mediators > 0;
  for (int which = BASE; which <= (has_held ? HELD : MOVED); which++) {
    paths *run = self->run[which];
    if (run == unmoved) continue;
    for (int i = 0; is_moved && which == BASE && i < run->lanes; i++)
      set_next(run, self->by.column)[i] = self->by.before;
    if (is_moved && which != BASE) follow_base(self, which, self->by);
    for (int k = 0; which == HELD && k < request->n_mediators; k++)
      follow_base(self, which, (move){.column = request->mediator[k], .before = NAN, .after = 0});
    step_paths(run, &self->plan);
  }
  for (int k = 0; k < request->n_outcomes; k++) {
    const size_t cell = (size_t)k * request->steps + step;
    const bool adds = request->is_cumulative && step > 0,
               is_set = is_moved && request->outcomes[k].variable == self->by.column;
    self->with[cell] = mean_outcome(self->run[MOVED], request->outcomes[k], is_set) +
                       (adds ? self->with[cell - 1] : 0);
    self->without[cell] =
        mean_outcome(self->run[has_held ? HELD : BASE], request->outcomes[k], is_set) +
        (adds ? self->without[cell - 1] : 0);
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

static moved_runs start_runs(const averaging *self, const average_worker *own, int batch, int which,
                             int reading) {
  const effect_request *request = self->request;
  const int variables = request->system->variables;
  const move by = request->moves[self->first_move + which];
  bool *leads = own->leads + (size_t)which * variables;
  for (int j = 0; j < variables; j++) leads[j] = j == by.column;
  double *means = means_of(self, batch, which, reading);
  moved_runs runs = {.by = by,
                     .plan = {.inputs = self->data,
                              .row = own->row,
                              .knows_drivers = true,
                              .slopes = reading == FIRST ? request->shared.slope : NULL,
                              .leads = leads,
                              .like = own->unmoved},
                     .with = means,
                     .without = means + self->cells};
  for (int k = 0; k < RUNS; k++) {
    runs.run[k] =
        k == BASE && isnan(by.before) ? own->unmoved : own->room[2 * which + (reading == FIRST)][k];
    if (runs.run[k] && runs.run[k] != own->unmoved) follow_paths(runs.run[k], own->unmoved);
  }
  return runs;
}

static void batch_task(void *context, int task, int worker) {
  const averaging *self = context;
  const effect_request *request = self->request;
  const average_worker *own = &self->workers[worker];
  const int batch = self->first_batch + task / 2, is_drawn = task % 2;
  stream random = stream_new(1, batch), weights = stream_new(2, batch);
  if (is_drawn)
    draw_weights(own->unmoved, &weights, own->drawn);
  else
    restore_weights(own->unmoved);
  for (int i = 0; i < self->lanes; i++)
    own->start[i] = self->usable[(int)((i * EFFECT_BATCHES + batch + 0.5) /
                                       (EFFECT_BATCHES * self->lanes) * self->n_usable)];
  start_paths(own->unmoved, self->data, own->start);
  moved_runs runs[2 * GROUP];
  int count = 0;
  for (int which = 0; which < self->n_moves; which++) {
    runs[count++] = start_runs(self, own, batch, which, is_drawn ? DRAWN : LAST);
    if (!is_drawn && shares_shocks(request, request->moves[self->first_move + which].column))
      runs[count++] = start_runs(self, own, batch, which, FIRST);
  }
  for (int t = 0; t < request->steps && !job_stopped(self->work); t++) {
    for (int i = 0; i < self->lanes; i++) own->row[i] = own->start[i] + t;
    draw_noise(own->unmoved, self->noise, own->row, &random);
    step_paths(own->unmoved, &(step_plan){.inputs = self->data,
                                          .row = own->row,
                                          .knows_drivers = true,
                                          .slopes = NULL,
                                          .leads = NULL,
                                          .like = NULL});
    for (int k = 0; k < count; k++) step_runs(request, &runs[k], t);
  }
}

static void pool_batch(const averaging *self, int batch, int which) {
  const effect_request *request = self->request;
  const size_t cells = self->cells;
  const bool has_first = shares_shocks(request, request->moves[self->first_move + which].column);
  const double *last = means_of(self, batch, which, LAST),
               *first = has_first ? means_of(self, batch, which, FIRST) : last,
               *drawn = means_of(self, batch, which, DRAWN);
  for (size_t cell = 0; cell < cells; cell++) {
    pooled_cell *sum = &self->pooled[which * cells + cell];
    for (int reading = LAST; reading <= FIRST; reading++) {
      const double *means = reading == LAST ? last : first;
      sum->with[reading] += means[cell] / EFFECT_BATCHES;
      sum->without[reading] += means[cells + cell] / EFFECT_BATCHES;
    }
    const double effect = contrast(request, last[cell], last[cells + cell]);
    sum->squares += effect * effect / EFFECT_BATCHES;
    sum->drawn_squares +=
        pow(contrast(request, drawn[cell], drawn[cells + cell]) - effect, 2) / EFFECT_BATCHES;
  }
}

static void average_group(averaging *self, effect_table out) {
  job *work = self->work;
  const effect_request *request = self->request;
  const size_t cells = self->n_moves * self->cells, first = self->first_move * self->cells;
  memset(self->pooled, 0, cells * sizeof(pooled_cell));
  for (self->first_batch = 0; self->first_batch < EFFECT_BATCHES;
       self->first_batch += self->in_hand) {
    const int batches = smaller(self->in_hand, EFFECT_BATCHES - self->first_batch);
    job_run(work, "Effects", 2 * batches, 1e5 * batches * self->n_moves * request->steps,
            batch_task, self);
    for (int i = 0; i < batches; i++)
      for (int which = 0; which < self->n_moves; which++)
        pool_batch(self, self->first_batch + i, which);
  }
  /* The rows are a sample too. */
  const double sampling = fmax(1.0 / EFFECT_BATCHES, (double)self->lanes / self->n_usable);
  for (size_t cell = 0; cell < cells; cell++) {
    const pooled_cell *sum = &self->pooled[cell];
    const double effect = contrast(request, sum->with[LAST], sum->without[LAST]);
    out.last[first + cell] = effect;
    out.first[first + cell] = contrast(request, sum->with[FIRST], sum->without[FIRST]);
    out.variance[first + cell] +=
        sum->drawn_squares + fmax(sum->squares - effect * effect, 0) * sampling;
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

static average_worker average_worker_new(const averaging *self) {
  job *work = self->work;
  const effect_request *request = self->request;
  const dynamic_system *system = request->system;
  average_worker own = {.unmoved = paths_new(work, system, DRAWS, self->lanes),
                        .row = NEW(work, int, self->lanes),
                        .start = NEW(work, int, self->lanes),
                        .drawn = weight_room(work, system),
                        .leads = NEW(work, bool, (size_t)GROUP * system->variables)};
  own.unmoved->settled = NEW(work, double, (size_t)system->first[system->variables] * self->lanes);
  bool is_needed[RUNS] = {false, true, request->n_mediators > 0};
  for (int i = 0; i < request->n_moves; i++) is_needed[BASE] |= !isnan(request->moves[i].before);
  for (int i = 0; i < 2 * smaller(GROUP, request->n_moves); i++)
    for (int k = 0; k < RUNS; k++)
      if (is_needed[k]) own.room[i][k] = paths_new(work, system, DRAWS, self->lanes);
  return own;
}

void averaged_effects(job *work, const effect_request *request, const recording *data,
                      const noise_source *noise, effect_table out) {
  const dynamic_system *system = request->system;
  averaging self = {.work = work,
                    .request = request,
                    .data = data,
                    .noise = noise,
                    .lanes = ROWS,
                    .cells = (size_t)request->steps * request->n_outcomes,
                    .workers = NEW(work, average_worker, work->threads)};
  const size_t cells = self.cells * smaller(GROUP, request->n_moves);
  self.in_hand = (int)fmin(fmax(CELLS_IN_HAND / (double)cells, work->threads), EFFECT_BATCHES);
  self.means = NEW(work, double, cells * 2 * READINGS * self.in_hand);
  self.pooled = NEW(work, pooled_cell, cells);
  for (int j = 0; j < system->variables; j++)
    if (system->model->families[j].kind != NORMAL) self.lanes = DRAWN_ROWS;
  list_usable(work, &self);
  for (int i = 0; i < work->threads; i++) self.workers[i] = average_worker_new(&self);
  for (; self.first_move < request->n_moves; self.first_move += GROUP) {
    self.n_moves = smaller(GROUP, request->n_moves - self.first_move);
    average_group(&self, out);
  }
}
