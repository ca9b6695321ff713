#include "screen.h"

#include <math.h>
#include <string.h>

#include "design/family.h"
#include "linalg/distributions.h"
#include "linalg/gram.h"

/* Every source is shortlisted where they are few, or where that takes few operations. Otherwise the
 * best few are, however weak, and all that come near their bar. */
enum { FEW_SOURCES = 6, FEWEST_BEST = 2, NEW_LINES = 30, ALL_NEIGHBOURS = 16 };
static const double SHORTLIST_BUDGET = 2e7;
/* In deviance. */
static const double NEAR_BAR = 3;
/* Rows times shapes times targets, or about two seconds each. Beyond them the deeper lags offer no
 * curves, or no products. */
static const double CURVE_BUDGET = 1e11, PRODUCT_BUDGET = 1e9;
enum { BLOCK_CELLS = 1 << 22, MOST_PER_KIND = 8, MOST_NEW_PRODUCTS = 4 };

typedef struct {
  shape what;
  double unit; /* 1 over its column's standard deviation */
} screened_shape;

typedef struct {
  leader *source;
  bool *is_listed;
  const double **view;
  triangle cross;
} screen_worker;

typedef struct {
  const model_search *owner;
  screened_kinds kinds;
  int curved_layers, product_layers;
  /* The lines come first, by source and then by layer. */
  screened_shape *shape;
  const double **view;
  int n_lines, n_mean, count;
  bool *may_multiply; /* per variable */
  /* For a block of targets. */
  const int *target;
  double **score, **size, *cross;
  screen_worker *workers;
} screening;

static void add_view(screening *self, shape what, const double *values, double variance) {
  self->shape[self->count] =
      (screened_shape){.what = what, .unit = variance > COLLINEAR_SHARE ? 1 / sqrt(variance) : 0};
  self->view[self->count++] = values - lag_of(self->owner, what);
}

static void list_views(screening *self) {
  const model_search *owner = self->owner;
  const search_request *request = owner->request;
  const int first = has_same_step(request), end = first + self->curved_layers;
  for (int i = 0; i < request->variables; i++)
    for (int layer = 0; layer < request->n_lags; layer++)
      add_view(self, (shape){.kind = AS_LINE, .source = i, .layer = layer}, owner->source[i].net,
               owner->source[i].autocovariance[0]);
  self->n_lines = self->count;
  for (int i = 0; i < request->variables; i++) {
    for (int layer = 0; layer < request->n_lags; layer++)
      if (layer < first ? self->kinds.last
                        : self->kinds.others && is_on_offer(&owner->prior, AS_SHOCK, layer))
        add_view(self, (shape){.kind = AS_SHOCK, .source = i, .layer = layer}, owner->shock[i],
                 owner->shock_variance[i]);
    for (int k = 0; self->kinds.others && k < owner->source[i].n_curves; k++)
      for (int layer = request->rules ? 0 : first; layer < end; layer++)
        add_view(self, (shape){.kind = AS_CURVE, .source = i, .layer = layer, .which = k},
                 owner->source[i].curve[k], 1);
  }
  self->n_mean = self->count;
  for (int i = 0; self->kinds.last && request->has_curves && i < request->variables; i++)
    for (int k = 0; owner->source[i].bounded && k <= (owner->source[i].n_curves > 0); k++)
      for (int layer = first; layer < end; layer++)
        add_view(self, (shape){.kind = ON_SPREAD, .source = i, .layer = layer, .which = k},
                 k ? owner->source[i].curve[0] : owner->source[i].bounded, 1);
}

/* A response whose product with a standardised column is a normal score. */
static void response_task(void *context, int task, int worker) {
  (void)worker;
  const screening *self = context;
  const target_model *model = &self->owner->model[self->target[task]];
  const int length = self->owner->prepared->line.length;
  kernels.combine((columns){.column = (const double *[]){model->residual}, .count = 1},
                  &(double){model->is_exact ? 0 : 1 / sqrt(model->squares)}, model->weight, length,
                  self->score[task]);
  if (self->count == self->n_mean) return;
  const double squares = kernels.dot(model->size, model->size, length);
  scale_values(model->size, squares > 0 ? 1 / sqrt(squares) : 0, length, self->size[task]);
}

