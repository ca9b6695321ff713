#include "ci_test.h"

#include <string.h>

extern const ci_test fisher_z_test, hsic_test, exact_hsic_test, g2_test, custom_test, oracle_test;

static const ci_test *const TESTS[] = {
    &fisher_z_test, &hsic_test, &exact_hsic_test, &g2_test, &custom_test, &oracle_test,
};

const ci_test *find_test(const char *name) {
  for (size_t i = 0; i < sizeof TESTS / sizeof TESTS[0]; i++)
    if (strcmp(TESTS[i]->name, name) == 0) return TESTS[i];
  return NULL;
}

void **start_workers(const ci_test *test, const problem *task) {
  const void *prepared = test->prepare ? test->prepare(task) : NULL;
  if (test->main_thread_only) task->work->threads = 1;
  void **workers = NEW(task->work, void *, task->work->threads);
  for (int i = 0; i < task->work->threads; i++) workers[i] = test->new_worker(task, prepared);
  return workers;
}

typedef struct {
  const ci_test *test;
  void *worker;
  const condition *given;
  evidence found;
} single_test;

static void single_task(void *context, int task, int worker) {
  (void)task;
  (void)worker;
  single_test *self = context;
  self->test->set_condition(self->worker, self->given);
  self->found = self->test->test(self->worker, 0);
  if (!self->test->both_ways) return;
  condition reversed = *self->given;
  reversed.target = (node){0, 0};
  self->test->set_condition(self->worker, &reversed);
  self->found = self->test->both_ways(self->found, self->test->test(self->worker, 1));
}

problem plain_problem(job *work, const table *raw, const test_setting *setting) {
  node *nodes = NEW(work, node, raw->variables);
  for (int j = 0; j < raw->variables; j++) nodes[j] = (node){j, 0};
  return (problem){.work = work,
                   .data = series_new(work, raw, 0),
                   .nodes = nodes,
                   .n_nodes = raw->variables,
                   .max_members = raw->variables,
                   .max_controls = 1,
                   .plain = true,
                   .setting = setting};
}

evidence test_once(job *work, const ci_test *test, const table *raw, const test_setting *setting) {
  const problem task = plain_problem(work, raw, setting);
  int *members = NEW(work, int, raw->variables);
  for (int j = 0; j < raw->variables; j++) members[j] = j;
  const control intercept = intercept_control(task.data);
  const condition given = {.target = task.nodes[1],
                           .controls = &intercept,
                           .n_controls = 1,
                           .members = members + 2,
                           .n_members = raw->variables - 2};
  single_test run = {.test = test, .worker = start_workers(test, &task)[0], .given = &given};
  job_run(work, "Test", 1, 0, single_task, &run);
  return run.found;
}

condition_tracker tracker_new(const problem *task) {
  return (condition_tracker){{.target = NO_NODE},
                             0,
                             NEW(task->work, control, task->max_controls),
                             NEW(task->work, int, task->max_members)};
}

/* The next node with gaps among the controls and members from `place` on, or NO_NODE. */
static node next_with_gaps(const problem *task, const condition *given, int *place) {
  while (*place < given->n_controls + given->n_members) {
    const int i = (*place)++;
    const node at = i < given->n_controls ? given->controls[i].at
                                          : task->nodes[given->members[i - given->n_controls]];
    if (at.column >= 0 && series_has_gaps(task->data, at)) return at;
  }
  return NO_NODE;
}

static bool has_same_windows(const problem *task, const condition *one, const condition *other) {
  if (!same_node(one->target, other->target) || one->depth != other->depth) return false;
  if (one->shocks.count != other->shocks.count ||
      memcmp(one->shocks.candidate, other->shocks.candidate, one->shocks.count * sizeof(int)) != 0)
    return false;
  for (int i = 0, j = 0;;) {
    const node at = next_with_gaps(task, one, &i);
    if (!same_node(at, next_with_gaps(task, other, &j))) return false;
    if (at.column < 0) return true;
  }
}

condition_overlap track_condition(condition_tracker *self, const problem *task,
                                  const condition *given) {
  const condition *last = &self->last;
  condition_overlap kept = {
      self->revision == task->data->revision && has_same_windows(task, last, given), 0, 0};
  self->revision = task->data->revision;
  while (kept.has_same_windows && kept.controls < smaller(last->n_controls, given->n_controls) &&
         last->controls[kept.controls].stamp == given->controls[kept.controls].stamp)
    kept.controls++;
  while (kept.controls == larger(last->n_controls, given->n_controls) &&
         kept.members < smaller(last->n_members, given->n_members) &&
         last->members[kept.members] == given->members[kept.members])
    kept.members++;
  self->last = *given;
  self->last.controls =
      memcpy(self->controls, given->controls, given->n_controls * sizeof(control));
  self->last.members = memcpy(self->members, given->members, given->n_members * sizeof(int));
  return kept;
}

int member_position(const condition *given, int candidate) {
  for (int i = 0; i < given->n_members; i++)
    if (given->members[i] == candidate) return i;
  return -1;
}

void condition_windows(const condition *given, const problem *task, sample *windows) {
  sample_reset(windows, given->depth);
  sample_require(windows, given->target);
  for (int i = 0; i < given->n_controls; i++)
    if (given->controls[i].at.column >= 0) sample_require(windows, given->controls[i].at);
  for (int i = 0; i < given->n_members; i++)
    sample_require(windows, task->nodes[given->members[i]]);
}

void test_windows(const condition *given, const problem *task, int candidate, sample *windows) {
  condition_windows(given, task, windows);
  sample_require(windows, task->nodes[candidate]);
}
