#include "terms.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"
#include "linalg/fourier.h"

/* A polynomial says nothing beyond the data, so there only the straight part goes on. */
static double legendre(int degree, double u) {
  if (degree == 1) return u;
  u = fmin(fmax(u, -1), 1);
  return degree == 2 ? 1.5 * u * u - 0.5 : (2.5 * u * u - 1.5) * u;
}

/* Rotates a short table through each run of consecutive times. */
static void fill_wave(const table *raw, double frequency, double phase, double *out) {
  enum { RUN = 128 };
  double re[RUN], im[RUN];
  fill_sinusoid(frequency, RUN, (split_complex){.re = re, .im = im});
  for (int t = 0; t < raw->rows;) {
    const double start = raw->time[t], angle = FULL_TURN * (fmod(frequency * start, 1) + phase);
    const double across = cos(angle), up = sin(angle);
    for (int k = 0; k < RUN && t < raw->rows && raw->time[t] == start + k; k++)
      out[t++] = across * re[k] - up * im[k];
  }
}

void fill_clock_term(const table *raw, term what, double *out) {
  if (what.kind == COSINE || what.kind == SINE) {
    fill_wave(raw, what.at, what.kind == SINE ? -0.25 : 0, out);
  } else if (what.kind == WANDER) {
    const double frequency = what.index / (2 * (what.at + 1)),
                 last = cos(FULL_TURN * frequency * (what.at + 0.5));
    fill_wave(raw, frequency, frequency / 2, out);
    for (int t = 0; t < raw->rows; t++) out[t] = raw->time[t] > what.at ? last : out[t];
  } else if (what.kind == CURVE) {
    const double slope = 2 / fmax(what.at, 1);
    for (int t = 0; t < raw->rows; t++) out[t] = legendre(what.index, slope * raw->time[t] - 1);
  } else {
    const int row = (int)what.at + what.lag;
    for (int t = 0; t < raw->rows; t++)
      out[t] = what.kind == STEP ? row_origin(raw, t) >= row : row_origin(raw, t) == row;
  }
}

void running_mean(const table *raw, const double *values, const double *weight, double *out) {
  double mean = 0;
  for (int t = 0, seen = 0; t < raw->rows; t++) {
    if (starts_trial(raw, t)) seen = 0;
    const double value = values[t];
    out[t] = seen > 0 ? mean : 0;

    if (weight && weight[t] == 0) continue;
    /* A plain mean until the horizon is reached. */
    const double step = seen < MEAN_HORIZON ? 1.0 / ++seen : 1.0 / MEAN_HORIZON;
    mean = (1 - step) * mean + step * value;
  }
}
