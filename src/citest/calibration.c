#include "calibration.h"

#include <math.h>

#include "design/criterion.h"
#include "design/panel.h"
#include "linalg/distributions.h"
#include "saddlepoint.h"

enum { STRETCHES = 64, SHORTEST_STRETCH = 8, LEAST_CLUSTERS = 8 };
/* An estimated variance replaces the plain one where chance would give it less often than this. */
static const double SANDWICH_STANDARD_ERRORS = 2, CLUSTER_LEVEL = 0.01;
/* Fitted to the 0.1% tail between unrelated autoregressions of 50 to 750 rows. */
static const double PERSISTENCE_SLOPE = 10, MOST_PERSISTENCE = 1.8;
/* The normal tail serves where Edgeworth's terms move a score of this size by under 1%. */
static const double DECISIVE_SCORE = 5, NEGLIGIBLE_SHIFT = 0.01;
/* No row may hold more than this share of a sum of squares, unless it is within so many standard
 * deviations, where Gaussian rows stay. */
static const double LARGEST_SHARE = 0.02, LEAST_CLIP = 3.5;
static const double MOST_RAISED = 1.1, FEW_ROWS = 4, LEAST_RECHECKED = 2;

calibrator calibrator_new(job *work, const series *data) {
  return (calibrator){series_vector(work, data), series_vector(work, data)};
}

double persistence_ratio(double overlap, double windows) {
  const double linear = PERSISTENCE_SLOPE * fmin(fabs(overlap), windows) / windows;
  return 1 + linear / (1 + linear / MOST_PERSISTENCE);
}

bool persistence_matters(double persistence, double windows) {
  return !isnan(persistence) && persistence_ratio(1 / fmax(1 - fabs(persistence), 1 / windows),
                                                  windows) > 1 + NEGLIGIBLE_SHIFT;
}

static double widening_for(const series *data, const double *x, double persistence,
                           double windows) {
  const double rate = fmax(-1, fmin(persistence, 1));
  const double squares = kernels.dot(x, x, data->length);
  double past = 0, sum = 0;
  for (int t = 0; t < data->raw.rows; t++) {
    if (starts_trial(&data->raw, t)) past = 0;
    sum += x[t] * past;
    past = x[t] + rate * past;
  }
  /* Near a unit root the sample autocorrelations sum to nothing, and a first-order source serves.
   */
  const double own = kernels.dot(x, x - 1, data->length) / squares;
  return persistence_ratio(fmax(fabs(sum / squares), fabs(own / (1 - own * rate))), windows);
}

static int cluster_end(const series *data, bool by_trial, int begin) {
  const table *raw = &data->raw;
  if (!by_trial)
    return smaller(begin + padded(larger(raw->rows / STRETCHES, SHORTEST_STRETCH)), raw->rows);
  int end = raw->rows;
  for (int inside = begin; end - inside > 1;) {
    const int middle = inside + (end - inside) / 2;
    *(raw->trial[middle] == raw->trial[begin] ? &inside : &end) = middle;
  }
  return end;
}

typedef struct {
  double ratio, count;
} clustering;

/* Of the contributions x (y - slope x), whose squares sum to `squares`. */
static clustering cluster_by(const series *data, bool by_trial, const double *x, const double *y,
                             double slope, double squares) {
  double between = 0, size = 0, size_squares = 0;
  for (int begin = 0, end; begin < data->raw.rows; begin = end) {
    end = cluster_end(data, by_trial, begin);
    const double own = dot_product(x + begin, x + begin, end - begin);
    const double sum = dot_product(x + begin, y + begin, end - begin) - slope * own;
    between += sum * sum;
    size += own;
    size_squares += own * own;
  }
  /* Satterthwaite's count: unequal clusters are worth fewer. */
  const double count = size * size / size_squares, statistic = count * between / squares;
  const bool is_clear = count > 2 && statistic > count &&
                        chi_squared_log_tail(statistic, count - 1) < log(CLUSTER_LEVEL);
  return (clustering){is_clear ? statistic / (count - 1) : 1, count};
}

/* Clusters are the trials where there are enough, and otherwise equal stretches. A few trials take
 * over where they differ more than their stretches do. */
