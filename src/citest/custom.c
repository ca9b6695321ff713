/* A user's own test. It sees the user's values, with the model's terms as further conditions. */

#include "ci_test.h"
#include "linalg/distributions.h"

typedef struct {
  const problem *task;
  const condition *given;
  sample windows;
  double *values;
  int count;
} custom_worker;

static void *new_worker(const problem *task, const void *prepared) {
  (void)prepared;
  job *work = task->work;
  custom_worker *self = NEW(work, custom_worker, 1);
  const size_t most = (size_t)task->max_controls + (size_t)2 * (task->max_members + 2);
  *self = (custom_worker){.task = task,
                          .windows = sample_new(work, task->data),
                          .values = NEW(work, double, most * task->data->raw.rows)};
  return self;
}

static void set_condition(void *worker, const condition *given) {
  ((custom_worker *)worker)->given = given;
}

static double *next_column(custom_worker *self) {
  return self->values + (size_t)self->count++ * self->windows.count;
}

/* A node's own values, or the group means that were absorbed from them. */
static void add_node(custom_worker *self, node at, bool as_means) {
  const series *data = self->task->data;
  const series_column *column = &data->column[at.column];
  double *out = next_column(self);
  for (int t = at.lag; t < data->raw.rows; t++)
    if (self->windows.mask[t] > 0)
      *out++ = data->raw.column[at.column][t - at.lag] -
               (as_means ? column->scale * column->values[t - at.lag] : 0);
}

static void add_nodes(custom_worker *self, int candidate, bool as_means) {
  const condition *given = self->given;
  add_node(self, self->task->nodes[candidate], as_means);
  add_node(self, given->target, as_means);
  for (int i = 0; i < given->n_members; i++)
    if (given->members[i] != candidate)
      add_node(self, self->task->nodes[given->members[i]], as_means);
}

static evidence test(void *worker, int candidate) {
  custom_worker *self = worker;
  const problem *task = self->task;
  const condition *given = self->given;
  test_windows(given, task, candidate, &self->windows);
  if (self->windows.count < given->n_controls + given->n_members + 3) return UNTESTABLE;
  self->count = 0;
  add_nodes(self, candidate, false);
  if (task->is_net) add_nodes(self, candidate, true);
  for (int i = 1; i < given->n_controls; i++)
    sample_gather(&self->windows, given->controls[i].view, next_column(self));

  const double p_value = task->setting->user_test(task->setting->function, self->values,
                                                  self->windows.count, self->count);
  if (isnan(p_value)) return UNTESTABLE;
  /* The floor keeps a p-value of 0 comparable. */
  const double strength = surprise_at(fmax(p_value, 1e-308));
  return (evidence){.statistic = strength / log(10), .strength = strength};
}

const ci_test custom_test = {.name = "custom",
                             .main_thread_only = true,
                             .cost = 100,
                             .is_costly = true,
                             .sees_curves = true,
                             .strength_at = surprise_at,
                             .p_value = p_from_surprise,
                             .new_worker = new_worker,
                             .set_condition = set_condition,
                             .test = test};
