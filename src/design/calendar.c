#include "calendar.h"

#include <math.h>

#include "linalg/distributions.h"

/* A cycle of up to 25 levels is then free. A longer one is smooth, unless its levels are a block.
 */
enum { MOST_WAVES = 24 };
/* The trend's quickest cosine lasts twice this many steps. */
enum { STEPS_PER_WANDER = 12, FEWEST_WANDERS = 3 };
/* A cycle must come round so often to show a drift. */
enum { DRIFT_TURNS = 4 };
/* The share of rows whose level is that of a period earlier. Holidays and clock changes take the
 * rest. */
static const double REGULAR_SHARE = 0.8;

static double drift_at(const series *data, int row) {
  return data->raw.time[row] / fmax(data->span, 1) - 0.5;
}

static int period_of(const timeline *line, grouping by) {
  int reaching = 0, same = 0;
  for (int t = 0; t < line->rows; t++) {
    if (line->since[line->place[t]] < by.n_levels) continue;
    reaching++;
    same += by.level[t] == by.level[earlier_row(line, t, by.n_levels)] &&
            by.level[t] != by.level[t - 1];
  }
  return same > REGULAR_SHARE * reaching ? by.n_levels : 0;
}

/* The mean of a run of rows, such as a day's hours, holds their own shocks and would bias every
 * lag. */
static bool may_have_levels(grouping by, int rows) {
  int changes = 0;
  for (int t = 1; t < rows; t++) changes += by.level[t] != by.level[t - 1];
  return by.n_levels > MOST_WAVES + 1 && by.n_levels <= rows / 2 && changes > rows / 2;
}

static cycle cycle_new(job *work, const timeline *line, grouping by) {
  cycle self = {.by = by,
                .period = period_of(line, by),
                .waves = smaller(by.n_levels - 1, MOST_WAVES),
                .latest_row = NEW(work, int, by.n_levels)};
  self.wave = vectors_new(work, 0, by.n_levels, self.waves);
  for (int g = 0; g < by.n_levels; g++) {
    self.latest_row[g] = -1;
    for (int k = 0; k < self.waves; k++) {
      const int harmonic = k / 2 + 1;
      const double angle = FULL_TURN * harmonic * g / by.n_levels;
      self.wave[k][g] =
          (k % 2 ? sin(angle) : cos(angle)) * (2 * harmonic == by.n_levels ? sqrt(0.5) : 1);
    }
  }
  for (int t = 0; t < line->rows; t++) self.latest_row[by.level[t] - 1] = t;
  return self;
}

static void list_cycles(job *work, calendar *self, grouping_list cycles) {
  int shortest = -1;
  for (int c = 0; c < smaller(cycles.count, MAX_CYCLES); c++) {
    const cycle next = self->cycle[self->n_cycles++] = cycle_new(work, self->line, cycles.group[c]);
    if (next.period > 0 && (shortest < 0 || next.period < self->cycle[shortest].period))
      shortest = c;
    if (may_have_levels(next.by, self->line->rows) &&
        (self->levelled < 0 || next.by.n_levels > self->cycle[self->levelled].by.n_levels))
      self->levelled = c;
  }
  if (shortest >= 0)
    self->cycle[shortest].drifts = DRIFT_TURNS * self->cycle[shortest].period <= self->data->span;
  for (cycle *next = self->cycle; next < self->cycle + self->n_cycles; next++) {
    next->first = self->all.count;
    next->offset = self->table_size;
    self->all.count += next->waves * (1 + next->drifts);
    self->table_size += 2 * next->by.n_levels;
  }
}

static void fill_cycle(const calendar *self, int which, double *const *vector, double *by_row) {
  const cycle *own = &self->cycle[which];
  for (int k = 0; k < own->waves * (1 + own->drifts); k++) {
    const bool is_drift = k >= own->waves;
    const int harmonic = k % own->waves / 2 + 1;
    for (int t = 0; t < self->line->rows; t++)
      by_row[t] = own->wave[k % own->waves][own->by.level[t] - 1] *
                  (is_drift ? drift_at(self->data, t) : 1);
    lay_out_exactly(self->line, by_row, vector[own->first + k]);
    self->all.column[own->first + k] =
        (block_column){.values = vector[own->first + k],
                       .block = is_drift ? DRIFT_BLOCK : CYCLE_BLOCKS + which,
                       .profile = {pow(harmonic, -3), 1}};
  }
}

