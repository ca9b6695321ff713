/* d-separation in a known graph: strength 1 for connected nodes, 0 for separated ones. */
#include <string.h>

#include "ci_test.h"

enum { FROM_CHILD = 1, FROM_PARENT = 2, CONDITIONED = 4 };

typedef struct {
  node at;
  int arrival;
} visit;

enum { NO_EDGE = -1 };

/* The edges that share one end, as a linked list per variable. */
typedef struct {
  int *first; /* per variable */
  int *next;  /* per edge */
} edge_lists;

typedef struct {
  const problem *task;
  const oracle_graph *graph;
  edge_lists into, out_of;
  const condition *given;
  unsigned char *mark;
  visit *pending;
  int n_pending;
  bool marks_current;
} oracle_worker;

static double strength_at(double p_value) {
  (void)p_value;
  return 0.5;
}

static double p_value(double strength) { return 1 - strength; }

static size_t node_count(const oracle_graph *graph) {
  return (size_t)graph->variables * (graph->depth + 1);
}

static edge_lists list_edges(job *work, const oracle_graph *graph, const int *end) {
  const edge_lists lists = {.first = NEW(work, int, graph->variables),
                            .next = NEW(work, int, graph->n_edges)};
  for (int j = 0; j < graph->variables; j++) lists.first[j] = NO_EDGE;
  for (int e = 0; e < graph->n_edges; e++) {
    lists.next[e] = lists.first[end[e]];
    lists.first[end[e]] = e;
  }
  return lists;
}

static void *new_worker(const problem *task, const void *prepared) {
  (void)prepared;
  const oracle_graph *graph = task->setting->graph;
  oracle_worker *self = NEW(task->work, oracle_worker, 1);
  *self = (oracle_worker){.task = task,
                          .graph = graph,
                          .into = list_edges(task->work, graph, graph->to),
                          .out_of = list_edges(task->work, graph, graph->from),
                          .mark = NEW(task->work, unsigned char, node_count(graph)),
                          .pending = NEW(task->work, visit, 2 * node_count(graph))};
  return self;
}

static void set_condition(void *worker, const condition *given) {
  oracle_worker *self = worker;
  self->given = given;
  self->marks_current = false;
}

static unsigned char *mark_of(const oracle_worker *self, node at) {
  return &self->mark[at.lag * self->graph->variables + at.column];
}

static void arrive(oracle_worker *self, node at, int arrival) {
  if (at.lag < 0 || at.lag > self->graph->depth || (*mark_of(self, at) & arrival)) return;
  *mark_of(self, at) |= arrival;
  self->pending[self->n_pending++] = (visit){.at = at, .arrival = arrival};
}

/* Shachter's Bayes ball from the target. One run serves the members too: until the ball first
 * reaches a node, it cannot matter whether that node is conditioned on. */
static void mark_connected(oracle_worker *self) {
  const oracle_graph *graph = self->graph;
  memset(self->mark, 0, node_count(graph));
  for (int i = 0; i < self->given->n_members; i++)
    *mark_of(self, self->task->nodes[self->given->members[i]]) = CONDITIONED;
  arrive(self, self->given->target, FROM_CHILD);
  while (self->n_pending > 0) {
    const visit now = self->pending[--self->n_pending];
    const bool blocked = *mark_of(self, now.at) & CONDITIONED;
    if (blocked == (now.arrival == FROM_PARENT))
      for (int e = self->into.first[now.at.column]; e != NO_EDGE; e = self->into.next[e])
        arrive(self, (node){.column = graph->from[e], .lag = now.at.lag + graph->lag[e]},
               FROM_CHILD);
    if (!blocked)
      for (int e = self->out_of.first[now.at.column]; e != NO_EDGE; e = self->out_of.next[e])
        arrive(self, (node){.column = graph->to[e], .lag = now.at.lag - graph->lag[e]},
               FROM_PARENT);
  }
  self->marks_current = true;
}

static bool is_parent(const oracle_worker *self, node source) {
  const node target = self->given->target;
  for (int e = self->into.first[target.column]; e != NO_EDGE; e = self->into.next[e])
    if (same_node(source,
                  (node){.column = self->graph->from[e], .lag = target.lag + self->graph->lag[e]}))
      return true;
  return false;
}

static bool is_connected(oracle_worker *self, node at) {
  if (!self->marks_current) {
    /* The exhaustive search tests a parent under every subset, and needs no run for that. */
    if (is_parent(self, at)) return true;
    mark_connected(self);
  }
  return *mark_of(self, at) & (FROM_CHILD | FROM_PARENT);
}

static evidence test(void *worker, int candidate) {
  oracle_worker *self = worker;
  const double connected = is_connected(self, self->task->nodes[candidate]);
  return (evidence){.statistic = connected, .strength = connected};
}

const ci_test oracle_test = {.name = "oracle",
                             .cost = 1000,
                             .is_costly = true,
                             .strength_at = strength_at,
                             .p_value = p_value,
                             .new_worker = new_worker,
                             .set_condition = set_condition,
                             .test = test};
