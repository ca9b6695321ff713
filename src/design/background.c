#include "background.h"

#include <math.h>
#include <string.h>

#include "covariates.h"

enum { MOST_SEASONAL = 2 };
enum {
  STEP_BLOCK = CLOCK_BLOCKS,
  MEAN_BLOCK,
  DRIVER_BLOCK,
  SEASONAL_BLOCKS,
  PATTERN_BLOCKS = SEASONAL_BLOCKS + MOST_SEASONAL,
  COVARIATE_BLOCKS = PATTERN_BLOCKS + MAX_PATTERNS
};
_Static_assert(COVARIATE_BLOCKS + MOST_SMOOTH_COVARIATES + MOST_CURVED_COVARIATES <= MAX_BLOCKS,
               "too many blocks");

/* A period has lags of its own if it comes round so often, and is no longer than this. */
enum { SEASONAL_TURNS = 5, LONGEST_SEASONAL_LAG = 340 };
/* Of a mean of the own lags. */
static const double FADING = 0.7;
enum { MOST_DRIVER_LAGS = 13 };
enum { OWN_VECTORS = 3 + 3 * MOST_SEASONAL + 2 };

bool remembers_recently(const block_variances *variances) {
  return variances->of[STEP_BLOCK][0] + variances->of[STEP_BLOCK][1] +
             variances->of[MEAN_BLOCK][0] >
         0;
}

void forget_recent_memory(block_variances *variances) {
  for (int h = 0; h < PROFILES; h++)
    variances->of[STEP_BLOCK][h] = variances->of[MEAN_BLOCK][h] = 0;
}

static recipe *add_recipe(background_plan *self, background_part part, block_column prior) {
  self->recipe[self->count] = (recipe){.part = part, .prior = prior};
  return &self->recipe[self->count++];
}

static recipe *add_term(background_plan *self, background_part part, block_column prior,
                        term what) {
  recipe *next = add_recipe(self, part, prior);
  next->has_term = true;
  next->what = what;
  return next;
}

static recipe *add_memory(job *work, background_plan *self, block_column prior, int lags) {
  recipe *next = add_recipe(self, MEMORY_PART, prior);
  next->lag = NEW(work, int, lags);
  next->weight = NEW(work, double, lags);
  return next;
}

static void add_lag(recipe *to, int lag, double weight) {
  to->lag[to->n_lags] = lag;
  to->weight[to->n_lags++] = weight;
}

/* Each column is a contrast, so the first lag alone says how fast a variable returns to its mean.
 */
static void plan_recent_memory(job *work, background_plan *self) {
  const prepared_series *prepared = self->prepared;
  const int depth = prepared->memory;
  for (int lag = 1; lag < depth; lag++) {
    recipe *step = add_memory(
        work, self,
        (block_column){.values = NULL, .block = STEP_BLOCK, .profile = {pow(lag, -3), 1}}, 2);
    add_lag(step, lag, 1);
    add_lag(step, lag + 1, -1);
  }
  if (depth > 2) {
    recipe *mean = add_memory(
        work, self, (block_column){.values = NULL, .block = MEAN_BLOCK, .profile = {1, 0}}, depth);
    for (int lag = 1; lag <= depth; lag++)
      add_lag(mean, lag,
              pow(FADING, lag - 1) * (1 - FADING) / (1 - pow(FADING, depth)) - (lag == 1));
  }
  if (depth > 20) {
    recipe *mean = add_memory(
        work, self, (block_column){.values = NULL, .block = MEAN_BLOCK, .profile = {1, 0}}, depth);
    for (int lag = 1; lag <= depth; lag++) add_lag(mean, lag, 1.0 / depth - (lag == 1));
  }
  /* In a run of no more than twice its horizon, a running mean would be a second baseline. */
  if (prepared->line.usual <= 2 * MEAN_HORIZON) return;
  recipe *mean = add_memory(
      work, self, (block_column){.values = NULL, .block = MEAN_BLOCK, .profile = {1, 0}}, 1);
  add_lag(mean, 1, -1);
  mean->has_term = true;
  mean->what.kind = RUNNING_MEAN;
}

