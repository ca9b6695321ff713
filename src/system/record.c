#include "record.h"

#include <string.h>

#include "design/trust.h"
#include "latent/kalman.h"

static const double *column_at(const void *owner, node at) {
  return ((const recording *)owner)->laid_out[at.column] - at.lag;
}

node_reader recording_reader(job *work, const recording *self) {
  node_reader reader = node_reader_new(work, self->system, self->line.length);
  reader.values = column_at;
  reader.owner = self;
  return reader;
}

void sum_recorded(const recording *self, const node_reader *reader, const equation *of,
                  const double *weight, int count, double *out) {
  sum_terms(self->system, reader, of, weight, 0, count, out);
  gather_rows(&self->line, out, out);
}

/* Once a node's rows are known. */
static void lay_out_node(const recording *self, int which) {
  if (self->column[which]) lay_out(&self->line, self->column[which], self->laid_out[which]);
}

static void drop_short_windows(const recording *self, int variable, double *values) {
  for (int t = 0; t < self->raw->rows; t++)
    if (self->raw->age[t] < self->system->model->depth[variable]) values[t] = NAN;
}

typedef struct {
  const recording *owner;
  double **trust; /* per worker */
} centring;

/* Gaps and glitches are mended as the fit mended them. */
static void variable_task(void *context, int variable, int worker) {
  const recording *self = ((const centring *)context)->owner;
  const dynamic_system *system = self->system;
  const int rows = self->raw->rows;
  const double *values =
      memcpy(self->column[variable], self->raw->column[variable], rows * sizeof(double));
  double *centred = self->column[node_of_role(system, CENTRED, variable)],
         *smoothed = self->column[node_of_role(system, SMOOTHED, variable)],
         *trust = ((const centring *)context)->trust[worker];
  for (int t = 0; t < rows; t++) centred[t] = values[t] - system->model->centre[variable];
  if (weigh_values(self->raw, centred, system->model->has_glitches ? variable : NO_GLITCHES, trust))
    mend_values(self->raw, trust, centred);
  if (smoothed) running_mean(self->raw, centred, NULL, smoothed);
}

/* A gap would otherwise take every row that its carry-over reaches. */
static void fill_covariates(job *work, const recording *self) {
  const table *raw = self->raw;
  double *values = NEW(work, double, raw->rows), *trust = NEW(work, double, raw->rows);
  for (int k = 0; k < raw->covariates; k++) {
    memcpy(values, raw->column[raw->variables + k], raw->rows * sizeof(double));
    if (!weigh_values(raw, values, NO_GLITCHES, trust)) continue;
    mend_values(raw, trust, values);
    lay_out(&self->line, values, self->laid_out[self->system->first_covariate + k]);
  }
}

/* The shocks that it reads come first. One that cannot be known counts as 0. */
static void find_surprise(const recording *self, const node_reader *reader, int variable,
                          bool *is_found) {
  const dynamic_system *system = self->system;
  const equation *own = &system->equations[system->first[variable]];
  if (is_found[variable]) return;
  is_found[variable] = true;
  for (const system_term *next = own->terms; next < own->terms + own->recorded; next++)
    if (same_step_parent(system, next) >= 0 || next->from.column / system->variables == SURPRISE)
      find_surprise(self, reader, next->from.column % system->variables, is_found);
  const int surprise = node_of_role(system, SURPRISE, variable);
  double *sum = self->laid_out[surprise], *out = self->column[surprise];
  sum_terms(system, reader, own, own->weight, 0, own->recorded, sum);
  fill_surprise(system, reader, variable, own->weight, sum);
  gather_rows(&self->line, sum, out);
  drop_short_windows(self, variable, out);
  for (int t = 0; t < self->raw->rows; t++) out[t] = or_zero(out[t]);
  lay_out_exactly(&self->line, out, sum);
}

