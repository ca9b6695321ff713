#include "orient.h"

#include <string.h>

#include "meek.h"
#include "skew.h"

typedef struct {
  const search *owner;
  neighbour_list *parents, *near;
  const local_search *local, *line; /* of the owner, and NULL or a linear one beside it */
  link_list links;
  double **residual; /* three per worker */
} orienting;

static bool is_parent(const orienting *self, int from, int to) {
  return neighbour_bit(&self->parents[to], from) >= 0;
}

/* The two ends' other parents, among those of one end's neighbours. Those that `to` has alone are
 * what a collider shows, so `spares_colliders` leaves them out. */
static uint32_t other_parents(const orienting *self, same_step_link link, int end,
                              bool spares_colliders) {
  uint32_t mask = 0;
  for (int i = 0; i < self->near[end].count; i++) {
    const int k = self->near[end].variable[i];
    const bool is_unshielded = !is_parent(self, k, link.from) && !is_parent(self, link.from, k);
    if (k == link.from || k == link.to || (spares_colliders && is_unshielded)) continue;
    mask |= (uint32_t)(is_parent(self, k, link.from) || is_parent(self, k, link.to)) << i;
  }
  return mask;
}

/* Those that one of the ends reads as shocks. */
static uint32_t other_shocks(const orienting *self, same_step_link link, int end) {
  const target_model *model = self->owner->model;
  uint32_t mask = 0;
  for (int i = 0; i < self->near[end].count; i++) {
    const int k = self->near[end].variable[i],
              holder = is_parent(self, k, end) ? end : link.from + link.to - end;
    mask |= (uint32_t)(k != link.from && k != link.to && is_shock(&model[holder].shocks, k)) << i;
  }
  return mask;
}

typedef enum { WITHOUT_LINK, AS_VALUE, AS_SHOCK } link_entry;

/* Parents that both ends must hold favour no reading. `residual` is NULL, or gets the end's. */
static local_score score_end(const orienting *self, const local_search *local, int worker,
                             same_step_link link, int end, link_entry entry, bool counts_colliders,
                             double *residual) {
  const uint32_t bit = UINT32_C(1) << neighbour_bit(&self->near[end], link.from + link.to - end);
  const same_step_choice choice = {other_parents(self, link, end, false),
                                   other_parents(self, link, end, counts_colliders) |
                                       (entry == WITHOUT_LINK ? 0 : bit),
                                   other_shocks(self, link, end) | (entry == AS_SHOCK ? bit : 0)};
  const local_score score = score_locally(local, worker, end, choice);
  if (residual)
    memcpy(residual, local->workers[worker].residual,
           shape_length(self->owner->task.data) * sizeof(double));
  return score;
}

static local_score both(local_score one, local_score other) {
  return (local_score){one.cost + other.cost, one.shape + other.shape};
}

static double total(local_score score) { return score.cost - score.shape; }

static local_score better(local_score one, local_score other) {
  return total(other) < total(one) ? other : one;
}

/* The three readings of a link. An arrow may pass on its source's value, or only its shock. */
typedef struct {
  local_score value, forward, backward, shared;
  double gain; /* of the link, under the normal likelihood */
} readings;

static readings read_link(const orienting *self, const local_search *local, int worker,
                          same_step_link link, bool counts_colliders) {
  const bool has_shape = local->problem[link.from].has_shape && local->problem[link.to].has_shape;
  double *const *residual = has_shape ? self->residual + (size_t)3 * worker : NULL;
  /* One end after the other, since a test keeps much of its work for the same target. */
  const local_score tail = score_end(self, local, worker, link, link.from, WITHOUT_LINK,
                                     counts_colliders, has_shape ? residual[0] : NULL);
  const local_score turned =
      score_end(self, local, worker, link, link.from, AS_VALUE, counts_colliders, NULL);
  const local_score head = score_end(self, local, worker, link, link.to, WITHOUT_LINK,
                                     counts_colliders, has_shape ? residual[1] : NULL);
  readings found = {.value = both(tail, score_end(self, local, worker, link, link.to, AS_VALUE,
                                                  counts_colliders, NULL)),
                    .backward = both(head, turned),
                    .shared = {INFINITY, 0}};
  found.forward = found.value;
  found.gain = tail.cost + head.cost - fmin(found.value.cost, found.backward.cost);
  if (!local->is_linear) return found;
  const local_score forward = both(tail, score_end(self, local, worker, link, link.to, AS_SHOCK,
                                                   counts_colliders, NULL)),
                    backward = both(head, score_end(self, local, worker, link, link.from, AS_SHOCK,
                                                    counts_colliders, NULL));
  found.forward = better(found.value, forward);
  found.backward = better(found.backward, backward);
  found.shared.cost = fmin(forward.cost, backward.cost);
  found.gain = fmax(found.gain, tail.cost + head.cost - found.shared.cost);
  if (has_shape)
    found.shared.shape = shared_shape_gain(residual[0], residual[1], local->windows.mask,
                                           shape_length(self->owner->task.data), residual[2]);
  return found;
}

