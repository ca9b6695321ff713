#include "tails.h"

#include <math.h>

enum { MAX_NEWTON_STEPS = 40, LEAST_STRETCHES = 64, LONGEST_STRETCH = 32 };
/* Few stretches cannot give a high score, so one that reaches this is left as it was. */
static const double BEYOND_DOUBT = 6;
static const double KURTOSIS_STANDARD_ERRORS = 2.5, DISPERSION_STANDARD_ERRORS = 3;
/* Set by simulation on unrelated autoregressions of 100 to 3,000 rows. */
static const double PERSISTENCE_COST = 25;

/* For Gaussian noise the plain test is exact, whatever the source. */
static bool looks_gaussian(const double *residual, int length, int count) {
  const power_sums sums = kernels.powers(residual, length);
  const double variance = sums.second / count;
  const double excess = sums.fourth / (count * variance * variance) - 3;
  /* Gaussian noise passes the second bound about 99 times in 100. */
  return fabs(excess) < KURTOSIS_STANDARD_ERRORS * sqrt(24.0 / count) &&
         sums.largest_square < variance * (2 * log(count) + 6);
}

/* A saddlepoint (Cressie-Read) score for "these products have mean zero", capped at `ceiling`.
 * No product adds more than 1.75 to its square. */
static double tilted_score(const double *products, int length, double ceiling) {
  double tilt = 0, best = 0;
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    const tilt_sums sums = kernels.tilted(products, tilt, length);
    best = fmax(best, 1.75 * (length - sums.value));
    if (best >= ceiling * ceiling) return ceiling;
    if (!(sums.slope * sums.slope > 1e-9 * sums.curvature)) break;
    tilt += sums.slope / (7 * sums.curvature);
  }
  return sqrt(best);
}

/* Counts a stretch of rows as one product where the products come in episodes, as after a shared
 * shift in level. Overwrites the products. */
static double episode_score(double *products, int length, double score) {
  const int stretch = smaller(length / LEAST_STRETCHES, LONGEST_STRETCH);
  if (stretch < 2) return score;
  const double squares = kernels.dot(products, products, length);
  double total = 0, stretch_squares = 0;
  int count = 0;
  for (int begin = 0; begin < length; begin += stretch) {
    double sum = 0;
    for (int t = begin; t < smaller(begin + stretch, length); t++) sum += products[t];
    products[count++] = sum;
    total += sum;
    stretch_squares += sum * sum;
  }
  const double dispersion =
      (stretch_squares - total * total / count) / (squares - total * total / length);
  if (!(dispersion > 1 + DISPERSION_STANDARD_ERRORS * sqrt(2.0 / count))) return score;
  for (int i = count; i < padded(count); i++) products[i] = 0;
  const double lowered = tilted_score(products, padded(count), fmin(score, BEYOND_DOUBT));
  return lowered < BEYOND_DOUBT ? lowered : score;
}

/* A fit underrates its target's persistence, and a persistent source explains what that leaves. */
static double persistence_inflation(const double *source, const sample *windows, double target) {
  const int length = windows->data->length;
  const double own = kernels.dot(source, source + 1, length - VECTOR_PADDING) /
                     kernels.dot(source, source, length);
  const double overlap = fmax(0, own / (1 - own * fmin(target, 1)));
  return sqrt(1 + PERSISTENCE_COST * overlap / windows->count);
}

double guarded_score(const residual_pair *pair, double score) {
  const int length = pair->windows->data->length;
  const double inflation =
      isnan(pair->persistence)
          ? 1
          : persistence_inflation(pair->source, pair->windows, pair->persistence);
  const double free_share = sqrt(pair->windows->data->free_share);
  double *products = pair->source;
  kernels.multiply(pair->target, pair->source, length, products);
  score /= free_share;
  if (!looks_gaussian(pair->target, length, pair->windows->count))
    score = tilted_score(products, length, score);
  return episode_score(products, length, score) * free_share / inflation;
}
