#include "weights.h"

#include <string.h>

#include "criterion.h"
#include "family.h"
#include "linalg/cholesky.h"

/* A glitch stands out from both its neighbours, by over this many times what FEWEST_EVENTS rows do.
 */
static const double GLITCH_RATIO = 2;
/* The rest of the spread is constant, so that no calm stretch outweighs all others. */
static const double MOST_SHARED = 0.9;
/* The spread is a local mean over 2, 8, 32 or 128 steps each way. */
enum { SHORTEST_REACH = 2, LONGEST_REACH = 128, REACH_STEP = 4 };

typedef struct {
  double size;
  int row;
} outlier;

typedef struct {
  const series *data;
  double *const *residual;
  outlier (*top)[FEWEST_EVENTS]; /* per variable, the largest first */
  double *unit;         /* per variable: 1 over its residual's mean size; 0 without noise */
  double *size, *count; /* per row: the sum of the sizes about their mean of 1, and how many */
  double **scratch;     /* two vectors per worker */
  double reach;
  double *own_cross; /* per variable: the product of its sizes with their own sums around them */
} weighing;

/* A step, or a shock that lasts, stands out from one neighbour only. */
static void find_outliers(const series *data, int variable, outlier *top) {
  const double *x = data->column[variable].values, memory = series_autocorrelation(data, variable);
  for (int t = 0; t < data->raw.rows; t++) {
    const double before = fabs(x[t] - memory * x[t - 1]);
    if (!(before > top[FEWEST_EVENTS - 1].size)) continue;
    outlier next = {fmin(before, fabs(x[t] - memory * x[t + 1])), t};
    for (int k = 0; k < FEWEST_EVENTS && x[t] != 0; k++) {
      if (!(next.size > top[k].size)) continue;
      const outlier held = top[k];
      top[k] = next;
      next = held;
    }
  }
}

static void variable_task(void *context, int variable, int worker) {
  (void)worker;
  const weighing *self = context;
  const series *data = self->data;
  const double rows = data->raw.rows - data->column[variable].n_missing;
  const shape_sums sums = kernels.shape(self->residual[variable], data->length);
  /* The events of a sparse count are neither glitches nor a spread. */
  if (!(sums.square > 1e3 * COLLINEAR_SHARE * rows) ||
      is_mostly_constant(data->raw.column[variable], data->raw.rows))
    return;
  self->unit[variable] = rows / sums.size;
  find_outliers(data, variable, self->top[variable]);
}

/* A normal residual's variance is pi / 2 times its mean size, squared. */
static bool is_improbable(const weighing *self, int variable, int row) {
  const double rows = self->data->raw.rows,
               size = self->unit[variable] * self->residual[variable][row];
  return size == 0 || size * size > acos(0) * choice_price(rows, rows * self->data->raw.variables);
}

/* The weight falls with the fourth power, so a gross glitch has less say than a mild one. */
static int mark_glitches(const weighing *self, const int *lags, int n_lags, double *weight) {
  const int rows = self->data->raw.rows;
  int count = 0;
  for (int t = 0; t < rows; t++) weight[t] = 1;
  for (int j = 0; j < self->data->raw.variables; j++) {
    const double bar = GLITCH_RATIO * self->top[j][FEWEST_EVENTS - 1].size;
    for (const outlier *next = self->top[j]; next->size > bar && bar > 0; next++)
      for (int k = -1; k < n_lags && is_improbable(self, j, next->row); k++) {
        const int t = next->row + (k < 0 ? 0 : lags[k]);
        if (t >= rows) break;
        count += weight[t] == 1;
        weight[t] = fmin(weight[t], fmax(pow(bar / next->size, 4), COLLINEAR_SHARE));
      }
  }
  return count;
}

/* Each row's sum over the others, whose weights fade with their distance. */
static void sum_around(int rows, const double *values, double reach, double *out) {
  const double fading = 1 - 1 / reach;
  double before = 0, after = 0;
  memset(out, 0, rows * sizeof(double));
  for (int t = 0, back = rows - 1; t < rows; t++, back--) {
    out[t] += before;
    out[back] += after;
    before = fading * before + values[t];
    after = fading * after + values[back];
  }
}

