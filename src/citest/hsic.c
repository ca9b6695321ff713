/* The kernel test in low rank: time and memory are linear in the rows. */
#include <string.h>

#include "calibration.h"
#include "kernel_model.h"
#include "linalg/projection.h"

/* A weaker component cannot make an edge, so a search does not calibrate it. */
static const double CALIBRATED_ABOVE_DF = 4;
/* The strongest direction was chosen by the data, so its calibration may hardly raise it. */
static const double MOST_RAISED = 1.1;
/* A member's main terms decide alone where they pass its bar by this much. */
static const double CLEAR_MARGIN = 1;
/* Of a member's features, the later ones explain little of another node's. */
enum { SCREENED_TERMS = 5 };

/* Screening projects every node's features on the members' main terms, then on the responses. */
typedef struct {
  projection onto;
  const double **tracked, **basis;
  int n_tracked, n_basis, first_features;
  bool is_projected;
  int *member_end;                            /* per member, in the basis */
  int projected, response_row[MAX_RESPONSES]; /* members in the basis; -1 for an absent response */
} screen_layer;

typedef struct {
  const problem *task;
  const feature_set *features;
  const condition *given;
  condition_tracker last;
  calibrator calibration;
  sample windows;
  kernel_model full, reduced;
  int reduced_for;
  double *response, *source;
  evidence *member_evidence;  /* per node; a negative strength means not yet known */
  screen_layer layer[2];      /* of the present values, and of the past: few steps need both */
  int (*place)[MAX_FEATURES]; /* per node, among its layer's tracked columns */
  double (*gram)[MAX_FEATURES][MAX_FEATURES]; /* per node, over the windows */
  bool *has_gram;
} hsic_worker;

static void *prepare(const problem *task) {
  return (void *)kernel_features(task->work, task->data);
}

static void allocate_layer(hsic_worker *self, bool is_past) {
  screen_layer *layer = &self->layer[is_past];
  const problem *task = self->task;
  job *work = task->work;
  const int capacity = task->max_controls + task->max_members + MAX_MAIN_TERMS + MAX_RESPONSES;
  int tracked = 0;
  for (int i = 0; i < task->n_nodes; i++)
    if ((task->nodes[i].lag > 0) == is_past) tracked += self->features[task->nodes[i].column].count;
  layer->onto = projection_new(work, tracked, capacity);
  layer->tracked = NEW(work, const double *, tracked);
  layer->basis = NEW(work, const double *, capacity);
  layer->member_end = NEW(work, int, task->max_members);
  /* First features lead, because some responses need only those. Lags of a column share a cache
   * line.
   */
  for (int k = 0; k < MAX_FEATURES; k++) {
    for (int column = 0; column < series_intercept(task->data).column; column++)
      for (int i = 0; k < self->features[column].count && i < task->n_nodes; i++) {
        if (task->nodes[i].column != column || (task->nodes[i].lag > 0) != is_past) continue;
        self->place[i][k] = layer->n_tracked;
        layer->tracked[layer->n_tracked++] = feature_view(self->features, task->nodes[i], k);
      }
    if (k == 0) layer->first_features = layer->n_tracked;
  }
}

static void *new_worker(const problem *task, const void *prepared) {
  job *work = task->work;
  hsic_worker *self = NEW(work, hsic_worker, 1);
  *self = (hsic_worker){.task = task,
                        .features = prepared,
                        .last = tracker_new(task),
                        .calibration = calibrator_new(work, task->data, task->plain),
                        .windows = weighted_sample_new(work, task->data),
                        .full = kernel_model_new(task, prepared, true),
                        .response = series_vector(work, task->data),
                        .source = series_vector(work, task->data),
                        .member_evidence = NEW(work, evidence, task->n_nodes)};
  if (task->plain) return self;
  self->reduced = kernel_model_new(task, prepared, false);
  self->place = job_allocate(work, task->n_nodes, sizeof *self->place);
  self->gram = job_allocate(work, task->n_nodes, sizeof *self->gram);
  self->has_gram = NEW(work, bool, task->n_nodes);
  allocate_layer(self, false);
  allocate_layer(self, true);
  return self;
}

