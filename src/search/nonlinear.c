#include "nonlinear.h"

#include <string.h>

#include "citest/fisher_z.h"
#include "design/bounded.h"
#include "design/family.h"
#include "linalg/distributions.h"
#include "linalg/gram.h"
#include "products.h"

/* The chance that linear data is taken for nonlinear. */
static const double FALSE_ALARM_RATE = 0.01;
/* The rows times the candidates times the targets: about a second on two cores. */
static const double BUDGET = 6e9;
enum { FEWEST_ROWS = 512, BLOCK_CELLS = 1 << 20 };

/* A source's features: the first three are orthogonal to the source itself. */
enum { EVEN, ODD, NARROW, CURVES, BOUNDED = CURVES, FEATURES };
/* A target's responses, and the features that each meets. */
enum { MEAN, SPREAD, RESPONSES };
static const int MEETS[RESPONSES][CURVES] = {{EVEN, ODD, NARROW}, {BOUNDED, EVEN}},
                 FREEDOM[RESPONSES] = {3, 2};

typedef struct {
  int candidate, response;
  double statistic;
} suspect;

typedef struct {
  const search *linear;
  double *const *residual;
  int rows, length;
  double **feature, **spread; /* [variable][feature], and per variable */
  double (
      *unit)[RESPONSES]; /* per variable: what scales a response to length 1; 0 if it has none */
  double **scratch;      /* per worker */
  suspect (*best)[RESPONSES]; /* per variable */
  double bar[RESPONSES], inflation[RESPONSES], *strength;
} screening;

/* Scales a vector to the mean square 1, without its part along some orthogonal others. */
static void orthonormalise(const screening *self, double *values, const double **others,
                           int count) {
  const double before = kernels.dot(values, values, self->length);
  for (int i = 0; i < count; i++) {
    const double size = kernels.dot(others[i], others[i], self->length);
    const double weights[] = {1,
                              size > 0 ? -kernels.dot(values, others[i], self->length) / size : 0};
    kernels.combine((columns){(const double *[]){values, others[i]}, 2}, weights, NULL,
                    self->length, values);
  }
  const double after = kernels.dot(values, values, self->length);
  const double scale = after > 1e3 * COLLINEAR_SHARE * before ? sqrt(self->rows / after) : 0;
  kernels.combine((columns){(const double *[]){values}, 1}, &scale, NULL, self->length, values);
}

static void source_features(const screening *self, int variable, double *recorded, double *line) {
  const series *data = self->linear->task.data;
  double **feature = self->feature + (size_t)variable * FEATURES;
  for (int t = 0; t < self->rows; t++) recorded[t] = !isnan(data->raw.column[variable][t]);
  memcpy(line, data->column[variable].values, self->rows * sizeof(double));
  fill_bounded_curves(line, recorded, self->rows, feature[EVEN], feature[ODD]);
  kernels.multiply(feature[ODD], feature[ODD], self->length, feature[NARROW]);
  memcpy(feature[BOUNDED], feature[ODD], self->rows * sizeof(double));
  const double *basis[] = {recorded, line, feature[EVEN], feature[ODD]};
  orthonormalise(self, line, basis, 1);
  for (int k = 0; k < CURVES; k++) orthonormalise(self, feature[k], basis, 2 + k);
  orthonormalise(self, feature[BOUNDED], (const double *[]){recorded, feature[EVEN]}, 2);
}

static void feature_task(void *context, int variable, int worker) {
  const screening *self = context;
  const series *data = self->linear->task.data;
  const double *residual = self->residual[variable];
  double *weight = self->scratch[2 * worker], *spread = self->spread[variable];
  const double squares = kernels.dot(residual, residual, self->length);
  if (squares > 1e3 * COLLINEAR_SHARE * self->rows) self->unit[variable][MEAN] = 1 / sqrt(squares);
  if (is_mostly_constant(data->raw.column[variable], self->rows)) return;
  source_features(self, variable, weight, self->scratch[2 * worker + 1]);
  /* Weights by trial or by regime give the residual a spread that is not its own. */
  if (self->unit[variable][MEAN] == 0 || data->raw.chance) return;
  for (int t = 0; t < self->rows; t++) weight[t] = residual[t] != 0;
  fill_bounded_curves(residual, weight, self->rows, spread, NULL);
  /* In skewed noise the even curve also follows the mean. */
  orthonormalise(self, spread, (const double *[]){weight, residual}, 2);
  self->unit[variable][SPREAD] = 1 / sqrt(self->rows);
}

