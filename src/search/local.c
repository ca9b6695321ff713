#include "local.h"

#include <string.h>

#include "driven.h"
#include "linalg/ranks.h"
#include "shocks.h"
#include "skew.h"

enum { MAX_BORROWED = 96, FEWEST_SHAPE_VALUES = 16 };

int neighbour_bit(const neighbour_list *list, int variable) {
  for (int i = 0; i < list->count; i++)
    if (list->variable[i] == variable) return i;
  return -1;
}

void add_neighbour(neighbour_list *list, int variable) {
  if (list->count < MAX_NEIGHBOURS && neighbour_bit(list, variable) < 0)
    list->variable[list->count++] = variable;
}

typedef struct {
  int *candidate, count;
  int *place; /* per node: its place in the list, plus 1 */
} candidate_list;

static void list_candidate(candidate_list *list, int candidate) {
  if (list->place[candidate]) return;
  list->candidate[list->count] = candidate;
  list->place[candidate] = ++list->count;
}

static void list_lagged(const search *owner, candidate_list *list, const target_model *model,
                        int most) {
  for (int i = 0; i < model->n_members && list->count < most; i++)
    if (owner->task.nodes[model->members[i]].lag > 0 ||
        model->members[i] >= candidate_count(owner->request))
      list_candidate(list, model->members[i]);
}

static int state_count(const local_search *self) {
  return self->drivers ? state_size(&self->drivers->model) : 0;
}

static void list_problem(local_search *self, int target, const target_model *also,
                         candidate_list *list) {
  const search *owner = self->owner;
  const neighbour_list *near = &self->near[target];
  list->count = 0;
  for (int i = 0; i < near->count; i++) list_candidate(list, near->variable[i]);
  list_lagged(owner, list, &owner->model[target], owner->task.n_nodes);
  const int most = owner->prepared ? list->count + MAX_BORROWED : owner->task.n_nodes;
  if (also) list_lagged(owner, list, &also[target], most);
  for (int i = 0; i < near->count; i++)
    list_lagged(owner, list, &owner->model[near->variable[i]], most);

  const int nodes = owner->task.n_nodes;
  for (int i = 0; self->is_linear && i < near->count; i++)
    list_candidate(list, nodes + near->variable[i]);

  local_problem *local = &self->problem[target];
  const int variables = owner->request->variables;
  local->offers = NEW(owner->work, offer, list->count);
  local->terms = NEW(owner->work, term, owner->model[target].n_terms);
  local->n_terms = terms_beside_states(&owner->model[target], self->drivers, local->terms);
  local->gram = (small_gram){
      memcpy(NEW(owner->work, int, list->count), list->candidate, list->count * sizeof(int)),
      list->count, .n_controls = local->n_terms + state_count(self)};
  for (int i = 0; i < list->count; i++) {
    const int c = list->candidate[i];
    if (c >= nodes) {
      local->offers[i] = local->offers[i - (list->count - near->count)];
      local->offers[i].candidate = c;
      local->offers[i].older = -1;
      local->offers[i].widening = 1;
      /* An order that the user gave makes the value a cause. */
      if (self->is_provisional || is_ruled(owner->request, c - nodes, target))
        local->offers[i].bar = NOT_OFFERED;
      continue;
    }
    local->offers[i] = make_offer(owner, target, c, ALL_SAME_STEP);
    if (i < near->count && rule_for(owner->request, target, c) == FORBIDDEN)
      local->offers[i].bar = NOT_OFFERED;
    for (int older = c + variables;
         older < candidate_count(owner->request) && local->offers[i].older < 0; older += variables)
      local->offers[i].older = list->place[older] - 1;
    if (self->is_linear && local->offers[i].bar == owner->bars.cross && local->offers[i].rank >= 0)
      local->offers[i].bar = sqrt(self->price + (i < near->count) * 2 * log(SAME_STEP_ODDS));
  }
  for (int i = 0; i < list->count; i++) list->place[list->candidate[i]] = 0;
}

