#include "directions.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"
#include "design/family.h"
#include "equation.h"
#include "meek.h"
#include "order.h"

enum { MOST_LAGGED = 96, MOST_COLUMNS = 2 + MAX_NEIGHBOURS + MOST_LAGGED };
enum { SHAPE_ROWS = 1 << 13, FEWEST_SHAPE_VALUES = 16 };
/* Gaussian shocks reach this gain about once in 10,000 times. */
static const double CLEAR_SHAPE = 18;

/* A target's regression on its neighbours' present values, and on their lagged parents and its own.
 */
typedef struct {
  gram_matrix net; /* of its background */
  int n_lagged;
  node lagged[MOST_LAGGED];
  double **leftover; /* NULL, or per column what the background leaves of it */

} local_problem;

typedef struct {
  const model_search *owner;
  neighbour_list *near;
  local_problem *problem;
  blend each[MOST_COLUMNS];
  int length; /* of the residuals that show a shape */
} directing;

/* Twice the rows times the negentropy, by Hyvarinen's approximation with |u| and u |u|. */
static double shape_gain(const double *residual, int length, double rows) {
  const shape_sums sums = kernels.shape(residual, length);
  if (!(sums.square > 1e3 * COLLINEAR_SHARE * rows)) return 0;
  const double even = sums.size / sqrt(rows * sums.square) - sqrt(M_2_PI),
               odd = sums.signed_square / sums.square;
  return rows * (even * even / (1 - 3 * M_1_PI) + odd * odd / (3 - 8 * M_1_PI));
}

static double shape_rows(const directing *self, int variable) {
  double rows = 0;
  for (int at = 0; at < self->length; at++) rows += self->owner->model[variable].weight[at] > 0;
  return rows;
}

/* Counts put a spike into any residual, whichever way the edges run. */
static bool shows_shape(const directing *self, int variable) {
  const table *raw = self->owner->request->raw;
  return !has_few_values(raw->column[variable], raw->rows, FEWEST_SHAPE_VALUES) &&
         shape_gain(self->owner->model[variable].residual, self->length,
                    shape_rows(self, variable)) > CLEAR_SHAPE;
}

static void list_node(local_problem *local, node at) {
  for (int i = 0; i < local->n_lagged; i++)
    if (same_node(local->lagged[i], at)) return;
  if (at.lag > 0 && local->n_lagged < MOST_LAGGED) local->lagged[local->n_lagged++] = at;
}

static void list_problem(const directing *self, int target, const bool *has_shape) {
  const model_search *owner = self->owner;
  const neighbour_list *near = &self->near[target];
  local_problem *local = &self->problem[target];
  bool counts_shape = false;
  for (int k = -1; k < near->count; k++) {
    const int holder = k < 0 ? target : near->variable[k];
    const target_model *model = &owner->model[holder];
    if (k >= 0) list_node(local, (node){.column = holder, .lag = owner->source[holder].first_lag});
    for (int i = 0; i < model->n_members; i++)
      list_node(local, (node){.column = model->member[i].what.source,
                              .lag = lag_of(owner, model->member[i].what)});
    /* A parent's shape passes into its child's shocks, so both ends of a link count it or neither.
     */
    counts_shape |= has_shape[holder];
  }
  const int count = 2 + near->count + local->n_lagged;
  local->net.cross = triangle_new(owner->work, count);
  if (counts_shape) local->leftover = vectors_new(owner->work, 0, self->length, count);
}

