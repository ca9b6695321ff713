#include "multilevel.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "criterion.h"
#include "linalg/dense.h"
#include "linalg/distributions.h"
#include "terms.h"

enum { MAX_ROUNDS = 500 };
/* EM stops where a round changes the deviance by less, per pair of columns. */
static const double SETTLED = 0.001;
/* Added to each variance, as a share of it, so that an exact relation has a finite precision. */
static const double RIDGE = 1e-8;
/* The level at which a further lag enters. A needless one makes the levels much less certain. */
static const double LAG_LEVEL = 1e-3;

/* The likelihood is a product of three regressions: of the baselines on a constant, of the rows
 * that start a run on the baselines, and of each later row on its past. */
enum { BASELINES, STARTS, WINDOWS, PARTS };

/* The unknowns are a trial's baselines less its means. They add to a mean, and come off a value,
 * which is read less its mean. */
typedef enum { CLOCK = 0, MEAN = -1, VALUE = 1 } entry_kind;

typedef struct {
  entry_kind kind;
  node at; /* a mean's or a value's column counts among those of the model */
} entry;

typedef struct {
  entry *entry;
  int size, regressors;
  int offset; /* of its entries in a trial's sums */
  double rows;
  triangle recorded, expected; /* cross-products: of the data, and once the baselines are out */
  double *precision, *gain;    /* of the unknowns per row; their score per unit of each entry */
  double *cross, *squares;     /* the unknowns' expected products with the entries and each other */
} part;

typedef struct {
  int trial, rows[PARTS];
} trial_shape;

/* Trials with the same numbers of rows share a posterior covariance. EM reads them through `sums`,
 * which has their cross-products in as few vectors as it can. */
typedef struct {
  const trial_shape *shape;
  int trials, vectors;
  double *sums;
} pattern;

typedef struct {
  job *work;
  const series *data;
  modelled_columns of;
  double *line; /* in time; the clock entry without a node */
  part part[PARTS];
  int width; /* of a trial's sums */
  double *sums;
  pattern *pattern;
  int patterns;
  int lags;        /* that the windows' regression uses */
  bool is_coupled; /* the starts depend on the baselines */
  bool is_free;    /* the baselines' correlations have no prior */
  int unknowns;    /* a column has one, or one for its mean and another for its values */
  dense_room room;
  double *covariance, *covariance_sum, *row, *loading, *score, *shift;
} multilevel;

static void add_entries(part *to, entry_kind kind, int count, int lag) {
  for (int j = 0; j < count; j++)
    to->entry[to->size++] = (entry){.kind = kind, .at = {.column = j, .lag = lag}};
}

static void list_entries(multilevel *self, int which) {
  job *work = self->work;
  const int count = self->of.count, most = 2 + count * (self->of.lags + 1);
  part *own = &self->part[which];
  *own = (part){.entry = NEW(work, entry, most),
                .offset = self->width,
                .recorded = triangle_new(work, most),
                .expected = triangle_new(work, most),
                .precision = NEW(work, double, (size_t)4 * count * count),
                .gain = NEW(work, double, (size_t)2 * count * most),
                .cross = NEW(work, double, (size_t)count *most),
                .squares = NEW(work, double, (size_t)count *count)};
  own->entry[own->size++] = (entry){.kind = CLOCK, .at = series_intercept(self->data)};
  if (which == WINDOWS)
    own->entry[own->size++] = (entry){.kind = CLOCK, .at = NO_NODE};
  else
    add_entries(own, MEAN, count, 0);
  for (int lag = 1; which != BASELINES && lag <= self->of.lags; lag++)
    add_entries(own, VALUE, count, lag);
  if (which == WINDOWS) add_entries(own, VALUE, count, 0);
  own->regressors = own->size - (which == STARTS ? self->of.lags : 1) * count;
  self->width += own->size;
}

