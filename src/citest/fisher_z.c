/* The textbook test of a partial correlation, on a table without gaps. */
#include <math.h>

#include "ci_test.h"
#include "design/collinear.h"
#include "design/elimination.h"
#include "linalg/distributions.h"

typedef struct {
  const problem *task;
  const moments *known;
  const condition *given;
  elimination subsets;
  node *walk_nodes;
  int n_fixed;
} fisher_worker;

static void *prepare(const problem *task) {
  const moments *known = task->known ? task->known : moments_new(task->work, task->data);
  if (task->collinear) find_collinear(task->work, known, task->collinear);
  return (void *)known;
}

static void *new_worker(const problem *task, const void *prepared) {
  fisher_worker *self = NEW(task->work, fisher_worker, 1);
  *self =
      (fisher_worker){.task = task,
                      .known = prepared,
                      .subsets = elimination_new(task->work, task->max_members + 2, task->max_pool),
                      .walk_nodes = NEW(task->work, node, task->max_members + 2)};
  return self;
}

static void start_walk(void *worker, const condition *fixed, int candidate, const int *pool,
                       int n_pool) {
  fisher_worker *self = worker;
  const node *nodes = self->task->nodes;
  int count = 0;
  for (int i = 0; i < fixed->n_members; i++)
    if (fixed->members[i] != candidate) self->walk_nodes[count++] = nodes[fixed->members[i]];
  self->n_fixed = count;
  for (int i = 0; i < n_pool; i++) self->walk_nodes[count++] = nodes[pool[i]];
  self->walk_nodes[count++] = nodes[candidate];
  self->walk_nodes[count++] = fixed->target;
  elimination_start(&self->subsets, self->known, self->walk_nodes, count);
  for (int i = 0; i < self->n_fixed; i++) elimination_step(&self->subsets, 0, 0, i);
}

static evidence walk(void *worker, int size, int next, double enough) {
  fisher_worker *self = worker;
  elimination *subsets = &self->subsets;
  if (size > 0) elimination_step(subsets, size - 1, size, self->n_fixed + next);
  const int at = subsets->size - 2;
  const double source = elimination_row(subsets, size, at)[at];
  const double *last = elimination_row(subsets, size, at + 1);
  const double target = last[at + 1] > subsets->least ? last[at + 1] : subsets->least;
  const double df = self->task->data->raw.rows - subsets->rank[size] - 3;
  if (!(source > subsets->least && df >= 1)) return UNTESTABLE;

  /* |r| (1 + r^2 / 3) is at most atanh |r|, and spares most logarithms. */
  const double square = last[at] * last[at] / (source * target), growth = 1 + square / 3;
  if (df * square * growth * growth > enough * enough)
    return (evidence){.statistic = INFINITY, .strength = INFINITY};
  /* An exact fit stays finite. */
  const double z = sqrt(df) * atanh(fmin(sqrt(square), 1 - COLLINEAR_SHARE));
  return (evidence){.statistic = copysign(z, last[at]), .strength = z};
}

static void set_condition(void *worker, const condition *given) {
  ((fisher_worker *)worker)->given = given;
}

static evidence test(void *worker, int candidate) {
  start_walk(worker, ((fisher_worker *)worker)->given, candidate, NULL, 0);
  return walk(worker, 0, 0, INFINITY);
}

const ci_test fisher_z_test = {.name = "fisher_z",
                               .cost = 0.1,
                               .is_linear = true,
                               .strength_at = normal_two_sided_quantile,
                               .p_value = normal_two_sided,
                               .prepare = prepare,
                               .new_worker = new_worker,
                               .set_condition = set_condition,
                               .test = test,
                               .start_walk = start_walk,
                               .walk = walk};
