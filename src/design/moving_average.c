#include "moving_average.h"

#include <R_ext/Utils.h>
#include <math.h>
#include <string.h>

#include "factor.h"
#include "linalg/regression.h"

/* The bar starts at the largest score and falls, so a strong edge is in before what it leaks. */
enum { ROUNDS = 40, ROUNDS_WITHOUT_EDGES = 3, MAX_LOSSES = 2 };
static const double BAR_FALL = 0.85;
/* A further factor must narrow the typical score by a tenth. */
static const double FACTOR_PRICE = 0.1;
static const double MEDIAN_SIZE = 0.6745, LEAST_SHOCK_SHARE = 0.2;

typedef struct {
  int layer, target;
  double covariance;
} shock_edge;

/* The arrays from `observed` to `edge` have a cell per candidate, and are in standard units. */
typedef struct {
  job *work;
  const series *data;
  moving_average fit;
  factor_finder finder;
  double *direction; /* of each factor: orthonormal */
  double *observed;
  double *own;      /* the model's covariances, without the factors' */
  double *siblings; /* the part of those that common parents give */
  double *edge;     /* the rest, where it passes the bar, averaged over the last rounds */
  double *left, *sizes;
  double *spread, *kept, *shock; /* per variable: see start_fit(); its shock's variance */
  double *scale, *along;         /* per layer; scratch per variable */
  shock_edge *children;
} fitting;

static size_t layer_size(const fitting *self) {
  return (size_t)self->fit.variables * self->fit.variables;
}

/* Takes the factors' directions out of a matrix's rows and columns. */
static void project(const fitting *self, double *matrix) {
  const int count = self->fit.variables;
  for (int a = 0; a < self->fit.factors; a++) {
    const double *direction = self->direction + (size_t)a * count;
    memset(self->along, 0, count * sizeof(double));
    for (int j = 0; j < count; j++) {
      double *row = matrix + (size_t)j * count;
      const double part = dot_product(row, direction, count);
      for (int i = 0; i < count; i++)
        self->along[i] += direction[j] * (row[i] -= part * direction[i]);
    }
    for (int j = 0; j < count; j++)
      for (int i = 0; i < count; i++)
        matrix[(size_t)j * count + i] -= direction[j] * self->along[i];
  }
}

/* Leaves the projected correlations in `left`, their roots in `spread`, and in `kept` the share of
 * a variable's own part that the projection keeps. */
static void start_fit(const fitting *self) {
  const int count = self->fit.variables;
  project(self, memcpy(self->left, self->observed, layer_size(self) * sizeof(double)));
  for (int j = 0; j < count; j++) {
    self->shock[j] = fmax(self->left[(size_t)j * count + j], COLLINEAR_SHARE);
    self->spread[j] = sqrt(self->shock[j]);
    self->kept[j] = 1;
    for (int a = 0; a < self->fit.factors; a++)
      self->kept[j] -= pow(self->direction[(size_t)a * count + j], 2);
  }
  double *cleared[] = {self->own, self->siblings, self->edge};
  for (int i = 0; i < 3; i++)
    memset(cleared[i], 0, self->fit.layers * layer_size(self) * sizeof(double));
}

/* The leading principal component of what the factors so far leave. */
static void add_factor(fitting *self) {
  const int count = self->fit.variables;
  start_fit(self);
  const double mean = dot_product(self->spread, self->spread, count) / count;
  for (int j = 0; j < count; j++)
    for (int i = 0; i < count; i++)
      self->finder.correlation[(size_t)j * padded(count) + i] =
          self->left[(size_t)j * count + i] / mean;
  leading_direction(&self->finder);
  memcpy(self->direction + (size_t)self->fit.factors++ * count, self->finder.vector,
         count * sizeof(double));
}

/* Of the rows, those in which both variables are recorded, if their gaps are unrelated. */
static double paired_share(const series *data, int one, int other) {
  const double rows = data->raw.rows;
  return (1 - data->column[one].n_missing / rows) * (1 - data->column[other].n_missing / rows);
}

