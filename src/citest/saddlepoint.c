#include "saddlepoint.h"

#include <math.h>

/* More bins change a score by less than 1%. */
enum { BINS = 16, MAX_STEPS = 40 };

/* A standardised distribution on a few values: two per bin, which keep its mean and variance. */
typedef struct {
  int count;
  double value[2 * BINS], chance[2 * BINS];
} atoms;

static atoms summarise(const sample *windows, const double *values) {
  const int rows = windows->data->raw.rows;
  double lowest = 0, highest = 0;
  for (int t = 0; t < rows; t++) {
    lowest = values[t] < lowest ? values[t] : lowest;
    highest = values[t] > highest ? values[t] : highest;
  }
  /* Four copies, so that neighbouring rows in one bin do not wait for each other. */
  double sums[4][BINS + 1][3] = {{{0}}};
  const double per_bin = (BINS - 0.5) / (highest - lowest);
  for (int t = 0; t < rows; t++) {
    double *bin = sums[t % 4][(int)((values[t] - lowest) * per_bin)];
    bin[0] += windows->mask[t];
    bin[1] += values[t];
    bin[2] += values[t] * values[t];
  }
  double total[3] = {0};
  for (int b = 0; b < BINS; b++)
    for (int k = 0; k < 3; k++)
      total[k] += sums[0][b][k] += sums[1][b][k] + sums[2][b][k] + sums[3][b][k];
  const double centre = total[1] / total[0], spread = sqrt(total[2] / total[0] - centre * centre);
  atoms self = {0};
  for (int b = 0; b < BINS; b++) {
    const double *bin = sums[0][b];
    if (bin[0] == 0) continue;
    const double mean = bin[1] / bin[0], half = sqrt(fmax(bin[2] / bin[0] - mean * mean, 0));
    for (int side = -1; side <= 1; side += 2) {
      self.value[self.count] = (mean + side * half - centre) / spread;
      self.chance[self.count++] = bin[0] / total[0] / 2;
    }
  }
  return self;
}

/* One product's mean cumulant generating function, and its two derivatives. */
typedef struct {
  double value, slope, curvature;
} cumulants;

static cumulants generate(const atoms *x, const atoms *y, double point) {
  cumulants sum = {0};
  for (int i = 0; i < x->count; i++) {
    const double rate = point * x->value[i], top = rate * y->value[rate > 0 ? y->count - 1 : 0];
    double mass = 0, first = 0, second = 0;
    for (int j = 0; j < y->count; j++) {
      const double weight = y->chance[j] * exp(rate * y->value[j] - top);
      mass += weight;
      first += weight * y->value[j];
      second += weight * y->value[j] * y->value[j];
    }
    first /= mass;
    sum.value += x->chance[i] * (top + log(mass));
    sum.slope += x->chance[i] * x->value[i] * first;
    sum.curvature += x->chance[i] * x->value[i] * x->value[i] * (second / mass - first * first);
  }
  return sum;
}

double saddlepoint_score(const sample *windows, const double *x, const double *y, double score,
                         double ratio) {
  const atoms source = summarise(windows, x), target = summarise(windows, y);
  const double rows = windows->count * ratio, goal = score / sqrt(windows->count) / ratio;
  double point = goal, inner = 0, outer = copysign(INFINITY, goal);
  cumulants at = {0};
  /* Newton's method, kept inside a bracket. The sum can lie at the very end of its range. */
  for (int step = 0; step < MAX_STEPS; step++) {
    at = generate(&source, &target, point);
    if (fabs(at.slope - goal) < 1e-3 * fabs(goal) || step == MAX_STEPS - 1) break;
    if (fabs(at.slope) < fabs(goal))
      inner = point;
    else
      outer = point;
    const double next = point + (goal - at.slope) / at.curvature;
    const double limit = isinf(outer) ? 2 * point : outer;
    point = (next - inner) * (limit - next) > 0 ? next : isinf(outer) ? limit : (inner + outer) / 2;
  }
  const double root = sqrt(fmax(2 * rows * (point * goal - at.value), 0));
  const double wald = fabs(point) * sqrt(fmax(rows * at.curvature, 0));
  /* The correction fails at the centre, and where the sum has only a few values left to take. */
  const double correction = root > 1 && wald > 1 ? log(wald / root) / root : 0;
  return fmax(root + correction, 0);
}
