#include "request.h"

node *list_nodes(job *work, const search_request *request, const int *lags, int n_lags,
                 int *count) {
  node *nodes = NEW(work, node, request->variables * n_lags + covariate_count(request));
  int at = 0;
  for (int layer = 0; layer < n_lags; layer++)
    for (int j = 0; j < request->variables; j++)
      nodes[at++] = (node){.column = j, .lag = lags[layer]};
  for (int j = 0; j < request->covariates; j++)
    for (int lag = 0; lag <= covariate_lags(request); lag++)
      nodes[at++] = (node){.column = request->variables + j, .lag = lag};
  *count = at;
  return nodes;
}

bool is_fixed(const search_request *request, int target, int candidate) {
  const edge_list *required = &request->required;
  for (int e = 0; rule_for(request, target, candidate) == REQUIRED && e < required->count; e++)
    if (required->to[e] == target && required->lag[e] != ANY_LAG &&
        candidate_at(request, (node){.column = required->from[e], .lag = required->lag[e]}) ==
            candidate)
      return true;
  return false;
}

/* A required edge outweighs any number of other rules. */
static int wait_for(const search_request *request, int from, int to) {
  if (from == to || !is_ruled(request, from, to) || is_ruled(request, to, from)) return 0;
  return rule_for(request, to, from) == REQUIRED ? request->variables : 1;
}

int *places_by_rules(job *work, const search_request *request, const int *before) {
  const int variables = request->variables;
  int *place = NEW(work, int, variables), *waits = NEW(work, int, variables);
  const bool has_rules = request->rules && has_same_step(request);
  for (int j = 0; j < variables; j++) {
    place[j] = has_rules ? -1 : before[j];
    for (int i = 0; has_rules && i < variables; i++) waits[j] += wait_for(request, i, j);
  }
  for (int placed = 0; has_rules && placed < variables; placed++) {
    int next = -1;
    for (int j = 0; j < variables; j++)
      if (place[j] < 0 && (next < 0 || waits[j] < waits[next] ||
                           (waits[j] == waits[next] && before[j] < before[next])))
        next = j;
    place[next] = placed;
    for (int j = 0; j < variables; j++) waits[j] -= wait_for(request, next, j);
  }
  return place;
}
