/* The kernels, for vectors of LANES doubles. kernels.c includes this once per instruction set. */

typedef double NAME(vector) __attribute__((vector_size(LANES * 8), aligned(8), may_alias));
typedef int64_t NAME(mask) __attribute__((vector_size(LANES * 8)));
#define VECTOR NAME(vector)
#define MASK NAME(mask)
#define CHOOSE(test, yes, no)                                                                      \
  ((VECTOR)(((MASK)(test) & (MASK)(yes)) | (~(MASK)(test) & (MASK)(no))))
#define LOAD(place) (*(const VECTOR *)(place))
#define STORE(place) (*(VECTOR *)(place))

TARGET static inline double NAME(total)(const VECTOR *v) {
  pair sum = {0, 0};
  UNROLL
  for (int lane = 0; lane < LANES; lane += 2) sum += (pair){(*v)[lane], (*v)[lane + 1]};
  return sum[0] + sum[1];
}

/* Twelve running sums, three columns of b and one of a fill the sixteen registers of AVX2. */
TARGET static inline __attribute__((always_inline)) void NAME(tile)(const double *packed,
                                                                    const double *const *b,
                                                                    int height, int length,
                                                                    double out[TILE_A][TILE_B]) {
  VECTOR sum[TILE_A][TILE_B] = {{{0}}};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR b0 = LOAD(b[0] + t), b1 = LOAD(b[1] + t), b2 = LOAD(b[2] + t);
    /* Short runs of many columns defeat the hardware prefetcher. */
    UNROLL
    for (int j = TILE_B; j < 2 * TILE_B; j++) __builtin_prefetch(b[j] + t, 0, 2);
    UNROLL
    for (int i = 0; i < height; i++) {
      VECTOR a = LOAD(packed + (size_t)t * TILE_A + (size_t)i * LANES);
      KEEP_IN_REGISTER(a);
      sum[i][0] += a * b0;
      sum[i][1] += a * b1;
      sum[i][2] += a * b2;
    }
  }
  UNROLL
  for (int i = 0; i < height; i++) {
    UNROLL
    for (int j = 0; j < TILE_B; j++) out[i][j] = NAME(total)(&sum[i][j]);
  }
}

/* Interleaves weighted columns of a. Past the last column it repeats that one. */
TARGET static inline void NAME(pack)(const product *task, int first, int height, int begin,
                                     int length, double *packed) {
  for (int i = 0; i < (height == TILE_A - 1 ? TILE_A : height); i++) {
    const double *from = task->a.column[smaller(first + i, task->a.count - 1)] + begin;
    for (int t = 0; t < length; t += LANES) {
      VECTOR value = LOAD(from + t);
      if (task->weight) value *= LOAD(task->weight + begin + t);
      STORE(packed + (size_t)t * TILE_A + (size_t)i * LANES) = value;
    }
  }
}

TARGET static void NAME(cross_panel)(const product *task, int begin, int length, int first,
                                     int end) {
  _Alignas(64) double packed[TILE_A * CHUNK];
  for (int i = 0; i < task->a.count; i += TILE_A) {
    const int height = smaller(TILE_A, task->a.count - i);
    const int b_end =
        task->lower_only ? smaller(task->b.count - task->a.count + i + height, end) : end;
    if (b_end > first) NAME(pack)(task, i, height, begin, length, packed);
    for (int j = first; j < b_end; j += TILE_B) {
      const double *b[2 * TILE_B]; /* this tile's columns, and the next one's */
      double sums[TILE_A][TILE_B];
      for (int k = 0; k < 2 * TILE_B; k++) b[k] = task->b.column[smaller(j + k, b_end - 1)] + begin;
      /* With a constant height, the sums stay in registers. */
      if (height > 2)
        NAME(tile)(packed, b, TILE_A, length, sums);
      else if (height == 2)
        NAME(tile)(packed, b, 2, length, sums);
      else
        NAME(tile)(packed, b, 1, length, sums);
      for (int row = 0; row < height; row++)
        for (int k = 0; k < smaller(TILE_B, b_end - j); k++)
          task->out[(i + row) * task->stride + j + k] += sums[row][k];
    }
  }
}