/* A period back: the two latest changes, and the level. */
static void plan_seasonal_memory(job *work, background_plan *self, int period, int block) {
  static const double PRIOR[] = {1, 0.25, 0.09};
  for (int k = 0; k < 3; k++) {
    recipe *next = add_memory(
        work, self, (block_column){.values = NULL, .block = block, .profile = {PRIOR[k], 0}}, 2);
    add_lag(next, period + k % 2, 1);
    add_lag(next, k == 2 ? 1 : period + k + 1, -1);
  }
}

static void plan_memory(job *work, background_plan *self) {
  const calendar *clock = self->prepared->clock;
  plan_recent_memory(work, self);
  for (int c = 0, count = 0; c < clock->n_cycles && count < MOST_SEASONAL; c++) {
    const int period = clock->cycle[c].period;
    if (period == 0 || SEASONAL_TURNS * period > clock->line->usual ||
        period > LONGEST_SEASONAL_LAG)
      continue;
    plan_seasonal_memory(work, self, period, SEASONAL_BLOCKS + count++);
  }
}

static void plan_drivers(background_plan *self, int lags) {
  const block_column flat = {.block = FLAT_BLOCK};
  add_term(self, DRIVER_PART, flat, (term){.kind = DRIVEN});
  for (int driver = 0; driver < MAX_DRIVERS; driver++)
    for (int lag = 1; lag <= smaller(lags + 1, MOST_DRIVER_LAGS); lag++)
      add_term(self, DRIVER_PART,
               lag == 1 ? flat
                        : (block_column){.values = NULL, .block = DRIVER_BLOCK, .profile = {1, 0}},
               (term){.kind = DRIVER, .index = driver, .lag = lag});
}

const background_plan *plan_background(job *work, const prepared_series *prepared,
                                       const source_columns *source, covariate_reach reach) {
  const calendar *clock = prepared->clock;
  background_plan *self = NEW(work, background_plan, 1);
  *self = (background_plan){
      .prepared = prepared,
      .source = source,
      .recipe =
          NEW(work, recipe,
              clock->all.count + MAX_MEMORY + OWN_VECTORS + MAX_PATTERNS * PATTERN_COLUMNS + 1 +
                  MAX_DRIVERS * MOST_DRIVER_LAGS + covariate_recipes(&prepared->data->raw, reach))};
  for (int k = 0; k < clock->all.count; k++) {
    recipe *next = add_recipe(self, CLOCK_PART, clock->all.column[k]);
    if ((next->has_term = k < clock->n_trend)) next->what = clock->trend[k];
  }
  if (prepared->allowed.memory) plan_memory(work, self);
  self->first_pattern = self->count;
  for (int k = 0; k < MAX_PATTERNS * PATTERN_COLUMNS; k++)
    add_term(self, PATTERN_PART, (block_column){.block = PATTERN_BLOCKS + k / PATTERN_COLUMNS},
             (term){0});
  plan_drivers(self, reach.lags);
  plan_covariates(work, self, reach, COVARIATE_BLOCKS);
  return self;
}

background background_new(job *work, const background_plan *plan) {
  const prepared_series *prepared = plan->prepared;
  return (background){.plan = plan,
                      .all = {.column = NEW(work, block_column, plan->count),
                              .count = plan->count,
                              .levels = prepared->clock->all.levels,
                              .n_curved = MAX_BLOCKS - plan->first_curve_block},
                      .what = NEW(work, term, plan->count),
                      .vector = timeline_vectors(work, &prepared->line,
                                                 OWN_VECTORS + MAX_PATTERNS * PATTERN_COLUMNS),
                      .by_row = series_vector(work, prepared->data),
                      .means = NEW(work, double, 2 * prepared->data->trials)};
}

void absorb_baselines(const background *self, double *values) {
  const prepared_series *prepared = self->plan->prepared;
  const series *data = prepared->data;
  if (!data->is_panel) return;
  gather_rows(&prepared->line, values, self->by_row);
  subtract_group_means((grouping){.level = data->raw.trial, .n_levels = data->trials},
                       series_view(data, series_intercept(data)), data->raw.rows, self->by_row,
                       self->means);
  lay_out_exactly(&prepared->line, self->by_row, values);
}

