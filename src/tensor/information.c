#include "information.h"

#include <math.h>
#include <string.h>

enum { LEAST_DENSE_CELLS = 4096 };

/* The ratio is exactly 1 where the input adds nothing, so such a sum is exactly 0. */
static double cell_bits(double cell, double past, double with_input, double with_output) {
  return cell * log2(cell * past / (with_input * with_output));
}

static information per_window(information sum) {
  sum.bits = sum.windows > 0 ? fmax(sum.bits / sum.windows, 0) : NAN;
  return sum;
}

information table_information(const int *table, int pasts, int inputs, int outputs, int *scratch) {
  information sum = {0};
  for (int g = 0; g < pasts; g++, table += (size_t)inputs * outputs) {
    int total = 0, rows = 0, occupied = 0;
    for (int j = 0; j < outputs; j++) {
      scratch[j] = 0;
      for (int i = 0; i < inputs; i++) scratch[j] += table[i * outputs + j];
      total += scratch[j];
      occupied += scratch[j] > 0;
    }
    for (int i = 0; total > 0 && i < inputs; i++) {
      const int *row = table + (size_t)i * outputs;
      int row_total = 0;
      for (int j = 0; j < outputs; j++) row_total += row[j];
      rows += row_total > 0;
      for (int j = 0; j < outputs; j++)
        if (row[j] > 0) sum.bits += cell_bits(row[j], total, row_total, scratch[j]);
    }
    if (total > 0) sum.df += (rows - 1.0) * (occupied - 1);
    sum.windows += total;
  }
  return per_window(sum);
}

static int dense_limit(int rows) { return larger(rows, LEAST_DENSE_CELLS); }

receiver receiver_new(job *work, int rows) {
  return (receiver){.rows = rows,
                    .past = {.id = NEW(work, int, rows), .count = 0},
                    .output = {.id = NEW(work, int, rows), .count = 0},
                    .met = NEW(work, int, rows),
                    .scratch = word_scratch_new(work, rows),
                    .table = NEW(work, int, 2 * (size_t)dense_limit(rows)),
                    .cell = NEW(work, int, rows),
                    .sorted = NEW(work, int, rows),
                    .in_past = NEW(work, int, rows),
                    .in_cell = NEW(work, int, rows)};
}

void receiver_prepare(receiver *self, const timeline *line, term output) {
  number_words(&self->output, line, (term_list){.item = &output, .count = 1}, &self->scratch);
  self->cell_inputs = 0;
  self->n_sorted = -1;
}

static bool is_usable(const receiver *self, int row) {
  return self->past.id[row] >= 0 && self->output.id[row] >= 0;
}

static void tally_dense(int *table, const int *cell, const int *input, int count, int outputs) {
  for (int t = 0; t < count; t++)
    if (input[t] >= 0) table[cell[t] + input[t] * outputs]++;
}

static information dense_information(receiver *self, const word_ids *input, int shift) {
  const int outputs = self->output.count, slice = input->count * outputs,
            cells = self->past.count * slice;
  if (self->cell_inputs != input->count) {
    /* Unusable rows go to a slice after the table. */
    for (int t = 0; t < self->rows; t++)
      self->cell[t] = is_usable(self, t) ? self->past.id[t] * slice + self->output.id[t] : cells;
    self->cell_inputs = input->count;
  }
  memset(self->table, 0, (size_t)(cells + slice) * sizeof(int));
  tally_dense(self->table, self->cell, input->id + self->rows - shift, shift, outputs);
  tally_dense(self->table, self->cell + shift, input->id, self->rows - shift, outputs);
  return table_information(self->table, self->past.count, input->count, outputs,
                           self->scratch.slot);
}

static void sort_rows(receiver *self) {
  if (self->n_sorted >= 0) return;
  for (int t = 0; t < self->rows; t++)
    self->scratch.key[t] = is_usable(self, t)
                               ? (double)self->past.id[t] * self->output.count + self->output.id[t]
                               : NAN;
  rank_rows(&self->scratch.order, self->scratch.key, NULL, self->rows);
  self->n_sorted = self->scratch.order.count;
  for (int i = 0; i < self->n_sorted; i++) self->sorted[i] = self->scratch.order.entry[i].row;
}

