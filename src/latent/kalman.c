#include "kalman.h"

#include <math.h>
#include <string.h>

#include "linalg/dense.h"

enum { CHUNK_ROWS = 2048 };
static const double STEADY = 1e-7;

/* What a row's update needs of the covariances, laid out in `covariances`. Of the state's m
 * entries, the first m - k are carried to the next row, where they are the last. */
typedef struct {
  double *log_det;
  double *state;     /* the filtered state's covariance */
  double *precision; /* of the entries that were carried here */
  double *gain;      /* of the oldest drivers on the later ones */
} regime;

/* Gaps make every row invert a few tiny matrices, and LAPACK's calls would cost more than those.
 * Returns the log determinant. */
static double invert_covariance(const double *matrix, int size, double *out) {
  double entries[MAX_STATE * MAX_STATE], scratch[MAX_STATE * MAX_STATE], root = 1;
  const triangle factor = {.entry = entries, .stride = size};
  for (int i = 0; i < size; i++) {
    double *row = memcpy(triangle_row(factor, i), matrix + i * size, (i + 1) * sizeof(double));
    cholesky_row(factor, i);
    /* A direction without variance keeps a trace of it, so that the inverse exists. */
    if (row[i] == 0) row[i] = sqrt(COLLINEAR_SHARE * fmax(matrix[i * size + i], COLLINEAR_SHARE));
    root *= row[i];
  }
  cholesky_invert(factor, size, 1, (triangle){.entry = scratch, .stride = size},
                  (triangle){.entry = out, .stride = size});
  return 2 * log(root);
}

void whiten_dynamics(const double *transition, const double *noise, const double *prior,
                     state_space *model, double *root) {
  const int k = model->drivers;
  double inverse[MAX_DRIVERS * MAX_DRIVERS], part[MAX_DRIVERS * MAX_DRIVERS];
  factor_definite(noise, k, root, inverse);
  multiply_matrices(inverse, transition, k, AS_GIVEN, part);
  multiply_matrices(part, root, k, AS_GIVEN, model->transition);
  multiply_matrices(inverse, prior, k, AS_GIVEN, part);
  multiply_matrices(part, inverse, k, SECOND_TRANSPOSED, model->prior);
}

static size_t regime_size(int k, int m) { return 1 + (size_t)m * (2 * m - k); }

static inline regime regime_at(const state_estimates *states, int k, int m, int which) {
  double *at = states->covariances + which * regime_size(k, m), *precision = at + 1 + m * m;
  return (regime){.log_det = at,
                  .state = at + 1,
                  .precision = precision,
                  .gain = precision + (m - k) * (m - k)};
}

void list_absent(job *work, shock_table *shocks) {
  const int rows = shocks->data->raw.rows, variables = shocks->data->raw.variables;
  if (!shocks->first_absent) shocks->first_absent = NEW(work, int, rows + 2);
  int *first = memset(shocks->first_absent, 0, (rows + 2) * sizeof(int));
  for (int is_filling = 0; is_filling < 2; is_filling++) {
    for (int j = 0; j < variables; j++)
      for (int i = 0; i < shocks->windows[j].n_dropped; i++) {
        const int t = shocks->windows[j].dropped[i];
        if (t >= rows) continue;
        if (is_filling)
          shocks->absent[first[t + 1]++] = j;
        else
          first[t + 2]++;
      }
    if (is_filling) return;
    for (int t = 0; t < rows; t++) first[t + 2] += first[t + 1];
    shocks->absent = NEW(work, int, first[rows + 1]);
  }
}

state_estimates state_estimates_new(job *work, const series *data, const state_space *model,
                                    covariance_room *room) {
  const int m = state_size(model), rows = data->raw.rows;
  /* Complete data touches only the first few regimes. */
  const size_t size = regime_size(model->drivers, m) * rows;
  if (size > room->size) *room = (covariance_room){.values = NEW(work, double, size), .size = size};
  return (state_estimates){.filtered = series_vectors(work, data, m),
                           .smoothed = series_vectors(work, data, m),

                           .regime = NEW(work, int, rows),
                           .covariances = room->values,
                           .views =
                               NEW(work, const double *, (size_t)work->threads * model->variables),
                           .weights = NEW(work, double, (size_t)m * model->variables)};
}

