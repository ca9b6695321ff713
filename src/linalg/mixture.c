#include "mixture.h"

#include <math.h>
#include <string.h>

/* The scales' variances, from none to that of a weight of 10. */
static const double VARIANCE[SCALES] = {0, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10, 100};
/* A group leans on all groups, and all lean on even shares, as if on one weight per scale. */
static const double BORROWED_WEIGHTS = SCALES;

/* Scores go up to 8 in steps of an eighth, and variances halve from 1. */
enum { SCORE_BINS = 64, BINS_PER_SCORE = 8, VARIANCE_BINS = 32 };

mixture mixture_new(job *work, int groups) {
  const mixture self = {.groups = groups,
                        .share = job_allocate(work, groups, sizeof *self.share),
                        .found = job_allocate(work, groups, sizeof *self.found)};
  for (int g = 0; g < groups; g++)
    for (int k = 0; k < SCALES; k++) self.share[g][k] = 1.0 / SCALES;
  return self;
}

mixture_datum mixture_observe(normal estimate, int group, double count) {
  mixture_datum self = {.count = count, .group = group};
  const double half = estimate.mean * estimate.mean / 2,
               widest = half / (estimate.variance + VARIANCE[SCALES - 1]);
  for (int k = 0; k < SCALES; k++) {
    const double precision = 1 / (estimate.variance + VARIANCE[k]),
                 fall = half * precision - widest;
    self.density[k] = fall < 50 ? exp(-fall) * sqrt(precision) : 0;
  }
  return self;
}

static inline double weigh(const mixture *self, const mixture_datum *datum, double *chance) {
  double total = 0;
  for (int k = 0; k < SCALES; k++)
    total += chance[k] = self->share[datum->group][k] * datum->density[k];
  return total;
}

static double learn_once(const mixture *self, const mixture_datum *data, size_t count) {
  double all[SCALES], total = BORROWED_WEIGHTS, change = 0;
  memset(self->found, 0, self->groups * sizeof *self->found);
  for (const mixture_datum *next = data; next < data + count; next++) {
    if (next->count == 0) continue;
    double chance[SCALES];
    const double scale = next->count / weigh(self, next, chance);
    for (int k = 0; k < SCALES; k++) self->found[next->group][k] += scale * chance[k];
    total += next->count;
  }
  for (int k = 0; k < SCALES; k++) {
    all[k] = BORROWED_WEIGHTS / SCALES;
    for (int g = 0; g < self->groups; g++) all[k] += self->found[g][k];
  }
  for (int g = 0; g < self->groups; g++) {
    double size = BORROWED_WEIGHTS;
    for (int k = 0; k < SCALES; k++) size += self->found[g][k];
    for (int k = 0; k < SCALES; k++) {
      const double share = (self->found[g][k] + BORROWED_WEIGHTS * all[k] / total) / size;
      change = fmax(change, fabs(share - self->share[g][k]));
      self->share[g][k] = share;
    }
  }
  return change;
}

double mixture_learn(const mixture *self, const mixture_datum *data, size_t count, int steps) {
  double change = 0;
  for (int step = 0; step < steps; step++) change = learn_once(self, data, count);
  return change;
}

normal mixture_posterior(const mixture *self, const mixture_datum *datum, normal estimate) {
  double chance[SCALES], kept = 0, squares = 0;
  const double total = weigh(self, datum, chance);
  for (int k = 1; k < SCALES; k++) {
    const double share = VARIANCE[k] / (VARIANCE[k] + estimate.variance);
    kept += chance[k] * share / total;
    squares += chance[k] * share * share / total;
  }
  const double between = fmax(squares - kept * kept, 0) * estimate.mean * estimate.mean;
  return (normal){.mean = kept * estimate.mean, .variance = kept * estimate.variance + between};
}

mixture_bins mixture_bins_new(job *work, int groups, double estimates, size_t others) {
  const size_t all = (size_t)groups * SCORE_BINS * VARIANCE_BINS,
               most = (size_t)fmin(estimates, (double)all);
  return (mixture_bins){.groups = groups,
                        .count = 0,
                        .place = NEW(work, int, most > 0 ? all : 0),
                        .data = NEW(work, mixture_datum, most + others),
                        .typical = NEW(work, normal, most)};
}

int mixture_bin(mixture_bins *self, normal estimate, int group) {
  int halvings = 0;
  (void)frexp(estimate.variance, &halvings);
  halvings = halvings > 0 ? 0 : -halvings < VARIANCE_BINS ? -halvings : VARIANCE_BINS - 1;
  const double size = BINS_PER_SCORE * fabs(estimate.mean) / sqrt(estimate.variance);
  const int score = size < SCORE_BINS - 1 ? (int)size : SCORE_BINS - 1;
  int *place = &self->place[((size_t)group * VARIANCE_BINS + halvings) * SCORE_BINS + score];
  if (*place == 0) {
    const double variance = ldexp(sqrt(0.5), -halvings);
    const normal typical = self->typical[self->count] =
        (normal){.mean = (score + 0.5) / BINS_PER_SCORE * sqrt(variance), .variance = variance};
    self->data[self->count] = mixture_observe(typical, group, 0);
    *place = ++self->count;
  }
  self->data[*place - 1].count++;
  return *place - 1;
}

void mixture_settle_bins(const mixture *prior, const mixture_bins *self) {
  for (int i = 0; i < self->count; i++) {
    const normal before = self->typical[i],
                 after = mixture_posterior(prior, &self->data[i], before);
    self->typical[i] = (normal){.mean = after.mean / before.mean,
                                .variance = fmax(after.variance / before.variance, LEAST_VARIANCE)};
  }
}
