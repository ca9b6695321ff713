#include "hypergraph.h"

#include <math.h>

#include <R_ext/Random.h>

#include "linalg/kernels.h"
#include "linalg/ranks.h"

enum { ROWS_PER_TASK = 256 };

typedef struct {
  const mechanism *all;
  int variables, depth, rows, *out;
} hypergraph;

/* Narrows the observed words input by input, and stops short of a context that never occurred. */
static int draw(const hypergraph *self, const mechanism *rule, int row) {
  double span = 1, prefix = 0;
  for (int i = 0; i < rule->terms; i++) span *= rule->levels[i];
  int begin = 0, end = rule->words;
  for (int i = 0; i < rule->terms - 1; i++) {
    span /= rule->levels[i];
    prefix += span * (self->out[(size_t)rule->variable[i] * self->rows + row - rule->lag[i]] - 1);
    const int first = first_at_least(rule->key, begin, end, prefix),
              last = first_at_least(rule->key, first, end, prefix + span);
    if (first == last) break;
    begin = first;
    end = last;
  }
  const double before = begin > 0 ? rule->cumulative[begin - 1] : 0;
  const int word = first_at_least(rule->cumulative, begin, end - 1,
                                  before + unif_rand() * (rule->cumulative[end - 1] - before));
  return (int)fmod(rule->key[word], rule->levels[rule->terms - 1]) + 1;
}

static void rows_task(void *context, int task, int worker) {
  (void)worker;
  const hypergraph *self = context;
  const int first = self->depth + task * ROWS_PER_TASK;
  for (int row = first; row < smaller(first + ROWS_PER_TASK, self->rows); row++)
    for (int j = 0; j < self->variables; j++)
      self->out[(size_t)j * self->rows + row] = draw(self, &self->all[j], row);
}

void simulate_hypergraph(job *work, const mechanism *all, int variables, int depth, int rows,
                         int *out) {
  /* No operations are declared, so the tasks run in order on the main thread. */
  job_run(
      work, "Simulating", (rows - depth) / ROWS_PER_TASK + 1, 0, rows_task,
      &(hypergraph){.all = all, .variables = variables, .depth = depth, .rows = rows, .out = out});
}
