/* An error in one equation's weights acts as a series of shocks to it, which the system carries on
 * to the targets. Equations are independent, so their variances add. */
#include <string.h>

#include "effects.h"

/* The second run holds the mediators. Moves are run so many at a time. */
enum { MOST_RUNS = 2, MOVES = VECTOR_PADDING };
/* A shorter series of shocks is carried on in less time than a poll takes. */
enum { POLLED_ENTRIES = 32 };
/* A pivot is rounding error below these shares of its own variance, or of the largest. */
static const double LEAST_OF_OWN = 1e-9, LEAST_OF_LARGEST = 1e-24;
/* A response with smaller squares becomes 0, as subnormal numbers are slow. */
static const double DIED_AWAY_SQUARES = 1e-280;

typedef struct {
  double *path;     /* [move, place, step], halfway between the two readings */
  double *reversed; /* one move's variables, latest step first, so that a window is one vector */
  double *carried;  /* [outcome, step, place]: the response to an error in a node's equation */
  bool *is_held, *reaches;
} run;

/* The shocks' entries are steps, with the runs of one step side by side. */
typedef struct {
  paths *ahead;
  run runs[MOST_RUNS];
  bool knows_carried, *leads;
  double *covariance, *diagonal, *column, *sum, *errors, *surprise;
  double *minus_variance; /* [outcome, step], negative because the kernel subtracts squares */
  const double **views;
} response_worker;

typedef struct {
  job *work;
  const effect_request *request;
  bool has_joint;
  int n_runs, entries, width, outputs;
  int *place, places; /* per node: where its path is kept; -1 for one that no move reaches */
  int lags;           /* of the weak candidates, from 0 */
  double *weak;       /* [source, lag, target]: their variances */
  effect_table out;
  response_worker *workers;
} responding;

static double size_of(move of) { return of.after - (isnan(of.before) ? 0 : of.before); }

static void run_forward(const responding *self, response_worker *own, int first, int count,
                        int which, bool comes_first) {
  const effect_request *request = self->request;
  const dynamic_system *system = request->system;
  const step_plan plan = {.slopes = comes_first ? request->shared.slope : NULL,
                          .leads = own->leads};
  double *effect = comes_first ? self->out.first : self->out.last;
  start_paths(own->ahead, NULL, NULL);
  for (int t = 0; t < request->steps && !job_stopped(self->work); t++) {
    for (int j = 0; request->impulse && j < system->variables; j++)
      lanes_of(own->ahead, own->ahead->noise, j)[0] =
          request->impulse[(size_t)t * system->variables + j];
    for (int i = 0; !request->impulse && i < count && (t == 0 || request->is_sustained); i++)
      set_next(own->ahead, request->moves[first + i].column)[i] =
          size_of(request->moves[first + i]);
    for (int k = 0; which == 1 && k < request->n_mediators; k++)
      memset(set_next(own->ahead, request->mediator[k]), 0, MOVES * sizeof(double));
    step_paths(own->ahead, &plan);
    for (int k = 0; k < system->nodes; k++) {
      if (self->place[k] < 0 || k / system->variables == CENTRED) continue;
      double *kept = own->runs[which].path + ((size_t)t * self->places + self->place[k]) * MOVES;
      const double *now = path_values(own->ahead, (node){.column = k, .lag = 0});
      for (int i = 0; i < MOVES; i++) kept[i] = comes_first ? (kept[i] + now[i]) / 2 : now[i];
    }
    for (int k = 0; k < request->n_outcomes; k++) {
      const double *now =
          path_values(own->ahead, (node){.column = request->outcomes[k].variable, .lag = 0});
      for (int i = 0; i < count; i++)
        effect[((size_t)(first + i) * request->n_outcomes + k) * request->steps + t] +=
            which ? -now[i] : now[i];
    }
  }
}

static double *carried_at(const responding *self, const run *own, int place, int step) {
  return own->carried + ((size_t)place * self->request->steps + step) * self->outputs;
}

static void carry_back(const responding *self, const run *own, node to, int step, double weight,
                       const double *from) {
  if (self->place[to.column] < 0 || to.lag >= self->request->steps - step) return;
  double *later = carried_at(self, own, self->place[to.column], step + to.lag);
  kernels.combine((columns){.column = (const double *[]){later, from}, .count = 2},
                  (double[]){1, weight}, NULL, self->outputs, later);
}

