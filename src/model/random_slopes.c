#include "random_slopes.h"

#include <math.h>
#include <string.h>

#include "linalg/dense.h"

enum { MAX_ROUNDS = 200 };
/* The rounds end once no variance moves by this share of a trial's whole variance. */
static const double SETTLED = 1e-5;

typedef struct {
  int sources, trials;
  double *cross, *towards; /* per trial: the sources' products with each other, and the target */
  double squares, df;      /* the target's, within the trials */
  double *mean, *mean_covariance;
  double *ratio; /* of each weight's variance to the noise's */
  /* Of the trial in hand: its deviations' covariance over the noise, and that times `cross`. */
  double *covariance, *gain;
  double *vector;
  dense_room room;
} slopes;

static void read_rows(job *work, slopes *self, const sloped_rows *from) {
  const int count = self->sources, width = count + 1;
  double *sums = NEW(work, double, (size_t)self->trials *width), *row = NEW(work, double, width);
  int *size = NEW(work, int, self->trials);
  for (int t = 0; t < from->rows; t++) {
    const size_t trial = from->trial[t];
    self->df += size[trial]++ > 0;
    for (int j = 0; j < width; j++)
      sums[trial * width + j] += from->values[(size_t)j * from->rows + t];
  }
  for (int t = 0; t < from->rows; t++) {
    const size_t trial = from->trial[t];
    for (int j = 0; j < width; j++)
      row[j] = from->values[(size_t)j * from->rows + t] - sums[trial * width + j] / size[trial];
    add_outer(row, count, row, count, self->cross + trial * count * count);
    add_outer(row + count, 1, row, count, self->towards + trial * count);
    self->squares += row[count] * row[count];
  }
}

static const double *take_trial(slopes *self, int trial) {
  const size_t count = self->sources;
  const double *cross = self->cross + trial * count * count;
  memcpy(self->covariance, cross, count * count * sizeof(double));
  for (size_t j = 0; j < count; j++) self->covariance[j * (count + 1)] += 1 / self->ratio[j];
  invert_definite(self->covariance, self->sources, self->room);
  for (size_t j = 0; j < count; j++)
    multiply_vector(cross, self->covariance + j * count, self->sources, self->gain + j * count);
  return cross;
}

/* Generalised least squares. A trial's information is its gain, with each row over its ratio. */
static void fit_mean(slopes *self) {
  const size_t count = self->sources;
  double *score = self->vector + count;
  memset(self->mean_covariance, 0, count * count * sizeof(double));
  memset(score, 0, count * sizeof(double));
  for (int i = 0; i < self->trials; i++) {
    take_trial(self, i);
    multiply_vector(self->covariance, self->towards + i * count, self->sources, self->vector);
    for (size_t j = 0; j < count; j++) {
      score[j] += self->vector[j] / self->ratio[j];
      for (size_t k = 0; k < count; k++)
        self->mean_covariance[j * count + k] += self->gain[j * count + k] / self->ratio[j];
    }
  }
  invert_definite(self->mean_covariance, self->sources, self->room);
  multiply_vector(self->mean_covariance, score, self->sources, self->mean);
}

/* Writes the deviations, adds to each source's effective number of them, and returns the noise. */
static double predict_trials(slopes *self, trial_slopes out, double *freedom) {
  const size_t count = self->sources;
  double left = self->squares, *away = self->vector;
  for (int i = 0; i < self->trials; i++) {
    const double *towards = self->towards + i * count;
    double *deviation = out.deviation + i * count;
    multiply_vector(take_trial(self, i), self->mean, self->sources, away);
    for (size_t j = 0; j < count; j++) away[j] = towards[j] - away[j];
    multiply_vector(self->covariance, away, self->sources, deviation);
    for (size_t j = 0; j < count; j++)
      left -= self->mean[j] * (towards[j] + away[j]) + deviation[j] * away[j];
    for (size_t j = 0; j < count; j++) {
      const double *gain = self->gain + j * count;
      multiply_vector(self->mean_covariance, gain, self->sources, away);
      freedom[j] += gain[j] - dot_product(gain, away, self->sources) / self->ratio[j];
      out.variance[i * count + j] = self->covariance[j * (count + 1)];
      out.pooling[i * count + j] = 1 - gain[j];
    }
  }
  return fmax(left, COLLINEAR_SHARE * self->squares) / fmax(self->df - self->sources, 1);
}

void fit_random_slopes(job *work, const sloped_rows *from, trial_slopes out) {
  const size_t count = from->sources, cells = count * from->trials;
  slopes self = {.sources = from->sources,
                 .trials = from->trials,
                 .cross = NEW(work, double, cells *count),
                 .towards = NEW(work, double, cells),
                 .mean = NEW(work, double, count),
                 .mean_covariance = NEW(work, double, count *count),
                 .ratio = NEW(work, double, count),
                 .covariance = NEW(work, double, count *count),
                 .gain = NEW(work, double, count *count),
                 .vector = NEW(work, double, 2 * count),
                 .room = dense_room_new(work, from->sources)};
  double *sampling = NEW(work, double, count), *freedom = NEW(work, double, count), noise = 0;
  read_rows(work, &self, from);
  for (size_t j = 0; j < count; j++) {
    double squares = 0;
    for (int i = 0; i < self.trials; i++) squares += self.cross[(i * count + j) * count + j];
    self.ratio[j] = sampling[j] = squares > 0 ? self.trials / squares : 1;
  }
  double change = INFINITY;
  for (int round = 0; round < MAX_ROUNDS && change > SETTLED && !job_stopped(work); round++) {
    fit_mean(&self);
    noise = predict_trials(&self, out, memset(freedom, 0, count * sizeof(double)));
    change = 0;
    for (size_t j = 0; j < count; j++) {
      double squares = 0;
      for (size_t cell = j; cell < cells; cell += count) squares += pow(out.deviation[cell], 2);
      const double next = fmax(freedom[j] > 0 && noise > 0 ? squares / freedom[j] / noise : 0,
                               SETTLED * SETTLED * sampling[j]);
      change = fmax(change, fabs(next - self.ratio[j]) / (next + sampling[j]));
      self.ratio[j] = next;
    }
  }
  for (size_t cell = 0; cell < cells; cell++) out.variance[cell] *= noise;
  for (size_t j = 0; j < count; j++) out.spread[j] = sqrt(self.ratio[j] * noise);
}
