/* Each source's part of the equations is run through the system on a path of its own. What they
 * leave of the data is due to the starting values, and to shocks that gaps hide. */
#include <string.h>

#include "sources.h"

/* The sources before `first_input` are surprises, and so pass through moving averages too. */
typedef struct {
  job *work;
  const history_request *request;
  const dynamic_system *system;
  int rows, shared, nonlinear, first_input, baseline, lanes;
  paths **ahead, *inputs; /* the first is per worker */
  double **input_weight;  /* per variable: its weights, with 0 on shocks */
  double *shock, *own;    /* [row, variable] */
  double *level;          /* per variable: what its equation adds with everything at its mean */
  double *out;
} history;

int history_sources(const history_request *request) {
  const dynamic_system *system = request->data->system;
  return system->variables + system->model->drivers + (request->own_part != NULL) +
         (request->nonlinear != NULL) + request->n_inputs + 2;
}

static void find_shocks(const history *self) {
  const history_request *request = self->request;
  const size_t rows = self->rows, variables = self->system->variables;
  fill_fitted(self->work, request->data, self->shock);
  for (size_t j = 0; j < variables; j++)
    for (size_t t = 0, c = j * rows; t < rows; t++, c++)
      self->shock[c] = or_zero(request->data->column[j][t] - self->shock[c] -
                               (request->nonlinear ? request->nonlinear[c] : 0));
  for (size_t j = 0; request->own_part && j < variables; j++) {
    double *own = memset(self->own + j * rows, 0, rows * sizeof(double));
    for (size_t k = 0; k < variables; k++) {
      const double weight = request->own_part[j * variables + k];
      for (size_t t = 0; weight != 0 && t < rows; t++) own[t] += weight * self->shock[k * rows + t];
    }
  }
}

static void prepare_inputs(const history *self) {
  const dynamic_system *system = self->system;
  for (int j = 0; j < system->variables; j++) {
    const equation *own = &system->equations[j];
    self->level[j] = -system->model->centre[j];
    for (int a = 0; a < own->count; a++) {
      const int column = own->terms[a].from.column;
      self->input_weight[j][a] = column / system->variables == SURPRISE ? 0 : own->weight[a];
      if (column < system->variables)
        self->level[j] += own->weight[a] * system->model->centre[column];
      if (is_covariate_node(system, column))
        self->level[j] +=
            own->weight[a] * self->request->covariate_mean[column - system->first_covariate];
    }
    self->inputs->weight[j] = self->input_weight[j];
  }
}

/* The paths of the sources from `first` to `end`. */
typedef struct {
  paths *ahead;
  int first, end;
} source_block;

static void add_to_source(source_block block, int source, int variable, double value) {
  if (source >= block.first && source < block.end)
    lanes_of(block.ahead, block.ahead->noise, variable)[source - block.first] += or_zero(value);
}

static double recorded_at(const history *self, node at, int row) {
  return recorded_value(self->request->data, at, row);
}

static void add_surprises(const history *self, source_block block, int variable, int row) {
  const dynamic_system *system = self->system;
  const equation *own = &system->equations[variable];
  const size_t cell = (size_t)variable * self->rows + row;
  add_to_source(block, variable, variable, self->own[cell]);
  add_to_source(block, self->shared, variable, self->shock[cell] - self->own[cell]);
  if (self->request->nonlinear)
    add_to_source(block, self->nonlinear, variable, self->request->nonlinear[cell]);
  for (int a = own->recorded; a < own->count; a++) {
    const node at = own->terms[a].from;
    add_to_source(block, system->variables + at.column - system->first_driver, variable,
                  own->weight[a] * recorded_at(self, at, row));
  }
}

static void add_inputs(const history *self, source_block block, int variable, int row) {
  const dynamic_system *system = self->system;
  const equation *own = &system->equations[variable];
  add_to_source(block, self->baseline, variable, self->level[variable]);
  for (int a = 0; a < own->joint + system->model->has_groups; a++) {
    const node at = own->terms[a].from;
    if (at.column < node_of_role(system, GROUPED, 0)) continue;
    const int covariate = at.column - system->first_covariate;
    const double value = recorded_at(self, at, row);
    if (!is_covariate_node(system, at.column))
      add_to_source(block, self->baseline, variable, own->weight[a] * value);
    else
      add_to_source(block, self->first_input + self->request->input[covariate], variable,
                    own->weight[a] * (value - self->request->covariate_mean[covariate]));
  }
}

