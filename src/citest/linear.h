/* A target's linear model under a condition. It reads the lagged moments wherever it can. */
#ifndef CITS_LINEAR_H
#define CITS_LINEAR_H

#include "calibration.h"
#include "partial.h"

/* The basis is the controls, then the members. The tracked columns are the nodes, then the target.
 */
typedef struct {
  const problem *task;
  const moments *known;
  condition_tracker tracker;
  sample windows, narrowed;
  partial products;
  const double **tracked, **view; /* `view` and `at` are per basis column */
  node *at;
  double *square, *target_row;
  double **row, **spare_row; /* per basis column, then the unused ones */
  long long *key, *spare_key;
  double (*control_cross)[MAX_TERMS]; /* by slot */
  unsigned crossed[MAX_TERMS];        /* the stamp that each slot's entries are for */
  double *left_out,
      *left_out_weight; /* the tracked columns in the windows that count less than 1 */
  const double **left_out_row;
  struct {
    int *dropped, count;
    unsigned revision;
  } kept; /* the windows that the nodes' entries are for */
  double *residual, *weights;
  const double **parts;
  bool has_residual;
  /* Scratch for a regression on the basis, less or more a few columns. */
  regression fit;
  node *fit_at;
  bool *keep;
  double *source_part, *target_part, *whole_part, *sum;
  calibrator calibration;
} linear_model;

linear_model linear_model_new(const problem *task, const moments *known);

void linear_set_condition(linear_model *self, const condition *given);

/* Scaled by the roots of the rows' weights. */
const double *linear_residual(linear_model *self);

/* The cross-product of two candidates over the windows. */
double linear_cross(const linear_model *self, int one, int other);

/* Minus twice the log-likelihood per window, less a constant. */
static inline double linear_deviance(const linear_model *self) {
  return log(self->products.squares / fmax(self->windows.count, 1));
}

static inline bool linear_is_exact(const linear_model *self) {
  return !(self->products.squares > 2 * COLLINEAR_SHARE * self->square[self->task->n_nodes]);
}

/* The transfer function of the target's own past, at so many cycles per step. */
double linear_feedback(const linear_model *self, double frequency, double *imaginary);

/* A node's test on the windows in which it is recorded, calibrated unless the task is plain. */
evidence linear_test(linear_model *self, int candidate);

enum { MAX_BLOCK = 16 };

/* Some lags of one source, with their weights in a sum. A single lag weighs 1. */
typedef struct {
  int count;
  const int *candidate;
  const double *weight;
} lag_block;

/* The same test of that sum, given the rest of the condition. */
evidence linear_test_sum(linear_model *self, const lag_block *block);

/* The Cholesky factor of a block's lags and then the target, given the rest of the condition. It
 * lasts until the next test. */
typedef struct {
  triangle factor;
  double df;
} block_products;

block_products linear_block(linear_model *self, const lag_block *block);

/* The target's sum of squares after each of some further columns, which the model does not keep. */
void linear_extend(linear_model *self, const control *extra, int count, double *squares);

/* The share of its plain score that the calibration leaves to the last extension's columns from
 * `first` on. */
double linear_extension_share(linear_model *self, int first);

/* Which of up to `max_controls` columns would explain most by itself, or -1. */
int linear_best_extra(linear_model *self, columns extra);

#endif
