#include "course.h"

#include <math.h>
#include <string.h>

#include "drift.h"

/* The lattice of models, which are equally likely beforehand. */
static const double WALKS[] = {0, 0.001, 0.005, 0.025, 0.12, 0.6, 3, 30};
static const double MEMORIES[] = {-0.7, -0.35, 0, 0.25, 0.5, 0.7, 0.85, 0.95};
static const double TURNINGS[] = {0, 1e-4, 1e-3, 1e-2, 0.1, 1, 30};
static const int AXIS_LENGTH[AXES] = {8, 8, 7, SCALES};
static const model_place USUAL_PLACE = {.on = {3, 3, 0, AS_RECORDED}};
enum { MOST_MODELS = 64, LEARNING_ROUNDS = 10, LEAST_DF = 3 };
/* In deviance. A model that far behind the best has no say, and its neighbours are not tried. */
static const double WINDOW = 7;
static const double SMOOTHING = 0.8;

typedef struct {
  model_place place;
  double deviance;
  block_variances variances;
  bool is_expanded;
} tried_model;

struct course_worker {
  job *work;
  const study *from;
  const course_question *question;
  design design[SCALES];
  drift_filter filter;
  mixed fit;
  const double **views;
  double **filtered, *state, *fitted, *weight;
  double *left, *expected, *slope, *by_row, *running; /* by rows */
  double *at_date;
  double *sum, *sum_variance, *spare; /* per sum */
  tried_model tried[MOST_MODELS];
  int n_tried;
  double least, total; /* the best deviance, and the models' shares relative to it */
  course found;
};

course_worker *course_worker_new(job *work, const study *from, int most_sums) {
  const table *raw = &from->request.raw;
  const int width = design_width(from);
  double **by_row = vectors_new(work, 0, from->length, 6),
         **sums = vectors_new(work, 0, most_sums, 5);
  course_worker *self = NEW(work, course_worker, 1);
  *self = (course_worker){
      .work = work,
      .from = from,
      .design = {design_new(work, from), design_new(work, from)},
      .filter = {.raw = raw, .row = NEW(work, filtered_row, raw->rows)},
      .fit =
          mixed_new(work, (mixed_room){.length = from->length, .background = width, .offered = 1}),
      .views = NEW(work, const double *, width + 1),
      .filtered = vectors_new(work, 0, from->length, width + 1),
      .state = NEW(work, double, (width + 1) * DRIFT_STATES),
      .fitted = NEW(work, double, width + 1),
      .weight = by_row[0],
      .left = by_row[1],
      .expected = by_row[2],
      .slope = by_row[3],
      .by_row = by_row[4],
      .running = by_row[5],
      .at_date = NEW(work, double, 3 * from->request.dates.n_levels),
      .sum = sums[0],
      .sum_variance = sums[1],
      .spare = sums[2],
      .found = {.mean = sums[3],
                .variance = sums[4],
                .weight = NEW(work, double, raw->variables + raw->covariates)}};
  return self;
}

static double recorded_value(const scaled_column *of, double value) {
  return of->is_logged ? exp(of->centre + value) : of->centre + of->unit * value;
}

static double recorded_slope(const scaled_column *of, double recorded) {
  return of->is_logged ? recorded : of->unit;
}

/* Returns the deviance, in the recorded units. */
static double fit_model(course_worker *self, tried_model *model) {
  const design *own = &self->design[model->place.on[SCALE_AXIS]];
  const scaled_column *target = &own->of[own->target];
  const int *on = model->place.on;
  self->filter.model = (drift){.walk = WALKS[on[WALK_AXIS]],
                               .turning = TURNINGS[on[TURNING_AXIS]],
                               .memory = MEMORIES[on[MEMORY_AXIS]]};
  const double log_determinant = run_filter(&self->filter, self->weight);
  for (int k = 0; k < own->count; k++) self->views[k] = own->column[k].values;
  self->views[own->count] = own->response;
  subtract_forecasts(&self->filter, (columns){.column = self->views, .count = own->count + 1},
                     self->filtered, self->state);
  double rows = 0, stretch = 0;
  for (int t = 0; t < self->filter.raw->rows; t++) {
    rows += self->weight[t] > 0;
    if (self->weight[t] > 0 && target->is_logged) stretch += target->centre + target->values[t];
  }
  if (rows <= LEAST_DF) return INFINITY;
  mixed_start(&self->fit, self->filtered[own->count], self->weight, rows);
  for (int k = 0; k < own->count; k++) {
    block_column column = own->column[k];
    column.values = self->filtered[k];
    mixed_add_background(&self->fit, column);
  }
  mixed_cross(&self->fit);
  if (!(self->fit.cross.entry[0] > 0)) self->fit.cross.entry[0] = COLLINEAR_SHARE;
  return mixed_learn(&self->fit, &model->variances, NULL, 0, LEARNING_ROUNDS) + log_determinant +
         2 * (stretch + rows * log(target->unit));
}

