/* Directions within a step, on request. Each linked variable's equation is scored for every choice
 * of earlier neighbours: by its fit, and the shape of its shocks. */
#ifndef CITS_DIRECTIONS_H
#define CITS_DIRECTIONS_H

#include "by_test.h"

/* Each variable's place in the best order. The models must have their evidence weighed. */
int *learn_order(const model_search *self);

/* R's `orientations` has the same order. */
typedef enum { OPEN_LINK, BY_RULE, BY_LAGS, BY_COLLIDER, BY_OTHER_ARROWS } orientation;

typedef struct {
  int from, to; /* as in the order */
  orientation reason;
} same_step_link;

typedef struct {
  same_step_link *link;
  int count;
} link_list;

/* Gives an oracle's search the order with the fewest edges, and searches again. Returns its links,
 * with the directions that every such order shares. */
link_list direct_by_oracle(test_search *self);

#endif
