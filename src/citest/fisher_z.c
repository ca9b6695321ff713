/* Fisher's z test of the partial correlation. */
#include "fisher_z.h"

#include "design/collinear.h"
#include "design/elimination.h"
#include "linalg/distributions.h"

typedef struct {
  linear_model model;
  elimination subsets;
  node *walk_nodes;
  int n_fixed;
} fisher_worker;

linear_model *fisher_model(void *worker) { return &((fisher_worker *)worker)->model; }

static void *prepare(const problem *task) {
  const moments *known = task->known ? task->known : moments_new(task->work, task->data);
  if (task->collinear) find_collinear(task->work, known, task->collinear);
  return (void *)known;
}

static void *new_worker(const problem *task, const void *prepared) {
  fisher_worker *self = NEW(task->work, fisher_worker, 1);
  self->model = linear_model_new(task, prepared);
  if (task->max_pool > 0) {
    self->subsets = elimination_new(task->work, task->max_members + 2, task->max_pool);
    self->walk_nodes = NEW(task->work, node, task->max_members + 2);
  }
  return self;
}

static void set_condition(void *worker, const condition *given) {
  linear_set_condition(fisher_model(worker), given);
}

static evidence test(void *worker, int candidate) {
  return linear_test(fisher_model(worker), candidate);
}

static double deviance(void *worker) { return linear_deviance(fisher_model(worker)); }

static evidence screen(void *worker, int candidate, double least) {
  return fisher_z(partial_products(&fisher_model(worker)->products, candidate), least);
}

static evidence screen_beside(void *worker, int candidate, int other, double least) {
  const linear_model *self = fisher_model(worker);
  const double cross = linear_cross(self, candidate, other);
  return fisher_z(partial_beside(&self->products, candidate, other, cross), least);
}

static void start_walk(void *worker, const condition *fixed, int candidate, const int *pool,
                       int n_pool) {
  fisher_worker *self = worker;
  const node *nodes = self->model.task->nodes;
  int count = 0;
  for (int i = 0; i < fixed->n_members; i++) self->walk_nodes[count++] = nodes[fixed->members[i]];
  for (int i = 0; i < n_pool; i++) self->walk_nodes[count++] = nodes[pool[i]];
  self->walk_nodes[count++] = nodes[candidate];
  self->walk_nodes[count++] = fixed->target;
  self->n_fixed = fixed->n_members;
  elimination_start(&self->subsets, self->model.known, self->walk_nodes, count);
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
  const double df = self->model.task->data->raw.rows - subsets->rank[size] - 1;
  if (!(source > subsets->least)) return UNTESTABLE;
  /* |r| (1 + r^2 / 3) is at most atanh |r|, and spares most logarithms. */
  const double square = last[at] * last[at] / (source * target), growth = 1 + square / 3;
  if ((df - 2) * square * growth * growth > enough * enough)
    return (evidence){.statistic = INFINITY, .strength = INFINITY};
  return fisher_z((residual_products){last[at], source, target, df}, 0);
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
                               .deviance = deviance,
                               .screen = screen,
                               .screen_beside = screen_beside,
                               .start_walk = start_walk,
                               .walk = walk};
