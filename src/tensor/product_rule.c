#include "product_rule.h"

#include <string.h>

#include "linalg/cholesky.h"

typedef struct {
  int inputs, outputs;
  double *row_share, *column_share;
  double *excess;
  triangle variance;
} stratum_sums;

/* Adds one table's excess over independence, and that excess's variance given the margins. */
static void add_table(const stratum_sums *self, const int *counts) {
  const int inputs = self->inputs, outputs = self->outputs, cells = inputs * outputs;
  double *a = self->row_share, *c = self->column_share, total = 0;
  for (int cell = 0; cell < cells; cell++) total += counts[cell];
  if (total < 2) return;
  memset(a, 0, inputs * sizeof(double));
  memset(c, 0, outputs * sizeof(double));
  for (int cell = 0; cell < cells; cell++) {
    a[cell / outputs] += counts[cell] / total;
    c[cell % outputs] += counts[cell] / total;
  }
  /* The last row and column follow from the others. */
  for (int i = 0, at = 0; i < inputs - 1; i++)
    for (int k = 0; k < outputs - 1; k++, at++) {
      self->excess[at] += counts[i * outputs + k] - total * a[i] * c[k];
      for (int other = 0; other <= at; other++) {
        const int j = other / (outputs - 1), l = other % (outputs - 1);
        triangle_row(self->variance, at)[other] +=
            total * total / (total - 1) * a[i] * ((i == j) - a[j]) * c[k] * ((k == l) - c[l]);
      }
    }
}

typedef struct {
  stratum_sums sums;
  int mediators;
  const int *counts; /* [past][mediator][input][output] */
  int *pooled;       /* the same, summed over the mediator */
  product_rule *result;
} rule_work;

static void channel_task(void *context, int past, int worker) {
  (void)worker;
  const rule_work *self = context;
  const stratum_sums *sums = &self->sums;
  const size_t cells = (size_t)sums->inputs * sums->outputs;
  const int size = (sums->inputs - 1) * (sums->outputs - 1);
  const int *counts = self->counts + cells * past * self->mediators;
  memset(sums->excess, 0, size * sizeof(double));
  memset(sums->variance.entry, 0, size * sums->variance.stride * sizeof(double));
  for (int j = 0; j < self->mediators; j++, counts += cells) {
    add_table(sums, counts);
    for (size_t cell = 0; cell < cells; cell++) self->pooled[past * cells + cell] += counts[cell];
  }
  /* Shares that should sum to 1 leave rounding noise where the variance is 0. */
  for (int i = 0; i < size; i++)
    if (triangle_row(sums->variance, i)[i] < 1e-9) triangle_row(sums->variance, i)[i] = 0;
  cholesky_rows(sums->variance, 0, size);
  cholesky_solve(sums->variance, size, sums->excess);
  for (int i = 0; i < size; i++) self->result->statistic += sums->excess[i] * sums->excess[i];
  self->result->df += cholesky_rank(sums->variance, size);
}

product_rule test_product_rule(job *work, const timeline *line, term_list terms, int n_past) {
  const int pasts = (int)word_count((term_list){.item = terms.item, .count = n_past});
  const int mediators =
      (int)word_count((term_list){.item = terms.item + n_past, .count = terms.count - n_past - 2});
  const int inputs = (int)alphabet_size(terms.item[terms.count - 2].series),
            outputs = (int)alphabet_size(terms.item[terms.count - 1].series);
  const size_t cells = (size_t)inputs * outputs;
  const int size = (inputs - 1) * (outputs - 1);
  int *counts = NEW(work, int, cells *pasts *mediators), *pooled = NEW(work, int, cells *pasts),
      *scratch = NEW(work, int, outputs);
  const stratum_sums sums = {.inputs = inputs,
                             .outputs = outputs,
                             .row_share = NEW(work, double, inputs),
                             .column_share = NEW(work, double, outputs),
                             .excess = NEW(work, double, size),
                             .variance = triangle_new(work, size)};
  count_words(work, line, terms, counts);

  product_rule result = {
      .with_mediator = table_information(counts, pasts * mediators, inputs, outputs, scratch)};
  /* No operations are declared, so the tasks run in order and can share their sums. */
  job_run(work, "Product rule", pasts, 0, channel_task,
          &(rule_work){.sums = sums,
                       .mediators = mediators,
                       .counts = counts,
                       .pooled = pooled,
                       .result = &result});
  result.without_mediator = table_information(pooled, pasts, inputs, outputs, scratch);
  return result;
}
