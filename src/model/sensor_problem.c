#include "sensor_problem.h"

#include <math.h>
#include <stdint.h>

#include "search/equation.h"

/* A test holds a slope for each reading and offer. */
static const double MOST_SLOPES = 2e7;
/* The usual ten rows for each weight of a regression. */
enum { WINDOWS_PER_WEIGHT = 10 };
/* A slow series. Of its equation's residual variance, half is noise and a third the shock's. */
static const double FIRST_MEMORY = 0.8, FIRST_NOISE = 0.5, FIRST_SHOCK = 1.0 / 3;

int place_in_group(const sensor_group *group, int variable) {
  for (int k = 0; k < group->count; k++)
    if (group->variable[k] == variable) return k;
  return -1;
}

size_t offer_cell(const model_search *self, const sensor_problem *sensors, sensor_parameter what) {
  const int *variable = sensors->group.variable;
  if (what.kind == NOISE_VARIANCE || (what.kind == SHOCK_COVARIANCE && what.from == what.to))
    return SIZE_MAX;
  const node from = what.kind == INPUT_WEIGHT
                        ? sensors->source[what.from]
                        : (node){.column = variable[what.from], .lag = what.lag};
  const int candidate = from.column < 0 ? -1 : candidate_at(self->request, from);
  return candidate < 0 ? SIZE_MAX : result_index(self->request, variable[what.to], candidate);
}

static void read_sensors(const model_search *self, sensor_problem *sensors) {
  const timeline *line = &self->prepared->line;
  const sensor_group *group = &sensors->group;
  double *values = NEW(self->work, double, (size_t)line->rows * group->count),
         *filled = NEW(self->work, double, (size_t)line->rows * group->count);
  int *counts = NEW(self->work, int, line->rows);
  for (int t = 0; t < line->rows; t++) {
    const int at = line->place[t];
    counts[t] = true;
    for (int k = 0; k < group->count; k++) {
      const source_columns *source = &self->source[group->variable[k]];
      const bool is_read = source->trust[at] == 1 && (!source->is_free || source->is_free[at] == 1);
      values[(size_t)k * line->rows + t] = is_read ? source->net[at] : NAN;
      filled[(size_t)k * line->rows + t] = source->net[at];
      counts[t] &= is_read && self->model[group->variable[k]].weight[at] > 0;
    }
    sensors->windows += counts[t];
  }
  sensors->data = (sensor_readings){
      .values = values,
      .filled = filled,
      .age = self->request->raw->age,
      .counts = counts,
      .rows = line->rows,
      .variables = group->count,
      .inputs.column = (const double *const *)NEW(self->work, double *, MAX_SENSOR_INPUTS)};
}

static void add_offer(sensor_problem *sensors, sensor_parameter what, sensor_role role) {
  sensors->offers[sensors->n_offers++] = (sensor_offer){.what = what, .role = role};
}

/* Offers a column of the timeline to every equation, and starts with it in that of `first`. */
static void add_input(const model_search *self, sensor_problem *sensors, const double *values,
                      node source, int first) {
  const int input = sensors->data.inputs.count;
  if (input == MAX_SENSOR_INPUTS || kernels.dot(values, values, self->prepared->line.length) == 0)
    return;
  double *by_row = NEW(self->work, double, sensors->data.rows);
  gather_rows(&self->prepared->line, values, by_row);
  ((const double **)sensors->data.inputs.column)[sensors->data.inputs.count++] = by_row;
  sensors->source[input] = source;
  for (int to = 0; to < sensors->group.count; to++)
    if (source.column < 0 || to == first)
      add_offer(
          sensors,
          (sensor_parameter){.kind = INPUT_WEIGHT, .from = input, .to = to, .lag = 0, .value = 0},
          source.column >= 0 ? ALWAYS_FREE
          : to == first      ? AT_START
                             : ON_OFFER);
}

static bool is_trend(const recipe *how) {
  return how->part == PATTERN_PART ||
         (how->part == CLOCK_PART &&
          (how->prior.block == WANDER_BLOCK || how->prior.block == LINE_BLOCK));
}