static clustering measure_clusters(const series *data, const double *x, const double *y,
                                   double slope, double squares) {
  const clustering found = cluster_by(data, data->trials >= LEAST_CLUSTERS, x, y, slope, squares);
  if (data->trials < FEWEST_TRIALS || data->trials >= LEAST_CLUSTERS) return found;
  const clustering trials = cluster_by(data, true, x, y, slope, squares * found.ratio);
  return trials.ratio > 1 && trials.count > FEWEST_TRIALS - 1
             ? (clustering){trials.ratio * found.ratio, trials.count}
             : found;
}

double stretch_ratio(const sample *windows, const double *values) {
  const int length = windows->data->length;
  const double mean = kernels.dot(values, windows->mask, length) / windows->count;
  const double squares = kernels.dot(values, values, length) - windows->count * mean * mean;
  return squares > 0 ? measure_clusters(windows->data, windows->mask, values, mean, squares).ratio
                     : 1;
}

bool slope_varies(const sample *windows, const double *x, const double *y) {
  const power_sums sums = kernels.powers(x, y, windows->data->length);
  return sums.sum[2][0] > 0 &&
         measure_clusters(windows->data, x, y, sums.sum[1][1] / sums.sum[2][0], sums.sum[2][2])
                 .ratio > 1;
}

/* What a variance needs of y less its regression on x, and its sandwich variance over the plain
 * one. */
typedef struct {
  double yy, xxyy, spread;
} residual_sums;

static residual_sums less_slope(const power_sums *sums, double rows) {
  const double(*s)[5] = sums->sum, b = s[1][1] / s[2][0];
  const double yy = s[0][2] - 2 * b * s[1][1] + b * b * s[2][0],
               xxyy = s[2][2] - 2 * b * s[3][1] + b * b * s[4][0];
  return (residual_sums){yy, xxyy, xxyy / (s[2][0] * yy / rows)};
}

static double if_clear(double ratio, double rows) {
  return ratio > 1 + SANDWICH_STANDARD_ERRORS * 2 / sqrt(rows) ? ratio : 1;
}

/* The sandwich variance over the plain one. The squared residual loses its regression on the
 * residual itself, which has mean zero under the null. Without that, each coincidence of rare
 * events would raise the variance that it is judged by. */
static double sandwich_ratio(const power_sums *sums, double rows) {
  const double(*s)[5] = sums->sum;
  return (s[2][2] - s[0][3] / s[0][2] * s[2][1]) / (s[2][0] * s[0][2] / rows);
}

/* A real effect inflates the null's estimate, by r^2 times the source's kurtosis and some noise.
 * The fitted residual's may replace it that far only, since few coincidences make it too small. */
static double spread_ratio(const power_sums *sums, double rows) {
  const double(*s)[5] = sums->sum, xx = s[2][0];
  const double under_null = sandwich_ratio(sums, rows);
  const double r = fabs(s[1][1]) / sqrt(xx * s[0][2]), kurtosis = rows * s[4][0] / (xx * xx);
  const double by_effect = r * kurtosis * (r + SANDWICH_STANDARD_ERRORS * 2 / sqrt(rows));
  return fmin(under_null, fmax(less_slope(sums, rows).spread, under_null - by_effect));
}

static bool is_nearly_normal(const power_sums *sums, double rows) {
  const double(*s)[5] = sums->sum, xx = s[2][0], yy = s[0][2];
  const double skew = s[3][0] / (xx * sqrt(xx)) * sqrt(rows) * s[0][3] / (yy * sqrt(yy));
  const double kurtosis = s[4][0] / (xx * xx) * (rows * s[0][4] / (yy * yy) - 3);
  /* Each shape is estimated, and Gaussian residuals stay within about three standard errors. */
  const bool could_be_gaussian = fabs(s[0][3]) / (yy * sqrt(yy)) * rows < 3 * sqrt(6) &&
                                 fabs(rows * s[0][4] / (yy * yy) - 3) < 3 * sqrt(24 / rows);
  return could_be_gaussian ||
         DECISIVE_SCORE * (fabs(skew) / 6 + DECISIVE_SCORE * fabs(kurtosis) / 24) <
             NEGLIGIBLE_SHIFT;
}

