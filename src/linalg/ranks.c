#include "ranks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SMALL_RUN = 24 };

ranking ranking_new(job *work, int rows) {
  return (ranking){
      .entry = NEW(work, ranked_row, rows), .spare = NEW(work, ranked_row, rows), .count = 0};
}

static uint64_t sort_key(double value) {
  uint64_t bits;
  value += 0.0; /* turns -0 into 0 */
  memcpy(&bits, &value, sizeof bits);
  return bits >> 63 ? ~bits : bits | UINT64_C(1) << 63;
}

static void insertion_sort(ranked_row *entry, int count) {
  for (int i = 1; i < count; i++) {
    const ranked_row moving = entry[i];
    int j = i;
    for (; j > 0 && entry[j - 1].key > moving.key; j--) entry[j] = entry[j - 1];
    entry[j] = moving;
  }
}

/* Most significant digit first. Sorting sets a single test's time, and qsort() is slower. */
static void radix_sort(ranked_row *entry, ranked_row *spare, int count) {
  if (count <= SMALL_RUN) {
    insertion_sort(entry, count);
    return;
  }
  uint64_t differing = 0;
  for (int i = 1; i < count; i++) differing |= entry[i].key ^ entry[0].key;
  if (differing == 0) return;
  int shift = 0, end[DIGITS + 1] = {0};
  while (differing >> shift >= DIGITS) shift++;
  for (int i = 0; i < count; i++) end[(entry[i].key >> shift) % DIGITS + 1]++;
  for (int digit = 0; digit < DIGITS; digit++) end[digit + 1] += end[digit];
  for (int i = 0; i < count; i++) spare[end[(entry[i].key >> shift) % DIGITS]++] = entry[i];
  memcpy(entry, spare, count * sizeof *entry);
  for (int digit = 0, begin = 0; digit < DIGITS; begin = end[digit++])
    if (end[digit] - begin > 1) radix_sort(entry + begin, spare, end[digit] - begin);
}

void rank_rows(ranking *self, const double *values, const double *weight, int rows) {
  int count = 0;
  for (int t = 0; t < rows; t++)
    if (!isnan(values[t]) && (!weight || weight[t] > 0))
      self->entry[count++] = (ranked_row){.key = sort_key(values[t]), .row = t};
  self->count = count;
  radix_sort(self->entry, self->spare, count);
}

void join_near_ties(ranking *self, const double *values) {
  static const double ROUNDING = 1e-9;
  for (ranked_row *next = self->entry + 1; next < self->entry + self->count; next++)
    if (values[next->row] - values[next[-1].row] < ROUNDING) next->key = next[-1].key;
}

int ranking_codes(const ranking *self, int bins, int *code) {
  int codes = 0;
  for (int begin = 0, end, last_bin = -1; begin < self->count; begin = end) {
    end = ranking_tie_end(self, begin);
    /* A tie goes where its middle falls. */
    const int bin = bins ? (int)((begin + (double)end) / 2 * bins / self->count) : begin;
    codes += bin != last_bin;
    last_bin = bin;
    for (int i = begin; i < end; i++) code[self->entry[i].row] = codes - 1;
  }
  return codes;
}

bool has_few_values(const double *values, int rows, int most) {
  double seen[MAX_SYMBOLS];
  int count = 0;
  for (int t = 0; t < rows; t++) {
    int i = 0;
    while (i < count && seen[i] != values[t]) i++;
    if (i < count || isnan(values[t])) continue;
    if (count == most) return false;
    seen[count++] = values[t];
  }
  return true;
}

static int by_value(const void *a, const void *b) {
  const double one = *(const double *)a, other = *(const double *)b;
  return (one > other) - (one < other);
}

void sort_values(double *values, int count) { qsort(values, count, sizeof *values, by_value); }
