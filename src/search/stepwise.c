/* Grows and shrinks each target's Markov boundary in the past, then tests every candidate. */
#include <string.h>

#include "search.h"

enum { MAX_PARENTS = 250, MAX_ADMISSIONS = 2, WINDOWS_PER_MEMBER = 3 };
/* The expected number of chance admissions per target; fewer where each one is costly. */
static const double CHANCE_ADMISSIONS = 0.5, COSTLY_CHANCE_ADMISSIONS = 0.15;
/* Pruning changes some p-values, and with them the bound, but by far less than this. */
static const double BOUND_MARGIN = 2;
static const double TIE = 1e-7;

typedef struct {
  void *test;
  node controls[MAX_CONTROLS];
  int *members;
  double *strength;          /* per candidate; 0 where it is not on offer */
  unsigned char *admissions; /* per candidate: a limit on them ends every cycle */
  bool *is_member;
  bool *is_declined; /* the guards refused it earlier in this round of growth */
} stepwise_worker;

typedef struct {
  const search_request *request;
  const stepwise_options *options;
  problem task;
  stepwise_result result;
  stepwise_worker *workers;
  int max_parents;
  double admit, admit_strictly, keep;
  double level, admit_level, bound; /* as p-values; see passing_bound() */
} stepwise_work;

typedef struct {
  const stepwise_work *search;
  stepwise_worker *own;
  int index;
  condition given;
  int n_fixed; /* leading members that cannot be dropped */
} boundary;

static const ci_test *test_of(const boundary *self) { return self->search->request->test; }

static bool is_own(const boundary *self, int candidate) {
  return self->search->task.nodes[candidate].column == self->given.target.column;
}

/* Another lag of the same source in the set already takes its slow swings out. */
static bool has_sibling(const boundary *self, int candidate) {
  const int variables = self->search->request->variables;
  for (int c = candidate % variables; c < candidate_count(self->search->request); c += variables)
    if (c != candidate && self->own->is_member[c]) return true;
  return false;
}

static evidence guarded_test(const boundary *self, int candidate) {
  const memory *own_past = self->search->result.own_past;
  const bool is_slow = own_past && own_past[self->search->task.nodes[candidate].column].slow &&
                       !is_own(self, candidate) && !has_sibling(self, candidate);
  return test_of(self)->test(self->own->test, candidate, is_slow);
}

static evidence screen(const boundary *self, int candidate) {
  const ci_test *test = test_of(self);
  return test->screen ? test->screen(self->own->test, candidate) : guarded_test(self, candidate);
}

static void add_member(boundary *self, int candidate) {
  self->own->members[self->given.n_members++] = candidate;
  self->own->is_member[candidate] = true;
  self->own->admissions[candidate]++;
}

static void apply_condition(const boundary *self) {
  test_of(self)->set_condition(self->own->test, &self->given);
}

static void remove_member(boundary *self, int position) {
  int *member = self->own->members + position;
  self->own->is_member[*member] = false;
  memmove(member, member + 1, (--self->given.n_members - position) * sizeof(int));
  apply_condition(self);
}

/* A boundary of what is never dropped: covariates, required edges and, on data, the own lags.
 * Without those, a source that shares shocks with the target could stand in for a weak one. */
static boundary start_boundary(const stepwise_work *search, int index, int worker) {
  stepwise_worker *own = &search->workers[worker];
  const memory *own_past = search->result.own_past;
  const int target = search->request->targets[index];
  boundary self = {
      search, own, index,
      .given = {.target = {target, 0}, .controls = own->controls, .members = own->members}};
  if (own_past) {
    self.given.depth = own_past[target].order;
    self.given.n_controls = memory_controls(own_past, search->task.data, target, own->controls);
  }
  memset(own->is_member, 0, search->task.n_nodes * sizeof(bool));
  memset(own->admissions, 0, search->task.n_nodes);
  for (int i = candidate_count(search->request); i < search->task.n_nodes; i++)
    add_member(&self, i);
  for (int c = 0; c < candidate_count(search->request); c++)
    if (rule_for(search->request, index, c) == REQUIRED ||
        (own_past && is_own(&self, c) &&
         (c < search->request->variables || !search->request->test->stratifies)))
      add_member(&self, c);
  self.n_fixed = self.given.n_members;
  return self;
}

