#include "unfold.h"

#include <math.h>
#include <string.h>

#include "robust.h"

/* A coefficient's row holds its estimate, and then what each independent error adds to it. */
struct unfolder {
  double **column_row, **term_row, **error;
  int width;
  equation_term *terms;
  int count;
  const double **views;
  double *weights;
  double *estimate, **direction, **column_error;
};

static int loaded_columns(const estimating *self, int target, bool counts_terms) {
  const background_plan *plan = self->owner->background;
  const block_state *state = &self->owner->model[target].blocks;
  int count = 0, own_lags = 0;
  for (int k = 0; k < plan->count; k++) {
    const recipe *how = &plan->recipe[k];
    if (how->prior.block != FLAT_BLOCK && !state->is_loaded[k]) continue;
    count += !counts_terms || how->has_term;
    *(how->part == COVARIATE_PART ? &count : &own_lags) += counts_terms * how->n_lags;
  }
  return count + smaller(own_lags, MOST_OWN_LAGS);
}

int most_columns(const estimating *self, int target) {
  return loaded_columns(self, target, false) + self->equation[target].count;
}

int most_stored_terms(const estimating *self, int target) {
  const equation_plan *plan = &self->equation[target];
  int count = loaded_columns(self, target, true);
  for (int i = 0; i < plan->count; i++)
    count += plan->terms[i].fading ? self->owner->prior.short_lags : 1;
  return count;
}

unfolder *unfolder_new(const estimating *self, int terms, int planned) {
  job *work = self->work;
  int most = 0;
  for (int j = 0; j < self->request->variables; j++) most = larger(most, most_columns(self, j));
  unfolder *room = NEW(work, unfolder, 1);
  *room = (unfolder){.column_row = vectors_new(work, 0, padded(most) + VECTOR_PADDING, planned + 1),
                     .term_row = vectors_new(work, 0, padded(most) + VECTOR_PADDING, terms),
                     .error = NEW(work, double *, terms),
                     .views = NEW(work, const double *, planned),
                     .weights = NEW(work, double, planned),
                     .estimate = NEW(work, double, terms),
                     .direction = vectors_new(work, 0, padded(most), 2),
                     .column_error = NEW(work, double *, planned)};
  for (int i = 0; i < terms; i++) room->error[i] = room->term_row[i] + VECTOR_PADDING;
  for (int i = 0; i < planned; i++) room->column_error[i] = room->column_row[i] + VECTOR_PADDING;
  return room;
}

static bool is_line(term what) { return what.kind == MEASURED || what.kind == WEAK; }

static int place_of(const unfolder *self, const equation_term *what) {
  int at = 0;
  for (; at < self->count; at++) {
    const term held = self->terms[at].what;
    if (is_line(held)
            ? is_line(what->what) && held.index == what->what.index && held.lag == what->what.lag
            : same_term(held, what->what) && same_node(self->terms[at].other, what->other))
      break;
  }
  return at;
}

/* A line is measured if any column reads it so. */
static void add_to_term(unfolder *self, equation_term what, const double *row, double weight) {
  const int at = place_of(self, &what);
  if (at == self->count) {
    self->terms[self->count++] = what;
    memset(self->term_row[at], 0, self->width * sizeof(double));
  }
  if (what.what.kind == MEASURED) self->terms[at].what.kind = MEASURED;
  add_scaled(row, weight, self->width, self->term_row[at]);
}

/* One factor serves all of a source's lags, so the errors that cancel between them still do. */
static void fill_planned_rows(const estimating *self, const unfolder *room, int target,
                              const posterior *fit, triangle covariance) {
  const double *widening = self->owner->widening + (size_t)target * self->request->variables;
  cholesky_of_covariance(covariance.entry, covariance.stride, fit->size, covariance);
  for (int i = 0; i < fit->size; i++) {
    const double factor = self->plan->keeps_all
                              ? 1
                              : fmax(widening[self->equation[target].terms[i].term.what.index], 1);
    double *row = memset(room->column_row[i], 0, room->width * sizeof(double));
    row[0] = fit->mean[i];
    for (int j = 0; j <= i; j++) row[VECTOR_PADDING + j] = factor * triangle_row(covariance, i)[j];
  }
}

