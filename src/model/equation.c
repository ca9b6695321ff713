#include "equation.h"

#include <string.h>

#include "design/criterion.h"
#include "linalg/distributions.h"

/* The cost of an equation is cubic, so it solves at most MOST_JOINT candidates jointly with its
 * model: those whose score stands out from chance. Below WIDE variables, the equations share
 * JOINT_CANDIDATES places that any candidate may take. */
enum { MOST_JOINT = 120, WIDE = 32, JOINT_CANDIDATES = 1000 };
/* A curve joins only where each term still has so many windows. */
enum { WINDOWS_PER_TERM = 4 };
/* A curve is shrunk to a line where it is not needed, so it is offered at this level. */
static const double CURVE_LEVEL = 0.05;

static bool is_curved(const estimating *self, int target) {
  return self->plan->is_curved && self->plan->is_curved[target];
}

static int joint_room(const estimating *self) {
  return self->plan->shrinks ? smaller(MOST_JOINT, candidate_count(self->request)) : 0;
}

int most_terms(const estimating *self, int target) {
  const target_model *model = &self->model[target];
  int count = model->n_terms + model->n_members + joint_room(self);
  for (int i = 0; self->blocks && i < model->n_members; i++) {
    const int source = self->task->nodes[model->members[i]].column;
    if (source < self->request->variables && self->has_levels[source])
      count += self->blocks[source].count;
  }
  return count + is_curved(self, target) * (MAX_CURVES * BENDS + MAX_PRODUCTS);
}

/* On entry, a candidate's `std_error` holds the factor that its calibration found. */
static void estimate_candidates(const estimating *self, equation_worker *own, int target) {
  const search_request *request = self->request;
  const series *data = self->task->data;
  for (int c = 0; c < candidate_count(request); c++) {
    if (own->linear.products.position[c] > 0) continue;
    const size_t cell = result_index(request, target, c);
    const node source = self->task->nodes[c];
    const residual_products of = partial_products(&own->linear.products, c);
    const bool is_known = of.source > 0 && of.df >= 2 && !same_node(source, (node){target, 0});
    const double unit =
        is_known ? data->column[target].scale / data->column[source.column].scale : NAN;
    const double slope = of.cross / of.source;
    request->estimate[cell] =
        self->plan->shrinks && rule_for(request, target, c) == FORBIDDEN ? 0 : unit * slope;
    own->widening[c] = request->std_error[cell];
    request->std_error[cell] *=
        unit * sqrt(fmax(of.target - slope * of.cross, 0) / (of.df - 1) / of.source);
  }
}

static void add_term(equation_plan *to, equation_term term_of, int candidate, prior_kind prior) {
  to->terms[to->count++] = (planned_term){term_of, candidate, prior, 1};
}

static void add_block(const estimating *self, equation_plan *to, int candidate, prior_kind prior) {
  const node at = self->task->nodes[candidate];
  const source_block *block = &self->blocks[at.column];
  for (int k = 0; k < block->count; k++) {
    equation_term part = block->terms[k];
    part.what.lag = at.lag;
    add_term(to, part, candidate, prior);
  }
}

/* Required edges, covariates and a variable's own nearest lag are not shrunk. */
static void add_members(const estimating *self, int target, bool is_exact) {
  const target_model *model = &self->model[target];
  equation_plan *plan = &self->equation[target];
  for (int i = 0; i < model->n_members; i++) {
    const int c = model->members[i];
    const node at = self->task->nodes[c];
    const bool is_variable = at.column < self->request->variables;
    if (is_variable && self->blocks && self->has_levels[at.column]) {
      add_block(self, plan, c, FLAT_PRIOR);
      continue;
    }
    const bool is_shrunk =
        self->plan->shrinks && !is_exact && is_variable &&
        rule_for(self->request, target, c) != REQUIRED &&
        !(at.column == target && at.lag == self->prepared->own_past[target].first_lag);
    add_term(plan,
             (equation_term){.what = {is_shock(&model->shocks, c) ? SHOCK : MEASURED, at.column,
                                      .lag = at.lag}},
             c, is_shrunk ? MIXED_PRIOR : FLAT_PRIOR);
  }
}

