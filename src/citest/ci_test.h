/* The interface between the searches and the conditional independence tests. */
#ifndef CITS_CI_TEST_H
#define CITS_CI_TEST_H

#include <math.h>

#include "design/moments.h"
#include "design/terms.h"
#include "settings.h"

/* The nodes that a search may test or condition on. Tests know them by their index here. */
typedef struct {
  job *work;
  const series *data; /* NULL for an oracle */
  const node *nodes;
  int n_nodes;
  int max_members, max_controls;

  const moments *known;                         /* NULL, or the moments of `data` */
  const struct coincidence_table *coincidences; /* NULL, or those of sparse counts */
  int max_pool; /* the most nodes that a walk chooses from; 0 without walks */
  bool plain;   /* the textbook test, without calibration */
  bool is_net;  /* calendars or baselines have been taken out of the columns */
  const test_setting *setting;
  int *collinear; /* NULL, or flags on the variables that a test may set */
} problem;

/* A column that is conditioned on as a line. */
typedef struct {
  const double *view;
  bool is_driven; /* it is the hidden drivers' part in the target */
} control;

static inline control intercept_control(const series *data) {
  return (control){.view = series_view(data, series_intercept(data)), .is_driven = false};
}

/* A target, and what it is conditioned on. */
typedef struct {
  node target;
  int depth;               /* how far back a window must reach */
  const control *controls; /* linear terms, the intercept first */
  int n_controls;
  const int *members;
  int n_members;
  const double *weight; /* NULL, or per row */
} condition;

typedef struct {
  double statistic;
  double strength; /* grows with the evidence; NaN when the test cannot be computed */
  double df;       /* 0 unless the statistic has degrees of freedom to report */
} evidence;

#define UNTESTABLE ((evidence){.statistic = NAN, .strength = NAN})

/* A test's functions. A member of the condition is always tested given the other members. */
typedef struct {
  const char *name;
  bool main_thread_only; /* it calls R, or needs too much memory for a copy per thread */
  double cost;           /* rough operations per row and candidate */
  bool is_linear;        /* its evidence is a partial correlation */
  bool sees_curves;      /* so the estimates follow curves too */
  bool is_costly;        /* a search admits only what passes its calibration, and less by chance */
  bool stratifies;       /* each member splits the sample, so none enters on weak evidence */
  /* NULL, or for a test that looks for an effect of the source on the target: the evidence of a
   * pair, from that of its two directions. */
  evidence (*both_ways)(evidence one, evidence other);
  double (*strength_at)(double p_value); /* main thread only; NULL for a test without p-values */
  double (*p_value)(double strength);
  void *(*prepare)(const problem *task);
  void *(*new_worker)(const problem *task, const void *prepared);
  /* `given` must stay as it is until the next call. */
  void (*set_condition)(void *worker, const condition *given);
  evidence (*test)(void *worker, int candidate);

  /* The rest is optional. */
  /* A quick test without calibration. Where it is absent, `test` serves. Evidence weaker than
   * `least` may come back as 0. */
  evidence (*screen)(void *worker, int candidate, double least);
  /* Whether a member passes `bar` beyond doubt, where that is quicker to tell than its evidence. */
  bool (*is_clear_member)(void *worker, int member, double bar);
  /* A depth-first walk over subsets of `pool`, on data without gaps. A step keeps `size` - 1 nodes
   * and adds pool[next], which comes after them; size 0 is the empty set. Evidence stronger than
   * `enough` may come back as infinite. */
  void (*start_walk)(void *worker, const condition *fixed, int candidate, const int *pool,
                     int n_pool);
  evidence (*walk)(void *worker, int size, int next, double enough);
} ci_test;

/* For tests whose strength is minus the logarithm of their p-value. */
static inline double surprise_at(double p_value) { return -log(p_value); }
static inline double p_from_surprise(double strength) { return exp(-strength); }

static inline evidence screen_with(const ci_test *test, void *worker, int candidate, double least) {
  return test->screen ? test->screen(worker, candidate, least) : test->test(worker, candidate);
}

/* NULL for an unknown name. */
const ci_test *find_test(const char *name);

/* One worker per thread. */
void **start_workers(const ci_test *test, const problem *task);

/* Plain tests on a table whose rows are observations: each column is a node. */
problem plain_problem(job *work, const table *raw, const test_setting *setting);

/* The plain test of a table's first two columns given the rest. */
evidence test_once(job *work, const ci_test *test, const table *raw, const test_setting *setting);

/* Remembers the last condition, so that a test can keep the work it did for it. */
typedef struct {
  condition last;

  int *members;
} condition_tracker;

condition_tracker tracker_new(const problem *task);

/* How many members lead both the last condition and this one, or -1 where the windows differ. A
 * target's controls and weights must not change. */
int track_condition(condition_tracker *self, const problem *task, const condition *given);

/* The place of a node among the members, or -1. */
int member_position(const condition *given, int candidate);

/* The windows in which the target, the controls and the members are all observed. */
void condition_windows(const condition *given, const problem *task, sample *windows);

/* The same, where a candidate is observed too. */
void test_windows(const condition *given, const problem *task, int candidate, sample *windows);

#endif
