#include "spread.h"

#include <math.h>
#include <string.h>

#include "design/bounded.h"
#include "equation.h"
#include "turbulence.h"

enum { LEVEL_BLOCK = CLOCK_BLOCKS, RECENT_BLOCK, OTHERS_BLOCK };

enum { RATES = 2, FEWEST_HEARD = 4 };
/* The spread's own columns, and their blocks. */
enum { OWN_PAST, OTHERS_PAST = RATES, OTHERS_AHEAD = 2 * RATES, LEVEL_COLUMN, OWN_COLUMNS };
static const int BLOCK_OF[OWN_COLUMNS] = {RECENT_BLOCK, RECENT_BLOCK, OTHERS_BLOCK,
                                          OTHERS_BLOCK, OTHERS_BLOCK, LEVEL_BLOCK};
/* Of the means of recent sizes. */
static const double FADING[RATES] = {0.7, 0.95};
/* In mean sizes: the most that a shock counts as a cause of the spread, and as its measure. */
static const double LARGEST_RECENT = 8, LARGEST_SIZE = 4;
/* No calm stretch may outweigh all others. */
static const double LARGEST_PRECISION = 20;
enum { SCORING_STEPS = 3, LEARNING_ROUNDS = 4 };

typedef struct {
  const model_search *owner;
  double **size;         /* per variable and place: its shock's, with any turbulence taken out */
  double *unit;          /* per variable: 1 over its shocks' mean size; 0 if it has no spread */
  double *total, *heard; /* per place: the variables' sizes, and how many have one */
} spreading;

static double size_at(const spreading *self, int variable, int at) {
  const double size = self->size[variable][at] * self->unit[variable];
  return size < LARGEST_RECENT ? size : LARGEST_RECENT;
}

/* Near the logarithm, but bounded and quick. */
static double relative(double size) { return 2 * (size - 1) / (size + 1); }

/* The others' next rows show a shared spread too. Among a few, they would show the target's own
 * shock. */
static void fill_recent(const spreading *self, int target, double *const *out) {
  const target_model *model = &self->owner->model[target];
  const int length = self->owner->prepared->line.length;
  double own[RATES] = {1, 1}, others[RATES] = {1, 1}, ahead = 1;
  for (int at = 0; at < length; at++) {
    const bool is_window = model->weight[at] > 0;
    const double size = is_window ? size_at(self, target, at) : 0,
                 heard = self->heard[at] - is_window,
                 mean = heard > 0 ? (self->total[at] - size) / heard : 1;
    out[OTHERS_AHEAD][at] = heard >= FEWEST_HEARD ? mean : 1;
    for (int k = 0; k < RATES; k++) {
      out[OWN_PAST + k][at] = relative(own[k]);
      out[OTHERS_PAST + k][at] = relative(others[k]);
      own[k] += (1 - FADING[k]) * ((is_window ? size : 1) - own[k]);
      others[k] += (1 - FADING[k]) * (mean - others[k]);
    }
  }
  for (int at = length - 1; at >= 0; at--) {
    const double mean = out[OTHERS_AHEAD][at];
    out[OTHERS_AHEAD][at] = relative(ahead);
    ahead += (1 - FADING[0]) * (mean - ahead);
  }
}

static void fill_level(const equation_worker *own, const double *mask, double *out) {
  const int length = own->fit.length;
  const double *parts[] = {own->owner->source[own->target].whole, own->model->residual, mask};
  kernels.combine(
      (columns){.column = parts, .count = 3},
      (const double[]){1, -1,
                       -kernels.dot(parts[0], mask, length) / kernels.dot(mask, mask, length)},
      mask, length, out);
  const double size = typical_size(out, mask, length);
  for (int at = 0; at < length; at++) out[at] = size > 0 ? out[at] / (size + fabs(out[at]) / 2) : 0;
}

/* The clock's columns stay where they are in the worker's list, and the spread's own follow them.
 */
static block_list list_columns(const spreading *self, equation_worker *own, const double *mask) {
  const calendar *clock = self->owner->prepared->clock;
  block_column *column = own->background.all.column;
  double *const *room = own->on_trial;
  int count = clock->all.count;
  for (int k = 0; k < count; k++) {
    column[k] = clock->all.column[k];
    if (column[k].block == DRIFT_BLOCK || column[k].block == LINE_BLOCK) column[k].values = NULL;
  }
  fill_recent(self, own->target, room);
  fill_level(own, mask, room[LEVEL_COLUMN]);
  for (int k = 0; k < OWN_COLUMNS; k++)
    column[count++] = (block_column){.values = room[k], .block = BLOCK_OF[k], .profile = {1, 0}};
  return (block_list){.column = column, .count = count};
}

