/* What the scans for change points and for regimes read: a fit's residuals, the columns that its
 * equations hold, and every candidate. Each vector has `length` entries. */
#ifndef CITS_CHECKS_SCAN_H
#define CITS_CHECKS_SCAN_H

#include "linalg/kernels.h"

/* Candidate 0 is the intercept, and stands for the level. The two before it have no column. R's
 * `change_kinds` has the same order. */
enum { TURN_CANDIDATE = -2, SPREAD_CANDIDATE, LEVEL_CANDIDATE };

/* An equation's slow terms are estimated again, stay as they were shrunk, or leave for steps to
 * replace them. Its whole trend and long memory may leave for a line that turns. */
typedef enum { AS_FITTED, AS_SHRUNK, WITHOUT_SLOW, WITHOUT_TREND, READINGS } reading_kind;

typedef struct {
  const double *residual; /* NULL where the equation has no such reading */
  int held;               /* it keeps the first so many columns */
  double price;           /* by the criterion, of the terms that another reading lacks */
} equation_reading;

typedef struct {
  const double *residual; /* 0 outside its windows */
  const double *root;     /* of each row's weight; 0 outside the windows */
  int windows;
  double memory;       /* the sum of the weights of its own past */
  columns held;        /* the intercept, the measured terms and the clock's */
  const bool *is_open; /* per candidate: whether it may act on this target */
  equation_reading reading[READINGS];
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
