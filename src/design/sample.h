/* The windows that one fit may use, each named by its last row. */
#ifndef CITS_SAMPLE_H
#define CITS_SAMPLE_H

#include "series.h"

typedef struct {
  const series *data;
  double *mask;   /* 1 for a usable window, 0 otherwise */
  double *weight; /* the mask times the rows' weights */
  double *room;   /* for the weights; NULL where the rows' weights are ignored */
  int *dropped;
  int n_dropped, count;
} sample;

sample sample_new(job *work, const series *data);

/* One in which every usable window weighs 1. */
sample unweighted_sample_new(job *work, const series *data);

/* Keeps the windows that reach `depth` steps back inside one segment. */
void sample_reset(sample *self, int depth);

/* Drops the windows in which a node is missing. */
void sample_require(sample *self, node at);

/* Copies the usable windows' entries of a view, and returns how many. */
int sample_gather(const sample *self, const double *view, double *out);

void sample_copy(sample *self, const sample *from);

/* Correcting a sum for one row costs about as much as 16 rows of a kernel. */
static inline int most_left_out(const series *data) { return data->length / 16; }

static inline int left_out_count(const sample *self) {
  return self->n_dropped + self->data->rows.n_glitches;
}

/* Whether so few rows differ from a weight of 1 that a sum over all rows is worth correcting. */
static inline bool is_nearly_whole(const sample *self) {
  return !self->data->rows.follows_spread && !self->data->raw.chance &&
         left_out_count(self) <= most_left_out(self->data);
}

static inline double sample_dot(const sample *self, const double *x, const double *y) {
  return kernels.weighted_dot(x, y, self->weight, self->data->length);
}

/* The same, given the plain sum over all rows. */
static inline double sample_product(const sample *self, const double *x, const double *y,
                                    double total) {
  if (!is_nearly_whole(self)) return sample_dot(self, x, y);
  const row_weights *rows = &self->data->rows;
  double excess = 0;
  for (int i = 0; i < self->n_dropped; i++) excess += x[self->dropped[i]] * y[self->dropped[i]];
  for (int i = 0; i < rows->n_glitches; i++) {
    const int t = rows->glitch[i];
    excess += (self->mask[t] - self->weight[t]) * x[t] * y[t];
  }
  return total - excess;
}

#endif
