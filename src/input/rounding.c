#include "rounding.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* The first values that differ from their predecessors settle it. */
enum { SAMPLE = 64, MOST_DIGITS = 7 };

static bool are_multiples(const double *values, int count, double least, double unit) {
  for (int i = 0; i < count; i++) {
    const double ratio = fabs(values[i]) / unit;
    if (fabs(values[i]) >= least && fabs(ratio - round(ratio)) > 1e-6 + 4 * DBL_EPSILON * ratio)
      return false;
  }
  return true;
}

double rounding_unit(const double *values, int rows) {
  double sample[SAMPLE], total = 0, reach = 0;
  int count = 0;
  for (int t = 0; t < rows && count < SAMPLE; t++) {
    if (isnan(values[t]) || (count > 0 && values[t] == sample[count - 1])) continue;
    sample[count++] = values[t];
    total += fabs(values[t]);
    if (fabs(values[t] - sample[0]) > reach) reach = fabs(values[t] - sample[0]);
  }
  if (reach == 0 || !isfinite(total)) return 0;
  double unit = pow(10, floor(log10(reach)));
  for (int digit = 0; digit < MOST_DIGITS; digit++) {
    if (are_multiples(sample, count, total / count, unit)) return unit;
    unit /= 10;
  }
  return 0;
}