/* A panel of b stays in the second-level cache while every tile of a passes over it. */
TARGET static void NAME(cross_products)(const product *task) {
  for (int first = 0; first < task->b.count; first += PANEL)
    for (int begin = task->begin; begin < task->end; begin += CHUNK) NAME(cross_panel)
  (task, begin, smaller(CHUNK, task->end - begin), first, smaller(first + PANEL, task->b.count));
}

/* On `width` neighbouring vectors, so that additions overlap. `start` and `weight` may be NULL. */
TARGET static inline __attribute__((always_inline)) void
NAME(add_columns)(columns from, const double *coefficient, int t, int width, const double *start,
                  const double *weight, double *out) {
  VECTOR part[COMBINE_WIDTH] = {{0}};
  UNROLL
  for (int k = 0; k < width; k++)
    if (start) part[k] = LOAD(start + (size_t)k * LANES);
  for (int i = 0; i < from.count; i++) {
    UNROLL
    for (int k = 0; k < width; k++)
      part[k] += coefficient[i] * LOAD(from.column[i] + t + (size_t)k * LANES);
  }
  UNROLL
  for (int k = 0; k < width; k++) {
    if (weight) part[k] *= LOAD(weight + t + (size_t)k * LANES);
    STORE(out + (size_t)k * LANES) = part[k];
  }
}

/* `start` and `out` begin at row `begin`. */
TARGET static inline void NAME(add_stretch)(columns from, const double *coefficient, int begin,
                                            int size, const double *start, const double *weight,
                                            double *out) {
  int t = 0;
#define ADD_VECTORS(width)                                                                         \
  for (; t + (width)*LANES <= size; t += (width)*LANES)                                            \
  NAME(add_columns)(from, coefficient, begin + t, width, start ? start + t : NULL, weight, out + t)
  ADD_VECTORS(COMBINE_WIDTH);
  ADD_VECTORS(4);
  ADD_VECTORS(3);
  ADD_VECTORS(2);
  ADD_VECTORS(1);
#undef ADD_VECTORS
}

/* The prefetcher follows only a few long columns at once. */
TARGET static void NAME(combine)(columns from, const double *coefficient, const double *weight,
                                 int length, double *out) {
  _Alignas(64) double sum[LONG_CHUNK];
  const int streams = length <= CHUNK ? from.count : STREAMS;
  for (int begin = 0; begin < length; begin += LONG_CHUNK)
    for (int i = 0, is_last = 0; !is_last; i += streams) {
      is_last = i + streams >= from.count;
      NAME(add_stretch)
      ((columns){.column = from.column + i, .count = smaller(streams, from.count - i)},
       coefficient + i, begin, smaller(LONG_CHUNK, length - begin), i > 0 ? sum : NULL,
       is_last ? weight : NULL, is_last ? out + begin : sum);
    }
}

TARGET static void NAME(multiply)(const double *a, const double *b, int length, double *out) {
  for (int t = 0; t < length; t += LANES) STORE(out + t) = LOAD(a + t) * LOAD(b + t);
}

/* Two running sums, so that additions overlap. */
TARGET static double NAME(dot)(const double *a, const double *b, int length) {
  VECTOR even = {0}, odd = {0};
  int t = 0;
  for (; t + 2 * LANES <= length; t += 2 * LANES) {
    even += LOAD(a + t) * LOAD(b + t);
    odd += LOAD(a + t + LANES) * LOAD(b + t + LANES);
  }
  if (t < length) even += LOAD(a + t) * LOAD(b + t);
  even += odd;
  return NAME(total)(&even);
}

TARGET static double NAME(weighted_dot)(const double *a, const double *b, const double *weight,
                                        int length) {
  VECTOR even = {0}, odd = {0};
  int t = 0;
  for (; t + 2 * LANES <= length; t += 2 * LANES) {
    even += LOAD(a + t) * LOAD(weight + t) * LOAD(b + t);
    odd += LOAD(a + t + LANES) * LOAD(weight + t + LANES) * LOAD(b + t + LANES);
  }
  if (t < length) even += LOAD(a + t) * LOAD(weight + t) * LOAD(b + t);
  even += odd;
  return NAME(total)(&even);
}