recording *recording_new(job *work, const dynamic_system *system, const table *raw,
                         const double *groups) {
  const int variables = system->variables, rows = raw->rows;
  recording *self = NEW(work, recording, 1);
  *self = (recording){.system = system,
                      .raw = raw,
                      .line = timeline_new(work, raw, system->depth),
                      .column = NEW(work, double *, system->nodes),
                      .laid_out = NEW(work, double *, system->nodes)};
  const bool is_unbroken = self->line.place[rows - 1] == rows - 1;
  for (int k = 0; k < system->nodes; k++) {
    if (system->reach[k] < 0) continue;
    self->laid_out[k] = timeline_vector(work, &self->line);
    self->column[k] = is_unbroken && !is_covariate_node(system, k)
                          ? self->laid_out[k]
                          : NEW(work, double, padded(rows));
  }
  job_run(work, "Reading", variables, 8.0 * variables * rows, variable_task,
          &(centring){.owner = self, .trust = vectors_new(work, 0, rows, work->threads)});
  for (int j = 0; system->model->has_groups && j < variables; j++)
    memcpy(self->column[node_of_role(system, GROUPED, j)], groups + (size_t)j * rows,
           rows * sizeof(double));
  for (int k = 0; k < raw->covariates; k++)
    memcpy(self->column[system->first_covariate + k], raw->column[variables + k],
           rows * sizeof(double));
  for (int k = system->first_clock + 1; k < system->nodes; k++) {
    const term what = system->clock[k - system->first_clock];
    if (what.kind != INTERCEPT) fill_clock_term(raw, what, self->column[k]);
    for (int t = 0; what.kind == INTERCEPT && t < rows; t++) self->column[k][t] = 1;
  }
  for (int k = 0; k < system->nodes; k++) lay_out_node(self, k);
  fill_covariates(work, self);
  const node_reader reader = recording_reader(work, self);
  bool *is_found = NEW(work, bool, variables);
  for (int j = 0; j < variables && !job_stopped(work); j++)
    if (self->column[node_of_role(system, SURPRISE, j)]) find_surprise(self, &reader, j, is_found);
  return self;
}

void set_courses(const recording *self, const double *courses) {
  const size_t rows = self->raw->rows;
  for (int a = 0; a < self->system->model->drivers; a++) {
    memcpy(self->column[self->system->first_driver + a], courses + a * rows, rows * sizeof(double));
    lay_out_node(self, self->system->first_driver + a);
  }
}

/* The filter wants drivers whose innovations are white, and `root` turns those into the stored
 * ones. It reads each shock in units of its noise. */
static state_space whitened_model(job *work, const stored_model *model, double *root) {
  const int k = model->drivers;
  state_space white = {.drivers = k,
                       .lags = larger(smaller(model->driver_lags, MAX_STATE / k), 2) - 1,
                       .variables = model->variables,
                       .noise = NEW(work, double, model->variables)};
  double by_rows[MAX_DRIVERS * MAX_DRIVERS], identity[MAX_DRIVERS * MAX_DRIVERS];
  for (int cell = 0; cell < k * k; cell++) {
    by_rows[cell] = model->transition[cell % k * k + cell / k];
    identity[cell] = cell % k == cell / k;
  }
  whiten_dynamics(by_rows, model->innovation, identity, &white, root);
  const int m = state_size(&white);
  white.loading = NEW(work, double, (size_t)m * model->variables);
  for (int j = 0; j < model->variables; j++) {
    white.noise[j] = 1;
    for (int s = 0; s < smaller(m, k * model->driver_lags); s++)
      for (int a = 0; a < k; a++)
        white.loading[(size_t)j * m + s] +=
            model->loadings[(size_t)(s - s % k + a) * model->variables + j] * root[a * k + s % k] /
            sqrt(model->noise[j]);
  }
  return white;
}

