/* Same-step edges, as an order of the present values: the best order score search of Andrews et
 * al. (2023), among the variables that the lagged models leave dependent. */
#ifndef CITS_ORDER_H
#define CITS_ORDER_H

#include "local.h"

typedef struct {
  bool *is_linked;     /* per variable; NULL if none is */
  bool is_provisional; /* the neighbourhoods were dense, and the order was left as it started */
} order_result;

/* Sets the places, and gives each linked variable the members that suit them. The caller then
 * continues their searches. With `may_be_provisional`, a dense graph is not worth the work. */
order_result search_order(const search *self, bool may_be_provisional);

#endif
