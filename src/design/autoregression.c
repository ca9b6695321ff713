#include "autoregression.h"

#include <string.h>

/* Adds sign * x[t - a] x[t - b] to the entry of lags a and b, for 1 <= b <= a <= deepest. */
static void add_boundary(triangle cross, const double *at, int deepest, double sign) {
  for (int a = 1; a <= deepest; a++) {
    double *row = triangle_row(cross, FIXED_TERMS + a - 1) + FIXED_TERMS - 1;
    for (int b = 1; b <= a; b++) row[b] += sign * at[-a] * at[-b];
  }
}

/* The products of lags a and b are those of lags a - 1 and b - 1, moved one row. So they differ
 * only where a run of usable windows begins or ends. */
static void cross_lags(regression *fit, const sample *windows, int deepest) {
  const double *values = fit->column[fit->size - 1], *weight = windows->mask;
  for (int a = 0; a < deepest; a++)
    memset(triangle_row(fit->factor, FIXED_TERMS + a) + FIXED_TERMS, 0, (a + 1) * sizeof(double));
  for (int i = 0; i < windows->n_dropped; i++) {
    const int t = windows->dropped[i];
    if (t > 0 && weight[t - 1] > 0) add_boundary(fit->factor, values + t, deepest, -1);
    if (t + 1 < windows->data->length && weight[t + 1] > 0)
      add_boundary(fit->factor, values + t + 1, deepest, 1);
  }
  const double *last = triangle_row(fit->factor, fit->size - 1);
  for (int a = 0; a < deepest; a++) {
    double *row = triangle_row(fit->factor, FIXED_TERMS + a) + FIXED_TERMS;
    row[0] += a == 0 ? last[fit->size - 1] : last[FIXED_TERMS + a - 1];
    for (int b = 1; b <= a; b++)
      row[b] += triangle_row(fit->factor, FIXED_TERMS + a - 1)[FIXED_TERMS + b - 1];
  }
}

void cross_own_past(regression *fit, const sample *windows, int deepest) {
  const int first_other = FIXED_TERMS + deepest;
  regression_cross(fit, windows, first_other);
  cross_windows(windows, (columns){fit->column, FIXED_TERMS}, (columns){fit->column, first_other},
                fit->factor.entry, fit->factor.stride);
  for (int j = 0; j < FIXED_TERMS; j++)
    for (int i = FIXED_TERMS; i < first_other; i++)
      triangle_row(fit->factor, i)[j] = triangle_row(fit->factor, j)[i];
  cross_lags(fit, windows, deepest);
}
