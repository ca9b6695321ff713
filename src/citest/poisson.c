#include "poisson.h"

#include "design/coincidences.h"
#include "design/regression.h"
#include "linalg/distributions.h"

typedef struct {
  const problem *task;
  const condition *given;
  triangle factor; /* of the members but one, then the target */
  node *at;
  int size, left_out;
  double *source;
} poisson_worker;

static void *new_worker(const problem *task, const void *prepared) {
  (void)prepared;
  poisson_worker *self = NEW(task->work, poisson_worker, 1);
  *self = (poisson_worker){.task = task,
                           .factor = triangle_new(task->work, task->max_members + 1),
                           .at = NEW(task->work, node, task->max_members + 1),
                           .source = NEW(task->work, double, task->max_members)};
  return self;
}

static double net_product(const problem *task, node a, node b) {
  const series *data = task->data;
  if (same_node(a, b) || larger(a.column, b.column) >= data->raw.variables)
    return moments_total(task->coincidences->net, a, b) * data->column[a.column].scale *
           data->column[b.column].scale;
  const node early = a.lag >= b.lag ? a : b, late = a.lag >= b.lag ? b : a;
  return coincidence_at(task->coincidences,
                        (node){.column = early.column, .lag = early.lag - late.lag}, late.column)
      ->excess;
}

static void factor_without(poisson_worker *self, int left_out) {
  const condition *given = self->given;
  self->left_out = left_out;
  self->size = 0;
  for (int i = 0; i < given->n_members; i++)
    if (i != left_out) self->at[self->size++] = self->task->nodes[given->members[i]];
  self->at[self->size] = given->target;
  for (int i = 0; i <= self->size; i++)
    for (int j = 0; j <= i; j++)
      triangle_row(self->factor, i)[j] = net_product(self->task, self->at[i], self->at[j]);
  cholesky_rows(self->factor, 0, self->size + 1);
}

static void set_condition(void *worker, const condition *given) {
  poisson_worker *self = worker;
  self->given = given;
  factor_without(self, -1);
}

static evidence test(void *worker, int candidate) {
  poisson_worker *self = worker;
  const problem *task = self->task;
  /* Unrecorded inputs that just two units share make them coincide within a step. */
  if (task->nodes[candidate].lag == 0 && task->coincidences->has_drive) return (evidence){0};
  const int position = member_position(self->given, candidate);
  if (position != self->left_out) factor_without(self, position);
  const node source = task->nodes[candidate], target = self->given->target;
  for (int j = 0; j < self->size; j++) self->source[j] = net_product(task, source, self->at[j]);
  cholesky_solve(self->factor, self->size, self->source);
  if (!(dot_product(self->source, self->source, self->size) <
        (1 - 1e3 * COLLINEAR_SHARE) * net_product(task, source, source)))
    return UNTESTABLE;
  const double whole = net_product(task, source, target);
  const double part =
      whole - dot_product(self->source, triangle_row(self->factor, self->size), self->size);
  /* The factors may have taken what a condition explains, which must not be taken twice. */
  const double excess = whole > 0 ? fmax(fmin(part, whole), 0) : fmin(fmax(part, whole), 0);
  const double score = coincidence_score(task->coincidences, source, target.column, excess);
  return (evidence){.statistic = score, .strength = fabs(score)};
}

/* It reports normal scores of a partial covariance, so users know it by that test's name. */
const ci_test poisson_test = {.name = "fisher_z",
                              .cost = 1e-3,
                              .strength_at = normal_two_sided_quantile,
                              .p_value = normal_two_sided,
                              .new_worker = new_worker,
                              .set_condition = set_condition,
                              .test = test};