static double sum_gain(const model_search *owner, shape what, const double *cross) {
  const double *weight, *covariance = owner->source[what.source].autocovariance;
  const int count = lag_weights(&owner->prior, what, &weight);
  double sum = 0, variance = 0;
  for (int a = 0; a < count; a++) {
    sum += weight[a] * cross[what.layer + a];
    for (int b = 0; b <= a; b++)
      variance += (b < a ? 2 : 1) * weight[a] * weight[b] * covariance[a - b];
  }
  return variance > COLLINEAR_SHARE ? sum * sum / variance : 0;
}

/* Records a source's lines, and returns the largest gain over its bar of any sum of them. */
static double screen_lines(const screening *self, int target, int source, const double *cross) {
  const model_search *owner = self->owner;
  const search_request *request = owner->request;
  const shape_prior *prior = &owner->prior;
  const target_model *model = &owner->model[target];
  const double unit = self->shape[source * request->n_lags].unit,
               error =
                   unit_ratio(owner, target, source) * unit * sqrt(model->squares) / model->rows;
  double best = -INFINITY, pair_p = 1;
  for (int layer = 0; layer < request->n_lags; layer++) {
    const size_t cell = cell_of(owner, target, source, layer);
    const double score = unit * cross[layer];
    request->estimate[cell] = score * error;
    request->std_error[cell] = error;
    if (request->lags[layer] == 0 && !acts_within_step(request, owner->place, source, target))
      continue;
    request->statistic[cell] = unit > 0 ? score : NAN;
    request->p_value[cell] = normal_two_sided(fabs(request->statistic[cell]));
    best = fmax(best, score * score - prior->bar[layer][AS_LINE]);
    if (request->lags[layer] == 0) continue;
    pair_p = fmin(pair_p, request->p_value[cell] / prior->layer[layer]);
    for (int k = -1; k < FADING_RATES; k++) {
      const shape what = {
          .kind = k < 0 ? AS_CHANGE : AS_FADING, .source = source, .layer = layer, .which = k};
      if (is_on_offer(prior, what.kind, layer))
        best = fmax(best, sum_gain(owner, what, cross) - prior->bar[layer][what.kind]);
    }
  }
  if (source != target)
    request->pair_p[(size_t)target * request->variables + source] = unit > 0 ? pair_p : NAN;
  return best;
}

static void list_source(const model_search *owner, shortlist *listed, bool *is_listed, int source) {
  if (is_listed[source] || listed->n_sources == owner->most_sources) return;
  is_listed[listed->source[listed->n_sources++] = source] = true;
}

static void list_sources_of(const screening *self, const screen_worker *own, int target,
                            const double *cross) {
  const model_search *owner = self->owner;
  const search_request *request = owner->request;
  target_model *model = &owner->model[target];
  const int variables = request->variables, lagged = request->n_lags - has_same_step(request);
  const double operations = pow(variables * lagged, 2) * variables * owner->prepared->line.length;
  const int fewest = variables <= FEW_SOURCES || operations < SHORTLIST_BUDGET
                         ? variables
                         : FEWEST_BEST * (1 + self->kinds.last),
            most = smaller(owner->most_sources,
                           larger(fewest, model->n_members + NEW_LINES / lagged + FEWEST_BEST));
  memset(own->is_listed, 0, variables * sizeof(bool));
  memset(own->source, 0, most * sizeof(leader));
  model->listed.n_sources = 0;
  for (int i = 0; i < model->n_members; i++)
    list_source(owner, &model->listed, own->is_listed, model->member[i].what.source);
  for (int e = 0; e < request->required.count; e++)
    if (request->required.to[e] == target)
      list_source(owner, &model->listed, own->is_listed, request->required.from[e]);
  for (int i = 0; i < variables; i++) {
    const double surplus = screen_lines(self, target, i, cross + (size_t)i * request->n_lags);
    if (i != target && !own->is_listed[i])
      keep_leader(own->source, most,
                  (leader){.size = exp(fmin(surplus, 1)) + fmax(surplus, 0), .index = i});
  }
  for (int k = 0; k < most && own->source[k].size > (k < fewest ? 0 : exp(-NEAR_BAR)); k++)
    list_source(owner, &model->listed, own->is_listed, own->source[k].index);
}

