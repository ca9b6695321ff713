#include "collinear.h"

#include <math.h>
#include <string.h>

#include "regression.h"

/* The full search is cubic. Wider data, and data without rows to spare, get the pairs only. */
enum { MAX_FULL_SEARCH = 1000 };
static const double NEGLIGIBLE_COEFFICIENT = 1e-4;

static double same_step(const moments *known, int a, int b) {
  return moments_total(known, (node){.column = a, .lag = 0}, (node){.column = b, .lag = 0});
}

static void mark_pairs(job *work, const moments *known, int *involved) {
  const int variables = known->data->raw.variables;
  double *square = NEW(work, double, variables);
  for (int i = 0; i < variables; i++) {
    square[i] = same_step(known, i, i);
    for (int j = 0; j < i; j++) {
      const double cross = same_step(known, i, j);
      if (cross * cross > (1 - COLLINEAR_SHARE) * square[i] * square[j])
        involved[i] = involved[j] = 1;
    }
  }
}

void find_collinear(job *work, const moments *known, int *involved) {
  const int variables = known->data->raw.variables;
  if (variables > MAX_FULL_SEARCH || variables > known->data->raw.rows / 2) {
    mark_pairs(work, known, involved);
    return;
  }
  const triangle factor = triangle_new(work, variables);
  double *coefficient = NEW(work, double, variables);
  for (int i = 0; i < variables; i++) {
    double *row = triangle_row(factor, i);
    for (int j = 0; j <= i; j++) row[j] = same_step(known, i, j);
    cholesky_row(factor, i);
    if (row[i] > 0) continue;
    memcpy(coefficient, row, i * sizeof(double));
    cholesky_coefficients(factor, i, coefficient);
    for (int j = 0; j < i; j++)
      if (fabs(coefficient[j]) > NEGLIGIBLE_COEFFICIENT) involved[i] = involved[j] = 1;
  }
}