/* Reads a part's rows a batch at a time, for their cross-products and each trial's sums. */
static void read_part(multilevel *self, int which, const int *rows, int count) {
  enum { BATCH = 256 };
  part *own = &self->part[which];
  const int *trial = self->data->raw.trial;
  double *batch = NEW(self->work, double, (size_t)own->size *BATCH);
  const double **view = NEW(self->work, const double *, own->size);
  own->rows = count;
  for (int first = 0; first < count; first += BATCH) {
    for (int a = 0; a < own->size; a++) {
      node at = own->entry[a].at;
      const entry_kind kind = own->entry[a].kind;
      if (kind != CLOCK) at.column = self->of.column[at.column];
      const double *from = at.column < 0 ? self->line : series_view(self->data, at),
                   *mean = kind == CLOCK ? NULL : self->of.mean[at.column];
      double *values = batch + (size_t)a * BATCH;
      view[a] = memset(values, 0, BATCH * sizeof(double));
      for (int i = 0; i < smaller(BATCH, count - first); i++) {
        const int t = rows[first + i], owner = trial[t] - 1;
        values[i] = !mean ? from[t] : kind == MEAN ? mean[owner] : from[t] - mean[owner];
        self->sums[(size_t)owner * self->width + own->offset + a] += values[i];
      }
    }
    const columns all = {.column = view, .count = own->size};
    kernels.cross_products(&(product){.a = all,
                                      .b = all,
                                      .end = BATCH,
                                      .lower_only = true,
                                      .out = own->recorded.entry,
                                      .stride = own->recorded.stride});
  }
}

static int compare_rows(const trial_shape *one, const trial_shape *other) {
  const int windows = one->rows[WINDOWS] - other->rows[WINDOWS];
  return windows != 0 ? windows : one->rows[STARTS] - other->rows[STARTS];
}

static int compare_shapes(const void *one, const void *other) {
  const int rows = compare_rows(one, other);
  return rows != 0 ? rows : ((const trial_shape *)one)->trial - ((const trial_shape *)other)->trial;
}

static const double *sums_of(const multilevel *self, const trial_shape *shape) {
  return self->sums + (size_t)shape->trial * self->width;
}

/* The columns of a Cholesky factor have the cross-products of the vectors that it came from. */
static pattern pattern_new(const multilevel *self, const trial_shape *shape, int trials) {
  const int width = self->width, vectors = smaller(trials, width);
  const pattern found = {.shape = shape,
                         .trials = trials,
                         .vectors = vectors,
                         .sums = NEW(self->work, double, (size_t)vectors *width)};
  if (trials == vectors) {
    for (int i = 0; i < trials; i++)
      memcpy(found.sums + (size_t)i * width, sums_of(self, shape + i), width * sizeof(double));
    return found;
  }
  const triangle cross = {.entry = NEW(self->work, double, (size_t)width *width), .stride = width};
  for (int i = 0; i < trials; i++)
    add_outer(sums_of(self, shape + i), width, sums_of(self, shape + i), width, cross.entry);
  cholesky_rows(cross, 0, width);
  for (int a = 0; a < width; a++)
    for (int b = 0; b <= a; b++) found.sums[(size_t)b * width + a] = triangle_row(cross, a)[b];
  return found;
}

static void read_trials(multilevel *self, const sample *windows) {
  const table *raw = &self->data->raw;
  const int trials = self->data->trials;
  trial_shape *shape = NEW(self->work, trial_shape, trials);
  int *rows = NEW(self->work, int, windows->count);
  self->sums = NEW(self->work, double, (size_t)trials * self->width);
  for (int which = 0; which < PARTS; which++) {
    int count = 0;
    for (int t = 1; t < raw->rows; t++) {
      int *seen = &shape[raw->trial[t] - 1].rows[which];
      if (windows->mask[t] == 0 || (which == BASELINES && *seen > 0) ||
          (which == STARTS && windows->mask[t - 1] > 0))
        continue;
      rows[count++] = t;
      ++*seen;
    }
    read_part(self, which, rows, count);
  }
  for (int i = 0; i < trials; i++) shape[i].trial = i;
  qsort(shape, trials, sizeof *shape, compare_shapes);
  self->pattern = NEW(self->work, pattern, trials);
  for (int first = 0, end = 0; first < trials; first = end) {
    while (end < trials && compare_rows(shape + first, shape + end) == 0) end++;
    if (shape[first].rows[WINDOWS] > 0)
      self->pattern[self->patterns++] = pattern_new(self, shape + first, end - first);
  }
}

static void expect_products(part *own, int count) {
  for (int a = 0; a < own->size; a++)
    for (int b = 0; b <= a; b++) {
      const entry one = own->entry[a], other = own->entry[b];
      double sum = triangle_row(own->recorded, a)[b];
      if (one.kind != CLOCK) sum -= one.kind * own->cross[b * count + one.at.column];
      if (other.kind != CLOCK) sum -= other.kind * own->cross[a * count + other.at.column];
      if (one.kind != CLOCK && other.kind != CLOCK)
        sum += one.kind * other.kind * own->squares[one.at.column * count + other.at.column];
      triangle_row(own->expected, a)[b] = sum;
    }
}

/* The share of a covariance matrix that its prior supplies: most of it with fewer rows than
 * columns, and next to none with many more. */
static double prior_share(int size, double rows) { return 1 / (1 + pow(rows / size, 2)); }

