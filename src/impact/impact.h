/* A target's course without an intervention, and the errors that the same analysis makes where
 * nothing was done. */
#ifndef CITS_IMPACT_H
#define CITS_IMPACT_H

#include "course.h"

/* The analysis of a column, as if the start had come `earlier` by so many steps. */
typedef struct {
  int target, earlier, steps;
  double effect, std_error; /* of the mean over those steps; NaN if it cannot be made */
} placebo;

typedef struct {
  const course *course;
  sum_layout sums;
} impact;

/* Fills in the placebos' results too. */
impact find_impact(job *work, const study_request *request, placebo *placebos, int count);

#endif
