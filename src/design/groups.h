/* Groups of rows, such as seasons and trials, and their plain means. */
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

/* Subtracts the group means from every column, which keeps the linear relations between them. */
void absorb_grouping(job *work, series *data, grouping by);

/* The same for several groupings in turn, and a column that is 0 where `mask` is. `means` is
 * scratch. */
void absorb_column(grouping_list absorbed, const double *mask, int rows, double *values,
                   double *means);

/* Subtracts the group means over the rows with a weight, and leaves them in `mean`, which needs two
 * entries per level. Returns the sum of squares between the groups. */
double subtract_group_means(grouping by, const double *weight, int rows, double *values,
                            double *mean);

#endif
