/* Influence by frequency, from the whitening filter. docs/answers.md derives the Granger measure.
 */
#include <string.h>

#include "linalg/fourier.h"
#include "whitening.h"

/* The information filter stops at this relative change, or after so many steps. */
enum { MOST_FILTER_STEPS = 2000 };
static const double SETTLED = 1e-9;
/* On a small matrix, a step of the filter or of an inversion costs less than a poll. */
enum { STEPS_PER_POLL = 16 };

typedef struct {
  double *by_lag; /* a row of targets per lag */
  const double **views;
  split_complex sum, *matrix;
  double *gained, *information, *next, *recursion, *covariance, *cross, *ratio; /* for GRANGER */
  triangle root;
  int *pivot;
} spectrum_worker;

typedef struct {
  const spectrum_request *request;
  whitening *filter;
  int variables;
  double windows;
  bool is_invertible;
  split_complex *waves; /* per frequency, by lag */
  spectrum_worker *workers;
  double *out;
} spectrum;

static double *cells_of(const spectrum *self, int source, int band) {
  return self->out + ((size_t)source * self->request->bands + band) * self->variables;
}

static double band_weight(const spectrum *self, int band) {
  return 1.0 / (self->request->first[band + 1] - self->request->first[band]);
}

static double squared_at(split_complex values, int at) {
  return values.re[at] * values.re[at] + values.im[at] * values.im[at];
}

/* Each target's polynomial at a frequency. */
static void transform(const spectrum *self, const spectrum_worker *own, const double *by_lag,
                      int lags, int frequency, split_complex out) {
  const int width = self->filter->width;
  for (int l = 0; l <= lags; l++) own->views[l] = by_lag + (size_t)l * width;
  const columns rows = {.column = own->views, .count = lags + 1};
  kernels.combine(rows, self->waves[frequency].re, NULL, width, out.re);
  kernels.combine(rows, self->waves[frequency].im, NULL, width, out.im);
}

static void coherence_task(void *context, int source, int worker) {
  const spectrum *self = context;
  const spectrum_worker *own = &self->workers[worker];
  const whitening *filter = self->filter;
  for (int band = 0; band < self->request->bands; band++)
    for (int f = self->request->first[band]; f < self->request->first[band + 1]; f++) {
      transform(self, own, filter_weights(filter, source, 0), filter->lags[source], f, own->sum);
      const double scale =
          band_weight(self, band) / (kernels.dot(own->sum.re, own->sum.re, filter->width) +
                                     kernels.dot(own->sum.im, own->sum.im, filter->width));
      double *out = cells_of(self, source, band);
      for (int j = 0; j < self->variables; j++) out[j] += scale * squared_at(own->sum, j);
    }
}

/* row += (re + i im) other */
static void add_multiple(split_complex row, double re, double im, split_complex other, int width) {
  kernels.combine((columns){.column = (const double *[]){row.re, other.re, other.im}, .count = 3},
                  (const double[]){1, re, -im}, NULL, width, row.re);
  kernels.combine((columns){.column = (const double *[]){row.im, other.im, other.re}, .count = 3},
                  (const double[]){1, re, im}, NULL, width, row.im);
}

static void swap_values(double *values, int one, int other) {
  const double kept = values[one];
  values[one] = values[other];
  values[other] = kept;
}

/* Gauss-Jordan elimination in place, with partial pivoting. */
static void invert(job *work, split_complex *row, int size, int width, int *pivot) {
  for (int k = 0; k < size; k++) {
    if (k % STEPS_PER_POLL == STEPS_PER_POLL - 1 && job_stopped(work)) return;
    pivot[k] = k;
    for (int i = k + 1; i < size; i++)
      if (squared_at(row[i], k) > squared_at(row[pivot[k]], k)) pivot[k] = i;
    const split_complex lead = row[pivot[k]];
    row[pivot[k]] = row[k];
    row[k] = lead;
    const double re = lead.re[k] / squared_at(lead, k), im = -lead.im[k] / squared_at(lead, k);
    lead.re[k] = 1;
    lead.im[k] = 0;
    for (int j = 0; j < size; j++) {
      const double real = lead.re[j] * re - lead.im[j] * im;
      lead.im[j] = lead.re[j] * im + lead.im[j] * re;
      lead.re[j] = real;
    }
    for (int i = 0; i < size; i++) {
      if (i == k) continue;
      const double times_re = -row[i].re[k], times_im = -row[i].im[k];
      row[i].re[k] = row[i].im[k] = 0;
      add_multiple(row[i], times_re, times_im, lead, width);
    }
  }
  for (int k = size - 1; k >= 0; k--)
    for (int i = 0; pivot[k] != k && i < size; i++) {
      swap_values(row[i].re, k, pivot[k]);
      swap_values(row[i].im, k, pivot[k]);
    }
}