static void set_condition(void *worker, const condition *given) {
  hsic_worker *self = worker;
  /* Plain problems have no gaps, so the two directions of a pair share their conditioning terms. */
  const condition *last = &self->last.last;
  const bool is_reversal =
      self->task->plain && self->given && last->n_members == given->n_members &&
      memcmp(last->members, given->members, given->n_members * sizeof(int)) == 0;
  const int kept = track_condition(&self->last, self->task, given);
  if (kept < 0) condition_windows(given, self->task, &self->windows);
  if (kept < 0 && self->has_gram) memset(self->has_gram, 0, self->task->n_nodes * sizeof(bool));
  self->given = given;
  for (screen_layer *layer = self->layer; layer < self->layer + 2; layer++) {
    layer->projected = smaller(layer->projected, kept);
    layer->is_projected = false;
  }
  self->reduced_for = -1;
  for (int i = 0; i < given->n_members; i++) self->member_evidence[given->members[i]].strength = -1;
  if (is_reversal)
    change_target(&self->full, given, &self->windows);
  else
    fit_full_model(&self->full, given, &self->windows, kept >= 0);
}

/* Features are orthonormal over all rows, which gives their plain sums. */
static void fill_gram(hsic_worker *self, int candidate) {
  const node at = self->task->nodes[candidate];
  const feature_set *set = &self->features[at.column];
  const double *view[MAX_FEATURES];
  for (int a = 0; a < set->count; a++) view[a] = feature_view(self->features, at, a);
  self->has_gram[candidate] = true;
  if (!is_nearly_whole(&self->windows)) {
    cross_windows(&self->windows, (columns){.column = view, .count = set->count},
                  (columns){.column = view, .count = set->count}, self->gram[candidate][0],
                  MAX_FEATURES);
    return;
  }
  for (int a = 0; a < set->count; a++)
    for (int b = 0; b <= a; b++)
      self->gram[candidate][a][b] =
          sample_product(&self->windows, view[a], view[b], a == b ? set->rows : 0);
}

/* Only the first `tracked` columns get their loadings. */
static void project_responses(hsic_worker *self, screen_layer *layer, int begin, int end,
                              int tracked) {
  const kernel_model *model = &self->full;
  projection *onto = &layer->onto;
  for (int p = begin; p < end; p++) {
    const int column = model->response_column[p];
    layer->response_row[p] = has_response(model, p) ? layer->n_basis : -1;
    if (has_response(model, p))
      layer->basis[layer->n_basis++] =
          p == MEAN_RESPONSE ? model->response[p] : model->fit.column[column];
  }
  const columns fresh = {.column = layer->basis + onto->settled,
                         .count = layer->n_basis - onto->settled};
  cross_windows(&self->windows, fresh, (columns){.column = layer->basis, .count = layer->n_basis},
                triangle_row(onto->factor, onto->settled), onto->factor.stride);
  cross_windows(&self->windows, fresh, (columns){.column = layer->tracked, .count = tracked},
                onto->loading[onto->settled], onto->width);
  projection_settle(onto, layer->n_basis);
}

/* The leading responses, which meet every feature of a source. */
static int broad_responses(const hsic_worker *self, const kernel_model *model) {
  return is_nominal(&self->task->data->raw, self->given->target.column) ? model->responses
                                                                        : FIRST_INTERPLAY;
}

static void truncate_basis(screen_layer *self, int size) {
  self->n_basis = size;
  self->onto.settled = smaller(self->onto.settled, size);
}