/* A variable's sum goes into its value, and comes off its shock. */
static void carry_variable(const responding *self, const run *own, int variable, int step) {
  const dynamic_system *system = self->request->system;
  const equation *of = &system->equations[system->first[variable]];
  const int surprise = self->place[node_of_role(system, SURPRISE, variable)];
  const double *by_shock = surprise < 0 ? NULL : carried_at(self, own, surprise, step);
  double *now = carried_at(self, own, variable, step);
  if (own->is_held[variable] || kernels.dot(now, now, self->outputs) < DIED_AWAY_SQUARES)
    memset(now, 0, self->outputs * sizeof(double));
  if (own->is_held[variable] && by_shock)
    carry_back(self, own, (node){.column = variable, .lag = 0}, step, -1, by_shock);
  const bool reaches = kernels.dot(now, now, self->outputs) > 0;
  own->reaches[variable] |= reaches;
  for (int a = 0; (reaches || by_shock) && a < of->joint; a++) {
    const int parent = same_step_parent(system, &of->terms[a]);
    if (reaches && of->terms[a].kind == MEASURED)
      carry_back(self, own, of->terms[a].from, step, of->weight[a], now);
    if (by_shock && parent >= 0)
      carry_back(self, own, (node){.column = node_of_role(system, SURPRISE, parent), .lag = 0},
                 step, of->weight[a], by_shock);
  }
}

static void run_backward(const responding *self, const run *own) {
  const effect_request *request = self->request;
  const dynamic_system *system = request->system;
  memset(own->carried, 0, (size_t)self->places * request->steps * self->outputs * sizeof(double));
  memset(own->reaches, 0, system->variables * sizeof(bool));
  for (int s = 0; s < request->steps && !job_stopped(self->work); s++) {
    for (int k = 0; (s == 0 || request->is_cumulative) && k < request->n_outcomes; k++)
      carried_at(self, own, request->outcomes[k].variable, s)[k] += 1;
    for (int i = system->variables - 1; i >= 0; i--)
      carry_variable(self, own, system->model->order[i], s);
    for (int j = 0; j < system->variables; j++) {
      const int smoothed = node_of_role(system, SMOOTHED, j);
      if (self->place[smoothed] < 0) continue;
      const double *now = carried_at(self, own, self->place[smoothed], s);
      carry_back(self, own, (node){.column = smoothed, .lag = 1}, s, 1 - 1.0 / MEAN_HORIZON, now);
      carry_back(self, own, (node){.column = j, .lag = 1}, s, 1.0 / MEAN_HORIZON, now);
    }
  }
}

static double path_at(const responding *self, const run *own, int lane, node at, int step) {
  const int place = self->place[at.column];
  return place < 0 || at.lag > step
             ? 0
             : own->path[((size_t)(step - at.lag) * self->places + place) * MOVES + lane];
}

/* A row of `errors` per entry: what each independent error of the equation adds to it then. */
static int list_errors(const responding *self, response_worker *own, int lane, int source,
                       int variable) {
  const effect_request *request = self->request;
  const dynamic_system *system = request->system;
  const equation *of = &system->equations[system->first[variable]];
  const int joint = self->has_joint ? of->joint : 0, width = padded(joint + 1);
  const double shared =
      request->shared.variance && source < system->variables
          ? sqrt(request->shared.variance[(size_t)source * system->variables + variable])
          : 0;
  memset(own->errors, 0, (size_t)self->entries * width * sizeof(double));
  for (int d = 0; d < self->entries; d++) {
    double *row = own->errors + (size_t)d * width;
    for (int a = 0; a < joint; a++) {
      const double value =
          path_at(self, &own->runs[d % self->n_runs], lane, of->terms[a].from, d / self->n_runs);
      if (value != 0)
        kernels.combine(
            (columns){.column = (const double *[]){row, triangle_row(of->root, a)}, .count = 2},
            (double[]){1, value}, NULL, padded(a + 1), row);
    }
    row[joint] = shared * own->surprise[d];
    own->views[d] = row;
  }
  return width;
}

/* The covariance of the shocks that stand for a variable's errors, as a lower triangle by rows. */
static void fill_error_covariance(const responding *self, response_worker *own, int lane,
                                  int source, int variable) {
  const int entries = self->entries, window = self->lags * self->width;
  const columns rows = {.column = own->views, .count = entries};
  fill_cross_products(&(product){.a = rows,
                                 .b = rows,
                                 .end = list_errors(self, own, lane, source, variable),
                                 .lower_only = true,
                                 .out = own->covariance,
                                 .stride = entries});
  for (int d = 0; d < entries; d++)
    own->views[d] = own->runs[d % self->n_runs].reversed +
                    (size_t)(self->request->steps - 1 - d / self->n_runs) * self->width;
  kernels.cross_products(&(product){.a = rows,
                                    .b = rows,
                                    .weight = self->weak + (size_t)variable * window,
                                    .end = window,
                                    .lower_only = true,
                                    .out = own->covariance,
                                    .stride = entries});
}

