/* Room for long vectors, and the few largest of many values. */
#ifndef CITS_VECTORS_H
#define CITS_VECTORS_H

#include "kernels.h"
#include "runtime/job.h"

/* Zeros, with a `margin` before each for its lags. The extra line keeps them out of one cache set.
 */
static inline double **vectors_new(job *work, int margin, int length, int count) {
  const size_t stride = (size_t)(padded(margin) + padded(length)) | VECTOR_PADDING;
  double **vectors = NEW(work, double *, count), *values = NEW(work, double, stride *count);
  for (int i = 0; i < count; i++) vectors[i] = values + i * stride + padded(margin);
  return vectors;
}

typedef struct {
  double size;
  int index;
} leader;

/* `best` has the largest first, and starts as zeros. The earlier wins a tie. */
static inline void keep_leader(leader *best, int count, leader next) {
  int at = count;
  for (; at > 0 && next.size > best[at - 1].size; at--)
    if (at < count) best[at] = best[at - 1];
  if (at < count) best[at] = next;
}

#endif