/* What is left of each size at the present scales, less its mean. */
static void fill_sizes(const spreading *self, const equation_worker *own, const double *mask,
                       double *out) {
  const target_model *model = own->model;
  const int length = own->fit.length;
  for (int at = 0; at < length; at++) {
    const double size =
        self->size[own->target][at] * self->unit[own->target] * model->precision[at];
    out[at] = mask[at] * ((size < LARGEST_SIZE ? size : LARGEST_SIZE) - 1);
  }
  add_scaled(mask, -kernels.dot(out, mask, length) / kernels.dot(mask, mask, length), length, out);
}

/* Fisher's scoring for the logarithm of the mean size. Meanwhile `precision` holds 1 over that
 * size. */
static void spread_task(void *context, int target, int worker) {
  const spreading *self = context;
  equation_worker *own = &self->owner->workers[worker];
  target_model *model = own->model = &self->owner->model[own->target = target];
  const int length = own->fit.length;
  double *mask = own->vector[0], *log_scale = own->vector[1], *left = own->vector[2],
         *response = own->on_trial[OWN_COLUMNS];
  model->has_spread = false;
  if (model->size) memset(model->size, 0, length * sizeof(double));
  if (self->unit[target] == 0) return;
  for (int at = 0; at < length; at++) {
    mask[at] = model->weight[at] > 0;
    model->precision[at] = 1;
    log_scale[at] = 0;
  }
  const block_list all = list_columns(self, own, mask);
  const screened_residual sizes = {.residual = left,
                                   .weight = mask,
                                   .ones = all.column[0].values,
                                   .length = length,
                                   .rows = kernels.dot(mask, mask, length)};
  const block_fit fit = {.model = &own->fit, .origin = own->origin, .residual = left};
  fill_sizes(self, own, mask, left);
  model->spread = (block_state){0};
  for (int step = 0; step < SCORING_STEPS && has_background(self->owner->prepared->allowed);
       step++) {
    if (step < SCORING_STEPS - 1) model->has_spread |= screen_blocks(&all, &sizes, &model->spread);
    if (!model->has_spread) break;
    kernels.combine((columns){.column = (const double *[]){log_scale, left}, .count = 2},
                    (const double[]){1, 1}, NULL, length, response);
    refit_blocks(&all, response, &sizes, LEARNING_ROUNDS, &model->spread, &fit);
    for (int at = 0; at < length; at++)
      model->precision[at] = exp(-(log_scale[at] = response[at] - left[at]));
    fill_sizes(self, own, mask, left);
  }
  if (model->size) memcpy(model->size, left, length * sizeof(double));
  for (int at = 0; at < length; at++)
    model->precision[at] = fmin(model->precision[at] * model->precision[at], LARGEST_PRECISION);
}

static void turbulence_task(void *context, int target, int worker) {
  const model_search *owner = context;
  equation_worker *own = &owner->workers[worker];
  own->model = &owner->model[own->target = target];
  find_turbulence(own);
}

void fit_spreads(const model_search *owner, const bool *is_due) {
  const table *raw = &owner->prepared->data->raw;
  const timeline *line = &owner->prepared->line;
  for_targets(owner, "Row weights", is_due, 10, turbulence_task, (void *)owner);
  spreading self = {.owner = owner,
                    .size = owner->responses,
                    .unit = NEW(owner->work, double, raw->variables),
                    .total = timeline_vector(owner->work, line),
                    .heard = timeline_vector(owner->work, line)};
  for (int j = 0; j < raw->variables; j++) {
    const target_model *model = &owner->model[j];
    if (!has_sizes(owner, j)) continue;
    double *size = self.size[j];
    for (int at = 0; at < line->length; at++) size[at] = fabs(model->residual[at]);
    discount_turbulence(model, 0.5, size);
    self.unit[j] =
        model->rows / owner->prepared->data->df_share / kernels.shape(size, line->length).size;
    for (int at = 0; at < line->length; at++) {
      self.total[at] += size_at(&self, j, at);
      self.heard[at] += model->weight[at] > 0;
    }
  }
  for_targets(owner, "Row weights", is_due, 300, spread_task, &self);
}
