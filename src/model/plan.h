/* What the steps of an estimate share: each target's columns beside its background. */
#ifndef CITS_PLAN_H
#define CITS_PLAN_H

#include "design/blocks.h"
#include "estimate.h"
#include "posterior.h"
#include "search/equation.h"

/* A column, with the candidate that it stands for or -1, and its prior's kind. */
typedef struct {
  equation_term term;
  const double
      *values;    /* NULL for a product, a fading sum or a scaled column, which a worker fills */
  int fading;     /* 0, or the sum's rate plus 1 */
  bool is_scaled; /* the column times how far the spread is from its mean; it is never stored */
  int candidate;
  prior_kind prior;
} planned_term;

typedef struct {
  planned_term *terms; /* the members first */
  int count, n_members;
  posterior *fit;    /* per equation of its family */
  double **working;  /* NULL, or per equation of a link: its response, and then its weights */
  double **crossed;  /* per equation: all its cross-products, as they were last read */
  double innovation; /* the standard deviation that the past alone leaves */
} equation_plan;

typedef struct {
  job *work;
  const model_search *owner;
  const search_request *request;
  const estimate_plan *plan;
  const source_block *blocks; /* NULL where all is straight */
  equation_plan *equation;
  equation_worker *workers;
  triangle *room; /* per worker, for a posterior */
  model_estimate out;
} estimating;

/* The most columns that a target can get. */
int most_terms(const estimating *self, int target);

/* A task: lists a target's columns. */
void plan_equation(void *context, int target, int worker);

/* Leaves a target's columns in a worker, for one equation of its family. They are not crossed. */
equation_worker *load_columns(const estimating *self, int worker, int target, int level);

/* Crosses them, and keeps that in the plan. */
void cross_columns(const estimating *self, equation_worker *own, int level);

/* Takes the background out of them, and hands them to that equation's posterior. */
void reduce_columns(const estimating *self, equation_worker *own, int level);

/* What the background and the posterior's mean leave of the response. */
void posterior_residual(const equation_worker *own, const posterior *fit, double *out);

/* A deeper lag's prior share, as a part of the likeliest one's. */
double lag_odds(const estimating *self, int layer);

#endif
