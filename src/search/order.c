#include "order.h"

#include <stdlib.h>
#include <string.h>

#include "skew.h"

enum { REMEMBERED_BITS = 7, MAX_SWEEPS = 20, DENSE_NEIGHBOURS = 8 };
enum { MAX_EXACT = 7, MAX_EXACT_IF_COSTLY = 4 };
static const double LEAST_GAIN = 1e-4, BROKEN_RULE = 1e9;

typedef struct {
  uint32_t earlier;
  bool is_known;
  double cost;
} known_cost;

/* Variables that a list joins, directly or not, are contiguous in `sequence`. */
typedef struct {
  const search *owner;
  target_model *blanket;
  neighbour_list *near;
  const local_search *local;
  int *first_related, *related; /* per variable: those in its list, or with it in theirs */
  int *sequence, *group_end, *visits;
  known_cost *known;
  int sweeps;
} ordering;

static bool has_same_step_offer(const search *owner, const boundary *set) {
  for (const offer *next = set->offers; next < set->offers + owner->request->variables; next++)
    if (next->bar != NOT_OFFERED &&
        (next->is_member || next->widening > 1 ||
         screen_with(set->test, set->worker, next->candidate, next->bar).strength > next->bar))
      return true;
  return false;
}

/* With every present value on offer, the set is a Markov blanket. It holds the target's same-step
 * parents and children, and its children's other parents. */
static void blanket_task(void *context, int target, int worker) {
  const ordering *self = context;
  const search *owner = self->owner;
  search_worker *own = load_model(owner, worker, target, &owner->model[target], ALL_SAME_STEP);
  boundary *set = &own->set;
  if (owner->prepared) set->room = smaller(set->room, set->given.n_members + MAX_NEIGHBOURS);
  if (has_same_step_offer(owner, set)) grow_and_shrink(set);
  save_model(owner, own, &self->blanket[target]);
}

typedef struct {
  double deviance;
  int rank, variable;
} ranked_variable;

static int by_deviance(const void *a, const void *b) {
  const ranked_variable *one = a, *other = b;
  if (one->deviance != other->deviance) return one->deviance < other->deviance ? -1 : 1;
  return one->rank - other->rank;
}

/* The best predicted go first. Unlike the columns' order, that belongs to the data. */
static int *starting_order(const search *owner) {
  const int variables = owner->request->variables;
  ranked_variable *ranked = NEW(owner->work, ranked_variable, variables);
  for (int j = 0; j < variables; j++) {
    const double deviance = owner->model[j].deviance;
    ranked[j] = (ranked_variable){isfinite(deviance) ? round(1e3 * deviance) : 0,
                                  owner->request->rank[j], j};
  }
  qsort(ranked, variables, sizeof *ranked, by_deviance);
  int *order = NEW(owner->work, int, variables);
  for (int i = 0; i < variables; i++) owner->place[order[i] = ranked[i].variable] = i;
  return order;
}

/* A bad order needs edges outside the blankets. A deviance shows their lack, but a count of edges
 * must be able to hold them, so there each list grows to all that it reaches. */
static void add_distant_neighbours(ordering *self, const int *order) {
  for (int k = 0; k < self->owner->request->variables; k++) {
    neighbour_list *near = &self->near[order[k]];
    for (int i = 0; i < near->count; i++) {
      const neighbour_list *next = &self->near[near->variable[i]];
      for (int n = 0; n < next->count; n++)
        if (next->variable[n] != order[k]) add_neighbour(near, next->variable[n]);
    }
  }
}

static int list_neighbours_of_all(ordering *self, const int *order) {
  const search *owner = self->owner;
  const int variables = owner->request->variables;
  int count = 0;
  for (int is_mirrored = 0; is_mirrored < 2; is_mirrored++)
    for (int k = 0; k < variables; k++) {
      const int j = order[k];
      for (int i = 0; i < self->blanket[j].n_members; i++) {
        const int other = self->blanket[j].members[i];
        if (other < variables)
          add_neighbour(&self->near[is_mirrored ? other : j], is_mirrored ? j : other);
      }
    }
  if (!owner->test->deviance) add_distant_neighbours(self, order);
  for (int j = 0; j < variables; j++) count += self->near[j].count;
  return count;
}

