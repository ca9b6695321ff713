#include "estimate.h"

#include <string.h>

#include "citest/linear.h"
#include "linalg/gram.h"

typedef struct {
  linear_model linear;
  term_cache cache;
  control controls[MAX_TERMS];
  double *inverse, *unit, *centre, *error;
} estimate_worker;

typedef struct {
  const search_request *request;
  const problem *task;
  const target_model *model;
  estimate_worker *workers;
  double **residual;
  target_estimate *out;
} estimating;

/* Until now a candidate's `std_error` holds the factor that its calibration found. */
static double widening(const estimating *self, int target, int node_at) {
  const search_request *request = self->request;
  const bool is_known = request->std_error && node_at >= 0 && node_at < candidate_count(request);
  return is_known ? request->std_error[result_index(request, target, node_at)] : 1;
}

/* Least squares, or for a panel two-stage least squares. Returns the factor of the estimate. */
static triangle solve(const estimating *self, estimate_worker *own, int target) {
  linear_model *linear = &own->linear;
  const series *data = self->task->data;
  target_estimate *out = &self->out[target];
  out->windows = linear->windows.count;
  if (!data->is_panel) {
    memcpy(out->coefficient, linear->products.coefficient, out->count * sizeof(double));
    memcpy(self->residual[target], linear_residual(linear), data->length * sizeof(double));
    out->df = linear->products.df;
    return linear->products.onto.factor;
  }
  panel_fit *panel = &linear->calibration.panel;
  fit_panel(panel, &linear->windows, (columns){linear->view, out->count}, linear->at,
            series_view(data, (node){target, 0}));
  memcpy(out->coefficient, triangle_row(panel->factor, out->count), out->count * sizeof(double));
  cholesky_coefficients(panel->factor, out->count, out->coefficient);
  panel_residual(panel, out->count, self->residual[target]);
  out->df = panel->windows - cholesky_rank(panel->factor, out->count);
  return panel->factor;
}

static void fill_covariance(const estimating *self, estimate_worker *own, int target,
                            triangle factor) {
  target_estimate *out = &self->out[target];
  const int count = out->count, *tracked = own->linear.products.tracked;
  const double *residual = self->residual[target];
  const double variance = kernels.dot(residual, residual, self->task->data->length) / out->df;
  out->unexplained = variance;
  for (int a = 0; a < count; a++) {
    double *column = own->inverse + (size_t)a * count;
    cholesky_inverse_column(factor, count, a, column);
    for (int b = 0; b <= a; b++)
      out->covariance[a * count + b] = out->covariance[b * count + a] =
          (out->df >= 1 ? variance : NAN) * widening(self, target, tracked[a]) *
          widening(self, target, tracked[b]) *
          dot_product(column + a, own->inverse + (size_t)b * count + a, count - a);
  }
}

/* The intercept takes up every column's centre. */
static void to_own_units(const series *data, estimate_worker *own, int target,
                         target_estimate *out) {
  const int count = out->count;
  for (int a = 0; a < count; a++) {
    term *what = &out->terms[a];
    const bool is_scaled =
        what->kind == MEASURED || what->kind == RUNNING_MEAN || what->kind == SHOCK;
    own->unit[a] = data->column[target].scale / (is_scaled ? data->column[what->index].scale : 1);
    own->centre[a] = what->kind == MEASURED ? data->column[what->index].centre : 0;
    if (what->kind == RUNNING_MEAN) what->at = data->column[target].centre;
    out->coefficient[a] *= own->unit[a];
    /* The square of an extreme unit would overflow. */
    own->error[a] = own->unit[a] * sqrt(out->covariance[(size_t)a * count + a]);
  }
  out->coefficient[0] +=
      data->column[target].centre - dot_product(out->coefficient, own->centre, count);
  for (int a = 0; a < count; a++) {
    double *row = out->covariance + (size_t)a * count;
    for (int b = 0; b < count; b++) row[b] *= own->unit[a] * own->unit[b];
    row[0] -= dot_product(row, own->centre, count);
  }
  for (int a = 1; a < count; a++) {
    out->covariance[a] = out->covariance[(size_t)a * count];
    out->covariance[0] -= own->centre[a] * out->covariance[a];
  }
}

