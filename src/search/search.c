#include "search.h"

#include <math.h>
#include <string.h>

#include "design/family.h"
#include "equation.h"

enum { MAX_PARENTS = 250, WINDOWS_PER_MEMBER = 3, MOST_LINES = 1024, FEWEST_SOURCES = 8 };
/* Where lags fade, a window needs one for every so many, and the rest repeat a run's first row. */
enum { LAGS_PER_DEPTH = 4 };

int neighbour_bit(const neighbour_list *list, int variable) {
  for (int i = 0; i < list->count; i++)
    if (list->variable[i] == variable) return i;
  return -1;
}

void add_neighbour(neighbour_list *list, int variable) {
  if (list->count < MAX_NEIGHBOURS && neighbour_bit(list, variable) < 0)
    list->variable[list->count++] = variable;
}

/* A model's edges come on top of what its search had room for. */
static int member_room(const model_search *self) {
  return self->most_members + smaller(candidate_count(self->request), 2 * MOST_LINES);
}

target_model *models_new(const model_search *self) {
  job *work = self->work;
  const size_t variables = self->request->variables;
  const int vectors = 3 + self->request->has_curves;
  target_model *models = NEW(work, target_model, variables);
  member *members = NEW(work, member, variables * member_room(self));
  int *sources = NEW(work, int, variables * self->most_sources);
  double **vector = timeline_vectors(work, &self->prepared->line, (int)variables * vectors),
         **fitted = vectors_new(work, 0, self->background->count, (int)variables);
  for (size_t j = 0; j < variables; j++, vector += vectors) {
    target_model *model = &models[j];
    model->member = members + j * member_room(self);
    model->listed.source = sources + j * self->most_sources;
    model->fitted = fitted[j];
    model->weight = vector[0];
    model->residual = vector[1];
    model->precision = vector[2];
    model->size = self->request->has_curves ? vector[3] : NULL;
  }
  return models;
}

void copy_models(const model_search *self, target_model *to, const target_model *from) {
  const size_t bytes = self->prepared->line.length * sizeof(double);
  for (int j = 0; j < self->request->variables; j++, to++, from++) {
    const target_model room = *to;
    *to = *from;
    to->member = memcpy(room.member, from->member, from->n_members * sizeof(member));
    to->listed.source =
        memcpy(room.listed.source, from->listed.source, from->listed.n_sources * sizeof(int));
    to->fitted = memcpy(room.fitted, from->fitted, self->background->count * sizeof(double));
    to->weight = memcpy(room.weight, from->weight, bytes);
    to->residual = memcpy(room.residual, from->residual, bytes);
    to->precision = memcpy(room.precision, from->precision, bytes);
    if (room.size) to->size = memcpy(room.size, from->size, bytes);
  }
}

void hold_member(const model_search *self, target_model *model, shape what) {
  for (int i = 0; i < model->n_members; i++)
    if (same_shape(model->member[i].what, what)) return;
  if (model->n_members < member_room(self))
    model->member[model->n_members++] = (member){.what = what, .rival = -1};
}

void drop_member(target_model *model, int position) {
  memmove(model->member + position, model->member + position + 1,
          (--model->n_members - position) * sizeof(member));
}

bool holds_source(const target_model *model, int source) {
  for (int i = 0; i < model->n_members; i++)
    if (model->member[i].what.source == source) return true;
  return false;
}

static double *list_windows(const model_search *self) {
  const table *raw = &self->prepared->data->raw;
  double *window = timeline_vector(self->work, &self->prepared->line);
  for (int t = 0; t < raw->rows; t++)
    if (raw->age[t] >= self->depth)
      window[self->prepared->line.place[t]] = raw->chance ? raw->chance[t] : 1;
  return window;
}

