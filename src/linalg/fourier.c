#include "fourier.h"

#include <math.h>

#include "distributions.h"

void fill_sinusoid(double frequency, int count, split_complex out) {
  out.re[0] = 1;
  out.im[0] = 0;
  for (int known = 1; known < count; known += smaller(known, count - known)) {
    const double angle = FULL_TURN * fmod(frequency * known, 1), re = cos(angle), im = sin(angle);
    for (int t = 0; t < smaller(known, count - known); t++) {
      out.re[known + t] = out.re[t] * re - out.im[t] * im;
      out.im[known + t] = out.re[t] * im + out.im[t] * re;
    }
  }
}

fourier_plan fourier_new(job *work, int least_size) {
  int size = 2 * VECTOR_PADDING;
  while (size < least_size) size *= 2;
  const split_complex twiddle = {.re = NEW(work, double, size), .im = NEW(work, double, size)};
  int *place = NEW(work, int, size);
  for (int half = 1; half < size; half *= 2) {
    fill_sinusoid(-0.5 / half, half,
                  (split_complex){.re = twiddle.re + half, .im = twiddle.im + half});
    for (int k = 0; k < half; k++) place[half + k] = place[k] + size / (2 * half);
  }
  return (fourier_plan){.size = size, .twiddle = twiddle, .place = place};
}

static inline void butterfly(double *re, double *im, int half, double turn_re, double turn_im) {
  const double across = re[0] - re[half], up = im[0] - im[half];
  re[0] += re[half];
  im[0] += im[half];
  re[half] = across * turn_re - up * turn_im;
  im[half] = across * turn_im + up * turn_re;
}

/* The last three stages are narrower than a vector. */
static void transform_eight(double *restrict re, double *restrict im) {
  const double root = sqrt(0.5);
  butterfly(re, im, 4, 1, 0);
  butterfly(re + 1, im + 1, 4, root, -root);
  butterfly(re + 2, im + 2, 4, 0, -1);
  butterfly(re + 3, im + 3, 4, -root, -root);
  for (int t = 0; t < 8; t += 4) {
    butterfly(re + t, im + t, 2, 1, 0);
    butterfly(re + t + 1, im + t + 1, 2, 0, -1);
    butterfly(re + t, im + t, 1, 1, 0);
    butterfly(re + t + 2, im + t + 2, 1, 1, 0);
  }
}

/* Depth first, so that each half is finished while it is in the cache. */
static void transform(split_complex twiddle, split_complex values, int size) {
  if (size == 8) {
    transform_eight(values.re, values.im);
    return;
  }
  const int half = size / 2;
  kernels.butterflies(values, (split_complex){.re = twiddle.re + half, .im = twiddle.im + half},
                      half);
  transform(twiddle, values, half);
  transform(twiddle, (split_complex){.re = values.re + half, .im = values.im + half}, half);
}

void fourier_transform(const fourier_plan *plan, split_complex values) {
  transform(plan->twiddle, values, plan->size);
}
