#include "estimate.h"

#include <string.h>

#include "basis.h"
#include "linalg/gram.h"
#include "link.h"
#include "shrink.h"

problem problem_for_models(job *work, const search_request *request, const series *data,
                           const target_model *model) {
  problem task = {.work = work, .data = data, .max_controls = 1};
  task.nodes = list_nodes(work, request, request->lags, request->n_lags, &task.n_nodes);
  for (int j = 0; j < request->variables; j++) {
    task.max_controls = larger(task.max_controls, model[j].n_terms);
    task.max_members = larger(task.max_members, model[j].n_members);
  }
  return task;
}

int most_vectors(const target_model *model, int count) {
  int most = 0;
  for (int j = 0; j < count; j++) most = larger(most, vectors_needed(&model[j]));
  return most;
}

/* A variable that may follow curves takes its family's own link. */
static void family_task(void *context, int variable, int worker) {
  (void)worker;
  const estimating *self = context;
  const estimate_plan *plan = self->plan;
  const table *raw = self->request->raw;
  family *found = &self->out.families[variable];
  const int asked = plan->family ? plan->family[variable] : NORMAL;
  const bool is_symbolic = plan->is_symbolic || asked >= SCORE;
  *found = describe_values(raw->column[variable], raw->rows, is_symbolic, (double *)found->level);
  if (asked != CHOOSE_FAMILY && (asked < SCORE || found->n_levels > 1)) found->kind = asked;
  if (found->kind < SCORE) found->n_levels = 0;
  if (found->kind != NORMAL &&
      (asked != CHOOSE_FAMILY || (plan->is_curved && plan->is_curved[variable])))
    found->link = found->kind == COUNT ? LOG : LOGIT;
}

static void choose_families(estimating *self) {
  const int variables = self->request->variables;
  family *families = self->out.families = NEW(self->work, family, variables);
  double *levels = NEW(self->work, double, (size_t)variables *MAX_SYMBOLS);
  for (int j = 0; j < variables; j++) families[j].level = levels + (size_t)j * MAX_SYMBOLS;
  job_run(self->work, "Weights", variables, 4.0 * variables * self->request->raw->rows, family_task,
          self);
  bool *has_levels = NEW(self->work, bool, variables), needs_blocks = false;
  for (int j = 0; j < variables; j++) {
    has_levels[j] = families[j].n_levels > 2 && is_nominal(self->request->raw, j);
    needs_blocks |= has_levels[j] || (self->plan->is_curved && self->plan->is_curved[j]);
  }
  self->has_levels = has_levels;
  if (needs_blocks)
    self->blocks = source_blocks(self->work, &self->prepared->terms, families, has_levels);
}

static void start_equations(estimating *self) {
  job *work = self->work;
  const series *data = self->task->data;
  const int variables = self->request->variables, vectors = most_vectors(self->model, variables);
  size_t total = 0;
  int most = 1;
  for (int j = 0; j < variables; j++) {
    total += most_terms(self, j);
    most = larger(most, most_terms(self, j) + 1);
  }
  planned_term *terms = NEW(work, planned_term, total);
  for (int j = 0; j < variables; terms += most_terms(self, j++)) self->equation[j].terms = terms;
  for (int i = 0; i < work->threads; i++)
    self->workers[i] = (equation_worker){
        linear_model_new(self->task, self->prepared->known),
        term_cache_new(work, &self->prepared->terms, vectors),
        .view = NEW(work, const double *, most),
        .at = NEW(work, node, most),
        .vector = series_vectors(work, data, MAX_PRODUCTS + LINK_VECTORS),
        .means = NEW(work, double, 2 * self->prepared->terms.absorbed.most_levels),
        .unit = NEW(work, double, most),
        .centre = NEW(work, double, most),
        .widening = NEW(work, double, self->task->n_nodes)};
}

static void allocate_posteriors(const estimating *self) {
  job *work = self->work;
  int most = 1;
  for (int j = 0; j < self->request->variables; j++) {
    equation_plan *plan = &self->equation[j];
    const int size = plan->count, equations = equation_count(&self->out.families[j]),
              count = size * equations;
    most = larger(most, size);
    plan->fit = NEW(work, posterior, equations);
    for (posterior *fit = plan->fit; fit < plan->fit + equations; fit++) {
      double *room = NEW(work, double, 2 * size);
      *fit = (posterior){
          size,
          triangle_new(work, size + 1),
          .noise = plan->noise,
          .prior = NEW(work, weight_prior, size),
          .data = NEW(work, mixture_datum, self->out.families[j].link != IDENTITY ? size : 0),
          .mean = room,
          .variance = room + size};
    }
    target_estimate *out = &self->out.target[j];
    out->count = count;
    out->terms = NEW(work, equation_term, count);
    out->coefficient = NEW(work, double, (size_t)count *(count + 1));
    out->covariance = out->coefficient + count;
  }
  for (int i = 0; i < work->threads; i++) self->workers[i].room = posterior_room(work, most);
}