model_search *search_new(job *work, const search_request *request, const prepared_series *prepared,
                         bool has_own_lag) {
  const int variables = request->variables, lags = short_lags(request);
  model_search *self = NEW(work, model_search, 1);
  *self = (model_search){
      .work = work,
      .request = request,
      .prepared = prepared,
      .source = list_sources(work, prepared, larger(lags, 2), request->has_curves),
      .prior = shape_prior_new(work, request, NULL),
      .place = request->rank ? places_by_rules(work, request, request->rank) : NULL,
      .depth = request->lags_fade ? (lags + LAGS_PER_DEPTH - 1) / LAGS_PER_DEPTH : request->tau,
      .has_own_lag = has_own_lag,
      .most_members =
          request->required.count + smaller(MAX_PARENTS, request->raw->rows / WINDOWS_PER_MEMBER),
      .most_sources =
          smaller(variables,
                  request->required.count +
                      smaller(MAX_PARENTS, larger(MOST_LINES / request->n_lags, FEWEST_SOURCES))),
      .shock = timeline_vectors(work, &prepared->line, variables),
      .responses = timeline_vectors(work, &prepared->line, 2 * variables),
      .shock_variance = NEW(work, double, variables),
      .widening = NEW(work, double, (size_t)variables *variables),
      .discount = NEW(work, double, (size_t)variables *variables),
      .best_kind = NEW(work, unsigned char, result_index(request, variables, 0))};
  self->background = plan_background(work, prepared, self->source,
                                     (covariate_reach){.free_lags = covariate_lags(request),
                                                       .lags = lags,
                                                       .has_curves = request->has_curves});
  self->window = list_windows(self);
  self->model = models_new(self);
  self->workers = equation_workers(self, self->most_sources * request->n_lags);
  const edge_list *required = &request->required;
  for (int e = 0; e < required->count; e++) {
    const int candidate =
        candidate_at(request, (node){.column = required->from[e], .lag = required->lag[e]});
    if (candidate >= 0)
      hold_member(
          self, &self->model[required->to[e]],
          (shape){.kind = AS_LINE, .source = required->from[e], .layer = candidate / variables});
  }
  return self;
}

typedef struct {
  const int *target;
  task_function run;
  void *context;
} target_work;

static void target_task(void *context, int task, int worker) {
  const target_work *self = context;
  self->run(self->context, self->target[task], worker);
}

void for_targets(const model_search *self, const char *stage, const bool *is_due, double cost,
                 task_function run, void *context) {
  int *target = NEW(self->work, int, self->request->variables), count = 0;
  for (int j = 0; j < self->request->variables; j++)
    if (!is_due || is_due[j]) target[count++] = j;
  job_run(self->work, stage, count, cost * count * (self->prepared->line.length + 200), target_task,
          &(target_work){.target = target, .run = run, .context = context});
}

bool has_sizes(const model_search *self, int variable) {
  const table *raw = &self->prepared->data->raw;
  return !self->model[variable].is_exact && !self->source[variable].is_category &&
         !is_mostly_constant(raw->column[variable], raw->rows) &&
         !has_few_values(raw->column[variable], raw->rows, 2);
}

bool may_read_shock(const model_search *self, int target, int source, int layer) {
  if (source == target || self->model[target].shuns_shocks || self->shock_variance[source] == 0 ||
      !is_on_offer(&self->prior, AS_SHOCK, layer) || self->source[source].is_category ||
      (self->has_link && self->has_link[source]))
    return false;
  for (int i = 0; self->request->rules && i < self->request->variables; i++)
    if (acts_within_step(self->request, self->place, i, source)) return false;
  return true;
}

static void shock_task(void *context, int target, int worker) {
  (void)worker;
  const model_search *self = context;
  const target_model *model = &self->model[target];
  const int length = self->prepared->line.length;
  double *shock = memcpy(self->shock[target], model->residual, length * sizeof(double));
  for (int k = 0; self->drivers && k < self->background->count; k++) {
    const recipe *how = &self->background->recipe[k];
    if (how->part != DRIVER_PART || model->fitted[k] == 0) continue;
    const double *values = driver_view(self->drivers, how->what, target);
    for (int at = 0; at < length; at++)
      shock[at] += model->weight[at] > 0 ? model->fitted[k] * values[at] : 0;
  }
  self->shock_variance[target] =
      model->is_exact ? 0 : kernels.dot(shock, shock, length) / fmax(model->rows, 1);
}

void publish_shocks(const model_search *self) {
  for_targets(self, "Shocks", NULL, 2, shock_task, (void *)self);
}
