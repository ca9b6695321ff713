/* A regression on cross-products alone, in which every offer can be tested in nanoseconds. The
 * strength of its evidence is the fall in deviance. */
#ifndef CITS_GRAM_TEST_H
#define CITS_GRAM_TEST_H

#include "ci_test.h"
#include "design/mixed.h"
#include "linalg/projection.h"

typedef struct {
  triangle cross; /* symmetric */
  int columns, response;
  double df;    /* before any member */
  double least; /* a smaller sum of squares is rounding */
} gram_matrix;

typedef struct {
  gram_matrix of;
  const blend *offer;
  int n_offers;
  projection onto; /* it tracks the offers, and then the response */
  int *member, n_members;
  int *position;                 /* per offer: its place among the members, plus 1 */
  double *square, *response_row; /* per tracked column */
  double *left, *shared;         /* its residual's squares, and their product with the response's */
  double *weight;                /* per member */
  double squares, df;            /* of the response's residual */
  double *scratch, *column_row;
} gram_model;

extern const ci_test gram_test;

gram_model *gram_new(job *work, int most_columns, int offers, int members);
void gram_use(gram_model *self, gram_matrix of, const blend *offer, int n_offers);
void gram_condition(gram_model *self, const int *member, int count);

static inline bool gram_is_exact(const gram_model *self) {
  return !(self->squares > self->of.least);
}

/* An offer's regression, given the other members. All are NaN where those leave nothing of it. */
typedef struct {
  double slope, variance;
  double gain; /* the squared normal score */
} gram_slope;

gram_slope gram_slope_of(gram_model *self, int offer);

/* A coefficient per column, for what the members leave of an offer outside them. `n_offers` stands
 * for the response. */
void gram_residual(gram_model *self, int offer, double *coefficient);

#endif