/* A same-step candidate has a place in an equation only where a rule gives it a direction. */
static bool may_be_weak(const estimating *self, const equation_worker *own, int target, int c) {
  const search_request *request = self->request;
  const node at = self->task->nodes[c];
  return own->linear.products.position[c] == 0 && rule_for(request, target, c) != FORBIDDEN &&
         request->std_error[result_index(request, target, c)] > 0 &&
         !(self->blocks && self->has_levels[at.column]) &&
         (at.lag > 0 || (is_ruled(request, at.column, target) &&
                         self->plan->place[at.column] < self->plan->place[target]));
}

static double score_of_cell(const search_request *request, size_t cell) {
  return fabs(request->estimate[cell]) / request->std_error[cell];
}

/* The strongest join the equation. The others stay apart, and are shrunk one by one. */
static void add_weak(const estimating *self, equation_worker *own, int target) {
  const search_request *request = self->request;
  equation_plan *plan = &self->equation[target];
  const int candidates = candidate_count(request), first = plan->count;
  const int room = smaller(joint_room(self), (int)(own->linear.products.df / 2));
  const int spare = request->variables < WIDE ? JOINT_CANDIDATES / request->variables : 0;
  bool *is_apart = self->out.is_apart + result_index(request, target, 0);
  double *score = own->unit;
  const double by_chance = sqrt(chi_squared_quantile(1.0 / (1 + candidates), 1));
  for (int c = 0; c < candidates; c++) {
    if (!(is_apart[c] = may_be_weak(self, own, target, c))) continue;
    const double next = score_of_cell(request, result_index(request, target, c));
    if ((next <= by_chance && spare == 0) ||
        (plan->count - first == room && (room == 0 || next <= score[room - 1])))
      continue;
    plan->count += plan->count - first < room;
    int at = plan->count - first - 1;
    for (; at > 0 && score[at - 1] < next; at--) {
      score[at] = score[at - 1];
      plan->terms[first + at] = plan->terms[first + at - 1];
    }
    score[at] = next;
    plan->terms[first + at] = (planned_term){
        {.what = {WEAK, self->task->nodes[c].column, .lag = self->task->nodes[c].lag}},
        c,
        MIXED_PRIOR,
        own->widening[c]};
  }
  while (plan->count - first > spare && score[plan->count - first - 1] <= by_chance) plan->count--;
  for (int i = first; i < plan->count; i++) is_apart[plan->terms[i].candidate] = false;
}

static bool may_bend(const estimating *self, int member) {
  const int source = self->task->nodes[member].column;
  return source < self->request->variables && !self->has_levels[source];
}

/* Of a member's bends, against the residual. */
static double curve_gain(const estimating *self, linear_model *linear, int member) {
  const node at = self->task->nodes[member];
  const source_block *block = &self->blocks[at.column];
  double cross[BENDS];
  for (int k = 0; k < block->count; k++)
    cross[k] =
        kernels.dot(block->column[k] - at.lag, linear->target_part, self->task->data->length);
  cholesky_solve(block->factor, block->count, cross);
  return dot_product(cross, cross, block->count) * linear->products.df / linear->products.squares;
}

static void fill_product(const estimating *self, node one, node other, double *out) {
  kernels.multiply(self->blocks[one.column].centred - one.lag,
                   self->blocks[other.column].centred - other.lag, self->task->data->length, out);
}

static double product_gain(const estimating *self, linear_model *linear, node one, node other) {
  const series *data = self->task->data;
  double *both = linear->source_part;
  fill_product(self, one, other, both);
  const double cross = kernels.dot(both, linear->target_part, data->length),
               sum = kernels.dot(both, linear->windows.weight, data->length);
  const double squares =
      sample_dot(&linear->windows, both, both) - sum * sum / linear->windows.count;
  return squares > 0 ? cross * cross / squares * linear->products.df / linear->products.squares : 0;
}

