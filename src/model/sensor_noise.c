#include "sensor_noise.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "design/family.h"
#include "linalg/dense.h"
#include "linalg/distributions.h"
#include "search/equation.h"

/* The weight of a deeper own past that makes a sensor suspect. */
static const double LEAST_LONG_MEMORY = 0.08;
/* The chance of joining any two variables that are not linked. */
static const double JOINING_LEVEL = 0.05;
/* The baselines of trials pass for a state that never fades. So little of it may outlast a trial.
 */
static const double MOST_LASTING = 0.05;

/* A noisy reading is best forecast by an average of earlier ones. */
static bool has_long_memory(const model_search *self, int variable) {
  const target_model *model = &self->model[variable];
  double total = 0;
  for (int k = 0; k < self->background->count; k++) {
    const recipe *how = &self->background->recipe[k];
    if (how->part != MEMORY_PART) continue;
    total += model->fitted[k] * how->has_term;
    for (int i = 0; i < how->n_lags; i++)
      total += how->lag[i] > 1 ? model->fitted[k] * how->weight[i] : 0;
  }
  for (const member *next = model->member; next < model->member + model->n_members; next++)
    if (next->what.source == variable && next->what.kind == AS_LINE) total += next->weight;
  return total > LEAST_LONG_MEMORY;
}

static double joining_level(const search_request *request) {
  return JOINING_LEVEL / request->variables / (request->variables - 1);
}

static bool is_clear_pair(const search_request *request, int from, int to) {
  return request->pair_p[(size_t)to * request->variables + from] < joining_level(request);
}

static bool is_clear_link(const search_request *request, int one, int other) {
  return has_same_step(request) &&
         fmin(request->p_value[result_index(request, one, other)],
              request->p_value[result_index(request, other, one)]) < joining_level(request);
}

/* The model is linear and normal, and can hold no same-step edge that is required. */
static bool suits_sensors(const model_search *self, int variable) {
  const table *raw = self->request->raw;
  const target_model *model = &self->model[variable];
  for (int j = 0; has_same_step(self->request) && j < self->request->variables; j++)
    if (is_fixed(self->request, variable, j)) return false;
  return is_target(self->request, variable) && !model->is_exact && !model->is_curved &&
         !self->has_link[variable] &&
         describe_values(raw->column[variable], raw->rows, false, (double[MAX_SYMBOLS]){0}).kind ==
             NORMAL;
}

/* The noise itself gives a reading deep own lags, so where lags fade the cross edges say how many
 * are needed. */
static int group_depth(const model_search *self, const sensor_group *group) {
  int depth = self->request->lags_fade ? 1 : self->request->tau;
  for (const int *to = group->variable; to < group->variable + group->count; to++)
    for (int i = 0; i < self->model[*to].n_members; i++) {
      const shape what = self->model[*to].member[i].what;
      if (what.source != *to && place_in_group(group, what.source) >= 0)
        depth = larger(depth, lag_of(self, what));
    }
  return depth;
}

/* The variables that clear pairs and links join to the first, by their ranks. Returns whether they
 * are few and suitable. */
static bool find_group(const model_search *self, int first, bool *is_seen, sensor_group *group) {
  const search_request *request = self->request;
  int *found = NEW(self->work, int, request->variables), count = 1;
  is_seen[found[0] = first] = true;
  for (int k = 0; k < count; k++)
    for (int j = 0; j < request->variables; j++)
      if (!is_seen[j] &&
          (is_clear_pair(request, j, found[k]) || is_clear_pair(request, found[k], j) ||
           is_clear_link(request, j, found[k])))
        is_seen[found[count++] = j] = true;
  if (count < 2 || count > MOST_SENSORS) return false;
  group->count = count;
  for (int k = 0; k < count; k++) {
    int place = 0;
    for (int i = 0; i < count; i++) place += request->rank[found[i]] < request->rank[found[k]];
    group->variable[place] = found[k];
    if (!suits_sensors(self, found[k])) return false;
  }
  group->depth = group_depth(self, group);
  return count * group->depth <= MAX_SENSOR_STATE;
}

