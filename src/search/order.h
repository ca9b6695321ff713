/* An order within a step: the best order score search, among the variables that are linked. */
#ifndef CITS_ORDER_H
#define CITS_ORDER_H

#include <stdint.h>

#include "search.h"

typedef struct {
  const search_request *request;
  const neighbour_list *near; /* per variable */
  /* Of a variable's best equation, given a mask of the neighbours that come before it. */
  double (*cost)(const void *context, int worker, int target, uint32_t earlier);
  const void *context;
} order_problem;

/* Improves the order in `place`. */
void search_order(job *work, const order_problem *task, int *place);

#endif