typedef struct {
  double gain;
  int one, other;
} proposal;

static void propose(proposal *best, int room, proposal next) {
  for (int i = 0; i < room; i++) {
    if (!(next.gain > best[i].gain)) continue;
    const proposal held = best[i];
    best[i] = next;
    next = held;
  }
}

static void add_curves(const estimating *self, linear_model *linear, int target) {
  const target_model *model = &self->model[target];
  const series *data = self->task->data;
  const node *nodes = self->task->nodes;
  equation_plan *plan = &self->equation[target];
  memcpy(linear->target_part, linear_residual(linear), data->length * sizeof(double));
  standardise_rows(data, linear->target_part);
  const double curve_price = chi_squared_quantile(CURVE_LEVEL, BENDS),
               product_price = choice_price(data->raw.rows, larger(model->n_members, 1));
  proposal curve[MAX_CURVES] = {{0}}, pair[MAX_PRODUCTS] = {{0}};
  for (const int *one = model->members;
       one < model->members + model->n_members && !job_stopped(self->work); one++) {
    if (!may_bend(self, *one)) continue;
    propose(curve, MAX_CURVES, (proposal){curve_gain(self, linear, *one) - curve_price, *one, 0});
    for (const int *other = model->members; other < one; other++)
      if (may_bend(self, *other))
        propose(pair, MAX_PRODUCTS,
                (proposal){product_gain(self, linear, nodes[*one], nodes[*other]) - product_price,
                           *one, *other});
  }
  for (int i = 0; i < MAX_CURVES && curve[i].gain > 0 &&
                  WINDOWS_PER_TERM * (plan->count + BENDS) < linear->windows.count;
       i++)
    add_block(self, plan, curve[i].one, CURVE_PRIOR);
  for (int i = 0; i < MAX_PRODUCTS && pair[i].gain > 0; i++) {
    const node one = nodes[pair[i].one];
    add_term(plan,
             (equation_term){{PRODUCT, one.column, .lag = one.lag}, .other = nodes[pair[i].other]},
             -1 - i, CURVE_PRIOR);
  }
}

/* What the same-step parents explain is part of the variable's news too. */
static double innovation_of(const estimating *self, const linear_model *linear) {
  const partial *products = &linear->products;
  double squares = products->squares;
  for (int j = 0; j < products->size; j++)
    if (products->tracked[j] != UNTRACKED && products->tracked[j] < self->request->variables &&
        has_same_step(self->request))
      squares += pow(triangle_row(products->onto.factor, j)[j] * products->coefficient[j], 2);
  return sqrt(fmin(squares / fmax(products->df, 1), 1));
}

/* Under a log link the residuals of a line follow its square, with a slope of 1 over twice the
 * mean. They must be nearer to that than to 0, and decisively not 0. */
static bool prefers_logs(linear_model *linear, int target) {
  const series *data = linear->task->data;
  const double *residual = linear_residual(linear), *mask = linear->windows.mask,
               *values = data->column[target].values;
  if (is_mostly_constant(data->raw.column[target], data->raw.rows)) return false;
  double *line = linear->source_part, *square = linear->target_part;
  for (int t = 0; t < data->raw.rows; t++)
    line[t] = mask[t] * values[t] - residual[t] / sqrt(row_weight(data, t));
  kernels.multiply(line, line, data->length, square);
  const double size = kernels.dot(line, line, data->length);
  if (!(size > 0)) return false;
  kernels.combine((columns){(const double *[]){square, mask, line}, 3},
                  (const double[]){1, -size / linear->windows.count,
                                   -kernels.dot(square, line, data->length) / size},
                  mask, data->length, square);
  kernels.multiply(square, residual, data->length, line);
  const double cross = kernels.dot(line, mask, data->length);
  return cross > kernels.dot(square, square, data->length) * data->column[target].scale /
                     (4 * data->column[target].centre) &&
         beats(0, cross * cross / kernels.dot(line, line, data->length));
}