static bool may_act(const model_search *owner, int target, shape what) {
  if (lag_of(owner, what) == 0)
    return acts_within_step(owner->request, owner->place, what.source, target);
  if (what.kind == AS_SHOCK) return may_read_shock(owner, target, what.source, what.layer);
  return what.kind != ON_SPREAD || what.source != target;
}

static void drop_extras(shortlist *listed, shape_kind kind) {
  int kept = 0;
  for (int i = 0; i < listed->n_extras; i++)
    if (listed->extra[i].kind != kind) listed->extra[kept++] = listed->extra[i];
  listed->n_extras = kept;
}

static void list_extras(const screening *self, int target, const double *cross, shape_kind kind) {
  const model_search *owner = self->owner;
  shortlist *listed = &owner->model[target].listed;
  leader best[MOST_PER_KIND] = {{0}};
  for (int v = self->n_lines; v < self->count; v++) {
    const shape what = self->shape[v].what;
    if (what.kind != kind) continue;
    const double surplus =
        pow(cross[v] * self->shape[v].unit, 2) + NEAR_BAR - owner->prior.bar[what.layer][kind];
    if (surplus > 0 && may_act(owner, target, what))
      keep_leader(best, MOST_PER_KIND, (leader){.size = surplus, .index = v});
  }
  drop_extras(listed, kind);
  for (int k = 0; k < MOST_PER_KIND && best[k].size > 0; k++)
    listed->extra[listed->n_extras++] = self->shape[best[k].index].what;
}

/* Neither factor of a product need show any effect alone. */
static void list_products(const screening *self, const screen_worker *own, int target,
                          const double *score) {
  const model_search *owner = self->owner;
  const search_request *request = owner->request;
  const int variables = request->variables, first = has_same_step(request);
  leader best[MOST_NEW_PRODUCTS] = {{0}};
  for (int layer = first; layer < first + self->product_layers; layer++) {
    for (int j = 0; j < variables; j++) own->view[j] = owner->source[j].net - request->lags[layer];
    fill_cross_products(&(product){.a = {.column = own->view, .count = variables},
                                   .b = {.column = own->view, .count = variables},
                                   .weight = score,
                                   .end = owner->prepared->line.length,
                                   .lower_only = true,
                                   .out = own->cross.entry,
                                   .stride = own->cross.stride});
    for (int i = 0; i < variables; i++)
      for (int k = 0; self->may_multiply[i] && k <= i; k++) {
        /* A square varies twice as much as the product of two others. */
        const double unit = self->shape[i * request->n_lags].unit *
                            self->shape[k * request->n_lags].unit,
                     surplus = pow(unit * triangle_row(own->cross, i)[k], 2) / (1 + (i == k)) +
                               NEAR_BAR - owner->prior.bar[layer][AS_PRODUCT];
        if (surplus > 0 && self->may_multiply[k] &&
            rule_for(request, target, layer * variables + i) != FORBIDDEN &&
            rule_for(request, target, layer * variables + k) != FORBIDDEN)
          keep_leader(best, MOST_NEW_PRODUCTS,
                      (leader){.size = surplus, .index = (layer * variables + i) * variables + k});
      }
  }
  shortlist *listed = &owner->model[target].listed;
  drop_extras(listed, AS_PRODUCT);
  for (const leader *next = best; next < best + MOST_NEW_PRODUCTS && next->size > 0; next++)
    listed->extra[listed->n_extras++] = (shape){.kind = AS_PRODUCT,
                                                .source = next->index / variables % variables,
                                                .layer = next->index / variables / variables,
                                                .which = next->index % variables};
}

/* A pair that is passed over for want of room is no link, since others explain it. */
static void list_neighbours(const screening *self, int target, const double *cross) {
  const model_search *owner = self->owner;
  const search_request *request = owner->request;
  const double least =
      request->variables <= ALL_NEIGHBOURS ? -1 : owner->prior.bar[0][AS_LINE] - NEAR_BAR;
  leader best[MAX_NEIGHBOURS] = {{0}};
  for (int v = self->n_lines; v < self->n_mean; v++) {
    const shape what = self->shape[v].what;
    if (what.layer > 0 || what.kind != AS_SHOCK || !is_open_pair(request, what.source, target))
      continue;
    const int line = what.source * request->n_lags;
    const double score = self->shape[v].unit > 0 ? cross[v] * self->shape[v].unit
                                                 : cross[line] * self->shape[line].unit;
    request->statistic[cell_of(owner, target, what.source, 0)] = score * score > least ? 0 : score;
    if (score * score > least)
      keep_leader(best, MAX_NEIGHBOURS, (leader){.size = 1 + score * score, .index = what.source});
  }
  neighbour_list *near = &owner->model[target].listed.near;
  for (near->count = 0; near->count < MAX_NEIGHBOURS && best[near->count].size > 0; near->count++)
    near->variable[near->count] = best[near->count].index;
}

