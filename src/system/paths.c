#include "paths.h"

#include <string.h>

/* A missing value in a path's history takes the last one within so many rows, or else the mean. */
enum { CARRIED_ROWS = 40 };
/* A missing residual is replaced by another row's, in up to so many tries. */
enum { REDRAWS = 20 };
/* A smaller value becomes 0, as subnormal numbers are slow. */
static const double DIED_AWAY = 1e-250;

static const double *ring_at(const void *owner, node at) { return path_values(owner, at); }

paths *paths_new(job *work, const dynamic_system *system, path_kind kind, int lanes) {
  const size_t variables = system->variables, equations = system->first[variables],
               columns_set = variables + system->model->covariates;
  paths *self = NEW(work, paths, 1);
  *self = (paths){.system = system,
                  .kind = kind,
                  .lanes = lanes,
                  .rings = NEW(work, ring, system->nodes),
                  .weight = NEW(work, const double *, equations),
                  .noise = NEW(work, double, (variables + system->model->drivers) * lanes),
                  .trend = NEW(work, double, variables *lanes),
                  .set = NEW(work, double, columns_set *lanes),
                  .is_set = NEW(work, bool, columns_set),
                  .expected = NEW(work, double, variables *lanes),
                  .beyond = NEW(work, double, equations *lanes),
                  .shift = NEW(work, double, variables *lanes),
                  .next_shift = NEW(work, double, variables *lanes),
                  .sum = NEW(work, double, lanes),
                  .part = NEW(work, double, lanes),
                  .reader = node_reader_new(work, system, lanes)};
  self->reader.values = ring_at;
  self->reader.owner = self;
  self->reader.is_straight = kind == DEVIATIONS;
  size_t steps = 0;
  for (int k = 0; k < system->nodes; k++) steps += system->reach[k] + 1;
  double *room = NEW(work, double, self->cells = steps * lanes);
  for (int k = 0; k < system->nodes; k++) {
    self->rings[k] = (ring){.values = room, .steps = system->reach[k] + 1, .newest = 0};
    room += (size_t)self->rings[k].steps * lanes;
  }
  restore_weights(self);
  return self;
}

void restore_weights(paths *self) {
  for (int e = 0; e < self->system->first[self->system->variables]; e++)
    self->weight[e] = self->system->equations[e].weight;
}

static double carried_value(const recording *from, int column, int row) {
  const double *values = from->column[column];
  for (int t = row; t >= larger(row - CARRIED_ROWS, 0); t--)
    if (!isnan(values[t])) return values[t];
  if (column >= from->system->variables) return 0;
  const family *kind = &from->system->model->families[column];
  return kind->kind == CATEGORY ? kind->level[0] : from->system->model->centre[column];
}

static inline double known_value(const recording *from, int column, int row) {
  row = larger(smaller(row, from->raw->rows - 1), 0);
  const double value = from->column[column][row];
  return isnan(value) ? carried_value(from, column, row) : value;
}

void start_paths(paths *self, const recording *from, const int *row) {
  const dynamic_system *system = self->system;
  self->age = 0;
  for (int k = 0; k < system->nodes; k++)
    for (int lag = 0; lag <= system->reach[k]; lag++) {
      double *values = path_values(self, (node){.column = k, .lag = lag});
      for (int i = 0; i < self->lanes; i++)
        values[i] =
            from ? known_value(from, k, earlier_row(&from->line, larger(row[i] - 1, 0), lag)) : 0;
    }
}

void follow_paths(paths *self, const paths *from) {
  self->weight = from->weight;
  self->noise = from->noise;
  self->settled = from->settled;
  self->is_follower = true;
  self->age = from->age;
  memcpy(self->rings[0].values, from->rings[0].values, from->cells * sizeof(double));
  for (int k = 0; k < self->system->nodes; k++) self->rings[k].newest = from->rings[k].newest;
}

double *set_next(paths *self, int column) {
  double *values = lanes_of(self, self->set, column);
  for (int i = 0; !self->is_set[column] && i < self->lanes; i++) values[i] = NAN;
  self->is_set[column] = true;
  return values;
}