static void estimate_candidates(const estimating *self, estimate_worker *own, int target) {
  const search_request *request = self->request;
  const series *data = self->task->data;
  const target_estimate *out = &self->out[target];
  partial *products = &own->linear.products;
  for (int c = 0; c < candidate_count(request); c++) {
    const size_t cell = result_index(request, target, c);
    const int at = products->position[c] - 1;
    if (at >= 0) {
      request->estimate[cell] = out->coefficient[at];
      request->std_error[cell] = own->error[at];
      continue;
    }
    const node source = self->task->nodes[c];
    const residual_products of = partial_products(products, c);
    const bool is_known = of.source > 0 && of.df >= 2 && !same_node(source, (node){target, 0});
    const double unit =
        is_known ? data->column[target].scale / data->column[source.column].scale : NAN;
    const double slope = of.cross / of.source;
    request->estimate[cell] = unit * slope;
    request->std_error[cell] *=
        unit * sqrt(fmax(of.target - slope * of.cross, 0) / (of.df - 1) / of.source);
  }
}

static void estimate_task(void *context, int target, int worker) {
  const estimating *self = context;
  estimate_worker *own = &self->workers[worker];
  const target_model *model = &self->model[target];
  target_estimate *out = &self->out[target];
  list_controls(&own->cache, model->terms, model->n_terms, target, own->controls);
  const condition given = condition_of(model, target, own->controls, model->n_terms);
  linear_set_condition(&own->linear, &given);

  memcpy(out->terms, model->terms, model->n_terms * sizeof(term));
  bool has_source = false;
  for (int i = 0; i < model->n_members; i++) {
    const node at = self->task->nodes[model->members[i]];
    out->terms[model->n_terms + i] = (term){
        is_shock(&model->shocks, model->members[i]) ? SHOCK : MEASURED, at.column, .lag = at.lag};
    has_source |= at.column != target;
  }
  out->is_determined = has_source && linear_is_exact(&own->linear);
  fill_covariance(self, own, target, solve(self, own, target));
  to_own_units(self->task->data, own, target, out);
  if (self->request->estimate) estimate_candidates(self, own, target);
}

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

void estimate_models(job *work, const search_request *request, const prepared_series *prepared,
                     const target_model *model, double **residual, target_estimate *out,
                     double *shocks) {
  const series *data = prepared->data;
  const int variables = request->variables;
  const problem task = problem_for_models(work, request, data, model);
  const int vectors = most_vectors(model, variables);
  const size_t most = task.max_controls + task.max_members;
  estimating self = {request,  &task, model, NEW(work, estimate_worker, work->threads),
                     residual, out};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (estimate_worker){
        linear_model_new(&task, prepared->known), term_cache_new(work, &prepared->terms, vectors),
        .inverse = NEW(work, double, most *most), .unit = NEW(work, double, most),
        .centre = NEW(work, double, most),        .error = NEW(work, double, most)};
  job_run(work, "Weights", variables, variables * (100.0 * task.n_nodes + 10.0 * data->length),
          estimate_task, &self);
  if (!shocks) return;
  const columns all = {(const double *const *)residual, variables};
  gram_run(work, "Shocks",
           (product){all, all, .end = data->length, .lower_only = true, .out = shocks,
                     .stride = variables});
  double *unit = NEW(work, double, variables);
  for (size_t j = 0; j < (size_t)variables; j++)
    unit[j] = shocks[j * variables + j] > 0 ? 1 / sqrt(shocks[j * variables + j]) : 0;
  for (size_t i = 0; i < (size_t)variables; i++)
    for (size_t j = 0; j < (size_t)variables; j++)
      shocks[i * variables + j] = i == j ? 1 : shocks[i * variables + j] * unit[i] * unit[j];
}
