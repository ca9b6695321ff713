#include "selection.h"

#include <math.h>
#include <stdlib.h>

#include "linalg/distributions.h"
#include "linalg/ranks.h"
#include "local_rate.h"

/* Beside clear edges, Benjamini and Hochberg's rule spends its 5% on candidates that are most
 * likely false. So those that fail Bonferroni's also need a local rate of at most this many times
 * alpha: about 1 in 3. Even odds would be too lenient, since an edge at the wrong lag errs twice.
 */
static const double LOCAL_RATIO = 7;
/* The pairs that pass at this rate form the family of further lags. It is fixed, so that no p-value
 * depends on alpha. */
static const double PAIR_RATE = 0.05;

typedef struct {
  size_t cell;
  int kind;
  double p, weighted, adjusted;
} hypothesis;

/* Only what can reach `bound` is listed, which spares a sort. All are counted. */
typedef struct {
  hypothesis *listed;
  size_t count;
  double bound, weight[CANDIDATE_KINDS], size[CANDIDATE_KINDS], end[SCORE_BANDS + 1];
  band_table bands;
} test_family;

static test_family family_new(job *work, size_t most, double bound) {
  test_family self = {
      .listed = NEW(work, hypothesis, most), .bound = bound, .weight = {1, LINK_WEIGHT}};
  fill_band_ends(self.end);
  return self;
}

static int band_of(const test_family *self, double p) {
  int band = SCORE_BANDS - 1;
  while (band > 0 && p < self->end[band]) band--;
  return band;
}

static void add_test(test_family *self, size_t cell, int kind, double p) {
  if (isnan(p)) return;
  self->size[kind]++;
  self->bands.of[kind][band_of(self, p)]++;
  if (p <= self->bound / self->weight[1])
    self->listed[self->count++] = (hypothesis){.cell = cell, .kind = kind, .p = p};
}

static int by_weighted(const void *a, const void *b) {
  const hypothesis *one = a, *other = b;
  if (one->weighted != other->weighted) return one->weighted < other->weighted ? -1 : 1;
  return one->cell < other->cell ? -1 : one->cell > other->cell;
}

static void step_through(const test_family *self, adjustment method, double size) {
  double harmonic = 1, limit = method == HOLM ? 0 : 1;
  for (size_t k = 2; method == BY_RATE && (double)k <= size; k++) harmonic += 1 / (double)k;
  for (size_t k = 0; k < self->count; k++) {
    const size_t i = method == HOLM ? k : self->count - 1 - k;
    const double factor = method <= BY_RATE      ? harmonic * size / (double)(i + 1)
                          : method <= HOCHBERG   ? size - (double)i
                          : method == BONFERRONI ? size
                                                 : 1,
                 own = fmin(factor * self->listed[i].weighted, 1);
    self->listed[i].adjusted = limit = method == HOLM ? fmax(limit, own) : fmin(limit, own);
  }
}

static void adjust_family(const test_family *self, adjustment method) {
  const double size = self->size[0] + self->size[1],
               mean_weight =
                   (self->weight[0] * self->size[0] + self->weight[1] * self->size[1]) / size;
  hypothesis *end = self->listed + self->count;
  for (hypothesis *next = self->listed; next < end; next++)
    next->weighted =
        method == UNADJUSTED ? next->p : fmin(next->p * mean_weight / self->weight[next->kind], 1);
  qsort(self->listed, self->count, sizeof(hypothesis), by_weighted);
  step_through(self, method, size);
  band_table rate;
  bool has_rates = false;
  for (hypothesis *next = self->listed; next < end; next++) {
    const double alone = size * next->weighted;
    if (method == LOCAL_RATE &&
        next->adjusted < fmin(alone, fmin(1 / LOCAL_RATIO, self->bound * (1 + 1e-9)))) {
      if (!has_rates) rate = local_rates(&self->bands, self->weight);
      has_rates = true;
      next->adjusted = fmin(
          fmax(next->adjusted, rate.of[next->kind][band_of(self, next->p)] / LOCAL_RATIO), alone);
    }
    next->adjusted = fmax(next->adjusted, next->p);
  }
}

/* A pair's test has the later variable as its target. If only the earlier one was asked for, it
 * takes the test over. */
static void close_pairs(const search_request *request, const int *place) {
  for (int target = 0; target < request->variables; target++)
    for (int source = 0, is_asked = is_target(request, target); source < request->variables;
         source++) {
      if (place[source] < place[target]) continue;
      const size_t cell = result_index(request, target, source),
                   twin = result_index(request, source, target);
      const bool takes_over =
          is_asked && request->n_targets < request->variables && !is_target(request, source);
      request->statistic[cell] = takes_over ? request->statistic[twin] : NAN;
      request->p_value[cell] = takes_over ? request->p_value[twin] : NAN;
      if (!takes_over && (request->marks[cell] != FORBIDDEN || source == target))
        request->marks[cell] = NO_CANDIDATE;
    }
}

