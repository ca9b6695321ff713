/* Means that the clock sets: seasons, responses locked to a trial's start, and trials' baselines.
 * They have too many levels to be columns, so they are absorbed, as fixed effects are. */
#ifndef CITS_GROUPS_H
#define CITS_GROUPS_H

#include "sample.h"

typedef struct {
  const int *level; /* per row, from 1 */
  int n_levels;
} grouping;

typedef struct {
  grouping *group;
  int count, most_levels;
} grouping_list;

/* Whether some variable clearly follows the grouping. A season that fixes a variable, as a timer
 * does, never counts: absorbing it would hide that variable's effects. */
bool shows_grouping(job *work, const series *data, grouping by);

/* Subtracts the group means from every column, which keeps the linear relations between them. */
void absorb_grouping(job *work, series *data, grouping by);

/* Subtracts the group means over the rows with a weight, and leaves them in `mean`, which needs two
 * entries per level. Returns the sum of squares between the groups. */
double subtract_group_means(grouping by, const double *weight, int rows, double *values,
                            double *mean);

#endif
