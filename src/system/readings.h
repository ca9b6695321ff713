/* Where shocks correlate and no arrow says why, a moved variable may have come last among them, and
 * then no other moves with it. Or it came first, and each moves by its regression on it. */
#ifndef CITS_READINGS_H
#define CITS_READINGS_H

#include "system.h"

/* Both are [to, from], for the reading in which `from` comes first. The slopes are shrunk. */
typedef struct {
  double *slope, *variance;
} shared_shocks;

/* `is_free` is NULL for none, or [from, to]: whether no rule keeps the one from moving the other at
 * once. */
shared_shocks read_shared_shocks(job *work, const dynamic_system *system, const int *is_free,
                                 double windows);

#endif
