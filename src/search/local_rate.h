/* The local false discovery rate: the chance that a candidate with some p-value is no edge, given
 * all the p-values. A share of the candidates are edges, whose mean scores are log-normal. All
 * three parameters are averaged over. */
#ifndef CITS_LOCAL_RATE_H
#define CITS_LOCAL_RATE_H

#include "runtime/job.h"

/* Of absolute scores, the strongest first. Lagged and same-step candidates have their own weights.
 */
enum { SCORE_BANDS = 41, CANDIDATE_KINDS = 2 };

typedef struct {
  double of[CANDIDATE_KINDS][SCORE_BANDS];
} band_table;

/* The p-value at which each band begins, and then 1. */
void fill_band_ends(double end[SCORE_BANDS + 1]);

/* Each band's rate, from how many candidates it holds. */
band_table local_rates(const band_table *counts, const double weight[CANDIDATE_KINDS]);

#endif
