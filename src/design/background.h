/* The background of an equation: every column besides its sources and its own first lag. All
 * targets share one list, so a place in it means the same for each. */
#ifndef CITS_BACKGROUND_H
#define CITS_BACKGROUND_H

#include "sources.h"

enum { MAX_PATTERNS = 10, PATTERN_COLUMNS = 4 };
/* Two periods may each add three lags. */
enum { MOST_OWN_LAGS = MAX_MEMORY + 6 };

/* What a target has shown that no calendar tells: COSINEs and STEPs. */
typedef struct {
  term what[MAX_PATTERNS];
  int count;
} pattern_list;

/* Hidden drivers, on the timeline. */
typedef struct {
  int count;
  double **known; /* per driver: what was known of it a step earlier */
  double *
      *driven; /* per variable: their part in it, from the past and the others' present; or NULL */
} driver_columns;

typedef enum { CLOCK_PART, MEMORY_PART, PATTERN_PART, DRIVER_PART, COVARIATE_PART } background_part;

/* A column is a stored term, if it `has_term`, plus a weighted sum of lags: the target's own, or
 * those of a covariate's `lagged` term. */
typedef struct {
  background_part part;
  block_column prior;
  bool has_term;
  term what;
  equation_term lagged;
  int n_lags, *lag;
  double *weight;
} recipe;

typedef struct {
  const prepared_series *prepared;
  const source_columns *source;
  recipe *recipe;
  int count, first_pattern, first_curve_block;

} background_plan;

typedef struct {
  int free_lags; /* with flat priors */
  int lags;      /* that may each stand out; so far the drivers reach too */
  bool has_curves;
} covariate_reach;

const background_plan *plan_background(job *work, const prepared_series *prepared,
                                       const source_columns *source, covariate_reach reach);

/* One target's columns, in a worker's memory. */
typedef struct {
  const background_plan *plan;
  block_list all;
  term *what;
  double **vector, *by_row, *means;
} background;

background background_new(job *work, const background_plan *plan);

/* `drivers` may be NULL. */
void fill_background(background *self, int target, const pattern_list *patterns,
                     const driver_columns *drivers);

/* Makes the columns of a target's pattern part of its model. */
void load_pattern(const background_plan *plan, int which, block_state *state);

/* The same for so many drivers' deeper lags. They follow a rhythm that the drivers' one step of
 * memory cannot, and a screen would miss them beside the first lag. */
void load_drivers(const background_plan *plan, int count, block_state *state);

static inline const double *driver_view(const driver_columns *drivers, term what, int target) {

  return what.kind == DRIVEN ? drivers->driven[target]
                             : drivers->known[what.index] - (what.lag - 1);
}

/* In a panel, a column on the timeline loses its trials' means, as the variables have. */
void absorb_baselines(const background *self, double *values);

/* A clock term, treated so. */
void fill_pattern(const background *self, term what, double *out);

/* Whether a block of the nearer own lags is on. */
bool remembers_recently(const block_variances *variances);
void forget_recent_memory(block_variances *variances);

#endif
