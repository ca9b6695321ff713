#include "prepare.h"

#include <math.h>
#include <string.h>

#include "panel.h"
#include "trust.h"

/* Own lags take up these shares at most: of the rows, and of a run, or they would stand in for its
 * baseline. */
enum { ROWS_PER_LAG = 6, STEPS_PER_LAG = 4 };
/* A variable that its calendar leaves no more of is a timer. It stays whole, or it could show no
 * effect. */
static const double TIMER_SHARE = 1e-4;

typedef struct {
  mixed model;
  int *origin;
  double *fitted, *level_effect, *level_room, *means;
  double *response, *weight, *residual; /* on the timeline */
  double *centred;                      /* per row */
} calendar_worker;

typedef struct {
  prepared_series *out;
  double **by_row; /* per worker */
  calendar_worker *workers;
} netting;

static void trust_task(void *context, int column, int worker) {
  const prepared_series *self = ((const netting *)context)->out;
  double *recorded = ((const netting *)context)->by_row[worker];
  const table *raw = &self->data->raw;
  series_column *own = &self->data->column[column];
  for (int i = 0; i < own->n_missing; i++) own->values[own->missing[i]] = NAN;
  const bool seeks_glitches =
      has_background(self->allowed) && column < raw->variables && !is_nominal(raw, column);
  if (!weigh_values(raw, own->values, seeks_glitches ? column : NO_GLITCHES, self->trust[column])) {
    self->trust[column] = NULL;
    return;
  }
  /* A glitch has no say in the column's scale. */
  mend_values(raw, self->trust[column], own->values);
  standardise_column(self->data, own);
  for (int t = 0; t < raw->rows; t++) recorded[t] = self->trust[column][t] > 0;
  mend_values(raw, recorded, own->values);
}

static double trusted_squares(const double *values, const double *trust, int rows) {
  double sum = 0, squares = 0, count = 0;
  for (int t = 0; t < rows; t++) {
    count += trust[t];
    sum += trust[t] * values[t];
    squares += trust[t] * values[t] * values[t];
  }
  return squares - sum * sum / fmax(count, 1);
}

/* Large baselines would hide a calendar, so it is read within the trials. */
static void centre_rows(const prepared_series *self, const calendar_worker *own,
                        const double *trust, int variable) {
  const series *data = self->data;
  const int rows = data->raw.rows, trials = self->allowed.baselines ? data->trials : 1;
  double *mean = memset(own->means, 0, (size_t)2 * trials * sizeof(double)), *size = mean + trials;
  for (int t = 0; t < rows; t++) {
    const int g = trials > 1 ? data->raw.trial[t] - 1 : 0;
    mean[g] += trust[t] * data->column[variable].values[t];
    size[g] += trust[t];
  }
  for (int t = 0; t < rows; t++) {
    const int g = trials > 1 ? data->raw.trial[t] - 1 : 0;
    own->centred[t] = data->column[variable].values[t] - mean[g] / fmax(size[g], COLLINEAR_SHARE);
  }
}

static bool is_timer(const prepared_series *self, const calendar_worker *own, const double *trust) {
  const int rows = self->data->raw.rows;
  const double whole = trusted_squares(own->centred, trust, rows);
  for (const cycle *next = self->clock->cycle; next < self->clock->cycle + self->clock->n_cycles;
       next++) {
    double *left = memcpy(own->residual, own->centred, rows * sizeof(double));
    subtract_group_means(next->by, trust, rows, left, own->level_room);
    if (trusted_squares(left, trust, rows) <
        TIMER_SHARE * whole * (1 - (double)next->by.n_levels / rows))
      return true;
  }
  return false;
}

static void calendar_task(void *context, int variable, int worker) {
  prepared_series *self = ((const netting *)context)->out;
  calendar_worker *own = &((const netting *)context)->workers[worker];
  const series *data = self->data;
  const calendar *clock = self->clock;
  const double *trust =
      self->trust[variable] ? self->trust[variable] : series_view(data, series_intercept(data));
  double *effects = self->table[variable];
  self->table[variable] = NULL;
  if (is_nominal(&data->raw, variable)) return;
  centre_rows(self, own, trust, variable);
  if (is_timer(self, own, trust)) return;
  lay_out_exactly(&self->line, own->centred, own->response);
  lay_out_exactly(&self->line, trust, own->weight);
  const screened_residual left = {.residual = own->response,
                                  .weight = own->weight,
                                  .ones = clock->all.column[0].values,
                                  .length = self->line.length,
                                  .rows = data->raw.rows - data->column[variable].n_missing,
                                  .level_room = own->level_room};
  const block_fit fit = {.model = &own->model,
                         .origin = own->origin,
                         .residual = own->residual,
                         .fitted = own->fitted,
                         .level_effect = own->level_effect};
  block_state state = {0};
  if (!fit_blocks(&clock->all, own->response, &left, &state, &fit)) return;
  tabulate_calendar(clock, &own->model, own->origin, own->fitted, own->level_effect, effects);
  const double whole = trusted_squares(own->centred, trust, data->raw.rows);
  add_calendar(clock, effects, -1, own->centred);
  const double net = trusted_squares(own->centred, trust, data->raw.rows);
  if (net == whole || net < TIMER_SHARE * whole) return;
  add_calendar(clock, self->table[variable] = effects, -1, data->column[variable].values);
}