/* Exact copies tie. The target's own past wins, then the rank, so column order cannot matter. */
static bool wins_tie(const boundary *self, int challenger, int holder) {
  const node *nodes = self->search->task.nodes;
  const int *rank = self->search->options->rank;
  if (is_own(self, challenger) != is_own(self, holder)) return is_own(self, challenger);
  return rank[nodes[challenger].column] < rank[nodes[holder].column];
}

/* Takes the strongest candidate off offer. -1 if none is stronger than `least`. */
static int take_strongest(const boundary *self, double least) {
  double *strength = self->own->strength;
  const int candidates = candidate_count(self->search->request);
  int best = -1;
  for (int c = 0; c < candidates; c++) {
    if (!(strength[c] > least)) continue;
    if (best < 0 || strength[c] > strength[best] * (1 + TIE) ||
        (strength[c] >= strength[best] * (1 - TIE) && wins_tie(self, c, best)))
      best = c;
  }
  if (best >= 0) strength[best] = 0;
  return best;
}

static bool is_on_offer(const boundary *self, int candidate) {
  return !self->own->is_member[candidate] && !self->own->is_declined[candidate] &&
         self->own->admissions[candidate] < MAX_ADMISSIONS;
}

/* A member with many gaps takes windows from every other test, so chance must not admit it. */
static double bar_for(const boundary *self, int candidate) {
  const problem *task = &self->search->task;
  const bool is_costly = task->data && task->data->column[task->nodes[candidate].column].n_missing >
                                           task->data->raw.rows / 5;
  return is_costly ? self->search->admit_strictly : self->search->admit;
}

static bool should_stop(const boundary *self) { return job_stopped(self->search->task.work); }

static bool admit_one(boundary *self) {
  const bool is_costly = !test_of(self)->screen;
  for (int c = 0; c < candidate_count(self->search->request); c++) {
    if (is_costly && should_stop(self)) return false;
    self->own->strength[c] = is_on_offer(self, c) ? screen(self, c).strength : 0;
  }
  for (int c; (c = take_strongest(self, self->search->admit)) >= 0 && !should_stop(self);) {
    self->own->is_declined[c] = !(guarded_test(self, c).strength > bar_for(self, c));
    if (self->own->is_declined[c]) continue;
    add_member(self, c);
    return true;
  }
  return false;
}

/* A target that follows the changes of a slow source hardly correlates with any one lag of it. */
static bool admit_pair(boundary *self) {
  const ci_test *test = test_of(self);
  if (!test->screen_beside) return false;
  const int variables = self->search->request->variables;
  const int candidates = candidate_count(self->search->request);
  for (int c = 0; c < candidates; c++) {
    const int before = c + variables;
    const bool both = before < candidates && is_on_offer(self, c) && is_on_offer(self, before);
    self->own->strength[c] = both ? test->screen_beside(self->own->test, c, before).strength : 0;
  }
  const double bar = self->search->admit_strictly;
  for (int c; (c = take_strongest(self, bar)) >= 0 && !should_stop(self);) {
    add_member(self, c + variables);
    apply_condition(self);
    if (guarded_test(self, c).strength > bar) {
      add_member(self, c);
      return true;
    }
    remove_member(self, self->given.n_members - 1);
  }
  return false;
}

