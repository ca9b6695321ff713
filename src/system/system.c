#include "system.h"

#include <limits.h>

#include <string.h>

static int clock_node(dynamic_system *self, term what) {
  if (!counts_turns(what)) what.index = 0;
  int at = self->first_clock + 1;
  while (at < self->nodes && !same_term(self->clock[at - self->first_clock], what)) at++;
  if (at == self->nodes) self->clock[self->nodes++ - self->first_clock] = what;
  return at;
}

static system_term plain_term(int from, int lag) {
  return (system_term){.kind = MEASURED, .from = {.column = from, .lag = lag}, .other = NO_NODE};
}

/* A driver's stored terms stand for its estimate, and the loadings take their place. */
static system_term convert(dynamic_system *self, const equation_term *stored) {
  const term what = stored->what;
  if (what.kind == INTERCEPT || is_clock_term(what)) return plain_term(clock_node(self, what), 0);
  switch (what.kind) {
  case MEASURED:
    return plain_term(node_of_column(self, what.index), what.lag);
  case RUNNING_MEAN:
    return plain_term(node_of_role(self, SMOOTHED, what.index), 1);
  case SHOCK:
    return plain_term(node_of_role(self, SURPRISE, what.index), what.lag);
  case WEAK:
    return plain_term(node_of_role(self, CENTRED, what.index), what.lag);
  case LEVEL:
    return (system_term){.kind = LEVEL,
                         .from = {.column = what.index, .lag = what.lag},
                         .other = NO_NODE,
                         .at = what.at};
  case BEND:
    return (system_term){.kind = BEND,
                         .from = {.column = what.index < self->variables
                                                ? node_of_role(self, CENTRED, what.index)
                                                : node_of_column(self, what.index),
                                  .lag = what.lag},
                         .other = NO_NODE,
                         .at = what.at,
                         .centre = stored->centre,
                         .slope = stored->slope};
  case PRODUCT:
    return (system_term){
        .kind = PRODUCT,
        .from = {.column = node_of_role(self, CENTRED, what.index), .lag = what.lag},
        .other = {.column = node_of_role(self, CENTRED, stored->other.column),
                  .lag = stored->other.lag}};
  default:
    return plain_term(self->first_clock, 0);
  }
}

static void append(equation *to, system_term what, double weight) {
  to->terms[to->count] = what;
  to->weight[to->count++] = weight;
}

static void fill_equation(job *work, dynamic_system *self, int variable, int level) {
  const stored_model *model = self->model;
  const int variables = self->variables, levels = equation_count(&model->families[variable]);
  const int joint = (model->first[variable + 1] - model->first[variable]) / levels,
            first = model->first[variable] + level * joint;
  const int weak = model->weak_estimate ? variables * model->n_lags : 0,
            loadings = levels == 1 ? model->drivers * model->driver_lags : 0;
  equation *to = &self->equations[self->first[variable] + level];
  *to = (equation){.joint = joint,
                   .terms = NEW(work, system_term, joint + 1 + weak + loadings),
                   .weight = NEW(work, double, joint + 1 + weak + loadings)};
  for (int i = first; i < first + joint; i++)
    append(to, convert(self, &model->terms[i]), model->coefficient[i]);
  if (model->has_groups) append(to, plain_term(node_of_role(self, GROUPED, variable), 0), 1);
  for (int c = 0; c < weak; c++) {
    const double weight = model->weak_estimate[(size_t)variable * weak + c];
    if (weight != 0)
      append(to, plain_term(node_of_role(self, CENTRED, c % variables), model->lags[c / variables]),
             weight);
  }
  to->recorded = to->count;
  for (int s = 0; s < loadings; s++)
    append(to, plain_term(self->first_driver + s % model->drivers, s / model->drivers),
           model->loadings[(size_t)s * variables + variable]);
}

