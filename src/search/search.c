#include "search.h"

#include <string.h>

#include "citest/calibration.h"
#include "linalg/distributions.h"

enum { MAX_PARENTS = 250, WINDOWS_PER_MEMBER = 3 };
/* The expected number of chance members per target; fewer where each one is costly. Admitting at
 * 5% would overfit wide data. */
static const double CHANCE_MEMBERS = 0.5, COSTLY_CHANCE_MEMBERS = 0.15, LARGEST_LEVEL = 0.05;
/* The chance that any target admits a member that is held to the strict bar, by chance. */
static const double STRICT_LEVEL = 0.01;
/* Two series are slow where their memories overlap for this share of the rows. */
static const double SLOW_SHARE = 0.02;
/* A worker's own columns, such as sinusoids and steps, take at most about this many values. */
enum { MOST_VECTORS = 40, FEWEST_VECTORS = 12, VECTOR_CELLS = 1 << 24 };

static int most_required(const search_request *request) {
  int most = 0;
  for (int target = 0; request->rules && target < request->variables; target++) {
    int count = 0;
    for (int c = 0; c < candidate_count(request); c++)
      count += rule_for(request, target, c) == REQUIRED;
    most = larger(most, count);
  }
  return most;
}

static int member_room(const search *self) {
  const problem *task = &self->task;
  const int candidates = candidate_count(self->request);
  /* One above the candidates means that a set is never full. */
  int parents = candidates + 1;
  if (task->data)
    parents = smaller(smaller(parents, MAX_PARENTS), task->data->raw.rows / WINDOWS_PER_MEMBER);
  return task->n_nodes - candidates + most_required(self->request) + 1 + parents;
}

static double bar_at(const search *self, double level) {
  return self->test->strength_at ? self->test->strength_at(level) : self->request->threshold;
}

static void set_bars(search *self) {
  const search_request *request = self->request;
  const ci_test *test = self->test;
  const double candidates = request->variables * (request->n_lags - has_same_step(request));
  const double level =
      fmin((test->is_costly ? COSTLY_CHANCE_MEMBERS : CHANCE_MEMBERS) / candidates, LARGEST_LEVEL);
  const double own = test->stratifies ? level : LARGEST_LEVEL / fmax(request->n_lags / 4.0, 1);
  self->bars =
      (search_bars){bar_at(self, level), bar_at(self, level / SAME_STEP_ODDS), bar_at(self, own),
                    bar_at(self, STRICT_LEVEL / (candidates * request->variables))};
  self->edge_price = choice_price(self->task.data ? self->task.data->raw.rows : 0, candidates);
  self->own_price = chi_squared_quantile(LARGEST_LEVEL, 1);
}

static void start_search_workers(search *self) {
  job *work = self->work;
  const problem *task = &self->task;
  void **tests = start_workers(self->test, task);
  self->workers = NEW(work, search_worker, work->threads);
  for (int i = 0; i < work->threads; i++) {
    search_worker *own = &self->workers[i];
    own->set = (boundary){.work = work,
                          .test = self->test,
                          .worker = tests[i],
                          .offers = NEW(work, offer, task->n_nodes),
                          .members = NEW(work, int, task->max_members),
                          .member_offer = NEW(work, int, task->max_members)};
    own->known = NEW(work, evidence, task->n_nodes);
    if (task->data)
      own->cache = term_cache_new(
          work, &self->prepared->terms,
          larger(FEWEST_VECTORS, smaller(MOST_VECTORS, VECTOR_CELLS / task->data->length)));
  }
}

target_model *models_new(const search *self, int count) {
  target_model *models = NEW(self->work, target_model, count);
  const size_t room = self->task.max_members;
  int *members = NEW(self->work, int, count *room);
  term *terms = NEW(self->work, term, (size_t)count * MAX_TERMS);
  for (size_t j = 0; j < (size_t)count; j++)
    models[j] = (target_model){.members = members + j * room, .terms = terms + j * MAX_TERMS};
  return models;
}

void copy_model(target_model *to, const target_model *from) {
  int *members = memcpy(to->members, from->members, from->n_members * sizeof(int));
  term *terms = memcpy(to->terms, from->terms, from->n_terms * sizeof(term));
  *to = *from;
  to->members = members;
  to->terms = terms;
}

void forget_unused_shocks(target_model *model) {
  const shock_list all = model->shocks;
  model->shocks.count = 0;
  for (int i = 0; i < all.count; i++)
    if (holds_member(model, all.candidate[i])) add_shock(&model->shocks, all.candidate[i]);
}

