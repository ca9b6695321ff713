#include "linear_links.h"

#include <math.h>

#include "design/moments.h"
#include "design/regression.h"
#include "design/terms.h"
#include "linalg/distributions.h"

enum { ROWS_PER_WAVE = 50 };

typedef struct {
  node *nodes; /* the trend and the own past, each link's lags, then the target */
  int size, links;
  int *first; /* link i has nodes first[i]..first[i + 1] */
  double *sums;
  bool *is_swept;
} link_model;

/* A line, and cosines for trends that turn. */
static void add_trend(job *work, series *data) {
  const int waves = smaller(MAX_APPENDED - 1, larger(data->raw.rows / ROWS_PER_WAVE, CURVE_DEGREE));
  for (int order = 0; order <= waves; order++)
    fill_clock_term(
        &data->raw,
        (term){.kind = order ? WANDER : CURVE, .index = larger(order, 1), .at = data->span},
        series_append(work, data));
}

/* Also finds the windows in which all the nodes are observed. */
static void list_nodes(link_model *self, const link_request *request, int depth, int side_lags,
                       sample *windows) {
  const series *data = windows->data;
  int deepest = depth;
  self->size = 0;
  for (int j = series_intercept(data).column; j < data->n_columns; j++)
    self->nodes[self->size++] = (node){.column = j, .lag = 0};
  for (int lag = 1; lag <= depth; lag++)
    self->nodes[self->size++] = (node){.column = 0, .lag = lag};
  for (int i = 0; i < self->links; i++) {
    const int last = smaller(request->delay[i] + side_lags, request->max_delay);
    self->first[i] = self->size;
    for (int lag = larger(request->delay[i] - side_lags, 1); lag <= last; lag++)
      self->nodes[self->size++] = (node){.column = i + 1, .lag = lag};
    deepest = larger(deepest, last);
  }
  self->first[self->links] = self->size;
  self->nodes[self->size++] = (node){.column = 0, .lag = 0};
  sample_reset(windows, deepest);
  for (int i = 0; i < self->size; i++) sample_require(windows, self->nodes[i]);
}

static double *sums_row(const link_model *self, int i) {
  return self->sums + (size_t)i * padded(self->size);
}

/* The sweep operator takes a node into the regression, or out again. */
static void sweep(const link_model *self, int at) {
  const int width = padded(self->size);
  double *own = sums_row(self, at);
  const double inverse = 1 / own[at], sign = self->is_swept[at] ? -1 : 1;
  for (int i = 0; i < self->size; i++) {
    if (i == at) continue;
    double *row = sums_row(self, i);
    const double slope = row[at] * inverse, weight[] = {1, -slope};
    kernels.combine((columns){.column = (const double *[]){row, own}, .count = 2}, weight, NULL,
                    width, row);
    row[at] = sign * slope;
  }
  for (int j = 0; j < self->size; j++) own[j] *= sign * inverse;
  own[at] = -inverse;
  self->is_swept[at] = !self->is_swept[at];
}

/* Wald's sum of squares for one link's lags, and their number. */
static double link_squares(const link_model *self, int link, triangle block, int *count) {
  int at[2 * MAX_SIDE_LAGS + 1];
  double coefficient[2 * MAX_SIDE_LAGS + 1];
  *count = 0;
  for (int i = self->first[link]; i < self->first[link + 1]; i++)
    if (self->is_swept[i]) at[(*count)++] = i;
  for (int i = 0; i < *count; i++) {
    for (int j = 0; j <= i; j++) triangle_row(block, i)[j] = -sums_row(self, at[i])[at[j]];

    coefficient[i] = sums_row(self, at[i])[self->size - 1];
  }
  cholesky_rows(block, 0, *count);
  cholesky_solve(block, *count, coefficient);
  return dot_product(coefficient, coefficient, *count);
}