/* The sensors' model has its calendar for nothing. */
static double freedom_without_calendar(const model_search *self, int variable) {
  equation_worker *own = start_equation(self->workers, 0, variable, false);
  block_variances variances = own->model->blocks.variances;
  for (int block = 0; block < CLOCK_BLOCKS; block++)
    if (block != WANDER_BLOCK && block != LINE_BLOCK)
      memset(variances.of[block], 0, sizeof variances.of[block]);
  offer_model(own, false);
  reduce_equation(own, &variances);
  return own->fit.used;
}

/* Of the group's equations as they were fitted, on the same rows. A member has the full price, and
 * the background Akaike's for its degrees of freedom. */
static double plain_criterion(const model_search *self, const sensor_problem *sensors) {
  const timeline *line = &self->prepared->line;
  const int count = sensors->group.count, *variable = sensors->group.variable;
  const double price = parameter_price(sensors->windows);
  double shocks[MOST_SENSORS * MOST_SENSORS] = {0}, prices = 0, apart = 0;
  int links = 0;
  for (int i = 0; i < count; i++) {
    const target_model *model = &self->model[variable[i]];
    for (int k = 0; k < count; k++) {
      for (int t = 0; t < line->rows; t++)
        shocks[i * count + k] += sensors->data.counts[t] * model->residual[line->place[t]] *
                                 self->model[variable[k]].residual[line->place[t]] /
                                 sensors->windows;
      links += k < i && is_clear_link(self->request, variable[i], variable[k]);
    }
    prices += price * (model->n_members + 2) + 2 * freedom_without_calendar(self, variable[i]);
    apart += log(shocks[i * count + i]);
  }
  const double size =
      links > 0 ? invert_definite(shocks, count, dense_room_new(self->work, count)) : apart;
  return sensors->windows * (size + count) + prices + price * links;
}

static bool outlasts_trials(const model_search *self, const sensor_fit *fit) {
  const series *data = self->prepared->data;
  double memory[MOST_SENSORS] = {0}, longest = 0;
  for (const sensor_parameter *next = fit->free; next < fit->free + fit->count; next++)
    if (next->kind == LAGGED_WEIGHT && next->from == next->to) memory[next->to] += next->value;
  for (int k = 0; k < MOST_SENSORS; k++) longest = fmax(longest, memory[k]);
  return data->trials > 1 && pow(longest, (double)data->raw.rows / data->trials) > MOST_LASTING;
}

static bool is_free(const sensor_fit *fit, int which) {
  for (int k = 0; k < fit->count; k++)
    if (fit->offer[k] == which) return true;
  return false;
}

/* The lags that the model does not reach are no candidates. */
static void clear_tests(const model_search *self, const sensor_group *group) {
  const search_request *request = self->request;
  for (const int *to = group->variable; to < group->variable + group->count; to++)
    for (const int *from = group->variable; from < group->variable + group->count; from++) {
      if (from != to) request->pair_p[(size_t)*to * request->variables + *from] = NAN;
      for (int layer = has_same_step(request); layer < request->n_lags; layer++) {
        const size_t cell = cell_of(self, *to, *from, layer);
        if (request->marks[cell] || (request->lags[layer] <= (from == to ? 1 : group->depth)))
          continue;
        request->marks[cell] = NO_CANDIDATE;
        request->p_value[cell] = request->statistic[cell] = NAN;
      }
    }
}

/* In the user's units. The readings' own equation has been calibrated, and knows that its trend is
 * uncertain. No weight is better known through noise than there. */
static double widened_error(const model_search *self, size_t cell, double unit, double std_error) {
  return fmax(unit * std_error, self->request->std_error[cell]);
}

static double cell_unit(const model_search *self, size_t cell) {
  return unit_ratio(self, (int)(cell / candidate_count(self->request)),
                    (int)(cell % self->request->variables));
}

static void write_test(const search_request *request, size_t cell, double score) {
  if (request->marks[cell] == FORBIDDEN || request->marks[cell] == NO_CANDIDATE) return;
  request->statistic[cell] = score;
  request->p_value[cell] = normal_two_sided(fabs(score));
}