/* Carries on the series of shocks in `column`, which is zero outside entries [begin, end). */
static void add_squares(const responding *self, response_worker *own, int variable, int begin,
                        int end) {
  for (int h = begin / self->n_runs; h < self->request->steps; h++) {
    const int last = smaller(end, (h + 1) * self->n_runs);
    for (int d = begin; d < last; d++)
      own->views[d] =
          carried_at(self, &own->runs[d % self->n_runs], variable, h - d / self->n_runs);
    kernels.combine((columns){.column = own->views + begin, .count = last - begin},
                    own->column + begin, NULL, self->outputs, own->sum);
    kernels.subtract_squares(own->sum, self->outputs,
                             own->minus_variance + (size_t)h * self->outputs);
  }
}

/* Splits the covariance into independent series by Cholesky's method. Over a long horizon its rank
 * is low, which spares most of the work. */
static void carry_errors(const responding *self, response_worker *own, int variable, int begin) {
  const size_t entries = self->entries;
  double largest = 0;
  for (size_t d = 0; d < entries; d++) {
    own->diagonal[d] = own->covariance[d * entries + d];
    largest = fmax(largest, own->diagonal[d]);
  }
  int end = self->entries;
  while (end > 0 && own->diagonal[end - 1] <= LEAST_OF_LARGEST * largest) end--;
  for (int c = begin; c < end; c++) {
    const double pivot = own->covariance[c * entries + c];
    if (pivot <= LEAST_OF_OWN * own->diagonal[c] || pivot <= LEAST_OF_LARGEST * largest) continue;
    if (end - c > POLLED_ENTRIES && job_stopped(self->work)) return;
    const double scale = 1 / sqrt(pivot);
    for (int d = c; d < end; d++) {
      double *row = own->covariance + d * entries;
      own->column[d] = row[c] * scale;
      for (int e = c + 1; e <= d; e++) row[e] -= own->column[d] * own->column[e];
    }
    for (int d = c; d < end; d++)
      if (d % self->n_runs) own->column[d] = -own->column[d];
    add_squares(self, own, variable, c, end);
  }
}

/* What it takes to keep the source on its path: the move, and later whatever its equation would
 * undo. */
static void fill_surprises(const responding *self, response_worker *own, int lane, int source) {
  const dynamic_system *system = self->request->system;
  for (int d = 0; d < self->entries; d++) {
    const run *of = &own->runs[d % self->n_runs];
    const int step = d / self->n_runs;
    own->surprise[d] = 0;
    if (source >= system->variables || (step > 0 && !self->request->is_sustained)) continue;
    const equation *its = &system->equations[system->first[source]];
    own->surprise[d] = path_at(self, of, lane, (node){.column = source, .lag = 0}, step);
    for (int a = 0; a < its->joint; a++)
      if (its->terms[a].kind == MEASURED)
        own->surprise[d] -= its->weight[a] * path_at(self, of, lane, its->terms[a].from, step);
  }
}

static void fill_variance(const responding *self, response_worker *own, int which, int lane) {
  const effect_request *request = self->request;
  const dynamic_system *system = request->system;
  const int source = request->moves[which].column, variables = system->variables;
  for (int r = 0; r < self->n_runs; r++) {
    const run *next = &own->runs[r];
    for (int j = 0; j < variables; j++)
      next->is_held[j] =
          system->model->families[j].link != IDENTITY || (j == source && request->is_sustained);
    for (int i = 0; r == 1 && i < request->n_mediators; i++)
      next->is_held[request->mediator[i]] = true;
    if (!own->knows_carried) run_backward(self, next);
    for (int t = 0; t < request->steps; t++)
      for (int j = 0; j < variables; j++)
        next->reversed[(size_t)(request->steps - 1 - t) * self->width + j] =
            path_at(self, next, lane, (node){.column = j, .lag = 0}, t);
  }
  own->knows_carried = !request->is_sustained;
  fill_surprises(self, own, lane, source);
  memset(own->minus_variance, 0, (size_t)request->steps * self->outputs * sizeof(double));
  for (int k = 0; k < variables && !job_stopped(self->work); k++) {
    if (!own->runs[0].reaches[k] && !own->runs[self->n_runs - 1].reaches[k]) continue;
    fill_error_covariance(self, own, lane, source, k);
    carry_errors(self, own, k, k == source ? self->n_runs : 0);
  }
  size_t cell = (size_t)which * request->n_outcomes * request->steps;
  for (int j = 0; j < request->n_outcomes; j++)
    for (size_t h = 0; h < (size_t)request->steps; h++, cell++) {
      self->out.variance[cell] = fabs(own->minus_variance[h * self->outputs + j]);
      if (!request->shared.slope) self->out.first[cell] = self->out.last[cell];
      if (!request->is_cumulative || h == 0) continue;
      self->out.first[cell] += self->out.first[cell - 1];
      self->out.last[cell] += self->out.last[cell - 1];
    }
}

