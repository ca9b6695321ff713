#include "contingency.h"

#include <math.h>
#include <string.h>

#include "linalg/kernels.h"
#include "linalg/ranks.h"

/* From this expected count on, a cell follows the chi-squared theory. */
static const double DENSE_COUNT = 10;
enum { REMEMBERED = 1 << 14 };

contingency contingency_new(job *work, int rows) {
  contingency self = {.row = NEW(work, int, rows),
                      .spare = NEW(work, int, rows),
                      .end = NEW(work, int, rows + 1),
                      .spare_end = NEW(work, int, rows + 1),
                      .cell = NEW(work, int, MAX_SYMBOLS *MAX_SYMBOLS),
                      .shares = NEW(work, known_share, REMEMBERED),
                      .log_of = NEW(work, double, rows + 1),
                      .log_factorial = NEW(work, double, rows + 1)};
  for (int k = 1; k <= rows; k++) {
    self.log_of[k] = log(k);
    self.log_factorial[k] = self.log_factorial[k - 1] + self.log_of[k];
  }
  return self;
}

void contingency_start(contingency *self, const double *weight, int rows) {
  int count = 0;
  for (int t = 0; t < rows; t++)
    if (weight[t] > 0) self->row[count++] = t;
  self->rows = self->end[0] = count;
  self->strata = 1;
}

static int symbol_at(lagged_symbols symbols, int row) {
  return symbols.column->code[row - symbols.lag];
}

static void swap(int **a, int **b) {
  int *held = *a;
  *a = *b;
  *b = held;
}

void contingency_split(contingency *self, lagged_symbols by) {
  int strata = 0, next[MAX_SYMBOLS];
  for (int s = 0, begin = 0; s < self->strata; begin = self->end[s++]) {
    memset(next, 0, by.column->levels * sizeof(int));
    for (int i = begin; i < self->end[s]; i++) next[symbol_at(by, self->row[i])]++;
    for (int level = 0, place = begin; level < by.column->levels; level++) {
      const int count = next[level];
      next[level] = place;
      place += count;
      if (count > 0) self->spare_end[strata++] = place;
    }
    for (int i = begin; i < self->end[s]; i++)
      self->spare[next[symbol_at(by, self->row[i])]++] = self->row[i];
  }
  swap(&self->row, &self->spare);
  swap(&self->end, &self->spare_end);
  self->strata = strata;
}

/* A cell's mean share of G-squared when a table with these margins is shuffled. */
static double expected_share(const contingency *self, int a, int b, int total) {
  const double expected = (double)a * b / total, *factorial = self->log_factorial;
  if (expected >= DENSE_COUNT) return (1 - (double)a / total) * (1 - (double)b / total);
  const int least = larger(1, a + b - total), most = smaller(a, b);
  const double log_expected = self->log_of[a] + self->log_of[b] - self->log_of[total];
  double chance = exp(factorial[a] + factorial[b] + factorial[total - a] + factorial[total - b] -
                      factorial[total] - factorial[least] - factorial[a - least] -
                      factorial[b - least] - factorial[total - a - b + least]);
  double sum = 0;
  for (int k = least; k <= most && (k < expected || chance > 1e-9); k++) {
    sum += 2 * chance * k * (self->log_of[k] - log_expected);
    chance *= (double)(a - k) * (b - k) / ((k + 1.0) * (total - a - b + k + 1));
  }
  return sum;
}

/* Sparse strata have few different margins, so most shares are met again and again. */
static double remembered_share(const contingency *self, int a, int b, int total) {
  known_share *known =
      &self->shares[((unsigned)total * 4099U + (unsigned)b * 67U + (unsigned)a) % REMEMBERED];
  if (known->a != a || known->b != b || known->total != total)
    *known =
        (known_share){.a = a, .b = b, .total = total, .share = expected_share(self, a, b, total)};
  return known->share;
}

typedef struct {
  int count[MAX_SYMBOLS], seen[MAX_SYMBOLS], n_seen;
} margin;

static void tally(margin *self, int symbol) {
  if (self->count[symbol]++ == 0) self->seen[self->n_seen++] = symbol;
}

static void clear(margin *self) {
  while (self->n_seen > 0) self->count[self->seen[--self->n_seen]] = 0;
}

/* Adds the counted stratum to the totals, and empties its cells. */
static void score_stratum(contingency *self, const margin *across, const margin *down, int total,
                          association *found) {
  const bool is_informative = across->n_seen > 1 && down->n_seen > 1;
  found->source_varies |= across->n_seen > 1;
  for (int i = 0; i < across->n_seen; i++)
    for (int j = 0; j < down->n_seen; j++) {
      int *cell = &self->cell[across->seen[i] * MAX_SYMBOLS + down->seen[j]];
      const int a = across->count[across->seen[i]], b = down->count[down->seen[j]];
      if (is_informative) {
        found->g_squared +=
            2.0 * *cell *
            (self->log_of[*cell] + self->log_of[total] - self->log_of[a] - self->log_of[b]);
        found->df += remembered_share(self, a, b, total);
      }
      *cell = 0;
    }
}

association contingency_test(contingency *self, lagged_symbols source, lagged_symbols target,
                             double *residual) {
  association found = {0};
  margin across = {0}, down = {0};
  for (int s = 0, begin = 0; s < self->strata; begin = self->end[s++]) {
    const int total = self->end[s] - begin;
    for (int i = begin; i < self->end[s]; i++) {
      const int x = symbol_at(source, self->row[i]), y = symbol_at(target, self->row[i]);
      tally(&across, x);
      tally(&down, y);
      self->cell[x * MAX_SYMBOLS + y]++;
    }
    for (int i = begin; residual && i < self->end[s]; i++) {
      const int x = symbol_at(source, self->row[i]), y = symbol_at(target, self->row[i]);
      residual[self->row[i]] =
          (double)self->cell[x * MAX_SYMBOLS + y] * total / across.count[x] / down.count[y] - 1;
    }
    score_stratum(self, &across, &down, total, &found);
    clear(&across);
    clear(&down);
  }
  found.g_squared = fmax(found.g_squared, 0);
  return found;
}