void close_cells(const search_request *request, const int *place) {
  const size_t cells = result_index(request, request->variables, 0);
  for (size_t cell = 0; cell < cells; cell++)
    request->marks[cell] = request->rules ? request->rules[cell] : 0;
  if (has_same_step(request)) close_pairs(request, place);
  for (size_t cell = 0; cell < cells; cell++)
    if (isnan(request->statistic[cell]) || request->marks[cell] == FORBIDDEN)
      request->statistic[cell] = request->p_value[cell] = NAN;
}

candidate_table table_of(const search_request *request) {
  return (candidate_table){.variables = request->variables,
                           .n_lags = request->n_lags,
                           .lags = request->lags,
                           .n_targets = request->n_targets,
                           .targets = request->targets,
                           .is_compact = false,
                           .statistic = request->statistic,
                           .p_value = request->p_value,
                           .pair_p = request->pair_p,
                           .rules = request->marks,
                           .link_weight = LINK_WEIGHT};
}

static size_t first_cell(const candidate_table *tests, int which) {
  return (size_t)(tests->is_compact ? which : tests->targets[which]) * tests->variables *
         tests->n_lags;
}

static bool is_same_step(const candidate_table *tests, int layer) {
  return tests->n_lags > 1 && tests->lags[layer] == 0;
}

static void add_cells(cell_list *to, const test_family *from) {
  for (size_t k = 0; k < from->count; k++)
    to->entry[to->count++] =
        (adjusted_cell){.cell = from->listed[k].cell, .adjusted = from->listed[k].adjusted};
}

/* A pair's strongest lag passes with it. The further lags of the pairs that pass are a family of
 * their own. A pair is listed by the cell of its first lag. */
static void add_pairs(job *work, const candidate_table *tests, const test_family *pairs,
                      double tested, cell_list *to) {
  const int layers = tests->n_lags - is_same_step(tests, 0);
  test_family further = family_new(work, pairs->count * layers, 1);
  for (const hypothesis *pair = pairs->listed; pair < pairs->listed + pairs->count; pair++) {
    size_t best = pair->cell;
    for (int k = 0; pair->kind == 0 && k < layers; k++) {
      const size_t cell = pair->cell + (size_t)k * tests->variables;
      if (isnan(tests->p_value[best]) || tests->p_value[cell] < tests->p_value[best] ||
          (tests->statistic && tests->p_value[cell] == tests->p_value[best] &&
           fabs(tests->statistic[cell]) > fabs(tests->statistic[best])))
        best = cell;
    }
    for (int k = 0; k < (pair->kind == 0 ? layers : 1); k++) {
      const size_t cell = pair->cell + (size_t)k * tests->variables;
      const double p = tests->p_value[cell];
      if (isnan(p)) continue;
      if (cell != best && pair->adjusted <= PAIR_RATE) add_test(&further, to->count, 0, p);
      to->entry[to->count++] =
          (adjusted_cell){.cell = cell,
                          .adjusted = cell == best || pair->adjusted <= PAIR_RATE
                                          ? pair->adjusted
                                          : fmax(pair->adjusted, fmin(p * tested, 1))};
    }
  }
  adjust_family(&further, LOCAL_RATE);
  for (const hypothesis *next = further.listed; next < further.listed + further.count; next++)
    to->entry[next->cell].adjusted = fmax(to->entry[next->cell].adjusted, next->adjusted);
}

cell_list adjust_cells(job *work, const candidate_table *tests, adjustment method, double bound) {
  const size_t slice = (size_t)tests->variables * tests->n_lags, cells = slice * tests->n_targets;
  const bool by_pairs = method == LOCAL_RATE && tests->pair_p;
  test_family cross = family_new(work, by_pairs ? 2 * cells / tests->n_lags : cells,
                                 by_pairs ? fmax(bound, PAIR_RATE) : bound),
              own = family_new(work, (size_t)tests->n_targets * tests->n_lags, bound);
  if (by_pairs) cross.weight[1] = tests->link_weight;
  double tested = 0;
  for (int j = 0; j < tests->n_targets; j++)
    for (int layer = 0; layer < tests->n_lags; layer++)
      for (int i = 0; i < tests->variables; i++) {
        const size_t cell = first_cell(tests, j) + (size_t)layer * tests->variables + i;
        const bool is_now = is_same_step(tests, layer);
        tested += !isnan(tests->p_value[cell]);
        if (i == tests->targets[j])
          add_test(&own, cell, 0, tests->p_value[cell]);
        else if (!by_pairs || is_now)
          add_test(&cross, cell, is_now, tests->p_value[cell]);
        else if (layer == is_same_step(tests, 0))
          add_test(&cross, cell, 0, tests->pair_p[first_cell(tests, j) / tests->n_lags + i]);
      }
  adjust_family(&cross, method);
  adjust_family(&own, method == LOCAL_RATE ? BH_RATE : method);
  cell_list found = {
      .entry = NEW(work, adjusted_cell, cross.count * (by_pairs ? tests->n_lags : 1) + own.count),
      .count = 0};
  if (by_pairs)
    add_pairs(work, tests, &cross, tested, &found);
  else
    add_cells(&found, &cross);
  add_cells(&found, &own);
  return found;
}

