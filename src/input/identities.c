#include "identities.h"

#include <math.h>
#include <string.h>

#include "linalg/cholesky.h"
#include "linalg/gram.h"
#include "rounding.h"

/* The sample has SPARE_ROWS more rows than columns, and is no use with under FEWEST_SPARE. */
enum { SPARE_ROWS = 50, FEWEST_SPARE = 10 };

static bool is_complete(columns data, int row) {
  for (int j = 0; j < data.count; j++)
    if (isnan(data.column[j][row])) return false;
  return true;
}

/* Evenly spread, as far as the gaps allow. */
static int sample_rows(columns data, int rows, int wanted, int *chosen) {
  int count = 0;
  for (int t = 0; count < wanted; t++) {
    t = larger(t, (int)((double)count * rows / wanted));
    if (t >= rows) break;
    if (is_complete(data, t)) chosen[count++] = t;
  }
  return count;
}

/* Centres the chosen rows and gives them a unit sum of squares. Returns the scale applied. */
static double standardise_sample(const double *values, const int *chosen, int count, double *out) {
  double mean = 0, reach = 0, squares = 0;
  for (int i = 0; i < count; i++) mean += (out[i] = values[chosen[i]] - values[chosen[0]]) / count;
  for (int i = 0; i < count; i++)
    if (fabs(out[i] -= mean) > reach) reach = fabs(out[i]);
  if (!isfinite(1 / reach) || !isfinite(reach)) {
    memset(out, 0, count * sizeof(double));
    return 0;
  }
  for (int i = 0; i < count; i++) squares += (out[i] / reach) * (out[i] / reach);
  const double scale = 1 / reach / sqrt(squares);
  for (int i = 0; i < count; i++) out[i] *= scale;
  return scale;
}

void screen_identities(job *work, columns data, int rows, double margin, double most,
                       int *is_determined, double *unit) {
  const int size = data.count, length = padded(size + SPARE_ROWS);
  int *chosen = NEW(work, int, length);
  const int count = sample_rows(data, rows, length, chosen);
  for (int j = 0; j < size; j++) unit[j] = rounding_unit(data.column[j], rows);
  if (count < size + FEWEST_SPARE) return;

  const double **sample = NEW(work, const double *, size);
  double *values = NEW(work, double, (size_t)size *length), *rounding = NEW(work, double, size),
         *slope = NEW(work, double, padded(size));
  for (int j = 0; j < size; j++) {
    double *own = values + (size_t)j * length;
    const double scaled = unit[j] * standardise_sample(data.column[j], chosen, count, own);
    rounding[j] = count * scaled * scaled / 12;
    sample[j] = own;
  }
  const triangle factor = triangle_new(work, size);
  gram_run(work, "Reading",
           (product){.a = {.column = sample, .count = size},
                     .b = {.column = sample, .count = size},
                     .end = length,
                     .lower_only = true,
                     .out = factor.entry,
                     .stride = factor.stride});
  for (int i = 0; i < size; i++) {
    double *row = triangle_row(factor, i);
    if (row[i] == 0) continue;
    cholesky_row(factor, i);
    const double left = row[i] * row[i] * count / (count - i - 1);
    if (left > 0.5) continue;
    memcpy(slope, row, i * sizeof(double));
    cholesky_coefficients(factor, i, slope);
    double allowed = rounding[i], largest = 1;
    for (int j = 0; j < i; j++) {
      allowed += slope[j] * slope[j] * rounding[j];
      largest = fmax(largest, slope[j] * slope[j]);
    }
    is_determined[i] = left <= margin * (allowed + COLLINEAR_SHARE) && left < most * largest;
    if (is_determined[i]) row[i] = 0;
  }
}
