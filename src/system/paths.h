/* Runs a system forward on several paths at once. Each node keeps only the steps that are still
 * read, so memory does not grow with the horizon. */
#ifndef CITS_PATHS_H
#define CITS_PATHS_H

#include "linalg/random.h"
#include "record.h"

typedef enum {
  DEVIATIONS, /* from any course, along the mean slopes. Variables under a link stay as they are. */
  MEANS,      /* of a linear system */
  DRAWS       /* counts and categories are drawn, each from its noise as a uniform number */
} path_kind;

/* A node's latest steps. The next one overwrites the oldest. */
typedef struct {
  double *values; /* [lane, step] */
  int steps, newest;
} ring;

/* Each path is one lane of every vector. */
typedef struct {
  const dynamic_system *system;
  path_kind kind;
  int lanes;
  bool skips_weak;       /* only the joint terms and the drivers are run */
  ring *rings;           /* per node */
  size_t cells;          /* of all rings, which are contiguous */
  const double **weight; /* per equation */
  double *noise;         /* per variable and then per driver, for the next step */
  double *trend;         /* per variable: how far its trend has left the fitted one */
  double *set;           /* per variable and then per covariate: values for the next step, or NaN */
  bool *is_set;          /* whether any of those is */
  double *expected;      /* per variable: its mean given its causes */
  double *beyond;        /* per equation under the logit: the chance of going beyond its level */
  /* NULL, or per equation: the sum of the terms that no move since the start can have reached.
   * Paths that follow others read theirs. */
  double *settled;
  bool is_follower;
  int age;                                 /* the steps since the start */
  double *shift, *next_shift, *sum, *part; /* scratch */
  node_reader reader;
} paths;

/* `lanes` is a multiple of VECTOR_PADDING. */
paths *paths_new(job *work, const dynamic_system *system, path_kind kind, int lanes);

/* The lag is at most the node's reach. */
static inline double *path_values(const paths *self, node at) {
  const ring *own = &self->rings[at.column];
  const int step = own->newest - at.lag;
  return own->values + (size_t)(step < 0 ? step + own->steps : step) * self->lanes;
}

static inline double *lanes_of(const paths *self, double *values, int entry) {
  return values + (size_t)entry * self->lanes;
}

/* Each path takes over from the rows before its `row`. Without a recording, all is 0. */
void start_paths(paths *self, const recording *from, const int *row);

/* Copies like paths that have just started, and shares their weights, noise and settled sums from
 * now on. They must take each step first. */
void follow_paths(paths *self, const paths *from);

/* Sets a variable or a covariate in the next step only. Returns its values, to be filled. */
double *set_next(paths *self, int column);

/* What a step takes as given. */
typedef struct {
  const recording *inputs; /* NULL for deviations */
  const int *row;          /* per path */
  bool knows_drivers;
  /* NULL, or [to, from]: how a variable moves with the surprise of one that is set, and `leads`. */
  const double *slopes;
  const bool *leads;
  const paths *like; /* NULL, or paths that have read the same inputs for this step */
} step_plan;

/* Afterwards nothing is set, and the noise is as it was. */
void step_paths(paths *self, const step_plan *plan);

/* A variable's mean, or with `level` from 1, the chance of that level. */
typedef struct {
  int variable, level;
} outcome;

double outcome_value(const paths *self, outcome which, int lane);

/* Gives the paths weights that are drawn from their posterior. `room` is from weight_room(). */
void draw_weights(paths *self, stream *random, double **room);
double **weight_room(job *work, const dynamic_system *system);

/* Gives the paths the estimates again. */
void restore_weights(paths *self);

/* Where a system's noise comes from. */
typedef struct {
  const double *residuals; /* [row, variable], to be resampled; NULL for normal shocks */
  int rows;
  triangle root, driver_root;
} noise_source;

noise_source noise_source_new(job *work, const dynamic_system *system, const double *residuals,
                              int rows);

/* Fills the noise for the next step. A path takes the residuals of its `row`, or if that is NULL,
 * of one at random. A whole row keeps their correlations. */
void draw_noise(paths *self, const noise_source *from, const int *row, stream *random);

#endif