/* Winsorises a residual, and centres it again. */
static void clip(const sample *windows, const double *values, double squares, double *out) {
  const series *data = windows->data;
  const double share = fmax(LARGEST_SHARE, LEAST_CLIP * LEAST_CLIP / windows->count);
  for (int round = 0; round < 3; round++, values = out) {
    const double most = sqrt(share * squares), before = squares;
    kernels.clamp(values, most, data->length, out);
    squares = kernels.dot(out, out, data->length);
    if (squares > 0.9 * before) break;
  }
  const double mean = kernels.dot(out, windows->mask, data->length) / windows->count;
  kernels.combine((columns){(const double *[]){out, windows->mask}, 2}, (const double[]){1, -mean},
                  NULL, data->length, out);
}

static double correlation(const power_sums *sums) {
  return sums->sum[1][1] / sqrt(sums->sum[2][0] * sums->sum[0][2]);
}

/* The factor on a variance that gives a normal 95% interval the width of Student's. */
static double student_inflation(double df) {
  const double square = 1.96 * 1.96;
  return df * expm1(square / (df - 0.5)) / square;
}

calibrated calibrate(calibrator *self, const contributions *pair, double score) {
  const series *data = pair->windows->data;
  const double rows = pair->windows->count;
  const double *x = pair->source, *y = pair->target;
  power_sums sums = kernels.powers(x, y, data->length);
  if (!(sums.sum[2][0] > 0 && sums.sum[0][2] > 0)) return (calibrated){0, 1};
  const double plain = correlation(&sums), slope = sums.sum[1][1] / sums.sum[2][0];
  const residual_sums fitted = less_slope(&sums, rows);
  const bool is_exact = !(fitted.yy > 1e3 * COLLINEAR_SHARE * sums.sum[0][2]);
  const clustering clusters = pair->has_independent_rows || is_exact
                                  ? (clustering){1, 0}
                                  : measure_clusters(data, x, y, slope, fitted.xxyy);
  const double spread = is_exact ? 1 : fitted.spread;
  double widening = 1;
  if (!pair->has_independent_rows && persistence_matters(pair->persistence, rows))
    widening =
        widening_for(data, pair->whole_source ? pair->whole_source : x, pair->persistence, rows);

  const bool rests_on_few_rows = sums.sum[1][1] * sums.sum[1][1] < FEW_ROWS * sums.sum[2][2];
  const bool is_normal = is_nearly_normal(&sums, rows);
  if (!is_normal) {
    clip(pair->windows, x, sums.sum[2][0], self->source);
    clip(pair->windows, y, sums.sum[0][2], self->target);
    sums = kernels.powers(self->source, self->target, data->length);
  }
  const double ratio = is_exact ? 1 : if_clear(spread_ratio(&sums, rows), rows);

  double size = fabs(score) / sqrt(ratio);
  if (!is_normal) {
    const double kept = fmin(correlation(&sums) / plain, 1);
    /* Back from Fisher's scale to the sum's. */
    const double sum = sqrt(rows) * fmin(tanh(fabs(score) / sqrt(rows)), fabs(plain)) * kept;
    size = kept > 0 && sum > 0 ? saddlepoint_score(pair->windows, self->source, self->target,
                                                   copysign(sum, plain), ratio)
                               : 0;
    /* A thin tail may raise the score only as far as the products themselves are narrow. */
    size = fmin(size, MOST_RAISED * fabs(score) / sqrt(ratio > 1 ? ratio : fmin(spread, 1)));
    /* A clipped row lingers in both residuals, through the coefficients that it pulled. */
    if (rests_on_few_rows && size > LEAST_RECHECKED)
      size = fmin(size, saddlepoint_score(pair->windows, x, y, sqrt(rows) * plain, 1));
  }
  if (clusters.ratio > 1)
    size = fmin(size / sqrt(widening),
                sqrt(t_as_normal(score * score / (spread * clusters.ratio), clusters.count - 1)));
  else
    size /= sqrt(widening);
  const double between =
      clusters.ratio > 1
          ? clusters.ratio * student_inflation(fmax(clusters.count, FEWEST_TRIALS) - 1)
          : 1;
  const double levels = data->is_panel ? level_inflation(pair->windows, x) : 1;
  return (calibrated){copysign(size / sqrt(levels), score),
                      if_clear(spread, rows) * between * levels};
}
