#include "shrink.h"

#include <math.h>

enum { MAX_ROUNDS = 30 };
/* Of EM for the prior, per round. Most come first, so that the equations have a steady prior to
 * settle on. */
enum { FIRST_LEARNING_STEPS = 30, LEARNING_STEPS = 4 };
/* An equation has settled once no weight moves by this many standard errors. */
static const double SETTLED = 0.05;
/* The standard deviation, in a weight's unit, of a weak one's first factor. */
static const double WEAK_START = 0.1;

/* Under a link, a weight's unit is that of the link. */
static double unit_of(const estimating *self, int target, int source) {
  const double own =
      self->out.families[target].link == IDENTITY ? self->equation[target].innovation : 1;
  /* A source without noise, such as a clock, has no shocks to measure it by. */
  return own / fmax(self->equation[source].innovation, 1 / sqrt(self->request->raw->rows));
}

/* Cross candidates have one group per lag, and own lags share the last. */
static int group_of(const estimating *self, int target, int candidate) {
  const int variables = self->request->variables;
  return candidate % variables == target ? self->request->n_lags : candidate / variables;
}

void start_priors(const estimating *self, int target) {
  const equation_plan *plan = &self->equation[target];
  for (posterior *fit = plan->fit; fit < plan->fit + equation_count(&self->out.families[target]);
       fit++)
    for (int i = 0; i < plan->count; i++) {
      const planned_term *next = &plan->terms[i];
      weight_prior *prior = &fit->prior[i];
      *prior = (weight_prior){.kind = next->prior, .group = next->candidate};
      if (next->prior == CURVE_PRIOR) prior->precision = 1 / (WEAK_START * fit->noise);
      if (next->prior != MIXED_PRIOR) continue;
      prior->group = group_of(self, target, next->candidate);
      const double odds = next->term.what.kind == WEAK
                              ? lag_odds(self, next->candidate / self->request->variables)
                              : 1;
      prior->unit = unit_of(self, target, next->term.what.index) * sqrt(odds);
      /* A source that acts at one lag may well act at a deeper one. */
      const int source = next->term.what.index;
      const bool is_cause = source != target && holds_source(&self->owner->model[target], source);
      prior->least_variance = LEAST_VARIANCE * (is_cause ? 1 : odds);
      prior->precision =
          pow((next->term.what.kind == WEAK ? WEAK_START : 1 / WEAK_START) * prior->unit, -2);
    }
}

/* Counts each candidate in its bin, and once the bins are settled, gives it its posterior. */
static void visit_apart(const estimating *self, mixture_bins *bins, bool is_settled) {
  const search_request *request = self->request;
  const series_column *column = self->owner->prepared->data->column;
  double *unit = NEW(self->work, double, request->variables);
  for (int target = 0; self->out.is_apart && target < request->variables; target++) {
    /* They were estimated on a line, whatever the link. */
    const bool is_straight = self->out.families[target].link == IDENTITY;
    for (int source = 0; source < request->variables; source++)
      unit[source] = column[source].scale / column[target].scale / unit_of(self, target, source);
    size_t cell = result_index(request, target, 0);
    for (int layer = 0; layer < request->n_lags; layer++) {
      const double root = sqrt(lag_odds(self, layer));
      for (int source = 0; source < request->variables; source++, cell++) {
        if (!(self->out.is_apart[cell] &= is_straight)) continue;
        const double error = request->std_error[cell] * unit[source] / root;
        const int bin = mixture_bin(bins,
                                    (normal){.mean = request->estimate[cell] * unit[source] / root,
                                             .variance = error * error},
                                    source == target ? request->n_lags : layer);
        if (!is_settled) continue;
        request->estimate[cell] *= bins->typical[bin].mean;
        request->std_error[cell] *= root * sqrt(bins->typical[bin].variance);
      }
    }
  }
}

typedef struct {
  const estimating *owner;
  const mixture *prior;
  bool is_first;
} shrinking;

static bool has_settled(const equation_plan *plan, int equations) {
  for (int level = 0; level < equations; level++)
    if (plan->fit[level].change > SETTLED) return false;
  return true;
}

static void round_task(void *context, int target, int worker) {
  const shrinking *self = context;
  const estimating *owner = self->owner;
  const equation_plan *plan = &owner->equation[target];
  for (posterior *fit = plan->fit; fit < plan->fit + equation_count(&owner->out.families[target]);
       fit++) {
    if (!self->is_first) match_priors(fit, self->prior);
    solve_posterior(fit, owner->room[worker]);
  }
}

void shrink_equations(const estimating *self) {
  job *work = self->work;
  const search_request *request = self->request;
  const int variables = request->variables;
  size_t weights = 0;
  double operations = 0;
  for (int j = 0; j < variables; j++) {
    const double count = self->equation[j].count,
                 equations = equation_count(&self->out.families[j]);
    weights += (size_t)(count * equations);
    operations += equations * count * (count * count + 200);
  }
  const mixture prior = mixture_new(work, request->n_lags + 1);
  mixture_bins bins = mixture_bins_new(
      work, prior.groups, self->out.is_apart ? (double)result_index(request, variables, 0) : 0,
      weights);
  visit_apart(self, &bins, false);
  mixture_datum *next = bins.data + bins.count;
  for (int j = 0; j < variables; j++)
    for (int level = 0; level < equation_count(&self->out.families[j]);
         level++, next += self->equation[j].count)
      self->equation[j].fit[level].data = next;

  shrinking rounds = {.owner = self, .prior = &prior, .is_first = true};
  for (int round = 0; round < MAX_ROUNDS; round++, rounds.is_first = false) {
    job_run(work, "Weights", variables, operations, round_task, &rounds);
    bool are_settled = true;
    for (int j = 0; j < variables; j++)
      are_settled &= has_settled(&self->equation[j], equation_count(&self->out.families[j]));
    if (self->plan->shrinks)
      mixture_learn(&prior, bins.data, bins.count + weights,
                    round == 0 ? FIRST_LEARNING_STEPS : LEARNING_STEPS);
    if (are_settled && (round > 0 || !self->plan->shrinks)) break;
  }
  mixture_settle_bins(&prior, &bins);
  visit_apart(self, &bins, true);
}
