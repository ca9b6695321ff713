/* The paper's H_n from full Gram matrices. It has no p-value, so it needs a threshold. */
#include <string.h>

#include "ci_test.h"
#include "design/regression.h"
#include "linalg/dense.h"

enum { BLOCK = 48 };

typedef struct {
  const problem *task;
  const condition *given;
  sample windows;
  int rows, stride;
  double bandwidth, ridge;
  double *column, *distance; /* squared distances between the rows of the conditions */
  double *source_part, *target_part, *product;
  const double **views[2]; /* the rows of the two factors of a product */
} exact_worker;

static void *new_worker(const problem *task, const void *prepared) {
  (void)prepared;
  job *work = task->work;
  const int most = padded(task->data->raw.rows);
  const size_t cells = (size_t)most * most;
  exact_worker *self = NEW(work, exact_worker, 1);
  *self =
      (exact_worker){.task = task,
                     .windows = sample_new(work, task->data),
                     .column = NEW(work, double, most),
                     .distance = NEW(work, double, cells),
                     .source_part = NEW(work, double, cells),
                     .target_part = NEW(work, double, cells),
                     .product = NEW(work, double, cells),
                     .views = {NEW(work, const double *, most), NEW(work, const double *, most)}};
  return self;
}

static void set_condition(void *worker, const condition *given) {
  ((exact_worker *)worker)->given = given;
}

/* Adds a node's squared distances, in units of its standard deviation. False if it is constant. */
static bool add_distances(exact_worker *self, node at, double *matrix) {
  const int rows = sample_gather(&self->windows, series_view(self->task->data, at), self->column);
  double mean = 0, squares = 0;
  for (int i = 0; i < rows; i++) mean += self->column[i] / rows;
  for (int i = 0; i < rows; i++) squares += (self->column[i] - mean) * (self->column[i] - mean);
  if (!(squares > 1e-20)) return false;
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < rows; j++) {
      const double difference = self->column[i] - self->column[j];
      matrix[i * self->stride + j] += difference * difference * (rows - 1) / squares;
    }
  return true;
}

static void centred_gram(const exact_worker *self, double *matrix) {
  const int rows = self->rows;
  double *mean = self->column, overall = 0;
  for (int i = 0; i < rows; i++) {
    double *row = matrix + i * self->stride;
    mean[i] = 0;
    for (int j = 0; j < rows; j++) {
      row[j] = j < i ? matrix[j * self->stride + i]
                     : exp(-row[j] / (2 * self->bandwidth * self->bandwidth));
      mean[i] += row[j] / rows;
    }
    overall += mean[i] / rows;
  }
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < rows; j++) matrix[i * self->stride + j] += overall - mean[i] - mean[j];
}

/* left right'. */
static void multiply(exact_worker *self, const double *left, const double *right, double *out) {
  for (int i = 0; i < self->rows; i++) {
    self->views[0][i] = left + i * self->stride;
    self->views[1][i] = right + i * self->stride;
  }
  memset(out, 0, (size_t)self->rows * self->stride * sizeof(double));
  for (int j = 0; j < self->rows && !job_stopped(self->task->work); j += BLOCK)
    kernels.cross_products(
        &(product){.a = {.column = self->views[0], .count = self->rows},
                   .b = {.column = self->views[1] + j, .count = smaller(BLOCK, self->rows - j)},
                   .end = self->stride,
                   .out = out + j,
                   .stride = self->stride});
}

/* Turns distances into ridge (G + ridge I)^-1, which is I - R. If `complement`, into R. */
static bool regularised_operator(exact_worker *self, double *matrix, bool complement) {
  const int rows = self->rows, stride = self->stride;
  centred_gram(self, matrix);
  for (int i = 0; i < rows; i++) matrix[i * stride + i] += self->ridge;
  if (!invert_upper((triangle){.entry = matrix, .stride = stride}, rows)) return false;
  for (int i = 0; i < rows; i++)
    for (int j = i; j < rows; j++) {
      const double entry = self->ridge * matrix[i * stride + j];
      matrix[i * stride + j] = matrix[j * stride + i] = complement ? (i == j) - entry : entry;
    }
  return true;
}

static bool joint_operator(exact_worker *self, node at, double *matrix) {
  memcpy(matrix, self->distance, (size_t)self->rows * self->stride * sizeof(double));
  return add_distances(self, at, matrix) && regularised_operator(self, matrix, true);
}

/* H_n = Tr[R_Y (I - R_Z) R_X (I - R_Z)], where X and Y each include Z. */
static evidence test(void *worker, int candidate) {
  exact_worker *self = worker;
  const problem *task = self->task;
  test_windows(self->given, task, candidate, &self->windows);
  const int rows = self->rows = self->windows.count, stride = self->stride = padded(rows);
  const size_t bytes = (size_t)rows * stride * sizeof(double);
  if (rows < 3) return UNTESTABLE;
  memset(self->distance, 0, bytes);
  int conditions = 0;
  for (int i = 0; i < self->given->n_members; i++)
    if (self->given->members[i] != candidate)
      conditions += add_distances(self, task->nodes[self->given->members[i]], self->distance);
  self->bandwidth =
      isnan(task->setting->bandwidth) ? sqrt(1 + conditions) : task->setting->bandwidth;
  self->ridge =
      rows * (isnan(task->setting->epsilon) ? 0.02 * pow(rows, -0.25) : task->setting->epsilon);
  if (!joint_operator(self, task->nodes[candidate], self->source_part) ||
      !joint_operator(self, self->given->target, self->target_part))
    return UNTESTABLE;
  const double *source = self->source_part, *target = self->target_part;
  if (conditions > 0) {
    if (!regularised_operator(self, self->distance, false)) return UNTESTABLE;
    multiply(self, self->source_part, self->distance, self->product);
    multiply(self, self->distance, self->target_part, self->source_part);
    source = self->product;
    target = self->source_part;
  }
  const double statistic = kernels.dot(source, target, rows * stride);
  return (evidence){.statistic = statistic, .strength = fabs(statistic)};
}

static double no_p_value(double strength) {
  (void)strength;
  return NAN;
}

const ci_test exact_hsic_test = {.name = "exact_hsic",
                                 .main_thread_only = true, /* a worker holds four full matrices */
                                 .cost = 1e5,
                                 .is_costly = true,
                                 .sees_curves = true,
                                 .p_value = no_p_value,
                                 .new_worker = new_worker,
                                 .set_condition = set_condition,
                                 .test = test};