static bool drop_weakest(boundary *self, double least) {
  int *members = self->own->members;
  int weakest = -1;
  for (int i = self->n_fixed; i < self->given.n_members; i++) {
    const double strength = screen(self, members[i]).strength;
    if (strength >= least) continue;
    weakest = i;
    least = strength;
    if (!(strength > 0)) break;
  }
  if (weakest < 0) return false;
  remove_member(self, weakest);
  return true;
}

/* Returns whether any member left. */
static bool shrink(boundary *self, double least) {
  const int before = self->given.n_members;
  while (drop_weakest(self, least) && !should_stop(self)) {}
  return self->given.n_members < before;
}

static void test_all(const boundary *self) {
  const int covariates = self->search->task.n_nodes - candidate_count(self->search->request);
  stepwise_target *result = &self->search->result.target[self->index];
  result->n_members = self->given.n_members - covariates;
  memcpy(result->members, self->given.members + covariates, result->n_members * sizeof(int));
  const search_request *request = self->search->request;
  const bool is_costly = !test_of(self)->screen;
  for (int c = 0; c < candidate_count(request); c++) {
    evidence found = screen(self, c);
    const bool needs_guards = !is_costly && found.strength > self->search->admit;
    if (needs_guards) found = guarded_test(self, c);
    record(request, self->index, c, found);
    if ((is_costly || needs_guards) && should_stop(self)) return;
  }
}

/* Returns whether a candidate was declined given a smaller set than the last. */
static bool grow(boundary *self) {
  const int candidates = candidate_count(self->search->request);
  bool *full = &self->search->result.target[self->index].full, is_outdated = false;
  memset(self->own->is_declined, 0, candidates * sizeof(bool));
  for (;;) {
    *full = self->given.n_members - self->n_fixed >= self->search->max_parents;
    if (*full || should_stop(self) || !(admit_one(self) || admit_pair(self))) return is_outdated;
    apply_condition(self);
    is_outdated = memchr(self->own->is_declined, true, candidates) != NULL;
  }
}

static void target_task(void *context, int task, int worker) {
  const stepwise_work *search = context;
  boundary self = start_boundary(search, task, worker);
  apply_condition(&self);
  for (bool is_unsettled = true; is_unsettled && !should_stop(&self);) {
    is_unsettled = grow(&self);
    is_unsettled |= shrink(&self, search->admit);
  }
  test_all(&self);
}

static boundary resume_boundary(const stepwise_work *search, int index, int worker) {
  const stepwise_target *result = &search->result.target[index];
  boundary self = start_boundary(search, index, worker);
  for (int i = 0; i < result->n_members; i++)
    if (!self.own->is_member[result->members[i]]) add_member(&self, result->members[i]);
  return self;
}

/* Chance members lend each other strength, so those that cannot become edges leave the set. Returns
 * whether the test now holds the condition. */
static bool prune(boundary *self) {
  const stepwise_work *search = self->search;
  bool has_weak = false;
  for (int i = self->n_fixed; search->keep > search->admit && i < self->given.n_members; i++)
    has_weak |= search->request
                    ->p_value[result_index(search->request, self->index, self->given.members[i])] >
                search->bound;
  if (!has_weak) return false;
  apply_condition(self);
  if (shrink(self, search->keep)) test_all(self);
  return true;
}

/* Prunes, then guards the candidates that were too weak to admit and yet could pass. */
static void settle_task(void *context, int task, int worker) {
  const stepwise_work *search = context;
  const search_request *request = search->request;
  boundary self = resume_boundary(search, task, worker);
  bool is_applied = prune(&self);
  for (int c = 0; request->test->screen && c < candidate_count(request); c++) {
    const double p = request->p_value[result_index(request, task, c)];
    const double could_pass =
        is_own(&self, c) ? search->level : fmin(search->level, BOUND_MARGIN * search->bound);
    if (!(p <= could_pass && p > search->admit_level)) continue;
    if (!is_applied) apply_condition(&self);
    is_applied = true;
    record(request, task, c, guarded_test(&self, c));
    if (should_stop(&self)) return;
  }
}

