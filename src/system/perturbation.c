#include "perturbation.h"

#include <string.h>

/* In standard errors: small enough for a slope, and far above rounding. */
static const double SMALL_STEP = 1e-4;

void draw_weight_errors(const dynamic_system *system, int variable, double windows, stream *random,
                        double *out) {
  const stored_model *model = system->model;
  const equation *own = &system->equations[system->first[variable]];
  for (int a = 0; a < own->joint; a++) out[a] = next_sign(random);
  for (int a = own->joint - 1; a >= 0; a--)
    out[a] = dot_product(triangle_row(own->root, a), out, a + 1);
  int at = own->joint;
  if (model->has_groups) out[at++] = 0;
  const size_t weak = model->weak_estimate ? (size_t)system->variables * model->n_lags : 0;
  for (size_t c = variable * weak; c < (variable + 1) * weak; c++)
    if (model->weak_estimate[c] != 0) out[at++] = next_sign(random) * model->weak_error[c];
  /* A driver has the variance 1. */
  while (at < own->count) out[at++] = next_sign(random) * sqrt(model->noise[variable] / windows);
}

typedef struct {
  const dynamic_system *system;
  double **estimate; /* per variable: its weights */
  double windows, step;
  uint64_t seed;
} perturbing;

static void perturb_task(void *context, int variable, int worker) {
  (void)worker;
  const perturbing *self = context;
  const equation *own = &self->system->equations[variable];
  stream random = stream_new(self->seed, variable);
  draw_weight_errors(self->system, variable, self->windows, &random, own->weight);
  for (int a = 0; a < own->count; a++)
    own->weight[a] = self->estimate[variable][a] + self->step * own->weight[a];
}

void read_with_errors(job *work, const dynamic_system *system, system_reading reading,
                      error_plan plan, double *estimate, double *error) {
  reading.read(reading.context, NULL, estimate);
  if (plan.draws == 0) return;
  factor_covariances(work, system);
  perturbing self = {.system = system,
                     .estimate = NEW(work, double *, system->variables),
                     .windows = plan.windows,
                     .step = reading.is_square ? 1 : SMALL_STEP,
                     .seed = 0};
  for (int j = 0; j < system->variables; j++) {
    const equation *own = &system->equations[j];
    self.estimate[j] =
        memcpy(NEW(work, double, own->count), own->weight, own->count * sizeof(double));
  }
  double *drawn = NEW(work, double, reading.cells);
  memset(error, 0, reading.cells * sizeof(double));
  stream random = stream_new(0, 0);
  for (int draw = 0; draw < plan.draws; draw++) {
    self.seed = next_bits(&random);
    job_run(work, "Intervals", system->variables,
            (double)system->variables * system->widest * system->widest, perturb_task, &self);
    reading.read(reading.context, &random, drawn);
    for (size_t c = 0; reading.is_square && c < reading.cells; c++)
      error[c] += fabs(drawn[c] + estimate[c] - 2 * sqrt(drawn[c] * estimate[c]));
    for (size_t c = 0; !reading.is_square && c < reading.cells; c++)
      error[c] += (drawn[c] - estimate[c]) * (drawn[c] - estimate[c]);
  }
  for (size_t c = 0; c < reading.cells; c++) error[c] = sqrt(error[c] / plan.draws) / self.step;
}
