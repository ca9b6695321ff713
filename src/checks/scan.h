/* What the scans for change points and for regimes read: a fit's residuals, the columns that its
 * equations hold, and every candidate. Each vector has `length` entries. */
#ifndef CITS_CHECKS_SCAN_H
#define CITS_CHECKS_SCAN_H

#include "linalg/kernels.h"

/* Candidate 0 is the intercept, and stands for the level. */
enum { LEVEL_CANDIDATE = 0 };

typedef struct {
  const double *residual; /* 0 outside its windows */
  const double *root;     /* of each row's weight; 0 outside the windows */
  int windows;
  double memory;       /* the sum of the weights of its own past */
  columns held;        /* the intercept, the measured terms and the clock's */
  const bool *is_open; /* per candidate: whether it may act on this target */
  /* The last held columns may be trends and slow cycles, which steps could replace. */
  int n_slow;
  double *slow_course, slow_price; /* what they add to the fit; their price by the criterion */
} scanned_equation;

typedef struct {
  int rows, length;
  columns candidates;
  const double *scale; /* per candidate: the raw size of its unit */
  const scanned_equation *equation;
  int targets;
} residual_scan;

static inline int most_held(const residual_scan *self) {
  int most = 0;
  for (int j = 0; j < self->targets; j++) most = larger(most, self->equation[j].held.count);
  return most;
}

#endif