typedef struct {
  job *work;
  const state_space *model;
  const shock_table *shocks;
  state_estimates *out;
  double *weights; /* [state][variable] */
} filtering;

/* The shocks reach the filter only as these sums, which go into `filtered`. */
static void project_task(void *context, int task, int worker) {
  const filtering *self = context;
  const int variables = self->model->variables, begin = task * CHUNK_ROWS;
  const double **view = self->out->views + (size_t)worker * variables;
  for (int j = 0; j < variables; j++) view[j] = self->shocks->shock[j] + begin;
  for (int s = 0; s < state_size(self->model); s++)
    kernels.combine(
        (columns){.column = view, .count = variables}, self->weights + (size_t)s * variables, NULL,
        smaller(CHUNK_ROWS, self->shocks->data->length - begin), self->out->filtered[s] + begin);
}

static void add_information(const state_space *model, int variable, double sign, double *matrix) {
  const int m = state_size(model);
  const double *loading = model->loading + (size_t)variable * m,
               weight = sign / model->noise[variable];
  for (int a = 0; a < m; a++)
    for (int b = 0; b < m; b++) matrix[a * m + b] += weight * loading[a] * loading[b];
}

/* The precision that the transition and all variables give to a state. */
static void complete_information(const state_space *model, double *matrix) {
  const int k = model->drivers, m = state_size(model);
  memset(matrix, 0, (size_t)m * m * sizeof(double));
  for (int a = 0; a < k; a++) {
    matrix[a * m + a] = 1;
    for (int b = 0; b < k; b++) {
      matrix[a * m + k + b] = matrix[(k + b) * m + a] = -model->transition[a * k + b];
      for (int c = 0; c < k; c++)
        matrix[(k + a) * m + k + b] += model->transition[c * k + a] * model->transition[c * k + b];
    }
  }
  for (int j = 0; j < model->variables; j++) add_information(model, j, 1, matrix);
}

/* Updates `spread`, the carried entries' covariance, and returns whether it stayed as it was. */
static bool fill_regime(const filtering *self, const double *complete, int row, double *spread,
                        regime out) {
  const int k = self->model->drivers, m = state_size(self->model), c = m - k;
  const shock_table *shocks = self->shocks;
  double information[MAX_STATE * MAX_STATE], inverse[MAX_STATE * MAX_STATE], change = 0;
  memcpy(information, complete, (size_t)m * m * sizeof(double));
  for (int i = shocks->first_absent[row]; i < shocks->first_absent[row + 1]; i++)
    add_information(self->model, shocks->absent[i], -1, information);
  *out.log_det = invert_covariance(spread, c, out.precision);
  for (int a = 0; a < c; a++)
    for (int b = 0; b < c; b++) information[(k + a) * m + k + b] += out.precision[a * c + b];
  *out.log_det += invert_covariance(information, m, out.state);
  for (int a = 0; a < c; a++)
    for (int b = 0; b < c; b++) {
      change = fmax(change, fabs(out.state[a * m + b] - spread[a * c + b]) / out.state[a * m + a]);
      spread[a * c + b] = out.state[a * m + b];
    }
  invert_covariance(spread, c, inverse);
  for (int a = 0; a < k; a++)
    for (int b = 0; b < c; b++)
      out.gain[a * c + b] = small_dot(out.state + (c + a) * m, inverse + b * c, c);
  return change < STEADY;
}

/* Before a recording, the drivers of different steps count as independent. */
static void start_spread(const state_space *model, double *spread) {
  const int k = model->drivers, c = k * model->lags;
  for (int a = 0; a < c; a++)
    for (int b = 0; b < c; b++)
      spread[a * c + b] = a / k == b / k ? model->prior[a % k * k + b % k] : 0;
}

static bool is_complete(const shock_table *shocks, int row) {
  return shocks->first_absent[row] == shocks->first_absent[row + 1];
}

static bool is_opening(const shock_table *shocks, int row) {
  return shocks->openings && shocks->openings->mask[row] > 0;
}

