/* Standardised columns, and their lags as shifted views. */
#ifndef CITS_SERIES_H
#define CITS_SERIES_H

#include "linalg/kernels.h"
#include "runtime/job.h"

/* The deepest own lag that a model may hold, unless tau is deeper. */
enum { MAX_MEMORY = 32 };
enum { CURVE_DEGREE = 3, MAX_DRIVERS = 8 };

/* The caller's data: variables, then covariates. NaN marks a missing cell. */
typedef struct {
  const double **column;
  int rows, variables, covariates;
  const int *age;         /* rows since the unbroken segment began */
  const int *trial;       /* from 1, in order */
  const double *time;     /* steps since the trial began */
  const bool *is_nominal; /* NULL, or per column whether it codes unordered categories */
  const int *origin;      /* NULL, or each row's place in the data that it was resampled from */
  const double *chance;   /* NULL, or how much each row counts, whatever its noise */
} table;

/* A column, `lag` steps before the end of a window. */
typedef struct {
  int column, lag;
} node;

/* Stands in for the node of a column that is not part of the series. */
#define NO_NODE ((node){-1, 0})

typedef struct {
  double *values; /* zero where missing, and outside the data */
  int *missing;
  int n_missing;
  double centre, scale; /* a raw value is centre + scale * value, plus any group means */
  int reach;            /* the deepest lag that can be in a conditioning set */
} series_column;

/* How much each row counts, in every equation. The weights have the mean 1. */
typedef struct {
  double *weight, *root;   /* NULL while every row weighs 1 */
  int *glitch, n_glitches; /* the rows that count less for a glitch */
  bool follows_spread;     /* otherwise all the other rows weigh 1, unless they have chances */
} row_weights;

/* Columns: variables, covariates, the intercept, then any curves and hidden drivers. */
typedef struct {
  table raw;
  series_column *column;
  int n_columns;
  int tau, max_lag;
  int length; /* of every view: the rows, max_lag more, and padding */
  int trials;
  double span;     /* the latest time */
  bool is_panel;   /* see panel.h */
  double df_share; /* of the degrees of freedom, after removing group means */
  row_weights rows;
  /* Per variable: NULL, or what the recorded past leaves of it (0 where unknown). */
  double **shock;
  unsigned revision; /* changes with the weights and the shocks */
} series;

series *series_new(job *work, const table *raw, int tau);

/* Multiplies the rows' weights by factors that do not come from their noise. */
void weigh_by_chances(job *work, series *self, const double *chance);

/* Zeros, with the length of a view and room for its lags. */
double *series_vector(job *work, const series *self);

double **series_vectors(job *work, const series *self, int count);

/* Adds a column of zeros, for a curve or a driver, and returns its number. */
int series_append(job *work, series *self, int reach);

/* Ends the columns with so many for hidden drivers. Those that it held before keep their memory. */
void series_hold_drivers(job *work, series *self, int count);

/* The paper's sample: a row per complete disjoint window of `width` steps, a column per node. */
table disjoint_windows(job *work, const table *raw, int width, const node *nodes, int n_nodes);

static inline const double *series_view(const series *self, node at) {
  return self->column[at.column].values - at.lag;
}

static inline const double *shock_view(const series *self, node at) {
  return self->shock[at.column] - at.lag;
}

/* Scales each row by the root of its weight, which gives residuals an even spread. */
static inline void standardise_rows(const series *self, double *values) {
  if (self->rows.root) kernels.multiply(values, self->rows.root, self->length, values);
}

static inline double row_weight(const series *self, int row) {
  return self->rows.weight ? self->rows.weight[row] : 1;
}

static inline double series_dot(const series *self, const double *x, const double *y) {
  return self->rows.weight ? kernels.weighted_dot(x, y, self->rows.weight, self->length)
                           : kernels.dot(x, y, self->length);
}

static inline double series_autocorrelation(const series *self, int column) {
  const double *values = self->column[column].values;
  return kernels.dot(values, values - 1, self->length) / kernels.dot(values, values, self->length);
}

static inline bool series_has_gaps(const series *self, node at) {
  return self->column[at.column].n_missing > 0;
}

static inline node series_intercept(const series *self) {
  return (node){self->raw.variables + self->raw.covariates, 0};
}

static inline node series_curve(const series *self, int degree) {
  return (node){series_intercept(self).column + degree, 0};
}

/* A driver's column holds what was known of it one step earlier, so lags start at 1. */
static inline node series_driver(const series *self, int driver, int lag) {
  return (node){series_curve(self, CURVE_DEGREE).column + 1 + driver, lag - 1};
}

static inline bool starts_trial(const table *raw, int row) {
  return row == 0 || raw->trial[row] != raw->trial[row - 1];
}

static inline bool is_nominal(const table *raw, int column) {
  return raw->is_nominal && raw->is_nominal[column];
}

static inline int row_origin(const table *raw, int row) {
  return raw->origin ? raw->origin[row] : row + 1;
}

static inline bool same_node(node a, node b) { return a.column == b.column && a.lag == b.lag; }

#endif
