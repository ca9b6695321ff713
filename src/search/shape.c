#include "shape.h"

#include "linalg/distributions.h"
#include "linalg/ranks.h"

/* In standard deviations, so that ties cannot make the entropy infinite. */
static const double LEAST_SPACING = 1e-3;

double approximate_shape_gain(const double *residual, int length, double rows) {
  const shape_sums sums = kernels.shape(residual, length);
  const double half_turn = FULL_TURN / 2;
  if (!(sums.square > 1e3 * COLLINEAR_SHARE * rows)) return 0;
  const double even = sums.size / sqrt(rows * sums.square) - sqrt(2 / half_turn),
               odd = sums.signed_square / sums.square;
  return rows * (even * even / (1 - 3 / half_turn) + odd * odd / (3 - 8 / half_turn));
}

/* Where a row's two shocks share their scale, only the radius is not normal. Its mean takes the
 * place of the mean size in the approximation above. */
static double radial_gain(const double *one, const double *other, const double *mask, int length,
                          const double size[2], double correlation) {
  const double rows = kernels.dot(mask, mask, length), left = 1 - correlation * correlation;
  double radius = 0;
  for (int t = 0; t < length && left > COLLINEAR_SHARE; t++) {
    const double x = one[t] / size[0], y = other[t] / size[1];
    radius += sqrt(fmax(x * x - 2 * correlation * x * y + y * y, 0) / (left * rows));
  }
  const double shortfall = sqrt(FULL_TURN / 4) - radius;
  return radius > 0 && shortfall > 0 ? rows * shortfall * shortfall / (2 - 5 * FULL_TURN / 16) : 0;
}

double shared_shape_gain(const double *one, const double *other, const double *mask, int length,
                         double *scratch) {
  const double size[] = {sqrt(kernels.dot(one, one, length)),
                         sqrt(kernels.dot(other, other, length))};
  if (!(size[0] * size[1] > 0)) return 0;
  /* The inverse square root of their correlation matrix, up to a factor. */
  const double correlation = kernels.dot(one, other, length) / (size[0] * size[1]);
  const double mixing = correlation / (1 + sqrt(fmax(1 - correlation * correlation, 0))),
               rows = kernels.dot(mask, mask, length);
  double gain = 0;
  for (int first = 0; first < 2; first++) {
    const double weights[] = {(first ? 1 : -mixing) * sqrt(rows) / size[0],
                              (first ? -mixing : 1) * sqrt(rows) / size[1]};
    kernels.combine((columns){(const double *[]){one, other}, 2}, weights, NULL, length, scratch);
    gain += approximate_shape_gain(scratch, length, rows);
  }
  return fmax(gain, radial_gain(one, other, mask, length, size, correlation));
}

shape_worker shape_worker_new(const problem *task) {
  return (shape_worker){sample_new(task->work, task->data),
                        regression_new(task->work, task->max_controls + task->max_members + 1),
                        series_vector(task->work, task->data),
                        series_vector(task->work, task->data)};
}

/* The entropy comes from spacings (Ebrahimi, Pflughoeft and Soofi 1994). */
static double whole_shape_gain(const shape_worker *self, const double *residual) {
  const int rows = self->windows.count;
  if (!(approximate_shape_gain(residual, self->windows.data->length, rows) > CLEAR_SHAPE)) return 0;
  double *sorted = self->sorted, entropy = 0;
  const int count = smaller(sample_gather(&self->windows, residual, sorted), SHAPE_ROWS),
            reach = (int)sqrt(count);
  sort_values(sorted, count);
  const double spread = sqrt(dot_product(sorted, sorted, count) / count);
  for (int i = 0; i < count; i++) {
    const int low = larger(i - reach, 0), high = smaller(i + reach, count - 1);
    const double spacing = fmax((sorted[high] - sorted[low]) / spread, LEAST_SPACING);
    entropy += log(spacing * count / (high - low)) / count;
  }
  return rows * fmax(1 + log(FULL_TURN) - 2 * entropy, 0);
}

double curved_shape_gain(shape_worker *self, const problem *task, const boundary *set) {
  const series *data = task->data;
  const condition *given = &set->given;
  if (has_few_values(data->raw.column[given->target.column], data->raw.rows, MAX_SYMBOLS)) return 0;
  condition_windows(given, task, &self->windows);
  const double curved = whole_shape_gain(self, set->test->residual(set->worker));
  if (curved == 0) return 0;
  regression *line = &self->line;
  line->size = 0;
  for (int i = 0; i < given->n_controls; i++) regression_add(line, given->controls[i].view);
  for (int i = 0; i < given->n_members; i++)
    regression_add(line, series_view(data, task->nodes[given->members[i]]));
  const int predictors = line->size, rows = self->windows.count;
  regression_add(line, series_view(data, given->target));
  regression_fit(line, &self->windows, 0);
  regression_residual(line, predictors, predictors, self->residual);
  standardise_rows(data, self->residual);
  const double variance =
      kernels.dot(self->residual, self->residual, data->length) / larger(rows - predictors, 1);
  const double misfit = rows * (log(variance + COLLINEAR_SHARE) - set->test->deviance(set->worker));
  return fmax(curved, whole_shape_gain(self, self->residual) - misfit);
}
