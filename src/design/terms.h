/* The columns of a target's model, and a cache of those that the series does not hold. */
#ifndef CITS_TERMS_H
#define CITS_TERMS_H

#include "groups.h"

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
  /* Only an estimated equation has the next four. Each reads variable `index` at `lag`. */
  SHOCK,  /* what the past leaves of it */
  WEAK,   /* a candidate outside the search's model: the variable about its mean, or 0 if missing */
  BEND,   /* how far it lies above its mean plus `at`, less the straight line that fits that best */
  LEVEL,  /* 1 where it equals `at` */
  PRODUCT /* with another variable, both about their means. A search holds that one in `at`. */
} term_kind;

typedef struct {
  term_kind kind;
  int index, lag;
  double at;
  double price; /* the fall in deviance that it must bring, with its followers; 0 if it is fixed */
} term;

enum { MAX_TERMS = 112 };

/* A term of an estimated equation. */
typedef struct {
  term what;
  int level;  /* of a categorical target: the equation gives the odds of going beyond it */
  node other; /* a product's second factor */
  double centre, slope; /* a bend's straight line */
} equation_term;

static inline bool is_follower(term what) { return what.kind == SINE || what.kind == IMPULSE; }

static inline bool is_driver_term(term what) { return what.kind == DRIVER || what.kind == DRIVEN; }
static inline bool is_clock_term(term what) { return what.kind >= CURVE && what.kind <= IMPULSE; }

static inline node second_factor(term what) { return (node){(int)what.at, what.lag}; }

static inline double term_prices(const term *list, int count) {
  double sum = 0;
  for (int i = 0; i < count; i++) sum += list[i].price;
  return sum;
}

static inline bool same_term(term a, term b) {
  return a.kind == b.kind && a.index == b.index && a.lag == b.lag && a.at == b.at;
}

/* The terms from `first` that enter and leave together. */
static inline int term_width(const term *list, int count, int first) {
  int end = first + 1;
  while (end < count && is_follower(list[end])) end++;
  return end - first;
}

/* A clock term's values, on any rows. */
void fill_clock_term(const table *raw, term what, double *out);

/* A term as a column. Its `slot` is unique within a model, and `stamp` changes with its values. */
typedef struct {
  const double *view;
  node at; /* NO_NODE unless the series holds it */
  int slot;
  unsigned stamp;
  bool is_own_past, is_driven;
} control;

static inline control intercept_control(const series *data) {
  return (control){
      series_view(data, series_intercept(data)), series_intercept(data), 0, 1, false, false};
}

/* What a term's values depend on. */
typedef struct {
  const series *data;
  grouping_list absorbed;
  double **driven;   /* per variable, or NULL without drivers */
  unsigned revision; /* changes with the drivers */
} term_source;

/* Takes the absorbed group means out of a column that is 0 where `mask` is. `means` is scratch. */
void absorb_column(const term_source *source, const double *mask, double *values, double *means);

typedef struct {
  const term_source *source;
  unsigned revision, stamps;
  int n_vectors;
  double **vector, *means;
  term held[MAX_TERMS];
  control column[MAX_TERMS];
} term_cache;

/* `vectors` bounds the terms that need a column of their own. */
term_cache term_cache_new(job *work, const term_source *source, int vectors);

static inline bool needs_vector(term what) {
  return what.kind == RUNNING_MEAN || what.kind == PRODUCT ||
         (is_clock_term(what) && what.kind != CURVE);
}

/* Whether the cache has room for this list. */
bool terms_fit(const term_cache *self, const term *list, int count);

/* The columns of a list of terms. They last while later lists hold the same terms. */
void list_controls(term_cache *self, const term *list, int count, int target, control *out);

#endif
