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

bool orthonormalise(const double *recorded, int length, double *const *others, int count,
                    double *values) {
  const double rows = kernels.dot(recorded, recorded, length),
               before = kernels.weighted_dot(values, values, recorded, length);
  const double *view[MOST_ORTHONORMAL + 2] = {values, recorded};
  double weight[MOST_ORTHONORMAL + 2] = {1};
  for (int k = 0; k < count; k++) view[k + 2] = others[k];
  for (int k = 1; k < count + 2; k++) weight[k] = -kernels.dot(values, view[k], length) / rows;
  kernels.combine((columns){.column = view, .count = count + 2}, weight, recorded, length, values);
  const double after = kernels.dot(values, values, length);
  if (!(after > 1e-6 * before)) return false;
  scale_values(values, sqrt(rows / after), length, values);
  return true;
}