static void cross_task(void *context, int target, int worker) {
  const estimating *self = context;
  equation_worker *own = &self->workers[worker];
  posterior *fit = self->equation[target].fit;
  const sample *windows = load_columns(self, worker, target);
  self->out.target[target].windows = windows->count;
  fit->windows = windows->count * self->task->data->df_share;
  start_priors(self, target);
  if (self->out.families[target].link != IDENTITY)
    fit_link(self, worker, target, windows);
  else
    cross_columns(self->prepared->known, windows, (columns){own->view, fit->size + 1}, own->at,
                  fit->cross.entry, fit->cross.stride);
  for (int level = 0; level < equation_count(&self->out.families[target]); level++)
    enter_basis(&self->equation[target], &fit[level]);
}

/* The factor that the calibration put on a candidate's error. */
static double widening(const estimating *self, int target, const planned_term *what) {
  const search_request *request = self->request;
  const term_kind kind = what->term.what.kind;
  if (self->out.families[target].link != IDENTITY) return 1;
  if (kind == WEAK) return what->widening;
  const bool is_known = request->std_error && (kind == MEASURED || kind == SHOCK) &&
                        what->candidate >= 0 && what->candidate < candidate_count(request);
  return is_known ? request->std_error[result_index(request, target, what->candidate)] : 1;
}

static double scale_of(const series *data, const equation_term *part) {
  const term_kind kind = part->what.kind;
  const bool is_scaled =
      kind == MEASURED || kind == RUNNING_MEAN || (kind >= SHOCK && kind != LEVEL);
  return (is_scaled ? data->column[part->what.index].scale : 1) *
         (kind == PRODUCT ? data->column[part->other.column].scale : 1);
}

/* The weight on an ordered category is the mean of its levels' weights, by their precisions. */
static void pool_level(double *estimate, double *std_error, double next, double error,
                       bool is_first) {
  const double share = is_first || !(*std_error > 0) ? 1
                       : error > 0                   ? 1 / (1 + pow(error / *std_error, 2))
                                                     : 0;
  *estimate = share == 1 ? next : *estimate + share * (next - *estimate);
  *std_error = share > 0 ? error * sqrt(share) : *std_error;
}

/* One equation's part of the estimate. The intercept takes up the measured columns' centres. */
static void to_own_units(const estimating *self, equation_worker *own, int target, int level) {
  const search_request *request = self->request;
  const series *data = self->task->data;
  const equation_plan *plan = &self->equation[target];
  const family *kind = &self->out.families[target];
  target_estimate *out = &self->out.target[target];
  const int count = plan->count, first = level * count;
  const size_t stride = out->count;
  double *coefficient = out->coefficient + first,
         *covariance = out->covariance + first * (stride + 1);
  posterior_covariance(&plan->fit[level], own->room, covariance, stride);
  leave_basis(plan, &plan->fit[level], covariance, stride);
  for (int a = 0; a < count; a++) {
    equation_term *part = &out->terms[first + a];
    *part = plan->terms[a].term;
    part->level = level;
    if (part->what.kind == RUNNING_MEAN) part->what.at = data->column[target].centre;
    own->unit[a] = (kind->link == IDENTITY ? data->column[target].scale : 1) / scale_of(data, part);
    own->centre[a] = part->what.kind == MEASURED ? data->column[part->what.index].centre : 0;
    coefficient[a] = plan->fit[level].mean[a] * own->unit[a];
    own->unit[a] *= widening(self, target, &plan->terms[a]);
  }
  for (int a = 0; request->estimate && a < count; a++) {
    const planned_term *next = &plan->terms[a];
    if (next->candidate < 0 || next->candidate >= candidate_count(request) ||
        next->term.what.kind == BEND)
      continue;
    const size_t cell = result_index(request, target, next->candidate);
    /* The square of an extreme unit would overflow. */
    const double error = own->unit[a] * sqrt(covariance[a * (stride + 1)]);
    if (next->term.what.kind == LEVEL ||
        (is_nominal(request->raw, target) && equation_count(kind) > 1))
      request->estimate[cell] = request->std_error[cell] = NAN;
    else
      pool_level(&request->estimate[cell], &request->std_error[cell], coefficient[a], error,
                 level == equation_count(kind) - 1);
  }

  coefficient[0] += (kind->link == IDENTITY ? data->column[target].centre : 0) -
                    dot_product(coefficient, own->centre, count);
  for (int a = 0; a < count; a++) {
    double *row = covariance + a * stride;
    for (int b = 0; b < count; b++) row[b] *= own->unit[a] * own->unit[b];
    row[0] -= dot_product(row, own->centre, count);
  }
  for (int a = 1; a < count; a++) {
    covariance[a] = covariance[a * stride];
    covariance[0] -= own->centre[a] * covariance[a];
  }
}

