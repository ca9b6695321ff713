/* A stepwise fit, in the order of its stages. */
#ifndef CITS_FIT_H
#define CITS_FIT_H

#include "estimate.h"
#include "search/conditions.h"
#include "search/directions.h"
#include "search/hidden.h"
#include "search/selection.h"
#include "sensor_noise.h"

enum { MAX_LONG_DELAYS = 8 };

typedef struct {
  int count;
  const int *member;
} fixed_sum;

typedef struct {
  preparation clock;
  int drivers; /* or CHOOSE_DRIVERS */
  int reach;   /* the longest delay that is looked for beyond the lags, or 0 */
  bool learns_order;
  int n_sums;
  const fixed_sum *sums; /* of variables that an identity ties together */
  const int *is_noisy;   /* NULL, or per variable whether a resample's fit had sensor noise */
  selection_rule selection;
  estimate_plan estimates;
} fit_plan;

/* A fit ends early where it has found long delays, or learned an order. It must then be asked
 * again, with those given. */
typedef struct {
  int n_delays, delay[MAX_LONG_DELAYS];
  const int *learned_place;
  const model_search *search;
  const driver_fit *drivers;
  bool is_counted;
  condition_lists conditions;
  model_estimate estimates;
  noisy_groups sensors;
} fit_result;

fit_result fit_stepwise(job *work, const search_request *request, const fit_plan *plan);

/* Models of an intercept and the covariates, for weights without a search. */
model_search *plain_models(job *work, const search_request *request);

/* Makes each a member, unless one has its source at its lag. They must be candidates. */
void hold_edges(const model_search *self, edge_list edges);

/* Chooses the edges by the request's tests, and estimates the models with them. */
model_estimate estimate_selected(const model_search *self, const selection_rule *rule,
                                 const estimate_plan *plan);

#endif