static double *contributions(const history *self, int source, int target) {
  return self->out + ((size_t)source * self->request->n_targets + target) * self->rows;
}

/* The last task runs the inputs and the baseline. */
static void sources_task(void *context, int task, int worker) {
  const history *self = context;
  const history_request *request = self->request;
  const int variables = self->system->variables, *age = request->data->raw->age;
  const bool is_surprise = task < block_count(self->first_input);
  const source_block block =
      is_surprise ? (source_block){.ahead = self->ahead[worker],
                                   .first = task * self->lanes,
                                   .end = smaller((task + 1) * self->lanes, self->first_input)}
                  : (source_block){.ahead = self->inputs,
                                   .first = self->first_input,
                                   .end = self->baseline + 1};
  for (int t = 0; t < self->rows && !job_stopped(self->work); t++) {
    if (t == 0 || age[t] <= 0) start_paths(block.ahead, NULL, NULL);
    memset(block.ahead->noise, 0, (size_t)variables * block.ahead->lanes * sizeof(double));
    for (int j = 0; j < variables; j++)
      if (age[t] >= self->system->model->depth[j])
        (is_surprise ? add_surprises : add_inputs)(self, block, j, t);
    step_paths(block.ahead, &(step_plan){0});
    for (int k = 0; k < request->n_targets; k++) {
      const double *now = path_values(block.ahead, (node){.column = request->target[k], .lag = 0});
      for (int s = block.first; s < block.end; s++)
        contributions(self, s, k)[t] = now[s - block.first];
    }
  }
}

static void read_history(void *context, stream *random, double *out) {
  (void)random;
  history *self = context;
  const history_request *request = self->request;
  self->out = out;
  find_shocks(self);
  prepare_inputs(self);
  job_run(self->work, "Contributions", block_count(self->first_input) + 1,
          step_operations(self->system, self->baseline) * self->rows, sources_task, self);
  for (int k = 0; k < request->n_targets; k++) {
    double *start = memcpy(contributions(self, self->baseline + 1, k),
                           request->data->column[request->target[k]], self->rows * sizeof(double));
    for (int t = 0; t < self->rows; t++)
      contributions(self, self->baseline, k)[t] += self->system->model->centre[request->target[k]];
    for (int s = 0; s <= self->baseline; s++)
      for (int t = 0; t < self->rows; t++) start[t] -= contributions(self, s, k)[t];
  }
}

void decompose_history(job *work, const history_request *request, error_plan plan, double *estimate,
                       double *error) {
  const dynamic_system *system = request->data->system;
  const int rows = request->data->raw->rows, sources = history_sources(request),
            first_input = sources - 2 - request->n_inputs;
  const size_t cells = (size_t)rows * system->variables;
  history self = {.work = work,
                  .request = request,
                  .system = system,
                  .rows = rows,
                  .shared = request->own_part ? system->variables + system->model->drivers : -1,
                  .nonlinear = first_input - 1,
                  .first_input = first_input,
                  .baseline = sources - 2,
                  .lanes = block_lanes(first_input),
                  .ahead = NEW(work, paths *, work->threads),
                  .inputs = paths_new(work, system, DEVIATIONS, padded(request->n_inputs + 1)),
                  .input_weight = NEW(work, double *, system->variables),
                  .shock = NEW(work, double, cells),
                  .level = NEW(work, double, system->variables)};
  self.own = request->own_part ? NEW(work, double, cells) : self.shock;
  for (int j = 0; j < system->variables; j++)
    self.input_weight[j] = NEW(work, double, system->equations[j].count);
  for (int i = 0; i < work->threads; i++)
    self.ahead[i] = paths_new(work, system, DEVIATIONS, self.lanes);
  const system_reading reading = {.read = read_history,
                                  .context = &self,
                                  .cells = (size_t)rows * request->n_targets * sources,
                                  .is_square = false};
  read_with_errors(work, system, reading, plan, estimate, error);
}
