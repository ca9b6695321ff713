#include "granger.h"

#include <math.h>

#include "design/moments.h"
#include "linalg/cholesky.h"

typedef struct {
  sample windows, narrowed;
  triangle factor; /* of one pair's test */
  int fewest;
} granger_worker;

typedef struct {
  job *work;
  const series *data;
  const moments *known;
  const granger_result *result;
  granger_worker *workers;
  /* Of the full regression: the intercept, then each variable's lags. */
  node *nodes;
  int size, rank;
  sample complete;
  triangle factor, inverse; /* row i of `inverse` is column i of the factor's inverse */
  double *fitted;           /* per worker: a target's coordinates */
  double *correlation;
} linear_work;

static int strongest_lag(const double *coefficient, int tau) {
  int best = 0;
  for (int k = 1; k < tau; k++)
    if (fabs(coefficient[k]) > fabs(coefficient[best])) best = k;
  return best + 1;
}

/* The last `tau` predictors are the source's. `row` is the target's row of the factor. */
static void record_test(const linear_work *self, size_t cell, triangle factor, int predictors,
                        const double *row, double residual, double freedom) {
  const int tau = self->data->tau, first = predictors - tau;
  double explained = 0;
  for (int j = first; j < predictors; j++) explained += row[j] * row[j];
  const bool is_testable =
      freedom >= 1 && cholesky_rank(factor, predictors) - cholesky_rank(factor, first) == tau;
  self->result->f_ratio[cell] =
      is_testable ? explained / tau / (fmax(residual, COLLINEAR_SHARE * freedom) / freedom) : NAN;
  self->result->residual_df[cell] = freedom;
}

static void cross_nodes(const linear_work *self, const sample *windows, const node *nodes, int i,
                        triangle factor) {
  moments_row(self->known, windows, nodes[i], nodes, i + 1, triangle_row(factor, i));
  cholesky_row(factor, i);
}

/* With thousands of lags, a single pair takes seconds. */
static bool stops_at_row(const linear_work *self, int row) {
  enum { ROWS_PER_POLL = 32 };
  return (row + 1) % ROWS_PER_POLL == 0 && job_stopped(self->work);
}

static void pairwise_task(void *context, int target, int worker) {
  const linear_work *self = context;
  const series *data = self->data;
  granger_worker *own = &self->workers[worker];
  const int tau = data->tau, last = 2 * tau + 1;
  node *nodes = self->nodes + (size_t)worker * (last + 1);
  nodes[0] = series_intercept(data);
  nodes[last] = (node){.column = target, .lag = 0};
  sample_reset(&own->windows, tau);
  for (int lag = 0; lag <= tau; lag++)
    sample_require(&own->windows, (node){.column = target, .lag = lag});
  for (int source = 0; source < data->raw.variables; source++) {
    const sample *windows = &own->windows;
    if (series_has_gaps(data, (node){.column = source, .lag = 0})) {
      sample_copy(&own->narrowed, windows);
      for (int lag = 1; lag <= tau; lag++)
        sample_require(&own->narrowed, (node){.column = source, .lag = lag});
      windows = &own->narrowed;
    }
    for (int lag = 1; lag <= tau; lag++) {
      nodes[lag] = (node){.column = target, .lag = lag};
      nodes[tau + lag] = (node){.column = source, .lag = lag};
    }
    for (int i = 0; i <= last; i++) {
      if (stops_at_row(self, i)) return;
      cross_nodes(self, windows, nodes, i, own->factor);
    }
    double *row = triangle_row(own->factor, last);
    const size_t cell = (size_t)target * data->raw.variables + source;
    record_test(self, cell, own->factor, last, row, row[last] * row[last],
                windows->count - cholesky_rank(own->factor, last));
    cholesky_coefficients(own->factor, last, row);
    self->result->lag[cell] = strongest_lag(row + tau + 1, tau);
    own->fewest = smaller(own->fewest, windows->count);
  }
}

static linear_work start_work(job *work, const series *data, const granger_result *result) {
  linear_work self = {.work = work,
                      .data = data,
                      .known = moments_new(work, data),
                      .result = result,
                      .workers = NEW(work, granger_worker, work->threads)};
  for (int i = 0; i < work->threads; i++)
    self.workers[i] = (granger_worker){.windows = sample_new(work, data),
                                       .narrowed = sample_new(work, data),
                                       .factor = triangle_new(work, 2 * data->tau + 2),
                                       .fewest = data->raw.rows};
  return self;
}

int pairwise_granger(job *work, const series *data, const granger_result *result) {
  linear_work self = start_work(work, data, result);
  const int variables = data->raw.variables, size = 2 * data->tau + 2;
  self.nodes = NEW(work, node, work->threads * size);
  job_run(work, "Pairs", variables, 20.0 * variables * variables * size * size, pairwise_task,
          &self);
  int fewest = data->raw.rows;
  for (int i = 0; i < work->threads; i++) fewest = smaller(fewest, self.workers[i].fewest);
  return fewest;
}

