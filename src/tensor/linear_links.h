/* A regression of a target on its own past, a smooth trend and its sources around their delays. It
 * sees the detail that bins hide, and its forecast holds that detail in one series. */
#ifndef CITS_LINEAR_LINKS_H
#define CITS_LINEAR_LINKS_H

#include "design/series.h"

enum { MAX_SIDE_LAGS = 5 }; /* on each side of a delay */

/* Column 0 is the target, and column i + 1 the source of link i. */
typedef struct {
  int depth; /* the most own lags */
  const int *delay;
  int max_delay;
  /* NULL keeps every link. Otherwise the weakest go, until each adds so many bits at `alpha`. */
  const double *least_bits;
  double alpha;
} link_request;

/*  `forecast` is NaN outside the windows, and needs a view's length. */
void fit_links(job *work, series *data, const link_request *request, int *is_kept,
               double *forecast);

#endif