/* A background coefficient errs with those of the planned columns that it is given, and by itself.
 */
static const double *background_row(const unfolder *room, const equation_worker *own,
                                    const posterior *fit, int active) {
  const mixed *model = &own->fit;
  double *row = room->column_row[fit->size];
  for (int i = 0; i < fit->size; i++) {
    room->views[i] = room->column_row[i];
    room->weights[i] = mixed_slopes(model, i + 1)[active];
  }
  kernels.combine((columns){.column = room->views, .count = fit->size}, room->weights, NULL,
                  room->width, row);
  row[0] = own->fitted[model->active[active]];
  for (int k = active; k < model->n_active; k++)
    row[VECTOR_PADDING + fit->size + k] = sqrt(fit->noise) * mixed_inverse_factor(model, k)[active];
  return row;
}

static void add_background(unfolder *room, const equation_worker *own, const posterior *fit) {
  const double *nothing = memset(room->column_row[fit->size], 0, room->width * sizeof(double));
  add_to_term(room, (equation_term){.what.kind = INTERCEPT}, nothing, 0);
  /* A covariate that the trials' baselines have taken is weighed later, and needs its place. */
  const search_request *request = own->owner->request;
  for (int j = request->variables; j < request->variables + request->covariates; j++)
    add_to_term(room, (equation_term){.what = {.kind = MEASURED, .index = j}}, nothing, 0);
  for (int active = 0; active < own->fit.n_active; active++) {
    const int k = own->origin[own->fit.active[active]];
    const recipe *how = &own->owner->background->recipe[k];
    if (!how->has_term && how->n_lags == 0) continue;
    const double *row = background_row(room, own, fit, active);
    equation_term lagged = {.what = {.kind = WEAK, .index = own->target}};
    if (how->part == COVARIATE_PART) lagged = how->lagged;

    if (how->has_term) add_to_term(room, (equation_term){.what = own->background.what[k]}, row, 1);
    for (int i = 0; i < how->n_lags; i++) {
      lagged.what.lag = how->lag[i];
      add_to_term(room, lagged, row, how->weight[i]);
    }
  }
}

static void add_planned(const estimating *self, unfolder *room, const equation_plan *plan) {
  for (int i = 0; i < plan->count; i++) {
    const planned_term *next = &plan->terms[i];
    if (next->is_scaled) continue;
    add_to_term(room, next->term, room->column_row[i], 1);
    if (!next->fading) continue;
    const double *weight;
    const term first = next->term.what;
    const shape sum = {.kind = AS_FADING,
                       .source = first.index,
                       .layer = next->candidate / self->request->variables,
                       .which = next->fading - 1};
    for (int k = 1, count = lag_weights(&self->owner->prior, sum, &weight); k < count; k++)
      add_to_term(
          room, (equation_term){.what = {.kind = WEAK, .index = first.index, .lag = first.lag + k}},
          room->column_row[i], weight[k]);
  }
}

/* The terms read whole sources, so the sources' calendars move into the equation's own. */
static void fill_calendar(const estimating *self, const unfolder *room, const equation_worker *own,
                          double unit) {
  const prepared_series *prepared = self->owner->prepared;
  double *effects = self->out.target[own->target].calendar;
  if (!effects) return;
  tabulate_calendar(prepared->clock, &own->fit, own->origin, own->fitted, own->level_effect,
                    effects);
  for (int i = 0; i < room->count; i++) {
    const term what = room->terms[i].what;
    if (is_line(what) && what.index < self->request->variables && what.index != own->target &&
        prepared->table[what.index])
      add_lagged_calendar(prepared->clock, prepared->table[what.index], what.lag,
                          -room->term_row[i][0], effects);
  }
  for (int i = 0; i < prepared->clock->table_size; i++) effects[i] *= unit;
}

