#include "equation.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "design/trust.h"
#include "turbulence.h"

enum { MOST_TURNS = 3 };
enum { LEARNING_ROUNDS = 10 };
/* A member with many gaps takes windows from every other test, so it must pass at a far lower
 * level. */
static const double GAPPY_PRICE = 10;

static equation_worker worker_new(const model_search *owner, int lines) {
  job *work = owner->work;
  const timeline *line = &owner->prepared->line;
  const series *data = owner->prepared->data;
  const int members = owner->most_members + MAX_NEIGHBOURS + MAX_TRIALS + 2,
            width = 2 + lines + (owner->most_members + MAX_EXTRAS) +
                    MAX_EXTRAS * CURVES_PER_SOURCE + 2 * MAX_NEIGHBOURS + MAX_TRIALS,
            offers = width + lines + owner->most_sources * EARLY_LAGS * FADING_RATES,
            count = owner->background->count, levels = owner->prepared->clock->all.levels.count;
  double **vector = timeline_vectors(work, line, 3 + MAX_PRODUCTS + MAX_TRIALS);
  equation_worker own = {.owner = owner,
                         .background = background_new(work, owner->background),
                         .fit = mixed_new(work, (mixed_room){.length = line->length,
                                                             .background = count,
                                                             .offered = width,
                                                             .members = members,
                                                             .levels = levels}),
                         .origin = NEW(work, int, count),
                         .shape = NEW(work, shape, offers),
                         .blend = NEW(work, blend, offers),
                         .first_line = NEW(work, int, owner->request->variables),
                         .most_columns = width,
                         .gram = gram_new(work, width, offers, members),
                         .product = vector + 3,
                         .on_trial = vector + 3 + MAX_PRODUCTS,
                         .member_blend = NEW(work, blend, members),
                         .held = NEW(work, int, members),
                         .spare_offers = NEW(work, offer, offers),
                         .coefficient = NEW(work, double, width),
                         .fitted = NEW(work, double, count),
                         .level_room = NEW(work, double, 2 * levels),
                         .level_effect = NEW(work, double, levels),
                         .vector = {vector[0], vector[1], vector[2]},
                         .by_row = {series_vector(work, data), series_vector(work, data)},
                         .windows = sample_new(work, data),
                         .calibration = calibrator_new(work, data, false)};
  own.set = boundary_new(work, &gram_test, own.gram, offers, members);
  return own;
}

equation_worker *equation_workers(const model_search *owner, int lines) {
  equation_worker *workers = NEW(owner->work, equation_worker, owner->work->threads);
  for (int i = 0; i < owner->work->threads; i++) workers[i] = worker_new(owner, lines);
  return workers;
}

static void require_value(const equation_worker *own, int column, int lag) {
  const model_search *owner = own->owner;
  if (owner->prepared->trust[column] || lag > owner->depth)
    kernels.multiply(own->model->weight, owner->source[column].trust - lag,
                     owner->prepared->line.length, own->model->weight);
}

/* A window needs the target, its first lag, the covariates and the members. Other values are
 * filled. */
static void weigh_windows(const equation_worker *own) {
  const model_search *owner = own->owner;
  const search_request *request = owner->request;
  target_model *model = own->model;
  const int length = owner->prepared->line.length;
  double *weight = memcpy(model->weight, owner->window, length * sizeof(double)), rows = 0;
  require_value(own, own->target, 0);
  if (owner->source[own->target].is_free)
    kernels.multiply(weight, owner->source[own->target].is_free, length, weight);
  if (owner->has_own_lag) require_value(own, own->target, owner->source[own->target].first_lag);
  for (int k = 0; k < request->covariates; k++)
    for (int lag = 0; lag <= covariate_lags(request); lag++)
      require_value(own, request->variables + k, lag);
  for (const member *next = model->member; next < model->member + model->n_members; next++) {
    require_value(own, next->what.source, lag_of(owner, next->what));
    if (next->what.kind == AS_CHANGE)
      require_value(own, next->what.source, lag_of(owner, next->what) + 1);
    if (next->what.kind == AS_PRODUCT)
      require_value(own, next->what.which, lag_of(owner, next->what));
  }
  for (int at = 0; at < length; at++) {
    const bool is_window = weight[at] > LEAST_TRUST * owner->window[at] &&
                           owner->prepared->line.since[at] >= model->start;
    rows += is_window;
    weight[at] *= is_window * (model->has_spread ? model->precision[at] : 1);
  }
  discount_turbulence(model, 1, weight);
  const double total = kernels.shape(weight, length).size;
  if (total > 0) scale_values(weight, rows / total, length, weight);
  model->rows = rows * owner->prepared->data->df_share;
}