/* By the normal likelihood, and whatever the shapes say. */
static bool is_plain_arrow(readings of, double margin) {
  return of.value.cost + margin < fmin(of.backward.cost, of.shared.cost) &&
         total(of.value) + margin < fmin(total(of.backward), total(of.shared));
}

/* An estimate of shape adds noise of its own. */
static bool is_shaped_arrow(readings of, double margin) {
  return of.forward.shape > of.backward.shape &&
         total(of.forward) + fmax(margin, DECISIVE_GAIN) + DECISIVE_GAIN < total(of.backward) &&
         total(of.forward) + DECISIVE_GAIN < total(of.shared);
}

static orientation reason_for(const orienting *self, int worker, same_step_link link) {
  if (is_ruled(self->owner->request, link.from, link.to)) return BY_RULE;
  const int bit = neighbour_bit(&self->near[link.to], link.from);
  /* Counts of coincidences are the same both ways. */
  if (self->owner->task.coincidences) return OPEN_LINK;
  if (bit < 0 || neighbour_bit(&self->near[link.from], link.to) < 0) return OPEN_LINK;
  const local_search *local = self->local;
  readings found = read_link(self, local, worker, link, false);
  const table *raw = self->owner->request->raw;
  if (self->line && !is_nominal(raw, link.from) && !is_nominal(raw, link.to)) {
    /* Curves fit shared shocks better one way round than the other, as soon as they are not normal.
     */
    const readings straight = read_link(self, self->line, worker, link, false);
    const bool is_curved = self->owner->test->deviance ? found.gain > 2 * straight.gain
                                                       : straight.gain < self->line->price;
    if (!is_curved) local = self->line;
    if (!is_curved) found = straight;
  }
  /* The plainest arrow saves one weight, so no margin may ask for most of its price. */
  const double margin =
      local->is_linear || !self->owner->test->deviance ? local->price / 2 : KERNEL_MARGIN;

  const double skew = local->problem[link.to].skew[bit];
  if (skew < 0 && beats(0, skew * skew)) return OPEN_LINK;
  /* A weight that is saved may be one that feedback cancels, the more so the closer the link is to
   * exact. */
  const double closeness = self->owner->prepared ? fmax(found.gain, 0) / local->windows.count : 0;
  if (is_plain_arrow(found, margin + closeness)) return BY_LAGS;
  if (other_parents(self, link, link.to, true) != other_parents(self, link, link.to, false))
    found = read_link(self, local, worker, link, true);
  if (is_plain_arrow(found, margin + closeness)) return BY_COLLIDER;
  /* The fit of a curve is evidence too, and where the two disagree neither decides. */
  const bool is_opposed = !local->is_linear && found.backward.cost + margin < found.forward.cost;
  if (!is_opposed && is_shaped_arrow(found, margin)) return BY_SHAPE;
  return skew > SKEW_MARGIN ? BY_SKEW : OPEN_LINK;
}

static void link_task(void *context, int task, int worker) {
  const orienting *self = context;
  self->links.link[task].reason = reason_for(self, worker, self->links.link[task]);
}

static bool form_collider(const orienting *self, same_step_link one, same_step_link other) {
  return one.to == other.to && one.from != other.from && !is_parent(self, one.from, other.from) &&
         !is_parent(self, other.from, one.from);
}

/* Whether `to` has a lagged parent that `from` lacks. */
static bool has_own_lagged_parent(const search *owner, same_step_link link) {
  const target_model *head = &owner->model[link.to], *tail = &owner->model[link.from];
  for (int i = 0; i < head->n_members; i++)
    if (head->members[i] >= owner->request->variables &&
        head->members[i] < candidate_count(owner->request) && !holds_member(tail, head->members[i]))
      return true;
  return false;
}