static void project(hsic_worker *self, bool is_past) {
  screen_layer *layer = &self->layer[is_past];
  const condition *given = self->given;
  if (layer->projected < 0) {
    truncate_basis(layer, 0);
    for (int j = 0; j < given->n_controls; j++)
      layer->basis[layer->n_basis++] = self->full.fit.column[j];
    layer->projected = 0;
  }
  truncate_basis(layer,
                 layer->projected ? layer->member_end[layer->projected - 1] : given->n_controls);
  for (; layer->projected < given->n_members; layer->projected++) {
    const node at = self->task->nodes[given->members[layer->projected]];
    const bool has_room =
        layer->n_basis + SCREENED_TERMS <= smaller(MAX_MAIN_TERMS, self->windows.count / 5);
    for (int k = 0; k < smaller(self->features[at.column].count, has_room ? SCREENED_TERMS : 1);
         k++)
      layer->basis[layer->n_basis++] = feature_view(self->features, at, k);
    layer->member_end[layer->projected] = layer->n_basis;
  }
  const int broad = broad_responses(self, &self->full);
  project_responses(self, layer, 0, broad, layer->n_tracked);
  project_responses(self, layer, broad, self->full.responses, layer->first_features);
  layer->is_projected = true;
}

static kernel_cross start_cross(const hsic_worker *self, const kernel_model *model, int candidate) {
  return (kernel_cross){
      .features = self->features[self->task->nodes[candidate].column].count,
      .responses = model->responses,
      .is_source_nominal = is_nominal(&self->task->data->raw, self->task->nodes[candidate].column),
      .is_target_nominal = is_nominal(&self->task->data->raw, self->given->target.column),
      .least = 1e3 * COLLINEAR_SHARE * self->windows.count,
      .freedom = self->windows.count * self->task->data->df_share - model->rank};
}

static evidence screen_outsider(hsic_worker *self, int candidate) {
  const bool is_past = self->task->nodes[candidate].lag > 0;
  const screen_layer *layer = &self->layer[is_past];
  if (!layer->is_projected) project(self, is_past);
  const projection *onto = &layer->onto;
  const int *place = self->place[candidate];
  const int conditions =
      layer->projected ? layer->member_end[layer->projected - 1] : self->given->n_controls;
  kernel_cross pair = start_cross(self, &self->full, candidate);
  if (!self->has_gram[candidate]) fill_gram(self, candidate);
  for (int a = 0; a < pair.features; a++)
    memcpy(pair.gram[a], self->gram[candidate][a], (a + 1) * sizeof(double));
  for (int j = 0; j < conditions; j++) {
    double loading[MAX_FEATURES];
    for (int a = 0; a < pair.features; a++) loading[a] = onto->loading[j][place[a]];
    for (int a = 0; a < pair.features; a++)
      for (int b = 0; b <= a; b++) pair.gram[a][b] -= loading[a] * loading[b];
  }
  for (int p = 0; p < pair.responses; p++) {
    const int row = layer->response_row[p];
    pair.has_response[p] = row >= 0 && triangle_row(onto->factor, row)[row] > 0;
    for (int a = 0; row >= 0 && a < (p < broad_responses(self, &self->full) ? pair.features : 1);
         a++)
      pair.cross[p][a] = onto->loading[row][place[a]];
  }
  component parts[COMPONENTS];
  return score_components(&pair, parts) ? combine_components(parts) : UNTESTABLE;
}

/* Appends the candidate's features to the model, and reads their residuals off its factor. */
static kernel_cross cross_with(const hsic_worker *self, kernel_model *model, int candidate) {
  regression *fit = &model->fit;
  kernel_cross pair = start_cross(self, model, candidate);
  fit->size = model->size;
  for (int a = 0; a < pair.features; a++)
    regression_add(fit, feature_view(self->features, self->task->nodes[candidate], a));
  regression_fit(fit, &self->windows, model->size);
  for (int a = 0; a < pair.features; a++) {
    const double *row = triangle_row(fit->factor, model->size + a);
    for (int b = 0; b <= a; b++)
      for (int j = model->conditions; j <= model->size + b; j++)
        pair.gram[a][b] += row[j] * triangle_row(fit->factor, model->size + b)[j];
    for (int p = 0; p < pair.responses; p++) {
      pair.has_response[p] = has_response(model, p);
      pair.cross[p][a] = pair.has_response[p] ? row[model->response_column[p]] : 0;
    }
  }
  return pair;
}

