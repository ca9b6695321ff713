#include "refit.h"

#include <string.h>

#include "citest/linear.h"
#include "estimate.h"
#include "search/driven.h"

/* EM stops where a round gains less than this in deviance. */
static const double LEAST_GAIN = 0.3;

prepared_series prepare_for_models(job *work, const search_request *request,
                                   const preparation *clock, const target_model *model) {
  series *data = series_new(work, request->raw, request->tau);
  const term_source terms = absorb_clock(work, data, clock);
  for (int j = 0; j < request->variables; j++) data->column[j].reach = model[j].depth;
  return (prepared_series){data, terms, .known = moments_new(work, data)};
}

/* A target's regression without its driver terms, which come last. The states take their place. */
static void add_equation(const problem *task, const term_source *source, const target_model *model,
                         int target, driver_fit *fit) {
  int count = model->n_terms;
  while (is_driver_term(model->terms[count - 1])) count--;
  term_cache cache = term_cache_new(task->work, source, vectors_needed(model));
  fit->shocks.windows[target] = sample_new(task->work, task->data);
  fit->equation[target] =
      regression_new(task->work, count + model->n_members + state_size(&fit->model) + 1);
  fill_equation(task, &cache, model, model->terms, count, target, fit);
}

void refit_drivers(job *work, const search_request *request, prepared_series *prepared,
                   const target_model *model, const double *courses, int count) {
  series *data = prepared->data;
  const int variables = request->variables, rows = data->raw.rows;
  const shock_table shocks = {data, series_vectors(work, data, variables),
                              .windows = NEW(work, sample, variables)};
  double *course[MAX_DRIVERS];
  for (int a = 0; a < count; a++) course[a] = (double *)courses + (size_t)a * rows;
  driver_fit *fit = driver_fit_new(work, shocks, &(driver_start){1, count, course, 0, NULL},
                                   &(covariance_room){0});
  const problem task = problem_for_models(work, request, data, model);
  for (int j = 0; j < variables; j++) add_equation(&task, &prepared->terms, &model[j], j, fit);
  fit_drivers(work, fit, LEAST_GAIN, (driver_race){0});
  for (int j = 0; j < variables; j++) leave_one_out(&fit->model, &fit->shocks, &fit->states, j);
  show_drivers(work, prepared, fit);
}

typedef struct {
  const search_request *request;
  const target_model *model;
  job *work;
  linear_model *linear; /* per worker, as are the caches */
  term_cache *cache;
  control (*controls)[MAX_TERMS];
} calibrating;

static void calibrate_task(void *context, int target, int worker) {
  const calibrating *self = context;
  const target_model *model = &self->model[target];
  linear_model *linear = &self->linear[worker];
  list_controls(&self->cache[worker], model->terms, model->n_terms, target, self->controls[worker]);
  const condition given = condition_of(model, target, self->controls[worker], model->n_terms);
  linear_set_condition(linear, &given);
  for (int c = 0; c < candidate_count(self->request) && !job_stopped(self->work); c++) {
    if (same_node(linear->task->nodes[c], given.target)) continue;
    const double inflation = linear_test(linear, c).inflation;
    if (inflation > 0)
      self->request->std_error[result_index(self->request, target, c)] = sqrt(inflation);
  }
}

void calibrate_errors(job *work, const search_request *request, const prepared_series *prepared,
                      const target_model *model) {
  const problem task = problem_for_models(work, request, prepared->data, model);
  calibrating self = {request,
                      model,
                      work,
                      NEW(work, linear_model, work->threads),
                      NEW(work, term_cache, work->threads),
                      job_allocate(work, work->threads, sizeof *self.controls)};
  const int vectors = most_vectors(model, request->variables);
  for (int i = 0; i < work->threads; i++) {
    self.linear[i] = linear_model_new(&task, prepared->known);
    self.cache[i] = term_cache_new(work, &prepared->terms, vectors);
  }
  job_run(work, "Standard errors", request->variables,
          30.0 * request->variables * task.n_nodes * prepared->data->length, calibrate_task, &self);
}
