/* Dates the changes in a target's weights, level, trend and spread. docs/answers.md gives the
 * tests. */
#ifndef CITS_CHANGES_H
#define CITS_CHANGES_H

#include "runtime/job.h"
#include "scan.h"

/* Per target: of its weights, level and trend together, and of its spread. */
enum { MOST_CHANGES = 8 };

typedef struct {
  int candidate;
  int row, low, high;   /* the first row after the change, and its interval */
  double before, after; /* what a weight differs by from the model's; or the residuals' spread */
  double p_value;       /* adjusted */
} change;

typedef struct {
  change found[2 * MOST_CHANGES];
  int count;
} change_list;

typedef struct {
  const residual_scan *scan;
  const int *may_start;              /* per row: whether a change can fall just before it */
  const double *clock;               /* each row's time, from 0 to 1; NULL where it starts again */
  double weight_tests, target_tests; /* Bonferroni's factors: of a weight; of the other kinds */
  double alpha;
  double date_margin; /* in deviance: the dates within it of the best form the interval */
} change_request;

/* One list per target. It may hold changes that miss alpha. */
const change_list *find_changes(job *work, const change_request *request);

/* The chance that the best date among so many windows has this squared score, without a change. */
double best_date_tail(double squared_score, int windows);

#endif
