#include "study.h"

#include <math.h>
#include <string.h>

#include "linalg/ranks.h"

enum {
  PATTERN_BLOCK = CLOCK_BLOCKS,
  MEAN_BLOCK,
  CONTROL_BLOCK,
  PARENT_BLOCK,
  COVARIATE_BLOCK,
  CURVE_BLOCK
};
/* A fit's cost is cubic in these. Further controls count through the mean alone. */
enum { MOST_SINGLE_CONTROLS = 48 };
/* A curve bends at its mean, and a standard deviation to either side. */
enum { KNOTS = 3 };

static int measured(const table *raw) { return raw->variables + raw->covariates; }

static double on_scale(const scaled_column *of, double value) {
  return ((of->is_logged ? log(value) : value) - of->centre) / of->unit;
}

/* Logarithms keep their unit, in which controls of any size move alike. */
static void scale_column(const study *self, int column, bool may_log, scaled_column *out) {
  const table *raw = &self->request.raw;
  const double *values = raw->column[column];
  double count = 0, size = 0, squares = 0;
  out->is_logged = may_log;
  for (int t = 0; t < raw->rows; t++) {
    const bool is_before = self->request.lead[t] < 0 && !isnan(values[t]);
    out->is_logged &= !(values[t] <= 0) || (column == 0 && !is_before);
    if (is_before) out->usual += (values[t] - out->usual) / ++count;
    if (is_before) size = fmax(size, fabs(values[t]));
  }
  for (int t = 0; t < raw->rows; t++)
    if (self->request.lead[t] < 0 && !isnan(values[t]))
      squares += pow((values[t] - out->usual) / size, 2);
  out->centre = out->is_logged ? log(out->usual) : out->usual;
  out->unit = out->is_logged || !(squares > 0) ? 1 : size * sqrt(squares / count);
  for (int t = 0; t < raw->rows; t++)
    if (self->is_recorded[column][t] && (column > 0 || self->request.lead[t] < 0))
      out->values[t] = on_scale(out, values[t]);
}

static void list_background(job *work, study *self) {
  const study_request *request = &self->request;
  const table *raw = &request->raw;
  table times = *raw;
  times.variables = times.covariates = 0;
  const timeline line = timeline_new(work, raw, 0);
  const calendar *clock = calendar_new(work, series_new(work, &times, 0), &line,
                                       request->clock.allowed.trend, request->clock.cycles);
  const int most = clock->all.count + request->n_patterns;
  double **vector = vectors_new(work, 0, raw->rows, most);
  block_list *all = &self->background;
  all->column = NEW(work, block_column, most);
  /* The drift stands for the intercept and the smooth trend. */
  for (block_column *next = clock->all.column; next < clock->all.column + clock->all.count;
       next++) {
    if (next->block == FLAT_BLOCK || next->block == WANDER_BLOCK) continue;
    gather_rows(&line, next->values, *vector);
    all->column[all->count] = *next;
    all->column[all->count++].values = *vector++;
  }
  for (int k = 0; k < request->n_patterns; k++) {
    fill_clock_term(raw, request->patterns[k], *vector);
    all->column[all->count++] =
        (block_column){.values = *vector++, .block = PATTERN_BLOCK, .profile = {1, 0}};
  }
}

study *study_new(job *work, const study_request *request) {
  const table *raw = &request->raw;
  const int count = measured(raw);
  study *self = NEW(work, study, 1);
  *self = (study){.request = *request,
                  .length = padded(raw->rows),
                  .is_recorded = NEW(work, bool *, count),
                  .gap_error = NEW(work, double *, count)};
  for (int j = 0; j < count; j++) {
    self->is_recorded[j] = NEW(work, bool, raw->rows);
    for (int t = 0; t < raw->rows; t++) self->is_recorded[j][t] = !isnan(raw->column[j][t]);
    if (j > 0 && memchr(self->is_recorded[j], false, raw->rows * sizeof(bool)))
      self->gap_error[j] = NEW(work, double, self->length);
  }
  for (int scale = 0; scale < SCALES; scale++) {
    double **vector = vectors_new(work, 0, raw->rows, count);
    self->column[scale] = NEW(work, scaled_column, count);
    for (int j = 0; j < count; j++) {
      self->column[scale][j].values = vector[j];
      scale_column(self, j, scale == IN_LOGS && j < raw->variables, &self->column[scale][j]);
    }
  }
  if (request->is_parallel)
    self->column[IN_LOGS][0].is_logged &= self->column[IN_LOGS][1].is_logged;
  list_background(work, self);
  return self;
}

void set_estimate(const study *self, int column, int row, double value, double error) {
  self->gap_error[column][row] = error;
  for (int scale = 0; scale < SCALES; scale++) {
    const scaled_column *own = &self->column[scale][column];
    own->values[row] = on_scale(own, own->is_logged ? fmax(value, error / 2) : value);
  }
}

/* The columns that a design computes, beside its response. */
static int own_columns(const study_request *request) {
  return 1 + request->n_parents * (1 + KNOTS * request->has_curves) +
         request->raw.covariates * (request->covariate_lags + 1 + KNOTS);
}