static const double *with_forecasts(job *work, const series *data, int column) {
  const series_column *from = &data->column[column];
  if (from->n_missing == 0) return from->values;
  double *values = memcpy(series_vector(work, data), from->values, data->length * sizeof(double));
  const double memory_of = kernels.dot(values, values - 1, data->length) /
                           fmax(kernels.dot(values, values, data->length), 1);
  for (int i = 0; i < from->n_missing; i++) {
    const int t = from->missing[i];
    if (data->raw.age[t] > 0) values[t] = memory_of * values[t - 1];
  }
  return values;
}

static const double *filled_view(const local_search *self, node at, const double *view) {
  const bool is_measured =
      at.column >= 0 && at.column < series_intercept(self->windows.data).column;
  return is_measured ? self->filled[at.column] - at.lag : view;
}

static void load_terms(const local_search *self, int worker, int target) {
  search_worker *own = &self->owner->workers[worker];
  const local_problem *local = &self->problem[target];
  own->set.given.target = (node){target, 0};
  own->n_terms = local->n_terms;
  memcpy(own->terms, local->terms, local->n_terms * sizeof(term));
  refresh_controls(self->owner, own);
}

/* The terms must be loaded. */
static node gram_node(const local_search *self, int worker, int target, int column,
                      const double **view) {
  const small_gram *gram = &self->problem[target].gram;
  const control *controls = self->owner->workers[worker].controls;
  const int term_at = column - gram->n_candidates;
  const int state = term_at - self->problem[target].n_terms;
  const bool is_term = term_at >= 0 && term_at < gram->n_controls;
  if (is_term && state >= 0) {
    *view = self->drivers->states.smoothed[state];
    return NO_NODE;
  }
  /* A provisional search reads no shocks. Their columns repeat the values, which the moments hold.
   */
  if (term_at < 0 && gram->candidate[column] >= self->owner->task.n_nodes &&
      !self->is_provisional) {
    *view = shock_view(self->windows.data, self->owner->task.nodes[gram->candidate[column]]);
    return NO_NODE;
  }
  const node at = is_term       ? controls[term_at].at
                  : term_at < 0 ? self->owner->task.nodes[gram->candidate[column]]
                                : (node){target, 0};
  *view = filled_view(self, at, is_term ? controls[term_at].view : NULL);
  return at;
}

static double shape_gain(const local_search *self, int worker, int target) {
  const local_worker *own = &self->workers[worker];
  const partial *products = &own->gram->products;
  const int length = shape_length(self->windows.data);
  load_terms(self, worker, target);
  for (int j = 0; j <= products->size; j++) {
    const bool is_target = j == products->size;
    gram_node(self, worker, target, is_target ? products->target : products->tracked[j],
              &own->view[j]);
    own->weights[j] = is_target ? 1 : -products->coefficient[j];
  }
  const double *mask = self->windows.mask, *root = self->windows.data->rows.root;
  kernels.combine((columns){own->view, products->size + 1}, own->weights, mask, length,
                  own->residual);
  if (root) kernels.multiply(own->residual, root, length, own->residual);
  return approximate_shape_gain(own->residual, length, kernels.dot(mask, mask, length));
}

/* The states are the last controls. Their expected products are those of structural EM (Friedman
 * 1998), under which equivalent orders tie. A search's own stand-ins for the drivers would not do:
 * each end's holds the other end's shock. */
static void add_state_covariance(const local_search *self, const small_gram *gram) {
  const int m = state_count(self), first = gram->n_candidates + gram->n_controls - m;
  const size_t stride = padded(gram_columns(gram));
  for (int a = 0; a < m; a++)
    for (int b = 0; b < m; b++)
      gram->cross[(first + a) * stride + first + b] +=
          self->windows.count * self->drivers->states.per_row[a * m + b];
}

