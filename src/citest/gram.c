#include "gram.h"

#include <math.h>
#include <string.h>

#include "linalg/distributions.h"

gram_model *gram_new(job *work, int most_columns, int offers, int members) {
  gram_model *self = NEW(work, gram_model, 1);
  double **vector = vectors_new(work, 0, offers + 1, 4);
  *self = (gram_model){.onto = projection_new(work, offers + 1, members),
                       .member = NEW(work, int, members),
                       .position = NEW(work, int, offers + 1),
                       .square = vector[0],
                       .response_row = vector[1],
                       .left = vector[2],
                       .shared = vector[3],
                       .weight = NEW(work, double, members),
                       .scratch = NEW(work, double, members),
                       .column_row = NEW(work, double, padded(most_columns))};
  return self;
}

static blend tracked(const gram_model *self, int which) {
  return which < self->n_offers ? self->offer[which]
                                : (blend){.first = self->of.response, .count = 1, .weight = NULL};
}

static void fill_row(const gram_model *self, blend of, double *out) {
  const double *row = triangle_row(self->of.cross, of.first);
  if (of.weight) {
    for (int i = 0; i < self->of.columns; i++)
      self->column_row[i] =
          small_dot(triangle_row(self->of.cross, i) + of.first, of.weight, of.count);
    row = self->column_row;
  }
  for (int i = 0; i < self->n_offers; i++) {
    const blend other = self->offer[i];
    out[i] =
        other.weight ? small_dot(row + other.first, other.weight, other.count) : row[other.first];
  }
  out[self->n_offers] = row[self->of.response];
  for (int i = self->n_offers + 1; i < self->onto.width; i++) out[i] = 0;
}

void gram_use(gram_model *self, gram_matrix of, const blend *offer, int n_offers) {
  while (self->n_members > 0) self->position[self->member[--self->n_members]] = 0;
  self->of = of;
  self->offer = offer;
  self->n_offers = n_offers;
  self->onto.width = padded(n_offers + 1);
  self->onto.settled = 0;
  for (int i = 0; i <= n_offers; i++)
    self->square[i] = blend_cross(of.cross, tracked(self, i), tracked(self, i));
  fill_row(self, tracked(self, n_offers), self->response_row);
}

void gram_condition(gram_model *self, const int *member, int count) {
  projection *onto = &self->onto;
  int kept = 0;
  while (kept < smaller(count, self->n_members) && self->member[kept] == member[kept]) kept++;
  while (self->n_members > kept) self->position[self->member[--self->n_members]] = 0;
  onto->settled = kept;
  for (int i = kept; i < count; i++) {
    self->position[self->member[i] = member[i]] = ++self->n_members;
    fill_row(self, self->offer[member[i]], onto->loading[i]);
    const bool varies = self->square[member[i]] > self->of.least;
    for (int j = 0; j <= i; j++)
      triangle_row(onto->factor, i)[j] = varies * onto->loading[i][member[j]];
  }
  projection_settle(onto, count);
  projection_reduce(onto, self->n_offers, self->response_row, self->shared);
  memcpy(self->left, self->square, onto->width * sizeof(double));
  for (int j = 0; j < count; j++) {
    kernels.subtract_squares(onto->loading[j], onto->width, self->left);
    self->weight[j] = onto->loading[j][self->n_offers];
  }
  cholesky_coefficients(onto->factor, count, self->weight);
  self->squares = fmax(self->left[self->n_offers], self->of.least);
  self->df = self->of.df - cholesky_rank(onto->factor, count);
}

/* Without noise, nothing can add to a model. A gain under `least` may come back as 0. */
static gram_slope slope_of(gram_model *self, int offer, double least) {
  const int at = self->position[offer] - 1;
  double source = self->left[offer], df = self->df - 1;
  if (at >= 0) {
    const bool counts = triangle_row(self->onto.factor, at)[at] > 0;
    source =
        counts ? 1 / cholesky_inverse_column(self->onto.factor, self->n_members, at, self->scratch)
               : 0;
    df++;
  }
  if (!(source > self->of.least && df >= 2))
    return (gram_slope){.slope = NAN, .variance = NAN, .gain = NAN};
  const double slope = at >= 0               ? self->weight[at]
                       : gram_is_exact(self) ? 0
                                             : self->shared[offer] / source,
               explained = slope * slope * source;
  const double noise = fmax(self->squares - (at < 0) * explained, self->of.least) / df;
  const bool counts = explained > fmax(least * noise, self->of.least);
  return (gram_slope){.slope = slope,
                      .variance = noise / source,
                      .gain = counts ? t_as_normal(explained / noise, df) : 0};
}

gram_slope gram_slope_of(gram_model *self, int offer) { return slope_of(self, offer, 0); }

void gram_residual(gram_model *self, int offer, double *coefficient) {
  memset(coefficient, 0, self->of.columns * sizeof(double));
  add_blend(tracked(self, offer), 1, coefficient);
  for (int j = 0; j < self->n_members; j++) self->scratch[j] = self->onto.loading[j][offer];
  cholesky_coefficients(self->onto.factor, self->n_members, self->scratch);
  for (int j = 0; j < self->n_members; j++)
    add_blend(self->offer[self->member[j]], -self->scratch[j], coefficient);
}

static void set_condition(void *worker, const condition *given) {
  gram_condition(worker, given->members, given->n_members);
}

static evidence screen(void *worker, int offer, double least) {
  const double gain = slope_of(worker, offer, least).gain;
  return (evidence){.statistic = gain, .strength = gain};
}

const ci_test gram_test = {.name = "gram", .set_condition = set_condition, .screen = screen};
