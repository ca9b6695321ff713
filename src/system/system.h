/* A fitted model as one recursion. Residuals, effects, forecasts and draws all run it. */
#ifndef CITS_SYSTEM_H
#define CITS_SYSTEM_H

#include "design/family.h"
#include "design/terms.h"
#include "linalg/cholesky.h"

/* A model as R stores it. Matrices are by columns. */
typedef struct {
  int variables, covariates;
  const int *order, *depth; /* causes first; per variable, the rows that its equation needs */
  const family *families;
  const double *centre, *spread;
  const int *first; /* variable j's terms are entries first[j]..first[j + 1], level by level */
  const equation_term *terms;
  const double *coefficient;
  const double **covariance;  /* per variable */
  const double *shocks;       /* their covariance */
  const double *trend_errors; /* NULL, or per variable: of its trend's later steps, and its slope */
  bool has_groups, has_glitches;
  /* The candidates that are in no equation's terms, as [source, lag, target], or NULL. */
  int n_lags;
  const int *lags;
  const double *weak_estimate, *weak_error;
  /* Loadings are [variable, driver, lag], and the drivers follow `transition` and `innovation`. */
  int drivers, driver_lags;
  const double *loadings, *transition, *innovation, *noise;
} stored_model;

/* Everything that an equation reads is a node. These roles have one per variable. */
typedef enum {
  VALUE,
  CENTRED,  /* the value about its mean, or 0 where it is missing */
  SURPRISE, /* its shock: what the recorded past leaves of it */
  SMOOTHED, /* its running mean */
  GROUPED,  /* what its absorbed means add */
  ROLES
} node_role;

typedef struct {
  term_kind kind; /* BEND, LEVEL, PRODUCT, or MEASURED for any node as it is */
  node from, other;
  double at, centre, slope;
  int delay; /* the steps before a move of any variable can reach it */
} system_term;

/* The terms up to `joint` are estimated together. Those up to `recorded` add the absorbed means and
 * the weak candidates, and the rest the hidden drivers. */
typedef struct {
  int joint, recorded, count;
  system_term *terms;
  double *weight;
  triangle root; /* of the joint weights' covariance; see factor_covariances() */
} equation;

typedef struct {
  const stored_model *model;
  int variables, nodes;
  int first_covariate, first_driver, first_clock; /* the first clock node is 0 throughout */
  term *clock;
  int *reach;          /* per node: the deepest lag at which it is read, or -1 */
  int depth, widest;   /* the deepest of those, and the most terms of an equation */
  equation *equations; /* variable j's are entries first[j]..first[j + 1] */
  int *first;
  bool is_linear;
} dynamic_system;

dynamic_system *system_new(job *work, const stored_model *model);

/* Factors the weights' covariances, which only intervals need. */
void factor_covariances(job *work, const dynamic_system *self);

/* The lower factor of a covariance matrix whose rows are `stride` apart. What is not finite counts
 * as 0. */
triangle covariance_root(job *work, const double *covariance, int size, size_t stride);

static inline int node_of_role(const dynamic_system *self, node_role role, int variable) {
  return (int)role * self->variables + variable;
}

/* Columns are the variables, and then the covariates. */
static inline int node_of_column(const dynamic_system *self, int column) {
  return column < self->variables ? column : self->first_covariate + column - self->variables;
}

static inline bool is_covariate_node(const dynamic_system *self, int which) {
  return which >= self->first_covariate && which < self->first_driver;
}

/* A same-step parent's shock stays in its child's. Gives that parent, or -1. */
static inline int same_step_parent(const dynamic_system *self, const system_term *what) {
  return what->from.lag == 0 && what->kind == MEASURED &&
                 what->from.column < node_of_role(self, SMOOTHED, 0)
             ? what->from.column % self->variables
             : -1;
}

/* Many rows or paths at once: a padded `length` of values of a node at a lag. */
typedef struct {
  const double *(*values)(const void *owner, node at);
  const void *owner;
  int length;
  const double **views; /* scratch, as are the weights, for the widest equation */
  double *weights;
  bool is_straight;            /* curves and products are left out, which keeps the mean slopes */
  int least_delay, most_delay; /* of the terms that are summed */
} node_reader;

node_reader node_reader_new(job *work, const dynamic_system *system, int length);

/* The weighted sum of an equation's terms from `begin` to `end`. */
void sum_terms(const dynamic_system *self, const node_reader *reader, const equation *of,
               const double *weight, int begin, int end, double *out);

/* Turns the sum of a variable's recorded terms into its shock, given its values. */
void fill_surprise(const dynamic_system *self, const node_reader *reader, int variable,
                   const double *weight, double *sum);

#endif