static void mark_read(dynamic_system *self, node at) {
  if (at.column < 0) return;
  const bool is_new = self->reach[at.column] < 0;
  self->reach[at.column] = larger(self->reach[at.column], at.lag);
  self->depth = larger(self->depth, at.lag);
  const int variable = at.column % self->variables, role = at.column / self->variables;
  if (role == SMOOTHED) mark_read(self, (node){.column = variable, .lag = 1});
  if (role != SURPRISE || !is_new) return;
  const equation *own = &self->equations[self->first[variable]];
  for (int i = 0; i < own->recorded; i++) {
    const int parent = same_step_parent(self, &own->terms[i]);
    if (parent >= 0)
      mark_read(self, (node){.column = node_of_role(self, SURPRISE, parent), .lag = 0});
  }
}

/* Values and covariates are always kept, and a driver reads its own past. */
static int least_reach(const dynamic_system *self, int which) {
  if (which < node_of_role(self, SURPRISE, 0) || is_covariate_node(self, which)) return 0;
  return which >= self->first_driver && which < self->first_clock ? 1 : -1;
}

static int delay_of(const dynamic_system *self, const system_term *what) {
  const int read = what->from.column;
  if (read >= self->first_clock ||
      (read >= node_of_role(self, GROUPED, 0) && read < self->first_covariate))
    return INT_MAX;
  return what->kind == PRODUCT ? smaller(what->from.lag, what->other.lag) : what->from.lag;
}

dynamic_system *system_new(job *work, const stored_model *model) {
  const int variables = model->variables, terms = model->first[variables];
  dynamic_system *self = NEW(work, dynamic_system, 1);
  *self = (dynamic_system){.model = model,
                           .variables = variables,
                           .first_covariate = ROLES * variables,
                           .clock = NEW(work, term, terms + 1),
                           .depth = 1,
                           .first = NEW(work, int, variables + 1),
                           .is_linear = true};
  self->first_driver = self->first_covariate + model->covariates;
  self->first_clock = self->first_driver + model->drivers;
  self->nodes = self->first_clock + 1;
  for (int j = 0; j < variables; j++)
    self->first[j + 1] = self->first[j] + equation_count(&model->families[j]);
  self->equations = NEW(work, equation, self->first[variables]);
  for (int j = 0; j < variables; j++) {
    self->is_linear &= model->families[j].link == IDENTITY;
    for (int level = 0; level < equation_count(&model->families[j]); level++)
      fill_equation(work, self, j, level);
  }
  self->reach = NEW(work, int, self->nodes);
  for (int k = 0; k < self->nodes; k++) self->reach[k] = least_reach(self, k);
  for (const equation *next = self->equations; next < self->equations + self->first[variables];
       next++) {
    self->widest = larger(self->widest, next->count);
    for (int i = 0; i < next->count; i++) {
      self->is_linear &= next->terms[i].kind == MEASURED;
      next->terms[i].delay = delay_of(self, &next->terms[i]);
      mark_read(self, next->terms[i].from);
      mark_read(self, next->terms[i].other);
    }
  }
  return self;
}

triangle covariance_root(job *work, const double *covariance, int size, size_t stride) {
  const triangle root = triangle_new(work, size);
  cholesky_of_covariance(covariance, stride, size, root);
  return root;
}

void factor_covariances(job *work, const dynamic_system *self) {
  for (int j = 0; j < self->variables && !job_stopped(work); j++) {
    const size_t stride = self->model->first[j + 1] - self->model->first[j];
    for (int e = self->first[j]; e < self->first[j + 1]; e++) {
      equation *next = &self->equations[e];
      next->root = covariance_root(work,
                                   self->model->covariance[j] +
                                       (size_t)(e - self->first[j]) * next->joint * (stride + 1),
                                   next->joint, stride);
    }
  }
}

node_reader node_reader_new(job *work, const dynamic_system *system, int length) {
  return (node_reader){.length = length,
                       .most_delay = INT_MAX,
                       .views = NEW(work, const double *, system->widest + 2),
                       .weights = NEW(work, double, system->widest + 2)};
}

