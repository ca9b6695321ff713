#include "words.h"

#include <math.h>
#include <string.h>

word_scratch word_scratch_new(job *work, int rows) {
  return (word_scratch){.order = ranking_new(work, rows),
                        .key = NEW(work, double, rows),
                        .slot = NEW(work, int, rows)};
}

void start_words(word_ids *self, const timeline *line) {
  for (int t = 0; t < line->rows; t++) self->id[t] = is_observed(line, (term_list){0}, t) ? 0 : -1;
  self->count = 1;
}

void extend_words(word_ids *self, int rows, term next, word_scratch *scratch) {
  const symbol_series *series = next.series;
  const double size = alphabet_size(series), possible = self->count * size;
  for (int t = 0; t < rows; t++) {
    if (self->id[t] >= 0 && series->code[t - next.lag] == MISSING_SYMBOL) self->id[t] = -1;
    scratch->key[t] = self->id[t] < 0 ? NAN
                                      : self->id[t] * size +
                                            ((double)series->code[t - next.lag] - series->lowest);
  }
  if (possible > rows) {
    rank_rows(&scratch->order, scratch->key, NULL, rows);
    self->count = ranking_codes(&scratch->order, 0, self->id);
    return;
  }
  memset(scratch->slot, 0, (size_t)possible * sizeof(int));
  self->count = 0;
  for (int t = 0; t < rows; t++) {
    if (self->id[t] < 0) continue;
    int *slot = &scratch->slot[(int)scratch->key[t]];
    if (*slot == 0) *slot = ++self->count;
    self->id[t] = *slot - 1;
  }
}

void number_words(word_ids *self, const timeline *line, term_list terms, word_scratch *scratch) {
  start_words(self, line);
  for (int i = 0; i < terms.count; i++) extend_words(self, line->rows, terms.item[i], scratch);
}