/* The rows count alike, or equivalent orders would not tie. */
static void reduce_task(void *context, int target, int worker) {
  const directing *self = context;
  const model_search *owner = self->owner;
  local_problem *local = &self->problem[target];
  if (self->near[target].count == 0) return;
  owner->model[target].has_spread = false;
  owner->model[target].n_spells = 0;
  equation_worker *own = start_equation(owner->workers, worker, target, false);
  for (int k = 0; k < self->near[target].count; k++)
    mixed_offer(&own->fit, owner->source[self->near[target].variable[k]].net);
  for (const node *at = local->lagged; at < local->lagged + local->n_lagged; at++)
    mixed_offer(&own->fit, owner->source[at->column].net - at->lag);
  mixed_cross(&own->fit);
  mixed_reduce(&own->fit, &own->model->blocks.variances);
  const int count = own->fit.n_offered;
  local->net = (gram_matrix){.cross = local->net.cross,
                             .columns = count,
                             .df = own->fit.df,
                             .least = COLLINEAR_SHARE * own->fit.rows};
  for (int i = 0; i < count; i++) {
    memcpy(triangle_row(local->net.cross, i), triangle_row(own->fit.reduced, i),
           count * sizeof(double));
    if (!local->leftover) continue;
    memset(own->coefficient, 0, count * sizeof(double));
    own->coefficient[i] = 1;
    mixed_leftover(&own->fit, own->coefficient, own->vector[0], NULL, NULL);
    memcpy(local->leftover[i], own->vector[0], self->length * sizeof(double));
  }
}

static double linear_cost(const void *context, int worker, int target, uint32_t earlier) {
  const directing *self = context;
  const model_search *owner = self->owner;
  const local_problem *local = &self->problem[target];
  equation_worker *own = &owner->workers[worker];
  boundary *set = &own->set;
  const int count = self->near[target].count, lagged = local->net.columns - 1 - local->n_lagged,
            present = lagged - count;
  const double price = fmax(owner->prior.bar[0][AS_LINE], parameter_price(local->net.df));
  gram_use(own->gram, local->net, self->each + 1, set->n_offers = local->net.columns - 1);
  for (int i = 0; i < set->n_offers; i++)
    set->offers[i] = (offer){.rank = i,
                             .bar = i < present                                   ? FIXED_MEMBER
                                    : i >= lagged || earlier >> (i - present) & 1 ? price
                                                                                  : NOT_OFFERED};
  set->room = owner->most_members + 1;
  clear_members(set);
  apply_condition(set);
  grow_and_shrink(set);
  const double cost = local->net.df * log(own->gram->squares) + member_prices(set);
  if (!local->leftover) return cost;
  gram_residual(own->gram, set->n_offers, own->coefficient);
  kernels.combine(
      (columns){.column = (const double *const *)local->leftover, .count = local->net.columns},
      own->coefficient, NULL, self->length, own->vector[0]);
  return cost - shape_gain(own->vector[0], self->length, shape_rows(self, target));
}

static void link_both_ways(neighbour_list *near, int one, int other) {
  add_neighbour(&near[one], other);
  add_neighbour(&near[other], one);
}

int *learn_order(const model_search *owner) {
  job *work = owner->work;
  const int variables = owner->request->variables;
  directing self = {.owner = owner,
                    .near = NEW(work, neighbour_list, variables),
                    .problem = NEW(work, local_problem, variables),
                    .length = smaller(owner->prepared->line.length, SHAPE_ROWS)};
  for (int i = 0; i < MOST_COLUMNS; i++)
    self.each[i] = (blend){.first = i, .count = 1, .weight = NULL};
  bool *has_shape = NEW(work, bool, variables);
  int *place = memcpy(NEW(work, int, variables), owner->place, variables * sizeof(int)),
      *order = NEW(work, int, variables);
  for (int j = 0; j < variables; j++) order[place[j]] = j;
  for (const int *j = order; j < order + variables; j++) {
    const target_model *model = &owner->model[*j];
    for (int k = 0; k < model->linked.count; k++)
      link_both_ways(self.near, *j, model->linked.variable[k]);
    for (int i = 0; i < model->n_members; i++)
      if (lag_of(owner, model->member[i].what) == 0)
        link_both_ways(self.near, *j, model->member[i].what.source);
    has_shape[*j] = shows_shape(&self, *j);
  }
  for (int j = 0; j < variables; j++)
    if (self.near[j].count > 0) list_problem(&self, j, has_shape);
  for_targets(owner, "Order", NULL, 1000, reduce_task, &self);
  search_order(
      work,
      &(order_problem){
          .request = owner->request, .near = self.near, .cost = linear_cost, .context = &self},
      place);
  return places_by_rules(work, owner->request, place);
}

