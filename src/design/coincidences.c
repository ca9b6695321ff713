#include "coincidences.h"

#include <math.h>

#include "linalg/ranks.h"
#include "regression.h"

/* Outlying pairs, which are the edges, are first clipped and at last left out. */
enum { PLAIN_ROUNDS = 2, POOLED_ROUNDS = 12, CLIPPED_ROUNDS = 22, ROUNDS = 28 };
/* The factors' gamma priors, as counts: a unit's differs from the others' by about a third, and
 * from lag to lag by a tenth. Free factors would take up the edges of a few units. */
static const double UNIT_PRIOR = 10, LAG_PRIOR = 100;
static const double CLIPPED_SCORE = 1.5, OUTLYING_SCORE = 2.5;
/* The median of an absolute normal score, which smaller counts are too coarse to show. */
static const double MEDIAN_SIZE = 0.6745, INFORMATIVE_COUNT = 4;
static const double MOST_OCCUPIED = 0.1, LEAST_COUNT = 1e-3;
/* A drive raises most variables' coincidences by this factor, and all by this score. */
static const double LEAST_DRIVE = 1.1, CLEAR_DRIVE = 5;
/* Where the typical pair lies this many times as far from the drive's count as chance allows, the
 * pairs have links of their own, and taking out a drive would take out those. */
static const double MOST_MISFIT = 2;
/* A variable that leads the rest far more than it follows them is a recorded hub. */
static const double MOST_LOPSIDED = 2;

/* Each has the sources' entries, then the targets'. */
typedef struct lag_factors {
  double *factor, *prior;
  double *found, *expected; /* the sums of their pairs' coincidences */
  double level;             /* the root of the factor that all pairs share */
} lag_factors;

typedef struct {
  coincidence_table *pairs;
  const moments *plain; /* with any calendars and baselines left in */
  double *total;        /* per variable */
  double *explained;    /* per node: its coordinates on the covariates' nodes */
  int outside;          /* the covariates' nodes */
  struct lag_factors *lag;
  double *unit; /* per variable: its factor at all lags */
  int round;
  double *sizes; /* per thread: room for the pairs' scores */
} counting;

/* The signed root of the Poisson deviance. */
static double poisson_score(const coincidence_table *self, node source, int target, double excess) {
  const coincidence *cell = coincidence_at(self, source, target);
  const double mean = fmax(cell->observed - excess, fmax(cell->driven / 2, LEAST_COUNT));
  const double count = fmax(mean + excess, 0);
  const double half = (count > 0 ? count * log(count / mean) : 0) - (count - mean);
  return copysign(
      sqrt(2 * fmax(half, 0) / (self->dispersion[source.column] * self->dispersion[target])),
      excess);
}

double coincidence_score(const coincidence_table *self, node source, int target, double excess) {
  return poisson_score(self, source, target, excess) / self->scale[source.lag];
}

/* Fills each variable's total and dispersion. False unless all are counts, and most cells are
 * empty. */
static bool are_sparse_counts(const table *raw, double *total, double *dispersion) {
  double allowed = MOST_OCCUPIED * raw->rows * raw->variables;
  for (int j = 0; j < raw->variables; j++) {
    double squares = 0;
    for (const double *next = raw->column[j]; next < raw->column[j] + raw->rows; next++) {
      if (*next == 0 || isnan(*next)) continue;
      if (*next < 0 || *next != floor(*next) || --allowed < 0) return false;
      total[j] += *next;
      squares += *next * *next;
    }
    if (is_nominal(raw, j) || !(total[j] > 0) || !isfinite(squares)) return false;
    dispersion[j] = squares / total[j];
  }
  return true;
}

static double chance(const counting *self, int source, int target) {
  return self->total[source] * self->total[target] / self->pairs->net->data->raw.rows;
}

static double covariance(const moments *known, node source, int target) {
  const series_column *column = known->data->column;
  return moments_total(known, source, (node){.column = target, .lag = 0}) *
         column[source.column].scale * column[target].scale;
}

static double *explained_at(const counting *self, node at) {
  return self->explained + ((size_t)at.lag * self->pairs->variables + at.column) * self->outside;
}