static const double *own_first_lag(const equation_worker *own) {
  const source_columns *source = &own->owner->source[own->target];
  return own->owner->has_own_lag && source->first_lag > 0 ? source->whole - source->first_lag
                                                          : NULL;
}

void restart_equation(equation_worker *own, const double *response, const double *weight,
                      double rows) {
  for (int i = 0; i < offer_count(own); i++) own->first_line[own->shape[i].source] = 0;
  own->set.n_offers = own->set.given.n_members = own->n_products = 0;
  own->own_lag = -1;
  mixed_start(&own->fit, response, own->weight = weight, rows);
}

equation_worker *start_equation(equation_worker *workers, int worker, int target, bool screens) {
  equation_worker *own = &workers[worker];
  const model_search *owner = own->owner;
  target_model *model = own->model = &owner->model[target];
  own->target = target;
  weigh_windows(own);
  fill_background(&own->background, target, &model->patterns, owner->drivers);
  if (screens && model->is_fitted && model->rows > 0)
    screen_blocks(&own->background.all,
                  &(screened_residual){.residual = model->residual,
                                       .weight = model->weight,
                                       .ones = own->background.all.column[0].values,
                                       .own_lag = own_first_lag(own),
                                       .length = own->fit.length,
                                       .rows = model->rows,
                                       .level_room = own->level_room},
                  &model->blocks);
  restart_equation(own, owner->source[target].whole, model->weight, model->rows);
  load_blocks(&own->background.all, &model->blocks, &own->fit, own->origin);
  if (own_first_lag(own)) {
    own->own_lag = offer_column(own, (shape){.kind = AS_LINE, .source = target, .layer = NO_LAYER},
                                own_first_lag(own));
    own->set.offers[own->own_lag].bar = FIXED_MEMBER;
  }
  return own;
}

static double bar_for(const equation_worker *own, shape what) {
  const model_search *owner = own->owner;
  const search_request *request = owner->request;
  if (what.layer == NO_LAYER) return NOT_OFFERED;
  if (lag_of(owner, what) == 0 &&
      (what.kind == AS_SHOCK || !owner->place ||
       !acts_within_step(request, owner->place, what.source, own->target)))
    return NOT_OFFERED;
  if (what.kind == AS_LINE &&
      is_fixed(request, own->target, what.layer * request->variables + what.source))
    return FIXED_MEMBER;
  return owner->prior.bar[what.layer][what.kind] +
         is_gappy(owner->prepared->data, what.source) * GAPPY_PRICE;
}

static int add_offer(equation_worker *own, shape what, blend columns_of) {
  const int at = own->set.n_offers++;
  own->shape[at] = what;
  own->blend[at] = columns_of;
  own->set.offers[at] = (offer){.rank = own->owner->request->rank && what.source != own->target
                                            ? own->owner->request->rank[what.source]
                                            : -1,
                                .bar = bar_for(own, what)};
  return at;
}

int offer_column(equation_worker *own, shape what, const double *values) {
  if (own->fit.n_offered == own->most_columns) return -1;
  return add_offer(own, what,
                   (blend){.first = mixed_offer(&own->fit, values), .count = 1, .weight = NULL});
}

