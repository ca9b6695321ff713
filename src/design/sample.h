/* The windows that one fit may use, each named by its last row. */
#ifndef CITS_SAMPLE_H
#define CITS_SAMPLE_H

#include "series.h"

typedef struct {
  const series *data;
  double *mask;       /* 1 for a usable window, 0 otherwise */
  double *weight;     /* the mask times the rows' weights */
  const double *root; /* NULL, or the roots of the rows' weights */
  double *room;       /* for the weights and their roots */
  int *dropped;
  int n_dropped, count;
} sample;

/* Every usable window weighs 1. */
sample sample_new(job *work, const series *data);
/* The same, with room for other weights. */
sample weighted_sample_new(job *work, const series *data);
/* Until the next reset. A row of weight 0 is dropped. */
void sample_weigh(sample *self, const double *row_weight);

/* Keeps the windows that reach `depth` steps back inside one segment. */
void sample_reset(sample *self, int depth);

/* Of a sample without weights. */
void sample_copy(sample *self, const sample *from);

void drop_window(sample *self, int row);

/* Drops the windows in which a node is missing. */
void sample_require(sample *self, node at);

/* Copies the usable windows' entries of a view, and returns how many. */
int sample_gather(const sample *self, const double *view, double *out);

/* Whether so few rows differ from a weight of 1 that a sum over all rows is worth correcting. That
 * costs about as much for one row as a kernel does for 16. */
static inline bool is_nearly_whole(const sample *self) {
  return !self->root && self->n_dropped <= self->data->length / 16;
}

/* Scales each row by the root of its weight, which gives residuals an even spread. */
static inline void standardise_rows(const sample *self, double *values) {
  if (self->root) kernels.multiply(values, self->root, self->data->length, values);
}

static inline double sample_dot(const sample *self, const double *x, const double *y) {
  return kernels.weighted_dot(x, y, self->weight, self->data->length);
}

/* The same, given the plain sum over all rows. */
static inline double sample_product(const sample *self, const double *x, const double *y,
                                    double total) {
  if (!is_nearly_whole(self)) return sample_dot(self, x, y);

  double excess = 0;
  for (int i = 0; i < self->n_dropped; i++) excess += x[self->dropped[i]] * y[self->dropped[i]];
  return total - excess;
}

#endif
