#include "pc.h"

#include <stdio.h>
#include <string.h>

#include "meek.h"
#include "subsets.h"

/* The limit for one size of set: 500 million linear tests, which take a few seconds, or about a
 * minute of another test. */
static const double MOST_OPERATIONS = 1e10, LINEAR_TEST_COST = 20;

/* Beyond so many neighbours, looking at each pair's own would delay a refusal. */
enum { MOST_NEIGHBOURS = 64 };

typedef struct {
  int one, other;
  int largest; /* the size of set to try, or up to */
  evidence weakest;
  node_set best;
} node_pair;

typedef struct {
  const pc_request *request;
  problem task;
  void **workers;
  subset_screen *screens; /* per worker, for a linear test */
  int *pools;             /* per worker, room for every node */
  mixed_graph graph;
  double significant;
  node_pair *pairs;
  int n_pairs, pairs_per_task;
  bool tries_all; /* every set up to the size, in place of the first that separates */
} pc_work;

typedef struct {
  const pc_work *search;
  node_pair *pair;
  void *worker;
  subset_list sets;
} subset_walk;

static bool test_set(void *context, const int *members) {
  subset_walk *self = context;
  const pc_work *search = self->search;
  const ci_test *test = search->request->test;
  const control intercept = intercept_control(search->task.data);
  const condition given = {.target = search->task.nodes[self->sets.one],
                           .controls = &intercept,
                           .n_controls = 1,
                           .members = members,
                           .n_members = self->sets.size};
  evidence found;
  if (test->walk) {
    test->start_walk(self->worker, &given, self->sets.other, NULL, 0);
    found = test->walk(self->worker, 0, 0, self->pair->weakest.strength);
  } else {
    test->set_condition(self->worker, &given);
    found = test->test(self->worker, self->sets.other);
  }
  if (found.strength < self->pair->weakest.strength) {
    self->pair->weakest = found;
    self->pair->best.size = self->sets.size;
    memcpy(self->pair->best.member, members, self->sets.size * sizeof(int));
    if (found.strength <= search->significant && !search->tries_all) return true;
  }
  return !test->walk && job_stopped(search->task.work);
}

/* The sets of one end's neighbours, whose first `n_unshared` the other end lacks. A linear test is
 * symmetric, so the `second` end needs only the sets that hold one of those. */
static subset_list list_sets(const pc_work *search, const node_pair *pair, bool second, int *pool) {
  const mixed_graph *graph = &search->graph;
  subset_list sets = {.one = second ? pair->other : pair->one,
                      .other = second ? pair->one : pair->other,
                      .pool = pool,
                      .strength = &pair->weakest.strength};
  const bool skips_shared = second && search->request->test->walk;
  for (int shared = 0; shared <= skips_shared; shared++) {
    for (int i = graph->first[sets.one]; i < graph->first[sets.one + 1]; i++) {
      const int other = graph->neighbour[i];
      if (other != sets.other &&
          (!skips_shared || are_adjacent(graph, sets.other, other) == shared))
        pool[sets.n_pool++] = other;
    }
    if (!shared) sets.n_unshared = sets.n_pool;
  }
  return sets;
}

static bool try_sets(const pc_work *search, node_pair *pair, bool second, int worker) {
  subset_walk walk = {.search = search,
                      .pair = pair,
                      .worker = search->workers[worker],
                      .sets = {.one = pair->one, .other = pair->other}};
  if (pair->largest > 0)
    walk.sets =
        list_sets(search, pair, second, search->pools + (size_t)worker * search->graph.nodes);
  else if (second && search->request->test->walk)
    return false;
  subset_screen *screen = search->screens ? &search->screens[worker] : NULL;
  for (int size = search->tries_all ? 0 : pair->largest; size <= pair->largest; size++) {
    walk.sets.size = size;
    if (visit_subsets(&walk.sets, screen, test_set, &walk)) return true;
  }
  return false;
}

static void pairs_task(void *context, int task, int worker) {
  const pc_work *search = context;
  const int end = smaller((task + 1) * search->pairs_per_task, search->n_pairs);
  for (int i = task * search->pairs_per_task; i < end; i++)
    if (!try_sets(search, &search->pairs[i], false, worker))
      try_sets(search, &search->pairs[i], true, worker);
}

static double subsets(int from, int size) {
  double count = from >= size;
  for (int k = 0; k < size; k++) count *= (from - k) / (k + 1.0);
  return count;
}

static int degree_of(const pc_work *search, int at) {
  return search->graph.first[at + 1] - search->graph.first[at];
}

static bool is_crowded(const pc_work *search, const node_pair *pair) {
  return larger(degree_of(search, pair->one), degree_of(search, pair->other)) > MOST_NEIGHBOURS;
}

