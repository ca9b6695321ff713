#include "family.h"

#include <string.h>

#include "profile.h"

/* Whole numbers are counts if they come near 0, and stay so small that a 0 has a chance at all. */
enum { MOST_LEAST_COUNT = 5, MOST_COUNT = 300 };
/* Ratings have few values too, but vary less than counts do. */
enum { MOST_RATINGS = 10 };
static const double RATING_DISPERSION = 0.8;
/* The share of one value. */
static const double MOSTLY_CONSTANT = 0.8;

bool is_mostly_constant(const double *values, int rows) {
  int changes = 0;
  for (int t = 1; t < rows; t++) changes += values[t] != values[t - 1];
  return changes < 2 * MOSTLY_CONSTANT * (1 - MOSTLY_CONSTANT) * rows;
}

/* Returns 0 if there are more than `most`. */
static int list_levels(const double *values, int rows, int most, double *level) {
  int count = 0;
  double last = NAN;
  for (int t = 0; t < rows; t++) {
    if (values[t] == last || isnan(values[t])) continue;
    const int at = first_at_least(level, 0, count, last = values[t]);
    if (at < count && level[at] == last) continue;
    if (count == most) return 0;
    memmove(level + at + 1, level + at, (count++ - at) * sizeof(double));
    level[at] = last;
  }
  return count;
}

/* The variance over the mean, or 0 unless all values are whole. */
static double dispersion_of(const double *values, int rows) {
  double count = 0, sum = 0, squares = 0;
  for (int t = 0; t < rows; t++) {
    if (isnan(values[t])) continue;
    if (values[t] != (int)values[t]) return 0;
    count++;
    sum += values[t];
    squares += values[t] * values[t];
  }
  return squares / sum - sum / count;
}

family describe_values(const double *values, int rows, bool is_symbolic, double room[MAX_SYMBOLS]) {
  const column_profile range = profile_column(values, rows);
  family self = {
      .kind = NORMAL, .link = IDENTITY, .low = range.lowest, .high = range.highest, .level = room};
  const bool is_small = self.low >= 0 && self.low <= MOST_LEAST_COUNT && self.high <= MOST_COUNT;
  const double dispersion = is_small ? dispersion_of(values, rows) : 0;
  self.n_levels = list_levels(values, rows, is_symbolic ? MAX_SYMBOLS : MOST_RATINGS, room);
  if (self.n_levels > 1 && (is_symbolic || self.n_levels == 2 || dispersion < RATING_DISPERSION))
    self.kind = SCORE;
  else if (dispersion > 0)
    self.kind = COUNT;
  if (self.kind != SCORE) self.n_levels = 0;
  return self;
}

/* A gamma with the same variance, by Wilson and Hilferty's cube of Tukey's near-normal score. */
static double large_quantile(double mean, double relative_variance, double chance) {
  const double score = 4.91 * (pow(chance, 0.14) - pow(1 - chance, 0.14));
  return round(mean *
               pow(fmax(1 - relative_variance / 9 + score * sqrt(relative_variance) / 3, 0), 3));
}

double count_quantile(const family *self, double mean, double chance) {
  mean = fmin(fmax(mean, 0), 2 * fmax(self->high, MOST_COUNT));
  if (mean > 2 * MOST_COUNT) return large_quantile(mean, 1 / mean + self->excess, chance);
  const double odds = self->excess * mean;
  double count = 0, mass = exp(odds > 0 ? -log1p(odds) / self->excess : -mean);
  for (chance -= mass; chance > 0 && mass > 0 && count < 1e3 * MOST_COUNT; count++)
    chance -= mass *= (mean + odds * count) / ((1 + odds) * (count + 1));
  return count;
}
