/* The G-squared test for symbols: the conditioning set splits the windows into strata. */
#include "calibration.h"
#include "ci_test.h"
#include "contingency.h"
#include "design/forecast.h"
#include "linalg/distributions.h"
#include "linalg/ranks.h"

/* For a covariate with over MAX_SYMBOLS values, and for the forecast. */
enum { QUANTILE_BINS = 4 };
enum { NO_MEMBER = -1, STALE = -2 };

typedef struct {
  const problem *task;
  const symbol_column *symbols;
  const condition *given;
  sample windows, narrowed;
  contingency table;
  ranking order;
  regression fit;
  symbol_column forecast; /* what the controls say about the target; no levels if nothing */
  condition_tracker last;
  int stratified_without; /* the member that the table's strata leave out, or STALE */
  double *scratch;
} g2_worker;

static void *prepare(const problem *task) {
  const series *data = task->data;
  const int measured = series_intercept(data).column, rows = data->raw.rows;
  symbol_column *symbols = NEW(task->work, symbol_column, measured);
  ranking order = ranking_new(task->work, rows);
  for (int j = 0; j < measured; j++) {
    symbols[j].code = NEW(task->work, int, rows);
    rank_rows(&order, data->raw.column[j], NULL, rows);
    const bool is_coded = has_few_values(data->raw.column[j], rows, MAX_SYMBOLS);
    symbols[j].levels = ranking_codes(&order, is_coded ? 0 : QUANTILE_BINS, symbols[j].code);
  }
  return symbols;
}

static void *new_worker(const problem *task, const void *prepared) {
  job *work = task->work;
  const int rows = task->data->raw.rows;
  g2_worker *self = NEW(work, g2_worker, 1);
  *self = (g2_worker){.task = task,
                      .symbols = prepared,
                      .windows = sample_new(work, task->data),
                      .narrowed = sample_new(work, task->data),
                      .table = contingency_new(work, rows),
                      .order = ranking_new(work, rows),
                      .fit = regression_new(work, task->max_controls + 1),
                      .forecast = {.code = NEW(work, int, rows), .levels = 0},
                      .last = tracker_new(task),
                      .scratch = series_vector(work, task->data)};
  return self;
}

/* Strata cannot hold the many controls, so they hold their forecast of the target. */
static void update_forecast(g2_worker *self, const condition *given) {
  const series *data = self->task->data;
  self->forecast.levels = 0;
  if (given->n_controls < 2 && !self->task->is_net) return;
  const condition controls_only = {.target = given->target,
                                   .depth = given->depth,
                                   .controls = given->controls,
                                   .n_controls = given->n_controls};
  condition_windows(&controls_only, self->task, &self->narrowed);
  self->fit.size = 0;
  for (int i = 0; i < given->n_controls; i++) regression_add(&self->fit, given->controls[i].view);
  linear_forecast(&self->fit, &self->narrowed, given->target, self->scratch);
  rank_rows(&self->order, self->scratch, NULL, data->raw.rows);
  join_near_ties(&self->order, self->scratch);
  self->forecast.levels = ranking_codes(&self->order, QUANTILE_BINS, self->forecast.code);
}

static void set_condition(void *worker, const condition *given) {
  g2_worker *self = worker;
  self->given = given;
  self->stratified_without = STALE;
  if (track_condition(&self->last, self->task, given) < 0) update_forecast(self, given);
  condition_windows(given, self->task, &self->windows);
}

static lagged_symbols symbols_of(const g2_worker *self, node at) {
  return (lagged_symbols){.column = &self->symbols[at.column], .lag = at.lag};
}

static void stratify(g2_worker *self, const sample *windows, int except) {
  contingency_start(&self->table, windows->mask, self->task->data->raw.rows);
  if (self->forecast.levels > 0)
    contingency_split(&self->table, (lagged_symbols){.column = &self->forecast, .lag = 0});
  for (int i = 0; i < self->given->n_members; i++)
    if (self->given->members[i] != except)
      contingency_split(&self->table, symbols_of(self, self->task->nodes[self->given->members[i]]));
}

static evidence evaluate(g2_worker *self, int candidate, bool is_calibrated) {
  const series *data = self->task->data;
  const node at = self->task->nodes[candidate];
  const int except = member_position(self->given, candidate) >= 0 ? candidate : NO_MEMBER;
  const sample *windows = series_has_gaps(data, at) ? &self->narrowed : &self->windows;
  if (series_has_gaps(data, at)) {
    test_windows(self->given, self->task, candidate, &self->narrowed);
    stratify(self, &self->narrowed, except);
    self->stratified_without = STALE;
  } else if (self->stratified_without != except) {
    stratify(self, &self->windows, except);
    self->stratified_without = except;
  }
  if (is_calibrated)
    for (int t = 0; t < data->length; t++) self->scratch[t] = 0;
  association found =
      contingency_test(&self->table, symbols_of(self, at), symbols_of(self, self->given->target),
                       is_calibrated ? self->scratch : NULL);
  if (!found.source_varies) return UNTESTABLE;
  if (is_calibrated) found.g_squared /= stretch_ratio(windows, self->scratch);
  const double freedom = fmax(found.df, 1);
  return (evidence){.statistic = found.g_squared,
                    .strength = -chi_squared_log_tail(found.g_squared, freedom),
                    .df = freedom};
}

static evidence screen(void *worker, int candidate, double least) {
  (void)least;
  return evaluate(worker, candidate, false);
}

static evidence test(void *worker, int candidate) {
  return evaluate(worker, candidate, !((g2_worker *)worker)->task->plain);
}

const ci_test g2_test = {.name = "g2",
                         .stratifies = true,
                         .cost = 20,
                         .is_costly = true,
                         .sees_curves = true,
                         .strength_at = surprise_at,
                         .p_value = p_from_surprise,
                         .prepare = prepare,
                         .new_worker = new_worker,
                         .set_condition = set_condition,
                         .test = test,
                         .screen = screen};
