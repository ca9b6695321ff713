/* Partial covariances along a depth-first walk over subsets: one elimination per step. */
#ifndef CITS_ELIMINATION_H
#define CITS_ELIMINATION_H

#include "moments.h"
#include "regression.h"

/* Level d holds the lower triangle left after d steps. The last two columns are the pair. */
typedef struct {
  double *levels;
  int *rank;
  int size;
  double least; /* smaller sums of squares count as zero */
} elimination;

static inline elimination elimination_new(job *work, int size, int depth) {
  return (elimination){.levels = NEW(work, double, (size_t)(depth + 1) * size * size),
                       .rank = NEW(work, int, depth + 1)};
}

static inline double *elimination_row(const elimination *self, int level, int i) {
  return self->levels + (size_t)(level * self->size + i) * self->size;
}

/* Starts from standardised nodes without gaps. */
static inline void elimination_start(elimination *self, const moments *known, const node *nodes,
                                     int count) {
  self->size = count;
  self->rank[0] = 0;
  self->least = COLLINEAR_SHARE * known->data->raw.rows;
  for (int i = 0; i < count; i++)
    for (int j = 0; j <= i; j++)
      elimination_row(self, 0, i)[j] = moments_total(known, nodes[i], nodes[j]);
}

/* Conditions the columns after `pivot` on it. `to` may equal `from`. */
static inline void elimination_step(elimination *self, int from, int to, int pivot) {
  const int size = self->size;
  const double *before = elimination_row(self, from, 0);
  double *after = elimination_row(self, to, 0);
  const double square = before[pivot * size + pivot];
  const double inverse = square > self->least ? 1 / square : 0;
  self->rank[to] = self->rank[from] + (square > self->least);
  for (int i = pivot + 1; i < size; i++) {
    const double slope = before[i * size + pivot] * inverse;
    for (int j = pivot + 1; j <= i; j++)
      after[i * size + j] = before[i * size + j] - slope * before[j * size + pivot];
  }
}

#endif
