#include "subsets.h"

#include <math.h>

#include "pc.h"

enum { STEPS_PER_POLL = 1 << 14 };

typedef struct {
  const subset_list *sets;
  subset_screen *screen;
  subset_visitor visit;
  void *context;
  double bound; /* on the squared partial correlation */
  int members[MAX_PC_CONDITIONS];
} walk;

subset_screen subset_screen_new(job *work, const moments *known, int most_pool, int size) {
  const int width = size > 1 ? most_pool + 2 : 0;
  return (subset_screen){.work = work,
                         .known = known,
                         .levels = elimination_new(work, width, larger(size - 2, 0)),
                         .nodes = NEW(work, node, width),
                         .steps = 0};
}

/* A little slack leaves close calls to the test itself. */
static void set_bound(walk *self) {
  const double df = self->screen->known->data->raw.rows - self->sets->size - 3;
  const double correlation = df > 0 ? tanh(*self->sets->strength / sqrt(df)) : 1;
  self->bound = correlation * correlation * (1 + 1e-6);
}

/* The sums of squares and products of a pair, given some set. */
typedef struct {
  double one, other, cross;
} pair_sums;

/* Ends the set with pool[at], which has these sums with itself and the pair. Anything collinear
 * goes to the test. */
static inline bool finish(walk *self, pair_sums pair, int at, double square, double with_one,
                          double with_other) {
  const double one = pair.one * square - with_one * with_one,
               other = pair.other * square - with_other * with_other,
               cross = pair.cross * square - with_one * with_other;
  const double least = self->screen->levels.least;
  if (cross * cross > self->bound * one * other && square > least && other > least * square)
    return false;
  self->members[self->sets->size - 1] = self->sets->pool[at];
  if (self->visit(self->context, self->members)) return true;
  set_bound(self);
  return false;
}

static bool try_single_nodes(walk *self) {
  const subset_list *sets = self->sets;
  const moments *known = self->screen->known;
  const node one = {.column = sets->other, .lag = 0}, other = {.column = sets->one, .lag = 0};
  const pair_sums pair = {.one = moments_total(known, one, one),
                          .other = moments_total(known, other, other),
                          .cross = moments_total(known, one, other)};
  for (int i = 0; i < sets->n_unshared; i++) {
    const node at = {.column = sets->pool[i], .lag = 0};
    if (finish(self, pair, i, moments_total(known, at, at), moments_total(known, one, at),
               moments_total(known, other, at)))
      return true;
  }
  return false;
}

/* The last two members need only the diagonal and the pair's rows of an elimination. */
static bool try_last_two(walk *self, int depth, int begin, int end) {
  const elimination *levels = &self->screen->levels;
  const int count = self->sets->n_pool;
  const size_t stride = levels->size;
  const double *sums = elimination_row(levels, depth, 0), *one = sums + count * stride,
               *other = one + stride;
  for (int i = begin; i < end; i++) {
    const double square = sums[i * stride + i], inverse = square > levels->least ? 1 / square : 0;
    const double one_slope = one[i] * inverse, other_slope = other[i] * inverse;
    const pair_sums pair = {.one = one[count] - one_slope * one[i],
                            .other = other[count + 1] - other_slope * other[i],
                            .cross = other[count] - one_slope * other[i]};
    self->members[depth] = self->sets->pool[i];
    for (int j = i + 1; j < count; j++) {
      const double shared = sums[j * stride + i];
      if (finish(self, pair, j, sums[j * stride + j] - shared * shared * inverse,
                 one[j] - one_slope * shared, other[j] - other_slope * shared))
        return true;
    }
  }
  return ++self->screen->steps % STEPS_PER_POLL == 0 && job_stopped(self->screen->work);
}

static bool extend(walk *self, int depth, int begin) {
  const subset_list *sets = self->sets;
  if (depth == sets->size) return self->visit(self->context, self->members);
  const int end =
      smaller(depth ? sets->n_pool : sets->n_unshared, sets->n_pool - (sets->size - depth) + 1);
  if (self->screen && depth == sets->size - 2) return try_last_two(self, depth, begin, end);
  for (int i = begin; i < end; i++) {
    self->members[depth] = sets->pool[i];
    if (self->screen) elimination_step(&self->screen->levels, depth, depth + 1, i);
    if (extend(self, depth + 1, i + 1)) return true;
  }
  return false;
}

static void start_levels(const subset_list *sets, subset_screen *screen) {
  for (int i = 0; i < sets->n_pool; i++)
    screen->nodes[i] = (node){.column = sets->pool[i], .lag = 0};
  screen->nodes[sets->n_pool] = (node){.column = sets->other, .lag = 0};
  screen->nodes[sets->n_pool + 1] = (node){.column = sets->one, .lag = 0};
  elimination_start(&screen->levels, screen->known, screen->nodes, sets->n_pool + 2);
}

bool visit_subsets(const subset_list *sets, subset_screen *screen, subset_visitor visit,
                   void *context) {
  walk self = {.sets = sets,
               .screen = screen,
               .visit = visit,
               .context = context,
               .bound = 0,
               .members = {0}};
  if (!screen || sets->size == 0) return extend(&self, 0, 0);
  if (sets->n_unshared == 0 || sets->n_pool < sets->size) return false;
  set_bound(&self);
  screen->levels.least = COLLINEAR_SHARE * screen->known->data->raw.rows;
  if (sets->size == 1) return try_single_nodes(&self);
  start_levels(sets, screen);
  return extend(&self, 0, 0);
}

static pair_sums sums_of_pair(const elimination *levels) {
  const int at = levels->size - 2;
  const double *last = elimination_row(levels, 0, at + 1);
  return (pair_sums){
      .one = elimination_row(levels, 0, at)[at], .other = last[at + 1], .cross = last[at]};
}

/* For any c, the correlation of x and y is at least (u - v) / (u + v), where u and v are the
 * variances of x + c y and x - c y. Conditions only lower a variance, so u is at least what the
 * whole pool leaves, and v at most what the empty set does. */
double least_z(const subset_list *sets, subset_screen *screen) {
  enum { STEPS = 40 }; /* of log c, to 2 on each side of the ratio of the residuals' sizes */
  elimination *levels = &screen->levels;
  start_levels(sets, screen);
  const pair_sums none = sums_of_pair(levels);
  for (int i = 0; i < sets->n_pool; i++) elimination_step(levels, 0, 0, i);
  const pair_sums all = sums_of_pair(levels);
  const double df = screen->known->data->raw.rows - sets->n_pool - 3;
  if (!(all.one > levels->least && all.other > levels->least && df > 0)) return 0;
  double best = 0;
  for (int i = -STEPS; i <= STEPS; i++) {
    const double c = copysign(sqrt(all.one / all.other) * exp(2.0 * i / STEPS), all.cross);
    const double u = all.one + 2 * c * all.cross + c * c * all.other,
                 v = none.one - 2 * c * none.cross + c * c * none.other;
    best = fmax(best, (u - v) / (u + v));
  }
  return copysign(sqrt(df) * atanh(fmin(best, 1 - COLLINEAR_SHARE)), all.cross);
}
