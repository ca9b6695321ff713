#include "sources.h"

#include <math.h>
#include <string.h>

#include "bounded.h"
#include "family.h"
#include "trust.h"

/* The powers of the bounded line that a number offers as curves. */
enum { NUMBER_CURVES = 5 };
/* In typical sizes. The bounded line bends about here. */
static const double BEND_WIDTH = 2.5;
/* With so few values, a line says nearly all. */
enum { FEW_VALUES = 4 };
/* A variable with fewer pairs at a lag is not recorded at that spacing. */
static const double SHARE_OF_PAIRS = 0.3;

typedef struct {
  const prepared_series *prepared;
  int lags;
  source_columns *out;
  double ***scratch; /* per worker, vectors of rows */
} listing;

_Static_assert(MAX_CURVES + 1 <= MOST_ORTHONORMAL, "too many curves");

enum { RECORDED, VALUES, BASIS, SCRATCH_VECTORS = BASIS + 1 + MAX_CURVES };

void fill_indicators(const table *raw, int column, int count, double *const *out) {
  const double *code = raw->column[column];
  double weight[MAX_SYMBOLS + 1] = {0};
  for (int t = 0; t < raw->rows; t++)
    if (code[t] >= 1 && code[t] <= MAX_SYMBOLS)
      weight[(int)code[t]] += weight[(int)code[t]] > 0 ? 1 : 1 + 1.0 / (t + 2);
  for (int k = 0; k < count; k++) {
    int commonest = 0;
    for (int level = 1; level <= MAX_SYMBOLS; level++)
      if (weight[level] > weight[commonest]) commonest = level;
    weight[commonest] = 0;
    for (int t = 0; t < raw->rows; t++) out[k][t] = commonest > 0 && code[t] == commonest;
  }
}

static int first_recorded_lag(const prepared_series *prepared, int variable) {
  const table *raw = &prepared->data->raw;
  const double *values = raw->column[variable];
  if (!series_has_gaps(prepared->data, (node){.column = variable, .lag = 0})) return 1;
  for (int lag = 1; lag <= prepared->line.margin; lag++) {
    int recorded = 0, pairs = 0;
    for (int t = lag; t < raw->rows; t++) {
      if (raw->age[t] < lag || isnan(values[t])) continue;
      recorded++;
      pairs += !isnan(values[t - lag]);
    }
    if (pairs > SHARE_OF_PAIRS * recorded) return lag;
  }
  return 0;
}

/* The even curve comes first. */
static void fill_powers(const series *data, const double *recorded, double *const *basis,
                        double *bounded) {
  const double unit = 1 / (BEND_WIDTH * typical_size(basis[0], recorded, data->raw.rows));
  for (int t = 0; t < data->raw.rows; t++) {
    const double u = unit * basis[0][t];
    bounded[t] = u / sqrt(1 + u * u);
  }
  kernels.multiply(bounded, bounded, data->length, basis[1]);
  memcpy(basis[2], bounded, data->length * sizeof(double));
  for (int k = 3; k <= NUMBER_CURVES; k++)
    kernels.multiply(basis[k - 2], basis[1], data->length, basis[k]);
}

static void fill_curves(const prepared_series *prepared, int variable, double *const *scratch,
                        source_columns *out) {
  const series *data = prepared->data;
  const double *recorded = scratch[RECORDED], *raw = data->raw.column[variable];
  double *const *basis = scratch + BASIS, *bounded = scratch[VALUES];
  int wanted = MAX_CURVES;
  if (!out->is_category) memcpy(basis[0], scratch[VALUES], data->length * sizeof(double));
  const bool varies = orthonormalise(recorded, data->length, NULL, 0, basis[0]);
  if (!out->is_category) {
    const bool bends = varies && !has_few_values(raw, data->raw.rows, FEW_VALUES) &&
                       !is_mostly_constant(raw, data->raw.rows);
    wanted = bends ? NUMBER_CURVES : 0;
    if (bends) fill_powers(data, recorded, basis, bounded);
  }
  if (varies && orthonormalise(recorded, data->length, NULL, 0, bounded))
    lay_out(&prepared->line, bounded, (double *)out->bounded);
  else
    out->bounded = NULL;
  while (out->n_curves < wanted && orthonormalise(recorded, data->length, basis, out->n_curves + 1,
                                                  basis[out->n_curves + 1])) {
    lay_out(&prepared->line, basis[out->n_curves + 1], out->curve[out->n_curves]);
    out->n_curves++;
  }
}