/* A variable reads its own past whole, as the background does. */
static const double *line_view(const equation_worker *own, int source, int lag) {
  const source_columns *columns_of = &own->owner->source[source];
  return (source == own->target ? columns_of->whole : columns_of->net) - lag;
}

static void offer_lines(equation_worker *own, int source) {
  const model_search *owner = own->owner;
  const search_request *request = owner->request;
  const int first = has_same_step(request);
  if (own->first_line[source] || own->fit.n_offered + request->n_lags > own->most_columns) return;
  own->first_line[source] = own->fit.n_offered;
  for (int layer = first; layer < request->n_lags; layer++)
    offer_column(own, (shape){.kind = AS_LINE, .source = source, .layer = layer},
                 line_view(own, source, request->lags[layer]));
  for (int layer = first; source != own->target && layer < request->n_lags; layer++)
    for (int k = -1; k < FADING_RATES; k++) {
      const shape what = {.kind = k < 0 ? AS_CHANGE : AS_FADING,
                          .source = source,
                          .layer = layer,
                          .which = larger(k, 0)};
      if (!is_on_offer(&owner->prior, what.kind, layer)) continue;
      blend sum = {.first = own->first_line[source] + layer - first};
      sum.count = lag_weights(&owner->prior, what, &sum.weight);
      add_offer(own, what, sum);
    }
}

int find_offer(const equation_worker *own, shape what) {
  for (int i = 0; i < offer_count(own); i++)
    if (same_shape(own->shape[i], what)) return i;
  return -1;
}

static const double *shape_view(equation_worker *own, shape what) {
  const model_search *owner = own->owner;
  const source_columns *source = &owner->source[what.source];
  const int lag = lag_of(owner, what);
  switch (what.kind) {
  case AS_SHOCK:
    /* A variable without noise, such as a timer, goes with others by its value. */
    return (owner->shock_variance[what.source] > 0 ? owner->shock[what.source] : source->net) - lag;
  case AS_CURVE:
    return source->curve[what.which] - lag;
  case ON_SPREAD:
    return (what.which ? source->curve[0] : source->bounded) - lag;
  case AS_PRODUCT:
    if (own->n_products == MAX_PRODUCTS) return NULL;
    kernels.multiply(source->net - lag, owner->source[what.which].net - lag, own->fit.length,
                     own->product[own->n_products]);
    return own->product[own->n_products++];
  default:
    return line_view(own, what.source, lag);
  }
}

int offer_shape(equation_worker *own, shape what) {
  const bool is_lagged_line = is_linear_shape(what) && lag_of(own->owner, what) > 0;
  if (is_lagged_line) offer_lines(own, what.source);
  const int found = find_offer(own, what);
  if (found >= 0 || is_lagged_line) return found;
  const double *values = shape_view(own, what);
  return values ? offer_column(own, what, values) : -1;
}

/* A source with a member may be read better by its shock, or by another of its curves. */
static void offer_kin(equation_worker *own, shape what) {
  const model_search *owner = own->owner;
  offer_lines(own, what.source);
  if (what.kind == AS_PRODUCT) offer_lines(own, what.which);
  if (what.kind == AS_CURVE)
    for (int k = 0; k < owner->source[what.source].n_curves; k++)
      offer_shape(
          own, (shape){.kind = AS_CURVE, .source = what.source, .layer = what.layer, .which = k});
  else if (what.kind != AS_PRODUCT && may_read_shock(owner, own->target, what.source, what.layer))
    offer_shape(own, (shape){.kind = AS_SHOCK, .source = what.source, .layer = what.layer});
}

static void offer_shortlist(equation_worker *own) {
  const model_search *owner = own->owner;
  const target_model *model = own->model;
  offer_lines(own, own->target);
  for (const int *source = model->listed.source;
       source < model->listed.source + model->listed.n_sources; source++) {
    offer_lines(own, *source);
    if (acts_within_step(owner->request, owner->place, *source, own->target))
      offer_shape(own, (shape){.kind = AS_LINE, .source = *source, .layer = 0});
  }
  for (int i = 0; i < model->n_members; i++) offer_kin(own, model->member[i].what);
  for (const shape *next = model->listed.extra; next < model->listed.extra + model->listed.n_extras;
       next++) {
    /* A driver's bursts show in the products of its variables. */
    if (next->kind == ON_SPREAD || (next->kind == AS_PRODUCT && owner->drivers) ||
        (next->kind == AS_SHOCK && !may_read_shock(owner, own->target, next->source, next->layer)))
      continue;
    offer_shape(own, *next);
    offer_kin(own, *next);
  }
}