static shock_table recorded_shocks(job *work, const recording *self, const series *data) {
  const dynamic_system *system = self->system;
  const node_reader reader = recording_reader(work, self);
  shock_table shocks = {.data = data,
                        .shock = series_vectors(work, data, system->variables),
                        .windows = NEW(work, sample, system->variables)};
  double *sum = NEW(work, double, self->line.length);
  for (int j = 0; j < system->variables; j++) {
    const equation *own = &system->equations[system->first[j]];
    sample *windows = &shocks.windows[j];
    *windows = sample_new(work, data);
    sum_recorded(self, &reader, own, own->weight, own->recorded, sum);
    drop_short_windows(self, j, sum);
    for (int t = 0; t < data->raw.rows; t++) {
      const double shock = (self->column[j][t] - sum[t]) / sqrt(system->model->noise[j]);
      if (isfinite(shock) && system->model->families[j].link == IDENTITY)
        shocks.shock[j][t] = shock;
      else
        windows->dropped[windows->n_dropped++] = t;
    }
  }
  list_absent(work, &shocks);
  return shocks;
}

triangle smooth_courses(job *work, const recording *self, int rows, int *size) {
  const stored_model *model = self->system->model;
  const int k = model->drivers;
  *size = 0;
  if (k == 0) return (triangle){.entry = NULL, .stride = 0};
  table known = *self->raw;
  known.rows = rows;
  const series *data = series_new(work, &known, 0);
  double root[MAX_DRIVERS * MAX_DRIVERS];
  const state_space white = whitened_model(work, model, root);
  const shock_table shocks = recorded_shocks(work, self, data);
  state_estimates states = state_estimates_new(work, data, &white, &(covariance_room){0});
  filter_and_smooth(work, &white, &shocks, &states);
  double *courses = NEW(work, double, (size_t)k * self->raw->rows);
  for (int a = 0; a < k; a++)
    for (int b = 0; b <= a; b++)
      for (int t = 0; t < rows; t++)
        courses[(size_t)a * self->raw->rows + t] += root[a * k + b] * states.smoothed[b][t];
  set_courses(self, courses);

  const int m = *size = state_size(&white);
  const triangle white_root = covariance_root(work, states.last, m, m),
                 error = triangle_new(work, m);
  for (int s = 0; s < m; s++)
    for (int b = 0; b <= s % k; b++)
      for (int c = 0; c <= s - s % k + b; c++)
        triangle_row(error, s)[c] +=
            root[s % k * k + b] * triangle_row(white_root, s - s % k + b)[c];
  return error;
}

typedef struct {
  const recording *owner;
  node_reader *reader; /* per worker, as are the two vectors */
  double *scratch, *out;
} fitting;

static void fitted_task(void *context, int variable, int worker) {
  const fitting *self = context;
  const dynamic_system *system = self->owner->system;
  const family *kind = &system->model->families[variable];
  const int rows = self->owner->raw->rows;
  double *out = self->out + (size_t)variable * rows,
         *sum = self->scratch + (size_t)2 * worker * self->owner->line.length,
         *reached = sum + self->owner->line.length;
  for (int level = 0; level < equation_count(kind); level++) {
    const equation *own = &system->equations[system->first[variable] + level];
    sum_recorded(self->owner, &self->reader[worker], own, own->weight, own->count, sum);
    for (int t = 0; kind->link != LOGIT && t < rows; t++) out[t] = family_mean(kind, sum[t]);
    for (int t = 0; kind->link == LOGIT && t < rows; t++) {
      reached[t] = (level > 0 ? reached[t] : 1) * family_mean(kind, sum[t]);
      out[t] = (level > 0 ? out[t] : kind->level[0]) +
               reached[t] * (kind->level[level + 1] - kind->level[level]);
    }
  }
  drop_short_windows(self->owner, variable, out);
}

void fill_fitted(job *work, const recording *self, double *out) {
  const dynamic_system *system = self->system;
  fitting plan = {.owner = self,
                  .reader = NEW(work, node_reader, work->threads),
                  .scratch = NEW(work, double, (size_t)2 * work->threads * self->line.length),
                  .out = out};
  for (int i = 0; i < work->threads; i++) plan.reader[i] = recording_reader(work, self);
  job_run(work, "Fitted values", system->variables,
          (double)self->line.length * system->widest * system->variables, fitted_task, &plan);
}
