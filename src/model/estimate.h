/* The last stage of a fit: each target's coefficients and their covariance, in the data's units. */
#ifndef CITS_ESTIMATE_H
#define CITS_ESTIMATE_H

#include "search/search.h"

typedef struct {
  term *terms; /* the model's terms, then its members */
  int count;
  double *coefficient, *covariance;
  int windows;
  double df;
  double unexplained; /* the shocks' variance, over the variable's */
  bool is_determined; /* its sources leave no residual */
} target_estimate;

static inline int coefficient_count(const target_model *model) {
  return model->n_terms + model->n_members;
}

/* Fills the estimates, whose arrays the caller provides, and the shocks' correlations. Each
 * candidate also gets the estimate that it would have in its target's model. `residual` is scratch.
 */
void estimate_models(job *work, const search_request *request, const prepared_series *prepared,
                     const target_model *model, double **residual, target_estimate *out,
                     double *shocks);

/* A problem with room for the largest of the models. */
problem problem_for_models(job *work, const search_request *request, const series *data,
                           const target_model *model);

/* The most terms with a column of their own that one of the models has. */
int most_vectors(const target_model *model, int count);

#endif
