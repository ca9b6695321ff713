#include "link.h"

#include <string.h>

enum { MAX_ROUNDS = 25 };
/* Where a source tells a category for certain, least squares has no end. So no weight is expected
 * to be over 30. */
static const double LEAST_PRECISION = 1e-3;
/* In standard errors. */
static const double SETTLED = 1e-3;
/* The excess variance starts at the first. At the second a count is as good as Poisson's. */
static const double FIRST_EXCESS = 0.1, LEAST_EXCESS = 1e-4;
/* These keep a logarithm and a division finite: a group's mean as a share of the overall one, and
 * the slope of the mean along the link. */
static const double LEAST_GROUP_SHARE = 0.01, LEAST_SLOPE = 1e-6;

typedef struct {
  const series *data;
  family *kind;
  const double *raw, *mask;
  double *sum, *weight, *response, *offset;
} link_fit;

/* Absorbed means belong to the response here, and cannot be taken out of it. */
static void fill_offset(const link_fit *self, int target) {
  const series_column *column = &self->data->column[target];
  const bool has_groups = self->kind->link == LOG && self->data->df_share < 1;
  for (int t = 0; t < self->data->raw.rows; t++)
    self->offset[t] =
        has_groups && self->mask[t] > 0
            ? log(fmax((self->raw[t] - column->scale * column->values[t]) / column->centre,
                       LEAST_GROUP_SHARE))
            : 0;
}

static link_fit start_link(const estimating *self, int worker, int target, const sample *windows) {
  double *const *vector = self->workers[worker].vector + MAX_PRODUCTS;
  const link_fit fit = {windows->data,
                        &self->out.families[target],
                        windows->data->raw.column[target],
                        windows->mask,
                        vector[0],
                        vector[1],
                        vector[2],
                        vector[3]};
  fill_offset(&fit, target);
  return fit;
}

/* The sum of 1 / (first + k) over k below `count`. The later terms are an integral, with the
 * midpoint rule's correction, so a huge count costs no more than a small one. */
static double harmonic_sum(double first, double count) {
  enum { EXACT_TERMS = 64 };
  double sum = 0;
  for (int k = 0; k < EXACT_TERMS && k < count; k++) sum += 1 / (first + k);
  if (count <= EXACT_TERMS) return sum;
  const double low = first + EXACT_TERMS - 0.5, high = first + count - 0.5;
  return sum + log(high / low) + (1 / (high * high) - 1 / (low * low)) / 24;
}

/* One scoring step for the logarithm of the negative binomial's excess, from the rows' scores. */
static void update_excess(const link_fit *self) {
  const double size = 1 / fmax(self->kind->excess, LEAST_EXCESS);
  double total = 0, squares = 0;
  for (int t = 0; t < self->data->raw.rows; t++) {
    if (self->mask[t] == 0) continue;
    const double mean = family_mean(self->kind, self->sum[t] + self->offset[t]);
    const double score = (mean - self->raw[t]) / (size + mean) - log1p(mean / size) +
                         harmonic_sum(size, self->raw[t]);
    total -= size * score;
    squares += size * size * score * score;
  }
  self->kind->excess = exp(fmin(fmax(total / fmax(squares, COLLINEAR_SHARE), -1), 1)) / size;
}

/* Returns the rows in use. */
static double fill_working(const link_fit *self, int level) {
  const family *kind = self->kind;
  double count = 0;
  for (int t = 0; t < self->data->raw.rows; t++) {
    self->weight[t] = self->response[t] = 0;
    if (self->mask[t] == 0 || (kind->link == LOGIT && self->raw[t] < kind->level[level])) continue;
    const double mean = family_mean(kind, self->sum[t] + self->offset[t]);
    const double slope = fmax(kind->link == LOG ? mean : mean * (1 - mean), LEAST_SLOPE);
    const double value = kind->link == LOG ? self->raw[t] : self->raw[t] > kind->level[level];
    self->weight[t] = kind->link == LOG ? slope / (1 + kind->excess * mean) : slope;
    self->response[t] = self->sum[t] + (value - mean) / slope;
    count++;
  }
  return count;
}

static void fill_sum(const link_fit *self, const equation_worker *own, const posterior *fit) {
  kernels.combine((columns){own->view, fit->size}, fit->mean, self->mask, self->data->length,
                  self->sum);
}

/* The start is halfway between each row and a typical one, as in glm(). */
static void start_sum(const link_fit *self, int target, int level) {
  for (int t = 0; t < self->data->raw.rows; t++)
    self->sum[t] =
        self->mask[t] == 0 ? 0
        : self->kind->link == LOG
            ? log((self->raw[t] + self->data->column[target].centre) / 2) - self->offset[t]
        : self->raw[t] > self->kind->level[level] ? 1
                                                  : -1;
}

void fit_link(const estimating *self, int worker, int target, const sample *windows) {
  equation_worker *own = &self->workers[worker];
  const link_fit link = start_link(self, worker, target, windows);
  sample working = *windows;
  working.weight = link.weight;
  link.kind->excess = link.kind->link == LOG ? FIRST_EXCESS : 0;
  for (int level = 0; level < equation_count(link.kind); level++) {
    posterior *fit = &self->equation[target].fit[level];
    for (int i = 0; i < fit->size; i++)
      fit->prior[i].precision = fmax(fit->prior[i].precision, LEAST_PRECISION);
    fit->noise = 1;
    fit->knows_noise = true;
    own->view[fit->size] = link.response;
    start_sum(&link, target, level);
    for (int round = 0; round < MAX_ROUNDS && !job_stopped(self->work); round++) {
      fit->windows = fill_working(&link, level);
      cross_columns(NULL, &working, (columns){own->view, fit->size + 1}, own->at, fit->cross.entry,
                    fit->cross.stride);
      if (round > 0) match_priors(fit, NULL);
      solve_posterior(fit, own->room);
      const double before = link.kind->excess;
      memcpy(link.response, link.sum, link.data->length * sizeof(double));
      fill_sum(&link, own, fit);
      if (link.kind->link == LOG) update_excess(&link);
      double moved = 0;
      for (int t = 0; t < link.data->raw.rows; t++)
        moved += link.weight[t] * pow(link.sum[t] - link.response[t], 2);
      if (moved < SETTLED && fabs(link.kind->excess - before) < SETTLED) break;
    }
  }
}

void link_residual(const estimating *self, int worker, int target, const sample *windows,
                   double *out) {
  const link_fit link = start_link(self, worker, target, windows);
  const family *kind = link.kind;
  const int rows = link.data->raw.rows;
  for (int t = 0; t < rows; t++) {
    out[t] = link.mask[t] > 0 ? link.raw[t] - (kind->link == LOGIT ? kind->level[0] : 0) : 0;
    link.weight[t] = link.mask[t];
  }
  for (int level = 0; level < equation_count(kind); level++) {
    fill_sum(&link, &self->workers[worker], &self->equation[target].fit[level]);
    const double step = kind->link == LOGIT ? kind->level[level + 1] - kind->level[level] : 1;
    for (int t = 0; t < rows; t++)
      out[t] -= step * (link.weight[t] *= family_mean(kind, link.sum[t] + link.offset[t]));
  }
  for (int t = 0; t < rows; t++) out[t] /= link.data->column[target].scale;
}
