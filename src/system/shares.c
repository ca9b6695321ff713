/* A forecast's error is the sum of the responses to later shocks, so independent shocks add their
 * squared responses to its variance. */
#include <string.h>

#include "sources.h"

typedef struct {
  job *work;
  const dynamic_system *system;
  const share_request *request;
  double windows;
  int shocks, lanes;
  paths **ahead;               /* per worker */
  double *own, *shared_factor; /* per shock, in this draw */
  double *by_factor, *total, *out;
} sharing;

static double *squares_of(const sharing *self, int source) {
  const size_t cells = (size_t)self->request->steps * self->request->n_targets;
  return source < self->shocks ? self->out + source * cells
                               : self->by_factor + (source - self->shocks) * cells;
}

static void set_impulse(const sharing *self, const paths *ahead, int source, int lane) {
  if (source < self->shocks) lanes_of(ahead, ahead->noise, source)[lane] = self->own[source];
  for (int j = 0; source >= self->shocks && j < self->shocks; j++)
    lanes_of(ahead, ahead->noise, j)[lane] =
        self->shared_factor[j] *
        self->request->shared[(size_t)(source - self->shocks) * self->shocks + j];
}

static void squares_task(void *context, int block, int worker) {
  const sharing *self = context;
  const share_request *request = self->request;
  paths *ahead = self->ahead[worker];
  const int first = block * self->lanes,
            count = smaller(self->lanes, self->shocks + request->factors - first);
  start_paths(ahead, NULL, NULL);
  for (int i = 0; i < count; i++) set_impulse(self, ahead, first + i, i);
  for (int t = 0; t < request->steps && !job_stopped(self->work); t++) {
    step_paths(ahead, &(step_plan){0});
    if (t == 0) memset(ahead->noise, 0, (size_t)self->shocks * self->lanes * sizeof(double));
    for (int k = 0; k < request->n_targets; k++) {
      const double *response = path_values(ahead, (node){.column = request->target[k], .lag = 0});
      for (int i = 0; i < count; i++) {
        double *cell = squares_of(self, first + i) + (size_t)k * request->steps + t;
        *cell = response[i] * response[i] + (t > 0 ? cell[-1] : 0);
      }
    }
  }
}

/* The shared fraction of a shock's variance errs as a correlation of that size does. */
static void draw_deviations(const sharing *self, stream *random) {
  const share_request *request = self->request;
  for (int j = 0; j < self->shocks; j++) {
    double shared = 0;
    for (int f = 0; f < request->factors; f++) {
      const double loading = request->shared[(size_t)f * self->shocks + j];
      shared += loading * loading;
    }
    const double scale = deviation_error(random, self->windows);
    self->own[j] = scale * request->own[j];
    if (shared == 0) continue;
    const double whole = shared + request->own[j] * request->own[j], fraction = shared / whole,
                 drawn = fabs(tanh(atanh(fraction) + next_sign(random) / sqrt(self->windows)));
    self->own[j] = scale * sqrt(whole * (1 - drawn));
    self->shared_factor[j] = scale * sqrt(drawn / fraction);
  }
}

static void read_shares(void *context, stream *random, double *out) {
  sharing *self = context;
  const share_request *request = self->request;
  const int runs = self->shocks + request->factors;
  const size_t cells = (size_t)request->steps * request->n_targets,
               sources = self->shocks + (request->factors > 0);
  self->out = out;
  draw_deviations(self, random);
  job_run(self->work, "Variance shares", block_count(runs),
          step_operations(self->system, runs) * request->steps, squares_task, self);
  for (int f = 0; f < request->factors; f++) {
    double *shared = out + self->shocks * cells;
    for (size_t c = 0; c < cells; c++)
      shared[c] = (f > 0 ? shared[c] : 0) + self->by_factor[f * cells + c];
  }
  memset(self->total, 0, cells * sizeof(double));
  for (size_t s = 0; s < sources; s++)
    for (size_t c = 0; c < cells; c++) self->total[c] += out[s * cells + c];
  for (size_t s = 0; s < sources; s++)
    for (size_t c = 0; c < cells; c++) out[s * cells + c] /= self->total[c];
}

void variance_shares(job *work, const dynamic_system *system, const share_request *request,
                     error_plan plan, double *estimate, double *error) {
  const int shocks = system->variables + system->model->drivers;
  const size_t cells = (size_t)request->steps * request->n_targets;
  sharing self = {.work = work,
                  .system = system,
                  .request = request,
                  .windows = plan.windows,
                  .shocks = shocks,
                  .lanes = block_lanes(shocks + request->factors),
                  .ahead = NEW(work, paths *, work->threads),
                  .own = NEW(work, double, shocks),
                  .shared_factor = NEW(work, double, shocks),
                  .by_factor = NEW(work, double, (cells * request->factors)),
                  .total = NEW(work, double, cells)};
  for (int i = 0; i < work->threads; i++)
    self.ahead[i] = paths_new(work, system, DEVIATIONS, self.lanes);
  const system_reading reading = {.read = read_shares,
                                  .context = &self,
                                  .cells = cells * (shocks + (request->factors > 0)),
                                  .is_square = true};
  read_with_errors(work, system, reading, plan, estimate, error);
}
