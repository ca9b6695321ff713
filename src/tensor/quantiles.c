#include "quantiles.h"

#include <math.h>

#include "linalg/ranks.h"
#include "symbols.h"

enum { BUCKETS = 2048, STRADDLES = -1 };

static int bin_at(double rank, int bins, int count) { return (int)(rank * bins / count); }

/* Leaves each row's equal-width bucket in `code`. Bucket b has ranks first[b]..first[b + 1]. */
static void fill_buckets(const double *values, int rows, int *code, int *first) {
  double lowest = INFINITY, highest = -INFINITY;
  for (int t = 0; t < rows; t++) {
    if (values[t] < lowest) lowest = values[t];
    if (values[t] > highest) highest = values[t];
  }
  const double scale = (BUCKETS - 1) / (highest - lowest);
  const bool varies = isfinite(scale) && scale > 0;
  for (int t = 0; t < rows; t++) {
    code[t] = isnan(values[t]) ? MISSING_SYMBOL : varies ? (int)((values[t] - lowest) * scale) : 0;
    if (code[t] >= 0) first[code[t] + 1]++;
  }
  for (int b = 0; b < BUCKETS; b++) first[b + 1] += first[b];
}

/* Only the buckets that straddle a cut are sorted. */
void quantile_codes(job *work, const double *values, int rows, int bins, int *code) {
  /* Per bucket, `passed` counts the earlier rows that need no sorting. `label` marks the bins in
   * use, and then numbers them. */
  int *first = NEW(work, int, BUCKETS + 1), *bin = NEW(work, int, BUCKETS),
      *passed = NEW(work, int, BUCKETS), *label = NEW(work, int, bins);
  fill_buckets(values, rows, code, first);
  const int count = first[BUCKETS];
  int straddling = 0;
  for (int b = 0; b < BUCKETS; b++) {
    if (first[b] == first[b + 1]) continue;
    bin[b] = bin_at(first[b] + 0.5, bins, count);
    passed[b] = first[b] - straddling;
    if (bin[b] == bin_at(first[b + 1] - 0.5, bins, count)) {
      label[bin[b]] = 1;
    } else {
      bin[b] = STRADDLES;
      straddling += first[b + 1] - first[b];
    }
  }
  double *gathered = NEW(work, double, straddling);
  int *row = NEW(work, int, straddling);
  for (int t = 0, at = 0; t < rows; t++) {
    if (code[t] < 0) continue;
    if (bin[code[t]] == STRADDLES) {
      gathered[at] = values[t];
      row[at++] = t;
    } else {
      code[t] = bin[code[t]];
    }
  }
  ranking order = ranking_new(work, straddling);
  rank_rows(&order, gathered, NULL, straddling);
  for (int begin = 0, end; begin < straddling; begin = end) {
    end = ranking_tie_end(&order, begin);
    /* A tie goes where its middle falls. */
    const int own =
        bin_at(passed[code[row[order.entry[begin].row]]] + (begin + (double)end) / 2, bins, count);
    label[own] = 1;
    for (int i = begin; i < end; i++) code[row[order.entry[i].row]] = own;
  }
  for (int i = 1; i < bins; i++) label[i] += label[i - 1];
  for (int t = 0; t < rows; t++)
    if (code[t] >= 0) code[t] = label[code[t]];
}
