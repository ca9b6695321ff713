/* Runs of values that repeat or lie on a line, as filling leaves them. */
#ifndef CITS_RUNS_H
#define CITS_RUNS_H

#include <stdbool.h>

typedef struct {
  const double *values;
  const int *age; /* rows since the segment began */
  int rows;
  double lowest, highest;
} recorded_column;

/* The rows from `first` on repeat the one before them, or lie on the line between their neighbours.
 * A measurement would do so in one row with the `chance` of its resolution over its `move`, which
 * is the smaller of the steps or bends at the run's ends. */
typedef struct {
  int first, length;
  bool is_flat;
  double move, chance;
} straight_run;

/* Counts the runs, and writes them unless `out` is NULL. */
int find_runs(recorded_column column, straight_run *out);

/* Whether Benjamini and Hochberg's rule at `level` could find a run, other than at the column's
 * limits or at zero. */
bool has_unlikely_run(recorded_column column, double level);

#endif
