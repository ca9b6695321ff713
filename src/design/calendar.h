/* The blocks that the clock gives every variable: a line, a smooth trend, and each cycle's means.
 * A variable's calendar is what the cycles add to it. It is kept as a table: per cycle, an effect
 * for each level, and then how much each drifts from the first time to the last. */
#ifndef CITS_CALENDAR_H
#define CITS_CALENDAR_H

#include "block_screen.h"
#include "groups.h"
#include "terms.h"
#include "timeline.h"

enum { MAX_CYCLES = 8, MOST_WANDERS = 24 };
enum {
  LINE_BLOCK = LEVELS_BLOCK + 1,
  WANDER_BLOCK,
  DRIFT_BLOCK,
  CYCLE_BLOCKS,
  CLOCK_BLOCKS = CYCLE_BLOCKS + MAX_CYCLES
};

typedef struct {
  grouping by;
  int period;       /* in steps; 0 unless the levels come round that regularly */
  int first, waves; /* its harmonics among the clock's columns; any drifting ones follow */
  bool drifts;
  int offset;      /* in a table */
  double **wave;   /* per harmonic, its value at each level */
  int *latest_row; /* per level; -1 for one that never occurs */
} cycle;

typedef struct {
  const series *data;
  const timeline *line;
  block_list all; /* the intercept, the trend's columns, then the cycles' */
  term *trend;    /* per column before the cycles' */
  int n_trend;
  cycle cycle[MAX_CYCLES];
  int n_cycles;
  int levelled; /* the cycle whose levels are a block, or -1 */
  int table_size;
} calendar;

calendar *calendar_new(job *work, const series *data, const timeline *line, bool has_trend,
                       grouping_list cycles);

/* Adds a fit's coefficients to a table. `origin` has each one's place among the clock's columns. */
void tabulate_calendar(const calendar *self, const mixed *model, const int *origin,
                       const double *fitted, const double *level_effect, double *effects);

/* Adds `times` a calendar to the values of the rows. */
void add_calendar(const calendar *self, const double *effects, double times, double *by_row);

/* Adds `times` a calendar as it was `lag` steps earlier to a table. */
void add_lagged_calendar(const calendar *self, const double *effects, int lag, double times,
                         double *to);

#endif