/* The weakest of the links that fall short, or -1. */
static int weakest_link(const link_model *self, const link_request *request, const int *is_kept,
                        int windows, triangle block) {
  const double left =
      fmax(sums_row(self, self->size - 1)[self->size - 1], COLLINEAR_SHARE * windows);
  int df = windows, weakest = -1;
  double least = INFINITY;
  for (int i = 0; i < self->size; i++) df -= self->is_swept[i];
  for (int link = 0; link < self->links; link++) {
    if (!is_kept[link]) continue;
    int count;
    const double deviance = larger(df, 0) * log1p(link_squares(self, link, block, &count) / left);
    const double bits = (deviance - count) / (2 * log(2) * larger(df, 1));
    const bool holds = bits > 0 && bits >= request->least_bits[link] &&
                       chi_squared_log_tail(deviance, count) <= log(request->alpha);
    if (holds || bits >= least) continue;
    least = bits;
    weakest = link;
  }
  return weakest;
}

static void fill_forecast(job *work, const link_model *self, const sample *windows, double *out) {
  const series *data = windows->data;
  const double **view = NEW(work, const double *, self->size);
  double *weight = NEW(work, double, self->size);
  int count = 0;
  view[count] = series_view(data, (node){.column = 0, .lag = 0});
  weight[count++] = 1;
  for (int i = 0; i < self->size; i++) {
    if (!self->is_swept[i]) continue;
    view[count] = series_view(data, self->nodes[i]);
    weight[count++] = -sums_row(self, i)[self->size - 1];
  }
  kernels.combine((columns){.column = view, .count = count}, weight, NULL, data->length, out);
  /* The raw value less the residual keeps the absorbed means. */
  for (int t = 0; t < data->raw.rows; t++)
    out[t] = windows->mask[t] > 0 ? data->raw.column[0][t] - data->column[0].scale * out[t] : NAN;
}

void fit_links(job *work, series *data, const link_request *request, int *is_kept,
               double *forecast) {
  const int links = data->raw.variables - 1;
  add_trend(work, data);
  const int most = data->n_columns + request->depth + links * 2 * MAX_SIDE_LAGS;
  link_model self = {
      .nodes = NEW(work, node, most), .links = links, .first = NEW(work, int, links + 1)};
  sample windows = sample_new(work, data);
  /* Gaps and short series take fewer lags. */
  for (int depth = request->depth, side_lags = MAX_SIDE_LAGS;;
       depth = (depth + 1) / 2, side_lags /= 2) {
    list_nodes(&self, request, depth, side_lags, &windows);
    const bool is_enough = 3 * windows.count >= data->raw.rows && windows.count >= 4 * self.size;
    if (is_enough || (depth == 1 && side_lags == 0)) break;
  }
  for (int i = 0; i <= links; i++) data->column[i].reach = 0;
  for (int i = 0; i < self.size; i++) {
    int *reach = &data->column[self.nodes[i].column].reach;
    *reach = larger(*reach, self.nodes[i].lag);
  }
  const moments *known = moments_new(work, data);
  self.sums = NEW(work, double, (size_t)self.size *padded(self.size));
  self.is_swept = NEW(work, bool, self.size);
  for (int i = 0; i < self.size; i++) {
    moments_row(known, &windows, self.nodes[i], self.nodes, i + 1, sums_row(&self, i));
    for (int j = 0; j < i; j++) sums_row(&self, j)[i] = sums_row(&self, i)[j];
  }
  /* Sweeping out again loses digits, so near copies stay out. */
  for (int i = 0; i < self.size - 1; i++)
    if (sums_row(&self, i)[i] > 1e-8 * data->raw.rows) sweep(&self, i);

  const triangle block = triangle_new(work, 2 * MAX_SIDE_LAGS + 1);
  for (int i = 0; i < links; i++) is_kept[i] = true;
  while (request->least_bits) {
    const int link = weakest_link(&self, request, is_kept, windows.count, block);
    if (link < 0) break;
    is_kept[link] = false;
    for (int i = self.first[link]; i < self.first[link + 1]; i++)
      if (self.is_swept[i]) sweep(&self, i);
  }
  fill_forecast(work, &self, &windows, forecast);
}
