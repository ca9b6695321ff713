#include "estimate.h"

#include <math.h>
#include <string.h>

#include "basis.h"
#include "design/trust.h"
#include "linalg/distributions.h"
#include "linalg/gram.h"
#include "link.h"
#include "shrink.h"
#include "unfold.h"
#include "unit_root.h"

static bool is_shock_read(const model_search *owner, int variable) {
  for (const target_model *model = owner->model; model < owner->model + owner->request->variables;
       model++)
    for (int i = 0; i < model->n_members; i++)
      if (model->member[i].what.kind == AS_SHOCK && model->member[i].what.source == variable)
        return true;
  return false;
}

/* A glitch has no say in how far curves and links reach. */
static void trust_range(const double *values, const double *trust, int rows, family *found) {
  if (!trust || found->n_levels > 0) return;
  found->low = INFINITY;
  found->high = -INFINITY;
  for (int t = 0; t < rows; t++) {
    if (trust[t] < LEAST_TRUST) continue;
    found->low = fmin(found->low, values[t]);
    found->high = fmax(found->high, values[t]);
  }
}

/* A variable that follows curves takes its family's own link. One whose shock is read keeps its
 * line. */
static void family_task(void *context, int variable, int worker) {
  const estimating *self = context;
  const estimate_plan *plan = self->plan;
  const table *raw = self->request->raw;
  target_model *model = &self->owner->model[variable];
  family *found = &self->out.families[variable];
  const int asked = plan->family ? plan->family[variable] : NORMAL;
  *found = describe_values(raw->column[variable], raw->rows, plan->is_symbolic || asked >= SCORE,
                           (double *)found->level);
  trust_range(raw->column[variable], self->owner->prepared->trust[variable], raw->rows, found);
  if (asked != CHOOSE_FAMILY && (asked < SCORE || found->n_levels > 1)) found->kind = asked;
  if (found->kind < SCORE) found->n_levels = 0;
  if (found->kind == NORMAL || is_shock_read(self->owner, variable)) return;
  if (asked == CHOOSE_FAMILY && plan->keeps_all) return;
  if (asked == CHOOSE_FAMILY && !model->is_curved &&
      !(found->kind == COUNT && model->is_fitted &&
        prefers_logs(&self->owner->workers[worker], variable)))
    return;
  found->link = found->kind == COUNT ? LOG : LOGIT;
  /* The family says how the spread follows the mean. */
  model->has_spread = false;
}

static void choose_families(estimating *self) {
  const model_search *owner = self->owner;
  const int variables = self->request->variables;
  family *families = self->out.families = NEW(self->work, family, variables);
  double *levels = NEW(self->work, double, (size_t)variables *MAX_SYMBOLS);
  for (int j = 0; j < variables; j++) families[j].level = levels + (size_t)j * MAX_SYMBOLS;
  for_targets(owner, "Weights", NULL, 4, family_task, self);

  bool *is_wanted = NEW(self->work, bool, variables), has_any = false;
  for (int j = 0; j < variables; j++) {
    const target_model *model = &owner->model[j];
    has_any |= is_wanted[j] |= model->is_curved || families[j].n_levels > 2;
    for (int i = 0; model->is_curved && i < model->n_members; i++) {
      is_wanted[model->member[i].what.source] = true;
      if (model->member[i].what.kind == AS_PRODUCT) is_wanted[model->member[i].what.which] = true;
    }
  }
  if (has_any) self->blocks = source_blocks(self->work, owner->prepared, families, is_wanted);
}

static void allocate_posteriors(estimating *self, int target) {
  job *work = self->work;
  equation_plan *plan = &self->equation[target];
  const family *kind = &self->out.families[target];
  const int size = plan->count, equations = equation_count(kind);
  const int all = most_columns(self, target) + 1;
  plan->crossed = vectors_new(work, 0, all * all, equations);
  plan->fit = NEW(work, posterior, equations);
  if (kind->link != IDENTITY)
    plan->working = timeline_vectors(work, &self->owner->prepared->line, 2 * equations);
  for (posterior *fit = plan->fit; fit < plan->fit + equations; fit++) {
    double *room = NEW(work, double, 2 * size);
    *fit = (posterior){.size = size,
                       .cross = triangle_new(work, size + 1),
                       .noise = self->owner->model[target].is_fitted
                                    ? self->owner->model[target].squares /
                                          fmax(self->owner->model[target].rows, 1)
                                    : 1,
                       .prior = NEW(work, weight_prior, size),
                       .data = NEW(work, mixture_datum, plan->working ? size : 0),
                       .mean = room,
                       .variance = room + size};
  }
  const size_t count = (size_t)most_stored_terms(self, target) * equations;
  const int cells = equations == 1 ? self->owner->prepared->clock->table_size : 0;
  target_estimate *out = &self->out.target[target];
  out->terms = NEW(work, equation_term, count);
  out->coefficient = NEW(work, double, count *(count + 1));
  out->covariance = out->coefficient + count;
  out->calendar = cells > 0 ? NEW(work, double, cells) : NULL;
}

