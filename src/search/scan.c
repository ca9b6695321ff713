#include "scan.h"

#include <string.h>

#include "design/criterion.h"

/* A peak, which is PEAK_BINS frequencies wide, is judged against the noise in its band. */
enum { BAND = 32, PEAK_BINS = 3 };
/* Times beyond this multiple of the rows wrap around, which bounds the transform's size. */
enum { LONGEST_SPAN = 4 };
/* A step is first tried at a few cuts: on a grid, and at the largest residuals, where a jump leaves
 * a spike. */
enum { GRID_CUTS = 32, SPIKE_CUTS = 4, MAX_CUTS = GRID_CUTS + SPIKE_CUTS + 1 };
enum { RESIDUAL_SUM, WINDOW_SUM, BASIS_SUMS };

scanner scanner_new(job *work, const fourier_plan *plan, int capacity) {
  const int size = plan ? plan->size : 0;
  const size_t stride = padded(capacity + BASIS_SUMS);
  const int offset = 520; /* keeps the two parts out of one cache set */
  return (scanner){plan,
                   {NEW(work, double, size), NEW(work, double, size + offset) + offset},
                   NEW(work, double, (MAX_CUTS + 3) * stride),
                   stride};
}

fourier_plan plan_for_times(job *work, const series *data) {
  return fourier_new(work, (int)fmin(data->span + 1, (double)LONGEST_SPAN * data->raw.rows));
}

/* The target's last value, standardised over the windows, or NULL. It soaks up much of a slow
 * cycle, so the residual alone would understate the gain. */
static const double *nearest_own_lag(const linear_model *model, double *centre, double *scale) {
  const partial *products = &model->products;
  for (int j = 0; j < products->size; j++) {
    const int tracked = products->tracked[j];
    if (tracked == UNTRACKED || model->at[j].column != model->tracker.last.target.column) continue;
    *centre = model->row[0][tracked] / model->windows.count;
    const double squares = model->square[tracked] - *centre * model->row[0][tracked];
    *scale = squares > 0 ? 1 / sqrt(squares) : 0;
    return model->view[j];
  }
  *centre = *scale = 0;
  return model->view[0];
}

/* One complex transform serves two real series: the residual, and the last value. */
static void transform_pair(scanner *self, linear_model *model) {
  const table *raw = &model->task->data->raw;
  const double *residual = linear_residual(model), *weight = model->windows.mask;
  const double unit = 1 / sqrt(model->products.squares);
  const long long last = self->plan->size - 1;
  double centre, scale;
  const double *own = nearest_own_lag(model, &centre, &scale);
  memset(self->spectrum.re, 0, self->plan->size * sizeof(double));
  memset(self->spectrum.im, 0, self->plan->size * sizeof(double));
  for (int t = 0; t < raw->rows; t++) {
    const long long place = (long long)raw->time[t] & last;
    self->spectrum.re[place] += unit * residual[t];
    self->spectrum.im[place] += weight[t] * scale * (own[t] - centre);
  }
  fourier_transform(self->plan, self->spectrum);
}

typedef struct {
  double residual[2], own[2];
} spectral_pair;

static inline spectral_pair spectral_bin(const scanner *self, int k) {
  const int up = self->plan->place[k], down = self->plan->place[self->plan->size - k];
  const double *re = self->spectrum.re, *im = self->spectrum.im;
  return (spectral_pair){{re[up] + re[down], im[up] - im[down]},
                         {im[up] + im[down], re[down] - re[up]}};
}

static inline double power_of(const double value[2]) {
  return value[0] * value[0] + value[1] * value[1];
}

/* Both are twice the transforms of unit vectors. */
static inline double approximate_gain(spectral_pair at, double windows) {
  const double aligned = at.residual[0] * at.own[0] + at.residual[1] * at.own[1];
  const double left = 2 * windows - power_of(at.own), least = 0.02 * windows;
  return 0.5 * (power_of(at.residual) + aligned * aligned / (left > least ? left : least));
}

/* The difference of two neighbours stands in for the frequency between them. */
static inline spectral_pair between(spectral_pair low, spectral_pair high) {
  const double scale = sqrt(0.5);
  for (int i = 0; i < 2; i++) {
    low.residual[i] = scale * (low.residual[i] - high.residual[i]);
    low.own[i] = scale * (low.own[i] - high.own[i]);
  }
  return low;
}

/* Noise has the mean power 2. A band's own noise leaves its peak out. */
static double band_noise(const double *power, int count, int peak) {
  double sum = 0, used = 0;
  for (int k = 0; k < count; k++) {
    const bool is_clear = k < peak - PEAK_BINS / 2 || k > peak + PEAK_BINS / 2;
    sum += is_clear * power[k];
    used += is_clear;
  }
  return used > 0 ? fmax(1, sum / used / 2) : 1;
}

spectral_peak scan_frequencies(scanner *self, linear_model *model) {
  transform_pair(self, model);
  const int size = self->plan->size;
  const double windows = model->windows.count;
  spectral_peak best = {0, 0};
  spectral_pair low = spectral_bin(self, 1);
  for (int first = 2; first <= size / 2; first += BAND) {
    const int count = smaller(BAND, size / 2 + 1 - first);
    double power[BAND], top = 0;
    int halves = 0;
    for (int k = 0; k < count; k++) {
      const spectral_pair high = spectral_bin(self, first + k);
      const double gain[] = {approximate_gain(between(low, high), windows),
                             approximate_gain(high, windows)};
      for (int i = 0; i < 2; i++) {
        halves = gain[i] > top ? 2 * k + i - 1 : halves;
        top = gain[i] > top ? gain[i] : top;
      }
      power[k] = 0.5 * power_of(high.residual);
      low = high;
    }
    if (top <= best.gain) continue;
    const double gain = top / band_noise(power, count, halves / 2);
    if (gain > best.gain) best = (spectral_peak){(first + 0.5 * halves) / size, gain};
  }
  return best;
}