static double tests_for(const pc_work *search, const node_pair *pair) {
  if (pair->largest == 0) return 1;
  if (is_crowded(search, pair))
    return subsets(degree_of(search, pair->one) - 1, pair->largest) +
           subsets(degree_of(search, pair->other) - 1, pair->largest);
  double count = 0;
  for (int second = 0; second < 2; second++) {
    const subset_list sets = list_sets(search, pair, second, search->pools);
    for (int size = search->tries_all ? 1 : pair->largest; size <= pair->largest; size++)
      count += subsets(sets.n_pool, size) - subsets(sets.n_pool - sets.n_unshared, size);
  }
  return count;
}

static double test_cost(const pc_work *search) {
  const ci_test *test = search->request->test;
  return test->walk ? LINEAR_TEST_COST : test->cost * search->request->rows->rows / 3;
}

/* Runs each pair's sets, or refuses where they are too many. Returns whether any ran. */
static bool run_pairs(job *work, pc_work *search, pc_result *result) {
  const mixed_graph *graph = &search->graph;
  size_t members = 0;
  double tests = 0;
  int largest = 0, degree = 0;
  for (int i = 0; i < search->n_pairs; i++) {
    members += search->pairs[i].largest;
    largest = larger(largest, search->pairs[i].largest);
    tests += tests_for(search, &search->pairs[i]);
  }
  if (tests == 0) return false;
  if (largest > 0 && tests * test_cost(search) > MOST_OPERATIONS) {
    result->refused_size = largest;
    result->refused_tests = tests;
    return false;
  }
  int *space = NEW(work, int, members);
  for (int i = 0; i < search->n_pairs; i++) {
    search->pairs[i].best.member = space;
    space += search->pairs[i].largest;
  }
  for (int i = 0; i < graph->nodes; i++) degree = larger(degree, degree_of(search, i));
  for (int i = 0; search->screens && i < work->threads; i++)
    search->screens[i] = subset_screen_new(work, search->task.known, degree, largest);
  enum { STAGE_LENGTH = 32 };
  char *stage = NEW(work, char, STAGE_LENGTH);
  (void)snprintf(stage, STAGE_LENGTH, search->tries_all ? "Colliders, sets up to %d" : "Sets of %d",
                 largest);
  search->pairs_per_task = tests * test_cost(search) > 1e5 * search->n_pairs ? 1 : 16;
  job_run(work, stage, (search->n_pairs - 1) / search->pairs_per_task + 1,
          tests * (test_cost(search) + 100), pairs_task, search);
  return true;
}

static size_t cell_of(const pc_work *search, int a, int b) {
  return (size_t)smaller(a, b) * search->graph.nodes + larger(a, b);
}

static void record_pair(const pc_work *search, const node_pair *pair) {
  const pc_request *request = search->request;
  const size_t nodes = search->graph.nodes,
               cells[] = {pair->one * nodes + pair->other, pair->other * nodes + pair->one};
  for (int i = 0; i < 2; i++) {
    request->statistic[cells[i]] = pair->weakest.statistic;
    request->p_value[cells[i]] =
        isnan(pair->weakest.statistic) ? NAN : request->test->p_value(pair->weakest.strength);
    request->arrow[cells[i]] = pair->weakest.strength > search->significant;
  }
}

/* Where a pair has many sets ahead, a bound may show that none of them separates it. The bound then
 * stands for its weakest test, and the pair needs no more. */
static void keep_by_bound(job *work, pc_work *search) {
  enum { MANY_SETS = 20000 };
  const mixed_graph *graph = &search->graph;
  subset_screen screen = subset_screen_new(work, search->task.known, MOST_NEIGHBOURS, 2);
  int kept = 0;
  for (int i = 0; i < search->n_pairs; i++) {
    node_pair pair = search->pairs[i];
    subset_list sets = {.one = pair.one, .other = pair.other, .pool = search->pools};
    const bool has_many = !is_crowded(search, &pair) && tests_for(search, &pair) > MANY_SETS;
    for (int j = 0; has_many && j < graph->nodes; j++)
      if (j != pair.one && j != pair.other &&
          (are_adjacent(graph, pair.one, j) || are_adjacent(graph, pair.other, j)))
        search->pools[sets.n_pool++] = j;
    const double bound = has_many && sets.n_pool <= MOST_NEIGHBOURS ? least_z(&sets, &screen) : 0;
    if (fabs(bound) > search->significant) {
      pair.weakest = (evidence){.statistic = bound, .strength = fabs(bound)};
      record_pair(search, &pair);
    } else {
      search->pairs[kept++] = pair;
    }
  }
  search->n_pairs = kept;
}

