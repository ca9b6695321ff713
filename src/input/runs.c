#include "runs.h"

#include <math.h>
#include <stddef.h>

#include "rounding.h"

/* Of the range: what single precision, or a file with seven digits, leaves of a line. */
static const double LINE_TOLERANCE = 1e-6;

/* A move within this many times the resolution is no surprise. Smooth series make many. */
static const double MARGIN = 3;

enum { DECADES = 16 };

typedef struct {
  recorded_column column;
  double tolerance, resolution;
  int row, line_end;
} run_reader;

/* NaN at a segment's ends, and beside a missing value. */
static inline double step_into(const recorded_column *column, int t) {
  return t < column->rows && column->age[t] > 0 ? column->values[t] - column->values[t - 1] : NAN;
}

static inline double bend_at(const recorded_column *column, int t) {
  return step_into(column, t + 1) - step_into(column, t);
}

static run_reader run_reader_new(recorded_column column) {
  /* Rounding bends a line by one unit at most. */
  const double tolerance = 1.01 * rounding_unit(column.values, column.rows) +
                           LINE_TOLERANCE * (column.highest - column.lowest);
  double smallest = INFINITY;
  int times = 0;
  for (int t = 1; t < column.rows; t++) {
    const double step = fabs(step_into(&column, t));
    if (!(step < 1.01 * smallest) || step == 0 || fabs(bend_at(&column, t)) < step / 2) continue;
    times = step < 0.99 * smallest ? 1 : times + 1;
    if (step < smallest) smallest = step;
  }
  /* A converter's resolution need not be decimal. It is the smallest step, if that keeps coming. */
  return (run_reader){.column = column,
                      .tolerance = tolerance,
                      .resolution = times > MARGIN ? fmax(smallest, tolerance) : tolerance,
                      .row = 1,
                      .line_end = 1};
}

static inline bool is_on_line(const run_reader *self, int t) {
  return fabs(bend_at(&self->column, t)) <= self->tolerance;
}

static bool end_run(run_reader *self, straight_run *run, int end, double move) {
  const double chance = MARGIN * self->resolution / move;
  run->length = end - run->first;
  run->move = move;
  run->chance = chance < 1 ? chance : 1;
  self->row = end;
  return true;
}

/* Slopes come first, since a gentle one that was rounded repeats some of its values. */
static inline bool next_run(run_reader *self, straight_run *run) {
  const recorded_column *column = &self->column;
  for (int first = self->row; first < column->rows; first++) {
    int end = first;
    if (first >= self->line_end && is_on_line(self, first)) {
      while (is_on_line(self, end)) end++;
      self->line_end = end;
      *run = (straight_run){.first = first};
      if (fabs(column->values[end] - column->values[first - 1]) > MARGIN * self->resolution)
        return end_run(self, run, end,
                       fmin(fabs(bend_at(column, first - 1)), fabs(bend_at(column, end))));
    }
    if (step_into(column, first) != 0) continue;
    for (end = first; step_into(column, end) == 0;) end++;
    *run = (straight_run){.first = first, .is_flat = true};
    return end_run(self, run, end,
                   fmin(fabs(step_into(column, first - 1)), fabs(step_into(column, end))));
  }
  return false;
}

int find_runs(recorded_column column, straight_run *out) {
  run_reader reader = run_reader_new(column);
  straight_run run;
  int count = 0;
  for (; next_run(&reader, &run); count++)
    if (out) out[count] = run;
  return count;
}

/* Counts and codes with few levels make no move that could surprise. */
static bool is_coarse(recorded_column column) {
  return column.highest - column.lowest <= 2 * MARGIN * rounding_unit(column.values, column.rows);
}

bool has_unlikely_run(recorded_column column, double level) {
  if (is_coarse(column)) return false;
  run_reader reader = run_reader_new(column);
  straight_run run;
  int in_decade[DECADES] = {0};
  while (next_run(&reader, &run)) {
    const double value = column.values[run.first];
    if (run.chance == 1 ||
        (run.is_flat && (value == 0 || value == column.lowest || value == column.highest)))
      continue;
    in_decade[(int)fmin(-run.length * log10(run.chance), DECADES - 1)]++;
  }
  for (int decade = DECADES - 1, count = 0; decade >= 0; decade--) {
    count += in_decade[decade];
    if (count > 0 && pow(10, -decade - 1) * column.rows <= level * count) return true;
  }
  return false;
}
