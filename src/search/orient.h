/* Which same-step links have a direction. The order gives each one, but equivalent orders differ.
 */
#ifndef CITS_ORIENT_H
#define CITS_ORIENT_H

#include "local.h"

/* R's `orientations` has the same order. */
typedef enum {
  OPEN_LINK,
  BY_RULE,
  BY_LAGS,
  BY_COLLIDER,
  BY_SHAPE,
  BY_OTHER_ARROWS,
  BY_SKEW
} orientation;

typedef struct {
  int from, to; /* as in the models */
  orientation reason;
} same_step_link;

typedef struct {
  same_step_link *link;
  int count;
} link_list;

/* The models' same-step members, as open links. */
link_list list_links(const search *self);

/* An arrow must beat its reverse, and shocks that merely correlate. `linear` shares the models, and
 * is NULL for an oracle. It reads every link that is mostly straight. */
link_list orient_links(const search *self, const search *linear);

/* An open link stays out of the equations. Returns, per variable, whether its model changed. */
bool *drop_open_links(const search *self, link_list links);

#endif