/* The end of the run from `begin`, before `end`, in which the rows share an id. */
static int run_end(const receiver *self, const int *id, int begin, int end) {
  int at = begin + 1;
  while (at < end && id[self->sorted[at]] == id[self->sorted[begin]]) at++;
  return at;
}

/* Adds a run's inputs to `count`. Returns how many it has, and adds the new ones to `distinct`. */
static int tally_run(const int *input, int begin, int end, int *count, int *distinct) {
  int total = 0;
  for (int i = begin; i < end; i++) {
    if (input[i] < 0) continue;
    *distinct += count[input[i]]++ == 0;
    total++;
  }
  return total;
}

static information sparse_information(receiver *self, const word_ids *input, int shift) {
  information sum = {0};
  sort_rows(self);
  int *met = self->met;
  for (int i = 0; i < self->n_sorted; i++)
    met[i] = input->id[self->sorted[i] - shift + (self->sorted[i] < shift ? self->rows : 0)];
  for (int begin = 0, end; begin < self->n_sorted; begin = end) {
    end = run_end(self, self->past.id, begin, self->n_sorted);
    int inputs = 0, outputs = 0, unused = 0;
    const int total = tally_run(met, begin, end, self->in_past, &inputs);
    for (int first = begin, last; first < end; first = last) {
      last = run_end(self, self->output.id, first, end);
      const int with_output = tally_run(met, first, last, self->in_cell, &unused);
      outputs += with_output > 0;
      for (int i = first; i < last; i++) {
        if (met[i] < 0 || self->in_cell[met[i]] == 0) continue;
        sum.bits += cell_bits(self->in_cell[met[i]], total, self->in_past[met[i]], with_output);
        self->in_cell[met[i]] = 0;
      }
    }
    for (int i = begin; i < end; i++)
      if (met[i] >= 0) self->in_past[met[i]] = 0;
    if (total > 0) sum.df += (inputs - 1.0) * (outputs - 1);
    sum.windows += total;
  }
  return per_window(sum);
}

information shifted_information(receiver *self, const word_ids *input, int shift) {
  const double cells = (double)self->past.count * input->count * self->output.count;
  if (cells == 0) return (information){.bits = NAN, .windows = 0, .df = 0};
  return (cells <= dense_limit(self->rows) ? dense_information
                                           : sparse_information)(self, input, shift % self->rows);
}

typedef struct {
  const timeline *line;
  term_list terms;
  int n_past;
  receiver target;
  word_ids input;
} word_work;

/* A task per term, so that a long history can be interrupted. */
static void word_task(void *context, int task, int worker) {
  (void)worker;
  word_work *self = context;
  extend_words(task < self->n_past ? &self->target.past : &self->input, self->line->rows,
               self->terms.item[task], &self->target.scratch);
}

information conditional_information(job *work, const timeline *line, term_list terms, int n_past) {
  const double cells = word_count(terms);
  const term output = terms.item[terms.count - 1];
  if (cells <= dense_limit(line->rows)) {
    const int pasts = (int)word_count((term_list){.item = terms.item, .count = n_past}),
              outputs = (int)alphabet_size(output.series);
    int *table = NEW(work, int, cells);
    count_words(work, line, terms, table);
    return table_information(table, pasts, (int)cells / pasts / outputs, outputs,
                             NEW(work, int, outputs));
  }
  word_work self = {.line = line,
                    .terms = terms,
                    .n_past = n_past,
                    .target = receiver_new(work, line->rows),
                    .input = {.id = NEW(work, int, line->rows), .count = 0}};
  start_words(&self.target.past, line);
  start_words(&self.input, line);
  job_run(work, "Counting", terms.count - 1, 0, word_task, &self);
  receiver_prepare(&self.target, line, output);
  return shifted_information(&self.target, &self.input, 0);
}
