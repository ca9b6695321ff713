#include "ci_test.h"

#include <string.h>

extern const ci_test fisher_z_test, oracle_test;

static const ci_test *const TESTS[] = {
    &fisher_z_test,
    &oracle_test,
};

const ci_test *find_test(const char *name) {
  for (size_t i = 0; i < sizeof TESTS / sizeof TESTS[0]; i++)
    if (strcmp(TESTS[i]->name, name) == 0) return TESTS[i];
  return NULL;
}

void **start_workers(const ci_test *test, const problem *task) {
  const void *prepared = test->prepare ? test->prepare(task) : NULL;
  if (test->calls_r) task->work->threads = 1;
  void **workers = NEW(task->work, void *, task->work->threads);
  for (int i = 0; i < task->work->threads; i++) workers[i] = test->new_worker(task, prepared);
  return workers;
}

evidence test_once(job *work, const ci_test *test, const table *raw, const void *setting) {
  node *nodes = NEW(work, node, raw->variables);
  int *members = NEW(work, int, raw->variables);
  for (int j = 0; j < raw->variables; j++) {
    nodes[j] = (node){j, 0};
    members[j] = j;
  }
  const problem task = {.work = work,
                        .data = series_new(work, raw, 0),
                        .nodes = nodes,
                        .n_nodes = raw->variables,
                        .max_members = raw->variables,
                        .max_controls = 1,
                        .plain = true,
                        .setting = setting};
  const node intercept = series_intercept(task.data);
  const condition given = {.target = nodes[1],
                           .controls = &intercept,
                           .n_controls = 1,
                           .members = members + 2,
                           .n_members = raw->variables - 2};
  void *worker = test->new_worker(&task, test->prepare ? test->prepare(&task) : NULL);
  test->set_condition(worker, &given);
  return test->test(worker, 0, NULL);
}

int member_position(const condition *given, int candidate) {
  for (int i = 0; i < given->n_members; i++)
    if (given->members[i] == candidate) return i;
  return -1;
}

void condition_windows(const condition *given, const problem *task, sample *windows) {
  sample_reset(windows, given->depth);
  sample_require(windows, given->target);
  for (int i = 0; i < given->n_controls; i++) sample_require(windows, given->controls[i]);
  for (int i = 0; i < given->n_members; i++)
    sample_require(windows, task->nodes[given->members[i]]);
}
