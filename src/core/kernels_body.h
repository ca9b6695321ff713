/* The kernels, for vectors of LANES doubles. kernels.c includes this once per instruction set. */

typedef double NAME(vector) __attribute__((vector_size(LANES * 8), aligned(8), may_alias));
typedef int64_t NAME(mask) __attribute__((vector_size(LANES * 8)));
#define VECTOR NAME(vector)
#define LOAD(place) (*(const VECTOR *)(place))
#define STORE(place) (*(VECTOR *)(place))
#define POSITIVE_PART(v) ((VECTOR)((NAME(mask))(v) & (NAME(mask))((v) > 0)))

TARGET static inline double NAME(total)(const VECTOR *v) {
  pair sum = {0, 0};
  UNROLL
  for (int lane = 0; lane < LANES; lane += 2) sum += (pair){(*v)[lane], (*v)[lane + 1]};
  return sum[0] + sum[1];
}

/* Twelve running sums, three columns of b and one of a fill the sixteen registers of AVX2. */
TARGET static inline void NAME(tile)(const double *packed, const double *const *b, int length,
                                     double out[TILE_A][TILE_B]) {
  VECTOR sum[TILE_A][TILE_B] = {{{0}}};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR b0 = LOAD(b[0] + t), b1 = LOAD(b[1] + t), b2 = LOAD(b[2] + t);
    UNROLL
    for (int i = 0; i < TILE_A; i++) {
      VECTOR a = LOAD(packed + (size_t)t * TILE_A + (size_t)i * LANES);
      KEEP_IN_REGISTER(a);
      sum[i][0] += a * b0;
      sum[i][1] += a * b1;
      sum[i][2] += a * b2;
    }
  }
  UNROLL
  for (int i = 0; i < TILE_A; i++) {
    UNROLL
    for (int j = 0; j < TILE_B; j++) out[i][j] = NAME(total)(&sum[i][j]);
  }
}

/* Interleaves weighted columns of a. Past the last column it repeats that one. */
TARGET static inline void NAME(pack)(const product *task, int first, int begin, int length,
                                     double *packed) {
  for (int i = 0; i < TILE_A; i++) {
    const double *from = task->a.column[smaller(first + i, task->a.count - 1)] + begin;
    for (int t = 0; t < length; t += LANES) {
      VECTOR value = LOAD(from + t);
      if (task->weight) value *= LOAD(task->weight + begin + t);
      STORE(packed + (size_t)t * TILE_A + (size_t)i * LANES) = value;
    }
  }
}

TARGET static void NAME(cross_products)(const product *task) {
  _Alignas(64) double packed[TILE_A * CHUNK];
  for (int begin = task->begin; begin < task->end; begin += CHUNK) {
    const int length = smaller(CHUNK, task->end - begin);
    for (int i = 0; i < task->a.count; i += TILE_A) {
      NAME(pack)(task, i, begin, length, packed);
      const int height = smaller(TILE_A, task->a.count - i);
      const int b_end = task->lower_only ? smaller(i + height, task->b.count) : task->b.count;
      for (int j = 0; j < b_end; j += TILE_B) {
        const double *b[TILE_B];
        double sums[TILE_A][TILE_B];
        for (int k = 0; k < TILE_B; k++) b[k] = task->b.column[smaller(j + k, b_end - 1)] + begin;
        NAME(tile)(packed, b, length, sums);
        for (int row = 0; row < height; row++)
          for (int k = 0; k < smaller(TILE_B, b_end - j); k++)
            task->out[(i + row) * task->stride + j + k] += sums[row][k];
      }
    }
  }
}

/* Sums `width` neighbouring vectors at once, so that the additions overlap. */
TARGET static inline __attribute__((always_inline)) void
NAME(combine_at)(columns from, const double *coefficient, const double *weight, int t, int width,
                 double *out) {
  VECTOR sum[COMBINE_WIDTH] = {{0}};
  for (int i = 0; i < from.count; i++) {
    UNROLL
    for (int k = 0; k < width; k++)
      sum[k] += coefficient[i] * LOAD(from.column[i] + t + (size_t)k * LANES);
  }
  UNROLL
  for (int k = 0; k < width; k++) {
    const int at = t + k * LANES;
    if (weight) sum[k] *= LOAD(weight + at);
    STORE(out + at) = sum[k];
  }
}

TARGET static void NAME(combine)(columns from, const double *coefficient, const double *weight,
                                 int length, double *out) {
  int t = 0;
  for (; t + COMBINE_WIDTH * LANES <= length; t += COMBINE_WIDTH * LANES)
    NAME(combine_at)(from, coefficient, weight, t, COMBINE_WIDTH, out);
  for (; t < length; t += LANES) NAME(combine_at)(from, coefficient, weight, t, 1, out);
}

TARGET static void NAME(multiply)(const double *a, const double *b, int length, double *out) {
  for (int t = 0; t < length; t += LANES) STORE(out + t) = LOAD(a + t) * LOAD(b + t);
}

TARGET static double NAME(dot)(const double *a, const double *b, int length) {
  VECTOR sum = {0};
  for (int t = 0; t < length; t += LANES) sum += LOAD(a + t) * LOAD(b + t);
  return NAME(total)(&sum);
}

TARGET static power_sums NAME(powers)(const double *values, int length) {
  VECTOR second = {0}, fourth = {0}, largest = {0};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR square = LOAD(values + t) * LOAD(values + t);
    const NAME(mask) grows = (NAME(mask))(square > largest);
    second += square;
    fourth += square * square;
    largest = (VECTOR)(((NAME(mask))square & grows) | ((NAME(mask))largest & ~grows));
  }
  power_sums sums = {NAME(total)(&second), NAME(total)(&fourth), 0};
  for (int lane = 0; lane < LANES; lane++)
    sums.largest_square = fmax(sums.largest_square, largest[lane]);
  return sums;
}

TARGET static tilt_sums NAME(tilted)(const double *values, double tilt, int length) {
  VECTOR value = {0}, slope = {0}, curvature = {0};
  for (int t = 0; t < length; t += LANES) {
    const VECTOR v = LOAD(values + t), line = 1 - tilt * v, base = POSITIVE_PART(line);
    const VECTOR cube = base * base * base, high = cube * base, weighted = v * cube;
    value += high * high;
    slope += high * weighted;
    curvature += weighted * weighted;
  }
  return (tilt_sums){NAME(total)(&value), NAME(total)(&slope), NAME(total)(&curvature)};
}

static const kernel_set NAME(kernels) = {
    NAME(cross_products), NAME(combine), NAME(multiply), NAME(dot), NAME(powers), NAME(tilted)};

#undef VECTOR
#undef LOAD
#undef STORE
#undef POSITIVE_PART
#undef NAME
#undef LANES
#undef TARGET
