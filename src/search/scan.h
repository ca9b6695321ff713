/* Looks through a model's residual for the sinusoid or the step that would explain most of it. */
#ifndef CITS_SEARCH_SCAN_H
#define CITS_SEARCH_SCAN_H

#include "citest/linear.h"
#include "linalg/fourier.h"

typedef struct {
  const fourier_plan *plan;
  split_complex spectrum;
  double *sums; /* per cut: the residual's, the windows', and the basis columns' sums before it */
  size_t stride;
} scanner;

/* `plan` may be NULL where no sinusoid is looked for. */
scanner scanner_new(job *work, const fourier_plan *plan, int capacity);

/* A transform that holds every time of the series, unless they lie far apart. */
fourier_plan plan_for_times(job *work, const series *data);

/* An approximate gain in deviance, over that of the neighbouring frequencies. */
typedef struct {
  double frequency, gain;
} spectral_peak;

spectral_peak scan_frequencies(scanner *self, linear_model *model);

/* Rows [begin, end) have a level of their own. `end` is the row count for a single step. */
typedef struct {
  int begin, end;
  double gain;
} level_shift;

/* The best single step and the best pair. Those that come near `least` are placed exactly. */
void scan_steps(scanner *self, linear_model *model, double least, level_shift best[2]);

#endif