static double *cut_sums(const scanner *self, int cut) { return self->sums + cut * self->stride; }

/* Adds rows [begin, end) to the sums, with the basis columns' as orthonormal coordinates. */
static void add_rows(linear_model *model, int begin, int end, const double *before, double *sums) {
  const double *weight = model->windows.mask + begin;
  const int size = model->products.size;
  sums[RESIDUAL_SUM] = dot_product(linear_residual(model) + begin, weight, end - begin);
  sums[WINDOW_SUM] = sums[BASIS_SUMS] = dot_product(weight, weight, end - begin);
  for (int j = 1; j < size; j++)
    sums[BASIS_SUMS + j] = dot_product(model->view[j] + begin, weight, end - begin);
  cholesky_solve(model->products.onto.factor, size, sums + BASIS_SUMS);
  for (int j = 0; j < BASIS_SUMS + size; j++) sums[j] += before[j];
}

static double shift_gain(const linear_model *model, const double *begin, const double *end) {
  const double inside = end[WINDOW_SUM] - begin[WINDOW_SUM];
  if (inside < FEWEST_EVENTS || inside > model->windows.count - FEWEST_EVENTS) return 0;
  double left = inside;
  for (int j = BASIS_SUMS; j < BASIS_SUMS + model->products.size; j++)
    left -= (end[j] - begin[j]) * (end[j] - begin[j]);
  const double sum = end[RESIDUAL_SUM] - begin[RESIDUAL_SUM];
  return left > 1e-6 * inside ? sum * sum / left * model->products.df / model->products.squares : 0;
}

static int list_cuts(linear_model *model, int *cut) {
  const int rows = model->task->data->raw.rows, spacing = padded(rows / GRID_CUTS + 1);
  const double *residual = linear_residual(model);
  double size[SPIKE_CUTS] = {0};
  memset(cut, 0, SPIKE_CUTS * sizeof(int));
  for (int t = 0; t < rows; t++) {
    if (!(fabs(residual[t]) > size[SPIKE_CUTS - 1])) continue;
    int place = SPIKE_CUTS - 1;
    for (; place > 0 && size[place - 1] < fabs(residual[t]); place--) {
      size[place] = size[place - 1];
      cut[place] = cut[place - 1];
    }
    size[place] = fabs(residual[t]);
    cut[place] = t;
  }
  int count = SPIKE_CUTS;
  for (int row = 0; row < rows; row += spacing) cut[count++] = row;
  cut[count++] = rows;
  for (int i = 1; i < count; i++)
    for (int j = i; j > 0 && cut[j - 1] > cut[j]; j--) {
      const int held = cut[j];
      cut[j] = cut[j - 1];
      cut[j - 1] = held;
    }
  return count;
}

/* Tries every row between a cut's neighbours, while the other end stays. */
static void place_cut(scanner *self, linear_model *model, const int *cut, int which, bool is_end,
                      level_shift *shift) {
  double *other = cut_sums(self, MAX_CUTS), *trial = cut_sums(self, MAX_CUTS + 1),
         *next = cut_sums(self, MAX_CUTS + 2);
  const int fixed = is_end ? shift->begin : shift->end;
  int below = 0;
  while (cut[below] < model->task->data->raw.rows && cut[below + 1] <= fixed) below++;
  add_rows(model, cut[below], fixed, cut_sums(self, below), other);
  const int first = larger(which - 1, 0);
  memcpy(trial, cut_sums(self, first), self->stride * sizeof(double));
  for (int row = cut[first] + 1; row < cut[which + 1]; row++) {
    add_rows(model, row - 1, row, trial, next);
    memcpy(trial, next, (BASIS_SUMS + model->products.size) * sizeof(double));
    const double gain = is_end ? shift_gain(model, other, trial) : shift_gain(model, trial, other);
    if (gain <= shift->gain) continue;
    shift->gain = gain;
    *(is_end ? &shift->end : &shift->begin) = row;
  }
}

void scan_steps(scanner *self, linear_model *model, double least, level_shift best[2]) {
  int cut[MAX_CUTS], ends[2][2] = {{0}};
  const int count = list_cuts(model, cut);
  for (int i = 1; i < count; i++)
    add_rows(model, cut[i - 1], cut[i], cut_sums(self, i - 1), cut_sums(self, i));
  best[0] = best[1] = (level_shift){0, 0, 0};
  for (int i = 0; i < count - 1; i++)
    for (int j = i + 1; cut_sums(self, i)[WINDOW_SUM] > 0 && j < count; j++) {
      const int is_pair = j < count - 1;
      const double gain = shift_gain(model, cut_sums(self, i), cut_sums(self, j));
      if (gain <= best[is_pair].gain) continue;
      best[is_pair] = (level_shift){cut[i], cut[j], gain};
      ends[is_pair][0] = i;
      ends[is_pair][1] = j;
    }
  for (int is_pair = 0; is_pair < 2; is_pair++)
    for (int is_end = 0; is_end <= is_pair && best[is_pair].gain > least / 2; is_end++)
      place_cut(self, model, cut, ends[is_pair][is_end], is_end, &best[is_pair]);
}
