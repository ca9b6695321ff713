/* The terms of a stored equation. */
#ifndef CITS_TERMS_H
#define CITS_TERMS_H

#include "series.h"

/* R's `term_kinds` has the same order. */
typedef enum {
  INTERCEPT,
  MEASURED,     /* column `index`, a variable or a covariate, at `lag` */
  RUNNING_MEAN, /* of variable `index`, over the rows before lag 1 */
  CURVE,        /* the Legendre polynomial of degree `index`, over the times 0 to `at` */
  COSINE,       /* of `at` cycles per step; its SINE follows */
  SINE,
  STEP,    /* 1 from row `at` on; IMPULSEs follow, for the rows whose lags straddle it */
  IMPULSE, /* 1 in row `at` + `lag` */
  DRIVER,  /* hidden driver `index`, as known `lag` steps earlier */
  DRIVEN,  /* the drivers' part in variable `index`, from the past and the others' present */
  /* The next five read variable `index` at `lag`. A BEND may read a covariate, whose mean counts as
     0. */
  SHOCK, /* what the past leaves of it */
  WEAK,  /* no edge: the variable about its mean, with its gaps filled */
  BEND,  /* how far it lies above its mean plus `at`, less the straight line that fits that best */
  LEVEL, /* 1 where it equals `at` */
  PRODUCT, /* with another variable, both about their means */
  WANDER   /* a cosine of `index` half turns over the times 0 to `at`, which then stays as it is */
} term_kind;

typedef struct {
  term_kind kind;
  int index, lag;
  double at;
} term;

enum { CURVE_DEGREE = 3 };

/* A term of an estimated equation. */
typedef struct {
  term what;
  int level;  /* of a categorical target: the equation gives the odds of going beyond it */
  node other; /* a product's second factor */
  double centre, slope; /* a bend's straight line */
} equation_term;

static inline bool is_clock_term(term what) {
  return (what.kind >= CURVE && what.kind <= IMPULSE) || what.kind == WANDER;
}

/* Its index is a degree or an order, and no position. */
static inline bool counts_turns(term what) { return what.kind == CURVE || what.kind == WANDER; }

static inline bool same_term(term a, term b) {
  return a.kind == b.kind && a.index == b.index && a.lag == b.lag && a.at == b.at;
}

/* A clock term's values, on any rows. */
void fill_clock_term(const table *raw, term what, double *out);

/* In steps. A running mean takes over where a few own lags end. */
enum { MEAN_HORIZON = 10 };

/* The exponentially weighted mean of a trial's earlier values. A weight of 0 marks a missing one.
 * `weight` may be NULL. */
void running_mean(const table *raw, const double *values, const double *weight, double *out);

#endif