/* The rows before an opening have no shocks, but their values tell of the drivers. */
static void open_recording(const filtering *self, int row, double *mean, double *spread) {
  const state_space *model = self->model;
  const int k = model->drivers, m = state_size(model), c = m - k;
  const regime before = regime_at(self->out, k, m, self->out->regime[row - 1]);
  for (int a = 0; a < c; a++) mean[a] = model->opening[a][row];
  for (int a = 0; a < k; a++) mean[c + a] = small_dot(before.gain + a * c, mean, c);
  for (int s = 0; s < m; s++) self->out->filtered[s][row - 1] = mean[s];
  memcpy(spread, model->opening_spread, (size_t)c * c * sizeof(double));
}

static inline __attribute__((always_inline)) void run_filter(const filtering *self, int k, int m) {
  const table *raw = &self->shocks->data->raw;
  state_estimates *out = self->out;
  const int c = m - k;
  double complete[MAX_STATE * MAX_STATE], spread[MAX_STATE * MAX_STATE] = {0};
  double mean[MAX_STATE] = {0}, sum[MAX_STATE] = {0}, deviance = 0;
  complete_information(self->model, complete);

  bool is_steady = false;
  for (int t = 0, which = -1; t < raw->rows; t++) {
    if (starts_recording(raw, t)) {
      start_spread(self->model, spread);
      memset(mean, 0, sizeof mean);
      is_steady = false;
    }
    if (self->model->opening && is_opening(self->shocks, t)) open_recording(self, t, mean, spread);
    if (!is_steady || !is_complete(self->shocks, t)) {
      is_steady = fill_regime(self, complete, t, spread, regime_at(out, k, m, ++which)) &&
                  is_complete(self->shocks, t);
      if (which % 4096 == 4095 && job_stopped(self->work)) return;
    }
    const regime now = regime_at(out, k, m, out->regime[t] = which);
    double squares = 0;
    for (int a = 0; a < k; a++) sum[a] = out->filtered[a][t];
    for (int a = 0; a < c; a++) {
      const double pull = small_dot(now.precision + a * c, mean, c);
      squares += pull * mean[a];
      sum[k + a] = out->filtered[k + a][t] + pull;
    }
    for (int s = 0; s < m; s++)
      out->filtered[s][t] = mean[s] = small_dot(now.state + s * m, sum, m);
    deviance += *now.log_det + squares - small_dot(sum, mean, m);
  }
  out->deviance = deviance;
  memcpy(out->last, regime_at(out, k, m, out->regime[raw->rows - 1]).state,
         (size_t)m * m * sizeof(double));
}

/* Given the later drivers, the oldest do not depend on later rows. Replaces `spread` by the
 * covariance of the entries that were carried here, and returns whether that is the same. */
static bool smooth_covariance(int k, int m, regime now, double *spread, double *state) {
  const int c = m - k;
  double change = 0;
  for (int b = 0; b < c; b++) {
    memcpy(state + b * m, spread + b * c, c * sizeof(double));
    for (int a = 0; a < k; a++)
      state[(c + a) * m + b] = state[b * m + c + a] =
          small_dot(now.gain + a * c, spread + b * c, c);
  }
  for (int a = c; a < m; a++)
    for (int b = 0; b < k; b++)
      state[a * m + c + b] = now.state[a * m + c + b] +
                             small_dot(state + a * m, now.gain + b * c, c) -
                             small_dot(now.state + a * m, now.gain + b * c, c);
  for (int a = 0; a < c; a++)
    for (int b = 0; b < c; b++) {
      const double entry = state[(k + a) * m + k + b];
      change = fmax(change, fabs(entry - spread[a * c + b]) / now.state[a * m + a]);
      spread[a * c + b] = entry;
    }
  return change < STEADY;
}

