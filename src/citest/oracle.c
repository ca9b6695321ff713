/* d-separation in a known graph: strength 1 for connected nodes, 0 for separated ones. */
#include <string.h>

#include "ci_test.h"

enum { FROM_CHILD = 1, FROM_PARENT = 2, CONDITIONED = 4 };

typedef struct {
  node at;
  int arrival;
} visit;

typedef struct {
  const problem *task;
  const oracle_graph *graph;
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

static void *new_worker(const problem *task, const void *prepared) {
  (void)prepared;
  const oracle_graph *graph = task->setting->graph;
  oracle_worker *self = NEW(task->work, oracle_worker, 1);
  *self = (oracle_worker){.task = task,
                          .graph = graph,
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
  self->pending[self->n_pending++] = (visit){at, arrival};
}

/* Shachter's Bayes ball from the target, given every member but `except`. */
static void mark_connected(oracle_worker *self, int except) {
  const oracle_graph *graph = self->graph;
  memset(self->mark, 0, node_count(graph));
  for (int i = 0; i < self->given->n_members; i++)
    if (self->given->members[i] != except)
      *mark_of(self, self->task->nodes[self->given->members[i]]) = CONDITIONED;
  arrive(self, self->given->target, FROM_CHILD);
  while (self->n_pending > 0) {
    const visit now = self->pending[--self->n_pending];
    const bool blocked = *mark_of(self, now.at) & CONDITIONED;
    const bool goes_up = blocked == (now.arrival == FROM_PARENT);
    for (int e = 0; e < graph->n_edges; e++) {
      if (goes_up && graph->to[e] == now.at.column)
        arrive(self, (node){graph->from[e], now.at.lag + graph->lag[e]}, FROM_CHILD);
      if (!blocked && graph->from[e] == now.at.column)
        arrive(self, (node){graph->to[e], now.at.lag - graph->lag[e]}, FROM_PARENT);
    }
  }
}

static bool is_adjacent(const oracle_graph *graph, node source, node target) {
  for (int e = 0; e < graph->n_edges; e++)
    if (graph->to[e] == target.column && graph->from[e] == source.column &&
        graph->lag[e] == source.lag - target.lag)
      return true;
  return false;
}

static evidence test(void *worker, int candidate) {
  oracle_worker *self = worker;
  const node at = self->task->nodes[candidate];
  if (is_adjacent(self->graph, at, self->given->target))
    return (evidence){.statistic = 1, .strength = 1};
  const bool is_member = member_position(self->given, candidate) >= 0;
  if (is_member || !self->marks_current) mark_connected(self, candidate);
  self->marks_current = !is_member;
  const double connected = (*mark_of(self, at) & (FROM_CHILD | FROM_PARENT)) != 0;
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
