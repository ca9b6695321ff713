#include "bounded.h"

#include <math.h>

#include "linalg/kernels.h"

/* In mean absolute values. */
static const double BELL_WIDTH = 4, OUTLIER_CAP = 3;
/* The even curve's mean for Gaussian values. */
static const double EVEN_CENTRE = 0.85;

double typical_size(const double *values, const double *weight, int rows) {
  const double count = dot_product(weight, weight, rows);
  double size = INFINITY;
  for (int round = 0; round < 2; round++) {
    const double cap = OUTLIER_CAP * size;
    double sum = 0;
    for (int t = 0; t < rows; t++) sum += fabs(values[t]) < cap ? fabs(values[t]) : cap;
    size = sum / count;
  }
  return size;
}

void fill_bounded_curves(const double *values, const double *weight, int rows, double *even,
                         double *bounded) {
  const double size = typical_size(values, weight, rows),
               scale = size > 0 ? 1 / (BELL_WIDTH * size) : 0;
  for (int t = 0; t < rows; t++) {
    const double u = scale * values[t], root = 1 / (1 + u * u);
    even[t] = weight[t] * (root * root - EVEN_CENTRE);
    if (bounded) bounded[t] = u * root * root;
  }
}
