/* A screen proposes another test than the linear one. This decides whether its models are kept. */
#ifndef CITS_CHOICE_H
#define CITS_CHOICE_H

#include "search.h"

/* Whether the models that `other` holds beat the `linear` ones by the criterion, or clearly hold a
 * source that those lack. An effect on the spread shows only in the second way. */
bool beats_lines(const search *other, const target_model *linear);

#endif
