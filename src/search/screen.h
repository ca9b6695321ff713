/* One pass over the data gives every shape's score in every target's residual. It leaves out what
 * the target's model explains of the shape, so it only shortlists. Its scores, which are too small,
 * stand for the sources that it passes over. */
#ifndef CITS_SCREEN_H
#define CITS_SCREEN_H

#include "search.h"

/* Lines are always screened. */
typedef struct {
  bool others; /* shocks, curves and products */
  bool last;   /* same-step links, and effects on the spread */
} screened_kinds;

/* `is_due` may be NULL for all. */
void screen_sources(const model_search *self, const bool *is_due, screened_kinds kinds);

#endif