typedef struct {
  double correlation; /* of two trials' errors on one date */
  double inflation;   /* of the weights' variances, which took them for independent */
} sharing;

/* The errors are smoothed, since a sum feels only their slow part. */
static sharing shared_error(const course_worker *self) {
  const grouping dates = self->from->request.dates;
  double *sum = memset(self->at_date, 0, (size_t)3 * dates.n_levels * sizeof(double)),
         *count = sum + dates.n_levels, *squares = count + dates.n_levels;
  double error = 0, cross = 0, whole = 0, own = 0;
  for (int t = 0; t < self->filter.raw->rows; t++) {
    if (starts_trial(self->filter.raw, t)) error = 0;
    if (self->weight[t] == 0) continue;
    const int date = dates.level[t] - 1;
    error = SMOOTHING * error + self->left[t] * sqrt(self->weight[t]);
    cross += 2 * error * sum[date];
    whole += error * error * count[date]++ + squares[date];
    sum[date] += error;
    squares[date] += error * error;
    own += error * error;
  }
  return cross > 0 ? (sharing){.correlation = cross / whole, .inflation = 1 + cross / own}
                   : (sharing){.correlation = 0, .inflation = 1};
}

/* Adds an error that is the same multiple of `by_row` in every row. */
static void add_error(const course_worker *self) {
  fill_sums(&self->question->sums, self->by_row, self->sum);
  for (int c = 0; c < sum_count(&self->question->sums); c++)
    self->sum_variance[c] += self->sum[c] * self->sum[c];
}

static void find_variances(course_worker *self, double noise) {
  const sum_layout *sums = &self->question->sums;
  const int rows = self->filter.raw->rows;
  for (int t = 0; t < rows; t++) {
    self->slope[t] *= sqrt(noise);
    self->by_row[t] = sums->is_summed[t] ? self->slope[t] : 0;
  }
  running_variance(&self->filter, self->by_row, self->running);
  for (int t = 0; t < rows; t++)
    self->by_row[t] = self->slope[t] * self->slope[t] * self->filter.row[t].variance;
  const sharing shared = shared_error(self);
  sum_variances(sums, self->by_row, self->running, shared.correlation, self->spare,
                self->sum_variance);
  for (int t = 0; t < rows; t++) self->slope[t] *= sqrt(shared.inflation);
  for (int k = 0; k < self->fit.n_active; k++) {
    self->views[k] = self->filtered[self->fit.active[k]];
    kernels.combine((columns){.column = self->views, .count = k + 1},
                    mixed_inverse_factor(&self->fit, k), self->slope, self->from->length,
                    self->by_row);
    add_error(self);
  }
}

static void add_weights(course_worker *self, const design *own, double share) {
  const table *raw = self->filter.raw;
  const scaled_column *target = &own->of[own->target];
  for (int j = 1; j < raw->variables + raw->covariates; j++) {
    double weight = own->in_mean[j];
    for (int k = 0; k < own->count; k++)
      weight += self->fitted[k] *
                (own->source[k] == MEAN_OF_CONTROLS ? own->in_mean[j] : own->source[k] == j);
    weight *= recorded_slope(target, target->usual) / recorded_slope(&own->of[j], own->of[j].usual);
    self->found.weight[j] += share * (weight - self->found.weight[j]);
  }
}

/* The model that was fitted last joins the mean, which is updated as by Welford. */
static void add_model(course_worker *self, const tried_model *model, double share) {
  const design *own = &self->design[model->place.on[SCALE_AXIS]];
  const scaled_column *target = &own->of[own->target];
  const table *raw = self->filter.raw;
  course *found = &self->found;
  mixed_reduce(&self->fit, &model->variances);
  mixed_leftover(&self->fit, &(double){1}, self->left, self->fitted, NULL);
  const double noise = fmax(self->fit.reduced.entry[0], 0) / self->fit.df;
  self->fitted[own->count] = -1;
  kernels.combine(
      (columns){.column = (const double *const *)self->filtered, .count = own->count + 1},
      self->fitted, NULL, self->from->length, self->expected);
  /* The mean of a logarithm's noise is not 0. That of the drift would grow without bound. */
  const double lift = target->is_logged ? noise / (1 - pow(self->filter.model.memory, 2)) / 2 : 0;
  for (int t = 0; t < raw->rows; t++) {
    self->expected[t] = isinf(self->filter.row[t].variance)
                            ? NAN
                            : recorded_value(target, target->values[t] + self->expected[t] + lift);
    self->slope[t] = recorded_slope(target, self->expected[t]);
  }
  find_variances(self, noise);
  fill_sums(&self->question->sums, self->expected, self->sum);
  for (int c = 0; c < sum_count(&self->question->sums); c++) {
    const double gap = self->sum[c] - found->mean[c];
    found->mean[c] += share * gap;
    found->variance[c] =
        (1 - share) * (found->variance[c] + share * gap * gap) + share * self->sum_variance[c];
  }
  add_weights(self, own, share);
  found->df += share * (self->fit.df - self->fit.used - found->df);
}

