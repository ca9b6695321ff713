#include "request.h"

node *list_nodes(job *work, const search_request *request, const int *lags, int n_lags,
                 int *count) {
  const int variables = request->variables, outside = covariate_count(request);
  node *nodes = NEW(work, node, variables * (n_lags + 1) + outside);
  int at = 0;
  for (int layer = 0; layer < n_lags; layer++)
    for (int j = 0; j < variables; j++) nodes[at++] = (node){j, lags[layer]};
  for (int j = 0; j < request->covariates; j++)
    for (int layer = has_same_step(request) - 1; layer < request->n_lags; layer++)
      nodes[at++] =
          (node){variables + j, layer < has_same_step(request) ? 0 : request->lags[layer]};
  *count = at;
  for (int j = 0; j < variables; j++) nodes[at++] = (node){j, 0};
  return nodes;
}
