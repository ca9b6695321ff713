#include "driven.h"

/* EM stops where a round gains less than this, or than this much per shock. */
static const double LEAST_GAIN = 0.3, LEAST_GAIN_PER_SHOCK = 1e-5;

void guess_driver(chooser *self, double *const *values, int drivers) {
  const series *data = self->linear->task.data;
  self->factor = leading_factor(self->linear->work, &self->finder, values, drivers);
  if (!self->guess) self->guess = series_vector(self->linear->work, data);
  kernels.combine((columns){(const double *const *)values, data->raw.variables},
                  self->factor.weight, NULL, data->length, self->guess);
}

static void allocate_equations(chooser *self) {
  const search *linear = self->linear;
  job *work = linear->work;
  const int variables = linear->request->variables;
  self->caches = NEW(work, term_cache, variables);
  self->windows = NEW(work, sample, variables);
  self->before = models_new(linear, variables);
  for (int j = 0; j < variables; j++) {
    self->caches[j] =
        term_cache_new(work, &linear->prepared->terms, 1 + vectors_needed(&linear->model[j]));
    self->windows[j] = sample_new(work, linear->task.data);
  }
  for (int i = 0; i < 2; i++) self->shocks[i] = series_vectors(work, linear->task.data, variables);
}

void fill_equation(const problem *task, term_cache *cache, const target_model *model,
                   const term *terms, int count, int target, driver_fit *fit) {
  control controls[MAX_TERMS];
  list_controls(cache, terms, count, target, controls);
  const condition given = condition_of(model, target, controls, count);

  condition_windows(&given, task, &fit->shocks.windows[target]);
  regression *equation = &fit->equation[target];
  for (int i = 0; i < count; i++) regression_add(equation, controls[i].view);
  for (int i = 0; i < model->n_members; i++)
    regression_add(equation, candidate_view(task, &model->shocks, model->members[i]));
  fit->target[target] = series_view(task->data, given.target);
}

typedef struct {
  const chooser *owner;
  driver_fit *fit;
} equation_work;

int terms_beside_states(const target_model *model, const driver_fit *fit, term *out) {
  int count = 0;
  for (const term *next = model->terms; next < model->terms + model->n_terms; next++)
    if (!fit || !is_driver_term(*next) || next->lag > fit->model.lags) out[count++] = *next;
  return count;
}

static void equation_task(void *context, int target, int worker) {
  (void)worker;
  const equation_work *self = context;
  const search *linear = self->owner->linear;
  const target_model *model = &linear->model[target];
  term terms[MAX_TERMS];
  const int count = terms_beside_states(model, self->fit, terms);
  fill_equation(&linear->task, &self->owner->caches[target], model, terms, count, target,
                self->fit);
}

static void driven_task(void *context, int target, int worker) {
  (void)worker;
  const driver_fit *fit = context;
  leave_one_out(&fit->model, &fit->shocks, &fit->states, target);
}

void show_drivers(job *work, prepared_series *prepared, const driver_fit *fit) {
  series *data = prepared->data;
  const int first = series_driver(data, 0, 1).column;
  series_hold_drivers(work, data, count_of(fit));
  for (int a = 0; a < count_of(fit); a++) {
    double *values = data->column[first + a].values;
    for (int t = 0; t < data->raw.rows; t++)
      values[t] = starts_recording(&data->raw, t) ? 0 : fit->states.filtered[a][t - 1];
  }
  if (fit) moments_refresh(work, prepared->known, first);
  prepared->drivers = fit;
  prepared->terms.driven = fit ? fit->shocks.shock : NULL;
  prepared->terms.revision++;
}

void publish_drivers(const chooser *self, const driver_fit *fit) {
  show_drivers(self->linear->work, self->linear->prepared, fit);
  self->terms->drivers = count_of(fit);
}

/* A search compares models on the windows that reach a variable's whole memory, and the drivers are
 * fitted on more. This is what those others add to the deviance, beyond their share. */
