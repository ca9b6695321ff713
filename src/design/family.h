/* What values a variable takes, and how its equation's sum gives its mean. */
#ifndef CITS_FAMILY_H
#define CITS_FAMILY_H

#include <math.h>

#include "linalg/ranks.h"

/* R's `family_kinds` and `link_kinds` have the same order. A SCORE is a category that is a number.
 */
typedef enum { NORMAL, COUNT, SCORE, CATEGORY } family_kind;
typedef enum { IDENTITY, LOG, LOGIT } link_kind;

typedef struct {
  family_kind kind;
  link_kind link;
  double low, high; /* of its values */
  double excess;    /* a count's variance is mean + excess mean^2 */
  int n_levels;
  const double *level; /* rising */
} family;

/* Under the logit link, each level but the last has an equation, for going beyond it. */
static inline int equation_count(const family *self) {
  return self->link == LOGIT ? self->n_levels - 1 : 1;
}

/* No count's mean goes far beyond the data. */
static inline double family_mean(const family *self, double sum) {
  if (self->link == IDENTITY || isnan(sum)) return sum;
  return self->link == LOG ? fmin(exp(sum), 2 * self->high) : 1 / (1 + exp(-sum));
}

/* Such a column, as spike counts are, has no curve to follow. */
bool is_mostly_constant(const double *values, int rows);

/* Reads the kind from a column's values, and leaves the link as the identity. `room` holds the
 * levels. */
family describe_values(const double *values, int rows, bool is_symbolic, double room[MAX_SYMBOLS]);

/* The count that a share `chance` of those with this mean do not exceed. */
double count_quantile(const family *self, double mean, double chance);

#endif