/* A factor stays within the data's range, or a product could feed on itself without bound. */
static void add_product(const dynamic_system *self, const node_reader *reader,
                        const system_term *what, double weight, double *out) {
  const double *values[2];
  double low[2], high[2];
  for (int k = 0; k < 2; k++) {
    const node at = k ? what->other : what->from;
    const int variable = at.column % self->variables;
    values[k] = reader->values(reader->owner, at);
    low[k] = self->model->families[variable].low - self->model->centre[variable];
    high[k] = self->model->families[variable].high - self->model->centre[variable];
  }
  for (int t = 0; t < reader->length; t++) {
    const double one = values[0][t] < low[0] ? low[0] : values[0][t],
                 other = values[1][t] < low[1] ? low[1] : values[1][t];
    out[t] += weight * (one > high[0] ? high[0] : one) * (other > high[1] ? high[1] : other);
  }
}

/* Beyond the data a curve goes on with its mean slope. That of its last piece could be explosive,
 * unless it is a covariate's. */
static hinge bend_of(const dynamic_system *self, const system_term *what) {
  if (is_covariate_node(self, what->from.column))
    return (hinge){.knot = what->at,
                   .centre = what->centre,
                   .slope = what->slope,
                   .low = -INFINITY,
                   .high = INFINITY};
  const int variable = what->from.column % self->variables;
  const family *kind = &self->model->families[variable];
  const double centre = self->model->centre[variable];
  return (hinge){.knot = what->at,
                 .centre = what->centre,
                 .slope = what->slope,
                 .low = kind->low - centre,
                 .high = kind->high - centre};
}

static bool is_summed(const node_reader *reader, const system_term *what) {
  return what->delay >= reader->least_delay && what->delay <= reader->most_delay;
}

void sum_terms(const dynamic_system *self, const node_reader *reader, const equation *of,
               const double *weight, int begin, int end, double *out) {
  int count = 0;
  for (int i = begin; i < end; i++) {
    if (of->terms[i].kind != MEASURED || !is_summed(reader, &of->terms[i])) continue;
    reader->views[count] = reader->values(reader->owner, of->terms[i].from);
    reader->weights[count++] = weight[i];
  }
  kernels.combine((columns){.column = reader->views, .count = count}, reader->weights, NULL,
                  reader->length, out);
  for (int i = begin; !reader->is_straight && i < smaller(end, of->joint); i++) {
    const system_term *what = &of->terms[i];
    if (what->kind == MEASURED || !is_summed(reader, what)) continue;
    const double *values = reader->values(reader->owner, what->from);
    if (what->kind == BEND)
      kernels.add_bend(values, bend_of(self, what), weight[i], reader->length, out);
    if (what->kind == PRODUCT) add_product(self, reader, what, weight[i], out);
    for (int t = 0; what->kind == LEVEL && t < reader->length; t++)
      out[t] += isnan(values[t]) ? NAN : weight[i] * (values[t] == what->at);
  }
}

void fill_surprise(const dynamic_system *self, const node_reader *reader, int variable,
                   const double *weight, double *sum) {
  const equation *own = &self->equations[self->first[variable]];
  int count = 0;
  reader->views[count] = reader->values(reader->owner, (node){.column = variable, .lag = 0});
  reader->weights[count++] = 1;
  reader->views[count] = sum;
  reader->weights[count++] = -1;
  for (int i = 0; i < own->recorded; i++) {
    const int parent = same_step_parent(self, &own->terms[i]);
    if (parent < 0) continue;
    reader->views[count] = reader->values(
        reader->owner, (node){.column = node_of_role(self, SURPRISE, parent), .lag = 0});
    reader->weights[count++] = weight[i];
  }
  kernels.combine((columns){.column = reader->views, .count = count}, reader->weights, NULL,
                  reader->length, sum);
}
