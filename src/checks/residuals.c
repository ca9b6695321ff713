#include "residuals.h"

#include <math.h>
#include <string.h>

#include "delays.h"
#include "design/bounded.h"
#include "linalg/distributions.h"
#include "linalg/vectors.h"

enum { QUARTERS = 4, STRETCHES_PER_QUARTER = 12, STRETCHES = QUARTERS * STRETCHES_PER_QUARTER };
enum { SHAPES = 2, TARGETS_PER_TASK = 24 };

/* So many leaders of a cheap screen get the exact test. */
enum { SHORTLISTED = 3 };

/* In standard deviations: larger residuals count as this large in the test of their spread. */
static const double LARGEST_SIZE = 3;
/* Same-step correlations below this rarely change a lagged edge. */
static const double LEAST_SAME_STEP = 0.1;
/* Of standardised values, a smaller mean or variance is rounding. */
static const double NEGLIGIBLE = 1e-12;

typedef struct {
  double *products, *cross;
} check_worker;

typedef struct {
  const residual_request *request;
  double **shape; /* per variable, SHAPES curves that are orthogonal to its straight line */
  const double **response; /* the shapes at each lag, then the targets' residuals */
  int n_curves;
  const delay_peak *peak;
  check_worker *workers;
  double *spread_f; /* per target: its F statistic */
  target_findings *out;
} check_work;

static const double *residual_of(const residual_request *request, int place) {
  return request->residuals->column[request->order[place]].values;
}

static int observed(const series *data, int variable) {
  return larger(data->raw.rows - data->column[variable].n_missing, 1);
}

/* One odd and one even bounded function of the variable. Values of two kinds have neither. */
static void shape_task(void *context, int variable, int worker) {
  const check_work *self = context;
  const series *data = self->request->data;
  const series_column *own = &data->column[variable];
  double *const *shape = self->shape + (size_t)SHAPES * variable;
  double *ones = self->workers[worker].products;
  memcpy(ones, series_view(data, series_intercept(data)), data->length * sizeof(double));
  for (int i = 0; i < own->n_missing; i++) ones[own->missing[i]] = 0;
  for (int t = 0; t < data->raw.rows; t++) {
    const double value = own->values[t], damping = 1 / (2 + value * value);
    shape[0][t] = value * damping;
    shape[1][t] = value * value * damping;
  }
  double *const earlier[] = {own->values, shape[0]};
  for (int i = 0; i < SHAPES; i++)
    if (!orthonormalise(ones, data->length, earlier, 1 + i, shape[i]))
      memset(shape[i], 0, data->length * sizeof(double));
}

typedef struct {
  double sum, variance;
  double squares; /* of the second column */
} product_sum;

/* The larger of the sandwich variance and the plain one, since sparse counts shrink the first. */
static product_sum sum_products(const double *a, const double *b, int count, double *scratch) {
  kernels.multiply(a, b, count, scratch);
  const double squares = kernels.dot(b, b, count),
               plain = kernels.dot(a, a, count) * squares / larger(count, 1);
  return (product_sum){.sum = kernels.dot(a, b, count),
                       .variance = fmax(kernels.dot(scratch, scratch, count), plain),
                       .squares = squares};
}

/* Keeps the evidence that a residual's correlation with a column exceeds `allowed`, if it is the
 * strongest so far. */
static void confirm(const check_work *self, int place, const double *column, node source,
                    double allowed, double *scratch, finding *best) {
  const residual_request *request = self->request;
  const product_sum found =
      sum_products(residual_of(request, place), column, request->data->length, scratch);
  const double excess = fabs(found.sum) - (allowed + request->tolerance) *
                                              observed(request->residuals, request->order[place]);
  if (excess > best->score * sqrt(found.variance))
    *best = (finding){.source = source, .score = excess / sqrt(found.variance)};
}

/* The correlation that estimating the drivers and the group means leaves between two residuals. */
static double induced(const residual_request *request, int target, node source) {
  const double shared = request->leverage[target] * request->leverage[source.column];
  return (shared > 0 ? sqrt(shared) * pow(request->driver_memory, source.lag) : 0) +
         (source.column == target ? request->group_share : 0);
}

static void check_delays(const check_work *self, int place, double *scratch) {
  const residual_request *request = self->request;
  const int variables = request->data->raw.variables, target = request->order[place];
  const delay_peak *peak = self->peak + (size_t)place * variables;
  leader best[SHORTLISTED] = {{0}};
  for (int i = 0; i < variables; i++)
    keep_leader(best, SHORTLISTED,
                (leader){.size = peak[i].correlation -
                                 induced(request, target,
                                         (node){.column = request->order[i], .lag = peak[i].lag}),
                         .index = i});
  for (int i = 0; i < SHORTLISTED && best[i].size > 0; i++) {
    const node source = {.column = request->order[best[i].index], .lag = peak[best[i].index].lag};
    const double *earlier = series_view(request->residuals, source);
    for (int t = 0; t < request->data->length; t++)
      scratch[t] =
          t < request->data->raw.rows && request->data->raw.age[t] >= source.lag ? earlier[t] : 0;
    confirm(self, place, scratch, source, induced(request, target, source),
            scratch + request->data->length, &self->out[place].delay);
  }
}

