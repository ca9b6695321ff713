/* A search's request from R, and its evidence for R. */
#ifndef CITS_RESULTS_H
#define CITS_RESULTS_H

#include "search/selection.h"
#include "stored.h"

/* Every search's result has these fields. */
#define SEARCH_FIELDS                                                                              \
  "statistic", "p_value", "estimate", "std_error", "pair_p", "rules", "collinear", "model"

/* The variables at the `lags`, for estimates without a search. */
search_request read_candidates(job *work, SEXP arguments);

/* Allocates the arrays in `result`. */
search_request read_request(job *work, SEXP arguments, SEXP result);
void put_estimates(search_request *request, SEXP result);

/* Turns the NaNs in the arrays of a result into R's NA. */
void mark_missing(SEXP result);

/* The columns `from`, `to` and `lag` of an optional field. A missing lag is ANY_LAG. */
edge_list read_edges(job *work, SEXP arguments, const char *name, int variables);
SEXP edges_table(edge_list edges);

/* The arguments `adjust`, `alpha`, `threshold` and `required`. */
selection_rule read_selection(job *work, SEXP arguments, int variables);

#endif