static void read_inputs(const paths *self, const step_plan *plan) {
  const dynamic_system *system = self->system;
  for (int k = node_of_role(system, GROUPED, 0); k < system->nodes; k++) {
    if (system->reach[k] < 0) continue;
    double *values = path_values(self, (node){.column = k, .lag = 0});
    if (plan->like)
      memcpy(values, path_values(plan->like, (node){.column = k, .lag = 0}),
             self->lanes * sizeof(double));
    for (int i = 0; !plan->like && i < self->lanes; i++)
      values[i] = plan->inputs ? known_value(plan->inputs, k, plan->row[i]) : 0;
    const int column = system->variables + k - system->first_covariate;
    if (!is_covariate_node(system, k) || !self->is_set[column]) continue;
    const double *set = lanes_of(self, self->set, column);
    for (int i = 0; i < self->lanes; i++) values[i] = isnan(set[i]) ? values[i] : set[i];
  }
}

static void step_memories(const paths *self, bool knows_drivers) {
  const dynamic_system *system = self->system;
  const int drivers = system->model->drivers;
  for (int j = 0; j < system->variables; j++) {
    const int smoothed = node_of_role(system, SMOOTHED, j);
    if (system->reach[smoothed] < 0) continue;
    const double centre = self->kind == DEVIATIONS ? 0 : system->model->centre[j];
    const double *before = path_values(self, (node){.column = smoothed, .lag = 1}),
                 *value = path_values(self, (node){.column = j, .lag = 1});
    double *now = path_values(self, (node){.column = smoothed, .lag = 0});
    for (int i = 0; i < self->lanes; i++)
      now[i] = before[i] + (value[i] - centre - before[i]) / MEAN_HORIZON;
  }
  for (int a = 0; !knows_drivers && a < drivers; a++) {
    double *now =
        memcpy(path_values(self, (node){.column = system->first_driver + a, .lag = 0}),
               lanes_of(self, self->noise, system->variables + a), self->lanes * sizeof(double));
    for (int b = 0; b < drivers; b++) {
      const double *before =
          path_values(self, (node){.column = system->first_driver + b, .lag = 1});
      for (int i = 0; i < self->lanes; i++)
        now[i] += system->model->transition[b * drivers + a] * before[i];
    }
  }
}

/* Leaves the recorded terms' sum in `sum`, and the whole in `out`. */
static void sum_equation(const paths *self, int which, double *out) {
  const equation *own = &self->system->equations[which];
  const int end = self->skips_weak ? own->joint : own->recorded;
  node_reader reader = self->reader;
  double *settled = self->settled ? lanes_of(self, self->settled, which) : NULL;
  if (settled && !self->is_follower) {
    reader.least_delay = self->age + 1;
    sum_terms(self->system, &reader, own, self->weight[which], 0, end, settled);
    reader.least_delay = 0;
  }
  if (settled) reader.most_delay = self->age;
  sum_terms(self->system, &reader, own, self->weight[which], 0, end, self->sum);
  if (settled) add_scaled(settled, 1, self->lanes, self->sum);
  sum_terms(self->system, &self->reader, own, self->weight[which], own->recorded, own->count, out);
  add_scaled(self->sum, 1, self->lanes, out);
}

static bool is_drawn_uniformly(const family *kind) {
  return kind->kind == COUNT || kind->link == LOGIT || kind->n_levels == 2;
}

static double draw_value(const family *kind, double mean, double noise) {
  if (kind->kind == COUNT) return count_quantile(kind, mean, noise);
  if (kind->n_levels == 2)
    return kind->level[1 - noise < (mean - kind->low) / (kind->high - kind->low)];
  if (kind->n_levels == 0) return mean + noise;
  const int above = larger(first_at_least(kind->level, 0, kind->n_levels - 1, mean + noise), 1);
  return kind->level[above - (kind->level[above] + kind->level[above - 1] > 2 * (mean + noise))];
}

/* A shift can move the chance of the second of two levels. */
static void step_category(const paths *self, int variable, double *value) {
  const family *kind = &self->system->model->families[variable];
  const int first = self->system->first[variable];
  const double *noise = lanes_of(self, self->noise, variable),
               *shift = lanes_of(self, self->shift, variable);
  double *expected = lanes_of(self, self->expected, variable);
  for (int i = 0; i < self->lanes; i++) value[i] = expected[i] = kind->level[0];
  for (int level = 0; level < equation_count(kind); level++) {
    double *beyond = lanes_of(self, self->beyond, first + level);
    const double step = kind->level[level + 1] - kind->level[level];
    sum_equation(self, first + level, beyond);
    for (int i = 0; i < self->lanes; i++) {
      beyond[i] = family_mean(kind, beyond[i]) * (level > 0 ? beyond[i - self->lanes] : 1);
      if (kind->n_levels == 2) beyond[i] = fmin(fmax(beyond[i] + shift[i] / step, 0), 1);
      expected[i] += step * beyond[i];
      if (1 - noise[i] < beyond[i]) value[i] = kind->level[level + 1];
    }
  }
}