/* The priors: baselines are uncorrelated, and a run starts like any window, whatever its baseline.
 */
static void add_priors(multilevel *self) {
  const int count = self->of.count;
  const part *baselines = &self->part[BASELINES], *starts = &self->part[STARTS],
             *windows = &self->part[WINDOWS];
  for (int a = 1; a <= count && !self->is_free; a++) {
    double *row = triangle_row(baselines->expected, a);
    for (int b = 1; b < a; b++) row[b] *= 1 - prior_share(count, baselines->rows);
  }
  const double share = prior_share(starts->size - 1, starts->rows);
  for (int a = 1; a < starts->size; a++) {
    double *row = triangle_row(starts->expected, a);
    for (int b = 0; b <= a; b++) {
      if (b > count)
        row[b] += share * (triangle_row(windows->expected, a + 1 - count)[b + 1 - count] *
                               starts->rows / windows->rows -
                           row[b]);
      else if (b < a)
        row[b] *= self->is_coupled || (b == 0 && a > count) ? 1 - share : 0;
    }
  }
}

static int unknown_of(const multilevel *self, entry of) {
  return of.at.column + (of.kind == MEAN ? self->unknowns - self->of.count : 0);
}

/* Adds one standardised residual, whose weights on the entries are in `row`. Returns its sum of
 * squares where the unknowns are 0. */
static double add_residual(const multilevel *self, part *own, int size) {
  const int unknowns = self->unknowns;
  const double *row = self->row;
  double *loading = memset(self->loading, 0, unknowns * sizeof(double)), squares = 0;
  for (int a = 0; a < size; a++) {
    const double *cross = triangle_row(own->recorded, a);
    squares += row[a] * (2 * dot_product(cross, row, a) + cross[a] * row[a]);
    if (own->entry[a].kind != CLOCK)
      loading[unknown_of(self, own->entry[a])] += own->entry[a].kind * row[a];
  }
  for (int j = 0; j < unknowns; j++) {
    for (int k = 0; k < unknowns; k++) own->precision[j * unknowns + k] += loading[j] * loading[k];
    for (int a = 0; a < size; a++) own->gain[j * own->size + a] += loading[j] * row[a];
  }
  return squares;
}

/* The M step, for the parts from `first` on. Returns their deviance where the unknowns are 0. */
static double maximise(multilevel *self, int first) {
  double deviance = 0;
  for (int which = 0; which < PARTS; which++) expect_products(&self->part[which], self->of.count);
  add_priors(self);
  for (part *own = self->part + first; own < self->part + PARTS; own++) {
    memset(own->precision, 0, sizeof(double) * self->unknowns * self->unknowns);
    memset(own->gain, 0, sizeof(double) * self->unknowns * own->size);
    for (int a = 0; a < own->size; a++) {
      double *row = triangle_row(own->expected, a);
      row[a] += RIDGE * (row[a] + RIDGE);
      if (a < own->regressors && own->entry[a].at.lag > self->lags) row[a] = 0;
      cholesky_row(own->expected, a);
      if (a < own->regressors || !(row[a] > 0)) continue;
      const double spread = row[a] / sqrt(own->rows);
      for (int b = 0; b < a; b++) self->row[b] = -row[b] / spread;
      cholesky_coefficients(own->expected, a, self->row);
      self->row[a] = 1 / spread;
      deviance += 2 * own->rows * log(spread) + add_residual(self, own, a + 1);
    }
  }
  return deviance;
}

/* Leaves the posterior `covariance` of a pattern's unknowns, and returns the log determinant of its
 * inverse. */
static double pattern_covariance(const multilevel *self, const pattern *of) {
  for (int k = 0; k < self->unknowns * self->unknowns; k++) {
    self->covariance[k] = 0;
    for (int which = 0; which < PARTS; which++)
      self->covariance[k] += of->shape->rows[which] * self->part[which].precision[k];
  }
  return invert_definite(self->covariance, self->unknowns, self->room);
}

/* Leaves the posterior mean in `shift`, and returns what it takes off the deviance. */
static double posterior_mean(const multilevel *self, const double *sums) {
  const int unknowns = self->unknowns;
  for (int j = 0; j < unknowns; j++) {
    self->score[j] = 0;
    for (const part *own = self->part; own < self->part + PARTS; own++)
      self->score[j] +=
          dot_product(own->gain + (size_t)j * own->size, sums + own->offset, own->size);
  }
  multiply_vector(self->covariance, self->score, unknowns, self->shift);
  return dot_product(self->score, self->shift, unknowns);
}