void drop_member(target_model *model, int candidate) {
  int kept = 0;
  for (int i = 0; i < model->n_members; i++)
    if (model->members[i] != candidate) model->members[kept++] = model->members[i];
  model->n_members = kept;
  forget_unused_shocks(model);
}

void copy_models(const search *self, target_model *to, const target_model *from) {
  for (int j = 0; j < self->request->variables; j++) copy_model(&to[j], &from[j]);
}

/* The intercept, and the nearest own lag where that lies beyond tau. */
static void start_models(search *self) {
  self->model = models_new(self, self->request->variables);
  self->place = NEW(self->work, int, self->request->variables);
  for (int j = 0; j < self->request->variables; j++) {
    target_model *model = &self->model[j];
    self->place[j] = self->request->rank[j];
    if (!self->prepared) continue;
    const int first_lag = self->prepared->own_past[j].first_lag;
    model->depth = larger(self->request->tau, first_lag);
    model->terms[model->n_terms++] = (term){.kind = INTERCEPT};
    if (first_lag > 0 && candidate_at(self->request, (node){j, first_lag}) < 0)
      model->terms[model->n_terms++] = (term){MEASURED, j, .lag = first_lag};
  }
}

search *search_new(job *work, const search_request *request, prepared_series *prepared,
                   const ci_test *test, const search *earlier) {
  search *self = NEW(work, search, 1);
  *self = (search){.work = work, .request = request, .prepared = prepared, .test = test};
  problem *task = &self->task;
  *task = (problem){.work = work,
                    .data = prepared ? prepared->data : NULL,
                    .max_controls = MAX_TERMS,
                    .setting = request->setting,
                    .known = prepared ? prepared->known : NULL,
                    .collinear = earlier ? NULL : request->collinear};
  task->nodes = list_nodes(work, request, request->lags, request->n_lags, &task->n_nodes);
  task->max_members = member_room(self);
  set_bars(self);
  start_search_workers(self);
  if (earlier) {
    self->model = earlier->model;
    self->place = earlier->place;
    self->active = request->targets;
    self->n_active = request->n_targets;
    return self;
  }
  int *everyone = NEW(work, int, request->variables);
  for (int j = 0; j < request->variables; j++) everyone[j] = j;
  self->active = everyone;
  self->n_active = request->variables;
  start_models(self);
  return self;
}

typedef struct {
  const search *owner;
  task_function run;
  void *context;
} target_work;

static void target_task(void *context, int task, int worker) {
  const target_work *self = context;
  const int target = self->owner->active[task];
  if (!self->owner->is_due || self->owner->is_due[target]) self->run(self->context, target, worker);
}

void for_targets(const search *self, const char *stage, double rounds, task_function run,
                 void *context) {
  const double rows = self->task.data ? self->task.data->length : 1;
  const double each = self->task.n_nodes * (100 + rows * self->test->cost) + 20 * rows;
  job_run(self->work, stage, self->n_active, rounds * each * self->n_active, target_task,
          &(target_work){self, run, context});
}

/* Fisher's z searches by its plain score. Between slow series that would admit many members by
 * chance, and together they fit a walk far better than each does alone. */
static double plain_widening(const search *self, int source, int target) {
  if (!self->test->is_linear) return 1;
  const memory *past = self->prepared->own_past;
  const double own = past[source].autocorrelation, rows = self->task.data->raw.rows;
  const double fading = 1 - own * past[target].autocorrelation;
  if (!(own > SLOW_SHARE * rows * fading)) return 1;
  return sqrt(persistence_ratio(own / fading, rows));
}

static double bar_for(const search *self, int target, int candidate, same_step_offers which) {
  const search_request *request = self->request;
  if (candidate >= candidate_count(request)) return FIXED_MEMBER;
  const node at = self->task.nodes[candidate];
  const int rule = rule_for(request, target, candidate);
  if (at.lag == 0) {
    if (at.column == target || which == NO_SAME_STEP || which == HELD_SAME_STEP) return NOT_OFFERED;
    if (which == EARLIER_IN_ORDER &&
        (self->place[at.column] > self->place[target] || rule == FORBIDDEN))
      return NOT_OFFERED;
  }
  if (rule == REQUIRED) return FIXED_MEMBER;
  if (!self->prepared) return self->bars.cross;
  /* Without its own past, any source that shares shocks with the target would stand in for it. */
  if (at.column == target)
    return at.lag == self->prepared->own_past[target].first_lag ? FIXED_MEMBER : self->bars.own;
  /* A member with many gaps takes windows from every other test, so chance must not admit it. */
  const series *data = self->task.data;
  if (data->column[at.column].n_missing > data->raw.rows / 5) return self->bars.strict;
  /* A chance neighbour would cost a slow test a whole search for the order. */
  return at.lag == 0 && (which == EARLIER_IN_ORDER || self->test->is_costly) ? self->bars.same_step
                                                                             : self->bars.cross;
}