static void transfer_task(void *context, int band, int worker) {
  const spectrum *self = context;
  const spectrum_worker *own = &self->workers[worker];
  const whitening *filter = self->filter;
  for (int f = self->request->first[band];
       f < self->request->first[band + 1] && !job_stopped(filter->work); f++) {
    for (int i = 0; i < self->variables; i++)
      transform(self, own, filter_weights(filter, i, 0), filter->lags[i], f, own->matrix[i]);
    invert(filter->work, own->matrix, self->variables, filter->width, own->pivot);
    double *total = memset(own->ratio, 0, self->variables * sizeof(double));
    for (int i = 0; i < self->variables; i++)
      for (int j = 0; j < self->variables; j++) total[j] += squared_at(own->matrix[i], j);
    for (int j = 0; j < self->variables; j++) total[j] = band_weight(self, band) / total[j];
    for (int i = 0; i < self->variables; i++)
      for (int j = 0; j < self->variables; j++)
        cells_of(self, i, band)[j] += total[j] * squared_at(own->matrix[i], j);
  }
}

/* What one step's equations tell about the source's values at lags 0 to `lags`. */
static void fill_gained(const spectrum *self, const spectrum_worker *own, int source, int lags) {
  const whitening *filter = self->filter;
  const size_t width = filter->width, size = lags + 1;
  memcpy(own->by_lag, filter_weights(filter, source, 0), size * width * sizeof(double));
  for (size_t l = 0; l < size; l++) {
    cholesky_solve(filter->root, self->variables, own->by_lag + l * width);
    for (size_t k = 0; k <= l; k++)
      own->gained[l * size + k] =
          kernels.dot(own->by_lag + l * width, own->by_lag + k * width, filter->width);
  }
}

/* The information filter for a source that is not recorded, in its steady state. It leaves the root
 * of the precision of its last values, and the `recursion` that gives an older value's error from
 * the later ones. Matrices are lower triangles, by lag. */
static void settle_filter(job *work, const spectrum_worker *own, int lags) {
  const size_t size = lags + 1;
  double *information = memset(own->information, 0, size * size * sizeof(double)),
         *next = memset(own->next, 0, size * size * sizeof(double));
  for (size_t l = 1; l < size; l++) information[l * size + l] = own->gained[0];
  bool is_settled = false;
  for (int step = 0; step < MOST_FILTER_STEPS && !is_settled; step++) {
    if (step % STEPS_PER_POLL == STEPS_PER_POLL - 1 && job_stopped(work)) break;
    double *oldest = own->cross;
    for (size_t k = 0; k < size; k++)
      oldest[k] = information[lags * size + k] + own->gained[lags * size + k];
    is_settled = true;
    for (size_t l = 0; l < size - 1; l++) {
      const double slope = own->recursion[lags - l] = oldest[l] / oldest[lags];
      for (size_t k = 0; k <= l; k++)
        next[(l + 1) * size + k + 1] =
            information[l * size + k] + own->gained[l * size + k] - slope * oldest[k];
      const size_t diagonal = (l + 1) * (size + 1);
      is_settled &= fabs(next[diagonal] - information[diagonal]) <= SETTLED * next[diagonal];
    }
    double *const done = next;
    next = information;
    information = done;
  }
  own->recursion[0] = 1;
  cholesky_of_covariance(information + size + 1, size, lags, own->root);
}

/* The target's forecast errors with and without the source have a cross-spectrum that is a
 * polynomial over the recursion. Stores the first, and the ratio of their variances. */
static void fill_cross_spectrum(const spectrum *self, const spectrum_worker *own, int source,
                                int target, int lags) {
  double *weight = own->next, *covariance = own->covariance, *cross = own->cross;
  for (int l = 0; l < lags; l++)
    covariance[l] = weight[l] = filter_weights(self->filter, source, l + 1)[target];
  cholesky_solve(own->root, lags, covariance);
  own->ratio[target] = 1 + dot_product(covariance, covariance, lags);
  cholesky_coefficients(own->root, lags, covariance);
  for (int l = lags; l < 2 * lags; l++) {
    covariance[l] = 0;
    for (int d = 1; d <= lags; d++) covariance[l] -= own->recursion[d] * covariance[l - d];
  }
  for (int h = 0; h <= lags; h++) {
    cross[h] = h == 0 ? 1 : -dot_product(weight, covariance + h, lags);
    double sum = 0;
    for (int d = 0; d <= h; d++) sum += own->recursion[d] * cross[h - d];
    own->by_lag[(size_t)h * self->filter->width + target] = sum;
  }
}

