#include "panel.h"

#include <math.h>
#include <string.h>

#include "linalg/cholesky.h"
#include "linalg/distributions.h"
#include "multilevel.h"

/* The chance that data without baselines is given some. */
static const double FALSE_ALARM_RATE = 0.01;
/* Own lags may take up this share of a trial, or they would stand in for its baseline. */
static const double LAG_SHARE = 0.25;
/* The columns share one working model while it has up to so many lagged terms, whose cost is cubic,
 * and enough complete windows for each. Otherwise each column has its own. */
enum { MOST_TERMS = 128, WINDOWS_PER_TERM = 4, MOST_LAGS = 4 };
static const double SHARE_OF_WINDOWS = 0.5;

static void keep_recorded(sample *rows, int column) {
  sample_reset(rows, 0);
  sample_require(rows, (node){.column = column, .lag = 0});
}

static bool is_affordable(const sample *windows, modelled_columns of) {
  const int terms = of.count * of.lags;
  return terms <= MOST_TERMS && windows->count >= WINDOWS_PER_TERM * terms;
}

/* Keeps the windows of a working model, and returns whether they are enough for it. */
static bool keep_windows(sample *windows, modelled_columns of) {
  sample_reset(windows, of.lags);
  const int whole = windows->count;
  for (int j = 0; j < of.count; j++)
    for (int lag = 0; lag <= of.lags; lag++)
      sample_require(windows, (node){.column = of.column[j], .lag = lag});
  return is_affordable(windows, of) && windows->count >= SHARE_OF_WINDOWS * whole;
}

/* The deepest working model that the data affords. A second lag lets a memory fade slowly without
 * passing for a baseline. */
static bool choose_lags(sample *windows, modelled_columns *of) {
  const series *data = windows->data;
  const int affordable = (int)(LAG_SHARE * data->raw.rows / data->trials);
  of->lags = smaller(smaller(larger(data->tau, 2), MOST_LAGS),
                     smaller(larger(affordable, 1), data->max_lag));
  for (; !keep_windows(windows, *of); of->lags--)
    if (of->lags == 1) return false;
  return true;
}

/* Predicts the levels, if the baselines pass a likelihood-ratio test or need not. Their covariance
 * cannot be negative, which leaves about half of its entries free under the null. */
static bool fit_levels(job *work, sample *windows, modelled_columns all) {
  const int width = choose_lags(windows, &all) ? all.count : 1, models = all.count / width;
  baseline_evidence *found = NEW(work, baseline_evidence, models);
  double gain = 0;
  for (int i = 0; i < models; i++) {
    modelled_columns some = {.count = width, .lags = 1, .column = all.column + i, .mean = all.mean};
    choose_lags(windows, &some);
    found[i] = weigh_baselines(work, windows, some);
    gain += found[i].gain;
  }
  const double freedom = 1 + all.count * (width + 1) / 4.0;
  if (!(gain > chi_squared_quantile(FALSE_ALARM_RATE, freedom))) return false;
  for (int i = 0; i < models; i++) {
    const modelled_columns some = {
        .count = width, .lags = found[i].lags, .column = all.column + i, .mean = all.mean};
    keep_windows(windows, some);
    predict_levels(work, windows, some, found[i].is_coupled);
  }
  return true;
}

/* The measured columns that vary within trials, and all the columns' means. */
static modelled_columns varying_columns(job *work, sample *rows, grouping trials) {
  const series *data = rows->data;
  const int measured = series_intercept(data).column;
  double **mean = NEW(work, double *, measured), *centred = series_vector(work, data);
  int *varying = NEW(work, int, measured), count = 0;
  for (int j = 0; j < measured; j++) {
    mean[j] = NEW(work, double, (size_t)2 * data->trials);
    keep_recorded(rows, j);
    memcpy(centred, data->column[j].values, data->raw.rows * sizeof(double));
    const double between =
        subtract_group_means(trials, rows->mask, data->raw.rows, centred, mean[j]);
    if (kernels.dot(centred, centred, data->length) > COLLINEAR_SHARE * between)
      varying[count++] = j;
  }
  return (modelled_columns){.count = count, .lags = 1, .column = varying, .mean = mean};
}

bool covary_baselines(job *work, const series *data, grouping trials, double *out) {
  sample windows = sample_new(work, data);
  modelled_columns all = varying_columns(work, &windows, trials);
  if (all.count == 0) return true;
  if (!choose_lags(&windows, &all) && !is_affordable(&windows, all)) return false;
  const baseline_evidence found = weigh_baselines(work, &windows, all);
  all.lags = found.lags;
  keep_windows(&windows, all);
  baseline_covariance(work, &windows, all, found.is_coupled, out, series_intercept(data).column);
  return true;
}

bool remove_baselines(job *work, series *data, grouping trials) {
  const int rows = data->raw.rows;
  sample windows = sample_new(work, data);
  const modelled_columns all = varying_columns(work, &windows, trials);
  if (all.count == 0 || !fit_levels(work, &windows, all)) return false;

  /* The baselines cost an equation one variance, and not a mean per trial. */
  const double df_share = data->df_share * (1 - 1.0 / rows);
  absorb_grouping(work, data, trials);
  data->df_share = df_share;
  data->is_panel = true;
  for (const int *j = all.column; j < all.column + all.count; j++) {
    keep_recorded(&windows, *j);
    for (int t = 0; t < rows; t++)
      data->column[*j].values[t] += windows.mask[t] * all.mean[*j][trials.level[t] - 1];
  }
  return true;
}

/* A predicted share f of the information divides the precision by 1 - f, and the levels' surprises
 * add f, as in a single imputation. The term in f^2 is for the working model's own errors. It is
 * fitted to the tails between unrelated autoregressions in trials of 4 to 30 rows. */
double level_inflation(const sample *windows, const double *source) {
  const table *raw = &windows->data->raw;
  double between = 0, sum = 0, count = 0;
  for (int t = raw->rows - 1; t >= 0; t--) {
    sum += source[t];
    count += windows->mask[t];
    if (!starts_trial(raw, t)) continue;
    between += sum * sum / fmax(count, 1);
    sum = count = 0;
  }
  const double share = between / kernels.dot(source, source, windows->data->length);
  return 1 / fmax(1 - share, COLLINEAR_SHARE) + share + 2 * share * share;
}
