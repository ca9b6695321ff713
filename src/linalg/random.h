/* Random numbers for threads, where R's must not be drawn: SplitMix64.
 * A stream belongs to a task, so the thread count cannot change a result. */
#ifndef CITS_RANDOM_H
#define CITS_RANDOM_H

#include <math.h>
#include <stdint.h>

#include "distributions.h"

typedef struct {
  uint64_t state;
} stream;

static inline uint64_t next_bits(stream *self) {
  uint64_t bits = self->state += UINT64_C(0x9E3779B97F4A7C15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94D049BB133111EB);
  return bits ^ bits >> 31;
}

static inline stream stream_new(uint64_t seed, int task) {
  stream start = {.state = seed + ((uint64_t)task << 32)};
  return (stream){.state = next_bits(&start)};
}

/* Strictly between 0 and 1. */
static inline double next_uniform(stream *self) {
  return ((double)(next_bits(self) >> 12) + 0.5) * 0x1p-52;
}

static inline double next_normal(stream *self) {
  const double size = sqrt(-2 * log(next_uniform(self)));
  return size * cos(FULL_TURN * next_uniform(self));
}

#endif
