/* Every node of a system on the rows of a table, and the one-step predictions there. */
#ifndef CITS_RECORD_H
#define CITS_RECORD_H

#include "design/timeline.h"
#include "system.h"

typedef struct {
  const dynamic_system *system;
  const table *raw;
  timeline line;
  double **column;          /* per node, by rows; NULL for one that nothing reads */
  double **laid_out;        /* the same on the timeline */
  const double *low, *high; /* NULL, or as [row, variable] the bounds that paths keep to */
} recording;

static inline double or_zero(double value) { return isnan(value) ? 0 : value; }

/* `groups` is [row, variable] where the model has any. The hidden drivers start at 0. */
recording *recording_new(job *work, const dynamic_system *system, const table *raw,
                         const double *groups);

/* A node's value as an equation reads it in a row. */
static inline double recorded_value(const recording *self, node at, int row) {
  return self->column[at.column][earlier_row(&self->line, row, at.lag)];
}

node_reader recording_reader(job *work, const recording *self);

/* The sum of an equation's first terms in each row. `out` needs the timeline's length. */
void sum_recorded(const recording *self, const node_reader *reader, const equation *of,
                  const double *weight, int count, double *out);

/* `courses` is [row, driver]. */
void set_courses(const recording *self, const double *courses);

/* Estimates the drivers from the first `rows`, by the Kalman smoother. Returns the root of their
 * error in the last of those rows and those before it: a row per lag and driver, `*size` in all. */
triangle smooth_courses(job *work, const recording *self, int rows, int *size);

/* Each variable's mean given its terms, as [row, variable]; NaN where a window is incomplete. */
void fill_fitted(job *work, const recording *self, double *out);

#endif
