/* Standardised columns, and their lags as shifted views. */
#ifndef CITS_SERIES_H
#define CITS_SERIES_H

#include "linalg/kernels.h"
#include "linalg/vectors.h"

enum { MAX_DRIVERS = 8 };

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
  bool is_believed;       /* no value is a glitch */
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

/* Columns: variables, covariates, the intercept, then any that were appended. */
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
} series;

series *series_new(job *work, const table *raw, int tau);

/* Gives the recorded values the mean 0 and the variance 1, and the missing ones 0. */
void standardise_column(const series *self, series_column *column);

/* Zeros, with the length of a view and room for its lags. */
double *series_vector(job *work, const series *self);

double **series_vectors(job *work, const series *self, int count);

enum { MAX_APPENDED = 12 };
/* Adds a column of zeros, and returns its values. */
double *series_append(job *work, series *self);

/* The paper's sample: a row per complete disjoint window of `width` steps, a column per node. */
table disjoint_windows(job *work, const table *raw, int width, const node *nodes, int n_nodes);

static inline const double *series_view(const series *self, node at) {
  return self->column[at.column].values - at.lag;
}

static inline bool series_has_gaps(const series *self, node at) {
  return self->column[at.column].n_missing > 0;
}

static inline bool is_gappy(const series *self, int column) {
  return self->column[column].n_missing > self->raw.rows / 5;
}

static inline node series_intercept(const series *self) {
  return (node){.column = self->raw.variables + self->raw.covariates, .lag = 0};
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
