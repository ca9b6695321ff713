/* Open links: shocks that go together within a step. Each shock is regressed on the few others that
 * matter, since conditioning on all of them loses links. A link is in no equation. */
#ifndef CITS_LINKS_H
#define CITS_LINKS_H

#include "equation.h"

/* Before the equation reads its data. */
void offer_neighbours(equation_worker *own);

/* Leaves the target's end of each link in the request's `statistic`, and marks the members that a
 * same-step path could explain. The equation must be saved, and keeps its members. */
void test_links(equation_worker *own);

/* Joins the two ends of each open pair in the cell of the later one. With `are_scores`, those that
 * have a statistic are normal scores. */
void join_link_ends(const search_request *request, const int *place, bool are_scores);

#endif