int design_width(const study *from) {
  return from->background.count + own_columns(&from->request) +
         smaller(from->request.raw.variables, MOST_SINGLE_CONTROLS);
}

design design_new(job *work, const study *from) {
  double **room = vectors_new(work, 0, from->length, own_columns(&from->request) + 1);
  return (design){.response = room[0],
                  .in_mean = NEW(work, double, measured(&from->request.raw)),
                  .column = NEW(work, block_column, design_width(from)),
                  .source = NEW(work, int, design_width(from)),
                  .room = room + 1};
}

static void add_column(design *self, block_column column, int source) {
  self->source[self->count] = source;
  self->column[self->count++] = column;
}

/* A trial's first row stands in for those before it. */
static const double *fill_lag(const design *self, const table *raw, node at, double *out) {
  for (int t = 0, first = 0; t < raw->rows; t++) {
    if (starts_trial(raw, t)) first = t;
    out[t] = self->of[at.column].values[larger(t - at.lag, first)];
  }
  return out;
}

/* While gaps are being estimated, only recorded values are read. */
static void fill_mean(const design *self, const study *from, bool is_brief, double *out) {
  const table *raw = &from->request.raw;
  const bool is_parallel = from->request.is_parallel && self->target == 0;
  const int controls = raw->variables - 1 - (self->target > 0 && self->target < raw->variables);
  double *share = memset(self->response, 0, from->length * sizeof(double));
  memset(out, 0, from->length * sizeof(double));
  for (int j = 1; j < raw->variables; j++) {
    self->in_mean[j] = is_parallel         ? (j == 1) * self->of[1].unit / self->of[0].unit
                       : j == self->target ? 0
                                           : 1.0 / controls;
    for (int t = 0; t < raw->rows; t++) {
      const double weight = self->in_mean[j] * (!is_brief || from->is_recorded[j][t]);
      if (weight != 0) out[t] += weight * self->of[j].values[t];
      share[t] += weight;
    }
  }
  for (int t = 0; is_brief && t < raw->rows; t++) out[t] = share[t] > 0 ? out[t] / share[t] : 0;
}

static double *const *add_bends(design *self, const table *raw, node at, double *const *room) {
  for (int k = 0; k < KNOTS && !has_few_values(raw->column[at.column], raw->rows, 2); k++) {
    double *bend = *room++;
    fill_lag(self, raw, at, bend);
    for (int t = 0; t < raw->rows; t++) bend[t] = fabs(bend[t] - (k - 1)) / 2;
    add_column(self, (block_column){.values = bend, .block = CURVE_BLOCK, .profile = {1, 0}},
               NO_SOURCE);
  }
  return room;
}

static double *const *add_covariate(design *self, const study *from, int column,
                                    double *const *room) {
  const table *raw = &from->request.raw;
  for (int lag = 0; lag <= from->request.covariate_lags; lag++)
    add_column(
        self,
        (block_column){.values = fill_lag(self, raw, (node){.column = column, .lag = lag}, *room++),
                       .block = COVARIATE_BLOCK,
                       .profile = {lag == 0, pow(lag + 1, -2)}},
        column);
  return add_bends(self, raw, (node){.column = column, .lag = 0}, room);
}

void fill_design(design *self, const study *from, int scale, int target, bool is_brief) {
  const study_request *request = &from->request;
  const table *raw = &request->raw;
  double *const *room = self->room, *mean = *room++;
  self->of = from->column[scale];
  self->target = target;
  self->count = 0;
  /* Every trial would see the chance trend of their one control, and take it for real. */
  for (int k = 0; k < from->background.count; k++)
    if (is_brief || !request->is_parallel || from->background.column[k].block != LINE_BLOCK)
      add_column(self, from->background.column[k], NO_SOURCE);
  fill_mean(self, from, is_brief, mean);
  kernels.combine(
      (columns){.column = (const double *[]){self->of[target].values, mean}, .count = 2},
      (const double[]){1, -1}, NULL, from->length, self->response);
  if (is_brief || !request->is_parallel)
    add_column(self, (block_column){.values = mean, .block = MEAN_BLOCK, .profile = {1, 0}},
               MEAN_OF_CONTROLS);
  if (is_brief) return;
  for (int j = 1 + request->is_parallel; j < smaller(raw->variables, 1 + MOST_SINGLE_CONTROLS); j++)
    if (j != target)
      add_column(
          self,
          (block_column){.values = self->of[j].values, .block = CONTROL_BLOCK, .profile = {1, 0}},
          j);
  for (int k = 0; target == 0 && k < request->n_parents; k++)
    add_column(self,
               (block_column){.values = fill_lag(self, raw, request->parents[k], *room++),
                              .block = PARENT_BLOCK,
                              .profile = {1, 0}},
               request->parents[k].column);
  for (int k = 0; target == 0 && request->has_curves && k < request->n_parents; k++)
    room = add_bends(self, raw, request->parents[k], room);
  for (int j = raw->variables; j < measured(raw); j++) room = add_covariate(self, from, j, room);
}