static void check_curves(const check_work *self, int place, const double *cross, double *scratch) {
  const residual_request *request = self->request;
  const int target = request->order[place];
  finding *found = &self->out[place].curve;
  leader best[SHORTLISTED] = {{0}};
  for (int i = 0; i < self->n_curves; i++)
    keep_leader(best, SHORTLISTED, (leader){.size = fabs(cross[i]), .index = i});
  for (int i = 0; i < SHORTLISTED && best[i].size > 0; i++) {
    const int at = best[i].index / SHAPES;
    const node source = {.column = at / request->n_lags,
                         .lag = request->lags[at % request->n_lags]};
    confirm(self, place, self->response[best[i].index], source, 0, scratch, found);
  }
  /* Within a step only parents count: a shock is a curved function of its own effects. */
  for (int i = request->first[target]; i < request->first[target + 1]; i++)
    for (int k = 0; k < SHAPES && request->input[i].lag == 0; k++)
      confirm(self, place, self->shape[SHAPES * request->input[i].column + k], request->input[i], 0,
              scratch, found);
}

static void check_same_step(const check_work *self, int place, const double *cross,
                            double *scratch) {
  const residual_request *request = self->request;
  const int target = request->order[place];
  leader best[SHORTLISTED] = {{0}};
  for (int i = 0; i < place; i++) {
    const node other = {.column = request->order[i], .lag = 0};
    const double count = sqrt((double)observed(request->residuals, target) *
                              observed(request->residuals, other.column));
    keep_leader(
        best, SHORTLISTED,
        (leader){.size = fabs(cross[i]) / count - induced(request, target, other) - LEAST_SAME_STEP,
                 .index = i});
  }
  for (int i = 0; i < SHORTLISTED && best[i].size > 0; i++) {
    const node other = {.column = request->order[best[i].index], .lag = 0};
    confirm(self, place, residual_of(request, best[i].index), other,
            induced(request, target, other), scratch, &self->out[place].same_step);
  }
}

/* Volatility clusters, so the means of stretches stand in for the values in an F test. This also
 * finds the quarters, with equal numbers of residuals up to the kernels' padding. */
static void check_spread(const check_work *self, int place, int *quarter_end) {
  const series *residuals = self->request->residuals;
  const int target = self->request->order[place], count = observed(residuals, target);
  const double *raw = residuals->raw.column[target], *residual = residual_of(self->request, place);
  double mean[QUARTERS] = {0}, squares = 0, total = 0, lowest = INFINITY, highest = 0;
  for (int stretch = 0, t = 0, seen = 0; stretch < STRETCHES; stretch++) {
    const int before = seen, end = (int)((stretch + 1.0) * count / STRETCHES);
    double sum = 0;
    for (; seen < end && t < residuals->raw.rows; t++) {
      const double size = fabs(residual[t]);
      sum += size < LARGEST_SIZE ? size : LARGEST_SIZE;
      seen += !isnan(raw[t]);
    }
    sum /= larger(seen - before, 1);
    mean[stretch / STRETCHES_PER_QUARTER] += sum / STRETCHES_PER_QUARTER;
    quarter_end[stretch / STRETCHES_PER_QUARTER] = padded(t);
    squares += sum * sum;
    total += sum;
  }
  double within = squares;
  for (int q = 0; q < QUARTERS; q++) {
    within -= STRETCHES_PER_QUARTER * mean[q] * mean[q];
    lowest = fmin(lowest, mean[q]);
    highest = fmax(highest, mean[q]);
  }
  const double between = squares - within - total * total / STRETCHES;
  self->spread_f[place] =
      between / (QUARTERS - 1) / (fmax(within, NEGLIGIBLE) / (STRETCHES - QUARTERS));
  self->out[place].spread_ratio = highest / fmax(lowest, NEGLIGIBLE);
}

/* Cochran's Q for the residual's slopes on each input in the four quarters. Estimating the other
 * coefficients only shrinks it, so no regression is needed. */