static bool is_allowed(const course_worker *self, model_place place) {
  const nuisance_kinds allowed = self->from->request.clock.allowed;
  for (int axis = 0; axis < AXES; axis++)
    if (place.on[axis] < 0 || place.on[axis] >= AXIS_LENGTH[axis]) return false;
  for (const tried_model *next = self->tried; next < self->tried + self->n_tried; next++)
    if (!memcmp(&next->place, &place, sizeof place)) return false;
  return (allowed.trend || place.on[WALK_AXIS] + place.on[TURNING_AXIS] == 0) &&
         (place.on[SCALE_AXIS] == AS_RECORDED ||
          self->from->column[IN_LOGS][self->question->target].is_logged);
}

static void try_model(course_worker *self, model_place place, const block_variances *start) {
  if (self->n_tried == smaller(self->question->most_models, MOST_MODELS) ||
      !is_allowed(self, place))
    return;
  tried_model *model = &self->tried[self->n_tried++];
  *model = (tried_model){.place = place, .variances = *start};
  model->deviance = fit_model(self, model);
  if (!(model->deviance < self->least + WINDOW)) return;
  if (model->deviance < self->least) {
    self->total *= exp((model->deviance - self->least) / 2);
    self->least = model->deviance;
    self->found.best = place;
  }
  const double share = exp((self->least - model->deviance) / 2);
  add_model(self, model, share / (self->total += share));
}

/* The likeliest model whose neighbours have not been tried, or NULL. */
static tried_model *next_to_expand(course_worker *self) {
  tried_model *best = NULL;
  for (tried_model *next = self->tried; next < self->tried + self->n_tried; next++)
    if (!next->is_expanded && next->deviance < (best ? best->deviance : self->least + WINDOW))
      best = next;
  return best;
}

/* A gap's errors are taken to be the same throughout. */
static void add_gap_errors(course_worker *self) {
  const table *raw = self->filter.raw;
  const int count = sum_count(&self->question->sums);
  memcpy(self->sum_variance, self->found.variance, count * sizeof(double));
  for (int j = 1; !self->question->is_brief && j < raw->variables + raw->covariates; j++) {
    if (!self->from->gap_error[j]) continue;
    kernels.combine((columns){.column = (const double *[]){self->from->gap_error[j]}, .count = 1},
                    &self->found.weight[j], NULL, self->from->length, self->by_row);
    add_error(self);
  }
  memcpy(self->found.variance, self->sum_variance, count * sizeof(double));
}

const course *find_course(course_worker *self, const course_question *question) {
  const table *raw = self->filter.raw;
  course *found = &self->found;
  self->question = question;
  self->filter.is_known = question->is_known;
  self->n_tried = 0;
  self->least = INFINITY;
  self->total = found->df = 0;
  memset(found->mean, 0, sum_count(&question->sums) * sizeof(double));
  memset(found->variance, 0, sum_count(&question->sums) * sizeof(double));
  memset(found->weight, 0, (raw->variables + raw->covariates) * sizeof(double));
  for (int scale = 0; scale < SCALES; scale++)
    fill_design(&self->design[scale], self->from, scale, question->target, question->is_brief);
  model_place first = question->first ? *question->first : USUAL_PLACE;
  first.on[WALK_AXIS] *= self->from->request.clock.allowed.trend;
  first.on[SCALE_AXIS] *= self->from->column[IN_LOGS][question->target].is_logged;
  try_model(self, first, &(block_variances){0});
  for (tried_model *next; !job_stopped(self->work) && (next = next_to_expand(self));) {
    next->is_expanded = true;
    for (int move = 2 * AXES - 1; move >= 0; move--) {
      model_place place = next->place;
      place.on[move / 2] += move % 2 ? 1 : -1;
      try_model(self, place, &next->variances);
    }
  }
  add_gap_errors(self);
  return found;
}