/* A course that is added to a reading enters its equation at two lags. */
static void add_background(const model_search *self, sensor_problem *sensors) {
  const search_request *request = self->request;
  const block_list *clock = &self->prepared->clock->all;
  for (int k = 0; k < clock->count; k++)
    if (k == 0 || clock->column[k].block == LINE_BLOCK)
      add_input(self, sensors, clock->column[k].values, NO_NODE, -1);
  double *course = timeline_vector(self->work, &self->prepared->line);
  for (int k = 0; k < sensors->group.count; k++) {
    sum_background(start_equation(self->workers, 0, sensors->group.variable[k], false), is_trend,
                   course);
    add_input(self, sensors, course, NO_NODE, k);
    add_input(self, sensors, course - 1, NO_NODE, -1);
  }
  for (int c = 0; c < request->covariates; c++)
    for (int lag = 0; lag <= covariate_lags(request); lag++)
      add_input(self, sensors, self->source[request->variables + c].net - lag, NO_NODE, -1);
}

static int clearest_lag(const model_search *self, int target, int source) {
  const target_model *model = &self->model[target];
  leader best = {.size = 0, .index = 0};
  for (const member *next = model->member; next < model->member + model->n_members; next++)
    if (next->what.source == source && source != target && lag_of(self, next->what) > 0)
      keep_leader(&best, 1, (leader){.size = next->gain, .index = lag_of(self, next->what)});
  return best.index;
}

static void add_weights(const model_search *self, sensor_problem *sensors, int from, int to) {
  const search_request *request = self->request;
  const int source = sensors->group.variable[from], target = sensors->group.variable[to];
  for (int lag = 1; lag <= sensors->group.depth; lag++) {
    const int candidate = candidate_at(request, (node){.column = source, .lag = lag});
    const bool is_memory = from == to && lag == 1;
    if (!is_memory && (candidate < 0 || rule_for(request, target, candidate) == FORBIDDEN))
      continue;
    add_offer(sensors,
              (sensor_parameter){.kind = LAGGED_WEIGHT,
                                 .from = from,
                                 .to = to,
                                 .lag = lag,
                                 .value = is_memory * FIRST_MEMORY},
              is_memory || is_fixed(request, target, candidate) ? ALWAYS_FREE
              : lag == clearest_lag(self, target, source)       ? AT_START
                                                                : ON_OFFER);
  }
}

sensor_problem *sensor_problem_new(const model_search *self, sensor_group group,
                                   const bool *is_suspect, cell_list edges) {
  const int count = group.count, candidates = candidate_count(self->request);
  sensor_problem *sensors = NEW(self->work, sensor_problem, 1);
  sensors->group = group;
  sensors->offers =
      NEW(self->work, sensor_offer, count * (count * (group.depth + 1) + MAX_SENSOR_INPUTS + 1));
  read_sensors(self, sensors);
  for (int to = 0; to < count; to++) {
    const target_model *model = &self->model[group.variable[to]];
    const double variance = model->squares / model->rows;
    add_offer(sensors,
              (sensor_parameter){.kind = SHOCK_COVARIANCE,
                                 .from = to,
                                 .to = to,
                                 .lag = 0,
                                 .value = FIRST_SHOCK * variance},
              ALWAYS_FREE);
    add_offer(sensors,
              (sensor_parameter){.kind = NOISE_VARIANCE,
                                 .from = to,
                                 .to = to,
                                 .lag = 0,
                                 .value = FIRST_NOISE * variance},
              is_suspect[group.variable[to]] ? AT_START : ON_OFFER);
    for (int from = 0; from < count; from++) {
      add_weights(self, sensors, from, to);
      if (from < to && has_same_step(self->request))
        add_offer(sensors,
                  (sensor_parameter){
                      .kind = SHOCK_COVARIANCE, .from = from, .to = to, .lag = 0, .value = 0},
                  ONLY_TESTED);
    }
  }
  add_background(self, sensors);
  for (const adjusted_cell *edge = edges.entry; edge < edges.entry + edges.count; edge++) {
    const int candidate = (int)(edge->cell % candidates), variables = self->request->variables,
              to = place_in_group(&group, (int)(edge->cell / candidates));
    const node from = {.column = candidate % variables,
                       .lag = self->request->lags[candidate / variables]};
    if (to >= 0 && from.lag > 0 && place_in_group(&group, from.column) < 0)
      add_input(self, sensors, self->source[from.column].net - from.lag, from, to);
  }
  int first = 0;
  for (int i = 0; i < sensors->n_offers; i++) first += sensors->offers[i].role >= AT_START;
  const bool is_feasible =
      sensors->windows > WINDOWS_PER_WEIGHT * first &&
      (edges.entry || (double)sensors->data.rows * count * sensors->n_offers <= MOST_SLOPES);
  return is_feasible ? sensors : NULL;
}
