#include "readings.h"

#include <string.h>

#include "linalg/mixture.h"

/* Of EM, for the prior of the correlations. */
enum { LEARNING_STEPS = 50 };

static void mark_ancestors(const dynamic_system *system, int variable, bool *is_marked) {
  if (is_marked[variable]) return;
  is_marked[variable] = true;
  const equation *own = &system->equations[system->first[variable]];
  for (const system_term *next = own->terms; next < own->terms + own->joint; next++)
    if (next->from.lag == 0 && next->from.column < node_of_role(system, SMOOTHED, 0))
      mark_ancestors(system, next->from.column % system->variables, is_marked);
}

static normal correlation_at(const stored_model *model, size_t one, size_t other, double windows) {
  const size_t variables = model->variables;
  const double value = model->shocks[one * variables + other] /
                       sqrt(model->shocks[one * (variables + 1)]) /
                       sqrt(model->shocks[other * (variables + 1)]);
  return isfinite(value) ? (normal){.mean = value,
                                    .variance = fmax(1 - value * value, COLLINEAR_SHARE) / windows}
                         : (normal){.mean = 0, .variance = 1 / windows};
}

shared_shocks read_shared_shocks(job *work, const dynamic_system *system, const int *is_free,
                                 double windows) {
  const stored_model *model = system->model;
  const size_t variables = model->variables;
  if (!is_free) return (shared_shocks){.slope = NULL, .variance = NULL};
  const shared_shocks found = {.slope = NEW(work, double, variables *variables),
                               .variance = NEW(work, double, variables *variables)};
  const mixture prior = mixture_new(work, 1);
  mixture_bins bins = mixture_bins_new(work, 1, (double)variables * (double)variables, 0);
  for (size_t i = 0; i < variables; i++)
    for (size_t j = 0; j < i; j++)
      if (is_free[i * variables + j] || is_free[j * variables + i])
        mixture_bin(&bins, correlation_at(model, i, j, windows), 0);
  mixture_learn(&prior, bins.data, bins.count, LEARNING_STEPS);

  bool *is_ancestor = NEW(work, bool, variables);
  for (size_t from = 0; from < variables && !job_stopped(work); from++) {
    mark_ancestors(system, (int)from, memset(is_ancestor, 0, variables * sizeof(bool)));
    for (size_t to = 0; to < variables; to++) {
      const double unit =
          sqrt(model->shocks[to * (variables + 1)] / model->shocks[from * (variables + 1)]);
      if (is_ancestor[to] || !is_free[to * variables + from] || !isfinite(unit)) continue;
      const normal estimate = correlation_at(model, from, to, windows);
      const mixture_datum datum = mixture_observe(estimate, 0, 1);
      const normal shrunk = mixture_posterior(&prior, &datum, estimate);
      found.slope[from * variables + to] = unit * shrunk.mean;
      found.variance[from * variables + to] = unit * unit * shrunk.variance;
    }
  }
  return found;
}