static void cross_task(void *context, int target, int worker) {
  const estimating *self = context;
  const equation_plan *plan = &self->equation[target];
  start_priors(self, target);
  for (int level = 0; level < equation_count(&self->out.families[target]); level++) {
    if (plan->working) {
      fit_link(self, worker, target, level);
    } else {
      equation_worker *own = load_columns(self, worker, target, level);
      cross_columns(self, own, level);
      reduce_columns(self, own, level);
    }
    enter_basis(plan, &plan->fit[level]);
  }
}

typedef struct {
  const estimating *owner;
  unfolder **room; /* per worker, as is `covariance` */
  triangle *covariance;
  double **residual; /* per variable */
} finishing;

/* The shocks' mean and variance are those of any row, whatever its spread. A large shock raises the
 * spread around it and so counts less, and if shocks are skewed the weighted fit misses their mean.
 */
static void summarise_shocks(const estimating *self, const equation_worker *own, double *residual) {
  const target_model *model = own->model;
  target_estimate *out = &self->out.target[own->target];
  const int length = own->fit.length;
  double *plain = own->vector[0], total = 0;
  for (int at = 0; at < length; at++) {
    total += plain[at] = model->weight[at] > 0
                             ? model->weight[at] / (model->has_spread ? model->precision[at] : 1)
                             : 0;
    out->windows += plain[at] > 0;
  }
  const double missed = model->has_spread ? kernels.dot(residual, plain, length) / total : 0;
  out->coefficient[0] += missed * self->owner->prepared->data->column[own->target].scale;
  for (int at = 0; at < length; at++)
    residual[at] =
        plain[at] > 0 ? (residual[at] - missed) * sqrt(plain[at] * out->windows / total) : 0;
  /* As in a recursive VAR, whose shocks are a factor of one covariance matrix. */
  double df = out->df;
  for (int i = 0; self->plan->keeps_all && i < model->n_members; i++)
    df += lag_of(self->owner, model->member[i].what) == 0;
  out->unexplained = kernels.dot(residual, residual, length) / fmax(df, 1);
}

/* The cosines' priors are those of a random walk and of its integral. Beyond the data the first
 * walks on, and the second has a slope that the cosines, which end level, do not show. */
static void continue_trend(const estimating *self, int target, double noise) {
  const series *data = self->owner->prepared->data;
  const double *variance = self->owner->model[target].blocks.variances.of[WANDER_BLOCK];
  const double unit = self->equation[target].working ? 1 : data->column[target].scale,
               half_turn = FULL_TURN / 2, steps = data->span + 1;
  double *error = self->out.target[target].trend_error;
  error[0] = unit * half_turn * sqrt(variance[0] * noise / (2 * steps));
  error[1] = unit * half_turn * half_turn * sqrt(variance[1] * noise / 12) / steps;
}