static void forget_unknowns(multilevel *self) {
  const size_t count = self->of.count;
  for (part *own = self->part; own < self->part + PARTS; own++) {
    memset(own->cross, 0, count * own->size * sizeof(double));
    memset(own->squares, 0, count * count * sizeof(double));
  }
}

/* Counts one vector of a pattern's sums, whose unknowns are in `shift`. */
static void add_unknowns(multilevel *self, const double *sums, double *squares) {
  const int count = self->of.count;
  add_outer(self->shift, count, self->shift, count, squares);
  for (part *own = self->part; own < self->part + PARTS; own++)
    add_outer(sums + own->offset, own->size, self->shift, count, own->cross);
}

static void add_squares(multilevel *self, const pattern *of, const double *squares) {
  for (int which = 0; which < PARTS; which++)
    for (int k = 0; k < self->of.count * self->of.count; k++)
      self->part[which].squares[k] += of->shape->rows[which] * squares[k];
}

/* The E step. Returns what integrating the unknowns out adds to the deviance. */
static double expect(multilevel *self) {
  const int count = self->of.count;
  double deviance = 0;
  forget_unknowns(self);
  for (const pattern *next = self->pattern; next < self->pattern + self->patterns; next++) {
    deviance += next->trials * pattern_covariance(self, next);
    for (int k = 0; k < count * count; k++)
      self->covariance_sum[k] = next->trials * self->covariance[k];
    for (int i = 0; i < next->vectors; i++) {
      const double *sums = next->sums + (size_t)i * self->width;
      deviance -= posterior_mean(self, sums);
      add_unknowns(self, sums, self->covariance_sum);
    }
    add_squares(self, next, self->covariance_sum);
  }
  return deviance;
}

/* Where every baseline is 0, the unknowns are known. */
static double pooled_deviance(multilevel *self) {
  const int count = self->unknowns = self->of.count;
  forget_unknowns(self);
  for (const pattern *next = self->pattern; next < self->pattern + self->patterns; next++) {
    memset(self->covariance_sum, 0, sizeof(double) * count * count);
    for (int i = 0; i < next->vectors; i++) {
      const double *sums = next->sums + (size_t)i * self->width;
      for (int j = 0; j < count; j++) self->shift[j] = -sums[self->part[BASELINES].offset + 1 + j];
      add_unknowns(self, sums, self->covariance_sum);
    }
    add_squares(self, next, self->covariance_sum);
  }
  double deviance = maximise(self, STARTS);
  for (const part *own = self->part + STARTS; own < self->part + PARTS; own++) {
    deviance += dot_product(own->precision, own->squares, count * count);
    for (int j = 0; j < count; j++)
      for (int a = 0; a < own->size; a++)
        deviance -= 2 * own->gain[j * own->size + a] * own->cross[a * count + j];
  }
  return deviance;
}

/* It starts from the fixed effects, and returns the deviance. */
static double fit_by_em(multilevel *self, int lags, bool is_coupled) {
  self->lags = lags;
  self->is_coupled = is_coupled;
  self->unknowns = self->of.count;
  forget_unknowns(self);
  double deviance = INFINITY;
  for (int round = 0; round < MAX_ROUNDS && !job_stopped(self->work); round++) {
    const double before = deviance;
    deviance = maximise(self, BASELINES);
    deviance += expect(self);
    if (!(fabs(before - deviance) > SETTLED * self->of.count * self->of.count)) break;
  }
  return deviance;
}

/* Replaces `level` with the root of level total^-1, which turns a variance of `total` into that of
 * `level`. `total` is used up, and `spare` holds two more. */
static void scale_between(double *level, double *total, int count, dense_room room, double *spare) {
  double *whitening = spare + (size_t)count * count;
  definite_power(total, count, -0.5, room, whitening);
  multiply_matrices(total, whitening, count, AS_GIVEN, spare);
  multiply_matrices(whitening, level, count, AS_GIVEN, total);
  multiply_matrices(total, whitening, count, AS_GIVEN, level);
  definite_power(level, count, 0.5, room, level);
  multiply_matrices(spare, level, count, AS_GIVEN, total);
  multiply_matrices(total, whitening, count, AS_GIVEN, level);
}

/* What the changes within a trial say of its level and of its baseline, apart, is a posterior with
 * two unknowns a column. Their sum is recorded. Its surprise, scaled from its own variance down to
 * the level's, is what the level adds to its expectation. */
