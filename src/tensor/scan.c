#include "scan.h"

#include <math.h>

#include "linalg/distributions.h"

enum { SHIFTS_PER_TASK = 8, LEAST_SHIFTS = 20 };

typedef struct {
  job *work;
  const timeline *line;
  term_list past;
  term output;
  word_ids input;
  receiver *targets;
  const int *shift;
  int count;
  information *out;
} shift_work;

static void shift_task(void *context, int task, int worker) {
  const shift_work *self = context;
  receiver *target = &self->targets[worker];
  if (target->past.count == 0) {
    number_words(&target->past, self->line, self->past, &target->scratch);
    receiver_prepare(target, self->line, self->output);
  }
  for (int i = task * SHIFTS_PER_TASK;
       i < smaller((task + 1) * SHIFTS_PER_TASK, self->count) && !job_stopped(self->work); i++)
    self->out[i] = shifted_information(target, &self->input, self->shift[i]);
}

static receiver *new_receivers(job *work, int rows) {
  receiver *all = NEW(work, receiver, work->threads);
  for (int i = 0; i < work->threads; i++) all[i] = receiver_new(work, rows);
  return all;
}

void scan_shifts(job *work, const timeline *line, term_list terms, int n_past, const int *shift,
                 int count, information *out) {
  shift_work self = {.work = work,
                     .line = line,
                     .past = {.item = terms.item, .count = n_past},
                     .output = terms.item[terms.count - 1],
                     .input = {.id = NEW(work, int, line->rows), .count = 0},
                     .targets = new_receivers(work, line->rows),
                     .shift = shift,
                     .count = count,
                     .out = out};
  const term_list input = {.item = terms.item + n_past, .count = terms.count - n_past - 1};
  number_words(&self.input,
               &(timeline){.rows = line->rows, .depth = input.count - 1, .age = line->age}, input,
               &self.targets[0].scratch);
  job_run(work, "Surrogates", (count + SHIFTS_PER_TASK - 1) / SHIFTS_PER_TASK,
          2.0 * count * line->rows, shift_task, &self);
}

typedef struct {
  job *work;
  const pair_request *request;
  const pair_result *result;
  receiver *targets;
  word_ids *input; /* per variable, then a spare per worker */
} pair_work;

static void number_history(word_ids *words, const timeline *line, const symbol_series *series,
                           int first_lag, int history, word_scratch *scratch) {
  start_words(words, line);
  for (int k = 0; k < history; k++)
    extend_words(words, line->rows, (term){.series = series, .lag = first_lag + k}, scratch);
}

static void input_task(void *context, int task, int worker) {
  const pair_work *self = context;
  const pair_request *request = self->request;
  const timeline line = {.rows = request->rows, .depth = 0, .age = request->age};
  number_history(&self->input[task], &line, &request->series[task], 0, 1,
                 &self->targets[worker].scratch);
}

/* Lengthens the history while the Bayesian information criterion improves, on the same windows. */
static int choose_history(const pair_request *request, receiver *target,
                          const symbol_series *series, word_ids *older) {
  int history = request->least_history;
  for (; history < request->most_history; history++) {
    const timeline line = {.rows = request->rows, .depth = history + 1, .age = request->age};
    number_history(&target->past, &line, series, 1, history, &target->scratch);
    receiver_prepare(target, &line, (term){.series = series, .lag = 0});
    number_history(older, &line, series, history + 1, 1, &target->scratch);
    const information gain = shifted_information(target, older, 0);
    if (!(2 * log(2) * gain.windows * gain.bits > gain.df * log(gain.windows))) break;
  }
  return history;
}

/* Whether further shifts cannot matter: the pair lies 12 standard deviations above the first 20,
 * or 7.2 above 100. The chi-squared null gives the least deviation. */
static bool is_overwhelming(information found, int shifts, double mean, double squares) {
  if (shifts < LEAST_SHIFTS) return false;
  const double centre = fmax(mean, found.df / (2 * log(2) * found.windows));
  const double variance = fmax(squares / (shifts - 1), 2 * centre * centre / found.df);
  return found.bits - centre > (6 + 6.0 * LEAST_SHIFTS / shifts) * sqrt(variance);
}

static void add_surrogates(const pair_work *self, receiver *target, int source, information found,
                           size_t cell) {
  const pair_request *request = self->request;
  const double log_p = chi_squared_log_tail(2 * log(2) * found.windows * found.bits, found.df) +
                       log(request->max_delay);
  if (log_p > log(request->alpha)) return;
  /* Pruning asks for alpha / variables, so a weaker pair needs no precise p-value. */
  const int most =
      log_p > log(request->alpha / request->variables) ? LEAST_SHIFTS : request->n_shifts;
  double mean = 0, squares = 0;
  int count = 0;
  while (count < most && !is_overwhelming(found, count, mean, squares) &&
         !job_stopped(self->work)) {
    const double bits =
        shifted_information(target, &self->input[source], request->shift[count]).bits;
    const double step = bits - mean;
    mean += step / ++count;
    squares += step * (bits - mean);
  }
  self->result->surrogate_mean[cell] = mean;
  self->result->surrogate_variance[cell] = squares / (count - 1);
  self->result->n_shifts[cell] = count;
}

static void target_task(void *context, int task, int worker) {
  const pair_work *self = context;
  const pair_request *request = self->request;
  const pair_result *result = self->result;
  receiver *target = &self->targets[worker];
  const symbol_series *series = &request->series[task];
  const int history = result->history[task] =
      choose_history(request, target, series, &self->input[request->variables + worker]);
  const timeline line = {
      .rows = request->rows, .depth = larger(history, request->max_delay), .age = request->age};
  number_history(&target->past, &line, series, 1, history, &target->scratch);
  receiver_prepare(target, &line, (term){.series = series, .lag = 0});
  for (int source = 0; source < request->variables; source++) {
    const size_t cell = (size_t)task * request->variables + source;
    information best = {.bits = NAN, .windows = 0, .df = 0};
    result->delay[cell] = 1;
    for (int delay = 1; source != task && delay <= request->max_delay && !job_stopped(self->work);
         delay++) {
      const information found = shifted_information(target, &self->input[source], delay);
      if (!(found.bits > best.bits) && !isnan(best.bits)) continue;
      best = found;
      result->delay[cell] = delay;
    }
    result->n_shifts[cell] = 0;
    result->bits[cell] = best.bits;
    result->windows[cell] = best.windows;
    result->df[cell] = best.df;
    result->surrogate_mean[cell] = result->surrogate_variance[cell] = NAN;
    if (best.df > 0) add_surrogates(self, target, source, best, cell);
  }
}

void scan_pairs(job *work, const pair_request *request, const pair_result *result) {
  pair_work self = {.work = work,
                    .request = request,
                    .result = result,
                    .targets = new_receivers(work, request->rows),
                    .input = NEW(work, word_ids, request->variables + work->threads)};
  for (int j = 0; j < request->variables + work->threads; j++)
    self.input[j].id = NEW(work, int, request->rows);
  const double cells = (double)request->rows * request->variables;
  job_run(work, "Reading", request->variables, 5 * cells, input_task, &self);
  job_run(work, "Pairs", request->variables, 2 * cells * request->variables * request->max_delay,
          target_task, &self);
}
