#include "posterior.h"

#include <math.h>
#include <string.h>

/* Full steps would oscillate between weights that stand in for each other. */
static const double STEP = 0.6;
/* A factor is at most so many times as precise as the data, or the cavity would be rounding. */
static const double MOST_PRECISE = 1e4;

triangle posterior_room(job *work, int size) {
  const size_t stride = padded(size + 1);
  return (triangle){.entry = NEW(work, double, (2 * (size_t)size + 1) * stride), .stride = stride};
}

static double residual_squares(const posterior *self) {
  const double *last = triangle_row(self->cross, self->size);
  double left = last[self->size];
  for (int i = 0; i < self->size; i++) {
    const double *row = triangle_row(self->cross, i);
    left += self->mean[i] *
            (2 * dot_product(row, self->mean, i) + row[i] * self->mean[i] - 2 * last[i]);
  }
  return fmax(left, COLLINEAR_SHARE * last[self->size]);
}

static void fill_cavity(posterior *self, int i) {
  weight_prior *prior = &self->prior[i];
  const double precision = 1 / self->variance[i] - prior->precision;
  self->data[i].count = 0;
  if (!(self->variance[i] > 0 && precision * MOST_PRECISE * MOST_PRECISE > prior->precision))
    return;
  prior->cavity =
      (normal){.mean = (self->mean[i] / self->variance[i] - prior->shift) / precision / prior->unit,
               .variance = 1 / (precision * prior->unit * prior->unit)};
  self->data[i] = mixture_observe(prior->cavity, prior->group, 1);
}

static void factor_row(const posterior *self, triangle room, int i, double precision) {
  double *row =
      memcpy(triangle_row(room, i), triangle_row(self->cross, i), (i + 1) * sizeof(double));
  row[i] += self->noise * precision;
  cholesky_row(room, i);
}

void solve_posterior(posterior *self, triangle room) {
  const int size = self->size;
  double *mean = triangle_row(room, size), *column = triangle_row(room, size + 1), used = 0;
  for (int i = 0; i < size; i++) {
    factor_row(self, room, i, self->prior[i].precision);
    mean[i] = triangle_row(self->cross, size)[i] + self->noise * self->prior[i].shift;
  }
  cholesky_solve(room, size, mean);
  cholesky_coefficients(room, size, mean);
  self->change = 0;
  for (int i = 0; i < size; i++) {
    const weight_prior *prior = &self->prior[i];
    if (prior->kind != FLAT_PRIOR)
      self->variance[i] = self->noise * cholesky_inverse_column(room, size, i, column);
    if (self->variance[i] > 0)
      self->change = fmax(self->change, fabs(mean[i] - self->mean[i]) / sqrt(self->variance[i]));
    self->mean[i] = mean[i];
    used += (triangle_row(room, i)[i] > 0) * (1 - self->variance[i] * prior->precision);
    if (prior->kind == MIXED_PRIOR) fill_cavity(self, i);
  }
  self->df = self->windows - used;
  if (!self->knows_noise) self->noise = residual_squares(self) / fmax(self->df, 1);
}

/* A posterior that is wider than its cavity has no normal factor, so only its mean is matched. */
static void match_mixture(weight_prior *prior, const mixture *mixed, const mixture_datum *datum) {
  const normal cavity = prior->cavity, tilted = mixture_posterior(mixed, datum, cavity);
  const double total = fmin(fmax(1 / tilted.variance, (1 + 1 / MOST_PRECISE) / cavity.variance),
                            MOST_PRECISE / cavity.variance);
  const double precision = (total - 1 / cavity.variance) / (prior->unit * prior->unit);
  const double shift = (tilted.mean * total - cavity.mean / cavity.variance) / prior->unit;
  prior->precision += STEP * (precision - prior->precision);
  prior->shift += STEP * (shift - prior->shift);
}

/* Fellner and Schall's step towards the variance of the highest marginal likelihood. Returns the
 * end of the curve. */
static int match_curve(posterior *self, int first) {
  double used = 0, squares = 0, largest = 0;
  int end = first;
  for (; end < self->size && self->prior[end].kind == CURVE_PRIOR &&
         self->prior[end].group == self->prior[first].group;
       end++) {
    used += 1 - self->variance[end] * self->prior[end].precision;
    squares += self->mean[end] * self->mean[end];
    largest = fmax(largest, triangle_row(self->cross, end)[end] / self->noise);
  }
  const double precision =
      fmin(fmax(used / squares, largest / (MOST_PRECISE * MOST_PRECISE)), MOST_PRECISE * largest);
  for (int i = first; i < end && precision > 0; i++) self->prior[i].precision = precision;
  return end;
}

void match_priors(posterior *self, const mixture *mixed) {
  for (int i = 0; i < self->size; i++) {
    if (self->prior[i].kind == CURVE_PRIOR)
      i = match_curve(self, i) - 1;
    else if (mixed && self->data[i].count > 0)
      match_mixture(&self->prior[i], mixed, &self->data[i]);
  }
}

void posterior_covariance(const posterior *self, triangle room, triangle out) {
  const int size = self->size;
  for (int i = 0; i < size; i++) {
    const weight_prior *prior = &self->prior[i];
    const double of_data = 1 / (prior->cavity.variance * prior->unit * prior->unit);
    factor_row(self, room, i,
               self->data[i].count > 0
                   ? fmin(prior->precision, (1 / prior->least_variance - 1) * of_data)
                   : prior->precision);
  }
  cholesky_invert(room, size, self->noise,
                  (triangle){.entry = triangle_row(room, size + 1), .stride = room.stride}, out);
}
