#include "evaluate.h"

#include <math.h>

#include "design/memory.h"

typedef struct {
  const table *raw;
  const stored_model *model;
  double *out, *shocks, *scratch;
  bool *is_read;   /* per variable: whether its shock is needed */
  int *level, now; /* a variable waits for the shocks that it reads, which have lower levels */
} evaluating;

/* Returns how many rows the values must be delayed. */
static int term_values(const evaluating *self, term what, double *scratch, const double **values) {
  const table *raw = self->raw;
  *values = what.kind == MEASURED ? raw->column[what.index]
            : what.kind == SHOCK  ? self->shocks + (size_t)what.index * raw->rows
                                  : scratch;
  if (what.kind == MEASURED || what.kind == SHOCK) return what.lag;
  if (what.kind != RUNNING_MEAN) {
    fill_clock_term(raw, what, scratch);
    return 0;
  }
  for (int t = 0; t < raw->rows; t++) scratch[t] = raw->column[what.index][t] - what.at;
  running_mean(raw, scratch, NULL, scratch);
  return 1;
}

static bool reads_shock(const table *raw, term what) {
  return what.kind == SHOCK ||
         (what.kind == MEASURED && what.lag == 0 && what.index < raw->variables);
}

/* The shocks of its same-step parents stay in a variable's own. An unknown shock counts as 0. */
static void fill_shock(const evaluating *self, int target) {
  const stored_model *model = self->model;
  const size_t rows = self->raw->rows;
  double *shock = self->shocks + target * rows;
  for (size_t t = 0; t < rows; t++)
    shock[t] = self->raw->column[target][t] - self->out[target * rows + t];
  for (int i = model->first[target]; i < model->first[target + 1]; i++)
    for (size_t t = 0;
         model->terms[i].lag == 0 && reads_shock(self->raw, model->terms[i]) && t < rows; t++)
      shock[t] += model->coefficient[i] * self->shocks[model->terms[i].index * rows + t];
  for (size_t t = 0; t < rows; t++) shock[t] = isnan(shock[t]) ? 0 : shock[t];
}

static void target_task(void *context, int target, int worker) {
  const evaluating *self = context;
  if (self->level[target] != self->now) return;
  const stored_model *model = self->model;
  const int rows = self->raw->rows;
  double *out = self->out + (size_t)target * rows;
  for (int t = 0; t < rows; t++) out[t] = self->raw->age[t] >= model->depth[target] ? out[t] : NAN;
  for (int i = model->first[target]; i < model->first[target + 1]; i++) {
    const double weight = model->coefficient[i], *values;
    if (model->terms[i].kind == INTERCEPT)
      for (int t = 0; t < rows; t++) out[t] += weight;
    if (model->terms[i].kind == INTERCEPT || is_driver_term(model->terms[i])) continue;
    const int lag =
        term_values(self, model->terms[i], self->scratch + (size_t)worker * rows, &values);
    for (int t = lag; t < rows; t++) out[t] += weight * values[t - lag];
  }
  if (self->is_read[target]) fill_shock(self, target);
}

static void mark_read(const evaluating *self, int variable) {
  if (self->is_read[variable]) return;
  self->is_read[variable] = true;
  for (int i = self->model->first[variable]; i < self->model->first[variable + 1]; i++)
    if (reads_shock(self->raw, self->model->terms[i])) mark_read(self, self->model->terms[i].index);
}

static int level_of(const evaluating *self, int variable) {
  if (self->level[variable] > 0) return self->level[variable];
  int level = self->level[variable] = 1;
  for (int i = self->model->first[variable]; i < self->model->first[variable + 1]; i++) {
    const term what = self->model->terms[i];
    if (reads_shock(self->raw, what) && self->is_read[what.index])
      level = larger(level, 1 + level_of(self, what.index));
  }
  return self->level[variable] = level;
}

void evaluate_model(job *work, const table *raw, const stored_model *model, double *out,
                    double *shocks) {
  const int variables = raw->variables, count = model->first[variables];
  evaluating self = {raw,
                     model,
                     out,
                     shocks,
                     NEW(work, double, (size_t)work->threads * raw->rows),
                     NEW(work, bool, variables),
                     NEW(work, int, variables),
                     0};
  int deepest = 0;
  for (int i = 0; i < count; i++)
    if (model->terms[i].kind == SHOCK) mark_read(&self, model->terms[i].index);
  for (int j = 0; j < variables; j++) deepest = larger(deepest, level_of(&self, j));
  for (self.now = 1; self.now <= deepest; self.now++)
    job_run(work, "Fitted values", variables, 2.0 * raw->rows * count / deepest, target_task,
            &self);
}
