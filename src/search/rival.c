/* The weights are added to those of the sparse models, under the conjugate prior: matrix normal,
 * with an inverse Wishart covariance. The score is then a marginal likelihood in closed form. */
#include "rival.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "linalg/distributions.h"
#include "linalg/gram.h"

/* The cost is cubic in the columns, so wide data leaves out its deeper lags. */
enum { MOST_COLUMNS = 1500 };
/* The prior variances that are tried fall by this factor, in shocks' units, from 1 to 1 / rows. */
static const double VARIANCE_STEP = 4;

/* The sparse models give two starts: with their sources, and with the own past alone. */
enum { STARTS = 2 };

typedef struct {
  const search *linear;
  const target_model *sparse;
  target_model *trial; /* per worker */
  double **source;     /* per variable: its values, net of its clock terms and the covariates */
  double **residual;   /* per start and variable */
  double *score;       /* likewise */
  int sources, variances;
  triangle cross;        /* of the lagged sources, then each start's residuals */
  triangle *factor;      /* per worker, with room for two */
  double windows, *gain; /* per start and prior variance */
} rival;

static void fit_part(const rival *self, int worker, int target, const target_model *model,
                     double *residual) {
  search_worker *own = load_model(self->linear, worker, target, model, EARLIER_IN_ORDER);
  const series *data = self->linear->task.data;
  const double *scaled = linear_residual(fisher_model(own->set.worker));
  for (int t = 0; t < data->raw.rows; t++)
    residual[t] = data->rows.root ? scaled[t] / data->rows.root[t] : scaled[t];
  save_model(self->linear, own, &self->trial[worker]);
}

static void fill_source(const rival *self, int worker, int target) {
  const series *data = self->linear->task.data;
  linear_model *fit = fisher_model(self->linear->workers[worker].set.worker);
  const search_worker *own = &self->linear->workers[worker];
  fit->fit.size = 0;
  for (int j = 0; j < fit->products.size; j++)
    if (j < own->n_terms ? own->terms[j].kind == INTERCEPT || is_clock_term(own->terms[j])
                         : fit->at[j].column >= data->raw.variables)
      regression_add(&fit->fit, fit->view[j]);
  const int controls = fit->fit.size;
  sample_reset(&fit->narrowed, 0);
  regression_require(&fit->fit, &fit->narrowed, (node){target, 0});
  regression_fit(&fit->fit, &fit->narrowed, 0);
  regression_residual(&fit->fit, controls, controls, self->source[target]);
}

static void start_task(void *context, int target, int worker) {
  const rival *self = context;
  const int variables = self->linear->request->variables;
  target_model *model = &self->trial[worker];
  copy_model(model, &self->sparse[target]);
  for (int start = 0; start < STARTS; start++) {
    fit_part(self, worker, target, model, self->residual[start * variables + target]);
    self->score[start * variables + target] = score_of(model);

    for (int i = model->n_members - 1; i >= 0; i--)
      if (is_source(self->linear, target, model->members[i])) drop_member(model, model->members[i]);
  }
  fill_source(self, worker, target);
}

/* Minus twice the log marginal likelihood of normal rows, less a constant per value, under an
 * inverse Wishart prior of so many degrees of freedom around the identity. */
static double wishart_score(double log_det, int size, double prior, double scale, double windows) {
  double score = (windows + prior) * log_det - prior * size * log(scale);
  for (int j = 0; j < size; j++)
    score -= 2 * (log_gamma((windows + prior - j) / 2) - log_gamma((prior - j) / 2));
  return score;
}

static double factor_log_det(triangle factor, int size) {
  double sum = 0;
  for (int i = 0; i < size; i++) {
    double *row = triangle_row(factor, i);
    const double square = row[i];
    cholesky_row(factor, i);
    sum += log(fmax(row[i] * row[i], COLLINEAR_SHARE * square));
  }
  return sum;
}

/* `left` has the products that the weights leave of the residuals. The variables' own variances are
 * free in every model, so what they would cost alone is given back. */
static double covariance_gain(const rival *self, triangle left, triangle scratch) {
  const int variables = self->linear->request->variables;
  double best = -INFINITY;
  for (int step = 0; step < self->variances; step++) {
    const double scale = pow(VARIANCE_STEP, step);
    for (int i = 0; i < variables; i++) {
      memcpy(triangle_row(scratch, i), triangle_row(left, i), (i + 1) * sizeof(double));
      triangle_row(scratch, i)[i] += scale;
    }
    const double alone =
        variables * wishart_score(log(self->windows + scale), 1, scale + 2, scale, self->windows);
    best = fmax(best, alone - wishart_score(factor_log_det(scratch, variables), variables,
                                            scale + variables + 1, scale, self->windows));
  }
  return best;
}