static void check_changes(const check_work *self, int place, const int *quarter_end,
                          double *scratch) {
  const residual_request *request = self->request;
  const int target = request->order[place], first = request->first[target],
            inputs = request->first[target + 1] - first;
  double largest = 0;
  for (int i = 0; i <= inputs; i++) {
    const double *input = series_view(request->data, i < inputs ? request->input[first + i]
                                                                : series_intercept(request->data));
    double statistic = 0, score = 0, information = 0;
    for (int q = 0, begin = 0; q < QUARTERS; begin = quarter_end[q++]) {
      const product_sum part = sum_products(residual_of(request, place) + begin, input + begin,
                                            quarter_end[q] - begin, scratch);
      if (!(part.variance > 0)) continue;
      statistic += part.sum * part.sum / part.variance;
      score += part.sum * part.squares / part.variance;
      information += part.squares * part.squares / part.variance;
    }
    if (information > 0) largest = fmax(largest, statistic - score * score / information);
  }
  const double excess =
      sqrt(largest) - request->tolerance * sqrt(observed(request->residuals, target));
  self->out[place].change_p =
      (inputs + 1) * (excess > 0 ? exp(chi_squared_log_tail(excess * excess, QUARTERS - 1)) : 1);
}

static double roughness(const series *data, int variable) {
  const double *raw = data->raw.column[variable], scale = 1 / data->column[variable].scale;
  double sum = 0;
  int count = 0;
  for (int t = 1; t < data->raw.rows; t++) {
    const double step = (raw[t] - raw[t - 1]) * scale;
    if (data->raw.age[t] < 1 || isnan(step)) continue;
    sum += step * step;
    count++;
  }
  return count > 0 ? sum / count / 2 : 1;
}

static void targets_task(void *context, int task, int worker) {
  const check_work *self = context;
  const residual_request *request = self->request;
  const check_worker *own = &self->workers[worker];
  const int first = task * TARGETS_PER_TASK,
            end = smaller(first + TARGETS_PER_TASK, request->targets);
  const size_t stride = self->n_curves + end;
  fill_cross_products(
      &(product){.a = {.column = self->response + self->n_curves + first, .count = end - first},
                 .b = {.column = self->response, .count = (int)stride},
                 .end = request->data->length,
                 .out = own->cross,
                 .stride = stride});
  for (int place = first; place < end; place++) {
    const double *cross = own->cross + (place - first) * stride;
    int quarter_end[QUARTERS];
    check_spread(self, place, quarter_end);
    check_changes(self, place, quarter_end, own->products);
    self->out[place].roughness = roughness(request->data, request->order[place]);
    if (place < request->scanned) check_delays(self, place, own->products);
    check_curves(self, place, cross, own->products);
    check_same_step(self, place, cross + self->n_curves, own->products);
  }
}

static const delay_peak *screen_other_lags(job *work, const residual_request *request) {
  const int variables = request->data->raw.variables;
  const double **residual = NEW(work, const double *, variables);
  bool *is_included = NEW(work, bool, request->reach + 1);
  for (int i = 0; i < variables; i++) residual[i] = residual_of(request, i);
  for (int lag = 1; lag <= request->reach; lag++) is_included[lag] = true;
  for (int i = 0; i < request->n_lags; i++)
    if (request->lags[i] <= request->reach) is_included[request->lags[i]] = false;
  return screen_delays(work, &(delay_request){.series = {.column = residual, .count = variables},
                                              .rows = request->data->raw.rows,
                                              .targets = request->scanned,
                                              .reach = request->reach,
                                              .is_included = is_included});
}

const target_findings *check_residuals(job *work, const residual_request *request) {
  const series *data = request->data;
  const int variables = data->raw.variables, targets = request->targets;
  check_work self = {.request = request,
                     .shape = series_vectors(work, data, SHAPES * variables),
                     .n_curves = SHAPES * variables * request->n_lags,
                     .workers = NEW(work, check_worker, work->threads),
                     .spread_f = NEW(work, double, targets),
                     .out = NEW(work, target_findings, targets)};
  const size_t responses = (size_t)self.n_curves + targets;
  self.response = NEW(work, const double *, responses);
  for (int i = 0; i < self.n_curves; i++) {
    const int at = i / SHAPES;
    self.response[i] = self.shape[at / request->n_lags * SHAPES + i % SHAPES] -
                       request->lags[at % request->n_lags];
  }
  for (int i = 0; i < targets; i++) self.response[self.n_curves + i] = residual_of(request, i);
  for (int i = 0; i < work->threads; i++)
    self.workers[i] =
        (check_worker){.products = NEW(work, double, (size_t)2 * data->length),
                       .cross = NEW(work, double, smaller(targets, TARGETS_PER_TASK) * responses)};
  if (request->scanned > 0) self.peak = screen_other_lags(work, request);
  job_run(work, "Curves", variables, 30.0 * variables * data->length, shape_task, &self);
  job_run(work, "Checks", (targets + TARGETS_PER_TASK - 1) / TARGETS_PER_TASK,
          (double)targets * data->length * (50.0 + self.n_curves), targets_task, &self);
  for (int i = 0; i < targets; i++)
    self.out[i].spread_p =
        f_upper_tail(fmax(self.spread_f[i], 0), QUARTERS - 1, STRETCHES - QUARTERS);
  return self.out;
}
