#include "periods.h"

#include <math.h>
#include <string.h>

#include "family.h"
#include "linalg/distributions.h"
#include "linalg/fourier.h"
#include "regression.h"
#include "terms.h"

enum { LONGEST_PERIOD = 168, FEWEST_TURNS = 6 };
/* A period's means must gain this in deviance, beyond Akaike's price. */
static const double PERIOD_PRICE = 20;
/* Slower waves belong to the trend. */
enum { SLOWEST_TURNS = 3 };
/* A peak, which is PEAK_BINS wide on each side, is judged against the noise in its band. */
enum { BAND_BINS = 64, PEAK_BINS = 4 };
/* Times beyond this multiple of the rows wrap around, which bounds the transform's size. */
enum { LONGEST_SPAN = 2 };
/* In standard deviations, so that an outlier shows no cycle. */
static const double LARGEST_RESIDUAL = 4;

typedef struct {
  sample windows;
  regression fit;
  double *residual, *wave, *total;
  split_complex values;
} cycle_worker;

typedef struct {
  const series *data;
  fourier_plan plan;
  int times, longest;
  double **gain; /* per variable and period */
  found_cycles found;
  cycle_worker *workers;
} cycle_search;

/* Leaves a residual whose squares sum to the windows, or returns false if there is none. */
static bool whiten(cycle_worker *own, const series *data, int variable) {
  sample_reset(&own->windows, PERIOD_LAGS);
  own->fit.size = 0;
  regression_add(&own->fit, series_view(data, series_intercept(data)));
  for (int lag = PERIOD_LAGS; lag > 0; lag--)
    regression_add(&own->fit, series_view(data, (node){.column = variable, .lag = lag}));
  regression_require(&own->fit, &own->windows, (node){.column = variable, .lag = 0});
  regression_fit(&own->fit, &own->windows, 0);
  regression_residual(&own->fit, PERIOD_LAGS + 1, PERIOD_LAGS + 1, own->residual);
  const double count = own->windows.count,
               squares = kernels.dot(own->residual, own->residual, data->length);
  if (!(squares > COLLINEAR_SHARE * count)) return false;
  kernels.clamp(own->residual, LARGEST_RESIDUAL * sqrt(squares / count), data->length,
                own->residual);
  const double *parts[] = {own->residual, own->windows.mask};
  const double mean = kernels.dot(parts[0], parts[1], data->length) / count,
               unit = 1 / sqrt(kernels.dot(parts[0], parts[0], data->length) / count - mean * mean);
  kernels.combine((columns){.column = parts, .count = 2}, (const double[]){unit, -unit * mean},
                  NULL, data->length, own->residual);
  return true;
}

/* Leaves the sums of the periodogram up to each bin in `total`. */
static void fill_periodogram(const cycle_search *self, const cycle_worker *own) {
  const table *raw = &self->data->raw;
  const int size = self->plan.size;
  memset(own->values.re, 0, size * sizeof(double));
  memset(own->values.im, 0, size * sizeof(double));
  for (int t = 0; t < raw->rows; t++)
    own->values.re[(long long)raw->time[t] & (size - 1)] += own->residual[t];
  fourier_transform(&self->plan, own->values);
  for (int k = 0; k <= size / 2; k++) {
    const double re = own->values.re[self->plan.place[k]], im = own->values.im[self->plan.place[k]];
    own->total[k + 1] = own->total[k] + re * re + im * im;
  }
}

static double power_at(const cycle_worker *own, int bin) {
  return own->total[bin + 1] - own->total[bin];
}

static double exact_power(const cycle_search *self, const cycle_worker *own, double frequency) {
  double power = 0;
  for (term_kind kind = COSINE; kind <= SINE; kind++) {
    fill_clock_term(&self->data->raw, (term){.kind = kind, .at = frequency}, own->wave);
    power += pow(kernels.dot(own->wave, own->residual, self->data->length), 2);
  }
  return power;
}

/* Parabolas through ever closer triples. */
static double refine_frequency(const cycle_search *self, const cycle_worker *own,
                               double frequency) {
  for (int round = 0; round < 2; round++) {
    const double step = (round == 0 ? 0.25 : 0.03) / self->times,
                 low = exact_power(self, own, frequency - step),
                 high = exact_power(self, own, frequency + step),
                 bend = 2 * exact_power(self, own, frequency) - low - high;
    if (bend > 0) frequency += step * fmax(-2, fmin(2, (high - low) / (2 * bend)));
  }
  return fmin(frequency, 0.5);
}