void offer_model(equation_worker *own, bool all) {
  const target_model *model = own->model;
  boundary *set = &own->set;
  for (int i = 0; i < model->n_members; i++) offer_shape(own, model->member[i].what);
  if (all) offer_shortlist(own);
  mixed_cross(&own->fit);
  set->room = own->owner->most_members + 1;
  clear_members(set);
  for (int i = 0; i < model->n_members; i++) {
    const int at = find_offer(own, model->member[i].what);
    if (at >= 0) add_member(set, at);
  }
}

double learn_beside(const equation_worker *own, block_variances *variances, const int *members,
                    int count, int rounds) {
  for (int i = 0; i < count; i++) own->member_blend[i] = own->blend[members[i]];
  return mixed_learn(&own->fit, variances, own->member_blend, count, rounds);
}

void reduce_equation(equation_worker *own, const block_variances *variances) {
  mixed_reduce(&own->fit, variances);
  gram_use(own->gram,
           (gram_matrix){.cross = own->fit.reduced,
                         .columns = own->fit.n_offered,
                         .df = own->fit.df,
                         .least = COLLINEAR_SHARE * own->fit.rows},
           own->blend, offer_count(own));
  apply_condition(&own->set);
}

/* A source acts at a lag by its value or by its shock. The two together would read its deeper past.
 */
static void grow_either_way(equation_worker *own) {
  boundary *set = &own->set;
  grow_and_shrink(set);
  for (int i = 0; i < set->given.n_members; i++) {
    const shape what = own->shape[set->members[i]];
    const int line =
        what.kind == AS_SHOCK
            ? find_offer(own, (shape){.kind = AS_LINE, .source = what.source, .layer = what.layer})
            : -1;
    if (line < 0 || !set->offers[line].is_member) continue;
    set->offers[set->members[i]].bar = NOT_OFFERED;
    remove_member(set, i);
    apply_condition(set);
    grow_and_shrink(set);
    i = -1;
  }
}

/* In a draw, the fewer members win. */
static double score_of(const equation_worker *own) {
  return own->fit.df * log(own->gram->squares) + member_prices(&own->set) +
         DECISIVE_GAIN * own->set.given.n_members;
}

/* Members can shut out a shape that would replace them all, so the search also starts afresh.
 * Returns whether the members changed. */
static bool search_offers(equation_worker *own) {
  boundary *set = &own->set;
  const double before = score_of(own);
  grow_either_way(own);
  const double score = score_of(own);
  const bool has_changed = score != before;
  const int count = set->given.n_members;
  int *held = own->held;
  memcpy(held, set->members, count * sizeof(int));
  /* The fresh search may close an offer that these hold. */
  memcpy(own->spare_offers, set->offers, set->n_offers * sizeof(offer));
  clear_members(set);
  apply_condition(set);
  grow_either_way(own);
  if (score_of(own) < score - 1e-6) return true;
  memcpy(set->offers, own->spare_offers, set->n_offers * sizeof(offer));
  clear_members(set);
  for (int i = 0; i < count; i++) add_member(set, held[i]);
  apply_condition(set);
  return has_changed;
}

void fit_background(equation_worker *own) {
  block_variances *variances = &own->model->blocks.variances;
  if (has_blocks(&own->fit))
    learn_beside(own, variances, own->set.members, own->set.given.n_members, LEARNING_ROUNDS);
  reduce_equation(own, variances);
}