/* A link cannot be reversed alone where a longer path joins its ends, so it takes its partner's
 * evidence. Without a deviance there is none to weigh, and every collider counts. The links of one
 * target are contiguous. */
static void complete_colliders(const orienting *self) {
  same_step_link *link = self->links.link;
  const int count = self->links.count;
  for (int i = 0, first = 0; i < count; i++) {
    if (link[i].to != link[first].to) first = i;
    if (link[i].reason == OPEN_LINK && !self->owner->prepared &&
        has_own_lagged_parent(self->owner, link[i]))
      link[i].reason = BY_LAGS;
    for (int k = first; k < count && link[k].to == link[i].to && link[i].reason == OPEN_LINK; k++)
      if (form_collider(self, link[i], link[k]) &&
          (link[k].reason == BY_COLLIDER || !self->owner->test->deviance))
        link[i].reason = BY_COLLIDER;
  }
}

/* An arrow that Meek's rules force counts only where the order agrees. */
static void propagate(job *work, int variables, link_list links) {
  int *arrow = NEW(work, int, (size_t)variables *variables);
  mixed_graph graph = {.nodes = variables, .arrow = arrow};
  for (const same_step_link *next = links.link; next < links.link + links.count; next++) {
    *arrow_at(&graph, next->from, next->to) = 1;
    *arrow_at(&graph, next->to, next->from) = next->reason == OPEN_LINK;
  }
  list_neighbours(work, &graph);
  apply_meek_rules(work, &graph);
  for (same_step_link *next = links.link; next < links.link + links.count; next++)
    if (next->reason == OPEN_LINK && !*arrow_at(&graph, next->to, next->from))
      next->reason = BY_OTHER_ARROWS;
}

link_list list_links(const search *owner) {
  const int variables = owner->request->variables;
  link_list links = {NULL, 0};
  for (int is_filling = 0; is_filling < 2; is_filling++) {
    links = (link_list){NEW(owner->work, same_step_link, links.count), 0};
    for (int j = 0; j < variables; j++)
      for (int i = 0; i < owner->model[j].n_members; i++) {
        if (owner->model[j].members[i] >= variables) continue;
        if (is_filling)
          links.link[links.count] = (same_step_link){owner->model[j].members[i], j, OPEN_LINK};
        links.count++;
      }
  }
  return links;
}

link_list orient_links(const search *owner, const search *linear) {
  if (!has_same_step(owner->request)) return (link_list){NULL, 0};
  job *work = owner->work;
  const int variables = owner->request->variables;
  orienting self = {owner, NEW(work, neighbour_list, variables),
                    NEW(work, neighbour_list, variables), .links = list_links(owner)};
  if (self.links.count == 0) return self.links;
  const same_step_link *end = self.links.link + self.links.count;
  for (const same_step_link *next = self.links.link; next < end; next++) {
    add_neighbour(&self.parents[next->to], next->from);
    add_neighbour(&self.near[next->to], next->from);
  }
  for (const same_step_link *next = self.links.link; next < end; next++)
    add_neighbour(&self.near[next->from], next->to);
  for (const same_step_link *next = self.links.link; next < end; next++)
    for (int side = 0; side < 2; side++) {
      const int one = side ? next->from : next->to, other = side ? next->to : next->from;
      for (int i = 0; i < self.parents[other].count; i++)
        if (self.parents[other].variable[i] != one)
          add_neighbour(&self.near[one], self.parents[other].variable[i]);
    }
  self.local = local_search_new(owner, self.near, NULL, false);
  if (linear && !owner->test->is_linear && !owner->test->stratifies)
    self.line = local_search_new(linear, self.near, NULL, false);
  if (linear) self.residual = series_vectors(work, owner->task.data, 3 * work->threads);

  job_run(work, "Directions", self.links.count, 2e5 * self.links.count, link_task, &self);
  if (!owner->task.coincidences) complete_colliders(&self);
  propagate(work, variables, self.links);
  return self.links;
}

bool *drop_open_links(const search *owner, link_list links) {
  bool *has_changed = NEW(owner->work, bool, owner->request->variables);
  for (const same_step_link *next = links.link; next < links.link + links.count; next++) {
    if (next->reason != OPEN_LINK) continue;
    drop_member(&owner->model[next->to], next->from);
    has_changed[next->to] = true;
  }
  return has_changed;
}