static void finish_task(void *context, int target, int worker) {
  const finishing *last = context;
  const estimating *self = last->owner;
  const equation_plan *plan = &self->equation[target];
  family *kind = &self->out.families[target];
  target_estimate *out = &self->out.target[target];
  double *residual = last->residual[target];
  equation_worker *own = NULL;
  for (int level = 0; level < equation_count(kind); level++) {
    posterior *fit = &plan->fit[level];
    own = load_columns(self, worker, target, level);
    mixed_restore(&own->fit, plan->crossed[level]);
    mixed_reduce(&own->fit, &own->model->blocks.variances);
    solve_posterior(fit, self->room[worker]);
    posterior_covariance(fit, self->room[worker], last->covariance[worker]);
    leave_basis(plan, fit, last->covariance[worker]);
    if (self->plan->shrinks && self->owner->prepared->allowed.memory && !plan->working &&
        !own->model->is_exact)
      allow_unit_root(plan, own, last->covariance[worker]);
    posterior_residual(own, fit, residual);
    unfold_equation(self, last->room[worker], own, level, last->covariance[worker], residual);
    for (int i = 0; i < plan->count; i++)
      if (plan->terms[i].is_scaled)
        add_scaled(own->fit.values[own->fit.offered_at[i + 1]], fit->mean[i], own->fit.length,
                   residual);
    if (plan->working) add_scaled(residual, -1, own->fit.length, plan->working[2 * level]);
    if (level == 0) out->df = fit->df - own->fit.used + own->fit.rows - own->fit.df;
  }
  if (!own) return;
  if (plan->working) link_residual(self, own, residual);
  summarise_shocks(self, own, residual);
  if (kind->link != LOGIT) continue_trend(self, target, plan->fit->noise);
  out->depth = larger(self->owner->depth, own->model->start);
  for (int i = 0; i < plan->n_members; i++) {
    out->depth = larger(out->depth, plan->terms[i].term.what.lag);
    out->is_determined |=
        plan->terms[i].term.what.index != target && out->unexplained < 1e2 * COLLINEAR_SHARE;
  }
  if (kind->kind != COUNT || kind->link != IDENTITY) return;
  const series_column *column = &self->owner->prepared->data->column[target];
  const double mean = column->centre, variance = pow(column->scale, 2);
  kind->excess = fmax(out->unexplained * variance - mean, 0) /
                 (mean * mean + fmax(1 - out->unexplained, 0) * variance);
}

static double *correlation_of(const estimating *self, double *const *residual) {
  const size_t variables = self->request->variables;
  const columns all = {.column = (const double *const *)residual,
                       .count = self->request->variables};
  double *out = NEW(self->work, double, variables *variables),
         *unit = NEW(self->work, double, variables);
  gram_run(self->work, "Shocks",
           (product){.a = all,
                     .b = all,
                     .end = self->owner->prepared->line.length,
                     .lower_only = true,
                     .out = out,
                     .stride = variables});
  for (size_t j = 0; j < variables; j++)
    unit[j] = out[j * (variables + 1)] > 0 ? 1 / sqrt(out[j * (variables + 1)]) : 0;
  for (size_t i = 0; i < variables; i++)
    for (size_t j = 0; j < variables; j++)
      out[i * variables + j] = i == j ? 1 : out[i * variables + j] * unit[i] * unit[j];
  return out;
}

model_estimate estimate_models(const model_search *owner, const estimate_plan *plan) {
  job *work = owner->work;
  const search_request *request = owner->request;
  const int variables = request->variables;
  estimating self = {.work = work,
                     .owner = owner,
                     .request = request,
                     .plan = plan,
                     .equation = NEW(work, equation_plan, variables),
                     .room = NEW(work, triangle, work->threads),
                     .out.target = NEW(work, target_estimate, variables)};
  if (plan->shrinks) self.out.is_apart = NEW(work, bool, result_index(request, variables, 0));
  choose_families(&self);
  for (int j = 0; j < variables; j++)
    self.equation[j].terms = NEW(work, planned_term, most_terms(&self, j));
  for_targets(owner, "Weights", NULL, self.blocks ? 100 : 5, plan_equation, &self);

  int planned = 1, terms = 1;
  for (int j = 0; j < variables; j++) {
    allocate_posteriors(&self, j);
    planned = larger(planned, self.equation[j].count);
    terms = larger(terms, most_stored_terms(&self, j));
  }
  self.workers =
      planned < owner->workers->most_columns ? owner->workers : equation_workers(owner, planned);
  finishing last = {.owner = &self,
                    .room = NEW(work, unfolder *, work->threads),
                    .covariance = NEW(work, triangle, work->threads),
                    .residual = owner->responses};
  for (int i = 0; i < work->threads; i++) {
    self.room[i] = posterior_room(work, planned);
    last.room[i] = unfolder_new(&self, terms, planned);
    last.covariance[i] = triangle_new(work, planned);
  }
  for_targets(owner, "Weights", NULL, 0.2 * terms * terms, cross_task, &self);
  shrink_equations(&self);
  for_targets(owner, "Weights", NULL, 0.4 * terms * terms, finish_task, &last);
  if (request->estimate) self.out.correlation = correlation_of(&self, last.residual);
  return self.out;
}
