/* Makes an equation's covariance robust to a spread that follows a source, and to rows that depend
 * on each other. It stretches whole directions of the errors, so those that cancel still do. */
#ifndef CITS_ROBUST_H
#define CITS_ROBUST_H

#include "plan.h"

/* What each independent error adds to each coefficient. The first errors are those of the planned
 * columns, and the rest those of the background's active ones. */
typedef struct {
  int count, errors; /* the latter is padded */
  const equation_term *terms;
  const double *estimate;
  double *const *of_term, *const *of_planned;
  double *direction[2]; /* scratch */
} error_table;

/* Calibrates the errors of a variable's or a covariate's clearest lag, and of its lags' sum. */
void widen_errors(equation_worker *own, const posterior *fit, const double *residual, int column,
                  const error_table *found);

#endif
