#include "symbols.h"

#include <string.h>

#include "design/profile.h"

/* Loops of a fixed length are the ones that compilers vectorise by default. */
enum { BLOCK = 256, ROWS_PER_TASK = 256 * BLOCK, COPIES = 4, SMALL_TABLE = 4096 };

typedef struct {
  symbol_series *series;
  int rows;
} measure_work;

static void measure_task(void *context, int task, int worker) {
  (void)worker;
  const measure_work *self = context;
  symbol_series *series = &self->series[task];
  const column_profile found = integer_range(series->code, self->rows);
  const bool is_empty = found.lowest > found.highest;
  series->has_missing = found.missing > 0;
  series->lowest = is_empty ? MISSING_SYMBOL : (int)found.lowest;
  series->highest = is_empty ? MISSING_SYMBOL : (int)found.highest;
}

void measure_symbols(job *work, symbol_series *series, int count, int rows) {
  job_run(work, "Reading", count, (double)count * rows, measure_task,
          &(measure_work){.series = series, .rows = rows});
}

double word_count(term_list terms) {
  double count = 1;
  for (int i = 0; i < terms.count; i++) count *= alphabet_size(terms.item[i].series);
  return count;
}

bool is_observed(const timeline *line, term_list terms, int row) {
  if ((line->age ? line->age[row] : row) < line->depth) return false;
  for (int i = 0; i < terms.count; i++)
    if (terms.item[i].series->code[row - terms.item[i].lag] == MISSING_SYMBOL) return false;
  return true;
}

typedef struct {
  const timeline *line;
  term_list terms;
  bool has_holes;
  size_t cells, copies;
  int *tables; /* per worker and copy */
} count_work;

/* Unsigned, because a missing symbol wraps around before it is thrown away. */
static inline void spell(term_list terms, int begin, int count, unsigned *restrict word) {
  for (int t = 0; t < count; t++) word[t] = 0;
  for (int i = 0; i < terms.count; i++) {
    const symbol_series *series = terms.item[i].series;
    const int *restrict code = series->code + begin - terms.item[i].lag;
    const unsigned size = (unsigned)alphabet_size(series), lowest = series->lowest;
    for (int t = 0; t < count; t++) word[t] = word[t] * size + ((unsigned)code[t] - lowest);
  }
}

static void count_task(void *context, int task, int worker) {
  const count_work *self = context;
  const int first = self->line->depth + task * ROWS_PER_TASK,
            end = first + smaller(ROWS_PER_TASK, self->line->rows - first);
  int *table = self->tables + worker * self->copies * self->cells;
  /* Runs of one word would wait on a single counter, so neighbours use different copies. */
  const size_t stride = self->copies > 1 ? self->cells : 0;
  unsigned word[BLOCK];
  for (int begin = first; begin < end; begin += BLOCK) {
    const int count = smaller(BLOCK, end - begin);
    if (count == BLOCK)
      spell(self->terms, begin, BLOCK, word);
    else
      spell(self->terms, begin, count, word);
    if (count == BLOCK && !self->has_holes) {
      for (int t = 0; t < BLOCK; t += COPIES) {
        table[word[t]]++;
        table[stride + word[t + 1]]++;
        table[2 * stride + word[t + 2]]++;
        table[3 * stride + word[t + 3]]++;
      }
    } else {
      for (int t = 0; t < count; t++)
        if (is_observed(self->line, self->terms, begin + t)) table[word[t]]++;
    }
  }
}

void count_words(job *work, const timeline *line, term_list terms, int *table) {
  const int windows = line->rows - line->depth;
  if (windows <= 0) return;
  count_work self = {.line = line,
                     .terms = terms,
                     .has_holes = line->age != NULL,
                     .cells = (size_t)word_count(terms),
                     .copies = 1,
                     .tables = table};
  for (int i = 0; i < terms.count; i++) self.has_holes |= terms.item[i].series->has_missing;
  const bool is_small = self.cells <= SMALL_TABLE;
  if (is_small) {
    self.copies = COPIES;
    self.tables = NEW(work, int, self.cells *COPIES * work->threads);
  }
  /* A large table has no copies, so it declares no operations and stays on one thread. */
  job_run(work, "Counting", (windows - 1) / ROWS_PER_TASK + 1, is_small ? 4.0 * windows : 0,
          count_task, &self);
  for (size_t copy = 0; is_small && copy < (size_t)COPIES * work->threads; copy++)
    for (size_t cell = 0; cell < self.cells; cell++)
      table[cell] += self.tables[copy * self.cells + cell];
}
