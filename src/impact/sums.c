#include "sums.h"

#include <math.h>
#include <string.h>

void fill_sums(const sum_layout *self, const double *by_row, double *out) {
  double running = 0;
  memset(out, 0, sum_count(self) * sizeof(double));
  for (int t = 0; t < self->raw->rows; t++) {
    const double part = self->is_summed[t] ? by_row[t] : 0;
    out[TOTAL] += part;
    if (self->steps == 0) continue;
    out[FIRST_ROW + t] = by_row[t];
    out[first_running(self) + t] = running = part + (starts_trial(self->raw, t) ? 0 : running);
    if (self->is_summed[t] && self->lead[t] >= 0) out[first_step(self) + self->lead[t]] += part;
  }
}

void sum_variances(const sum_layout *self, const double *of_row, const double *running,
                   double correlation, double *spare, double *out) {
  const int rows = self->raw->rows;
  fill_sums(self, of_row, out);
  memset(spare, 0, sum_count(self) * sizeof(double));
  out[TOTAL] = 0;
  for (int t = 0; t < rows; t++) {
    if (t == rows - 1 || starts_trial(self->raw, t + 1)) {
      out[TOTAL] += running[t];
      spare[TOTAL] += sqrt(running[t]);
    }
    if (self->steps == 0) continue;
    out[first_running(self) + t] = running[t];
    if (self->is_summed[t] && self->lead[t] >= 0)
      spare[first_step(self) + self->lead[t]] += sqrt(of_row[t]);
  }
  for (int c = 0; c < sum_count(self); c++)
    if (spare[c] > 0) out[c] += correlation * (spare[c] * spare[c] - out[c]);
}