static void remove_calendars(job *work, prepared_series *self) {
  const calendar *clock = self->clock;
  const int count = clock->all.count, levels = clock->all.levels.count,
            variables = self->data->raw.variables;
  netting plan = {.out = self, .workers = NEW(work, calendar_worker, work->threads)};
  for (int i = 0; i < work->threads; i++) {
    double **vector = timeline_vectors(work, &self->line, 3);
    plan.workers[i] =
        (calendar_worker){.model = mixed_new(work, (mixed_room){.length = self->line.length,
                                                                .background = count,
                                                                .offered = 1,
                                                                .members = 0,
                                                                .levels = levels}),
                          .origin = NEW(work, int, count),
                          .fitted = NEW(work, double, count),
                          .level_effect = NEW(work, double, levels),
                          .level_room = NEW(work, double, clock->table_size),
                          .means = NEW(work, double, 2 * self->data->trials),
                          .response = vector[0],
                          .weight = vector[1],
                          .residual = vector[2],
                          .centred = series_vector(work, self->data)};
  }
  self->table = vectors_new(work, 0, clock->table_size, variables);
  job_run(work, "Calendars", variables, 0.5 * variables * count * count * self->line.length,
          calendar_task, &plan);
}

static grouping_list with_period(job *work, const table *raw, grouping_list cycles, int period) {
  if (period == 0) return cycles;
  grouping_list all = {
      .group = NEW(work, grouping, cycles.count + 1), .count = cycles.count + 1, .most_levels = 0};
  int *level = NEW(work, int, raw->rows);
  for (int t = 0; t < raw->rows; t++) level[t] = (int)fmod(raw->time[t], period) + 1;
  for (int c = 0; c < cycles.count; c++) all.group[c] = cycles.group[c];
  all.group[cycles.count] = (grouping){.level = level, .n_levels = period};
  return all;
}

prepared_series *prepare_series(job *work, const table *raw, int tau, const preparation *plan) {
  prepared_series *self = NEW(work, prepared_series, 1);
  series *data = series_new(work, raw, larger(tau, PERIOD_LAGS));
  const int measured = series_intercept(data).column;
  const double usual = timeline_new(work, raw, 0).usual;
  *self = (prepared_series){
      .data = data,
      .allowed = plan->allowed,
      .memory = plan->allowed.memory
                    ? (int)fmax(fmin(fmin(usual / STEPS_PER_LAG, (double)raw->rows / ROWS_PER_LAG),
                                     MAX_MEMORY),
                                1)
                    : 1,
      .table = NEW(work, double *, raw->variables),
      .trust = series_vectors(work, data, measured)};
  self->line = timeline_new(work, raw, larger(tau, self->memory));
  job_run(work, "Reading", measured, 20.0 * measured * raw->rows, trust_task,
          &(netting){
              .out = self, .by_row = series_vectors(work, data, work->threads), .workers = NULL});
  if (plan->allowed.cycles) self->found = find_cycles(work, data, plan->seeks_period);
  self->clock =
      calendar_new(work, data, &self->line, plan->allowed.trend,
                   plan->allowed.cycles ? with_period(work, raw, plan->cycles, self->found.period)
                                        : (grouping_list){0});
  if (self->clock->n_cycles > 0) remove_calendars(work, self);
  data->tau = tau;
  for (int j = 0; j < measured; j++) data->column[j].reach = tau;
  for (const series_column *next = data->column; next < data->column + measured; next++)
    for (int i = 0; i < next->n_missing; i++) next->values[next->missing[i]] = 0;
  if (plan->allowed.baselines && data->trials > 1 && data->trials <= raw->rows / 3)
    remove_baselines(work, data, (grouping){.level = raw->trial, .n_levels = data->trials});
  self->is_net = data->is_panel;
  for (int j = 0; j < raw->variables; j++) self->is_net |= self->table[j] != NULL;
  return self;
}