static void write_levels(multilevel *self, double *levels) {
  const int count = self->of.count, both = self->unknowns = 2 * count;
  const size_t cells = (size_t)count * count;
  double *level = NEW(self->work, double, 4 * cells), *total = level + cells;
  maximise(self, BASELINES);
  for (const pattern *next = self->pattern; next < self->pattern + self->patterns; next++) {
    pattern_covariance(self, next);
    for (int j = 0; j < count; j++)
      for (int k = 0; k < count; k++) {
        const double *upper = self->covariance + (size_t)j * both + k,
                     *lower = upper + (size_t)count * both;
        level[j * count + k] = upper[0];
        total[j * count + k] = upper[0] - upper[count] - lower[0] + lower[count];
      }
    scale_between(level, total, count, self->room, total + cells);
    for (const trial_shape *shape = next->shape; shape < next->shape + next->trials; shape++) {
      double *out = levels + (size_t)shape->trial * count;
      posterior_mean(self, sums_of(self, shape));
      for (int j = 0; j < count; j++) self->score[j] = self->shift[j] - self->shift[count + j];
      multiply_vector(level, self->score, count, out);
      for (int j = 0; j < count; j++) out[j] -= self->shift[j];
    }
  }
}

static multilevel multilevel_new(job *work, const sample *windows, modelled_columns of) {
  const int both = 2 * of.count;
  multilevel self = {.work = work,
                     .data = windows->data,
                     .of = of,
                     .line = series_vector(work, windows->data),
                     .lags = of.lags,
                     .room = dense_room_new(work, both),
                     .covariance = NEW(work, double, (size_t)both *both),
                     .covariance_sum = NEW(work, double, (size_t)of.count *of.count),
                     .loading = NEW(work, double, both),
                     .score = NEW(work, double, both),
                     .shift = NEW(work, double, both)};
  fill_clock_term(&self.data->raw, (term){.kind = CURVE, .index = 1, .at = self.data->span},
                  self.line);
  for (int which = 0; which < PARTS; which++) list_entries(&self, which);
  self.row = NEW(work, double, padded(self.width));
  read_trials(&self, windows);
  return self;
}

baseline_evidence weigh_baselines(job *work, const sample *windows, modelled_columns of) {
  multilevel self = multilevel_new(work, windows, of);
  if (self.patterns == 0) return (baseline_evidence){.lags = 1};
  const part *starts = &self.part[STARTS];
  const double pairs = of.count * of.count, pooled = pooled_deviance(&self);
  const double apart = fit_by_em(&self, of.lags, false),
               coupled = starts->rows > starts->size ? fit_by_em(&self, of.lags, true) : INFINITY,
               price = parameter_price(starts->rows) * pairs * of.lags;
  baseline_evidence found = {.gain = pooled - fmin(apart, coupled + price),
                             .lags = 1,
                             .is_coupled = coupled + price < apart};
  const double deepest = found.is_coupled ? coupled : apart;
  while (found.lags < of.lags &&
         fit_by_em(&self, found.lags, found.is_coupled) - deepest >
             chi_squared_quantile(LAG_LEVEL, pairs * (of.lags - found.lags)))
    found.lags++;
  /* The prior costs most where large baselines move together, and must not hide them. */
  self.is_free = self.part[BASELINES].rows > of.count;
  if (self.is_free && of.count > 1)
    found.gain = fmax(found.gain, pooled - fit_by_em(&self, of.lags, false));
  return found;
}

void predict_levels(job *work, const sample *windows, modelled_columns of, bool is_coupled) {
  const int trials = windows->data->trials;
  multilevel self = multilevel_new(work, windows, of);
  double *levels = NEW(work, double, (size_t)trials *of.count);
  if (self.patterns > 0) {
    fit_by_em(&self, of.lags, is_coupled);
    write_levels(&self, levels);
  }
  for (int j = 0; j < of.count; j++)
    for (int i = 0; i < trials; i++) {
      const double level = levels[(size_t)i * of.count + j];
      of.mean[of.column[j]][i] = isfinite(level) ? level : 0;
    }
}

void baseline_covariance(job *work, const sample *windows, modelled_columns of, bool is_coupled,
                         double *out, size_t stride) {
  multilevel self = multilevel_new(work, windows, of);
  part *own = &self.part[BASELINES];
  fit_by_em(&self, of.lags, is_coupled);
  expect_products(own, of.count);
  for (int j = 0; j < of.count; j++)
    for (int k = 0; k <= j; k++) {
      const double *row = triangle_row(own->expected, j + 1);
      out[of.column[j] * stride + of.column[k]] = out[of.column[k] * stride + of.column[j]] =
          (row[k + 1] - row[0] * triangle_row(own->expected, k + 1)[0] / own->rows) /
          (own->rows - 1);
    }
}