static double plain_error(const fitting *self, int source, int target) {
  const double pairs = self->data->raw.rows * paired_share(self->data, source, target);
  return self->spread[source] * self->spread[target] / sqrt(fmax(pairs, 1));
}

/* Moves a layer's covariances toward the observed ones, and returns its largest cross score. */
static double score_layer(const fitting *self, int layer) {
  const int count = self->fit.variables;
  const size_t first = layer * layer_size(self);
  double *own = self->own + first, *score = self->fit.score + first, largest = 0;
  for (size_t c = 0; c < layer_size(self); c++) self->left[c] = self->observed[first + c] - own[c];
  project(self, self->left);
  int crosses = 0;
  for (int j = 0, c = 0; j < count; j++)
    for (int i = 0; i < count; i++, c++) {
      const double held = (own[c] - self->siblings[first + c]) * self->kept[i] * self->kept[j];
      score[c] = (held + self->left[c]) / plain_error(self, i, j);
      own[c] += self->left[c];
      if (i != j) largest = fmax(largest, self->sizes[crosses++] = fabs(score[c]));
    }
  rPsort(self->sizes, crosses, crosses / 2);
  self->scale[layer] = fmax(self->sizes[crosses / 2] / MEDIAN_SIZE, 1);
  for (size_t c = 0; c < layer_size(self); c++) score[c] /= self->scale[layer];
  return largest / self->scale[layer];
}

static double own_variance(const fitting *self, int variable) {
  return fmax(self->own[cell_of(&self->fit, 0, variable, variable)],
              self->spread[variable] * self->spread[variable] / 2);
}

/* A shock is what the parents' shocks leave of a variable's own variance. */
static void update_shocks(const fitting *self) {
  const int count = self->fit.variables;
  for (int j = 0; j < count; j++) {
    double left = own_variance(self, j);
    for (int layer = 1; layer < self->fit.layers; layer++)
      for (int i = 0; i < count; i++)
        left -= pow(self->edge[cell_of(&self->fit, layer, i, j)], 2) / self->shock[i];
    self->along[j] = fmax(left, LEAST_SHOCK_SHARE * own_variance(self, j));
  }
  for (int j = 0; j < count; j++) self->shock[j] = (self->shock[j] + self->along[j]) / 2;
}

/* Two children of one shock covary, at the difference of their lags. */
static void add_siblings(const fitting *self, int parent) {
  const moving_average *fit = &self->fit;
  shock_edge *end = self->children;
  for (int layer = 1; layer < fit->layers; layer++)
    for (int j = 0; j < fit->variables; j++) {
      const size_t cell = cell_of(fit, layer, parent, j);
      if (fabs(self->edge[cell]) > plain_error(self, parent, j))
        *end++ = (shock_edge){layer, j, self->edge[cell]};
    }
  for (const shock_edge *early = self->children; early < end; early++)
    for (const shock_edge *late = self->children; late < end; late++) {
      const int layer = layer_of(fit, fit->lags[late->layer] - fit->lags[early->layer]);
      if (layer < 0 || early->target == late->target) continue;
      double *sum = &self->siblings[cell_of(fit, layer, early->target, late->target)];
      const double most =
          sqrt(own_variance(self, early->target) * own_variance(self, late->target));
      *sum = fmax(-most,
                  fmin(*sum + early->covariance * late->covariance / self->shock[parent], most));
    }
}

static bool is_held(const fitting *self, size_t cell, double bar) {
  const size_t count = self->fit.variables;
  return fabs(self->fit.score[cell]) > bar || cell % count == cell / count % count;
}

static void update_edges(const fitting *self, double bar) {
  const size_t cells = self->fit.layers * layer_size(self);
  for (size_t c = 0; c < cells; c++) {
    self->edge[c] =
        (self->edge[c] + is_held(self, c, bar) * (self->own[c] - self->siblings[c])) / 2;
    self->siblings[c] = 0;
  }
  update_shocks(self);
  for (int i = 0; i < self->fit.variables; i++) add_siblings(self, i);
  for (size_t c = 0; c < cells; c++)
    if (!is_held(self, c, bar)) self->own[c] = self->siblings[c];
}

