#include "order.h"

#include <math.h>
#include <string.h>

enum { REMEMBERED_BITS = 7, MAX_SWEEPS = 20, MAX_EXACT = 7 };
static const double LEAST_GAIN = 1e-4, BROKEN_RULE = 1e9;

typedef struct {
  uint32_t earlier;
  bool is_known;
  double cost;
} known_cost;

/* Variables that a list joins, directly or not, are contiguous in `sequence`. */
typedef struct {
  job *work;
  const order_problem *task;
  const neighbour_list *near;
  int *place;
  int *first_related, *related; /* per variable: those in its list, or with it in theirs */
  int *sequence, *group_end, *visits;
  known_cost *known;
} ordering;

static void list_related(ordering *self, int links) {
  const int variables = self->task->request->variables;
  int *first = self->first_related = NEW(self->work, int, variables + 2);
  self->related = NEW(self->work, int, 2 * links);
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
  for (int k = 0; k < self->task->request->variables; k++) {
    if (is_linked[order[k]] || self->near[order[k]].count == 0) continue;
    const int begin = count;
    is_linked[self->sequence[count++] = order[k]] = true;
    for (int at = begin; at < count; at++) {
      const int j = self->sequence[at];
      for (int i = self->first_related[j]; i < self->first_related[j + 1]; i++)
        if (!is_linked[self->related[i]])
          is_linked[self->sequence[count++] = self->related[i]] = true;
    }
    sort_by_place(self->place, self->sequence + begin, count - begin);
    self->group_end[groups++] = count;
  }
  return groups;
}

static uint32_t earlier_neighbours(const ordering *self, int target) {
  uint32_t earlier = 0;
  for (int i = 0; i < self->near[target].count; i++)
    earlier |= (uint32_t)(self->place[self->near[target].variable[i]] < self->place[target]) << i;
  return earlier;
}

static double cost_given(const ordering *self, int worker, int target, uint32_t earlier) {
  const uint32_t hash = earlier * UINT32_C(2654435761) >> (32 - REMEMBERED_BITS);
  known_cost *known = &self->known[((size_t)target << REMEMBERED_BITS) + hash];
  if (known->is_known && known->earlier == earlier) return known->cost;
  *known = (known_cost){.earlier = earlier,
                        .is_known = true,
                        .cost = self->task->cost(self->task->context, worker, target, earlier)};
  for (int i = 0; i < self->near[target].count; i++)
    if (!(earlier >> i & 1) &&
        is_ruled(self->task->request, self->near[target].variable[i], target))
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
  int *place = self->place, *related = self->related + self->first_related[moving];
  const int count = self->first_related[moving + 1] - self->first_related[moving];
  sort_by_place(place, related, count);
  uint32_t earlier = 0;
  double others = 0, least = cost_given(self, worker, moving, 0), present = least;
  int best = 0, now = 0;
  for (int k = 0; k < count && !job_stopped(self->work); k++) {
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
 * programming over subsets. */
static void order_exactly(const ordering *self, int worker, int *sequence, int size) {
  double least[1 << MAX_EXACT] = {0};
  int last[1 << MAX_EXACT] = {0}, before[MAX_EXACT];
  if (size < 2 || size > MAX_EXACT) return;
  const unsigned all = (1U << size) - 1;
  for (unsigned set = 1; set <= all; set++) {
    if (job_stopped(self->work)) return;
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
    move_within(self->place, sequence, find_in(sequence, before[last[set]]), size - 1);
}

static void group_task(void *context, int group, int worker) {
  const ordering *self = context;
  const int begin = group > 0 ? self->group_end[group - 1] : 0,
            size = self->group_end[group] - begin;
  int *sequence = self->sequence + begin, *visits = self->visits + begin;
  if (size <= MAX_EXACT) {
    order_exactly(self, worker, sequence, size);
    return;
  }
  memcpy(visits, sequence, size * sizeof(int));
  bool has_moved = true;
  for (int sweep = 0; sweep < MAX_SWEEPS && has_moved; sweep++) {
    has_moved = false;
    for (int i = 0; i < size && !job_stopped(self->work); i++)
      has_moved |= move_to_best(self, worker, sequence, visits[i]);
  }
}

void search_order(job *work, const order_problem *task, int *place) {
  const int variables = task->request->variables;
  ordering self = {.work = work,
                   .task = task,
                   .near = task->near,
                   .place = place,
                   .sequence = NEW(work, int, variables),
                   .group_end = NEW(work, int, variables),
                   .visits = NEW(work, int, variables),
                   .known = NEW(work, known_cost, (size_t)variables << REMEMBERED_BITS)};
  int *order = NEW(work, int, variables), links = 0;
  for (int j = 0; j < variables; j++) {
    order[place[j]] = j;
    links += task->near[j].count;
  }
  list_related(&self, links);
  job_run(work, "Order", list_groups(&self, order, NEW(work, bool, variables)), 1e5 * links,
          group_task, &self);
}
