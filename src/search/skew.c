#include "skew.h"

#include <math.h>

#include "design/criterion.h"

/* Variances come from sums over stretches, since neighbouring rows are alike. */
enum { STRETCH = 10 };
/* Of the partial autocorrelation at lag 2. */
static const double QUICKER_FADING = 0.15;

/* A series with the mean square 1, turned to agree with its neighbours. */
typedef struct {
  const double *values;
  double unit;
} turned_series;

typedef struct {
  const model_search *owner;
  const neighbour_list *near;
  double *const *skew;
  turned_series *series;
} skew_work;

/* The log cosh of the positive part. */
static double contrast(double value) {
  return value > 0 ? value + log1p(exp(-2 * value)) - log(2) : 0;
}

static double asymmetry(double x, double y) { return contrast(x) * y - x * contrast(y); }

/* The third Hermite polynomial, whose mean is the skewness. */
static double skewness(double x, double y) {
  (void)y;
  return x * (x * x - 3);
}

static double mean_score(int rows, turned_series x, turned_series y,
                         double (*measure)(double, double)) {
  double total = 0, squares = 0, stretches = 0;
  for (int begin = 0; begin < rows; begin += STRETCH, stretches++) {
    double sum = 0;
    for (int t = begin; t < smaller(begin + STRETCH, rows); t++)
      sum += measure(x.unit * x.values[t], y.unit * y.values[t]);
    total += sum;
    squares += sum * sum;
  }
  const double score = total / sqrt(squares - total * total / stretches);
  return isfinite(score) ? score : 0;
}

static double agreement(const series *data, turned_series x, turned_series y) {
  return x.unit * y.unit * kernels.dot(x.values, y.values, data->length);
}

/* Lists the variables linked to the first, and turns each to agree with those before it. */
static int turn_group(const skew_work *self, int first, int *group) {
  const series *data = self->owner->prepared->data;
  int count = 0;
  group[count++] = first;
  self->series[first].values = data->column[first].values;
  for (int at = 0; at < count; at++) {
    turned_series *next = &self->series[group[at]];
    const neighbour_list *near = &self->near[group[at]];
    double sum = 0;
    next->unit = sqrt(data->raw.rows / kernels.dot(next->values, next->values, data->length));
    for (int i = 0; i < near->count; i++) {
      turned_series *other = &self->series[near->variable[i]];
      if (other->values)
        sum += agreement(data, *next, *other);
      else
        other->values = data->column[group[count++] = near->variable[i]].values;
    }
    if (sum < 0) next->unit = -next->unit;
  }
  return count;
}

static void pair_task(void *context, int target, int worker) {
  (void)worker;
  const skew_work *self = context;
  const series *data = self->owner->prepared->data;
  const neighbour_list *near = &self->near[target];
  for (int i = 0; i < near->count; i++) {
    const turned_series x = self->series[near->variable[i]], y = self->series[target];
    /* The measure is for a positive link. */
    if (agreement(data, x, y) > 0)
      self->skew[target][i] = mean_score(data->raw.rows, x, y, asymmetry);
  }
}

/* Its memory fades faster than its last value suggests, as after a blur. */
static bool is_smooth(const double *covariance) {
  const double first = covariance[1] / covariance[0];
  return covariance[2] / covariance[0] - first * first < -QUICKER_FADING * (1 - first * first);
}

void score_skews(const model_search *owner, const neighbour_list *near, double *const *skew_of) {
  const int variables = owner->request->variables, rows = owner->request->raw->rows;
  skew_work self = {owner, near, skew_of, NEW(owner->work, turned_series, variables)};
  int *group = NEW(owner->work, int, variables), *by_rank = NEW(owner->work, int, variables);
  for (int j = 0; j < variables; j++) by_rank[owner->request->rank[j]] = j;
  double skewed = 0;
  for (const int *first = by_rank; first < by_rank + variables; first++) {
    if (self.series[*first].values || near[*first].count == 0) continue;
    const int count = turn_group(&self, *first, group);
    double smooth = 0, skew = 0;
    for (int i = 0; i < count; i++) smooth += is_smooth(owner->source[group[i]].autocovariance);
    for (int i = 0; 3 * smooth >= count && i < count; i++)
      skew +=
          mean_score(rows, self.series[group[i]], self.series[group[i]], skewness) / sqrt(count);
    const double sign = beats(0, skew * skew) ? copysign(1, skew) : 0;
    for (int i = 0; i < count; i++) self.series[group[i]].unit *= sign;
    skewed += fabs(sign) * count;
  }
  if (skewed > 0)
    job_run(owner->work, "Directions", variables, 100 * skewed * rows, pair_task, &self);
}
