/* What each target's tests were given, for the user to read. */
#ifndef CITS_CONDITIONS_H
#define CITS_CONDITIONS_H

#include "by_test.h"

typedef struct {
  edge_list members; /* of the equations */
  int *rival;        /* per member: -1, or a variable whose present value would explain it away */
  edge_list linked;  /* what an open link was tested given */
} condition_lists;

/* One of the two searches may be NULL. */
condition_lists list_conditions(job *work, const model_search *linear, const test_search *by_test);

#endif