void fill_pattern(const background *self, term what, double *out) {
  fill_clock_term(&self->plan->prepared->data->raw, what, self->by_row);
  lay_out_exactly(&self->plan->prepared->line, self->by_row, out);
  absorb_baselines(self, out);
}

static void fill_own_lags(const background *self, const recipe *how, const double *values,
                          double *out) {
  const timeline *line = &self->plan->prepared->line;
  const double *view[MAX_MEMORY + 1];
  double weight[MAX_MEMORY + 1];
  int count = 0;
  if (how->has_term) {
    gather_rows(line, values, self->by_row);
    running_mean(&self->plan->prepared->data->raw, self->by_row, NULL, self->by_row);
    for (int at = line->length - 1; at >= 0; at--)
      out[at] = self->by_row[line->row_at[earlier_place(line, at, 1)]];
    view[count] = out;
    weight[count++] = 1;
  }
  for (int k = 0; k < how->n_lags; k++) {
    view[count] = values - smaller(how->lag[k], line->margin);
    weight[count] = how->weight[k];
    count += how->lag[k] <= line->margin;
  }
  kernels.combine((columns){.column = view, .count = count}, weight, NULL, line->length, out);
  for (int k = 0; k < how->n_lags; k++)
    for (int at = 0; how->lag[k] > line->margin && at < line->length; at++)
      out[at] += how->weight[k] * values[earlier_place(line, at, how->lag[k])];
}

/* A step's impulses are for the rows whose lags straddle it. */
static const double *pattern_column(background *self, int at, term found, double *room) {
  const int k = (at - self->plan->first_pattern) % PATTERN_COLUMNS;
  const bool is_step = found.kind == STEP;
  if (!is_step && k > 1) return NULL;
  self->what[at] = (term){.kind = is_step ? (k ? IMPULSE : STEP) : (k ? SINE : COSINE),
                          .lag = is_step ? larger(k - 1, 0) : 0,
                          .at = found.at};
  self->all.column[at].profile[is_step && k > 0] = 1;
  fill_pattern(self, self->what[at], room);
  return room;
}

void fill_background(background *self, int target, const pattern_list *patterns,
                     const driver_columns *drivers) {
  const background_plan *plan = self->plan;
  const source_columns *own = &plan->source[target];
  double *changes = self->vector[0], **room = self->vector + 1;
  kernels.combine((columns){.column = (const double *[]){own->whole, own->whole - 1}, .count = 2},
                  (const double[]){1, -1}, NULL, plan->prepared->line.length, changes);
  for (int at = 0; at < plan->count; at++) {
    const recipe *how = &plan->recipe[at];
    block_column *column = &self->all.column[at];
    *column = how->prior;
    self->what[at] = how->what;
    if (how->part == MEMORY_PART && own->first_lag == 1 && !own->is_category) {
      self->what[at].index = target;
      if (column->block != STEP_BLOCK) fill_own_lags(self, how, own->whole, *room);
      column->values = column->block == STEP_BLOCK ? changes - how->lag[0] : *room++;
    } else if (how->part == PATTERN_PART) {
      const int which = (at - plan->first_pattern) / PATTERN_COLUMNS;
      if (which < patterns->count)
        column->values = pattern_column(self, at, patterns->what[which],
                                        self->vector[OWN_VECTORS + at - plan->first_pattern]);
    } else if (how->part == DRIVER_PART && drivers && how->what.index < drivers->count &&
               (drivers->driven || how->what.kind == DRIVER)) {
      if (how->what.kind == DRIVEN) self->what[at].index = target;
      column->values = driver_view(drivers, how->what, target);
    }
  }
}

void load_pattern(const background_plan *plan, int which, block_state *state) {
  for (int k = 0; k < PATTERN_COLUMNS; k++)
    state->is_loaded[plan->first_pattern + which * PATTERN_COLUMNS + k] = true;
  for (int h = 0; h < PROFILES; h++) state->variances.of[PATTERN_BLOCKS + which][h] = 1;
}

void load_drivers(const background_plan *plan, int count, block_state *state) {
  for (int k = 0; k < plan->count; k++)
    state->is_loaded[k] |=
        plan->recipe[k].part == DRIVER_PART && plan->recipe[k].what.index < count;
}
