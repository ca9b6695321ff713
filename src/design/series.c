#include "series.h"

#include <math.h>
#include <string.h>

static void clear_missing(series_column *column) {
  for (int i = 0; i < column->n_missing; i++) column->values[column->missing[i]] = 0;
}

void standardise_column(const series *self, series_column *column) {
  const int observed = self->raw.rows - column->n_missing;
  const double *ones = series_view(self, series_intercept(self));
  if (observed == 0) return;
  clear_missing(column);
  const double *parts[] = {column->values, ones};
  const double centring[] = {1, -kernels.dot(parts[0], ones, self->length) / observed};
  kernels.combine((columns){.column = parts, .count = 2}, centring, NULL, self->length,
                  column->values);
  column->centre -= column->scale * centring[1];
  clear_missing(column);
  const double spread = sqrt(kernels.dot(parts[0], parts[0], self->length) / observed);
  if (spread == 0) return;
  scale_values(column->values, 1 / spread, self->length, column->values);
  column->scale *= spread;
}

/* Shifts and scales roughly while copying, so that no offset or size can upset the sums. */
static void copy_column(const series *self, const double *from, series_column *to) {
  const int rows = self->raw.rows;
  int first = 0;
  while (first < rows - 1 && isnan(from[first])) first++;
  const double origin = from[first] / 2;
  double reach = 0;
  int missing = 0;
  for (int t = 0; t < rows; t++) {
    const double shifted = from[t] / 2 - origin;
    to->values[t] = shifted;
    missing += isnan(shifted) ? 1 : 0;
    if (fabs(shifted) > reach) reach = fabs(shifted);
  }
  to->n_missing = missing;

  const double scaling = isfinite(1 / reach) ? 1 / reach : 1;
  scale_values(to->values, scaling, self->length, to->values);
  to->scale = 2 / scaling;
  to->centre = 2 * origin;
}

static void copy_task(void *context, int task, int worker) {
  (void)worker;
  const series *self = context;
  series_column *column = &self->column[task];
  copy_column(self, self->raw.column[task], column);
  if (column->n_missing == 0) standardise_column(self, column);
}

static void finish_gappy_column(job *work, const series *self, series_column *column) {
  column->missing = NEW(work, int, column->n_missing);
  for (int t = 0, found = 0; t < self->raw.rows; t++)
    if (isnan(column->values[t])) column->missing[found++] = t;
  standardise_column(self, column);
}

series *series_new(job *work, const table *raw, int tau) {
  series *self = NEW(work, series, 1);
  const int measured = raw->variables + raw->covariates;
  const int max_lag = larger(tau, 1);
  *self = (series){.raw = *raw,
                   .column = NEW(work, series_column, measured + 1 + MAX_APPENDED),
                   .n_columns = measured + 1,
                   .tau = tau,
                   .max_lag = max_lag,
                   .length = padded(raw->rows + max_lag),
                   .trials = raw->trial && raw->rows > 0 ? raw->trial[raw->rows - 1] : 1,
                   .df_share = 1};
  double **values = series_vectors(work, self, self->n_columns);
  for (int j = 0; j < self->n_columns; j++)
    self->column[j] = (series_column){.values = values[j], .reach = tau};
  for (int t = 0; t < raw->rows; t++) self->column[measured].values[t] = 1;
  self->column[measured].reach = 0;
  self->column[measured].scale = 1;
  for (int t = 0; raw->time && t < raw->rows; t++)
    if (raw->time[t] > self->span) self->span = raw->time[t];

  job_run(work, "Reading", measured, 8.0 * raw->rows * measured, copy_task, self);
  for (int j = 0; j < measured; j++)
    if (self->column[j].n_missing > 0) finish_gappy_column(work, self, &self->column[j]);
  return self;
}

double **series_vectors(job *work, const series *self, int count) {
  return vectors_new(work, self->max_lag, self->length, count);
}

double *series_vector(job *work, const series *self) { return series_vectors(work, self, 1)[0]; }

double *series_append(job *work, series *self) {
  self->column[self->n_columns] = (series_column){.values = series_vector(work, self), .scale = 1};
  return self->column[self->n_columns++].values;
}

static bool window_is_complete(const table *raw, int end, const node *nodes, int n_nodes) {
  for (int j = 0; j < n_nodes; j++)
    if (isnan(raw->column[nodes[j].column][end - nodes[j].lag])) return false;
  return true;
}

table disjoint_windows(job *work, const table *raw, int width, const node *nodes, int n_nodes) {
  const size_t most = raw->rows / width;
  double *values = NEW(work, double, (size_t)n_nodes *most);
  table windows = {.column = NEW(work, const double *, n_nodes),
                   .variables = n_nodes,
                   .age = NEW(work, int, most)};
  for (int j = 0; j < n_nodes; j++) windows.column[j] = values + j * most;
  for (int end = width - 1; end < raw->rows; end++) {
    if ((raw->age[end] + 1) % width != 0 || !window_is_complete(raw, end, nodes, n_nodes)) continue;
    for (int j = 0; j < n_nodes; j++)
      values[j * most + windows.rows] = raw->column[nodes[j].column][end - nodes[j].lag];
    windows.rows++;
  }
  return windows;
}
