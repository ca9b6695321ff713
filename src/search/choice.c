#include "choice.h"

typedef struct {
  const search *other;
  const target_model *linear;
  double *gain; /* per variable */
} comparing;

static bool holds_source(const search *owner, const target_model *model, int source) {
  for (int i = 0; i < model->n_members; i++)
    if (owner->task.nodes[model->members[i]].column == source) return true;
  return false;
}

static void compare_task(void *context, int target, int worker) {
  const comparing *self = context;
  const search *other = self->other;
  const target_model *model = &other->model[target];
  const boundary *set = NULL;
  self->gain[target] = score_of(&self->linear[target]) - score_of(model);
  for (const int *member = model->members; member < model->members + model->n_members; member++) {
    const node at = other->task.nodes[*member];
    if (!is_source(other, target, *member) ||
        holds_source(other, &self->linear[target], at.column) ||
        (at.lag == 0 && holds_member(&self->linear[at.column], target)))
      continue;
    if (!set) set = &load_model(other, worker, target, model, EARLIER_IN_ORDER)->set;
    if (other->test->test(set->worker, *member).strength > other->bars.strict)
      self->gain[target] = INFINITY;
  }
}

bool beats_lines(const search *other, const target_model *linear) {
  comparing self = {other, linear, NEW(other->work, double, other->request->variables)};
  for_targets(other, "Choice of test", 0.1, compare_task, &self);
  double gain = 0;
  for (int j = 0; j < other->request->variables; j++) gain += self.gain[j];
  return gain > KERNEL_MARGIN;
}
