/* What no calendar tells: a period that the variables share, and each one's sinusoids. They are
 * sought in what three own lags leave. In the plain series, a cycle that two variables make
 * together would look like one. */
#ifndef CITS_PERIODS_H
#define CITS_PERIODS_H

#include "series.h"

enum { MAX_SINUSOIDS = 4, PERIOD_LAGS = 3 };

typedef struct {
  int period;                         /* in steps, or 0 */
  double (*frequency)[MAX_SINUSOIDS]; /* per variable, in cycles per step; the unused are 0 */
} found_cycles;

/* The columns must have their gaps filled. */
found_cycles find_cycles(job *work, const series *data, bool seeks_period);

#endif