static void list_related(ordering *self, int links) {
  const int variables = self->owner->request->variables;
  int *first = self->first_related = NEW(self->owner->work, int, variables + 2);
  self->related = NEW(self->owner->work, int, 2 * links);
  for (int is_filling = 0; is_filling < 2; is_filling++) {
    for (int j = 0; j < variables; j++)
      for (int i = 0; i < self->near[j].count; i++) {
        const int other = self->near[j].variable[i];
        for (int end = 0; end <= (neighbour_bit(&self->near[other], j) < 0); end++) {
          const int at = end ? other : j;
          if (is_filling)
            self->related[first[at + 1]++] = end ? j : other;
          else
            first[at + 2]++;
        }
      }
    for (int j = 0; !is_filling && j < variables; j++) first[j + 2] += first[j + 1];
  }
}

static void sort_by_place(const int *place, int *list, int count) {
  for (int i = 1; i < count; i++) {
    const int moving = list[i];
    int j = i;
    for (; j > 0 && place[list[j - 1]] > place[moving]; j--) list[j] = list[j - 1];
    list[j] = moving;
  }
}

static int list_groups(ordering *self, const int *order, bool *is_linked) {
  int count = 0, groups = 0;
  for (int k = 0; k < self->owner->request->variables; k++) {
    if (is_linked[order[k]] || self->near[order[k]].count == 0) continue;
    const int begin = count;
    is_linked[self->sequence[count++] = order[k]] = true;
    for (int at = begin; at < count; at++) {
      const int j = self->sequence[at];
      for (int i = self->first_related[j]; i < self->first_related[j + 1]; i++)
        if (!is_linked[self->related[i]])
          is_linked[self->sequence[count++] = self->related[i]] = true;
    }
    sort_by_place(self->owner->place, self->sequence + begin, count - begin);
    self->group_end[groups++] = count;
  }
  return groups;
}

static uint32_t earlier_neighbours(const ordering *self, int target) {
  const int *place = self->owner->place;
  uint32_t earlier = 0;
  for (int i = 0; i < self->near[target].count; i++)
    earlier |= (uint32_t)(place[self->near[target].variable[i]] < place[target]) << i;
  return earlier;
}

/* The skew of the series counts against a parent that it takes for a child. */
static double cost_of(const ordering *self, int worker, int target, same_step_choice choice) {
  const local_score score = score_locally(self->local, worker, target, choice);
  const boundary *set = &self->local->workers[worker].set;
  const int count = self->near[target].count;
  double cost = score.cost - score.shape;
  for (int i = 0; self->local->is_linear && i < count; i++)
    if (set->offers[i].is_member || set->offers[set->n_offers - count + i].is_member)
      cost += pow(fmin(self->local->problem[target].skew[i], 0), 2);
  return cost;
}

/* The earlier neighbours are read all as values, or all as shocks. Leaves the better in `choice`.
 */
static double best_reading(const ordering *self, int worker, int target, same_step_choice *choice) {
  const double as_values = cost_of(self, worker, target, *choice);
  if (!self->local->is_linear || self->local->is_provisional || choice->allowed == 0)
    return as_values;
  const same_step_choice other = {choice->allowed, 0, choice->allowed};
  const double as_shocks = cost_of(self, worker, target, other);
  if (!(as_shocks < as_values - LEAST_GAIN)) return as_values;
  *choice = other;
  return as_shocks;
}

static double cost_given(const ordering *self, int worker, int target, uint32_t earlier) {
  const uint32_t hash = earlier * UINT32_C(2654435761) >> (32 - REMEMBERED_BITS);
  known_cost *known = &self->known[((size_t)target << REMEMBERED_BITS) + hash];
  if (known->is_known && known->earlier == earlier) return known->cost;
  *known = (known_cost){
      earlier, true, best_reading(self, worker, target, &(same_step_choice){.allowed = earlier})};
  for (int i = 0; i < self->near[target].count; i++)
    if (!(earlier >> i & 1) &&
        rule_for(self->owner->request, target, self->near[target].variable[i]) == REQUIRED)
      known->cost += BROKEN_RULE;
  return known->cost;
}

static void move_within(int *place, int *sequence, int from, int to) {
  for (const int step = to > from ? 1 : -1; from != to; from += step) {
    const int one = sequence[from], other = sequence[from + step], held = place[one];
    place[sequence[from + step] = one] = place[other];
    place[sequence[from] = other] = held;
  }
}

static int find_in(const int *sequence, int variable) {
  int at = 0;
  while (sequence[at] != variable) at++;
  return at;
}