/* Iterative hard thresholding. */
static void fit_task(void *context, int task, int worker) {
  (void)task;
  (void)worker;
  fitting *self = context;
  start_fit(self);
  double bar = INFINITY;
  for (int round = 0; round < ROUNDS && !job_stopped(self->work); round++) {
    double largest = 0;
    for (int layer = 0; layer < self->fit.layers; layer++)
      largest = fmax(largest, score_layer(self, layer));
    bar = round == ROUNDS_WITHOUT_EDGES ? largest : bar * BAR_FALL;
    update_edges(self, fmax(bar, MOVING_AVERAGE_BAR));
  }
  self->fit.misfit = 0;
  for (int layer = 0; layer < self->fit.layers; layer++)
    self->fit.misfit += log(self->scale[layer]) / self->fit.layers;
}

static void keep_fit(const fitting *self, moving_average *best) {
  best->factors = self->fit.factors;
  best->misfit = self->fit.misfit;
  const series_column *column = self->data->column;
  size_t c = 0;
  for (int layer = 0; layer < best->layers; layer++)
    for (int j = 0; j < best->variables; j++)
      for (int i = 0; i < best->variables; i++, c++) {
        best->std_error[c] = self->scale[layer] * plain_error(self, i, j) /
                             (self->kept[i] * self->kept[j] * self->shock[i]) * column[j].scale /
                             column[i].scale;
        best->score[c] = self->fit.score[c];
        best->weight[c] = best->score[c] * best->std_error[c];
      }
}

static double correlation(const moments *known, node source, node target) {
  if (same_node(source, target)) return 1;
  const double squares =
      moments_total(known, source, source) * moments_total(known, target, target);
  return moments_total(known, source, target) /
         sqrt(fmax(squares * paired_share(known->data, source.column, target.column),
                   COLLINEAR_SHARE));
}

moving_average fit_moving_average(job *work, const moments *known, const int *lags, int layers,
                                  int fewest, int most) {
  const int count = known->data->raw.variables;
  const size_t size = (size_t)count * count, cells = layers * size;
  moving_average best = {count,
                         layers,
                         fewest,
                         lags,
                         NEW(work, double, cells),
                         NEW(work, double, cells),
                         NEW(work, double, cells),
                         INFINITY};
  fitting self = {work,
                  known->data,
                  .fit = {count, layers, .lags = lags, .score = NEW(work, double, cells)},
                  .finder = factor_finder_new(work, known->data),
                  .direction = NEW(work, double, (size_t)most *count),
                  .observed = NEW(work, double, cells),
                  .own = NEW(work, double, cells),
                  .siblings = NEW(work, double, cells),
                  .edge = NEW(work, double, cells),
                  .left = NEW(work, double, size),
                  .sizes = NEW(work, double, size),
                  .spread = NEW(work, double, count),
                  .kept = NEW(work, double, count),
                  .shock = NEW(work, double, count),
                  .scale = NEW(work, double, layers),
                  .along = NEW(work, double, count),
                  .children = NEW(work, shock_edge, (size_t)layers * count)};
  for (int layer = 0; layer < layers; layer++)
    for (int j = 0; j < count; j++)
      for (int i = 0; i < count; i++)
        self.observed[cell_of(&best, layer, i, j)] =
            correlation(known, (node){i, lags[layer]}, (node){j, 0});
  for (int factors = fewest; factors <= smaller(most, best.factors + MAX_LOSSES); factors++) {
    while (self.fit.factors < factors) add_factor(&self);
    job_run(work, "Shocks as causes", 1, 0, fit_task, &self);
    if (self.fit.misfit + FACTOR_PRICE * (factors - best.factors) < best.misfit)
      keep_fit(&self, &best);
  }
  return best;
}