offer make_offer(const search *self, int target, int candidate, same_step_offers which) {
  const int column = self->task.nodes[candidate].column;
  const bool is_cross = column != target && column < self->request->variables;
  return (offer){.candidate = candidate,
                 .older = -1,
                 .rank = is_cross ? self->request->rank[column] : -1,
                 .bar = bar_for(self, target, candidate, which),
                 .widening = is_cross ? plain_widening(self, column, target) : 1};
}

void refresh_controls(const search *self, search_worker *own) {
  condition *given = &own->set.given;
  given->controls = own->controls;
  given->n_controls = own->n_terms;
  if (self->prepared)
    list_controls(&own->cache, own->terms, own->n_terms, given->target.column, own->controls);
}

search_worker *load_model(const search *self, int worker, int target, const target_model *from,
                          same_step_offers which) {
  search_worker *own = &self->workers[worker];
  boundary *set = &own->set;
  const node *nodes = self->task.nodes;
  const int variables = self->request->variables;
  set->n_offers = self->task.n_nodes;
  for (int c = 0; c < set->n_offers; c++) {
    set->offers[c] = make_offer(self, target, c, which);
    if (c + variables < candidate_count(self->request) &&
        nodes[c + variables].lag == nodes[c].lag + 1)
      set->offers[c].older = c + variables;
  }
  for (int i = 0; which == HELD_SAME_STEP && i < from->n_members; i++)
    if (nodes[from->members[i]].lag == 0) set->offers[from->members[i]].bar = FIXED_MEMBER;
  set->given.shocks = from->shocks;
  set->room = self->task.max_members;
  set->pair_bar = self->bars.strict;
  set->is_calibrated = self->test->is_costly;
  set->given.target = (node){target, 0};
  set->given.depth = from->depth;
  own->n_terms = from->n_terms;
  memcpy(own->terms, from->terms, from->n_terms * sizeof(term));
  refresh_controls(self, own);
  clear_members(set);
  for (int i = 0; i < from->n_members && set->given.n_members < set->room; i++) {
    const offer *held = &set->offers[from->members[i]];
    if (!held->is_member && held->bar != NOT_OFFERED) add_member(set, from->members[i]);
  }
  apply_condition(set);
  return own;
}

double reference_windows(const search *self, int target) {
  const series *data = self->task.data;
  return (data->raw.rows - data->column[target].n_missing) * data->df_share;
}

double member_prices(const search *self, const boundary *set, double edge_price) {
  double sum = 0;
  for (int i = 0; i < set->given.n_members; i++) {
    if (set->offers[set->member_offer[i]].bar == FIXED_MEMBER) continue;
    const node at = self->task.nodes[set->members[i]];
    const bool is_own = at.column == set->given.target.column;
    sum += !self->prepared ? edge_price
           : is_own        ? self->own_price
                           : edge_price + (at.lag == 0) * 2 * log(SAME_STEP_ODDS);
  }
  return sum;
}

void save_model(const search *self, const search_worker *own, target_model *to) {
  const boundary *set = &own->set;
  const double prices =
      member_prices(self, set, self->edge_price) + term_prices(own->terms, own->n_terms);
  double deviance = 0;
  if (self->test->deviance)
    deviance =
        reference_windows(self, set->given.target.column) * self->test->deviance(set->worker);
  copy_model(to, &(target_model){set->members, set->given.n_members, set->given.shocks,
                                 (term *)own->terms, own->n_terms, set->given.depth, deviance,
                                 prices, set->is_full});
}

typedef struct {
  const search *owner;
  same_step_offers which;
} parents_work;

static void parents_task(void *context, int target, int worker) {
  const parents_work *plan = context;
  const search *self = plan->owner;
  target_model *model = &self->model[target];
  if (self->test->stratifies && plan->which == NO_SAME_STEP) model->n_members = 0;
  search_worker *own = load_model(self, worker, target, model, plan->which);
  grow_and_shrink(&own->set);
  save_model(self, own, model);
  if (self->residual)
    memcpy(self->residual[target], self->test->residual(own->set.worker),
           self->task.data->length * sizeof(double));
}

void search_parents(const search *self, same_step_offers which) {
  for_targets(self, "Parents", 3, parents_task, &(parents_work){self, which});
}