void settle_equation(equation_worker *own) {
  for (int turn = 0; turn < MOST_TURNS && !job_stopped(own->set.work); turn++) {
    fit_background(own);
    if (!search_offers(own) || !has_blocks(&own->fit)) return;
  }
}

void save_equation(equation_worker *own) {
  target_model *model = own->model;
  const boundary *set = &own->set;
  const mixed *fit = &own->fit;
  apply_condition(&own->set);
  model->n_members = 0;
  for (int i = 0; i < set->given.n_members; i++) {
    const int at = set->members[i];
    if (at == own->own_lag)
      model->own_weight = own->gram->weight[i];
    else
      model->member[model->n_members++] = (member){.what = own->shape[at],
                                                   .weight = own->gram->weight[i],
                                                   .gain = gram_slope_of(own->gram, at).gain,
                                                   .rival = -1};
  }
  gram_residual(own->gram, offer_count(own), own->coefficient);
  mixed_leftover(fit, own->coefficient, model->residual, own->fitted, NULL);
  memset(model->fitted, 0, own->background.all.count * sizeof(double));
  for (int k = 0; k < fit->n_background; k++) model->fitted[own->origin[k]] = own->fitted[k];
  model->is_fitted = true;
  model->used = fit->used;

  model->is_exact = gram_is_exact(own->gram);
  model->is_full = set->given.n_members >= set->room && !model->is_exact;
  model->squares =
      fmax(kernels.weighted_dot(model->residual, model->residual, model->weight, fit->length),
           own->gram->of.least);
  model->price =
      member_prices(set) + fit->occam + fit->df * log(own->gram->squares / model->squares);
}

calibrated calibrate_columns(equation_worker *own, const double *source, const double *target,
                             double gain) {
  const timeline *line = &own->owner->prepared->line;
  own->windows.count = 0;
  for (int t = 0; t < line->rows; t++) {
    const int at = line->place[t];
    const double root = sqrt(own->weight[at]);
    own->windows.mask[t] = root > 0;
    own->windows.count += root > 0;
    own->by_row[0][t] = root * source[at];
    own->by_row[1][t] = root * target[at];
  }
  const calibrated found =
      calibrate(&own->calibration,
                &(contributions){
                    .windows = &own->windows, .source = own->by_row[0], .target = own->by_row[1]},
                sqrt(gain));
  return (calibrated){.score = fmin(found.score * found.score, gain),
                      .inflation = found.inflation,
                      .allowance = found.allowance};
}

static const double *leftover_of(equation_worker *own, int offer_at, double *out) {
  gram_residual(own->gram, offer_at, own->coefficient);
  mixed_leftover(&own->fit, own->coefficient, out, NULL, NULL);
  return out;
}

calibrated calibrate_offer(equation_worker *own, int offer_at, double gain) {
  const double *source = leftover_of(own, offer_at, own->vector[0]);
  return calibrate_columns(own, source, leftover_of(own, offer_count(own), own->vector[2]), gain);
}

void sum_members(equation_worker *own, double *out) {
  const target_model *model = own->model;
  memset(own->coefficient, 0, own->most_columns * sizeof(double));
  for (const member *next = model->member; next < model->member + model->n_members; next++) {
    const int at = offer_shape(own, next->what);
    if (at >= 0) add_blend(own->blend[at], next->weight, own->coefficient);
  }
  memset(out, 0, own->fit.length * sizeof(double));
  for (int i = 1; i < own->fit.n_offered; i++)
    if (own->coefficient[i] != 0)
      add_scaled(own->fit.values[own->fit.offered_at[i]], own->coefficient[i], own->fit.length,
                 out);
}

void sum_background(equation_worker *own, bool (*is_wanted)(const recipe *), double *out) {
  memset(out, 0, own->fit.length * sizeof(double));
  for (int k = 0; k < own->background.all.count; k++) {
    const double *values = own->background.all.column[k].values;
    if (values && own->model->fitted[k] != 0 && is_wanted(&own->owner->background->recipe[k]))
      add_scaled(values, own->model->fitted[k], own->fit.length, out);
  }
}