typedef struct {
  const estimating *owner;
  double **residual;
} finishing;

/* The shocks' variance is that of any row, whatever its spread, but without the glitches. */
static double shock_variance(const series *data, const double *residual, double df) {
  double squares = kernels.dot(residual, residual, data->length);
  for (int i = 0; i < data->rows.n_glitches; i++) {
    const int t = data->rows.glitch[i];
    squares -= fmax(1 - data->rows.weight[t], 0) * residual[t] * residual[t];
  }
  return fmax(squares, 0) / fmax(df, 1);
}

/* A large shock raises the spread around it, and so counts less. If shocks are skewed, the weighted
 * fit then misses their mean, which the intercept must hold. */
static double missed_mean(const sample *windows, const double *residual) {
  const row_weights *rows = &windows->data->rows;
  if (!rows->follows_spread || windows->data->raw.chance) return 0;
  double sum = kernels.dot(residual, windows->mask, windows->data->length), count = windows->count;
  for (int i = 0; i < rows->n_glitches; i++) {
    sum -= residual[rows->glitch[i]];
    count -= windows->mask[rows->glitch[i]];
  }
  return sum / fmax(count, 1);
}

static void finish_task(void *context, int target, int worker) {
  const estimating *self = ((const finishing *)context)->owner;
  double *residual = ((const finishing *)context)->residual[target];
  const series *data = self->task->data;
  equation_worker *own = &self->workers[worker];
  family *kind = &self->out.families[target];
  posterior *fit = self->equation[target].fit;
  target_estimate *out = &self->out.target[target];
  const sample *windows = load_columns(self, worker, target);
  for (int level = equation_count(kind) - 1; level >= 0; level--) {
    solve_posterior(&fit[level], own->room);
    to_own_units(self, own, target, level);
  }
  for (int a = 0; a <= fit->size; a++) own->unit[a] = a < fit->size ? -fit->mean[a] : 1;
  if (kind->link == IDENTITY)
    kernels.combine((columns){own->view, fit->size + 1}, own->unit, windows->mask, data->length,
                    residual);
  else
    link_residual(self, worker, target, windows, residual);
  const double missed = kind->link == IDENTITY ? missed_mean(windows, residual) : 0;
  out->coefficient[0] += missed * data->column[target].scale;
  for (int t = 0; missed != 0 && t < data->raw.rows; t++) residual[t] -= missed * windows->mask[t];
  out->df = fit->df;
  out->unexplained = shock_variance(data, residual, out->df);
  standardise_rows(data, residual);
  if (kind->kind != COUNT || kind->link != IDENTITY) return;
  const double mean = data->column[target].centre, variance = pow(data->column[target].scale, 2);
  kind->excess = fmax(out->unexplained * variance - mean, 0) /
                 (mean * mean + fmax(1 - out->unexplained, 0) * variance);
}

static double *correlation_of(job *work, const series *data, double *const *residual) {
  const size_t variables = data->raw.variables;
  const columns all = {(const double *const *)residual, data->raw.variables};
  double *out = NEW(work, double, variables *variables), *unit = NEW(work, double, variables);
  gram_run(work, "Shocks",
           (product){all, all, .end = data->length, .lower_only = true, .out = out,
                     .stride = variables});
  for (size_t j = 0; j < variables; j++)
    unit[j] = out[j * (variables + 1)] > 0 ? 1 / sqrt(out[j * (variables + 1)]) : 0;
  for (size_t i = 0; i < variables; i++)
    for (size_t j = 0; j < variables; j++)
      out[i * variables + j] = i == j ? 1 : out[i * variables + j] * unit[i] * unit[j];
  return out;
}

model_estimate estimate_models(job *work, const search_request *request,
                               const prepared_series *prepared, const target_model *model,
                               const estimate_plan *plan) {
  const series *data = prepared->data;
  const int variables = request->variables;
  const problem task = problem_for_models(work, request, data, model);
  estimating self = {work,
                     request,
                     prepared,
                     plan,
                     &task,
                     model,
                     .equation = NEW(work, equation_plan, variables),
                     .workers = NEW(work, equation_worker, work->threads),
                     .out.target = NEW(work, target_estimate, variables)};
  if (plan->shrinks) self.out.is_apart = NEW(work, bool, result_index(request, variables, 0));
  choose_families(&self);
  start_equations(&self);
  const double operations =
      variables * (100.0 * task.n_nodes + (self.blocks ? 1000.0 : 10.0) * data->length);
  job_run(work, "Weights", variables, operations, plan_equation, &self);
  allocate_posteriors(&self);
  job_run(work, "Weights", variables, operations, cross_task, &self);
  shrink_equations(&self);
  finishing last = {&self, series_vectors(work, data, variables)};
  job_run(work, "Weights", variables, operations, finish_task, &last);
  if (request->estimate) self.out.correlation = correlation_of(work, data, last.residual);
  return self.out;
}