static void shortlist_task(void *context, int task, int worker) {
  const screening *self = context;
  const int target = self->target[task];
  const double *cross = self->cross + (size_t)task * self->count;
  list_sources_of(self, &self->workers[worker], target, cross);
  if (self->kinds.others) {
    list_extras(self, target, cross, AS_SHOCK);
    list_extras(self, target, cross, AS_CURVE);
    if (self->product_layers > 0 && self->may_multiply[target])
      list_products(self, &self->workers[worker], target, self->score[task]);
  }
  if (self->kinds.last) list_extras(self, target, cross, ON_SPREAD);
  if (self->kinds.last && has_same_step(self->owner->request)) list_neighbours(self, target, cross);
}

static void screen_block(screening *self, int count) {
  job *work = self->owner->work;
  const int length = self->owner->prepared->line.length,
            variables = self->owner->request->variables;
  job_run(work, "Screening", count, 2.0 * count * length, response_task, self);
  gram_run(work, "Screening",
           (product){.a = {.column = (const double *const *)self->score, .count = count},
                     .b = {.column = self->view, .count = self->n_mean},
                     .end = length,
                     .out = self->cross,
                     .stride = self->count});
  gram_run(
      work, "Screening",
      (product){.a = {.column = (const double *const *)self->size, .count = count},
                .b = {.column = self->view + self->n_mean, .count = self->count - self->n_mean},
                .end = length,
                .out = self->cross + self->n_mean,
                .stride = self->count});
  job_run(work, "Screening", count,
          count *
              (30.0 * self->count + self->product_layers * 0.1 * variables * variables * length),
          shortlist_task, self);
}

void screen_sources(const model_search *owner, const bool *is_due, screened_kinds kinds) {
  job *work = owner->work;
  const search_request *request = owner->request;
  const timeline *line = &owner->prepared->line;
  const int variables = request->variables, lagged = request->n_lags - has_same_step(request);
  const double pairs = (double)variables * variables * line->length;
  const size_t most = (size_t)variables * request->n_lags * (2 + MAX_CURVES + SPREAD_CURVES);
  int *target = NEW(work, int, variables), count = 0;
  for (int j = 0; j < variables; j++)
    if (!is_due || is_due[j]) target[count++] = j;
  screening self = {
      .owner = owner,
      .kinds = kinds,
      .curved_layers =
          (int)fmin(lagged, CURVE_BUDGET / (CURVES_PER_SOURCE + SPREAD_CURVES) / pairs + 0.75),
      .product_layers = kinds.others && request->has_curves
                            ? (int)fmin(lagged, 2 * PRODUCT_BUDGET / pairs / (variables + 1))
                            : 0,
      .shape = NEW(work, screened_shape, most),
      .view = NEW(work, const double *, most),
      .may_multiply = NEW(work, bool, variables),
      .workers = NEW(work, screen_worker, work->threads)};
  list_views(&self);
  for (int j = 0; j < variables; j++)
    self.may_multiply[j] = owner->source[j].n_curves > 0 && !owner->source[j].is_category;
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (screen_worker){.source = NEW(work, leader, variables),
                        .is_listed = NEW(work, bool, variables),
                        .view = NEW(work, const double *, variables),
                        .cross = triangle_new(work, self.product_layers > 0 ? variables : 0)};
  const int block =
      larger(smaller(count, BLOCK_CELLS / larger(larger(self.count, line->length / 4), 1)), 1);
  self.cross = NEW(work, double, (size_t)block *self.count);
  self.score = owner->responses;
  self.size = owner->responses + variables;
  for (int first = 0; first < count; first += block) {
    self.target = target + first;
    screen_block(&self, smaller(block, count - first));
  }
}
