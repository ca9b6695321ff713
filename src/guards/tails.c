#include "tails.h"

#include <math.h>

#include "memory.h"

enum { MAX_NEWTON_STEPS = 40, LEAST_STRETCHES = 64, LONGEST_STRETCH = 32 };
/* Few stretches cannot give a high score, so one that reaches this is left as it was. */
static const double BEYOND_DOUBT = 6;
/* A large product's square is this many times the mean, and this share of the total. */
static const double LARGE_PRODUCT = 6, LARGE_SHARE = 0.005, LEAST_FREE = 0.01;
/* Always taking the lower of two scores would make null p-values too large. */
static const double MOST_RAISED = 1.15;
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
  double tilt = 0, best = 0, steepest = 0;
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    const tilt_sums sums = kernels.tilted(products, tilt, length);
    best = fmax(best, 1.75 * (length - sums.value));
    if (best >= ceiling * ceiling) return ceiling;
    if (!(sums.slope * sums.slope > 1e-9 * sums.curvature)) break;
    /* The plain score's own tilt. A steeper one would count even negligible products in full. */
    if (step == 0) steepest = ceiling * ceiling / (7 * fabs(sums.slope));
    const double next = fmax(-steepest, fmin(steepest, tilt + sums.slope / (7 * sums.curvature)));
    if (next == tilt) break;
    tilt = next;
  }
  return sqrt(best);
}

double episode_dispersion(double *products, int length, int *count) {
  const int stretch = smaller(length / LEAST_STRETCHES, LONGEST_STRETCH);
  if (stretch < 2) return 1;
  const double squares = kernels.dot(products, products, length);
  double total = 0, stretch_squares = 0;
  int stretches = 0;
  for (int begin = 0; begin < length; begin += stretch) {
    double sum = 0;
    for (int t = begin; t < smaller(begin + stretch, length); t++) sum += products[t];
    products[stretches++] = sum;
    total += sum;
    stretch_squares += sum * sum;
  }
  *count = stretches;
  const double dispersion =
      (stretch_squares - total * total / stretches) / (squares - total * total / length);
  return dispersion > 1 + DISPERSION_STANDARD_ERRORS * sqrt(2.0 / stretches) ? dispersion : 1;
}

/* Counts a stretch of rows as one product where the products come in episodes, as after a shared
 * shift in level. */
static double episode_score(double *products, int length, double score) {
  int count = 0;
  if (episode_dispersion(products, length, &count) == 1) return score;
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

static double alignment(const residual_pair *pair) {
  const int length = pair->fit->windows->data->length;
  return kernels.dot(pair->target, pair->source, length) /
         sqrt(kernels.dot(pair->source, pair->source, length));
}

/* Replaces the source by its departures from its level, and returns the share of the correlation
 * that is left. */
static double remove_level(const residual_pair *pair) {
  const double before = alignment(pair);
  regression *fit = pair->fit;
  less_level(fit->windows, pair->slow_source, pair->scratch);
  regression_add(fit, pair->scratch);
  regression_fit(fit, fit->windows, fit->size - 1);
  regression_residual(fit, fit->size - 1, pair->conditions, pair->source);
  fit->size--;
  return fmin(fmax(alignment(pair) / before, 0), 1);
}

/* Fitting shrinks both residuals, so their products vary less than their sum does, and most of all
 * on rows of high leverage. The largest products get their own row's leverage, the rest the mean.
 */
static double shrinkage(const residual_pair *pair) {
  const sample *windows = pair->fit->windows;
  const double *products = pair->scratch;
  const double mean_leverage =
      (double)cholesky_rank(pair->fit->factor, pair->conditions) / windows->count;
  const double total = kernels.dot(products, products, windows->data->length);
  const double large = total * fmax(LARGE_PRODUCT / windows->count, LARGE_SHARE);
  double rest = total, corrected = 0;
  for (int t = 0; t < windows->data->raw.rows; t++) {
    const double square = products[t] * products[t];
    if (!(square > large)) continue;
    rest -= square;
    corrected += square / fmax(1 - regression_leverage(pair->fit, pair->conditions, t), LEAST_FREE);
  }
  corrected += rest / fmax(1 - mean_leverage, LEAST_FREE);
  return total > 0 ? sqrt(windows->data->free_share * total / corrected) : 1;
}

static void fill_products(const residual_pair *pair) {
  kernels.multiply(pair->target, pair->source, pair->fit->windows->data->length, pair->scratch);
}

double robust_score(const residual_pair *pair, double score) {
  fill_products(pair);
  const double shrink = shrinkage(pair);
  return shrink * tilted_score(pair->scratch, pair->fit->windows->data->length,
                               MOST_RAISED * score / shrink);
}

/* The plain score stays only as far as the instrumented pair agrees with it. */
static double without_baselines(const residual_pair *pair, double score) {
  const int length = pair->fit->windows->data->length;
  const baseline_scratch *valid = pair->baselines;
  instrument_pair(valid, pair->fit, pair->conditions, pair->target, pair->source);
  kernels.multiply(valid->target, valid->source, length, pair->scratch);
  const bool agrees = alignment(pair) * kernels.dot(valid->target, valid->source, length) > 0;
  return agrees ? tilted_score(pair->scratch, length, score) : 0;
}

double guarded_score(const residual_pair *pair, double score) {
  const int length = pair->fit->windows->data->length;
  if (pair->fit->windows->data->has_short_baselines) return without_baselines(pair, score);
  if (pair->slow_source) score *= remove_level(pair);
  fill_products(pair);
  const double shrink = shrinkage(pair);
  score /= shrink;
  if (!looks_gaussian(pair->target, length, pair->fit->windows->count))
    score = tilted_score(pair->scratch, length, score);
  if (isnan(pair->persistence)) return shrink * score;
  score = shrink * episode_score(pair->scratch, length, score);
  return score / persistence_inflation(pair->source, pair->fit->windows, pair->persistence);
}
