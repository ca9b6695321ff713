#include "link.h"

#include <math.h>
#include <string.h>

#include "design/criterion.h"

/* The blocks' variances are learned in the first few rounds, a few steps at a time. */
enum { MAX_ROUNDS = 25, LEARNING_TURNS = 4, LEARNING_ROUNDS = 3 };
/* Where a source tells a category for certain, least squares has no end. So no weight is expected
 * to be over 30. */
static const double LEAST_PRECISION = 1e-3;
/* In standard errors. */
static const double SETTLED = 1e-3;
/* The excess variance starts at the first. At the second a count is as good as Poisson's. */
static const double FIRST_EXCESS = 0.1, LEAST_EXCESS = 1e-4;
/* These keep a logarithm and a division finite: a group's mean as a share of the overall one, and
 * the slope of the mean along the link. */
static const double LEAST_GROUP_SHARE = 0.01, LEAST_SLOPE = 1e-6;

/* A row that no equation of its level counts still needs that equation's sum. */
static const double NO_WEIGHT = 1e-100;

/* On the timeline. */
typedef struct {
  const model_search *owner;
  int target, length;
  family *kind;
  const double *window;
  double *sum;
} link_fit;

static double value_at(const link_fit *self, int at) {
  return self->owner->request->raw->column[self->target][self->owner->prepared->line.row_at[at]];
}

/* A trial's baseline belongs to the response here, and cannot be taken out of it. */
static double offset_at(const link_fit *self, int at) {
  const series *data = self->owner->prepared->data;
  const series_column *column = &data->column[self->target];
  if (self->kind->link != LOG || !data->is_panel) return 0;
  return log(
      fmax((value_at(self, at) - column->scale * self->owner->source[self->target].whole[at]) /
               column->centre,
           LEAST_GROUP_SHARE));
}

static double mean_at(const link_fit *self, const double *sum, int at) {
  return family_mean(self->kind, sum[at] + offset_at(self, at));
}

static link_fit link_of(const estimating *self, const equation_worker *own) {
  return (link_fit){.owner = self->owner,
                    .target = own->target,
                    .length = own->fit.length,
                    .kind = &self->out.families[own->target],
                    .window = own->model->weight,
                    .sum = own->vector[0]};
}

/* A curve or a product that the search holds may be the link's own bend. */
static void sum_curves(const equation_worker *own, int target, double *out) {
  const model_search *owner = own->owner;
  const target_model *model = &owner->model[target];
  memset(out, 0, own->fit.length * sizeof(double));
  for (const member *next = model->member; next < model->member + model->n_members; next++) {
    const shape what = next->what;
    const source_columns *source = &owner->source[what.source];
    const int lag = lag_of(owner, what);
    if (what.kind == AS_CURVE)
      add_scaled(source->curve[what.which] - lag, next->weight, own->fit.length, out);
    for (int at = 0; what.kind == AS_PRODUCT && at < own->fit.length; at++)
      out[at] += next->weight * source->net[at - lag] * owner->source[what.which].net[at - lag];
  }
}

/* The slope on the square is 1 over twice the mean. It must be nearer to that than to 0, and
 * decisively not 0. */
bool prefers_logs(const equation_worker *own, int target) {
  const series *data = own->owner->prepared->data;
  const target_model *model = &own->owner->model[target];
  const int length = own->fit.length;
  if (is_mostly_constant(data->raw.column[target], data->raw.rows)) return false;
  double *mask = own->vector[0], *line = own->vector[1], *square = own->vector[2];
  for (int at = 0; at < length; at++) {
    mask[at] = model->weight[at] > 0;
    line[at] = mask[at] * own->owner->source[target].whole[at] - model->residual[at];
  }
  double *left = own->product[0];
  sum_curves(own, target, left);
  for (int at = 0; at < length; at++) {
    line[at] -= mask[at] * left[at];
    left[at] = mask[at] * left[at] + model->residual[at];
  }
  kernels.multiply(line, line, length, square);
  const double size = kernels.dot(line, line, length);
  if (!(size > 0)) return false;
  kernels.combine((columns){.column = (const double *[]){square, mask, line}, .count = 3},
                  (const double[]){1, -size / kernels.dot(mask, mask, length),
                                   -kernels.dot(square, line, length) / size},
                  mask, length, square);
  kernels.multiply(square, left, length, line);
  const double cross = kernels.dot(line, mask, length);
  return cross > kernels.dot(square, square, length) * data->column[target].scale /
                     (4 * data->column[target].centre) &&
         beats(0, cross * cross / kernels.dot(line, line, length));
}

/* The sum of 1 / (first + k) over k below `count`. The later terms are an integral, with the
 * midpoint rule's correction, so a huge count costs no more than a small one. */
static double harmonic_sum(double first, double count) {
  enum { EXACT_TERMS = 64 };
  double sum = 0;
  for (int k = 0; k < EXACT_TERMS && k < count; k++) sum += 1 / (first + k);
  if (count <= EXACT_TERMS) return sum;
  const double low = first + EXACT_TERMS - 0.5, high = first + count - 0.5;
  return sum + log(high / low) + (1 / (high * high) - 1 / (low * low)) / 24;
}

