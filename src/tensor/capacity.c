#include "capacity.h"

#include <math.h>

static const double TOLERANCE = 1e-7; /* in bits */
enum { MOST_ROUNDS = 1000000 };

typedef struct {
  const double **row;
  double *negative_entropy, *share, *trial, *divergence, *trial_divergence, *log_output;
} channel;

typedef struct {
  job *work;
  const double *rows;
  int inputs, outputs;
  channel *workers;
  double *capacity;
} capacity_work;

/* Each row's divergence from the output's distribution. Returns their mean, the information. */
static double diverge(const channel *self, int inputs, int outputs, const double *share,
                      double *divergence) {
  for (int j = 0; j < outputs; j++) {
    double sum = 0;
    for (int i = 0; i < inputs; i++) sum += share[i] * self->row[i][j];
    self->log_output[j] = log2(fmax(sum, 1e-300));
  }
  double mean = 0;
  for (int i = 0; i < inputs; i++) {
    divergence[i] = self->negative_entropy[i];
    for (int j = 0; j < outputs; j++) divergence[i] -= self->row[i][j] * self->log_output[j];
    mean += share[i] * divergence[i];
  }
  return mean;
}

static int load_rows(const capacity_work *self, const channel *own, int which) {
  int inputs = 0;
  for (int i = 0; i < self->inputs; i++) {
    const double *row = self->rows + ((size_t)which * self->inputs + i) * self->outputs;
    if (isnan(row[0])) continue;
    own->negative_entropy[inputs] = 0;
    for (int j = 0; j < self->outputs; j++)
      if (row[j] > 0) own->negative_entropy[inputs] += row[j] * log2(row[j]);
    own->row[inputs++] = row;
  }
  return inputs;
}

static void swap(double **a, double **b) {
  double *held = *a;
  *a = *b;
  *b = held;
}

/* Weak channels converge slowly at the classic step of 1, so the step grows while it helps. */
static void capacity_task(void *context, int task, int worker) {
  const capacity_work *self = context;
  channel own = self->workers[worker];
  const int inputs = load_rows(self, &own, task);
  for (int i = 0; i < inputs; i++) own.share[i] = 1.0 / inputs;
  double bits = diverge(&own, inputs, self->outputs, own.share, own.divergence), step = 1;
  for (int round = 1; round < MOST_ROUNDS && (round % 64 || !job_stopped(self->work)); round++) {
    double top = 0, total = 0;
    for (int i = 0; i < inputs; i++) top = fmax(top, own.divergence[i]);
    if (top - bits < TOLERANCE) break;
    for (int i = 0; i < inputs; i++)
      total += own.trial[i] = fmax(own.share[i] * exp2(step * (own.divergence[i] - top)), 1e-30);
    for (int i = 0; i < inputs; i++) own.trial[i] /= total;
    const double trial_bits = diverge(&own, inputs, self->outputs, own.trial, own.trial_divergence);
    if (trial_bits <= bits && step > 1) {
      step = fmax(step / 4, 1);
      continue;
    }
    swap(&own.share, &own.trial);
    swap(&own.divergence, &own.trial_divergence);
    bits = trial_bits;
    step *= 1.5;
  }
  self->capacity[task] = inputs < 2 ? 0 : fmax(bits, 0);
}

void channel_capacities(job *work, const double *rows, int channels, int inputs, int outputs,
                        double *capacity) {
  capacity_work self = {.work = work,
                        .rows = rows,
                        .inputs = inputs,
                        .outputs = outputs,
                        .workers = NEW(work, channel, work->threads),
                        .capacity = capacity};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (channel){.row = NEW(work, const double *, inputs),
                                .negative_entropy = NEW(work, double, inputs),
                                .share = NEW(work, double, inputs),
                                .trial = NEW(work, double, inputs),
                                .divergence = NEW(work, double, inputs),
                                .trial_divergence = NEW(work, double, inputs),
                                .log_output = NEW(work, double, outputs)};
  job_run(work, "Capacity", channels, 2000.0 * channels * inputs * outputs, capacity_task, &self);
}