static condition condition_for(const estimating *self, equation_worker *own, int target) {
  const target_model *model = &self->model[target];
  list_controls(&own->cache, model->terms, model->n_terms, target, own->controls);
  return condition_of(model, target, own->controls, model->n_terms);
}

void plan_equation(void *context, int target, int worker) {
  const estimating *self = context;
  equation_worker *own = &self->workers[worker];
  const target_model *model = &self->model[target];
  equation_plan *plan = &self->equation[target];
  const condition given = condition_for(self, own, target);
  linear_set_condition(&own->linear, &given);
  const bool is_exact = linear_is_exact(&own->linear);
  plan->noise = own->linear.products.squares / fmax(own->linear.products.df, 1);
  plan->innovation = innovation_of(self, &own->linear);
  for (int i = 0; i < model->n_members; i++)
    self->out.target[target].is_determined |=
        is_exact && self->task->nodes[model->members[i]].column != target;
  if (self->request->estimate) estimate_candidates(self, own, target);

  family *kind = &self->out.families[target];
  if (self->plan->family && self->plan->family[target] == CHOOSE_FAMILY && kind->kind == COUNT &&
      kind->link == IDENTITY && prefers_logs(&own->linear, target))
    kind->link = LOG;
  for (int i = 0; i < model->n_terms; i++)
    if (equation_count(kind) == 1 || !is_driver_term(model->terms[i]))
      add_term(plan,
               (equation_term){model->terms[i], .other = model->terms[i].kind == PRODUCT
                                                             ? second_factor(model->terms[i])
                                                             : (node){0}},
               -1, FLAT_PRIOR);
  add_members(self, target, is_exact);
  if (self->request->estimate && self->plan->shrinks && !is_exact && equation_count(kind) == 1)
    add_weak(self, own, target);
  if (is_curved(self, target) && !is_exact) add_curves(self, &own->linear, target);
}

const sample *load_columns(const estimating *self, int worker, int target) {
  equation_worker *own = &self->workers[worker];
  const series *data = self->task->data;
  const equation_plan *plan = &self->equation[target];
  const target_model *model = &self->model[target];
  const condition given = condition_for(self, own, target);
  sample *windows = &own->linear.narrowed;
  condition_windows(&given, self->task, windows);
  for (int i = 0, control_at = 0, in_block = 0, products = 0; i < plan->count; i++) {
    const planned_term *next = &plan->terms[i];
    const term what = next->term.what;
    const node at = {what.index, what.lag};
    own->at[i] = NO_NODE;
    if (what.kind == PRODUCT && next->prior == CURVE_PRIOR) {
      fill_product(self, at, next->term.other, own->vector[products]);
      absorb_column(&self->prepared->terms, series_view(data, series_intercept(data)),
                    own->vector[products], own->means);
      own->view[i] = own->vector[products++];
    } else if (next->candidate < 0) {
      while (!same_term(model->terms[control_at], what)) control_at++;
      own->view[i] = own->controls[control_at].view;
      own->at[i] = own->controls[control_at++].at;
    } else if (what.kind == BEND || what.kind == LEVEL) {
      in_block =
          i > 0 && next[-1].candidate == next->candidate && next[-1].term.what.kind == what.kind
              ? in_block + 1
              : 0;
      own->view[i] = self->blocks[at.column].column[in_block] - at.lag;
    } else {
      own->view[i] = what.kind == SHOCK ? shock_view(data, at) : series_view(data, own->at[i] = at);
    }
  }
  own->view[plan->count] = series_view(data, own->at[plan->count] = (node){target, 0});
  return windows;
}