static void explain_by_covariates(job *work, counting *self) {
  const series *data = self->pairs->net->data;
  const int variables = data->raw.variables, lags = data->tau + 1;
  self->outside = data->raw.covariates * lags;
  self->explained = NEW(work, double, (size_t)variables *lags * self->outside);
  node *outside = NEW(work, node, self->outside);
  const triangle factor = triangle_new(work, self->outside);
  for (int a = 0; a < self->outside; a++) {
    outside[a] = (node){.column = variables + a / lags, .lag = a % lags};
    for (int b = 0; b <= a; b++)
      triangle_row(factor, a)[b] = moments_total(self->pairs->net, outside[a], outside[b]);
  }
  cholesky_rows(factor, 0, self->outside);
  for (int i = 0; i < variables * lags; i++) {
    const node at = {.column = i % variables, .lag = i / variables};
    double *row = explained_at(self, at);
    for (int a = 0; a < self->outside; a++)
      row[a] = moments_total(self->pairs->net, at, outside[a]) * data->column[at.column].scale;
    cholesky_solve(factor, self->outside, row);
  }
}

static double by_covariates(const counting *self, node source, int target) {
  return dot_product(explained_at(self, source),
                     explained_at(self, (node){.column = target, .lag = 0}), self->outside);
}

static void set_driven(const counting *self, int lag, const double *factor) {
  const int variables = self->pairs->variables;
  for (int i = 0; i < variables; i++)
    for (int j = 0; j < variables; j++) {
      coincidence *cell = coincidence_at(self->pairs, (node){.column = i, .lag = lag}, j);
      const double driven = chance(self, i, j) * factor[i] * factor[variables + j];
      cell->excess += cell->driven - driven;
      cell->driven = driven;
    }
}

static void limit_hubs(double *factor, int variables) {
  double typical[2] = {1, 1};
  for (int k = 0; k < 2 * variables; k++) typical[k / variables] *= pow(factor[k], 1.0 / variables);
  for (int k = 0; k < 2 * variables; k++) {
    const int side = k / variables;
    const double mirrored = factor[(k + variables) % (2 * variables)] / typical[!side];
    factor[k] = fmin(factor[k], MOST_LOPSIDED * typical[side] * fmax(mirrored, 1));
  }
}

/* Sums the margins of one lag, and estimates its scale. */
static void margin_task(void *context, int lag, int worker) {
  const counting *self = context;
  coincidence_table *pairs = self->pairs;
  const int variables = pairs->variables;
  double *found = self->lag[lag].found, *expected = self->lag[lag].expected;
  double *sizes = self->sizes + (size_t)worker * variables * variables;
  set_driven(self, lag, self->lag[lag].factor);
  int informative = 0;
  for (int k = 0; k < 2 * variables; k++) found[k] = expected[k] = 0;
  for (int i = 0; i < variables; i++)
    for (int j = 0; j < variables; j++) {
      if (i == j) continue;
      const node source = {.column = i, .lag = lag};
      const coincidence *cell = coincidence_at(pairs, source, j);
      const double excess = cell->excess - by_covariates(self, source, j);
      const double size = fabs(poisson_score(pairs, source, j, excess));
      if (self->round >= CLIPPED_ROUNDS && size > OUTLYING_SCORE * pairs->scale[lag]) continue;
      if (cell->driven >= INFORMATIVE_COUNT * pairs->dispersion[i] * pairs->dispersion[j])
        sizes[informative++] = size;
      const double most =
          self->round >= PLAIN_ROUNDS && self->round < CLIPPED_ROUNDS ? CLIPPED_SCORE : INFINITY;
      const double kept = fmax(cell->driven + (size > most ? excess * most / size : excess), 0);
      found[i] += kept;
      found[variables + j] += kept;
      expected[i] += cell->driven;
      expected[variables + j] += cell->driven;
    }
  if (informative <= variables) return;
  sort_values(sizes, informative);
  /* The median must be two standard errors above the null's. */
  const bool is_wide = sizes[larger(informative / 2 - (int)sqrt(informative), 0)] > MEDIAN_SIZE;
  pairs->scale[lag] = is_wide ? sizes[informative / 2] / MEDIAN_SIZE : 1;
}

/* A step of iterative proportional fitting, with one factor per lag and one per unit. */
static void refit_pooled(const counting *self, int lags) {
  const int variables = self->pairs->variables;
  for (lag_factors *own = self->lag; own < self->lag + lags; own++) {
    double found = 1, expected = 1;
    for (int k = 0; k < variables; k++) {
      found += own->found[k];
      expected += own->expected[k];
    }
    own->level *= sqrt(found / expected);
    for (int k = 0; k < 2 * variables; k++) own->expected[k] *= found / expected;
  }
  for (int j = 0; j < variables; j++) {
    double found = UNIT_PRIOR, expected = UNIT_PRIOR * self->unit[j];
    for (const lag_factors *own = self->lag; own < self->lag + lags; own++) {
      found += own->found[j] + own->found[variables + j];
      expected += own->expected[j] + own->expected[variables + j];
    }
    self->unit[j] *= found / expected;
    for (const lag_factors *own = self->lag; own < self->lag + lags; own++)
      for (int k = j; k < 2 * variables; k += variables)
        own->factor[k] = own->prior[k] = own->level * self->unit[j];
  }
}

