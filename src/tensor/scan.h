/* Transfer entropy over delays and circular shifts, for one pair or for all. */
#ifndef CITS_TENSOR_SCAN_H
#define CITS_TENSOR_SCAN_H

#include "information.h"

/* `terms` are as for conditional_information(), with the input's lags counted from 0. */
void scan_shifts(job *work, const timeline *line, term_list terms, int n_past, const int *shift,
                 int count, information *out);

typedef struct {
  const symbol_series *series;
  int variables, rows;
  const int *age;
  int max_delay;
  int least_history, most_history; /* of a target */
  const int *shift;
  int n_shifts;
  double alpha; /* pairs that a G test would not pass at this level skip the surrogates */
} pair_request;

/* Matrices are [source, target]. Surrogate moments are NaN where they were skipped. */
typedef struct {
  int *history; /* per target */
  int *delay;
  double *bits, *windows, *df, *surrogate_mean, *surrogate_variance;
  int *n_shifts; /* how many were made: an overwhelming pair stops early */
} pair_result;

void scan_pairs(job *work, const pair_request *request, const pair_result *result);

#endif