static void own_task(void *context, int variable, int worker) {
  const weighing *self = context;
  const int rows = self->data->raw.rows;
  double *excess = self->scratch[2 * worker], *around = self->scratch[2 * worker + 1];
  if (self->unit[variable] == 0) return;
  for (int t = 0; t < rows; t++) {
    const double size = self->unit[variable] * fabs(self->residual[variable][t]);
    excess[t] = size > 0 && self->count[t] > 0 ? size - 1 : 0;
  }
  sum_around(rows, excess, self->reach, around);
  self->own_cross[variable] = kernels.dot(excess, around, self->data->length);
}

/* Glitches are left out. Returns how many variables have a say. */
static double sum_sizes(const weighing *self, const double *weight) {
  const series *data = self->data;
  const int rows = data->raw.rows;
  double heard = 0, size = 0, count = 0;
  for (int j = 0; j < data->raw.variables; j++) {
    if (self->unit[j] == 0) continue;
    heard++;
    kernels.add_sizes(self->residual[j], self->unit[j], data->length, self->size, self->count);
  }
  for (int t = 0; t < rows; t++) {
    size += self->size[t] *= weight[t] == 1;
    count += self->count[t] *= weight[t] == 1;
  }
  for (int t = 0; size > 0 && t < rows; t++)
    self->size[t] = self->size[t] * count / size - self->count[t];
  return heard;
}

/* The regression of the sizes on their sum around each row. Only what one variable says of the
 * others counts, so that a spread of its own is not laid on them. */
static bool fit_spread(job *work, weighing *self, double heard, double *spread) {
  const series *data = self->data;
  const int length = data->length, rows = data->raw.rows;
  double best = 0, cross = 0, squares = 0;
  for (int reach = SHORTEST_REACH; reach <= LONGEST_REACH; reach *= REACH_STEP) {
    sum_around(rows, self->size, reach, spread);
    const double together = kernels.dot(self->size, spread, length),
                 size = kernels.weighted_dot(spread, spread, self->count, length);
    if (!(together > 0 && together * together > best * size)) continue;
    best = together * together / size;
    cross = together;
    squares = size;
    self->reach = reach;
  }
  /* A weight varies twice as much as a size does. */
  const double least = LEAST_WEIGHT_VARIANCE / 4 * rows * heard;
  if (heard < 2 || !(best > least)) return false;
  job_run(work, "Row weights", data->raw.variables, 30.0 * length * data->raw.variables, own_task,
          self);
  for (int j = 0; j < data->raw.variables; j++) cross -= self->own_cross[j];
  const double slope =
      fmin(cross * heard / (heard - 1) / squares, MOST_SHARED / (2 * self->reach * heard));
  const double explained = slope * slope * squares;
  if (!(slope > 0 && explained > least && beats(choice_price(rows, REACH_STEP), explained)))
    return false;
  sum_around(rows, self->size, self->reach, spread);
  for (int t = 0; t < rows; t++) spread[t] = 1 + slope * spread[t];
  return true;
}

bool weigh_rows(job *work, series *data, double *const *residual, const int *lags, int n_lags) {
  const int variables = data->raw.variables, rows = data->raw.rows;
  weighing self = {data,
                   residual,
                   job_allocate(work, variables, sizeof *self.top),
                   NEW(work, double, variables),
                   series_vector(work, data),
                   series_vector(work, data),
                   series_vectors(work, data, 2 * work->threads),
                   .own_cross = NEW(work, double, variables)};
  job_run(work, "Row weights", variables, 3.0 * data->length * variables, variable_task, &self);
  double *weight = series_vector(work, data), *root = series_vector(work, data), total = 0;
  row_weights found = {weight, root, .n_glitches = mark_glitches(&self, lags, n_lags, weight)};
  found.follows_spread = fit_spread(work, &self, sum_sizes(&self, weight), root);
  if (!found.follows_spread && found.n_glitches == 0) return false;
  found.glitch = NEW(work, int, found.n_glitches);
  for (int t = 0, i = 0; t < rows; t++) {
    if (weight[t] < 1) found.glitch[i++] = t;
    total += weight[t] /= found.follows_spread ? root[t] * root[t] : 1;
  }
  for (int t = 0; t < rows; t++)
    root[t] = sqrt(weight[t] *= found.follows_spread ? rows / total : 1);
  data->rows = found;
  data->revision++;
  if (data->raw.chance) weigh_by_chances(work, data, data->raw.chance);
  return true;
}