static void widen_sources(const estimating *self, const unfolder *room, equation_worker *own,
                          const posterior *fit, const double *residual) {
  const search_request *request = self->request;
  const error_table found = {.count = room->count,
                             .errors = room->width - VECTOR_PADDING,
                             .terms = room->terms,
                             .estimate = room->estimate,
                             .of_term = room->error,
                             .of_planned = room->column_error,
                             .direction = {room->direction[0], room->direction[1]}};
  for (int i = 0; i < room->count; i++) room->estimate[i] = room->term_row[i][0];
  for (int j = 0; j < request->variables + request->covariates; j++)
    if (j != own->target || self->plan->keeps_all) widen_errors(own, fit, residual, j, &found);
}

static double scale_of(const series *data, const equation_term *part) {
  const term_kind kind = part->what.kind;
  const bool is_scaled = kind == MEASURED || kind == RUNNING_MEAN ||
                         (kind >= SHOCK && kind <= PRODUCT && kind != LEVEL);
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

static void report_weight(const estimating *self, int target, int level, term what, double estimate,
                          double error) {
  const search_request *request = self->request;
  const bool is_weight = is_line(what) || what.kind == SHOCK || what.kind == LEVEL;
  const int candidate = is_weight && what.index < request->variables
                            ? candidate_at(request, (node){.column = what.index, .lag = what.lag})
                            : -1;
  if (!request->estimate || candidate < 0) return;
  const size_t cell = result_index(request, target, candidate);
  if (self->out.is_apart) self->out.is_apart[cell] = false;
  if (what.kind == LEVEL || self->owner->source[target].is_category)
    request->estimate[cell] = request->std_error[cell] = NAN;
  else
    pool_level(&request->estimate[cell], &request->std_error[cell], estimate, error, level == 0);
}

void unfold_equation(const estimating *self, unfolder *room, equation_worker *own, int level,
                     triangle covariance, const double *residual) {
  const series *data = self->owner->prepared->data;
  const int target = own->target;
  const equation_plan *plan = &self->equation[target];
  const posterior *fit = &plan->fit[level];
  target_estimate *out = &self->out.target[target];
  const int errors = padded(fit->size + own->fit.n_active), first = out->count;
  const double unit = plan->working ? 1 : data->column[target].scale;
  room->width = VECTOR_PADDING + errors;
  room->terms = out->terms + first;
  room->count = 0;
  fill_planned_rows(self, room, target, fit, covariance);
  add_background(room, own, fit);
  add_planned(self, room, plan);
  fill_calendar(self, room, own, unit);
  widen_sources(self, room, own, fit, residual);

  /* The intercept takes up the measured columns' centres. */
  for (int i = 1; i < room->count; i++) {
    const series_column *column = &data->column[room->terms[i].what.index];
    if (room->terms[i].what.kind == MEASURED)
      add_scaled(room->term_row[i], -column->centre / column->scale, room->width,
                 room->term_row[0]);
  }
  out->count += room->count;
  const size_t stride = (size_t)room->count * equation_count(&self->out.families[target]);
  const columns all = {.column = (const double *const *)room->error, .count = room->count};
  double *block = out->covariance + first * (stride + 1);
  kernels.cross_products(&(product){
      .a = all, .b = all, .end = errors, .lower_only = true, .out = block, .stride = stride});
  for (int a = 0; a < room->count; a++) {
    equation_term *part = &room->terms[a];
    const double own_unit = unit / scale_of(data, part), known = fit->df >= 1 ? 1 : NAN;
    part->level = level;
    if (part->what.kind == RUNNING_MEAN) part->what.at = data->column[target].centre;
    out->coefficient[first + a] = own_unit * room->term_row[a][0] +
                                  (a == 0 && !plan->working ? data->column[target].centre : 0);
    /* The square of an extreme unit would overflow. */
    report_weight(self, target, level, part->what, out->coefficient[first + a],
                  known * own_unit * sqrt(block[a * (stride + 1)]));
    for (int b = 0; b <= a; b++)
      block[a * stride + b] = block[b * stride + a] =
          known * block[a * stride + b] * own_unit * (unit / scale_of(data, &room->terms[b]));
  }
}
