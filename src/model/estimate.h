/* The last stage of a fit: each target's coefficients and their covariance, in the data's units. */
#ifndef CITS_ESTIMATE_H
#define CITS_ESTIMATE_H

#include "design/family.h"
#include "search/search.h"

enum { CHOOSE_FAMILY = -1 };

typedef struct {
  bool shrinks;          /* otherwise the models' own terms get least squares */
  const bool *is_curved; /* NULL, or per variable whether it may follow curves and products */
  const int *family;     /* NULL, or per variable its family_kind, or CHOOSE_FAMILY */
  bool is_symbolic;      /* every variable is a category */
  const int *place;      /* NULL, or the order within a step */
} estimate_plan;

typedef struct {
  equation_term *terms;
  int count;
  double *coefficient, *covariance;
  int windows;
  double df;
  double unexplained; /* the shocks' variance, over the variable's */
  bool is_determined; /* its sources leave no residual */
} target_estimate;

typedef struct {
  target_estimate *target;
  family *families;
  double *correlation; /* of the shocks; NULL unless the request has estimates */
  bool *is_apart;      /* NULL, or per candidate: shrunk, but in no equation's terms */
} model_estimate;

/* Each candidate of the request gets its estimate too: if the plan shrinks, its posterior, and
 * otherwise the one that it would have on joining its target's model. */
model_estimate estimate_models(job *work, const search_request *request,
                               const prepared_series *prepared, const target_model *model,
                               const estimate_plan *plan);

/* A problem with room for the largest of the models. */
problem problem_for_models(job *work, const search_request *request, const series *data,
                           const target_model *model);

/* The most terms with a column of their own that one of the models has. */
int most_vectors(const target_model *model, int count);

#endif