/* The bar is lower than an equation's, which has the last word. */
static void list_peaks(const cycle_search *self, const cycle_worker *own, double *frequency) {
  const int half = self->plan.size / 2;
  const double bar = log(10.0 * self->times);
  leader peak[MAX_SINUSOIDS] = {{0}};
  for (int k = larger((int)(2.0 * SLOWEST_TURNS * half / self->times), 1); k <= half; k++) {
    const double power = power_at(own, k);
    if (power < bar / 2 * own->windows.count || power < power_at(own, k - 1) ||
        (k < half && power <= power_at(own, k + 1)))
      continue;
    const int low = larger(k - BAND_BINS, 0), high = smaller(k + BAND_BINS, half) + 1,
              begin = larger(k - PEAK_BINS, 0), end = smaller(k + PEAK_BINS, half) + 1;
    const double noise =
        (own->total[high] - own->total[end] + own->total[begin] - own->total[low]) /
        (high - end + begin - low);
    if (power > bar * noise)
      keep_leader(peak, MAX_SINUSOIDS, (leader){.size = power / noise, .index = k});
  }
  for (int i = 0; i < MAX_SINUSOIDS && peak[i].size > 0; i++)
    frequency[i] = refine_frequency(self, own, (double)peak[i].index / self->plan.size);
}

/* The squares between a period's means are a sum of the autocovariances at its multiples. */
static void score_periods(const cycle_search *self, const cycle_worker *own, double *gain) {
  const int size = self->plan.size;
  const double count = own->windows.count;
  for (int k = 0; k < size; k++) {
    own->values.re[k] = power_at(own, smaller(k, size - k)) / size;
    own->values.im[k] = 0;
  }
  fourier_transform(&self->plan, own->values);
  for (int period = 2; period <= self->longest; period++) {
    double sum = own->values.re[0];
    for (int lag = period; lag < self->times; lag += period)
      sum += 2 * own->values.re[self->plan.place[lag]];
    const double share = fmin(sum * period / (count * count), 1 - COLLINEAR_SHARE);
    gain[period] = fmax(-count * log1p(-share) - 2 * (period - 1) - PERIOD_PRICE -
                            2 * log(self->data->raw.variables),
                        0);
  }
}

static void cycle_task(void *context, int variable, int worker) {
  const cycle_search *self = context;
  cycle_worker *own = &self->workers[worker];
  const table *raw = &self->data->raw;
  if (is_nominal(raw, variable) || is_mostly_constant(raw->column[variable], raw->rows) ||
      !whiten(own, self->data, variable))
    return;
  fill_periodogram(self, own);
  list_peaks(self, own, self->found.frequency[variable]);
  if (self->longest > 1) score_periods(self, own, self->gain[variable]);
}

found_cycles find_cycles(job *work, const series *data, bool seeks_period) {
  const int variables = data->raw.variables;
  cycle_search self = {.data = data,
                       .times = (int)fmin(data->span + 1, (double)LONGEST_SPAN * data->raw.rows),
                       .found.frequency =
                           job_allocate(work, variables, sizeof *self.found.frequency),
                       .workers = NEW(work, cycle_worker, work->threads)};
  if (self.times < 4 * FEWEST_TURNS) return self.found;
  self.plan = fourier_new(work, 2 * self.times);
  self.longest = seeks_period ? smaller(self.times / FEWEST_TURNS, LONGEST_PERIOD) : 0;
  self.gain = vectors_new(work, 0, self.longest + 1, variables);
  for (int i = 0; i < work->threads; i++) {
    double **long_vector = vectors_new(work, 0, self.plan.size + 1, 3);
    self.workers[i] = (cycle_worker){.windows = sample_new(work, data),
                                     .fit = regression_new(work, PERIOD_LAGS + 2),
                                     .residual = series_vector(work, data),
                                     .wave = series_vector(work, data),
                                     .total = long_vector[0],
                                     .values = {.re = long_vector[1], .im = long_vector[2]}};
  }
  job_run(work, "Cycles", variables, 60.0 * variables * self.plan.size, cycle_task, &self);
  leader best = {0};
  for (int period = 2; period <= self.longest; period++) {
    double gain = 0;
    for (int j = 0; j < variables; j++) gain += self.gain[j][period];
    keep_leader(&best, 1, (leader){.size = gain, .index = period});
  }
  self.found.period = best.index;
  return self.found;
}
