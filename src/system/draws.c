#include "draws.h"

#include <string.h>

/* A row of a small system is drawn in less time than a poll takes. */
enum { ROWS_PER_POLL = 64 };

typedef struct {
  job *work;
  draw_request request;
  paths **ahead; /* per worker, as are the weights */
  double ***weight;
  double *out;
} drawing;

/* The row after the first rows of the trial that starts at `first`. */
static int after_opening(const recording *data, int first) {
  const int end = smaller(first + data->system->depth, data->raw->rows);
  int after = first + 1;
  while (after < end && !starts_trial(data->raw, after)) after++;
  return after;
}

static void shift_weights(paths *ahead, trial_shifts varied, int trial, double **room) {
  const dynamic_system *system = ahead->system;
  const int *first = system->model->first;
  restore_weights(ahead);
  for (int k = 0; k < varied.count; k++) {
    int j = 0;
    while (first[j + 1] <= varied.term[k]) j++;
    const int e = system->first[j];
    if (ahead->weight[e] != room[e])
      ahead->weight[e] =
          memcpy(room[e], ahead->weight[e], system->equations[e].count * sizeof(double));
    room[e][varied.term[k] - first[j]] += varied.shift[(size_t)trial * varied.count + k];
  }
}

static void draws_task(void *context, int task, int worker) {
  const drawing *self = context;
  const recording *data = self->request.like;
  const table *raw = data->raw;
  const int variables = data->system->variables;
  paths *ahead = self->ahead[worker];
  stream random = stream_new(self->request.seed, task);
  int rows[VECTOR_PADDING];
  for (int t = 0; t < raw->rows && (t % ROWS_PER_POLL > 0 || !job_stopped(self->work)); t++) {
    if (starts_trial(raw, t)) {
      for (int i = 0; i < VECTOR_PADDING; i++) rows[i] = after_opening(data, t);
      start_paths(ahead, data, rows);
      shift_weights(ahead, self->request.varied, raw->trial[t] - 1, self->weight[worker]);
    }
    for (int i = 0; i < VECTOR_PADDING; i++) rows[i] = t;
    draw_noise(ahead, self->request.noise, NULL, &random);
    step_paths(ahead, &(step_plan){.inputs = data, .row = rows});
    for (int j = 0; j < variables; j++)
      for (int i = 0, draw = task * VECTOR_PADDING;
           i < VECTOR_PADDING && draw < self->request.count; i++, draw++)
        self->out[((size_t)draw * variables + j) * raw->rows + t] =
            path_values(ahead, (node){.column = j, .lag = 0})[i];
  }
}

void draw_recordings(job *work, const draw_request *request, double *out) {
  const dynamic_system *system = request->like->system;
  drawing self = {.work = work,
                  .request = *request,
                  .ahead = NEW(work, paths *, work->threads),
                  .weight = NEW(work, double **, work->threads),
                  .out = out};
  for (int i = 0; i < work->threads; i++) {
    self.ahead[i] = paths_new(work, system, DRAWS, VECTOR_PADDING);
    self.weight[i] = weight_room(work, system);
  }
  job_run(work, "Drawing", (request->count + VECTOR_PADDING - 1) / VECTOR_PADDING,
          100.0 * request->count * request->like->raw->rows * system->variables, draws_task, &self);
}