/* Clustered volatility needs no other test. Within a step, any function of a linear child depends
 * on its parent's shock, so only pairs without a linear relation count there. */
static bool counts(const screening *self, int target, int candidate, int response) {
  const node at = self->linear->task.nodes[candidate];
  if (rule_for(self->linear->request, target, candidate) == FORBIDDEN) return false;
  return at.column != target || (response == MEAN && at.lag > 0);
}

static bool are_correlated(const screening *self, int target, int source) {
  const double cross = kernels.dot(self->residual[target], self->residual[source], self->length) *
                       self->unit[target][MEAN] * self->unit[source][MEAN];
  return cross * cross * self->rows > 9;
}

/* Two paths can cancel, and leave their ends uncorrelated. */
static bool is_linearly_related(const screening *self, int target, int source) {
  if (are_correlated(self, target, source)) return true;
  for (int k = 0; k < self->linear->request->variables; k++)
    if (are_correlated(self, target, k) && are_correlated(self, source, k)) return true;
  return false;
}

/* Finds each target's strongest candidate, and returns the share of statistics below the median of
 * their null. */
static double scan_response(screening *self, int response) {
  const search *linear = self->linear;
  job *work = linear->work;
  const int variables = linear->request->variables, candidates = candidate_count(linear->request),
            df = FREEDOM[response];
  const size_t width = (size_t)candidates * df;
  const int block = (int)fmin(variables, fmax(1, BLOCK_CELLS / (double)width));
  const double **view = NEW(work, const double *, width), median = chi_squared_quantile(0.5, df);
  double *cross = NEW(work, double, block *width), small = 0, all = 0;
  /* Lags of one feature share their cache lines. */
  const int layers = linear->request->n_lags;
  for (int c = 0; c < candidates; c++)
    for (int k = 0; k < df; k++) {
      const node at = linear->task.nodes[c];
      view[(at.column * df + k) * layers + c / variables] =
          self->feature[at.column * FEATURES + MEETS[response][k]] - at.lag;
    }
  for (int first = 0; first < variables; first += block) {
    const int count = smaller(block, variables - first);
    double *const *responses = (response == MEAN ? self->residual : self->spread) + first;
    gram_run(work, "Nonlinear effects",
             (product){{(const double *const *)responses, count},
                       {view, (int)width},
                       .end = self->length,
                       .out = cross,
                       .stride = width});
    for (int j = first; j < first + count; j++)
      for (int c = 0; c < candidates; c++) {
        const int source = linear->task.nodes[c].column;
        double statistic = 0;
        for (int k = 0; k < df; k++)
          statistic += pow(cross[(j - first) * width + (source * df + k) * layers + c / variables] *
                               self->unit[j][response],
                           2);
        if (statistic == 0 || !counts(self, j, c, response)) continue;
        small += statistic < median;
        all++;
        if (statistic <= fmax(self->best[j][response].statistic, self->bar[response])) continue;
        /* A parent is found already, and its slope's error shows in the spread of skewed noise. */
        if (response == SPREAD && holds_member(&linear->model[j], c)) continue;
        if (linear->task.nodes[c].lag > 0 || !is_linearly_related(self, j, source))
          self->best[j][response] = (suspect){c, response, statistic};
      }
  }
  /* Two standard errors, and one statistic, in favour of the null. */
  return (small + 1 + sqrt(all)) / (all + 1);
}