/* The cosines' profiles are those of a random walk, and of its integral. */
static void fill_trend(const calendar *self, double *const *vector, double *by_row) {
  for (int k = 0; k < self->n_trend; k++) {
    const int order = k - 1;
    block_column *column = &self->all.column[k];
    *column = (block_column){.values = vector[k],
                             .block = k == 0   ? FLAT_BLOCK
                                      : k == 1 ? LINE_BLOCK
                                               : WANDER_BLOCK,
                             .profile = {1, 0}};
    if (k == 0) {
      lay_out_exactly(self->line, series_view(self->data, series_intercept(self->data)), vector[k]);
      continue;
    }
    self->trend[k] =
        (term){.kind = k == 1 ? CURVE : WANDER, .index = larger(order, 1), .at = self->data->span};
    fill_clock_term(&self->data->raw, self->trend[k], by_row);
    lay_out_exactly(self->line, by_row, vector[k]);
    for (int h = 0; k > 1 && h < PROFILES; h++) column->profile[h] = pow(order, -2 - 2 * h);
  }
}

calendar *calendar_new(job *work, const series *data, const timeline *line, bool has_trend,
                       grouping_list cycles) {
  calendar *self = NEW(work, calendar, 1);
  const int wanders = (int)fmin(MOST_WANDERS, fmax((data->span + 1) / STEPS_PER_WANDER,
                                                   fmin(FEWEST_WANDERS, data->span / 4)));
  *self = (calendar){
      .data = data, .line = line, .n_trend = has_trend ? 2 + wanders : 1, .levelled = -1};
  self->all.count = self->n_trend;
  list_cycles(work, self, cycles);
  self->all.column = NEW(work, block_column, self->all.count);
  self->trend = NEW(work, term, self->n_trend);
  double **vector = timeline_vectors(work, line, self->all.count),
         *by_row = series_vector(work, data);
  fill_trend(self, vector, by_row);
  for (int c = 0; c < self->n_cycles; c++) fill_cycle(self, c, vector, by_row);
  if (self->levelled < 0) return self;
  const grouping by = self->cycle[self->levelled].by;
  int *level = NEW(work, int, line->length);
  for (int at = 0; at < line->length; at++) level[at] = by.level[line->row_at[at]] - 1;
  self->all.levels = (level_block){.level = level, .count = by.n_levels};
  return self;
}

void tabulate_calendar(const calendar *self, const mixed *model, const int *origin,
                       const double *fitted, const double *level_effect, double *effects) {
  for (int c = 0; c < self->n_cycles; c++) {
    const cycle *own = &self->cycle[c];
    const int levels = own->by.n_levels;
    for (int i = 0; i < model->n_background; i++) {
      const int k = origin[i] - own->first;
      if (k < 0 || k >= own->waves * (1 + own->drifts)) continue;
      double *out = effects + own->offset + (k >= own->waves ? levels : 0);
      for (int g = 0; g < levels; g++) out[g] += fitted[i] * own->wave[k % own->waves][g];
    }
    for (int g = 0; c == self->levelled && g < model->levels.count; g++)
      effects[own->offset + g] += level_effect[g];
  }
}

void add_calendar(const calendar *self, const double *effects, double times, double *by_row) {
  for (const cycle *own = self->cycle; own < self->cycle + self->n_cycles; own++) {
    const double *effect = effects + own->offset, *drift = effect + own->by.n_levels;
    for (int t = 0; t < self->line->rows; t++) {
      const int g = own->by.level[t] - 1;
      by_row[t] += times * (effect[g] + (own->drifts ? drift[g] * drift_at(self->data, t) : 0));
    }
  }
}

void add_lagged_calendar(const calendar *self, const double *effects, int lag, double times,
                         double *to) {
  for (const cycle *own = self->cycle; own < self->cycle + self->n_cycles; own++) {
    const int levels = own->by.n_levels;
    for (int g = 0; g < levels; g++) {
      const int row = own->latest_row[g],
                before = row < 0 ? g : own->by.level[earlier_row(self->line, row, lag)] - 1;
      const double drift = times * effects[own->offset + levels + before];
      to[own->offset + g] +=
          times * effects[own->offset + before] - drift * lag / fmax(self->data->span, 1);
      to[own->offset + levels + g] += drift;
    }
  }
}