/* Neighbourhoods stay as they are until every edge has met the sets of one size. */
static void find_skeleton(job *work, pc_work *search, pc_result *result) {
  for (int size = 0; size <= search->request->max_conditions; size++) {
    list_neighbours(work, &search->graph);
    for (int i = 0; i < search->n_pairs; i++) search->pairs[i].largest = size;
    if (search->screens && size > 1) keep_by_bound(work, search);
    if (!run_pairs(work, search, result)) return;
    int kept = 0;
    for (int i = 0; i < search->n_pairs; i++) {
      const node_pair pair = search->pairs[i];
      record_pair(search, &pair);
      if (pair.weakest.strength > search->significant)
        search->pairs[kept++] = pair;
      else
        result->separator[cell_of(search, pair.one, pair.other)] = pair.best;
    }
    search->n_pairs = kept;
  }
}

static bool contains(node_set set, int member) {
  for (int i = 0; i < set.size; i++)
    if (set.member[i] == member) return true;
  return false;
}

/* Lists the separated pairs that share a neighbour, and returns the number of such triples. */
static size_t list_open_pairs(job *work, pc_work *search, const pc_result *result) {
  const mixed_graph *graph = &search->graph;
  bool *is_listed = NEW(work, bool, (size_t)graph->nodes * graph->nodes);
  size_t triples = 0;
  search->n_pairs = 0;
  for (int middle = 0; middle < graph->nodes; middle++)
    for (int i = graph->first[middle]; i < graph->first[middle + 1]; i++)
      for (int j = graph->first[middle]; j < i; j++) {
        const int one = graph->neighbour[i], other = graph->neighbour[j];
        const size_t cell = cell_of(search, one, other);
        if (are_adjacent(graph, one, other)) continue;
        triples++;
        if (is_listed[cell]) continue;
        is_listed[cell] = true;
        /* One more than separated them, so that a set with the middle node gets its chance. */
        node_pair *pair = &search->pairs[search->n_pairs++];
        *pair = (node_pair){
            .one = one,
            .other = other,
            .largest = smaller(result->separator[cell].size + 1, search->request->max_conditions),
            .weakest = {.statistic = NAN, .strength = INFINITY}};
      }
  return triples;
}

static void orient(job *work, pc_work *search, pc_result *result) {
  const mixed_graph *graph = &search->graph;
  search->tries_all = true;
  list_neighbours(work, &search->graph);
  collider *found = NEW(work, collider, list_open_pairs(work, search, result));
  run_pairs(work, search, result);
  int count = 0;
  for (const node_pair *pair = search->pairs; pair < search->pairs + search->n_pairs; pair++)
    for (int i = graph->first[pair->one]; i < graph->first[pair->one + 1]; i++) {
      const int middle = graph->neighbour[i];
      if (are_adjacent(graph, middle, pair->other) &&
          pair->weakest.strength <= search->significant && !contains(pair->best, middle))
        found[count++] = (collider){.one = pair->one,
                                    .middle = middle,
                                    .other = pair->other,
                                    .strength = pair->weakest.strength};
    }
  for (int from = 0; from < graph->nodes; from++)
    for (int to = 0; to < graph->nodes; to++)
      if (search->request->time[from] > search->request->time[to]) *arrow_at(graph, from, to) = 0;
  orient_colliders(graph, found, count);
  apply_meek_rules(work, graph);
}

pc_result pc_search(job *work, const pc_request *request) {
  const int count = request->rows->variables;
  pc_work search = {.request = request,
                    .task = plain_problem(work, request->rows, request->setting),
                    .graph = {.nodes = count, .arrow = request->arrow},
                    .significant = request->test->strength_at(request->alpha),
                    .pairs = NEW(work, node_pair, (size_t)count * count / 2)};
  search.task.max_members = smaller(count, request->max_conditions);
  search.task.max_pool = 1;
  search.pools = NEW(work, int, (size_t)work->threads *count);
  if (request->test->walk) {
    search.task.known = moments_new(work, search.task.data);
    search.screens = NEW(work, subset_screen, work->threads);
  }
  search.workers = start_workers(request->test, &search.task);
  for (int i = 0; i < count; i++)
    for (int j = 0; j <= i; j++) {
      const node_pair pair = {
          .one = i, .other = j, .weakest = {.statistic = NAN, .strength = i == j ? 0 : INFINITY}};
      record_pair(&search, &pair);
      if (i != j) search.pairs[search.n_pairs++] = pair;
    }
  pc_result result = {.separator = NEW(work, node_set, (size_t)count * count)};
  find_skeleton(work, &search, &result);
  if (result.refused_size == 0) orient(work, &search, &result);
  return result;
}