static void gram_task(void *context, int target, int worker) {
  local_search *self = context;
  if (self->near[target].count == 0) return;
  const series *data = self->windows.data;
  small_gram *gram = &self->problem[target].gram;
  const double **view = self->workers[worker].view;
  node *at = self->workers[worker].at;
  const int count = gram_columns(gram);
  const size_t stride = padded(count);
  bool has_gaps = false;
  load_terms(self, worker, target);
  for (int i = 0; i < count; i++) {
    at[i] = gram_node(self, worker, target, i, &view[i]);
    has_gaps |= at[i].column >= 0 && series_has_gaps(data, at[i]);
  }
  cross_columns(has_gaps ? NULL : self->owner->task.known, &self->windows, (columns){view, count},
                at, gram->cross, stride);

  add_state_covariance(self, gram);
  for (int i = 0; i < count; i++) gram->square[i] = gram->cross[i * stride + i];
  gram->windows = fmax(self->windows.count * data->df_share, 1);
  /* Counts and gaps put a spike into any residual, whichever way the edges run. */
  if (has_few_values(data->raw.column[target], data->raw.rows, FEWEST_SHAPE_VALUES)) return;
  score_locally(self, worker, target, (same_step_choice){0});
  self->problem[target].has_shape = !has_gaps && shape_gain(self, worker, target) > CLEAR_SHAPE;
}

static void fill_grams(local_search *self, int most) {
  const search *owner = self->owner;
  job *work = owner->work;
  const series *data = owner->task.data;
  const int variables = data->raw.variables, measured = series_intercept(data).column;
  self->filled = NEW(work, const double *, measured);
  for (int j = 0; j < measured; j++) self->filled[j] = with_forecasts(work, data, j);
  for (int i = 0; i < work->threads; i++) {
    local_worker *own = &self->workers[i];
    own->set.test = &small_gram_test;
    own->set.worker = own->gram = gram_worker_new(work, owner->task.n_nodes + variables, most);
    own->view = NEW(work, const double *, most);
    own->at = NEW(work, node, most);
    own->weights = NEW(work, double, most);
    own->residual = NEW(work, double, shape_length(data));
  }
  double cells = 0;
  for (int j = 0; j < variables; j++) {
    small_gram *gram = &self->problem[j].gram;
    if (self->near[j].count == 0) continue;
    const size_t stride = padded(gram_columns(gram));
    gram->cross = NEW(work, double, stride *(gram_columns(gram) + 1));
    gram->square = gram->cross + stride * gram_columns(gram);
    cells += (double)stride * ((double)stride * 40 + data->length);
  }
  job_run(work, "Neighbourhoods", variables, cells, gram_task, self);
  /* A parent's shape passes into its child's shocks, so both ends of a link count it or neither. */
  bool *shows = NEW(work, bool, variables);
  for (int j = 0; j < variables; j++) shows[j] = self->problem[j].has_shape;
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < self->near[j].count; i++)
      self->problem[j].has_shape |= shows[self->near[j].variable[i]];
}

local_search *local_search_new(const search *owner, const neighbour_list *near,
                               const target_model *also, bool is_provisional) {
  job *work = owner->work;
  const int variables = owner->request->variables, nodes = owner->task.n_nodes + variables;
  local_search *self = NEW(work, local_search, 1);
  *self = (local_search){.owner = owner,
                         .near = near,
                         .problem = NEW(work, local_problem, variables),
                         .workers = NEW(work, local_worker, work->threads),
                         .is_linear = owner->test->is_linear,
                         .is_provisional = is_provisional,
                         .price = owner->edge_price};
  if (self->is_linear) {
    self->price = fmax(owner->bars.cross * owner->bars.cross, log(owner->task.data->raw.rows));
    self->drivers = owner->prepared->drivers;
  }
  candidate_list list = {NEW(work, int, nodes), 0, NEW(work, int, nodes)};
  int most = 1;
  for (int j = 0; j < variables; j++) {
    if (near[j].count == 0) continue;
    list_problem(self, j, also, &list);
    most = larger(most, gram_columns(&self->problem[j].gram));
    self->depth = larger(self->depth, owner->model[j].depth);
  }
  for (int i = 0; i < work->threads; i++)
    self->workers[i].set = (boundary){.work = work,
                                      .test = owner->test,
                                      .worker = owner->workers[i].set.worker,
                                      .offers = NEW(work, offer, most),
                                      .members = NEW(work, int, most),
                                      .member_offer = NEW(work, int, most),
                                      .room = owner->task.max_members,
                                      .pair_bar = owner->bars.strict};
  for (int i = 0; owner->test->residual && i < work->threads; i++)
    self->workers[i].shape = shape_worker_new(&owner->task);
  if (!self->is_linear) return self;
  bool *is_linked = NEW(work, bool, variables);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < near[j].count; i++) is_linked[near[j].variable[i]] = true;
  if (!is_provisional) refresh_shocks(owner, is_linked);
  score_skews(self);
  self->windows = sample_new(work, owner->task.data);
  sample_reset(&self->windows, self->depth);
  fill_grams(self, most);
  return self;
}