/* The suspect's strongest direction, judged like any other score. */
static double calibrated_statistic(const screening *self, int worker, int target, suspect found) {
  const search *linear = self->linear;
  search_worker *own = load_model(linear, worker, target, &linear->model[target], EARLIER_IN_ORDER);
  linear_model *model = fisher_model(own->set.worker);
  const node at = linear->task.nodes[found.candidate];
  const double *response = found.response == MEAN ? self->residual[target] : self->spread[target];
  const int length = linear->task.data->length, df = smaller(FREEDOM[found.response], CURVES);
  /* A slope that differs between trials moves the spread too, and is no curve. */
  if (found.response == SPREAD && linear->task.data->trials > 1 &&
      slope_varies(&model->windows, series_view(linear->task.data, at), self->residual[target]))
    return 0;
  const double *view[CURVES];
  double weights[CURVES];
  for (int k = 0; k < df; k++) {
    view[k] = self->feature[at.column * FEATURES + MEETS[found.response][k]] - at.lag;
    weights[k] = kernels.dot(view[k], response, self->length);
  }
  memset(model->source_part, 0, length * sizeof(double));
  memset(model->target_part, 0, length * sizeof(double));
  kernels.combine((columns){view, df}, weights, model->windows.mask, self->length,
                  model->source_part);
  kernels.multiply(response, model->windows.mask, self->length, model->target_part);
  const contributions score_of = {&model->windows, model->source_part, model->target_part,
                                  .persistence = 0};
  const double score = calibrate(&model->calibration, &score_of, sqrt(found.statistic)).score;
  return fmin(score * score, found.statistic);
}

static void verify_task(void *context, int target, int worker) {
  const screening *self = context;
  self->strength[target] = has_product(&self->linear->model[target]) ? INFINITY : 0;
  for (int response = 0; response < RESPONSES; response++) {
    const suspect found = self->best[target][response];
    const double bar = self->bar[response] * self->inflation[response];
    if (found.statistic > bar)
      self->strength[target] =
          fmax(self->strength[target], calibrated_statistic(self, worker, target, found) / bar);
  }
}

nonlinear_evidence screen_nonlinear(const search *linear, double *const *residual) {
  job *work = linear->work;
  const series *data = linear->task.data;
  const int variables = data->raw.variables;
  const double tests = (double)variables * candidate_count(linear->request);
  screening self = {
      linear,
      residual,
      .rows = (int)fmin(data->raw.rows, padded((int)fmin(fmax(BUDGET / tests, FEWEST_ROWS), 1e9))),
      .feature = series_vectors(work, data, FEATURES * variables),
      .spread = series_vectors(work, data, variables),
      .unit = job_allocate(work, variables, sizeof *self.unit),
      .scratch = series_vectors(work, data, 2 * work->threads),
      .best = job_allocate(work, variables, sizeof *self.best),
      .strength = NEW(work, double, variables)};
  self.length = padded(self.rows);
  job_run(work, "Nonlinear effects", variables, 60.0 * variables * self.rows, feature_task, &self);
  for (int response = 0; response < RESPONSES; response++) {
    const int df = FREEDOM[response];
    self.bar[response] = chi_squared_quantile(FALSE_ALARM_RATE / RESPONSES / tests, df);
    /* What raises most statistics, as shared volatility does, is no edge (Devlin and Roeder 1999).
     */
    const double below = fmin(scan_response(&self, response), 0.5);
    self.inflation[response] = chi_squared_quantile(0.5, df) / chi_squared_quantile(1 - below, df);
  }
  for_targets(linear, "Nonlinear effects", 0.1, verify_task, &self);
  nonlinear_evidence found = {NEW(work, int, variables), 0, self.rows};
  for (int i = 0; i < linear->request->n_targets; i++) {
    const int target = linear->request->targets[i];
    if (!(self.strength[target] > 1)) continue;
    int place = found.count++;
    for (; place > 0 && self.strength[found.targets[place - 1]] < self.strength[target]; place--)
      found.targets[place] = found.targets[place - 1];
    found.targets[place] = target;
  }
  return found;
}