static int most_required(const search_request *request) {
  int most = 0;
  for (int target = 0; request->rules && target < request->n_targets; target++) {
    int count = 0;
    for (int c = 0; c < candidate_count(request); c++)
      count += rule_for(request, target, c) == REQUIRED;
    most = larger(most, count);
  }
  return most;
}

static void allocate_search(job *work, stepwise_work *search) {
  const search_request *request = search->request;
  problem *task = &search->task;
  const int candidates = candidate_count(request);
  /* One above the candidates means that a boundary is never full. */
  search->max_parents = candidates + 1;
  if (task->data)
    search->max_parents =
        smaller(smaller(candidates + 1, MAX_PARENTS), task->data->raw.rows / WINDOWS_PER_MEMBER);
  task->max_controls = MAX_CONTROLS;
  task->max_members = smaller(task->n_nodes, task->n_nodes - candidates + request->tau +
                                                 most_required(request) + search->max_parents + 1);
  void **tests = start_workers(request->test, task);
  search->workers = NEW(work, stepwise_worker, work->threads);
  for (int i = 0; i < work->threads; i++)
    search->workers[i] = (stepwise_worker){.test = tests[i],
                                           .members = NEW(work, int, task->max_members),
                                           .strength = NEW(work, double, candidates),
                                           .admissions = NEW(work, unsigned char, task->n_nodes),
                                           .is_member = NEW(work, bool, task->n_nodes),
                                           .is_declined = NEW(work, bool, candidates)};
  search->result.target = NEW(work, stepwise_target, request->n_targets);
  for (int i = 0; i < request->n_targets; i++)
    search->result.target[i].members = NEW(work, int, task->max_members);
}

static double strength_for(const search_request *request, double level) {
  return request->test->strength_at ? request->test->strength_at(level) : request->threshold;
}

stepwise_result stepwise_search(job *work, const search_request *request,
                                const stepwise_options *options) {
  const ci_test *test = request->test;
  const double candidates = candidate_count(request);
  const double admit_level =
      fmin((test->cost > 1 ? COSTLY_CHANCE_ADMISSIONS : CHANCE_ADMISSIONS) / candidates, 0.05);
  stepwise_work search = {
      .request = request,
      .options = options,
      .task = {.work = work, .setting = request->setting, .collinear = request->collinear},
      .admit = strength_for(request, admit_level),
      .admit_strictly = strength_for(request, admit_level / (10.0 * request->variables)),
      .admit_level = admit_level,
      .level = test->p_value(significant_strength(request))};
  search.task.nodes = list_nodes(work, request, request->tau, false, &search.task.n_nodes);
  if (request->raw) {
    series *data = series_new(work, request->raw, request->tau);
    search.result.masked = mask_episodes(work, data);
    remove_cycles(work, data, options->cycles, options->n_cycles);
    search.result.own_past = measure_memory(work, data);
    search.result.has_short_baselines = data->has_short_baselines;
    search.task.data = data;
  }
  allocate_search(work, &search);

  const double rows = request->raw ? request->raw->rows : 1;
  const double operations =
      request->n_targets * (candidates * (200 + rows * test->cost) + 50 * rows);
  if (options->resumed) {
    for (int i = 0; i < request->n_targets; i++) {
      stepwise_target *target = &search.result.target[i];
      target->full = options->resumed[i].full;
      target->n_members = options->resumed[i].n_members;
      memcpy(target->members, options->resumed[i].members, target->n_members * sizeof(int));
    }
  } else {
    job_run(work, "Parents", request->n_targets, operations, target_task, &search);
  }
  if (options->grows_only || !test->strength_at) return search.result;
  search.bound = options->resumed ? options->bound : passing_bound(request, options->adjusted);
  search.keep = test->strength_at(search.bound);
  job_run(work, "Guards", request->n_targets, operations / 5, settle_task, &search);
  return search.result;
}
