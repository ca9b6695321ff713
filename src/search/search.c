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
