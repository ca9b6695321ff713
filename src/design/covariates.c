#include "covariates.h"

#include <math.h>

#include "blocks.h"

enum { LONGEST_LAG = 24, LONGEST_CURVED_LAG = 8 };
/* Sums of lags that fade at these rates span a smooth carry-over. */
static const double LINE_RATES[] = {0.3, 0.55, 0.75, 0.88, 0.95};
/* A curve acts at once, and then fades at these rates. It takes every other bend. */
static const double CURVE_RATES[] = {0.35, 0.8};
enum { LINE_SUMS = 5, CURVE_SUMS = 2, BEND_STRIDE = 2 };

/* A column, and the term that it is at lag 0. */
typedef struct {
  const double *values;
  equation_term what;
} lagged_column;

/* Lags `first` to `last`, each weighing `rate` times the one before. */
typedef struct {
  int first, last;
  double rate;
} lag_span;

static void add_sum(job *work, background_plan *self, block_column prior, lagged_column of,
                    lag_span span) {
  const timeline *line = &self->prepared->line;
  const int count = span.last - span.first + 1;
  recipe *next = &self->recipe[self->count++];
  *next = (recipe){.part = COVARIATE_PART,
                   .prior = prior,
                   .lagged = of.what,
                   .n_lags = count,
                   .lag = NEW(work, int, count),
                   .weight = NEW(work, double, count)};
  const double *view[LONGEST_LAG + 1];
  double squares = 0;
  for (int k = 0; k < count; k++) squares += pow(span.rate, 2 * k);
  for (int k = 0; k < count; k++) {
    next->lag[k] = span.first + k;
    next->weight[k] = pow(span.rate, k) / sqrt(squares);
    view[k] = of.values - next->lag[k];
  }
  next->prior.values = of.values - span.first;
  if (count == 1) return;
  double *sum = timeline_vector(work, line);
  kernels.combine((columns){.column = view, .count = count}, next->weight, NULL, line->length, sum);
  next->prior.values = sum;
}

static lagged_column line_of(const background_plan *self, int column) {
  return (lagged_column){.values = self->source[column].net,
                         .what = {.what = {.kind = MEASURED, .index = column}}};
}

/* One variance is for a smooth carry-over, and the other for what single lags add to it. */
static void plan_carry_over(job *work, background_plan *self, covariate_reach reach, int column,
                            int block) {
  const int last = smaller(LONGEST_LAG, larger(self->prepared->memory, reach.lags));
  for (int k = 0; k < LINE_SUMS && last > reach.free_lags; k++)
    add_sum(work, self, (block_column){.values = NULL, .block = block, .profile = {1, 0}},
            line_of(self, column),
            (lag_span){.first = reach.free_lags + 1, .last = last, .rate = LINE_RATES[k]});
  for (int lag = reach.free_lags + 1; lag <= reach.lags; lag++)
    add_sum(work, self, (block_column){.values = NULL, .block = block, .profile = {0, 1}},
            line_of(self, column), (lag_span){.first = lag, .last = lag, .rate = 1});
}

/* One variance is for the curve at once, and the other for the later ones. */
static void plan_curve(job *work, background_plan *self, covariate_reach reach,
                       const source_block *bends, int block) {
  const int last = smaller(LONGEST_CURVED_LAG, larger(self->prepared->memory, reach.lags));
  for (int b = BEND_STRIDE - 1; b < bends->count; b += BEND_STRIDE) {
    lagged_column bend = {.values = bends->column[b], .what = bends->terms[b]};
    const double mean = self->prepared->data->column[bend.what.what.index].centre;
    bend.what.what.at += mean;
    bend.what.centre -= bend.what.slope * mean;
    add_sum(work, self, (block_column){.values = NULL, .block = block, .profile = {1, 0}}, bend,
            (lag_span){.first = 0, .last = 0, .rate = 1});
    for (int k = 0; k < CURVE_SUMS; k++)
      add_sum(work, self, (block_column){.values = NULL, .block = block, .profile = {0, 1}}, bend,
              (lag_span){.first = 1, .last = last, .rate = CURVE_RATES[k]});
  }
}

static void plan_curves(job *work, background_plan *self, covariate_reach reach, int block) {
  const table *raw = &self->prepared->data->raw;
  const int measured = raw->variables + raw->covariates;
  bool *is_wanted = NEW(work, bool, measured);
  int count = 0;
  for (int j = raw->variables; j < measured && count < MOST_CURVED_COVARIATES; j++)
    count += is_wanted[j] = !has_few_values(raw->column[j], raw->rows, 2);
  const source_block *bends = count ? source_blocks(work, self->prepared, NULL, is_wanted) : NULL;
  for (int j = raw->variables; bends && j < measured; j++)
    if (is_wanted[j]) plan_curve(work, self, reach, &bends[j], block++);
}

int covariate_recipes(const table *raw, covariate_reach reach) {
  return raw->covariates * (larger(reach.lags, reach.free_lags) + 1 + LINE_SUMS) +
         smaller(raw->covariates, MOST_CURVED_COVARIATES) * BENDS * (1 + CURVE_SUMS);
}

/* The free lags come last, since any number of them may. */
void plan_covariates(job *work, background_plan *self, covariate_reach reach, int first_block) {
  const table *raw = &self->prepared->data->raw;
  for (int k = 0; k < smaller(raw->covariates, MOST_SMOOTH_COVARIATES); k++)
    plan_carry_over(work, self, reach, raw->variables + k, first_block + k);
  self->first_curve_block = first_block + MOST_SMOOTH_COVARIATES;
  if (reach.has_curves) plan_curves(work, self, reach, self->first_curve_block);
  for (int k = 0; k < raw->covariates; k++)
    for (int lag = 0; lag <= reach.free_lags; lag++)
      add_sum(work, self, (block_column){.block = FLAT_BLOCK}, line_of(self, raw->variables + k),
              (lag_span){.first = lag, .last = lag, .rate = 1});
}