/* A required edge is at its strongest lag among those allowed. */
static void mark_required(const candidate_table *tests, const edge_list *required, bool *is_edge) {
  for (int e = 0; e < required->count; e++)
    for (int j = 0; j < tests->n_targets; j++) {
      bool *best = NULL;
      double largest = -INFINITY;
      for (int layer = 0; tests->targets[j] == required->to[e] && layer < tests->n_lags; layer++) {
        const size_t cell =
            first_cell(tests, j) + (size_t)layer * tests->variables + required->from[e];
        const double size = fmax(fabs(tests->statistic[cell]), -1);
        const bool is_meant = required->lag[e] == ANY_LAG ? tests->lags[layer] > 0
                                                          : tests->lags[layer] == required->lag[e];
        if (!is_meant || tests->rules[cell] != REQUIRED || !(size > largest)) continue;
        largest = size;
        best = is_edge + cell;
      }
      if (best) *best = true;
    }
}

cell_list select_cells(job *work, const candidate_table *tests, const selection_rule *rule) {
  const bool by_level = isnan(rule->threshold);
  const size_t slice = (size_t)tests->variables * tests->n_lags,
               cells = slice * (tests->is_compact ? tests->n_targets : tests->variables);
  const cell_list adjusted = adjust_cells(work, tests, rule->method,
                                          by_level && rule->required.count == 0 ? rule->alpha : 1);
  bool *is_edge = NEW(work, bool, cells);
  size_t count = adjusted.count + rule->required.count;
  for (int j = 0; !by_level && j < tests->n_targets; j++)
    for (size_t cell = first_cell(tests, j); cell < first_cell(tests, j) + slice; cell++)
      count += is_edge[cell] = fabs(tests->statistic[cell]) > rule->threshold;
  mark_required(tests, &rule->required, is_edge);
  cell_list edges = {.entry = NEW(work, adjusted_cell, count), .count = 0};
  for (const adjusted_cell *next = adjusted.entry; next < adjusted.entry + adjusted.count; next++) {
    if (is_edge[next->cell] || (by_level && next->adjusted <= rule->alpha))
      edges.entry[edges.count++] = *next;
    is_edge[next->cell] = false;
  }
  /* These have no p-value. */
  for (size_t cell = 0; (!by_level || rule->required.count > 0) && cell < cells; cell++)
    if (is_edge[cell]) edges.entry[edges.count++] = (adjusted_cell){.cell = cell, .adjusted = NAN};
  return edges;
}

static double signed_score(const search_request *request, size_t cell) {
  return copysign(normal_score_at(log(fmax(request->p_value[cell], 1e-300))),
                  request->statistic[cell]);
}

void test_net_of_sum(job *work, const search_request *request, const int *members, int count) {
  double *score = NEW(work, double, count), *least = NEW(work, double, count);
  for (int source = 0; source < request->variables; source++) {
    for (int k = 0; k < count; k++) least[k] = 1;
    for (int c = source + has_same_step(request) * request->variables; c < candidate_count(request);
         c += request->variables) {
      int known = 0;
      for (const int *j = members; j < members + count; j++)
        if (*j != source && !isnan(request->p_value[result_index(request, *j, c)]))
          score[known++] = signed_score(request, result_index(request, *j, c));
      if (known == 0) continue;
      sort_values(score, known);
      const double median = median_of(score, known);
      for (int k = 0; k < count; k++) {
        double *p = &request->p_value[result_index(request, members[k], c)];
        const double net =
            normal_two_sided(fabs(signed_score(request, p - request->p_value) - median));
        if (members[k] != source && !isnan(*p) && net > fmax(*p, 1e-300)) *p = net;
        least[k] = fmin(least[k], *p);
      }
    }
    for (int k = 0; k < count; k++) {
      double *pair = &request->pair_p[(size_t)members[k] * request->variables + source];
      if (*pair < least[k]) *pair = least[k];
    }
  }
}
