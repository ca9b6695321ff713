#include "exhaustive.h"

/* Sets up to this size go first: they end most walks early, and explain an absent edge best. */
enum { SMALL_SUBSET = 2 };

typedef struct {
  const search_request *request;
  problem task;
  void **workers;
  int window_nodes;
  double significant;
  int *members; /* per worker: the covariates' nodes, then the subset */
  int *subset;
  double *tests;
} exhaustive_work;

typedef struct {
  const exhaustive_work *search;
  void *worker;
  condition given;
  int *members;
  int candidate, n_fixed;
  int pool[MAX_WINDOW_NODES], n_pool;
  evidence weakest;
  int weakest_subset;
  unsigned tests, poll_mask;
} edge_walk;

static evidence test_subset(edge_walk *self, int size, int next) {
  const ci_test *test = self->search->request->test;
  if (test->walk) return test->walk(self->worker, size, next, self->weakest.strength);
  if (size > 0) self->members[self->n_fixed + size - 1] = self->pool[next];
  self->given.n_members = self->n_fixed + size;
  test->set_condition(self->worker, &self->given);
  return test->test(self->worker, self->candidate);
}

/* Tests a subset, then its extensions up to `limit` nodes. True means stop. */
static bool visit(edge_walk *self, int size, int last, int subset, int limit) {
  const evidence found = test_subset(self, size, last);
  self->tests++;
  if (found.strength < self->weakest.strength) {
    self->weakest = found;
    self->weakest_subset = subset;
    if (found.strength <= self->search->significant) return true;
  }
  if ((self->tests & self->poll_mask) == 0 && job_stopped(self->search->task.work)) return true;
  if (size == limit) return false;
  for (int next = last + 1; next < self->n_pool; next++)
    if (visit(self, size + 1, next, subset | 1 << self->pool[next], limit)) return true;
  return false;
}

static void edge_task(void *context, int task, int worker) {
  const exhaustive_work *search = context;
  const search_request *request = search->request;
  const int target = request->targets[task / candidate_count(request)],
            candidate = task % candidate_count(request);
  if (rule_for(request, target, candidate) == FORBIDDEN) return;
  const int target_node = search->window_nodes - request->variables + target;
  const control intercept = search->task.data ? intercept_control(search->task.data) : (control){0};
  edge_walk walk = {.search = search,
                    .worker = search->workers[worker],
                    .members = search->members + (size_t)worker * search->task.n_nodes,
                    .candidate = candidate,
                    .weakest = {.statistic = NAN, .strength = INFINITY},
                    .poll_mask = request->test->walk ? 0xffff : 0};
  for (int i = 0; i < search->task.n_nodes; i++) {
    if (i >= search->window_nodes)
      walk.members[walk.n_fixed++] = i;
    else if (i != candidate && i != target_node)
      walk.pool[walk.n_pool++] = i;
  }
  walk.given = (condition){.target = search->task.nodes[target_node],
                           .controls = &intercept,
                           .n_controls = 1,
                           .members = walk.members,
                           .n_members = walk.n_fixed};
  if (request->test->start_walk)
    request->test->start_walk(walk.worker, &walk.given, candidate, walk.pool, walk.n_pool);
  for (int limit = 1; limit <= SMALL_SUBSET + 1; limit++)
    if (visit(&walk, 0, -1, 0, limit <= SMALL_SUBSET ? limit : walk.n_pool)) break;
  record(request, request->test, target, candidate,
         isnan(walk.weakest.statistic) ? UNTESTABLE : walk.weakest);
  search->subset[result_index(request, target, candidate)] = walk.weakest_subset;
  search->tests[worker] += walk.tests;
}

exhaustive_result exhaustive_search(job *work, const search_request *request, int *subset) {
  const int width = 2 * request->tau + 1, window_nodes = request->variables * width;
  int n_nodes;
  int *lags = NEW(work, int, width);
  for (int layer = 0; layer < width; layer++) lags[layer] = (layer + 1) % width;
  node *nodes = list_nodes(work, request, lags, width, &n_nodes);
  problem task = {.work = work, .nodes = nodes, .n_nodes = n_nodes, .setting = request->setting};
  if (request->raw) {
    const table windows = disjoint_windows(work, request->raw, width, nodes, n_nodes);
    /* The largest subsets would leave no degrees of freedom. */
    if (windows.rows < n_nodes + 2) return (exhaustive_result){.windows = windows.rows, .tests = 0};
    task = plain_problem(work, &windows, request->setting);
  }
  task.max_pool = window_nodes;
  task.collinear = NEW(work, int, n_nodes);
  exhaustive_work search = {.request = request,
                            .task = task,
                            .window_nodes = window_nodes,
                            .significant = isnan(request->threshold)
                                               ? request->test->strength_at(request->alpha)
                                               : request->threshold,
                            .members = NEW(work, int, (size_t)work->threads *n_nodes),
                            .subset = subset,
                            .tests = NEW(work, double, work->threads)};
  search.workers = start_workers(request->test, &search.task);
  for (int i = 0; i < window_nodes; i++)
    request->collinear[i % request->variables] |= search.task.collinear[i];

  const int rows = task.data ? task.data->raw.rows : 0;
  const double per_test = request->test->walk ? 30 : request->test->cost * (rows + 1) * n_nodes;
  job_run(work, "Subsets", request->n_targets * candidate_count(request),
          ldexp(per_test * request->n_targets, window_nodes - 2), edge_task, &search);
  exhaustive_result result = {.windows = rows, .tests = 0};
  for (int i = 0; i < work->threads; i++) result.tests += search.tests[i];
  return result;
}