/* The same for one lag's own factors, on both margins at once. */
static void refit_lag(const lag_factors *own, int variables) {
  for (int k = 0; k < 2 * variables; k++)
    own->factor[k] *= sqrt((own->found[k] + LAG_PRIOR) /
                           (own->expected[k] + LAG_PRIOR * own->factor[k] / own->prior[k]));
  limit_hubs(own->factor, variables);
}

/* At lag 1, since a recorded hub makes its children coincide within a step. */
static bool shows_drive(const counting *self) {
  const coincidence_table *pairs = self->pairs;
  double surplus = 0, variance = 0, raised = 0;
  for (int i = 0; i < pairs->variables; i++)
    for (int j = 0; j < pairs->variables; j++) {
      const double driven = coincidence_at(pairs, (node){.column = i, .lag = 1}, j)->driven;
      surplus += driven - chance(self, i, j);
      variance += chance(self, i, j) * pairs->dispersion[i] * pairs->dispersion[j];
      raised += driven > LEAST_DRIVE * chance(self, i, j);
    }
  return 2 * raised > (double)pairs->variables * pairs->variables &&
         surplus > CLEAR_DRIVE * sqrt(variance);
}

static void without_drive(const counting *self, int lag) {
  const int variables = self->pairs->variables;
  for (int k = 0; k < 2 * variables; k++) self->lag[lag].factor[k] = 1;
  for (int i = 0; i < variables; i++)
    for (int j = 0; j < variables; j++) {
      const node source = {.column = i, .lag = lag};
      *coincidence_at(self->pairs, source, j) =
          (coincidence){.observed = chance(self, i, j) + covariance(self->plain, source, j),
                        .driven = chance(self, i, j),
                        .excess = covariance(self->pairs->net, source, j)};
    }
  self->pairs->scale[lag] = 1;
}

static void fit_drive(job *work, counting *self, int lags) {
  const int variables = self->pairs->variables, sides = 2 * variables;
  self->lag = NEW(work, lag_factors, lags);
  self->unit = NEW(work, double, variables);
  self->sizes = NEW(work, double, (size_t)work->threads *variables *variables);
  for (int j = 0; j < variables; j++) self->unit[j] = 1;
  for (int lag = 0; lag < lags; lag++) {
    self->lag[lag] = (lag_factors){.factor = NEW(work, double, sides),
                                   .prior = NEW(work, double, sides),
                                   .found = NEW(work, double, sides),
                                   .expected = NEW(work, double, sides),
                                   .level = 1};
    without_drive(self, lag);
  }
  for (int round = 0; round <= ROUNDS; round++) {
    self->round = round;
    job_run(work, "Coincidences", lags, 100.0 * lags * variables * variables, margin_task, self);
    if (round < POOLED_ROUNDS) refit_pooled(self, lags);
    for (int lag = 0; round >= POOLED_ROUNDS && round < ROUNDS && lag < lags; lag++)
      refit_lag(&self->lag[lag], variables);
  }
}

const coincidence_table *find_coincidences(job *work, const series *data, bool is_net) {
  const int variables = data->raw.variables, lags = data->tau + 1;
  coincidence_table *pairs = NEW(work, coincidence_table, 1);
  *pairs = (coincidence_table){.variables = variables, .dispersion = NEW(work, double, variables)};
  counting self = {.pairs = pairs, .total = NEW(work, double, variables)};
  if (!are_sparse_counts(&data->raw, self.total, pairs->dispersion)) return NULL;
  self.plain = pairs->net = moments_new(work, data);
  if (is_net) self.plain = moments_new(work, series_new(work, &data->raw, data->tau));
  const size_t cells = (size_t)lags * variables * variables;
  pairs->cell = NEW(work, coincidence, cells);
  pairs->scale = NEW(work, double, lags);
  explain_by_covariates(work, &self);
  fit_drive(work, &self, lags);
  pairs->has_drive = fmax(pairs->scale[0], pairs->scale[1]) <= MOST_MISFIT;
  if (pairs->has_drive) return shows_drive(&self) ? pairs : NULL;
  for (int lag = 0; lag < lags; lag++) without_drive(&self, lag);
  return pairs;
}
