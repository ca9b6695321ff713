#include "conditions.h"

static edge_list edge_list_new(job *work, size_t room) {
  return (edge_list){.count = 0,
                     .from = NEW(work, int, room),
                     .to = NEW(work, int, room),
                     .lag = NEW(work, int, room)};
}

static void list_once(edge_list *list, node from, int to) {
  for (int e = list->count - 1; e >= 0 && list->to[e] == to; e--)
    if (list->from[e] == from.column && list->lag[e] == from.lag) return;
  list->from[list->count] = from.column;
  list->to[list->count] = to;
  list->lag[list->count++] = from.lag;
}

static void list_candidates(const test_search *by_test, const candidate_list *held, int target,
                            edge_list *list) {
  for (int i = 0; i < held->count; i++)
    list_once(list, by_test->task.nodes[held->candidate[i]], target);
}

/* `rival` may be NULL. */
static void list_members(const model_search *linear, int target, edge_list *list, int *rival) {
  const target_model *model = &linear->model[target];
  const int first_lag = linear->source[target].first_lag;
  for (int i = first_lag > 0 ? -1 : 0; i < model->n_members; i++) {
    const shape what = i < 0 ? (shape){.kind = AS_LINE, .source = target} : model->member[i].what;
    const int lag = i < 0 ? first_lag : lag_of(linear, what), before = list->count;
    list_once(list, (node){.column = what.source, .lag = lag}, target);
    if (what.kind == AS_PRODUCT) list_once(list, (node){.column = what.which, .lag = lag}, target);
    for (int e = before; rival && e < list->count; e++)
      rival[e] = i < 0 ? -1 : model->member[i].rival;
  }
}

condition_lists list_conditions(job *work, const model_search *linear, const test_search *by_test) {
  const int variables = (linear ? linear->request : by_test->request)->variables;
  size_t room = 0;
  for (int j = 0; j < variables; j++)
    room += (linear ? 1 + 2 * linear->model[j].n_members + linear->model[j].linked.count : 0) +
            (by_test ? by_test->members[j].count + by_test->blanket[j].count : 0);
  condition_lists out = {.members = edge_list_new(work, room),
                         .rival = NEW(work, int, room),
                         .linked = edge_list_new(work, room)};
  for (size_t e = 0; e < room; e++) out.rival[e] = -1;
  for (int j = 0; j < variables; j++) {
    if (linear)
      list_members(linear, j, &out.members, out.rival);
    else
      list_candidates(by_test, &by_test->members[j], j, &out.members);
    if (!linear || (by_test && by_test->blanket[j].count > 0)) {
      list_candidates(by_test, &by_test->blanket[j], j, &out.linked);
      continue;
    }
    list_members(linear, j, &out.linked, NULL);
    for (int k = 0; k < linear->model[j].linked.count; k++)
      list_once(&out.linked, (node){.column = linear->model[j].linked.variable[k], .lag = 0}, j);
  }
  return out;
}
