/* What the steps of an estimate share: each target's terms, and their columns. */
#ifndef CITS_EQUATION_H
#define CITS_EQUATION_H

#include "citest/linear.h"
#include "design/blocks.h"
#include "estimate.h"
#include "posterior.h"

enum { MAX_CURVES = 12, MAX_PRODUCTS = 8 };

/* A term, with the candidate that it stands for or -1, and its prior's kind. */
typedef struct {
  equation_term term;
  int candidate;
  prior_kind prior;
  double widening; /* the factor that the calibration put on a weak candidate's error */
} planned_term;

typedef struct {
  planned_term *terms; /* the model's terms first */
  int count;
  posterior *fit;    /* per equation of its family */
  double noise;      /* the variance that its search's model leaves */
  double innovation; /* the standard deviation that the past alone leaves */
} equation_plan;

typedef struct {
  linear_model linear;
  term_cache cache;
  control controls[MAX_TERMS];
  const double **view; /* per term, then the response */
  node *at;
  double **vector; /* the products, then the scratch of a link */
  double *means, *unit, *centre;
  double *widening; /* per candidate */
  triangle room;
} equation_worker;

typedef struct {
  job *work;
  const search_request *request;
  const prepared_series *prepared;
  const estimate_plan *plan;
  const problem *task;
  const target_model *model;
  const source_block *blocks; /* NULL where all is straight */
  const bool *has_levels;
  equation_plan *equation;
  equation_worker *workers;
  model_estimate out;
} estimating;

/* The most terms that a target can get. */
int most_terms(const estimating *self, int target);

/* A task: gives each candidate its least-squares estimate, and lists the target's terms. */
void plan_equation(void *context, int target, int worker);

/* Leaves the terms' columns in the worker, with the target last, and returns their windows. */
const sample *load_columns(const estimating *self, int worker, int target);

#endif
