/* What a search is asked, and where its evidence goes. Candidate c is variable c % variables at lag
 * lags[c / variables]. Result arrays hold one block of candidates per variable. */
#ifndef CITS_REQUEST_H
#define CITS_REQUEST_H

#include "citest/ci_test.h"

enum { FORBIDDEN = 1, REQUIRED = 2 };

typedef struct {
  const ci_test *test;
  const ci_test *if_nonlinear; /* NULL, or the test that takes over where the data calls for it */
  const test_setting *setting;
  const table *raw; /* NULL for an oracle */
  int variables, covariates, tau;
  const int *lags; /* rising, and ending in tau; lag 0 asks for same-step edges */
  int n_lags;
  int n_targets;
  const int *targets;
  const int *rank;            /* per variable: the lower wins a tie */
  const unsigned char *rules; /* NULL, or 0, FORBIDDEN or REQUIRED for every candidate */
  double alpha;               /* of the exhaustive search */
  double threshold;           /* on the strength; NaN where a level decides */
  double *statistic, *p_value;
  double *pair_p;  /* NULL, or [target][source]: the test of a pair over all its lags */
  int *pair_depth; /* the deepest lag that a pair needs, if they act together; otherwise 0 */
  double *estimate, *std_error; /* NULL for an oracle */
  int *collinear;               /* per variable */
} search_request;

static inline int candidate_count(const search_request *request) {
  return request->variables * request->n_lags;
}

static inline bool has_same_step(const search_request *request) { return request->lags[0] == 0; }

/* Covariates act within a step, and at every lag that is searched. */
static inline int covariate_count(const search_request *request) {
  return request->covariates * (request->n_lags + !has_same_step(request));
}

/* -1 for a lag that is not searched. */
static inline int candidate_at(const search_request *request, node at) {
  for (int layer = 0; layer < request->n_lags; layer++)
    if (request->lags[layer] == at.lag) return layer * request->variables + at.column;
  return -1;
}

static inline size_t result_index(const search_request *request, int target, int candidate) {
  return (size_t)target * candidate_count(request) + candidate;
}

static inline int rule_for(const search_request *request, int target, int candidate) {
  return request->rules ? request->rules[result_index(request, target, candidate)] : 0;
}

/* Whether the user has said that a same-step link, if there is one, runs this way. */
static inline bool is_ruled(const search_request *request, int from, int to) {
  return rule_for(request, to, from) == REQUIRED || rule_for(request, from, to) == FORBIDDEN;
}

static inline void record(const search_request *request, const ci_test *test, int target,
                          int candidate, evidence found) {
  const size_t at = result_index(request, target, candidate);
  request->statistic[at] = found.statistic;
  request->p_value[at] = test->p_value(found.strength);
}

/* The variables at each of these lags, then the covariates at theirs. Beyond the count
 * lies one more node per variable, for a search that offers its present shock beside its value. */
node *list_nodes(job *work, const search_request *request, const int *lags, int n_lags, int *count);

#endif