/* Only its place among the related variables matters, so it is tried after each of them. */
static bool move_to_best(const ordering *self, int worker, int *sequence, int moving) {
  int *place = self->owner->place, *related = self->related + self->first_related[moving];
  const int count = self->first_related[moving + 1] - self->first_related[moving];
  sort_by_place(place, related, count);
  uint32_t earlier = 0;
  double others = 0, least = cost_given(self, worker, moving, 0), present = least;
  int best = 0, now = 0;
  for (int k = 0; k < count && !job_stopped(self->owner->work); k++) {
    const int passed = related[k], bit = neighbour_bit(&self->near[moving], passed),
              back = neighbour_bit(&self->near[passed], moving);
    if (bit >= 0) earlier |= UINT32_C(1) << bit;
    if (back >= 0) {
      const uint32_t with = earlier_neighbours(self, passed) | UINT32_C(1) << back;
      others += cost_given(self, worker, passed, with ^ UINT32_C(1) << back) -
                cost_given(self, worker, passed, with);
    }
    const double total = others + cost_given(self, worker, moving, earlier);
    if (place[passed] < place[moving]) {
      present = total;
      now = k + 1;
    }
    if (total < least - LEAST_GAIN) {
      least = total;
      best = k + 1;
    }
  }
  if (!(least < present - LEAST_GAIN)) return false;
  move_within(place, sequence, find_in(sequence, moving),
              find_in(sequence, related[best > now ? best - 1 : best]));
  return true;
}

/* `placed` has a bit per entry of `sequence`. */
static double cost_after(const ordering *self, int worker, const int *sequence, int size, int at,
                         unsigned placed) {
  uint32_t earlier = 0;
  for (int i = 0; i < size; i++) {
    const int bit = placed >> i & 1 ? neighbour_bit(&self->near[sequence[at]], sequence[i]) : -1;
    if (bit >= 0) earlier |= UINT32_C(1) << bit;
  }
  return cost_given(self, worker, sequence[at], earlier);
}

/* Single moves can stick where only two together gain. A small group gets its best order by dynamic
 * programming over subsets (Silander and Myllymaki 2006). */
static void order_exactly(const ordering *self, int worker, int *sequence, int size) {
  double least[1 << MAX_EXACT] = {0};
  int last[1 << MAX_EXACT] = {0}, before[MAX_EXACT];
  if (size < 2 || size > MAX_EXACT) return;
  const unsigned all = (1U << size) - 1;
  for (unsigned set = 1; set <= all; set++) {
    if (job_stopped(self->owner->work)) return;
    least[set] = INFINITY;
    /* Ties keep the present order. */
    for (int i = size - 1; i >= 0; i--) {
      if (!(set >> i & 1)) continue;
      const unsigned rest = set ^ 1U << i;
      const double cost = least[rest] + cost_after(self, worker, sequence, size, i, rest);
      if (isfinite(least[set]) && !(cost < least[set] - LEAST_GAIN)) continue;
      least[set] = cost;
      last[set] = i;
    }
  }
  memcpy(before, sequence, size * sizeof(int));
  for (unsigned set = all; set; set ^= 1U << last[set], size--)
    move_within(self->owner->place, sequence, find_in(sequence, before[last[set]]), size - 1);
}

static void group_task(void *context, int group, int worker) {
  const ordering *self = context;
  const int begin = group > 0 ? self->group_end[group - 1] : 0,
            size = self->group_end[group] - begin;
  int *sequence = self->sequence + begin, *visits = self->visits + begin;
  const bool is_cheap = self->local->is_linear || !self->owner->prepared;
  if (self->sweeps > 0 && size <= (is_cheap ? MAX_EXACT : MAX_EXACT_IF_COSTLY)) {
    order_exactly(self, worker, sequence, size);
    return;
  }
  memcpy(visits, sequence, size * sizeof(int));
  bool has_moved = true;
  for (int sweep = 0; sweep < self->sweeps && has_moved; sweep++) {
    has_moved = false;
    for (int i = 0; i < size && !job_stopped(self->owner->work); i++)
      has_moved |= move_to_best(self, worker, sequence, visits[i]);
  }
}

/* A test that reads the data keeps much of its work while the target stays the same. */
static void all_subsets_task(void *context, int target, int worker) {
  const ordering *self = context;
  const int count = self->near[target].count;
  for (uint32_t k = 0; count > 0 && count < MAX_EXACT_IF_COSTLY && k < UINT32_C(1) << count; k++)
    if (!job_stopped(self->owner->work)) cost_given(self, worker, target, k);
}