/* A test that reads the data at every step starts from the target's lagged parents. The same-step
 * members go last, so that it can keep its work on the others. */
static void start_from_lags(const local_search *self, boundary *set, int target) {
  const int count = self->near[target].count;
  for (int i = count; i < set->n_offers && set->given.n_members < set->room; i++)
    if (!set->offers[i].is_member &&
        holds_member(&self->owner->model[target], set->offers[i].candidate))
      add_member(set, i);
  for (int i = 0; i < count; i++) {
    if (!set->offers[i].is_member) continue;
    remove_member(set, 0);
    add_member(set, i);
  }
}

local_score score_locally(const local_search *self, int worker, int target,
                          same_step_choice choice) {
  const search *owner = self->owner;
  const local_problem *local = &self->problem[target];
  boundary *set = &self->workers[worker].set;
  set->n_offers = local->gram.n_candidates;
  memcpy(set->offers, local->offers, set->n_offers * sizeof(offer));
  const int count = self->near[target].count;
  for (int i = 0; i < count; i++) {
    offer *value = &set->offers[i],
          *shock = self->is_linear ? &set->offers[set->n_offers - count + i] : NULL;
    offer *read = shock && choice.shocks >> i & 1 && shock->bar != NOT_OFFERED ? shock : value;
    const double bar = choice.forced >> i & 1    ? FIXED_MEMBER
                       : choice.allowed >> i & 1 ? read->bar
                                                 : NOT_OFFERED;
    value->bar = NOT_OFFERED;
    if (shock) shock->bar = NOT_OFFERED;
    read->bar = bar;
  }

  if (self->is_linear) {
    gram_worker_use(set->worker, &local->gram);
  } else {
    load_terms(self, worker, target);
    set->given = owner->workers[worker].set.given;
  }
  set->given.target = (node){target, 0};
  set->given.depth = self->depth;
  set->given.shocks.count = 0;
  clear_members(set);
  if (set->test->residual) start_from_lags(self, set, target);
  apply_condition(set);
  grow_and_shrink(set);
  local_score score = {member_prices(owner, set, self->price), 0};
  if (set->test->deviance)
    score.cost += (self->is_linear ? local->gram.windows : owner->task.data->raw.rows) *
                  set->test->deviance(set->worker);
  if (local->has_shape) score.shape = shape_gain(self, worker, target);
  if (set->test->residual)
    score.shape = curved_shape_gain(&self->workers[worker].shape, &owner->task, set);
  return score;
}

void adopt_local_set(const local_search *self, int worker, int target) {
  const search *owner = self->owner;
  const boundary *set = &self->workers[worker].set;
  target_model *model = &owner->model[target];
  model->n_members = set->given.n_members;
  model->shocks.count = 0;
  for (int i = 0; i < model->n_members; i++) {
    const bool reads_shock = set->members[i] >= owner->task.n_nodes;
    model->members[i] = set->members[i] - (reads_shock ? owner->task.n_nodes : 0);
    if (reads_shock) add_shock(&model->shocks, model->members[i]);
  }
  model->prices =
      member_prices(owner, set, owner->edge_price) + term_prices(model->terms, model->n_terms);
}