static void moves_task(void *context, int task, int worker) {
  const responding *self = context;
  const effect_request *request = self->request;
  response_worker *own = &self->workers[worker];
  const int first = task * MOVES, count = smaller(MOVES, request->n_moves - first);
  for (int r = 0; r < self->n_runs; r++)
    for (int comes_first = 0; comes_first <= (request->shared.slope != NULL); comes_first++)
      run_forward(self, own, first, count, r, comes_first);
  for (int i = 0; i < count && !request->skips_variance && !job_stopped(self->work); i++)
    fill_variance(self, own, first + i, i);
}

static response_worker worker_new(job *work, const responding *self) {
  const dynamic_system *system = self->request->system;
  const size_t steps = self->request->steps, entries = self->entries, cells = steps * self->outputs;
  response_worker own = {.ahead = paths_new(work, system, DEVIATIONS, MOVES),
                         .leads = NEW(work, bool, system->variables),
                         .covariance = NEW(work, double, (entries * entries)),
                         .diagonal = NEW(work, double, entries),
                         .column = NEW(work, double, entries),
                         .sum = NEW(work, double, self->outputs),
                         .minus_variance = NEW(work, double, cells),
                         .errors = NEW(work, double, (entries * padded(system->widest + 1))),
                         .surprise = NEW(work, double, entries),
                         .views = NEW(work, const double *, entries)};
  for (int i = 0; i < self->request->n_moves; i++)
    if (self->request->moves[i].column < system->variables)
      own.leads[self->request->moves[i].column] = true;
  for (int r = 0; r < self->n_runs; r++)
    own.runs[r] = (run){.path = NEW(work, double, (steps * self->places * MOVES)),
                        .reversed = NEW(work, double, (steps + self->lags) * self->width),
                        .carried = NEW(work, double, (self->places * cells)),
                        .is_held = NEW(work, bool, system->variables),
                        .reaches = NEW(work, bool, system->variables)};
  return own;
}

/* A value about its mean moves as the value does. */
static void list_places(job *work, responding *self) {
  const dynamic_system *system = self->request->system;
  self->place = NEW(work, int, system->nodes);
  for (int k = 0; k < system->nodes; k++) {
    const bool is_moved = k < node_of_role(system, GROUPED, 0) || is_covariate_node(system, k);
    self->place[k] = k / system->variables == CENTRED    ? k - system->variables
                     : is_moved && system->reach[k] >= 0 ? self->places++
                                                         : -1;
  }
}

static void list_weak(job *work, responding *self) {
  const stored_model *model = self->request->system->model;
  const size_t variables = model->variables;
  for (int layer = 0;
       model->weak_error && layer < model->n_lags && model->lags[layer] < self->request->steps;
       layer++)
    self->lags = model->lags[layer] + 1;
  self->weak = NEW(work, double, variables * self->lags * self->width);
  for (size_t to = 0; model->weak_error && to < variables; to++)
    for (int layer = 0; layer < model->n_lags && model->lags[layer] < self->lags; layer++)
      for (size_t from = 0; from < variables; from++)
        self->weak[(to * self->lags + model->lags[layer]) * self->width + from] =
            pow(model->weak_error[(to * model->n_lags + layer) * variables + from], 2);
}

void linear_effects(job *work, const effect_request *request, bool has_joint, effect_table out) {
  const int n_runs = request->n_mediators > 0 ? MOST_RUNS : 1,
            variables = request->system->variables;
  responding self = {.work = work,
                     .request = request,
                     .has_joint = has_joint,
                     .n_runs = n_runs,
                     .entries = n_runs * request->steps,
                     .width = padded(variables),
                     .outputs = padded(request->n_outcomes),
                     .out = out,
                     .workers = NEW(work, response_worker, work->threads)};
  list_places(work, &self);
  list_weak(work, &self);
  for (int i = 0; i < work->threads; i++) self.workers[i] = worker_new(work, &self);
  const double per_equation = (double)self.entries * self.entries * (self.outputs + self.width);
  job_run(work, "Effects", (request->n_moves + MOVES - 1) / MOVES,
          per_equation * request->n_moves * variables, moves_task, &self);
}
