/* The search by a test that the user names, or by an oracle. The test reads the series net of their
 * calendars, and is given what the target's background explains as one more column. */
#ifndef CITS_BY_TEST_H
#define CITS_BY_TEST_H

#include <stdint.h>

#include "design/coincidences.h"
#include "search.h"
#include "stepwise.h"

typedef struct {
  int *candidate, count;
} candidate_list;

typedef struct {
  job *work;
  const search_request *request;
  const model_search *linear; /* NULL for an oracle */
  problem task;
  const int *place;
  bool is_ordered;                   /* the place alone says who acts on whom within a step */
  candidate_list *members, *blanket; /* per variable: without and with the open links */
  struct test_worker *workers;
  double *bar;                /* per layer */
  double own_bar, strict_bar; /* of an own lag, and of a source with many gaps */
} test_search;

/* `linear` and `counted` may be NULL. */
test_search *test_search_new(job *work, const search_request *request, const ci_test *test,
                             const model_search *linear, const coincidence_table *counted);

/* Fills the request's arrays for the targets that are due, and gives the linear models these
 * members. With `as_scores`, the statistics are normal scores whatever the test. */
void search_by_test(const test_search *self, const bool *is_due, bool as_scores);

/* How many parents a target has, if its same-step parents are among the `earlier` of its
 * neighbours. */
int count_parents(const test_search *self, int worker, int target, const neighbour_list *near,
                  uint32_t earlier);

#endif
