/* The sums of rows that an impact study reports. They are laid end to end: the total, and in a
 * detailed result each row, each trial's running sum, and the sum at each step since the start. */
#ifndef CITS_SUMS_H
#define CITS_SUMS_H

#include "design/series.h"

typedef struct {
  const table *raw;
  const bool *is_summed; /* per row */
  const int *lead;
  int steps; /* since the start; 0 for the total alone */
} sum_layout;

enum { TOTAL, FIRST_ROW };

static inline int first_running(const sum_layout *self) { return FIRST_ROW + self->raw->rows; }
static inline int first_step(const sum_layout *self) { return FIRST_ROW + 2 * self->raw->rows; }
static inline int sum_count(const sum_layout *self) {
  return self->steps > 0 ? first_step(self) + self->steps : 1;
}

void fill_sums(const sum_layout *self, const double *by_row, double *out);

/* The variances of the sums, from each row's and each running sum's. Two trials' errors have this
 * `correlation`. `spare` holds the sums. */
void sum_variances(const sum_layout *self, const double *of_row, const double *running,
                   double correlation, double *spare, double *out);

#endif
