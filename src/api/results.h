/* A search's request from R, and its evidence and estimates for R. */
#ifndef CITS_RESULTS_H
#define CITS_RESULTS_H

#include "stored.h"

/* Every search's result has these fields. */
#define SEARCH_FIELDS                                                                              \
  "statistic", "p_value", "estimate", "std_error", "pair_p", "pair_depth", "rules", "collinear",   \
      "edges", "model"

/* The variables at the `lags`, for estimates without a search. */
search_request read_candidates(SEXP arguments, const table *raw);

/* Allocates the arrays in `result`. */
search_request read_request(job *work, SEXP arguments, SEXP result);

/* Marks the tests that were not made, and asks the function `select` in `arguments` which
 * candidates are edges. `place` is NULL, or the order within a step. */
SEXP select_edges(job *work, const search_request *request, const int *place, SEXP arguments,
                  SEXP result);

/* Adds edges (`from`, `to`, `lag`) to the models, and returns the estimates as R stores them.
 * `model` is NULL for models of the edges and covariates alone. */
SEXP estimate_with_edges(job *work, const search_request *request, const prepared_series *prepared,
                         const target_model *model, const estimate_plan *plan, SEXP edges);

#endif
