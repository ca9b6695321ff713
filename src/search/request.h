/* What a search is asked, and where its evidence goes. Candidate c is variable c % variables at lag
 * lags[c / variables]. Result arrays hold one block of candidates per variable. */
#ifndef CITS_REQUEST_H
#define CITS_REQUEST_H

#include "citest/ci_test.h"

/* R's `rule_codes` has the same. No candidate is a variable itself, or the second cell of a pair.
 */
enum { FORBIDDEN = 1, REQUIRED, NO_CANDIDATE };

/* The lag of a required edge that may be at any from 1 on. */
enum { ANY_LAG = -1 };

typedef struct {
  int count;
  int *from, *to, *lag;
} edge_list;

typedef struct {
  const ci_test *test;
  bool has_curves; /* sources may act by curves and products, or on the spread */
  const test_setting *setting;
  const table *raw; /* NULL for an oracle */
  int variables, covariates, tau;
  const int *lags; /* rising, and ending in tau; lag 0 asks for same-step links */
  int n_lags;
  bool lags_fade; /* no tau was given, so a deeper lag is less likely */
  int n_targets;
  const int *targets;
  const int *rank;            /* per variable: the lower wins a tie */
  const unsigned char *rules; /* NULL, or 0, FORBIDDEN or REQUIRED for every candidate */
  edge_list required;
  double alpha;     /* of the exhaustive search */
  double threshold; /* on the strength; NaN where a level decides */

  unsigned char *marks; /* the rules, with NO_CANDIDATE */
  double *statistic, *p_value;
  double *pair_p; /* NULL, or [target][source]: the test of a pair over all its lags */
  double *estimate, *std_error; /* NULL for an oracle */
  int *collinear;               /* per variable */
} search_request;

static inline int candidate_count(const search_request *request) {
  return request->variables * request->n_lags;
}

static inline bool has_same_step(const search_request *request) { return request->lags[0] == 0; }

static inline bool is_target(const search_request *request, int variable) {
  for (int i = 0; i < request->n_targets; i++)
    if (request->targets[i] == variable) return true;
  return false;
}

/* The lags from 1 that are all searched. Long delays may follow. */
static inline int short_lags(const search_request *request) {
  int count = 0;
  while (has_same_step(request) + count < request->n_lags &&
         request->lags[has_same_step(request) + count] == count + 1)
    count++;
  return count;
}

/* Covariates act within a step, and freely at so many lags. */
static inline int covariate_lags(const search_request *request) {
  return smaller(short_lags(request), request->lags_fade ? 1 : request->tau);
}

static inline int covariate_count(const search_request *request) {
  return request->covariates * (covariate_lags(request) + 1);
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

/* Whether no rule says anything of a pair within a step. */
static inline bool is_open_pair(const search_request *request, int one, int other) {
  return has_same_step(request) && one != other && !is_ruled(request, one, other) &&
         !is_ruled(request, other, one);
}

/* `place` is the order within a step, which settles any cycle of rules. */
static inline bool acts_within_step(const search_request *request, const int *place, int from,
                                    int to) {
  return has_same_step(request) && place[from] < place[to] && is_ruled(request, from, to) &&
         rule_for(request, to, from) != FORBIDDEN;
}

/* Whether the user has required an edge at this very lag. */
bool is_fixed(const search_request *request, int target, int candidate);

/* Each variable's place in an order that follows the rules where it can, and otherwise `before`. */
int *places_by_rules(job *work, const search_request *request, const int *before);

static inline void record(const search_request *request, const ci_test *test, int target,
                          int candidate, evidence found) {
  const size_t at = result_index(request, target, candidate);
  request->statistic[at] = found.statistic;
  request->p_value[at] = test->p_value(found.strength);
}

/* The variables at each of these lags, then the covariates at theirs. */
node *list_nodes(job *work, const search_request *request, const int *lags, int n_lags, int *count);

#endif