static void fill_autocovariances(const series *data, const double *values, int lags, double *out) {
  const double rows = data->raw.rows,
               mean = kernels.dot(values, series_view(data, series_intercept(data)), data->length) /
                      rows;
  for (int lag = 0; lag <= lags; lag++)
    out[lag] = kernels.dot(values, values - lag, data->length) / rows - mean * mean;
}

static void source_task(void *context, int column, int worker) {
  const listing *self = context;
  const prepared_series *prepared = self->prepared;
  const series *data = prepared->data;
  const table *raw = &data->raw;
  double *const *scratch = self->scratch[worker], *values = scratch[VALUES];
  source_columns *out = &self->out[column];
  for (int t = 0; t < raw->rows; t++) scratch[RECORDED][t] = !isnan(raw->column[column][t]);
  if (out->is_category) fill_indicators(raw, column, MAX_CURVES + 1, scratch + BASIS);
  memcpy(values, out->is_category ? scratch[BASIS] : data->column[column].values,
         data->length * sizeof(double));
  if (data->column[column].n_missing > 0) mend_values(raw, scratch[RECORDED], values);
  lay_out(&prepared->line, values, (double *)out->net);
  if (prepared->trust[column])
    lay_out_exactly(&prepared->line, prepared->trust[column], (double *)out->trust);
  if (column >= raw->variables) return;
  out->first_lag = first_recorded_lag(prepared, column);
  fill_autocovariances(data, values, self->lags, out->autocovariance);
  if (out->whole != out->net) {
    double *whole = memcpy(scratch[BASIS], values, data->length * sizeof(double));
    add_calendar(prepared->clock, prepared->table[column], 1, whole);
    lay_out(&prepared->line, whole, (double *)out->whole);
  }
  if (out->bounded) fill_curves(prepared, column, scratch, out);
}

const source_columns *list_sources(job *work, const prepared_series *prepared, int lags,
                                   bool has_curves) {
  const series *data = prepared->data;
  const timeline *line = &prepared->line;
  const int measured = series_intercept(data).column;
  listing self = {.prepared = prepared,
                  .lags = lags,
                  .out = NEW(work, source_columns, measured),
                  .scratch = NEW(work, double **, work->threads)};
  double *is_free = series_vector(work, data);
  for (int j = 0; j < measured; j++) {
    source_columns *out = &self.out[j];
    out->whole = out->net = timeline_vector(work, line);
    out->trust =
        prepared->trust[j] ? timeline_vector(work, line) : prepared->clock->all.column[0].values;
    if (j >= data->raw.variables) continue;
    if (prepared->table[j]) out->whole = timeline_vector(work, line);
    if (has_background(prepared->allowed) && find_holds(&data->raw, data->raw.column[j], is_free))
      lay_out_exactly(line, is_free, (double *)(out->is_free = timeline_vector(work, line)));
    out->autocovariance = NEW(work, double, lags + 1);
    out->is_category =
        is_nominal(&data->raw, j) && !has_few_values(data->raw.column[j], data->raw.rows, 2);
    if (!has_curves && !out->is_category) continue;
    out->bounded = timeline_vector(work, line);
    out->curve = timeline_vectors(work, line, out->is_category ? MAX_CURVES : NUMBER_CURVES);
  }
  for (int i = 0; i < work->threads; i++)
    self.scratch[i] = series_vectors(work, data, SCRATCH_VECTORS);
  job_run(work, "Reading", measured, 100.0 * measured * data->length, source_task, &self);
  return self.out;
}
