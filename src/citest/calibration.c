#include "calibration.h"

#include <math.h>

#include "design/criterion.h"
#include "design/panel.h"
#include "linalg/distributions.h"
#include "saddlepoint.h"

enum { STRETCHES = 64, SHORTEST_STRETCH = 8, LEAST_CLUSTERS = 8 };
/* An estimated variance replaces the plain one where chance would give it less often than this. */
static const double SANDWICH_STANDARD_ERRORS = 2, CLUSTER_LEVEL = 0.01;
/* Bartlett's factor reads this many rows at most. The stretches cover what is slower. */
enum { SPECTRUM_ROWS = 4096 };
/* The most by which a slope may hide that factor. */
static const double MOST_HIDDEN = 2;
/* The normal tail serves where Edgeworth's terms move a score of this size by under 1%. */
static const double DECISIVE_SCORE = 5, NEGLIGIBLE_SHIFT = 0.01;
/* No row may hold more than this share of a sum of squares, unless it is within so many standard
 * deviations, where Gaussian rows stay. */
static const double LARGEST_SHARE = 0.02, LEAST_CLIP = 3.5;
static const double MOST_RAISED = 1.1, FEW_ROWS = 4, LEAST_RECHECKED = 2;

calibrator calibrator_new(job *work, const series *data, bool has_independent_rows) {
  calibrator self = {.source = series_vector(work, data),
                     .target = series_vector(work, data),
                     .has_independent_rows = has_independent_rows};
  if (has_independent_rows) return self;
  /* The padding keeps the circle from joining the ends at all but the longest lags. */
  self.plan = fourier_new(work, smaller(data->raw.rows + data->raw.rows / 2, SPECTRUM_ROWS));
  const int size = self.plan.size;
  double **part = vectors_new(work, 0, size, 2);
  int *opposite = NEW(work, int, size);
  for (int k = 0; k < size; k++) opposite[self.plan.place[k]] = self.plan.place[(size - k) % size];
  self.spectrum = (split_complex){.re = part[0], .im = part[1]};
  self.opposite = opposite;
  return self;
}

typedef struct {
  double null, fitted;
} bartlett_factors;

/* Bartlett's factor: the sum over all lags of the product of two autocorrelations. It is the mean
 * product of their spectra, which one transform gives. The first is of x and y, and the second of x
 * and of y less its slope on x. `unit` brings y to the size of x. */
static bartlett_factors bartlett(const calibrator *self, const series *data, const double *x,
                                 const double *y, double slope, double unit) {
  const int size = self->plan.size, count = smaller(data->raw.rows, size),
            first = (data->raw.rows - count) / 2;
  double *re = self->spectrum.re, *im = self->spectrum.im;
  for (int t = 0; t < size; t++) {
    re[t] = t < count ? x[first + t] : 0;
    im[t] = t < count ? unit * y[first + t] : 0;
  }
  fourier_transform(&self->plan, self->spectrum);
  double source = 0, target[2] = {0}, joint[2] = {0};
  for (int up = 0; up < size; up++) {
    const int down = self->opposite[up];
    const double a = re[up] + re[down], b = im[up] - im[down], c = im[up] + im[down],
                 d = re[down] - re[up];
    const double power = a * a + b * b, left[] = {c - unit * slope * a, d - unit * slope * b},
                 own[] = {c * c + d * d, left[0] * left[0] + left[1] * left[1]};
    source += power;
    for (int k = 0; k < 2; k++) {
      target[k] += own[k];
      joint[k] += power * own[k];
    }
  }
  return (bartlett_factors){.null = fmax(size * joint[0] / (source * target[0]), 1),
                            .fitted = fmax(size * joint[1] / (source * target[1]), 1)};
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
  return (clustering){.ratio = is_clear ? statistic / (count - 1) : 1, .count = count};
}

/* Clusters are the trials where there are enough, and otherwise equal stretches. A few trials take
 * over where they differ more than their stretches do. */
static clustering measure_clusters(const series *data, const double *x, const double *y,
                                   double slope, double squares) {
  const clustering found = cluster_by(data, data->trials >= LEAST_CLUSTERS, x, y, slope, squares);
  if (data->trials < FEWEST_TRIALS || data->trials >= LEAST_CLUSTERS) return found;
  const clustering trials = cluster_by(data, true, x, y, slope, squares * found.ratio);
  return trials.ratio > 1 && trials.count > FEWEST_TRIALS - 1
             ? (clustering){.ratio = trials.ratio * found.ratio, .count = trials.count}
             : found;
}

double stretch_ratio(const sample *windows, const double *values) {
  const int length = windows->data->length;
  const double mean = kernels.dot(values, windows->mask, length) / windows->count;
  const double squares = kernels.dot(values, values, length) - windows->count * mean * mean;
  return squares > 0 ? measure_clusters(windows->data, windows->mask, values, mean, squares).ratio
                     : 1;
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
  return (residual_sums){.yy = yy, .xxyy = xxyy, .spread = xxyy / (s[2][0] * yy / rows)};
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
  kernels.combine((columns){.column = (const double *[]){out, windows->mask}, .count = 2},
                  (const double[]){1, -mean}, NULL, data->length, out);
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
  if (!(sums.sum[2][0] > 0 && sums.sum[0][2] > 0))
    return (calibrated){.score = 0, .inflation = 1, .allowance = 1};
  const double plain = correlation(&sums), slope = sums.sum[1][1] / sums.sum[2][0];
  const residual_sums fitted = less_slope(&sums, rows);
  const bool is_exact = !(fitted.yy > 1e3 * COLLINEAR_SHARE * sums.sum[0][2]);
  const clustering clusters = self->has_independent_rows || is_exact
                                  ? (clustering){.ratio = 1, .count = 0}
                                  : measure_clusters(data, x, y, slope, fitted.xxyy);
  const double spread = is_exact ? 1 : fitted.spread;
  const bartlett_factors serial =
      self->has_independent_rows || is_exact
          ? (bartlett_factors){.null = 1, .fitted = 1}
          : bartlett(self, data, x, y, slope, sqrt(sums.sum[2][0] / sums.sum[0][2]));
  /* A chance slope hides the swings that made it, but a real one adds the source's to them. */
  const double widening = fmax(serial.fitted, fmin(serial.null, MOST_HIDDEN * serial.fitted));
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
  return (calibrated){.score = copysign(size / sqrt(levels), score),
                      .inflation = if_clear(spread, rows) * fmax(between, serial.fitted) * levels,
                      .allowance = widening / serial.fitted};
}