/* One scoring step for the logarithm of the negative binomial's excess, from the rows' scores. */
static void update_excess(const link_fit *self) {
  const double size = 1 / fmax(self->kind->excess, LEAST_EXCESS);
  double total = 0, squares = 0;
  for (int at = 0; at < self->length; at++) {
    if (!(self->window[at] > 0)) continue;
    const double mean = mean_at(self, self->sum, at), value = value_at(self, at);
    const double score =
        (mean - value) / (size + mean) - log1p(mean / size) + harmonic_sum(size, value);
    total -= size * score;
    squares += size * size * score * score;
  }
  self->kind->excess = exp(fmin(fmax(total / fmax(squares, COLLINEAR_SHARE), -1), 1)) / size;
}

/* Returns the rows in use. */
static double fill_working(const link_fit *self, int level, double *response, double *weight) {
  const family *kind = self->kind;
  double count = 0;
  for (int at = 0; at < self->length; at++) {
    weight[at] = self->window[at] > 0 ? NO_WEIGHT : 0;
    response[at] = 0;
    if (weight[at] == 0 || (kind->link == LOGIT && value_at(self, at) < kind->level[level]))
      continue;
    const double mean = mean_at(self, self->sum, at);
    const double slope = fmax(kind->link == LOG ? mean : mean * (1 - mean), LEAST_SLOPE);
    const double value =
        kind->link == LOG ? value_at(self, at) : value_at(self, at) > kind->level[level];
    weight[at] = self->window[at] * (kind->link == LOG ? slope / (1 + kind->excess * mean) : slope);
    response[at] = self->sum[at] + (value - mean) / slope;
    count++;
  }
  return count;
}

/* The start is halfway between each row and a typical one, as in glm(). */
static void start_sum(const link_fit *self, int level) {
  const double typical = self->owner->prepared->data->column[self->target].centre;
  for (int at = 0; at < self->length; at++)
    self->sum[at] = !(self->window[at] > 0) ? 0
                    : self->kind->link == LOG
                        ? log((value_at(self, at) + typical) / 2) - offset_at(self, at)
                    : value_at(self, at) > self->kind->level[level] ? 1
                                                                    : -1;
}

static void learn_blocks(const equation_plan *plan, equation_worker *own) {
  const int count = smaller(plan->n_members, own->owner->most_members);
  for (int i = 0; i < count; i++)
    own->member_blend[i] = (blend){.first = i + 1, .count = 1, .weight = NULL};
  mixed_learn(&own->fit, &own->model->blocks.variances, own->member_blend, count, LEARNING_ROUNDS);
}

void fit_link(const estimating *self, int worker, int target, int level) {
  const equation_plan *plan = &self->equation[target];
  equation_worker *own = start_equation(self->workers, worker, target, false);
  const link_fit link = link_of(self, own);
  double *response = plan->working[2 * level], *weight = plan->working[2 * level + 1],
         *residual = own->vector[1];
  posterior *fit = &plan->fit[level];
  link.kind->excess = link.kind->link == LOG ? FIRST_EXCESS : 0;
  for (int i = 0; i < fit->size; i++)
    fit->prior[i].precision = fmax(fit->prior[i].precision, LEAST_PRECISION);
  fit->noise = 1;
  fit->knows_noise = true;
  start_sum(&link, level);
  for (int round = 0; round < MAX_ROUNDS && !job_stopped(self->work); round++) {
    fit->rows = fill_working(&link, level, response, weight);
    cross_columns(self, load_columns(self, worker, target, level), level);
    if (round < LEARNING_TURNS && has_blocks(&own->fit)) learn_blocks(plan, own);
    reduce_columns(self, own, level);
    if (round > 0) match_priors(fit, NULL);
    solve_posterior(fit, self->room[worker]);
    posterior_residual(own, fit, residual);
    double moved = 0;
    for (int at = 0; at < link.length; at++) {
      moved += weight[at] * pow(response[at] - residual[at] - link.sum[at], 2);
      link.sum[at] = response[at] - residual[at];
    }
    const double before = link.kind->excess;
    if (link.kind->link == LOG) update_excess(&link);
    if (moved < SETTLED && fabs(link.kind->excess - before) < SETTLED) break;
  }
}

void link_residual(const estimating *self, const equation_worker *own, double *out) {
  const link_fit link = link_of(self, own);
  const family *kind = link.kind;
  const double scale = self->owner->prepared->data->column[own->target].scale;
  for (int at = 0; at < link.length; at++) {
    double mean = kind->link == LOGIT ? kind->level[0] : 0, reached = 1;
    for (int level = 0; link.window[at] > 0 && level < equation_count(kind); level++)
      mean += (kind->link == LOGIT ? kind->level[level + 1] - kind->level[level] : 1) *
              (reached *= mean_at(&link, self->equation[own->target].working[2 * level], at));
    out[at] = link.window[at] > 0 ? (value_at(&link, at) - mean) / scale : 0;
  }
}