static double early_excess(const driver_fit *fit, int variable, int depth) {
  const int m = state_size(&fit->model);
  const table *raw = &fit->shocks.data->raw;
  const double *loading = fit->model.loading + (size_t)variable * m;
  double variance = fit->model.noise[variable], excess = 0;
  for (int s = 0; s < m; s++)
    variance -= loading[s] * dot_product(fit->states.per_shock + s * m, loading, m);
  for (int t = 0; t < raw->rows && variance > 0; t++) {
    if (raw->age[t] >= depth || fit->shocks.windows[variable].mask[t] == 0) continue;
    double left = fit->shocks.shock[variable][t];
    for (int s = 0; s < m; s++) left -= loading[s] * fit->states.smoothed[s][t];
    excess += fit->shocks.windows[variable].weight[t] * left * left / variance - 1;
  }
  return excess;
}

static double score_drivers(const chooser *self, const driver_fit *fit) {
  const search *linear = self->linear;
  const int variables = linear->request->variables, k = fit->model.drivers,
            m = state_size(&fit->model);
  const double price = parameter_price(linear->task.data->raw.rows);
  double prices = (k * k + m - 2 * k) * price, deviance = 0, wanted = 0, counted = 0;
  for (int j = 0; j < variables; j++) {
    deviance += reference_windows(linear, j) * log(fit->model.noise[j]);
    prices += linear->model[j].prices;
    wanted += reference_windows(linear, j);
    counted += self->windows[j].count;
  }
  /* A loading that is not worth its price counts as zero. */
  for (int i = 0; i < m * variables; i++) prices += fmin(fit->evidence[i], price);
  return deviance + drivers_excess(fit) * wanted / fmax(counted, 1) + prices;
}

static double gap_to_best(const void *context, const driver_fit *fit) {
  const chooser *self = context;
  return score_drivers(self, fit) - self->to_beat;
}

double refit_and_score(const chooser *self, driver_fit *fit) {
  const search *linear = self->linear;
  const int variables = linear->request->variables;
  for (int j = 0; j < variables; j++)
    fit->equation[j] =
        regression_new(linear->work, linear->model[j].n_terms + linear->model[j].n_members +
                                         state_size(&fit->model) + 1);
  for_targets(linear, "Hidden drivers", 0.1, equation_task, &(equation_work){self, fit});
  const double shocks = (double)linear->task.data->raw.rows * variables;
  fit_drivers(linear->work, fit, fmax(LEAST_GAIN, LEAST_GAIN_PER_SHOCK * shocks),
              (driver_race){gap_to_best, self});
  double score = score_drivers(self, fit);
  for (int j = 0; j < variables; j++) {
    const int depth = linear->prepared->own_past[j].order;
    if (depth > linear->model[j].depth) score -= early_excess(fit, j, depth);
  }
  complete_row_deviances(fit);
  for_targets(linear, "Hidden drivers", 0.1, driven_task, fit);
  publish_drivers(self, fit);
  return score;
}

driver_fit *start_drivers(chooser *self, driver_start start, int space) {
  if (!self->caches) allocate_equations(self);
  const shock_table shocks = {self->linear->task.data, self->shocks[space],
                              .windows = self->windows};
  return driver_fit_new(self->linear->work, shocks, &start, &self->room);
}

driver_start one_more(const chooser *self, const driver_fit *fewer) {
  if (!fewer) return (driver_start){.lags = 1, .guess = self->guess};
  const int known = fewer->model.drivers;
  return (driver_start){smaller(fewer->model.lags, MAX_STATE / (known + 1) - 1), known,
                        fewer->states.smoothed, 0, self->guess};
}

driver_fit *attach_drivers(search *linear, nuisance_search *terms, int drivers) {
  chooser self = {linear, terms, .finder = factor_finder_new(linear->work, linear->task.data),
                  .to_beat = INFINITY};
  const series *data = linear->task.data;
  driver_fit *fit = NULL;
  double **values = NEW(linear->work, double *, data->raw.variables);
  for (int j = 0; j < data->raw.variables; j++) values[j] = data->column[j].values;
  for (int k = 0; k < drivers; k++) {
    guess_driver(&self, values, k);
    fit = start_drivers(&self, one_more(&self, fit), 0);
    refit_and_score(&self, fit);
  }
  for (int j = 0; j < data->raw.variables; j++) add_driver_terms(&linear->model[j], j, drivers);
  return fit;
}