static inline __attribute__((always_inline)) void run_smoother(const filtering *self, int k,
                                                               int m) {
  const shock_table *shocks = self->shocks;
  const table *raw = &shocks->data->raw;
  state_estimates *out = self->out;
  const int c = m - k;
  const double cells = (double)raw->rows * raw->variables - shocks->first_absent[raw->rows];
  double spread[MAX_STATE * MAX_STATE] = {0}, state[MAX_STATE * MAX_STATE] = {0};
  double mean[MAX_STATE] = {0}, news[MAX_STATE] = {0};
  double run_rows = 0, run_cells = 0;
  memset(out->per_row, 0, sizeof out->per_row);
  memset(out->per_shock, 0, sizeof out->per_shock);
  memset(out->in_openings, 0, sizeof out->in_openings);
  for (int t = raw->rows - 1, steady = -1; t >= 0; t--) {
    const regime now = regime_at(out, k, m, out->regime[t]);
    if (t == raw->rows - 1 || starts_recording(raw, t + 1))
      for (int a = 0; a < c; a++) {
        mean[a] = out->filtered[a][t];
        memcpy(spread + a * c, now.state + a * m, c * sizeof(double));
      }
    if (steady != out->regime[t])
      steady = smooth_covariance(k, m, now, spread, state) ? out->regime[t] : -1;
    for (int a = 0; a < c; a++) news[a] = (out->smoothed[a][t] = mean[a]) - out->filtered[a][t];
    for (int a = k; a < c; a++) mean[a - k] = mean[a];
    for (int a = 0; a < k; a++)
      out->smoothed[c + a][t] = mean[c - k + a] =
          out->filtered[c + a][t] + small_dot(now.gain + a * c, news, c);
    for (int i = 0; is_opening(shocks, t) && i < c * c; i++) out->in_openings[i] += spread[i];
    run_rows++;
    run_cells += raw->variables - (shocks->first_absent[t + 1] - shocks->first_absent[t]);
    if (t > 0 && steady == out->regime[t - 1]) continue;
    for (int i = 0; i < m * m; i++) {
      out->per_row[i] += state[i] * run_rows / raw->rows;
      out->per_shock[i] += state[i] * run_cells / fmax(cells, 1);
    }
    run_rows = run_cells = 0;
  }
}

/* The usual counts get their loops unrolled. */
static void recursion_task(void *context, int task, int worker) {
  (void)task;
  (void)worker;
  const filtering *self = context;
#define RUN_BOTH(k, m)                                                                             \
  (run_filter(self, k, m), job_stopped(self->work) ? (void)0 : run_smoother(self, k, m))
  const int drivers = self->model->drivers, size = state_size(self->model);
  if (size == 2)
    RUN_BOTH(1, 2);
  else if (drivers == 2 && size == 4)
    RUN_BOTH(2, 4);
  else
    RUN_BOTH(drivers, size);
}

void filter_and_smooth(job *work, const state_space *model, const shock_table *shocks,
                       state_estimates *out) {
  const int m = state_size(model), variables = model->variables, length = shocks->data->length;
  filtering self = {
      .work = work, .model = model, .shocks = shocks, .out = out, .weights = out->weights};
  for (int j = 0; j < variables; j++)
    for (int s = 0; s < m; s++)
      self.weights[(size_t)s * variables + j] = model->loading[(size_t)j * m + s] / model->noise[j];
  job_run(work, "Hidden drivers", (length + CHUNK_ROWS - 1) / CHUNK_ROWS,
          (double)m * variables * length, project_task, &self);
  job_run(work, "Hidden drivers", 1, 0, recursion_task, &self);
}

void leave_one_out(const state_space *model, const shock_table *shocks,
                   const state_estimates *states, int variable) {
  const int k = model->drivers, m = state_size(model);
  const double *loading = model->loading + (size_t)variable * m,
               *weight = shocks->windows[variable].mask;
  double *values = shocks->shock[variable], odds = 0;
  for (int t = 0, known = -1; t < shocks->data->raw.rows; t++) {
    if (states->regime[t] != known) {
      const double *state = regime_at(states, k, m, known = states->regime[t]).state;
      double leverage = 0;
      for (int s = 0; s < m; s++)
        leverage += loading[s] * small_dot(state + s * m, loading, m) / model->noise[variable];
      odds = leverage < 1 ? leverage / (1 - leverage) : 0;
    }
    double part = 0;
    for (int s = 0; s < m; s++) part += loading[s] * states->filtered[s][t];
    values[t] = part - weight[t] * odds * (values[t] - part);
  }
}
