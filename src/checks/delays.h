/* Cross-correlations at every lag up to a long reach, from averaged cross-spectra.
 * The blocks are circular, so this only screens: a peak needs confirming on the rows. */
#ifndef CITS_DELAYS_H
#define CITS_DELAYS_H

#include "linalg/kernels.h"
#include "runtime/job.h"

enum { MAX_DELAY = 1024 };

typedef struct {
  columns series; /* white and standardised, with 0 where a value is missing */
  int rows;
  int targets;             /* the first series; every series is a source */
  int reach;               /* at most MAX_DELAY */
  const bool *is_included; /* per lag from 0 */
} delay_request;

typedef struct {
  int lag; /* 0 if no lag is included */
  float correlation;
} delay_peak;

/* [target][source]: the lag with the largest absolute correlation, and that size. */
const delay_peak *screen_delays(job *work, const delay_request *request);

#endif