static void step_number(const paths *self, int variable, double *value) {
  const family *kind = &self->system->model->families[variable];
  const double *noise = lanes_of(self, self->noise, variable),
               *shift = lanes_of(self, self->shift, variable);
  double *expected = lanes_of(self, self->expected, variable);
  sum_equation(self, self->system->first[variable], expected);
  add_scaled(lanes_of(self, self->trend, variable), 1, self->lanes, expected);
  for (int i = 0; kind->link == LOG && i < self->lanes; i++)
    expected[i] = family_mean(kind, expected[i]);
  for (int i = 0; i < self->lanes; i++) {
    expected[i] += shift[i];
    value[i] = fabs(expected[i]) < DIED_AWAY ? noise[i] : expected[i] + noise[i];
  }
  for (int i = 0; self->kind == DRAWS && kind->kind != NORMAL && i < self->lanes; i++)
    value[i] = draw_value(kind, expected[i], noise[i]);
}

static void keep_in_bounds(const paths *self, const step_plan *plan, int variable, double *value) {
  const recording *data = plan->inputs;
  double *expected = lanes_of(self, self->expected, variable);
  for (int i = 0; i < self->lanes; i++) {
    const size_t cell = (size_t)variable * data->raw->rows + plan->row[i];
    value[i] = fmin(fmax(value[i], data->low[cell]), data->high[cell]);
    expected[i] = fmin(fmax(expected[i], data->low[cell]), data->high[cell]);
  }
}

/* Leaves in `part` how far each value was moved. */
static void apply_set(const paths *self, int variable, double *value) {
  const family *kind = &self->system->model->families[variable];
  const double *set = lanes_of(self, self->set, variable);
  for (int i = 0; i < self->lanes; i++) {
    self->part[i] = isnan(set[i]) ? 0 : set[i] - value[i];
    if (isnan(set[i])) continue;
    value[i] = lanes_of(self, self->expected, variable)[i] = set[i];
    for (int level = 0; kind->link == LOGIT && level < equation_count(kind); level++)
      lanes_of(self, self->beyond, self->system->first[variable] + level)[i] =
          set[i] > kind->level[level];
  }
}

/* With `slopes`, it gathers in `next_shift` what the surprises of the leading variables bring. */
static void step_variables(const paths *self, const step_plan *plan, double *next_shift) {
  const dynamic_system *system = self->system;
  const stored_model *model = system->model;
  for (const int *next = model->order; next < model->order + system->variables; next++) {
    const int j = *next, surprise = node_of_role(system, SURPRISE, j);
    double *value = path_values(self, (node){.column = j, .lag = 0}),
           *centred =
               path_values(self, (node){.column = node_of_role(system, CENTRED, j), .lag = 0});
    if (self->kind == DEVIATIONS && model->families[j].link != IDENTITY)
      memset(value, 0, self->lanes * sizeof(double));
    else if (model->families[j].link == LOGIT)
      step_category(self, j, value);
    else
      step_number(self, j, value);
    if (plan->inputs && plan->inputs->low) keep_in_bounds(self, plan, j, value);
    if (self->is_set[j]) apply_set(self, j, value);
    for (int k = 0; next_shift && self->is_set[j] && plan->leads[j] && k < system->variables; k++) {
      const double slope = plan->slopes[(size_t)j * system->variables + k];
      for (int i = 0; slope != 0 && i < self->lanes; i++)
        lanes_of(self, next_shift, k)[i] += slope * self->part[i];
    }
    const double centre = self->kind == DEVIATIONS ? 0 : model->centre[j];
    for (int i = 0; i < self->lanes; i++) centred[i] = value[i] - centre;
    if (system->reach[surprise] < 0) continue;
    fill_surprise(system, &self->reader, j, self->weight[system->first[j]], self->sum);
    memcpy(path_values(self, (node){.column = surprise, .lag = 0}), self->sum,
           self->lanes * sizeof(double));
  }
}