typedef struct {
  const test_search *oracle;
  const neighbour_list *near;
} counting;

static double oracle_cost(const void *context, int worker, int target, uint32_t earlier) {
  const counting *self = context;
  return count_parents(self->oracle, worker, target, &self->near[target], earlier);
}

/* A bad order needs edges outside the blankets, so each list grows to all that it reaches. */
static neighbour_list *reach_of_blankets(const test_search *self) {
  const int variables = self->request->variables;
  neighbour_list *near = NEW(self->work, neighbour_list, variables);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < self->blanket[j].count; i++)
      if (self->blanket[j].candidate[i] < variables)
        link_both_ways(near, j, self->blanket[j].candidate[i]);
  for (int j = 0; j < variables; j++)
    for (int i = 0; i < near[j].count; i++) {
      const neighbour_list *next = &near[near[j].variable[i]];
      for (int k = 0; k < next->count; k++)
        if (next->variable[k] != j) add_neighbour(&near[j], next->variable[k]);
    }
  return near;
}

static bool is_parent(const test_search *self, int candidate, int target) {
  const candidate_list *parents = &self->members[target];
  return member_position(&(condition){.members = parents->candidate, .n_members = parents->count},
                         candidate) >= 0;
}

/* A link is directed by a parent of its head that its tail is not adjacent to. */
static orientation reason_for(const test_search *self, int from, int to) {
  orientation reason = OPEN_LINK;
  for (const int *other = self->members[to].candidate;
       other < self->members[to].candidate + self->members[to].count; other++) {
    if (*other == from || is_parent(self, *other, from)) continue;
    if (*other >= self->request->variables) return BY_LAGS;
    if (!is_parent(self, from, *other)) reason = BY_COLLIDER;
  }
  return reason;
}

/* A lagged parent of the tail that the head lacks would make a collider of the reverse. */
static bool tail_has_own_parent(const test_search *self, int from, int to) {
  for (const int *other = self->members[from].candidate;
       other < self->members[from].candidate + self->members[from].count; other++)
    if (*other >= self->request->variables && !is_parent(self, *other, to)) return true;
  return false;
}

link_list direct_by_oracle(test_search *self) {
  job *work = self->work;
  const int variables = self->request->variables;
  int *place = memcpy(NEW(work, int, variables), self->place, variables * sizeof(int));
  const counting counts = {.oracle = self, .near = reach_of_blankets(self)};
  search_order(
      work,
      &(order_problem){
          .request = self->request, .near = counts.near, .cost = oracle_cost, .context = &counts},
      place);
  self->place = place;
  self->is_ordered = true;
  search_by_test(self, NULL, false);

  link_list links = {.link = NEW(work, same_step_link, (size_t)variables * variables), .count = 0};
  mixed_graph graph = {.nodes = variables, .arrow = NEW(work, int, (size_t)variables *variables)};
  for (int to = 0; to < variables; to++)
    for (int from = 0; from < variables; from++) {
      if (!is_parent(self, from, to)) continue;
      const orientation reason =
          tail_has_own_parent(self, from, to) ? BY_LAGS : reason_for(self, from, to);
      links.link[links.count++] = (same_step_link){.from = from, .to = to, .reason = reason};
      *arrow_at(&graph, from, to) = 1;
      *arrow_at(&graph, to, from) = reason == OPEN_LINK;
    }
  list_neighbours(work, &graph);
  apply_meek_rules(work, &graph);
  for (same_step_link *next = links.link; next < links.link + links.count; next++)
    if (next->reason == OPEN_LINK && !*arrow_at(&graph, next->to, next->from))
      next->reason = BY_OTHER_ARROWS;
  return links;
}