/* The calibration judges one pair of residuals: the component's strongest direction. */
static void calibrate_component(hsic_worker *self, kernel_model *model, const kernel_cross *pair,
                                component *part) {
  const series *data = self->task->data;
  regression *fit = &model->fit;
  double response[MAX_RESPONSES], feature[MAX_FEATURES];
  const double share = strongest_direction(pair, part, response, feature);
  if (!(share > 0)) return;
  const bool is_mean = part->end_response == MEAN_RESPONSE + 1;
  if (is_mean) {
    memcpy(self->response, model->response[MEAN_RESPONSE], data->length * sizeof(double));
  } else {
    memset(fit->coefficient, 0, fit->size * sizeof(double));
    for (int p = part->first_response; p < part->end_response; p++)
      fit->coefficient[model->response_column[p]] = response[p];
    regression_vector(fit, model->response_column[part->end_response - 1] + 1, self->response);
  }
  memset(fit->coefficient, 0, fit->size * sizeof(double));
  for (int a = 0; a < pair->features; a++)
    for (int j = model->conditions; j <= model->size + a; j++)
      fit->coefficient[j] += feature[a] * triangle_row(fit->factor, model->size + a)[j];
  regression_vector(fit, fit->size, self->source);
  standardise_rows(&self->windows, self->source);
  standardise_rows(&self->windows, self->response);
  const contributions score_of = {
      .windows = &self->windows, .source = self->source, .target = self->response};
  const double score =
      calibrate(&self->calibration, &score_of, sqrt(share * part->statistic)).score;
  part->statistic = fmin(score * score / share, MOST_RAISED * part->statistic);
}

static evidence evaluate(hsic_worker *self, int candidate, bool is_calibrated) {
  kernel_model *model = &self->full;
  if (member_position(self->given, candidate) >= 0) {
    model = &self->reduced;
    if (self->reduced_for != candidate)
      fit_reduced_model(model, &self->full, self->given, candidate);
    self->reduced_for = candidate;
  }
  kernel_cross pair = cross_with(self, model, candidate);
  component parts[COMPONENTS];
  if (!score_components(&pair, parts)) return UNTESTABLE;
  for (int i = 0; is_calibrated && i < COMPONENTS; i++)
    if (parts[i].df > 0 &&
        parts[i].statistic > (self->task->plain ? 0 : parts[i].df + CALIBRATED_ABOVE_DF))
      calibrate_component(self, model, &pair, &parts[i]);
  return combine_components(parts);
}

/* Most members stand out by their main terms, which spares them a model of their own. */
static bool is_clear_member(void *worker, int member, double bar) {
  hsic_worker *self = worker;
  const main_shares found = main_term_shares(&self->full, member);
  const double freedom = self->windows.count * self->task->data->df_share - self->full.rank;
  const component parts[COMPONENTS] = {
      [LINEAR] = {.df = 1, .statistic = freedom * found.line},
      [NONLINEAR] = {.df = found.n_curves, .statistic = freedom * found.curves}};
  return combine_components(parts).strength > bar + CLEAR_MARGIN;
}

static evidence screen(void *worker, int candidate, double least) {
  (void)least;
  hsic_worker *self = worker;
  if (member_position(self->given, candidate) < 0) return screen_outsider(self, candidate);
  evidence *known = &self->member_evidence[candidate];
  if (known->strength < 0) *known = evaluate(self, candidate, false);
  return *known;
}

static evidence test(void *worker, int candidate) { return evaluate(worker, candidate, true); }

const ci_test hsic_test = {.name = "hsic",
                           .cost = 100,
                           .is_costly = true,
                           .sees_curves = true,
                           .strength_at = surprise_at,
                           .p_value = p_from_surprise,
                           .prepare = prepare,
                           .new_worker = new_worker,
                           .set_condition = set_condition,
                           .test = test,

                           .both_ways = combine_directions,
                           .screen = screen,
                           .is_clear_member = is_clear_member};
