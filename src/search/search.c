#include "search.h"

node *list_nodes(job *work, const search_request *request, int deepest, bool concurrent,
                 int *count) {
  const int variables = request->variables, lags = request->tau + 1;
  node *nodes = NEW(work, node, variables * (deepest + 1) + request->covariates * lags);
  int at = 0;
  for (int lag = 1; lag <= deepest + concurrent; lag++)
    for (int j = 0; j < variables; j++) nodes[at++] = (node){j, lag % (deepest + 1)};
  for (int i = 0; i < request->covariates * lags; i++)
    nodes[at++] = covariate_node(variables, request->tau, i);
  *count = at;
  return nodes;
}

double passing_bound(const search_request *request, bool adjusted) {
  const int candidates = candidate_count(request);
  double bound = request->test->p_value(significant_strength(request));
  while (adjusted) {
    double family = 0, passing = 0;
    for (int target = 0; target < request->n_targets; target++)
      for (int lag = 0, c = 0; lag < request->tau; lag++)
        for (int source = 0; source < request->variables; source++, c++) {
          const double p = request->p_value[result_index(request, target, c)];
          if (isnan(p) || source == request->targets[target] ||
              rule_for(request, target, c) == FORBIDDEN)
            continue;
          family++;
          passing += p <= bound;
        }
    const double next = request->alpha * passing / fmax(family, 1);
    if (next >= bound) break;
    bound = next;
  }
  return fmax(bound, request->alpha / ((double)candidates * larger(request->n_targets, 1)));
}