static void write_tests(const model_search *self, const sensor_problem *sensors) {
  const search_request *request = self->request;
  clear_tests(self, &sensors->group);
  for (int i = 0; i < sensors->n_offers; i++) {
    const sensor_offer *next = &sensors->offers[i];
    const size_t cell = offer_cell(self, sensors, next->what);
    if (cell == SIZE_MAX) continue;
    const int from = sensors->group.variable[next->what.from],
              to = sensors->group.variable[next->what.to];
    const double unit = cell_unit(self, cell),
                 score = next->what.lag == 0 ? next->estimate / next->std_error
                                             : unit * next->estimate /
                                                   widened_error(self, cell, unit, next->std_error);
    /* A deeper own lag can hardly be told from the noise, so only the criterion admits it. */
    if (request->marks[cell] == NO_CANDIDATE && from == to && is_free(sensors->fit, i))
      request->marks[cell] = 0;
    write_test(request, cell, score);
    if (next->what.lag == 0) write_test(request, result_index(request, from, to), score);
    if (next->what.lag == 0 || from == to) continue;
    const double share = self->prior.layer[cell % candidate_count(request) / request->variables],
                 p = request->p_value[cell];
    double *pair = &request->pair_p[(size_t)to * request->variables + from];
    *pair = fmin(*pair, p / (share + (1 - share) * p));
  }
}

noisy_groups test_through_sensors(const model_search *self, const int *is_noisy) {
  job *work = self->work;
  const int variables = self->request->variables;
  noisy_groups found = {.count = 0, .group = NEW(work, sensor_problem *, variables)};
  bool *is_suspect = NEW(work, bool, variables), *is_seen = NEW(work, bool, variables);
  for (int j = 0; j < variables; j++)
    is_suspect[j] = is_noisy ? is_noisy[j] : has_long_memory(self, j);
  for (int j = 0; j < variables; j++) {
    sensor_group group;
    if (!is_suspect[j] || is_seen[j] || !find_group(self, j, is_seen, &group)) continue;
    sensor_problem *sensors = sensor_problem_new(self, group, is_suspect, (cell_list){0});
    if (!sensors) continue;
    sensors->fit =
        search_sensors(sensor_search_new(work, &sensors->data, sensors->offers, sensors->n_offers),
                       parameter_price(sensors->windows),
                       is_noisy ? INFINITY : plain_criterion(self, sensors) - DECISIVE_GAIN);
    if (!sensors->fit || (!is_noisy && outlasts_trials(self, sensors->fit))) continue;
    write_tests(self, sensors);
    found.group[found.count++] = sensors;
  }
  return found;
}

/* The same offers come first, and the edges from outside follow. */
static sensor_problem *with_edges(const model_search *self, sensor_problem *tested,
                                  cell_list edges) {
  sensor_problem *sensors = sensor_problem_new(
      self, tested->group, NEW(self->work, bool, self->request->variables), edges);
  if (!sensors) return tested;
  for (int i = 0; i < tested->n_offers; i++) {
    sensor_offer *next = &sensors->offers[i];
    const size_t cell = offer_cell(self, sensors, next->what);
    next->role = is_free(tested->fit, i) ? ALWAYS_FREE : ONLY_TESTED;
    next->what.value = next->role == ALWAYS_FREE ? tested->offers[i].estimate : 0;
    for (size_t e = 0; next->what.kind == LAGGED_WEIGHT && e < edges.count; e++)
      if (edges.entry[e].cell == cell) next->role = ALWAYS_FREE;
  }
  sensors->fit = fit_sensors(
      sensor_search_new(self->work, &sensors->data, sensors->offers, sensors->n_offers));
  return sensors->fit ? sensors : tested;
}

void estimate_through_sensors(const model_search *self, noisy_groups *groups, cell_list edges) {
  const search_request *request = self->request;
  for (int g = 0; g < groups->count; g++) {
    const sensor_problem *sensors = groups->group[g] = with_edges(self, groups->group[g], edges);
    for (const sensor_offer *next = sensors->offers; next < sensors->offers + sensors->n_offers;
         next++) {
      const size_t cell = offer_cell(self, sensors, next->what);
      if (cell == SIZE_MAX || next->what.kind == SHOCK_COVARIANCE) continue;
      const double unit = cell_unit(self, cell);
      request->estimate[cell] = unit * next->estimate;
      request->std_error[cell] = widened_error(self, cell, unit, next->std_error);
    }
  }
}
