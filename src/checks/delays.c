#include "delays.h"

#include <math.h>
#include <string.h>

#include "linalg/fourier.h"

/* Loops of a fixed length are the ones that compilers vectorise by default. */
enum { RUN = 16 };

/* Two outliers that meet would make a peak at any lag. */
static const double LARGEST_VALUE = 4;

typedef struct {
  split_complex values;
  float *sums;
} delay_worker;

typedef struct {
  const delay_request *request;
  fourier_plan plan;
  int blocks;
  float *spectra; /* per series and block: real parts, then imaginary, below half the size */
  delay_worker *workers;
  delay_peak *peak;
} delay_work;

static float *spectrum_of(const delay_work *self, int series, int block) {
  return self->spectra + ((size_t)series * self->blocks + block) * self->plan.size;
}

static void spectrum_task(void *context, int series, int worker) {
  const delay_work *self = context;
  const split_complex values = self->workers[worker].values;
  const int size = self->plan.size, half = size / 2;
  for (int block = 0; block < self->blocks; block++) {
    const int count = smaller(size, self->request->rows - block * size);
    memset(values.re, 0, size * sizeof(double));
    memset(values.im, 0, size * sizeof(double));
    memcpy(values.re, self->request->series.column[series] + (size_t)block * size,
           count * sizeof(double));
    kernels.clamp(values.re, LARGEST_VALUE, size, values.re);
    fourier_transform(&self->plan, values);
    float *out = spectrum_of(self, series, block);
    /* Frequency 0 holds the mean, and stays out. */
    for (int k = 1; k < half; k++) {
      out[k] = (float)values.re[self->plan.place[k]];
      out[half + k] = (float)values.im[self->plan.place[k]];
    }
  }
}

static void add_cross_spectrum(const float *restrict a, const float *restrict b, int half,
                               float *restrict re, float *restrict im) {
  for (int begin = 0; begin < half; begin += RUN, a += RUN, b += RUN, re += RUN, im += RUN)
    for (int k = 0; k < RUN; k++) {
      re[k] += a[k] * b[k] + a[half + k] * b[half + k];
      im[k] += a[k] * b[half + k] - a[half + k] * b[k];
    }
}

/* Negative lags lie at the end of the circle. */
static delay_peak find_peak(const delay_work *self, const double *sums, int direction) {
  const int size = self->plan.size;
  double largest = 0;
  int best = 0;
  for (int lag = 1; lag <= self->request->reach; lag++) {
    const double sum = fabs(sums[self->plan.place[direction > 0 ? lag : size - lag]]);
    if (sum <= largest || !self->request->is_included[lag]) continue;
    largest = sum;
    best = lag;
  }
  return (delay_peak){.lag = best, .correlation = (float)(largest / size / self->request->rows)};
}

/* A target meets itself and the later series. One transform serves two of them, both ways. */
static void target_task(void *context, int target, int worker) {
  const delay_work *self = context;
  const split_complex values = self->workers[worker].values;
  const int size = self->plan.size, half = size / 2, count = self->request->series.count;
  float *sums = self->workers[worker].sums;
  for (int first = target; first < count; first += 2) {
    const int width = smaller(2, count - first);
    memset(sums, 0, (size_t)2 * size * sizeof(float));
    for (int block = 0; block < self->blocks; block++)
      for (int i = 0; i < width; i++)
        add_cross_spectrum(spectrum_of(self, target, block), spectrum_of(self, first + i, block),
                           half, sums + (size_t)i * size, sums + (size_t)i * size + half);
    values.re[0] = values.im[0] = values.re[half] = values.im[half] = 0;
    for (int k = 1; k < half; k++) {
      values.re[k] = sums[k] - sums[size + half + k];
      values.im[k] = sums[size + k] + sums[half + k];
      values.re[size - k] = sums[k] + sums[size + half + k];
      values.im[size - k] = sums[size + k] - sums[half + k];
    }
    fourier_transform(&self->plan, values);
    for (int source = first; source < first + width; source++) {
      const double *lagged = source == first ? values.re : values.im;
      self->peak[(size_t)target * count + source] = find_peak(self, lagged, 1);
      if (source < self->request->targets)
        self->peak[(size_t)source * count + target] = find_peak(self, lagged, -1);
    }
  }
}

const delay_peak *screen_delays(job *work, const delay_request *request) {
  const int count = request->series.count;
  /* A lag loses the products that straddle two blocks: a quarter at most. */
  const int least = larger(smaller(4 * request->reach, request->rows), 2 * request->reach);
  delay_work self = {.request = request,
                     .plan = fourier_new(work, larger(least, 2 * RUN)),
                     .workers = NEW(work, delay_worker, work->threads),
                     .peak = NEW(work, delay_peak, (size_t)request->targets * count)};
  const size_t size = self.plan.size;
  self.blocks = (request->rows - 1) / self.plan.size + 1;
  self.spectra = NEW(work, float, size *self.blocks *count);
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (delay_worker){.values = {.re = NEW(work, double, size), .im = NEW(work, double, size)},
                       .sums = NEW(work, float, 2 * size)};
  const double cells = (double)request->rows * count;
  job_run(work, "Spectra", count, 30 * cells, spectrum_task, &self);
  job_run(work, "Long delays", request->targets, 5 * cells * request->targets, target_task, &self);
  return self.peak;
}
