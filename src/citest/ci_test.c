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
  reversed.target = (node){.column = 0, .lag = 0};
  self->test->set_condition(self->worker, &reversed);
  self->found = self->test->both_ways(self->found, self->test->test(self->worker, 1));
}

problem plain_problem(job *work, const table *raw, const test_setting *setting) {
  node *nodes = NEW(work, node, raw->variables);
  for (int j = 0; j < raw->variables; j++) nodes[j] = (node){.column = j, .lag = 0};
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
  return (condition_tracker){.last = {.target = NO_NODE},
                             .members = NEW(task->work, int, task->max_members)};
}

/* The next member with gaps from `place` on, or -1. */
static int next_with_gaps(const problem *task, const condition *given, int *place) {
  while (*place < given->n_members) {
    const int member = given->members[(*place)++];
    if (series_has_gaps(task->data, task->nodes[member])) return member;
  }
  return -1;
}

static bool has_same_windows(const problem *task, const condition *one, const condition *other) {
  if (!same_node(one->target, other->target) || one->depth != other->depth) return false;
  for (int i = 0, j = 0;;) {
    const int member = next_with_gaps(task, one, &i);
    if (member != next_with_gaps(task, other, &j)) return false;
    if (member < 0) return true;
  }
}

int track_condition(condition_tracker *self, const problem *task, const condition *given) {
  const condition *last = &self->last;
  int kept = has_same_windows(task, last, given) ? 0 : -1;
  while (kept >= 0 && kept < smaller(last->n_members, given->n_members) &&
         last->members[kept] == given->members[kept])
    kept++;
  self->last = *given;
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
  if (given->weight && windows->room) sample_weigh(windows, given->weight);
  for (int i = 0; i < given->n_members; i++)
    sample_require(windows, task->nodes[given->members[i]]);
}

void test_windows(const condition *given, const problem *task, int candidate, sample *windows) {
  condition_windows(given, task, windows);
  sample_require(windows, task->nodes[candidate]);
}
