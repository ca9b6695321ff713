/* What the shape of a target's shocks takes off its Gaussian deviance: twice the rows times their
 * negentropy. */
#ifndef CITS_SHAPE_H
#define CITS_SHAPE_H

#include "design/regression.h"
#include "search.h"

enum { SHAPE_ROWS = 1 << 14 };
/* Gaussian shocks reach this gain about once in 10,000 times. */
#define CLEAR_SHAPE 18.0

/* By Hyvarinen's (1998) approximation with |u| and u |u|. */
double approximate_shape_gain(const double *residual, int length, double rows);

static inline int shape_length(const series *data) { return smaller(data->length, SHAPE_ROWS); }

/* The same for two correlated residuals, where neither comes first: each is an equal mixture of two
 * independent shocks, or both share one scale. */
double shared_shape_gain(const double *one, const double *other, const double *mask, int length,
                         double *scratch);

typedef struct {
  sample windows;
  regression line;
  double *residual, *sorted;
} shape_worker;

shape_worker shape_worker_new(const problem *task);

/* For a test that fits curves. Those would run a straight link with skewed shocks backwards, where
 * it bends. Only the whole negentropy outweighs that, and a line through the same members shows it
 * best. */
double curved_shape_gain(shape_worker *self, const problem *task, const boundary *set);

#endif
