/* The course that a column would take in the rows that are not known. It is a mean over models of
 * the drift, as recorded and in logarithms, each by its marginal likelihood. */
#ifndef CITS_COURSE_H
#define CITS_COURSE_H

#include "study.h"
#include "sums.h"

enum { WALK_AXIS, MEMORY_AXIS, TURNING_AXIS, SCALE_AXIS, AXES };

/* A place on the lattice of models. */
typedef struct {
  int on[AXES];
} model_place;

typedef struct {
  int target;
  bool is_brief; /* see fill_design() */
  const bool *is_known;
  sum_layout sums;
  const model_place *first; /* NULL, or where the search begins */
  int most_models;
} course_question;

typedef struct {
  double *mean, *variance; /* per sum; NaN in a row that nothing comes before */
  double *weight; /* per column of the study: the course's slope on it, at its usual value */
  double df;      /* below 1 where the known rows are too few */
  model_place best;
} course;

typedef struct course_worker course_worker;

course_worker *course_worker_new(job *work, const study *from, int most_sums);

/* The result lasts until the worker's next. */
const course *find_course(course_worker *self, const course_question *question);

#endif