static void adopt_task(void *context, int target, int worker) {
  const ordering *self = context;
  if (self->near[target].count == 0) return;
  same_step_choice choice = {.allowed = earlier_neighbours(self, target)};
  double least = best_reading(self, worker, target, &choice);
  /* Now each may be read in its own way. */
  for (int i = 0;
       self->local->is_linear && !self->local->is_provisional && i < self->near[target].count;
       i++) {
    if (!(choice.allowed >> i & 1) || choice.allowed == UINT32_C(1) << i) continue;
    const same_step_choice other = {choice.allowed, 0, choice.shocks ^ UINT32_C(1) << i};
    const double cost = cost_of(self, worker, target, other);
    if (!(cost < least - LEAST_GAIN)) continue;
    least = cost;
    choice = other;
  }
  score_locally(self->local, worker, target, choice);
  adopt_local_set(self->local, worker, target);
}

static bool has_link(const search *owner, int from, int to) {
  return holds_member(&owner->model[to], from);
}

/* Moves each variable behind its same-step parents, and where those allow, behind the variables
 * that a rule puts first. Otherwise the pair would be tested the forbidden way round. */
static void follow_rules(const search *owner) {
  const int variables = owner->request->variables;
  int *waits = NEW(owner->work, int, variables), *before = NEW(owner->work, int, variables);
  for (int j = 0; j < variables; j++) {
    before[j] = owner->place[j];
    owner->place[j] = -1;
  }
  for (int placed = -1, next = -1; placed < variables; placed++) {
    if (next >= 0) owner->place[next] = placed;
    for (int i = larger(next, 0); i < (next < 0 ? variables : next + 1); i++)
      for (int j = 0; j < variables; j++) {
        const int wait = i == j ? 0
                         : has_link(owner, i, j)
                             ? variables
                             : is_ruled(owner->request, i, j) && !is_ruled(owner->request, j, i);
        waits[j] += next < 0 ? wait : -wait;
      }
    next = -1;
    for (int j = 0; j < variables; j++)
      if (owner->place[j] < 0 && (next < 0 || waits[j] < waits[next] ||
                                  (waits[j] == waits[next] && before[j] < before[next])))
        next = j;
  }
}

static order_result order_links(const search *owner, bool may_be_provisional) {
  job *work = owner->work;
  const int variables = owner->request->variables;
  ordering self = {.owner = owner,
                   .blanket = models_new(owner, variables),
                   .near = NEW(work, neighbour_list, variables),
                   .sequence = NEW(work, int, variables),
                   .group_end = NEW(work, int, variables),
                   .visits = NEW(work, int, variables)};
  /* Variables that this test does not search keep what an earlier one found. */
  copy_models(owner, self.blanket, owner->model);
  for_targets(owner, "Same-step neighbours", 2, blanket_task, &self);
  const int *order = starting_order(owner);
  const int links = list_neighbours_of_all(&self, order);
  if (links == 0) return (order_result){NULL, false};
  order_result result = {NEW(work, bool, variables), false};
  list_related(&self, links);
  const int groups = list_groups(&self, order, result.is_linked);
  result.is_provisional =
      may_be_provisional && links > DENSE_NEIGHBOURS * self.group_end[groups - 1];
  self.sweeps = result.is_provisional ? 0 : MAX_SWEEPS;
  self.local = local_search_new(owner, self.near, self.blanket, result.is_provisional);
  self.known = NEW(work, known_cost, (size_t)variables << REMEMBERED_BITS);
  const double each = self.local->is_linear || !owner->prepared
                          ? 2e4
                          : 50 * owner->test->cost * owner->task.data->length;
  if (owner->test->residual)
    job_run(work, "Order", variables, each * links, all_subsets_task, &self);
  job_run(work, "Order", groups, 4 * each * links, group_task, &self);
  /* The search that follows such a test's order finds the same parents. Only rules need them now.
   */
  if (!owner->test->residual || owner->request->rules)
    job_run(work, "Order", variables, each * links, adopt_task, &self);
  return result;
}

order_result search_order(const search *owner, bool may_be_provisional) {
  if (!has_same_step(owner->request)) return (order_result){NULL, false};
  const order_result result = order_links(owner, may_be_provisional);
  if (owner->request->rules) follow_rules(owner);
  return result;
}
