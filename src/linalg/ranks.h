/* Sorting a column's rows, and turning ranks into symbols. */
#ifndef CITS_RANKS_H
#define CITS_RANKS_H

#include <stdint.h>

#include "runtime/job.h"

enum { MAX_SYMBOLS = 64 };

typedef struct {
  uint64_t key; /* orders as the value does */
  int row;
} ranked_row;

typedef struct {
  ranked_row *entry, *spare;
  int count;
} ranking;

ranking ranking_new(job *work, int rows);

/* Sorts the rows that are not NaN and, if there are weights, weigh more than 0. */
void rank_rows(ranking *self, const double *values, const double *weight, int rows);

/* Rounding must not order standardised values that would be equal without it. */
void join_near_ties(ranking *self, const double *values);

static inline int ranking_tie_end(const ranking *self, int begin) {
  int end = begin + 1;
  while (end < self->count && self->entry[end].key == self->entry[begin].key) end++;
  return end;
}

/* Codes the ranked rows from 0: by quantile, or by distinct value if `bins` is 0. Tied values
 * share a code. Returns the number of codes. */
int ranking_codes(const ranking *self, int bins, int *code);

/* The first place in [begin, end) whose value is at least `least`. */
static inline int first_at_least(const double *sorted, int begin, int end, double least) {
  while (begin < end) {
    const int middle = begin + (end - begin) / 2;
    if (sorted[middle] < least)
      begin = middle + 1;
    else
      end = middle;
  }
  return begin;
}

/* Sorts in place. R's own sorts must stay on the main thread. */
void sort_values(double *values, int count);

static inline double median_of(const double *sorted, int count) {
  return (sorted[count / 2] + sorted[(count - 1) / 2]) / 2;
}

/* Whether a column has at most `most` distinct values, up to MAX_SYMBOLS. */
bool has_few_values(const double *values, int rows, int most);

#endif