static void variance_task(void *context, int task, int worker) {
  const rival *self = context;
  const int variables = self->linear->request->variables, sources = self->sources;
  const triangle factor = self->factor[3 * worker], left = self->factor[3 * worker + 1];
  const double precision = pow(VARIANCE_STEP, task);
  for (int i = 0; i < sources; i++) {
    memcpy(triangle_row(factor, i), triangle_row(self->cross, i), (i + 1) * sizeof(double));
    triangle_row(factor, i)[i] += precision;
  }
  const double price = variables * (factor_log_det(factor, sources) - sources * log(precision));
  for (int start = 0; start < STARTS && !job_stopped(self->linear->work); start++) {
    const int first = sources + start * variables;
    for (int i = 0; i < variables; i++) {
      double *row = memcpy(triangle_row(factor, sources + i), triangle_row(self->cross, first + i),
                           sources * sizeof(double));
      cholesky_solve(factor, sources, row);
      for (int j = 0; j <= i; j++)
        triangle_row(left, i)[j] = triangle_row(self->cross, first + i)[first + j] -
                                   dot_product(row, triangle_row(factor, sources + j), sources);
    }
    self->gain[start * self->variances + task] =
        covariance_gain(self, left, self->factor[3 * worker + 2]) - price;
  }
}

/* Each lag of a source is taken net of its earlier ones, and gets a standard deviation of 1 over
 * its lag. The residuals get 1. A variable without noise adds nothing. */
static void scale_cross(rival *self, int size) {
  const int variables = self->linear->request->variables;
  const double least = 1e3 * COLLINEAR_SHARE * self->windows;
  for (int later = 0; later < self->sources; later++)
    for (int first = later % variables; first < later; first += variables)
      take_out(self->cross, size, first, later, least);
  double *unit = NEW(self->linear->work, double, size);
  for (int i = 0; i < size; i++) {
    const double squares = triangle_row(self->cross, i)[i];
    unit[i] = squares > least
                  ? sqrt(self->windows / squares) / (i < self->sources ? 1 + i / variables : 1)
                  : 0;
    for (int j = 0; j <= i; j++) triangle_row(self->cross, i)[j] *= unit[i] * unit[j];
    if (i >= self->sources) triangle_row(self->cross, i)[i] = self->windows;
  }
}

static void cross_all(rival *self) {
  const search *linear = self->linear;
  const search_request *request = linear->request;
  const series *data = linear->task.data;
  const int variables = request->variables, first = has_same_step(request);
  self->sources = variables * smaller(request->n_lags - first, larger(MOST_COLUMNS / variables, 1));
  const int size = self->sources + STARTS * variables;
  const double **view = NEW(linear->work, const double *, size);
  for (int i = 0; i < size; i++)
    view[i] = i < self->sources ? self->source[i % variables] - request->lags[first + i / variables]
                                : self->residual[i - self->sources];
  sample windows = sample_new(linear->work, data);
  sample_reset(&windows, request->tau);
  self->windows = fmax(windows.count * data->df_share, 2);
  self->cross = triangle_new(linear->work, size);
  gram_run(linear->work, "Full model",
           (product){{view, size},
                     {view, size},
                     windows.weight,
                     .end = data->length,
                     .lower_only = true,
                     .out = self->cross.entry,
                     .stride = self->cross.stride});
  scale_cross(self, size);
}

static double *row_deviances(const rival *self) {
  const series *data = self->linear->task.data;
  double *out = series_vector(self->linear->work, data);
  for (int j = 0; j < data->raw.variables; j++) {
    const double *residual = self->residual[j];
    double count = 0;
    for (int t = 0; t < data->raw.rows; t++) count += residual[t] != 0;
    const double precision = count / fmax(series_dot(data, residual, residual), COLLINEAR_SHARE);
    for (int t = 0; t < data->raw.rows; t++)
      out[t] += row_weight(data, t) * precision * residual[t] * residual[t] - (residual[t] != 0);
  }
  return out;
}

full_model fit_full_rival(const search *linear, const target_model *sparse) {
  job *work = linear->work;
  const series *data = linear->task.data;
  const int variables = data->raw.variables;
  rival self = {linear,
                sparse,
                models_new(linear, work->threads),
                series_vectors(work, data, variables),
                series_vectors(work, data, STARTS * variables),
                NEW(work, double, STARTS *variables),
                .variances = 2 + (int)(log(data->raw.rows) / log(VARIANCE_STEP)),
                .factor = NEW(work, triangle, 3 * work->threads)};
  for_targets(linear, "Full model", 0.3, start_task, &self);
  cross_all(&self);
  for (int i = 0; i < 3 * work->threads; i++)
    self.factor[i] = triangle_new(work, variables + (i % 3 == 0) * self.sources);
  self.gain = NEW(work, double, STARTS *self.variances);
  job_run(work, "Full model", self.variances, self.variances * pow(self.sources + variables, 3),
          variance_task, &self);
  double windows = 0, best = INFINITY;
  for (int j = 0; j < variables; j++) windows += reference_windows(linear, j) / variables;
  for (int start = 0; start < STARTS; start++) {
    double score = 0, gain = 0;

    for (int j = 0; j < variables; j++) score += self.score[start * variables + j];
    for (int k = 0; k < self.variances; k++)
      gain = fmax(gain, self.gain[start * self.variances + k]);
    best = fmin(best, score - gain * windows / self.windows);
  }
  return (full_model){best, row_deviances(&self)};
}