TARGET static void NAME(subtract_squares)(const double *values, int length, double *from) {
  for (int t = 0; t < length; t += LANES) STORE(from + t) -= LOAD(values + t) * LOAD(values + t);
}

TARGET static void NAME(add_bend)(const double *values, hinge shape, double scale, int length,
                                  double *sum) {
  const VECTOR zero = {0}, low = shape.low + zero, high = shape.high + zero;
  for (int t = 0; t < length; t += LANES) {
    const VECTOR given = LOAD(values + t), capped = CHOOSE(given > high, high, given),
                 value = CHOOSE(capped < low, low, capped), above = value - shape.knot;
    STORE(sum + t) += scale * (CHOOSE(above > 0, above, zero) - shape.centre - shape.slope * value);
  }
}

TARGET static void NAME(clamp)(const double *values, double most, int length, double *out) {
  const VECTOR high = most + (VECTOR){0};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR value = LOAD(values + t), capped = CHOOSE(value > high, high, value);
    STORE(out + t) = CHOOSE(capped < -high, -high, capped);
  }
}

TARGET static power_sums NAME(powers)(const double *x, const double *y, int length) {
  enum { SUMS = 11 };
  static const int of_x[SUMS] = {2, 1, 0, 3, 2, 1, 0, 4, 3, 2, 0},
                   of_y[SUMS] = {0, 1, 2, 0, 1, 2, 3, 0, 1, 2, 4};
  VECTOR sum[SUMS] = {{0}};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR a = LOAD(x + t), b = LOAD(y + t), aa = a * a, ab = a * b, bb = b * b;
    const VECTOR power[SUMS] = {aa,     ab,      bb,      aa * a,  aa * b, bb * a,
                                bb * b, aa * aa, aa * ab, aa * bb, bb * bb};
    UNROLL
    for (int i = 0; i < SUMS; i++) sum[i] += power[i];
  }
  power_sums sums = {{{0}}};
  UNROLL
  for (int i = 0; i < SUMS; i++) sums.sum[of_x[i]][of_y[i]] = NAME(total)(&sum[i]);
  return sums;
}

TARGET static shape_sums NAME(shape)(const double *values, int length) {
  VECTOR size = {0}, signed_square = {0}, square = {0};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR value = LOAD(values + t), absolute = CHOOSE(value < 0, -value, value);
    size += absolute;
    signed_square += value * absolute;
    square += value * value;
  }
  return (shape_sums){.size = NAME(total)(&size),
                      .signed_square = NAME(total)(&signed_square),
                      .square = NAME(total)(&square)};
}

TARGET static void NAME(butterflies)(split_complex values, split_complex twiddle, int half) {
  for (int t = 0; t < half; t += LANES) {
    double *re = values.re + t, *im = values.im + t;
    const VECTOR across = LOAD(re) - LOAD(re + half), up = LOAD(im) - LOAD(im + half);
    STORE(re) += LOAD(re + half);
    STORE(im) += LOAD(im + half);
    STORE(re + half) = across * LOAD(twiddle.re + t) - up * LOAD(twiddle.im + t);
    STORE(im + half) = across * LOAD(twiddle.im + t) + up * LOAD(twiddle.re + t);
  }
}

static const kernel_set NAME(kernels) = {.lanes = LANES,
                                         .cross_products = NAME(cross_products),
                                         .combine = NAME(combine),
                                         .multiply = NAME(multiply),
                                         .dot = NAME(dot),
                                         .weighted_dot = NAME(weighted_dot),

                                         .subtract_squares = NAME(subtract_squares),
                                         .add_bend = NAME(add_bend),
                                         .clamp = NAME(clamp),
                                         .powers = NAME(powers),
                                         .shape = NAME(shape),
                                         .butterflies = NAME(butterflies)};

#undef VECTOR
#undef MASK
#undef CHOOSE
#undef LOAD
#undef STORE
#undef NAME
#undef LANES
#undef TARGET