static void granger_task(void *context, int source, int worker) {
  const spectrum *self = context;
  const spectrum_worker *own = &self->workers[worker];
  const int lags = self->filter->lags[source];
  if (lags == 0) return;
  fill_gained(self, own, source, lags);
  settle_filter(self->filter->work, own, lags);
  for (int j = 0; j < self->variables; j++) fill_cross_spectrum(self, own, source, j, lags);
  for (int band = 0; band < self->request->bands; band++)
    for (int f = self->request->first[band]; f < self->request->first[band + 1]; f++) {
      const double re = dot_product(own->recursion, self->waves[f].re, lags + 1),
                   im = dot_product(own->recursion, self->waves[f].im, lags + 1),
                   weight = band_weight(self, band);
      transform(self, own, own->by_lag, lags, f, own->sum);
      double *out = cells_of(self, source, band);
      for (int j = 0; j < self->variables; j++) {
        const double ratio = own->ratio[j] * (re * re + im * im) / squared_at(own->sum, j);
        if (j != source && ratio > 1) out[j] += weight * log(ratio);
      }
    }
}

static void read_spectrum(void *context, stream *random, double *out) {
  spectrum *self = context;
  const spectrum_request *request = self->request;
  const size_t pairs = (size_t)self->variables * self->variables;
  const double operations = (double)pairs * request->first[request->bands] * self->variables;
  self->out = memset(out, 0, pairs * request->bands * sizeof(double));
  fill_whitening(self->filter, random, self->windows);
  if (!random) self->is_invertible = has_faded(self->filter);
  if (!self->is_invertible) return;
  if (request->measure == TRANSFER_FUNCTION)
    job_run(self->filter->work, "Spectra", request->bands, operations, transfer_task, self);
  else
    job_run(self->filter->work, "Spectra", self->variables, operations,
            request->measure == GRANGER ? granger_task : coherence_task, self);
}

static split_complex complex_new(job *work, int length) {
  return (split_complex){.re = NEW(work, double, length), .im = NEW(work, double, length)};
}

static spectrum_worker worker_new(job *work, const spectrum *self) {
  const int width = self->filter->width;
  const size_t size = self->filter->longest + 1;
  const spectrum_worker own = {.by_lag = NEW(work, double, (size * width)),
                               .views = NEW(work, const double *, size),
                               .sum = complex_new(work, width),
                               .matrix = NEW(work, split_complex, self->variables),
                               .gained = NEW(work, double, (size * size)),
                               .information = NEW(work, double, (size * size)),
                               .next = NEW(work, double, (size * size)),
                               .recursion = NEW(work, double, size),
                               .covariance = NEW(work, double, 2 * size),
                               .cross = NEW(work, double, size),
                               .ratio = NEW(work, double, width),
                               .root = triangle_new(work, (int)size),
                               .pivot = NEW(work, int, self->variables)};
  for (int i = 0; self->request->measure == TRANSFER_FUNCTION && i < self->variables; i++)
    own.matrix[i] = complex_new(work, width);
  return own;
}

bool spectral_measures(job *work, const dynamic_system *system, const spectrum_request *request,
                       error_plan plan, double *estimate, double *error) {
  const int frequencies = request->first[request->bands], variables = system->variables;
  spectrum self = {.request = request,
                   .filter = whitening_new(work, system),
                   .variables = variables,
                   .windows = plan.windows,
                   .waves = NEW(work, split_complex, frequencies),
                   .workers = NEW(work, spectrum_worker, work->threads)};
  for (int f = 0; f < frequencies; f++) {
    self.waves[f] = complex_new(work, padded(self.filter->longest + 1));
    fill_sinusoid(request->frequency[f], self.filter->longest + 1, self.waves[f]);
  }
  for (int i = 0; i < work->threads; i++) self.workers[i] = worker_new(work, &self);
  const system_reading reading = {.read = read_spectrum,
                                  .context = &self,
                                  .cells = (size_t)variables * variables * request->bands,
                                  .is_square = true};
  read_with_errors(work, system, reading, plan, estimate, error);
  return self.is_invertible;
}