void step_paths(paths *self, const step_plan *plan) {
  const dynamic_system *system = self->system;
  const size_t bytes = (size_t)system->variables * self->lanes * sizeof(double);
  bool leads = false;
  for (ring *next = self->rings; next < self->rings + system->nodes; next++)
    next->newest = next->newest + 1 < next->steps ? next->newest + 1 : 0;
  read_inputs(self, plan);
  step_memories(self, plan->knows_drivers);
  for (int j = 0; plan->slopes && j < system->variables; j++)
    leads |= self->is_set[j] && plan->leads[j];
  /* A variable that shares a shock may come before the one that is set, which takes two passes. */
  if (leads) {
    step_variables(self, plan, memset(self->next_shift, 0, bytes));
    memcpy(self->shift, self->next_shift, bytes);
  }
  step_variables(self, plan, NULL);
  if (leads) memset(self->shift, 0, bytes);
  self->age++;
  memset(self->is_set, 0, (system->variables + system->model->covariates) * sizeof(bool));
}

double outcome_value(const paths *self, outcome which, int lane) {
  if (which.level == 0) return lanes_of(self, self->expected, which.variable)[lane];
  const int first = self->system->first[which.variable],
            last = self->system->first[which.variable + 1], at = first + which.level - 1;
  return (at > first ? lanes_of(self, self->beyond, at - 1)[lane] : 1) -
         (at < last ? lanes_of(self, self->beyond, at)[lane] : 0);
}

double **weight_room(job *work, const dynamic_system *system) {
  double **room = NEW(work, double *, system->first[system->variables]);
  for (int e = 0; e < system->first[system->variables]; e++)
    room[e] = NEW(work, double, system->equations[e].count);
  return room;
}

void draw_weights(paths *self, stream *random, double **room) {
  for (int e = 0; e < self->system->first[self->system->variables]; e++) {
    const equation *own = &self->system->equations[e];
    double *normals = self->reader.weights,
           *drawn = memcpy(room[e], own->weight, own->count * sizeof(double));
    for (int a = 0; a < own->joint; a++) {
      normals[a] = next_normal(random);
      drawn[a] += dot_product(triangle_row(own->root, a), normals, a + 1);
    }
    self->weight[e] = drawn;
  }
}

noise_source noise_source_new(job *work, const dynamic_system *system, const double *residuals,
                              int rows) {
  const stored_model *model = system->model;
  return (noise_source){
      .residuals = residuals,
      .rows = rows,
      .root =
          covariance_root(work, model->shocks, residuals ? 0 : model->variables, model->variables),
      .driver_root = covariance_root(work, model->innovation, model->drivers, model->drivers)};
}

/* In place, from the last row up, since each reads only those before it. */
static void draw_normals(const paths *self, triangle root, int first, int count, stream *random) {
  double *noise = lanes_of(self, self->noise, first);
  for (int i = 0; i < count * self->lanes; i++) noise[i] = next_normal(random);
  for (int a = count - 1; a >= 0; a--) {
    double *own = lanes_of(self, noise, a);
    for (int i = 0; i < self->lanes; i++) own[i] *= triangle_row(root, a)[a];
    for (int b = 0; b < a; b++)
      kernels.combine(
          (columns){.column = (const double *[]){own, lanes_of(self, noise, b)}, .count = 2},
          (const double[]){1, triangle_row(root, a)[b]}, NULL, self->lanes, own);
  }
}

static int random_row(const noise_source *from, stream *random) {
  return (int)(next_uniform(random) * from->rows);
}

void draw_noise(paths *self, const noise_source *from, const int *row, stream *random) {
  const stored_model *model = self->system->model;
  draw_normals(self, from->driver_root, model->variables, model->drivers, random);
  if (!from->residuals) draw_normals(self, from->root, 0, model->variables, random);
  for (int i = 0; from->residuals && i < self->lanes; i++) {
    const int own = row && row[i] < from->rows ? row[i] : random_row(from, random);
    for (int j = 0; j < model->variables; j++) {
      const double *residuals = from->residuals + (size_t)j * from->rows;
      double noise =
          is_drawn_uniformly(&model->families[j]) ? next_uniform(random) : residuals[own];
      for (int tries = 0; isnan(noise) && tries < REDRAWS; tries++)
        noise = residuals[random_row(from, random)];
      lanes_of(self, self->noise, j)[i] = or_zero(noise);
    }
  }
}
