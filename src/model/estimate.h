/* The last stage of a fit: each target's coefficients and their covariance, in the data's units. */
#ifndef CITS_ESTIMATE_H
#define CITS_ESTIMATE_H

#include "design/family.h"
#include "search/search.h"

enum { CHOOSE_FAMILY = -1 };

typedef struct {
  bool shrinks;      /* otherwise the models' own members get least squares */
  bool keeps_all;    /* the members are then every candidate, as a line */
  const int *family; /* NULL, or per variable its family_kind, or CHOOSE_FAMILY */
  bool is_symbolic;  /* every variable is a category */
} estimate_plan;

typedef struct {
  equation_term *terms;
  int count;
  double *coefficient, *covariance;
  double *calendar; /* NULL, or a table of what the cycles add to the equation */
  int windows, depth;
  double df;
  double unexplained;    /* the shocks' variance, over the variable's */
  double trend_error[2]; /* of the smooth trend beyond the data: its steps, and its slope */
  bool is_determined;    /* its sources leave no residual */
} target_estimate;

typedef struct {
  target_estimate *target;
  family *families;
  double *correlation; /* of the shocks; NULL unless the request has estimates */
  bool *is_apart;      /* NULL, or per candidate: shrunk, but in no equation's terms */
} model_estimate;

/* The candidates that are terms get their estimates in the request too. If the plan shrinks, so do
 * the others, which must come with those of least squares. */
model_estimate estimate_models(const model_search *owner, const estimate_plan *plan);

#endif
