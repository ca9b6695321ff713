#include "baselines.h"

#include <math.h>
#include <string.h>

#include "cycles.h"

/* With fewer windows per trial, the first has to serve as it is. */
enum { WINDOWS_TO_SPARE_ONE = 3 };

static const double CLEAR_SCORE = 3.5;

bool shows_short_baselines(const series *data, const memory *own_past) {
  const int variables = data->raw.variables;
  double sum = 0, largest = 0;
  for (int j = 0; j < variables; j++) {
    if (!isfinite(own_past[j].baseline_score)) continue;
    sum += own_past[j].baseline_score;
    largest = fmax(largest, own_past[j].baseline_score);
  }
  const bool is_clear = sum > (CLEAR_SCORE - 1) * sqrt(variables) ||
                        largest * largest > CLEAR_SCORE * CLEAR_SCORE + 2 * log(variables);
  return is_clear && 4.0 * data->trials * data->trials > data->raw.rows;
}

static bool can_spare_first(const series *data) {
  return data->raw.rows >= (double)(WINDOWS_TO_SPARE_ONE + data->tau) * data->trials;
}

void remove_baselines(job *work, series *data) {
  data->has_short_baselines = true;
  if (!can_spare_first(data)) return;
  int *trial = NEW(work, int, data->raw.rows);
  for (int t = 0, count = 0; t < data->raw.rows; t++) trial[t] = count += data->raw.time[t] == 0;
  remove_cycles(work, data, &(cycle){trial, data->trials, .removed = true}, 1);
}

baseline_scratch baseline_scratch_new(job *work, const series *data, int capacity) {
  if (!data->has_short_baselines) return (baseline_scratch){0};
  baseline_scratch self = {series_vector(work, data), series_vector(work, data),
                           NEW(work, double *, capacity + 1), NEW(work, double *, capacity + 1),
                           NEW(work, double, (size_t)(capacity + 1) * (capacity + 3))};
  /* Pages that no conditioning set reaches are never touched. */
  double *space = NEW(work, double, (size_t)2 * (capacity + 1) * data->length);
  for (size_t i = 0; i <= (size_t)capacity; i++) {
    self.earlier[i] = space + 2 * i * data->length;
    self.later[i] = self.earlier[i] + data->length;
  }
  return self;
}

static void less_earlier(const sample *windows, const double *values, double *out) {
  const table *raw = &windows->data->raw;
  const bool keeps_first = !can_spare_first(windows->data);
  double sum = 0, count = 0;
  for (int t = 0; t < raw->rows; t++) {
    if (raw->time[t] == 0) sum = count = 0;
    const double value = values[t];
    out[t] = 0;
    if (windows->weight[t] == 0) continue;
    out[t] = count > 0 ? (value - sum / count) * sqrt(count / (count + 1)) : keeps_first * value;
    sum += value;
    count++;
  }
}

static void less_later(const sample *windows, const double *values, double *out) {
  const table *raw = &windows->data->raw;
  double sum = 0, count = 0;
  for (int t = raw->rows - 1; t >= 0; t--) {
    const double value = values[t];
    out[t] = 0;
    if (windows->weight[t] > 0) {
      if (count > 0) out[t] = (value - sum / count) * sqrt(count / (count + 1));
      sum += value;
      count++;
    }
    if (raw->time[t] == 0) sum = count = 0;
  }
}

/* Eliminates each condition's instrument against its regressor. The last row and column then give
 * the coefficients that the source and the target lose. */
static void solve_both(double *system, int conditions, double least, double *for_source,
                       double *for_target) {
  const size_t size = conditions + 1;
  for (size_t k = 0; k < size - 1; k++) {
    const double pivot = system[k * size + k], inverse = fabs(pivot) > least ? 1 / pivot : 0;
    system[k * size + k] = inverse;
    for (size_t i = k + 1; i < size; i++)
      for (size_t j = k + 1; j < size; j++)
        system[i * size + j] -= system[i * size + k] * inverse * system[k * size + j];
  }
  for_source[conditions] = for_target[conditions] = 1;
  for (int k = conditions - 1; k >= 0; k--) {
    for_source[k] = for_target[k] = 0;
    for (size_t j = k + 1; j < size; j++) {
      for_source[k] -= for_source[j] * system[j * size + k] * system[k * size + k];
      for_target[k] -= for_target[j] * system[k * size + j] * system[k * size + k];
    }
  }
}

void instrument_pair(const baseline_scratch *self, const regression *fit, int conditions,
                     const double *target, const double *source) {
  const sample *windows = fit->windows;
  const size_t size = conditions + 1;
  for (size_t i = 0; i < size; i++)
    less_earlier(windows, i + 1 < size ? fit->column[i] : source, self->earlier[i]);
  for (size_t j = 0; j < size; j++)
    less_later(windows, j + 1 < size ? fit->column[j] : target, self->later[j]);
  const columns earlier = {(const double *const *)self->earlier, (int)size},
                later = {(const double *const *)self->later, (int)size};
  double *for_source = self->system + size * size, *for_target = for_source + size;
  memset(self->system, 0, size * size * sizeof(double));
  kernels.cross_products(&(product){
      .a = earlier, .b = later, .end = windows->data->length, .out = self->system, .stride = size});
  solve_both(self->system, conditions, 1e-9 * windows->count, for_source, for_target);
  kernels.combine(earlier, for_source, NULL, windows->data->length, self->source);
  kernels.combine(later, for_target, NULL, windows->data->length, self->target);
}