static void factor_task(void *context, int task, int worker) {
  (void)worker;
  const linear_work *self = context;
  cross_nodes(self, &self->complete, self->nodes, task, self->factor);
}

static void inverse_task(void *context, int task, int worker) {
  (void)worker;
  const linear_work *self = context;
  cholesky_inverse_column(self->factor, self->size, task, triangle_row(self->inverse, task));
}

/* Factors and inverts the cross-products of every variable at lags `first` to tau, on the windows
 * in which nothing is missing. */
static void invert_all(job *work, linear_work *self, int first) {
  const series *data = self->data;
  self->nodes = NEW(work, node, 1 + data->raw.variables * (data->tau + 1));
  self->nodes[self->size++] = series_intercept(data);
  self->complete = sample_new(work, data);
  sample_reset(&self->complete, data->tau);
  for (int j = 0; j < data->raw.variables; j++)
    for (int lag = 0; lag <= data->tau; lag++) {
      sample_require(&self->complete, (node){.column = j, .lag = lag});
      if (lag >= first) self->nodes[self->size++] = (node){.column = j, .lag = lag};
    }
  self->factor = triangle_new(work, self->size);
  self->inverse = triangle_new(work, self->size);
  /* Each row needs those before it, and declaring no operations keeps them in order. */
  job_run(work, "Factorising", self->size, 0, factor_task, self);
  job_run(work, "Inverting", self->size, pow(self->size, 3) / 4, inverse_task, self);
  self->rank = cholesky_rank(self->factor, self->size);
}

static double inverse_dot(const linear_work *self, int i, const double *other) {
  return kernels.dot(triangle_row(self->inverse, i), other, (int)self->inverse.stride);
}

/* In the orthonormal basis, a source's own contribution lies along its columns of the inverse. */
static void multivariate_task(void *context, int target, int worker) {
  const linear_work *self = context;
  const int tau = self->data->tau, variables = self->data->raw.variables;
  const triangle block = self->workers[worker].factor;
  double *fitted = self->fitted + worker * self->inverse.stride;
  const node at = {.column = target, .lag = 0};
  moments_row(self->known, &self->complete, at, self->nodes, self->size, fitted);
  cholesky_solve(self->factor, self->size, fitted);
  const double residual = moments_within(self->known, &self->complete, at, at) -
                          kernels.dot(fitted, fitted, (int)self->inverse.stride);
  for (int source = 0; source < variables; source++) {
    const int first = 1 + source * tau;
    double *row = triangle_row(block, tau), *slope = triangle_row(block, tau + 1);
    for (int a = 0; a < tau; a++) {
      if (stops_at_row(self, a)) return;
      for (int b = 0; b <= a; b++)
        triangle_row(block, a)[b] =
            inverse_dot(self, first + a, triangle_row(self->inverse, first + b));
      cholesky_row(block, a);
      slope[a] = row[a] = inverse_dot(self, first + a, fitted);
    }
    cholesky_solve(block, tau, row);
    const size_t cell = (size_t)target * variables + source;
    record_test(self, cell, block, tau, row, residual, self->complete.count - self->rank);
    self->result->lag[cell] = strongest_lag(slope, tau);
  }
}

int multivariate_granger(job *work, const series *data, const granger_result *result) {
  linear_work self = start_work(work, data, result);
  invert_all(work, &self, 1);
  self.fitted = NEW(work, double, work->threads *self.inverse.stride);
  job_run(work, "Targets", data->raw.variables, pow(self.size, 3), multivariate_task, &self);
  return self.complete.count;
}

static void correlation_task(void *context, int task, int worker) {
  (void)worker;
  const linear_work *self = context;
  const int variables = self->data->raw.variables;
  for (int j = 0; j < variables; j++)
    self->correlation[(size_t)task * variables + j] =
        inverse_dot(self, task + 1, triangle_row(self->inverse, j + 1));
}

int partial_correlations(job *work, const series *data, double *correlation) {
  linear_work self = start_work(work, data, NULL);
  const size_t variables = data->raw.variables;
  invert_all(work, &self, 0);
  self.correlation = correlation;
  job_run(work, "Pairs", (int)variables, pow(self.size, 3) / 4, correlation_task, &self);
  for (size_t i = 0; i < variables; i++)
    for (size_t j = 0; j < variables; j++)
      if (i != j)
        correlation[i * variables + j] /=
            -sqrt(correlation[i * (variables + 1)] * correlation[j * (variables + 1)]);
  for (size_t i = 0; i < variables; i++) correlation[i * (variables + 1)] = NAN;
  return self.complete.count;
}
